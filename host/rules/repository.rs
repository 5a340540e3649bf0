//! Supports components that run once for the whole repository instead of once per directory.
//!
//! Kubernetes objects refer to each other by name across folders, so no directory can be checked
//! alone. Such a component runs if a file contains one of its *markers* (literal strings that it
//! declares). `Run` then groups the results by folder.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::AhoCorasick;
use anyhow::Result;
use globset::{GlobBuilder, GlobSet};

use super::wit::catalog::RepositoryInterest;
use super::wit::results::{Finding, Gap, Outcome};
use crate::trust::may_contain_secrets;
use crate::workspace::{File, Tree, is_installed, path};

/// The files that a repository-wide component may read, and those that trigger it.
pub struct RepositoryFiles {
    /// The globs of the files that are searched for markers.
    triggers: GlobSet,
    markers: AhoCorasick,
    readable: GlobSet,
}

/// The results of a repository-wide component for one folder.
#[derive(Default)]
pub struct FolderResults {
    pub findings: Vec<Finding>,
    pub gaps: Vec<Gap>,
    pub crash: Option<String>,
}

impl RepositoryFiles {
    pub(super) fn new(interest: &RepositoryInterest) -> Result<Self> {
        Ok(Self {
            triggers: glob_set(&interest.globs)?,
            markers: AhoCorasick::new(&interest.markers)?,
            readable: glob_set(&[&interest.globs[..], &interest.other_globs].concat())?,
        })
    }

    /// Returns whether the component may read a file.
    ///
    /// Symlinks are excluded so that no object is seen twice, as are installed modules and secrets.
    pub fn may_read(&self, path: &str, file: &File) -> bool {
        // `file.path` is the real path, so it differs from `path` for a symlink.
        self.readable.is_match(path)
            && file.path == path
            && !is_installed(path)
            && !may_contain_secrets(path, file)
    }

    /// Returns whether a file would trigger the component if it contained a marker.
    pub fn is_candidate(&self, path: &str, file: &File) -> bool {
        if file.ignored || !self.triggers.is_match(path) {
            return false;
        }
        // Ignore unreadable JSON files. They are usually large data dumps, and should not block
        // every patch as an unreadable YAML file does.
        !path.ends_with(".json") || file.text().is_ok()
    }

    pub fn candidates<'t>(&self, tree: &'t Tree) -> impl Iterator<Item = (&'t str, &'t File)> {
        files(tree).filter(|(path, file)| self.is_candidate(path, file))
    }

    /// Returns whether a file contains a marker and so triggers the component.
    pub fn is_marked(&self, path: &str, file: &File) -> bool {
        self.is_candidate(path, file)
            && file.text().is_ok_and(|text| self.markers.is_match(text))
            && self.may_read(path, file)
    }

    pub fn marked<'t>(&self, tree: &'t Tree) -> impl Iterator<Item = (&'t str, &'t File)> {
        files(tree).filter(|(path, file)| self.is_marked(path, file))
    }

    /// Lists the readable files that contain any of `texts`.
    pub(super) fn files_with(&self, tree: &Tree, texts: &[String]) -> Result<Vec<String>> {
        let search = AhoCorasick::new(texts)?;
        // An empty string matches every file, so no content needs to be read.
        let matches_all = texts.iter().any(String::is_empty);

        let mut matching_paths = Vec::new();
        for (path, file) in files(tree) {
            if !self.readable.is_match(path) {
                continue;
            }
            let is_match = matches_all || file.text().is_ok_and(|text| search.is_match(text));
            if is_match && self.may_read(path, file) {
                matching_paths.push(path.to_owned());
            }
        }
        Ok(matching_paths)
    }

    /// Returns whether two trees differ in a readable file that git does not ignore.
    pub(super) fn differs(&self, head: &Tree, base: &Tree) -> bool {
        head.differences(base).any(|path| {
            self.readable.is_match(path) && (is_tracked(head, path) || is_tracked(base, path))
        })
    }
}

/// Groups an outcome by folder. Every folder in `marked` gets an entry, and an error is recorded in
/// all of them.
pub(super) fn by_folder(
    marked: &BTreeSet<&str>,
    outcome: Result<Outcome>,
) -> BTreeMap<String, FolderResults> {
    let mut folders: BTreeMap<String, FolderResults> = BTreeMap::new();
    for folder in marked {
        folders.insert(folder.to_string(), FolderResults::default());
    }

    match outcome {
        Ok(outcome) => {
            for finding in outcome.findings {
                let folder = path::parent(&finding.location.path).to_owned();
                folders.entry(folder).or_default().findings.push(finding);
            }
            for gap in outcome.not_inspected {
                let folder = path::parent(&gap.path).to_owned();
                folders.entry(folder).or_default().gaps.push(gap);
            }
        }
        Err(error) => {
            // The component also runs when a change removes the last marked file. Its crash must
            // still be reported somewhere.
            if folders.is_empty() {
                folders.insert(".".to_owned(), FolderResults::default());
            }
            for results in folders.values_mut() {
                results.crash = Some(error.to_string());
            }
        }
    }
    folders
}

fn files(tree: &Tree) -> impl Iterator<Item = (&str, &File)> {
    tree.iter().map(|(path, file)| (path, &**file))
}

fn is_tracked(tree: &Tree, path: &str) -> bool {
    tree.get(path).is_some_and(|file| !file.ignored)
}

fn glob_set(patterns: &[String]) -> Result<GlobSet> {
    let mut globs = Vec::new();
    for pattern in patterns {
        globs.push(GlobBuilder::new(pattern).literal_separator(true).build()?);
    }
    Ok(GlobSet::new(globs)?)
}
