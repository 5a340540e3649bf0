//! Judges whether a pair is safe to adopt. Nothing here reads the cluster.

use super::outcome::{Notes, Row};
use super::pair::Pair;
use super::resource::{EXTERNAL_NAME, PAUSED, text};
use super::surroundings::{Lookup, SecretUse, Surroundings, secret_uses};
use super::{Request, identity, journal};

pub fn judge(pair: &Pair, surroundings: &Surroundings, request: &Request) -> Row {
    let Pair { template, old, new } = pair;
    let mut row = Row::new(template, Some(old), Some(new));
    let notes = &mut row.notes;
    if old.kind.name != new.kind.name
        || old.kind.twin_group() != new.kind.group
        || !new.kind.namespaced
    {
        let message = format!(
            "The old one is a {}, and the new one a {}. Correct the templates' names.",
            old.kind, new.kind
        );
        notes.refuse("other-kind", message);
        return row;
    }
    external_name(pair, notes);
    identity::compare(pair, surroundings, request.same_account, notes);
    old_is_safe(pair, notes);
    new_only_observes(pair, request.remove_paused, notes);
    secrets(pair, surroundings, notes);
    if let Err(message) = journal::Entry::of(new) {
        notes.refuse("bad-journal", message);
    }
    row
}

fn external_name(pair: &Pair, notes: &mut Notes) {
    let Some(wanted) = pair.wanted_name() else {
        if !pair.old.is_kubernetes_object() {
            notes.refuse(
                "empty-name",
                "The old resource has no external name. Wait until it is Ready.",
            );
        }
        return;
    };
    let current = pair.new.annotation(EXTERNAL_NAME).unwrap_or_default();
    if current != wanted && pair.new.is_applied(EXTERNAL_NAME) {
        let message = format!(
            "The new composition sets the external name to `{current}`, and would overwrite `{wanted}`. \
             Make it set the old name, or none."
        );
        notes.refuse("composed-name", message);
    } else if current != wanted && pair.new.external_name().is_some() {
        let message = format!(
            "The new resource has the external name `{current}`, and the old one `{wanted}`. \
             If the new one is wrong, pause the resource and remove that annotation."
        );
        notes.refuse("conflicting-name", message);
    }
}

fn old_is_safe(Pair { old, new, .. }: &Pair, notes: &mut Notes) {
    let policies = old.policies();
    if policies.contains(&"Delete") {
        notes.refuse(
            "old-deletes",
            "The old resource's managementPolicies hold Delete, which deletes even with deletionPolicy: Orphan. \
             Remove it in the old composition.",
        );
    } else if policies.contains(&"*") && old.json["spec"]["deletionPolicy"] != "Orphan" {
        notes.refuse(
            "old-deletes",
            "The old resource would delete what it manages. Set deletionPolicy: Orphan in the old composition, \
             and check that the XR uses that revision.",
        );
    }
    for (word, resource) in [("old", old), ("new", new)] {
        if resource.has_create_pending() {
            let message = format!(
                "The {word} resource has a create pending, so its external name may not be final. Let the provider finish, \
                 or find what it made and remove crossplane.io/external-create-pending."
            );
            notes.refuse("create-pending", message);
        }
        if resource.is_being_deleted() {
            notes.refuse(
                "being-deleted",
                format!("The {word} resource is being deleted. Find out why before you go on."),
            );
        }
    }
}

fn new_only_observes(Pair { new, .. }: &Pair, remove_paused: bool, notes: &mut Notes) {
    if new.can_write() {
        let message = format!(
            "The new resource can write: its managementPolicies are [{}]. Set the XR's migrationStage to Paused.",
            new.policies().join(", ")
        );
        notes.refuse("new-writes", message);
    } else if new.policies().contains(&"LateInitialize") {
        notes.warn(
            "late-initialize",
            "With LateInitialize, a wrong external name can show as Synced. Prefer [Observe].",
        );
    }
    if remove_paused && new.annotation(PAUSED) == Some("true") && new.is_applied(PAUSED) {
        notes.warn(
            "composed-pause",
            "The composition will restore the pause. Set the XR's migrationStage to Observe.",
        );
    }
}

fn secrets(pair: &Pair, surroundings: &Surroundings, notes: &mut Notes) {
    let Pair { old, new, .. } = pair;
    let namespace = new.namespace();
    let mut arguments = new.for_provider().as_object().into_iter().flatten();
    // Such a provider makes a new password when it finds none, even under Observe.
    let generates =
        arguments.any(|(name, value)| name.starts_with("autoGenerate") && value == true);
    for SecretUse { name, key } in secret_uses(pair) {
        let step = "Copy it from the old resource's Secret.";
        match (surroundings.secret(namespace, name), key) {
            (Lookup::Found(keys), Some(key)) if !keys.contains(key) => notes
                .refuse("missing-secret", format!("The Secret {namespace}/{name} has no value for `{key}`. {step}")),
            (Lookup::Found(_), _) => {}
            (Lookup::Missing, _) => {
                notes.refuse("missing-secret", format!("The Secret {namespace}/{name} does not exist. {step}"))
            }
            (Lookup::Forbidden, _) if generates => notes.refuse(
                "unread-secret",
                format!(
                    "Cannot read the Secret {namespace}/{name}, and without it a new password is made. Grant get on it."
                ),
            ),
            (Lookup::Forbidden, _) => {
                notes.warn("unread-secret", format!("Cannot read the Secret {namespace}/{name}. Check that it exists."))
            }
        }
    }
    let [before, after] = [old, new].map(|it| &it.json["spec"]["writeConnectionSecretToRef"]);
    if before["namespace"] == namespace && before["name"] == after["name"] {
        let message = format!(
            "Both resources write the Secret {namespace}/{}. It is the old one's, and goes with it. Give the new one another name.",
            text(&after["name"])
        );
        notes.warn("shared-secret", message);
    }
}
