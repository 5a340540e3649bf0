//! Finds a cluster-scoped managed resource whose group is in no table of kinds.
//!
//! No family component reports such a resource, so it would be left behind without a word.

use crate::manifests::groups::{is_managed, is_namespaced};
use crate::manifests::object::Object;
use regraft_sdk::{Finding, Fix, Severity};

use super::Migration;

pub const ID: &str = "crossplane/unmapped-group";
pub const PAGE: &str = include_str!("unmapped_group.md");

pub(super) fn check(migration: &Migration, findings: &mut Vec<Finding>) {
    for object in &migration.repository.objects {
        let group = object.group();
        if !is_managed(&object.root) || is_namespaced(&group) || migration.kinds.knows(&group) {
            continue;
        }
        // A claim or a composite of the repository's own may look like a managed resource.
        if migration
            .apis
            .iter()
            .any(|api| api.group == group || api.new_group == group)
        {
            continue;
        }

        let refusal = migration
            .kinds
            .twin_of(&object.root)
            .err()
            .unwrap_or_default();
        findings.push(object.finding(
            ID,
            Severity::Warning,
            &object.get("apiVersion"),
            &message(object),
            Fix::Blocked(refusal),
        ));
    }
}

fn message(resource: &Object) -> String {
    format!("{} is cluster-scoped.", resource.address())
}
