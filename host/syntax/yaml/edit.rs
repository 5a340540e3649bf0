//! The entry point for editing a YAML document by key path.
//!
//! Rules call [`edit`] through the host API. It computes the expected data, edits the text, and
//! returns an error unless the new text parses to that data and keeps every comment.

use std::collections::HashSet;

use super::layout::Layout;
use super::passes::apply_edits;
use super::splice::{Splicer, apply_splices};
use super::value::Value;
use super::{NodeKind, ROOT, json};
use crate::syntax::{BYTE_ORDER_MARK, leading_bom, without_bom};

/// One step of a path into a document.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum YamlStep {
    Key(String),
    Index(usize),
}

/// What an edit does at its path. Each new value is given as YAML text.
#[derive(Clone, Debug)]
pub enum YamlChange {
    /// Replaces the value, creating any missing entries along the path.
    Set(String),
    /// Adds an item at the end of the sequence, which is created if it is missing.
    Append(String),
    /// Adds an item at the start of the sequence, which is created if it is missing.
    Prepend(String),
    /// Removes the entry, if there is one.
    Remove,
    /// Moves the value to another path, if there is a value.
    MoveTo(Vec<YamlStep>),
    /// Replaces a sequence of one item with that item.
    Unwrap,
}

/// A change, and the path at which to apply it.
#[derive(Clone, Debug)]
pub struct YamlEdit {
    pub path: Vec<YamlStep>,
    pub change: YamlChange,
}

/// Applies the edits to the text of one document. Each edit sees the result of those before it.
///
/// The result has `\n` line breaks, and is JSON if the text was. An error says why the text cannot
/// be edited.
pub fn edit(text: &str, edits: &[YamlEdit]) -> Result<String, String> {
    let body = without_bom(text);
    let byte_order_mark = leading_bom(text);
    let normalized = normalize_line_breaks(body)?;
    let layout = Layout::new(&normalized)?;

    // Apply the edits to the data first. The edited text must parse to this result.
    let mut expected = Value::from_node(&layout, ROOT);
    for edit in edits {
        if expected.apply(edit).is_none() {
            // For example, the path leads through a scalar, or an item is appended to a mapping.
            let path = print_path(&edit.path);
            return Err(format!("`{path}` does not have the usual shape"));
        }
    }

    // JSON is valid YAML, but a JSON file must stay JSON, so it has its own printer.
    let is_json_object = normalized.trim_start().starts_with('{') && json::is_json(&normalized);
    let edited_text = if is_json_object {
        edit_json(&layout, &expected)
    } else {
        edit_yaml(&layout, edits, &expected)
    };
    let Some(edited_text) = edited_text else {
        return Err("its layout is one that regraft cannot edit with certainty".to_owned());
    };

    // Take back the final line break if normalizing added it.
    let edited_text = if body.ends_with('\n') {
        &edited_text
    } else {
        edited_text.trim_end_matches('\n')
    };
    Ok(format!("{byte_order_mark}{edited_text}"))
}

/// Returns the text with `\n` at the end of every line, including the last.
fn normalize_line_breaks(text: &str) -> Result<String, String> {
    let mut normalized = text.replace("\r\n", "\n");
    // Reject a lone CR, which YAML treats as a line break but the editor does not.
    if normalized.contains('\r') {
        return Err("one of its lines ends in CR alone, and not in LF or CRLF".to_owned());
    }

    if !normalized.ends_with('\n') {
        normalized.push('\n');
    }
    Ok(normalized)
}

/// Prints a path for a message, such as `spec.items[0]`.
fn print_path(path: &[YamlStep]) -> String {
    let mut printed_path = String::new();
    for step in path {
        match step {
            YamlStep::Key(key) => printed_path.push_str(&format!(".{key}")),
            YamlStep::Index(index) => printed_path.push_str(&format!("[{index}]")),
        }
    }
    printed_path.trim_start_matches('.').to_owned()
}

/// Prints `expected` in the style of the original JSON. Returns `None` if verification fails.
fn edit_json(original: &Layout, expected: &Value) -> Option<String> {
    let edited_text = json::rewrite(original, expected);
    let is_accepted =
        json::is_json(&edited_text) && matches_expected(&edited_text, original, expected);
    is_accepted.then_some(edited_text)
}

/// Edits the text, expanding aliases only if that is needed to produce the `expected` data.
///
/// Changing an anchored node also changes all its aliases. If that yields the wrong data, the edit
/// is retried with more aliases replaced by copies of their values.
fn edit_yaml(original: &Layout, edits: &[YamlEdit], expected: &Value) -> Option<String> {
    for expansion in [
        AliasExpansion::None,
        AliasExpansion::OnEditedPaths,
        AliasExpansion::All,
    ] {
        if let Some(text) = expand_aliases(original, edits, expansion)
            && let Some(edited_text) = apply_edits(text, edits)
            && matches_expected(&edited_text, original, expected)
        {
            return Some(edited_text);
        }
    }
    None
}

/// Returns whether `edited` reads as the `expected` data, and has every comment of the `original`.
fn matches_expected(edited_text: &str, original: &Layout, expected: &Value) -> bool {
    // Reject a byte order mark that the edit moved to the start, where parsers would drop it.
    if edited_text.starts_with(BYTE_ORDER_MARK) {
        return false;
    }
    let Ok(layout) = Layout::new(edited_text) else {
        return false;
    };
    if Value::from_node(&layout, ROOT) != *expected {
        return false;
    }

    let kept_comments: HashSet<&str> = layout
        .comments_in(0..edited_text.len())
        .into_iter()
        .collect();
    let original_comments = original.comments_in(0..original.text.len());
    original_comments
        .iter()
        .all(|comment| kept_comments.contains(comment))
}

/// Which aliases are replaced with a copy of their value before the edits are made.
#[derive(Clone, Copy, PartialEq)]
enum AliasExpansion {
    None,
    /// Only the aliases whose anchored node is on the path of an edit.
    OnEditedPaths,
    All,
}

/// Returns the text with the aliases selected by `expansion` replaced by their values.
fn expand_aliases(
    layout: &Layout,
    edits: &[YamlEdit],
    expansion: AliasExpansion,
) -> Option<String> {
    if expansion == AliasExpansion::None {
        return Some(layout.text.to_owned());
    }

    let edited_nodes = find_nodes_on_paths(layout, edits);
    let splicer = Splicer {
        layout,
        style: layout.detect_style(),
    };

    let mut splices = Vec::new();
    for (index, node) in layout.tree.nodes.iter().enumerate() {
        if let NodeKind::Alias(anchored) = node.kind
            && (expansion == AliasExpansion::All || edited_nodes.contains(&anchored))
        {
            splices.push(splicer.replace(index, &Value::from_node(layout, index)));
        }
    }
    apply_splices(layout.text, splices)
}

/// Returns each node that the path of an edit leads through, and the collections around it.
fn find_nodes_on_paths(layout: &Layout, edits: &[YamlEdit]) -> HashSet<usize> {
    let mut nodes = HashSet::new();
    for edit in edits {
        // Visit each prefix of the path: `a`, `a.b` and `a.b.c`.
        for depth in 1..=edit.path.len() {
            let node = layout.tree.resolve(layout.walk(&edit.path[..depth]).node);
            nodes.insert(node);
            nodes.extend(layout.ancestors(node));
        }
    }
    nodes
}
