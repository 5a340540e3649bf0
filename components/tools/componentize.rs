//! The last step of `components/build.sh`: turns the compiled core modules into the files that
//! regraft embeds.
//!
//! The first argument is the folder of core modules. Each is wrapped as a WebAssembly component,
//! and each built-in component's description is recorded. The tool also writes the SDK's archive
//! and a digest of each part's sources. Any further arguments name core modules that are not part
//! of the product, and are only wrapped.

mod sdk;
mod sources;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use regraft::commands::author::componentize;
use regraft::rules::wit::knowledge::DataFile;
use regraft::rules::{Record, TABLE_PROGRAM, describe};

fn main() -> Result<()> {
    let folder = std::env::args_os().nth(1);
    let dist = PathBuf::from(folder.context("name the folder that holds the core modules")?);

    for file in std::env::args_os().skip(2) {
        wrap_in_place(Path::new(&file))?;
    }

    for program in sources::programs()? {
        wrap_in_place(&dist.join(format!("{program}.wasm")))?;
        // Skip the table program here. It has no rules until it is given a provider's table below.
        if program != TABLE_PROGRAM {
            record_component(&dist, &program, &program, Vec::new())?;
        }
    }

    for provider in sources::providers()? {
        let files = data_files(&provider)?;
        let is_crossplane_provider = files.iter().any(|file| file.path.ends_with("/kinds.txt"));
        let program = if is_crossplane_provider {
            "crossplane"
        } else {
            TABLE_PROGRAM
        };
        record_component(&dist, &provider, program, files)?;
    }

    for (name, digest) in sources::digests()? {
        fs::write(dist.join(format!("{name}.sha256")), digest + "\n")?;
    }
    Ok(fs::write(dist.join("sdk.txt"), sdk::archive()?)?)
}

/// Replaces a core module with its component.
fn wrap_in_place(file: &Path) -> Result<()> {
    Ok(fs::write(file, componentize(&fs::read(file)?)?)?)
}

/// Runs a program's `describe` on `files`, and writes the description to `NAME.json` and any
/// compiled data to `NAME.bin`.
fn record_component(dist: &Path, name: &str, program: &str, files: Vec<DataFile>) -> Result<()> {
    let wasm = fs::read(dist.join(format!("{program}.wasm")))?;
    let described =
        describe(wasm, files).with_context(|| format!("{name} cannot describe itself"))?;

    let record = Record {
        program: program.to_owned(),
        declarations: described.declarations,
    };
    fs::write(
        dist.join(format!("{name}.json")),
        serde_json::to_string(&record)? + "\n",
    )?;
    if !described.compiled.is_empty() {
        fs::write(dist.join(format!("{name}.bin")), described.compiled)?;
    }
    Ok(())
}

/// Reads a provider's folder. Within one release, entries apply in the order of the files' names.
fn data_files(provider: &str) -> Result<Vec<DataFile>> {
    let mut files = Vec::new();
    for (path, text) in sources::read_folder(&format!("providers/{provider}"))? {
        let path = path.trim_start_matches("providers/").to_owned();
        files.push(DataFile { path, text });
    }
    // Sort without the extension, so that `6.toml` comes before `6-minor.toml`.
    files.sort_by_key(|file| Path::new(&file.path).with_extension(""));
    Ok(files)
}
