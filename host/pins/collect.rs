//! Runs every reader over the repository, and links the pins that they find to directories.
//!
//! A pin is a setting that selects the Terraform or OpenTofu release to run. Each reader handles
//! one file format. The search runs once per model, on the first call to [`Model::pins`].

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::products::ci::{ATLANTIS_FILES, GITHUB_WORKFLOWS, Runner, SPACELIFT_FILES};
use super::{Pin, PinScope, ScopedPin};
use super::{atlantis, azure, github, gitlab, spacelift};
use super::{plain_text, resources, unread, version_files, yaml};
use crate::model::{Engine, Model, Place, Version};
use crate::workspace::{File, Obstacle, UnreadPath, path};

/// The pins found in CI pipelines and runner configuration, indexed by directory.
///
/// Version files are not indexed here. They are looked up from each root module.
#[derive(Default)]
pub struct Pins {
    by_directory: BTreeMap<String, Vec<Pin>>,
    /// The pins that name no directory.
    pub unlinked: Vec<Pin>,
    /// Every exact release that the repository pins anywhere, version files included.
    pub releases: BTreeSet<(Engine, Version)>,
    unread_files: Vec<UnreadPath>,
}

impl Model {
    /// Returns the pins of the repository. They are searched for on the first call.
    pub fn pins(&self) -> &Pins {
        self.pins.get_or_init(|| Collector::new(self).collect())
    }

    /// Lists the files whose pins could not be read, each with the cause.
    ///
    /// The list is empty with `--engine`, which makes pins irrelevant.
    pub fn unread_pins(&self) -> BTreeSet<UnreadPath> {
        let mut unread = BTreeSet::new();
        // Pins and engine bounds are computed on first use. Those that nothing has asked for cannot
        // have affected the run, so they are not computed here.
        let Some(pins) = self.pins.get() else {
            return unread;
        };
        if !self.facts.engines.is_empty() {
            return unread;
        }

        unread.extend(pins.unread_files.iter().cloned());

        for directory in self.directories.values() {
            let Some(bounds) = directory.engine_bounds.get() else {
                continue;
            };
            for bound in bounds {
                if let (Some(place), Some(why)) = (&bound.place, &bound.unread) {
                    unread.insert(UnreadPath::new(&place.path, why.cause(self, place)));
                }
            }
        }
        unread
    }
}

impl Pins {
    /// Returns whether any pin names a directory.
    pub fn has_folder_specific_pin(&self) -> bool {
        !self.by_directory.is_empty()
    }

    /// Returns the pins that name a folder.
    pub fn for_folder(&self, folder: &str) -> &[Pin] {
        self.by_directory.get(folder).map_or(&[], Vec::as_slice)
    }

    /// Records a pin under each directory that it applies to.
    fn link(&mut self, model: &Model, pin: &Pin, scope: PinScope) {
        self.record_release(pin);

        match scope {
            PinScope::Directory(folder) => {
                // Index by the real path, since the folder that a pipeline names may be a symlink.
                if let Some(real) = model.tree.resolve(".", &folder) {
                    add_once(self.by_directory.entry(real).or_default(), pin);
                }
            }
            PinScope::Units(folder) => {
                let directories = model.directories.values();
                for unit in directories.flat_map(|directory| &directory.units) {
                    if path::is_within(unit, &folder) {
                        add_once(self.by_directory.entry(unit.clone()).or_default(), pin);
                    }
                }
            }
            // Drop a pin that restricts neither the version nor the directory.
            PinScope::Unstated if pin.allows_any_release() && pin.unread.is_none() => {}
            PinScope::Unstated => add_once(&mut self.unlinked, pin),
        }
    }

    fn record_release(&mut self, pin: &Pin) {
        if let (Some(engine), Some(release)) = (pin.engine, pin.range.single_version()) {
            self.releases.insert((engine, release));
        }
    }
}

/// The state of one search for pins.
struct Collector<'m> {
    model: &'m Model,
    pins: Pins,
    /// The pins that are still to be linked.
    found: Vec<ScopedPin>,
    /// The pins found by the line-by-line text search.
    in_plain_text: Vec<plain_text::PlainTextPin>,
    /// The locations that a format-specific reader has handled. Plain-text matches at these
    /// locations are ignored, even if the reader linked the pin to no directory.
    understood: HashSet<Place>,
}

impl<'m> Collector<'m> {
    fn new(model: &'m Model) -> Self {
        Self {
            model,
            pins: Pins::default(),
            found: Vec::new(),
            in_plain_text: Vec::new(),
            understood: HashSet::new(),
        }
    }

