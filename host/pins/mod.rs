//! Finds the pins of a repository: the statements of which engine release runs.
//!
//! Pins are in version files such as `.terraform-version`, in CI pipelines, in the files of
//! Atlantis and Spacelift, and in resources such as `tfe_workspace`. `products` has what is known
//! of each product as tables, and the other modules read the files.
//!
//! Apart from version files, a pin is linked to a directory by what it says, and never by where
//! it lies.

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

pub use raise::raised_pin;

pub(crate) use collect::Pins;
pub(crate) use deployments::{Deployment, find_deployments};
pub(crate) use unread::UnreadVersion;
pub(crate) use version_files::NearestPin;

use crate::model::{Engine, Place, Range};
use crate::syntax::Span;
use crate::workspace::Obstacle;
use notation::Notation;

/// A statement of which engine release runs.
#[derive(Clone, Debug)]
pub struct Pin {
    /// The engine, or `None` if the pin does not name it.
    pub engine: Option<Engine>,
    /// The releases that may run. It is open for `latest` and the like, which still name the
    /// engine.
    pub range: Range,
    /// Where the version itself is written, behind any variable that holds it.
    pub place: Place,
    /// False for a default that something outside the files may overrule.
    pub firm: bool,
    /// Why the version is not known. The range is open then.
    pub unread: Option<UnreadVersion>,
}

impl Pin {
    /// Creates a pin that names the engine and leaves its version open.
    pub(crate) fn open(engine: Option<Engine>, place: Place) -> Self {
        Self {
            engine,
            range: Range::default(),
            place,
            firm: true,
            unread: None,
        }
    }

    /// Reads the text of a version. If it is not understood, the pin is open and says why.
    fn parse(engine: Option<Engine>, notation: Notation, text: &str, place: Place) -> Self {
        let mut pin = Self::open(engine, place);
        match notation.parse_range(text) {
            Some(range) => pin.range = range,
            None => pin.unread = Some(UnreadVersion::classify(text)),
        }
        pin
    }

    /// Creates a pin that stands for whatever is in a file that cannot be read or parsed.
    fn in_unread_file(engine: Option<Engine>, path: &str, cause: &Obstacle) -> Self {
        let place = Place {
            path: path.to_owned(),
            span: Span::default(),
        };
        Self {
            firm: false,
            unread: Some(UnreadVersion::File(cause.clone())),
            ..Self::open(engine, place)
        }
    }

    fn allows_any_release(&self) -> bool {
        self.range == Range::default()
    }

    /// Pairs the pin with what it governs.
    fn governing(self, scope: PinScope) -> ScopedPin {
        ScopedPin { pin: self, scope }
    }
}

/// What a pin says that it governs.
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
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    Place {
        path: path.to_owned(),
        span: Span::new(start, start + part.len()),
    }
}
