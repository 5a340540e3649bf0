//! The example chart: its objects are applied, and its Job's command runs with its service
//! account's token.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::api;
use super::world::{BY_LABELS, NEW_DOMAIN, OLD_DOMAIN, World, eventually};
use crate::harness::{Lab, Output, binary};

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/crossplane-migration");
const JOB: &str = "adopt-network-shop";

fn template(world: &World, flags: &[&str]) -> Result<Output> {
    let args = [&["template", CHART, "--namespace", &world.namespace], flags].concat();
    world.run(&Lab::get()?.program("helm"), &args)
}

/// Applies the chart, and gives the Job's arguments with a kubeconfig for its account.
fn install(world: &World, settings: &str) -> Result<Vec<String>> {
    let values = json!({
        "version": "v1",
        "old": {"group": OLD_DOMAIN, "composites": [format!("xnetworks.{OLD_DOMAIN}")]},
        "new": {"group": NEW_DOMAIN},
        "job": {
            "managed": ["vpcs.net.cloud.lab.test", "disks.store.cloud.lab.test"],
            "providers": ["cloud.lab.test"],
        },
    });
    let home = world.home.path();
    let namespace = &world.namespace;
    let lab = Lab::get()?;
    std::fs::write(home.join("values.json"), values.to_string())?;
    let rendered = template(world, &["--values", "values.json", "--set", settings])?.success()?;
    std::fs::write(home.join("chart.yaml"), rendered.stdout)?;
    let kubectl = |args: &str| {
        world.run(
            &lab.program("kubectl"),
            &args.split(' ').collect::<Vec<_>>(),
        )
    };
    kubectl("apply --server-side --validate=strict --filename chart.yaml")?.success()?;

    let token = api::post(
        &format!("/api/v1/namespaces/{namespace}/serviceaccounts/{JOB}/token"),
        &json!({"spec": {}}),
    )?;
    let token = token["status"]["token"].as_str().context("no token")?;
    std::fs::copy(lab.kubeconfig(), home.join("job.yaml"))?;
    kubectl(&format!(
        "--kubeconfig job.yaml config set-credentials admin --token {token}"
    ))?
    .success()?;
    let can = |what: &str| {
        anyhow::Ok(
            kubectl(&format!(
                "--kubeconfig job.yaml -n {namespace} auth can-i {what}"
            ))?
            .code
                == 0,
        )
    };
    eventually("the roles", || {
        Ok(can("patch vpcs.net.cloud.m.lab.test")? && can("get vpcs.net.cloud.lab.test -A")?)
    })?;
    for what in [
        "patch vpcs.net.cloud.lab.test",
        "delete vpcs.net.cloud.m.lab.test",
        "create vpcs.net.cloud.m.lab.test",
        "patch vpcs.net.cloud.m.lab.test -n default",
        "get secrets/other",
    ] {
        assert!(!can(what)?, "the Job may {what}");
    }

    let mut job = api::get(&format!("/apis/batch/v1/namespaces/{namespace}/jobs/{JOB}"))?;
    assert_eq!(
        job["metadata"]["annotations"]["argocd.argoproj.io/hook"],
        "PostSync"
    );

    let args: Vec<String> =
        serde_json::from_value(job["spec"]["template"]["spec"]["containers"][0]["args"].take())?;
    Ok([args, vec!["--kubeconfig=job.yaml".into()]].concat())
}

fn run_job(world: &World, args: &[String]) -> Result<Output> {
    world.run(
        &binary()?,
        &args.iter().map(String::as_str).collect::<Vec<_>>(),
    )
}

#[test]
fn the_job_adopts_with_its_own_rights() -> Result<()> {
    for settings in [
        "job.secrets={db}",
        "job.secrets={db},job.composition=net,new.migrationStage=Observe",
    ] {
        let world = World::new()?;
        let metadata = json!({"name": "db", "namespace": world.namespace});
        api::apply(&json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": metadata,
            "stringData": {"password": "x"},
        }))?;
        world.edit_new(
            "disk",
            json!({
                "spec": {"forProvider": {"passwordSecretRef": {"name": "db", "key": "password"}}},
            }),
        )?;
        for template in ["disk", "vpc"] {
            world.observe(template, &world.id(template))?;
        }

        let stdout = run_job(&world, &install(&world, settings)?)?
            .success()?
            .stdout;
        assert!(!stdout.contains("warning"), "{stdout}");
        assert_eq!(
            (world.adopted()?, stdout.contains("2 verified")),
            (2, settings.contains("Observe"))
        );
    }
    Ok(())
}

#[test]
fn too_few_rights_write_nothing() -> Result<()> {
    let world = World::new()?;
    let args = install(&world, "job.providers=null")?;
    let output = world
        .adopt(&format!("{BY_LABELS} --kubeconfig job.yaml"))?
        .exits_with(&[2])?;
    assert!(
        output.transcript.contains("Cannot list"),
        "{}",
        output.transcript
    );

    let path = format!(
        "/apis/rbac.authorization.k8s.io/v1/namespaces/{}/roles/{JOB}",
        world.namespace
    );
    let mut rules: Value = api::get(&path)?["rules"].take();
    rules[1]["verbs"] = json!(["get"]);
    api::merge(&path, &json!({"rules": rules}))?;
    let can_i = [
        "--kubeconfig=job.yaml",
        "-n",
        &world.namespace,
        "auth",
        "can-i",
        "patch",
        "disks.store.cloud.m.lab.test",
    ];
    eventually("the role", || {
        Ok(world.run(&Lab::get()?.program("kubectl"), &can_i)?.code == 1)
    })?;
    let stdout = run_job(&world, &args)?.exits_with(&[1])?.stdout;
    assert!(
        stdout.contains("  rejected  ") && stdout.contains("cannot both be read"),
        "{stdout}"
    );
    assert_eq!(world.adopted()?, 0);
    Ok(())
}

#[test]
fn the_stages_keep_their_order() -> Result<()> {
    let world = World::with(&[])?;
    assert!(
        template(&world, &[])?
            .success()?
            .stdout
            .contains("migrationStage: Paused")
    );

    for (settings, code) in [
        ("new.migrationStage=Update", 1),
        ("new.migrationStage=Update,old.migrationStage=Observe", 0),
        ("new.migrationStage=Manage,old.migrationStage=Observe", 1),
        ("new.migrationStage=Manage,old.enabled=false", 0),
        ("new.migrationStage=Later", 1),
    ] {
        let output = template(&world, &["--set", settings])?.exits_with(&[code])?;
        assert!(
            !output.stdout.contains("kind: Job") && !output.stdout.contains("Role"),
            "{}",
            output.transcript
        );
    }
    Ok(())
}
