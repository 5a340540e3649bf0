//! Checks that a patch may change a file, and records which directories the change affects.

use super::edit_set::Splice;
use super::{EditSet, Refusal};
use crate::model::{Directory, Model, Place, Role, UnreadFile};
use crate::report::RefusalKind;
use crate::syntax::Span;
use crate::workspace::{self, File, Obstacle, path};

/// What an edit writes, which decides whether it can be made in a JSON file.
#[derive(Clone, Copy, PartialEq)]
enum Writes {
    /// Any text. regraft cannot write Terraform's JSON form.
    AnyText,
    /// One string in place of another, which is the same in HCL and in JSON.
    OneString,
}

/// Adds a splice to the edit set, if a patch may change its file.
pub(super) fn add_splice(
    model: &Model,
    mut splice: Splice,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    splice.place = prepare_edit(model, &splice.place, edit_set)?;
    edit_set.splices.push(splice);
    Ok(())
}

/// Checks that a patch may change `place`, and adds the directories that see it to the edit set.
///
/// Returns the same place in the real file, behind any link.
pub(super) fn prepare_edit(
    model: &Model,
    place: &Place,
    edit_set: &mut EditSet,
) -> Result<Place, Refusal> {
    prepare(model, place, Writes::AnyText, edit_set)
}

/// Does the same as [`prepare_edit`] for one string, which a patch can change in JSON too.
pub(super) fn prepare_string_edit(
    model: &Model,
    place: &Place,
    edit_set: &mut EditSet,
) -> Result<Place, Refusal> {
    prepare(model, place, Writes::OneString, edit_set)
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

/// Returns a place that stands for a file as a whole.
pub(super) fn whole_file(path: &str) -> Place {
    Place {
        path: path.to_owned(),
        span: Span::default(),
    }
}

fn prepare(
    model: &Model,
    place: &Place,
    writes: Writes,
    edit_set: &mut EditSet,
) -> Result<Place, Refusal> {
    let Some(file) = model.tree.get(&place.path) else {
        return Err(Refusal::rule_error(&format!(
            "edits {}, which does not exist",
            place.path
        )));
    };

    if let Some(cause) = why_not_editable(model, &place.path, file, writes) {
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
        path: file.path.clone(),
        span: place.span,
    })
}

/// Returns why a patch may not change a file. The cause continues a clause after "which".
///
/// `seen_as` is the path by which the file was reached, which differs for a link.
fn why_not_editable(model: &Model, seen_as: &str, file: &File, writes: Writes) -> Option<Obstacle> {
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
    } else if writes == Writes::AnyText && seen_as.ends_with(".json") && !is_manifest(file) {
        Obstacle::new(
            "is JSON, a form that regraft does not edit",
            "write that part as HCL",
        )
    } else {
        return None;
    };
    Some(cause)
}

/// Returns whether a file is a Kubernetes manifest. Those are edited by key path, so JSON stays
/// JSON.
fn is_manifest(file: &File) -> bool {
    let Ok(text) = file.text() else {
        return false;
    };
    Role::from_path(&file.path).is_none() && text.contains("\"apiVersion\"")
}

/// Finds the nearest directory with code at or above a Terraform file, such as a test.
fn find_owner<'m>(model: &'m Model, file: &str) -> Option<&'m Directory> {
    Role::from_path(file)?;
    path::ancestors(path::parent(file)).find_map(|folder| model.get(folder))
}
