//! Components that run once for the whole repository.
//!
//! Kubernetes objects refer to each other by name and not by folder, so no directory can be checked
//! alone. What such a component finds is then shared out among the folders.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::AhoCorasick;
use anyhow::Result;
use globset::{GlobBuilder, GlobSet};

use super::wit::catalog::RepositoryInterest;
use super::wit::results::{Finding, Gap, Outcome};
use crate::trust::may_hold_secrets;
use crate::workspace::{File, Tree, is_installed, path};

/// The files that such a component may read, and those that make it run.
pub struct RepositoryFiles {
    /// A file that matches one of these makes it run, if it holds a marker.
    triggers: GlobSet,
    markers: AhoCorasick,
    readable: GlobSet,
}

/// What such a component returned about the files of one folder.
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

    /// A link's target is offered under its own path alone, so that no object is seen twice.
    pub fn may_read(&self, path: &str, file: &File) -> bool {
        self.readable.is_match(path)
            && file.path == path
            && !is_installed(path)
            && !may_hold_secrets(path, file)
    }

    /// Tells whether a file would make the component run if it held a marker.
    pub fn is_candidate(&self, path: &str, file: &File) -> bool {
        if file.ignored || !self.triggers.is_match(path) {
            return false;
        }
        // JSON is mostly data. A dump that is too large to read must not block every patch, as such
        // a YAML file does.
        !path.ends_with(".json") || file.text().is_ok()
    }

    pub fn candidates<'t>(&self, tree: &'t Tree) -> impl Iterator<Item = (&'t str, &'t File)> {
        files(tree).filter(|(path, file)| self.is_candidate(path, file))
    }

    /// Tells whether a file makes the component run.
    pub fn is_marked(&self, path: &str, file: &File) -> bool {
        self.is_candidate(path, file)
            && file.text().is_ok_and(|text| self.markers.is_match(text))
            && self.may_read(path, file)
    }

    pub fn marked<'t>(&self, tree: &'t Tree) -> impl Iterator<Item = (&'t str, &'t File)> {
        files(tree).filter(|(path, file)| self.is_marked(path, file))
    }

    /// Lists the readable files that hold any of these texts.
    pub(super) fn files_with(&self, tree: &Tree, texts: &[String]) -> Result<Vec<String>> {
        let search = AhoCorasick::new(texts)?;
        // The empty text is in every file, so none is read for it.
        let takes_all = texts.iter().any(String::is_empty);

        let mut found = Vec::new();
        for (path, file) in files(tree) {
            if !self.readable.is_match(path) {
                continue;
            }
            let holds_one = takes_all || file.text().is_ok_and(|text| search.is_match(text));
            if holds_one && self.may_read(path, file) {
                found.push(path.to_owned());
            }
        }
        Ok(found)
    }

    /// Tells whether two trees differ in a readable file that git does not ignore.
    pub(super) fn differs(&self, head: &Tree, base: &Tree) -> bool {
        head.differences(base).any(|path| {
            self.readable.is_match(path) && (is_tracked(head, path) || is_tracked(base, path))
        })
    }
}

/// Sorts an outcome by folder. Every folder of `marked` gets an entry, if only an empty one.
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
