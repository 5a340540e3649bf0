//! Files that govern their directory and all below it. A version manager takes the nearest.

use toml::de::{DeTable, DeValue};

use super::{Notation, Pin};
use crate::model::{Engine, Model, Place, Range, Version};
use crate::syntax::Span;
use crate::workspace::{File, path};

#[derive(Clone, Copy)]
enum Format {
    /// The whole file is the version of one engine.
    Bare(Engine),
    Mise,
    ToolVersions,
}

const FILES: [(&str, Format); 10] = [
    (".terraform-version", Format::Bare(Engine::Terraform)),
    (".tfswitchrc", Format::Bare(Engine::Terraform)),
    (".opentofu-version", Format::Bare(Engine::OpenTofu)),
    ("mise.toml", Format::Mise),
    (".mise.toml", Format::Mise),
    ("mise/config.toml", Format::Mise),
    (".mise/config.toml", Format::Mise),
    (".config/mise.toml", Format::Mise),
    (".config/mise/config.toml", Format::Mise),
    (".tool-versions", Format::ToolVersions),
];

/// The version files that hold for one folder.
#[derive(Default)]
pub(crate) struct VersionFiles {
    /// The nearest pin of each engine, with how many folders above it lies.
    pub nearest: Vec<(usize, Pin)>,
    /// The files that cannot be read or parsed, and that no nearer pin overrules.
    pub unread: Vec<Pin>,
}

impl Model {
    /// `least_allowed` is for `min-required`.
    pub(crate) fn version_files(
        &self,
        folder: &str,
        least_allowed: Option<Version>,
    ) -> VersionFiles {
        let mut found = VersionFiles::default();
        for (distance, folder) in path::ancestors(folder).enumerate() {
            let is_overruled = !found.nearest.is_empty();
            for (name, format) in FILES {
                let path = path::child(folder, name);
                let Some(file) = self.tree.get(&path).filter(|file| !file.is_void()) else {
                    continue;
                };
                for mut pin in format.pins(&path, file) {
                    if file
                        .text()
                        .ok()
                        .and_then(|text| text.get(pin.place.span.range()))
                        == Some("min-required")
                    {
                        pin.range = least_allowed.map(Range::exactly).unwrap_or_default();
                    }
                    let is_taken = found
                        .nearest
                        .iter()
                        .any(|(_, nearer)| nearer.engine == pin.engine);
                    if pin.engine.is_some() && !is_taken {
                        found.nearest.push((distance, pin));
                    } else if pin.unread.is_some() && !is_overruled {
                        // Beside another version file, it may be the one that is in use.
                        found.unread.push(pin);
                    }
                }
            }
        }
        found.nearest.sort_by_key(|(_, pin)| pin.engine);
        found
    }
}

/// What a file pins, if it is a version file.
pub(super) fn pins_in(path: &str, file: &File) -> Vec<Pin> {
    let named = |name: &str| {
        path.strip_suffix(name)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
    };
    FILES
        .iter()
        .find(|(name, _)| named(name))
        .map(|(_, format)| format.pins(path, file))
        .unwrap_or_default()
}

impl Format {
    fn pins(self, path: &str, file: &File) -> Vec<Pin> {
        let (own, notation) = match self {
            Self::Bare(engine) => (Some(engine), Notation::Tfenv),
            Self::Mise | Self::ToolVersions => (None, Notation::Mise),
        };
        let text = match file.text() {
            Ok(text) => text,
            Err(cause) => return vec![Pin::in_unread_file(own, path, cause)],
        };
        let mut pins = Vec::new();
        for engine in Engine::BOTH {
            let version = match self {
                Self::Bare(own) => first_word(text).filter(|_| own == engine),
                Self::ToolVersions => tool_versions(text, engine),
                Self::Mise => match DeTable::parse(text) {
                    Ok(table) => mise(text, table.get_ref(), engine),
                    Err(error) => return broken_toml(path, file, &error).into_iter().collect(),
                },
            };
            let place = |version| Place {
                path: path.to_owned(),
                span: span_in(text, version),
            };
            pins.extend(
                version.map(|version| Pin::new(Some(engine), notation, version, place(version))),
            );
        }
        pins
    }
}

/// A file that never names an engine pins none, however it is mended.
fn broken_toml(path: &str, file: &File, error: &toml::de::Error) -> Option<Pin> {
    let text = file.text().ok()?;
    let line = file.position(error.span().map_or(0, |span| span.start)).0;
    let cause = format!("it cannot be read as TOML (line {line}); mend it");
    (text.contains("terraform") || text.contains("tofu"))
        .then(|| Pin::in_unread_file(None, path, &cause))
}

/// Where a slice of `text` lies in it.
pub(super) fn span_in(text: &str, part: &str) -> Span {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    Span::new(start, start + part.len())
}

/// Without comments.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}')
        .lines()
        .filter_map(|line| line.split('#').next())
}

fn first_word(text: &str) -> Option<&str> {
    lines(text).map(str::trim).find(|line| !line.is_empty())
}

fn tool_versions(text: &str, engine: Engine) -> Option<&str> {
    let mut lines = lines(text).map(str::split_whitespace);
    lines.find_map(|mut words| {
        words
            .next()
            .filter(|tool| tool_of(tool) == Some(engine))
            .and(words.next())
    })
}

fn mise<'t>(text: &'t str, file: &DeTable, engine: Engine) -> Option<&'t str> {
    let tools = file.get("tools")?.get_ref().as_table()?;
    let (_, mut entry) = tools
        .iter()
        .find(|(tool, _)| tool_of(tool.get_ref()) == Some(engine))?;
    if let DeValue::Array(versions) = entry.get_ref() {
        entry = versions.first()?;
    }
    if let DeValue::Table(options) = entry.get_ref() {
        entry = ["version", "prefix", "ref", "path"]
            .iter()
            .find_map(|key| options.get(*key))?;
    }
    Some(text.get(entry.span())?.trim_matches(['"', '\'']))
}

/// mise may put a backend before the name, as in `aqua:hashicorp/terraform`.
fn tool_of(name: &str) -> Option<Engine> {
    name.rsplit(['/', ':']).next().and_then(Engine::named)
}
