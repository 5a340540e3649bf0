//! Walks the repository's folders in parallel, and records which entries git ignores.
//!
//! The result is a [`Listing`] of paths, which `walk` turns into a tree of files. A folder that may
//! contain code but could not be listed is recorded as *unread*, so that the report can mention it.
//!
//! The `ignore` crate has a walker, but that follows a `.gitignore` which is a link. git does not,
//! and the link may lead out of the repository. So only the crate's matcher is used.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs::FileType;
use std::io::ErrorKind;
use std::path::Path;

use rayon::prelude::*;

use super::git::{self, GitFolders};
use super::ignores::Ignores;
use super::tree::UnreadPath;
use super::walk::{SKIPPED_FOLDERS, is_skipped, may_call_modules};
use super::{Obstacle, path};

/// The maximum depth to which an ignored folder is searched for code. Most ignored folders contain
/// build output, which can be huge.
const MAX_IGNORED_DEPTH: usize = 3;

pub(super) const BAD_NAME: Obstacle = Obstacle::from_static("its name is not UTF-8", "rename it");

/// The result of a directory walk.
#[derive(Default)]
pub(super) struct Listing {
    /// The files, symlinks and other non-folder entries that were found.
    pub entries: Vec<DiskEntry>,
    /// The folders whose contents are unknown, each with the reason.
    pub unread_folders: Vec<UnreadPath>,
    /// The folders below the repository root that have their own `.git`, such as submodules.
    nested_repositories: Vec<String>,
    /// The folders that git ignores. The walk does not enter them.
    ignored_folders: Vec<String>,
}

/// A directory entry that is not a folder.
pub(super) struct DiskEntry {
    pub path: String,
    pub kind: EntryKind,
    /// Whether git ignores the entry.
    pub ignored: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum EntryKind {
    File,
    Link,
    /// A pipe, a socket or a device.
    Special,
    /// Anything whose name is not UTF-8.
    BadName,
}

/// The direct children of one folder.
#[derive(Default)]
struct FolderContents {
    listing: Listing,
    /// The subfolders that the walk should descend into.
    subfolders: Vec<String>,
    /// The ignore patterns that apply in the folder.
    ignores: Ignores,
}

/// A raw directory entry, as returned by the operating system.
struct RawEntry {
    name: OsString,
    file_type: FileType,
}

impl Listing {
    /// Lists `folder` recursively, without applying the ignore patterns of its ancestors.
    pub fn walk(repo_root: &Path, folder: &str) -> Self {
        Self::walk_with_ignores(repo_root, folder, Ignores::default())
    }

    /// Lists a folder that the user named on the command line, even though git ignores it.
    ///
    /// Does nothing if the folder contains any file that is tracked or not ignored. `tracked_files`
    /// contains the files that git tracks despite matching an ignore pattern.
    pub fn add_requested_folder(
        &mut self,
        repo_root: &Path,
        folder: &str,
        tracked_files: &[String],
    ) {
        if folder == "."
            || tracked_files
                .iter()
                .any(|file| path::is_within(file, folder))
        {
            return;
        }
        for entry in &self.entries {
            if !entry.ignored && path::is_within(&entry.path, folder) {
                return;
            }
        }

        // Replace the ignored entries that the first walk found with those of a fresh walk.
        self.entries
            .retain(|entry| !path::is_within(&entry.path, folder));
        self.append(Self::walk(repo_root, folder));
    }

    /// Adds the files that git tracks despite matching an ignore pattern, and marks them as not
    /// ignored. Their untracked siblings are added as ignored.
    pub fn add_tracked(&mut self, repo_root: &Path, tracked_files: &[String]) {
        let tracked_files: HashSet<&String> = tracked_files
            .iter()
            .filter(|file| !is_skipped(file))
            .collect();
        if tracked_files.is_empty() {
            return;
        }

        // List the folders that contain such files, but that the walk did not enter.
        let mut unvisited_folders: BTreeSet<&str> = tracked_files
            .iter()
            .map(|file| path::parent(file))
            .collect();
        for entry in &self.entries {
            unvisited_folders.remove(path::parent(&entry.path));
        }

        for folder in unvisited_folders {
            if !should_list(&repo_root.join(folder)) {
                continue;
            }
            let folder_listing =
                FolderContents::read(repo_root, folder, Ignores::default()).listing;
            self.unread_folders.extend(folder_listing.unread_folders);
            for mut entry in folder_listing.entries {
                entry.ignored = true;
                self.entries.push(entry);
            }
        }

        for entry in &mut self.entries {
            if tracked_files.contains(&entry.path) {
                entry.ignored = false;
            }
        }
    }

