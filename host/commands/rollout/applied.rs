//! Tells whether a pulled state shows that a root's migration has been applied.

use super::authorship::OwnBlocks;
use crate::lift::InstanceIds;
use crate::model::{Address, CallPath, Directory, State, StateInstance};
use crate::rules::View;
use crate::syntax::print;

/// Finds the first sign that a state is from before the migration, or is another root's.
///
/// Returns it as a clause about the state, or `None` if the state shows the migration.
pub(super) fn find_sign_of_unapplied(
    view: &View,
    own: &OwnBlocks,
    root: &Directory,
    state: &State,
) -> Option<String> {
    let migration = Migration::read(view, own, root, state);
    if let Some(address) = find_old_address(view, root, state, &migration.old) {
        return Some(format!("it still holds `{address}`"));
    }
    check_new_addresses(view, root, state, &migration.new)
}

/// The addresses in regraft's blocks, as seen from the root.
#[derive(Default)]
struct Migration {
    /// The addresses that the blocks lead away from.
    old: Vec<Address>,
    /// The addresses that the blocks lead to.
    new: Vec<Address>,
}

impl Migration {
    fn read(view: &View, own: &OwnBlocks, root: &Directory, state: &State) -> Self {
        let mut migration = Self::default();
        for path in view.model.paths_from(root) {
            let blocks = path.end().module.refactoring();

            for moved in blocks.moves.iter().chain(&blocks.stubs) {
                if !own.contains(&moved.place) {
                    continue;
                }
                // A move between keys of one resource may start from no key, which matches every
                // instance, the moved one too. It counts only if an instance has that very key.
                let from = moved.from.under_calls(path.names());
                if !moved.from.covers(&moved.to)
                    || has_last_key_of(state.instances(&from), &moved.from)
                {
                    migration.old.push(from);
                }
                migration.new.push(moved.to.under_calls(path.names()));
            }

            for removal in &blocks.removals {
                if !own.contains(&removal.place) {
                    continue;
                }
                // Its import may be written by hand, so look for the new type in the code.
                let from = removal.from.under_calls(path.names());
                migration.new.extend(find_successors(view, root, &from));
                migration.old.push(from);
            }

            for import in &blocks.imports {
                if own.contains(&import.place) {
                    migration.new.push(import.to.clone());
                }
            }
        }
        migration
    }
}

/// Returns whether any instance ends in the same key as `address`, or has none as it has none.
fn has_last_key_of(instances: &[StateInstance], address: &Address) -> bool {
    instances
        .iter()
        .any(|instance| instance.address.keys().last() == address.keys().last())
}

/// Finds the resources that the code declares at `old`, under a type that succeeds the old one.
fn find_successors(view: &View, root: &Directory, old: &Address) -> Vec<Address> {
    let old_type = old.resource.as_ref().map_or("", |step| &step.kind);

    let mut declared = Vec::new();
    for successor in view.catalog.successors() {
        if successor.data || successor.old_type != old_type {
            continue;
        }
        let new = old.with_type(&successor.new_type);
        if instances_in_code(view, root, &new).is_some() {
            declared.push(new);
        }
    }
    declared
}

/// Finds an old address that the state still holds, or one that a `moved` block leads there from.
fn find_old_address(
    view: &View,
    root: &Directory,
    state: &State,
    old: &[Address],
) -> Option<Address> {
    if let Some(address) = old.iter().find(|address| state.contains(address)) {
        return Some(address.clone());
    }

    for address in old {
        for previous in view.model.former_addresses(root, address) {
            if state.contains(&previous) {
                return Some(previous);
            }
        }
    }
    None
}

/// Checks that the state holds the new addresses, with the ids that the code gives them.
fn check_new_addresses(
    view: &View,
    root: &Directory,
    state: &State,
    new: &[Address],
) -> Option<String> {
    // The first address that has instances, or may have.
    let mut expected = None;

    for address in new {
        let mut in_code = instances_in_code(view, root, address);
        let declared = in_code.as_mut().and_then(InstanceIds::declared);
        for instance in declared.as_deref().unwrap_or_default() {
            if !state.contains(instance) {
                return Some(format!("it does not hold `{instance}`"));
            }
        }

        if let Some(in_code) = &mut in_code
            && let Some(sign) = check_ids(in_code, state.instances(address))
        {
            return Some(sign);
        }

        let has_no_instance = declared.as_ref().is_some_and(Vec::is_empty);
        if expected.is_none() && !has_no_instance {
            expected = Some(address);
        }
    }

    // Where the code does not show the instances, the state must hold at least one new address.
    let expected = expected?;
    if new.iter().any(|address| state.contains(address)) {
        return None;
    }
    Some(format!("it does not hold `{}`", expected.keyless()))
}

/// Checks that no instance in the state has an id that the code contradicts.
fn check_ids(in_code: &mut InstanceIds, in_state: &[StateInstance]) -> Option<String> {
    for StateInstance { address, id } in in_state {
        if let Some(id) = id
            && let Some(derived) = in_code.find_contradicting_id(address, id)
        {
            return Some(format!(
                "its `{address}` does not have the id {}, so it may be another root's",
                print::flat(&derived)
            ));
        }
    }
    None
}

/// Returns what the code says about the instances and ids of the resource at `address`.
fn instances_in_code<'m>(
    view: &'m View,
    root: &'m Directory,
    address: &Address,
) -> Option<InstanceIds<'m>> {
    let path = view
        .model
        .descend(&CallPath::starting_at(root), address.calls())?;
    let local_address = address.resource.as_ref()?.local();
    let resource = path.end().module.get(&local_address)?;

    let identities = &view.catalog.identities;
    InstanceIds::lift(&view.model, identities, &path, resource, None, false)
}
