//! Merges a change with the branch that it goes into, in memory.
//!
//! This works on trees and not on commits, so it takes in uncommitted edits and the patches of
//! `fix`, and needs no history. It writes nothing to the repository, and runs none of its merge
//! drivers. As in git, *ours* is the change and *theirs* is the branch.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::base::Base;
use super::{File, Tree, git};

/// The percentage of lines that two files must share to count as a rename. Git asks for the same.
const MIN_RENAME_SIMILARITY: usize = 50;

/// The branch that a change goes into, as it is now.
#[derive(Clone)]
pub struct TargetBranch {
    pub name: String,
    pub commit: String,
    pub tree: Tree,
    /// The new path of each file that the branch has renamed since the base.
    renames: BTreeMap<String, String>,
}

/// The result of a merge.
pub struct Merge {
    /// The merged files. A file in conflict is as the change has it.
    pub tree: Tree,
    pub conflicts: BTreeSet<String>,
}

impl TargetBranch {
    /// Reads the branch `name` at `commit`.
    pub(super) fn read(top: &Path, base: &Base, name: &str, commit: &str) -> Result<Self> {
        Ok(Self {
            name: name.to_owned(),
            commit: commit.to_owned(),
            tree: git::tree_beside(top, commit, &base.commit, &base.tree)?,
            renames: git::list_renames(top, &base.commit, commit)?,
        })
    }

    /// Merges this branch into the change `ours`, which began at `base`.
    pub fn merge(&self, base: &Tree, ours: &Tree) -> Merge {
        let mut tree = ours.clone();
        let mut conflicts = BTreeSet::new();
        let our_renames = RenameFinder::new(base, ours);
        let their_new_paths: BTreeSet<&str> = self.renames.values().map(String::as_str).collect();

        for path in base.differences(&self.tree) {
            // A file that they have renamed is merged under its old path.
            if their_new_paths.contains(path) {
                continue;
            }

            let our_path = our_renames.find_new_path(path).unwrap_or(path);
            let their_path = self.renames.get(path).map_or(path, String::as_str);
            let is_renamed_by_us = our_path != path;
            let destination = if is_renamed_by_us {
                our_path
            } else {
                their_path
            };

            let versions = FileVersions {
                base: base.get(path),
                ours: ours.get(our_path),
                theirs: self.tree.get(their_path),
            };
            let is_renamed_apart = is_renamed_by_us && their_path != path && their_path != our_path;
            let is_taken = destination != our_path && ours.get(destination).is_some();

            match versions.merge(destination) {
                Ok(merged) if !is_renamed_apart && !is_taken => {
                    tree.files.remove(our_path);
                    if let Some(file) = merged {
                        tree.insert_at(destination, file);
                    }
                }
                _ => {
                    conflicts.insert(our_path.to_owned());
                }
            }
        }

        self.merge_folder_links(base, &mut tree);
        refresh_file_links(&mut tree);
        Merge { tree, conflicts }
    }

    /// Applies what the branch has done to the links to folders.
    fn merge_folder_links(&self, base: &Tree, merged: &mut Tree) {
        let theirs = &self.tree.folder_links;

        for link in base.folder_links.keys() {
            if !theirs.contains_key(link) {
                merged.folder_links.remove(link);
            }
        }
        for (link, folder) in theirs {
            if base.folder_links.get(link) != Some(folder) {
                merged.folder_links.insert(link.clone(), folder.clone());
            }
        }
    }
}

/// Makes each link share the file that it leads to again, since either side may have changed it.
fn refresh_file_links(tree: &mut Tree) {
    let mut refreshed = BTreeMap::new();
    for (path, file) in tree.iter() {
        if path != file.path
            && let Some(real) = tree.get(&file.path)
        {
            refreshed.insert(path.into(), real.clone());
        }
    }
    tree.files.extend(refreshed);
}

/// One file in the base and on both sides. It is `None` where a side does not have it.
struct FileVersions<'t> {
    base: Option<&'t Arc<File>>,
    ours: Option<&'t Arc<File>>,
    theirs: Option<&'t Arc<File>>,
}

struct Conflict;

