//! `kubernetes/unversioned-type` on code that must migrate in full.

use anyhow::{Result, ensure};

use crate::harness::migration::{fix, migrate, roll_out};
use crate::harness::{Case, Engine, Fixture};

on_both_engines!(
    common_types,
    count_and_for_each,
    sensitive_values,
    id_from_a_random_resource,
    namespace_left_null,
    namespace_given,
    provider_aliases,
    moved_blocks_already_applied,
    moved_blocks_not_yet_applied,
    child_modules,
    harmless_dependents,
    autoscaler,
    types_whose_api_is_gone,
);

/// Migrates a case whose plan must import exactly this many objects.
fn migrates(name: &str, engine: Engine, flags: &[&str], imports: usize) -> Result<()> {
    Case::named(name, engine, |case| {
        let root = flags
            .iter()
            .fold(case.root("."), |root, flag| root.with(flag));
        let plan = migrate(case, &root)?;
        ensure!(
            plan.imports().len() == imports,
            "expected {imports} imports: {:#?}",
            plan.imports()
        );
        Ok(())
    })
}

fn common_types(engine: Engine) -> Result<()> {
    let fixture = Fixture::load(&["common-types", "common-workloads"])?;
    Case::with(fixture, engine, |case| {
        let root = case.root(".");
        let deployed = root.deploy()?;
        fix(case, &[])?;

        // The provider may be upgraded together with the migration, or after it.
        root.switch_provider("2.38.0", "3.1.0")?;
        root.plan()?.assert_carries(&deployed)?;
        root.switch_provider("3.1.0", "2.38.0")?;
        let plan = roll_out(&root, &deployed, &[])?;
        ensure!(
            plan.imports().len() == 35,
            "expected 35 imports: {:#?}",
            plan.imports()
        );

        root.switch_provider("2.38.0", "3.1.0")?;
        root.assert_settled()
    })
}

fn count_and_for_each(engine: Engine) -> Result<()> {
    migrates(
        "count-and-for-each",
        engine,
        &[
            "-var=copies=3",
            "-var=extra=true",
            r#"-var=teams=["x","y"]"#,
        ],
        12,
    )
}

fn sensitive_values(engine: Engine) -> Result<()> {
    migrates(
        "sensitive",
        engine,
        &["-var=tenant=deployed", "-var=copies=2", "-var=password=set"],
        6,
    )
}

fn id_from_a_random_resource(engine: Engine) -> Result<()> {
    migrates("random-id", engine, &[], 3)
}

fn namespace_left_null(engine: Engine) -> Result<()> {
    migrates("null-namespace", engine, &[], 3)
}

fn namespace_given(engine: Engine) -> Result<()> {
    migrates("null-namespace", engine, &["-var=namespace=kube-public"], 3)
}

fn provider_aliases(engine: Engine) -> Result<()> {
    migrates("provider-aliases", engine, &[], 2)
}

fn moved_blocks_already_applied(engine: Engine) -> Result<()> {
    Case::named("existing-moved", engine, |case| {
        case.stage("renamed")?;
        migrate(case, &case.root(".")).map(drop)
    })
}

fn moved_blocks_not_yet_applied(engine: Engine) -> Result<()> {
    Case::named("existing-moved", engine, |case| {
        let root = case.root(".");
        let deployed = root.deploy()?;
        case.stage("renamed")?;
        root.run(&["get"])?.success()?;
        fix(case, &[])?;
        roll_out(&root, &deployed, &[]).map(drop)
    })
}

fn child_modules(engine: Engine) -> Result<()> {
    migrates("modules", engine, &[], 4)
}

fn harmless_dependents(engine: Engine) -> Result<()> {
    migrates("dependents", engine, &[], 3)
}

fn autoscaler(engine: Engine) -> Result<()> {
    Case::named("autoscaler", engine, |case| {
        let root = case.root(".");
        let mut state = root.deploy()?;
        state.retype(
            "kubernetes_horizontal_pod_autoscaler_v2",
            "kubernetes_horizontal_pod_autoscaler",
            0,
        )?;
        root.push_state(&state)?;
        case.write("metric.tf", &case.read("metric.tf")?.replace("_v2\"", "\""))?;
        case.commit()?;
        fix(case, &[])?;
        let plan = roll_out(&root, &state, &[])?;
        let expected = [
            "kubernetes_horizontal_pod_autoscaler_v1.cpu",
            "kubernetes_horizontal_pod_autoscaler_v2.metric",
        ];
        ensure!(plan.imports() == expected, "imported {:#?}", plan.imports());
        Ok(())
    })
}

fn types_whose_api_is_gone(engine: Engine) -> Result<()> {
    Case::named("dead-apis", engine, |case| {
        let root = case.root(".");
        let mut state = root.deploy()?;
        state.retype("kubernetes_cron_job_v1", "kubernetes_cron_job", 1)?;
        state.retype(
            "kubernetes_pod_disruption_budget_v1",
            "kubernetes_pod_disruption_budget",
            0,
        )?;
        root.push_state(&state)?;
        case.write("main.tf", &case.read("main.tf")?.replace("_v1\"", "\""))?;
        case.commit()?;
        fix(case, &[])?;
        roll_out(&root, &state, &[]).map(drop)
    })
}
