//! Finds and reads files, the base revision and `regraft.toml`. Nothing here knows what HCL means.

mod base;
mod config;
pub mod encoding;
pub mod git;
mod ignores;
mod index;
mod installed;
pub mod json;
mod merge;
pub mod path;
mod rule_source;
mod submodules;
mod tree;
mod walk;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};

pub use base::{Base, Baseline};
pub use config::{CONFIG_FILE, Config, FailOn, nearest};
pub use installed::{Installed, is_installed};
pub use merge::Target;
pub use rule_source::{Origin, RuleSource};
pub use tree::{File, Tree};
pub use walk::is_skipped;

#[derive(Clone)]
pub struct Workspace {
    /// The git top level around the paths, else their common folder.
    pub top: PathBuf,
    pub tree: Tree,
    /// The folders to report on and fix.
    pub scope: Vec<String>,
}

impl Workspace {
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let (top, scope) = Self::locate(paths)?;
        Ok(Self {
            tree: walk::read(&top, &scope),
            top,
            scope,
        })
    }

    /// The top and the scope, without listing any files.
    pub fn locate(paths: &[PathBuf]) -> Result<(PathBuf, Vec<String>)> {
        let here = [PathBuf::from(".")];
        let folders = if paths.is_empty() { &here } else { paths }
            .iter()
            .map(|path| folder_of(path))
            .collect::<Result<Vec<_>>>()?;
        let repository = git_top(&folders[0]);
        if let Some(stray) = folders.iter().find(|folder| git_top(folder) != repository) {
            bail!(
                "{} and {} are not in one repository. Run regraft once for each.",
                folders[0].display(),
                stray.display()
            );
        }
        let common = || {
            folders[0]
                .ancestors()
                .find(|top| folders.iter().all(|it| it.starts_with(top)))
                .map(Path::to_owned)
        };
        let top = repository
            .or_else(common)
            .context("The paths share no folder. Run regraft once for each.")?;
        let scope: Vec<String> = folders
            .iter()
            .filter_map(|folder| path::relative(&top, folder))
            .collect();
        Ok((top, scope))
    }

    /// The repository's `regraft.toml`, or the defaults.
    pub fn config(&self) -> Result<Config> {
        Config::of(&self.tree)
    }

    /// The top of the repository around a folder, and its configuration, without listing any files.
    pub fn config_around(folder: &Path) -> Result<(PathBuf, Config)> {
        let top = git_top(folder).unwrap_or_else(|| folder.to_owned());
        let file = dunce::canonicalize(&top)
            .ok()
            .and_then(|top| walk::file_inside(&top, CONFIG_FILE));
        Ok((top, Config::read(file.as_ref())?))
    }

    /// For each file of this name, the days since its last commit, or outside git since it was written, up to `most`.
    pub fn ages(&self, name: &str, most: u32) -> HashMap<String, u32> {
        let mut files = self
            .tree
            .iter()
            .map(|(path, _)| path)
            .filter(|file| path::name(file) == name)
            .peekable();
        if files.peek().is_some() && self.top.join(".git").exists() {
            return git::ages(&self.top, name, most);
        }
        let written = |file: &str| {
            self.top
                .join(file)
                .metadata()
                .and_then(|it| it.modified())
                .ok()
        };
        files
            .filter_map(|file| Some((file.to_owned(), days_since(written(file)?).min(most))))
            .collect()
    }

    pub fn covers(&self, path: &str) -> bool {
        self.scope
            .iter()
            .any(|folder| path::is_within(path, folder))
    }
}

fn days_since(time: SystemTime) -> u32 {
    time.elapsed().map_or(0, |elapsed| {
        u32::try_from(elapsed.as_secs() / 86_400).unwrap_or(u32::MAX)
    })
}

fn git_top(folder: &Path) -> Option<PathBuf> {
    folder
        .ancestors()
        .find(|it| it.join(".git").exists())
        .map(Path::to_owned)
}

/// A file stands for its folder, since the engine reads folders.
fn folder_of(path: &Path) -> Result<PathBuf> {
    let unreadable = || format!("Cannot read {}. Check the path", path.display());
    let folder = match path.metadata().with_context(unreadable)?.is_dir() {
        true => path,
        false => path
            .parent()
            .filter(|parent| !parent.as_os_str().is_empty())
            .unwrap_or(Path::new(".")),
    };
    folder.read_dir().with_context(unreadable)?;
    dunce::canonicalize(folder).with_context(unreadable)
}
