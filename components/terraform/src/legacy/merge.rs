//! Combines the edits of all proposals, and converts the proposals into findings.
//!
//! The host (the regraft program that applies patches) cannot order several insertions at the same
//! offset, as two rules need for `tostring(floor(a / b))`. Such insertions are therefore joined
//! into one edit. The proposals that made them then share an *edit set*, which is applied either
//! completely or not at all.

use std::collections::BTreeMap;

use regraft_sdk::{Edit, Finding, Fix, Patch, Safety};

use super::proposal::{Insertion, UpgradeProposal};
use super::source::span;

/// Tracks which proposals share their edits. Initially, proposal `i` is alone in set `i`.
struct EditSets {
    /// The index of each proposal's edit set.
    set_of: Vec<usize>,
    /// The edits of each set. A set that was merged into another is empty.
    edits: Vec<Vec<Edit>>,
}

/// An insertion, and the index of the proposal that makes it.
struct OwnedInsertion<'p> {
    owner: usize,
    insertion: &'p Insertion,
}

/// Converts proposals into findings, joining the insertions that share an offset.
pub fn into_findings(proposals: Vec<UpgradeProposal>) -> Vec<Finding> {
    let mut sets = EditSets::new(&proposals);
    for insertions in group_by_position(&proposals) {
        // Join the group's text into one edit. A group always has at least one insertion.
        let first = &insertions[0];
        let offset = first.insertion.offset;
        let location = proposals[first.owner].source.at(span(offset, offset));
        let text: String = insertions
            .iter()
            .map(|member| &*member.insertion.text)
            .collect();

        let set = sets.set_of[first.owner];
        sets.edits[set].push(Edit::replace(location, text));
        // Every proposal that contributed text now depends on that edit.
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

/// Groups the insertions of all patches by file and offset. Each group is sorted in the order in
/// which its text must appear.
fn group_by_position<'p>(proposals: &'p [UpgradeProposal]) -> Vec<Vec<OwnedInsertion<'p>>> {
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
        group.sort_by_key(|member| (member.insertion.rank, member.tie_break()));
    }
    groups.into_values().collect()
}

impl OwnedInsertion<'_> {
    /// Returns the secondary sort key, which orders two wrappers around the same span.
    ///
    /// The wrapper of the earlier proposal is the inner one, so it opens last and closes first.
    fn tie_break(&self) -> i64 {
        // `rank` is positive for opening text, which sorts by descending owner, and negative for
        // closing text, which sorts by ascending owner.
        -self.insertion.rank.signum() * self.owner as i64
    }
}

impl EditSets {
    /// Creates a separate edit set for each proposal.
    fn new(proposals: &[UpgradeProposal]) -> Self {
        Self {
            set_of: (0..proposals.len()).collect(),
            edits: proposals
                .iter()
                .map(|proposal| proposal.edits.clone())
                .collect(),
        }
    }

    /// Merges the set of `proposal` into `set`.
    fn merge_into(&mut self, set: usize, proposal: usize) {
        let old_set = self.set_of[proposal];
        if old_set == set {
            return;
        }

        let edits = std::mem::take(&mut self.edits[old_set]);
        self.edits[set].extend(edits);
        for assigned_set in &mut self.set_of {
            if *assigned_set == old_set {
                *assigned_set = set;
            }
        }
    }
}

fn into_finding(proposal: UpgradeProposal, edits: &[Edit]) -> Finding {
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
