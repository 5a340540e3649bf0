//! Merges a change with the branch that it goes into, in memory.
//!
//! It works on trees and not on commits, so it takes in uncommitted edits and the patches of `fix`, and needs no history.
//! It writes nothing to the repository, and runs none of its merge drivers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::base::Base;
use super::{File, Tree, git};

/// The branch that a change goes into, as it is now.
#[derive(Clone)]
pub struct Target {
    pub name: String,
    pub commit: String,
    pub tree: Tree,
    /// The new path of each file that it has renamed since the base.
    renames: BTreeMap<String, String>,
}

pub struct Merge {
    /// A file in conflict is as the change has it.
    pub tree: Tree,
    pub conflicts: BTreeSet<String>,
}

/// One file on each side. It is absent where that side does not have it.
struct Versions<'t> {
    base: Option<&'t Arc<File>>,
    ours: Option<&'t Arc<File>>,
    theirs: Option<&'t Arc<File>>,
}

struct Conflict;

impl Target {
    pub(super) fn read(top: &Path, base: &Base, name: &str, commit: &str) -> Result<Self> {
        Ok(Self {
            name: name.to_owned(),
            commit: commit.to_owned(),
            tree: git::tree_beside(top, commit, &base.commit, &base.tree)?,
            renames: renames(top, &base.commit, commit)?,
        })
    }

    /// `ours` is the change, which began at `base`.
    pub fn merge(&self, base: &Tree, ours: &Tree) -> Merge {
        let mut merge = Merge {
            tree: ours.clone(),
            conflicts: BTreeSet::new(),
        };
        let renamed_to: BTreeSet<&str> = self.renames.values().map(String::as_str).collect();
        let added: Vec<&str> = ours
            .differences(base)
            .filter(|path| base.get(path).is_none())
            .collect();
        for path in base
            .differences(&self.tree)
            .filter(|path| !renamed_to.contains(path))
        {
            let their_path = self.renames.get(path).map_or(path, String::as_str);
            let our_path = moved_to(path, base, ours, &added).unwrap_or(path);
            let versions = Versions {
                base: base.get(path),
                ours: ours.get(our_path),
                theirs: self.tree.get(their_path),
            };
            let destination = if our_path == path {
                their_path
            } else {
                our_path
            };
            let renamed_apart = our_path != path && their_path != path && our_path != their_path;
            let is_taken = destination != our_path && ours.get(destination).is_some();
            match versions.merged(destination) {
                Ok(file) if !renamed_apart && !is_taken => {
                    merge.tree.files.remove(our_path);
                    merge
                        .tree
                        .files
                        .extend(file.map(|file| (destination.into(), file)));
                }
                _ => drop(merge.conflicts.insert(our_path.to_owned())),
            }
        }
        self.merge_links(base, &mut merge.tree);
        merge
    }

    fn merge_links(&self, base: &Tree, merged: &mut Tree) {
        let theirs = &self.tree.folder_links;
        merged
            .folder_links
            .retain(|link, _| theirs.contains_key(link) || !base.folder_links.contains_key(link));
        let changed = theirs
            .iter()
            .filter(|(link, folder)| base.folder_links.get(*link) != Some(folder));
        merged
            .folder_links
            .extend(changed.map(|(link, folder)| (link.clone(), folder.clone())));

        // A link shares the file that it leads to, which either side may have changed.
        let links = merged.iter().filter(|(path, file)| *path != file.path);
        let links: Vec<_> = links
            .filter_map(|(path, file)| Some((path.into(), merged.get(&file.path)?.clone())))
            .collect();
        merged.files.extend(links);
    }
}

impl Versions<'_> {
    fn merged(&self, path: &str) -> Result<Option<Arc<File>>, Conflict> {
        if is_same(self.ours, self.base) {
            return Ok(self.theirs.map(|file| placed(file, self.ours, path)));
        }
        if is_same(self.theirs, self.base) || is_same(self.theirs, self.ours) {
            return Ok(self.ours.map(|file| placed(file, self.theirs, path)));
        }
        let [Some(ours), Some(base), Some(theirs)] =
            [self.ours, self.base, self.theirs].map(|file| text_of(file?))
        else {
            return Err(Conflict);
        };
        // A link follows its file, which is merged under its own path.
        if let Some(link) = self.ours.filter(|ours| {
            self.theirs
                .is_some_and(|it| it.path == ours.path && it.path != path)
        }) {
            return Ok(Some(link.clone()));
        }
        let text = merge_texts(&ours, &base, &theirs).map_err(|_| Conflict)?;
        Ok(Some(Arc::new(File::from_bytes(path, text))))
    }
}

/// A file knows its own path, so it is made again if the other side, which has it as `other`, has moved it.
fn placed(file: &Arc<File>, other: Option<&Arc<File>>, path: &str) -> Arc<File> {
    match file.text() {
        Ok(text) if file.path != path && other.is_some_and(|other| other.path == path) => {
            Arc::new(File::from_bytes(path, text.into()))
        }
        _ => file.clone(),
    }
}

/// Git may have given the checkout other line endings than the commits have.
fn text_of(file: &File) -> Option<String> {
    file.text().ok().map(|text| text.replace("\r\n", "\n"))
}

fn is_same(one: Option<&Arc<File>>, other: Option<&Arc<File>>) -> bool {
    match (one, other) {
        (Some(one), Some(other)) => {
            Arc::ptr_eq(one, other) || text_of(one).is_some_and(|it| Some(it) == text_of(other))
        }
        (one, other) => one.is_none() && other.is_none(),
    }
}

/// Fails on a conflict. It runs outside the repository, whose attributes and configuration so play no part.
fn merge_texts(ours: &str, base: &str, theirs: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    for (name, text) in [("ours", ours), ("base", base), ("theirs", theirs)] {
        std::fs::write(folder.path().join(name), text)?;
    }
    git::run(
        folder.path(),
        &["merge-file", "--stdout", "ours", "base", "theirs"],
    )
}

fn renames(top: &Path, from: &str, to: &str) -> Result<BTreeMap<String, String>> {
    let listing = git::run(
        top,
        &[
            "diff-tree",
            "-r",
            "-z",
            "-M",
            "--diff-filter=R",
            "--name-status",
            from,
            to,
            "--",
        ],
    )?;
    let listing = String::from_utf8_lossy(&listing);
    let fields: Vec<&str> = listing.split('\0').collect();
    Ok(fields
        .chunks_exact(3)
        .map(|rename| (rename[1].to_owned(), rename[2].to_owned()))
        .collect())
}

/// Where the change has put a file that it no longer has at `path`: the added file of that ending which is most like
/// it. As for git, half must be alike. Git itself cannot be asked, since the change may be uncommitted.
fn moved_to<'t>(path: &str, base: &Tree, ours: &Tree, added: &[&'t str]) -> Option<&'t str> {
    let old = text_of(base.get(path).filter(|_| ours.get(path).is_none())?)?;
    let old: BTreeSet<&str> = old.lines().collect();
    let likeness = |candidate: &str| {
        let new: BTreeSet<&str> = ours.text(candidate).unwrap_or_default().lines().collect();
        old.intersection(&new).count() * 100 / old.len().max(new.len()).max(1)
    };
    let candidates = added
        .iter()
        .filter(|candidate| Path::new(candidate).extension() == Path::new(path).extension());
    let (percent, best) = candidates
        .map(|candidate| (likeness(candidate), *candidate))
        .max()?;
    (percent >= 50).then_some(best)
}
