//! Rewrites the expressions that read a path which a table's entry changes.
//!
//! A *read* is a reference to a resource's attribute, and its *steps* are the names, indexes and
//! splats after the resource's address. The rewritten expression must evaluate to the same value as
//! before. For example, if `disable_tls` moves to `tls_enabled` with `negate`, the read gets a new
//! step and a prefix:
//!
//! ```text
//! pool.a.disable_tls  ->  !pool.a.tls_enabled
//! ```
//!
//! This file has the steps of a read and their text. `effects.rs` has what each entry does to them.

mod effects;

use std::ops::Range;

use super::draft::FileChange;
use super::forms::Forms;
use crate::{Read, ReadContext, ReadStepKind};
pub use effects::Effect;

/// The working copy of one read, which entries rewrite in turn.
#[derive(Clone)]
pub struct Reading {
    /// The attributes already traversed by an alias. With the local `d = pool.a.disk`, this is
    /// `["disk"]` for the read `local.d.size`.
    through: Vec<String>,
    is_followed: bool,
    context: ReadContext,
    /// Whether each nested part of the resource is written as blocks, a list or an object.
    forms: Forms,
    /// Whether the resource's code allows the argument being read to be null.
    pub may_be_null: bool,
    /// The outermost prefix, such as `!`, which converts the new value back to the old one.
    undo_prefix: String,
    /// The opening of each call, such as `tolist(`, that a `Close` step ends.
    prefix: String,
    pub steps: Vec<Step>,
    suffix: String,
}

/// One step of a read, such as `.disk`, `[0]` or `[*]`.
#[derive(Clone, PartialEq)]
pub struct Step {
    pub kind: StepKind,
    /// The whitespace and comments before the step.
    lead: String,
    source: String,
}

#[derive(Clone, PartialEq)]
pub enum StepKind {
    Name(String),
    Index,
    Splat,
    /// The parenthesis that closes a call in the prefix, as in `tolist(x.zones)[0]`.
    Close,
}

/// For each name of a path, the index of its step, or `None` if an alias traverses that name.
type Positions = Vec<Option<usize>>;

impl Step {
    pub fn new(kind: StepKind, source: &str) -> Self {
        Self {
            kind,
            lead: String::new(),
            source: source.to_owned(),
        }
    }

    pub fn name(name: &str) -> Self {
        Self::new(StepKind::Name(name.to_owned()), &format!(".{name}"))
    }

    fn as_name(&self) -> Option<&str> {
        match &self.kind {
            StepKind::Name(name) => Some(name),
            _ => None,
        }
    }
}

impl Reading {
    /// Creates the working copy of `read`. `text` is the content of its file.
    pub fn new(read: &Read, text: &str) -> Self {
        let mut steps = Vec::new();
        for (index, step) in read.steps.iter().enumerate() {
            let kind = match &step.kind {
                ReadStepKind::Name(name) => StepKind::Name(name.clone()),
                ReadStepKind::Index => StepKind::Index,
                ReadStepKind::Splat => StepKind::Splat,
            };
            let mut new_step = Step::new(kind, &step.source);
            // Keep the whitespace and comments between steps. The steps of an indirect read are
            // written elsewhere, so their spans do not refer to `text`.
            if read.indirect.is_none() && index > 0 {
                let gap = read.steps[index - 1].span.end as usize..step.span.start as usize;
                text.get(gap)
                    .unwrap_or_default()
                    .clone_into(&mut new_step.lead);
            }
            steps.push(new_step);
        }

        Self {
            through: read.through.clone(),
            is_followed: read.is_followed,
            context: read.context,
            ..Self::of_path(steps)
        }
    }

    /// Creates the working copy of an item of `ignore_changes`.
    pub fn of_path(steps: Vec<Step>) -> Self {
        Self {
            through: Vec::new(),
            is_followed: false,
            context: ReadContext::Ignored,
            forms: Forms::default(),
            may_be_null: false,
            undo_prefix: String::new(),
            prefix: String::new(),
            steps,
            suffix: String::new(),
        }
    }

    /// Sets the forms of the resource's nested parts, so that a step into an object gets no `[0]`.
    pub fn with_forms(mut self, forms: &Forms) -> Self {
        self.forms = forms.clone();
        self
    }

