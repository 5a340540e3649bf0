//! Parses and extracts *archives*, a text format that stores several files in one. Fixtures and
//! the embedded SDK use it. Each file starts with a *marker* line that contains its path:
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

/// Separates the path of a symbolic link from its target in a marker.
const LINK_ARROW: &str = " -> ";

/// A parsed archive.
pub struct Archive {
    /// The text above the first marker.
    pub preamble: String,
    pub files: Files,
}

/// Splits an archive into its preamble and its files.
pub fn split(text: &str) -> Archive {
    let mut preamble = String::new();
    let mut files = Files::new();

    let mut current_text = &mut preamble;
    for line in text.split_inclusive('\n') {
        match parse_marker(line) {
            Some(path) => current_text = files.entry(path.to_owned()).or_default(),
            None => current_text.push_str(line),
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

/// Writes the files into `folder`. Fails on a path that could escape the folder or enter `.git`.
pub(super) fn write(folder: &Path, files: &Files) -> Result<()> {
    for (name, text) in files {
        let (name, link_target) = match name.split_once(LINK_ARROW) {
            Some((link, target)) => (link, Some(target)),
            None => (name.as_str(), None),
        };

        let path = folder.join(name);
        // An earlier entry may have created a link, through which this one could leave the folder.
        let crosses_symlink = path
            .ancestors()
            .take_while(|ancestor| *ancestor != folder)
            .any(Path::is_symlink);
        ensure!(
            Path::new(name).components().all(is_ordinary_name) && !crosses_symlink,
            "`{name}` must be a plain path, such as `prod/main.tf`"
        );
        write_with_folders(&path, text, link_target)
            .with_context(|| format!("Cannot write {}", path.display()))?;
    }
    Ok(())
}

/// Returns whether a path component is an ordinary name, rather than `..`, a root or `.git`.
fn is_ordinary_name(component: Component) -> bool {
    matches!(component, Component::Normal(name) if name != ".git")
}

/// Creates a file, or a symbolic link if `link_target` is set, and any missing parent folders.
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
