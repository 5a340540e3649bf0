//! Finds an id that is imported to two different addresses. Both resources then manage the same
//! remote object, so destroying one also deletes the object of the other.
//!
//! ```hcl
//! import {
//!   to = aws_instance.blue
//!   id = "i-1"
//! }
//! import {
//!   to = aws_instance.green
//!   id = "i-1"
//! }
//! ```

use std::collections::HashMap;

use regraft_sdk::address::AddressPattern;
use regraft_sdk::{Expr, Finding, Fix, Severity};

use crate::support::block_index::BlockIndex;
use crate::support::context::RuleContext;
use crate::support::hcl::argument_source;
use crate::support::imports::Import;

pub const ID: &str = "terraform/object-imported-twice";
pub const PAGE: &str = include_str!("object_imported_twice.md");

/// The identity of a remote object, used to detect two imports of it.
#[derive(PartialEq, Eq, Hash)]
struct ObjectKey<'a> {
    /// The module that contains the resource. Modules can use different provider configurations, so
    /// the same id in two modules may refer to different objects.
    module: String,
    resource_type: &'a str,
    id: &'a str,
}

/// A resource instance that an object is imported to, and the block that imports it.
#[derive(Clone, Copy)]
struct Owner<'a> {
    import: &'a Import,
    instance: &'a AddressPattern,
}

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    let blocks = BlockIndex::new(context.tree());
    let mut first_owners = HashMap::new();

    for import in context.imports() {
        let mut is_reported = false;
        for imported in import.known_instances() {
            // An id that is not a constant string cannot be compared.
            let Some(id) = imported.id.as_ref().and_then(Expr::text) else {
                continue;
            };
            let instance = &imported.to;
            let object = ObjectKey {
                module: instance.keyless_parent(),
                resource_type: instance.kind(),
                id,
            };
            let owner = Owner { import, instance };
            let first_owner = *first_owners.entry(object).or_insert(owner);

            // Report each block at most once. Under another provider configuration, the same id may
            // refer to a different object.
            if !is_reported
                && first_owner.instance != instance
                && owner.provider(&blocks) == first_owner.provider(&blocks)
            {
                findings.push(report(owner, first_owner, id));
                is_reported = true;
            }
        }
    }
}

impl Owner<'_> {
    /// Returns the `provider` argument of the import, or else that of its resource.
    fn provider(&self, blocks: &BlockIndex) -> Option<String> {
        if let Some(provider) = argument_source(&self.import.block, "provider") {
            return Some(provider.to_owned());
        }
        let resource = blocks.get(self.instance)?;
        argument_source(&resource, "provider").map(str::to_owned)
    }
}

fn report(owner: Owner, first_owner: Owner, id: &str) -> Finding {
    let to = owner.instance;
    let other = first_owner.instance;
    let message = format!(
        "`{to}` and `{other}` both import `{id}`, so destroying either deletes the other's object"
    );
    let advice = "Correct one id. If both need the object, let one read it with a data source.";
    let fix = Fix::Manual(advice.to_owned());

    Finding::new(ID, Severity::Warning, owner.import.location(), message, fix)
        .about(to.keyless())
        .related(
            first_owner.import.location(),
            format!("the import to `{other}`"),
        )
}
