//! Reports cluster-scoped resources that set `deletionPolicy: Orphan` but also list `Delete` in
//! their management policies.
//!
//! The management policies take precedence, so the resource only looks protected. Deleting it
//! deletes the cloud resource:
//!
//! ```yaml
//! spec:
//!   deletionPolicy: Orphan
//!   managementPolicies: [Observe, Create, Update, Delete]
//! ```

use crate::manifests::policy::{self, Policies};
use regraft_sdk::{Finding, Safety, Severity};

use super::managed_resource::ManagedResource;

pub const ID: &str = "crossplane/orphan-with-delete";
pub const PAGE: &str = include_str!("orphan_with_delete.md");

pub(super) fn check(resource: &ManagedResource, findings: &mut Vec<Finding>) {
    // Skip namespaced resources, where `leftover-deletion-policy` reports any deletion policy.
    if resource.is_namespaced() {
        return;
    }

    let spec = resource.spec();
    let deletion_policy = spec.key("deletionPolicy");
    if deletion_policy.text() != "Orphan" {
        return;
    }
    let Some(policies) = Policies::parse(&spec.key("managementPolicies")) else {
        return;
    };
    if !policies.lists_delete_explicitly() {
        return;
    }

    // The fix is unsafe because only the author knows which of the two policies was intended.
    let fix = resource
        .object
        .fix(&policy::build_orphaning_edits(&spec), Safety::Unsafe);
    findings.push(resource.finding(
        ID,
        Severity::Warning,
        &deletion_policy,
        &message(resource),
        fix,
    ));
}

fn message(resource: &ManagedResource) -> String {
    format!(
        "{} says `Orphan`, but its management policies hold Delete, and they win: the cloud \
         resource is deleted with it.",
        resource.subject
    )
}
