//! Prints an edited document as JSON, for YAML input that was written as a JSON object.
//!
//! The YAML editor would insert syntax that is invalid in JSON, so it passes the edited data here
//! instead. Unchanged values keep their original text, and new values follow the document's
//! indentation and spacing.

use serde::de::IgnoredAny;

use super::layout::Layout;
use super::print::double_quote;
use super::value::{Field, Value};
use super::{NodeKind, ROOT};
use crate::syntax::without_bom;

/// Returns whether `text` is one valid JSON value, after any byte order mark.
pub fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(without_bom(text)).is_ok()
}

/// Returns the text of `layout` with its root value replaced by `value`.
pub(super) fn rewrite(layout: &Layout, value: &Value) -> String {
    let printer = Printer {
        layout,
        colon: detect_colon(layout),
        indent: detect_indent(layout),
    };
    let printed_json = printer.print(value, Some(ROOT), "");

    let span = layout.tree.nodes[ROOT].span;
    let before = &layout.text[..span.start];
    let after = &layout.text[span.end..];
    format!("{before}{printed_json}{after}")
}

/// Returns the separator between the document's first key and its value, such as `": "`.
fn detect_colon<'t>(layout: &Layout<'t>) -> &'t str {
    // A mapping's first two children are its first key and that key's value.
    match layout.tree.children[ROOT][..] {
        [key, value, ..] if layout.tree.nodes[ROOT].kind == NodeKind::Mapping => {
            &layout.text[layout.tree.nodes[key].span.end..layout.tree.nodes[value].span.start]
        }
        _ => ": ",
    }
}

/// Returns how much further the document's first key is indented than its closing bracket.
fn detect_indent(layout: &Layout) -> String {
    // The opening padding is the closing padding plus one level: `"\n  "` against `"\n"`.
    if let Some(padding) = Padding::read(layout, ROOT)
        && let Some(indent) = padding.opening.strip_prefix(&padding.closing)
    {
        return indent.to_owned();
    }
    "  ".to_owned()
}

/// The white space just inside the brackets of a collection.
#[derive(Default)]
struct Padding {
    opening: String,
    closing: String,
}

impl Padding {
    /// Reads the padding of a node. Returns `None` for a scalar or an empty collection.
    fn read(layout: &Layout, node: usize) -> Option<Self> {
        let brackets = layout.tree.nodes[node].span;
        // In an object, these are the first key and the last value.
        let first = layout.tree.nodes[*layout.tree.children[node].first()?].span;
        let last = layout.tree.nodes[*layout.tree.children[node].last()?].span;

        Some(Self {
            // The node's span includes its brackets, which are one byte each.
            opening: layout.text.get(brackets.start + 1..first.start)?.to_owned(),
            closing: layout.text.get(last.end..brackets.end - 1)?.to_owned(),
        })
    }

    /// Returns the line break and indentation before each entry, or `""` if they share a line.
    fn entry_prefix(&self) -> &str {
        if self.opening.contains('\n') {
            &self.opening
        } else {
            ""
        }
    }
}

/// Prints values in the style of the original document.
struct Printer<'l> {
    layout: &'l Layout<'l>,
    /// The separator between a key and its value.
    colon: &'l str,
    /// One level of indentation.
    indent: String,
}

impl Printer<'_> {
    /// Prints `value`, reusing the text of `old_node`, the node it replaces, where it is unchanged.
    ///
    /// `margin` is the line break and the indent that start this entry's line. It is empty if the
    /// entry has no line of its own.
    fn print(&self, value: &Value, old_node: Option<usize>, margin: &str) -> String {
        let layout = self.layout;
        if let Some(old_node) = old_node
            && Value::from_node(layout, old_node) == *value
        {
            return layout.text[layout.tree.nodes[old_node].span.range()].to_owned();
        }

        let padding = self.choose_padding(old_node, margin);
        match value {
            Value::Scalar { .. } if value.is_null() => "null".to_owned(),
            // Numbers and booleans stay unquoted. Other bare YAML, such as `web`, needs quotes.
            Value::Scalar { text, bare: true } if is_json(text) => text.clone(),
            Value::Scalar { text, .. } => double_quote(text),
            Value::Sequence { items, .. } => {
                let items = self.print_items(items, old_node, padding.entry_prefix());
                format!("[{}]", self.join(&items, &padding))
            }
            Value::Mapping(fields) => {
                let fields = self.print_fields(fields, old_node, padding.entry_prefix());
                format!("{{{}}}", self.join(&fields, &padding))
            }
        }
    }

    /// Prints each item, reusing the text of the old item with the same index if it is unchanged.
    fn print_items(&self, items: &[Value], old_node: Option<usize>, margin: &str) -> Vec<String> {
        let old_items: &[usize] = match old_node {
            Some(old_node) if self.layout.tree.nodes[old_node].kind == NodeKind::Sequence => {
                &self.layout.tree.children[old_node]
            }
            _ => &[],
        };

        let mut printed_json = Vec::new();
        for (index, item) in items.iter().enumerate() {
            printed_json.push(self.print(item, old_items.get(index).copied(), margin));
        }
        printed_json
    }

    /// Prints each field, reusing the text of the old value with the same key if it is unchanged.
    fn print_fields(&self, fields: &[Field], old_node: Option<usize>, margin: &str) -> Vec<String> {
        let old_entries = match old_node {
            Some(old_node) if self.layout.tree.nodes[old_node].kind == NodeKind::Mapping => {
                self.layout.tree.entries(old_node)
            }
            _ => Vec::new(),
        };

        let mut printed_json = Vec::new();
        for Field { key, value } in fields {
            let old_entry = old_entries.iter().find(|entry| entry.key == key);
            let value = self.print(value, old_entry.map(|entry| entry.value), margin);
            printed_json.push(format!("{}{}{value}", double_quote(key), self.colon));
        }
        printed_json
    }

    /// Returns the padding of `old_node` if it has any. A new collection is multi-line if its entry
    /// starts a line.
    fn choose_padding(&self, old_node: Option<usize>, margin: &str) -> Padding {
        if let Some(old_node) = old_node
            && let Some(padding) = Padding::read(self.layout, old_node)
        {
            return padding;
        }
        if margin.is_empty() {
            return Padding::default();
        }
        Padding {
            opening: format!("{margin}{}", self.indent),
            closing: margin.to_owned(),
        }
    }

    /// Joins printed entries with commas and adds the padding, but not the brackets.
    fn join(&self, entries: &[String], padding: &Padding) -> String {
        if entries.is_empty() {
            return String::new();
        }

        // Within a line, a space follows each comma if one follows each colon.
        let separator = match padding.entry_prefix() {
            "" if self.colon.ends_with(' ') => ", ".to_owned(),
            margin => format!(",{margin}"),
        };
        let Padding { opening, closing } = padding;
        format!("{opening}{}{closing}", entries.join(&separator))
    }
}
