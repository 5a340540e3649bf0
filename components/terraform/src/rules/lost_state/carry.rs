//! Chooses the fix that *carries* (migrates) the state of a renamed block to its new address.
//!
//! If the type is unchanged, the fix adds `moved` blocks, or corrects a misspelt one. If the type
//! changes, the fix adds a `removed` block and an `import`. `calls` and `departures` attach the
//! result to their findings.

use regraft_sdk::{Edit, Fix, Patch, Route, Safety};

use super::comparison::{Rename, RevisionComparison};
use super::moves::{self, Relocation};
use crate::support::successors::are_successive;

/// Builds the fix for a rename that has neither a `removed` block nor an import yet.
pub(super) fn build_fix(comparison: &RevisionComparison, rename: &Rename) -> Fix {
    if rename.end.kind() != rename.new.address.kind() {
        return build_import_fix(rename);
    }
    if let Some(fix) = correct_misspelt_moves(comparison, rename) {
        return fix;
    }

    let relocation = Relocation {
        old: &rename.old.address,
        end: &rename.end,
        new: &rename.new.address,
        is_written_alike: rename.old.digest == rename.new.digest,
    };
    moves::build_fix(comparison, &relocation)
}

/// Builds a fix that removes the old address from the state and imports the object at the new one.
///
/// The host (the regraft program that runs this component) generates only the blocks that are
/// missing.
pub(super) fn build_import_fix(rename: &Rename) -> Fix {
    let Rename { old, end, new } = rename;
    let old_type = end.kind();
    let new_type = new.address.kind();
    if old_type != new_type && !are_successive(old_type, new_type) {
        return Fix::Manual(format!(
            "No loaded rule knows how `{old_type}` becomes `{new_type}`. Write a `moved` block if \
             the provider supports one, or else a `removed` block with `destroy = false` and an \
             `import`."
        ));
    }

    let edit = Edit::carry(end.keyless(), &new.name, Route::Import(None));
    let patch = Patch::new(vec![edit]);
    // `id` is the import id. If it is unchanged, the import targets the same remote object.
    if old.id == new.id {
        return patch.safety(Safety::State).into();
    }

    let concern = format!(
        "The id of `{}` is written differently now. Check that it names the same object.",
        new.name
    );
    patch.note(concern).into()
}

/// Builds a patch for new `moved` blocks that have the right `to`, but a `from` that never existed.
/// Returns `None` if there are no such blocks.
///
/// ```text
/// from = aws_instance.wbe[0]  ->  from = aws_instance.web[0]
/// ```
fn correct_misspelt_moves(comparison: &RevisionComparison, rename: &Rename) -> Option<Fix> {
    let mut edits = Vec::new();
    for stray in comparison.strays() {
        // A stray block without `to` is a `removed` block.
        let Some(to) = &stray.to else { continue };
        if to.keyless() != rename.new.name || stray.from.len() != rename.end.len() {
            continue;
        }

        // Replace the name of each segment, and keep its key.
        let mut corrected_from = stray.from.clone();
        for (segment, intended_segment) in
            corrected_from.segments.iter_mut().zip(&rename.end.segments)
        {
            segment.name.clone_from(&intended_segment.name);
        }
        edits.push(Edit::replace(
            stray.location.clone(),
            corrected_from.to_string(),
        ));
    }
    if edits.is_empty() {
        return None;
    }

    let concern = format!(
        "The `moved` block to `{}` starts from an address that the base does not have. It is \
         taken for a misspelling.",
        rename.new.name
    );
    Some(Patch::new(edits).note(concern).into())
}
