//! A `removed` block that another block contradicts.

use std::collections::HashMap;

use regraft_sdk::{Engine, Finding, Fix, Outcome, Severity};

use crate::engine::Engines;
use crate::refactoring::{Move, Removal, Tree};

pub const ID: &str = "terraform/removed-conflict";

pub fn check(tree: &Tree, engines: &Engines, outcome: &mut Outcome) {
    let blocks = tree.blocks();
    let leaving = blocks
        .moves
        .iter()
        .filter(|it| it.is_whole() && it.from.to_string() == it.from.keyless());
    let leaving: HashMap<String, &Move> = leaving
        .map(|moved| (moved.from.keyless(), &**moved))
        .collect();
    let mut first: HashMap<String, &Removal> = HashMap::new();
    for removal in &blocks.removals {
        let from = removal.from.keyless();
        let earlier = *first.entry(from.clone()).or_insert(removal);
        let finding = if earlier.forgets() != removal.forgets() {
            // Terraform obeys the first block. OpenTofu was seen to destroy where that one says not to.
            let (severity, result) =
                match earlier.forgets() && !engines.surely_run(Engine::Opentofu) {
                    true => (
                        Severity::Warning,
                        "Terraform keeps the object, and OpenTofu destroys it",
                    ),
                    false => (Severity::Error, "the object is destroyed"),
                };
            let message = format!("Two `removed` blocks disagree on destroying `{from}`: {result}");
            let fix = Fix::Manual("Delete the block that is wrong.".to_owned());
            Finding::new(ID, severity, removal.location(), message, fix)
                .related(earlier.location(), "the other block")
        } else if let Some(moved) = leaving.get(&from) {
            let message = format!(
                "`{from}` is both removed and moved. The move comes first, so this block does nothing"
            );
            let fix = Fix::Manual(format!(
                "Delete one of the two blocks, or remove `{}` instead.",
                moved.to.keyless()
            ));
            Finding::new(ID, Severity::Warning, removal.location(), message, fix)
                .related(moved.location(), "the move")
        } else {
            continue;
        };
        outcome.findings.push(finding.about(from));
    }
}
