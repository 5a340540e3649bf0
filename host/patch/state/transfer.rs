//! Defines [`Transfer`], a change of resource address for which the state must be migrated.
//!
//! The `retype` and `carry` intents create transfers, and `routes` turns them into blocks. This
//! file also has the helpers that all routes share.

use crate::model::{Address, CallPath, Directory, Model, TopLevelBlock};
use crate::patch::edit_set::UncoveredResource;
use crate::patch::{EditSet, Refusal};
use crate::report::RefusalKind;

/// A change of a resource's address.
pub(super) struct Transfer<'m> {
    /// The directory that both addresses are relative to.
    pub owner: &'m Directory,
    pub from: Address,
    pub to: Address,
    /// The resource's current declaration.
    pub resource: TopLevelBlock<'m>,
    /// Whether the code still has the old type, which this patch changes.
    pub is_retype: bool,
}

impl<'m> Transfer<'m> {
    /// Finds the module that declares the new address: either `owner` or a module that it calls.
    pub(super) fn declaring_module(&self, model: &'m Model) -> Option<&'m Directory> {
        let path = model.descend(&CallPath::starting_at(self.owner), self.to.calls())?;
        Some(path.end())
    }
}

/// Lists every chain of module calls that leads to a directory. Refuses the patch if they cannot be
/// enumerated.
pub(super) fn call_paths_to<'m>(
    model: &'m Model,
    directory: &'m Directory,
) -> Result<Vec<CallPath<'m>>, Refusal> {
    model
        .paths_to(directory)
        .map_err(|cause| Refusal::for_obstacle(RefusalKind::UnreadCode, &cause))
}

/// Records that an address deliberately gets no state blocks, so that the guard does not report it
/// as lost state. `address` is relative to the module at the end of `path`.
pub(super) fn leave_uncovered(path: &CallPath, address: &Address, edit_set: &mut EditSet) {
    edit_set.uncovered.push(UncoveredResource {
        root: path.top.path().to_owned(),
        address: address.prefixed_with_calls(path.names()),
    });
}

/// Returns the type of the resource at an address, or `None` for the address of a module.
pub(super) fn resource_type(address: &Address) -> Option<&str> {
    Some(&address.resource.as_ref()?.kind)
}

/// Returns `address` with the resource type of `other`.
pub(super) fn with_type_of(address: &Address, other: &Address) -> Address {
    address.with_type(resource_type(other).unwrap_or_default())
}
