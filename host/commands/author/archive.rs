//! Many files in one text, each after a line that names it:
//!
//! ```text
//! Anything may stand above the first file.
//! -- main.tf --
//! module "db" { source = "./db" }
//! -- db/main.tf --
//! variable "size" {}
//! ```
//!
//! A marker such as `-- prod/main.tf -> ../main.tf --` makes a symbolic link.

use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path};

use anyhow::{Context, Result, ensure};

/// The text of each file, by its path.
pub type Files = BTreeMap<String, String>;

/// Stands between the path of a link and its target.
const LINK_ARROW: &str = " -> ";

/// The parts of an archive.
pub struct Archive {
    /// The text above the first marker.
    pub preamble: String,
    pub files: Files,
}

/// Splits an archive into its parts.
pub fn split(text: &str) -> Archive {
    let mut preamble = String::new();
    let mut files = Files::new();

    let mut current = &mut preamble;
    for line in text.split_inclusive('\n') {
        match parse_marker(line) {
            Some(path) => current = files.entry(path.to_owned()).or_default(),
            None => current.push_str(line),
        }
    }
    Archive { preamble, files }
}

/// Returns the path in a line such as `-- main.tf --`, or `None` for any other line.
pub(super) fn parse_marker(line: &str) -> Option<&str> {
    line.trim_end().strip_prefix("-- ")?.strip_suffix(" --")
}

/// Returns whether the name in a marker is that of a link.
pub fn is_link(name: &str) -> bool {
    name.contains(LINK_ARROW)
}

/// Writes the files into a folder. Refuses a path that could lead out of it, or into `.git`.
pub(super) fn write(folder: &Path, files: &Files) -> Result<()> {
    for (name, text) in files {
        let (name, link_target) = match name.split_once(LINK_ARROW) {
            Some((link, target)) => (link, Some(target)),
            None => (name.as_str(), None),
        };

        let path = folder.join(name);
        let mut below_folder = path.ancestors().take_while(|above| *above != folder);
        ensure!(
            Path::new(name).components().all(is_plain) && !below_folder.any(Path::is_symlink),
            "`{name}` must be a plain path, such as `prod/main.tf`"
        );
        write_with_folders(&path, text, link_target)
            .with_context(|| format!("Cannot write {}", path.display()))?;
    }
    Ok(())
}

fn is_plain(component: Component) -> bool {
    matches!(component, Component::Normal(name) if name != ".git")
}

fn write_with_folders(path: &Path, text: &str, link_target: Option<&str>) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    match link_target {
        #[cfg(unix)]
        Some(target) => std::os::unix::fs::symlink(target, path),
        #[cfg(windows)]
        Some(target) => std::os::windows::fs::symlink_file(target, path),
        None => std::fs::write(path, text),
    }
}
