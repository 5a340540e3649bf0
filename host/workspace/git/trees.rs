//! Reads a commit into a [`Tree`], for example to compare the checkout with its base revision.
//!
//! Most functions take a *known tree* that is already loaded. Files that are identical in both
//! trees are shared, so they are read and parsed only once.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Blob, CommitListing, read_blobs, records, run};
use crate::workspace::file::{MAX_FILE_SIZE, STRAY_LINK, too_large_obstacle};
use crate::workspace::index::ABSENT_SUBMODULE;
use crate::workspace::{File, Obstacle, Tree, is_skipped, path, submodules};

const LACKS_CONTENT: Obstacle = Obstacle::from_static(
    "this partial clone lacks its content",
    "name the base with `--base`, or check the file out, so that git fetches it",
);

/// Reads the files of a commit, and shares the unchanged ones with the checkout.
pub fn read_tree_sharing_checkout(repo_root: &Path, commit: &str, checkout: &Tree) -> Result<Tree> {
    let differences = checkout_differences(repo_root, commit).with_context(|| {
        format!("Cannot read the base. If the clone is partial, `git diff {commit}` fetches it")
    })?;
    let listing = CommitListing::read(repo_root, commit)?;

    let mut tree = read_tree(repo_root, &listing, checkout, &differences)?;
    submodules::rewind(repo_root, ".", &listing, &mut tree);
    Ok(tree)
}

/// Reads the files of a commit, and shares the unchanged ones with `known_tree`, which was read
/// from `known_commit`.
pub fn read_tree_sharing_commit(
    repo_root: &Path,
    commit: &str,
    known_commit: &str,
    known_tree: &Tree,
) -> Result<Tree> {
    let mut arguments = vec!["diff-tree", "-r", "--name-only", "-z"];
    arguments.extend([commit, known_commit, "--"]);
    let differences = run(repo_root, &arguments)?;

    let listing = CommitListing::read(repo_root, commit)?;
    read_tree(repo_root, &listing, known_tree, &differences)
}

/// Reads the files of a commit as a standalone tree, to be checked instead of the checkout.
pub fn read_standalone_tree(repo_root: &Path, commit: &str) -> Result<Tree> {
    let listing = CommitListing::read(repo_root, commit)?;
    let mut tree = read_tree(repo_root, &listing, &Tree::default(), &[])?;
    add_unresolved_links(&mut tree, listing.blobs());
    Ok(tree)
}

/// Lists the paths at which the checkout may differ from a commit, as [`records`].
pub fn checkout_differences(repo_root: &Path, commit: &str) -> Result<Vec<u8>> {
    // `diff-index` relies on the index and runs no filter programs. It may report an unchanged
    // file, but never misses a changed one.
    let mut arguments = vec!["diff-index", "--name-only", "-z", "--ignore-submodules"];
    arguments.extend([commit, "--"]);
    run(repo_root, &arguments)
}

/// A symlink that has been read from git, but not yet added to the tree.
pub struct PendingLink<'a> {
    path: &'a str,
    /// The target relative to the repository, or `None` if the link points outside it.
    target: Option<String>,
}

impl<'a> PendingLink<'a> {
    /// Reads a link from the content of its blob.
    pub fn new(path: &'a str, content: &[u8]) -> Self {
        let target = path::join(path::parent(path), &String::from_utf8_lossy(content));
        Self { path, target }
    }

    /// Adds the link to the tree. Returns `false` if the tree does not have its target yet.
    fn try_add(&self, tree: &mut Tree) -> bool {
        let target = self.target.as_deref();
        let Some(real_path) = target.and_then(|target| tree.resolve(".", target)) else {
            return false;
        };

        if let Some(file) = tree.get(&real_path).cloned() {
            tree.insert_at(self.path, file);
        } else if tree.has_files_below(&real_path) {
            tree.folder_links.insert(self.path.to_owned(), real_path);
        } else {
            return false;
        }
        true
    }
}

