//! The new objects pass, and at no stage can both sides write, or the old side delete.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::render::composed;
use super::server::{accepts, inputs, refuses, serve};
use super::{converted, named, text};

fn in_default_namespace(mut object: Value) -> Value {
    object["metadata"]["namespace"] = json!("default");
    object
}

/// The composite that Crossplane 1 makes for a claim.
fn old_composite(spec: Value) -> Value {
    let labels =
        json!({"crossplane.io/claim-name": "orders", "crossplane.io/composite": "orders-x7k2p"});
    json!({
        "kind": "XDatabase",
        "metadata": {"name": "orders-x7k2p", "uid": "a1", "labels": labels},
        "spec": spec,
    })
}

fn new_composite(spec: Value) -> Value {
    json!({
        "kind": "Database",
        "metadata": {"name": "orders", "namespace": "shop", "uid": "b2"},
        "spec": spec,
    })
}

#[test]
fn new_objects_and_all_that_they_compose() -> Result<()> {
    converted("namespaced", |case, _, after| {
        let core: Vec<Value> = after
            .iter()
            .filter(|object| object["kind"] != "Database")
            .cloned()
            .collect();
        assert_eq!(
            core.len(),
            7,
            "two of each: definition, composition and provider config; and the function"
        );

        accepts(case, &[core, inputs(after)].concat())?;

        serve(
            case,
            named(
                after,
                "CompositeResourceDefinition",
                "databases.platform.m.example.org",
            )?,
        )?;
        let twin = after
            .iter()
            .find(|object| object["apiVersion"] == "platform.m.example.org/v1alpha1")
            .context("no composite")?;
        let mut twin = in_default_namespace(twin.clone());
        accepts(case, std::slice::from_ref(&twin))?;
        twin["spec"]["storage"] = json!(5);
        refuses(case, &twin, "failed rule")?;

        for stage in ["Paused", "Observe", "Update", "Manage"] {
            let composite = new_composite(json!({
                "migrationStage": stage,
                "storage": 20,
                "blueGreen": false,
                "deletionPolicy": "Orphan",
            }));
            let resources = composed(named(after, "Composition", "postgres-v2")?, &composite)?;
            assert_eq!(
                resources[0]["spec"]["forProvider"]["blueGreenUpdate"],
                json!({"enabled": false})
            );
            assert_eq!(
                resources[0]["spec"]["forProvider"]["tags"],
                json!({"team": "shop"})
            );
            assert_eq!(
                resources[1]["spec"]["forProvider"]["manifest"]["metadata"]["name"],
                "orders"
            );

            accepts(
                case,
                &resources
                    .into_iter()
                    .map(in_default_namespace)
                    .collect::<Vec<_>>(),
            )?;
        }

        let old = composed(
            named(after, "Composition", "postgres")?,
            &old_composite(json!({"migrationStage": "Observe"})),
        )?;
        accepts(case, &old)?;
        // A new group alone is not enough. Of several faults the server reports any one, so the
        // object has just this one.
        let mut regrouped = in_default_namespace(old[0].clone());
        regrouped["apiVersion"] = json!("rds.aws.m.upbound.io/v1beta1");
        regrouped["spec"] = json!({"forProvider": regrouped["spec"]["forProvider"]});
        refuses(case, &regrouped, "blueGreenUpdate")
    })
}

