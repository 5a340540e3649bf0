//! Reports changes that remove the `Orphan` protection from a cloud resource.
//!
//! Applying such a change has no immediate effect, so it is easy to miss. But the next time the
//! resource or its claim is deleted, the cloud resource is deleted too. Throughout this module,
//! `old` is from the base revision and `new` is from the head.

pub(super) mod overlays;
mod protection;

use crate::manifests::field_path::FieldPath;
use crate::manifests::groups::is_managed;
use crate::manifests::object::Object;
use crate::manifests::policy::Policies;
use regraft_sdk::{Finding, Fix, Severity, Yaml};

use crate::composition::{self, Template};
use crate::source_lines::{has_word, is_comment};
use crate::{patch, xrd};
pub(super) use protection::Protection;

pub const ID: &str = "crossplane/lost-protection";
pub const PAGE: &str = include_str!("lost_protection.md");

/// A policy parameter that prevented deletion in the base revision, but no longer does.
struct WeakenedParameter {
    path: FieldPath,
    /// The parameter in the head revision or, if it was removed, the object that contained it.
    node: Yaml,
}

/// Checks an object whose content has changed.
pub(super) fn check(old: &Object, new: &Object, findings: &mut Vec<Finding>) {
    if is_managed(&old.root) {
        report_weakened_resource(old, new, findings);
    } else if old.kind() == composition::KIND {
        report_weakened_templates(old, new, findings);
        report_weakened_inline_code(old, new, findings);
    } else {
        report_weakened_parameters(old, new, findings);
    }
}

fn report_weakened_resource(old: &Object, new: &Object, findings: &mut Vec<Finding>) {
    if Protection::of_resource(&old.root) != Protection::Always
        || Protection::of_resource(&new.root) != Protection::Never
    {
        return;
    }
    // Allow the last stage of a migration, which removes the protection intentionally.
    if is_twin_being_adopted(old) {
        return;
    }

    findings.push(finding(
        new,
        &policy_node(&new.root),
        &new.address(),
        // This completes "From now on, deleting it deletes the cloud resource."
        "it deletes the cloud resource",
    ));
}

/// Reports each template of a composition that is less protected than before.
fn report_weakened_templates(old: &Object, new: &Object, findings: &mut Vec<Finding>) {
    let new_templates = composition::templates(new);
    for (position, old_template) in composition::templates(old).iter().enumerate() {
        // A template without a base only patches a resource from another step.
        if !old_template.base().exists() {
            continue;
        }

        // Crossplane matches an unnamed template to its resource by position.
        let successor = if old_template.is_unnamed() {
            new_templates.get(position)
        } else {
            new_templates
                .iter()
                .find(|template| template.name() == old_template.name())
        };
        // Skip templates that were removed or changed kind, which `lost-template` reports.
        let Some(template) = successor else {
            continue;
        };
        if template.kind() != old_template.kind() {
            continue;
        }
        let Some(node) = find_weakened_node(old_template, template) else {
            continue;
        };

        let subject = format!("The template `{}` of {}", template.name(), new.address());
        findings.push(finding(
            new,
            &node,
            &subject,
            &template_consequence(new, template),
        ));
    }
}

/// Reports inline code that mentions `Orphan` on fewer lines than before, unless the protection
/// appears to have moved elsewhere.
fn report_weakened_inline_code(old: &Object, new: &Object, findings: &mut Vec<Finding>) {
    let old_code = composition::inline_code(old);
    let new_code = composition::inline_code(new);
    if count_lines_with_word(&new_code, "Orphan") >= count_lines_with_word(&old_code, "Orphan") {
        return;
    }

    // The protection may have moved to a list of policies, or to a new template.
    if count_lines_with_word(&new_code, "managementPolicies")
        > count_lines_with_word(&old_code, "managementPolicies")
    {
        return;
    }
    if composition::templates(new).len() > composition::templates(old).len() {
        return;
    }

    let subject = format!("The source of {}", new.address());
    findings.push(finding(
        new,
        &new.get("spec.pipeline"),
        &subject,
        // This completes "From now on, deleting a claim can delete what it composed."
        "a claim can delete what it composed",
    ));
}

/// Checks the parameters of a claim or a composite, or their defaults in a definition.
fn report_weakened_parameters(old: &Object, new: &Object, findings: &mut Vec<Finding>) {
    let new_owners = parameter_owners(new);
    for old_owner in parameter_owners(old) {
        // Match the versions of a definition by name. Other objects have a single owner without a
        // `name`, so the empty names match.
        let version = old_owner.key("name");
        let Some(new_owner) = new_owners
            .iter()
            .find(|owner| owner.key("name").text() == version.text())
        else {
            continue;
        };
        let Some(parameter) = find_weakened_parameter(&old_owner, new_owner) else {
            continue;
        };
        if new.is_templated(&parameter.node) {
            continue;
        }

        let subject = format!("`{}` of {}", parameter.path, new.address());
        findings.push(finding(
            new,
            &parameter.node,
            &subject,
            // This completes "From now on, deleting a claim can delete its cloud resources."
            "a claim can delete its cloud resources",
        ));
    }
}

