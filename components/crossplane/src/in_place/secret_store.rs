//! Finds each use of an external secret store.
//!
//! Crossplane 2 has no secret stores, and refuses the fields that name one. Whatever reads its
//! credentials from the store would stop getting new ones, so only a person can move off it.

use crate::manifests::Refusable;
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
        if names_default_store(object) {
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

/// Refuses if a composition names a store other than the default.
pub(super) fn require_no_store(composition: &Object) -> Refusable<()> {
    if let Some(reference) = find_store_reference(composition) {
        return Err(format!(
            "It names a secret store at {}, which Crossplane 2 refuses. Move off that store first.",
            composition.cite(&reference)
        ));
    }
    Ok(())
}

/// Returns the first place at which an object uses a store.
fn find_use(object: &Object) -> Option<Yaml> {
    let kind = object.kind();
    if kind == "StoreConfig" {
        return Some(object.root.clone());
    }
    if let Some(reference) = find_store_reference(object) {
        return Some(reference);
    }

    // A schema only describes the field, and a document with no kind is no manifest.
    let cannot_publish = matches!(kind.as_str(), xrd::KIND | "CustomResourceDefinition" | "");
    if cannot_publish || !object.file.contains(PUBLISH_FIELD) {
        return None;
    }
    object.root.descendants().into_iter().find(publishes)
}

/// Returns whether a node is the field that publishes, or a patch's path to it.
fn publishes(node: &Yaml) -> bool {
    (node.name() == PUBLISH_FIELD && node.exists())
        || (node.name().ends_with("FieldPath") && node.text().contains(PUBLISH_FIELD))
}

/// Returns a composition's reference to a store other than the default.
fn find_store_reference(composition: &Object) -> Option<Yaml> {
    let reference = composition.get(STORE_REFERENCE);
    if !reference.exists() || names_default_store(composition) {
        return None;
    }
    Some(reference)
}

/// Returns whether a composition names the store `default`. The API server writes that name where
/// none is given, so it does not show that a store is used.
fn names_default_store(composition: &Object) -> bool {
    composition.get(STORE_REFERENCE).key("name").text() == "default"
}

/// Returns the argument by which a runtime config turns on a provider's stores.
fn find_provider_flag(object: &Object) -> Option<Yaml> {
    if object.group() != PACKAGES_GROUP {
        return None;
    }

    let mut nodes = object.root.descendants().into_iter();
    nodes.find(|node| node.text().starts_with(SECRET_STORES_FLAG))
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
    let fix = releases.require(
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
