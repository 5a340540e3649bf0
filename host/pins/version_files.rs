//! Reads the files of version managers, such as `.terraform-version` and `mise.toml`.
//!
//! A version file selects the Terraform or OpenTofu release for its directory and all
//! subdirectories. As in the version managers themselves, the nearest file takes precedence.

use toml::de::{DeTable, DeValue};

use super::products::conventions::{VERSION_FILES, VersionFileFormat};
use super::{Notation, Pin, place_of_slice};
use crate::model::{Engine, Model, Range, Version};
use crate::syntax::without_bom;
use crate::workspace::{File, Obstacle, path};

/// The pins from the version files that apply to one folder.
#[derive(Default)]
pub(crate) struct VersionFiles {
    /// The nearest pin for each engine.
    pub nearest: Vec<NearestPin>,
    /// The files that cannot be read or parsed, and that no nearer pin overrules.
    pub unread: Vec<Pin>,
}

impl VersionFiles {
    fn has_pin_for(&self, engine: Option<Engine>) -> bool {
        self.nearest
            .iter()
            .any(|nearest| nearest.pin.engine == engine)
    }
}

/// The pin of the nearest version file that names one engine.
pub struct NearestPin {
    /// The number of folder levels between the queried folder and the file.
    pub distance: usize,
    pub pin: Pin,
}

impl Model {
    /// Finds the version files that apply to a folder.
    ///
    /// `minimum_version` is the lowest release that the folder's constraints allow. It is the value
    /// of tfenv's `min-required` keyword.
    pub(crate) fn version_files(
        &self,
        folder: &str,
        minimum_version: Option<Version>,
    ) -> VersionFiles {
        let mut applicable_files = VersionFiles::default();

        // `ancestors` starts with the folder itself, so nearer files are seen first.
        for (distance, folder) in path::ancestors(folder).enumerate() {
            let is_overruled = !applicable_files.nearest.is_empty();

            for pin in read_folder(self, folder, minimum_version) {
                // A pin has no engine if it stands for a mise or asdf file that could not be read.
                if pin.engine.is_some() && !applicable_files.has_pin_for(pin.engine) {
                    applicable_files.nearest.push(NearestPin { distance, pin });
                } else if pin.unread.is_some() && !is_overruled {
                    // Keep the unreadable file, since it may be the one in use even if its folder
                    // has another version file.
                    applicable_files.unread.push(pin);
                }
            }
        }

        applicable_files
            .nearest
            .sort_by_key(|nearest| nearest.pin.engine);
        applicable_files
    }
}

/// Reads the pins of a file, if it is a version file.
pub(super) fn read_if_version_file(path: &str, file: &File) -> Vec<Pin> {
    for version_file in &VERSION_FILES {
        if let Some(folder) = path.strip_suffix(version_file.name)
            // Match whole path segments only, so that `old-mise.toml` is not `mise.toml`.
            && (folder.is_empty() || folder.ends_with('/'))
        {
            return read_file(version_file.format, path, file);
        }
    }
    Vec::new()
}

/// Reads the pins of all version files that belong to one folder.
fn read_folder(model: &Model, folder: &str, minimum_version: Option<Version>) -> Vec<Pin> {
    let mut pins = Vec::new();

    for version_file in &VERSION_FILES {
        let path = path::child(folder, version_file.name);
        let Some(file) = model
            .tree
            .get(&path)
            .filter(|file| !file.is_unreadable_by_engine())
        else {
            continue;
        };

        let text = file.text().unwrap_or_default();
        for mut pin in read_file(version_file.format, &path, file) {
            if text.get(pin.place.span.range()) == Some("min-required") {
                pin.range = minimum_version.map(Range::exactly).unwrap_or_default();
            }
            pins.push(pin);
        }
    }
    pins
}

fn read_file(format: VersionFileFormat, path: &str, file: &File) -> Vec<Pin> {
    let (only_engine, notation) = match format {
        VersionFileFormat::Bare(engine) => (Some(engine), Notation::Tfenv),
        VersionFileFormat::Mise | VersionFileFormat::ToolVersions => (None, Notation::Mise),
    };
    let text = match file.text() {
        Ok(text) => text,
        Err(cause) => return vec![Pin::in_unread_file(only_engine, path, cause)],
    };

    let mut pins = Vec::new();
    for engine in Engine::BOTH {
        let version = match format {
            VersionFileFormat::Bare(file_engine) if file_engine == engine => {
                find_bare_version(text)
            }
            VersionFileFormat::Bare(_) => None,
            VersionFileFormat::ToolVersions => find_asdf_version(text, engine),
            VersionFileFormat::Mise => match DeTable::parse(text) {
                Ok(config) => find_mise_version(text, config.get_ref(), engine),
                Err(error) => return pins_of_broken_toml(path, file, &error),
            },
        };

        if let Some(version) = version {
            let place = place_of_slice(path, text, version);
            pins.push(Pin::parse(Some(engine), notation, version, place));
        }
    }
    pins
}

/// Returns a placeholder pin for a mise file that is not valid TOML.
fn pins_of_broken_toml(path: &str, file: &File, error: &toml::de::Error) -> Vec<Pin> {
    // A file that mentions neither engine cannot pin one, even once its syntax is fixed.
    let text = file.text().unwrap_or_default();
    if !text.contains("terraform") && !text.contains("tofu") {
        return Vec::new();
    }

    let offset = error.span().unwrap_or_default().start;
    let line = file.position(offset).line;
    let cause = Obstacle::new(
        format!("it cannot be read as TOML (line {line})"),
        "mend it",
    );
    vec![Pin::in_unread_file(None, path, &cause)]
}

/// Finds the first line that is neither empty nor a comment.
fn find_bare_version(text: &str) -> Option<&str> {
    lines_without_comments(text)
        .map(str::trim)
        .find(|line| !line.is_empty())
}

/// Finds the version in a line such as `terraform 1.5.7`.
fn find_asdf_version(text: &str, engine: Engine) -> Option<&str> {
    for line in lines_without_comments(text) {
        let mut words = line.split_whitespace();
        if let Some(tool) = words.next()
            && parse_tool(tool) == Some(engine)
            && let Some(version) = words.next()
        {
            return Some(version);
        }
    }
    None
}

/// Finds an engine's version in mise's `[tools]` table. Each of these forms returns `1.5.7`:
///
/// ```text
/// terraform = "1.5.7"
/// terraform = { version = "1.5.7" }
/// terraform = ["1.5.7", "1.4.0"]
/// ```
fn find_mise_version<'t>(text: &'t str, config: &DeTable, engine: Engine) -> Option<&'t str> {
    let tools = config.get("tools")?.get_ref().as_table()?;
    let (_, mut value) = tools
        .iter()
        .find(|(tool, _)| parse_tool(tool.get_ref()) == Some(engine))?;

    if let DeValue::Array(versions) = value.get_ref() {
        value = versions.first()?;
    }
    if let DeValue::Table(options) = value.get_ref() {
        let keys = ["version", "prefix", "ref", "path"];
        value = keys.into_iter().find_map(|key| options.get(key))?;
    }

    Some(text.get(value.span())?.trim_matches(['"', '\'']))
}

/// Reads the name of a tool. mise may put a backend in front, as in `aqua:hashicorp/terraform`.
fn parse_tool(name: &str) -> Option<Engine> {
    Engine::from_name(name.rsplit(['/', ':']).next()?)
}

fn lines_without_comments(text: &str) -> impl Iterator<Item = &str> {
    without_bom(text)
        .lines()
        .filter_map(|line| line.split('#').next())
}
