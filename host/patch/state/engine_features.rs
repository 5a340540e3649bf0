//! Refuses a patch if a root module's *engine* (Terraform or OpenTofu) is too old for the generated
//! blocks.
//!
//! The engine version is limited by *bounds*: `required_version` constraints, the `--engine`
//! option, and *pins* such as `.terraform-version`. Each migration route checks the features that
//! it needs.

#[path = "../../../components/shared/engine_features.rs"]
mod table;

use crate::model::{Directory, Engine, EngineBound, Model, Place, Version};
use crate::patch::Refusal;
use crate::report::RefusalKind;

/// A language feature, and the first release of each engine that supports it.
pub(super) struct Feature {
    /// The name of the feature, worded to start a sentence in a message.
    name: &'static str,
    pub terraform: Version,
    pub opentofu: Version,
}

pub(super) const MOVED: Feature = Feature::new("A `moved` block", &table::MOVED);

const MOVED_ACROSS_TYPES: Feature =
    Feature::new("A `moved` block between types", &table::MOVED_ACROSS_TYPES);

/// A stub is an ordinary resource, so every release that supports the current syntax can run it.
pub(super) const STUB: Feature = Feature::new("A stub", &table::CURRENT_SYNTAX);

/// `removed` blocks with `destroy = false`. The releases that support these also support every form
/// of `import` that regraft writes.
///
/// Omitting `lifecycle` is not a workaround for older releases, since Terraform then destroys the
/// object.
pub(super) const REMOVED: Feature = Feature::new(
    "`removed` with `destroy = false`",
    &table::REMOVED_LIFECYCLE,
);

/// A Terraform release that mishandles a form of `import`.
pub(super) struct BuggyRelease {
    version: Version,
    /// The start of the message, which states what the patch needs.
    need: &'static str,
    /// What the release does with such an import, such as "rejects".
    verb: &'static str,
}

pub(super) const CONDITIONAL_IMPORT: BuggyRelease = BuggyRelease {
    version: table::REJECTS_CONDITIONAL_IMPORT,
    need: "Its import needs a `for_each`",
    verb: "rejects",
};

pub(super) const SECOND_IMPORT: BuggyRelease = BuggyRelease {
    version: table::IGNORES_SECOND_IMPORT,
    need: "It needs a second import",
    verb: "ignores",
};

impl BuggyRelease {
    fn describe_need(&self) -> String {
        let Self {
            version,
            need,
            verb,
        } = self;
        let fixed_version = version.next_patch();
        // For example: "Its import needs a `for_each` that X rejects, so it needs Terraform Y or
        // later".
        format!("{need} that {version} {verb}, so it needs Terraform {fixed_version} or later")
    }
}

impl Feature {
    /// Creates a feature from a row of the shared table. This is only called in constants, so a row
    /// that lacks an engine fails the build.
    const fn new(name: &'static str, row: &table::Feature) -> Self {
        Self {
            name,
            terraform: row.terraform.expect("Terraform runs what regraft writes"),
            opentofu: row.opentofu.expect("OpenTofu runs what regraft writes"),
        }
    }

    fn minimum(&self, engine: Engine) -> Version {
        match engine {
            Engine::Terraform => self.terraform,
            Engine::OpenTofu => self.opentofu,
        }
    }

    fn describe_need(&self, engine: Engine) -> String {
        let minimum = self.minimum(engine).short();
        format!("{} needs {} {minimum} or later", self.name, engine.title())
    }
}

/// Returns the feature that a `moved` block between these resource types needs.
pub(super) fn feature_for_move(old_type: Option<&str>, new_type: Option<&str>) -> &'static Feature {
    if old_type == new_type {
        &MOVED
    } else {
        &MOVED_ACROSS_TYPES
    }
}

/// Refuses the patch if a pin or a constraint may limit the root's engine to releases without
/// `feature`.
pub(super) fn require_feature(
    model: &Model,
    root: &Directory,
    feature: &Feature,
) -> Result<(), Refusal> {
    let bounds = model.engine_bounds(root);

    for engine in Model::engines_in_use(&bounds) {
        for bound in &bounds {
            if applies_to(bound, engine)
                && !bound.range.has_upper_bound_above(feature.minimum(engine))
            {
                let need = feature.describe_need(engine);
                return Err(engine_too_old_refusal(model, root, engine, bound, &need));
            }
        }
    }

    refuse_unread_pins(model, root, &bounds, feature)
}

