//! What an entry does to an expression that reads its path.
//!
//! The expression must give the value that it gave before. If `disable_tls` becomes `tls_enabled`
//! with `negate`, then `pool.a.disable_tls` becomes `!pool.a.tls_enabled`: a new step, and a prefix.

use std::ops::Range;

use super::draft::FileChange;
use super::entry::{Entry, IndexChange, Operation, Shape, Transform, names, shared_depth};
use super::forms::{Form, Forms};
use crate::{Read, ReadContext, ReadStepKind};

/// One read, as entries change it.
#[derive(Clone)]
pub struct Reading {
    /// The attributes that were read before it, as through a local.
    through: Vec<String>,
    is_followed: bool,
    context: ReadContext,
    /// How the resource writes what holds members.
    forms: Forms,
    /// Whether the code lets the argument that it reads be null.
    pub may_be_null: bool,
    /// What gives the old value from the new one stands around all else, as `!` does.
    undo_prefix: String,
    /// The calls that a step of the kind `Close` ends.
    prefix: String,
    pub steps: Vec<Step>,
    suffix: String,
}

#[derive(Clone, PartialEq)]
pub struct Step {
    pub kind: StepKind,
    /// Any white space and comments before it.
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

pub enum Effect {
    Untouched,
    Rewritten(Reading),
    /// The old form is still valid, but gives another value. The new one, if there is one, gives
    /// the same as before.
    Altered(Option<Reading>),
    Broken,
}

/// For each name of a path, the index of its step. A name behind an alias has none.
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
    /// Starts from a read in a file with this text.
    pub fn new(read: &Read, text: &str) -> Self {
        let mut steps = Vec::new();
        for (index, step) in read.steps.iter().enumerate() {
            let kind = match &step.kind {
                ReadStepKind::Name(name) => StepKind::Name(name.clone()),
                ReadStepKind::Index => StepKind::Index,
                ReadStepKind::Splat => StepKind::Splat,
            };
            let mut own = Step::new(kind, &step.source);
            if read.indirect.is_none() && index > 0 {
                let gap = read.steps[index - 1].span.end as usize..step.span.start as usize;
                text.get(gap).unwrap_or_default().clone_into(&mut own.lead);
            }
            steps.push(own);
        }

        Self {
            through: read.through.clone(),
            is_followed: read.is_followed,
            context: read.context,
            ..Self::of_path(steps)
        }
    }

    /// Starts from an item of `ignore_changes`.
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

    /// Says how the resource is written, so that a step into an object gets no `[0]`.
    pub fn with_forms(mut self, forms: &Forms) -> Self {
        self.forms = forms.clone();
        self
    }

    /// Writes its steps.
    pub fn tail(&self) -> String {
        write_steps(&self.steps)
    }

    /// Writes it whole, with `x` for the resource.
    pub fn written(&self) -> String {
        format!("{}x{}{}", self.whole_prefix(), self.tail(), self.suffix)
    }

    /// Lists the names among its steps.
    pub fn names(&self) -> Vec<&str> {
        self.steps.iter().filter_map(Step::as_name).collect()
    }

