//! Defines [`FileChanges`], the old and new contents of the files that a patch changes.
//!
//! Commands build one from the output of `render`, and then print it as a diff or write it to disk.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::diff::unified_diff;
use super::files::write_all_or_none;
use crate::model::MIGRATIONS_FILE;
use crate::workspace::encoding::decode;
use crate::workspace::{Tree, path};

/// The old and new contents of a set of files, keyed by path with symlinks resolved.
#[derive(Clone, Debug, Default)]
pub struct FileChanges {
    /// The new text of each file.
    pub files: BTreeMap<String, String>,
    /// The old text of each file that already exists.
    pub originals: BTreeMap<String, String>,
    /// The raw bytes of each file that is not valid UTF-8, and so differs from its decoded text.
    pub(super) undecodable: BTreeMap<String, RawContents>,
}

/// The bytes of a file before and after the change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct RawContents {
    old: Vec<u8>,
    new: Vec<u8>,
}

impl FileChanges {
    /// Pairs each new text with the file's current text in `tree`, and drops unchanged files.
    pub fn new(tree: &Tree, mut files: BTreeMap<String, String>) -> Self {
        files.retain(|path, text| tree.text(path) != Some(text));

        let mut originals = BTreeMap::new();
        let mut undecodable = BTreeMap::new();
        for (path, new_text) in &files {
            if let Some(old_text) = tree.text(path) {
                originals.insert(path.clone(), old_text.to_owned());
            }
            if let Some(contents) = raw_contents(tree, path, new_text) {
                undecodable.insert(path.clone(), contents);
            }
        }

        Self {
            files,
            originals,
            undecodable,
        }
    }

    /// Writes either all of the files or none. `top` is the repository's top-level directory.
    pub fn write(&self, top: &Path) -> anyhow::Result<()> {
        write_all_or_none(self, top)
    }

    /// Returns the patch as text, for a report.
    pub fn diff(&self) -> String {
        decode(self.exact_diff()).text
    }

    /// Returns one patch for `git apply` at the top of the repository.
    pub fn exact_diff(&self) -> Vec<u8> {
        unified_diff(self)
    }

    /// Returns the exact patch if it is not valid UTF-8, in which case [`Self::diff`] is lossy.
    pub fn undecodable_diff(&self) -> Option<Vec<u8>> {
        if self.undecodable.is_empty() {
            return None;
        }

        let diff = self.exact_diff();
        str::from_utf8(&diff).is_err().then_some(diff)
    }

    /// Returns whether the change deletes a file. Only a migrations file is ever deleted, when its
    /// last block is removed.
    pub fn deletes(&self, path: &str) -> bool {
        path::name(path) == MIGRATIONS_FILE && self.files.get(path).is_some_and(String::is_empty)
    }

    /// Returns the new contents of a changed file.
    pub fn new_bytes(&self, path: &str) -> &[u8] {
        match self.undecodable.get(path) {
            Some(contents) => &contents.new,
            None => self.files.get(path).map_or(&[], String::as_bytes),
        }
    }

    /// Returns the contents of a changed file when it was read, or `None` if the file is new.
    pub(super) fn old_bytes(&self, path: &str) -> Option<&[u8]> {
        match self.undecodable.get(path) {
            Some(contents) => Some(&contents.old),
            None => self.originals.get(path).map(String::as_bytes),
        }
    }
}

/// Returns the old and new bytes of a file, or `None` if the file is valid UTF-8.
fn raw_contents(tree: &Tree, path: &str, new_text: &str) -> Option<RawContents> {
    let file = tree.get(path)?;
    Some(RawContents {
        old: file.undecodable_bytes()?.to_vec(),
        // The guard has withheld every edit whose text cannot be encoded.
        new: file.encode(new_text)?.into_owned(),
    })
}
