//! What git ignores. Only the repository's own files count, so that every machine sees the same tree.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::encoding::{SavedAs, decode};
use super::tree::LARGEST_FILE;

/// The patterns that hold in one folder, from the outside in. Nothing outside a repository.
#[derive(Clone, Default)]
pub struct Ignores(Option<Vec<Arc<Gitignore>>>);

impl Ignores {
    /// At the top of a repository, where those of an outer one end.
    pub fn of_repository(top: &Path) -> Self {
        Self(Some(Vec::new())).and(top, &git_folders(top).1.join("info/exclude"))
    }

    /// With the patterns of a file, which start at `folder`.
    pub fn and(mut self, folder: &Path, file: &Path) -> Self {
        if let Some((all, text)) = self.0.as_mut().zip(plain_text(file)) {
            let mut patterns = GitignoreBuilder::new(folder);
            // Git passes over a line that is no pattern, too.
            text.lines()
                .for_each(|line| drop(patterns.add_line(None, line)));
            all.extend(patterns.build().map(Arc::new));
        }
        self
    }

    pub fn hide(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self
            .0
            .iter()
            .flatten()
            .rev()
            .map(|patterns| patterns.matched(path, is_folder));
        verdicts
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }
}

/// Git's folder for this checkout, and the one that all work trees share.
pub(super) fn git_folders(top: &Path) -> (PathBuf, PathBuf) {
    let follow = |folder: &Path, name: &str| {
        Some(
            folder.join(
                plain_text(&folder.join(name))?
                    .trim_start_matches("gitdir:")
                    .trim(),
            ),
        )
    };
    // In a worktree or a submodule, `.git` is a file that names the real folder.
    let own = follow(top, ".git").unwrap_or_else(|| top.join(".git"));
    let common = follow(&own, "commondir").unwrap_or_else(|| own.clone());
    (own, common)
}

/// Like git, this follows no link, and finds no pattern in UTF-16.
pub(super) fn plain_text(file: &Path) -> Option<String> {
    file.symlink_metadata()
        .ok()
        .filter(|it| it.is_file() && it.len() <= LARGEST_FILE)?;
    let decoded = decode(std::fs::read(file).ok()?);
    (!matches!(decoded.saved_as, SavedAs::Utf16)).then(|| decoded.without_mark().to_owned())
}
