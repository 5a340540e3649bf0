//! Finds a `removed` block that is contradicted by a second `removed` block with a different
//! `destroy`, or by a `moved` block from the same address. Terraform and OpenTofu accept both
//! cases, and may destroy an object that was meant to be kept.
//!
//! ```hcl
//! removed {
//!   from = aws_instance.web
//!   lifecycle { destroy = true }
//! }
//! removed {
//!   from = aws_instance.web
//!   lifecycle { destroy = false }
//! }
//! ```

use std::collections::HashMap;

use regraft_sdk::address::Move;
use regraft_sdk::{Engine, Finding, Fix, Severity};

use crate::support::context::RuleContext;
use crate::support::engine::Engines;
use crate::support::refactoring::Removal;

pub const ID: &str = "terraform/removed-conflict";
pub const PAGE: &str = include_str!("removed_conflict.md");

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    let blocks = context.tree().blocks();

    // Index the moves of entire resources or module calls by their source address.
    let mut whole_moves = HashMap::new();
    for moved in &blocks.moves {
        if moved.is_whole() && !moved.from.has_keys() {
            whole_moves.insert(moved.from.keyless(), moved);
        }
    }

    let mut first_removals = HashMap::new();
    for removal in &blocks.removals {
        let from = removal.from.keyless();
        let first_removal = *first_removals.entry(from.clone()).or_insert(removal);

        if first_removal.forgets() != removal.forgets() {
            findings.push(
                report_conflicting_destroy(removal, first_removal, context.engines()).about(from),
            );
        } else if let Some(moved) = whole_moves.get(&from) {
            findings.push(report_removed_and_moved(removal, moved).about(from));
        }
    }
}

fn report_conflicting_destroy(
    removal: &Removal,
    first_removal: &Removal,
    engines: &Engines,
) -> Finding {
    // Terraform follows the first block. OpenTofu has been observed to destroy the object even if
    // the first block sets `destroy = false`.
    let may_survive = first_removal.forgets() && !engines.certainly_include(Engine::Opentofu);
    let (severity, result) = if may_survive {
        (
            Severity::Warning,
            "Terraform keeps the object, and OpenTofu destroys it",
        )
    } else {
        (Severity::Error, "the object is destroyed")
    };

    let from = removal.from.keyless();
    let message = format!("Two `removed` blocks disagree on destroying `{from}`: {result}");
    let fix = Fix::Manual("Delete the block that is wrong.".to_owned());
    Finding::new(ID, severity, removal.location(), message, fix)
        .related(first_removal.location(), "the other block")
}

fn report_removed_and_moved(removal: &Removal, moved: &Move) -> Finding {
    let from = removal.from.keyless();
    let message = format!(
        "`{from}` is both removed and moved. The move comes first, so this block does nothing"
    );
    let fix = Fix::Manual(format!(
        "Delete one of the two blocks, or remove `{}` instead.",
        moved.to.keyless()
    ));
    Finding::new(ID, Severity::Warning, removal.location(), message, fix)
        .related(moved.location.clone(), "the move")
}
