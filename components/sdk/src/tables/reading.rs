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

use std::ops::Range;

use super::draft::FileChange;
use super::entry::{Entry, IndexChange, Operation, Shape, Transform, names, shared_depth};
use super::forms::{Form, Forms};
use crate::{Read, ReadContext, ReadStepKind};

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

/// The effect of an entry on a read.
pub enum Effect {
    Untouched,
    Rewritten(Reading),
    /// The old expression is still valid, but evaluates to a different value. Contains a
    /// replacement that preserves the value, if one exists.
    Altered(Option<Reading>),
    /// The read is no longer valid, and cannot be rewritten automatically.
    Broken,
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

    /// Returns whether this is a `replace_triggered_by` item for a whole block, and `entry` moves a
    /// value out of that block.
    pub fn is_trigger_left_by(&self, entry: &Entry) -> bool {
        let (Operation::Move(moved), ReadContext::Trigger) = (&entry.operation, self.context)
        else {
            return false;
        };
        let block = self.names();
        names(entry.parent()).starts_with(&block) && !names(&moved.to[0]).starts_with(&block)
    }

    /// Updates the path traversed by an alias when `entry` renames it, so that later entries match.
    ///
    /// With `d = pool.a.disk`, the read `local.d.size` is of `volume.size` once `disk` is renamed.
    pub fn follow_alias(&mut self, entry: &Entry) {
        let to = match &entry.operation {
            Operation::Move(moved) => &moved.to[0],
            Operation::Reshape(new) => &new.to,
            _ => return,
        };

        let (from, to) = (names(&entry.path), names(to));
        if self.alias_traverses(&from) {
            self.through
                .splice(..from.len(), to.iter().map(ToString::to_string));
            self.forms.move_path(entry, &from, &to);
        }
    }

    /// Returns the effect of `entry` on this read.
    pub fn after(&self, entry: &Entry) -> Effect {
        let path = names(&entry.path);
        if matches!(entry.operation, Operation::Move(_)) && self.alias_traverses(&path) {
            return self.after_inner(entry);
        }

        // Find the new path, and what happens to the `[0]` after it.
        let (to, index) = match &entry.operation {
            Operation::Reference(new) if new.index == IndexChange::Unordered => {
                return self.wrap_in_tolist(&path);
            }
            _ if !entry.concerns_reads() || !self.reads(&path) => return Effect::Untouched,
            Operation::Move(moved) => (&moved.to[0], IndexChange::Keep),
            Operation::Reshape(new) if new.shape == Shape::Object => (&new.to, IndexChange::Remove),
            Operation::Reshape(new) if new.shape == Shape::List => (&new.to, IndexChange::Keep),
            Operation::Reference(new) if !new.to.is_empty() => (&new.to, new.index),
            // The value has no equivalent: it is dropped, flagged, extracted or lost, or its list
            // has become blocks.
            _ => return Effect::Broken,
        };
        let Some((new, end)) = self.renamed(entry, &path, to) else {
            return Effect::Broken;
        };

        let is_in_place = *to == entry.path;
        let changed_index = match index {
            IndexChange::Remove => new.without_index(end, is_in_place),
            IndexChange::Add => new.with_index(end, is_in_place),
            IndexChange::Keep | IndexChange::Unordered => None,
        };
        match changed_index {
            Some(effect) => effect,
            None if is_in_place => Effect::Untouched,
            None => self.after_rename(entry, new, end),
        }
    }

    /// Applies `entries` in order. Returns `None` if one of them breaks the read.
    pub fn after_all(&self, entries: &[Entry]) -> Option<Self> {
        let mut reading = self.clone();
        for entry in entries {
            match reading.after(entry) {
                Effect::Untouched => {}
                Effect::Rewritten(new) | Effect::Altered(Some(new)) => reading = new,
                Effect::Altered(None) | Effect::Broken => return None,
            }
            reading.follow_alias(entry);
        }
        Some(reading)
    }

