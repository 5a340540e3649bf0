//! Updates a resource's `ignore_changes` list when an entry renames, moves or removes a path.
//!
//! [`Rewrite::apply`] calls this after every operation. For a move from `size` to `capacity`:
//!
//! ```text
//! ignore_changes = [size, tags]  ->  ignore_changes = [capacity, tags]
//! ```

use super::{PatchResult, Rewrite, misfit};
use crate::tables::context::address_of;
use crate::tables::draft::ParsedBlock;
use crate::tables::entry::{Entry, IndexChange, Move, Operation, Shape, names, split_last};
use crate::tables::forms::Forms;
use crate::tables::ignored::LIST;
use crate::tables::reading::{Effect, Reading};
use crate::tables::values::{Truth, conditions};
use crate::{HclChange, HclStep};

/// What happens to a block that is listed in `ignore_changes`, after a value is moved out of it.
#[derive(PartialEq)]
enum BlockFate {
    /// The block continues to exist, so it must remain in the list.
    Kept,
    /// A later entry removes the block, but another value is moved out of it first.
    RemovedAfterOtherMoves,
    /// A later entry removes the block, and this is the last value to be moved out of it.
    Removed,
}

/// Rewrites the items of `ignore_changes` that `entry` affects.
///
/// The entry's other edits are already in the draft. `before` is the block without them.
pub fn update(rewrite: &mut Rewrite, entry: &Entry, before: &ParsedBlock) -> PatchResult {
    let keeps_paths = matches!(
        &entry.operation,
        Operation::Reference(new) if matches!(new.index, IndexChange::Keep | IndexChange::Unordered)
    );
    let parsed = rewrite.parsed();
    let ignored = &parsed.ignored().items;
    if ignored.is_empty() || keeps_paths || !entry.concerns_reads() {
        return Ok(());
    }

    let forms = Forms::of(&parsed.body);
    let entry_matched = rewrite.location.is_some();
    let mut condition_truth = Truth::Yes;
    if let Operation::Move(moved) = &entry.operation {
        condition_truth = conditions::evaluate_where_path_is_set(rewrite.context, entry, before);
        if entry_matched {
            mark_unsafe_if_newly_ignored(rewrite, entry, moved, before);
        }
    }
    if condition_truth == Truth::No {
        return Ok(());
    }

    // Go backwards, so that editing an item does not shift the indexes of the remaining ones.
    for (index, item) in ignored.iter().enumerate().rev() {
        let reading = item.reading.clone().with_forms(&forms);
        let Some(mut new_paths) = replacements(&reading, entry) else {
            continue;
        };
        let keeps_old = match fate_of_source_block(rewrite.entries, entry, &reading) {
            Some(BlockFate::Kept) if !entry_matched => continue,
            Some(BlockFate::Kept | BlockFate::RemovedAfterOtherMoves) => true,
            Some(BlockFate::Removed) | None => false,
        };

        rewrite.record_location(item.span);
        if matches!(entry.operation, Operation::Flag) || condition_truth != Truth::Yes {
            return misfit("`ignore_changes` names it.");
        }
        // Skip a new path that the list has already.
        new_paths.retain(|new| ignored.iter().all(|other| other.reading.tail() != *new));

        let mut path = parsed.body.path_to(&LIST);
        path.push(HclStep::Index(index as u32));
        replace_item(rewrite, &path, &new_paths, keeps_old)?;
    }
    Ok(())
}

/// Marks the patch unsafe if it moves a value that was not ignored into a block that is ignored.
fn mark_unsafe_if_newly_ignored(
    rewrite: &mut Rewrite,
    entry: &Entry,
    moved: &Move,
    before: &ParsedBlock,
) {
    if before.ignored().covers(&before.body, &names(&entry.path)) {
        return;
    }

    for to in &moved.to {
        let (parent, _) = split_last(to);
        if !parent.is_empty() && rewrite.is_ignored(parent) {
            rewrite.concern = Some(format!(
                "`{}` ignores changes to `{parent}`, and so would ignore those to `{}` too. \
                 Name the other arguments of `{parent}` in `ignore_changes`.",
                address_of(rewrite.block),
                entry.path
            ));
        }
    }
}

