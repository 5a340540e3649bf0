//! Reports a `moved` block between an unversioned type and its successor.
//!
//! ```hcl
//! moved {
//!   from = kubernetes_secret.a
//!   to   = kubernetes_secret_v1.a
//! }
//! ```
//!
//! The provider cannot move state between types, so this fails the plan. The fix replaces the block
//! with a `removed` block and an `import` block.

use regraft_sdk::address::Destinations;
use regraft_sdk::{
    Block, Edit, Finding, Fix, Inventory, Location, MovedBlock, Outcome, Patch, Route, Safety,
    Severity,
};

use super::RuleContext;
use crate::types;

pub(crate) const ID: &str = "kubernetes/unsupported-move";
pub(crate) const PAGE: &str = include_str!("unsupported_move.md");

/// Checks the `moved` blocks that are written in a directory.
pub(crate) fn check(context: &RuleContext, outcome: &mut Outcome) {
    let moved_blocks = context.directory.find(&["moved"], None);
    if moved_blocks.is_empty() {
        return;
    }

    let inventory = context.directory.inventory();
    let destinations = Destinations::new(&inventory);
    for moved in &inventory.moves {
        // The inventory also has the moves of child modules, which are reported in their own
        // directories.
        if !crosses_types(moved) || find_block(&moved_blocks, moved).is_none() {
            continue;
        }

        let message = format!(
            "The provider cannot move `{}` to `{}`, so the plan fails wherever the old address is \
             in the state",
            moved.from,
            moved.to.resource_type()
        );
        let fix = replace_with_imports(&inventory, &destinations, &moved_blocks, moved);
        let finding = Finding::new(ID, Severity::Error, moved.location.clone(), message, fix);
        outcome.findings.push(finding.about(moved.from.to_string()));
    }
}

/// Returns whether a move is between two different types for the same kind of object.
fn crosses_types(moved: &MovedBlock) -> bool {
    let from = moved.from.resource_type();
    let to = moved.to.resource_type();
    if from == to {
        return false;
    }

    match (
        types::find_by_either_name(from),
        types::find_by_either_name(to),
    ) {
        (Some(from), Some(to)) => from.object_kind() == to.object_kind(),
        _ => false,
    }
}

/// Returns the location of the whole block that declares `moved`, if it is one of `blocks`.
fn find_block(blocks: &[Block], moved: &MovedBlock) -> Option<Location> {
    let Location { path, span } = &moved.location;
    let block = blocks
        .iter()
        .find(|block| block.path == *path && block.span.start == span.start)?;
    Some(block.at(block.span))
}

/// Builds the fix that replaces `moved`, and every other move from the same resource, with imports.
///
/// A `removed` block cannot name a single instance, so the moves of all instances must be replaced
/// together.
fn replace_with_imports(
    inventory: &Inventory,
    destinations: &Destinations,
    moved_blocks: &[Block],
    moved: &MovedBlock,
) -> Fix {
    let mut edits = Vec::new();
    let mut imports = Vec::new();

    for related in &inventory.moves {
        if !related.from.covers(&moved.from) {
            continue;
        }
        match find_block(moved_blocks, related) {
            Some(block) if crosses_types(related) => edits.push(Edit::Remove(block)),
            // The other move is declared in another module, or is not one between these types.
            _ => {
                return Fix::Manual(format!(
                    "Other `moved` blocks also start from `{}`. Replace this one by hand with \
                     `removed` and `import`.",
                    moved.from.keyless()
                ));
            }
        }

        for destination in destinations.find(&related.to) {
            let source = related.from.keyless();
            imports.push(Edit::carry(source, destination, Route::Import(None)));
        }
    }

    // `Destinations::find` yields no address for a cycle of moves.
    if imports.is_empty() {
        let next_step = "The `moved` blocks form a cycle. Break it, and run regraft again.";
        return Fix::Manual(next_step.to_owned());
    }

    edits.extend(imports);
    Patch::new(edits).safety(Safety::State).into()
}
