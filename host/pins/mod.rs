//! The places that pin an engine. A pin is linked to a directory by what it says, never by where it lies.

mod deployments;
mod github;
mod loose;
mod notation;
mod pipelines;
mod resources;
mod runners;
mod shell;
mod unread;
mod version_files;
mod yaml;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::model::{Engine, Model, Place, Range, Version};
use crate::workspace::{File, path};
pub use deployments::{Deployment, find as find_deployments};
use notation::Notation;
pub use notation::raised_pin;
pub use unread::Unread;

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
    /// Why its version is not known. The range is then open.
    pub unread: Option<Unread>,
}

/// What a pin says that it governs.
#[derive(Clone, Debug, PartialEq)]
enum Reach {
    Directory(String),
    /// Every Terragrunt unit in and below a folder.
    Units(String),
    Unstated,
}

/// A kind of YAML file that says what runs where.
#[derive(Clone, Copy, PartialEq)]
enum Runner {
    GitHub,
    Atlantis,
    Spacelift,
    GitLab,
    Azure,
}

impl Runner {
    fn of(path: &str, file: &File) -> Option<Self> {
        let name = path::name(path)
            .rsplit_once('.')
            .map_or("", |(stem, _)| stem);
        match (path::parent(path), name) {
            (".github/workflows", _) => Some(Self::GitHub),
            (".", "atlantis") => Some(Self::Atlantis),
            (".spacelift", "config") => Some(Self::Spacelift),
            _ if path.contains("gitlab") => Some(Self::GitLab),
            _ => pipelines::may_be_azure(path, file).then_some(Self::Azure),
        }
    }

    /// A file with none of these texts has no pin.
    fn keys(self) -> &'static [&'static str] {
        match self {
            Self::GitHub => &[
                "terraform_version",
                "tofu_version",
                "tf_version",
                "TFENV_",
                "TOFUENV_",
            ],
            Self::Atlantis | Self::Spacelift => &["terraform_version"],
            Self::GitLab => &["opentofu_version"],
            Self::Azure => &["terraformVersion"],
        }
    }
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
        let mut pins = Self::default();
        let mut found = Found::new();
        let mut in_text = Vec::new();
        resources::read(model, &mut found);
        for (path, file) in model.tree.iter().filter(|(_, file)| !file.foreign) {
            for pin in version_files::pins_in(path, file) {
                pins.releases.extend(pin.engine.zip(pin.range.only()));
                pins.unread.extend(
                    pin.unread
                        .map(|unread| (path.to_owned(), unread.cause(model, &pin.place))),
                );
            }
            if !loose::may_hold_pins(path) {
                continue;
            }
            match file.text() {
                Ok(text) => in_text.extend(loose::read(path, text)),
                Err(_) if file.is_void() => {}
                Err(cause) => found.push((Pin::in_unread_file(None, path, cause), Reach::Unstated)),
            }
        }
        let server_default = in_text
            .iter()
            .find(|it| it.atlantis_default)
            .map(|it| it.pin.clone());
        let mut claimed = pins.read_runners(model, server_default.as_ref(), &mut found);
        claimed.extend(found.iter().map(|(pin, _)| pin.place.clone()));
        let unclaimed = in_text
            .into_iter()
            .filter(|it| !claimed.contains(&it.pin.place));
        found.extend(unclaimed.map(|it| (it.pin, Reach::Unstated)));
        found
            .into_iter()
            .for_each(|(pin, reach)| pins.add(model, pin, reach));
        pins
    }

    /// Gives the places that a reader understood. They are not counted again as plain text, even where they govern nothing.
    fn read_runners(
        &mut self,
        model: &Model,
        server_default: Option<&Pin>,
        found: &mut Found,
    ) -> HashSet<Place> {
        let mut claimed = HashSet::new();
        for (path, file) in model
            .tree
            .iter()
            .filter(|(path, file)| !file.foreign && path::is_yaml(path))
        {
            let Some(runner) = Runner::of(path, file) else {
                continue;
            };
            let outcome = yaml::each_document(path, file, &mut |top| match runner {
                Runner::GitHub => github::read(model, top, found, &mut claimed),
                Runner::Atlantis => runners::atlantis(model, top, server_default, found),
                Runner::Spacelift => runners::spacelift(model, top, found),
                Runner::GitLab => pipelines::gitlab(top, found),
                Runner::Azure => pipelines::azure(top, found),
            });
            let Err(cause) = outcome else { continue };
            found.extend(unread::suspects(model, path, file, &cause, runner.keys()));
            // Only Atlantis must spell out each folder. The others may leave it to a script or a stack.
            let has_key = file
                .text()
                .is_ok_and(|text| runner.keys().iter().any(|key| text.contains(key)));
            if has_key && runner != Runner::Atlantis {
                found.push((Pin::in_unread_file(None, path, &cause), Reach::Unstated));
            }
            // These two are only guesses at what the file is, so one that shows no sign of a pin is no gap.
            if has_key || ![Runner::GitLab, Runner::Azure].contains(&runner) {
                self.unread.push((path.to_owned(), cause));
            }
        }
        claimed
    }

    fn add(&mut self, model: &Model, pin: Pin, reach: Reach) {
        self.releases.extend(pin.engine.zip(pin.range.only()));
        let folders: Vec<String> = match reach {
            Reach::Directory(folder) => model.tree.resolve(".", &folder).into_iter().collect(),
            Reach::Units(folder) => {
                let units = model
                    .directories
                    .values()
                    .flat_map(|directory| &directory.units);
                units
                    .filter(|unit| path::is_within(unit, &folder))
                    .cloned()
                    .collect()
            }
            Reach::Unstated if pin.range == Range::default() && pin.unread.is_none() => return,
            Reach::Unstated => return push_once(&mut self.unlinked, &pin),
        };
        folders
            .into_iter()
            .for_each(|folder| push_once(self.by_directory.entry(folder).or_default(), &pin));
    }

    pub fn name_any(&self) -> bool {
        !self.by_directory.is_empty()
    }

    pub fn naming(&self, folder: &str) -> &[Pin] {
        self.by_directory.get(folder).map_or(&[], Vec::as_slice)
    }
}