#[test]
fn each_stage_gives_its_policies() -> Result<()> {
    converted("namespaced", |_, _, after| {
        let old = named(after, "Composition", "postgres")?;
        let new = named(after, "Composition", "postgres-v2")?;
        let observe = json!(["Observe"]);
        let orphan = json!(["Observe", "Create", "Update", "LateInitialize"]);
        for (stage, policy, paused, instance, object) in [
            (Value::Null, "Delete", "true", &observe, &observe),
            (json!("Paused"), "Delete", "true", &observe, &observe),
            (json!("Observe"), "Delete", "false", &observe, &observe),
            (
                json!("Update"),
                "Delete",
                "false",
                &json!(["Observe", "Update", "LateInitialize"]),
                &json!(["Observe", "Update"]),
            ),
            (
                json!("Manage"),
                "Delete",
                "false",
                &json!(["*"]),
                &json!(["Observe", "Create", "Update"]),
            ),
            (
                json!("Manage"),
                "Orphan",
                "false",
                &orphan,
                &json!(["Observe", "Create", "Update"]),
            ),
        ] {
            let resources = composed(
                new,
                &new_composite(json!({"migrationStage": stage, "deletionPolicy": policy})),
            )?;
            for (resource, policies) in resources.iter().zip([instance, object]) {
                assert_eq!(
                    resource["metadata"]["annotations"]["crossplane.io/paused"], paused,
                    "{stage}"
                );
                assert_eq!(
                    resource["spec"]["managementPolicies"], *policies,
                    "{stage}, {policy}"
                );
            }
        }

        let writing = composed(old, &old_composite(json!({"deletionPolicy": "Delete"})))?;
        assert!(
            writing
                .iter()
                .all(|resource| resource["spec"]["deletionPolicy"] == "Orphan"
                    && resource["spec"]["managementPolicies"].is_null())
        );

        let observing = composed(old, &old_composite(json!({"migrationStage": "Observe"})))?;
        assert_eq!(
            [
                &observing[0]["spec"]["managementPolicies"],
                &observing[1]["spec"]["managementPolicy"]
            ],
            [&observe, &json!("Observe")]
        );

        let labels = |side: &str, domain: &str| {
            json!({
                side: "instance",
                format!("{domain}/composition"): "postgres",
                format!("{domain}/id"): "orders",
            })
        };
        assert_eq!(
            writing[0]["metadata"]["labels"],
            labels("resource/v1", "platform.example.org")
        );
        assert_eq!(
            composed(new, &new_composite(json!({})))?[0]["metadata"]["labels"],
            labels("resource/v2", "platform.m.example.org")
        );
        Ok(())
    })
}

#[test]
fn a_claim_s_own_policies_lose_delete_until_the_last_stage() -> Result<()> {
    converted("nested", |_, _, after| {
        let policies = |composition: &str, stage: Value, given: &str| -> Result<String> {
            let composite = new_composite(json!({
                "migrationStage": stage,
                "managementPolicies": given.split(' ').collect::<Vec<_>>(),
            }));
            let resources = composed(named(after, "Composition", composition)?, &composite)?;
            Ok(super::items(&resources[0]["spec"]["managementPolicies"])
                .map(text)
                .collect::<Vec<_>>()
                .join(" "))
        };
        for (given, old, updating, managing) in [
            (
                "*",
                "Observe Create Update LateInitialize",
                "Observe Update LateInitialize",
                "*",
            ),
            (
                "Delete Update Create Observe",
                "Observe Create Update",
                "Observe Update",
                "Observe Create Update Delete",
            ),
            ("Observe Delete", "Observe", "Observe", "Observe Delete"),
            (
                "Observe Create",
                "Observe Create",
                "Observe",
                "Observe Create",
            ),
        ] {
            assert_eq!(policies("queue", Value::Null, given)?, old);
            assert_eq!(policies("queue", json!("Observe"), given)?, "Observe");
            assert_eq!(policies("queue-v2", json!("Observe"), given)?, "Observe");
            assert_eq!(policies("queue-v2", json!("Update"), given)?, updating);
            assert_eq!(policies("queue-v2", json!("Manage"), given)?, managing);
        }

        let nested = composed(
            named(after, "Composition", "platform-v2")?,
            &new_composite(json!({"migrationStage": "Update"})),
        )?;
        assert_eq!(
            [&nested[0]["kind"], &nested[0]["spec"]["migrationStage"]],
            ["Queue", "Update"]
        );
        Ok(())
    })
}

#[test]
fn loose_resources() -> Result<()> {
    converted("loose-resources", |case, _, after| {
        let loaded = after
            .iter()
            .filter(|resource| ["BucketVersioning", "Object"].contains(&text(&resource["kind"])));
        let loaded: Vec<Value> = loaded.cloned().map(in_default_namespace).collect();
        assert_eq!(loaded.len(), 4);

        accepts(case, &loaded)
    })
}
