//! Chooses, from all the pins in the repository, those that hold for one root.

use super::engine_constraints::EngineConstraints;
use super::{Engine, EngineBound, Range};
use crate::model::{Directory, Model, ModuleFile, Place, Role};
use crate::pins::{NearestPin, Pin, UnreadVersion};
use crate::syntax::Span;
use crate::workspace::path;

/// Finds the pins that hold, or may hold, for a root.
pub(super) fn find_pins(
    model: &Model,
    root: &Directory,
    constraints: &EngineConstraints,
) -> Vec<EngineBound> {
    let sign_of_opentofu = find_sign_of_opentofu(root);
    let mut search = PinSearch {
        model,
        constraints,
        has_sign_of_opentofu: sign_of_opentofu.is_some(),
        bounds: Vec::new(),
    };

    // Terragrunt runs in the folder of a unit, so the pins of that folder count.
    if root.units.is_empty() {
        search.add_pins_of_folder(root.path());
    }
    for folder in &root.units {
        search.add_pins_of_folder(folder);
    }

    if !search.has_found_version() {
        search.add_unlinked_pins();
    }

    let mut bounds = search.bounds;
    if let Some(place) = sign_of_opentofu
        && bounds.iter().all(|bound| bound.engine.is_none())
    {
        bounds.push(uncertain_bound(&Pin::open(Some(Engine::OpenTofu), place)));
    }
    bounds
}

/// Whether the engine that a version file installs is the one that runs.
enum Runs {
    Yes,
    No,
    Maybe,
}

impl From<bool> for Runs {
    fn from(runs: bool) -> Self {
        if runs { Self::Yes } else { Self::No }
    }
}

/// The search for the pins of one root.
struct PinSearch<'m> {
    model: &'m Model,
    constraints: &'m EngineConstraints,
    has_sign_of_opentofu: bool,
    /// The pins that were found so far.
    bounds: Vec<EngineBound>,
}

impl PinSearch<'_> {
    /// Adds the pins of the version files at or above `folder`, and of the runners that name it.
    fn add_pins_of_folder(&mut self, folder: &str) {
        // A pin that is only a default, and that the code would refuse, is for something else.
        let mut runner_pins = Vec::new();
        for pin in self.model.pins().for_folder(folder) {
            if pin.firm || self.constraints.allow(pin) {
                runner_pins.push(pin);
            }
        }

        let minimum_version = self.constraints.minimum_version();
        let version_files = self.model.version_files(folder, minimum_version);
        for pin in &version_files.unread {
            self.bounds.push(uncertain_bound(pin));
        }

        let nearest = &version_files.nearest;
        for NearestPin { distance, pin } in nearest {
            let other_engine = nearest.iter().find(|other| other.pin.engine != pin.engine);
            let other_distance = other_engine.map(|other| other.distance);

            match self.decide_if_runs(pin, *distance, other_distance, &runner_pins) {
                Runs::Yes => self.bounds.push(linked_bound(pin)),
                Runs::Maybe => self.bounds.push(uncertain_bound(pin)),
                Runs::No => {}
            }
        }

        for pin in runner_pins {
            let mut bound = linked_bound(pin);

            // A script that computes a version most often reads it from a version file.
            let has_version_file = nearest.iter().any(|file| file.pin.engine == pin.engine);
            if has_version_file && pin.unread == Some(UnreadVersion::Computed) {
                bound.unread = None;
            }
            self.bounds.push(bound);
        }
    }

    /// Decides whether the engine of a version file is the one that runs.
    ///
    /// Such a file only installs a tool. If both engines have one, something else must choose: the
    /// runners, or else the nearer file, or else a sign of OpenTofu in the root. The distances
    /// count the folders up to this file, and up to that of the other engine.
    fn decide_if_runs(
        &self,
        file_pin: &Pin,
        distance: usize,
        other_distance: Option<usize>,
        runner_pins: &[&Pin],
    ) -> Runs {
        let run_engines: Vec<Engine> = runner_pins.iter().filter_map(|pin| pin.engine).collect();
        if !run_engines.is_empty() {
            let engine = file_pin.engine;
            return Runs::from(engine.is_some_and(|engine| run_engines.contains(&engine)));
        }

        let Some(other_distance) = other_distance else {
            return Runs::Yes;
        };
        if distance != other_distance {
            return Runs::from(distance < other_distance);
        }
        if self.has_sign_of_opentofu {
            return Runs::from(file_pin.engine == Some(Engine::OpenTofu));
        }
        Runs::Maybe
    }

    fn has_found_version(&self) -> bool {
        let mut bounds = self.bounds.iter();
        bounds.any(|bound| bound.range != Range::default())
    }

    /// Adds the pins that name no directory, as far as they fit what is known of this root.
    fn add_unlinked_pins(&mut self) {
        let bounds = self.bounds.iter();
        let named_engines: Vec<Engine> = bounds.filter_map(|bound| bound.engine).collect();

        for pin in &self.model.pins().unlinked {
            let engine_fits = match pin.engine {
                Some(engine) if !named_engines.is_empty() => named_engines.contains(&engine),
                Some(Engine::Terraform) => !self.has_sign_of_opentofu,
                Some(Engine::OpenTofu) | None => true,
            };
            if engine_fits && self.constraints.allow(pin) {
                self.bounds.push(uncertain_bound(pin));
            }
        }
    }
}

/// Makes a bound of a pin that the files link to the root.
fn linked_bound(pin: &Pin) -> EngineBound {
    EngineBound {
        engine: pin.engine,
        range: pin.range,
        pin: true,
        certain: pin.firm,
        place: Some(pin.place.clone()),
        unread: pin.unread.clone(),
    }
}

/// Makes a bound of a pin that may hold for the root.
fn uncertain_bound(pin: &Pin) -> EngineBound {
    EngineBound {
        certain: false,
        ..linked_bound(pin)
    }
}

/// Finds an entry from OpenTofu's registry in the root's lock file, or else a `.tofu` file.
fn find_sign_of_opentofu(root: &Directory) -> Option<Place> {
    for entry in root
        .module
        .with_role(Role::Lock)
        .flat_map(ModuleFile::blocks)
    {
        if entry.block.label(0).contains(".opentofu.") {
            return Some(entry.place());
        }
    }

    let mut code = root.module.code();
    let tofu_file = code.find(|source| path::is_opentofu_code(&source.path))?;
    Some(tofu_file.place(Span::default()))
}
