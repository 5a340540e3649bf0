//! Runs a table over one directory.
//!
//! The reads of each resource change first, since some of them lie in blocks that entries will then
//! move or reshape. Then each block goes through its entries, one after the other.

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

/// A block that the table has entries for.
struct Subject<'a> {
    block: &'a Block,
    entries: &'a [Entry],
    draft: Draft,
    /// The changes to the reads that it holds.
    changed_reads: Vec<FileChange>,
    concerns: Vec<ReadConcern<'a>>,
}

impl Table {
    /// Checks a directory. It decodes only the entries of the types that this uses.
    pub fn check(&self, directory: &Directory, outcome: &mut Outcome) {
        let table = self.contents();
        let context = &Context::new(directory, &table.head);

        let mut entries = BTreeMap::new();
        for target in context.blocks.iter().map(target_of) {
            entries
                .entry(target)
                .or_insert_with_key(|target| table.entries_of(target));
        }
        let mut subjects = find_subjects(context, &entries);

        let timing = Timing {
            name: table.head.provider_name(),
            provider: &context.provider,
            unfinished: subjects.iter().flat_map(majors_that_refuse).collect(),
        };
        let mut findings = Findings::new(context, timing);

        for index in 0..subjects.len() {
            let subject = &subjects[index];
            let can_be_read = subject.block.kind != "provider" && !is_override(subject.block);
            if can_be_read && subject.entries.iter().any(Entry::concerns_reads) {
                reads::check(&mut findings, &mut subjects, index);
            }
        }
        for subject in subjects {
            blocks::check(&mut findings, subject);
        }

        outcome.findings.extend(findings.finish());
        outcome
            .findings
            .extend(pending::find_steps(context, &table));
        outcome.import_notes.extend(import_notes(context, &table));
    }
}

fn find_subjects<'a>(
    context: &'a Context,
    entries: &'a BTreeMap<String, Vec<Entry>>,
) -> Vec<Subject<'a>> {
    let mut subjects = Vec::new();
    for block in context.blocks.iter().chain(&context.overrides) {
        let entries = &entries[&target_of(block)];
        if !entries.is_empty() {
            subjects.push(Subject {
                block,
                entries,
                draft: context.draft(block),
                changed_reads: Vec::new(),
                concerns: Vec::new(),
            });
        }
    }
    subjects
}

/// Lists the majors that would refuse a block as it is.
fn majors_that_refuse(subject: &Subject) -> Vec<u32> {
    let parsed = subject.draft.parsed();
    let mut majors = Vec::new();
    for entry in subject.entries {
        if let Some(release) = entry.removed
            && has_old_form(&parsed.body, entry)
        {
            majors.push(release.major);
        }
    }
    majors
}

fn has_old_form(body: &HclBody, entry: &Entry) -> bool {
    let written = body.members_at(&names(&entry.path));
    match &entry.operation {
        Operation::Reshape(new) if new.to == entry.path => {
            written.into_iter().any(HclMember::is_block)
        }
        Operation::Move(moved) if moved.to.contains(&entry.path) => false,
        Operation::Ensure(_) | Operation::Decode | Operation::Reference(_) => false,
        _ => entry.when.is_empty() && (entry.path.is_empty() || !written.is_empty()),
    }
}
