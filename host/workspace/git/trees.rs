//! Reads a commit as a [`Tree`].
//!
//! A file that a known tree has unchanged is shared with that tree, so it is read and parsed only
//! once.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Blob, CommitListing, read_blobs, records, run};
use crate::workspace::file::{MAX_FILE_SIZE, STRAY_LINK, too_large};
use crate::workspace::index::ABSENT_SUBMODULE;
use crate::workspace::{File, Obstacle, Tree, is_skipped, path, submodules};

const LACKS_CONTENT: Obstacle = Obstacle::fixed(
    "this partial clone lacks its content",
    "name the base with `--base`, or check the file out, so that git fetches it",
);

/// Reads the files of a commit, and shares the unchanged ones with the checkout.
pub fn tree_at(top: &Path, commit: &str, checkout: &Tree) -> Result<Tree> {
    let differences = checkout_differences(top, commit).with_context(|| {
        format!("Cannot read the base. If the clone is partial, `git diff {commit}` fetches it")
    })?;
    let listing = CommitListing::read(top, commit)?;

    let mut tree = read_tree(top, &listing, checkout, &differences)?;
    submodules::rewind(top, ".", &listing, &mut tree);
    Ok(tree)
}

/// Reads the files of a commit, and shares the unchanged ones with `known_tree`, which was read
/// from `known_commit`.
pub fn tree_beside(
    top: &Path,
    commit: &str,
    known_commit: &str,
    known_tree: &Tree,
) -> Result<Tree> {
    let mut arguments = vec!["diff-tree", "-r", "--name-only", "-z"];
    arguments.extend([commit, known_commit, "--"]);
    let differences = run(top, &arguments)?;

    let listing = CommitListing::read(top, commit)?;
    read_tree(top, &listing, known_tree, &differences)
}

/// Reads the files of a commit, to be checked in the place of the checkout's.
pub fn tree_of(top: &Path, commit: &str) -> Result<Tree> {
    let listing = CommitListing::read(top, commit)?;
    let mut tree = read_tree(top, &listing, &Tree::default(), &[])?;
    add_stray_links(&mut tree, listing.blobs());
    Ok(tree)
}

/// Lists the paths at which the checkout may differ from a commit, as [`records`].
pub fn checkout_differences(top: &Path, commit: &str) -> Result<Vec<u8>> {
    // This command trusts the index and runs no filter. It may name a file that did not change, but
    // never misses one that did.
    let mut arguments = vec!["diff-index", "--name-only", "-z", "--ignore-submodules"];
    arguments.extend([commit, "--"]);
    run(top, &arguments)
}

/// A symbolic link that is not in the tree yet.
pub struct PendingLink<'a> {
    path: &'a str,
    /// The path that it leads to, or `None` if that is outside the repository.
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
        let Some(real) = target.and_then(|target| tree.resolve(".", target)) else {
            return false;
        };

        if let Some(file) = tree.get(&real).cloned() {
            tree.insert_at(self.path, file);
        } else if tree.has_files_below(&real) {
            tree.folder_links.insert(self.path.to_owned(), real);
        } else {
            return false;
        }
        true
    }
}

/// Adds the links whose targets are in the tree.
pub fn add_links(tree: &mut Tree, mut links: Vec<PendingLink>) {
    // A link may lead through other links, so go round until no more can be added.
    loop {
        let pending_count = links.len();
        links.retain(|link| !link.try_add(tree));
        if links.len() == pending_count {
            return;
        }
    }
}

/// Adds a file without content for each link among the blobs that [`add_links`] has left out.
pub fn add_stray_links<'a>(tree: &mut Tree, blobs: impl IntoIterator<Item = Blob<'a>>) {
    for blob in blobs {
        let path = blob.path;
        if blob.is_link && !tree.folder_links.contains_key(path) && tree.get(path).is_none() {
            tree.insert(File::void(path, &STRAY_LINK));
        }
    }
}

/// Builds the tree of a listing. `differences` has the paths at which `known` may differ from it.
fn read_tree(
    top: &Path,
    listing: &CommitListing,
    known: &Tree,
    differences: &[u8],
) -> Result<Tree> {
    let differing: HashSet<&str> = records(differences).collect();
    let mut tree = copy_untracked(known);

    let mut to_read = Vec::new();
    for blob in listing.blobs() {
        let is_unchanged = !blob.is_link && !differing.contains(blob.path);
        if is_unchanged && let Some(file) = known.get(blob.path) {
            tree.insert_at(blob.path, file.clone());
        } else if blob.size > MAX_FILE_SIZE {
            tree.insert(File::unreadable(blob.path, &too_large()));
        } else {
            to_read.push(blob);
        }
    }

    add_blobs(top, &to_read, known, &mut tree)?;

    for submodule in listing.submodules() {
        let folder = submodule.folder;
        if !is_skipped(folder) && !tree.has_files_below(folder) && !tree.is_unlisted(folder) {
            tree.add_unlisted(folder, &ABSENT_SUBMODULE);
        }
    }
    Ok(tree)
}

/// Starts a tree with what no commit holds: ignored files, installed modules and nested
/// repositories. Every revision is taken to have those as `known` does.
fn copy_untracked(known: &Tree) -> Tree {
    let mut tree = Tree {
        installed: known.installed.clone(),
        ignored_code: known.ignored_code.clone(),
        unlisted: known.unlisted.clone(),
        ..Tree::default()
    };

    for (path, file) in &known.files {
        if file.ignored || file.foreign {
            tree.files.insert(path.clone(), file.clone());
        }
    }
    tree
}

/// Reads blobs into the tree. A file that turns out to be as `known` has it is still shared.
fn add_blobs(top: &Path, blobs: &[Blob], known: &Tree, tree: &mut Tree) -> Result<()> {
    let mut links = Vec::new();

    for (blob, content) in blobs.iter().zip(read_blobs(top, blobs)?) {
        let same_file = find_same_file(known, blob.path, content.as_deref());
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