    /// Formats the steps, such as `.disk[0].size`.
    pub fn tail(&self) -> String {
        format_steps(&self.steps)
    }

    /// Formats the whole expression with `x` in place of the resource, such as `!x.tls_enabled`.
    pub fn render(&self) -> String {
        format!("{}x{}{}", self.whole_prefix(), self.tail(), self.suffix)
    }

    /// Returns the attribute names among the steps.
    pub fn names(&self) -> Vec<&str> {
        self.steps.iter().filter_map(Step::as_name).collect()
    }

    /// Returns the file changes that turn `read` into this expression.
    ///
    /// The changes are minimal, because the host may rename the resource type in the same
    /// expression.
    pub fn changes(&self, read: &Read, text: &str, findings: &[usize]) -> Vec<FileChange> {
        let old = Self::new(read, text);
        let unchanged_steps = old
            .steps
            .iter()
            .zip(&self.steps)
            .take_while(|(old, new)| old == new)
            .count();

        let Range { start, end } = read.location.span.range();
        // Replace from the first step that differs, with the whitespace before it. If steps were
        // only added, insert them at the end.
        let first_changed = match read.steps.get(unchanged_steps) {
            Some(step) => step.span.start as usize - old.steps[unchanged_steps].lead.len(),
            None => end,
        };
        let new_tail = format_steps(&self.steps[unchanged_steps..]) + &self.suffix;

        let mut changes = Vec::new();
        for (range, text) in [
            (start..start, self.whole_prefix()),
            (first_changed..end, new_tail),
        ] {
            if !range.is_empty() || !text.is_empty() {
                let findings = findings.to_vec();
                changes.push(FileChange {
                    range,
                    text,
                    findings,
                });
            }
        }
        changes
    }

    /// Returns whether the expression reads `path`, and the last name is not hidden behind an
    /// alias.
    pub fn reads(&self, path: &[&str]) -> bool {
        self.positions(path).is_some()
    }

    fn whole_prefix(&self) -> String {
        format!("{}{}", self.undo_prefix, self.prefix)
    }

    /// Returns the step index of each name in `path`. Returns `None` if the read does not start
    /// with `path`, or if an alias hides the last name.
    fn positions(&self, path: &[&str]) -> Option<Positions> {
        let mut named_steps: Vec<(&str, Option<usize>)> = Vec::new();
        named_steps.extend(self.through.iter().map(|name| (name.as_str(), None)));
        for (index, step) in self.steps.iter().enumerate() {
            if let Some(name) = step.as_name() {
                named_steps.push((name, Some(index)));
            }
        }

        let (read_names, positions): (Vec<&str>, Positions) =
            named_steps.get(..path.len())?.iter().copied().unzip();
        let has_last_name = positions.last()?.is_some();
        (read_names == path && has_last_name).then_some(positions)
    }

    /// Returns the step that follows the first `end` steps, unless it only closes a call.
    fn step_after(&self, end: usize) -> Option<&StepKind> {
        let kind = &self.steps.get(end)?.kind;
        (*kind != StepKind::Close).then_some(kind)
    }

    /// Returns the step that selects the first item at `position`: `[0]`, or `.0` after a legacy
    /// `.*` splat, where brackets would index the whole result.
    fn first_item_step(&self, position: usize) -> Step {
        let source = if has_legacy_splat(&self.steps[..position]) {
            ".0"
        } else {
            "[0]"
        };
        Step::new(StepKind::Index, source)
    }

    /// Returns whether the read is in a `lifecycle` list, which only accepts bare paths.
    fn is_path(&self) -> bool {
        matches!(self.context, ReadContext::Trigger | ReadContext::Ignored)
    }
}

fn format_steps(steps: &[Step]) -> String {
    let mut text = String::new();
    for step in steps {
        text += &step.lead;
        text += &step.source;
    }
    text
}

fn has_splat(steps: &[Step]) -> bool {
    steps.iter().any(|step| step.kind == StepKind::Splat)
}

/// Returns whether any step is a legacy splat (`.*`), as opposed to `[*]`.
fn has_legacy_splat(steps: &[Step]) -> bool {
    steps
        .iter()
        .filter(|step| step.kind == StepKind::Splat)
        .any(|step| step.source.starts_with('.'))
}
