//! Code for Terraform 0.11 plans on a current engine after `fix`, with the values that 0.11.14
//! gave.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use regraft::model::schema::{Members, Schema, Shape};
use serde_json::Value;

use crate::harness::json::{items, text};
use crate::harness::{Case, Engine, Fixture};

on_both_engines!(upgrade);

/// A case that `fix` has upgraded in full.
struct UpgradedCase {
    name: String,
    /// Its `expect.json`, which has what 0.11.14 made of it.
    expected: Value,
}

fn upgrade(engine: Engine) -> Result<()> {
    Case::named("legacy", engine, |case| {
        let report = fix_twice(case)?;
        let upgraded = find_upgraded_cases(case, &report)?;
        ensure!(
            upgraded.len() > 50,
            "only {} cases were found",
            upgraded.len()
        );

        let plan = plan_all(case, engine, &upgraded)?;
        for UpgradedCase { name, expected } in upgraded {
            compare(&plan, &name, &expected).context(name)?;
        }
        Ok(())
    })
}

/// Runs `fix`, checks that a second run changes nothing, and returns the report of the first.
fn fix_twice(case: &Case) -> Result<Value> {
    let schema = schema_of(case, "provider \"null\" {}\n")?;
    let schema = schema.display().to_string();
    let flags = [
        "--to",
        "terraform@1.13",
        "--schema",
        &schema,
        "--format",
        "json",
    ];

    let output = case.regraft("fix", &flags)?.exits_with(&[1])?;
    let fixed = case.files()?;

    case.regraft("fix", &flags)?;
    ensure!(case.files()? == fixed, "a second `fix` changed files");
    Ok(serde_json::from_str(&output.stdout)?)
}

/// Checks that each case has no finding left, or else the one that it expects a person to mend.
/// Returns those of the first kind.
fn find_upgraded_cases(case: &Case, report: &Value) -> Result<Vec<UpgradedCase>> {
    let mut upgraded = Vec::new();
    for (path, json) in case.files()? {
        let Some(name) = path.strip_suffix("/expect.json") else {
            continue;
        };
        let expected: Value = serde_json::from_str(&json)?;
        let left: Vec<_> = items(&report["findings"])
            .filter(|finding| Path::new(text(&finding["path"])).starts_with(name))
            .collect();

        if expected["person"].is_null() {
            ensure!(
                left.is_empty(),
                "{name} has findings after `fix`: {left:#?}"
            );
            let name = name.to_owned();
            upgraded.push(UpgradedCase { name, expected });
        } else {
            let asks_a_person = left.iter().any(|finding| {
                finding["rule"] == expected["person"] && finding["fix"]["status"] == "manual"
            });
            ensure!(asks_a_person, "{name} is not left to a person: {left:#?}");
        }
    }
    Ok(upgraded)
}

/// Plans one root that calls every case, as an engine run for each would take minutes.
fn plan_all(case: &Case, engine: Engine, upgraded: &[UpgradedCase]) -> Result<Value> {
    let mut calls = String::new();
    for UpgradedCase { name, expected } in upgraded {
        writeln!(calls, "module \"{name}\" {{ source = \"./{name}\" }}")?;
        if !expected["o"].is_null() {
            writeln!(calls, "output \"{name}\" {{ value = module.{name}.o }}")?;
        }
    }
    case.write("main.tf", &calls)?;

    // The cases are kept as text, which cannot hold these bytes.
    fs::write(case.path("bundle.zip"), b"PK\x03\x04\xff\xfe\x00\x80")?;
    if let Engine::OpenTofu = engine {
        // Its releases are numbered apart from Terraform's.
        let path = "terraform-as-attribute/main.tf";
        case.write(path, &case.read(path)?.replace(">= 1.13", ">= 1.11"))?;
    }

    let root = case.root(".");
    root.run(&["init"])?.success()?;
    Ok(root.plan()?.json)
}

/// Compares a case's part of the plan with what it expects.
fn compare(plan: &Value, name: &str, expected: &Value) -> Result<()> {
    let prefix = format!("module.{name}.");
    let added: Vec<_> = items(&plan["resource_changes"])
        .filter(|change| text(&change["address"]).starts_with(&prefix))
        .collect();
    ensure!(
        added.len() == expected["add"],
        "it adds {}, and not {}",
        added.len(),
        expected["add"]
    );

    let output = as_strings(&plan["output_changes"][name]["after"]);
    ensure!(
        output == expected["o"],
        "its output is {output}, and not {}",
        expected["o"]
    );

    for (argument, value) in expected["r"].as_object().into_iter().flatten() {
        let planned = &added
            .iter()
            .find(|resource| resource["name"] == "r")
            .context("no resource `r`")?["change"]["after"];
        ensure!(
            planned[argument] == *value,
            "`{argument}` is {}, and not {value}",
            planned[argument]
        );
    }
    Ok(())
}

/// 0.11 kept every number as a string.
fn as_strings(value: &Value) -> Value {
    match value {
        Value::Number(number) => number.to_string().into(),
        Value::Array(items) => items.iter().map(as_strings).collect(),
        Value::Object(entries) => entries
            .iter()
            .map(|(key, value)| (key.clone(), as_strings(value)))
            .collect(),
        other => other.clone(),
    }
}

/// Runs `providers schema -json` on this code, beside the repository.
fn schema_of(case: &Case, code: &str) -> Result<PathBuf> {
    case.write("../schema/main.tf", code)?;
    case.run_engine("../schema", &["init"])?.success()?;
    let file = case.path("../schema.json");
    fs::write(
        &file,
        case.run_engine("../schema", &["providers", "schema", "-json"])?
            .success()?
            .stdout,
    )?;
    Ok(file)
}

/// `UPDATE_EXPECT=1` rewrites the table.
#[test]
fn the_built_in_schema_is_the_provider_s() -> Result<()> {
    Case::with(Fixture::load(&[])?, Engine::Terraform, |case| {
        let file = schema_of(case, &case.read("versions.tf")?)?;
        let schemas = Schema::parse_all(&regraft::workspace::json::read(&file)?)?;
        let table: String = schemas
            .iter()
            .flat_map(|schema| &schema.blocks)
            .map(line)
            .collect();
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("components/kubernetes/schema.txt");
        if env::var_os("UPDATE_EXPECT").is_some() {
            fs::write(&path, &table)?;
        }
        ensure!(
            fs::read_to_string(&path)? == table,
            "{} is not what the provider gives",
            path.display()
        );
        Ok(())
    })
}

fn line(members: &Members) -> String {
    let word = |(name, shape): &(String, Shape)| match shape {
        Shape::Block(index) => format!("{name}{{{index}}}"),
        Shape::Objects(index) => format!("{name}[{index}]"),
        Shape::TextMap => format!("{name}="),
        Shape::Collection | Shape::Plain => name.clone(),
    };
    members.iter().map(word).collect::<Vec<_>>().join(" ") + "\n"
}
