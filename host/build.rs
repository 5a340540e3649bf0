//! Lists the programs and components in `components/dist`, so that a new one needs no edit here.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;

const DIST: &str = "components/dist";

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed={DIST}");
    let out = PathBuf::from(env::var("OUT_DIR")?);

    let mut programs = String::new();
    for name in names_ending_in(".wasm")? {
        let wasm = embedded("include_bytes", &format!("{name}.wasm"));
        writeln!(programs, "({name:?}, {wasm}),")?;
    }
    fs::write(out.join("programs.rs"), format!("&[\n{programs}]\n"))?;

    let mut components = String::new();
    for name in names_ending_in(".json")? {
        let record = embedded("include_str", &format!("{name}.json"));
        let data = format!("{name}.bin");
        let has_data = Path::new(DIST).join(&data).exists();
        let compiled = if has_data {
            embedded("include_bytes", &data)
        } else {
            "&[]".to_owned()
        };
        writeln!(
            components,
            "Component {{ name: {name:?}, record: {record}, compiled: {compiled} }},"
        )?;
    }
    fs::write(out.join("components.rs"), format!("&[\n{components}]\n"))?;
    Ok(())
}

/// The engine's own rules come first, in every listing and in each directory.
fn names_ending_in(ending: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(DIST)? {
        let file = entry?.file_name();
        if let Some(name) = file.to_string_lossy().strip_suffix(ending) {
            names.push(name.to_owned());
        }
    }
    names.sort_by_key(|name| (name != "terraform", name.clone()));
    Ok(names)
}

/// Writes the call of a macro that embeds one file.
fn embedded(macro_name: &str, file: &str) -> String {
    format!(r#"{macro_name}!(concat!(env!("CARGO_MANIFEST_DIR"), "/{DIST}/{file}"))"#)
}
