//! Fits the edits of all proposals together, and turns the proposals into findings.
//!
//! The host cannot order several insertions at one offset, as in `tostring(floor(a / b))`. So those
//! become one edit, and the proposals that made them share one edit set, which lands as a whole.

use std::collections::BTreeMap;

use regraft_sdk::{Edit, Finding, Fix, Patch, Safety};

use super::proposal::{Insertion, Proposal};
use super::source::span;

/// The edit set of each proposal. Proposals and sets are both numbered by the proposals' indexes.
struct EditSets {
    /// For each proposal, the set that holds its edits.
    set_of: Vec<usize>,
    /// For each set, its edits. A set that was merged into another is empty.
    edits: Vec<Vec<Edit>>,
}

/// An insertion, and the index of the proposal that makes it.
struct OwnedInsertion<'p> {
    owner: usize,
    insertion: &'p Insertion,
}

pub fn into_findings(proposals: Vec<Proposal>) -> Vec<Finding> {
    let mut sets = EditSets::new(&proposals);
    for insertions in group_by_position(&proposals) {
        let first = &insertions[0];
        let offset = first.insertion.offset;
        let location = proposals[first.owner].source.at(span(offset, offset));
        let text: String = insertions.iter().map(|own| &*own.insertion.text).collect();

        let set = sets.set_of[first.owner];
        sets.edits[set].push(Edit::replace(location, text));
        for insertion in &insertions {
            sets.merge_into(set, insertion.owner);
        }
    }

    let mut findings = Vec::new();
    for (proposal, set) in proposals.into_iter().zip(sets.set_of) {
        findings.push(into_finding(proposal, &sets.edits[set]));
    }
    findings
}

/// Groups the insertions of all patches by file and offset. Each group is in the order of the text.
fn group_by_position<'p>(proposals: &'p [Proposal]) -> Vec<Vec<OwnedInsertion<'p>>> {
    let mut groups: BTreeMap<_, Vec<OwnedInsertion>> = BTreeMap::new();
    for (owner, proposal) in proposals.iter().enumerate() {
        if proposal.refusal.is_some() {
            continue;
        }
        for insertion in &proposal.insertions {
            let position = (&proposal.source.path, insertion.offset);
            let group = groups.entry(position).or_default();
            group.push(OwnedInsertion { owner, insertion });
        }
    }

    for group in groups.values_mut() {
        group.sort_by_key(|own| (own.insertion.rank, own.tie_break()));
    }
    groups.into_values().collect()
}

impl OwnedInsertion<'_> {
    /// Orders two wrappers around the same bytes. The earlier proposal's is the inner one, so it
    /// opens last and closes first.
    fn tie_break(&self) -> i64 {
        -self.insertion.rank.signum() * self.owner as i64
    }
}

impl EditSets {
    /// Gives each proposal a set of its own.
    fn new(proposals: &[Proposal]) -> Self {
        Self {
            set_of: (0..proposals.len()).collect(),
            edits: proposals.iter().map(|own| own.edits.clone()).collect(),
        }
    }

    /// Merges the set of `proposal` into `set`.
    fn merge_into(&mut self, set: usize, proposal: usize) {
        let merged = self.set_of[proposal];
        if merged == set {
            return;
        }

        let edits = std::mem::take(&mut self.edits[merged]);
        self.edits[set].extend(edits);
        for own_set in &mut self.set_of {
            if *own_set == merged {
                *own_set = set;
            }
        }
    }
}

fn into_finding(proposal: Proposal, edits: &[Edit]) -> Finding {
    let fix = match proposal.refusal {
        Some(refusal) => refusal,
        None => build_patch(edits, proposal.note),
    };
    let location = proposal.source.at(proposal.span);
    let finding = Finding::new(
        proposal.rule,
        proposal.severity,
        location,
        proposal.message,
        fix,
    )
    .about(proposal.address);

    match proposal.stored_at {
        Some(argument) => finding.related(argument, "this argument takes the value"),
        None => finding,
    }
}

fn build_patch(edits: &[Edit], note: Option<&str>) -> Fix {
    let patch = Patch::new(edits.to_vec()).safety(Safety::Safe);
    match note {
        Some(note) => patch.note(note).into(),
        None => patch.into(),
    }
}
