//! An import's first apply leaves each live object as the old code's next apply would have left it.
//!
//! One root holds every imported type: with and without `ignore_changes`, and with and without
//! changes from outside. The test imports by hand what regraft holds back, to show that each of
//! those would have been harmed.

mod cluster;
mod sample;

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::harness::{Case, Engine, Fixture, Plan, Root};
use cluster::Content;
use sample::Object;

const SETTINGS: &str = r#"provider "kubernetes" {
  ignore_annotations = ["^ignored\\.test/"]
}

variable "labels" {
  default = { "inside.kubernetes.io/key" = "inside" }
}
"#;
const PARALLEL: &str = "-parallelism=50";

#[test]
fn every_imported_type_has_a_sample() -> Result<()> {
    let record: Value =
        serde_json::from_str(include_str!("../../../components/dist/kubernetes.json"))?;
    let successors = record["declarations"]["description"]["successors"]
        .as_array()
        .context("the component lists no successors")?;
    let imported: BTreeSet<_> = successors
        .iter()
        .filter(|successor| successor["data"] == false && successor["id"].is_string())
        .filter_map(|successor| {
            Some((
                successor["old_type"].as_str()?.into(),
                successor["new_type"].as_str()?.into(),
            ))
        })
        .collect();
    let sampled: BTreeSet<_> = sample::objects()?
        .iter()
        .map(|object| (object.old_type(), object.new_type()))
        .collect();
    ensure!(
        imported == sampled,
        "types.toml and the component differ in {:#?}",
        &imported ^ &sampled
    );
    Ok(())
}

#[test]
fn terraform_with_provider_3() -> Result<()> {
    content_stays(Engine::Terraform, "3.1.0")
}

#[test]
fn opentofu_with_provider_2() -> Result<()> {
    content_stays(Engine::OpenTofu, "2.38.0")
}

/// `provider` is the release that imports. The objects are always made by 2.38.0.
fn content_stays(engine: Engine, provider: &str) -> Result<()> {
    let objects = sample::objects()?;
    let mut fixture = Fixture::default();
    fixture.pin_provider(".");
    fixture.add("settings.tf".into(), SETTINGS.into());
    Case::with(fixture, engine, |case| {
        let compared = compare(case, &objects, provider);
        cluster::delete_api_services(case, &objects)?;
        compared
    })
}

fn compare(case: &Case, objects: &[Object], provider: &str) -> Result<()> {
    let root = case.root(".").with(PARALLEL);
    deploy(case, &root, objects)?;

    // The control: what the old code makes of the changes from outside.
    cluster::change_from_outside(case, objects)?;
    let changed = cluster::contents(case, objects)?;
    root.run_with_flags(&["apply", "-auto-approve"])?
        .success()?;
    let control = cluster::contents(case, objects)?;

    cluster::change_from_outside(case, objects)?;
    backdate(case, &root, objects)?;
    let report = case.check(&[])?;
    case.regraft("fix", &[])?.exits_with(&[0, 1])?;
    let held = import_the_rest(case, objects)?;
    root.switch_provider("2.38.0", provider)?;
    let plan = root.plan()?;
    ensure!(
        plan.imports().len() == objects.len(),
        "not every object is imported: {:#?}",
        plan.imports()
    );

    root.run(&["apply", PARALLEL, &plan.file])?.success()?;
    let migrated = cluster::contents(case, objects)?;

    let mut faults = Vec::new();
    let mut unjudged = held.clone();
    for (index, object) in objects.iter().enumerate() {
        let label = &object.label;
        let harm = differences(&control[index], &migrated[index]);
        let must_stay = !held.contains(label) || object.ignores_all();
        let is_reverted = changed[index] != control[index];
        if must_stay && !harm.is_empty() {
            faults.push(format!("{label} is harmed: {}", harm.join(", ")));
        }
        // Where the old code reverts a change, its own update may do the same harm.
        if !must_stay && harm.is_empty() && !is_reverted && object.sample.held_anyway.is_none() {
            faults.push(format!("{label} is held, though its import does no harm"));
        }
        // Dependents and actions are judged by the updates that regraft foretells.
        let address = format!("{}.{label}", object.new_type());
        if !held.contains(label)
            && !is_reverted
            && plan.updates().contains(&&*address)
            && !report.foretells(&address)
        {
            faults.push(format!(
                "{label} is updated, which regraft did not foretell"
            ));
        }
        // `verify` rightly objects to a plan that reverts a change.
        unjudged.extend(is_reverted.then(|| label.clone()));
    }

    ensure!(faults.is_empty(), "{}", faults.join("\n"));

    root.verify(&without(plan, &unjudged))?.success().map(drop)
}

fn deploy(case: &Case, root: &Root, objects: &[Object]) -> Result<()> {
    let code = |object: &Object| match object.sample.backdate {
        Some(_) => object.code(&object.new_type()),
        None => object.code(&object.old_type()),
    };
    case.write("main.tf", &objects.iter().map(code).collect::<String>())?;
    cluster::create_namespaces(case, objects)?;
    root.run(&["init"])?.success()?;
    root.run_with_flags(&["apply", "-auto-approve"])?
        .success()
        .map(drop)
}

/// Gives the types whose API is gone the code and the state that an older cluster would have left.
fn backdate(case: &Case, root: &Root, objects: &[Object]) -> Result<()> {
    let mut state = root.state()?;
    for object in objects {
        if let Some(schema_version) = object.sample.backdate {
            state.retype_one(
                &object.new_type(),
                Some(&object.label),
                &object.old_type(),
                schema_version,
            )?;
        }
    }

    root.push_state(&state)?;
    case.write(
        "main.tf",
        &objects
            .iter()
            .map(|object| object.code(&object.old_type()))
            .collect::<String>(),
    )
}

/// Migrates each resource that `fix` left at its old type, and returns their names.
fn import_the_rest(case: &Case, objects: &[Object]) -> Result<BTreeSet<String>> {
    let mut code = case.read("main.tf")?;
    let mut held = BTreeSet::new();
    for object in objects {
        let old_header = object.header(&object.old_type());
        if code.contains(&old_header) {
            code = code.replace(&old_header, &object.header(&object.new_type()))
                + &object.state_blocks();
            held.insert(object.label.clone());
        }
    }

    case.write("main.tf", &code)?;
    Ok(held)
}

fn differences(control: &Content, migrated: &Content) -> Vec<String> {
    let shown = |value: Option<&Value>| value.map_or("nothing".to_owned(), Value::to_string);
    let pointers: BTreeSet<_> = control.keys().chain(migrated.keys()).collect();
    pointers
        .into_iter()
        .filter(|pointer| control.get(*pointer) != migrated.get(*pointer))
        .map(|pointer| {
            format!(
                "{pointer} is {} for {}",
                shown(migrated.get(pointer)),
                shown(control.get(pointer))
            )
        })
        .collect()
}

/// The plan without the resources of these names.
fn without(mut plan: Plan, names: &BTreeSet<String>) -> Plan {
    if let Some(changes) = plan.json["resource_changes"].as_array_mut() {
        changes.retain(|change| {
            !change["name"]
                .as_str()
                .is_some_and(|name| names.contains(name))
        });
    }
    plan
}