    /// When git fails, marks ignored code and sparse-checkout gaps as unread.
    ///
    /// Without git, regraft cannot tell whether ignored code is tracked, or which files a sparse
    /// checkout omits. Folders in `code_folders` are not marked, because they are read regardless.
    /// `failure` is git's error message.
    pub fn mark_unread_after_git_failure(
        &mut self,
        repo_root: &Path,
        code_folders: &BTreeSet<String>,
        failure: &str,
    ) {
        let entries_in_ignored_folders: Vec<DiskEntry> = self
            .ignored_folders
            .par_iter()
            .flat_map(|folder| Self::walk(repo_root, folder).entries)
            .collect();
        let ignored_files = self.entries.iter().filter(|entry| entry.ignored);

        let mut unread_folders = BTreeSet::new();
        for entry in ignored_files.chain(&entries_in_ignored_folders) {
            let folder = path::parent(&entry.path);
            if may_call_modules(&entry.path) && !code_folders.contains(folder) {
                unread_folders.insert(folder.to_owned());
            }
        }

        let cause = Obstacle::new(
            format!("git failed ({failure}), so this ignored code may be tracked"),
            "mend that",
        );
        for folder in unread_folders {
            self.mark_unread(&folder, &cause);
        }

        if git::seems_sparse(repo_root) {
            let cause = Obstacle::new(
                format!(
                    "git failed ({failure}), so what this sparse checkout leaves out is unknown"
                ),
                "mend that",
            );
            self.mark_unread(".git", &cause);
        }
    }

    /// Lists the paths of the ignored files that may call a module.
    pub fn find_ignored_code(&self, repo_root: &Path) -> Vec<String> {
        let mut code_paths = Vec::new();
        for entry in &self.entries {
            if entry.ignored && entry.is_possible_caller() {
                code_paths.push(entry.path.clone());
            }
        }

        // Search the ignored folders breadth-first, down to the depth limit.
        let mut folders = self.ignored_folders.clone();
        for _ in 0..MAX_IGNORED_DEPTH {
            let level: Vec<FolderContents> = folders
                .par_iter()
                .map(|folder| FolderContents::read(repo_root, folder, Ignores::default()))
                .collect();

            folders.clear();
            for contents in level {
                folders.extend(contents.subfolders);
                for entry in contents.listing.entries {
                    if entry.is_possible_caller() {
                        code_paths.push(entry.path);
                    }
                }
            }
        }
        code_paths
    }

    /// Returns the folders that contain at least one Terraform file which git does not ignore.
    pub fn folders_with_code(&self) -> BTreeSet<String> {
        let mut folders = BTreeSet::new();
        for entry in &self.entries {
            if !entry.ignored && path::is_code(&entry.path) {
                folders.insert(path::parent(&entry.path).to_owned());
            }
        }
        folders
    }

    pub fn is_in_nested_repository(&self, path: &str) -> bool {
        self.nested_repositories
            .iter()
            .any(|repository| path::is_within(path, repository))
    }

    fn walk_with_ignores(repo_root: &Path, folder: &str, ignores: Ignores) -> Self {
        let contents = FolderContents::read(repo_root, folder, ignores);
        let subfolder_listings: Vec<Self> = contents
            .subfolders
            .par_iter()
            .map(|subfolder| {
                Self::walk_with_ignores(repo_root, subfolder, contents.ignores.clone())
            })
            .collect();

        let mut listing = contents.listing;
        for other in subfolder_listings {
            listing.append(other);
        }
        listing
    }

    fn append(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.unread_folders.extend(other.unread_folders);
        self.nested_repositories.extend(other.nested_repositories);
        self.ignored_folders.extend(other.ignored_folders);
    }

