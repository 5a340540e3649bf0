//! Handles the differences between native mode and the function that affect a single patch.
//!
//! These concern what a patch may write to the composite, and how its transforms format numbers.
//! Each check either adds a compensating edit or returns an error that blocks the conversion.

use crate::manifests::field_path::Segment;
use crate::manifests::{FixDraft, Refusal};
use regraft_sdk::{Yaml, YamlEdit};

use super::NativeComposition;
use crate::composition::Template;
use crate::in_place::native_composition::schema::{FieldType, Schema};
use crate::in_place::native_composition::transforms;
use crate::patch::{self, PatchEndpoint};

/// Checks every patch that is in use, and adds the edits that preserve its behaviour.
///
/// Patches are visited where they are declared, so a patch in a patch set is checked once.
pub(super) fn add_compensating_edits(
    native: &NativeComposition,
    edits: &mut Vec<YamlEdit>,
    draft: &mut FixDraft,
) -> Result<(), Refusal> {
    let mut removals = Vec::new();
    for patch in native.declared_patches() {
        let using_templates = find_templates_using(native, &patch);
        // Skip a patch in a patch set that no template uses.
        if using_templates.is_empty() && !native.is_environment_patch(&patch) {
            continue;
        }

        let direction = native.direction(&patch);
        if direction.to == PatchEndpoint::Composite {
            // Remove a patch that writes an undeclared field. In native mode the API server dropped
            // the field, but it rejects the server-side apply that follows a pipeline.
            let destination = patch::destination(&patch);
            if native.composite_schema.type_at(&destination) == FieldType::Undeclared {
                draft.note(undeclared_field_note(native, &patch));
                removals.push(patch.remove());
                continue;
            }
            require_supported_composite_write(native, &patch)?;
        }

        // Find the schema of the patch's source. For a resource, it is only known if exactly one
        // template uses the patch.
        let source_schema = match (direction.from, &using_templates[..]) {
            (PatchEndpoint::Composite, _) => native.composite_schema.clone(),
            (PatchEndpoint::Resource, [template]) => {
                Schema::find(native.repository, &template.base())
            }
            // The source is the environment, which has no schema, or the resources of several
            // templates.
            _ => Schema::default(),
        };
        edits.extend(transforms::build_output_preserving_edits(
            native.object,
            &patch,
            &source_schema,
        )?);
    }

    // Apply removals last and in reverse, because each one shifts the patches after it.
    edits.extend(removals.into_iter().rev());
    Ok(())
}

/// Returns the templates that have a patch, directly or through a patch set.
fn find_templates_using<'a>(native: &'a NativeComposition, patch: &Yaml) -> Vec<&'a Template> {
    let mut using_templates = Vec::new();
    for template in &native.templates {
        if template
            .patches
            .iter()
            // A patch from a patch set keeps its path in the YAML, so the path identifies it.
            .any(|candidate| candidate.path == patch.path)
        {
            using_templates.push(template);
        }
    }
    using_templates
}

/// Rejects a patch that writes to the composite in a way that behaves differently in a pipeline.
fn require_supported_composite_write(
    native: &NativeComposition,
    patch: &Yaml,
) -> Result<(), Refusal> {
    let path = patch::destination(patch);
    let place = native.object.path_and_line(patch);

    if !path.is_at_or_under("status") {
        return Err(format!(
            "The patch at {place} writes the composite's `{path}`, and a function can write only \
             `status`. Pass that value through a field of `status` first."
        ));
    }
    if path.segments.contains(&Segment::Each) {
        return Err(format!(
            "The patch at {place} writes `{path}`, and the function starts from an empty `status`, \
             where `[*]` matches nothing. Name each item first."
        ));
    }

    if native.direction(patch).from != PatchEndpoint::Environment {
        return Ok(());
    }
    // In a pipeline the value arrives later, which is only safe for `Required` patches: they wait.
    for reader in native.patches_reading(PatchEndpoint::Composite, &path) {
        if !patch::is_required(reader) {
            return Err(format!(
                "The patch at {} reads `{path}`, which the patch at {place} writes. In a pipeline \
                 it gets the value only after the resource is created. Read it from the \
                 environment there first.",
                native.object.path_and_line(reader)
            ));
        }
    }
    Ok(())
}

fn undeclared_field_note(native: &NativeComposition, patch: &Yaml) -> String {
    format!(
        "The patch at {} writes `{}`, which the XRD does not declare. It did nothing, and a \
         pipeline would fail on it, so it goes.",
        native.object.path_and_line(patch),
        patch::destination(patch)
    )
}
