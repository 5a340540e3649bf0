//! Collects the constraints on the version of the *engine*, which is Terraform or OpenTofu.
//!
//! Constraints come from `required_version`, OpenTofu's `language` block, and Terragrunt's
//! `terraform_version_constraint`. `engines.rs` combines them with the versions that tooling pins.

use super::{Engine, EngineBound, Range, Version};
use crate::model::{Directory, Model, Module, ModuleFile, Place, Role, TopLevelBlock};
use crate::pins::{Pin, UnreadVersion};
use crate::syntax::Expr;
use crate::workspace::{Tree, path};

/// The constraints on the engine of one root.
#[derive(Default)]
pub(super) struct EngineConstraints {
    /// The `required_version` arguments in `.tf` files that both engines read. They are kept apart
    /// because newer releases of OpenTofu ignore them.
    pub in_tf_files: Vec<EngineBound>,
    /// All remaining constraints, such as those for a single engine or from Terragrunt units.
    pub others: Vec<EngineBound>,
}

/// Finds the constraints of a root, of the modules that it calls, and of its Terragrunt units.
pub(super) fn find_constraints(model: &Model, root: &Directory) -> EngineConstraints {
    let mut constraints = EngineConstraints::default();

    for directory in model.with_callees(root) {
        constraints.add_required_versions(&model.tree, &directory.module);

        let language_blocks = directory.module.blocks("language");
        let for_opentofu = language_blocks.filter_map(read_language_block);
        constraints.others.extend(for_opentofu);
    }

    for unit in model.units_of(root) {
        if let Some(constraint) = &unit.engine_constraint {
            let bound = read_unit_constraint(constraint.text.as_deref(), &constraint.place);
            constraints.others.push(bound);
        }
    }

    for (settings, generate_block) in model.generated_settings(root) {
        constraints.add_generated(settings, generate_block);
    }
    constraints
}

impl EngineConstraints {
    /// Returns whether every applicable constraint allows at least one version of `pin`.
    pub fn allow(&self, pin: &Pin) -> bool {
        for constraint in self.all() {
            // A constraint without an engine applies to both.
            let applies = constraint.engine.is_none() || constraint.engine == pin.engine;
            if applies && constraint.range.intersection(pin.range).is_empty() {
                return false;
            }
        }
        true
    }

    /// Returns the highest of the constraints' lower bounds.
    pub fn minimum_version(&self) -> Option<Version> {
        self.all().filter_map(|bound| bound.range.lowest).max()
    }

    fn all(&self) -> impl Iterator<Item = &EngineBound> {
        self.in_tf_files.iter().chain(&self.others)
    }

    /// Adds the `required_version` arguments of a module. Those in override files replace the rest.
    fn add_required_versions(&mut self, tree: &Tree, module: &Module) {
        let is_overridden = module.blocks("terraform").any(overrides_required_version);

        for item in module.blocks("terraform") {
            let Some(value) = item.value("required_version") else {
                continue;
            };
            if is_overridden && item.source.role != Role::Override {
                continue;
            }

            let engine = only_engine_that_reads(tree, item.source);
            let Some(bound) = read_constraint(engine, item.source, value) else {
                continue;
            };
            match engine {
                None => self.in_tf_files.push(bound),
                Some(_) => self.others.push(bound),
            }
        }
    }

    /// Adds the `required_version` arguments of a file that Terragrunt generates.
    fn add_generated(&mut self, settings: &Module, generate_block: &Place) {
        for item in settings.blocks("terraform") {
            let Some(value) = item.value("required_version") else {
                continue;
            };

            let place = generate_block.clone();
            match value.as_str().and_then(Range::parse_constraint) {
                Some(range) => self.in_tf_files.push(known_bound(None, range, place)),
                None => self
                    .others
                    .push(unread_bound(UnreadVersion::Computed, place)),
            }
        }
    }
}

fn overrides_required_version(terraform: TopLevelBlock) -> bool {
    terraform.source.role == Role::Override && terraform.value("required_version").is_some()
}

/// Returns the one engine that reads a file of code, or `None` if both do. Only OpenTofu reads a
/// `.tofu` file, and only Terraform reads the `.tf` file that it shadows.
fn only_engine_that_reads(tree: &Tree, source: &ModuleFile) -> Option<Engine> {
    if path::is_opentofu_code(&source.path) {
        return Some(Engine::OpenTofu);
    }

    let is_shadowed = tree
        .get(&path::swap_engine_extension(&source.path)?)
        .is_some();
    is_shadowed.then_some(Engine::Terraform)
}

/// Reads the constraint in OpenTofu's `language { compatible_with { opentofu = "..." } }`.
fn read_language_block(language: TopLevelBlock) -> Option<EngineBound> {
    let compatible_with = language.block.body.block("compatible_with")?;
    let value = compatible_with.body.value("opentofu")?;
    read_constraint(Some(Engine::OpenTofu), language.source, value)
}

fn read_constraint(
    engine: Option<Engine>,
    source: &ModuleFile,
    value: &Expr,
) -> Option<EngineBound> {
    let range = Range::parse_constraint(value.as_str()?)?;
    Some(known_bound(engine, range, source.place(value.span)))
}

/// Parses a unit's `terraform_version_constraint`. `text` is `None` if it could not be evaluated.
fn read_unit_constraint(text: Option<&str>, place: &Place) -> EngineBound {
    let Some(text) = text else {
        return unread_bound(UnreadVersion::Computed, place.clone());
    };

    match Range::parse_constraint(text) {
        Some(range) => known_bound(None, range, place.clone()),
        None => unread_bound(UnreadVersion::classify(text), place.clone()),
    }
}

fn known_bound(engine: Option<Engine>, range: Range, place: Place) -> EngineBound {
    EngineBound {
        engine,
        range,
        pin: false,
        certain: true,
        place: Some(place),
        unread: None,
    }
}

fn unread_bound(why: UnreadVersion, place: Place) -> EngineBound {
    EngineBound {
        engine: None,
        range: Range::default(),
        pin: false,
        certain: false,
        place: Some(place),
        unread: Some(why),
    }
}
