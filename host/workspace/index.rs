//! Reads git's index, for what git tracks and a walk of the disk does not show: files in ignored
//! folders, the rest of a sparse checkout, and submodules.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::file::{MAX_FILE_SIZE, too_large};
use super::git::{self, Blob, PendingLink};
use super::{File, Obstacle, Tree, path, walk};

pub(super) const ABSENT_SUBMODULE: Obstacle = Obstacle::fixed(
    "it is a submodule that is not checked out",
    "run `git submodule update --init`",
);
const NO_CONTENT: Obstacle = Obstacle::fixed(
    "it is not checked out, and this clone lacks its content",
    "run `git sparse-checkout disable`",
);
const TOO_MUCH: Obstacle = Obstacle::fixed(
    "too much is not checked out to read it all from git",
    "run `git sparse-checkout disable`",
);

/// The most bytes that are read from git for a sparse checkout, which may leave out most of a huge
/// repository.
const MAX_SPARSE_BYTES: u64 = 256 << 20;

const LIST_IGNORED: [&str; 5] = [
    "ls-files",
    "-z",
    "--cached",
    "--ignored",
    "--exclude-standard",
];
const LIST_TRACKED: [&str; 4] = ["ls-files", "-z", "-t", "--stage"];

/// What git tracks in a checkout.
#[derive(Default)]
pub(super) struct Index {
    /// The files that git tracks although an ignore pattern matches them.
    pub ignored: Vec<String>,
    /// The output of [`LIST_TRACKED`].
    listing: Vec<u8>,
}

/// A file, a link or a submodule that git tracks.
struct IndexEntry<'a> {
    blob: Blob<'a>,
    is_submodule: bool,
    /// Whether git does not expect it on the disk, as in a sparse checkout.
    skips_worktree: bool,
}

impl Index {
    /// Reads the index. Outside a repository it is empty.
    pub fn read(top: &Path) -> Result<Self> {
        if !git::is_repository(top) {
            return Ok(Self::default());
        }

        let (ignored, listing) = rayon::join(
            || git::run(top, &LIST_IGNORED),
            || git::run(top, &LIST_TRACKED),
        );
        Ok(Self {
            ignored: git::records(&ignored?).map(str::to_owned).collect(),
            listing: listing?,
        })
    }

    /// Adds the files that a sparse checkout leaves out, with their contents from git.
    pub fn add_left_out(&self, top: &Path, tree: &mut Tree) {
        let mut blobs = Vec::new();
        for entry in self.entries() {
            if entry.is_left_out(top) {
                blobs.push(entry.blob);
            }
        }
        if blobs.is_empty() {
            return;
        }
        tree.left_out = Arc::new(blobs.iter().map(|blob| blob.path.to_owned()).collect());

        // A link that leads nowhere on the disk may lead to one of those files.
        for IndexEntry { blob, .. } in self.entries() {
            if blob.is_link && tree.get(blob.path).is_some_and(|file| file.is_void()) {
                blobs.push(blob);
            }
        }

        let blobs = apply_size_limits(top, blobs, tree);
        add_blobs(top, blobs, tree);
    }

    /// Lists each submodule of which no file was found as a folder that was not read.
    pub fn add_absent_submodules(&self, top: &Path, tree: &mut Tree) {
        let mut submodules = BTreeSet::new();
        for entry in self.entries() {
            if entry.is_submodule {
                submodules.insert(entry.blob.path.to_owned());
            }
        }

        // The index does not know the submodules of a submodule, and an archive has no index.
        for folder in declared_submodules(tree) {
            // A declaration without a folder is left over from a submodule that was deleted.
            if top.join(&folder).is_dir() {
                submodules.insert(folder);
            }
        }

        for already_unlisted in &tree.unlisted {
            submodules.remove(&already_unlisted.path);
        }
        for folder in submodules {
            if !tree.has_files_below(&folder) {
                tree.add_unlisted(&folder, &ABSENT_SUBMODULE);
            }
        }
    }

    /// Lists the entries, except those in folders that regraft skips.
    fn entries(&self) -> impl Iterator<Item = IndexEntry<'_>> {
        git::records(&self.listing)
            .filter_map(IndexEntry::parse)
            .filter(|entry| !walk::is_skipped(entry.blob.path))
    }
}

impl<'a> IndexEntry<'a> {
    /// Parses a record of the form `TAG MODE ID STAGE\tPATH`.
    fn parse(record: &'a str) -> Option<Self> {
        let (details, path) = record.split_once('\t')?;
        let mut words = details.split(' ');
        let tag = words.next()?;
        let mode = words.next()?;
        let object = words.next()?;

        Some(Self {
            blob: Blob {
                path,
                object,
                is_link: mode == git::LINK_MODE,
                size: 0,
            },
            is_submodule: mode == git::SUBMODULE_MODE,
            skips_worktree: tag == "S",
        })
    }

    fn is_left_out(&self, top: &Path) -> bool {
        self.skips_worktree
            && !self.is_submodule
            && top.join(self.blob.path).symlink_metadata().is_err()
    }
}

/// Picks the blobs to read: Terraform code first, and then the smallest. The others join the tree
/// as unreadable files.
fn apply_size_limits<'a>(top: &Path, mut blobs: Vec<Blob<'a>>, tree: &mut Tree) -> Vec<Blob<'a>> {
    let sizes = git::blob_sizes(top, &blobs).unwrap_or_default();
    for (blob, size) in blobs.iter_mut().zip(sizes) {
        blob.size = size;
    }
    blobs.sort_by_key(|blob| (!walk::may_call_modules(blob.path), blob.size));

    let mut picked = Vec::new();
    let mut total_size = 0;
    for blob in blobs {
        if blob.size > MAX_FILE_SIZE {
            tree.insert(File::unreadable(blob.path, &too_large()));
        } else if total_size + blob.size > MAX_SPARSE_BYTES {
            tree.insert(File::unreadable(blob.path, &TOO_MUCH));
        } else {
            total_size += blob.size;
            picked.push(blob);
        }
    }
    picked
}

/// Reads blobs from git, and adds them to the tree as files or links.
fn add_blobs(top: &Path, blobs: Vec<Blob>, tree: &mut Tree) {
    // Where git cannot be told not to fetch, it fails at the first object that a partial clone
    // lacks.
    let contents = git::read_blobs(top, &blobs).unwrap_or_else(|_| vec![None; blobs.len()]);

    let mut links = Vec::new();
    for (blob, content) in blobs.iter().zip(contents) {
        match content {
            Some(target) if blob.is_link => {
                tree.files.remove(blob.path);
                links.push(PendingLink::new(blob.path, &target));
            }
            Some(bytes) => tree.insert(File::from_bytes(blob.path, bytes)),
            None => tree.insert(File::unreadable(blob.path, &NO_CONTENT)),
        }
    }

    git::add_links(tree, links);
    git::add_stray_links(tree, blobs);
}

/// Lists the folders that the `.gitmodules` files name.
fn declared_submodules(tree: &Tree) -> Vec<String> {
    let mut folders = Vec::new();
    for (path, file) in tree.iter() {
        if path::name(path) != ".gitmodules" {
            continue;
        }

        for written in git::config_values(file.text().unwrap_or_default(), "path") {
            if let Some(folder) = path::join(path::parent(path), written) {
                folders.push(folder);
            }
        }
    }
    folders
}
