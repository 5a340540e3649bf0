//! An `import` fails where its object does not exist yet, so the fixed code needs a way to turn it
//! off.

use anyhow::{Result, ensure};

use crate::harness::migration::{fix, roll_out};
use crate::harness::{Case, Engine, Root};

on_both_engines!(import_switch, module_tests_still_pass);

fn import_switch(engine: Engine) -> Result<()> {
    Case::named("import-switch", engine, |case| {
        let root = case.root(".");
        let deployed = root.deploy()?;
        fix(case, &["--set", "terraform.import-switch=true"])?;
        roll_out(&root, &deployed, &[])?;

        root.run(&["workspace", "new", "fresh"])?.success()?;
        let unswitched = root.run(&["plan"])?.exits_with(&[1])?.transcript;
        ensure!(
            unswitched.contains("Cannot import non-existent remote object"),
            "{unswitched}"
        );

        let fresh = root.with("-var=regraft_import=false").deploy()?;
        fresh.assert_unversioned(&[])?;
        ensure!(
            fresh.objects().len() == deployed.objects().len(),
            "built {:#?}",
            fresh.objects()
        );

        // The switch is needed for the first apply only.
        root.assert_settled()
    })
}

fn module_tests_still_pass(engine: Engine) -> Result<()> {
    Case::named("module-tests", engine, |case| {
        let root = case.root(".");
        let deployed = root.deploy()?;
        assert_tests_pass(&root)?;

        fix(case, &[])?;
        assert_tests_pass(&root)?;

        roll_out(&root, &deployed, &[]).map(drop)
    })
}

fn assert_tests_pass(root: &Root) -> Result<()> {
    let output = root.run(&["test"])?.success()?;
    ensure!(
        output.stdout.contains("3 passed, 0 failed"),
        "{}",
        output.transcript
    );
    Ok(())
}