impl FileVersions<'_> {
    /// Merges the versions into a file at `destination`. Gives `None` if the file is deleted.
    fn merge(&self, destination: &str) -> Result<Option<Arc<File>>, Conflict> {
        if has_same_text(self.ours, self.base) {
            return Ok(take_version(self.theirs, self.ours, destination));
        }
        if has_same_text(self.theirs, self.base) || has_same_text(self.theirs, self.ours) {
            return Ok(take_version(self.ours, self.theirs, destination));
        }

        let texts = (text(self.ours), text(self.base), text(self.theirs));
        let (Some(our_text), Some(base_text), Some(their_text)) = texts else {
            return Err(Conflict);
        };

        // A link follows its file, which is merged under its own path.
        if let (Some(ours), Some(theirs)) = (self.ours, self.theirs)
            && ours.path == theirs.path
            && ours.path != destination
        {
            return Ok(Some(ours.clone()));
        }

        match merge_texts(&our_text, &base_text, &their_text) {
            Ok(merged) => Ok(Some(Arc::new(File::from_bytes(destination, merged)))),
            Err(_) => Err(Conflict),
        }
    }
}

/// Takes the `chosen` version as the result. A file knows its own path, so it is made anew if the
/// `other` side has moved it to `destination`.
fn take_version(
    chosen: Option<&Arc<File>>,
    other: Option<&Arc<File>>,
    destination: &str,
) -> Option<Arc<File>> {
    let chosen = chosen?;
    let is_moved = chosen.path != destination && other.is_some_and(|file| file.path == destination);

    match chosen.text() {
        Ok(text) if is_moved => Some(Arc::new(File::from_bytes(destination, text.into()))),
        _ => Some(chosen.clone()),
    }
}

/// Returns whether two versions have the same text, or are both missing.
fn has_same_text(one: Option<&Arc<File>>, other: Option<&Arc<File>>) -> bool {
    let (Some(one_file), Some(other_file)) = (one, other) else {
        return one.is_none() && other.is_none();
    };
    if Arc::ptr_eq(one_file, other_file) {
        return true;
    }

    let one_text = text(one);
    one_text.is_some() && one_text == text(other)
}

/// Returns the text of a version with LF line endings. Git may have given the checkout other
/// endings than the commits have.
fn text(version: Option<&Arc<File>>) -> Option<String> {
    Some(version?.text().ok()?.replace("\r\n", "\n"))
}

/// Merges three texts line by line, and fails on a conflict. Git runs outside the repository, so
/// the repository's attributes and configuration play no part.
fn merge_texts(ours: &str, base: &str, theirs: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("ours"), ours)?;
    std::fs::write(folder.path().join("base"), base)?;
    std::fs::write(folder.path().join("theirs"), theirs)?;

    let arguments = ["merge-file", "--stdout", "ours", "base", "theirs"];
    git::run(folder.path(), &arguments)
}

/// Finds the files that the change has renamed. Git cannot be asked, since the change may be
/// uncommitted.
struct RenameFinder<'t> {
    base: &'t Tree,
    head: &'t Tree,
    added: Vec<AddedFile<'t>>,
}

/// A file that the change has, and the base does not.
struct AddedFile<'t> {
    path: &'t str,
    /// Its distinct lines. The file is read and split when it is first compared.
    lines: OnceCell<BTreeSet<&'t str>>,
}

impl<'t> RenameFinder<'t> {
    fn new(base: &'t Tree, head: &'t Tree) -> Self {
        let mut added = Vec::new();
        for path in head.differences(base) {
            if base.get(path).is_none() {
                let lines = OnceCell::new();
                added.push(AddedFile { path, lines });
            }
        }
        Self { base, head, added }
    }

    /// Finds where the change has put a file that it no longer has at `old_path`. That is the added
    /// file with the same extension which is most like it.
    fn find_new_path(&self, old_path: &str) -> Option<&'t str> {
        if self.head.get(old_path).is_some() {
            return None;
        }
        let old_text = text(self.base.get(old_path))?;
        let old_lines: BTreeSet<&str> = old_text.lines().collect();
        let extension = Path::new(old_path).extension();

        let mut best_path = None;
        let mut best_similarity = MIN_RENAME_SIMILARITY;
        for candidate in &self.added {
            if Path::new(candidate.path).extension() != extension {
                continue;
            }

            // Of equally similar files, the last by path wins.
            let similarity = percent_shared(&old_lines, candidate.lines(self.head));
            if similarity >= best_similarity {
                best_path = Some(candidate.path);
                best_similarity = similarity;
            }
        }
        best_path
    }
}

impl<'t> AddedFile<'t> {
    fn lines(&self, head: &'t Tree) -> &BTreeSet<&'t str> {
        self.lines
            .get_or_init(|| head.text(self.path).unwrap_or_default().lines().collect())
    }
}

/// Returns the percentage of the larger set that is in both.
fn percent_shared(one: &BTreeSet<&str>, other: &BTreeSet<&str>) -> usize {
    let larger = one.len().max(other.len()).max(1);
    one.intersection(other).count() * 100 / larger
}
