//! A `moved` block between an unversioned type and its successor.

use regraft_sdk::{
    Directory, Edit, Finding, Fix, Inventory, MovedBlock, Outcome, Patch, Route, Safety, Severity,
};

use crate::types;

pub const ID: &str = "kubernetes/unsupported-move";

pub fn check(directory: &Directory, outcome: &mut Outcome) {
    let own = directory.find(&["moved"], None);
    if own.is_empty() {
        return;
    }
    let inventory = directory.inventory();
    let whole_block = |moved: &MovedBlock| {
        let block = own.iter().find(|block| {
            block.path == moved.location.path && block.span.start == moved.location.span.start
        })?;
        Some(block.at(block.span))
    };
    for moved in inventory
        .moves
        .iter()
        .filter(|moved| crosses_types(moved) && whole_block(moved).is_some())
    {
        // Moves of single instances share one keyless `removed`, so they go together.
        let fellows: Vec<_> = inventory
            .moves
            .iter()
            .filter(|other| other.from.covers(&moved.from))
            .collect();
        let fix = match fellows
            .iter()
            .map(|fellow| whole_block(fellow).filter(|_| crosses_types(fellow)))
            .collect::<Option<Vec<_>>>()
        {
            Some(blocks) => replace(
                &inventory,
                &fellows,
                blocks.into_iter().map(Edit::Remove).collect(),
            ),
            None => Fix::Manual(format!(
                "Other `moved` blocks also start from `{}`. Replace this one by hand with `removed` and `import`.",
                moved.from.keyless()
            )),
        };
        let message = format!(
            "The provider cannot move `{}` to `{}`, so the plan fails wherever the old address is in the state",
            moved.from,
            moved.to.resource_type()
        );
        outcome.findings.push(
            Finding::new(ID, Severity::Error, moved.location.clone(), message, fix)
                .about(moved.from.to_string()),
        );
    }
}

fn crosses_types(moved: &MovedBlock) -> bool {
    let (from, to) = (moved.from.resource_type(), moved.to.resource_type());
    let stem = |name: &str| types::family(name).map(|entry| entry.old.trim_end_matches("_v2beta2"));
    from != to && stem(from).is_some() && stem(from) == stem(to)
}

fn replace(inventory: &Inventory, moves: &[&MovedBlock], mut edits: Vec<Edit>) -> Fix {
    for moved in moves {
        for end in inventory.destinations(&moved.to) {
            edits.push(Edit::carry(moved.from.keyless(), end, Route::Import(None)));
        }
    }
    if !edits.iter().any(|edit| matches!(edit, Edit::Carry(_))) {
        return Fix::Manual(
            "The `moved` blocks form a cycle. Break it, and run regraft again.".to_owned(),
        );
    }
    Patch::new(edits).safety(Safety::State).into()
}
