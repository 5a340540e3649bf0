//! Finds a `deletionPolicy` on a namespaced managed resource.
//!
//! The namespaced kinds have no such field. An apply that is not strict drops it silently, and a
//! resource that says `Orphan` then deletes its cloud resource after all.

use crate::manifests::groups::is_namespaced;
use crate::manifests::object::Object;
use crate::manifests::policy::Policies;
use regraft_sdk::{Finding, Fix, Safety, Severity};

use super::managed_resource::ManagedResource;
use crate::composition;
use crate::source_lines::{api_versions, composed_api_version, deletion_policy_value, is_in_spec};

pub const ID: &str = "crossplane/leftover-deletion-policy";
pub const PAGE: &str = include_str!("leftover_deletion_policy.md");

/// How a template takes the field out of what earlier steps composed.
const REMOVES_FIELD: &str = "unset $spec \"deletionPolicy\"";

/// Checks a resource that is written as YAML.
pub(super) fn check(resource: &ManagedResource, findings: &mut Vec<Finding>) {
    if !resource.is_namespaced() {
        return;
    }

    let deletion_policy = resource.spec().key("deletionPolicy");
    let (node, fix) = match resource.deletion_policy_patch {
        Some(patch) => (patch, manual_fix()),
        None if deletion_policy.is_written() => (&deletion_policy, translate_policy(resource)),
        None => return,
    };

    findings.push(resource.finding(ID, Severity::Error, node, &message(&resource.subject), fix));
}

/// Checks the inline code of a composition, and reports the first line that sets the field.
pub(super) fn check_inline_code(composition: &Object, findings: &mut Vec<Finding>) {
    let code = composition::inline_code(composition);
    if code.contains(REMOVES_FIELD) {
        return;
    }

    let lines: Vec<&str> = code.lines().collect();
    // The group of the resource that was composed last, above the current line.
    let mut group = "";
    for (index, line) in lines.iter().enumerate() {
        if let Some(value) = composed_api_version(&lines, index) {
            group = api_versions(value).first().map_or("", |found| found.group);
        }

        if deletion_policy_value(line).is_some()
            && is_namespaced(group)
            && is_in_spec(&lines, index)
        {
            findings.push(inline_code_finding(composition, group, line.trim()));
            return;
        }
    }
}

/// Returns the fix that removes the deletion policy, and says the same with management policies.
fn translate_policy(resource: &ManagedResource) -> Fix {
    let spec = resource.spec();
    let Some(mut policies) = Policies::in_effect(&spec) else {
        return manual_fix();
    };

    let deletion_policy = spec.key("deletionPolicy");
    if deletion_policy.text() == "Orphan" {
        policies = policies.without_delete();
    }

    let mut edits = Vec::new();
    if Policies::declared(&spec) != Some(policies) {
        edits.push(spec.key("managementPolicies").set(policies.to_string()));
    }
    edits.push(deletion_policy.remove());
    resource.object.fix(&edits, Safety::Safe)
}

/// Makes the finding for a line of code. It points at that line if the file has it word for word.
fn inline_code_finding(composition: &Object, group: &str, line: &str) -> Finding {
    let subject = format!("A resource of `{group}` in {}", composition.address());
    let mut finding = composition.finding(
        ID,
        Severity::Error,
        &composition.root,
        &message(&subject),
        manual_fix(),
    );

    let file = &composition.file;
    if let Some(distance) = file.text[composition.range.clone()].find(line) {
        let start = composition.range.start + distance;
        finding.location = file.location(start..start + line.len());
    }
    finding
}

fn message(subject: &str) -> String {
    format!(
        "{subject} is namespaced, and so has no `deletionPolicy`. A strict apply refuses it. Any \
         other drops it, and `Orphan` then protects nothing."
    )
}

fn manual_fix() -> Fix {
    Fix::Manual(format!(
        "Set `spec.managementPolicies` instead: {} for `Orphan`.",
        Policies::ORPHAN
    ))
}
