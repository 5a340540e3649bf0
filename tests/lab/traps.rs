//! Resources that an import would harm, or cannot find. Each is refused, and its neighbour still
//! migrates.

use anyhow::{Result, ensure};

use crate::harness::migration::{fix, roll_out};
use crate::harness::{Case, Engine};

on_both_engines!(unknown_ids, secrets, dependents, unimportable_types);

/// An address, and a word that shows its refusal is for the right reason.
type Trap = (&'static str, &'static str);

fn unknown_ids(engine: Engine) -> Result<()> {
    let traps = [
        ("kubernetes_config_map.generated", "generate_name"),
        ("kubernetes_config_map.dynamic", "metadata"),
    ];
    refuses("trap-unknown-ids", engine, &traps, &[])
}

fn secrets(engine: Engine) -> Result<()> {
    let traps = [
        ("kubernetes_secret.write_only", "data_wo"),
        ("kubernetes_secret.immutable_binary", "immutable"),
        ("kubernetes_secret.not_utf8", "binary_data"),
        ("kubernetes_secret.unknown_bytes", "binary_data"),
    ];
    refuses("trap-secrets", engine, &traps, &[])
}

fn dependents(engine: Engine) -> Result<()> {
    let traps = [
        ("kubernetes_secret.trigger", "replace"),
        ("kubernetes_secret.read_back", "replace"),
    ];
    refuses("trap-dependents", engine, &traps, &[])
}

fn unimportable_types(engine: Engine) -> Result<()> {
    let undeployed = [
        ("kubernetes_certificate_signing_request.client", "request"),
        ("kubernetes_pod_security_policy.strict", "Pod Security"),
    ];
    refuses(
        "trap-types",
        engine,
        &[("kubernetes_job.expiring", "ttl_seconds_after_finished")],
        &undeployed,
    )
}

/// `undeployed` traps are of types that this cluster cannot create.
fn refuses(name: &str, engine: Engine, traps: &[Trap], undeployed: &[Trap]) -> Result<()> {
    Case::named(name, engine, |case| {
        let root = case.root(".");
        let deployed = root.deploy()?;
        let report = case.check(&[])?;
        fix(case, &[])?;

        let code = case.read("main.tf")?;
        for (address, word) in traps.iter().chain(undeployed) {
            let reason = report.refusal("main.tf", address)?;
            ensure!(
                reason.contains(word),
                "the refusal of {address} does not mention `{word}`: {reason}"
            );

            let header = format!("resource \"{}\"", address.replace('.', "\" \""));
            ensure!(code.contains(&header), "{address} was refused, yet changed");
        }

        let refused: Vec<_> = traps.iter().map(|(address, _)| *address).collect();
        let plan = roll_out(&root, &deployed, &refused)?;
        let touched: Vec<_> = plan
            .updates()
            .into_iter()
            .filter(|address| refused.contains(address))
            .collect();
        ensure!(touched.is_empty(), "refused, yet updated: {touched:?}");
        ensure!(!plan.imports().is_empty(), "no neighbour migrated");
        Ok(())
    })
}
