//! Finds two `moved` blocks that have the same source or the same destination. The engine
//! (Terraform or OpenTofu) cannot choose between them, so the plan fails.
//!
//! ```hcl
//! moved {
//!   from = aws_instance.old
//!   to   = aws_instance.blue
//! }
//! moved {
//!   from = aws_instance.old
//!   to   = aws_instance.green
//! }
//! ```

use std::collections::HashMap;

use regraft_sdk::address::Move;
use regraft_sdk::{Finding, Fix, Severity};

use crate::support::context::RuleContext;

pub const ID: &str = "terraform/ambiguous-move";
pub const PAGE: &str = include_str!("ambiguous_move.md");

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    let mut first_by_source = HashMap::new();
    let mut first_by_destination = HashMap::new();

    for moved in &context.tree().blocks().moves {
        // Look up the first move with this source, and the first with this destination. If there is
        // no earlier one, the lookup returns `moved` itself, which cannot conflict.
        let same_source = *first_by_source
            .entry(moved.source_instances())
            .or_insert(moved);
        let same_destination = *first_by_destination
            .entry(moved.destination_instances())
            .or_insert(moved);

        // An exact duplicate of an earlier block is harmless, so compare the other end.
        if same_source.to != moved.to {
            findings.push(report_two_destinations(moved, same_source));
        } else if same_destination.from != moved.from {
            findings.push(report_two_sources(moved, same_destination));
        }
    }
}

fn report_two_destinations(moved: &Move, first_move: &Move) -> Finding {
    let Move { from, to, .. } = moved;
    let conflict = format!("`{from}` moves both to `{}` and to `{to}`", first_move.to);
    let advice = "Keep one of the blocks. To split a resource, move each instance by its key.";
    report_conflict(moved, first_move, &conflict, advice.to_owned())
}

fn report_two_sources(moved: &Move, first_move: &Move) -> Finding {
    let Move { from, to, .. } = moved;
    let other = &first_move.from;
    let conflict = format!("Both `{other}` and `{from}` move to `{to}`");
    let advice = format!(
        "If they are two names that one object had, chain them: `{other}` to `{from}`, then \
         `{from}` to `{to}`."
    );
    report_conflict(moved, first_move, &conflict, advice)
}

fn report_conflict(moved: &Move, first_move: &Move, conflict: &str, advice: String) -> Finding {
    let message = format!("{conflict}, so the plan fails");
    let fix = Fix::Manual(advice);
    Finding::new(ID, Severity::Error, moved.location.clone(), message, fix)
        .about(moved.from.to_string())
        .related(first_move.location.clone(), "the other move")
}
