//! Holds back a block that a root's engine cannot run.

use super::Blocked;
use crate::model::{Directory, Engine, EngineBound, Model, Version};

pub struct Feature {
    name: &'static str,
    pub terraform: Version,
    pub opentofu: Version,
}

pub const MOVED: Feature = Feature { name: "A `moved` block", terraform: Version(1, 1, 0), opentofu: Version(1, 6, 0) };
pub const MOVED_ACROSS_TYPES: Feature =
    Feature { name: "A `moved` block between types", terraform: Version(1, 8, 0), opentofu: Version(1, 10, 0) };
pub const STUB: Feature = Feature { name: "A stub", terraform: Version(0, 12, 0), opentofu: Version(1, 6, 0) };
/// Covers every form of `import` that is written. A `removed` without `lifecycle` is no way out, as Terraform destroys on it.
pub const REMOVED: Feature =
    Feature { name: "`removed` with `destroy = false`", terraform: Version(1, 7, 0), opentofu: Version(1, 10, 0) };

/// A Terraform release that mishandles a form of `import`, and what to say of it.
pub struct Fault(Version, &'static str);

/// It rejects an import with `for_each` whose resource has neither that nor `count`.
pub const CONDITIONAL_IMPORT: Fault = Fault(
    Version(1, 10, 0),
    "Its import needs a `for_each` that 1.10.0 rejects, so it needs Terraform 1.10.1 or later",
);
/// It honours only the first of several imports to one resource.
pub const SECOND_IMPORT: Fault =
    Fault(Version(1, 16, 0), "It needs a second import that 1.16.0 ignores, so it needs Terraform 1.16.1 or later");

pub fn require(model: &Model, root: &Directory, feature: &Feature) -> Result<(), Blocked> {
    for (engine, bound) in bounds(model, root) {
        let minimum = if engine == Engine::Terraform { feature.terraform } else { feature.opentofu };
        if !bound.range.reaches(minimum) {
            return Err(held(
                model,
                root,
                engine,
                &bound,
                &format!("{} needs {} {} or later", feature.name, engine.title(), minimum.short()),
            ));
        }
    }
    Ok(())
}

pub fn refuse_faulty_release(model: &Model, root: &Directory, fault: &Fault) -> Result<(), Blocked> {
    let faulty =
        |(engine, bound): &(Engine, EngineBound)| *engine == Engine::Terraform && bound.range.only() == Some(fault.0);
    match bounds(model, root).iter().find(|it| faulty(it)) {
        Some((engine, bound)) => Err(held(model, root, *engine, bound, fault.1)),
        None => Ok(()),
    }
}

/// Each engine in use, with each bound that holds for it.
fn bounds(model: &Model, root: &Directory) -> Vec<(Engine, EngineBound)> {
    let bounds = model.engine_bounds(root);
    let pairs = Model::engines_in_use(&bounds)
        .into_iter()
        .flat_map(|engine| bounds.iter().map(move |bound| (engine, bound.clone())));
    pairs.filter(|(engine, bound)| bound.engine.is_none_or(|it| it == *engine)).collect()
}

fn held(model: &Model, root: &Directory, engine: Engine, bound: &EngineBound, need: &str) -> Blocked {
    let at = match (bound.range.only(), bound.range.below) {
        (Some(version), _) => format!("at {} {version}", engine.title()),
        (_, below) => format!("below {} {}", engine.title(), below.map(Version::short).unwrap_or_default()),
    };
    match &bound.place {
        Some(place) => {
            let reason = format!(
                "{need}, and {} {} {} {at}. Raise that, or say what runs with `--engine`.",
                model.cite(place),
                if bound.certain { "holds" } else { "may hold" },
                root.spoken()
            );
            Blocked::new(reason).at(place, "the engine's version is set here")
        }
        None => Blocked::new(format!("{need}, and `--engine` holds it {at}. Upgrade the engine.")),
    }
}
