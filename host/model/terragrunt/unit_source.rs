//! Resolves the `source` of a Terragrunt unit, or of a block in a stack file.
//!
//! The caller first evaluates the expression to a string, which may have unknown parts.
//! [`UnitSource::resolve`] then determines whether it points into this repository:
//!
//! ```text
//! ../modules/db                              Local
//! git::https://host/this/repo//db?ref=v1     Release
//! git::https://host/other/repo//db           OtherRepository
//! ../modules/${get_env("APP")}               Unknown
//! ```

use super::reader::Reader;
use crate::model::RepositoryFacts;
use crate::model::source_text::{self, REPOSITORY_PATH};
use crate::syntax::{Body, Expr};

/// The target of a Terragrunt `source`.
pub(super) enum UnitSource {
    /// A folder of this checkout.
    Local(String),
    /// A folder of this repository that is fetched by URL.
    Release {
        folder: String,
        git_ref: String,
    },
    OtherRepository,
    /// A source that cannot be resolved, with the known parts of its text.
    Unknown(String),
}

impl UnitSource {
    /// Resolves the text of a `source`, which may have unknown parts.
    pub fn resolve(reader: Reader, facts: &RepositoryFacts, text: &str) -> Self {
        let location = source_text::without_query(text);
        if !source_text::is_known(location) {
            return Self::resolve_partly_known(facts, text);
        }

        if let Some(folder) = source_text::own_folder(facts, text) {
            let git_ref = source_text::git_ref(text).unwrap_or("HEAD").to_owned();
            return Self::Release { folder, git_ref };
        }
        if source_text::is_url(text) {
            return Self::OtherRepository;
        }

        // An absolute path may lead into some checkout of this repository.
        if text.starts_with('/') && !text.starts_with(REPOSITORY_PATH) {
            return Self::Unknown(text.to_owned());
        }

        match reader.resolve_path(location) {
            Some(folder) => Self::Local(folder),
            None => Self::OtherRepository,
        }
    }

    /// Returns the target folder, if it is known to be in this repository.
    pub fn folder(&self) -> Option<&str> {
        match self {
            Self::Local(folder) | Self::Release { folder, .. } => Some(folder),
            Self::OtherRepository | Self::Unknown(_) => None,
        }
    }

    fn resolve_partly_known(facts: &RepositoryFacts, text: &str) -> Self {
        let location = source_text::without_query(text);
        let known_start = source_text::known_start(location);

        if source_text::is_url(known_start) {
            // The known prefix may be enough to rule out this repository.
            if !source_text::may_be_own_url(facts, location) {
                return Self::OtherRepository;
            }
        } else if !known_start.is_empty() && !known_start.starts_with('/') {
            // Unlike Terraform, Terragrunt accepts a relative path without `./`, so add the prefix.
            return Self::Unknown(format!("./{text}"));
        }
        Self::Unknown(text.to_owned())
    }
}

/// Returns the value of `terraform { source = ... }` in a Terragrunt file.
pub fn source_argument(file: &Body) -> Option<&Expr> {
    file.block("terraform")?.body.value("source")
}
