//! Scans YAML text for the positions that the parser does not report.
//!
//! The node builder and the editor need the offsets of comments, closing quotes and *indicators*
//! (the `:` after a key, or the `-` before an item). *Properties* are YAML's term for a node's
//! anchor (`&name`) and tag (`!name`).

use std::ops::Range;

use super::{Node, NodeKind};

/// The character that introduces a value in a collection.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Indicator {
    /// The `:` after a key.
    Colon,
    /// The `-` before an item.
    Dash,
}

/// Returns the offset of the next `indicator` from `from` on, outside comments, anchors and tags.
///
/// Returns `None` if any other text comes first. When looking for a dash, a colon is skipped, since
/// the first item of a sequence follows its key's colon.
pub(super) fn find_indicator(text: &str, from: usize, indicator: Indicator) -> Option<usize> {
    let mut offset = from;
    loop {
        offset = skip_properties(text, offset);
        match (text[offset..].chars().next()?, indicator) {
            (':', Indicator::Colon) | ('-', Indicator::Dash) => return Some(offset),
            (':', Indicator::Dash) => offset += 1,
            _ => return None,
        }
    }
}

/// Skips whitespace, comments, anchors and tags starting at `from`, and returns the next offset.
pub(super) fn skip_properties(text: &str, from: usize) -> usize {
    let mut rest = text[from..].trim_start();
    loop {
        let end = match rest.chars().next() {
            Some('#') => rest.find('\n'),
            Some('&' | '!') => rest.find(char::is_whitespace),
            _ => return text.len() - rest.len(),
        };
        rest = rest[end.unwrap_or(rest.len())..].trim_start();
    }
}

/// Returns the length of `text` through the end of the first scalar that `quote` encloses.
///
/// Returns the whole length if there is no such scalar.
pub(super) fn quoted_length(text: &str, quote: u8) -> usize {
    let bytes = text.as_bytes();
    let Some(opening) = text.find(char::from(quote)) else {
        return text.len();
    };

    let mut offset = opening + 1;
    while offset < bytes.len() {
        match (quote, &bytes[offset..]) {
            // Single quotes escape by doubling, and double quotes with a backslash.
            (b'\'', [b'\'', b'\'', ..]) | (b'"', [b'\\', ..]) => offset += 2,
            _ if bytes[offset] == quote => return offset + 1,
            _ => offset += 1,
        }
    }
    text.len()
}

/// Returns the range of each comment in a document, in order and without its line break.
///
/// Any `#` outside a scalar starts a comment, so only the gaps between scalars are searched.
pub(super) fn find_comments(text: &str, nodes: &[Node]) -> Vec<Range<usize>> {
    let mut comments = Vec::new();
    let mut offset = 0;

    for node in nodes {
        if let NodeKind::Scalar(_) = node.kind {
            offset = push_comments(text, offset..node.span.start, &mut comments);
            // Resume after the scalar, or after the last comment if that ends later.
            offset = offset.max(node.span.end);
        }
    }

    push_comments(text, offset..text.len(), &mut comments);
    comments
}

/// Adds the comments that start in `gap`. Returns the end of the last, or the start of the gap.
fn push_comments(text: &str, gap: Range<usize>, comments: &mut Vec<Range<usize>>) -> usize {
    let mut offset = gap.start;
    while let Some(rest) = text.get(offset..gap.end)
        && let Some(distance) = rest.find('#')
    {
        let start = offset + distance;
        offset = match text[start..].find('\n') {
            Some(length) => start + length,
            None => text.len(),
        };
        comments.push(start..offset);
    }
    offset
}
