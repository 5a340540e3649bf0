//! Chooses the fix that carries the state of a renamed block to its new address.

use regraft_sdk::{Edit, Fix, Patch, Route, Safety};

use super::comparison::{Comparison, Rename};
use super::moves::{self, Relocation};
use crate::support::successors::are_successive;

/// Builds the fix for a rename that has no `removed` block and no import yet: `moved` blocks if
/// the type stays, and else a `removed` block with an import.
pub(super) fn build_fix(comparison: &Comparison, rename: &Rename) -> Fix {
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

/// Builds the fix that forgets the old address and imports the object at the new one. The host
/// writes only the blocks that are missing.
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
    if old.id == new.id {
        return patch.safety(Safety::State).into();
    }

    let concern = format!(
        "The id of `{}` is written differently now. Check that it names the same object.",
        new.name
    );
    patch.note(concern).into()
}

/// Corrects the new `moved` blocks that lead to the renamed block from an address which never
/// existed. Returns `None` if there are none.
fn correct_misspelt_moves(comparison: &Comparison, rename: &Rename) -> Option<Fix> {
    let mut edits = Vec::new();
    for stray in comparison.strays() {
        let Some(to) = &stray.to else { continue };
        if to.keyless() != rename.new.name || stray.from.len() != rename.end.len() {
            continue;
        }

        // Only the names are corrected. The keys stay as they are written.
        let mut corrected = stray.from.clone();
        for (segment, meant) in corrected.segments.iter_mut().zip(&rename.end.segments) {
            segment.name.clone_from(&meant.name);
        }
        edits.push(Edit::replace(stray.location.clone(), corrected.to_string()));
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
