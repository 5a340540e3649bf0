//! Checks whether a pair of an old and a new managed resource is safe to adopt.
//!
//! After the adoption, both resources refer to the same external object. The old resource must
//! therefore not delete that object when the claim is deleted, and the new one must only observe it
//! until a person has reviewed the result. `Job::adopt` calls [`build_checked_row`] with data that
//! it has already fetched, so nothing here reads the cluster.

use super::dependencies::{Dependencies, SecretContents, SecretUse, find_secret_uses};
use super::outcome::{Notes, Row};
use super::pair::{Pair, Side};
use super::resource::{EXTERNAL_NAME, PAUSED, Resource, text};
use super::{Request, identity, journal};

/// Runs every check on a pair, and returns a result row that contains the errors and warnings.
pub(super) fn build_checked_row(
    pair: &Pair,
    dependencies: &Dependencies,
    request: &Request,
) -> Row {
    let Pair { template, old, new } = pair;
    let mut row = Row::new(template, Some(old), Some(new));
    let notes = &mut row.notes;

    if !new.kind.is_twin_of(&old.kind) || !new.kind.namespaced {
        let message = format!(
            "The old one is a {}, and the new one a {}. Correct the templates' names.",
            old.kind, new.kind
        );
        notes.refuse("other-kind", message);
        return row;
    }

    report_external_name_problems(pair, notes);
    identity::report_mismatches(pair, dependencies, request, notes);
    report_if_deletes(old, notes);
    report_if_unsettled(old, Side::Old, notes);
    report_if_unsettled(new, Side::New, notes);
    report_unless_observe_only(new, notes);
    if request.remove_paused {
        report_if_cannot_unpause(new, notes);
    }
    report_missing_secrets(pair, dependencies, notes);
    report_shared_connection_secret(pair, notes);
    if let Err(message) = journal::Entry::read(new) {
        notes.refuse("bad-journal", message);
    }
    row
}

/// Checks that the old resource has an external name to copy, and that the new resource does not
/// already have a different one.
fn report_external_name_problems(pair: &Pair, notes: &mut Notes) {
    let Some(wanted) = pair.wanted_name() else {
        // An `Object` of the Kubernetes provider is identified by its manifest, and needs no name.
        if !pair.old.is_kubernetes_object() {
            let message = "The old resource has no external name. Wait until it is Ready.";
            notes.refuse("empty-name", message);
        }
        return;
    };

    let current = pair.new.annotation(EXTERNAL_NAME).unwrap_or_default();
    if current == wanted {
        return;
    }

    if pair.new.has_applied_annotation(EXTERNAL_NAME) {
        let message = format!(
            "The new composition sets the external name to `{current}`, and would overwrite \
             `{wanted}`. Make it set the old name, or none."
        );
        notes.refuse("composed-name", message);
    } else if pair.new.external_name().is_some() {
        let message = format!(
            "The new resource has the external name `{current}`, and the old one `{wanted}`. \
             If the new one is wrong, pause the resource and remove that annotation."
        );
        notes.refuse("conflicting-name", message);
    }
}

/// Checks that deleting the old resource would not delete the external object.
fn report_if_deletes(old: &Resource, notes: &mut Notes) {
    // Crossplane consults `deletionPolicy` under the default policies, `["*"]`, but an explicit
    // `Delete` in the list overrides it. An absent `deletionPolicy` means `Delete`.
    let policies = old.management_policies();
    if policies.contains(&"Delete") {
        let message = "The old resource's managementPolicies hold Delete, which deletes even with \
            deletionPolicy: Orphan. Remove it in the old composition.";
        notes.refuse("old-deletes", message);
    } else if policies.contains(&"*") && old.json["spec"]["deletionPolicy"] != "Orphan" {
        let message = "The old resource would delete what it manages. Set deletionPolicy: Orphan \
            in the old composition, and check that the XR uses that revision.";
        notes.refuse("old-deletes", message);
    }
}

