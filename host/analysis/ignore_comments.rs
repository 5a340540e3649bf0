//! Reads the comments that silence a finding.
//!
//! A comment names rules or whole components, with commas between them, and may give a reason:
//!
//! ```hcl
//! # regraft:ignore terraform/lost-state,aws The bucket is empty.
//! ```

use super::options::{component_names, selectable_ids};
use crate::model::Role;
use crate::patch::Refusal;
use crate::report::RefusalKind;
use crate::rules::Catalog;
use crate::syntax::{self, Span};
use crate::workspace::{File, nearest, path};

const MARK: &str = "regraft:ignore";

/// A name within this many edits of a component's name is taken for a misspelling of it.
const MOST_TYPOS: usize = 2;

/// Returns the ids that comments name in the top-level block at `offset`, and right above it.
///
/// Outside a block, the line at `offset` takes the block's place.
pub(super) fn ignored_ids(file: &File, offset: usize) -> Vec<&str> {
    let Ok(text) = file.text() else {
        return Vec::new();
    };

    let span = enclosing_block(file, text, offset);
    let start = text[..span.start].rfind('\n').map_or(0, |at| at + 1);
    let end = match text[span.end..].find('\n') {
        Some(length) => span.end + length,
        None => text.len(),
    };
    let above = &text[..start];
    let own = &text[start..end];

    let mut lines: Vec<&str> = above.lines().rev().take_while(is_comment).collect();
    if path::is_yaml(&file.path) {
        lines.extend(document_header(above));
    }
    if span.start < span.end {
        // Only real comments count in a block. The same marks in a heredoc are text.
        for comment in syntax::comments(own) {
            lines.extend(own[comment.range()].lines());
        }
    } else {
        // This line may start within a string, or be no HCL at all, so it cannot be tokenised.
        lines.push(own);
    }

    let mut ids = Vec::new();
    for list in lines.into_iter().filter_map(id_list) {
        ids.extend(list.split(',').filter(|id| !["", "."].contains(id)));
    }
    ids
}

/// Refuses to patch a block whose ignore comment has a misspelt id.
///
/// The comment silences nothing, but it was still meant to keep the block as it is.
pub(super) fn refuse_misspelt(ids: &[&str], catalog: &Catalog) -> Option<Refusal> {
    let id = ids.iter().find(|id| is_misspelt(id, catalog))?;
    let suggestion = nearest(id, selectable_ids(catalog));
    let cause = format!("Its ignore comment names `{id}`, which is no rule.");
    Some(Refusal::new(RefusalKind::Conflict, cause, suggestion))
}

fn is_misspelt(id: &str, catalog: &Catalog) -> bool {
    if selectable_ids(catalog).any(|known| known == id) {
        return false;
    }
    let Some((component, _)) = id.split_once('/') else {
        return true;
    };

    // A name that is unlike any component's may belong to one that is just not loaded.
    component_names(catalog).any(|name| strsim::levenshtein(name, component) <= MOST_TYPOS)
}

/// Returns the span of the top-level block at `offset`, or an empty span if there is none.
fn enclosing_block(file: &File, text: &str, offset: usize) -> Span {
    let boundary = text.floor_char_boundary(offset);

    if Role::of(&file.path).is_some()
        && let Some(body) = file.body()
    {
        let blocks = &body.blocks;
        let next = blocks.partition_point(|block| block.span.end <= offset);
        if let Some(block) = blocks.get(next)
            && block.span.start <= boundary
        {
            return block.span;
        }
    }
    Span::at(boundary)
}

/// Returns the lines that open the last YAML document in `text`. They count for all of it.
fn document_header(text: &str) -> impl Iterator<Item = &str> {
    let start = text.rfind("\n---").map_or(0, |at| at + 1);
    text[start..]
        .lines()
        .take_while(|line| is_comment(line) || line.trim_matches(['-', ' ']).is_empty())
}

fn is_comment(line: &&str) -> bool {
    let line = line.trim_start_matches('\u{feff}').trim_start();
    line.starts_with(['#', '/', '*'])
}

/// Returns the word after the mark, if the mark opens a comment outside a string.
fn id_list(line: &str) -> Option<&str> {
    let (before, after) = line.split_once(MARK)?;

    let opens_comment = ["#", "//", "/*"]
        .iter()
        .any(|opener| before.trim_end().ends_with(opener));
    let is_in_string = before.matches('"').count() % 2 == 1;
    if !opens_comment || is_in_string {
        return None;
    }

    after.split_whitespace().next()
}
