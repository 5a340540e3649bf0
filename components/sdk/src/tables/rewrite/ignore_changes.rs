//! Keeps `ignore_changes` in step with an entry.

use super::{Done, Rewrite, misfit};
use crate::tables::context::address_of;
use crate::tables::draft::ParsedBlock;
use crate::tables::entry::{Entry, IndexChange, Move, Operation, Shape, names, split_last};
use crate::tables::forms::Forms;
use crate::tables::ignored::LIST;
use crate::tables::reading::{Effect, Reading};
use crate::tables::values::{Truth, conditions};
use crate::{HclChange, HclStep};

/// What becomes of an ignored block that a value leaves.
#[derive(PartialEq)]
enum BlockFate {
    Stays,
    /// Another value leaves it first.
    GoesLater,
    Goes,
}

/// Updates the list after an entry's other edits. `before` is the block without those.
pub fn update(rewrite: &mut Rewrite, entry: &Entry, before: &ParsedBlock) -> Done {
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
    let is_written = rewrite.location.is_some();
    let mut truth = Truth::Yes;
    if let Operation::Move(moved) = &entry.operation {
        truth = conditions::hold_where_written(rewrite.context, entry, before);
        if is_written {
            check_not_newly_ignored(rewrite, entry, moved, before);
        }
    }
    if truth == Truth::No {
        return Ok(());
    }

    for (index, item) in ignored.iter().enumerate().rev() {
        let reading = item.reading.clone().with_forms(&forms);
        let Some(mut new_paths) = replacements(&reading, entry) else {
            continue;
        };
        let keeps_old = match fate_of_left_block(rewrite.entries, entry, &reading) {
            Some(BlockFate::Stays) if !is_written => continue,
            Some(BlockFate::Stays | BlockFate::GoesLater) => true,
            Some(BlockFate::Goes) | None => false,
        };

        rewrite.found_at(item.span);
        if matches!(entry.operation, Operation::Flag) || truth != Truth::Yes {
            return misfit("`ignore_changes` names it.");
        }
        new_paths.retain(|new| ignored.iter().all(|other| other.reading.tail() != *new));

        let mut path = parsed.body.path_to(&LIST);
        path.push(HclStep::Index(index as u32));
        replace_item(rewrite, &path, &new_paths, keeps_old)?;
    }
    Ok(())
}

/// Marks the patch unsafe if it takes a managed value into a block that is ignored as a whole.
fn check_not_newly_ignored(
    rewrite: &mut Rewrite,
    entry: &Entry,
    moved: &Move,
    before: &ParsedBlock,
) {
    if before.ignored().covers(&before.body, &names(&entry.path)) {
        return;
    }

    for to in &moved.to {
        let (holder, _) = split_last(to);
        if !holder.is_empty() && rewrite.is_ignored(holder) {
            rewrite.concern = Some(format!(
                "`{}` ignores changes to `{holder}`, and so would ignore those to `{}` too. \
                 Name the other arguments of `{holder}` in `ignore_changes`.",
                address_of(rewrite.block),
                entry.path
            ));
        }
    }
}

/// Puts new paths after an item of the list, or in its place. Each starts with a dot.
fn replace_item(rewrite: &mut Rewrite, item: &[HclStep], new: &[String], keeps_old: bool) -> Done {
    let mut added: Vec<String> = new.iter().map(|path| path[1..].to_owned()).collect();
    if !keeps_old {
        if added.is_empty() {
            return rewrite.edit(item, &[], HclChange::Remove);
        }
        rewrite.edit(item, &[], HclChange::Set(added.remove(0)))?;
    }
    for path in added.into_iter().rev() {
        rewrite.edit(item, &[], HclChange::InsertAfter(path))?;
    }
    Ok(())
}

/// Lists what takes the place of one ignored path. Returns `None` if the entry does not touch it.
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

fn replacements_for_move(ignored: &Reading, entry: &Entry, moved: &Move) -> Option<Vec<String>> {
    // A block that the value leaves may be ignored as a whole.
    let path = names(&entry.path);
    let whole = ignored.names();
    let is_left = path.starts_with(&whole) && !names(&moved.to[0]).starts_with(&whole);
    let from = if is_left { &whole } else { &path };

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

/// Returns `None` unless an ignored path is a whole block, and the entry takes a value out of that.
fn fate_of_left_block(all: &[Entry], entry: &Entry, ignored: &Reading) -> Option<BlockFate> {
    let block = ignored.names();
    if !leaves(entry, &block) {
        return None;
    }

    let later = entries_after(all, entry);
    if !later.iter().any(|other| ends(other, &block)) {
        return Some(BlockFate::Stays);
    }
    if later.iter().any(|other| leaves(other, &block)) {
        return Some(BlockFate::GoesLater);
    }
    Some(BlockFate::Goes)
}

/// Returns the entries that follow one, in the table or in the entry that it is a part of.
fn entries_after<'e>(all: &'e [Entry], entry: &Entry) -> &'e [Entry] {
    let inner_lists = all.iter().map(|outer| &outer.inner[..]);
    for list in inner_lists.chain([all]) {
        if let Some(index) = list.iter().position(|other| std::ptr::eq(other, entry)) {
            return &list[index + 1..];
        }
    }
    &[]
}

fn leaves(entry: &Entry, block: &[&str]) -> bool {
    let Operation::Move(moved) = &entry.operation else {
        return false;
    };
    names(entry.parent()).starts_with(block) && !names(&moved.to[0]).starts_with(block)
}

fn ends(entry: &Entry, block: &[&str]) -> bool {
    matches!(entry.operation, Operation::Drop | Operation::Flag)
        && entry.when.is_empty()
        && names(&entry.path) == block
}
