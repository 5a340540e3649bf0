//! Formats [`FileChanges`] as a unified diff that `git apply` accepts.
//!
//! The diff is built from bytes rather than strings, since a file may not be valid UTF-8.

use std::ops::Range;

use similar::{Algorithm, DiffOp, DiffTag};

use super::FileChanges;

const CONTEXT_LINES: usize = 3;

/// Returns one diff for all files of a change.
pub(super) fn unified_diff(changes: &FileChanges) -> Vec<u8> {
    let mut diff = Vec::new();

    for path in changes.files.keys() {
        diff.extend_from_slice(file_header(changes, path).as_bytes());

        let old_lines = split_lines(changes.old_bytes(path).unwrap_or_default());
        let new_lines = split_lines(changes.new_bytes(path));
        let diff_ops = similar::capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines);

        for mut hunk in similar::group_diff_ops(diff_ops, CONTEXT_LINES) {
            drop_undecodable_context(&mut hunk, &old_lines);
            write_hunk(&hunk, &old_lines, &new_lines, &mut diff);
        }
    }

    diff
}

fn file_header(changes: &FileChanges, path: &str) -> String {
    let old_name = quote_name(&format!("a/{path}"));
    let new_name = quote_name(&format!("b/{path}"));
    // Git appends a tab to a file name that contains a space.
    let tab = if path.contains(' ') { "\t" } else { "" };

    let names = if !changes.originals.contains_key(path) {
        // `100644` is git's mode for a regular file that is not executable.
        format!("new file mode 100644\n--- /dev/null\n+++ {new_name}{tab}")
    } else if changes.deletes(path) {
        format!("deleted file mode 100644\n--- {old_name}{tab}\n+++ /dev/null")
    } else {
        format!("--- {old_name}{tab}\n+++ {new_name}{tab}")
    };
    format!("diff --git {old_name} {new_name}\n{names}\n")
}

/// Quotes a file name that contains special characters, and escapes them in octal. For example,
/// `a"b` becomes `"a\042b"`.
fn quote_name(name: &str) -> String {
    if !name.contains(needs_escape) {
        return name.to_owned();
    }

    let mut escaped = String::new();
    for character in name.chars() {
        if needs_escape(character) {
            escaped += &format!("\\{:03o}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    format!("\"{escaped}\"")
}

fn needs_escape(character: char) -> bool {
    character.is_ascii_control() || matches!(character, '"' | '\\')
}

/// Splits only at `\n`, as git does, so that a `\r` remains part of its line.
fn split_lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

/// Trims the context at both ends of a hunk to exclude lines that are not valid UTF-8.
///
/// A report can only contain UTF-8, so such a line would be altered and the diff would not apply.
fn drop_undecodable_context(hunk: &mut [DiffOp], old_lines: &[&[u8]]) {
    // The leading context: keep only the lines after the last undecodable one.
    if let Some(DiffOp::Equal {
        old_index,
        new_index,
        len,
    }) = hunk.first_mut()
    {
        let context = &old_lines[*old_index..][..*len];
        if let Some(last_undecodable) = context.iter().rposition(is_undecodable) {
            let dropped = last_undecodable + 1;
            *old_index += dropped;
            *new_index += dropped;
            *len -= dropped;
        }
    }

    // The trailing context: keep only the lines before the first undecodable one.
    if let Some(DiffOp::Equal { old_index, len, .. }) = hunk.last_mut() {
        let context = &old_lines[*old_index..][..*len];
        if let Some(first_undecodable) = context.iter().position(is_undecodable) {
            // Keep at least one line, since git needs context after the change.
            *len = first_undecodable.max(1);
        }
    }
}

fn is_undecodable(line: &&[u8]) -> bool {
    str::from_utf8(line).is_err()
}

fn write_hunk(hunk: &[DiffOp], old_lines: &[&[u8]], new_lines: &[&[u8]], diff: &mut Vec<u8>) {
    if hunk.is_empty() {
        return;
    }

    let old_range = format_range(hunk, DiffOp::old_range);
    let new_range = format_range(hunk, DiffOp::new_range);
    diff.extend_from_slice(format!("@@ -{old_range} +{new_range} @@\n").as_bytes());

    for diff_op in hunk {
        if diff_op.tag() == DiffTag::Equal {
            write_lines(b' ', &old_lines[diff_op.old_range()], diff);
        } else {
            // An insertion has an empty old range, and a deletion an empty new one.
            write_lines(b'-', &old_lines[diff_op.old_range()], diff);
            write_lines(b'+', &new_lines[diff_op.new_range()], diff);
        }
    }
}

/// Formats one side of a hunk header as `START,LENGTH`.
///
/// Line numbers start at 1. For an empty range, `START` is the number of the preceding line.
fn format_range(hunk: &[DiffOp], side: fn(&DiffOp) -> Range<usize>) -> String {
    let lines_before = side(&hunk[0]).start;
    let length: usize = hunk.iter().map(|diff_op| side(diff_op).len()).sum();

    let start = if length == 0 {
        lines_before
    } else {
        lines_before + 1
    };
    format!("{start},{length}")
}

fn write_lines(sign: u8, lines: &[&[u8]], diff: &mut Vec<u8>) {
    for line in lines {
        diff.push(sign);
        diff.extend_from_slice(line);
        if !line.ends_with(b"\n") {
            // This is how a unified diff marks a last line that has no line break.
            diff.extend_from_slice(b"\n\\ No newline at end of file\n");
        }
    }
}