    fn mark_unread(&mut self, folder: &str, cause: &Obstacle) {
        self.unread_folders
            .push(UnreadPath::new(folder, cause.clone()));
    }
}

impl DiskEntry {
    /// Returns whether the entry is a regular file that may contain a module call.
    fn is_possible_caller(&self) -> bool {
        self.kind == EntryKind::File && may_call_modules(&self.path)
    }
}

impl FolderContents {
    /// Lists one folder without recursing. `ignores` contains the patterns inherited from its
    /// parent.
    fn read(repo_root: &Path, folder: &str, ignores: Ignores) -> Self {
        let mut contents = Self {
            ignores,
            ..Self::default()
        };
        let is_repo_root = folder == ".";
        let disk_path = if is_repo_root {
            repo_root.to_owned()
        } else {
            repo_root.join(folder)
        };

        let items = match read_folder(&disk_path) {
            Ok(items) => items,
            Err(error) => {
                let kind = error.kind();
                let cause = Obstacle::new(
                    format!("it cannot be listed ({kind})"),
                    "check its permissions",
                );
                contents.listing.mark_unread(folder, &cause);
                return contents;
            }
        };

        if items.iter().any(|item| item.name == ".git") {
            if !is_repo_root {
                // Skip a nested worktree, which is a second checkout of the same repository.
                if is_worktree_of(repo_root, &disk_path) {
                    return contents;
                }
                contents.listing.nested_repositories.push(folder.to_owned());
            }
            // A repository does not inherit the ignore patterns of the one around it.
            contents.ignores = Ignores::for_repository(&disk_path);
        }
        if items.iter().any(|item| item.name == ".gitignore") {
            let file = disk_path.join(".gitignore");
            contents.ignores.add_file(&disk_path, &file);
        }

        for item in &items {
            if !SKIPPED_FOLDERS.iter().any(|skipped| item.name == *skipped) {
                contents.record_entry(folder, &disk_path, item);
            }
        }
        contents
    }

    /// Records one directory entry of `folder` as a file, an ignored folder, an unread folder, or a
    /// subfolder to visit. `disk_path` is the absolute path of `folder`.
    fn record_entry(&mut self, folder: &str, disk_path: &Path, item: &RawEntry) {
        let path = path::child(folder, &item.name.to_string_lossy());
        let is_folder = item.file_type.is_dir();
        let item_path = disk_path.join(&item.name);
        let ignored = self.ignores.is_ignored(&item_path, is_folder);

        if !is_folder {
            self.listing.entries.push(DiskEntry {
                path,
                kind: item.entry_kind(),
                ignored,
            });
        } else if ignored {
            self.listing.ignored_folders.push(path);
        } else if item.name.to_str().is_none() {
            self.listing.mark_unread(&path, &BAD_NAME);
        } else {
            self.subfolders.push(path);
        }
    }
}

impl RawEntry {
    fn entry_kind(&self) -> EntryKind {
        if self.name.to_str().is_none() {
            EntryKind::BadName
        } else if self.file_type.is_symlink() {
            EntryKind::Link
        } else if self.file_type.is_file() {
            EntryKind::File
        } else {
            EntryKind::Special
        }
    }
}

fn read_folder(disk_path: &Path) -> std::io::Result<Vec<RawEntry>> {
    let mut items = Vec::new();
    for entry in disk_path.read_dir()? {
        let entry = entry?;
        items.push(RawEntry {
            name: entry.file_name(),
            file_type: entry.file_type()?,
        });
    }
    Ok(items)
}

/// Returns whether to list the parent folder of a tracked file: it must exist, and must not be
/// reached through a symlink.
fn should_list(disk_path: &Path) -> bool {
    match dunce::canonicalize(disk_path) {
        Ok(real_path) => real_path == disk_path,
        // Try a folder that is not accessible, so that the failed listing records it as unread.
        Err(error) => error.kind() == ErrorKind::PermissionDenied,
    }
}

/// Returns whether `folder` is a worktree of the repository at `repo_root`.
fn is_worktree_of(repo_root: &Path, folder: &Path) -> bool {
    let Ok(other_git_dir) = dunce::canonicalize(GitFolders::find(folder).common) else {
        return false;
    };
    dunce::canonicalize(GitFolders::find(repo_root).common)
        .is_ok_and(|own_git_dir| own_git_dir == other_git_dir)
}
