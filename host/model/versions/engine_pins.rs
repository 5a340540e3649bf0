//! Selects, from all the engine pins in the repository, those that apply to one root.
//!
//! A *pin* is a Terraform or OpenTofu version selected outside the code: by a version file such as
//! `.terraform-version`, or by a *runner* such as a CI workflow or Atlantis. `engines.rs` combines
//! the result with the code's constraints. A pin that cannot be tied to the root is marked
//! uncertain.

use super::engine_constraints::EngineConstraints;
use super::{Engine, EngineBound, Range};
use crate::model::{Directory, Model, ModuleFile, Place, Role};
use crate::pins::{NearestPin, Pin, UnreadVersion};
use crate::syntax::Span;
use crate::workspace::path;

/// Finds the pins that apply, or may apply, to a root.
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

    // Terragrunt runs in each unit's folder, so use the pins of those folders if there are units.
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
    // No pin names an engine, but the root's files point to OpenTofu, at an unknown version.
    if let Some(place) = sign_of_opentofu
        && bounds.iter().all(|bound| bound.engine.is_none())
    {
        bounds.push(uncertain_bound(&Pin::open(Some(Engine::OpenTofu), place)));
    }
    bounds
}

/// Whether the engine that a version file installs is the one that runs.
enum EngineRuns {
    Yes,
    No,
    Maybe,
}

impl From<bool> for EngineRuns {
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
        // Skip a pin that is only a default and violates the constraints, since it must be meant
        // for other code.
        let mut runner_pins = Vec::new();
        for pin in self.model.pins().for_folder(folder) {
            if pin.is_binding || self.constraints.allow(pin) {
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
                EngineRuns::Yes => self.bounds.push(linked_bound(pin)),
                EngineRuns::Maybe => self.bounds.push(uncertain_bound(pin)),
                EngineRuns::No => {}
            }
        }

        for pin in runner_pins {
            let mut bound = linked_bound(pin);

            // Do not report a computed version as unknown if there is a version file, which the
            // script most likely reads.
            let has_version_file = nearest.iter().any(|file| file.pin.engine == pin.engine);
            if has_version_file && pin.unread == Some(UnreadVersion::Computed) {
                bound.unread = None;
            }
            self.bounds.push(bound);
        }
    }

    /// Decides whether the engine named by a version file is the one that runs.
    ///
    /// A version file only installs a tool, and both engines may have one. The choice is made by
    /// the runners, then by the nearer file, and then by evidence of OpenTofu in the root.
    /// `distance` and `other_distance` count the folders up to this file and to the other engine's.
    fn decide_if_runs(
        &self,
        file_pin: &Pin,
        distance: usize,
        other_distance: Option<usize>,
        runner_pins: &[&Pin],
    ) -> EngineRuns {
        let run_engines: Vec<Engine> = runner_pins.iter().filter_map(|pin| pin.engine).collect();
        if !run_engines.is_empty() {
            let engine = file_pin.engine;
            return EngineRuns::from(engine.is_some_and(|engine| run_engines.contains(&engine)));
        }

        let Some(other_distance) = other_distance else {
            return EngineRuns::Yes;
        };
        if distance != other_distance {
            return EngineRuns::from(distance < other_distance);
        }
        if self.has_sign_of_opentofu {
            return EngineRuns::from(file_pin.engine == Some(Engine::OpenTofu));
        }
        EngineRuns::Maybe
    }

    fn has_found_version(&self) -> bool {
        self.bounds
            .iter()
            // The default range allows every version, so such a pin names at most an engine.
            .any(|bound| bound.range != Range::default())
    }

    /// Adds the pins that name no directory, if they are compatible with the root's engine and
    /// constraints.
    fn add_unlinked_pins(&mut self) {
        let named_engines: Vec<Engine> = self
            .bounds
            .iter()
            .filter_map(|bound| bound.engine)
            .collect();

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

/// Converts a pin that is linked to the root into a bound.
fn linked_bound(pin: &Pin) -> EngineBound {
    EngineBound {
        engine: pin.engine,
        range: pin.range,
        pin: true,
        certain: pin.is_binding,
        place: Some(pin.place.clone()),
        unread: pin.unread.clone(),
    }
}

/// Converts a pin that may or may not apply to the root into an uncertain bound.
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
        // A lock entry's label starts with the registry host, here `registry.opentofu.org`.
        if entry.name().contains(".opentofu.") {
            return Some(entry.place());
        }
    }

    let tofu_file = root
        .module
        .code()
        .find(|source| path::is_opentofu_code(&source.path))?;
    Some(tofu_file.place(Span::default()))
}
