//! What a component checks in one call: a directory, or the whole repository.
//!
//! The world hands every call a directory, which for the whole repository is `.`. Which files that
//! stands for is decided here.

use anyhow::Result;

use super::interests::DirectoryInterests;
use super::repository::RepositoryFiles;
use super::wit::catalog::Interest;
use crate::model::Model;
use crate::trust::Trust;
use crate::workspace::{File, Tree};

/// What makes a component run, and what it may read.
pub enum Interests {
    /// It runs once for each directory that it is interested in.
    Directories(DirectoryInterests),
    /// It runs once, and sees no Terraform code. No other interest that it declares counts.
    Repository(RepositoryFiles),
}

/// A call of a component that asks for files.
#[derive(Clone, Copy)]
pub(super) struct FileRequest<'m> {
    /// The revision whose files it asks for.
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

    /// Lists the providers that it names, as `namespace/name`.
    pub fn providers(&self) -> impl Iterator<Item = &String> {
        let interests = self.in_directories().into_iter();
        interests.flat_map(DirectoryInterests::providers)
    }

    /// Tells whether it asks for a directory's files by pattern.
    pub fn has_patterns(&self) -> bool {
        self.in_directories()
            .is_some_and(DirectoryInterests::has_patterns)
    }

    /// Tells whether the component is called for this directory alone.
    pub(super) fn runs_in(&self, model: &Model, directory: &str) -> bool {
        self.in_directories()
            .is_some_and(|own| own.matches_directory(model, directory))
    }

    pub(super) fn reads_code(&self, trust: Trust) -> bool {
        self.in_directories()
            .is_some_and(|own| own.reads_code(trust))
    }

    pub(super) fn may_read_code(&self, trust: Trust, path: &str, file: &File) -> bool {
        self.in_directories()
            .is_some_and(|own| own.may_read_code(trust, path, file))
    }

    /// Lists the files that a call is shown. Of the repository, those are the ones with a marker.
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
            Self::Directories(interests) => {
                let mut files = interests.files(request).into_iter();
                Some(files.find(|visible| visible.path == path)?.file)
            }
            Self::Repository(repository_files) => {
                let file: &File = request.model.tree.get(path)?;
                repository_files.may_read(path, file).then_some(file)
            }
        }
    }

    /// Lists the paths of the files that the call may read, and that hold any of these texts.
    pub(super) fn files_with(&self, request: FileRequest, texts: &[String]) -> Result<Vec<String>> {
        match self {
            Self::Directories(interests) => {
                let mut found = Vec::new();
                for VisibleFile { path, file } in interests.files(request) {
                    if let Ok(text) = file.text()
                        && texts.iter().any(|wanted| text.contains(wanted.as_str()))
                    {
                        found.push(path.to_owned());
                    }
                }
                Ok(found)
            }
            Self::Repository(repository_files) => {
                let mut found = repository_files.files_with(&request.model.tree, texts)?;
                let asks_for_all = texts.iter().any(String::is_empty);
                if !asks_for_all {
                    found.retain(|path| request.is_comparable(path));
                }
                Ok(found)
            }
        }
    }

    fn in_directories(&self) -> Option<&DirectoryInterests> {
        match self {
            Self::Directories(interests) => Some(interests),
            Self::Repository(_) => None,
        }
    }
}

impl FileRequest<'_> {
    /// Tells whether the base's copy of a file may be shown. If the head has the file and cannot
    /// read it, the objects in that copy would seem lost.
    fn is_comparable(&self, path: &str) -> bool {
        self.head.get(path).is_none_or(|file| file.text().is_ok())
    }
}
