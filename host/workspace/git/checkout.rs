//! Finds out how a checkout is set up: its git folders, its settings, and what it ignores.
//!
//! Much of this reads git's own files, so it still works when git fails.

use std::path::{Path, PathBuf};

use super::{records, run_or_empty, run_with_input};
use crate::workspace::encoding::{SavedAs, decode};
use crate::workspace::file::MAX_FILE_SIZE;

/// The folders in which git keeps the data of a checkout.
pub struct GitFolders {
    /// The folder for this checkout alone.
    pub own: PathBuf,
    /// The folder that all worktrees of the repository share.
    pub common: PathBuf,
}

impl GitFolders {
    pub fn find(top: &Path) -> Self {
        // In a worktree or a submodule, `.git` is a file that names the real folder.
        let own = follow_pointer(top, ".git").unwrap_or_else(|| top.join(".git"));
        let common = follow_pointer(&own, "commondir").unwrap_or_else(|| own.clone());
        Self { own, common }
    }
}

/// Returns whether a folder has a `.git`, which marks it as the top of a repository.
pub fn has_git_entry(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// Returns whether git can be asked about a folder. An empty `.git` marks the top, but holds
/// nothing to ask about.
pub fn is_repository(top: &Path) -> bool {
    match top.join(".git").read_dir() {
        Ok(mut entries) => entries.next().is_some(),
        Err(_) => has_git_entry(top),
    }
}

/// Returns whether the checkout is sparse, without running git.
pub fn seems_sparse(top: &Path) -> bool {
    let folders = GitFolders::find(top);
    let config_files = [
        folders.own.join("config.worktree"),
        folders.common.join("config"),
    ];

    for file in config_files {
        if let Some(text) = read_git_file(&file)
            && let Some(value) = config_values(&text, "sparseCheckout").last()
        {
            return *value != "false";
        }
    }
    folders.own.join("info/sparse-checkout").exists()
}

/// Returns those of the files that git ignores.
pub fn ignored<'a>(top: &Path, files: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut input = String::new();
    for file in files {
        input.push_str(file);
        input.push('\0');
    }

    let output = run_with_input(top, &["check-ignore", "-z", "--stdin"], &input);
    records(&output.unwrap_or_default())
        .map(str::to_owned)
        .collect()
}

/// Lists the URLs of the repository's remotes.
pub fn remotes(top: &Path) -> Vec<String> {
    let output = run_or_empty(top, &["config", "-z", "--get-regexp", r"^remote\..*\.url$"]);
    if output.is_empty() {
        // Git may have failed, and a unit that fetches this repository by URL is still a caller.
        return remotes_in_config_file(top);
    }

    let mut urls = Vec::new();
    for record in records(&output) {
        if let Some((_key, url)) = record.split_once('\n') {
            urls.push(url.to_owned());
        }
    }
    urls
}

/// Lists the values of a key, in any section of a text in the format of git's configuration.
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

/// Reads one of git's own text files. Like git, this follows no link and does not read UTF-16.
pub fn read_git_file(file: &Path) -> Option<String> {
    let metadata = file.symlink_metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_SIZE {
        return None;
    }

    let decoded = decode(std::fs::read(file).ok()?);
    match decoded.saved_as {
        SavedAs::Utf16 => None,
        _ => Some(decoded.without_mark().to_owned()),
    }
}

fn remotes_in_config_file(top: &Path) -> Vec<String> {
    let config_file = GitFolders::find(top).common.join("config");
    let config = read_git_file(&config_file).unwrap_or_default();

    let mut urls = Vec::new();
    for after_header in config.split("[remote ").skip(1) {
        let section = after_header.split("\n[").next().unwrap_or_default();
        for url in config_values(section, "url") {
            urls.push(url.to_owned());
        }
    }
    urls
}

/// Returns the folder that the file `name` in `folder` points to.
fn follow_pointer(folder: &Path, name: &str) -> Option<PathBuf> {
    let text = read_git_file(&folder.join(name))?;
    Some(folder.join(text.trim_start_matches("gitdir:").trim()))
}