    /// Returns a copy with `path` replaced by `to`, and the number of steps up to the end of `to`.
    ///
    /// For example, moving `size` to `disk.size` turns `.size` into `.disk[0].size` if `disk` is a
    /// block. Returns `None` if the names to replace are behind an alias or contain a splat, or if
    /// it is not statically known whether the new path needs an index.
    pub fn renamed(&self, entry: &Entry, path: &[&str], to: &str) -> Option<(Self, usize)> {
        let positions = self.positions(path)?;
        let to = names(to);
        let depth = shared_depth(path, &to);
        // Select the steps from the first name after the shared parents to the path's last name.
        let old = positions[depth]?..positions[path.len() - 1]? + 1;
        if has_splat(&self.steps[old.clone()]) {
            return None;
        }
        if to == path {
            return Some((self.clone(), old.end));
        }

        let mut new_steps = Vec::new();
        for length in depth + 1..=to.len() {
            new_steps.push(Step::name(to[length - 1]));
            if length == to.len() {
                break;
            }
            match self.form_of_container(entry, &to[..length], old.start) {
                Form::Blocks | Form::List => new_steps.push(self.first_item_step(old.start)),
                Form::Object => {}
                Form::Unknown => return None,
            }
        }
        // Move the comments and line breaks of the replaced steps before the first new one.
        new_steps[0].lead = self.steps[old.clone()]
            .iter()
            .map(|step| &*step.lead)
            .collect();

        let end = old.start + new_steps.len();
        let mut new = self.clone();
        new.steps.splice(old, new_steps);
        new.forms.move_path(entry, path, &to);
        Some((new, end))
    }

    /// Applies the inner entries of a moved block to a read whose alias points inside that block.
    fn after_inner(&self, entry: &Entry) -> Effect {
        match self.after_all(&entry.inner) {
            None => Effect::Broken,
            Some(new) if new.render() == self.render() => Effect::Untouched,
            Some(new) => Effect::Rewritten(new),
        }
    }

    /// Returns whether an alias, such as a local, already traverses all of `path`.
    fn alias_traverses(&self, path: &[&str]) -> bool {
        let alias_names = self.through.get(..path.len());
        !path.is_empty() && alias_names.is_some_and(|names| names == path)
    }

    /// Completes a rename by undoing the entry's transform and applying its inner entries. `new` is
    /// the renamed read, whose new path ends at step `end`.
    fn after_rename(&self, entry: &Entry, new: Self, end: usize) -> Effect {
        let has_more_steps = new.step_after(end).is_some();
        if let Operation::Move(moved) = &entry.operation {
            let transform = &moved.transform;
            let keeps_value = transform.is_none() || transform.verbatim.contains(&moved.to[0]);
            // A path in `lifecycle` only tracks whether the value changes, so it needs no
            // conversion.
            let needs_value = has_more_steps || !self.is_path();
            if !keeps_value && needs_value {
                return match new.invert_transform(transform) {
                    Some(inverted) if !has_more_steps => Effect::Rewritten(inverted),
                    _ => Effect::Broken,
                };
            }
        }

        if !entry
            .inner
            .iter()
            .any(|inner| self.reads(&names(&inner.path)))
        {
            return Effect::Rewritten(new);
        }
        // Apply the inner entries before the move, in the same order as for the block itself.
        let outer = Entry {
            inner: Vec::new(),
            ..entry.clone()
        };
        match self.after_all(&entry.inner) {
            Some(reading) => reading.after(&outer),
            None => Effect::Broken,
        }
    }

    /// Rewrites the read after the list that ends at step `end` has become a single object.
    /// `is_in_place` is true if the attribute keeps its name. Returns `None` if no index needs to
    /// change.
    ///
    /// ```text
    /// x.disk[0].size  ->  x.disk.size
    /// x.disk[0]       ->  one(x.disk[*])   (in place)
    /// x.disk          ->  x.disk[*]        (in place)
    /// ```
    fn without_index(&self, end: usize, is_in_place: bool) -> Option<Effect> {
        let mut new = self.clone();
        let has_legacy_splat = has_legacy_splat(&self.steps[..end]);
        let splat = Step::new(StepKind::Splat, "[*]");
        match self.step_after(end) {
            // Wrap the read instead of only removing a final index. A bare `x.disk` would look like
            // a read of the old list, and the next run would rewrite it again.
            Some(StepKind::Index)
                if end + 1 == self.steps.len() && is_in_place && !self.is_path() =>
            {
                // A legacy splat takes only attribute steps, so a `[*]` after `x.*.disk` would
                // apply to the whole result.
                if has_legacy_splat {
                    return Some(Effect::Broken);
                }
                // After an earlier splat there is one list per instance: `flatten(x[*].disk[*])`.
                new.prefix += if has_splat(&self.steps) {
                    "flatten("
                } else {
                    "one("
                };
                new.steps
                    .splice(end.., [splat, Step::new(StepKind::Close, ")")]);
                Some(Effect::Rewritten(new))
            }
            Some(StepKind::Index) => {
                new.steps.remove(end);
                Some(Effect::Rewritten(new))
            }
            None if is_in_place && self.is_path() => Some(Effect::Untouched),
            None if is_in_place && has_legacy_splat => Some(Effect::Altered(None)),
            // Add a splat, which wraps the object in a list again.
            None if is_in_place => {
                new.steps.insert(end, splat);
                Some(Effect::Altered(Some(new)))
            }
            _ => None,
        }
    }

