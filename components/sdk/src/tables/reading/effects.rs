//! Works out what each entry of a table does to a read: renaming its steps, adding or removing an
//! index, and undoing a transform of the value.

use super::{Reading, Step, StepKind, has_legacy_splat, has_splat};
use crate::ReadContext;
use crate::tables::entry::{Entry, IndexChange, Operation, Shape, Transform, names, shared_depth};
use crate::tables::forms::Form;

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

impl Reading {
    /// Returns whether this is a `replace_triggered_by` item for a whole block, and `entry` moves a
    /// value out of that block.
    pub fn is_trigger_left_by(&self, entry: &Entry) -> bool {
        self.context == ReadContext::Trigger && entry.moves_value_out_of(&self.names())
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
}
