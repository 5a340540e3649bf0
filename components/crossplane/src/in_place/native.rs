//! `crossplane/native-composition`

use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::{Draft, Refusable, fix};
use regraft_sdk::{Finding, Safety, Version, Yaml};

use super::moved_paths::Mentions;
use super::{defaults, differences, moved_paths, secret_store, unnamed};
use crate::Context;
use crate::composition;
use crate::functions::{ENVIRONMENT, PATCH_AND_TRANSFORM};
use crate::release::VERSION_2;
use crate::step_kind::PATCH_INPUT;

pub const RULE: &str = "crossplane/native-composition";
const DEPRECATED: Version = Version::new(1, 17, 0);
const NO_ENVIRONMENT: Version = Version::new(1, 18, 0);
const REMOVED: [&str; 3] = ["resources", "patchSets", "environment"];
const SELECTION: [&str; 3] = ["environmentConfigs", "defaultData", "policy"];

pub fn selects_environment(composition: &Object) -> bool {
    SELECTION[..2]
        .iter()
        .any(|key| composition.get("spec.environment").key(key).exists())
}

/// One that may find other configs today than when a composite was made.
fn changing_selector(environment: &Yaml) -> Option<Yaml> {
    let mut selectors = environment
        .key("environmentConfigs")
        .items()
        .into_iter()
        .map(|source| source.key("selector"));
    selectors.find(|selector| {
        selector.key("mode").text() == "Multiple"
            || selector
                .key("matchLabels")
                .items()
                .iter()
                .any(|label| label.key("valueFromFieldPath").exists())
    })
}

fn removed_field(composition: &Object) -> Option<Yaml> {
    REMOVED
        .iter()
        .map(|key| composition.get("spec").key(key))
        .find(Yaml::is_written)
}

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    for object in composition::all(context.repository) {
        let (spec, release) = (object.get("spec"), context.releases.of(&object.file.path));
        let Some(node) = removed_field(object) else {
            continue;
        };
        let removed = if spec.key("environment").exists() {
            NO_ENVIRONMENT
        } else {
            VERSION_2
        };
        let message = match composition::is_native(object) {
            true => format!(
                "{} uses native patch-and-transform, which Crossplane 2 does not run.",
                object.address()
            ),
            false => format!(
                "{} has `spec.{}`, which Crossplane 2 refuses.",
                object.address(),
                node.name()
            ),
        };
        let draft = converted(context, object).map(|(converted, mut draft)| {
            draft.edits.push(converted.written_back());
            draft
        });
        let fix = release.gate(DEPRECATED, fix(draft, Safety::Safe));
        findings.push(object.finding(
            RULE,
            release.severity(Some(DEPRECATED), removed),
            &node,
            &message,
            fix,
        ));
    }
}

/// A composition as Crossplane 2 takes it, and the edits that this needs in other objects.
pub fn convert(context: &Context, object: &Object) -> Refusable<(Object, Draft)> {
    match removed_field(object).is_some() {
        true => converted(context, object),
        false => match &defaults::of_early_pipeline(object)[..] {
            [] => Ok((object.clone(), Draft::default())),
            edits => Ok((
                object.with(edits)?,
                context
                    .functions
                    .provide(&PATCH_AND_TRANSFORM, defaults::MERGE_POLICIES, object)?
                    .1,
            )),
        },
    }
}

fn converted(context: &Context, object: &Object) -> Refusable<(Object, Draft)> {
    let (spec, is_native) = (object.get("spec"), composition::is_native(object));
    let (pipeline, environment) = (spec.key("pipeline"), spec.key("environment"));
    object.with(&[])?;
    secret_store::unused_by(object)?;
    let unused = ["resources", "patchSets", "environment.patches"].map(|keys| spec.get(keys));
    let unused = if is_native {
        std::slice::from_ref(&pipeline)
    } else {
        &unused
    };
    if let Some(unused) = unused.iter().find(|it| !it.items().is_empty()) {
        return Err(format!(
            "Its `mode` leaves `{}` at {} unused. Delete that, or correct the mode, first.",
            unused.name(),
            object.cite(unused)
        ));
    }
    if is_native {
        unnamed::named_and_deployed(object)?;
    }
    let step = usize::from(selects_environment(object));
    let mut draft = moved_paths::follow(context.repository, object, step)?;
    context
        .mentions
        .get_or_init(|| Mentions::search(context.repository))
        .spare(object)?;
    let mut edits = Vec::new();
    if is_native {
        defaults::write_out(object, &mut edits, &mut draft)?;
        edits.extend(differences::mend(context.repository, object, &mut draft)?);
    }
    let mut new_step = |name: &str, function, needs, input: &str| -> Refusable<String> {
        let (function, mut provided) = context.functions.provide(function, needs, object)?;
        // A release that is too old does harm only when a patch fails. Otherwise it works, or refuses the input.
        if !defaults::may_fail(object) {
            provided.doubts.clear();
        }
        draft.absorb(provided);
        Ok(format!(
            "{{step: {name}, functionRef: {{name: {}}}, input: {{{input}}}}}",
            Yaml::quote(&function)
        ))
    };
    if is_native {
        edits.push(spec.key("mode").set("Pipeline"));
        let input = format!("apiVersion: {PATCH_INPUT}/v1beta1, kind: Resources");
        let needs = defaults::first_release(object);
        edits.push(pipeline.append(new_step(
            "patch-and-transform",
            &PATCH_AND_TRANSFORM,
            needs,
            &input,
        )?));
    }
    if selects_environment(object) {
        let input = "apiVersion: environmentconfigs.fn.crossplane.io/v1beta1, kind: Input";
        edits.push(pipeline.prepend(new_step(
            "environment-configs",
            &ENVIRONMENT,
            Version::new(0, 0, 0),
            input,
        )?));
        edits.extend(defaults::of_environment(&environment));
        let kept = SELECTION
            .iter()
            .map(|key| environment.key(key))
            .filter(|it| it.name() != "policy" || it.key("resolution").exists());
        edits.extend(kept.map(|it| it.move_to(&pipeline.item(0).get("input.spec").key(it.name()))));
        if environment.get("policy.resolve").text() != "Always" {
            let change = "The function selects environment configs again on every run. Crossplane kept its first choice.";
            match changing_selector(&environment) {
                Some(selector) => draft.doubt(format!(
                    "{change} Check that the selector at {} still finds each composite's `environmentConfigRefs`.",
                    object.cite(&selector)
                )),
                None => draft.note(change),
            }
        }
    }
    // In the order of the file, so that an anchor stays above its aliases.
    for node in spec
        .values()
        .iter()
        .filter(|node| REMOVED.contains(&node.name()))
    {
        let target = pipeline.item(step).key("input").key(node.name());
        match node.name() {
            "environment" if is_native && node.key("patches").exists() => {
                edits.extend([
                    node.key("patches").move_to(&target.key("patches")),
                    node.remove(),
                ]);
            }
            "resources" | "patchSets" if is_native && node.exists() => {
                edits.push(node.move_to(&target))
            }
            _ => edits.push(node.remove()),
        }
    }
    draft.note("Deploy it on Crossplane 1.20, and check that every composite stays ready, before you upgrade to 2.");
    Ok((object.with(&edits)?, draft))
}
