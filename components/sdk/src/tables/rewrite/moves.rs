//! Implements the `move` operation, which renames an argument or block, or moves a value to another
//! block.
//!
//! A move can also transform the value. With `path = "disable_tls"`, `to = "tls.enabled"` and
//! `negate = true`:
//!
//! ```hcl
//! # Before
//! disable_tls = true
//!
//! # After
//! tls {
//!   enabled = false
//! }
//! ```

use super::{BodyPath, NoPatch, PatchResult, Rewrite, misfit, path_below, sites};
use crate::tables::context::{address_of, is_override};
use crate::tables::entry::{Entry, Move, Shape, names, shared_depth, split_last};
use crate::tables::values::properties::is_text;
use crate::tables::values::transform::{self, attribute_read};
use crate::{HclBody, HclChange, HclMember, ParsedExpr};

/// A move, relative to the innermost body that contains both its old path and all its new paths.
///
/// For a move from `spec.size` to `spec.disk.size`, that body is a `spec` block.
struct MoveInBody<'m> {
    entry: &'m Entry,
    moved: &'m Move,
    body: &'m BodyPath,
    /// The path from the resource to the body: `spec` in the example.
    body_names: &'m [&'m str],
    /// The old path, relative to the body: `size` in the example.
    from: &'m [&'m str],
    /// The new paths, relative to the body: `disk.size` in the example.
    targets: Vec<&'m [&'m str]>,
}

/// Applies a `move` entry, and any entries nested in it, wherever it matches in the block.
pub fn apply(rewrite: &mut Rewrite, entry: &Entry, moved: &Move) -> PatchResult {
    if find_sites(rewrite, entry, moved)?.is_empty() {
        return Ok(());
    }
    let changes_block = moved.to.iter().any(|to| split_last(to).0 != entry.parent());
    if changes_block && is_override(rewrite.block) {
        return misfit("An override file replaces whole blocks, so the value cannot move there.");
    }
    rewrite.apply_inner(entry)?;

    let path = names(&entry.path);
    let targets: Vec<Vec<&str>> = moved.to.iter().map(|to| names(to)).collect();
    // Find the innermost parent that the old path shares with every target.
    let depth = targets
        .iter()
        .map(|to| shared_depth(&path, to))
        .min()
        .unwrap_or(0);
    // Find the sites again, since the inner entries may have edited the block.
    let sites = find_sites(rewrite, entry, moved)?;

    let parsed = rewrite.parsed();
    // Go backwards, so that an edit does not invalidate the paths of the remaining bodies.
    for body in parsed.body.bodies_at(&path[..depth]).into_iter().rev() {
        if !sites.iter().any(|site| site.starts_with(&body.path)) {
            continue;
        }
        mark_unsafe_if_parent_may_differ(rewrite, body, entry, moved);
        let in_body = MoveInBody {
            entry,
            moved,
            body: &body.path,
            body_names: &path[..depth],
            from: &path[depth..],
            targets: targets.iter().map(|to| &to[depth..]).collect(),
        };
        in_body.apply(rewrite, body)?;
    }
    Ok(())
}

