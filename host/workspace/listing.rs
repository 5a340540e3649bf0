//! Walks the folders on the disk in parallel, and notes what git would ignore in them.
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

/// How deep an ignored folder is searched for code. Most hold the output of a build, which can be
/// huge.
const MAX_IGNORED_DEPTH: usize = 3;

pub(super) const BAD_NAME: Obstacle = Obstacle::fixed("its name is not UTF-8", "rename it");

/// What a walk of the disk has found.
#[derive(Default)]
pub(super) struct Listing {
    pub entries: Vec<DiskEntry>,
    pub unlisted: Vec<UnreadPath>,
    nested_repositories: Vec<String>,
    /// The folders that git ignores. The walk does not enter them.
    ignored_folders: Vec<String>,
}

/// Anything on the disk that is no folder.
pub(super) struct DiskEntry {
    pub path: String,
    pub kind: EntryKind,
    /// Whether git ignores it.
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

/// What lies directly in one folder.
#[derive(Default)]
struct FolderContents {
    listing: Listing,
    /// The folders for a walk to go on with.
    subfolders: Vec<String>,
    /// The patterns that hold in the folder.
    ignores: Ignores,
}

/// One name in a folder, as the system gives it.
struct FolderItem {
    name: OsString,
    file_type: FileType,
}

impl Listing {
    /// Lists a folder and all below it. The ignore patterns of the folders above do not apply.
    pub fn walk(top: &Path, folder: &str) -> Self {
        Self::walk_with_ignores(top, folder, Ignores::default())
    }

    /// Reads a folder that the user has asked for by name, if git ignores all of it. `tracked` has
    /// the files that git tracks although a pattern matches them.
    pub fn add_requested_folder(&mut self, top: &Path, folder: &str, tracked: &[String]) {
        if folder == "." || tracked.iter().any(|file| path::is_within(file, folder)) {
            return;
        }
        for entry in &self.entries {
            if !entry.ignored && path::is_within(&entry.path, folder) {
                return;
            }
        }

        self.entries
            .retain(|entry| !path::is_within(&entry.path, folder));
        self.append(Self::walk(top, folder));
    }

    /// Adds the files that git tracks although a pattern matches them. The other files in their
    /// folders are added as ignored.
    pub fn add_tracked(&mut self, top: &Path, tracked: &[String]) {
        let tracked: HashSet<&String> = tracked.iter().filter(|file| !is_skipped(file)).collect();
        if tracked.is_empty() {
            return;
        }

        let mut unvisited: BTreeSet<&str> = tracked.iter().map(|file| path::parent(file)).collect();
        for entry in &self.entries {
            unvisited.remove(path::parent(&entry.path));
        }

        for folder in unvisited {
            if !should_list(&top.join(folder)) {
                continue;
            }
            let found = FolderContents::read(top, folder, Ignores::default()).listing;
            self.unlisted.extend(found.unlisted);
            for mut entry in found.entries {
                entry.ignored = true;
                self.entries.push(entry);
            }
        }

        for entry in &mut self.entries {
            if tracked.contains(&entry.path) {
                entry.ignored = false;
            }
        }
    }

    /// Lists as unread what only git could have told, after git has failed: whether ignored code is
    /// tracked, and what a sparse checkout leaves out. The `code_folders` are read in any case.
    pub fn add_gaps_without_git(
        &mut self,
        top: &Path,
        code_folders: &BTreeSet<String>,
        failure: &str,
    ) {
        let in_ignored_folders: Vec<DiskEntry> = self
            .ignored_folders
            .par_iter()
            .flat_map(|folder| Self::walk(top, folder).entries)
            .collect();
        let ignored_files = self.entries.iter().filter(|entry| entry.ignored);

        let mut unread = BTreeSet::new();
        for entry in ignored_files.chain(&in_ignored_folders) {
            let folder = path::parent(&entry.path);
            if may_call_modules(&entry.path) && !code_folders.contains(folder) {
                unread.insert(folder.to_owned());
            }
        }

        let cause = Obstacle::new(
            format!("git failed ({failure}), so this ignored code may be tracked"),
            "mend that",
        );
        for folder in unread {
            self.add_unlisted(&folder, &cause);
        }

        if git::seems_sparse(top) {
            let cause = Obstacle::new(
                format!(
                    "git failed ({failure}), so what this sparse checkout leaves out is unknown"
                ),
                "mend that",
            );
            self.add_unlisted(".git", &cause);
        }
    }

