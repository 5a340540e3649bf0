//! Decides which files git ignores.
//!
//! Only the repository's own files count, and not the user's global ones, so that every machine
//! sees the same tree.

use std::path::Path;
use std::sync::Arc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::git::{self, GitFolders};

/// The ignore patterns that hold in one folder. The default is for a folder outside any repository.
#[derive(Clone, Default)]
pub(super) struct Ignores {
    /// Outside a repository, a `.gitignore` has no effect.
    is_in_repository: bool,
    /// The patterns of each file, with the innermost file last.
    files: Vec<Arc<Gitignore>>,
}

impl Ignores {
    /// Starts anew at the top of a repository, where the patterns of an outer repository end.
    pub fn for_repository(top: &Path) -> Self {
        let mut ignores = Self {
            is_in_repository: true,
            files: Vec::new(),
        };
        ignores.add_file(top, &GitFolders::find(top).common.join("info/exclude"));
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
            // Git also passes over a line that is no valid pattern.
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
