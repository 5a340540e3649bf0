//! Inspects the setup of a git checkout: its git directories, configuration, remotes and ignored
//! files.
//!
//! Several functions read the files under `.git` directly, so they still work when the `git`
//! command fails.

use std::path::{Path, PathBuf};

use super::{records, run_or_empty, run_with_input};
use crate::workspace::encoding::{SavedAs, decode};
use crate::workspace::file::MAX_FILE_SIZE;

/// The folders in which git keeps the data of a checkout.
pub struct GitFolders {
    /// The git directory of this worktree, like `git rev-parse --git-dir`.
    pub own: PathBuf,
    /// The folder that all worktrees of the repository share.
    pub common: PathBuf,
}

impl GitFolders {
    pub fn find(repo_root: &Path) -> Self {
        // Resolve `.git`, which in a worktree or a submodule is a file that points to the git
        // directory.
        let own = follow_pointer(repo_root, ".git").unwrap_or_else(|| repo_root.join(".git"));
        // In a linked worktree, the file `commondir` points to the main git directory.
        let common = follow_pointer(&own, "commondir").unwrap_or_else(|| own.clone());
        Self { own, common }
    }
}

/// Returns whether a folder contains a `.git` entry, which marks it as a repository root.
pub fn has_git_entry(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// Returns whether git commands can run in a folder.
///
/// Unlike [`has_git_entry`], this is false for an empty `.git` directory, which marks the root but
/// contains no repository.
pub fn is_repository(repo_root: &Path) -> bool {
    match repo_root.join(".git").read_dir() {
        Ok(mut entries) => entries.next().is_some(),
        // `.git` is missing, or is a file, as in a worktree or a submodule.
        Err(_) => has_git_entry(repo_root),
    }
}

/// Returns whether the checkout is sparse, without running git.
pub fn seems_sparse(repo_root: &Path) -> bool {
    let folders = GitFolders::find(repo_root);
    let config_files = [
        folders.own.join("config.worktree"),
        folders.common.join("config"),
    ];

    // The worktree's configuration overrides the shared one, and within a file the last value wins.
    for file in config_files {
        if let Some(text) = read_git_file(&file)
            && let Some(value) = config_values(&text, "sparseCheckout").last()
        {
            return *value != "false";
        }
    }
    folders.own.join("info/sparse-checkout").exists()
}

/// Returns the subset of `files` that git ignores.
pub fn ignored<'a>(repo_root: &Path, files: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut input = String::new();
    for file in files {
        input.push_str(file);
        input.push('\0');
    }

    // `git check-ignore` fails if no file is ignored, so an error counts as empty output.
    let output = run_with_input(repo_root, &["check-ignore", "-z", "--stdin"], &input);
    records(&output.unwrap_or_default())
        .map(str::to_owned)
        .collect()
}

/// Lists the URLs of the repository's remotes.
pub fn remotes(repo_root: &Path) -> Vec<String> {
    let output = run_or_empty(
        repo_root,
        &["config", "-z", "--get-regexp", r"^remote\..*\.url$"],
    );
    if output.is_empty() {
        // Read the configuration file directly in case git failed. The URLs are needed to recognize
        // Terragrunt units that call this repository's modules by URL.
        return remotes_in_config_file(repo_root);
    }

    let mut urls = Vec::new();
    for record in records(&output) {
        // With `-z`, each record is `KEY\nVALUE`.
        if let Some((_key, url)) = record.split_once('\n') {
            urls.push(url.to_owned());
        }
    }
    urls
}

/// Returns all values of `key` in a text in git-config format, regardless of section.
///
/// For example, the key `path` yields `modules/vpc` for:
///
/// ```text
/// [submodule "vpc"]
///     path = modules/vpc
/// ```
pub fn config_values<'t>(text: &'t str, key: &str) -> Vec<&'t str> {
    let mut values = Vec::new();
    for line in text.lines() {
        if let Some((name, value)) = line.split_once('=')
            && name.trim().eq_ignore_ascii_case(key)
        {
            values.push(value.trim().trim_matches('"'));
        }
    }
    values
}

/// Reads a git metadata file such as `.gitignore`. Like git, this rejects symlinks and UTF-16.
pub fn read_git_file(file: &Path) -> Option<String> {
    let metadata = file.symlink_metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_SIZE {
        return None;
    }

    let decoded = decode(std::fs::read(file).ok()?);
    match decoded.saved_as {
        SavedAs::Utf16 => None,
        _ => Some(decoded.text_without_bom().to_owned()),
    }
}

/// Extracts the `url` values from the `[remote "..."]` sections of git's configuration file.
fn remotes_in_config_file(repo_root: &Path) -> Vec<String> {
    let config_file = GitFolders::find(repo_root).common.join("config");
    let config = read_git_file(&config_file).unwrap_or_default();

    let mut urls = Vec::new();
    // The first piece precedes every remote. A section ends at the next line that starts with `[`.
    for after_header in config.split("[remote ").skip(1) {
        let section = after_header.split("\n[").next().unwrap_or_default();
        for url in config_values(section, "url") {
            urls.push(url.to_owned());
        }
    }
    urls
}

/// Reads a pointer file, such as a `.git` file that contains `gitdir: PATH`, and returns the path
/// resolved against `folder`.
fn follow_pointer(folder: &Path, name: &str) -> Option<PathBuf> {
    let text = read_git_file(&folder.join(name))?;
    Some(folder.join(text.trim_start_matches("gitdir:").trim()))
}
