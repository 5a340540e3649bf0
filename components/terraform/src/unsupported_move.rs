//! A move between types that the destination's provider is known not to take.

use regraft_sdk::{Finding, Fix, Outcome, Severity};

use crate::Base;
use crate::refactoring::Tree;

pub const ID: &str = "terraform/unsupported-move";

/// The types that stand for no real object, and the only sources that each takes.
const SOURCES: [(&str, &[&str]); 2] = [
    ("terraform_data", &["null_resource"]),
    ("null_resource", &[]),
];

pub fn check(tree: &Tree, base: &Base, outcome: &mut Outcome) {
    for moved in tree
        .blocks()
        .moves
        .iter()
        .filter(|moved| moved.from.kind() != moved.to.kind())
    {
        let (from, to) = (&moved.from, moved.to.kind());
        if !SOURCES
            .iter()
            .any(|(kind, sources)| *kind == to && !sources.contains(&from.kind()))
        {
            continue;
        }
        // The provider is asked only where there is an object to move.
        let severity = if base.declares(from) {
            Severity::Error
        } else {
            Severity::Warning
        };
        let message = format!(
            "`{to}` takes no move from `{}`, so the plan fails wherever `{from}` is in the state",
            from.kind()
        );
        let step = format!(
            "Replace the block with a `removed` for `{}`, and let the new resource be created.",
            from.keyless()
        );
        outcome.findings.push(
            Finding::new(ID, severity, moved.location(), message, Fix::Manual(step))
                .about(from.to_string()),
        );
    }
}
