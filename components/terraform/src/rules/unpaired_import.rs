//! Finds an import into a successor type that has no `removed` block for the old type. A state
//! that still holds the old address imports the object, and destroys it in the same plan.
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

use crate::support::context::Context;
use crate::support::successors::resource_successors;

pub const ID: &str = "terraform/unpaired-import";
pub const PAGE: &str = include_str!("unpaired_import.md");

/// The old addresses that need no finding here.
#[derive(Default)]
struct AccountedFor<'i> {
    /// The addresses that the code declares or removes.
    addresses: HashSet<String>,
    /// The resource types for which the partner may have another name.
    types: HashSet<&'i str>,
    removed_calls: Vec<&'i Address>,
}

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    let tree = context.tree();
    if tree.blocks().imports().next().is_none() {
        return;
    }
    let inventory = tree.inventory();
    let accounted_for = AccountedFor::new(inventory, context.base.inventory());

    for import in &inventory.imports {
        let to = import.to.keyless();
        let old_addresses = find_old_addresses(&to);
        let Some(old) = old_addresses.first() else {
            continue;
        };
        if old_addresses.iter().any(|old| accounted_for.contains(old)) {
            continue;
        }
        // Code that was not read may hold the partner, and a stub does the partner's job.
        if inventory.hides(&to) || inventory.stubs.iter().any(|stub| stub.to.covers(&to)) {
            continue;
        }

        findings.push(report(import, old));
    }
}

/// Returns the address that a resource would have had under each type that its own type replaces.
fn find_old_addresses(resource: &Address) -> Vec<Address> {
    resource_successors()
        .filter(|successor| successor.new_type == resource.resource_type())
        .map(|successor| resource.with_type(&successor.old_type))
        .collect()
}

impl<'i> AccountedFor<'i> {
    fn new(head: &'i Inventory, base: Option<&'i Inventory>) -> Self {
        let mut accounted = Self::default();
        for resource in &head.resources {
            accounted.addresses.insert(resource.address.to_string());
        }

        // Where a resource has just left the code, `lost-state` has more to say. So far,
        // `addresses` holds only what the head declares.
        if let Some(base) = base {
            for resource in &base.resources {
                if !accounted.addresses.contains(&resource.address.to_string()) {
                    accounted.types.insert(resource.address.resource_type());
                }
            }
        }

        let imports = head.imports.iter();
        let imported: HashSet<String> = imports.map(|import| without_type(&import.to)).collect();
        for removal in &head.removals {
            let from = &removal.from;
            accounted.addresses.insert(from.to_string());
            // A removal with no import of its own name may be the partner of a renamed resource.
            if !imported.contains(&without_type(from)) {
                accounted.types.insert(from.resource_type());
            }
            if from.resource.is_none() {
                accounted.removed_calls.push(from);
            }
        }
        accounted
    }

    fn contains(&self, old: &Address) -> bool {
        self.addresses.contains(&old.to_string())
            || self.types.contains(old.resource_type())
            || self.removed_calls.iter().any(|call| call.covers(old))
    }
}

/// Returns a text that is equal for resources with the same module and name.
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
