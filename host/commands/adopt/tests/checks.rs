//! Tests for the checks that decide whether a pair of resources is safe to adopt.
//!
//! Each case applies JSON merge patches to a valid pair, and compares the resulting error and
//! warning codes. A trailing `?` marks a warning, and an empty string means that all checks pass.

use super::*;
use crate::commands::adopt::cluster::ObjectRef;
use crate::commands::adopt::dependencies::SecretContents::{Forbidden, Keys, Missing};

#[test]
fn an_old_resource_must_not_delete() {
    for (deletion, policies, expected) in [
        (json!("Orphan"), json!(["*"]), ""),
        (json!("Orphan"), json!(null), ""),
        (json!("Delete"), json!(["*"]), "old-deletes"),
        (json!(null), json!(null), "old-deletes"),
        (json!("Orphan"), json!(["Observe", "Delete"]), "old-deletes"),
        (json!("Delete"), json!(["Observe", "Create", "Update"]), ""),
    ] {
        let old = spec(json!({"deletionPolicy": deletion, "managementPolicies": policies}));
        assert_eq!(check(old.clone(), json!({})), expected, "{old}");
    }

    let one_word = spec(json!({"managementPolicies": null, "managementPolicy": "ObserveDelete"}));
    assert_eq!(check(one_word, json!({})), "old-deletes");
}

#[test]
fn a_new_resource_must_not_write() {
    for (policies, expected) in [
        (json!(null), "new-writes"),
        (json!(["*"]), "new-writes"),
        (json!(["Observe", "Create"]), "new-writes"),
        (json!(["Observe", "Update"]), "new-writes"),
        (json!(["Observe", "Delete"]), "new-writes"),
        (json!(["Observe", "LateInitialize"]), "late-initialize?"),
        (json!([]), ""),
    ] {
        let new = spec(json!({"managementPolicies": policies}));
        assert_eq!(check(json!({}), new), expected, "{policies}");
    }
}

/// Returns a merge patch that sets the external name.
fn with_external_name(name: Value) -> Value {
    annotations(json!({EXTERNAL_NAME: name}))
}

/// Returns a merge patch that sets an annotation and marks it as managed by server-side apply, as a
/// composition does.
fn with_applied_annotation(key: &str, value: &str) -> Value {
    let fields = json!({"f:metadata": {"f:annotations": {format!("f:{key}"): {}}}});
    json!({"metadata": {
        "annotations": {key: value},
        "managedFields": [{"operation": "Apply", "fieldsV1": fields}],
    }})
}

#[test]
fn names_are_never_empty_or_overwritten() {
    assert_eq!(
        check(with_external_name(json!(null)), json!({})),
        "empty-name"
    );
    assert_eq!(
        check(with_external_name(json!("")), json!({})),
        "empty-name"
    );

    for (new, expected) in [
        (with_external_name(json!("vpc-2")), "conflicting-name"),
        (with_external_name(json!("vpc-1")), ""),
        (with_external_name(json!("")), ""),
        (with_applied_annotation(EXTERNAL_NAME, ""), "composed-name"),
        (with_applied_annotation(EXTERNAL_NAME, "vpc-1"), ""),
        (with_applied_annotation(PAUSED, "true"), "composed-pause?"),
    ] {
        assert_eq!(check(json!({}), new), expected);
    }
}

#[test]
fn a_create_is_pending_until_its_end_is_recorded() {
    const TEN: &str = "2026-01-01T10:00:00Z";
    const AFTER_TEN: &str = "2026-01-01T10:00:01Z";
    const NINE: &str = "2026-01-01T11:00:00+02:00";

    for (started, ending, ended, expected) in [
        (TEN, "succeeded", None, "create-pending"),
        (TEN, "succeeded", Some(TEN), ""),
        (TEN, "failed", Some(AFTER_TEN), ""),
        (TEN, "succeeded", Some(NINE), "create-pending"),
        ("soon", "succeeded", Some(TEN), "create-pending"),
    ] {
        let old = annotations(json!({
            "crossplane.io/external-create-pending": started,
            format!("crossplane.io/external-create-{ending}"): ended,
        }));
        assert_eq!(check(old, json!({})), expected);
    }
}