/// Refuses the patch if the root runs exactly this release of Terraform.
pub(super) fn refuse_buggy_release(
    model: &Model,
    root: &Directory,
    release: &BuggyRelease,
) -> Result<(), Refusal> {
    let engine = Engine::Terraform;
    let bounds = model.engine_bounds(root);
    if !Model::engines_in_use(&bounds).contains(&engine) {
        return Ok(());
    }

    for bound in &bounds {
        if applies_to(bound, engine) && bound.range.single_version() == Some(release.version) {
            let need = release.describe_need();
            return Err(engine_too_old_refusal(model, root, engine, bound, &need));
        }
    }
    Ok(())
}

/// Refuses the patch if a pin that could not be read may name a release without the feature.
fn refuse_unread_pins(
    model: &Model,
    root: &Directory,
    bounds: &[EngineBound],
    feature: &Feature,
) -> Result<(), Refusal> {
    for bound in bounds {
        let (Some(unread), Some(place)) = (&bound.unread, &bound.place) else {
            continue;
        };

        for engine in possibly_pinned_engines(model, bound, place, bounds) {
            // The pin is irrelevant if `required_version` already rules out the older releases.
            if oldest_allowed_by_code(bounds, engine) >= feature.minimum(engine) {
                continue;
            }

            let relevance = format!("{} may pin it for {}", place.path, root.display_name());
            let refusal = Refusal::unread(&relevance, &unread.cause(model, place))
                .preceded_by(&format!("{}.", feature.describe_need(engine)))
                .followed_by("Or say what runs with `--engine`.");
            return Err(refusal.with_related(place, "this pin was not read"));
        }
    }
    Ok(())
}

/// Returns the engines that the unreadable pin at `place` may apply to.
fn possibly_pinned_engines(
    model: &Model,
    pin: &EngineBound,
    place: &Place,
    bounds: &[EngineBound],
) -> Vec<Engine> {
    if let Some(engine) = pin.engine {
        return vec![engine];
    }

    match model.tree.text(&place.path) {
        // A file that never mentions "tofu" gives no reason to add OpenTofu to the engines in use.
        Some(text) if !text.contains("tofu") => Model::engines_in_use(bounds),
        _ => Engine::BOTH.to_vec(),
    }
}

/// Returns the oldest release that the code's constraints allow, ignoring pins.
fn oldest_allowed_by_code(bounds: &[EngineBound], engine: Engine) -> Version {
    // Start from the first release with the current syntax, which is all that a stub needs.
    let mut oldest = STUB.minimum(engine);
    for bound in bounds {
        if !bound.pin
            && applies_to(bound, engine)
            && let Some(minimum) = bound.range.lowest
        {
            oldest = oldest.max(minimum);
        }
    }
    oldest
}

fn applies_to(bound: &EngineBound, engine: Engine) -> bool {
    // A bound that names no engine applies to both.
    bound.engine.is_none() || bound.engine == Some(engine)
}

/// Builds the refusal for a bound that excludes the needed engine version.
fn engine_too_old_refusal(
    model: &Model,
    root: &Directory,
    engine: Engine,
    bound: &EngineBound,
    need: &str,
) -> Refusal {
    let limit = if let Some(version) = bound.range.single_version() {
        format!("at {} {version}", engine.title())
    } else {
        let ceiling = bound.range.below.map(Version::short).unwrap_or_default();
        format!("below {} {ceiling}", engine.title())
    };

    // A bound without a source location comes from `--engine`.
    let Some(place) = &bound.place else {
        return Refusal::new(
            RefusalKind::Version,
            format!("{need}, and `--engine` holds it {limit}."),
            "Upgrade the engine.",
        );
    };

    let verb = if bound.certain { "holds" } else { "may hold" };
    let refusal = Refusal::new(
        RefusalKind::Version,
        // For example: "A `moved` block needs Terraform 1.1 or later, and PLACE holds ROOT below
        // Terraform 1.0."
        format!(
            "{need}, and {} {verb} {} {limit}.",
            model.format_place(place),
            root.display_name()
        ),
        "Raise that, or say what runs with `--engine`.",
    );
    refusal.with_related(place, "the engine's version is set here")
}
