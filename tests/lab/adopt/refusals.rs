//! Each fault is in one pair of two, and nothing may be written to either.

use anyhow::Result;
use serde_json::{Value, json};

use super::api;
use super::world::{BY_CLAIM, BY_LABELS, NAME, World, config};

fn refused(check: &str, spoil: impl Fn(&World) -> Result<()>) -> Result<()> {
    let world = World::new()?;
    spoil(&world)?;
    [BY_LABELS, BY_CLAIM]
        .into_iter()
        .try_for_each(|flags| world.refuses(&format!("{flags} --remove-paused"), check))
}

fn annotated(key: &str, value: Value) -> Value {
    json!({"metadata": {"annotations": {key: value}}})
}

fn template(label: &str, name: Value) -> Value {
    json!({
        "metadata": {
            "labels": {label: name},
            "annotations": {"crossplane.io/composition-resource-name": name},
        },
    })
}

#[test]
fn faults_of_the_old_resource() -> Result<()> {
    [
        ("empty-name", annotated(NAME, Value::Null)),
        ("old-deletes", json!({"spec": {"deletionPolicy": "Delete"}})),
        (
            "old-deletes",
            json!({"spec": {"managementPolicies": ["Observe", "Delete"]}}),
        ),
        (
            "create-pending",
            annotated(
                "crossplane.io/external-create-pending",
                json!("2026-01-01T00:00:00Z"),
            ),
        ),
        ("ambiguous", template("resource/v1", json!("disk"))),
        ("no-twin", template("resource/v1", json!("network"))),
        ("no-template", template("resource/v1", Value::Null)),
    ]
    .into_iter()
    .try_for_each(|(check, patch)| refused(check, |world| world.edit_old("vpc", patch.clone())))
}

#[test]
fn faults_of_the_new_resource() -> Result<()> {
    [
        ("conflicting-name", annotated(NAME, json!("another"))),
        ("new-writes", json!({"spec": {"managementPolicies": ["*"]}})),
        (
            "new-writes",
            json!({"spec": {"managementPolicies": ["Observe", "Update"]}}),
        ),
        (
            "other-region",
            json!({"spec": {"forProvider": {"region": "south"}}}),
        ),
        (
            "other-account",
            json!({
                "spec": {"providerConfigRef": {"kind": "ClusterProviderConfig", "name": "absent"}},
            }),
        ),
        (
            "missing-secret",
            json!({
                "spec": {"forProvider": {"passwordSecretRef": {"name": "db", "key": "password"}}},
            }),
        ),
        ("ambiguous", template("resource/v2", json!("disk"))),
        ("bad-journal", annotated("regraft/journal", json!("[]"))),
    ]
    .into_iter()
    .try_for_each(|(check, patch)| refused(check, |world| world.edit_new("vpc", patch.clone())))
}

#[test]
fn kinds_that_are_no_twins() -> Result<()> {
    refused("other-kind", |world| {
        world.edit_new("vpc", template("resource/v2", json!("disk")))?;
        world.edit_new("disk", template("resource/v2", json!("vpc")))
    })
}

#[test]
fn a_name_that_the_composition_owns() -> Result<()> {
    refused("composed-name", |world| {
        let mut twin = world.twin("vpc");
        twin["metadata"]["annotations"][NAME] = "".into();
        api::apply(&twin)
    })
}

#[test]
fn configs_of_one_name_for_two_accounts() -> Result<()> {
    refused("other-account", |world| {
        let name = &world.namespace;
        [
            config(false, name, "production"),
            config(true, name, "staging"),
        ]
        .iter()
        .try_for_each(api::apply)?;
        world.edit_old(
            "vpc",
            json!({"spec": {"providerConfigRef": {"name": name}}}),
        )?;
        world.edit_new(
            "vpc",
            json!({"spec": {"providerConfigRef": {"kind": "ClusterProviderConfig", "name": name}}}),
        )
    })
}

#[test]
fn a_resource_that_is_being_deleted() -> Result<()> {
    refused("being-deleted", |world| {
        world.edit_old(
            "vpc",
            json!({"metadata": {"finalizers": ["lab.test/provider"]}}),
        )?;
        api::delete(&api::path_of(&world.old("vpc")))
    })
}

#[test]
fn nothing_matches() -> Result<()> {
    let world = World::new()?;
    for flags in [
        "--composition net --id other",
        "--claim Network/other",
        "--claim Other/shop --undo",
    ] {
        world.refuses(flags, "no-match")?;
    }

    world.refuses(&BY_LABELS.replace("net", "other"), "no-match")
}

#[test]
fn references_that_lead_astray() -> Result<()> {
    let world = World::new()?;
    api::delete(&api::path_of(&world.twin("vpc")))?;
    world.refuses(BY_CLAIM, "missing-resource")?;
    api::merge(
        &api::path_of(&world.old_xr("shop", &[])),
        &json!({"spec": {"claimRef": {"name": "other"}}}),
    )?;
    world.refuses(BY_CLAIM, "other-claim")
}

#[test]
fn undo_keeps_a_name_that_is_needed() -> Result<()> {
    let world = World::new()?;
    let undo = format!("{BY_LABELS} --undo");
    world.adopt(BY_LABELS)?.success()?;
    world.edit_new("vpc", json!({"spec": {"managementPolicies": ["*"]}}))?;
    world.refuses(&undo, "new-writes")?;
    world.edit_new("vpc", annotated(NAME, json!("another")))?;
    world.refuses(&undo, "changed-since")?;
    api::delete(&api::path_of(&world.old("disk")))?;
    world.refuses(&undo, "old-is-gone")
}