impl MoveInBody<'_> {
    /// Renames the block or moves the value, then removes the arguments that it makes obsolete.
    fn apply(&self, rewrite: &mut Rewrite, body: &HclBody) -> PatchResult {
        match (
            &body.members_at(self.from)[..],
            self.from,
            &self.targets[..],
        ) {
            // A block can only be renamed in place: one old name, and one target of one name.
            ([first, ..], [_], [[new]]) if first.is_block() => {
                rewrite.edit(self.body, self.from, HclChange::Rename(new.to_string()))?;
            }
            ([argument], ..) if !argument.is_block() => self.move_value(rewrite, body, argument)?,
            _ => return misfit(format!("`{}` is not one value.", self.from.join("."))),
        }

        for other in &self.moved.also_drop {
            // The parser ensures that each `also_drop` path starts with `body_names`.
            rewrite.remove_all(self.body, &names(other)[self.body_names.len()..])?;
        }
        self.remove_empty_parents(rewrite)
    }

    /// Moves an argument to the first unset target, and copies it to the other unset targets.
    ///
    /// If every target is set already, the old argument is removed.
    fn move_value(
        &self,
        rewrite: &mut Rewrite,
        body: &HclBody,
        argument: &HclMember,
    ) -> PatchResult {
        let old = ParsedExpr::or_unknown(&argument.source);
        let new = self.new_value(rewrite, &old)?;
        let value_for = |target| {
            if self.is_verbatim(target) {
                &old.source
            } else {
                &new
            }
        };

        let unset_targets = self.find_unset_targets(body, &old, &new)?;
        let Some((&first, others)) = unset_targets.split_first() else {
            return rewrite.remove_all(self.body, self.from);
        };
        self.mark_unsafe_if_block_is_new(rewrite, body, first);

        if *value_for(first) != old.source {
            rewrite.edit(
                self.body,
                self.from,
                HclChange::Set(value_for(first).clone()),
            )?;
        }
        self.move_to(rewrite, first)?;

        // Read the moved value back from the draft before copying it. Its text changes when it is
        // moved out of a `dynamic` block.
        let moved_source = self.source_at(rewrite, first);
        for &target in others {
            let value = match value_for(target) {
                same if same == value_for(first) => &moved_source,
                // This target takes a different value from the first. That value was built for the
                // old position, so use it only if moving left the first one's text unchanged.
                other if moved_source == *value_for(first) => other,
                _ => return misfit(format!("`{}` is not one value.", self.from.join("."))),
            };
            self.prepare_parents(rewrite, target)?;
            rewrite.edit(self.body, target, HclChange::Set(value.clone()))?;
        }
        Ok(())
    }

    /// Returns the source of the value after the entry's transform.
    fn new_value(&self, rewrite: &mut Rewrite, old: &ParsedExpr) -> PatchResult<String> {
        let context = rewrite.context;
        let transform = &self.moved.transform;
        let new = transform::apply(context, transform, old, &rewrite.parsed().body);

        // Mark the patch unsafe if the value may no longer be a string. Without `--to`, the user
        // raised the version constraint by hand, and may have changed the value's type too.
        let is_bumped_by_hand = context.provider.target.is_none();
        if transform.only_text && is_bumped_by_hand && is_text(context, old).is_none() {
            let source = &old.source;
            rewrite.concern = Some(format!(
                "Take the patch only if `{source}` is still a string."
            ));
        }
        new.map_err(NoPatch::Misfit)
    }

    /// Marks the patch unsafe if it moves a value from an optional block into a newly created one.
    ///
    /// The old block may have no instances, for example if it is `dynamic`, but the new block
    /// always exists.
    fn mark_unsafe_if_block_is_new(&self, rewrite: &mut Rewrite, body: &HclBody, target: &[&str]) {
        let (Some((_, old_parent)), Some((_, new_parent))) =
            (self.from.split_last(), target.split_last())
        else {
            return;
        };

        let may_be_absent = body
            .bodies_at(old_parent)
            .iter()
            .any(|parent| !parent.is_single);
        let is_new = !new_parent.is_empty() && body.members_at(new_parent).is_empty();
        if !old_parent.is_empty() && may_be_absent && is_new {
            rewrite.concern = Some(format!(
                "`{}` will have `{}` even where it has no `{}`. Check that an empty one does no harm.",
                address_of(rewrite.block),
                new_parent.join("."),
                old_parent.join(".")
            ));
        }
    }

    /// Returns the targets that are not set yet.
    ///
    /// Fails if the entry has a single target, which is already set to a conflicting value.
    fn find_unset_targets(
        &self,
        body: &HclBody,
        old: &ParsedExpr,
        new: &str,
    ) -> PatchResult<Vec<&[&str]>> {
        let mut unset_targets = Vec::new();
        for &target in &self.targets {
            match body.members_at(target).first() {
                Some(existing) if target != self.from => {
                    // Nothing is lost if both values agree, or if the old one is null.
                    if existing.source != new && !old.tree.is_null() && self.targets.len() == 1 {
                        return misfit(format!("`{}` is set as well.", target.join(".")));
                    }
                }
                // The target is unset, or is the old argument itself.
                _ => unset_targets.push(target),
            }
        }
        Ok(unset_targets)
    }

    /// Moves the argument to `target`, by renaming it in place where possible.
    fn move_to(&self, rewrite: &mut Rewrite, target: &[&str]) -> PatchResult {
        let change = match (self.from, target) {
            (from, _) if from == target => return Ok(()),
            ([_], [new]) => HclChange::Rename(new.to_string()),
            _ => {
                self.prepare_parents(rewrite, target)?;
                HclChange::MoveTo(path_below(self.body, target))
            }
        };
        rewrite.edit(self.body, self.from, change)
    }

    /// Ensures that each parent on the path to `target` is unambiguous and has the right syntax.
    ///
    /// Fails if a parent is not a single static block or object. The host creates missing parents
    /// as blocks, so one that an earlier entry turned into an object or a list is created here.
    fn prepare_parents(&self, rewrite: &mut Rewrite, target: &[&str]) -> PatchResult {
        for length in 1..target.len() {
            let parent = &target[..length];
            // In a move from `size` to `size.value`, the new block replaces the old argument.
            if parent == self.from {
                return Ok(());
            }
            let parsed = rewrite.parsed();
            let Some(body) = parsed.body.find_body(self.body) else {
                continue;
            };

            if !body.members_at(parent).is_empty() {
                if !matches!(body.bodies_at(parent)[..], [only] if only.is_single) {
                    return misfit(format!("`{}` is not one plain block.", parent.join(".")));
                }
                continue;
            }
            let empty = match self.entry.shape_of(&[self.body_names, parent].concat()) {
                Some(Shape::Object) => "{}",
                Some(Shape::List) => "[{}]",
                _ => continue,
            };
            rewrite.edit(self.body, parent, HclChange::Set(empty.to_owned()))?;
        }
        Ok(())
    }

    /// Removes the parents of the old path that the move has left empty, innermost first.
    fn remove_empty_parents(&self, rewrite: &mut Rewrite) -> PatchResult {
        for length in (1..self.from.len()).rev() {
            let parent = &self.from[..length];
            let parsed = rewrite.parsed();
            let Some(body) = parsed.body.find_body(self.body) else {
                continue;
            };
            if let [only] = body.bodies_at(parent)[..]
                && only.members.is_empty()
            {
                rewrite.remove_all(self.body, parent)?;
            }
        }
        Ok(())
    }

    /// Returns the current source of the value at `names`, or an empty string if there is none.
    fn source_at(&self, rewrite: &Rewrite, names: &[&str]) -> String {
        let parsed = rewrite.parsed();
        let members = parsed
            .body
            .find_body(self.body)
            .map(|body| body.members_at(names));
        match members.as_deref() {
            Some([member, ..]) => member.source.clone(),
            _ => String::new(),
        }
    }

    /// Returns whether `target` receives the old value without the transform.
    fn is_verbatim(&self, target: &[&str]) -> bool {
        self.moved
            .transform
            .verbatim
            .iter()
            .any(|name| target == [name])
    }
}

