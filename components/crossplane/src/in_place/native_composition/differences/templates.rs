//! Handles the differences between native mode and the function that affect a whole template.
//!
//! These concern the template's base, its readiness checks, and how its patches interact. Each
//! check either adds a compensating edit, marks the fix unsafe, or returns an error that blocks
//! the conversion.

use crate::manifests::field_path::{FieldPath, Segment};
use crate::manifests::{FixDraft, Refusal};
use regraft_sdk::{Yaml, YamlEdit};

use super::NativeComposition;
use crate::composition::Template;
use crate::in_place::native_composition::schema::{FieldType, Schema};
use crate::patch::{self, MergeOptions, PatchEndpoint};

/// Label and tag maps, whose entries only describe a resource and do not affect its behaviour.
///
/// Annotations are excluded because one of them is the resource's external name. More deeply nested
/// labels are excluded because they may select pods or nodes.
const DESCRIPTIVE_MAPS: [&str; 5] = [
    "metadata.labels",
    "spec.forProvider.labels",
    "spec.forProvider.tags",
    "spec.forProvider.tagsAll",
    "spec.forProvider.userLabels",
];

const IGNORED_NAME_NOTE: &str = "Crossplane ignored the `metadata.name` and `namespace` of a base. \
    The function would use them for every new resource, so they go.";
const KEPT_TAGS_NOTE: &str = "With `keepMapValues`, Crossplane ignored later edits to a \
    composite's tags and labels. The function applies them.";
const PLACEHOLDER_NOTE: &str = "A base's value that a `Required` patch always replaced goes. The \
    function would apply it whenever the patch finds nothing.";

/// Adds the edits that preserve one template's behaviour to `edits`. Other differences add a note
/// to `draft`, mark it unsafe, or return a refusal.
pub(super) fn add_compensating_edits(
    native: &NativeComposition,
    template: &Template,
    edits: &mut Vec<YamlEdit>,
    draft: &mut FixDraft,
) -> Result<(), Refusal> {
    require_no_integer_check(native, template)?;
    require_declared_fields(native, template)?;
    require_unread_environment_writes(native, template)?;

    remove_ignored_name(template, edits, draft);
    mark_unsafe_if_merge_loses_data(native, template, draft);
    compensate_for_required_patches(native, template, edits, draft);
    Ok(())
}

/// Rejects a `MatchInteger` readiness check, which is never satisfied in the function.
fn require_no_integer_check(
    native: &NativeComposition,
    template: &Template,
) -> Result<(), Refusal> {
    for check in template.node.key("readinessChecks").items() {
        if check.key("type").text() == "MatchInteger" {
            return Err(format!(
                "The function reads every number as a float, so the `MatchInteger` check at {} \
                 would never hold, and no composite would be ready. Check a condition, a string or \
                 a boolean there first.",
                native.object.path_and_line(&check)
            ));
        }
    }
    Ok(())
}

/// Rejects a template that composes a nested composite and sets a field missing from its XRD.
///
/// In native mode the API server dropped such a field. With a pipeline it rejects the object.
fn require_declared_fields(native: &NativeComposition, template: &Template) -> Result<(), Refusal> {
    let base = template.base();
    let schema = Schema::find(native.repository, &base);

    for node in base.key("spec").descendants() {
        let path = FieldPath::between(&base, &node);
        if node.exists() && schema.type_at(&path) == FieldType::Undeclared {
            return Err(undeclared_field_refusal(native, template, &node, &path));
        }
    }

    for patch in template.patches_to_resource() {
        let path = patch::destination(patch);
        if schema.type_at(&path) == FieldType::Undeclared && !never_has_value(native, patch) {
            return Err(undeclared_field_refusal(native, template, patch, &path));
        }
    }
    Ok(())
}

/// Returns whether a patch reads a field that the composite cannot have, and so never runs.
fn never_has_value(native: &NativeComposition, patch: &Yaml) -> bool {
    let schema = &native.composite_schema;
    reads_composite(patch)
        && patch::source_paths(patch)
            .iter()
            .any(|source| schema.type_at(source) == FieldType::Undeclared)
}

/// Rejects a template that writes an environment value which another patch reads.
///
/// Native mode took the value from the template, but the function takes it from the live resource.
fn require_unread_environment_writes(
    native: &NativeComposition,
    template: &Template,
) -> Result<(), Refusal> {
    for patch in &template.patches {
        if patch::direction(patch).to != PatchEndpoint::Environment {
            continue;
        }

        let path = patch::destination(patch);
        if let Some(reader) = native
            .patches_reading(PatchEndpoint::Environment, &path)
            .next()
        {
            return Err(format!(
                "The patch at {} took `{path}` from the template, and the function takes it from \
                 the live resource, so the patch at {} may get another value, or none. Pass it \
                 through the composite's `status` first.",
                native.object.path_and_line(patch),
                native.object.path_and_line(reader)
            ));
        }
    }
    Ok(())
}

