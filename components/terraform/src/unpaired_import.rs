//! An import into a successor type, with no `removed` block for the type before it.

use std::collections::HashSet;

use regraft_sdk::{Address, Finding, Fix, Outcome, Severity};

use crate::Base;
use crate::refactoring::Tree;
use crate::successors::TABLE;

pub const ID: &str = "terraform/unpaired-import";

pub fn check(tree: &Tree, base: &Base, outcome: &mut Outcome) {
    if tree.blocks().all.iter().all(|block| block.kind != "import") {
        return;
    }
    let inventory = tree.inventory();
    let declared: HashSet<String> = inventory
        .resources
        .iter()
        .map(|resource| resource.address.to_string())
        .collect();
    let removed: HashSet<String> = inventory
        .removals
        .iter()
        .map(|removed| removed.from.to_string())
        .collect();
    let imported: HashSet<String> = inventory
        .imports
        .iter()
        .map(|import| import.to.keyless().with_type("").to_string())
        .collect();
    // A removal that no import answers may be a renamed partner. Where a resource has just left, `lost-state` has more to say.
    let before = base.inventory().map_or(&[][..], |before| &before.resources);
    let left = before
        .iter()
        .map(|it| &it.address)
        .filter(|address| !declared.contains(&address.to_string()));
    let spare = inventory
        .removals
        .iter()
        .map(|it| &it.from)
        .filter(|from| !imported.contains(&from.keyless().with_type("").to_string()));
    let explained: HashSet<&str> = left.chain(spare).map(Address::resource_type).collect();
    let removed_modules: Vec<_> = inventory
        .removals
        .iter()
        .filter(|removed| removed.from.resource.is_none())
        .collect();
    for import in &inventory.imports {
        let to = import.to.keyless();
        let predecessors = TABLE
            .iter()
            .filter(|entry| !entry.data && entry.new_type == to.resource_type());
        let old_addresses: Vec<Address> = predecessors
            .map(|entry| to.keyless().with_type(&entry.old_type))
            .collect();
        let Some(old) = old_addresses.first() else {
            continue;
        };
        let paired = |old: &Address| {
            [&declared, &removed]
                .iter()
                .any(|known| known.contains(&old.to_string()))
                || explained.contains(old.resource_type())
                || removed_modules
                    .iter()
                    .any(|removed| removed.from.covers(old))
        };
        if old_addresses.iter().any(paired)
            || inventory.hides(&to)
            || inventory.stubs.iter().any(|stub| stub.to.covers(&to))
        {
            continue;
        }
        let message = format!(
            "The import of `{to}` has no `removed` partner: a state that still holds `{old}` would destroy the object"
        );
        let fix = Fix::Manual(format!(
            "If it was managed as `{old}`, add a `removed` block for that address with `destroy = false`. \
             `--base` with a revision from before the rename writes it."
        ));
        outcome.findings.push(
            Finding::new(ID, Severity::Warning, import.location.clone(), message, fix)
                .about(to.to_string()),
        );
    }
}