/// Returns the bodies in which the move applies.
///
/// A move that only transforms a value in place applies only while the value has its old form.
fn find_sites(rewrite: &mut Rewrite, entry: &Entry, moved: &Move) -> PatchResult<Vec<BodyPath>> {
    if moved.to != [entry.path.as_str()] {
        return sites::find_all(rewrite, entry);
    }
    let context = rewrite.context;
    sites::find(rewrite, entry, &|member| {
        let value = ParsedExpr::or_unknown(&member.source);
        !member.is_block()
            && transform::still_has_old_form(context, entry, &moved.transform, &value)
    })
}

/// Marks the patch unsafe if an argument in `also_drop` may disagree with the parent resource.
///
/// Some moves replace several arguments, such as a parent's name and resource group, with the
/// parent's id. That identifies the same object only if the dropped arguments match the parent's.
fn mark_unsafe_if_parent_may_differ(
    rewrite: &mut Rewrite,
    body: &HclBody,
    entry: &Entry,
    moved: &Move,
) {
    let (Some(sibling), Some(argument)) = (&moved.transform.sibling, body.argument(entry.name()))
    else {
        return;
    };
    let value = ParsedExpr::or_unknown(&argument.source);
    let Some(read) = attribute_read(sibling, &value) else {
        return;
    };
    let Some(parent) = rewrite
        .context
        .blocks
        .iter()
        .find(|block| block.address() == read.address)
    else {
        return;
    };

    for name in &moved.also_drop {
        // The two agree if they have the same source, or if the child reads the parent's argument,
        // as in `group = pool.a.group`.
        if let (Some(child_argument), Some(parent_argument)) =
            (body.argument(name), parent.attribute(name))
            && child_argument.source != parent_argument.source
            && child_argument.source != format!("{}.{name}", read.instance)
        {
            rewrite.concern = Some(format!(
                "Check that `{}` has the same `{name}` as `{}`. If not, the patch replaces it.",
                rewrite.block.address(),
                read.instance
            ));
            return;
        }
    }
}
