//! Translates a patch's `policy.mergeOptions` to `policy.toFieldPath`, which takes its place in
//! function-patch-and-transform.
//!
//! For example, `mergeOptions: {keepMapValues: true}` becomes `toFieldPath: MergeObjects`.

use crate::manifests::object::Object;
use regraft_sdk::{Yaml, YamlEdit};

use super::unknown_fields;
use crate::composition;
use crate::patch::{self, MergeOptions};

/// Translates the merge options of one patch, if it has any.
pub(super) fn translate(patch: &Yaml, edits: &mut Vec<YamlEdit>) {
    let options = patch.get("policy.mergeOptions");
    if !options.is_written() {
        return;
    }

    // Remove options that had no effect: null ones, and those of a `Combine*` patch, which always
    // replaced the template's value.
    if !options.exists() || patch::is_combination(patch) {
        edits.push(options.remove());
        return;
    }

    let policy = patch.get("policy.toFieldPath");
    // Move first and then overwrite, so that the new key takes over the old entry.
    edits.push(options.move_to(&policy));
    edits.push(policy.set(policy_name(&MergeOptions::read(&options))));
}

/// Returns the edits that update a pipeline written for an early release of the function.
///
/// Those releases accepted `mergeOptions` and ignored unknown fields. A composition that is native,
/// or does not use `mergeOptions`, needs no edits.
pub fn update_early_pipeline(object: &Object) -> Vec<YamlEdit> {
    if composition::is_native(object) {
        return Vec::new();
    }

    let inputs = composition::inputs(object);
    let patches: Vec<Yaml> = inputs
        .iter()
        .flat_map(composition::declared_patches)
        .collect();
    if !patches
        .iter()
        .any(|patch| patch.get("policy.mergeOptions").is_written())
    {
        return Vec::new();
    }

    let mut edits = Vec::new();
    for patch in &patches {
        for field in unknown_fields::find(patch, "patches") {
            // The native schema lacks `policy.toFieldPath`, but the function has it.
            if field.name() != "toFieldPath" {
                edits.push(field.remove());
            }
        }
        translate(patch, &mut edits);
    }
    edits
}

fn policy_name(options: &MergeOptions) -> &'static str {
    match (options.keeps_map_values, options.appends_slice) {
        (false, false) => "ForceMergeObjects",
        (true, false) => "MergeObjects",
        (false, true) => "ForceMergeObjectsAppendArrays",
        (true, true) => "MergeObjectsAppendArrays",
    }
}