    /// Lists the paths of the ignored files that may call a module.
    pub fn find_ignored_code(&self, top: &Path) -> Vec<String> {
        let mut found = Vec::new();
        for entry in &self.entries {
            if entry.ignored && entry.is_possible_caller() {
                found.push(entry.path.clone());
            }
        }

        let mut folders = self.ignored_folders.clone();
        for _ in 0..MAX_IGNORED_DEPTH {
            let level: Vec<FolderContents> = folders
                .par_iter()
                .map(|folder| FolderContents::read(top, folder, Ignores::default()))
                .collect();

            folders.clear();
            for contents in level {
                folders.extend(contents.subfolders);
                for entry in contents.listing.entries {
                    if entry.is_possible_caller() {
                        found.push(entry.path);
                    }
                }
            }
        }
        found
    }

    /// Lists the folders that have Terraform code which git does not ignore.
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
        let mut repositories = self.nested_repositories.iter();
        repositories.any(|repository| path::is_within(path, repository))
    }

    fn walk_with_ignores(top: &Path, folder: &str, ignores: Ignores) -> Self {
        let contents = FolderContents::read(top, folder, ignores);
        let below: Vec<Self> = contents
            .subfolders
            .par_iter()
            .map(|subfolder| Self::walk_with_ignores(top, subfolder, contents.ignores.clone()))
            .collect();

        let mut listing = contents.listing;
        for other in below {
            listing.append(other);
        }
        listing
    }

    fn append(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.unlisted.extend(other.unlisted);
        self.nested_repositories.extend(other.nested_repositories);
        self.ignored_folders.extend(other.ignored_folders);
    }

    fn add_unlisted(&mut self, folder: &str, cause: &Obstacle) {
        self.unlisted.push(UnreadPath::new(folder, cause.clone()));
    }
}

impl DiskEntry {
    /// Returns whether it is a regular file that may call a module.
    fn is_possible_caller(&self) -> bool {
        self.kind == EntryKind::File && may_call_modules(&self.path)
    }
}

impl FolderContents {
    /// Lists one folder. `ignores` has the patterns that hold in the folder above it.
    fn read(top: &Path, folder: &str, ignores: Ignores) -> Self {
        let mut contents = Self {
            ignores,
            ..Self::default()
        };
        let is_top = folder == ".";
        let disk_path = if is_top {
            top.to_owned()
        } else {
            top.join(folder)
        };

        let items = match read_folder(&disk_path) {
            Ok(items) => items,
            Err(error) => {
                let kind = error.kind();
                let cause = Obstacle::new(
                    format!("it cannot be listed ({kind})"),
                    "check its permissions",
                );
                contents.listing.add_unlisted(folder, &cause);
                return contents;
            }
        };

        if items.iter().any(|item| item.name == ".git") {
            if !is_top {
                // A worktree is another checkout of the same repository, and no part of this one.
                if is_worktree_of(top, &disk_path) {
                    return contents;
                }
                contents.listing.nested_repositories.push(folder.to_owned());
            }
            contents.ignores = Ignores::for_repository(&disk_path);
        }
        if items.iter().any(|item| item.name == ".gitignore") {
            let file = disk_path.join(".gitignore");
            contents.ignores.add_file(&disk_path, &file);
        }

        for item in &items {
            if !SKIPPED_FOLDERS.iter().any(|skipped| item.name == *skipped) {
                contents.add_item(folder, &disk_path, item);
            }
        }
        contents
    }

    /// Files one item of `folder`, which is at `disk_path`.
    fn add_item(&mut self, folder: &str, disk_path: &Path, item: &FolderItem) {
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
            self.listing.add_unlisted(&path, &BAD_NAME);
        } else {
            self.subfolders.push(path);
        }
    }
}

impl FolderItem {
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

fn read_folder(disk_path: &Path) -> std::io::Result<Vec<FolderItem>> {
    let mut items = Vec::new();
    for entry in disk_path.read_dir()? {
        let entry = entry?;
        items.push(FolderItem {
            name: entry.file_name(),
            file_type: entry.file_type()?,
        });
    }
    Ok(items)
}

/// Returns whether a folder that git names exists, and is not reached through a link.
fn should_list(disk_path: &Path) -> bool {
    match dunce::canonicalize(disk_path) {
        Ok(real) => real == disk_path,
        // Listing such a folder fails too, which records it with the cause.
        Err(error) => error.kind() == ErrorKind::PermissionDenied,
    }
}

/// Returns whether the checkout in `folder` shares its repository with the one at `top`.
fn is_worktree_of(top: &Path, folder: &Path) -> bool {
    let Ok(theirs) = dunce::canonicalize(GitFolders::find(folder).common) else {
        return false;
    };
    dunce::canonicalize(GitFolders::find(top).common).is_ok_and(|ours| ours == theirs)
}
