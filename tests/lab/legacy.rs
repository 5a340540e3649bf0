//! Code for Terraform 0.11 plans on a current engine after `fix`, with the values that 0.11.14
//! gave.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use regraft::model::schema::{Members, Schema, Shape};
use serde_json::Value;

use crate::harness::{Case, Engine, Fixture};

on_both_engines!(upgrade);

fn upgrade(engine: Engine) -> Result<()> {
    Case::named("legacy", engine, |case| {
        let schema = schema_of(case, "provider \"null\" {}\n")?
            .display()
            .to_string();
        let flags = [
            "--to",
            "terraform@1.13",
            "--schema",
            &schema,
            "--format",
            "json",
        ];
        let report: Value =
            serde_json::from_str(&case.regraft("fix", &flags)?.exits_with(&[1])?.stdout)?;
        let fixed = case.files()?;
        case.regraft("fix", &flags)?;
        ensure!(case.files()? == fixed, "a second `fix` changed files");

        // One root calls every case, as an engine run for each would take minutes.
        let mut planned = Vec::new();
        let mut calls = String::new();
        for (name, text) in fixed
            .iter()
            .filter_map(|(path, text)| Some((path.strip_suffix("/expect.json")?, text)))
        {
            let expected: Value = serde_json::from_str(text)?;
            let here = |finding: &&Value| {
                finding["path"]
                    .as_str()
                    .is_some_and(|path| Path::new(path).starts_with(name))
            };
            let left: Vec<_> = items(&report["findings"]).filter(here).collect();
            if !expected["person"].is_null() {
                let asked = left.iter().any(|finding| {
                    finding["rule"] == expected["person"] && finding["fix"]["status"] == "manual"
                });
                ensure!(asked, "{name} is not left to a person: {left:#?}");

                continue;
            }
            ensure!(
                left.is_empty(),
                "{name} has findings after `fix`: {left:#?}"
            );

            writeln!(calls, "module \"{name}\" {{ source = \"./{name}\" }}")?;
            if !expected["o"].is_null() {
                writeln!(calls, "output \"{name}\" {{ value = module.{name}.o }}")?;
            }
            planned.push((name, expected));
        }

        ensure!(
            planned.len() > 50,
            "only {} cases were found",
            planned.len()
        );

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
        let plan = root.plan()?.json;
        planned.iter().try_for_each(|(name, expected)| {
            compare(&plan, name, expected).context((*name).to_owned())
        })
    })
}

fn compare(plan: &Value, name: &str, expected: &Value) -> Result<()> {
    let prefix = format!("module.{name}.");
    let own = |change: &&Value| {
        change["address"]
            .as_str()
            .is_some_and(|path| path.starts_with(&prefix))
    };
    let added: Vec<_> = items(&plan["resource_changes"]).filter(own).collect();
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

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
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
