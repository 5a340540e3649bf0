//! Performs an in-memory three-way merge of a change and its target branch.
//!
//! The merge operates on trees rather than commits, so it includes uncommitted edits and the
//! patches of `fix`, and needs no history. It writes nothing to the repository, and runs none of
//! the repository's merge drivers. As in git, *ours* is the change and *theirs* is the target
//! branch.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::base::Base;
use super::{File, Tree, git};

/// The percentage of lines that two files must share to count as a rename. This matches git's
/// default.
const MIN_RENAME_SIMILARITY: usize = 50;

/// The current state of the branch that a change will be merged into.
#[derive(Clone)]
pub struct TargetBranch {
    pub name: String,
    pub commit: String,
    pub tree: Tree,
    /// The files that the branch has renamed since the base, as a map from old path to new path.
    renames: BTreeMap<String, String>,
}

/// The result of a merge.
pub struct Merge {
    /// The merged files. For a conflicting file, this contains our version.
    pub tree: Tree,
    /// The paths of the files that could not be merged.
    pub conflicts: BTreeSet<String>,
}

impl TargetBranch {
    /// Reads the branch `name` at `commit`.
    pub(super) fn read(repo_root: &Path, base: &Base, name: &str, commit: &str) -> Result<Self> {
        Ok(Self {
            name: name.to_owned(),
            commit: commit.to_owned(),
            tree: git::read_tree_sharing_commit(repo_root, commit, &base.commit, &base.tree)?,
            renames: git::list_renames(repo_root, &base.commit, commit)?,
        })
    }

    /// Merges this branch into the change `ours`, which began at `base`.
    pub fn merge(&self, base: &Tree, ours: &Tree) -> Merge {
        let mut tree = ours.clone();
        let mut conflicts = BTreeSet::new();
        let our_renames = RenameFinder::new(base, ours);
        let their_new_paths: BTreeSet<&str> = self.renames.values().map(String::as_str).collect();

        // Only the paths that they changed need merging. `tree` already has our version of the
        // rest.
        for path in base.differences(&self.tree) {
            // Skip the new path of a file that they renamed. The file is merged when its old path
            // is visited.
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
            // Report a conflict if the two sides renamed the file differently, or if they renamed
            // it to a path that we already use.
            let has_conflicting_renames =
                is_renamed_by_us && their_path != path && their_path != our_path;
            let is_destination_taken = destination != our_path && ours.get(destination).is_some();

            match versions.merge(destination) {
                Ok(merged) if !has_conflicting_renames && !is_destination_taken => {
                    tree.files.remove(our_path);
                    if let Some(file) = merged {
                        tree.insert_at(destination, file);
                    }
                }
                // The texts conflict, or the renames do.
                _ => {
                    conflicts.insert(our_path.to_owned());
                }
            }
        }

        self.merge_folder_links(base, &mut tree);
        refresh_file_links(&mut tree);
        Merge { tree, conflicts }
    }

    /// Applies the branch's additions, changes and removals of folder symlinks to `merged`.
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

/// Points each file symlink at the merged version of its target, which either side may have
/// changed.
fn refresh_file_links(tree: &mut Tree) {
    let mut updated_links = BTreeMap::new();
    for (path, file) in tree.iter() {
        // A symlink is stored under its own path, but shares the `File` of its target.
        if path != file.path
            && let Some(target) = tree.get(&file.path)
        {
            updated_links.insert(path.into(), target.clone());
        }
    }
    tree.files.extend(updated_links);
}

/// The three versions of one file in a merge. A version is `None` if the file does not exist there.
struct FileVersions<'t> {
    base: Option<&'t Arc<File>>,
    ours: Option<&'t Arc<File>>,
    theirs: Option<&'t Arc<File>>,
}

/// The error for a file whose versions cannot be merged automatically.
struct Conflict;

impl FileVersions<'_> {
    /// Merges the versions into a file at `destination`. Returns `Ok(None)` if the merge deletes
    /// the file.
    fn merge(&self, destination: &str) -> Result<Option<Arc<File>>, Conflict> {
        // If only one side changed the file, or both made the same change, no text merge is needed.
        if has_same_text(self.ours, self.base) {
            return Ok(take_version(self.theirs, self.ours, destination));
        }
        if has_same_text(self.theirs, self.base) || has_same_text(self.theirs, self.ours) {
            return Ok(take_version(self.ours, self.theirs, destination));
        }

        let texts = (
            normalized_text(self.ours),
            normalized_text(self.base),
            normalized_text(self.theirs),
        );
        // Both sides changed the file, and one deleted it, both added it, or a version is
        // unreadable.
        let (Some(our_text), Some(base_text), Some(their_text)) = texts else {
            return Err(Conflict);
        };

        // Keep a symlink as it is. Its target is merged separately, under the target's own path.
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

/// Returns the `chosen` version as the result of the merge.
///
/// A [`File`] stores its path, so it is recreated if the `other` side renamed it to `destination`.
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

    let one_text = normalized_text(one);
    one_text.is_some() && one_text == normalized_text(other)
}

/// Returns the text of a version with line endings normalized to LF.
///
/// Git may convert line endings on checkout, which must not count as a change.
fn normalized_text(version: Option<&Arc<File>>) -> Option<String> {
    Some(version?.text().ok()?.replace("\r\n", "\n"))
}

/// Merges three texts with `git merge-file`, and returns an error on a conflict.
///
/// Git runs in a temporary folder, so the repository's attributes and configuration have no effect.
fn merge_texts(ours: &str, base: &str, theirs: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("ours"), ours)?;
    std::fs::write(folder.path().join("base"), base)?;
    std::fs::write(folder.path().join("theirs"), theirs)?;

    let arguments = ["merge-file", "--stdout", "ours", "base", "theirs"];
    git::run(folder.path(), &arguments)
}

/// Detects the files that the change has renamed, by comparing their contents.
///
/// Git's rename detection is not an option, because the change may be uncommitted.
struct RenameFinder<'t> {
    base: &'t Tree,
    head: &'t Tree,
    added: Vec<AddedFile<'t>>,
}

/// A file that the change adds, and thus a possible destination of a rename.
struct AddedFile<'t> {
    path: &'t str,
    /// The distinct lines of the file, computed on the first comparison.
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

    /// Returns the path that the change renamed `old_path` to, or `None` if it was not renamed.
    ///
    /// The result is the most similar added file with the same extension.
    fn find_new_path(&self, old_path: &str) -> Option<&'t str> {
        if self.head.get(old_path).is_some() {
            return None;
        }
        let old_text = normalized_text(self.base.get(old_path))?;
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

/// Returns the size of the intersection as a percentage of the larger set.
fn percent_shared(one: &BTreeSet<&str>, other: &BTreeSet<&str>) -> usize {
    // `.max(1)` avoids a division by zero for two empty files.
    let larger = one.len().max(other.len()).max(1);
    one.intersection(other).count() * 100 / larger
}
