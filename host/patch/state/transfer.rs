//! A change of address whose state must follow, and the helpers that all routes share.

use crate::model::{Address, CallPath, Directory, Model, TopLevelBlock};
use crate::patch::edit_set::UncoveredResource;
use crate::patch::{EditSet, Refusal};
use crate::report::RefusalKind;

/// A resource that goes from one address to another.
pub(super) struct Transfer<'m> {
    /// The directory that both addresses are relative to.
    pub owner: &'m Directory,
    pub from: Address,
    pub to: Address,
    /// The resource as the code has it now.
    pub resource: TopLevelBlock<'m>,
    /// Whether the code still has the old type, which this patch changes.
    pub is_retype: bool,
}

impl<'m> Transfer<'m> {
    /// Finds the module that declares the new address, which is the owner or one that it calls.
    pub(super) fn declaring_module(&self, model: &'m Model) -> Option<&'m Directory> {
        let path = model.descend(&CallPath::starting_at(self.owner), self.to.calls())?;
        Some(path.end())
    }
}

/// Lists every chain of calls that leads to a directory. Refuses the patch if that is impossible.
pub(super) fn call_paths_to<'m>(
    model: &'m Model,
    directory: &'m Directory,
) -> Result<Vec<CallPath<'m>>, Refusal> {
    model
        .paths_to(directory)
        .map_err(|cause| Refusal::for_obstacle(RefusalKind::UnreadCode, &cause))
}

/// Records that the address at the end of `path` deliberately gets no state blocks.
pub(super) fn leave_uncovered(path: &CallPath, address: &Address, edit_set: &mut EditSet) {
    edit_set.uncovered.push(UncoveredResource {
        root: path.top.path().to_owned(),
        address: address.under_calls(path.names()),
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
