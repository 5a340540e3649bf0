//! Finds a `moved` block between two resource types where the new type is known not to support a
//! move from the old one. The plan fails if the state contains the old address.
//!
//! ```hcl
//! moved {
//!   from = random_id.build
//!   to   = terraform_data.build
//! }
//! ```

use regraft_sdk::address::Move;
use regraft_sdk::{Finding, Fix, Severity};

use crate::support::context::RuleContext;

pub const ID: &str = "terraform/unsupported-move";
pub const PAGE: &str = include_str!("unsupported_move.md");

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    for moved in &context.tree().blocks().moves {
        if !moved.changes_type() || !is_rejected(moved) {
            continue;
        }

        // The move only fails if the state contains the old address. Assume that it does if the
        // base revision (the code before the change) declares that address.
        let severity = if context.base.declares(&moved.from) {
            Severity::Error
        } else {
            Severity::Warning
        };
        findings.push(report(moved, severity));
    }
}

/// Returns whether a move between two different types is known to fail.
///
/// Only moves to `terraform_data` and `null_resource`, which manage no remote object, are checked.
/// `terraform_data` accepts a move from `null_resource` only, and `null_resource` accepts none.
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
