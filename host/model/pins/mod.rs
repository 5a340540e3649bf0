//! The places that pin an engine. A pin is linked to a directory by what it says, never by where it lies.

mod github;
mod loose;
mod pipelines;
mod resources;
mod runners;
mod shell;
mod version_files;
mod yaml;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{Engine, Model, Place, Range, Version};
use crate::workspace::path;

#[derive(Clone, Debug)]
pub struct Pin {
    /// Absent if the place does not name the tool.
    pub engine: Option<Engine>,
    /// Open for `latest` and its like, which still name the tool.
    pub range: Range,
    /// The version's own bytes, behind any variable that holds it.
    pub place: Place,
    /// False for a default that something outside the files may overrule.
    pub firm: bool,
}

/// What a pin says that it governs.
#[derive(Clone, Debug, PartialEq)]
enum Reach {
    Directory(String),
    /// Every Terragrunt unit in and below a folder.
    Units(String),
    Unstated,
}

/// The pins of runners and pipelines. Version files are looked up from each root instead.
#[derive(Default)]
pub struct Pins {
    by_directory: BTreeMap<String, Vec<Pin>>,
    /// Those that name no directory.
    pub unlinked: Vec<Pin>,
    /// Every exact release that the repository pins anywhere, version files included.
    pub releases: BTreeSet<(Engine, Version)>,
    /// The files that may hold a pin and cannot be read, and why.
    unread: Vec<(String, String)>,
}

type Found = Vec<(Pin, Reach)>;

impl Pins {
    fn of(model: &Model) -> Self {
        let mut found = Found::new();
        let mut in_text = Vec::new();
        let mut releases = BTreeSet::new();
        let mut unread = Vec::new();
        resources::read(model, &mut found);
        for (path, file) in model.tree.iter().filter(|(_, file)| !file.foreign) {
            match version_files::releases(path, file) {
                Ok(pinned) => releases.extend(pinned),
                Err(cause) => unread.push((path.to_owned(), cause.to_owned())),
            }
            if loose::may_hold_pins(path) {
                in_text.extend(loose::read(path, file.text().unwrap_or_default()));
            }
        }
        let server_default = in_text.iter().find(|it| it.atlantis_default).map(|it| it.pin.clone());
        // A place that a reader understood is not counted again as plain text, even where it governs nothing.
        let mut claimed = HashSet::new();
        for (path, file) in model.tree.iter().filter(|(path, file)| !file.foreign && path::is_yaml(path)) {
            let name = path::name(path).rsplit_once('.').map_or("", |(stem, _)| stem);
            let read = |reader: &mut dyn FnMut(yaml::Node)| yaml::each_document(path, file, reader);
            let outcome = match (path::parent(path), name) {
                (".github/workflows", _) => read(&mut |top| github::read(model, top, &mut found, &mut claimed)),
                (".", "atlantis") => read(&mut |top| runners::atlantis(top, server_default.as_ref(), &mut found)),
                (".spacelift", "config") => read(&mut |top| runners::spacelift(model, top, &mut found)),
                // These are only guesses at what the file is, so one that is not YAML is no gap.
                _ if path.contains("gitlab") => read(&mut |top| pipelines::gitlab(top, &mut found)).or(Ok(())),
                _ if pipelines::may_be_azure(path, file) => {
                    read(&mut |top| pipelines::azure(top, &mut found)).or(Ok(()))
                }
                _ => Ok(()),
            };
            unread.extend(outcome.err().map(|cause| (path.to_owned(), cause)));
        }
        claimed.extend(found.iter().map(|(pin, _)| pin.place.clone()));
        let unclaimed = in_text.into_iter().filter(|it| !claimed.contains(&it.pin.place));
        found.extend(unclaimed.map(|it| (it.pin, Reach::Unstated)));
        let mut pins = Self { releases, unread, ..Self::default() };
        found.into_iter().for_each(|(pin, reach)| pins.add(model, pin, reach));
        pins
    }

    fn add(&mut self, model: &Model, pin: Pin, reach: Reach) {
        self.releases.extend(pin.engine.zip(pin.range.only()));
        let folders: Vec<String> = match reach {
            Reach::Directory(folder) => model.tree.resolve(".", &folder).into_iter().collect(),
            Reach::Units(folder) => {
                let units = model.directories.values().flat_map(|directory| &directory.units);
                units.filter(|unit| path::is_within(unit, &folder)).cloned().collect()
            }
            Reach::Unstated if pin.range == Range::default() => return,
            Reach::Unstated => return push_once(&mut self.unlinked, &pin),
        };
        folders.into_iter().for_each(|folder| push_once(self.by_directory.entry(folder).or_default(), &pin));
    }

    pub fn name_any(&self) -> bool {
        !self.by_directory.is_empty()
    }

