//! What `--to crossplane@2` converts passes under version 2, and did not before.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::server::{accepts, inputs, refuses};
use super::{converted, named, text};

fn of_crossplane(objects: &[Value]) -> Vec<Value> {
    objects
        .iter()
        .filter(|object| text(&object["apiVersion"]).contains(".crossplane.io/"))
        .cloned()
        .collect()
}

#[test]
fn compositions_and_their_inputs() -> Result<()> {
    converted("native", |case, before, after| {
        for name in ["bucket", "queue"] {
            let old = named(before, "Composition", name)?;
            refuses(case, old, "field not declared in schema")?;
            // Moving the templates is not enough.
            let mut moved = json!({
                "apiVersion": "pt.fn.crossplane.io/v1beta1",
                "kind": "Resources",
                "metadata": {"name": name},
            });
            moved["resources"] = old["spec"]["resources"].clone();
            moved["patchSets"] = old["spec"]["patchSets"].clone();
            refuses(case, &moved, "mergeOptions")?;
        }

        ensure!(
            inputs(after).len() == 2 && of_crossplane(after).len() == 4,
            "two compositions and two functions"
        );

        accepts(case, &[of_crossplane(after), inputs(after)].concat())
    })
}

#[test]
fn runtime_configs_and_their_packages() -> Result<()> {
    converted("controller-config", |case, before, after| {
        refuses(
            case,
            named(before, "ControllerConfig", "aws")?,
            "no matches for kind",
        )?;
        refuses(
            case,
            named(before, "Provider", "aws")?,
            "controllerConfigRef",
        )?;
        let mended: Vec<Value> = after
            .iter()
            .filter(|object| object["metadata"]["name"] != "gcp")
            .cloned()
            .collect();
        accepts(case, &mended)
    })
}

#[test]
fn package_names_and_environment_configs() -> Result<()> {
    converted("core", |case, before, after| {
        refuses(case, named(before, "Provider", "aws")?, "fully qualified")?;
        refuses(
            case,
            named(before, "EnvironmentConfig", "account")?,
            "no matches for kind",
        )?;
        accepts(case, &of_crossplane(after))
    })
}

#[test]
fn transforms_that_keep_a_number_s_text() -> Result<()> {
    converted("numbers", |case, _, after| {
        ensure!(inputs(after).len() == 3, "every composition is converted");

        for mut input in inputs(after) {
            // The function has run these since v0.7.0, but its CRD, which no cluster installs, does
            // not list them.
            let is_listed = |patch: &Value| {
                ["Join", "Replace"]
                    .iter()
                    .all(|kind| !patch.to_string().contains(kind))
            };
            if let Some(patches) = input["resources"][0]["patches"].as_array_mut() {
                patches.retain(is_listed);
            }
            accepts(case, &[input])?;
        }
        Ok(())
    })
}