#[test]
fn both_must_look_in_one_place() {
    for (old, new, expected) in [
        (json!({}), json!({"region": "south"}), "other-region"),
        (json!({}), json!({"region": null}), "other-region"),
        (json!({"region": null}), json!({}), "other-region?"),
        (json!({"region": null}), json!({"region": null}), ""),
        (
            json!({"location": "West Europe"}),
            json!({"location": "westeurope"}),
            "",
        ),
        (
            json!({"project": "a"}),
            json!({"project": "b"}),
            "other-scope",
        ),
    ] {
        assert_eq!(check(arguments(old), arguments(new)), expected);
    }
}

fn credentials_in(namespace: &str) -> Value {
    json!({"credentials": {"secretRef": {"name": "keys", "namespace": namespace}}})
}

#[test]
fn provider_configs_are_compared_where_they_can_be_read() {
    let safe = safe_pair();
    let other_config = spec(json!({"providerConfigRef": {"name": "other"}}));
    let renamed = patched_pair(json!({}), other_config);

    let unread = Dependencies::default();
    assert_eq!(check_with(&safe, &unread), "unread-config?");
    assert_eq!(check_with(&renamed, &unread), "other-account");

    for (pair, old, new, scope, expected) in [
        (&renamed, "a", "a", CLUSTER_SCOPED, ""),
        (&safe, "a", "b", CLUSTER_SCOPED, "other-account"),
        (&safe, "a", "a", NAMESPACED, "other-credentials?"),
        (&safe, "team", "b", NAMESPACED, ""),
    ] {
        let configs = provider_configs(credentials_in(old), credentials_in(new), scope);
        assert_eq!(check_with(pair, &configs), expected);
    }

    let same_account_request = Request {
        same_account: true,
        ..request()
    };
    let row = build_checked_row(&renamed, &unread, &same_account_request);
    assert_eq!(codes(&row.notes), "other-account?");
}

fn pod_manifest(name: Option<&str>) -> Value {
    let manifest = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}});
    arguments(json!({"manifest": manifest}))
}

#[test]
fn an_object_is_identified_by_its_manifest() {
    for (old, new, expected) in [
        (Some("a"), Some("a"), ""),
        (Some("a"), Some("b"), "other-object"),
        (None, None, "other-object"),
        (None, Some("shop-x7k"), ""),
    ] {
        assert_eq!(check(pod_manifest(old), pod_manifest(new)), expected);
    }
}

#[test]
fn the_secrets_that_a_new_resource_reads_must_exist() {
    let none = json!({});
    let reference = json!({"name": "db", "key": "password"});
    let password = json!({"passwordSecretRef": reference});
    let generated = json!({"autoGeneratePassword": true, "passwordSecretRef": reference});
    let in_list = json!({"users": [password]});
    let in_values = json!({"values": password});
    let keyless = json!({"envSecretRef": {"name": "db"}});
    let with_namespace = json!({"envSecretRef": {"name": "db", "namespace": "a"}});

    for (old, new, contents, expected) in [
        (&none, &password, Keys(["password".into()].into()), ""),
        (
            &none,
            &password,
            Keys(["user".into()].into()),
            "missing-secret",
        ),
        (&none, &in_list, Missing, "missing-secret"),
        (&none, &password, Forbidden, "unread-secret?"),
        (&none, &generated, Forbidden, "unread-secret"),
        (&with_namespace, &keyless, Missing, "missing-secret"),
        (&keyless, &keyless, Missing, ""),
        (&none, &in_values, Missing, ""),
    ] {
        let mut dependencies = equal_provider_configs();
        let secret = ObjectRef::new(&Kind::secret(), "team", "db");
        dependencies.secrets.insert(secret, contents);

        let pair = patched_pair(arguments(old.clone()), arguments(new.clone()));
        assert_eq!(check_with(&pair, &dependencies), expected, "{new}");
    }

    let writes = spec(json!({"writeConnectionSecretToRef": {"name": "db", "namespace": "team"}}));
    assert_eq!(check(writes.clone(), writes), "shared-secret?");
}
