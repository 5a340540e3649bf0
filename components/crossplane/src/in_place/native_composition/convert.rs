//! Converts a native composition to a pipeline by moving its templates and environment into steps.
//!
//! This module drives the conversion, and its siblings each handle one aspect of it. A composition
//! with `spec.resources` becomes:
//!
//! ```yaml
//! spec:
//!   mode: Pipeline
//!   pipeline:
//!     - step: patch-and-transform
//!       functionRef: {name: function-patch-and-transform}
//!       input:
//!         apiVersion: pt.fn.crossplane.io/v1beta1
//!         kind: Resources
//!         resources: [...]
//! ```

use crate::manifests::object::Object;
use crate::manifests::{FixDraft, Refusal};
use regraft_sdk::{Version, Yaml, YamlEdit};

use super::{
    ConvertedComposition, REMOVED_FIELDS, TemplateReaders, defaults, differences, environment,
    function_release, overlays, unknown_fields,
};
use crate::functions::{ANY_VERSION, ENVIRONMENT_CONFIGS, Function, PATCH_AND_TRANSFORM};
use crate::in_place::{secret_store, unnamed_template};
use crate::step_kind::PATCH_INPUT_GROUP;
use crate::{Context, composition};

const DEPLOY_NOTE: &str = "Deploy it on Crossplane 1.20, and check that every composite stays \
    ready, before you upgrade to 2.";

/// Converts a native composition, or a pipeline that still has a field of the native mode.
pub(super) fn to_pipeline(
    context: &Context,
    object: &Object,
) -> Result<ConvertedComposition, Refusal> {
    let repository = context.repository;
    let is_native = composition::is_native(object);

    object.require_editable()?;
    secret_store::require_no_store(object)?;
    require_nothing_unused(object)?;
    if is_native {
        unnamed_template::require_deployed_names(object)?;
    }

    // The step that selects the environment, if there is one, comes before the templates.
    let selects_environment = environment::selects_environment(object);
    let template_step = usize::from(selects_environment);

    let draft = overlays::retarget(repository, object, template_step)?;
    let readers = context
        .template_readers
        .get_or_init(|| TemplateReaders::search(repository));
    readers.require_none_for(object)?;

    let mut converter = Converter {
        context,
        object,
        pipeline: object.get("spec.pipeline"),
        edits: Vec::new(),
        draft,
    };
    if is_native {
        converter.adapt_templates()?;
        converter.add_template_step()?;
    }
    if selects_environment {
        converter.add_environment_step()?;
    }
    converter.move_removed_fields(template_step);

    converter.draft.note(DEPLOY_NOTE);
    Ok(ConvertedComposition {
        composition: object.with_edits(&converter.edits)?,
        draft: converter.draft,
    })
}

/// Returns an error if the composition has steps, templates or patches that its `mode` ignores.
fn require_nothing_unused(object: &Object) -> Result<(), Refusal> {
    let unused_lists: &[&str] = if composition::is_native(object) {
        &["pipeline"]
    } else {
        &["resources", "patchSets", "environment.patches"]
    };

    for keys in unused_lists {
        let list = object.get("spec").get(keys);
        if !list.items().is_empty() {
            return Err(format!(
                "Its `mode` leaves `{}` at {} unused. Delete that, or correct the mode, first.",
                list.name(),
                object.path_and_line(&list)
            ));
        }
    }
    Ok(())
}

/// Accumulates the edits that convert one composition.
///
/// Edits are applied in order, so edits inside the templates must precede the edit that moves them.
struct Converter<'a> {
    context: &'a Context<'a>,
    object: &'a Object,
    pipeline: Yaml,
    edits: Vec<YamlEdit>,
    draft: FixDraft,
}

impl Converter<'_> {
    /// Edits the templates so that the function renders the same resources as native mode did.
    fn adapt_templates(&mut self) -> Result<(), Refusal> {
        unknown_fields::remove(self.object, &mut self.edits, &mut self.draft);
        defaults::make_explicit(self.object, &mut self.edits, &mut self.draft)?;

        let edits = differences::build_compensating_edits(
            self.context.repository,
            self.object,
            &mut self.draft,
        )?;
        self.edits.extend(edits);
        Ok(())
    }

    fn add_template_step(&mut self) -> Result<(), Refusal> {
        let minimum = function_release::minimum_version(self.object);
        let function = self.ensure_available(&PATCH_AND_TRANSFORM, minimum)?;

        let input = format!("apiVersion: {PATCH_INPUT_GROUP}/v1beta1, kind: Resources");
        let step = step_yaml("patch-and-transform", &function, &input);
        self.edits
            .push(self.object.get("spec.mode").set("Pipeline"));
        self.edits.push(self.pipeline.append(step));
        Ok(())
    }

    fn add_environment_step(&mut self) -> Result<(), Refusal> {
        let function = self.ensure_available(&ENVIRONMENT_CONFIGS, ANY_VERSION)?;

        let input = "apiVersion: environmentconfigs.fn.crossplane.io/v1beta1, kind: Input";
        let step = step_yaml("environment-configs", &function, input);
        self.edits.push(self.pipeline.prepend(step));

        let destination = self.pipeline.item(0).get("input.spec");
        environment::move_selection(self.object, &destination, &mut self.edits);
        environment::note_reselection_or_mark_unsafe(self.object, &mut self.draft);
        Ok(())
    }

    /// Moves the remaining native-mode fields to the input of the step at index `template_step`.
    /// Fields that are empty or unused are deleted instead.
    fn move_removed_fields(&mut self, template_step: usize) {
        let is_native = composition::is_native(self.object);
        let input = self.pipeline.item(template_step).key("input");

        // Move the fields in file order, so that YAML anchors remain above their aliases.
        for field in self.object.get("spec").values() {
            if !REMOVED_FIELDS.contains(&field.name()) {
                continue;
            }

            let destination = input.key(field.name());
            match field.name() {
                // Only the patches move here. `add_environment_step` has moved the selection.
                "environment" if is_native && field.key("patches").exists() => {
                    self.edits
                        .push(field.key("patches").move_to(&destination.key("patches")));
                    self.edits.push(field.remove());
                }
                "resources" | "patchSets" if is_native && field.exists() => {
                    self.edits.push(field.move_to(&destination));
                }
                // The field is null, is unused in a pipeline, or is an `environment` with no
                // patches to move.
                _ => self.edits.push(field.remove()),
            }
        }
    }

    /// Reuses or declares a function of at least version `minimum`, and returns its name.
    fn ensure_available(
        &mut self,
        function: &Function,
        minimum: Version,
    ) -> Result<String, Refusal> {
        let mut provided =
            self.context
                .functions
                .ensure_available(function, minimum, self.object)?;

        // Drop concerns about an outdated function if no patch can fail. Without a failing patch,
        // an old release either works or rejects the input, and does no harm.
        if !function_release::may_have_failing_patch(self.object) {
            provided.draft.concerns.clear();
        }
        self.draft.merge(provided.draft);
        Ok(provided.name)
    }
}

fn step_yaml(name: &str, function: &str, input_fields: &str) -> String {
    format!(
        "{{step: {name}, functionRef: {{name: {}}}, input: {{{input_fields}}}}}",
        Yaml::quote(function)
    )
}
