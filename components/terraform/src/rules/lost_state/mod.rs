//! Finds objects that a change would destroy, because their address is no longer declared and no
//! `moved` or `import` block migrates their state. The *base* is the code before the change, and
//! the *head* is the code after it.
//!
//! ```hcl
//! resource "aws_s3_bucket" "logs" {}   # in the base
//! resource "aws_s3_bucket" "audit" {}  # in the head, with no `moved` block
//! ```
//!
//! The engine treats such a rename as a deletion and a creation. The rule compares the base with
//! the head in four steps:
//!
//! 1. `calls` finds renamed module calls, where one move covers everything in the module.
//! 2. `resources` classifies the other resources as kept, departed (only in the base) or added.
//! 3. `instances` checks that each instance of a kept resource still exists in the head.
//! 4. `matching` pairs departed resources with added ones, and `departures` reports each of them.
//!
//! `installed` covers remote modules, whose code in the base cannot be read.

mod calls;
mod carry;
mod comparison;
mod departures;
mod installed;
mod instance_moves;
mod instances;
mod matching;
mod moves;
mod parents;
mod resources;
mod revision;
mod strays;
mod trie;

use regraft_sdk::{DirectoryKind, Finding};

use crate::support::context::RuleContext;
use crate::support::tree::ModuleTree;
use comparison::{Departure, Rename, RevisionComparison};
use matching::Match;
use revision::Revision;

pub const ID: &str = "terraform/lost-state";
pub const PAGE: &str = include_str!("lost_state.md");

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    // A child module is checked through the roots that call it.
    let kind = context.directory.kind();
    if !matches!(kind, DirectoryKind::Root | DirectoryKind::Published) {
        return;
    }

    installed::check(context, findings);

    let Some(base_directory) = context.base.directory() else {
        return;
    };
    let Some(base_inventory) = context.base.inventory() else {
        return;
    };
    let base_tree = ModuleTree::new(base_directory);
    let base = Revision::new(&base_tree, base_inventory);
    let head = Revision::new(context.tree(), context.tree().inventory());
    compare(RevisionComparison::new(&base, &head, kind), findings);
}

/// Runs the four steps that the module documentation lists.
fn compare(mut comparison: RevisionComparison, findings: &mut Vec<Finding>) {
    let renamed_calls = calls::check(&comparison, findings);
    let resources = resources::classify(&comparison, &renamed_calls);
    instances::check(&comparison, &resources.kept, findings);

    // Record all renames before building any fix. Whether a move is safe depends on the renames of
    // the objects that its block refers to.
    let departed = &resources.departed;
    let matches = matching::match_resources(&comparison, departed, &resources.added);
    for rename in &renamed_calls.renames {
        comparison.record_rename(rename.clone());
    }
    for (departure, block_match) in departed.iter().zip(&matches) {
        if let Match::One(new) = block_match {
            comparison.record_rename(Rename::new(departure, new));
        }
    }

    for rename in &renamed_calls.renames {
        findings.push(calls::report_rename(&comparison, rename));
    }
    for (departure, block_match) in departed.iter().zip(&matches) {
        if let Some(finding) = report_resource(&comparison, departure, block_match, departed) {
            findings.push(finding.about(&departure.old.name));
        }
    }
}

/// Builds the finding for a departed resource, unless the head already migrates or removes it.
fn report_resource(
    comparison: &RevisionComparison,
    departure: &Departure,
    block_match: &Match,
    all_departed: &[Departure],
) -> Option<Finding> {
    match block_match {
        Match::One(new) => departures::report_rename(comparison, &Rename::new(departure, new)),
        Match::Several(candidates) => {
            departures::report_ambiguous(comparison, departure, candidates)
        }
        Match::None => departures::report_deletion(comparison, departure, all_departed),
    }
}
