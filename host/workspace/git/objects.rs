//! Lists the files of a commit, and reads their contents from git's object database.
//!
//! This module wraps `git ls-tree` and `git cat-file`, and parses their output. Its callers use it
//! to load files that are not on disk, such as those of the base revision.

use std::path::Path;

use anyhow::Result;

use super::{records, run, run_with_input};
use crate::workspace::is_skipped;

/// The file mode with which git records a symbolic link.
pub const LINK_MODE: &str = "120000";
/// The file mode with which git records a submodule.
pub const SUBMODULE_MODE: &str = "160000";

/// A file or a symbolic link that git stores.
pub struct Blob<'a> {
    pub path: &'a str,
    /// The object id of the blob.
    pub object: &'a str,
    pub is_link: bool,
    /// The size in bytes, or 0 if that is not known.
    pub size: u64,
}

/// A submodule, and the commit that its parent records for it.
pub struct Submodule<'a> {
    pub folder: &'a str,
    pub commit: &'a str,
}

/// The recursive listing of a commit, as printed by `git ls-tree`.
pub struct CommitListing {
    output: Vec<u8>,
}

impl CommitListing {
    pub fn read(repo_root: &Path, commit: &str) -> Result<Self> {
        let arguments = ["ls-tree", "-r", "-z", "-l", "--end-of-options", commit];
        let output = run(repo_root, &arguments)?;
        Ok(Self { output })
    }

    /// Lists the files and links, except those in folders that regraft skips.
    pub fn blobs(&self) -> impl Iterator<Item = Blob<'_>> {
        records(&self.output)
            .filter_map(parse_blob)
            .filter(|blob| !is_skipped(blob.path))
    }

    pub fn submodules(&self) -> impl Iterator<Item = Submodule<'_>> {
        records(&self.output).filter_map(parse_submodule)
    }
}

/// Returns the size of each blob, or 0 where the clone lacks it.
pub fn blob_sizes(repo_root: &Path, blobs: &[Blob]) -> Result<Vec<u64>> {
    let output = cat_file(repo_root, "--batch-check=%(objectsize)", blobs)?;
    let output = String::from_utf8_lossy(&output);

    Ok(output
        .lines()
        // For an object that the clone lacks, git prints `ID missing` instead of a size.
        .map(|line| line.parse().unwrap_or(0))
        .collect())
}

/// Returns the content of each blob, or `None` where the clone lacks it.
pub fn read_blobs(repo_root: &Path, blobs: &[Blob]) -> Result<Vec<Option<Vec<u8>>>> {
    let output = cat_file(repo_root, "--batch", blobs)?;

    let mut rest = &output[..];
    let mut contents = Vec::with_capacity(blobs.len());
    for _ in blobs {
        contents.push(take_content(&mut rest));
    }
    Ok(contents)
}

/// Runs a single `git cat-file` process for all the blobs, and returns its output.
fn cat_file(repo_root: &Path, option: &str, blobs: &[Blob]) -> Result<Vec<u8>> {
    let mut input = String::new();
    for blob in blobs {
        input.push_str(blob.object);
        input.push('\n');
    }
    run_with_input(repo_root, &["cat-file", option], &input)
}

/// Consumes one entry from the output of `git cat-file --batch`, and returns its content.
///
/// ```text
/// ID blob SIZE\nCONTENT\n  =>  Some(CONTENT)
/// ID missing\n             =>  None
/// ```
fn take_content(output: &mut &[u8]) -> Option<Vec<u8>> {
    let header_end = output.iter().position(|byte| *byte == b'\n')?;
    let header = &output[..header_end];
    *output = &output[header_end + 1..];

    let header = std::str::from_utf8(header).ok()?;
    // In `ID missing`, the last word is not a number, so this returns after consuming the header.
    let size: usize = header.rsplit(' ').next()?.parse().ok()?;
    let content = output.get(..size)?.to_vec();
    // The `+ 1` skips the newline that follows the content.
    *output = output.get(size + 1..)?;
    Some(content)
}

/// Parses a record of the form `MODE blob ID SIZE\tPATH`.
fn parse_blob(record: &str) -> Option<Blob<'_>> {
    let (details, path) = record.split_once('\t')?;
    let details: Vec<&str> = details.split_whitespace().collect();
    let [mode, "blob", object, size] = details[..] else {
        return None;
    };

    Some(Blob {
        path,
        object,
        is_link: mode == LINK_MODE,
        size: size.parse().unwrap_or(0),
    })
}

/// Parses a record of the form `160000 commit ID -\tFOLDER`.
fn parse_submodule(record: &str) -> Option<Submodule<'_>> {
    let (details, folder) = record.strip_prefix(SUBMODULE_MODE)?.split_once('\t')?;
    // The mode is already stripped, so the words are `commit`, the id and `-`.
    let commit = details.split_whitespace().nth(1)?;
    Some(Submodule { folder, commit })
}
