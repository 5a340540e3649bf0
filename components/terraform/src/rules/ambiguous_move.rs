//! Finds two `moved` blocks that start from one address, or end at one. The engine cannot choose
//! between them, so the plan fails.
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

use crate::support::context::Context;

pub const ID: &str = "terraform/ambiguous-move";
pub const PAGE: &str = include_str!("ambiguous_move.md");

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    let mut first_by_source = HashMap::new();
    let mut first_by_destination = HashMap::new();

    for moved in &context.tree().blocks().moves {
        let same_source = *first_by_source
            .entry(moved.source_instances())
            .or_insert(moved);
        let same_destination = *first_by_destination
            .entry(moved.destination_instances())
            .or_insert(moved);

        if same_source.to != moved.to {
            findings.push(two_destinations(moved, same_source));
        } else if same_destination.from != moved.from {
            findings.push(two_sources(moved, same_destination));
        }
    }
}

fn two_destinations(moved: &Move, first: &Move) -> Finding {
    let Move { from, to, .. } = moved;
    let conflict = format!("`{from}` moves both to `{}` and to `{to}`", first.to);
    let advice = "Keep one of the blocks. To split a resource, move each instance by its key.";
    ambiguous(moved, first, &conflict, advice.to_owned())
}

fn two_sources(moved: &Move, first: &Move) -> Finding {
    let Move { from, to, .. } = moved;
    let other = &first.from;
    let conflict = format!("Both `{other}` and `{from}` move to `{to}`");
    let advice = format!(
        "If they are two names that one object had, chain them: `{other}` to `{from}`, then \
         `{from}` to `{to}`."
    );
    ambiguous(moved, first, &conflict, advice)
}

fn ambiguous(moved: &Move, first: &Move, conflict: &str, advice: String) -> Finding {
    let message = format!("{conflict}, so the plan fails");
    let fix = Fix::Manual(advice);
    Finding::new(ID, Severity::Error, moved.location.clone(), message, fix)
        .about(moved.from.to_string())
        .related(first.location.clone(), "the other move")
}
