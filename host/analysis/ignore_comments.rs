//! Reads the comments that silence a finding.
//!
//! A comment names rules or whole components, with commas between them, and may give a reason:
//!
//! ```hcl
//! # regraft:ignore terraform/lost-state,aws The bucket is empty.
//! ```

use std::ops::Range;

use super::options::{component_names, selectable_ids};
use crate::model::Role;
use crate::patch::Refusal;
use crate::report::RefusalKind;
use crate::rules::Catalog;
use crate::syntax::Span;
use crate::workspace::comments::{COMMENT_OPENERS, Comments, IGNORE_MARK, find_inline_comments};
use crate::workspace::{File, path, suggest_nearest};

/// The largest edit distance from a component's name that still counts as a misspelling of it.
const MAX_TYPOS: usize = 2;

/// Returns the ids in the ignore comments inside or directly above the top-level block at `offset`.
///
/// If `offset` is not in a block, its line is used instead. In YAML, the comments at the top of the
/// document and those in embedded code also apply.
pub(super) fn ignored_ids(file: &File, offset: usize) -> Vec<&str> {
    let Ok(text) = file.text() else {
        return Vec::new();
    };

    if !file.has_ignore_mark() {
        return Vec::new();
    }

    let span = enclosing_block(file, text, offset);
    let block_start = line_start(text, span.start);
    // Extend to the end of the last line, to include a trailing comment: `} # regraft:ignore aws`.
    let end = match text[span.end..].find('\n') {
        Some(length) => span.end + length,
        None => text.len(),
    };

    let comments = file.comments();
    let mut lines = lines_above(text, comments, block_start);
    if path::is_yaml(&file.path) {
        lines.extend(comments.lines_in(document_header(&text[..block_start], comments)));

        // To YAML, code in a block scalar is only a string, so its comments are found separately.
        // That parses the whole file, so it is skipped if the nearest mark is in a YAML comment.
        let nearest_mark = text[..end].rfind(IGNORE_MARK);
        if nearest_mark.is_some_and(|mark| !comments.contains(mark)) {
            let spans = find_inline_comments(text, offset);
            let inline_comments = Comments::new(text, &spans);
            lines.extend(lines_above(text, inline_comments, block_start));
            lines.extend(inline_comments.lines_in(block_start..end));
        }
    }
    lines.extend(comments.lines_in(block_start..end));

    let mut ids = Vec::new();
    // Split each list of ids, skipping the empty item or full stop that can follow a last comma.
    for list in lines.into_iter().filter_map(id_list) {
        ids.extend(list.split(',').filter(|id| !["", "."].contains(id)));
    }
    ids
}

/// Refuses to patch a block whose ignore comment has a misspelt id.
///
/// Such a comment silences nothing, but its author clearly wanted the block left unchanged.
pub(super) fn refusal_for_misspelt_id(ids: &[&str], catalog: &Catalog) -> Option<Refusal> {
    let id = ids.iter().find(|id| is_misspelt(id, catalog))?;
    let suggestion = suggest_nearest(id, selectable_ids(catalog));
    let cause = format!("Its ignore comment names `{id}`, which is no rule.");
    Some(Refusal::new(RefusalKind::Conflict, cause, suggestion))
}

/// Returns whether `id` is probably a typo for the id of a loaded rule or component.
fn is_misspelt(id: &str, catalog: &Catalog) -> bool {
    if selectable_ids(catalog).any(|known| known == id) {
        return false;
    }
    // An id without a `/` that names no loaded component is always taken as a typo.
    let Some((component, _)) = id.split_once('/') else {
        return true;
    };

    // A prefix that resembles no loaded component may belong to one that this run did not load.
    component_names(catalog).any(|name| strsim::levenshtein(name, component) <= MAX_TYPOS)
}

/// Returns the span of the top-level block at `offset`, or an empty span if there is none.
fn enclosing_block(file: &File, text: &str, offset: usize) -> Span {
    let boundary = text.floor_char_boundary(offset);

    if Role::from_path(&file.path).is_some()
        && let Some(body) = file.body()
    {
        let blocks = &body.blocks;
        // The blocks are in source order, so this finds the first one that ends after `offset`.
        let next = blocks.partition_point(|block| block.span.end <= offset);
        if let Some(block) = blocks.get(next)
            && block.span.start <= boundary
        {
            return block.span;
        }
    }
    Span::empty_at(boundary)
}

fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |at| at + 1)
}

/// Lists the comment lines right above the line that starts at `end`, the nearest first.
fn lines_above<'t>(text: &str, comments: Comments<'t, '_>, end: usize) -> Vec<&'t str> {
    let mut start = end;
    while start > 0 {
        // `start - 1` is the line break that ends the previous line.
        let previous = line_start(text, start - 1);
        if !comments.is_comment_only_line(previous..start) {
            break;
        }
        start = previous;
    }

    let mut lines = comments.lines_in(start..end);
    lines.reverse();
    lines
}

/// Returns the range of the leading comments of the last YAML document in `text`.
///
/// An ignore comment there applies to the whole document.
fn document_header(text: &str, comments: Comments) -> Range<usize> {
    // A line that starts with `---` begins a YAML document. `+ 1` skips the line break before it.
    let start = text.rfind("\n---").map_or(0, |at| at + 1);

    let mut end = start;
    for line in text[start..].split_inclusive('\n') {
        // Both `---` and a blank line count as separators.
        let is_separator = line.trim_end().trim_matches(['-', ' ']).is_empty();
        if !is_separator && !comments.is_comment_only_line(end..end + line.len()) {
            break;
        }
        end += line.len();
    }
    start..end
}

/// Extracts the comma-separated ids from a comment line.
///
/// `regraft:ignore` must directly follow a comment opener such as `#`, outside quotes.
///
/// ```text
/// # regraft:ignore a,b Some reason.  ->  a,b
/// # see regraft:ignore a             ->  None
/// ```
fn id_list(line: &str) -> Option<&str> {
    let (before, after) = line.split_once(IGNORE_MARK)?;

    let before = before.trim_end();
    let follows_opener = COMMENT_OPENERS.iter().any(|word| before.ends_with(word));
    // An odd number of quotes before the mark means that it is inside a string.
    let is_quoted = before.matches('"').count() % 2 == 1;
    if !follows_opener || is_quoted {
        return None;
    }

    after.split_whitespace().next()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Asserts which ids count for a finding at the word `here`.
    #[track_caller]
    fn assert_ids(path: &str, text: &str, expected: &[&str]) {
        let file = File::from_bytes(path, text.into());
        assert_eq!(ignored_ids(&file, text.find("here").unwrap()), expected);
    }

    #[test]
    fn a_mark_in_a_string_silences_nothing() {
        for (path, text) in [
            ("a.tf", "here {\n  a = <<E\n# regraft:ignore a\nE\n}\n"),
            ("a.tf", "here {\n  a = \"\\\" # regraft:ignore a \"\n}\n"),
            ("a.tfvars", "a = <<E\n# regraft:ignore a\nhere\nE\n"),
            ("terragrunt.hcl", "a = <<E\nhere # regraft:ignore a\nE\n"),
            ("a.yaml", "a: |\n  # regraft:ignore a\nhere: 1\n"),
            ("a.yaml", "here: 'b # regraft:ignore a '\n"),
            ("a.json", "{\"here\": \"\\\" # regraft:ignore a \"}"),
        ] {
            assert_ids(path, text, &[]);
        }
    }

    #[test]
    fn a_mark_in_a_comment_counts() {
        for (path, text) in [
            (
                "a.tf",
                "\u{feff}# regraft:ignore a\r\n# why\r\nhere {\r\n}\r\n",
            ),
            ("a.tf", "/* regraft:ignore a\nwhy\n*/\nhere {\n}\n"),
            ("a.tfvars", "here = \"\\\"\" # regraft:ignore a\n"),
            (
                "a.yaml",
                "a: |\n  b\n---\n# regraft:ignore a\nb: 1\nhere: 1\n",
            ),
            ("a.yaml", "a: |\n  b\n# regraft:ignore a\nhere: 1\n"),
            (
                "a.yaml",
                "{{ if a }}\nb: 1\n# regraft:ignore a\nhere: {{ b }}\n",
            ),
            ("a.yaml", "code: |\n  # regraft:ignore a\n  here: 1\n"),
            ("a.yaml", "code: |\n  b: 1\n  here: 1 # regraft:ignore a\n"),
            ("Makefile", "# regraft:ignore a\nhere:\n"),
        ] {
            assert_ids(path, text, &["a"]);
        }
    }
}