    /// Rewrites the read after the object that ends at step `end` has become a list: `x.disk.size`
    /// becomes `x.disk[0].size`. Returns `None` if the read already has an index or a splat there.
    fn with_index(&self, end: usize, is_in_place: bool) -> Option<Effect> {
        let mut new = self.clone();
        new.steps.insert(end, self.first_item_step(end));
        match self.step_after(end) {
            Some(StepKind::Name(_)) => Some(Effect::Rewritten(new)),
            Some(_) => None,
            None if is_in_place && self.is_path() => Some(Effect::Untouched),
            // The read ends at the object. Suggest `[0]` only if other reads continue from its
            // value, as `local.d.size` does from `d = x.disk`.
            None if self.is_followed => Some(Effect::Altered(Some(new))),
            None => Some(Effect::Altered(None)),
        }
    }

    /// Rewrites the read after the list at `path` has become a set, if the read needs a list:
    /// `x.zones[0]` becomes `tolist(x.zones)[0]`.
    fn wrap_in_tolist(&self, path: &[&str]) -> Effect {
        let end = match self
            .positions(path)
            .and_then(|positions| *positions.last()?)
        {
            Some(last) => last + 1,
            // An alias stands for the whole list, as in `local.zones[0]`, so wrap the alias.
            None if self.through == path => 0,
            None => return Effect::Untouched,
        };

        let mut new = self.clone();
        match self.steps.get(end).map(|step| &step.kind) {
            // In `x[*].zones[0]`, the index applies to each instance, so no one call can wrap it.
            Some(StepKind::Index) if has_splat(&self.steps[..end]) => return Effect::Broken,
            // A `lifecycle` path can neither call a function nor index a set. Name the whole set.
            Some(StepKind::Index) if self.is_path() => {
                new.steps.truncate(end);
                return Effect::Rewritten(new);
            }
            Some(StepKind::Index) => {}
            None if self.context == ReadContext::Sequence && !has_splat(&self.steps) => {}
            _ => return Effect::Untouched,
        }
        new.prefix += "tolist(";
        new.steps.insert(end, Step::new(StepKind::Close, ")"));
        Effect::Rewritten(new)
    }

    /// Wraps the read so that it computes the old value from the new attribute. Only `negate` and a
    /// `map` of both booleans can be inverted; returns `None` otherwise.
    fn invert_transform(mut self, transform: &Transform) -> Option<Self> {
        if has_splat(&self.steps) {
            return None;
        }

        let (mut prefix, mut suffix) = ("!".to_owned(), String::new());
        if !transform.negate {
            // With a map of `true` to `"Enabled"`, the old value is `(x.state == "Enabled")`.
            let (yes, _no) = transform.mapped("true").zip(transform.mapped("false"))?;
            (prefix, suffix) = ("(".to_owned(), format!(" == {yes})"));
        }
        // Preserve null with a `for` expression. A conditional would need a second copy of the
        // read, whose resource type the host may be renaming.
        if self.may_be_null && !transform.required {
            suffix = format!("] : {prefix}value{suffix} if value != null])");
            prefix = "one([for value in [".to_owned();
        }

        // Nest this wrapper inside any that an earlier entry added around the attribute.
        self.undo_prefix += &prefix;
        self.suffix.insert_str(0, &suffix);
        Some(self)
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

    /// Returns the form of the container at `names`, into which a value moves. `kept_steps` is the
    /// number of leading steps that the move leaves unchanged.
    fn form_of_container(&self, entry: &Entry, names: &[&str], kept_steps: usize) -> Form {
        // Ignore the form of the moved value itself: if `size` moves to `size.value`, the existing
        // `size` is not the container.
        let is_old_value = names.join(".") == entry.path;
        if !is_old_value && let Some(form) = self.forms.at(entry, names) {
            return form;
        }

        // A missing container is created as a block, or as an object inside a value. A name that
        // the read traverses without an index is an object too, even if the resource does not set
        // it.
        let passes_object = kept_steps > 0 && self.steps[kept_steps - 1].as_name().is_some();
        if passes_object || self.forms.is_within_value(entry, names) {
            return Form::Object;
        }
        Form::Blocks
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