/// Removes the name and the namespace of a base. Crossplane ignored them, and the function would
/// give them to the resource of every new composite.
fn remove_ignored_name(template: &Template, edits: &mut Vec<YamlEdit>, draft: &mut FixDraft) {
    let metadata = template.base().key("metadata");
    let mut ignored_fields = metadata.values();
    let field_count = ignored_fields.len();
    ignored_fields.retain(|field| matches!(field.name(), "name" | "namespace"));
    if ignored_fields.is_empty() {
        return;
    }

    // Remove `metadata` itself if nothing else would be left in it.
    if ignored_fields.len() == field_count {
        edits.push(metadata.remove());
    } else {
        edits.extend(ignored_fields.iter().map(Yaml::remove));
    }
    draft.note(IGNORED_NAME_NOTE);
}

/// Marks the conversion unsafe if a patch with `mergeOptions` could lose data.
///
/// Crossplane merged the value into the live resource, but the function only merges it into the
/// template. For labels and tags, a note is enough.
fn mark_unsafe_if_merge_loses_data(
    native: &NativeComposition,
    template: &Template,
    draft: &mut FixDraft,
) {
    for patch in template.patches_to_resource() {
        let options = MergeOptions::read(&patch.get("policy.mergeOptions"));
        let merges = options.keeps_map_values || options.appends_slice;
        if !merges || !reads_composite(patch) || !patch.key("toFieldPath").exists() {
            continue;
        }

        // A list is applied whole, so it would lose the items that only the live resource has.
        let may_append_to_list = options.appends_slice && !reads_only_maps(native, patch);
        if may_append_to_list || !patch::destination(patch).is_at_or_under_any(&DESCRIPTIVE_MAPS) {
            draft.mark_unsafe(merge_concern(native, patch));
        } else if options.keeps_map_values {
            draft.note(KEPT_TAGS_NOTE);
        }
    }
}

/// Handles `Required` patches whose source value may be missing.
///
/// In that case Crossplane skipped the whole resource. The function skips only the patch, and so
/// applies any placeholder value in the template. The placeholder is removed where possible;
/// otherwise the conversion is marked unsafe.
///
/// ```yaml
/// base:
///   spec:
///     region: placeholder  # removed
/// patches:
///   - fromFieldPath: spec.region
///     policy: {fromFieldPath: Required}
/// ```
fn compensate_for_required_patches(
    native: &NativeComposition,
    template: &Template,
    edits: &mut Vec<YamlEdit>,
    draft: &mut FixDraft,
) {
    let patches: Vec<&Yaml> = template.patches_to_resource().collect();
    for (position, patch) in patches.iter().enumerate() {
        if !patch::is_required(patch) || always_has_value(native, patch) {
            continue;
        }

        let path = patch::destination(patch);
        let earlier_patches = &patches[..position];
        // An earlier patch to the same field leaves a value there that cannot be removed like a
        // placeholder in the base.
        if earlier_patches
            .iter()
            .any(|earlier| patch::destination(earlier).is_at_or_under_path(&path))
        {
            draft.mark_unsafe(required_patch_concern(native, patch));
            continue;
        }

        let placeholders = path.select(&template.base());
        if placeholders.is_empty() {
            continue;
        }

        // Remove the placeholder only if the patch overwrote it, and it is not a list item, whose
        // removal would shift the others.
        let is_replaced = !patch.get("policy.mergeOptions").exists();
        if is_replaced && path.segments.last().is_some_and(Segment::is_key) {
            edits.extend(placeholders.iter().map(Yaml::remove));
            draft.note(PLACEHOLDER_NOTE);
        } else {
            draft.mark_unsafe(required_patch_concern(native, patch));
        }
    }
}

fn reads_composite(patch: &Yaml) -> bool {
    patch::direction(patch).from == PatchEndpoint::Composite
}

fn reads_only_maps(native: &NativeComposition, patch: &Yaml) -> bool {
    patch::source_paths(patch)
        .iter()
        .all(|source| native.composite_schema.is_map(source))
}

/// Returns whether a patch reads only fields that a composite cannot lose.
fn always_has_value(native: &NativeComposition, patch: &Yaml) -> bool {
    reads_composite(patch)
        && patch::source_paths(patch)
            .iter()
            .all(|source| native.composite_schema.stays_set_once_set(source))
}

fn undeclared_field_refusal(
    native: &NativeComposition,
    template: &Template,
    node: &Yaml,
    path: &FieldPath,
) -> String {
    format!(
        "{} sets `{path}`, which the XRD of {} does not declare. Crossplane dropped it, and a \
         pipeline fails on it. Delete it, or declare it, first.",
        native.object.path_and_line(node),
        template.kind()
    )
}

fn merge_concern(native: &NativeComposition, patch: &Yaml) -> String {
    format!(
        "`mergeOptions` at {} kept what a live resource had in `{}`. The function replaces that \
         with what the composite says. Compare the two on each resource first.",
        native
            .object
            .path_and_line(&patch.get("policy.mergeOptions")),
        patch::destination(patch)
    )
}

fn required_patch_concern(native: &NativeComposition, patch: &Yaml) -> String {
    format!(
        "If a composite lacks what the `Required` patch at {} reads, Crossplane left the resource \
         alone. The function gives it what the template has in `{}`. Check that every composite \
         has the value.",
        native.object.path_and_line(patch),
        patch::destination(patch)
    )
}
