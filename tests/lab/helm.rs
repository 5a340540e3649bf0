//! Releases made by helm 2 are upgraded in place by helm 3.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::harness::migration::fix;
use crate::harness::{Case, Engine, Root};

on_both_engines!(releases_keep_their_objects_and_values);

fn releases_keep_their_objects_and_values(engine: Engine) -> Result<()> {
    Case::named("helm", engine, |case| {
        let root = case.root(".");
        root.run(&["init"])?.success()?;
        root.run(&["apply", "-auto-approve"])?.success()?;
        let before = deployed(case, &root)?;
        let values: Value =
            serde_json::from_str(before[0]["data"]["values"].as_str().context("no values")?)?;
        ensure!(
            values["copies"] == 2 && values["env"]["port"] == "80",
            "helm 2 deployed {values}"
        );
        ensure!(
            before[2]["data"]["style"] == "rendered",
            "the post-renderer did not run"
        );

        fix(case, &["--to", "helm@3"])?;
        let installed = root.run(&["init", "-upgrade"])?.success()?.stdout;
        ensure!(
            installed.contains("v3.1.2"),
            "init did not take helm 3: {installed}"
        );

        let plan = root.plan()?;
        let changes = plan.json["resource_changes"]
            .as_array()
            .context("no changes")?;
        let is_in_place = |change: &Value| {
            [json!(["update"]), json!(["no-op"])].contains(&change["change"]["actions"])
        };
        ensure!(
            changes.len() == 3 && changes.iter().all(is_in_place),
            "not in place: {changes:#?}"
        );

        root.verify(&plan)?.success()?;
        root.apply(&plan)?;
        let after = deployed(case, &root)?;
        ensure!(after == before, "{before:#?} became {after:#?}");

        root.assert_settled()
    })
}

/// The uid and the data of each release's config map.
fn deployed(case: &Case, root: &Root) -> Result<Vec<Value>> {
    let names: Vec<String> =
        serde_json::from_str(&root.run(&["output", "-json", "names"])?.success()?.stdout)?;
    let kubectl = case.engine_path().with_file_name("kubectl");
    let read = |name: &String| {
        let found = case
            .run(&kubectl, ".", &["get", "configmap", name, "-o", "json"])?
            .success()?;
        let object: Value = serde_json::from_str(&found.stdout)?;
        Ok(json!({"uid": object["metadata"]["uid"], "data": object["data"]}))
    };
    names.iter().map(read).collect()
}