/// Returns whether a resource is the namespaced copy (twin) generated by a migration, and is not
/// yet allowed to create or delete.
fn is_twin_being_adopted(resource: &Object) -> bool {
    // The migration puts the label `resource/v2` on every twin.
    let is_twin = resource.get("metadata.labels").key("resource/v2").exists();
    let policies = Policies::declared(&resource.get("spec"));
    is_twin && policies.is_some_and(|policies| policies == policies.limited_to_update())
}

/// Returns the node at which the new template is less protected than the old one, if any.
fn find_weakened_node(old: &Template, new: &Template) -> Option<Yaml> {
    if is_managed(&old.base()) {
        // `Protection` is ordered from weakest to strongest: `Never` is least, `Always` greatest.
        if Protection::of_template(new) < Protection::of_template(old) {
            return Some(policy_node(&new.base()));
        }
    } else if let Some(parameter) = find_weakened_parameter(&old.base(), &new.base()) {
        return Some(parameter.node);
    }

    find_weakened_map_entry(old, new)
}

/// Returns the first policy parameter that prevents deletion in `old`, but is missing or allows
/// deletion at the same path in `new`.
fn find_weakened_parameter(old: &Yaml, new: &Yaml) -> Option<WeakenedParameter> {
    for old_node in old.descendants() {
        if !is_protecting_value(&old_node) {
            continue;
        }
        let path = FieldPath::between(old, &old_node);
        if !is_policy_parameter(&path) {
            continue;
        }

        // The path has no wildcard, so it selects at most one node.
        let node = match path.select(new).pop() {
            Some(node) if is_protecting_value(&node) => continue,
            Some(node) => node,
            None => new.clone(),
        };
        return Some(WeakenedParameter { path, node });
    }
    None
}

fn is_protecting_value(node: &Yaml) -> bool {
    node.text() == "Orphan" || Policies::parse(node).is_some_and(|policies| !policies.deletes())
}

/// Returns whether a path refers to a policy, or to a policy's default in a schema.
///
/// The suffixes omit the first letter so that both `deletionPolicy` and `bucketDeletionPolicy`
/// match.
fn is_policy_parameter(path: &FieldPath) -> bool {
    let text = path.to_string();
    let name = text.trim_end_matches(".default");
    name.ends_with("eletionPolicy") || name.ends_with("anagementPolicies")
}

/// Returns an entry of a `map` transform that changed from `Orphan` to `Delete`.
///
/// ```yaml
/// map: {prod: Orphan}  # before
/// map: {prod: Delete}  # after
/// ```
fn find_weakened_map_entry(old: &Template, new: &Template) -> Option<Yaml> {
    let old_entries = map_entries(old);
    for entry in map_entries(new) {
        let key = entry.name();
        if entry.text() == "Delete"
            && maps_to(&old_entries, key, "Orphan")
            && !maps_to(&old_entries, key, "Delete")
        {
            return Some(entry);
        }
    }
    None
}

/// Returns the entries of every `map` transform in the patches to a template's resource.
fn map_entries(template: &Template) -> Vec<Yaml> {
    let mut entries = Vec::new();
    for transform in template.patches_to_resource().flat_map(patch::transforms) {
        entries.extend(transform.key("map").values());
    }
    entries
}

fn maps_to(entries: &[Yaml], key: &str, value: &str) -> bool {
    entries
        .iter()
        .any(|entry| entry.name() == key && entry.text() == value)
}

/// Returns the nodes that contain an object's parameters: the versions of a definition, or the root
/// of any other object.
fn parameter_owners(object: &Object) -> Vec<Yaml> {
    if object.kind() == xrd::KIND {
        object.get("spec.versions").items()
    } else {
        vec![object.root.clone()]
    }
}

/// Counts the non-comment lines of `code` that contain `word`.
fn count_lines_with_word(code: &str, word: &str) -> usize {
    code.lines()
        .filter(|line| !is_comment(line) && has_word(line, word))
        .count()
}

/// Returns the most specific existing node at which to report a resource's policies.
fn policy_node(resource: &Yaml) -> Yaml {
    for keys in [
        "spec.deletionPolicy",
        "spec.managementPolicies",
        "spec",
        "kind",
    ] {
        let node = resource.get(keys);
        if node.exists() {
            return node;
        }
    }
    resource.clone()
}

/// Makes a finding about `subject`. `consequence` completes the sentence "From now on, deleting".
fn finding(object: &Object, node: &Yaml, subject: &str, consequence: &str) -> Finding {
    let message =
        format!("{subject} loses its `Orphan` protection. From now on, deleting {consequence}.");
    let step = format!("Restore the policy. If you mean it, say so with `# regraft:ignore {ID}`.");

    let finding = object.finding(ID, Severity::Error, node, &message, Fix::Manual(step));
    finding.about(object.file.unmask(subject))
}

fn template_consequence(composition: &Object, template: &Template) -> String {
    format!(
        "a {} or its claim can delete the {} in the cloud",
        composition::composite_type(composition).kind,
        template.kind()
    )
}
