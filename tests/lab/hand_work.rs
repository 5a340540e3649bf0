//! Migrations that someone began by hand, and that `fix` must complete.

use anyhow::{Result, ensure};

use crate::harness::migration::{fix, roll_out};
use crate::harness::{Case, Engine};

on_both_engines!(
    moved_across_types,
    retyped_with_no_blocks,
    retyped_with_removed_only,
    retyped_with_import_only
);

fn moved_across_types(engine: Engine) -> Result<()> {
    Case::named("unsupported-move", engine, |case| {
        let root = case.root(".");
        let deployed = root.deploy()?;
        case.stage("moved")?;
        case.check(&[])?
            .assert_fixable_error("kubernetes/unsupported-move")?;
        fix(case, &[])?;
        roll_out(&root, &deployed, &[]).map(drop)
    })
}

fn retyped_with_no_blocks(engine: Engine) -> Result<()> {
    completes(engine, &["retyped"])
}

fn retyped_with_removed_only(engine: Engine) -> Result<()> {
    completes(engine, &["retyped", "removed"])
}

fn retyped_with_import_only(engine: Engine) -> Result<()> {
    completes(engine, &["retyped", "import"])
}

fn completes(engine: Engine, stages: &[&str]) -> Result<()> {
    Case::named("lost-state", engine, |case| {
        let root = case.root(".");
        let deployed = root.deploy()?;
        let base = case.commit()?;
        for stage in stages.iter() {
            case.stage(stage)?;
        }

        case.commit()?;
        case.check(&["--base", &base])?
            .assert_fixable_error("terraform/lost-state")?;
        fix(case, &["--base", &base])?;

        // An engine may put up with a repeated block, so count them: one pair for each of the three
        // resources.
        let code: String = case.files()?.into_values().collect();
        for header in ["removed {", "import {"] {
            let count = code.lines().filter(|line| *line == header).count();
            ensure!(count == 3, "expected 3 of `{header}`, found {count}");
        }

        roll_out(&root, &deployed, &[]).map(drop)
    })
}
