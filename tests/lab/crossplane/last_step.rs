//! Renders go-templating steps with Helm, which has the same template language and the same library
//! of functions.

use anyhow::Result;
use serde_json::{Value, json};

use super::server::accepts;
use super::{converted, items, named, read, text};
use crate::harness::{Case, Lab};

const NAME: &str = "gotemplating.fn.crossplane.io/composition-resource-name";

/// The resources after the last step. Each step sees what the one before it made.
fn pipeline(case: &Case, composition: &Value, composite: &Value) -> Result<Vec<Value>> {
    let mut resources = Vec::new();
    for step in items(&composition["spec"]["pipeline"]) {
        let entry = |resource: &Value| {
            (
                text(&resource["metadata"]["annotations"][NAME]).to_owned(),
                json!({"resource": resource}),
            )
        };
        let desired: serde_json::Map<_, _> = resources.iter().map(entry).collect();
        let request = json!({
            "observed": {"composite": {"resource": composite}},
            "desired": {"resources": desired},
        });
        let source = text(&step["input"]["inline"]["template"]);
        case.write(
            "../chart/Chart.yaml",
            "apiVersion: v2\nname: step\nversion: 1.0.0\n",
        )?;
        case.write("../chart/values.yaml", &request.to_string())?;
        case.write(
            "../chart/templates/step.yaml",
            &format!("{{{{ with .Values }}}}\n{source}\n{{{{ end }}}}"),
        )?;
        let rendered = case
            .run(&Lab::get()?.program("helm"), ".", &["template", "../chart"])?
            .success()?;
        case.write("../rendered.yaml", &rendered.stdout)?;
        resources = read(case, "../rendered.yaml")?;
    }

    for resource in resources.iter_mut() {
        resource["metadata"]["name"] = json!("it");
        resource["metadata"]["namespace"] = json!("default");
    }
    Ok(resources)
}

#[test]
fn the_last_step_orphans_labels_and_stages() -> Result<()> {
    converted("sources", |case, _, after| {
        let old = named(after, "Composition", "bucket")?;
        for (stage, policies) in [
            (Value::Null, Value::Null),
            (json!("Observe"), json!(["Observe"])),
        ] {
            let metadata =
                json!({"name": "logs-x7k2p", "labels": {"crossplane.io/claim-name": "logs"}});
            let composite = json!({
                "metadata": metadata,
                "spec": {"claimRef": {"namespace": "shop"}, "migrationStage": stage},
            });
            let resources = pipeline(case, old, &composite)?;
            assert_eq!(
                [
                    &resources[0]["spec"]["deletionPolicy"],
                    &resources[0]["spec"]["managementPolicies"]
                ],
                [&json!("Orphan"), &policies]
            );

            let labels = json!({
                "resource/v1": "versioning",
                "platform.example.org/composition": "bucket",
                "platform.example.org/id": "logs",
            });
            assert_eq!(resources[0]["metadata"]["labels"], labels);

            accepts(case, &resources)?;
        }

        for (stage, paused, policies) in [
            ("Paused", json!("true"), json!(["Observe"])),
            ("Observe", Value::Null, json!(["Observe"])),
            (
                "Update",
                Value::Null,
                json!(["Observe", "Update", "LateInitialize"]),
            ),
            (
                "Manage",
                Value::Null,
                json!(["Observe", "Create", "Update", "LateInitialize"]),
            ),
        ] {
            let composite = json!({
                "metadata": {"name": "logs", "namespace": "shop"},
                "spec": {"migrationStage": stage},
            });
            let mut resources =
                pipeline(case, named(after, "Composition", "bucket-v2")?, &composite)?;
            let metadata = &resources[0]["metadata"];
            let spec = &resources[0]["spec"];
            assert_eq!(
                [
                    &metadata["annotations"]["crossplane.io/paused"],
                    &spec["managementPolicies"]
                ],
                [&paused, &policies]
            );
            assert_eq!(
                spec["providerConfigRef"],
                json!({"kind": "ClusterProviderConfig", "name": "shop"})
            );
            assert_eq!(metadata["labels"]["next.example.org/id"], "logs");

            // The one place that the fixture lists for a person.
            let list = &mut resources[0]["spec"]["forProvider"]["versioningConfiguration"];
            *list = list[0].take();
            accepts(case, &resources)?;
        }
        Ok(())
    })
}
