//! Writes generated objects to a new file next to the file that they were derived from.
//!
//! The objects are *twins*: namespaced counterparts of cluster-scoped objects. Twins from
//! `bucket.yaml` are written to `bucket-v2.yaml`, which is added to every kustomization that lists
//! the original.

use regraft_sdk::{Edit, NewFile};

use crate::manifests::file::{BYTE_ORDER_MARK, SourceFile};
use crate::manifests::mask::Effect;
use crate::manifests::names::numbered_names;
use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::{NEW_SUFFIX, Refusal, path};

/// A piece of the new file: one twin, or one template control action such as `{{ if }}`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Section {
    /// The offset of the original in the old file. Sections are sorted by it to preserve their
    /// order.
    offset: usize,
    text: String,
}

/// Returns the edits that create the new files and add them to the relevant kustomizations.
///
/// `twins` are edited copies of old objects. If an old file also contains other objects, `owner` is
/// added to the new file's name, so that it does not collide with the files for their twins.
pub fn build_edits(
    repository: &Repository,
    owner: &str,
    twins: &[Object],
) -> Result<Vec<Edit>, Refusal> {
    let mut twins: Vec<&Object> = twins.iter().collect();
    twins.sort_by_key(|twin| (&twin.file.path, twin.range.start));

    let mut edits = Vec::new();
    for twins_of_file in twins.chunk_by(|one, other| one.shares_file_with(other)) {
        let old_file = &twins_of_file[0].file;
        let path = choose_path(repository, owner, old_file, twins_of_file);
        let text = old_file.match_line_endings(render(old_file, twins_of_file));

        edits.extend(repository.add_sibling_to_kustomizations(&old_file.path, &path)?);
        edits.push(Edit::Create(NewFile { path, text }));
    }
    Ok(edits)
}

/// Returns a free path for the new file, such as `bucket-v2.yaml` for `bucket.yaml`.
fn choose_path(
    repository: &Repository,
    owner: &str,
    old_file: &SourceFile,
    twins: &[&Object],
) -> String {
    let (old_stem, extension) = match old_file.path.rsplit_once('.') {
        // Use YAML instead of JSON, because the file may need comments or several documents.
        Some((stem, "json")) => (stem, "yaml"),
        Some((stem, extension)) => (stem, extension),
        None => (old_file.path.as_str(), "yaml"),
    };
    let stem = if has_other_objects(repository, old_file, twins) {
        format!("{old_stem}-{owner}{NEW_SUFFIX}")
    } else {
        format!("{old_stem}{NEW_SUFFIX}")
    };

    numbered_names(&stem)
        .map(|name| format!("{name}.{extension}"))
        .find(|path| !repository.paths.contains(path))
        .unwrap_or_default()
}

/// Returns whether the file contains a custom resource that is not the original of any of `twins`.
fn has_other_objects(repository: &Repository, file: &SourceFile, twins: &[&Object]) -> bool {
    for object in &repository.objects {
        // A custom resource's group has a dot, unlike `apps` or the empty core group.
        if object.file.path != file.path || !object.group().contains('.') {
            continue;
        }
        // A twin is an edited copy, and keeps the range of its original.
        if twins.iter().all(|twin| twin.range != object.range) {
            return true;
        }
    }
    false
}

/// Returns the text of the new file. It keeps the opening comment of the old file, and the template
/// conditions and loops around its objects.
fn render(old_file: &SourceFile, twins: &[&Object]) -> String {
    let mut sections = Vec::new();
    for action in &old_file.masks.actions {
        if action.effect == Effect::Control {
            let text = old_file.text[action.range.clone()].replace('\r', "") + "\n";
            sections.push(Section {
                offset: action.range.start,
                text,
            });
        }
    }

    // Start with `---` after a control action, and for JSON input: kubectl parses a file that
    // starts with a brace as JSON.
    let starts_with_separator = !sections.is_empty() || path::is_json(&old_file.path);
    for (position, twin) in twins.iter().enumerate() {
        let mut text = twin.standalone_text();
        if position > 0 || starts_with_separator {
            text.insert_str(0, "---\n");
        }
        sections.push(Section {
            offset: twin.range.start,
            text,
        });
    }
    // `offset` is the first field of `Section`, so this restores the order of the old file.
    sections.sort();

    let mut text = opening_comment(old_file);
    for section in sections {
        text += &section.text;
    }
    text
}

/// Returns the comments and blank lines at the top of a file, without regraft's own directives.
fn opening_comment(file: &SourceFile) -> String {
    let mut comment = String::new();
    for line in file.text.trim_start_matches(BYTE_ORDER_MARK).lines() {
        if !line.starts_with('#') && !line.trim().is_empty() {
            break;
        }
        if !line.contains("regraft:") {
            comment += line;
            comment.push('\n');
        }
    }
    comment
}