    /// Returns the changes that turn `read` into this. They are as small as they can be, since the
    /// host may rename the type in the same expression.
    pub fn changes(&self, read: &Read, text: &str, findings: &[usize]) -> Vec<FileChange> {
        let old = Self::new(read, text);
        let pairs = old.steps.iter().zip(&self.steps);
        let same = pairs.take_while(|(old, new)| old == new).count();

        let Range { start, end } = read.location.span.range();
        let first_changed = match read.steps.get(same) {
            Some(step) => step.span.start as usize - old.steps[same].lead.len(),
            None => end,
        };
        let new_tail = write_steps(&self.steps[same..]) + &self.suffix;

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

    /// Tells whether it reads a path, with the last name among its own steps.
    pub fn reads(&self, path: &[&str]) -> bool {
        self.positions(path).is_some()
    }

    /// Tells whether it is a trigger on a whole block, and the entry takes a value out of that.
    pub fn is_trigger_left_by(&self, entry: &Entry) -> bool {
        let (Operation::Move(moved), ReadContext::Trigger) = (&entry.operation, self.context)
        else {
            return false;
        };
        let block = self.names();
        names(entry.parent()).starts_with(&block) && !names(&moved.to[0]).starts_with(&block)
    }

    /// Follows an entry that renames what was read before it, so that later entries find it.
    ///
    /// With `d = pool.a.disk`, the read `local.d.size` is of `volume.size` once `disk` is renamed.
    pub fn follow_alias(&mut self, entry: &Entry) {
        let to = match &entry.operation {
            Operation::Move(moved) => &moved.to[0],
            Operation::Reshape(new) => &new.to,
            _ => return,
        };

        let (from, to) = (names(&entry.path), names(to));
        if self.has_passed(&from) {
            self.through
                .splice(..from.len(), to.iter().map(ToString::to_string));
            self.forms.move_path(entry, &from, &to);
        }
    }

    /// Returns what an entry makes of it.
    pub fn after(&self, entry: &Entry) -> Effect {
        let path = names(&entry.path);
        if matches!(entry.operation, Operation::Move(_)) && self.has_passed(&path) {
            return self.after_inner(entry);
        }

        let (to, index) = match &entry.operation {
            Operation::Reference(new) if new.index == IndexChange::Unordered => {
                return self.as_list(&path);
            }
            _ if !entry.concerns_reads() || !self.reads(&path) => return Effect::Untouched,
            Operation::Move(moved) => (&moved.to[0], IndexChange::Keep),
            Operation::Reshape(new) if new.shape == Shape::Object => (&new.to, IndexChange::Remove),
            Operation::Reshape(new) if new.shape == Shape::List => (&new.to, IndexChange::Keep),
            Operation::Reference(new) if !new.to.is_empty() => (&new.to, new.index),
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

    /// Returns what several entries make of it, or `None` if one of them breaks it.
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

    /// Returns it with `to` in place of `path`, and the number of steps up to the end of that.
    ///
    /// Returns `None` if the names that differ are not all among its steps, or hold a splat, or if
    /// the code does not show whether the new path needs an index.
    pub fn renamed(&self, entry: &Entry, path: &[&str], to: &str) -> Option<(Self, usize)> {
        let positions = self.positions(path)?;
        let to = names(to);
        let depth = shared_depth(path, &to);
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
            match self.form_of_holder(entry, &to[..length], old.start) {
                Form::Blocks | Form::List => new_steps.push(self.first_item_step(old.start)),
                Form::Object => {}
                Form::Unknown => return None,
            }
        }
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

    /// Returns what the changes inside a moved block make of a read that starts within the block.
    fn after_inner(&self, entry: &Entry) -> Effect {
        match self.after_all(&entry.inner) {
            None => Effect::Broken,
            Some(new) if new.written() == self.written() => Effect::Untouched,
            Some(new) => Effect::Rewritten(new),
        }
    }

    /// Tells whether all of a path was read before it, as through a local.
    fn has_passed(&self, path: &[&str]) -> bool {
        let passed = self.through.get(..path.len());
        !path.is_empty() && passed.is_some_and(|names| names == path)
    }

    /// Finishes a read whose path has a new name. `new` has that name, up to the step `end`.
    fn after_rename(&self, entry: &Entry, new: Self, end: usize) -> Effect {
        let goes_on = new.step_after(end).is_some();
        if let Operation::Move(moved) = &entry.operation {
            let transform = &moved.transform;
            let keeps_value = transform.is_none() || transform.verbatim.contains(&moved.to[0]);
            // `lifecycle` asks only whether the value changes.
            let needs_value = goes_on || !self.is_path();
            if !keeps_value && needs_value {
                return match new.undone(transform) {
                    Some(undone) if !goes_on => Effect::Rewritten(undone),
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
        // The changes inside a moved block come first, as they do in the block itself.
        let outer = Entry {
            inner: Vec::new(),
            ..entry.clone()
        };
        match self.after_all(&entry.inner) {
            Some(reading) => reading.after(&outer),
            None => Effect::Broken,
        }
    }

    /// A list that ends at the step `end` has become one object.
    fn without_index(&self, end: usize, is_in_place: bool) -> Option<Effect> {
        let mut new = self.clone();
        let has_old_splat = has_old_splat(&self.steps[..end]);
        let splat = Step::new(StepKind::Splat, "[*]");
        match self.step_after(end) {
            // Without its index it would look like the old list, and a later run would make a list
            // of it again.
            Some(StepKind::Index)
                if end + 1 == self.steps.len() && is_in_place && !self.is_path() =>
            {
                if has_old_splat {
                    return Some(Effect::Broken);
                }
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
            None if is_in_place && has_old_splat => Some(Effect::Altered(None)),
            // A splat makes a list of the one object again.
            None if is_in_place => {
                new.steps.insert(end, splat);
                Some(Effect::Altered(Some(new)))
            }
            _ => None,
        }
    }

    /// An object that ends at the step `end` has become a list.
    fn with_index(&self, end: usize, is_in_place: bool) -> Option<Effect> {
        let mut new = self.clone();
        new.steps.insert(end, self.first_item_step(end));
        match self.step_after(end) {
            Some(StepKind::Name(_)) => Some(Effect::Rewritten(new)),
            Some(_) => None,
            None if is_in_place && self.is_path() => Some(Effect::Untouched),
            None if self.is_followed => Some(Effect::Altered(Some(new))),
            None => Some(Effect::Altered(None)),
        }
    }

    /// The list at a path has become a set. Makes a list of that where the read needs one.
    fn as_list(&self, path: &[&str]) -> Effect {
        let end = match self
            .positions(path)
            .and_then(|positions| *positions.last()?)
        {
            Some(last) => last + 1,
            None if self.through == path => 0,
            None => return Effect::Untouched,
        };

        let mut new = self.clone();
        match self.steps.get(end).map(|step| &step.kind) {
            Some(StepKind::Index) if has_splat(&self.steps[..end]) => return Effect::Broken,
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

    /// Makes it give the old value from the new attribute. Only a boolean can be worked back.
    fn undone(mut self, transform: &Transform) -> Option<Self> {
        if has_splat(&self.steps) {
            return None;
        }

        let (mut prefix, mut suffix) = ("!".to_owned(), String::new());
        if !transform.negate {
            let (yes, _no) = transform.mapped("true").zip(transform.mapped("false"))?;
            (prefix, suffix) = ("(".to_owned(), format!(" == {yes})"));
        }
        // A conditional would need a second copy of the read, whose type the host may be renaming.
        if self.may_be_null && !transform.required {
            suffix = format!("] : {prefix}value{suffix} if value != null])");
            prefix = "one([for value in [".to_owned();
        }

        // An earlier entry has wrapped the attribute that this one replaces, so this goes inside.
        self.undo_prefix += &prefix;
        self.suffix.insert_str(0, &suffix);
        Some(self)
    }

    fn whole_prefix(&self) -> String {
        format!("{}{}", self.undo_prefix, self.prefix)
    }

    fn positions(&self, path: &[&str]) -> Option<Positions> {
        let mut found: Vec<(&str, Option<usize>)> = Vec::new();
        found.extend(self.through.iter().map(|name| (name.as_str(), None)));
        for (index, step) in self.steps.iter().enumerate() {
            if let Some(name) = step.as_name() {
                found.push((name, Some(index)));
            }
        }

        let (own_names, positions): (Vec<&str>, Positions) =
            found.get(..path.len())?.iter().copied().unzip();
        let has_last_name = positions.last()?.is_some();
        (own_names == path && has_last_name).then_some(positions)
    }

    /// Returns the step that reads on from the first `end` steps.
    fn step_after(&self, end: usize) -> Option<&StepKind> {
        let kind = &self.steps.get(end)?.kind;
        (*kind != StepKind::Close).then_some(kind)
    }

    /// After `.*`, brackets would index the whole result.
    fn first_item_step(&self, position: usize) -> Step {
        let source = if has_old_splat(&self.steps[..position]) {
            ".0"
        } else {
            "[0]"
        };
        Step::new(StepKind::Index, source)
    }

    /// Returns the form of what a value moves into. The first `kept` steps of the read stay.
    fn form_of_holder(&self, entry: &Entry, names: &[&str], kept: usize) -> Form {
        // `size` may move to `size.value`, and is then no holder as it is written.
        let is_old_value = names.join(".") == entry.path;
        if !is_old_value && let Some(form) = self.forms.at(entry, names) {
            return form;
        }

        // What is missing is made as a block, or within a value as an object. A name that the read
        // passes with no index is an object too, even if the resource does not set it.
        let passes_object = kept > 0 && self.steps[kept - 1].as_name().is_some();
        if passes_object || self.forms.is_within_value(entry, names) {
            return Form::Object;
        }
        Form::Blocks
    }

    /// Tells whether it lies in a list of `lifecycle`, which takes nothing but paths.
    fn is_path(&self) -> bool {
        matches!(self.context, ReadContext::Trigger | ReadContext::Ignored)
    }
}

fn write_steps(steps: &[Step]) -> String {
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

/// Tells whether any step is `.*`, and not `[*]`.
fn has_old_splat(steps: &[Step]) -> bool {
    let mut splats = steps.iter().filter(|step| step.kind == StepKind::Splat);
    splats.any(|step| step.source.starts_with('.'))
}
