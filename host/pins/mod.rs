//! Finds a repository's *pins*: the settings that select which release of the *engine* (Terraform
//! or OpenTofu) runs.
//!
//! Pins appear in version files such as `.terraform-version`, in CI pipelines, in Atlantis and
//! Spacelift configuration, and in resources such as `tfe_workspace`. The model uses them to decide
//! which language features a patch may use. `products` describes each product in tables, and the
//! other modules read the files.
//!
//! A version file applies to the folder that contains it and to its subfolders. Any other pin
//! applies to the directory that it specifies, regardless of where its own file is.

mod atlantis;
mod azure;
mod collect;
mod deployments;
mod github;
mod gitlab;
mod installed;
mod notation;
mod plain_text;
mod products;
mod raise;
mod resource_instance;
mod resources;
mod shell;
mod spacelift;
mod unread;
mod version_files;
mod yaml;

pub use raise::raise_pin_text;

pub(crate) use collect::Pins;
pub(crate) use deployments::{Deployment, find_deployments};
pub(crate) use unread::UnreadVersion;
pub(crate) use version_files::NearestPin;

use crate::model::{Engine, Place, Range};
use crate::syntax::Span;
use crate::workspace::Obstacle;
use notation::Notation;

/// A setting that selects which Terraform or OpenTofu release runs.
#[derive(Clone, Debug)]
pub struct Pin {
    /// The engine, or `None` if the pin does not name it.
    pub engine: Option<Engine>,
    /// The releases that may run. Unbounded for keywords such as `latest`, which only select the
    /// engine.
    pub range: Range,
    /// The location of the version literal, after following any variable references.
    pub place: Place,
    /// Whether the pin is binding. False for a default that can be overridden outside the
    /// repository.
    pub is_binding: bool,
    /// The reason why the version is unknown, if it is. `range` is then unbounded.
    pub unread: Option<UnreadVersion>,
}

impl Pin {
    /// Creates an *open* pin, which allows any release of the engine.
    pub(crate) fn open(engine: Option<Engine>, place: Place) -> Self {
        Self {
            engine,
            range: Range::default(),
            place,
            is_binding: true,
            unread: None,
        }
    }

    /// Parses a version string. If it is not understood, the pin allows any release and `unread`
    /// records why.
    fn parse(engine: Option<Engine>, notation: Notation, text: &str, place: Place) -> Self {
        let mut pin = Self::open(engine, place);
        match notation.parse_range(text) {
            Some(range) => pin.range = range,
            None => pin.unread = Some(UnreadVersion::classify(text)),
        }
        pin
    }

    /// Creates a placeholder for any pin that an unreadable or unparsable file might contain.
    fn in_unread_file(engine: Option<Engine>, path: &str, cause: &Obstacle) -> Self {
        let place = Place {
            path: path.to_owned(),
            span: Span::default(),
        };
        Self {
            is_binding: false,
            unread: Some(UnreadVersion::File(cause.clone())),
            ..Self::open(engine, place)
        }
    }

    fn allows_any_release(&self) -> bool {
        self.range == Range::default()
    }

    /// Pairs the pin with the directories that it applies to.
    fn with_scope(self, scope: PinScope) -> ScopedPin {
        ScopedPin { pin: self, scope }
    }
}

/// The directories that a pin applies to.
#[derive(Clone, Debug, PartialEq)]
enum PinScope {
    Directory(String),
    /// Every Terragrunt unit in and below a folder.
    Units(String),
    /// The pin names no directory, or one that only the runner knows.
    Unstated,
}

/// A pin as a reader finds it, before it is linked to the directories of the model.
struct ScopedPin {
    pin: Pin,
    scope: PinScope,
}

/// Returns the place of `part`, which must be a slice of `text`, the content of the file at `path`.
fn place_of_slice(path: &str, text: &str, part: &str) -> Place {
    // `part` points into `text`, so the difference of their addresses is its byte offset.
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    Place {
        path: path.to_owned(),
        span: Span::new(start, start + part.len()),
    }
}
