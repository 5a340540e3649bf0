//! Holds back a block that a root's engine cannot run.

use super::{Refusal, sentences};
use crate::model::{Directory, Engine, EngineBound, Model, Version};

pub struct Feature {
    name: &'static str,
    pub terraform: Version,
    pub opentofu: Version,
}

pub const MOVED: Feature = Feature {
    name: "A `moved` block",
    terraform: Version(1, 1, 0),
    opentofu: Version(1, 6, 0),
};
pub const MOVED_ACROSS_TYPES: Feature = Feature {
    name: "A `moved` block between types",
    terraform: Version(1, 8, 0),
    opentofu: Version(1, 10, 0),
};
/// Every release that reads today's syntax has it.
pub const STUB: Feature = Feature {
    name: "A stub",
    terraform: Version(0, 12, 0),
    opentofu: Version(1, 6, 0),
};
/// Covers every form of `import` that is written. A `removed` without `lifecycle` is no way out, as Terraform destroys on it.
pub const REMOVED: Feature = Feature {
    name: "`removed` with `destroy = false`",
    terraform: Version(1, 7, 0),
    opentofu: Version(1, 10, 0),
};

/// A Terraform release that mishandles a form of `import`, and what to say of it.
pub struct Fault(Version, &'static str);

/// It rejects an import with `for_each` whose resource has neither that nor `count`.
pub const CONDITIONAL_IMPORT: Fault = Fault(
    Version(1, 10, 0),
    "Its import needs a `for_each` that 1.10.0 rejects, so it needs Terraform 1.10.1 or later",
);
/// It honours only the first of several imports to one resource.
pub const SECOND_IMPORT: Fault = Fault(
    Version(1, 16, 0),
    "It needs a second import that 1.16.0 ignores, so it needs Terraform 1.16.1 or later",
);

impl Feature {
    fn minimum(&self, engine: Engine) -> Version {
        if engine == Engine::Terraform {
            self.terraform
        } else {
            self.opentofu
        }
    }

    fn need(&self, engine: Engine) -> String {
        format!(
            "{} needs {} {} or later",
            self.name,
            engine.title(),
            self.minimum(engine).short()
        )
    }
}

pub fn require(model: &Model, root: &Directory, feature: &Feature) -> Result<(), Refusal> {
    let bounds = bounds(model, root);
    if let Some((engine, bound)) = bounds
        .iter()
        .find(|(engine, bound)| !bound.range.reaches(feature.minimum(*engine)))
    {
        return Err(held(model, root, *engine, bound, &feature.need(*engine)));
    }
    refuse_unread_pins(model, root, feature)
}

/// A pin that was not read may be old.
fn refuse_unread_pins(model: &Model, root: &Directory, feature: &Feature) -> Result<(), Refusal> {
    let bounds = model.engine_bounds(root);
    // Whatever a pin says, no release below the code's own floor runs it.
    let may_lack = |engine: &Engine| {
        let constraints = bounds
            .iter()
            .filter(|bound| !bound.pin && bound.engine.is_none_or(|own| own == *engine));
        let floor = constraints
            .filter_map(|bound| bound.range.lowest)
            .fold(STUB.minimum(*engine), Version::max);
        floor < feature.minimum(*engine)
    };
    for bound in &bounds {
        let Some((unread, place)) = bound.unread.as_ref().zip(bound.place.as_ref()) else {
            continue;
        };
        let engines = match bound.engine {
            Some(engine) => vec![engine],
            None if model
                .tree
                .text(&place.path)
                .is_none_or(|text| text.contains("tofu")) =>
            {
                Engine::BOTH.to_vec()
            }
            None => Model::engines_in_use(&bounds),
        };
        if let Some(engine) = engines.into_iter().find(may_lack) {
            let cause = format!(
                "{} may pin it for {}, but {}",
                place.path,
                root.display_name(),
                unread.cause(model, place)
            );
            let reason = format!(
                "{}. {} Or say what runs with `--engine`.",
                feature.need(engine),
                sentences(&cause)
            );
            return Err(Refusal::new(reason).at(place, "this pin was not read"));
        }
    }
    Ok(())
}

pub fn refuse_faulty_release(
    model: &Model,
    root: &Directory,
    fault: &Fault,
) -> Result<(), Refusal> {
    let faulty = |(engine, bound): &(Engine, EngineBound)| {
        *engine == Engine::Terraform && bound.range.only() == Some(fault.0)
    };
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
    pairs
        .filter(|(engine, bound)| bound.engine.is_none_or(|it| it == *engine))
        .collect()
}

fn held(
    model: &Model,
    root: &Directory,
    engine: Engine,
    bound: &EngineBound,
    need: &str,
) -> Refusal {
    let at = match (bound.range.only(), bound.range.below) {
        (Some(version), _) => format!("at {} {version}", engine.title()),
        (_, below) => format!(
            "below {} {}",
            engine.title(),
            below.map(Version::short).unwrap_or_default()
        ),
    };
    match &bound.place {
        Some(place) => {
            let reason = format!(
                "{need}, and {} {} {} {at}. Raise that, or say what runs with `--engine`.",
                model.cite(place),
                if bound.certain { "holds" } else { "may hold" },
                root.display_name()
            );
            Refusal::new(reason).at(place, "the engine's version is set here")
        }
        None => Refusal::new(format!(
            "{need}, and `--engine` holds it {at}. Upgrade the engine."
        )),
    }
}
