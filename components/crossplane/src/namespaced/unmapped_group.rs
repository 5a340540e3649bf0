//! Reports cluster-scoped managed resources whose API group is not in any table of kinds (the
//! tables that map each provider's kinds to their namespaced equivalents).
//!
//! The provider-specific components, such as `crossplane-aws`, do not report these resources.
//! Without this rule, the migration would silently skip them.

use crate::manifests::groups::{is_managed, is_namespaced};
use crate::manifests::object::Object;
use regraft_sdk::{Finding, Fix, Severity};

use super::Migration;

pub const ID: &str = "crossplane/unmapped-group";
pub const PAGE: &str = include_str!("unmapped_group.md");

pub(super) fn check(migration: &Migration, findings: &mut Vec<Finding>) {
    for object in &migration.repository.objects {
        let group = object.group();
        if !is_managed(&object.root)
            || is_namespaced(&group)
            || migration.kinds.is_known_group(&group)
        {
            continue;
        }
        // Skip the repository's own claims and composites, which can look like managed resources.
        if migration
            .apis
            .iter()
            .any(|api| api.group == group || api.new_group == group)
        {
            continue;
        }

        // The group is unknown, so the lookup always fails, and its error says what to do.
        let refusal = migration
            .kinds
            .twin_shape_of(&object.root)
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
