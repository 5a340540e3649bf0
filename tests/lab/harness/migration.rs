//! The usual course of a migration, with the promises that hold at each step.

use anyhow::{Result, ensure};

use super::{Case, Plan, Root, State};

/// Runs `fix`, which must change something, keep formatted code formatted, and have nothing to do a
/// second time.
pub fn fix(case: &Case, flags: &[&str]) -> Result<()> {
    let original = case.files()?;
    let unformatted = case.unformatted()?;
    let output = case.regraft("fix", flags)?.success()?;
    let fixed = case.files()?;
    ensure!(
        fixed != original,
        "`fix` changed nothing:\n{}",
        output.transcript
    );

    let spoiled = &case.unformatted()? - &unformatted;
    ensure!(
        spoiled.is_empty(),
        "`fix` wrote what `fmt -check` rejects: {spoiled:?}"
    );

    let output = case.regraft("fix", flags)?.success()?;
    ensure!(
        case.files()? == fixed,
        "a second `fix` changed files:\n{}",
        output.transcript
    );
    Ok(())
}

/// Plans and applies the fixed code. `verify` must pass it, every object must survive, and the next
/// plan must be empty. Only the `refused` resources may stay at an unversioned type.
pub fn roll_out(root: &Root, deployed: &State, refused: &[&str]) -> Result<Plan> {
    let plan = root.plan()?;
    plan.assert_carries(deployed)?;
    root.verify(&plan)?.success()?;
    let state = root.apply(&plan)?;
    state.assert_same_objects(deployed)?;
    state.assert_unversioned(refused)?;
    root.assert_settled()?;
    Ok(plan)
}

/// Deploys the root, fixes the repository and rolls that out, with nothing refused.
pub fn migrate(case: &Case, root: &Root) -> Result<Plan> {
    let deployed = root.deploy()?;
    fix(case, &[])?;
    roll_out(root, &deployed, &[])
}
