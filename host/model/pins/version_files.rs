//! Files that govern their directory and all below it. A version manager takes the nearest.

use toml::de::{DeTable, DeValue};

use super::{Pin, range_of};
use crate::model::{Engine, Model, Place, Range, Version};
use crate::syntax::Span;
use crate::workspace::{File, path};

/// Gives where a file names an engine's version.
type Reader = fn(&str, Engine) -> Option<Span>;

const FILES: [(&str, Reader); 8] = [
    (".terraform-version", |text, engine| first_word(text).filter(|_| engine == Engine::Terraform)),
    (".tfswitchrc", |text, engine| first_word(text).filter(|_| engine == Engine::Terraform)),
    (".opentofu-version", |text, engine| first_word(text).filter(|_| engine == Engine::OpenTofu)),
    ("mise.toml", mise),
    (".mise.toml", mise),
    ("mise/config.toml", mise),
    (".config/mise.toml", mise),
    (".tool-versions", tool_versions),
];

impl Model {
    /// The nearest pin of each engine, with how many folders above it lies. `least_allowed` is for `min-required`.
    pub(in crate::model) fn version_files(&self, folder: &str, least_allowed: Option<Version>) -> Vec<(usize, Pin)> {
        let nearest = |engine: Engine| {
            path::ancestors(folder).enumerate().find_map(|(distance, folder)| {
                FILES.iter().find_map(|(name, read)| {
                    let path = path::child(folder, name);
                    let text = self.tree.text(&path)?;
                    let span = read(text, engine)?;
                    let word = text.get(span.range())?;
                    let mut pin = Pin::new(Some(engine), word, Place { path, span });
                    if word == "min-required" {
                        pin.range = least_allowed.map(Range::exactly).unwrap_or_default();
                    }
                    Some((distance, pin))
                })
            })
        };
        Engine::BOTH.into_iter().filter_map(nearest).collect()
    }
}

/// The exact releases that a file pins, if it is a version file, or why it cannot be read.
pub(super) fn releases<'f>(path: &str, file: &'f File) -> Result<Vec<(Engine, Version)>, &'f str> {
    let named = |name: &str| path.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
    let Some((_, read)) = FILES.iter().find(|(name, _)| named(name)) else { return Ok(Vec::new()) };
    let text = file.text()?;
    let release = |engine| Some((engine, range_of(text.get(read(text, engine)?.range())?)?.only()?));
    Ok(Engine::BOTH.into_iter().filter_map(release).collect())
}

/// Where a slice of `text` lies in it.
pub(super) fn span_in(text: &str, part: &str) -> Span {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    Span::new(start, start + part.len())
}

fn first_word(text: &str) -> Option<Span> {
    let lines = text.trim_start_matches('\u{feff}').lines();
    let line = lines.filter_map(|line| line.split('#').next()).map(str::trim).find(|line| !line.is_empty())?;
    Some(span_in(text, line))
}

fn tool_versions(text: &str, engine: Engine) -> Option<Span> {
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::split_whitespace);
    let version = lines
        .find_map(|mut words| words.next().filter(|tool| Engine::named(tool) == Some(engine)).and(words.next()))?;
    Some(span_in(text, version))
}

fn mise(text: &str, engine: Engine) -> Option<Span> {
    let file = DeTable::parse(text).ok()?;
    let tools = file.get_ref().get("tools")?.get_ref().as_table()?;
    let (_, mut entry) = tools
        .iter()
        .find(|(tool, _)| tool.get_ref().rsplit(['/', ':']).next().and_then(Engine::named) == Some(engine))?;
    if let DeValue::Array(versions) = entry.get_ref() {
        entry = versions.first()?;
    }
    if let DeValue::Table(options) = entry.get_ref() {
        entry = options.get("version")?;
    }
    Some(span_in(text, text.get(entry.span())?.trim_matches(['"', '\''])))
}
