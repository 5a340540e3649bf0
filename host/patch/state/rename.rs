//! Renames a single occurrence of a resource type.
//!
//! A retype uses this for declarations, references, `import` blocks and tests, so that all of them
//! treat override files and symlinked files in the same way.

use crate::model::{Model, ModuleFile, Role};
use crate::patch::edit_set::Splice;
use crate::patch::editable::add_splice;
use crate::patch::{EditSet, Refusal};
use crate::report::RefusalKind;
use crate::syntax::Span;

/// Replaces the resource type at `span` with `new_type`. Refuses the patch if `source` is an
/// override file.
///
/// Every directory that shares the file through a symlink must make the same rename.
pub(super) fn rename_type(
    model: &Model,
    source: &ModuleFile,
    span: Span,
    new_type: &str,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let place = source.place(span);
    if source.role == Role::Override {
        let refusal = Refusal::new(
            RefusalKind::Conflict,
            format!("The override file {} uses it.", source.path),
            "Merge that file into the main code.",
        );
        return Err(refusal.with_related(&place, "it is used here"));
    }

    let splice = Splice {
        is_required_of_sharers: true,
        ..Splice::replace(place, new_type)
    };
    add_splice(model, splice, edit_set)
}
