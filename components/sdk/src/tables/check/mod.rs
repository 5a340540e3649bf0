//! Checks one directory against a table of provider changes, and produces findings with patches.
//!
//! An *entry* is one change in the table, and a *read* is an expression that refers to a resource,
//! such as `widget_pool.a.size`. The check has two passes. [`reads`] rewrites the reads first,
//! because some are inside blocks that will be moved or reshaped. [`blocks`] then applies the
//! entries to each block, in order.

mod blocks;
mod findings;
mod reads;

use std::collections::BTreeMap;

use super::context::{Context, is_override, target_of};
use super::draft::{Draft, FileChange};
use super::entry::{Entry, Operation, names};
use super::import_notes::import_notes;
use super::pending;
use super::table::Table;
use super::timing::Timing;
use crate::{Block, Directory, HclBody, HclMember, Outcome};
use findings::Findings;
use reads::ReadConcern;

/// A block whose type has entries in the table, with the state that both passes share.
struct CheckedBlock<'a> {
    block: &'a Block,
    entries: &'a [Entry],
    /// The in-memory copy of the block's text that entries edit.
    draft: Draft,
    /// Edits to expressions inside this block that read other resources.
    changed_reads: Vec<FileChange>,
    /// Problems with reads of this block, each of which makes an entry's patch unsafe.
    concerns: Vec<ReadConcern<'a>>,
}

impl Table {
    /// Checks a directory, and adds the findings and import notes to `outcome`.
    ///
    /// Only the entries for types that the directory uses are decoded.
    pub fn check(&self, directory: &Directory, outcome: &mut Outcome) {
        let table = self.contents();
        let context = &Context::new(directory, &table.head);

        let mut entries = BTreeMap::new();
        for target in context.blocks.iter().map(target_of) {
            entries
                .entry(target)
                .or_insert_with_key(|target| table.entries_of(target));
        }
        let mut checked_blocks = find_blocks_with_entries(context, &entries);

        let timing = Timing {
            name: table.head.provider_name(),
            provider: &context.provider,
            unfinished: checked_blocks
                .iter()
                .flat_map(incompatible_majors)
                .collect(),
        };
        let mut findings = Findings::new(context, timing);

        for index in 0..checked_blocks.len() {
            let checked_block = &checked_blocks[index];
            let can_be_read =
                checked_block.block.kind != "provider" && !is_override(checked_block.block);
            if can_be_read && checked_block.entries.iter().any(Entry::concerns_reads) {
                reads::check(&mut findings, &mut checked_blocks, index);
            }
        }
        for checked_block in checked_blocks {
            blocks::check(&mut findings, checked_block);
        }

        outcome.findings.extend(findings.finish());
        outcome
            .findings
            .extend(pending::find_steps(context, &table));
        outcome.import_notes.extend(import_notes(context, &table));
    }
}

/// Returns the blocks, including override blocks, whose type has at least one entry.
fn find_blocks_with_entries<'a>(
    context: &'a Context,
    entries: &'a BTreeMap<String, Vec<Entry>>,
) -> Vec<CheckedBlock<'a>> {
    let mut checked_blocks = Vec::new();
    for block in context.blocks.iter().chain(&context.overrides) {
        let entries = &entries[&target_of(block)];
        if !entries.is_empty() {
            checked_blocks.push(CheckedBlock {
                block,
                entries,
                draft: context.draft(block),
                changed_reads: Vec::new(),
                concerns: Vec::new(),
            });
        }
    }
    checked_blocks
}

/// Returns the provider's major versions that removed something which the block still uses.
fn incompatible_majors(checked_block: &CheckedBlock) -> Vec<u32> {
    let parsed = checked_block.draft.parsed();
    let mut majors = Vec::new();
    for entry in checked_block.entries {
        if let Some(release) = entry.removed
            && has_old_form(&parsed.body, entry)
        {
            majors.push(release.major);
        }
    }
    majors
}

/// Returns whether `body` clearly still uses the syntax that `entry` replaces.
///
/// Returns `false` where the presence of the path does not prove that, as for a value that is
/// transformed in place.
fn has_old_form(body: &HclBody, entry: &Entry) -> bool {
    let members = body.members_at(&names(&entry.path));
    match &entry.operation {
        // The name is the same in both forms, so only block syntax shows the old one.
        Operation::Reshape(new) if new.to == entry.path => {
            members.into_iter().any(HclMember::is_block)
        }
        Operation::Move(moved) if moved.to.contains(&entry.path) => false,
        Operation::Ensure(_) | Operation::Decode | Operation::Reference(_) => false,
        // An empty path means that the whole type is removed, so any block of it counts.
        _ => entry.when.is_empty() && (entry.path.is_empty() || !members.is_empty()),
    }
}
