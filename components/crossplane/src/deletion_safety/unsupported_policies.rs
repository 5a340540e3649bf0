//! Finds a list of management policies that no provider supports.
//!
//! The API server accepts any list of actions, but a provider reconciles only fifteen of them. A
//! resource with another list applies without an error, and is then never reconciled.

use crate::manifests::object::Object;
use crate::manifests::policy::Policies;
use regraft_sdk::{Finding, Fix, Severity, Yaml};

use super::managed_resource::ManagedResource;

pub const ID: &str = "crossplane/unsupported-policies";
pub const PAGE: &str = include_str!("unsupported_policies.md");

const STEP: &str = "Use `[\"*\"]`, or Observe with any other actions. A list that has Delete and \
    more than Observe needs Create too.";

pub(super) fn check(resource: &ManagedResource, findings: &mut Vec<Finding>) {
    let list = resource.spec().key("managementPolicies");
    if !is_literal_list(resource.object, &list) {
        return;
    }
    if let Some(policies) = Policies::parse(&list)
        && Policies::supported().contains(&policies)
    {
        return;
    }

    let fix = Fix::Manual(STEP.to_owned());
    findings.push(resource.finding(ID, Severity::Error, &list, &message(resource, &list), fix));
}

/// Returns whether a node is a literal list, without templating or `$` variables.
fn is_literal_list(object: &Object, list: &Yaml) -> bool {
    list.is_sequence()
        && !object.has_templated_keys()
        && !object.is_templated(list)
        && !list.data().contains('$')
}

fn message(resource: &ManagedResource, list: &Yaml) -> String {
    format!(
        "{} has the management policies {}, which no provider supports. It is not reconciled.",
        resource.subject,
        list.data().replace('"', "")
    )
}
