//! Updates the kustomize overlays that refer to a composition's templates.
//!
//! The conversion moves the templates, so `/spec/resources/0/base` must become
//! `/spec/pipeline/0/input/resources/0/base`. An overlay that needs more than a new path blocks the
//! conversion.

use std::ptr;

use crate::manifests::kustomize::{AppliedOverlay, Overlay, OverlayBody};
use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::{FixDraft, Refusal};
use regraft_sdk::Edit;

use super::go_format;
use crate::composition;

/// The fields of a composition that the conversion moves or writes.
const MOVED_FIELDS: [&str; 5] = [
    "spec.resources",
    "spec.patchSets",
    "spec.environment",
    "spec.mode",
    "spec.pipeline",
];

/// The scalar fields in a template whose values the conversion leaves as they are.
const UNCHANGED_SCALARS: [&str; 7] = [
    "fromFieldPath",
    "toFieldPath",
    "fmt",
    "trim",
    "value",
    "multiply",
    "matchString",
];

/// Drafts the edits that point a composition's overlays at the pipeline step with index
/// `template_step`, which receives the templates.
pub(super) fn retarget(
    repository: &Repository,
    object: &Object,
    template_step: usize,
) -> Result<FixDraft, Refusal> {
    let mut draft = FixDraft::default();
    for applied in repository.overlays_on(object) {
        let overlay = applied.overlay;
        if !overlay.touches(&MOVED_FIELDS) {
            continue;
        }

        if may_format_number(overlay) {
            // `refusal` puts each cause into "<file:line> patches a part that moves, and <cause>."
            return Err(refusal(
                &applied,
                "its format may print a number, which the function reads as a float",
            ));
        }
        // A new path would be wrong for another composition that the overlay selects, whose
        // templates may stay where they are or move to a step with another index.
        if overlay.selects_by_metadata() || applies_to_another(repository, overlay, object) {
            return Err(refusal(&applied, "may select other compositions too"));
        }

        match insert_step_path(overlay, template_step) {
            // Only a native composition has its templates moved. One that is a pipeline already
            // just loses its leftover fields, so there is no new path to point the overlay at.
            Some(edits) if composition::is_native(object) => draft.edits.extend(edits),
            // Either the composition is not native, or a new path is not enough, as for a merge
            // patch or an operation that adds a whole template.
            _ => {
                return Err(refusal(
                    &applied,
                    "what it writes would need converting too",
                ));
            }
        }
    }
    Ok(draft)
}

/// Returns whether an overlay writes a format that has a verb other than `%s`.
fn may_format_number(overlay: &Overlay) -> bool {
    let OverlayBody::Operations(operations) = &overlay.body else {
        return false;
    };

    for operation in operations {
        if !operation.key("path").text().ends_with("/fmt") {
            continue;
        }
        let format = operation.key("value");
        if go_format::parse_verbs(format.text())
            .iter()
            .any(|verb| verb.letter != 's')
        {
            return true;
        }
    }
    false
}

/// Returns whether an overlay may apply to a composition other than `object`.
fn applies_to_another(repository: &Repository, overlay: &Overlay, object: &Object) -> bool {
    for other in composition::all(repository) {
        // Skip `object` itself. A file may have several compositions, so compare the range too.
        if other.shares_file_with(object) && other.range == object.range {
            continue;
        }
        if repository
            .overlays_on(other)
            // `overlays_on` lends out the repository's own overlays, so the same address means the
            // same overlay.
            .any(|applied| ptr::eq(applied.overlay, overlay))
        {
            return true;
        }
    }
    false
}

/// Returns the edits that insert `pipeline.N.input` into each path of the overlay that moves.
/// Returns `None` if that is not enough, or a path cannot be found in the overlay's text.
fn insert_step_path(overlay: &Overlay, template_step: usize) -> Option<Vec<Edit>> {
    let source = overlay.source.as_ref()?;
    let separator = match overlay.body {
        OverlayBody::Operations(_) => "/",
        OverlayBody::Fields(_) => ".",
        OverlayBody::Merge(_) | OverlayBody::Unreadable => return None,
    };
    // For step 0, this is `/pipeline/0/input` in a JSON patch and `.pipeline.0.input` in a
    // replacement. It goes directly after `spec`.
    let insertion = format!(".pipeline.{template_step}.input").replace('.', separator);

    let mut edits = Vec::new();
    for path in overlay.paths()? {
        if !MOVED_FIELDS
            .iter()
            .any(|moved| path.starts_with(moved) || moved.starts_with(&path))
        {
            continue;
        }
        if !leads_to_unchanged_value(&path) {
            return None;
        }

        // Search for the first three keys only. Later keys may contain dots, which makes their
        // original spelling ambiguous.
        let first_keys: Vec<&str> = path.split('.').take(3).collect();
        let path_start = first_keys.join(separator);
        if !source.text().contains(&path_start) {
            return None;
        }

        for (distance, _) in source.text().match_indices(&path_start) {
            let after_spec = source.range.start + distance + "spec".len();
            edits.push(Edit::replace(
                source.file.location(after_spec..after_spec),
                &insertion,
            ));
        }
    }
    Some(edits)
}

/// Returns whether a dotted path points to a value in a template or patch set that the conversion
/// moves without modifying.
///
/// This is true for `spec.resources.0.base.spec.region`, but not for `spec.resources.0.patches.1`,
/// because a whole patch may need its defaults filled in.
fn leads_to_unchanged_value(path: &str) -> bool {
    let keys: Vec<&str> = path.split('.').collect();
    // `keys[0]` is `spec`, so `keys[1]` is the field of `spec` that the path leads into.
    if !matches!(keys.get(1), Some(&("resources" | "patchSets"))) {
        return false;
    }

    // Skip `spec`, the list and the index, as in `spec.resources.0`. Below that, a template's
    // `base` and a transform's `map` hold the user's own data, not settings of Crossplane.
    let is_free_content = keys
        .iter()
        .skip(3)
        .any(|key| matches!(*key, "base" | "map"));
    // Under `policy`, `fromFieldPath` is no path but `Required` or `Optional`, and its value
    // affects the conversion.
    let is_unchanged_scalar = keys
        .last()
        .is_some_and(|key| UNCHANGED_SCALARS.contains(key))
        && !keys.contains(&"policy");
    is_free_content || is_unchanged_scalar
}

fn refusal(applied: &AppliedOverlay, cause: &str) -> String {
    format!(
        "{} patches a part that moves, and {cause}. Fold that patch into the composition, or \
         convert both by hand.",
        applied.path_and_line()
    )
}
