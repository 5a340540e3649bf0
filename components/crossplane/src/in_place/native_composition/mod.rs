//! Finds a composition that uses native patch-and-transform, or has one of its fields.
//!
//! Crossplane 2 runs only pipelines, and drops the `resources` of a native composition. The patch
//! moves the templates into a step that calls function-patch-and-transform, so that the step
//! composes the same resources as before.

mod convert;
mod defaults;
mod differences;
mod environment;
mod function_release;
mod go_format;
mod merge_options;
mod overlays;
mod schema;
mod template_readers;
mod transforms;
mod unknown_fields;

use crate::manifests::object::Object;
use crate::manifests::{FixDraft, Refusal, to_fix};
use regraft_sdk::{Finding, Safety, Version, Yaml};

use crate::functions::PATCH_AND_TRANSFORM;
use crate::release::VERSION_2;
use crate::{Context, composition};

pub use environment::selects_environment;
pub use merge_options::update_early_pipeline;
pub use template_readers::TemplateReaders;

pub const ID: &str = "crossplane/native-composition";
pub const PAGE: &str = include_str!("native_composition.md");

pub(super) const DEPRECATED_IN: Version = Version::new(1, 17, 0);
const ENVIRONMENT_REMOVED_IN: Version = Version::new(1, 18, 0);

/// The fields of `spec` that Crossplane 2 does not have.
const REMOVED_FIELDS: [&str; 3] = ["resources", "patchSets", "environment"];

/// A composition converted to the form that Crossplane 2 accepts.
pub struct ConvertedComposition {
    pub composition: Object,
    /// The required edits to other objects, and the conversion's notes for the user.
    pub draft: FixDraft,
}

pub(super) fn check(context: &Context, findings: &mut Vec<Finding>) {
    for object in composition::all(context.repository) {
        let Some(field) = find_removed_field(object) else {
            continue;
        };

        let releases = context.releases.for_object(object);
        // `spec.environment` went in Crossplane 1.18, before the rest of native mode.
        let removed_in = if object.get("spec.environment").exists() {
            ENVIRONMENT_REMOVED_IN
        } else {
            VERSION_2
        };
        let severity = releases.severity(Some(DEPRECATED_IN), removed_in);

        let fix = to_fix(draft_fix(context, object), Safety::Safe);
        let fix = releases.block_unless_at_least(DEPRECATED_IN, fix);
        findings.push(object.finding(ID, severity, &field, &message(object, &field), fix));
    }
}

/// Converts a composition to the form that Crossplane 2 accepts, or returns an unchanged copy if it
/// is already in that form.
pub fn ensure_converted(
    context: &Context,
    object: &Object,
) -> Result<ConvertedComposition, Refusal> {
    if find_removed_field(object).is_some() {
        return convert::to_pipeline(context, object);
    }

    let edits = update_early_pipeline(object);
    if edits.is_empty() {
        return Ok(ConvertedComposition {
            composition: object.clone(),
            draft: FixDraft::default(),
        });
    }

    let composition = object.with_edits(&edits)?;
    let function = context.functions.ensure_available(
        &PATCH_AND_TRANSFORM,
        function_release::MERGE_POLICIES,
        object,
    )?;
    Ok(ConvertedComposition {
        composition,
        draft: function.draft,
    })
}

fn find_removed_field(composition: &Object) -> Option<Yaml> {
    let spec = composition.get("spec");
    REMOVED_FIELDS
        .iter()
        .map(|key| spec.key(key))
        .find(Yaml::is_written)
}

fn draft_fix(context: &Context, object: &Object) -> Result<FixDraft, Refusal> {
    let ConvertedComposition {
        composition,
        mut draft,
    } = convert::to_pipeline(context, object)?;
    draft.edits.push(composition.to_file_edit());
    Ok(draft)
}

fn message(object: &Object, removed_field: &Yaml) -> String {
    let address = object.address();
    if composition::is_native(object) {
        format!("{address} uses native patch-and-transform, which Crossplane 2 does not run.")
    } else {
        format!(
            "{address} has `spec.{}`, which Crossplane 2 refuses.",
            removed_field.name()
        )
    }
}