/// Replaces a list item with the `new` paths, or inserts them after it if `keeps_old` is set.
///
/// Each new path starts with a dot, which is stripped.
fn replace_item(
    rewrite: &mut Rewrite,
    item: &[HclStep],
    new: &[String],
    keeps_old: bool,
) -> PatchResult {
    let mut added_paths: Vec<String> = new.iter().map(|path| path[1..].to_owned()).collect();
    if !keeps_old {
        if added_paths.is_empty() {
            return rewrite.edit(item, &[], HclChange::Remove);
        }
        rewrite.edit(item, &[], HclChange::Set(added_paths.remove(0)))?;
    }
    // Each path is inserted directly after the item, so insert the last one first.
    for path in added_paths.into_iter().rev() {
        rewrite.edit(item, &[], HclChange::InsertAfter(path))?;
    }
    Ok(())
}

/// Returns the paths that replace one ignored path, or `None` if the entry does not affect it.
///
/// An empty list means that the path is removed.
fn replacements(ignored: &Reading, entry: &Entry) -> Option<Vec<String>> {
    match &entry.operation {
        Operation::Move(moved) => replacements_for_move(ignored, entry, moved),
        Operation::Reshape(new) if matches!(new.shape, Shape::Blocks { .. }) => {
            let (renamed, _) = ignored.renamed(entry, &names(&entry.path), &new.to)?;
            Some(vec![renamed.tail()])
        }
        _ => match ignored.after(entry) {
            Effect::Rewritten(new) => Some(vec![new.tail()]),
            Effect::Broken => Some(Vec::new()),
            Effect::Untouched | Effect::Altered(_) => None,
        },
    }
}

/// Returns one new path for each target of a move, or none for a path in `also_drop`.
fn replacements_for_move(ignored: &Reading, entry: &Entry, moved: &Move) -> Option<Vec<String>> {
    // If the item names a whole block that the value is moved out of, match on that block, so that
    // the value is still ignored at its new path.
    let path = names(&entry.path);
    let ignored_path = ignored.names();
    let moves_out =
        path.starts_with(&ignored_path) && !names(&moved.to[0]).starts_with(&ignored_path);
    let from = if moves_out { &ignored_path } else { &path };

    let mut new_paths = Vec::new();
    for to in &moved.to {
        let Some((renamed, _)) = ignored.renamed(entry, from, to) else {
            let is_dropped = moved
                .also_drop
                .iter()
                .any(|other| ignored.reads(&names(other)));
            return is_dropped.then(Vec::new);
        };
        new_paths.push(renamed.tail());
    }
    Some(new_paths)
}

/// Determines what later entries do to an ignored block that `entry` moves a value out of.
///
/// Returns `None` if `entry` does not move a value out of the ignored path.
fn fate_of_source_block(entries: &[Entry], entry: &Entry, ignored: &Reading) -> Option<BlockFate> {
    let block = ignored.names();
    if !entry.moves_value_out_of(&block) {
        return None;
    }

    let later_entries = entries_after(entries, entry);
    if !later_entries
        .iter()
        .any(|other| removes_block(other, &block))
    {
        return Some(BlockFate::Kept);
    }
    if later_entries
        .iter()
        .any(|other| other.moves_value_out_of(&block))
    {
        return Some(BlockFate::RemovedAfterOtherMoves);
    }
    Some(BlockFate::Removed)
}

/// Returns the entries that follow `entry`, in the table or within the same outer entry.
fn entries_after<'e>(entries: &'e [Entry], entry: &Entry) -> &'e [Entry] {
    let inner_lists = entries.iter().map(|outer| &outer.inner[..]);
    for list in inner_lists.chain([entries]) {
        // Find the entry by identity: it is borrowed from one of these lists.
        if let Some(index) = list.iter().position(|other| std::ptr::eq(other, entry)) {
            return &list[index + 1..];
        }
    }
    &[]
}

/// Returns whether `entry` unconditionally drops `block`, or flags it for manual removal.
fn removes_block(entry: &Entry, block: &[&str]) -> bool {
    matches!(entry.operation, Operation::Drop | Operation::Flag)
        && entry.when.is_empty()
        && names(&entry.path) == block
}
