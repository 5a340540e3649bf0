//! Many files in one text, each after a line that names it:
//!
//! ```text
//! Anything may stand above the first file.
//! -- main.tf --
//! module "db" { source = "./db" }
//! -- db/main.tf --
//! variable "size" {}
//! ```

use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path};

use anyhow::{Context, Result, ensure};

/// The text of each file, by its path.
pub type Files = BTreeMap<String, String>;

/// Splits an archive into the text above the first marker, and the files.
pub fn split(text: &str) -> (String, Files) {
    let mut preamble = String::new();
    let mut files = Files::new();

    let mut current = &mut preamble;
    for line in text.split_inclusive('\n') {
        match parse_marker(line) {
            Some(path) => current = files.entry(path.to_owned()).or_default(),
            None => current.push_str(line),
        }
    }
    (preamble, files)
}

/// Returns the path in a line such as `-- main.tf --`, or `None` for any other line.
pub(super) fn parse_marker(line: &str) -> Option<&str> {
    line.trim_end().strip_prefix("-- ")?.strip_suffix(" --")
}

/// Writes the files into a folder. Refuses a path that could lead out of it, or into `.git`.
pub(super) fn write(folder: &Path, files: &Files) -> Result<()> {
    for (name, text) in files {
        ensure!(
            Path::new(name).components().all(is_plain),
            "`{name}` must be a plain path, such as `prod/main.tf`"
        );
        let path = folder.join(name);
        write_with_folders(&path, text)
            .with_context(|| format!("Cannot write {}", path.display()))?;
    }
    Ok(())
}

fn is_plain(component: Component) -> bool {
    matches!(component, Component::Normal(name) if name != ".git")
}

fn write_with_folders(path: &Path, text: &str) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    std::fs::write(path, text)
}