fn push_once(pins: &mut Vec<Pin>, pin: &Pin) {
    match pins
        .iter_mut()
        .find(|known| known.place == pin.place && known.engine == pin.engine)
    {
        Some(known) => known.firm |= pin.firm,
        None => pins.push(pin.clone()),
    }
}

impl Model {
    pub fn pins(&self) -> &Pins {
        self.pins.get_or_init(|| Pins::of(self))
    }

    /// The files that were searched for a pin in vain, and why. `--engine` makes them irrelevant.
    pub fn unread_pins(&self) -> BTreeSet<(String, String)> {
        let Some(pins) = self.pins.get().filter(|_| self.facts.engines.is_empty()) else {
            return BTreeSet::new();
        };
        let bounds = self
            .directories
            .values()
            .filter_map(|directory| directory.engine_bounds.get())
            .flatten();
        let in_force = bounds.filter_map(|bound| {
            let place = bound.place.as_ref()?;
            Some((
                place.path.clone(),
                bound.unread.as_ref()?.cause(self, place),
            ))
        });
        pins.unread.iter().cloned().chain(in_force).collect()
    }
}

impl Pin {
    fn new(engine: Option<Engine>, notation: Notation, text: &str, place: Place) -> Self {
        let range = notation.range(text);
        let unread = range.is_none().then(|| Unread::of(text));
        Self {
            engine,
            range: range.unwrap_or_default(),
            place,
            firm: true,
            unread,
        }
    }

    /// One that names the tool, and leaves its version open.
    pub(super) fn open(engine: Option<Engine>, place: Place) -> Self {
        Self {
            engine,
            range: Range::default(),
            place,
            firm: true,
            unread: None,
        }
    }
}
