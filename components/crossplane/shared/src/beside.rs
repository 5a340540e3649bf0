//! Writes new objects in a file beside the old ones.

use regraft_sdk::{Edit, NewFile};

use crate::mask::Effect;
use crate::object::{File, Object};
use crate::repository::Repository;
use crate::{NEW_SUFFIX, Refusable, numbered};

/// `twins` are edited copies of old objects. `owner` tells the new files apart where an old one holds other objects too.
pub fn write(repository: &Repository, owner: &str, twins: &[Object]) -> Refusable<Vec<Edit>> {
    let mut edits = Vec::new();
    let mut twins: Vec<&Object> = twins.iter().collect();
    twins.sort_by_key(|twin| (&twin.file.path, twin.range.start));
    for group in twins.chunk_by(|one, other| one.file.path == other.file.path) {
        let file = &group[0].file;
        let originals: Vec<&Object> = repository
            .objects
            .iter()
            .filter(|it| it.file.path == file.path)
            .collect();
        let (stem, ending) = file.path.rsplit_once('.').unwrap_or((&file.path, "yaml"));
        // A twin may need a comment, or be several documents.
        let ending = if ending == "json" { "yaml" } else { ending };
        let is_shared = originals
            .iter()
            .any(|it| it.group().contains('.') && group.iter().all(|twin| twin.range != it.range));
        let first = if is_shared {
            format!("{stem}-{owner}{NEW_SUFFIX}")
        } else {
            format!("{stem}{NEW_SUFFIX}")
        };
        let names = numbered(&first).map(|name| format!("{name}.{ending}"));
        let path = names
            .take(repository.paths.len() + 1)
            .find(|it| !repository.paths.contains(it))
            .unwrap_or_default();
        edits.extend(repository.list_beside(&file.path, &path)?);
        let text = text(file, group);
        edits.push(Edit::Create(NewFile {
            path,
            text: if file.holds("\r\n") {
                text.replace('\n', "\r\n")
            } else {
                text
            },
        }));
    }
    Ok(edits)
}

/// The old file's opening comment comes along, and so do the conditions and loops around its objects.
fn text(file: &File, twins: &[&Object]) -> String {
    let opening = file
        .text
        .trim_start_matches('\u{feff}')
        .lines()
        .take_while(|line| line.starts_with('#') || line.trim().is_empty());
    let opening: String = opening
        .filter(|line| !line.contains("regraft:"))
        .flat_map(|line| [line, "\n"])
        .collect();
    let controls = file
        .masks
        .actions
        .iter()
        .filter(|it| it.effect == Effect::Control);
    let mut parts: Vec<_> = controls
        .map(|it| {
            (
                it.range.start,
                file.text[it.range.clone()].replace('\r', "") + "\n",
            )
        })
        .collect();
    // kubectl takes a file that starts with a brace for JSON.
    let separate = !parts.is_empty() || crate::path::is_json(&file.path);
    for (position, twin) in twins.iter().enumerate() {
        parts.push((
            twin.range.start,
            format!(
                "{}{}",
                if position > 0 || separate {
                    "---\n"
                } else {
                    ""
                },
                twin.standalone()
            ),
        ));
    }
    parts.sort();
    opening + &parts.into_iter().map(|(_, text)| text).collect::<String>()
}
