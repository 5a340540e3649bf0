//! Components that run once for the whole repository, since their objects refer to each other across folders.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::AhoCorasick;
use anyhow::Result;
use globset::{GlobBuilder, GlobSet};

use super::wit::catalog::RepositoryInterest;
use super::wit::results::{Finding, Gap, Outcome};
use crate::trust::may_hold_secrets;
use crate::workspace::{File, Tree, is_installed, path};

/// The files that such a component may read, and those that make it run.
pub struct Reach {
    marked: GlobSet,
    markers: AhoCorasick,
    readable: GlobSet,
}

/// What it returned, by the folder of each file.
#[derive(Default)]
pub struct Share {
    pub findings: Vec<Finding>,
    pub gaps: Vec<Gap>,
    pub crash: Option<String>,
}

impl Reach {
    pub(super) fn new(interest: &RepositoryInterest) -> Result<Self> {
        let set = |globs: &mut dyn Iterator<Item = &String>| -> Result<GlobSet> {
            let all = globs.map(|glob| GlobBuilder::new(glob).literal_separator(true).build());
            Ok(GlobSet::new(all.collect::<Result<Vec<_>, _>>()?)?)
        };
        Ok(Self {
            marked: set(&mut interest.globs.iter())?,
            markers: AhoCorasick::new(&interest.markers)?,
            readable: set(&mut interest.globs.iter().chain(&interest.other_globs))?,
        })
    }

    /// A link's target is offered under its own path alone, so that no object is seen twice.
    pub fn may_read(&self, path: &str, file: &File) -> bool {
        self.readable.is_match(path)
            && file.path == path
            && !is_installed(path)
            && !may_hold_secrets(path, file)
    }

    /// Whether a file would make it run if it held a marker.
    pub fn is_candidate(&self, path: &str, file: &File) -> bool {
        // JSON is mostly data. A dump that is too large to read must not hold every patch, as such a YAML file does.
        !file.ignored
            && self.marked.is_match(path)
            && (!path.ends_with(".json") || file.text().is_ok())
    }

    pub fn candidates<'t>(&self, tree: &'t Tree) -> impl Iterator<Item = (&'t str, &'t File)> {
        tree.iter()
            .filter(|(path, file)| self.is_candidate(path, file))
            .map(|(path, file)| (path, &**file))
    }

    pub fn is_marked(&self, path: &str, file: &File) -> bool {
        self.is_candidate(path, file)
            && file.text().is_ok_and(|text| self.markers.is_match(text))
            && self.may_read(path, file)
    }

    pub fn marked<'t>(&self, tree: &'t Tree) -> impl Iterator<Item = (&'t str, &'t File)> {
        tree.iter()
            .filter(|(path, file)| self.is_marked(path, file))
            .map(|(path, file)| (path, &**file))
    }

    /// The readable files that hold any of these texts. The empty text is in every file, so none is read for it.
    pub(super) fn holding(&self, tree: &Tree, texts: &[String]) -> Result<Vec<String>> {
        let (search, any) = (AhoCorasick::new(texts)?, texts.iter().any(String::is_empty));
        let holds = |file: &File| any || file.text().is_ok_and(|text| search.is_match(text));
        let found = tree.iter().filter(|(path, file)| {
            self.readable.is_match(path) && holds(file) && self.may_read(path, file)
        });
        Ok(found.map(|(path, _)| path.to_owned()).collect())
    }

    pub(super) fn differs(&self, tree: &Tree, base: &Tree) -> bool {
        let counts = |path: &str| {
            [tree, base]
                .iter()
                .any(|it| it.get(path).is_some_and(|file| !file.ignored))
        };
        tree.differences(base)
            .any(|path| self.readable.is_match(path) && counts(path))
    }
}

/// Every folder of `marked` has a share, if only an empty one.
pub(super) fn share_out(
    marked: &BTreeSet<&str>,
    outcome: Result<Outcome>,
) -> BTreeMap<String, Share> {
    let mut shares: BTreeMap<String, Share> = marked
        .iter()
        .map(|it| ((*it).to_owned(), Share::default()))
        .collect();
    match outcome {
        Ok(outcome) => {
            for finding in outcome.findings {
                shares
                    .entry(path::parent(&finding.location.path).to_owned())
                    .or_default()
                    .findings
                    .push(finding);
            }
            for gap in outcome.not_inspected {
                shares
                    .entry(path::parent(&gap.path).to_owned())
                    .or_default()
                    .gaps
                    .push(gap);
            }
        }
        Err(error) => {
            shares
                .entry(marked.first().map_or(".", |it| it).to_owned())
                .or_default();
            shares
                .values_mut()
                .for_each(|share| share.crash = Some(error.to_string()));
        }
    }
    shares
}
