//! Finds a `moved` or `removed` block whose `from` is still declared in the code. Such a block
//! fails the plan.
//!
//! ```hcl
//! resource "aws_instance" "old" {}
//!
//! moved {
//!   from = aws_instance.old
//!   to   = aws_instance.new
//! }
//! ```

use regraft_sdk::address::{AddressPattern, Key, Move};
use regraft_sdk::{Finding, Fix, Location, Severity};

use crate::support::context::RuleContext;
use crate::support::refactoring::Removal;
use crate::support::tofu_files::is_tofu_file;
use crate::support::tree::Resolution;

pub const ID: &str = "terraform/still-declared";
pub const PAGE: &str = include_str!("still_declared.md");

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    let blocks = context.tree().blocks();

    for moved in &blocks.moves {
        // `move-cycle` reports a move to the same address.
        if moved.from == moved.to {
            continue;
        }
        let instances = moved.source_instances();
        if let Some(declaration) = find_declaration(context, &instances, &moved.location.path) {
            findings.push(report_move(moved).related(declaration, "declared here"));
        }
    }

    for removal in &blocks.removals {
        // `invalid-address` reports a key in a `removed` block.
        if removal.from.has_keys() {
            continue;
        }
        let instances = removal.from.with_all_keys(&Key::Any);
        if let Some(declaration) = find_declaration(context, &instances, &removal.block.path) {
            findings.push(report_removal(removal).related(declaration, "declared here"));
        }
    }
}

/// Returns the location of the block that declares `address`.
///
/// `path` is the file with the `moved` or `removed` block. A declaration is ignored if it is in a
/// `.tofu` file and OpenTofu skips `path`, since no engine loads both.
fn find_declaration(
    context: &RuleContext,
    address: &AddressPattern,
    path: &str,
) -> Option<Location> {
    let tree = context.tree();
    if !matches!(tree.resolve(address), Resolution::Exists) {
        return None;
    }
    let location = &tree.declaration(address)?.location;

    // Only Terraform loads a shadowed `.tf` file, and only OpenTofu loads a `.tofu` file.
    if is_tofu_file(&location.path) && context.is_shadowed(path) {
        return None;
    }
    Some(location.clone())
}

fn report_move(moved: &Move) -> Finding {
    let from = &moved.from;
    let message = format!("`{from}` is moved away but still declared, so the plan fails");
    let advice = "Finish the rename, or delete the block. A new object needs a name that no \
                  `moved` block starts from.";
    let fix = Fix::Manual(advice.to_owned());
    Finding::new(ID, Severity::Error, moved.location.clone(), message, fix).about(from.to_string())
}

fn report_removal(removal: &Removal) -> Finding {
    let from = &removal.from;
    let message = format!("`{from}` is removed but still declared, so the plan fails");
    let fix = Fix::Manual("Delete the declaration, or the `removed` block.".to_owned());
    Finding::new(ID, Severity::Error, removal.location(), message, fix).about(from.to_string())
}
