//! Lists the built-in components from `components/dist`, so that a new one needs no edit in the host.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> anyhow::Result<()> {
    println!("cargo::rerun-if-changed=components/dist");
    let mut names = Vec::new();
    for entry in fs::read_dir("components/dist")? {
        let file = entry?.file_name();
        names.extend(
            file.to_str()
                .and_then(|it| it.strip_suffix(".json"))
                .map(str::to_owned),
        );
    }
    // The engine's own rules come first, in every listing and in each directory.
    names.sort_by_key(|name| (name != "terraform", name.clone()));
    let mut list = String::from("&[\n");
    for name in names {
        writeln!(list, "    built_in!({name:?}),")?;
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    Ok(fs::write(out.join("built_in.rs"), list + "]\n")?)
}