    pub fn naming(&self, folder: &str) -> &[Pin] {
        self.by_directory.get(folder).map_or(&[], Vec::as_slice)
    }
}

fn push_once(pins: &mut Vec<Pin>, pin: &Pin) {
    match pins.iter_mut().find(|known| known.place == pin.place && known.engine == pin.engine) {
        Some(known) => known.firm |= pin.firm,
        None => pins.push(pin.clone()),
    }
}

impl Model {
    pub fn pins(&self) -> &Pins {
        self.pins.get_or_init(|| Pins::of(self))
    }

    /// The files that were searched for a pin in vain, and why.
    pub fn unread_pins(&self) -> &[(String, String)] {
        self.pins.get().map_or(&[], |pins| &pins.unread)
    }
}

impl Pin {
    fn new(engine: Option<Engine>, text: &str, place: Place) -> Self {
        Self { engine, range: range_of(text).unwrap_or_default(), place, firm: true }
    }
}

/// An exact release, a prefix, a constraint, or a range in npm's notation, which the setup actions take.
fn range_of(text: &str) -> Option<Range> {
    let text = text.trim().trim_start_matches("latest:^").trim_start_matches("prefix:");
    let caret = |rest: &str| Range::constraint(&format!("~> {}", Version::parse(rest)?.short_line()));
    let npm = match (text.strip_prefix('^'), text.strip_prefix('~')) {
        (Some(rest), _) if rest.starts_with("0.") => Version::parse(rest).map(Range::from_within_minor),
        (Some(rest), _) => caret(rest),
        (_, Some(rest)) => Version::parse(rest).map(Range::from_within_minor),
        _ => None,
    };
    npm.or_else(|| Range::prefix(without_wildcard(text)))
        .or_else(|| Range::constraint(text))
        .or_else(|| Range::constraint(&text.replace(" <", ", <")))
}

fn without_wildcard(text: &str) -> &str {
    text.trim_end_matches(['x', 'X', '*']).trim_end_matches('.')
}

/// A pin's text at `version`, in the notation that it has. Nothing if it is no version, as with a keyword.
pub fn raised(text: &str, version: Version, is_constraint: bool) -> Option<String> {
    let start = text.find(|it: char| it.is_ascii_digit())?;
    let (lead, rest) = text.split_at(start);
    let number = without_wildcard(rest);
    let is_plain = ["", "v", "^", "~", "latest:^", "prefix:"].contains(&lead) && Version::parse(number).is_some();
    if !is_plain {
        let range = Range::constraint(text)?;
        let within_minor = range.lowest.is_some_and(|lowest| range == Range::from_within_minor(lowest));
        return Some(match range.only() {
            Some(_) => format!("{lead}{version}"),
            None if text.contains("~>") && within_minor => format!("~> {version}"),
            None if range.reaches(version) => Range::raised(text, version),
            None => format!(">= {version}, < {}", Version(version.0, version.1 + 1, 0).short()),
        });
    }
    let written =
        if number.matches('.').count() < 2 && !is_constraint { version.short_line() } else { version.to_string() };
    Some(format!("{lead}{written}{}", &rest[number.len()..]))
}

impl Version {
    /// The major and the minor part.
    fn short_line(self) -> String {
        format!("{}.{}", self.0, self.1)
    }
}

impl Range {
    fn from_within_minor(lowest: Version) -> Self {
        Self { lowest: Some(lowest), below: Some(Version(lowest.0, lowest.1.saturating_add(1), 0)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_notation_gives_its_ceiling() {
        for (text, below) in [
            ("v1.5.7", Some("1.5.8")),
            ("1.5", Some("1.6")),
            ("1.5.x", Some("1.6")),
            ("~1.5.2", Some("1.6")),
            ("^1.5.2", Some("2.0")),
            ("^0.13.1", Some("0.14")),
            ("~> 1.5.0", Some("1.6")),
            (">=1.3.0 <1.6.0", Some("1.6")),
            ("latest:^1.5", Some("1.6")),
            ("latest", None),
        ] {
            assert_eq!(range_of(text).and_then(|it| it.below).map(Version::short).as_deref(), below, "{text}");
        }
    }

    #[test]
    fn raising_keeps_the_notation() {
        for (before, after) in [
            ("1.5.7", Some("1.10.1")),
            ("v1.5.7", Some("v1.10.1")),
            ("1.5", Some("1.10")),
            ("1.5.x", Some("1.10.x")),
            ("~1.5.2", Some("~1.10.1")),
            ("= 1.5.7", Some("= 1.10.1")),
            ("~> 1.5.0", Some("~> 1.10.1")),
            (">= 1.3, < 1.6", Some(">= 1.10.1, < 1.11")),
            ("min-required", None),
        ] {
            assert_eq!(raised(before, Version(1, 10, 1), false).as_deref(), after, "{before}");
        }
    }
}
