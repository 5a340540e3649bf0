//! Reports `deletionPolicy` on namespaced managed resources.
//!
//! Namespaced kinds do not have this field, and an apply without strict validation silently drops
//! it. A resource that specifies `Orphan` then deletes its cloud resource anyway.

use crate::manifests::groups::is_namespaced;
use crate::manifests::object::Object;
use crate::manifests::policy::Policies;
use regraft_sdk::{Finding, Fix, Safety, Severity};

use super::managed_resource::ManagedResource;
use crate::composition;
use crate::source_lines::{api_versions, composed_api_version, deletion_policy_value, is_in_spec};

pub const ID: &str = "crossplane/leftover-deletion-policy";
pub const PAGE: &str = include_str!("leftover_deletion_policy.md");

/// The Go template call that removes the field from resources composed by earlier steps. Code that
/// contains it is not reported.
const UNSET_POLICY_CALL: &str = "unset $spec \"deletionPolicy\"";

/// Checks a resource that is written as YAML.
pub(super) fn check(resource: &ManagedResource, findings: &mut Vec<Finding>) {
    if !resource.is_namespaced() {
        return;
    }

    let deletion_policy = resource.spec().key("deletionPolicy");
    let (node, fix) = match resource.deletion_policy_patch {
        Some(patch) => (patch, manual_fix()),
        // `is_written` is also true for a `deletionPolicy:` with a null value.
        None if deletion_policy.is_written() => (&deletion_policy, translate_policy(resource)),
        None => return,
    };

    findings.push(resource.finding(ID, Severity::Error, node, &message(&resource.subject), fix));
}

/// Checks the inline code of a composition, and reports the first line that sets the field.
pub(super) fn report_in_inline_code(composition: &Object, findings: &mut Vec<Finding>) {
    let code = composition::inline_code(composition);
    if code.contains(UNSET_POLICY_CALL) {
        return;
    }

    let lines: Vec<&str> = code.lines().collect();
    // Track the API group of the most recent composed resource above the current line.
    let mut group = "";
    for (index, line) in lines.iter().enumerate() {
        if let Some(value) = composed_api_version(&lines, index) {
            group = api_versions(value)
                .first()
                .map_or("", |version| version.group);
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

/// Returns a fix that replaces the deletion policy with the equivalent management policies.
fn translate_policy(resource: &ManagedResource) -> Fix {
    let spec = resource.spec();
    // `None` means that a policy is not a known literal, for example because it is templated.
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

/// Creates the finding for a line of inline code. The finding points at that line if it appears
/// verbatim in the file, and at the composition otherwise.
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
    if let Some(offset) = file.text[composition.range.clone()].find(line) {
        let start = composition.range.start + offset;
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