    fn collect(mut self) -> Pins {
        let model = self.model;
        resources::read_pins(model, &mut self.found);

        for (path, file) in model.tree.iter() {
            // A foreign file belongs to a nested repository or an installed module.
            if !file.foreign {
                self.read_version_file(path, file);
                self.read_plain_text(path, file);
            }
        }

        // Read runner files in a second pass, because an Atlantis project may use a server default
        // that the plain-text search found.
        for (path, file) in model.tree.iter() {
            if !file.foreign
                && let Some(runner) = detect_runner(path, file)
                && let Err(cause) = self.read_runner_file(runner, path, file)
            {
                self.add_unread_runner_file(runner, path, file, cause);
            }
        }

        // Link the readers' pins first, so that plain-text matches of the same text are dropped.
        for found in self.found {
            self.pins.link(model, &found.pin, found.scope);
            self.understood.insert(found.pin.place);
        }
        for found in self.in_plain_text {
            if !self.understood.contains(&found.pin.place) {
                self.pins.link(model, &found.pin, PinScope::Unstated);
            }
        }
        self.pins
    }

    /// Records the releases in a version file, and the versions that are not understood.
    fn read_version_file(&mut self, path: &str, file: &File) {
        for pin in version_files::read_if_version_file(path, file) {
            self.pins.record_release(&pin);
            if let Some(unread) = &pin.unread {
                self.pins.unread_files.push(UnreadPath {
                    path: path.to_owned(),
                    cause: unread.cause(self.model, &pin.place),
                });
            }
        }
    }

    fn read_plain_text(&mut self, path: &str, file: &File) {
        if !plain_text::may_contain_pins(path) {
            return;
        }

        match file.text() {
            Ok(text) => self.in_plain_text.extend(plain_text::find_pins(path, text)),
            // No tool can read this file (a broken link, for example), so it hides no pin.
            Err(_) if file.is_unreadable_by_engine() => {}
            Err(cause) => {
                let pin = Pin::in_unread_file(None, path, cause);
                self.found.push(pin.with_scope(PinScope::Unstated));
            }
        }
    }

    /// Reads the YAML file of a runner. The error says why it cannot be read.
    fn read_runner_file(
        &mut self,
        runner: Runner,
        path: &str,
        file: &File,
    ) -> Result<(), Obstacle> {
        let model = self.model;
        let found = &mut self.found;

        for document in yaml::parse_documents(path, file)? {
            let root = document.root();
            match runner {
                Runner::GitHub => github::read_pins(model, root, found, &mut self.understood),
                Runner::Atlantis => {
                    let default = plain_text::find_atlantis_default(&self.in_plain_text);
                    atlantis::read_pins(model, root, default, found);
                }
                Runner::Spacelift => spacelift::read_pins(model, root, found),
                Runner::GitLab => gitlab::read_pins(root, found),
                Runner::Azure => azure::read_pins(root, found),
            }
        }
        Ok(())
    }

    /// Adds placeholder pins for a runner file that cannot be read or parsed.
    fn add_unread_runner_file(&mut self, runner: Runner, path: &str, file: &File, cause: Obstacle) {
        let keywords = runner.keywords();
        let possible = unread::placeholder_pins(self.model, path, file, &cause, keywords);
        self.found.extend(possible);

        // Also add a pin with no directory, since a script or stack may choose the folder. Atlantis
        // is the exception: its file must list every folder.
        let has_keyword = unread::contains_any(file.text().unwrap_or_default(), keywords);
        if has_keyword && runner != Runner::Atlantis {
            let pin = Pin::in_unread_file(None, path, &cause);
            self.found.push(pin.with_scope(PinScope::Unstated));
        }

        // Report the file as unread, unless it was only guessed to be a pipeline and contains no
        // pin keyword.
        if has_keyword || !runner.has_free_file_names() {
            self.pins.unread_files.push(UnreadPath {
                path: path.to_owned(),
                cause,
            });
        }
    }
}

/// Returns the runner that a file configures, if any.
fn detect_runner(path: &str, file: &File) -> Option<Runner> {
    if !path::is_yaml(path) {
        None
    } else if path::parent(path) == GITHUB_WORKFLOWS {
        Some(Runner::GitHub)
    } else if ATLANTIS_FILES.contains(&path) {
        Some(Runner::Atlantis)
    } else if SPACELIFT_FILES.contains(&path) {
        Some(Runner::Spacelift)
    } else if path.contains("gitlab") {
        Some(Runner::GitLab)
    } else if azure::may_be_pipeline(path, file) {
        Some(Runner::Azure)
    } else {
        None
    }
}

/// Adds a pin to a list unless it is a duplicate. A duplicate is merged, and is binding if either
/// copy is.
fn add_once(pins: &mut Vec<Pin>, pin: &Pin) {
    for existing_pin in pins.iter_mut() {
        if existing_pin.place == pin.place && existing_pin.engine == pin.engine {
            existing_pin.is_binding |= pin.is_binding;
            return;
        }
    }
    pins.push(pin.clone());
}
