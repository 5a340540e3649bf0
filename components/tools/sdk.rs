//! The SDK as one text with `-- path --` markers, for `regraft rule new`. `cargo package` would leave its folder out.

use std::path::Path;

use anyhow::{Context, Result};

pub fn archive() -> Result<String> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let workspace: toml::Table = std::fs::read_to_string(top.join("Cargo.toml"))?.parse()?;
    let folder = top.join("components/sdk");
    let mut archive = String::new();
    for entry in ignore::WalkBuilder::new(&folder)
        .sort_by_file_name(Ord::cmp)
        .build()
    {
        let path = entry?.into_path();
        let name = path
            .strip_prefix(&folder)?
            .to_string_lossy()
            .replace('\\', "/");
        if !path.is_file() || name.starts_with("tests/") {
            continue;
        }
        archive += &format!("-- {name} --\n");
        for line in std::fs::read_to_string(&path)?.lines() {
            // The copy belongs to no workspace of ours.
            archive += &match line
                .strip_suffix(".workspace = true")
                .filter(|_| name == "Cargo.toml")
            {
                Some(key) => {
                    let value = workspace["workspace"]["package"].get(key);
                    format!(
                        "{key} = {}\n",
                        value.with_context(|| format!("the SDK cannot inherit `{key}`"))?
                    )
                }
                None => format!("{line}\n"),
            };
        }
    }
    Ok(archive + "-- LICENSE --\n" + &std::fs::read_to_string(top.join("LICENSE"))?)
}
