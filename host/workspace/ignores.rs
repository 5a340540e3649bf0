//! Matches paths against git's ignore patterns during the directory walk in `listing`.
//!
//! Only `.gitignore` files and `.git/info/exclude` are read. The user's global ignore file is
//! skipped, so that every machine sees the same files.

use std::path::Path;
use std::sync::Arc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::git::{self, GitFolders};

/// The ignore patterns that apply in one folder. The default value represents a folder outside any
/// repository.
#[derive(Clone, Default)]
pub(super) struct Ignores {
    /// Whether the folder is in a git repository. If not, `.gitignore` files have no effect.
    is_in_repository: bool,
    /// The patterns of each file, with the innermost file last.
    files: Vec<Arc<Gitignore>>,
}

impl Ignores {
    /// Creates the patterns for a repository root from its `info/exclude` file. The patterns of an
    /// enclosing repository are not inherited.
    pub fn for_repository(repo_root: &Path) -> Self {
        let mut ignores = Self {
            is_in_repository: true,
            files: Vec::new(),
        };
        ignores.add_file(
            repo_root,
            &GitFolders::find(repo_root).common.join("info/exclude"),
        );
        ignores
    }

    /// Adds the patterns in `file`, which are relative to `folder`.
    pub fn add_file(&mut self, folder: &Path, file: &Path) {
        if !self.is_in_repository {
            return;
        }
        let Some(text) = git::read_git_file(file) else {
            return;
        };

        let mut builder = GitignoreBuilder::new(folder);
        for line in text.lines() {
            // Skip invalid patterns, as git does.
            let _ = builder.add_line(None, line);
        }
        if let Ok(patterns) = builder.build() {
            self.files.push(Arc::new(patterns));
        }
    }

    /// Returns whether a path is ignored. The innermost file with a matching pattern decides.
    pub fn is_ignored(&self, path: &Path, is_folder: bool) -> bool {
        for patterns in self.files.iter().rev() {
            match patterns.matched(path, is_folder) {
                Match::Ignore(_) => return true,
                Match::Whitelist(_) => return false,
                Match::None => {}
            }
        }
        false
    }
}
