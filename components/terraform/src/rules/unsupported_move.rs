//! Finds a `moved` block to a resource type that is known to take no move from the old type. The
//! plan fails wherever there is an object to move.
//!
//! ```hcl
//! moved {
//!   from = random_id.build
//!   to   = terraform_data.build
//! }
//! ```

use regraft_sdk::address::Move;
use regraft_sdk::{Finding, Fix, Severity};

use crate::support::context::Context;

pub const ID: &str = "terraform/unsupported-move";
pub const PAGE: &str = include_str!("unsupported_move.md");

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    for moved in &context.tree().blocks().moves {
        if !moved.changes_type() || !is_rejected(moved) {
            continue;
        }

        // The engine asks the provider only if the state holds the old address.
        let severity = if context.base.declares(&moved.from) {
            Severity::Error
        } else {
            Severity::Warning
        };
        findings.push(report(moved, severity));
    }
}

/// Returns whether a move between two types is known to fail. That is known only for the two types
/// that stand for no real object.
fn is_rejected(moved: &Move) -> bool {
    match moved.to.kind() {
        "terraform_data" => moved.from.kind() != "null_resource",
        "null_resource" => true,
        _ => false,
    }
}

fn report(moved: &Move, severity: Severity) -> Finding {
    let from = &moved.from;
    let message = format!(
        "`{}` takes no move from `{}`, so the plan fails wherever `{from}` is in the state",
        moved.to.kind(),
        from.kind()
    );
    let fix = Fix::Manual(format!(
        "Replace the block with a `removed` for `{}`, and let the new resource be created.",
        from.keyless()
    ));
    Finding::new(ID, severity, moved.location.clone(), message, fix).about(from.to_string())
}
