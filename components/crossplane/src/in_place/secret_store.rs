//! Finds uses of external secret stores, which Crossplane 2 removed.
//!
//! Crossplane 2 rejects the fields that refer to a store. Removing them automatically would cut off
//! any workload that reads its credentials from the store, so the fix is manual. Only a reference
//! to the `default` store is patched.

use crate::manifests::Refusal;
use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use regraft_sdk::{Finding, Fix, Safety, Yaml};

use super::removed_flag::SECRET_STORES_FLAG;
use crate::release::{PossibleReleases, VERSION_1};
use crate::{Context, PACKAGES_GROUP, xrd};

pub const ID: &str = "crossplane/secret-store";
pub const PAGE: &str = include_str!("secret_store.md");

/// The field by which a resource publishes to a store.
pub(super) const PUBLISH_FIELD: &str = "publishConnectionDetailsTo";

/// The field by which a composition names a store.
const STORE_REFERENCE: &str = "spec.publishConnectionDetailsWithStoreConfigRef";

pub(super) const MOVE_OFF_STEP: &str = "Write the details to a Secret with \
    `writeConnectionSecretToRef`, copy that to the store with a tool such as External Secrets \
    Operator, and then remove this.";
const FLAG_MESSAGE: &str = "This turns on a provider's secret stores, which are going.";
const FLAG_STEP: &str = "Remove the flag once nothing uses a store, and before you raise the \
    provider to a release for Crossplane 2.";

pub(super) fn check(context: &Context, findings: &mut Vec<Finding>) {
    for object in &context.repository.objects {
        let releases = context.releases.for_object(object);

        if let Some(node) = find_use(object) {
            findings.push(use_finding(object, &node, releases));
        }
        if refers_to_default_store(object) {
            findings.push(default_store_finding(object, releases));
        }
        if let Some(flag) = find_provider_flag(object) {
            findings.push(flag_finding(object, &flag, releases));
        }
    }
}

/// Returns whether any object or template of the repository uses a store.
pub(super) fn is_used_in(repository: &Repository) -> bool {
    repository
        .objects
        .iter()
        .any(|object| find_use(object).is_some())
        || repository
            .files
            .iter()
            .any(|file| file.is_template() && file.contains(PUBLISH_FIELD))
}

/// Returns an error if a composition refers to a store other than `default`.
pub(super) fn require_no_store(composition: &Object) -> Result<(), Refusal> {
    if let Some(reference) = find_store_reference(composition) {
        return Err(format!(
            "It names a secret store at {}, which Crossplane 2 refuses. Move off that store first.",
            composition.path_and_line(&reference)
        ));
    }
    Ok(())
}

/// Returns the first node at which an object uses a secret store.
fn find_use(object: &Object) -> Option<Yaml> {
    let kind = object.kind();
    if kind == "StoreConfig" {
        return Some(object.root.clone());
    }
    if let Some(reference) = find_store_reference(object) {
        return Some(reference);
    }

    // Skip schemas, which only describe the field, and documents that are not manifests.
    let cannot_publish = matches!(kind.as_str(), xrd::KIND | "CustomResourceDefinition" | "");
    if cannot_publish || !object.file.contains(PUBLISH_FIELD) {
        return None;
    }
    object
        .root
        .descendants()
        .into_iter()
        .find(refers_to_publish_field)
}

/// Returns whether a node is `publishConnectionDetailsTo`, or a patch path that refers to it.
fn refers_to_publish_field(node: &Yaml) -> bool {
    (node.name() == PUBLISH_FIELD && node.exists())
        || (node.name().ends_with("FieldPath") && node.text().contains(PUBLISH_FIELD))
}

/// Returns a composition's reference to a store other than the default.
fn find_store_reference(composition: &Object) -> Option<Yaml> {
    let reference = composition.get(STORE_REFERENCE);
    if !reference.exists() || refers_to_default_store(composition) {
        return None;
    }
    Some(reference)
}

/// Returns whether a composition refers to the store `default`.
///
/// The API server fills in that name when none is set, so it is no evidence that a store is used.
fn refers_to_default_store(composition: &Object) -> bool {
    composition.get(STORE_REFERENCE).key("name").text() == "default"
}

/// Returns the argument with which a runtime config enables a provider's secret stores.
fn find_provider_flag(object: &Object) -> Option<Yaml> {
    if object.group() != PACKAGES_GROUP {
        return None;
    }

    object
        .root
        .descendants()
        .into_iter()
        .find(|node| node.text().starts_with(SECRET_STORES_FLAG))
}

fn use_finding(object: &Object, node: &Yaml, releases: PossibleReleases) -> Finding {
    let message = format!(
        "{} uses a secret store, and Crossplane 2 has none.",
        object.address()
    );
    let fix = Fix::Manual(MOVE_OFF_STEP.to_owned());
    object.finding(ID, releases.severity_if_removed_in_2(), node, &message, fix)
}

fn default_store_finding(composition: &Object, releases: PossibleReleases) -> Finding {
    let message = format!(
        "{} names the default secret store, in a field that Crossplane 2 refuses.",
        composition.address()
    );
    let reference = composition.get(STORE_REFERENCE);
    // Every release is at least 1.0, so this blocks the fix if no lowest release is known.
    let fix = releases.block_unless_at_least(
        VERSION_1,
        composition.fix(&[reference.remove()], Safety::Safe),
    );
    composition.finding(
        ID,
        releases.severity_if_removed_in_2(),
        &reference,
        &message,
        fix,
    )
}

fn flag_finding(object: &Object, flag: &Yaml, releases: PossibleReleases) -> Finding {
    let fix = Fix::Manual(FLAG_STEP.to_owned());
    object.finding(
        ID,
        releases.severity_if_deprecated_in_2(),
        flag,
        FLAG_MESSAGE,
        fix,
    )
}
