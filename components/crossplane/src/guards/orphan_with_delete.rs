//! Finds a cluster-scoped resource that says `deletionPolicy: Orphan` and lists Delete in its
//! management policies.
//!
//! The management policies win. The resource looks protected, but deleting it deletes the cloud
//! resource.

use crate::manifests::policy::{self, Policies};
use regraft_sdk::{Finding, Safety, Severity};

use super::managed_resource::ManagedResource;

pub const ID: &str = "crossplane/orphan-with-delete";
pub const PAGE: &str = include_str!("orphan_with_delete.md");

pub(super) fn check(resource: &ManagedResource, findings: &mut Vec<Finding>) {
    // On a namespaced resource, any deletion policy is a `leftover-deletion-policy`.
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
    if !policies.names_delete() {
        return;
    }

    // Only the author knows which of the two policies is meant.
    let fix = resource.object.fix(&policy::orphan(&spec), Safety::Unsafe);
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
