//! Reads git's index to find tracked content that the directory walk misses.
//!
//! That content is tracked files in ignored folders, files omitted by a sparse checkout, and
//! submodules that are not checked out. `walk` calls this module to complete the tree of a
//! checkout.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::file::{MAX_FILE_SIZE, too_large_obstacle};
use super::git::{self, Blob, PendingLink};
use super::{File, Obstacle, Tree, path, walk};

pub(super) const ABSENT_SUBMODULE: Obstacle = Obstacle::from_static(
    "it is a submodule that is not checked out",
    "run `git submodule update --init`",
);
const NO_CONTENT: Obstacle = Obstacle::from_static(
    "it is not checked out, and this clone lacks its content",
    "run `git sparse-checkout disable`",
);
const SPARSE_LIMIT_EXCEEDED: Obstacle = Obstacle::from_static(
    "too much is not checked out to read it all from git",
    "run `git sparse-checkout disable`",
);

/// The maximum total size of the files that are read from git for a sparse checkout, which may omit
/// most of a huge repository.
const MAX_SPARSE_BYTES: u64 = 256 << 20;

/// The git arguments that list tracked files which match an ignore pattern.
const LIST_IGNORED: [&str; 5] = [
    "ls-files",
    "-z",
    "--cached",
    "--ignored",
    "--exclude-standard",
];
/// The git arguments that list every index entry, in the format that [`IndexEntry::parse`] reads.
const LIST_TRACKED: [&str; 4] = ["ls-files", "-z", "-t", "--stage"];

/// The contents of git's index: the paths that are tracked in a checkout.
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
    /// Whether the entry has the skip-worktree bit, which a sparse checkout sets on omitted files.
    skips_worktree: bool,
}

impl Index {
    /// Reads the index. Outside a repository it is empty.
    pub fn read(repo_root: &Path) -> Result<Self> {
        if !git::is_repository(repo_root) {
            return Ok(Self::default());
        }

        let (ignored, listing) = rayon::join(
            || git::run(repo_root, &LIST_IGNORED),
            || git::run(repo_root, &LIST_TRACKED),
        );
        Ok(Self {
            ignored: git::records(&ignored?).map(str::to_owned).collect(),
            listing: listing?,
        })
    }

    /// Adds the files that a sparse checkout omits to `tree`, reading their contents from git.
    pub fn add_sparse_omitted_files(&self, repo_root: &Path, tree: &mut Tree) {
        let mut blobs = Vec::new();
        for entry in self.entries() {
            if entry.is_omitted_by_sparse_checkout(repo_root) {
                blobs.push(entry.blob);
            }
        }
        if blobs.is_empty() {
            return;
        }
        tree.left_out = Arc::new(blobs.iter().map(|blob| blob.path.to_owned()).collect());

        // Also reload symlinks that are broken on disk, since they may point to an omitted file.
        for IndexEntry { blob, .. } in self.entries() {
            if blob.is_link
                && tree
                    .get(blob.path)
                    .is_some_and(|file| file.is_unreadable_by_engine())
            {
                blobs.push(blob);
            }
        }

        let blobs = apply_size_limits(repo_root, blobs, tree);
        add_blobs(repo_root, blobs, tree);
    }

    /// Marks each submodule that has no files in `tree` as unread.
    pub fn add_absent_submodules(&self, repo_root: &Path, tree: &mut Tree) {
        let mut submodules = BTreeSet::new();
        for entry in self.entries() {
            if entry.is_submodule {
                submodules.insert(entry.blob.path.to_owned());
            }
        }

        // Add the submodules declared in `.gitmodules` files. The index does not list nested
        // submodules, and a source archive has no index.
        for folder in declared_submodules(tree) {
            // Skip declarations without a folder, which are left over from deleted submodules.
            if repo_root.join(&folder).is_dir() {
                submodules.insert(folder);
            }
        }

        for already_unlisted in &tree.unlisted {
            submodules.remove(&already_unlisted.path);
        }
        for folder in submodules {
            if !tree.has_files_below(&folder) {
                tree.mark_folder_unread(&folder, &ABSENT_SUBMODULE);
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
            // `git ls-files -t` tags a skip-worktree entry with `S`.
            skips_worktree: tag == "S",
        })
    }

    /// Returns whether this is a file or a symlink that a sparse checkout omits from the disk.
    fn is_omitted_by_sparse_checkout(&self, repo_root: &Path) -> bool {
        self.skips_worktree
            && !self.is_submodule
            // Users also set the skip-worktree bit by hand, on files that are still on disk.
            && repo_root.join(self.blob.path).symlink_metadata().is_err()
    }
}

/// Returns the blobs that fit within the size limits, and adds the rest to `tree` as unreadable
/// files.
///
/// Terraform code takes priority, followed by the smallest files.
fn apply_size_limits<'a>(
    repo_root: &Path,
    mut blobs: Vec<Blob<'a>>,
    tree: &mut Tree,
) -> Vec<Blob<'a>> {
    let sizes = git::blob_sizes(repo_root, &blobs).unwrap_or_default();
    for (blob, size) in blobs.iter_mut().zip(sizes) {
        blob.size = size;
    }
    // `false` sorts first, so code comes before other files.
    blobs.sort_by_key(|blob| (!walk::may_call_modules(blob.path), blob.size));

    let mut selected_blobs = Vec::new();
    let mut total_size = 0;
    for blob in blobs {
        if blob.size > MAX_FILE_SIZE {
            tree.insert(File::unreadable(blob.path, &too_large_obstacle()));
        } else if total_size + blob.size > MAX_SPARSE_BYTES {
            tree.insert(File::unreadable(blob.path, &SPARSE_LIMIT_EXCEEDED));
        } else {
            total_size += blob.size;
            selected_blobs.push(blob);
        }
    }
    selected_blobs
}

/// Reads blobs from git, and adds them to the tree as files or links.
fn add_blobs(repo_root: &Path, blobs: Vec<Blob>, tree: &mut Tree) {
    // Treat every blob as missing if git fails. A version of git that cannot disable lazy fetching
    // aborts at the first object that a partial clone lacks.
    let contents = git::read_blobs(repo_root, &blobs).unwrap_or_else(|_| vec![None; blobs.len()]);

    let mut links = Vec::new();
    for (blob, content) in blobs.iter().zip(contents) {
        match content {
            Some(target) if blob.is_link => {
                // Remove the entry of a link that is broken on disk, so that it is resolved again.
                tree.files.remove(blob.path);
                links.push(PendingLink::new(blob.path, &target));
            }
            Some(bytes) => tree.insert(File::from_bytes(blob.path, bytes)),
            None => tree.insert(File::unreadable(blob.path, &NO_CONTENT)),
        }
    }

    git::add_links(tree, links);
    git::add_unresolved_links(tree, blobs);
}

/// Returns the submodule folders declared in all `.gitmodules` files of the tree.
fn declared_submodules(tree: &Tree) -> Vec<String> {
    let mut folders = Vec::new();
    for (path, file) in tree.iter() {
        if path::name(path) != ".gitmodules" {
            continue;
        }

        for declared_path in git::config_values(file.text().unwrap_or_default(), "path") {
            if let Some(folder) = path::join(path::parent(path), declared_path) {
                folders.push(folder);
            }
        }
    }
    folders
}
