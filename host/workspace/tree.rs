//! Defines [`Tree`], a snapshot of the files of a repository.
//!
//! A tree can represent the checkout, a commit, or the result of applying a patch in memory. Clones
//! share their files through `Arc`, so cloning is cheap and no file is parsed twice.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap, HashSet, btree_map};
use std::iter::Peekable;
use std::ops::Bound;
use std::sync::Arc;

use rayon::prelude::*;

use super::encoding::SavedAs;
use super::{File, InstalledModule, Obstacle, path};

/// The files of a checkout or a commit by path, along with a record of what could not be read.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// The files by path. A symlink maps to the same [`File`] as its target.
    pub(super) files: BTreeMap<Arc<str>, Arc<File>>,
    /// A map from each folder symlink to its target folder.
    pub(super) folder_links: HashMap<String, String>,
    /// The folders whose contents are unknown, such as missing submodules, each with the reason.
    pub unlisted: Vec<UnreadPath>,
    /// The files that a sparse checkout omits. Their contents come from git, and they cannot be
    /// written.
    pub left_out: Arc<HashSet<String>>,
    /// A message with git's error and a suggested next step, if git failed.
    pub git_failure: Option<String>,
    /// The components of the workspace's absolute path, or `None` in a git repository. Without git,
    /// any of these folders may be the real project root.
    pub folders_above: Option<Vec<String>>,
    /// The folders that have multiple states: local Terraform workspaces, or several `.tfbackend`
    /// files.
    pub with_several_states: HashSet<String>,
    /// The submodules that are not checked out, and whose commit the change updates. Only set in
    /// the tree of a base revision.
    pub moved_submodules: Vec<String>,
    /// The code files that git ignores. They are not in `files`, but may call a module that is.
    pub ignored_code: Vec<Arc<File>>,
    /// The installed remote modules whose files are in the tree.
    pub installed: Vec<InstalledModule>,
}

/// A file or a folder that regraft could not fully read or analyze, and the reason.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnreadPath {
    pub path: String,
    pub cause: Obstacle,
}

impl UnreadPath {
    pub fn new(path: &str, cause: Obstacle) -> Self {
        Self {
            path: path.to_owned(),
            cause,
        }
    }
}

impl Tree {
    pub fn get(&self, path: &str) -> Option<&Arc<File>> {
        self.files.get(path)
    }

    /// Returns the text of a file, if it exists and can be read.
    pub fn text(&self, path: &str) -> Option<&str> {
        self.get(path)?.text().ok()
    }

