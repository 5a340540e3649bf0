//! What follows a patch: judging its plan, the state route, published modules, cleanup and the way
//! back.

use anyhow::{Result, ensure};

use crate::harness::migration::{fix, roll_out};
use crate::harness::{Case, Engine, Fixture, Plan, Root};

on_both_engines!(
    verify,
    state_route,
    ids_from_state,
    published_module,
    way_back,
    every_stub_is_valid
);

const STATE_ROUTE: [&str; 3] = ["--unsafe", "--set", "terraform.route=state"];

/// `words` is empty for a plan that must pass.
fn judge(root: &Root, plan: &Plan, words: &str) -> Result<()> {
    let output = root
        .verify(plan)?
        .exits_with(&[i32::from(!words.is_empty())])?;
    ensure!(
        output.stdout.contains(words),
        "the verdict lacks `{words}`:\n{}",
        output.transcript
    );
    ensure!(
        !output.transcript.contains("correct horse"),
        "the verdict shows a secret:\n{}",
        output.transcript
    );
    Ok(())
}

/// The text without its top-level blocks of one kind.
fn without(text: &str, kind: &str) -> String {
    text.split_inclusive("\n}\n")
        .filter(|block| !block.contains(&format!("\n{kind} {{")))
        .collect()
}

fn verify(engine: Engine) -> Result<()> {
    Case::named("rollout", engine, |case| {
        case.stage("frozen")?;
        let root = case.root(".");
        root.deploy()?;
        fix(case, &["--unsafe"])?;
        judge(&root, &root.plan()?, "")?;

        let blocks = case.read("regraft_migrations.tf")?;
        let variants = [
            (String::new(), "would be destroyed"),
            (without(&blocks, "removed"), "would be destroyed"),
            (without(&blocks, "import"), "forgotten but not imported"),
            (
                blocks.replace("-first\"", "-second\""),
                "another object's id",
            ),
        ];
        for (text, words) in variants {
            case.write("regraft_migrations.tf", &text)?;
            judge(&root, &root.plan()?, words)?;
        }

        let by_hand = r#"removed {
  from = kubernetes_secret.frozen
  lifecycle {
    destroy = false
  }
}
import {
  to = kubernetes_secret_v1.frozen
  id = "default/lab-frozen"
}
"#;
        case.write("regraft_migrations.tf", &blocks)?;
        case.write(
            "frozen.tf",
            &(case
                .read("frozen.tf")?
                .replace("kubernetes_secret", "kubernetes_secret_v1")
                + by_hand),
        )?;
        judge(
            &root,
            &root.plan()?,
            "kubernetes_secret_v1.frozen would be replaced",
        )
    })
}

fn clean_up(case: &Case, root: &Root) -> Result<()> {
    case.regraft("cleanup", &["--state", ".=terraform.tfstate"])?
        .success()?;
    let left: Vec<_> = case
        .files()?
        .into_keys()
        .filter(|path| path.contains("regraft"))
        .collect();
    ensure!(left.is_empty(), "cleanup left {left:?}");

    root.assert_settled()
}

fn state_route(engine: Engine) -> Result<()> {
    Case::named("state-route", engine, |case| {
        let root = case.root(".");
        let deployed = root.deploy()?;
        fix(case, &STATE_ROUTE)?;
        let forgotten = root.run(&["plan"])?.exits_with(&[1])?;
        ensure!(
            forgotten.transcript.contains("prevent_destroy"),
            "the stubs must fail the plan:\n{}",
            forgotten.transcript
        );

        case.regraft("cleanup", &["--state", ".=terraform.tfstate"])?
            .exits_with(&[1])?;

        // The script ends with a plan that must be empty, and may be run again.
        let script = case.regraft("state", &["script"])?.success()?.stdout;
        case.run_script(&script)?.success()?;
        case.run_script(&script)?.success()?;
        root.state()?.assert_same_objects(&deployed)?;
        root.state()?.assert_unversioned(&[])?;
        clean_up(case, &root)
    })
}

#[test]
fn state_route_on_terraform_1_5() -> Result<()> {
    state_route(Engine::OldTerraform)
}

fn ids_from_state(engine: Engine) -> Result<()> {
    Case::named("state-route", engine, |case| {
        let root = case.root(".");
        let deployed = root.deploy()?;
        fix(case, &["--unsafe", "--state", ".=terraform.tfstate"])?;
        roll_out(
            &root,
            &deployed,
            &["kubernetes_secret.frozen", "kubernetes_secret.watched"],
        )
        .map(drop)
    })
}

