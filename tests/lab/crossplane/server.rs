//! Loads CRDs, and asks the API server what it makes of an object.

use std::sync::OnceLock;

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};

use super::{items, read, text};
use crate::harness::{Case, Lab, Output};

fn kubectl(case: &Case, arguments: &[&str]) -> Result<Output> {
    case.run(&Lab::get()?.program("kubectl"), ".", arguments)
}

fn apply(case: &Case, objects: &[Value], flags: &[&str]) -> Result<Output> {
    // kubectl would validate a `List` itself.
    std::fs::write(
        case.path("../objects.json"),
        objects
            .iter()
            .map(|object| format!("{object}\n"))
            .collect::<String>(),
    )?;
    kubectl(
        case,
        &[
            &[
                "apply",
                "--server-side",
                "--validate=strict",
                "--filename=../objects.json",
            ],
            flags,
        ]
        .concat(),
    )
}

fn install(case: &Case, definitions: &[Value]) -> Result<()> {
    apply(case, definitions, &["--force-conflicts"])?.success()?;
    kubectl(
        case,
        &[
            "wait",
            "--for=condition=Established",
            "--filename=../objects.json",
        ],
    )?
    .success()
    .map(drop)
}

fn load_real_definitions(case: &Case) -> Result<()> {
    let folder = Lab::get()?.crds();
    ensure!(
        folder.is_dir(),
        "Crossplane's CRDs are missing. Run `tests/lab/lab.sh crds`"
    );

    let mut definitions = read(case, &folder.to_string_lossy())?;
    for definition in &mut definitions {
        // No webhook runs. And the tests of `adopt` must find no managed kinds but their own.
        definition["spec"]["conversion"] = json!({"strategy": "None"});
        definition["spec"]["names"]["categories"] = json!([]);
    }

    install(case, &definitions)
}

/// A strict server-side dry run, under Crossplane 2.
pub fn dry_run(case: &Case, objects: &[Value]) -> Result<Output> {
    static LOADED: OnceLock<Result<()>> = OnceLock::new();
    LOADED
        .get_or_init(|| load_real_definitions(case))
        .as_ref()
        .map_err(|error| anyhow!("{error:#}"))?;
    ensure!(!objects.is_empty(), "there is nothing to try");

    apply(case, objects, &["--dry-run=server"])
}

pub fn accepts(case: &Case, objects: &[Value]) -> Result<()> {
    dry_run(case, objects)?.success().map(drop)
}

pub fn refuses(case: &Case, object: &Value, cause: &str) -> Result<()> {
    let output = dry_run(case, std::slice::from_ref(object))?.exits_with(&[1])?;
    ensure!(
        output.transcript.contains(cause),
        "it was not refused for `{cause}`: {}",
        output.transcript
    );
    Ok(())
}

/// Each input of function-patch-and-transform, as an object of that function's CRD.
pub fn inputs(objects: &[Value]) -> Vec<Value> {
    let all = objects
        .iter()
        .flat_map(|composition| items(&composition["spec"]["pipeline"]))
        .map(|step| step["input"].clone());
    let name = |mut input: Value| {
        input["metadata"] = json!({"name": "input"});
        input
    };
    all.filter(|input| input["kind"] == "Resources")
        .map(name)
        .collect()
}

/// Serves a namespaced XRD's kind, with its own schema and the field that Crossplane adds.
pub fn serve(case: &Case, xrd: &Value) -> Result<()> {
    let mut versions = xrd["spec"]["versions"].clone();
    for version in versions.as_array_mut().into_iter().flatten() {
        version["storage"] = version
            .as_object_mut()
            .and_then(|fields| fields.remove("referenceable"))
            .into();
        let reference = json!({"type": "object", "properties": {"name": {"type": "string"}}});
        version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["crossplane"] =
            json!({"type": "object", "properties": {"compositionRef": reference}});
    }

    let spec = &xrd["spec"];
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": text(&xrd["metadata"]["name"])},
        "spec": {
            "group": spec["group"],
            "names": spec["names"],
            "scope": spec["scope"],
            "versions": versions,
        },
    });
    install(case, &[definition])
}
