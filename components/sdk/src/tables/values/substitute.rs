//! Puts values into a table's HCL: the old one for `value`, and an argument's for `self.NAME`.

use super::properties::is_quoted;
use crate::{Expr, ExpressionKind, HclBody, ParsedExpr, Span};

/// A part of a template, and what takes its place.
struct Hole {
    span: Span,
    value: ParsedExpr,
}

/// Fills a template in. `resource` is the body that `self` stands for.
///
/// With `"${value}-${self.last}"`, the value `"a"` and `last = var.n`, this gives `"a-${var.n}"`.
/// The error says which argument the resource lacks.
pub fn fill(
    template: &str,
    value: Option<&ParsedExpr>,
    resource: &HclBody,
) -> Result<String, String> {
    if value.is_none() && !template.contains("self") {
        return Ok(template.to_owned());
    }

    let template = ParsedExpr::or_unknown(template);
    let mut holes = Vec::new();
    let mut waiting = vec![&template.tree];
    while let Some(node) = waiting.pop() {
        let span = node.span;
        if let Some(name) = argument_of_self(&template, node) {
            let value = own_argument(resource, name)?;
            holes.push(Hole { span, value });
        } else if template.is_free(node, "self") {
            return Err(
                "The new value needs the whole resource, which cannot read itself.".to_owned(),
            );
        } else if let Some(value) = value
            && template.is_free(node, "value")
        {
            holes.push(Hole {
                span,
                value: value.clone(),
            });
        } else {
            waiting.extend(&node.children);
        }
    }
    Ok(fill_holes(&template.source, holes))
}

/// Puts a reference such as `pool.a[each.key]` in the place of each `self`.
pub fn replace_self(source: &str, reference: &str) -> String {
    let template = ParsedExpr::or_unknown(source);
    let mut holes = Vec::new();
    for node in template.tree.descendants() {
        if template.is_free(node, "self") {
            let value = ParsedExpr::or_unknown(reference);
            holes.push(Hole {
                span: node.span,
                value,
            });
        }
    }
    fill_holes(source, holes)
}

/// Returns the text of a template up to its first `value`, without a `${` that holds only that.
pub fn before_value(template: &str) -> &str {
    let parsed = ParsedExpr::or_unknown(template);
    let nodes = parsed.tree.descendants().into_iter();
    let uses = nodes.filter(|node| parsed.is_free(node, "value"));
    let Some(span) = uses.map(|node| node.span).min_by_key(|span| span.start) else {
        return template;
    };

    let start = span.start as usize;
    if is_whole_interpolation(template, span) {
        return &template[..start - "${".len()];
    }
    &template[..start]
}

fn fill_holes(template: &str, mut holes: Vec<Hole>) -> String {
    holes.sort_by_key(|hole| hole.span.start);
    let mut text = template.to_owned();
    for Hole { span, value } in holes.into_iter().rev() {
        let range = span.range();
        if !is_whole_interpolation(template, span) {
            text.replace_range(range, &value.operand());
        } else if is_quoted(&value) && !template.contains("<<") {
            // A string joins the string around it. A heredoc would read its escapes otherwise.
            let content = &value.source[1..value.source.len() - 1];
            text.replace_range(range.start - "${".len()..range.end + "}".len(), content);
        } else if is_integer(&value) && !is_only_interpolation(template, span) {
            let interpolation = range.start - "${".len()..range.end + "}".len();
            text.replace_range(interpolation, &value.source);
        } else {
            text.replace_range(range, &value.source);
        }
    }
    text
}

fn is_whole_interpolation(template: &str, span: Span) -> bool {
    let range = span.range();
    template[..range.start].ends_with("${") && template[range.end..].starts_with('}')
}

/// `"${1}"` is a number, and `"1"` a string.
fn is_only_interpolation(template: &str, span: Span) -> bool {
    template.len() == span.range().len() + "\"${}\"".len()
}

/// Tells whether a value is written just as a string would show it.
fn is_integer(value: &ParsedExpr) -> bool {
    let number = value.source.parse::<u64>();
    number.is_ok_and(|number| number.to_string() == value.source)
}

/// Returns `NAME`, if a node is `self.NAME`.
fn argument_of_self<'e>(template: &ParsedExpr, node: &'e Expr) -> Option<&'e str> {
    match (&node.kind, &node.children[..]) {
        (ExpressionKind::Member(name), [operand]) if template.is_free(operand, "self") => {
            Some(name)
        }
        _ => None,
    }
}

/// The engines take `self` in no argument, so the value is copied.
fn own_argument(resource: &HclBody, name: &str) -> Result<ParsedExpr, String> {
    let value = resource
        .argument(name)
        .map(|argument| ParsedExpr::or_unknown(&argument.source));
    match value {
        Some(value) if !value.tree.is_null() => Ok(value),
        _ => Err(format!(
            "The new value needs `{name}`, which is not set as an argument."
        )),
    }
}
