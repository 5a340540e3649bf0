//! Determines from a pulled state whether a root module's migration has been applied.
//!
//! `regraft cleanup` calls this before it removes the generated `moved`, `removed` and `import`
//! blocks. A migration counts as applied if the state contains none of the old addresses in those
//! blocks, and contains the new addresses with the expected ids.

use super::authorship::GeneratedBlocks;
use crate::lift::InstanceIds;
use crate::model::{Address, CallPath, Directory, State, StateInstance};
use crate::rules::View;
use crate::syntax::print;

/// Looks for evidence that a state predates the migration or belongs to a different root.
///
/// Returns the first evidence as part of an error message, or `None` if the migration is applied.
pub(super) fn find_sign_of_unapplied(
    view: &View,
    generated_blocks: &GeneratedBlocks,
    root: &Directory,
    state: &State,
) -> Option<String> {
    let migration = MigrationAddresses::read(view, generated_blocks, root, state);
    if let Some(address) = find_old_address(view, root, state, &migration.old) {
        // Each sign completes "pulled.json does not show the migration: ...".
        return Some(format!("it still holds `{address}`"));
    }
    find_new_address_mismatch(view, root, state, &migration.new)
}

/// The addresses in the blocks that regraft generated, relative to the root module.
#[derive(Default)]
struct MigrationAddresses {
    /// The addresses before the migration, which must no longer be in the state.
    old: Vec<Address>,
    /// The addresses after the migration.
    new: Vec<Address>,
}

impl MigrationAddresses {
    /// Collects the addresses from regraft's blocks in `root` and in every module that it calls.
    fn read(
        view: &View,
        generated_blocks: &GeneratedBlocks,
        root: &Directory,
        state: &State,
    ) -> Self {
        let mut migration = Self::default();
        for path in view.model.paths_from(root) {
            let blocks = path.end().module.refactoring();

            for moved in blocks.moves.iter().chain(&blocks.stubs) {
                if !generated_blocks.contains(&moved.place) {
                    continue;
                }
                // In a move such as `a.b` to `a.b[0]`, `from` also matches the moved instance. In
                // that case, treat `from` as an old address only if an instance has exactly its
                // key.
                let from = moved.from.prefixed_with_calls(path.names());
                if !moved.from.covers(&moved.to)
                    || has_last_key_of(state.instances(&from), &moved.from)
                {
                    migration.old.push(from);
                }
                migration
                    .new
                    .push(moved.to.prefixed_with_calls(path.names()));
            }

            for removal in &blocks.removals {
                if !generated_blocks.contains(&removal.place) {
                    continue;
                }
                // The matching `import` block may be the user's, so find the new address in the
                // code.
                let from = removal.from.prefixed_with_calls(path.names());
                migration.new.extend(find_successors(view, root, &from));
                migration.old.push(from);
            }

            for import in &blocks.imports {
                if generated_blocks.contains(&import.place) {
                    migration.new.push(import.to.clone());
                }
            }
        }
        migration
    }
}

/// Returns whether any instance has the same last key as `address`. Two addresses without keys also
/// match.
fn has_last_key_of(instances: &[StateInstance], address: &Address) -> bool {
    instances
        .iter()
        .any(|instance| instance.address.keys().last() == address.keys().last())
}

/// Returns the declared resources whose address is `old` with a successor of its type, such as
/// `kubernetes_secret_v1.a` for `kubernetes_secret.a`.
fn find_successors(view: &View, root: &Directory, old: &Address) -> Vec<Address> {
    let old_type = old.resource.as_ref().map_or("", |step| &step.kind);

    let mut declared = Vec::new();
    for successor in view.catalog.successors() {
        // `data` marks the successor of a data source, which needs no state migration.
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

/// Returns an address in `old` that is still in the state, or else an even earlier address of the
/// same resource (according to `moved` blocks) that is.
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

/// Checks that the state contains the new addresses, with the ids derived from the code. Returns a
/// description of the first mismatch.
fn find_new_address_mismatch(
    view: &View,
    root: &Directory,
    state: &State,
    new: &[Address],
) -> Option<String> {
    // The first address that has instances, or may have.
    let mut expected_address = None;

    for address in new {
        // `declared` is `None` if the instances are unknown, and empty for `count = 0`.
        let mut in_code = instances_in_code(view, root, address);
        let declared = in_code.as_mut().and_then(InstanceIds::declared);
        for instance in declared.as_deref().unwrap_or_default() {
            if !state.contains(instance) {
                return Some(format!("it does not hold `{instance}`"));
            }
        }

        if let Some(in_code) = &mut in_code
            && let Some(sign) = find_id_mismatch(in_code, state.instances(address))
        {
            return Some(sign);
        }

        let has_no_instance = declared.as_ref().is_some_and(Vec::is_empty);
        if expected_address.is_none() && !has_no_instance {
            expected_address = Some(address);
        }
    }

    // The instances may not be statically known, so require at least one new address in the state.
    let expected_address = expected_address?;
    if new.iter().any(|address| state.contains(address)) {
        return None;
    }
    Some(format!("it does not hold `{}`", expected_address.keyless()))
}

/// Describes the first instance whose id in the state contradicts the id derived from the code.
fn find_id_mismatch(in_code: &mut InstanceIds, in_state: &[StateInstance]) -> Option<String> {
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

/// Returns the statically known instances and ids of the resource at `address`, or `None` if they
/// are unavailable, for example because no such resource is declared.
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
