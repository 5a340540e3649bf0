//! Finds objects that a change would destroy, because their address leaves the code and nothing
//! carries their state.
//!
//! ```hcl
//! resource "aws_s3_bucket" "logs" {}   # in the base
//! resource "aws_s3_bucket" "audit" {}  # in the head, with no `moved` block
//! ```
//!
//! The engine takes such a rename for a deletion and a creation. The rule compares the base with
//! the head in four steps:
//!
//! 1. `calls` finds renamed module calls, where one move covers all that a call holds.
//! 2. `resources` sorts the other resources into those that stay, those that left, and new ones.
//! 3. `instances` checks that each instance of a resource that stays still has a place.
//! 4. `matching` pairs those that left with new ones, and `departures` reports each of them.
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

use crate::support::context::Context;
use crate::support::tree::ModuleTree;
use comparison::{Comparison, Departure, Rename};
use matching::Match;
use revision::Revision;

pub const ID: &str = "terraform/lost-state";
pub const PAGE: &str = include_str!("lost_state.md");

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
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
    compare(Comparison::new(&base, &head, kind), findings);
}

fn compare(mut comparison: Comparison, findings: &mut Vec<Finding>) {
    let renamed_calls = calls::check(&comparison, findings);
    let resources = resources::classify(&comparison, &renamed_calls);
    instances::check(&comparison, &resources.kept, findings);

    // Whether a move is sound depends on the moves of the objects that its block refers to. So
    // all renames are recorded before a fix is built for any of them.
    let departed = &resources.departed;
    let matches = matching::match_resources(&comparison, departed, &resources.added);
    for rename in &renamed_calls.renames {
        comparison.record_rename(rename.clone());
    }
    for (departure, found) in departed.iter().zip(&matches) {
        if let Match::One(new) = found {
            comparison.record_rename(Rename::new(departure, new));
        }
    }

    for rename in &renamed_calls.renames {
        findings.push(calls::report_rename(&comparison, rename));
    }
    for (departure, found) in departed.iter().zip(&matches) {
        if let Some(finding) = report_resource(&comparison, departure, found, departed) {
            findings.push(finding.about(&departure.old.name));
        }
    }
}

/// Reports a resource that left the code, unless the head already says what becomes of it.
fn report_resource(
    comparison: &Comparison,
    departure: &Departure,
    found: &Match,
    all_departed: &[Departure],
) -> Option<Finding> {
    match found {
        Match::One(new) => departures::report_rename(comparison, &Rename::new(departure, new)),
        Match::Several(candidates) => {
            departures::report_ambiguous(comparison, departure, candidates)
        }
        Match::None => departures::report_deletion(comparison, departure, all_departed),
    }
}
