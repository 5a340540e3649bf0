//! Determines which *engine* (Terraform or OpenTofu) runs a root, and at which version.
//!
//! Two kinds of bound apply. A *constraint* in the code, such as `required_version`, specifies
//! which versions may run. A *pin* in a version file or a CI pipeline specifies which one does.
//! [`Model::engine_bounds`] returns both kinds.

use super::engine_constraints::find_constraints;
use super::engine_pins::find_pins;
use super::{Range, Version};
use crate::model::{Directory, DirectoryKind, GivenEngine, Model, Place};
use crate::pins::UnreadVersion;

/// The first release of OpenTofu that ignores `required_version` in `.tf` files.
const TOFU_IGNORES_TF_CONSTRAINTS: Version = Version(1, 12, 0);

/// A program that runs Terraform code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Engine {
    Terraform,
    OpenTofu,
}

impl Engine {
    pub const BOTH: [Self; 2] = [Self::Terraform, Self::OpenTofu];

    /// Parses an engine name as used in flags and version files.
    pub fn from_name(name: &str) -> Option<Self> {
        match name {
            "terraform" => Some(Self::Terraform),
            "opentofu" | "tofu" => Some(Self::OpenTofu),
            _ => None,
        }
    }

    /// Returns the engine's display name.
    pub fn title(self) -> &'static str {
        match self {
            Self::Terraform => "Terraform",
            Self::OpenTofu => "OpenTofu",
        }
    }
}

/// One constraint or pin that restricts the engine version of a root.
#[derive(Clone, Debug, PartialEq)]
pub struct EngineBound {
    /// The engine that the bound applies to, or `None` if it applies to both.
    pub engine: Option<Engine>,
    pub range: Range,
    /// Whether this is a pin (a version selected by tooling) rather than a constraint in the code.
    pub pin: bool,
    /// Whether the bound definitely applies to this root. False, for example, for a pin that names
    /// no directory.
    pub certain: bool,
    /// The location of the bound, or `None` if it comes from `--engine`.
    pub place: Option<Place>,
    /// The reason why the version is unknown, if it is. The range is then unbounded.
    pub unread: Option<UnreadVersion>,
}

impl Model {
    /// Returns every constraint and pin on a root's engine. `--engine` overrules all others.
    pub fn engine_bounds(&self, root: &Directory) -> Vec<EngineBound> {
        let bounds = root.engine_bounds.get_or_init(|| find_bounds(self, root));
        bounds.clone()
    }

    /// Returns the directories from which the code of `directory` is run: its entry points, and any
    /// calling module that a runner names. Falls back to the directory itself if there are none.
    pub fn directories_that_run<'m>(&'m self, directory: &'m Directory) -> Vec<&'m Directory> {
        let mut roots = self.entry_points(directory);

        let pins = self.pins();
        // Without such a pin, the walk over all callers can be skipped.
        if pins.has_folder_specific_pin() {
            for caller in self.with_callers(directory) {
                if caller.kind == DirectoryKind::Child && !pins.for_folder(caller.path()).is_empty()
                {
                    roots.push(caller);
                }
            }
        }

        if roots.is_empty() {
            roots.push(directory);
        }
        roots
    }

    /// Returns the engines that the pins among `bounds` name, or Terraform if they name none.
    pub fn engines_in_use(bounds: &[EngineBound]) -> Vec<Engine> {
        let mut engines = Vec::new();
        for engine in Engine::BOTH {
            if bounds
                .iter()
                .filter(|bound| bound.pin)
                .any(|pin| pin.engine == Some(engine))
            {
                engines.push(engine);
            }
        }

        if engines.is_empty() {
            engines.push(Engine::Terraform);
        }
        engines
    }
}

fn find_bounds(model: &Model, root: &Directory) -> Vec<EngineBound> {
    if !model.facts.engines.is_empty() {
        return bounds_from_flag(&model.facts.engines);
    }

    let mut constraints = find_constraints(model, root);
    let mut pins = find_pins(model, root, &constraints);

    // Mark pins below the `--to` target as uncertain. The user is upgrading away from them, so they
    // must not turn the upgrade into an error.
    if let Some(target) = model.facts.targets.get("terraform")
        && let Some(minimum) = target.lowest
    {
        for pin in &mut pins {
            pin.certain &= pin.range.has_upper_bound_above(minimum);
        }
    }

    if opentofu_may_ignore_tf_constraints(&pins) {
        // Restrict these constraints to Terraform, so that they do not limit OpenTofu.
        for constraint in &mut constraints.in_tf_files {
            constraint.engine = Some(Engine::Terraform);
        }
    }

    // Drop computed constraints if there is an exact pin, since they are usually derived from it.
    if pins.iter().any(is_certain_and_exact) {
        constraints.others.retain(|bound| bound.unread.is_none());
    }

    let mut bounds = constraints.in_tf_files;
    bounds.extend(constraints.others);
    bounds.extend(pins);
    bounds
}

fn bounds_from_flag(engines: &[GivenEngine]) -> Vec<EngineBound> {
    let mut bounds = Vec::new();
    for &GivenEngine { engine, range } in engines {
        bounds.push(EngineBound {
            engine: Some(engine),
            range,
            pin: true,
            certain: true,
            place: None,
            unread: None,
        });
    }
    bounds
}

/// Returns whether OpenTofu is pinned, and each certain pin of it allows a release that ignores
/// `required_version` in `.tf` files.
fn opentofu_may_ignore_tf_constraints(pins: &[EngineBound]) -> bool {
    let mut is_pinned = false;
    for pin in pins {
        if !pin.certain || pin.engine != Some(Engine::OpenTofu) {
            continue;
        }
        if !pin.range.has_upper_bound_above(TOFU_IGNORES_TF_CONSTRAINTS) {
            return false;
        }
        is_pinned = true;
    }
    is_pinned
}

fn is_certain_and_exact(pin: &EngineBound) -> bool {
    pin.certain && pin.range.single_version().is_some()
}
