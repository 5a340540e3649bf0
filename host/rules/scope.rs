//! Determines which files a component sees in one call.
//!
//! A component checks either one directory at a time or the whole repository, in which case it
//! receives the directory `.`. [`Interests`] gives `View` and `Run` one interface for both kinds.

use anyhow::Result;

use super::interests::DirectoryInterests;
use super::repository::RepositoryFiles;
use super::wit::catalog::Interest;
use crate::model::Model;
use crate::trust::Trust;
use crate::workspace::{File, Tree};

/// The conditions under which a component runs, and the files that it may read.
pub enum Interests {
    /// The component runs once for each matching directory.
    Directories(DirectoryInterests),
    /// The component runs once and sees no Terraform code. Any other interests that it declares are
    /// ignored.
    Repository(RepositoryFiles),
}

/// The context in which a component requests files.
#[derive(Clone, Copy)]
pub(super) struct FileRequest<'m> {
    /// The revision whose files are requested.
    pub model: &'m Model,
    pub head: &'m Tree,
    pub directory: &'m str,
    pub trust: Trust,
}

/// A file that a component may read and edit.
pub struct VisibleFile<'m> {
    /// The path by which the component knows it, which may be that of a link.
    pub path: &'m str,
    pub file: &'m File,
}

impl Interests {
    pub(super) fn new(declared: &[Interest]) -> Result<Self> {
        // If a component declares several repository interests, the last one is used.
        for interest in declared.iter().rev() {
            if let Interest::Repository(files) = interest {
                return Ok(Self::Repository(RepositoryFiles::new(files)?));
            }
        }
        Ok(Self::Directories(DirectoryInterests::new(declared)?))
    }

    /// Returns the component's files, if it checks the whole repository.
    pub fn repository_files(&self) -> Option<&RepositoryFiles> {
        match self {
            Self::Directories(_) => None,
            Self::Repository(repository_files) => Some(repository_files),
        }
    }

    /// Lists the providers of interest, as `namespace/name`.
    pub fn providers(&self) -> impl Iterator<Item = &String> {
        self.directory_interests()
            .into_iter()
            .flat_map(DirectoryInterests::providers)
    }

    /// Returns whether the component selects files in a directory by glob.
    pub fn has_patterns(&self) -> bool {
        self.directory_interests()
            .is_some_and(DirectoryInterests::has_patterns)
    }

    /// Returns whether the component is called for this directory alone.
    pub(super) fn runs_in(&self, model: &Model, directory: &str) -> bool {
        self.directory_interests()
            .is_some_and(|interests| interests.matches_directory(model, directory))
    }

    pub(super) fn reads_code(&self, trust: Trust) -> bool {
        self.directory_interests()
            .is_some_and(|interests| interests.reads_code(trust))
    }

    pub(super) fn may_read_code(&self, trust: Trust, path: &str, file: &File) -> bool {
        self.directory_interests()
            .is_some_and(|interests| interests.may_read_code(trust, path, file))
    }

    /// Lists the files visible to a call. A repository-wide component sees those that contain one
    /// of its marker strings.
    pub(super) fn files<'m>(&self, request: FileRequest<'m>) -> Vec<VisibleFile<'m>> {
        let repository_files = match self {
            Self::Directories(interests) => return interests.files(request),
            Self::Repository(repository_files) => repository_files,
        };

        let mut files = Vec::new();
        for (path, file) in repository_files.marked(&request.model.tree) {
            if request.is_comparable(path) {
                files.push(VisibleFile { path, file });
            }
        }
        files
    }

    /// Returns the file at `path`, if the call may read it.
    pub(super) fn file<'m>(&self, request: FileRequest<'m>, path: &str) -> Option<&'m File> {
        match self {
            Self::Directories(interests) => Some(
                interests
                    .files(request)
                    .into_iter()
                    .find(|visible| visible.path == path)?
                    .file,
            ),
            Self::Repository(repository_files) => {
                let file: &File = request.model.tree.get(path)?;
                repository_files.may_read(path, file).then_some(file)
            }
        }
    }

    /// Lists the paths of the readable files that contain any of `texts`.
    pub(super) fn files_with(&self, request: FileRequest, texts: &[String]) -> Result<Vec<String>> {
        match self {
            Self::Directories(interests) => {
                let mut matching_paths = Vec::new();
                for VisibleFile { path, file } in interests.files(request) {
                    if let Ok(text) = file.text()
                        && texts.iter().any(|wanted| text.contains(wanted.as_str()))
                    {
                        matching_paths.push(path.to_owned());
                    }
                }
                Ok(matching_paths)
            }
            Self::Repository(repository_files) => {
                let mut matching_paths = repository_files.files_with(&request.model.tree, texts)?;
                // Every file contains the empty string, so a rule passes it to list all paths.
                let asks_for_all = texts.iter().any(String::is_empty);
                if !asks_for_all {
                    matching_paths.retain(|path| request.is_comparable(path));
                }
                Ok(matching_paths)
            }
        }
    }

    fn directory_interests(&self) -> Option<&DirectoryInterests> {
        match self {
            Self::Directories(interests) => Some(interests),
            Self::Repository(_) => None,
        }
    }
}

impl FileRequest<'_> {
    /// Returns whether a file may be listed for comparison between revisions.
    ///
    /// If the head revision has the file but cannot read it, the objects in the base's copy would
    /// appear to be deleted.
    fn is_comparable(&self, path: &str) -> bool {
        self.head.get(path).is_none_or(|file| file.text().is_ok())
    }
}