fn published_module(engine: Engine) -> Result<()> {
    Case::named("published", engine, |case| {
        let release = |tag: &str| {
            let git = "git -c user.name=lab -c user.email=lab@example.test";
            case.run_script(&format!(
                "cd ../module && git init -q && git add -A && {git} commit -qm . && git tag {tag}"
            ))?
            .success()
        };
        let consume = |root: &str, name: &str, tag: &str| {
            let source = format!(
                "git::file://{}?ref={tag}",
                case.path("").with_file_name("module").display()
            );
            let call = format!(
                r#"module "worker" {{
  source   = "{source}"
  for_each = toset(["a", "b"])

  name = "{name}-${{each.key}}"
}}
"#
            );
            // The harness would take `lab-` in the temporary folder's name for an object's.
            std::fs::write(case.path(&format!("{root}/main.tf")), call)
        };
        release("v1.0.0")?;
        consume(".", "old", "v1.0.0")?;
        let existing = case.root(".");
        let deployed = existing.deploy()?;
        let base = case.commit()?;

        case.regraft("fix", &["--unsafe", "../module"])?.success()?;
        ensure!(
            case.read("../module/regraft_upgrade.md")?
                .contains("major version"),
            "no upgrade note"
        );

        release("v2.0.0")?;
        consume(".", "old", "v2.0.0")?;
        existing.run(&["init"])?.success()?;
        case.check(&["--base", &base])?
            .assert_fixable_error("terraform/missing-import")?;
        fix(case, &["--base", &base])?;
        roll_out(&existing, &deployed, &[])?;

        case.write("new/versions.tf", &case.read("versions.tf")?)?;
        consume("new", "new", "v2.0.0")?;
        case.root("new").deploy()?.assert_unversioned(&[])
    })
}

fn way_back(engine: Engine) -> Result<()> {
    Case::named("rollout", engine, |case| {
        let root = case.root(".");
        let deployed = root.deploy()?;
        case.commit()?;
        fix(case, &["--unsafe"])?;
        roll_out(&root, &deployed, &[])?;
        let migrated = case.commit()?;

        case.run_script("git revert --no-commit HEAD")?.success()?;
        case.check(&["--base", &migrated])?
            .assert_fixable_error("terraform/lost-state")?;
        fix(case, &["--unsafe", "--base", &migrated])?;
        let plan = root.plan()?;
        judge(&root, &plan, "")?;
        let state = root.apply(&plan)?;
        state.assert_same_objects(&deployed)?;
        state.assert_unversioned(&[
            "kubernetes_config_map.first",
            "kubernetes_config_map.second",
            "kubernetes_secret.this",
        ])?;
        clean_up(case, &root)?;
        case.commit()?;

        // Forward again, and then from nothing.
        fix(case, &["--unsafe"])?;
        roll_out(&root, &deployed, &[])?;
        clean_up(case, &root)?;
        root.run(&["destroy", "-auto-approve"])?.success()?;
        root.deploy()?.assert_unversioned(&[])
    })
}

/// The engine validates a stub although it has no instances.
fn every_stub_is_valid(engine: Engine) -> Result<()> {
    let rows = include_str!("../cli/kubernetes-types.tsv")
        .lines()
        .map(|line| line.split('\t').collect::<Vec<_>>());
    let rewritable: Vec<_> = rows
        .filter(|row| row[0] == "resource" && row[3] != "-" && row[1] != "kubernetes_ingress")
        .collect();
    let mut fixture = Fixture::load(&[])?;
    let block = |(index, row): (usize, &Vec<&str>)| {
        format!("resource \"{}\" \"r{index}\" {{\n}}\n", row[1])
    };
    fixture.add(
        "main.tf".into(),
        rewritable.iter().enumerate().map(block).collect(),
    );
    Case::with(fixture, engine, |case| {
        fix(case, &STATE_ROUTE)?;
        ensure!(
            case.read("regraft_migrations.tf")?
                .matches("prevent_destroy")
                .count()
                == rewritable.len(),
            "a stub is missing"
        );

        case.write("main.tf", "")?;
        case.root(".").run(&["init"])?.success()?;
        case.root(".").run(&["validate"])?.success().map(drop)
    })
}
