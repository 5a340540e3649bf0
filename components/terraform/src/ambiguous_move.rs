//! Two moves from one address, or two to one.

use std::collections::HashMap;

use regraft_sdk::{Finding, Fix, Outcome, Severity};

use crate::refactoring::{Move, Target, Tree};

pub const ID: &str = "terraform/ambiguous-move";

pub fn check(tree: &Tree, outcome: &mut Outcome) {
    let mut sources: HashMap<Target, &Move> = HashMap::new();
    let mut destinations: HashMap<Target, &Move> = HashMap::new();
    for moved in &tree.blocks().moves {
        let (from, to) = (&moved.from, &moved.to);
        let same_source = *sources.entry(moved.end(from)).or_insert(moved);
        let same_destination = *destinations.entry(moved.end(to)).or_insert(moved);
        let (other, message, step) = if same_source.to != *to {
            let step =
                "Keep one of the blocks. To split a resource, move each instance by its key."
                    .to_owned();
            (
                same_source,
                format!("`{from}` moves both to `{}` and to `{to}`", same_source.to),
                step,
            )
        } else if same_destination.from != *from {
            let earlier = &same_destination.from;
            let step = format!(
                "If they are two names that one object had, chain them: `{earlier}` to `{from}`, then `{from}` to `{to}`."
            );
            (
                same_destination,
                format!("Both `{earlier}` and `{from}` move to `{to}`"),
                step,
            )
        } else {
            continue;
        };
        let message = format!("{message}, so the plan fails");
        let finding = Finding::new(
            ID,
            Severity::Error,
            moved.location(),
            message,
            Fix::Manual(step),
        );
        outcome.findings.push(
            finding
                .about(from.to_string())
                .related(other.location(), "the other move"),
        );
    }
}
