//! Finds an import into a successor type (a resource type that replaces an older one) with no
//! matching `removed` block for the old type. If the state still contains the old address, one plan
//! both imports the object and destroys it.
//!
//! ```hcl
//! # `removed { from = kubernetes_namespace.app ... }` is missing.
//! import {
//!   to = kubernetes_namespace_v1.app
//!   id = "app"
//! }
//! ```

use std::collections::HashSet;

use regraft_sdk::{Address, Finding, Fix, ImportBlock, Inventory, Severity};

use crate::support::context::RuleContext;
use crate::support::successors::resource_successors;

pub const ID: &str = "terraform/unpaired-import";
pub const PAGE: &str = include_str!("unpaired_import.md");

/// The old addresses that this rule does not report, because something else handles them.
#[derive(Default)]
struct HandledAddresses<'i> {
    /// The addresses that the code declares or removes.
    addresses: HashSet<String>,
    /// The old resource types to skip entirely, because the old resource may have had another name.
    types: HashSet<&'i str>,
    /// The module calls that a `removed` block removes as a whole.
    removed_calls: Vec<&'i Address>,
}

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    let tree = context.tree();
    if tree.blocks().imports().next().is_none() {
        return;
    }
    let inventory = tree.inventory();
    let handled_addresses = HandledAddresses::new(inventory, context.base.inventory());

    for import in &inventory.imports {
        let to = import.to.keyless();
        let old_addresses = find_old_addresses(&to);
        let Some(old) = old_addresses.first() else {
            continue;
        };
        if old_addresses
            .iter()
            .any(|old| handled_addresses.contains(old))
        {
            continue;
        }
        // Skip the import if the `removed` block may be in a module that could not be read. Also
        // skip it if a stub (a block that fails the plan until the state is rewritten) protects the
        // object.
        if inventory.hides(&to) || inventory.stubs.iter().any(|stub| stub.to.covers(&to)) {
            continue;
        }

        findings.push(report(import, old));
    }
}

/// Returns the address of `resource` under each type that its current type replaces.
///
/// For example, `kubernetes_namespace_v1.app` yields `kubernetes_namespace.app`.
fn find_old_addresses(resource: &Address) -> Vec<Address> {
    resource_successors()
        .filter(|successor| successor.new_type == resource.resource_type())
        .map(|successor| resource.with_type(&successor.old_type))
        .collect()
}

impl<'i> HandledAddresses<'i> {
    /// Collects the handled addresses from the current code (`head`) and the code before the change
    /// (`base`).
    fn new(head: &'i Inventory, base: Option<&'i Inventory>) -> Self {
        let mut handled = Self::default();
        for resource in &head.resources {
            handled.addresses.insert(resource.address.to_string());
        }

        // Skip the types of resources that this change deletes, since `lost-state` reports those in
        // more detail. At this point, `addresses` contains only what the head declares.
        if let Some(base) = base {
            for resource in &base.resources {
                if !handled.addresses.contains(&resource.address.to_string()) {
                    handled.types.insert(resource.address.resource_type());
                }
            }
        }

        let imported_names: HashSet<String> = head
            .imports
            .iter()
            .map(|import| without_type(&import.to))
            .collect();
        for removal in &head.removals {
            let from = &removal.from;
            handled.addresses.insert(from.to_string());
            // A `removed` block with no import of the same name may belong to a resource that was
            // also renamed, so skip its whole type.
            if !imported_names.contains(&without_type(from)) {
                handled.types.insert(from.resource_type());
            }
            // An address without a resource is a module call.
            if from.resource.is_none() {
                handled.removed_calls.push(from);
            }
        }
        handled
    }

    fn contains(&self, old: &Address) -> bool {
        self.addresses.contains(&old.to_string())
            || self.types.contains(old.resource_type())
            || self.removed_calls.iter().any(|call| call.covers(old))
    }
}

/// Formats an address without its type and keys, to compare resources by module and name.
fn without_type(address: &Address) -> String {
    address.keyless().with_type("").to_string()
}

fn report(import: &ImportBlock, old: &Address) -> Finding {
    let to = import.to.keyless();
    let message = format!(
        "The import of `{to}` has no `removed` partner: a state that still holds `{old}` would \
         destroy the object"
    );
    let fix = Fix::Manual(format!(
        "If it was managed as `{old}`, add a `removed` block for that address with \
         `destroy = false`. `--base` with a revision from before the rename writes it."
    ));
    Finding::new(ID, Severity::Warning, import.location.clone(), message, fix).about(to.to_string())
}
