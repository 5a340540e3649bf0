//! Tracks the engines that the steps of a CI job have installed for its later steps.
//!
//! An engine is Terraform or OpenTofu. The GitHub and Azure readers update this state step by step,
//! to find out which version each command runs.

use super::{Pin, PinScope, ScopedPin};

/// The engines that the next step of a job may run.
#[derive(Default)]
pub(super) struct InstalledEngines(Vec<InstalledEngine>);

/// An engine release that a step has installed.
pub(super) struct InstalledEngine {
    pub pin: Pin,
    /// Whether a later step is known to run the engine.
    pub is_used: bool,
    /// Whether a script ran after the installation. A script may run the engine indirectly, as with
    /// `make`.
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

    /// Adds the engine of a conditional step. Earlier installations are kept, since the step may be
    /// skipped.
    pub fn add_conditional(&mut self, mut pin: Pin) {
        pin.is_binding = false;
        self.add(pin);
    }

    /// Installs a release, replacing earlier releases of the same engine.
    ///
    /// A replaced release that a script may have run indirectly is added to `found` with no
    /// directory.
    pub fn replace(&mut self, pin: Pin, found: &mut Vec<ScopedPin>) {
        for old in self.0.extract_if(.., |old| old.pin.engine == pin.engine) {
            if old.is_followed_by_script && !old.is_used {
                found.push(old.pin.with_scope(PinScope::Unstated));
            }
        }
        self.add(pin);
    }

    /// Records that a step runs a script.
    pub fn record_script_step(&mut self) {
        for engine in &mut self.0 {
            engine.is_followed_by_script = true;
        }
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut InstalledEngine> {
        self.0.iter_mut()
    }

    /// Ends the job, and adds each engine that no step visibly ran to `found` with no directory.
    ///
    /// Such an engine is assumed to be run indirectly by a script.
    pub fn finish(self, found: &mut Vec<ScopedPin>) {
        for engine in self.0 {
            if !engine.is_used {
                found.push(engine.pin.with_scope(PinScope::Unstated));
            }
        }
    }
}
