//! Finds and reads the files of a repository, its base revision and `regraft.toml`.
//!
//! Commands start by opening a [`Workspace`], which contains a [`Tree`]: a snapshot of the
//! repository's files by path. The *scope* is the set of folders that the user asked about. This
//! module loads and parses files, and leaves their interpretation to `model`.

mod base;
pub(crate) mod comments;
mod config;
mod default_branch;
pub(crate) mod encoding;
mod file;
pub mod git;
mod ignores;
mod index;
mod installed;
pub mod json;
mod listing;
mod merge;
mod obstacle;
pub mod path;
mod rule_source;
mod submodules;
mod tree;
mod walk;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};

pub use config::Config;
pub use tree::Tree;

pub(crate) use base::{Base, Baseline};
pub(crate) use config::{CONFIG_FILE, FailOn, StateFile, suggest_nearest};
pub(crate) use file::{File, GeneratedBy, LineColumn};
pub(crate) use installed::{InstalledModule, is_installed};
pub(crate) use merge::TargetBranch;
pub(crate) use obstacle::Obstacle;
pub(crate) use rule_source::{RuleLocation, RuleSource};
pub(crate) use tree::UnreadPath;
pub(crate) use walk::is_skipped;

const SECONDS_PER_DAY: u64 = 86_400;

/// The files of a repository, and the part of it that the user asked about.
#[derive(Clone)]
pub struct Workspace {
    /// The root of the git repository that contains the given paths. Outside git, this is their
    /// common ancestor.
    pub top: PathBuf,
    pub tree: Tree,
    /// The folders to report on and fix.
    pub scope: Vec<String>,
}

/// The location of a [`Workspace`], which is determined without listing any files.
pub struct Extent {
    /// The repository root. See [`Workspace::top`].
    pub top: PathBuf,
    /// The folders to report on and fix, relative to the repository root.
    pub scope: Vec<String>,
}

/// A repository root (`top`), and the configuration that was read from it.
pub struct ConfigAtTop {
    pub top: PathBuf,
    pub config: Config,
}

impl Workspace {
    /// Lists the files of the repository that contains `paths`. An empty slice means the current
    /// folder.
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let Extent { top, scope } = Self::locate(paths)?;
        let tree = walk::read_checkout(&top, &scope);
        Ok(Self { top, tree, scope })
    }

    /// Determines the repository root and the scope for `paths`, without listing any files.
    pub fn locate(paths: &[PathBuf]) -> Result<Extent> {
        let mut folders = Vec::new();
        for path in paths {
            folders.push(canonical_folder(path)?);
        }
        if folders.is_empty() {
            folders.push(canonical_folder(Path::new("."))?);
        }

        let first = &folders[0];
        let repository = find_repository(first);
        for folder in &folders {
            if find_repository(folder) != repository {
                bail!(
                    "{} and {} are not in one repository. Run regraft once for each.",
                    first.display(),
                    folder.display()
                );
            }
        }

        let top = repository
            .or_else(|| common_ancestor(&folders))
            .context("The paths share no folder. Run regraft once for each.")?;
        let scope = folders
            .iter()
            .filter_map(|folder| path::relative(top, folder))
            .collect();
        Ok(Extent {
            top: top.to_owned(),
            scope,
        })
    }

    /// Reads the repository's `regraft.toml`. Without one, returns the defaults.
    pub fn config(&self) -> Result<Config> {
        Config::from_tree(&self.tree)
    }

    /// Finds the repository that contains `folder` and reads its configuration, without listing any
    /// files.
    pub fn find_enclosing_config(folder: &Path) -> Result<ConfigAtTop> {
        let top = find_repository(folder).unwrap_or(folder);
        let file = match dunce::canonicalize(top) {
            Ok(real_top) => walk::open_inside(&real_top, CONFIG_FILE),
            Err(_) => None,
        };
        Ok(ConfigAtTop {
            top: top.to_owned(),
            config: Config::read(file.as_ref())?,
        })
    }

    /// Maps each file called `name` to its age in days, capped at `max_days`.
    ///
    /// The age is measured from the file's last commit or, outside git, from its modification time.
    pub fn ages(&self, name: &str, max_days: u32) -> HashMap<String, u32> {
        let mut files = Vec::new();
        for (path, _) in self.tree.iter() {
            if path::name(path) == name {
                files.push(path);
            }
        }
        if !files.is_empty() && git::has_git_entry(&self.top) {
            return git::file_ages(&self.top, name, max_days);
        }

        let mut ages = HashMap::new();
        for file in files {
            if let Ok(metadata) = self.top.join(file).metadata()
                && let Ok(modified_at) = metadata.modified()
            {
                ages.insert(file.to_owned(), days_since(modified_at).min(max_days));
            }
        }
        ages
    }

    /// Returns whether a path is inside the scope.
    pub fn covers(&self, path: &str) -> bool {
        self.scope
            .iter()
            .any(|folder| path::is_within(path, folder))
    }
}

/// Returns the number of whole days since `time`, or 0 if it is in the future.
fn days_since(time: SystemTime) -> u32 {
    let seconds = time.elapsed().unwrap_or_default().as_secs();
    u32::try_from(seconds / SECONDS_PER_DAY).unwrap_or(u32::MAX)
}

/// Returns the root of the git repository that contains `folder`.
fn find_repository(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|top| git::has_git_entry(top))
}

fn common_ancestor(folders: &[PathBuf]) -> Option<&Path> {
    let mut ancestor = folders.first()?.as_path();
    for folder in folders {
        while !folder.starts_with(ancestor) {
            ancestor = ancestor.parent()?;
        }
    }
    Some(ancestor)
}

/// Canonicalizes a path from the command line to a folder, and checks that the folder can be
/// listed.
///
/// A file resolves to its parent folder, because Terraform always reads whole folders.
fn canonical_folder(path: &Path) -> Result<PathBuf> {
    try_canonical_folder(path)
        .with_context(|| format!("Cannot read {}. Check the path", path.display()))
}

fn try_canonical_folder(path: &Path) -> std::io::Result<PathBuf> {
    let folder = if path.metadata()?.is_dir() {
        path
    } else {
        match path.parent() {
            // The parent of a bare name such as `main.tf` is the empty path.
            Some(parent) if !parent.as_os_str().is_empty() => parent,
            _ => Path::new("."),
        }
    };

    // Only check that the folder can be listed.
    folder.read_dir()?;
    dunce::canonicalize(folder)
}
