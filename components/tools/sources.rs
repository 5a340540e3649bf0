//! Lists the sources of each program (a crate in `components/`) and of each provider's data, and
//! computes their digests.
//!
//! The digests are stored with the built components, to detect a stale build. Each part has its own
//! digest, so that two branches which change different parts do not conflict.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use sha2::{Digest, Sha256};

const REPOSITORY_ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The folders that every program is built from, in addition to its own.
const SHARED_SOURCES: [&str; 3] = ["components/sdk", "components/shared", "wit"];

/// Returns the names of the crates in `components/`, except the SDK.
pub fn programs() -> Result<Vec<String>> {
    let mut names = folders_in("components")?;
    names.retain(|name| {
        name != "sdk"
            && Path::new(REPOSITORY_ROOT)
                .join(format!("components/{name}/Cargo.toml"))
                .exists()
    });
    Ok(names)
}

pub fn providers() -> Result<Vec<String>> {
    folders_in("providers")
}

/// Returns the digest of each program and provider, by its name.
pub fn digests() -> Result<BTreeMap<String, String>> {
    let mut digests = BTreeMap::new();
    for program in programs()? {
        let own_folder = format!("components/{program}");
        digests.insert(
            program,
            digest(&[&SHARED_SOURCES[..], &[&own_folder]].concat())?,
        );
    }
    for provider in providers()? {
        let own_folder = format!("providers/{provider}");
        digests.insert(provider, digest(&[&own_folder])?);
    }
    Ok(digests)
}

/// Returns the text of each file below a folder, by its path from the top of the repository.
pub fn read_folder(folder: &str) -> Result<BTreeMap<String, String>> {
    let mut files = BTreeMap::new();
    for entry in ignore::Walk::new(Path::new(REPOSITORY_ROOT).join(folder)) {
        let file = entry?.into_path();
        if file.is_file() {
            let path = file
                .strip_prefix(REPOSITORY_ROOT)?
                .to_string_lossy()
                .replace('\\', "/");
            files.insert(path, std::fs::read_to_string(&file)?.replace("\r\n", "\n"));
        }
    }
    Ok(files)
}

/// Returns the SHA-256 of the paths and contents of all files in `folders`, in hexadecimal.
fn digest(folders: &[&str]) -> Result<String> {
    let mut hasher = Sha256::new();
    for folder in folders {
        for (path, text) in read_folder(folder)? {
            hasher.update(format!("{path}\0{text}\0"));
        }
    }
    Ok(hasher
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect())
}

fn folders_in(folder: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in std::fs::read_dir(Path::new(REPOSITORY_ROOT).join(folder))? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    names.sort();
    Ok(names)
}