    /// Lists every file, sorted by path.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Arc<File>)> {
        self.files.iter().map(|(path, file)| (&**path, file))
    }

    /// Lists the files in and below a folder.
    pub fn files_below<'a>(
        &'a self,
        folder: &str,
    ) -> impl Iterator<Item = (&'a str, &'a Arc<File>)> + use<'a> {
        // The prefix is `folder/`, or empty for the root. Paths that share it are adjacent in the
        // map.
        let prefix = path::child(folder, "");
        let from_prefix = (Bound::Included(prefix.as_str()), Bound::Unbounded);

        self.files
            .range::<str, _>(from_prefix)
            .map(|(path, file)| (&**path, file))
            .take_while(move |(path, _)| path.starts_with(&prefix))
    }

    /// Lists the files in a folder, without those in its subfolders.
    pub fn files_directly_in<'a>(
        &'a self,
        folder: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a Arc<File>)> {
        self.files_below(folder)
            .filter(move |(path, _)| path::parent(path) == folder)
    }

    /// Returns the sorted paths at which two trees differ.
    ///
    /// Files are compared by pointer, so separately loaded files differ even if their contents are
    /// equal.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        Differences {
            ours: self.files.iter().peekable(),
            theirs: other.files.iter().peekable(),
        }
    }

    /// Resolves the relative path `rest` against `folder`, following folder symlinks. Returns
    /// `None` if the result is outside the repository.
    pub fn resolve(&self, folder: &str, rest: &str) -> Option<String> {
        let mut real_path = ".".to_owned();
        for part in path::join(folder, rest)?.split('/') {
            real_path = path::join(&real_path, part)?;
            if let Some(target) = self.folder_links.get(&real_path) {
                real_path.clone_from(target);
            }
        }
        Some(real_path)
    }

    /// Returns each folder symlink together with its target.
    pub fn folder_links(&self) -> impl Iterator<Item = (&str, &str)> {
        self.folder_links
            .iter()
            .map(|(link, folder)| (link.as_str(), folder.as_str()))
    }

    /// Returns the total size in bytes of the texts that have been loaded so far.
    pub fn bytes_read(&self) -> usize {
        let mut total = 0;
        for file in self.files.values() {
            if let Some(decoded) = file.decoded_if_loaded() {
                total += decoded.text.len();
            }
        }
        total
    }

    /// Returns the path of the first already loaded file that contains invalid UTF-8.
    pub fn find_file_with_invalid_utf8(&self) -> Option<&str> {
        for (path, file) in self.iter() {
            if let Some(decoded) = file.decoded_if_loaded()
                && matches!(decoded.saved_as, SavedAs::PartlyUtf8(_))
            {
                return Some(path);
            }
        }
        None
    }

    /// Adds a file that another program will write.
    pub fn add_generated(&mut self, file: Arc<File>) {
        self.files.insert(file.path.as_str().into(), file);
    }

    /// Removes the files that [`Self::add_generated`] has added.
    pub fn drop_generated(&mut self) {
        self.files.retain(|_, file| file.generated_by.is_none());
    }

    /// Returns a copy of the tree in which the given files have new contents.
    ///
    /// `texts` is keyed by real path. Symlinks to an edited file are updated too.
    pub fn with_texts(&self, texts: &BTreeMap<String, String>) -> Self {
        let edited_files: HashMap<&str, Arc<File>> = texts
            .par_iter()
            .map(|(path, text)| (path.as_str(), self.edited_file(path, text)))
            .collect();

        let mut tree = self.clone();
        for (path, file) in &mut tree.files {
            let is_link = **path != *file.path;
            if is_link && let Some(new_file) = edited_files.get(file.path.as_str()) {
                *file = new_file.clone();
            }
        }
        for (path, file) in edited_files {
            tree.insert_at(path, file);
        }
        tree
    }

    /// Replaces each file with its counterpart in `other` if both have the same path and text, so
    /// that [`Self::differences`] does not report it.
    pub fn share_equal_files(&mut self, other: &Self) {
        for (path, our_file) in &mut self.files {
            if let Some(theirs) = other.get(path)
                && theirs.path == our_file.path
                && our_file
                    .text()
                    .is_ok_and(|text| other.text(path) == Some(text))
            {
                *our_file = theirs.clone();
            }
        }
    }

    pub(super) fn has_files_below(&self, folder: &str) -> bool {
        self.files_below(folder).next().is_some()
    }

    /// Adds a file at its own path.
    pub(super) fn insert(&mut self, file: File) {
        self.files.insert(file.path.as_str().into(), Arc::new(file));
    }

    /// Adds a file that no patch may change.
    pub(super) fn insert_read_only(&mut self, mut file: File) {
        file.foreign = true;
        self.insert(file);
    }

    /// Adds a shared file at `path`. The entry represents a symlink if `path` differs from the
    /// file's own path.
    pub(super) fn insert_at(&mut self, path: &str, file: Arc<File>) {
        self.files.insert(path.into(), file);
    }

    /// Records that a folder was not read.
    pub(super) fn mark_folder_unread(&mut self, folder: &str, cause: &Obstacle) {
        self.unlisted.push(UnreadPath::new(folder, cause.clone()));
    }

    pub(super) fn is_folder_unread(&self, folder: &str) -> bool {
        self.unlisted.iter().any(|unlisted| unlisted.path == folder)
    }

    /// Creates the edited version of a file, preserving any invalid UTF-8 of the original where
    /// possible.
    fn edited_file(&self, path: &str, text: &str) -> Arc<File> {
        let bytes = match self.get(path).and_then(|old| old.encode(text)) {
            Some(bytes) => bytes.into_owned(),
            None => text.as_bytes().to_vec(),
        };
        Arc::new(File::from_bytes(path, bytes))
    }
}

type SortedFiles<'a> = Peekable<btree_map::Iter<'a, Arc<str>, Arc<File>>>;

/// An iterator that walks two sorted file maps in step, and yields the paths at which they differ.
struct Differences<'a> {
    ours: SortedFiles<'a>,
    theirs: SortedFiles<'a>,
}

impl<'a> Iterator for Differences<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        loop {
            let order = match (self.ours.peek(), self.theirs.peek()) {
                (Some((our_path, _)), Some((their_path, _))) => our_path.cmp(their_path),
                (Some(_), None) => Ordering::Less,
                // If both sides are exhausted, `theirs.next()?` below ends the iteration.
                (None, _) => Ordering::Greater,
            };

            match order {
                Ordering::Less => return Some(self.ours.next()?.0),
                Ordering::Greater => return Some(self.theirs.next()?.0),
                Ordering::Equal => {
                    let (path, our_file) = self.ours.next()?;
                    let (_, their_file) = self.theirs.next()?;
                    if !Arc::ptr_eq(our_file, their_file) {
                        return Some(path);
                    }
                }
            }
        }
    }
}
