//! Checks that a patch may change a file, and records which directories the change affects.
//!
//! Edits to existing files go through these functions. They refuse files that are generated,
//! ignored by git, part of a remote module or a nested repository, or written in Terraform's JSON
//! syntax.

use super::edit_set::Splice;
use super::{EditSet, Refusal};
use crate::model::{Directory, Model, Place, Role, UnreadFile};
use crate::report::RefusalKind;
use crate::syntax::Span;
use crate::workspace::{self, File, Obstacle, path};

/// What an edit writes, which decides whether it can be made in a JSON file.
#[derive(Clone, Copy, PartialEq)]
enum EditContent {
    /// Any text. regraft cannot write Terraform's JSON form.
    AnyText,
    /// One string in place of another, which is the same in HCL and in JSON.
    OneString,
}

/// Adds a splice (a change to a byte range) to the edit set, or refuses if its file is not
/// editable.
pub(super) fn add_splice(
    model: &Model,
    mut splice: Splice,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    splice.place = prepare_edit(model, &splice.place, edit_set)?;
    edit_set.splices.push(splice);
    Ok(())
}

/// Checks that a patch may change `place`, and adds every directory that uses the file to the edit
/// set.
///
/// Returns `place` with symlinks resolved.
pub(super) fn prepare_edit(
    model: &Model,
    place: &Place,
    edit_set: &mut EditSet,
) -> Result<Place, Refusal> {
    resolve_editable_place(model, place, EditContent::AnyText, edit_set)
}

/// Like [`prepare_edit`], but for replacing a single string, which is also allowed in JSON files.
pub(super) fn prepare_string_edit(
    model: &Model,
    place: &Place,
    edit_set: &mut EditSet,
) -> Result<Place, Refusal> {
    resolve_editable_place(model, place, EditContent::OneString, edit_set)
}

/// Refuses the patch unless all of a directory's code could be read.
pub(super) fn require_readable(directory: &Directory) -> Result<(), Refusal> {
    let Some(UnreadFile {
        source,
        cause: error,
    }) = directory.module.first_error()
    else {
        return Ok(());
    };

    let refusal = Refusal::unread(&format!("{} could affect it", source.path), &error);
    let place = source.place(Span::default());
    Err(refusal.with_related(&place, "this file was not read"))
}

/// Returns a place with an empty span, which refers to the file as a whole.
pub(super) fn whole_file(path: &str) -> Place {
    Place {
        path: path.to_owned(),
        span: Span::default(),
    }
}

/// Implements [`prepare_edit`] and [`prepare_string_edit`].
fn resolve_editable_place(
    model: &Model,
    place: &Place,
    content: EditContent,
    edit_set: &mut EditSet,
) -> Result<Place, Refusal> {
    let Some(file) = model.tree.get(&place.path) else {
        return Err(Refusal::rule_error(&format!(
            "edits {}, which does not exist",
            place.path
        )));
    };

    if let Some(cause) = why_not_editable(model, &place.path, file, content) {
        // For example: "It would have to change main.tf, which lies in a nested repository."
        let lead = format!("it would have to change {}, which", file.path);
        let refusal = Refusal::for_obstacle(RefusalKind::NotEditable, &cause.introduced_by(&lead));
        let start = Place {
            path: place.path.clone(),
            span: Span::empty_at(place.span.start),
        };
        return Err(refusal.with_related(&start, "this would have to change"));
    }

    for sharer in model.directories_sharing(&file.path) {
        edit_set.directories.insert(sharer.path().to_owned());
    }
    if let Some(owner) = find_owner(model, &place.path) {
        edit_set.directories.insert(owner.path().to_owned());
    }

    Ok(Place {
        // `file.path` is the real file, whereas `place.path` may be a symlink to it.
        path: file.path.clone(),
        span: place.span,
    })
}

/// Returns why a patch may not change a file, or `None` if it may.
///
/// The cause completes "it would have to change FILE, which ...". `access_path` is the path by
/// which the file was reached, which differs from `file.path` for a symlink.
fn why_not_editable(
    model: &Model,
    access_path: &str,
    file: &File,
    content: EditContent,
) -> Option<Obstacle> {
    if let Some(generated) = model.generator_of(&file.path) {
        return Some(Obstacle::new(
            format!("is {generated}"),
            "make the change in its source",
        ));
    }

    let cause = if workspace::is_installed(&file.path) {
        Obstacle::new(
            "belongs to a remote module",
            "use a release that has the change",
        )
    } else if file.foreign {
        Obstacle::new("lies in a nested repository", "run regraft there")
    } else if file.ignored {
        Obstacle::new(
            "is ignored by git, so a patch to it would be lost",
            "commit it, or change whatever writes it",
        )
    } else if content == EditContent::AnyText
        && access_path.ends_with(".json")
        && !is_manifest(file)
    {
        Obstacle::new(
            "is JSON, a form that regraft does not edit",
            "write that part as HCL",
        )
    } else {
        return None;
    };
    Some(cause)
}

/// Returns whether a file is a Kubernetes manifest.
///
/// Manifests are edited by key path, which keeps JSON valid, so they are editable even as JSON.
fn is_manifest(file: &File) -> bool {
    let Ok(text) = file.text() else {
        return false;
    };
    Role::from_path(&file.path).is_none() && text.contains("\"apiVersion\"")
}

/// Finds the module that a Terraform file belongs to: the nearest directory with code at or above
/// it. For example, `app/tests/main.tftest.hcl` belongs to `app`.
fn find_owner<'m>(model: &'m Model, file: &str) -> Option<&'m Directory> {
    // Return `None` unless this is a Terraform file.
    Role::from_path(file)?;
    path::ancestors(path::parent(file)).find_map(|folder| model.get(folder))
}
