//! Appends a pipeline step that applies the migration stage to resources composed by code.
//!
//! The step sets each resource's management policies, its pause annotation, and the labels that
//! pair old and new resources. It operates on the output of the earlier steps, so it also covers
//! resources that cannot be found statically in their source. Its template is `steps/frame.gotmpl`,
//! with the uppercase placeholders substituted.

use std::collections::BTreeSet;

use crate::manifests::names::label_value;
use crate::manifests::object::Object;
use crate::manifests::pairing::Side;
use crate::manifests::{FixDraft, Refusal};
use regraft_sdk::{Version, Yaml, YamlEdit};

use crate::composition;
use crate::functions::GO_TEMPLATING;
use crate::namespaced::Migration;
use crate::namespaced::api::LegacyApi;
use crate::source_lines::may_set_deletion_policy;

const STEP_NAME: &str = "regraft-migration";

/// The first release of function-go-templating that can run the step.
const MINIMUM_VERSION: Version = Version::new(0, 4, 0);

/// The outer template, which labels each composed resource and runs one of the bodies below on it.
const FRAME: &str = include_str!("../../../steps/frame.gotmpl");

/// The body for an old composition. It orphans the resource, and makes it observe-only at the
/// `Observe` stage.
const OLD_BODY: &str = include_str!("../../../steps/old.gotmpl");

/// The body for a new composition. It pauses the resource or limits its policies, depending on the
/// stage.
const NEW_BODY: &str = include_str!("../../../steps/new.gotmpl");

/// An additional body that translates any `deletionPolicy` that could not be rewritten in the
/// source.
const DELETION_POLICY_BODY: &str = include_str!("../../../steps/deletion-policy.gotmpl");

const HELM_REFUSAL: &str = "It is in a Helm template, which would expand the step that makes its \
    resources safe. Move it to a plain file first.";

/// Returns whether a step is the one that this module adds.
pub fn is_migration_step(step: &Yaml) -> bool {
    step.key("step").text() == STEP_NAME
}

/// Returns the edits that add the step to an old composition, if it has code and does not end with
/// the step already.
pub(super) fn add_to_old(
    migration: &Migration,
    api: &LegacyApi,
    old: &Object,
    draft: &mut FixDraft,
) -> Result<Vec<YamlEdit>, Refusal> {
    if composition::code_steps(old).is_empty() {
        return Ok(Vec::new());
    }
    if composition::steps(old)
        .last()
        .is_some_and(is_migration_step)
    {
        return Ok(Vec::new());
    }

    let template = build_step_template(migration, api, old, Side::Old, OLD_BODY);
    append_step(migration, old, &template, draft)
}

/// Returns the edits that add the step to the namespaced copy (twin) of `old`, if `old` has code
/// steps. `new_code` is the twin's concatenated source code.
pub(super) fn add_to_twin(
    migration: &Migration,
    api: &LegacyApi,
    old: &Object,
    new_code: &str,
    draft: &mut FixDraft,
) -> Result<Vec<YamlEdit>, Refusal> {
    if composition::code_steps(old).is_empty() {
        return Ok(Vec::new());
    }

    let mut body = String::new();
    if may_set_deletion_policy(new_code) {
        body += DELETION_POLICY_BODY;
    }
    body += NEW_BODY;

    let template = build_step_template(migration, api, old, Side::New, &body);
    append_step(migration, old, &template, draft)
}

/// Builds the step's Go template for the old or the new composition by substituting the
/// placeholders in [`FRAME`].
fn build_step_template(
    migration: &Migration,
    api: &LegacyApi,
    old: &Object,
    side: Side,
    body: &str,
) -> String {
    // Collect the API groups of nested composites, to which the step forwards the stage.
    let mut nested_groups = BTreeSet::new();
    for nested_api in migration.apis.iter().filter(|other| other.is_nested) {
        // The names are quoted and joined by spaces, to become the arguments of a template call.
        nested_groups.insert(format!(" \"{}\"", group_on_side(nested_api, side)));
    }
    let nested_groups: String = nested_groups.into_iter().collect();

    // Normalize line endings, since Git may have checked out the included files with CRLF.
    let frame = FRAME.replace("\r\n", "\n");
    let body = body.replace("\r\n", "\n");

    frame
        .replace("BODY\n", &body)
        .replace("SIDE", &side.number().to_string())
        .replace(" NESTED", &nested_groups)
        .replace("DOMAIN", group_on_side(api, side))
        .replace("COMPOSITION", &label_value(&old.name()))
}

fn group_on_side<'a>(api: &'a LegacyApi, side: Side) -> &'a str {
    match side {
        Side::Old => &api.group,
        Side::New => &api.new_group,
    }
}

/// Returns the edits that put the step at the end of the pipeline, and remove any that an earlier
/// run added.
fn append_step(
    migration: &Migration,
    old: &Object,
    template: &str,
    draft: &mut FixDraft,
) -> Result<Vec<YamlEdit>, Refusal> {
    if old.file.is_template() {
        return Err(HELM_REFUSAL.to_owned());
    }

    let function =
        migration
            .context
            .functions
            .ensure_available(&GO_TEMPLATING, MINIMUM_VERSION, old)?;
    draft.merge(function.draft);
    draft.note(render_note());

    let step = step_yaml(&function.name, template);
    let mut edits = vec![old.get("spec.pipeline").append(step)];
    for step in composition::steps(old) {
        if is_migration_step(&step) {
            edits.push(step.remove());
        }
    }
    Ok(edits)
}

fn step_yaml(function: &str, template: &str) -> String {
    let input = format!(
        "{{apiVersion: gotemplating.fn.crossplane.io/v1beta1, kind: GoTemplate, source: Inline, \
         inline: {{template: {}}}}}",
        Yaml::quote(template)
    );
    format!(
        "{{step: {STEP_NAME}, functionRef: {{name: {}}}, input: {input}}}",
        Yaml::quote(function)
    )
}

fn render_note() -> String {
    format!(
        "Where a program or a template composes, the last step, `{STEP_NAME}`, sets the policies, \
         the pause and the labels. Check its result with `crossplane render`."
    )
}
