//! Tracks the engines that the steps of a CI job have installed for its later steps.

use super::{Pin, PinScope, ScopedPin};

/// The engines that the next step of a job may run.
#[derive(Default)]
pub(super) struct InstalledEngines(Vec<InstalledEngine>);

pub(super) struct InstalledEngine {
    pub pin: Pin,
    /// Whether a later step was seen to run it.
    pub is_used: bool,
    /// Whether a script ran after it was installed. That may start it out of sight, as `make` does.
    is_followed_by_script: bool,
}

impl InstalledEngines {
    /// Adds an engine beside those that are installed.
    pub fn add(&mut self, pin: Pin) {
        self.0.push(InstalledEngine {
            pin,
            is_used: false,
            is_followed_by_script: false,
        });
    }

    /// Adds the engine of a step that may be skipped, which would leave an earlier one in force.
    pub fn add_conditional(&mut self, mut pin: Pin) {
        pin.firm = false;
        self.add(pin);
    }

    /// Puts a release in the place of the others of its engine. One of those that only a script
    /// can have run is added to `found`.
    pub fn replace(&mut self, pin: Pin, found: &mut Vec<ScopedPin>) {
        for old in self.0.extract_if(.., |old| old.pin.engine == pin.engine) {
            if old.is_followed_by_script && !old.is_used {
                found.push(old.pin.governing(PinScope::Unstated));
            }
        }
        self.add(pin);
    }

    /// Records that a step runs a script.
    pub fn note_script(&mut self) {
        for engine in &mut self.0 {
            engine.is_followed_by_script = true;
        }
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut InstalledEngine> {
        self.0.iter_mut()
    }

    /// Ends the job. If no step runs an engine, then a script does, in some directory.
    pub fn finish(self, found: &mut Vec<ScopedPin>) {
        for engine in self.0 {
            if !engine.is_used {
                found.push(engine.pin.governing(PinScope::Unstated));
            }
        }
    }
}
