//! New texts for some files, and their diff.

use std::collections::BTreeMap;
use std::io::Write;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffOp, DiffTag};

use crate::workspace::Tree;
use crate::workspace::encoding::decode;

const CONTEXT_LINES: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct FileChanges {
    /// The new text at each real path.
    pub files: BTreeMap<String, String>,
    /// The old text of those that exist.
    pub originals: BTreeMap<String, String>,
    /// The contents of those that are not all UTF-8, and so differ from their texts.
    pub(super) undecodable: BTreeMap<String, Contents>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Contents {
    old: Vec<u8>,
    new: Vec<u8>,
}

impl FileChanges {
    pub fn new(tree: &Tree, mut files: BTreeMap<String, String>) -> Self {
        files.retain(|path, text| tree.text(path) != Some(text));
        // The guard has withheld each edit whose bytes cannot be told.
        let contents = |path: &str, text: &str| {
            let file = tree.get(path)?;
            Some(Contents {
                old: file.undecodable_bytes()?.to_vec(),
                new: file.encode(text)?.into_owned(),
            })
        };
        Self {
            undecodable: files
                .iter()
                .filter_map(|(path, text)| Some((path.clone(), contents(path, text)?)))
                .collect(),
            originals: files
                .keys()
                .filter_map(|path| Some((path.clone(), tree.text(path)?.to_owned())))
                .collect(),
            files,
        }
    }

    /// What a changed file holds now. Nothing if it is new.
    pub(super) fn old_bytes(&self, path: &str) -> Option<&[u8]> {
        match self.undecodable.get(path) {
            Some(contents) => Some(&contents.old),
            None => self.originals.get(path).map(String::as_bytes),
        }
    }

    /// What a changed file is to hold.
    pub fn new_bytes(&self, path: &str) -> &[u8] {
        match self.undecodable.get(path) {
            Some(contents) => &contents.new,
            None => self.files.get(path).map_or(&[], String::as_bytes),
        }
    }

    /// A generated file goes with its last block.
    pub fn deletes(&self, path: &str) -> bool {
        crate::workspace::path::name(path) == crate::model::MIGRATIONS_FILE
            && self.files.get(path).is_some_and(String::is_empty)
    }

    /// The patch as text, for a report.
    pub fn diff(&self) -> String {
        decode(self.exact_diff()).text
    }

    /// The exact patch, if a text cannot hold it.
    pub fn undecodable_diff(&self) -> Option<Vec<u8>> {
        if self.undecodable.is_empty() {
            return None;
        }
        Some(self.exact_diff()).filter(|diff| str::from_utf8(diff).is_err())
    }

    /// One patch for `git apply` at the top of the repository.
    pub fn exact_diff(&self) -> Vec<u8> {
        let mut diff = Vec::new();
        for path in self.files.keys() {
            let [old_name, new_name] = ["a", "b"].map(|side| quoted(&format!("{side}/{path}")));
            // Git ends a name that holds a space with a tab.
            let tab = if path.contains(' ') { "\t" } else { "" };
            let _ = writeln!(diff, "diff --git {old_name} {new_name}");
            let _ = match self.originals.contains_key(path) {
                true if self.deletes(path) => {
                    writeln!(
                        diff,
                        "deleted file mode 100644\n--- {old_name}{tab}\n+++ /dev/null"
                    )
                }
                true => writeln!(diff, "--- {old_name}{tab}\n+++ {new_name}{tab}"),
                false => writeln!(
                    diff,
                    "new file mode 100644\n--- /dev/null\n+++ {new_name}{tab}"
                ),
            };
            hunks(
                self.old_bytes(path).unwrap_or_default(),
                self.new_bytes(path),
                &mut diff,
            );
        }
        diff
    }
}

/// Lines end at `\n` alone, as for git, so a `\r` stays part of its line.
fn hunks(old: &[u8], new: &[u8], diff: &mut Vec<u8>) {
    let [old, new] = [old, new].map(|bytes| {
        bytes
            .split_inclusive(|byte| *byte == b'\n')
            .collect::<Vec<_>>()
    });
    for mut group in similar::group_diff_ops(
        similar::capture_diff_slices(Algorithm::Myers, &old, &new),
        CONTEXT_LINES,
    ) {
        avoid_undecodable_context(&mut group, &old);
        let Some(first) = group.first() else { continue };
        let range =
            |start: usize, length: usize| format!("{},{length}", start + usize::from(length > 0));
        let (old_length, new_length) = group.iter().fold((0, 0), |(old, new), step| {
            (old + step.old_range().len(), new + step.new_range().len())
        });
        let _ = writeln!(
            diff,
            "@@ -{} +{} @@",
            range(first.old_range().start, old_length),
            range(first.new_range().start, new_length)
        );
        for step in &group {
            let (before, after) = (&old[step.old_range()], &new[step.new_range()]);
            let sides: &[_] = if step.tag() == DiffTag::Equal {
                &[(b' ', before)]
            } else {
                &[(b'-', before), (b'+', after)]
            };
            for (sign, line) in sides
                .iter()
                .flat_map(|(sign, lines)| lines.iter().map(move |line| (sign, line)))
            {
                diff.push(*sign);
                diff.extend_from_slice(line);
                if !line.ends_with(b"\n") {
                    diff.extend_from_slice(b"\n\\ No newline at end of file\n");
                }
            }
        }
    }
}

/// A report can carry only UTF-8, so its diff applies only without such lines. Git needs one line after the change.
fn avoid_undecodable_context(hunk: &mut [DiffOp], old: &[&[u8]]) {
    let is_decodable = |line: &&&[u8]| str::from_utf8(line).is_ok();
    if let Some(DiffOp::Equal {
        old_index,
        new_index,
        len,
    }) = hunk.first_mut()
    {
        let dropped = *len
            - old[*old_index..][..*len]
                .iter()
                .rev()
                .take_while(is_decodable)
                .count();
        (*old_index, *new_index, *len) =
            (*old_index + dropped, *new_index + dropped, *len - dropped);
    }
    if let Some(DiffOp::Equal { old_index, len, .. }) = hunk.last_mut() {
        *len = old[*old_index..][..*len]
            .iter()
            .take_while(is_decodable)
            .count()
            .max(1)
            .min(*len);
    }
}

fn quoted(name: &str) -> String {
    let special =
        |character: char| character.is_ascii_control() || ['"', '\\'].contains(&character);
    if !name.contains(special) {
        return name.to_owned();
    }
    let escaped = name.chars().map(|it| {
        if special(it) {
            format!("\\{:03o}", u32::from(it))
        } else {
            it.to_string()
        }
    });
    format!("\"{}\"", escaped.collect::<String>())
}
