//! Validates a rule's text edits (replacements, removals and new files) and adds them to an edit
//! set.
//!
//! Rules are not trusted with the file system. A rule may only change text that the host gave it as
//! input, and may only create Terraform code, YAML, Markdown, KCL and template files.

use super::edit_set::{CreatedFile, Splice};
use super::editable::add_splice;
use super::narrow::narrow_replacement;
use super::{EditSet, Refusal};
use crate::model::{Model, Place, Role};
use crate::report::RefusalKind;
use crate::rules::wit::results::{Edit, NewFile};
use crate::rules::{ComponentId, Run};
use crate::syntax::Span;
use crate::workspace::{Tree, path};

/// The allowed file name suffixes for a new file that is not Terraform code.
const CREATABLE_ENDINGS: [&str; 8] = [
    ".yaml", ".yml", ".md", ".k", "kcl.mod", ".tmpl", ".gotmpl", ".tpl",
];

/// Adds a text edit that `component` made while checking `directory`. Does nothing if `edit` is an
/// intent.
pub(crate) fn add_text_edit(
    run: &Run,
    edit: &Edit,
    component: ComponentId,
    directory: &str,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    let Some(file) = edited_file(edit) else {
        return Ok(());
    };

    // A repository-wide rule may edit any directory, not just the one that it checked.
    let mut edited_directory = directory;
    let interests = &run.view.catalog[component].interests;
    if interests.repository_files().is_some() {
        edited_directory = path::parent(file);
        edit_set.directories.insert(edited_directory.to_owned());
    }

    match edit {
        Edit::Replace(replacement) => {
            let place = Place::from(&replacement.at);
            let old_text = read_visible_text(run, component, directory, &place)?;
            add_replacement(model, place, &old_text, &replacement.text, edit_set)
        }
        Edit::Remove(location) => {
            let place = Place::from(location);
            // Called only for its check that the rule was shown this text.
            read_visible_text(run, component, directory, &place)?;
            add_splice(model, Splice::remove(place), edit_set)
        }
        Edit::Create(file) => add_new_file(&model.tree, file, edited_directory, edit_set),
        // Intents have already returned above.
        _ => Ok(()),
    }
}

/// Returns the path of the file that a text edit changes, or `None` for an intent.
fn edited_file(edit: &Edit) -> Option<&str> {
    match edit {
        Edit::Replace(replacement) => Some(&replacement.at.path),
        Edit::Remove(location) => Some(&location.path),
        Edit::Create(file) => Some(&file.path),
        Edit::Retype(_)
        | Edit::Carry(_)
        | Edit::Split(_)
        | Edit::RequireProvider(_)
        | Edit::RaiseEngine(_) => None,
    }
}

/// Returns the text at `place`, or refuses the patch if that text is not visible to the component.
fn read_visible_text(
    run: &Run,
    component: ComponentId,
    directory: &str,
    place: &Place,
) -> Result<String, Refusal> {
    let view = &run.view;
    if let Some(file_text) = view.text(&view.model, component, directory, &place.path)
        && let Some(text) = file_text.get(place.span.range())
    {
        return Ok(text.to_owned());
    }

    // The user reads this as "The rule edits bytes of FILE that it was not shown."
    Err(Refusal::rule_error(&format!(
        "edits bytes of {} that it was not shown",
        place.path
    )))
}

/// Adds a replacement to the edit set.
///
/// Outside Terraform files, a multi-line replacement is narrowed to the lines that differ, so that
/// it does not conflict with other patches to the same file.
fn add_replacement(
    model: &Model,
    place: Place,
    old_text: &str,
    new_text: &str,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    // A file with a role is a Terraform file.
    if Role::from_path(&place.path).is_some() || !old_text.contains('\n') {
        return add_splice(model, Splice::replace(place, new_text), edit_set);
    }

    // The ranges of the parts are relative to `old_text`, not to the file.
    let offset = place.span.start;
    for part in narrow_replacement(old_text, new_text) {
        let part_place = Place {
            path: place.path.clone(),
            span: Span::new(offset + part.range.start, offset + part.range.end),
        };
        add_splice(model, Splice::replace(part_place, part.text), edit_set)?;
    }
    Ok(())
}

/// Adds a new file to the edit set. The file must be directly in `directory`.
fn add_new_file(
    tree: &Tree,
    file: &NewFile,
    directory: &str,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let name = path::name(&file.path);
    let is_allowed = is_creatable_name(name)
        && file.path.split('/').all(is_plain_segment)
        && is_plain_directory(tree, directory)
        && path::child(directory, name) == file.path;
    if !is_allowed {
        return Err(Refusal::rule_error(&format!(
            "creates {}, though it may create only code, YAML and Markdown in {directory}",
            file.path
        )));
    }

    if tree.get(&file.path).is_some() {
        return Err(Refusal::new(
            RefusalKind::Conflict,
            format!("It would create {}, which exists.", file.path),
            "Rename that file.",
        ));
    }

    edit_set.new_files.push(CreatedFile {
        path: file.path.clone(),
        text: file.text.clone(),
    });
    Ok(())
}

fn is_creatable_name(name: &str) -> bool {
    Role::from_path(name) == Some(Role::Code)
        || CREATABLE_ENDINGS
            .iter()
            .any(|ending| name.ends_with(ending))
}

/// Returns whether a path segment is neither hidden nor platform-dependent. On Windows, `\` is a
/// separator and `:` marks a drive.
fn is_plain_segment(segment: &str) -> bool {
    !segment.is_empty() && !segment.starts_with('.') && !segment.contains(['\\', ':'])
}

/// Returns whether a path can be a real directory of this repository: not a symlink, not below a
/// file, and not a nested repository.
fn is_plain_directory(tree: &Tree, directory: &str) -> bool {
    // `resolve` follows symlinks, so a path through one resolves to a different path.
    let leads_elsewhere = tree.resolve(".", directory).as_deref() != Some(directory);
    let is_below_a_file = path::ancestors(directory).any(|ancestor| tree.get(ancestor).is_some());
    let is_nested_repository = tree
        .files_directly_in(directory)
        .any(|(_, file)| file.foreign);

    !leads_elsewhere && !is_below_a_file && !is_nested_repository
}
