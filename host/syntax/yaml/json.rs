//! Prints an edited document that was JSON as JSON again. Whatever did not change keeps its bytes.

use serde::de::IgnoredAny;

use super::Kind;
use super::layout::Layout;
use super::print::quoted;
use super::value::Value;

pub fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text.trim_start_matches('\u{feff}')).is_ok()
}

/// The text of `layout`, with `value` in the place of its document.
pub fn rewritten(layout: &Layout, value: &Value) -> String {
    let (text, span) = (layout.text, layout.nodes[0].span);
    let colon = match layout.children[0][..] {
        [key, value, ..] if layout.nodes[0].kind == Kind::Mapping => {
            &text[layout.nodes[key].span.end..layout.nodes[value].span.start]
        }
        _ => ": ",
    };
    let printer = Printer {
        layout,
        colon,
        indent: "",
    };
    let indent = printer
        .spacing(0)
        .and_then(|top| top.opening.strip_prefix(&top.closing).map(str::to_owned));
    let printer = Printer {
        indent: indent.as_deref().unwrap_or("  "),
        ..printer
    };
    format!(
        "{}{}{}",
        &text[..span.start],
        printer.print(value, Some(0), ""),
        &text[span.end..]
    )
}

struct Printer<'l> {
    layout: &'l Layout<'l>,
    /// What stands between a key and its value.
    colon: &'l str,
    /// One level of indentation.
    indent: &'l str,
}

/// The white space inside the brackets of a collection.
struct Spacing {
    opening: String,
    closing: String,
}

impl Printer<'_> {
    /// `old` is the node that stood here. `margin` starts this entry's line, with the line break; it is empty within a line.
    fn print(&self, value: &Value, old: Option<usize>, margin: &str) -> String {
        let layout = self.layout;
        if let Some(old) = old.filter(|old| Value::of(layout, *old) == *value) {
            return layout.text[layout.nodes[old].span.range()].to_owned();
        }
        let spacing = old
            .and_then(|old| self.spacing(old))
            .unwrap_or_else(|| self.new_spacing(margin));
        let inner = if spacing.opening.contains('\n') {
            spacing.opening.as_str()
        } else {
            ""
        };
        let (brackets, entries): (_, Vec<String>) = match value {
            Value::Scalar(text, bare) => return scalar(value, text, *bare),
            Value::Sequence(items, _) => {
                let was_sequence = old.filter(|old| layout.nodes[*old].kind == Kind::Sequence);
                let old_items = was_sequence.map_or(&[][..], |old| &layout.children[old]);
                let print =
                    |(position, item)| self.print(item, old_items.get(position).copied(), inner);
                (['[', ']'], items.iter().enumerate().map(print).collect())
            }
            Value::Mapping(entries) => {
                let was_mapping = old.filter(|old| layout.nodes[*old].kind == Kind::Mapping);
                let old_entries = was_mapping
                    .map(|old| layout.entries(old))
                    .unwrap_or_default();
                let print = |(key, value): &(String, Value)| {
                    let old = old_entries
                        .iter()
                        .find(|(name, _)| name == key)
                        .map(|(_, node)| *node);
                    format!(
                        "{}{}{}",
                        quoted(key),
                        self.colon,
                        self.print(value, old, inner)
                    )
                };
                (['{', '}'], entries.iter().map(print).collect())
            }
        };
        if entries.is_empty() {
            return String::from_iter(brackets);
        }
        let gap = if inner.is_empty() && self.colon.ends_with(' ') {
            " "
        } else {
            inner
        };
        let Spacing { opening, closing } = &spacing;
        format!(
            "{}{opening}{}{closing}{}",
            brackets[0],
            entries.join(&format!(",{gap}")),
            brackets[1]
        )
    }

    /// Nothing for a scalar or an empty collection.
    fn spacing(&self, node: usize) -> Option<Spacing> {
        let Layout {
            text,
            nodes,
            children,
            ..
        } = self.layout;
        let (first, last) = (*children[node].first()?, *children[node].last()?);
        Some(Spacing {
            opening: text
                .get(nodes[node].span.start + 1..nodes[first].span.start)?
                .to_owned(),
            closing: text
                .get(nodes[last].span.end..nodes[node].span.end - 1)?
                .to_owned(),
        })
    }

    fn new_spacing(&self, margin: &str) -> Spacing {
        let opening = if margin.is_empty() {
            String::new()
        } else {
            format!("{margin}{}", self.indent)
        };
        Spacing {
            opening,
            closing: margin.to_owned(),
        }
    }
}

fn scalar(value: &Value, text: &str, bare: bool) -> String {
    if value.is_null() {
        "null".to_owned()
    } else if bare && is_json(text) {
        text.to_owned()
    } else {
        quoted(text)
    }
}
