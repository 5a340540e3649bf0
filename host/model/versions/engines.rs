//! Works out which engine runs a root, and at which release.
//!
//! Two kinds of statement bound that. A *constraint* in the code says which releases may run. A
//! *pin* in a version file or a pipeline says which one does.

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

    /// Returns the engine with this name, as flags and version files write it.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "terraform" => Some(Self::Terraform),
            "opentofu" | "tofu" => Some(Self::OpenTofu),
            _ => None,
        }
    }

    /// Returns its name as a sentence writes it.
    pub fn title(self) -> &'static str {
        match self {
            Self::Terraform => "Terraform",
            Self::OpenTofu => "OpenTofu",
        }
    }
}

/// One constraint or pin that bears on a root's engine.
#[derive(Clone, Debug, PartialEq)]
pub struct EngineBound {
    /// The engine that it is about, or `None` if it holds for both.
    pub engine: Option<Engine>,
    pub range: Range,
    /// Whether it is a pin, and not a constraint.
    pub pin: bool,
    /// Whether the files show that it holds for this root. They do not for a pin that names no
    /// directory.
    pub certain: bool,
    /// Where it is written, or `None` if it comes from `--engine`.
    pub place: Option<Place>,
    /// Why its version is not known, if that is so. The range is then open.
    pub unread: Option<UnreadVersion>,
}

impl Model {
    /// Returns every constraint and pin on a root's engine. `--engine` overrules all others.
    pub fn engine_bounds(&self, root: &Directory) -> Vec<EngineBound> {
        let bounds = root.engine_bounds.get_or_init(|| find_bounds(self, root));
        bounds.clone()
    }

    /// Returns the directories whose engine runs the code of `directory`: its entry points, and any
    /// module above it that a runner names. If there are none, returns the directory itself.
    pub fn engine_roots<'m>(&'m self, directory: &'m Directory) -> Vec<&'m Directory> {
        let mut roots = self.entry_points(directory);

        let pins = self.pins();
        if pins.any_names_a_folder() {
            for above in self.with_callers(directory) {
                if above.kind == DirectoryKind::Child && !pins.for_folder(above.path()).is_empty() {
                    roots.push(above);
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
            let mut pins = bounds.iter().filter(|bound| bound.pin);
            if pins.any(|pin| pin.engine == Some(engine)) {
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

    // The user is leaving a pin below `--to` behind, so it must not make an error of the upgrade.
    if let Some(target) = model.facts.targets.get("terraform")
        && let Some(minimum) = target.lowest
    {
        for pin in &mut pins {
            pin.certain &= pin.range.reaches(minimum);
        }
    }

    if opentofu_may_ignore_tf_constraints(&pins) {
        for constraint in &mut constraints.in_tf_files {
            constraint.engine = Some(Engine::Terraform);
        }
    }

    // A computed constraint most often comes from the pin that was read, so it adds nothing.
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
        if !pin.range.reaches(TOFU_IGNORES_TF_CONSTRAINTS) {
            return false;
        }
        is_pinned = true;
    }
    is_pinned
}

fn is_certain_and_exact(pin: &EngineBound) -> bool {
    pin.certain && pin.range.single_version().is_some()
}
