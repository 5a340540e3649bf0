//! A snapshot of the files of a repository.
//!
//! Copies of a tree share their files, so a copy is cheap and no file is parsed twice.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap, HashSet, btree_map};
use std::iter::Peekable;
use std::ops::Bound;
use std::sync::Arc;

use rayon::prelude::*;

use super::encoding::SavedAs;
use super::{File, InstalledModule, Obstacle, path};

/// The files of a checkout or a commit by path, and what is known of the parts that were not read.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// Each file by its path. A link to a file holds the same [`File`] under another path.
    pub(super) files: BTreeMap<Arc<str>, Arc<File>>,
    /// Each link to a folder, and the folder that it leads to.
    pub(super) folder_links: HashMap<String, String>,
    /// Each folder that was not read, with the cause.
    pub unlisted: Vec<UnreadPath>,
    /// The files that a sparse checkout leaves out. They were read from git, and cannot be written.
    pub left_out: Arc<HashSet<String>>,
    /// What git said if it failed, and the next step.
    pub git_failure: Option<String>,
    /// Outside git, the names of the folders on the way down to the top. The project may start at
    /// any of them.
    pub folders_above: Option<Vec<String>>,
    /// The folders that have local workspaces, or more than one backend file.
    pub with_several_states: HashSet<String>,
    /// In a base, the submodules that are not checked out and that the change moves to another
    /// commit.
    pub moved_submodules: Vec<String>,
    /// The code in folders that git ignores. It is no part of the tree, but may call a module that
    /// is.
    pub ignored_code: Vec<Arc<File>>,
    /// The remote modules whose files the tree holds.
    pub installed: Vec<InstalledModule>,
}

/// A file or a folder that regraft could not read, or could not follow to its end.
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
    pub fn below<'a>(
        &'a self,
        folder: &str,
    ) -> impl Iterator<Item = (&'a str, &'a Arc<File>)> + use<'a> {
        let prefix = path::child(folder, "");
        let from_prefix = (Bound::Included(prefix.as_str()), Bound::Unbounded);

        self.files
            .range::<str, _>(from_prefix)
            .map(|(path, file)| (&**path, file))
            .take_while(move |(path, _)| path.starts_with(&prefix))
    }

    /// Lists the files in a folder, without those in its subfolders.
    pub fn directly_in<'a>(
        &'a self,
        folder: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a Arc<File>)> {
        self.below(folder)
            .filter(move |(path, _)| path::parent(path) == folder)
    }

    /// Lists the paths at which two trees do not share a file, in order. No content is compared.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        Differences {
            ours: self.files.iter().peekable(),
            theirs: other.files.iter().peekable(),
        }
    }

    /// Follows a relative path from a folder, through any links to folders. Returns `None` if that
    /// leaves the repository.
    pub fn resolve(&self, folder: &str, rest: &str) -> Option<String> {
        let mut real = ".".to_owned();
        for part in path::join(folder, rest)?.split('/') {
            real = path::join(&real, part)?;
            if let Some(target) = self.folder_links.get(&real) {
                real.clone_from(target);
            }
        }
        Some(real)
    }

    /// Lists each link to a folder, with that folder.
    pub fn folder_links(&self) -> impl Iterator<Item = (&str, &str)> {
        self.folder_links
            .iter()
            .map(|(link, folder)| (link.as_str(), folder.as_str()))
    }

    /// Adds up the size of the texts that have been asked for so far.
    pub fn bytes_read(&self) -> usize {
        let mut total = 0;
        for file in self.files.values() {
            if let Some(decoded) = file.decoded_if_loaded() {
                total += decoded.text.len();
            }
        }
        total
    }

    /// Finds a file with bytes that are not UTF-8, among those that have been asked for so far.
    pub fn partly_undecodable(&self) -> Option<&str> {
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

    /// Returns a copy that has the given texts at the given real paths. Each link to such a file
    /// shows the new text too.
    pub fn with_texts(&self, texts: &BTreeMap<String, String>) -> Self {
        let edited: HashMap<&str, Arc<File>> = texts
            .par_iter()
            .map(|(path, text)| (path.as_str(), self.edited_file(path, text)))
            .collect();

        let mut tree = self.clone();
        for (path, file) in &mut tree.files {
            let is_link = **path != *file.path;
            if is_link && let Some(new_file) = edited.get(file.path.as_str()) {
                *file = new_file.clone();
            }
        }
        for (path, file) in edited {
            tree.insert_at(path, file);
        }
        tree
    }

    /// Takes the files of `other` in place of its own that have the same path and text, so that
    /// [`Self::differences`] leaves them out.
    pub fn share_equal_files(&mut self, other: &Self) {
        for (path, own) in &mut self.files {
            if let Some(theirs) = other.get(path)
                && theirs.path == own.path
                && own.text().is_ok_and(|text| other.text(path) == Some(text))
            {
                *own = theirs.clone();
            }
        }
    }

    pub(super) fn has_files_below(&self, folder: &str) -> bool {
        self.below(folder).next().is_some()
    }

    /// Adds a file at its own path.
    pub(super) fn insert(&mut self, file: File) {
        self.files.insert(file.path.as_str().into(), Arc::new(file));
    }

    /// Adds a file that no patch may change.
    pub(super) fn insert_foreign(&mut self, mut file: File) {
        file.foreign = true;
        self.insert(file);
    }

    /// Adds a shared file at `path`. That makes a link if the file's own path is another.
    pub(super) fn insert_at(&mut self, path: &str, file: Arc<File>) {
        self.files.insert(path.into(), file);
    }

    /// Records that a folder was not read.
    pub(super) fn add_unlisted(&mut self, folder: &str, cause: &Obstacle) {
        self.unlisted.push(UnreadPath::new(folder, cause.clone()));
    }

    pub(super) fn is_unlisted(&self, folder: &str) -> bool {
        self.unlisted.iter().any(|unlisted| unlisted.path == folder)
    }

    /// Creates the file for a new text. If it can, it keeps the old bytes that are not UTF-8.
    fn edited_file(&self, path: &str, text: &str) -> Arc<File> {
        let bytes = match self.get(path).and_then(|old| old.encode(text)) {
            Some(bytes) => bytes.into_owned(),
            None => text.as_bytes().to_vec(),
        };
        Arc::new(File::from_bytes(path, bytes))
    }
}

type SortedFiles<'a> = Peekable<btree_map::Iter<'a, Arc<str>, Arc<File>>>;

/// Goes through the files of two trees side by side, and yields the paths at which they differ.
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
