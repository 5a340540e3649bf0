//! The Crossplane fixtures, judged by the real CRDs on the real API server. No controller and no
//! function runs.

mod in_place;
mod kcl;
mod last_step;
mod namespaced;
mod render;
mod server;

use std::path::Path;

use anyhow::{Context, Result};
use regraft::commands::author;
use serde_json::Value;

use crate::harness::json::{items, text};
use crate::harness::{Case, Engine, Fixture, Lab};

/// Runs `test` on the objects of `tests/fixtures/crossplane/NAME.txt`, before and after `fix`.
fn converted(name: &str, test: impl FnOnce(&Case, &[Value], &[Value]) -> Result<()>) -> Result<()> {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/crossplane/{name}.txt"));
    let fixture = author::Fixture::read(&path)?;
    let flags: Vec<&str> = fixture.flag_words().iter().map(String::as_str).collect();

    let files = Fixture::from_files(fixture.files());
    Case::with(files, Engine::Terraform, |case| {
        let before = objects(case)?;
        case.regraft("fix", &flags)?.exits_with(&[0, 1])?;
        test(case, &before, &objects(case)?)
    })
}

/// Reads the objects of every manifest in the repository.
fn objects(case: &Case) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for (path, text) in case.files()? {
        if text.contains("apiVersion:") {
            objects.extend(read(case, &path)?);
        }
    }
    Ok(objects)
}

/// Reads the objects of one file with kubectl, so that the test does not rest on regraft's parser.
fn read(case: &Case, path: &str) -> Result<Vec<Value>> {
    let arguments = [
        "patch",
        "--local",
        "--type=merge",
        "--patch={}",
        "--output=json",
        "--filename",
        path,
    ];
    let printed = case
        .run(&Lab::get()?.program("kubectl"), ".", &arguments)?
        .success()?
        .stdout;
    Ok(serde_json::Deserializer::from_str(&printed)
        .into_iter()
        .collect::<Result<_, _>>()?)
}

fn named<'o>(objects: &'o [Value], kind: &str, name: &str) -> Result<&'o Value> {
    let found = objects
        .iter()
        .find(|object| object["kind"] == kind && object["metadata"]["name"] == name);
    found.with_context(|| format!("there is no {kind} named {name}"))
}
