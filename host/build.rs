//! Build script that embeds the built-in rules from `components/dist` in the binary.
//!
//! Generates two Rust slices in `OUT_DIR`: `programs.rs` lists the WebAssembly programs
//! (`NAME.wasm`), and `components.rs` lists the components (`NAME.json`, with the compiled data in
//! `NAME.bin` if there is any). Adding a component therefore needs no change to the host.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;

const DIST: &str = "components/dist";

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed={DIST}");
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);

    let mut programs = String::new();
    for name in names_ending_in(".wasm")? {
        let wasm = include_call("include_bytes", &format!("{name}.wasm"));
        writeln!(programs, "({name:?}, {wasm}),")?;
    }
    fs::write(out_dir.join("programs.rs"), format!("&[\n{programs}]\n"))?;

    let mut components = String::new();
    for name in names_ending_in(".json")? {
        let record = include_call("include_str", &format!("{name}.json"));
        let data = format!("{name}.bin");
        let has_data = Path::new(DIST).join(&data).exists();
        let compiled = if has_data {
            include_call("include_bytes", &data)
        } else {
            "&[]".to_owned()
        };
        writeln!(
            components,
            "Component {{ name: {name:?}, record: {record}, compiled: {compiled} }},"
        )?;
    }
    fs::write(
        out_dir.join("components.rs"),
        format!("&[\n{components}]\n"),
    )?;
    Ok(())
}

/// Returns the sorted names of the files in `DIST` that have this suffix, without the suffix.
///
/// `terraform` is sorted first, so that the engine's own rules are listed and run first.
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

/// Returns the source code of a macro call, such as `include_str!(..)`, that embeds `file`.
fn include_call(macro_name: &str, file: &str) -> String {
    format!(r#"{macro_name}!(concat!(env!("CARGO_MANIFEST_DIR"), "/{DIST}/{file}"))"#)
}
