//! The differences that concern a patch by itself: what it writes to the composite, and what its
//! transforms print.

use crate::manifests::field_path::Segment;
use crate::manifests::{PatchDraft, Refusable};
use regraft_sdk::{Yaml, YamlEdit};

use super::NativeComposition;
use crate::composition::Template;
use crate::in_place::native_composition::schema::{FieldType, Schema};
use crate::in_place::native_composition::transforms;
use crate::patch::{self, PatchEnd};

/// Checks each patch where it is written, so a patch in a set is checked once.
pub(super) fn compensate(
    native: &NativeComposition,
    edits: &mut Vec<YamlEdit>,
    draft: &mut PatchDraft,
) -> Refusable<()> {
    let mut removals = Vec::new();
    for patch in native.written_patches() {
        let users = find_users(native, &patch);
        if users.is_empty() && !native.is_environment_patch(&patch) {
            continue;
        }

        let direction = native.direction(&patch);
        if direction.to == PatchEnd::Composite {
            // The API server dropped an undeclared field from Crossplane's update, but it refuses
            // the server-side apply that follows a pipeline.
            let destination = patch::destination(&patch);
            if native.composite_schema.type_at(&destination) == FieldType::Undeclared {
                draft.note(undeclared_field_note(native, &patch));
                removals.push(patch.remove());
                continue;
            }
            require_supported_composite_write(native, &patch)?;
        }

        let source_schema = match (direction.from, &users[..]) {
            (PatchEnd::Composite, _) => native.composite_schema.clone(),
            (PatchEnd::Resource, [only]) => Schema::find(native.repository, &only.base()),
            _ => Schema::default(),
        };
        edits.extend(transforms::keep_output(
            native.object,
            &patch,
            &source_schema,
        )?);
    }

    // The removals come last and from the end, since each shifts the patches after it.
    edits.extend(removals.into_iter().rev());
    Ok(())
}

/// Returns the templates that have a patch, directly or through a patch set.
fn find_users<'a>(native: &'a NativeComposition, patch: &Yaml) -> Vec<&'a Template> {
    let mut users = Vec::new();
    for template in &native.templates {
        if template.patches.iter().any(|own| own.path == patch.path) {
            users.push(template);
        }
    }
    users
}

/// Refuses a patch to the composite that would have another effect in a pipeline.
fn require_supported_composite_write(native: &NativeComposition, patch: &Yaml) -> Refusable<()> {
    let path = patch::destination(patch);
    let place = native.object.cite(patch);

    if !path.is_under("status") {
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

    if native.direction(patch).from != PatchEnd::Environment {
        return Ok(());
    }
    // A `Required` patch waits for the value, so it does not mind getting it later.
    for reader in native.patches_reading(PatchEnd::Composite, &path) {
        if !patch::is_required(reader) {
            return Err(format!(
                "The patch at {} reads `{path}`, which the patch at {place} writes. In a pipeline \
                 it gets the value only after the resource is created. Read it from the \
                 environment there first.",
                native.object.cite(reader)
            ));
        }
    }
    Ok(())
}

fn undeclared_field_note(native: &NativeComposition, patch: &Yaml) -> String {
    format!(
        "The patch at {} writes `{}`, which the XRD does not declare. It did nothing, and a \
         pipeline would fail on it, so it goes.",
        native.object.cite(patch),
        patch::destination(patch)
    )
}
