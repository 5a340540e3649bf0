//! The last step of `components/build.sh`: wraps each core module in a folder as a component, and records what it says
//! about itself. It adds the SDK's archive and the sources' digest.

mod sdk;
mod sources;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let folder = PathBuf::from(
        std::env::args_os()
            .nth(1)
            .context("name the folder that holds the core modules")?,
    );
    for entry in fs::read_dir(&folder)?.collect::<Vec<_>>() {
        let path = entry?.path();
        let component = regraft::commands::author::componentize(&fs::read(&path)?)?;
        fs::write(&path, &component)?;
        // It describes whichever TOML rule it is given, and the host lists only components with a description.
        if path.ends_with("toml.wasm") {
            continue;
        }
        let description = regraft::rules::describe(component)
            .with_context(|| format!("{} cannot describe itself", path.display()))?;
        fs::write(
            path.with_extension("json"),
            serde_json::to_string(&description)? + "\n",
        )?;
    }
    fs::write(folder.join("sdk.txt"), sdk::archive()?)?;
    Ok(fs::write(
        folder.join("sources.sha256"),
        sources::digest()? + "\n",
    )?)
}
