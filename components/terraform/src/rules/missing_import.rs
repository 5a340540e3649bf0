//! Finds a resource whose type has changed in an installed (remote) module, and that the root
//! module does not import.
//!
//! A module can remove the old address from the state, but only the root can import the object at
//! the new one. Without that import, the plan creates the object a second time.
//!
//! ```hcl
//! # In the installed module:
//! resource "kubernetes_namespace_v1" "app" {}
//!
//! removed {
//!   from = kubernetes_namespace.app
//!   lifecycle { destroy = false }
//! }
//! ```

use regraft_sdk::address::{AddressPattern, Key};
use regraft_sdk::{
    Address, DeclaredCall, DeclaredResource, DirectoryKind, Edit, Finding, Inventory, Patch, Route,
    Safety, Severity,
};

use crate::support::context::RuleContext;
use crate::support::literal_imports::LiteralImports;
use crate::support::release::{ReleaseChange, find_installed_call, find_release_change};
use crate::support::successors::are_successive;
use crate::support::tree::ModuleTree;

pub const ID: &str = "terraform/missing-import";
pub const PAGE: &str = include_str!("missing_import.md");

/// The evidence that the state contains the old address. Decides the finding's severity.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    /// The state passed with `--state` contains the address.
    State,
    /// The change upgrades the module, so the state probably predates the new type.
    RaisedRelease,
    None,
}

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    let directory = context.directory;
    if directory.kind() != DirectoryKind::Root || !directory.calls_installed_module() {
        return;
    }
    let tree = context.tree();
    let inventory = tree.inventory();

    let mut checked_addresses = Vec::new();
    for removal in &inventory.removals {
        if removal.destroy != Some(false) {
            continue;
        }
        let old = &removal.from;
        let Some(call) = find_installed_call(inventory, old) else {
            continue;
        };
        let Some(new) = find_retyped(inventory, old) else {
            continue;
        };
        // Several `removed` blocks can lead to the same new resource. Report it once.
        if checked_addresses.contains(&&new.address) || is_imported(tree, old, new) {
            continue;
        }
        checked_addresses.push(&new.address);

        // `in_state` returns `None` if no state was passed.
        let evidence = match directory.in_state(old) {
            Some(false) => continue,
            Some(true) => Evidence::State,
            None if is_module_upgraded(context, old) => Evidence::RaisedRelease,
            None => Evidence::None,
        };
        findings.push(report(call, old, &new.address, evidence));
    }
}

/// Finds the resource that replaces `old`: same module, same name, and a successor type.
fn find_retyped<'i>(inventory: &'i Inventory, old: &Address) -> Option<&'i DeclaredResource> {
    inventory
        .resources
        .iter()
        .find(|resource| is_retyped(old, &resource.address))
}

fn is_retyped(old: &Address, new: &Address) -> bool {
    new.same_module(old)
        && new.resource_name() == old.resource_name()
        && are_successive(old.resource_type(), new.resource_type())
}

/// Returns whether there is an import for every instance of `new` that the state may contain under
/// the address `old`.
fn is_imported(tree: &ModuleTree, old: &Address, new: &DeclaredResource) -> bool {
    let inventory = tree.inventory();
    if !inventory
        .imports
        .iter()
        .any(|import| import.to.covers(&new.address))
    {
        return false;
    }

    let instances = wildcard_address(inventory, new);
    for omitted_instance in LiteralImports::read(tree).find_omitted(tree, &instances) {
        let old_instance = omitted_instance.to_address().with_type(old.resource_type());
        // Without a state (`None`), assume that the omitted instance exists.
        if tree.directory.in_state(&old_instance) != Some(false) {
            return false;
        }
    }
    true
}

/// Returns the address of a resource, with a wildcard wherever there is a `count` or a `for_each`.
fn wildcard_address(inventory: &Inventory, resource: &DeclaredResource) -> AddressPattern {
    let mut expansions = Vec::new();
    // The inventory lists a call before those inside it, which is the order of the segments.
    for call in &inventory.calls {
        if call.address.covers(&resource.address) {
            expansions.push(call.expansion);
        }
    }
    expansions.push(resource.expansion);

    let mut address = AddressPattern::from_address(&resource.address);
    for (segment, expansion) in address.segments.iter_mut().zip(expansions) {
        segment.key = Key::wildcard(expansion);
    }
    address
}

/// Returns whether the change upgrades the installed module that contains `address`.
fn is_module_upgraded(context: &RuleContext, address: &Address) -> bool {
    find_release_change(context, address) == ReleaseChange::Raised
}

fn report(call: &DeclaredCall, old: &Address, new: &Address, evidence: Evidence) -> Finding {
    let patch = Patch::new(vec![Edit::carry(old, new, Route::Import(None))]);
    let (severity, patch) = if evidence == Evidence::None {
        (Severity::Note, patch.note(unsafe_patch_note(old, new)))
    } else {
        (Severity::Error, patch.safety(Safety::State))
    };

    let message = message(old, new, evidence);
    Finding::new(ID, severity, call.location.clone(), message, patch.into()).about(old.to_string())
}

fn message(old: &Address, new: &Address, evidence: Evidence) -> String {
    let reason = match evidence {
        Evidence::State => "the state holds the old address",
        Evidence::RaisedRelease => "this change raises the module's version",
        Evidence::None => "a state that holds the old address needs one",
    };
    format!(
        "The installed module retypes `{old}` to `{}`. An import is missing, and {reason}",
        new.resource_type()
    )
}

/// Returns the note that explains why the patch is unsafe when the state is unknown.
fn unsafe_patch_note(old: &Address, new: &Address) -> String {
    format!(
        "The import of `{new}` is needed only if `{old}` is in the state, and fails where the \
         object does not exist. `--state` can tell."
    )
}
