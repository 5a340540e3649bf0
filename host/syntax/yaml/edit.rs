//! Edits the text of one document by key path, and refuses unless the result is exactly right.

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
    /// Replaces the value, and creates what is missing of the path.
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

/// A change, and the place in the document where it is made.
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

    let mut expected = Value::from_node(&layout, ROOT);
    for edit in edits {
        if expected.apply(edit).is_none() {
            let path = print_path(&edit.path);
            return Err(format!("`{path}` does not have the usual shape"));
        }
    }

    let is_json_object = normalized.trim_start().starts_with('{') && json::is_json(&normalized);
    let edited = if is_json_object {
        edit_json(&layout, &expected)
    } else {
        edit_yaml(&layout, edits, &expected)
    };
    let Some(edited) = edited else {
        return Err("its layout is one that regraft cannot edit with certainty".to_owned());
    };

    let edited = if body.ends_with('\n') {
        &edited
    } else {
        edited.trim_end_matches('\n')
    };
    Ok(format!("{byte_order_mark}{edited}"))
}

/// Returns the text with `\n` at the end of every line, including the last.
fn normalize_line_breaks(text: &str) -> Result<String, String> {
    let mut normalized = text.replace("\r\n", "\n");
    // YAML takes a lone CR for a line break, and the edits do not.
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
    let mut printed = String::new();
    for step in path {
        match step {
            YamlStep::Key(key) => printed.push_str(&format!(".{key}")),
            YamlStep::Index(index) => printed.push_str(&format!("[{index}]")),
        }
    }
    printed.trim_start_matches('.').to_owned()
}

fn edit_json(original: &Layout, expected: &Value) -> Option<String> {
    let edited = json::rewrite(original, expected);
    let is_accepted = json::is_json(&edited) && is_correct(&edited, original, expected);
    is_accepted.then_some(edited)
}

/// Edits the text, and writes out as few aliases as the right result allows.
///
/// An edit of an anchored node reaches all its aliases. Where that is wrong, each alias is first
/// replaced with a copy of its own.
fn edit_yaml(original: &Layout, edits: &[YamlEdit], expected: &Value) -> Option<String> {
    for expansion in [Expansion::None, Expansion::OnEditedPaths, Expansion::All] {
        if let Some(text) = expand_aliases(original, edits, expansion)
            && let Some(edited) = apply_edits(text, edits)
            && is_correct(&edited, original, expected)
        {
            return Some(edited);
        }
    }
    None
}

/// Returns whether `edited` reads as the `expected` data, and has every comment of the `original`.
fn is_correct(edited: &str, original: &Layout, expected: &Value) -> bool {
    // A byte order mark from inside the text would be lost if it came to stand first.
    if edited.starts_with(BYTE_ORDER_MARK) {
        return false;
    }
    let Ok(layout) = Layout::new(edited) else {
        return false;
    };
    if Value::from_node(&layout, ROOT) != *expected {
        return false;
    }

    let kept: HashSet<&str> = layout.comments_in(0..edited.len()).into_iter().collect();
    let original_comments = original.comments_in(0..original.text.len());
    original_comments
        .iter()
        .all(|comment| kept.contains(comment))
}

/// Which aliases are replaced with a copy of their value before the edits are made.
#[derive(Clone, Copy, PartialEq)]
enum Expansion {
    None,
    /// Those whose anchors the edits pass through.
    OnEditedPaths,
    All,
}

/// Returns the text with some of its aliases written out.
fn expand_aliases(layout: &Layout, edits: &[YamlEdit], expansion: Expansion) -> Option<String> {
    if expansion == Expansion::None {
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
            && (expansion == Expansion::All || edited_nodes.contains(&anchored))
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
        for depth in 1..=edit.path.len() {
            let node = layout.tree.resolve(layout.walk(&edit.path[..depth]).node);
            nodes.insert(node);
            nodes.extend(layout.ancestors(node));
        }
    }
    nodes
}
