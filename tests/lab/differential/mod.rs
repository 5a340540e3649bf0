//! The differential test of lifting: regraft derives each id from the code, and the engine from a
//! real deployment.

mod expression;
mod module;
mod scope;
mod tree;
mod variable;

use std::env;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::harness::migration::fix;
use crate::harness::{Case, Engine};
use tree::Tree;

const DEFAULT_TREES: u64 = 12;
const MAX_REFUSED_PERCENT: f64 = 5.0;

/// What became of the resources of one or more trees.
#[derive(Default)]
struct Outcome {
    resources: usize,
    imported_objects: usize,
    /// One line for each resource that kept its type.
    refusals: Vec<String>,
}

impl Outcome {
    fn add(&mut self, other: &Outcome) {
        self.resources += other.resources;
        self.imported_objects += other.imported_objects;
        self.refusals.extend_from_slice(&other.refusals);
    }
}

#[test]
fn generated_module_trees() -> Result<()> {
    let first = setting("REGRAFT_FIRST_SEED", 0)?;
    let seeds = first..first + setting("REGRAFT_TREES", DEFAULT_TREES)?;
    ensure!(!seeds.is_empty(), "REGRAFT_TREES must be at least 1");

    // The provider limits its own request rate, so a tree spends much of its time waiting.
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(3 * std::thread::available_parallelism()?.get())
        .build()?;
    let results: Vec<_> = pool.install(|| seeds.clone().par_bridge().map(try_seed).collect());

    let mut total = Outcome::default();
    let mut failed = Vec::new();
    for result in &results {
        match result {
            Ok(outcome) => total.add(outcome),
            Err(seed) => failed.push(seed),
        }
    }
    total.refusals.sort();
    failed.sort();

    for refusal in &total.refusals {
        println!("{refusal}");
    }
    let percent = 100.0 * total.refusals.len() as f64 / total.resources.max(1) as f64;
    println!(
        "seeds {seeds:?}: {} trees passed, {} objects imported, {} of {} resources refused \
         ({percent:.1}%)",
        results.len() - failed.len(),
        total.imported_objects,
        total.refusals.len(),
        total.resources,
    );

    ensure!(
        failed.is_empty(),
        "failed seeds: {failed:?}; run one with REGRAFT_FIRST_SEED=N REGRAFT_TREES=1"
    );
    ensure!(
        percent < MAX_REFUSED_PERCENT,
        "{percent:.1}% of the resources were refused"
    );
    Ok(())
}

/// Reads a number from an environment variable.
fn setting(name: &str, default: u64) -> Result<u64> {
    let Ok(value) = env::var(name) else {
        return Ok(default);
    };
    value
        .parse()
        .with_context(|| format!("{name}={value} is no number"))
}

/// Runs the tree of a seed. If that fails, prints the cause at once and returns the seed.
fn try_seed(seed: u64) -> Result<Outcome, u64> {
    run_tree(seed).map_err(|error| {
        eprintln!("seed {seed} failed: {error:#}\n");
        seed
    })
}

/// Deploys the tree of a seed, fixes it, and checks that each root's plan carries every object.
fn run_tree(seed: u64) -> Result<Outcome> {
    let engine = if seed.is_multiple_of(2) {
        Engine::Terraform
    } else {
        Engine::OpenTofu
    };
    let Tree { fixture, roots } = Tree::generate(seed);
    Case::with(fixture, engine, |case| {
        // Formatted input lets `fix` be held to formatted output.
        case.run_engine(".", &["fmt", "-recursive"])?.success()?;
        case.commit()?;
        let resources = unversioned_resources(case)?.len();

        let mut deployments = Vec::new();
        for (index, (dir, values)) in roots.iter().enumerate() {
            // Outside the repository: regraft sees only the other values, in `terraform.tfvars`.
            let file = format!("../deployed-{index}.tfvars");
            case.write(&file, values)?;
            let root = case
                .root(dir)
                .with(&format!("-var-file={}", case.path(&file).display()));
            let deployed = root
                .deploy()
                .context("the generated code does not deploy")?;
            deployments.push((deployed, root));
        }

        fix(case, &[])?;
        let mut imported_objects = 0;
        for (deployed, root) in &deployments {
            // Nothing has touched the objects since the apply, and an import reads its object
            // regardless.
            let plan = root.with("-refresh=false").plan()?;
            plan.assert_carries(deployed)?;
            imported_objects += plan.imports().len();
        }

        Ok(Outcome {
            resources,
            imported_objects,
            refusals: refusals(case, seed)?,
        })
    })
}

/// Each resource that `fix` left must have a reason in the report.
fn refusals(case: &Case, seed: u64) -> Result<Vec<String>> {
    let left = unversioned_resources(case)?;
    if left.is_empty() {
        return Ok(Vec::new());
    }

    let report = case.check(&[])?;
    let mut lines = Vec::new();
    for (path, address) in &left {
        let reason = report.refusal(path, address)?;
        lines.push(format!("seed {seed}: {address} in {path}: {reason}"));
    }
    Ok(lines)
}

/// The file and address of each Kubernetes resource block that has no `_v1` type.
fn unversioned_resources(case: &Case) -> Result<Vec<(String, String)>> {
    let mut found = Vec::new();
    for (path, text) in case.files()? {
        for line in text.lines() {
            if let ["resource ", kind, _, name, _] = line.split('"').collect::<Vec<_>>()[..]
                && kind.starts_with("kubernetes_")
                && !kind.ends_with("_v1")
            {
                found.push((path.clone(), format!("{kind}.{name}")));
            }
        }
    }
    Ok(found)
}
