//! An import into a successor type, with no `removed` block for the type before it.

use regraft_sdk::{Address, Directory, Finding, Fix, Outcome, Severity};

pub const ID: &str = "terraform/unpaired-import";

pub fn check(directory: &Directory, outcome: &mut Outcome) {
    if directory.find(&["import"], None).is_empty() {
        return;
    }
    let table = regraft_sdk::successors();
    let inventory = directory.inventory();
    let before = directory.changed_from().map(|base| base.inventory().resources).unwrap_or_default();
    // Where a resource of the old type has just left, `lost-state` has more to say.
    let left = |old: &Address| {
        before
            .iter()
            .any(|it| it.address.resource_type() == old.resource_type() && inventory.resource(&it.address).is_none())
    };
    for import in &inventory.imports {
        let to = import.to.keyless();
        let predecessors = table.iter().filter(|entry| !entry.data && entry.new_type == to.resource_type());
        let old_addresses: Vec<Address> = predecessors.map(|entry| with_type(&to, &entry.old_type)).collect();
        let Some(old) = old_addresses.first() else { continue };
        let answers_no_import = |removed: &Address| {
            !inventory.imports.iter().any(|other| with_type(&other.to, removed.resource_type()).covers(removed))
        };
        let paired = |old: &Address| {
            inventory.resource(old).is_some()
                || inventory.removals.iter().any(|removed| {
                    removed.from.covers(old)
                        || (removed.from.resource_type() == old.resource_type() && answers_no_import(&removed.from))
                })
        };
        if old_addresses.iter().any(|old| paired(old) || left(old)) || inventory.hides(&to) {
            continue;
        }
        let message = format!(
            "The import of `{to}` has no `removed` partner: a state that still holds `{old}` would destroy the object"
        );
        let fix = Fix::Manual(format!(
            "If it was managed as `{old}`, add a `removed` block for that address with `destroy = false`. \
             `--base` with a revision from before the rename writes it."
        ));
        outcome
            .findings
            .push(Finding::new(ID, Severity::Warning, import.location.clone(), message, fix).about(to.to_string()));
    }
}

fn with_type(address: &Address, resource_type: &str) -> Address {
    let mut address = address.keyless();
    address.resource.iter_mut().for_each(|step| step.type_ = resource_type.to_owned());
    address
}