/// Checks that a resource is neither being created nor being deleted.
fn report_if_unsettled(resource: &Resource, side: Side, notes: &mut Notes) {
    if resource.has_create_pending() {
        let message = format!(
            "The {side} resource has a create pending, so its external name may not be final. \
             Let the provider finish, or find what it made and remove \
             crossplane.io/external-create-pending."
        );
        notes.refuse("create-pending", message);
    }

    if resource.is_being_deleted() {
        let message =
            format!("The {side} resource is being deleted. Find out why before you go on.");
        notes.refuse("being-deleted", message);
    }
}

/// Checks that the new resource's management policies do not allow it to modify the external
/// object.
fn report_unless_observe_only(new: &Resource, notes: &mut Notes) {
    let policies = new.management_policies();
    if new.can_write() {
        let message = format!(
            "The new resource can write: its managementPolicies are [{}]. \
             Set the XR's migrationStage to Paused.",
            policies.join(", ")
        );
        notes.refuse("new-writes", message);
    } else if policies.contains(&"LateInitialize") {
        let message =
            "With LateInitialize, a wrong external name can show as Synced. Prefer [Observe].";
        notes.warn("late-initialize", message);
    }
}

/// Warns if the composition sets the pause annotation, since it would restore the annotation after
/// `adopt` removes it.
fn report_if_cannot_unpause(new: &Resource, notes: &mut Notes) {
    if new.has_pause_annotation() && new.has_applied_annotation(PAUSED) {
        let message =
            "The composition will restore the pause. Set the XR's migrationStage to Observe.";
        notes.warn("composed-pause", message);
    }
}

/// Checks that every Secret the new resource reads exists in its namespace and contains the
/// referenced key.
fn report_missing_secrets(pair: &Pair, dependencies: &Dependencies, notes: &mut Notes) {
    const NEXT_STEP: &str = "Copy it from the old resource's Secret.";
    let namespace = pair.new.namespace();

    for SecretUse { name, key } in find_secret_uses(pair) {
        let secret = format!("{namespace}/{name}");
        match dependencies.secret(namespace, name) {
            SecretContents::Keys(keys) => {
                if let Some(key) = key
                    && !keys.contains(key)
                {
                    let message =
                        format!("The Secret {secret} has no value for `{key}`. {NEXT_STEP}");
                    notes.refuse("missing-secret", message);
                }
            }
            SecretContents::Missing => {
                let message = format!("The Secret {secret} does not exist. {NEXT_STEP}");
                notes.refuse("missing-secret", message);
            }
            SecretContents::Forbidden if generates_password(&pair.new) => {
                let message = format!(
                    "Cannot read the Secret {secret}, and without it a new password is made. \
                     Grant get on it."
                );
                notes.refuse("unread-secret", message);
            }
            SecretContents::Forbidden => {
                let message = format!("Cannot read the Secret {secret}. Check that it exists.");
                notes.warn("unread-secret", message);
            }
        }
    }
}

/// Returns whether an argument such as `autoGeneratePassword` is enabled.
///
/// The provider then generates a new password if the Secret is missing, even under the `Observe`
/// policy.
fn generates_password(resource: &Resource) -> bool {
    let Some(arguments) = resource.for_provider().as_object() else {
        return false;
    };
    arguments
        .iter()
        .any(|(name, value)| name.starts_with("autoGenerate") && value == true)
}

/// Warns if both resources write their connection details to one Secret.
fn report_shared_connection_secret(pair: &Pair, notes: &mut Notes) {
    let namespace = pair.new.namespace();
    let old = &pair.old.json["spec"]["writeConnectionSecretToRef"];
    let new = &pair.new.json["spec"]["writeConnectionSecretToRef"];

    // A namespaced resource always writes to its own namespace, so its reference has only a name.
    if old["namespace"] == namespace && old["name"] == new["name"] {
        let message = format!(
            "Both resources write the Secret {namespace}/{}. It is the old one's, and goes with \
             it. Give the new one another name.",
            text(&new["name"])
        );
        notes.warn("shared-secret", message);
    }
}