/// Adds the links whose targets are in the tree.
pub fn add_links(tree: &mut Tree, mut links: Vec<PendingLink>) {
    // Repeat until no more links can be added, because a target may be reached through other links.
    loop {
        let pending_count = links.len();
        links.retain(|link| !link.try_add(tree));
        if links.len() == pending_count {
            return;
        }
    }
}

/// Adds an entry without content for each symlink in `blobs` that [`add_links`] could not resolve.
pub fn add_unresolved_links<'a>(tree: &mut Tree, blobs: impl IntoIterator<Item = Blob<'a>>) {
    for blob in blobs {
        let path = blob.path;
        if blob.is_link && !tree.folder_links.contains_key(path) && tree.get(path).is_none() {
            tree.insert(File::unreadable_by_engine(path, &STRAY_LINK));
        }
    }
}

/// Builds the tree of a commit from its listing, reusing the unchanged files of `known_tree`.
///
/// `differences` contains the NUL-separated paths at which the two may differ.
fn read_tree(
    repo_root: &Path,
    listing: &CommitListing,
    known_tree: &Tree,
    differences: &[u8],
) -> Result<Tree> {
    let changed_paths: HashSet<&str> = records(differences).collect();
    let mut tree = copy_untracked(known_tree);

    let mut blobs_to_read = Vec::new();
    for blob in listing.blobs() {
        // Always re-read a symlink: even if it is unchanged, its target may differ in this commit.
        let is_unchanged = !blob.is_link && !changed_paths.contains(blob.path);
        if is_unchanged && let Some(file) = known_tree.get(blob.path) {
            tree.insert_at(blob.path, file.clone());
        } else if blob.size > MAX_FILE_SIZE {
            tree.insert(File::unreadable(blob.path, &too_large_obstacle()));
        } else {
            blobs_to_read.push(blob);
        }
    }

    add_blobs(repo_root, &blobs_to_read, known_tree, &mut tree)?;

    for submodule in listing.submodules() {
        let folder = submodule.folder;
        if !is_skipped(folder) && !tree.has_files_below(folder) && !tree.is_folder_unread(folder) {
            tree.mark_folder_unread(folder, &ABSENT_SUBMODULE);
        }
    }
    Ok(tree)
}

/// Creates a tree with the parts of `known_tree` that are not in any commit: ignored files,
/// installed modules and nested repositories. These are assumed to be the same in every revision.
fn copy_untracked(known_tree: &Tree) -> Tree {
    let mut tree = Tree {
        installed: known_tree.installed.clone(),
        ignored_code: known_tree.ignored_code.clone(),
        unlisted: known_tree.unlisted.clone(),
        ..Tree::default()
    };

    for (path, file) in &known_tree.files {
        if file.ignored || file.foreign {
            tree.files.insert(path.clone(), file.clone());
        }
    }
    tree
}

/// Reads blobs into `tree`, reusing the file from `known_tree` wherever the content is identical.
fn add_blobs(repo_root: &Path, blobs: &[Blob], known_tree: &Tree, tree: &mut Tree) -> Result<()> {
    let mut links = Vec::new();

    for (blob, content) in blobs.iter().zip(read_blobs(repo_root, blobs)?) {
        let same_file = find_same_file(known_tree, blob.path, content.as_deref());
        // A link's blob holds the path of its target. `content` is `None` if a partial clone lacks
        // it.
        match (content, same_file) {
            (Some(target), _) if blob.is_link => links.push(PendingLink::new(blob.path, &target)),
            (_, Some(file)) => tree.insert_at(blob.path, file.clone()),
            (Some(bytes), None) => tree.insert(File::from_bytes(blob.path, bytes)),
            (None, None) => tree.insert(File::unreadable(blob.path, &LACKS_CONTENT)),
        }
    }

    add_links(tree, links);
    Ok(())
}

/// Returns the file at `path` if it has this content, or if both are unreadable.
fn find_same_file<'t>(tree: &'t Tree, path: &str, content: Option<&[u8]>) -> Option<&'t Arc<File>> {
    let file = tree.get(path)?;
    let known_content = file.text().ok().map(str::as_bytes);
    (known_content == content).then_some(file)
}
