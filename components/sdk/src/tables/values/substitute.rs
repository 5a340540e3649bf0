//! Fills in the placeholders of the HCL templates in a table.
//!
//! In a template, `value` refers to the argument's old value, and `self.NAME` to another argument
//! of the same resource. Transforms and import ids are written this way. Placeholders are found in
//! the parsed tree, so a `for` variable with the same name is left alone.

use super::properties::is_quoted;
use crate::{Expr, ExpressionKind, HclBody, ParsedExpr, Span};

/// The span of a placeholder in a template, and the value that replaces it.
struct Placeholder {
    span: Span,
    value: ParsedExpr,
}

/// Replaces the placeholders in `template`. `resource` is the body that `self` refers to. Returns a
/// message for the user if the resource lacks a required argument.
///
/// For example, with the value `"a"` and the argument `last = var.n`:
///
/// ```text
/// "${value}-${self.last}"  ->  "a-${var.n}"
/// ```
pub fn fill(
    template: &str,
    value: Option<&ParsedExpr>,
    resource: &HclBody,
) -> Result<String, String> {
    if value.is_none() && !template.contains("self") {
        return Ok(template.to_owned());
    }

    let template = ParsedExpr::or_unknown(template);
    let mut placeholders = Vec::new();
    let mut stack = vec![&template.tree];
    while let Some(node) = stack.pop() {
        let span = node.span;
        if let Some(name) = argument_of_self(&template, node) {
            let value = argument_value(resource, name)?;
            placeholders.push(Placeholder { span, value });
        } else if template.is_free(node, "self") {
            return Err(
                "The new value needs the whole resource, which cannot read itself.".to_owned(),
            );
        } else if let Some(value) = value
            && template.is_free(node, "value")
        {
            placeholders.push(Placeholder {
                span,
                value: value.clone(),
            });
        } else {
            stack.extend(&node.children);
        }
    }
    Ok(replace_placeholders(&template.source, placeholders))
}

/// Replaces each `self` in `source` with a reference such as `pool.a[each.key]`.
pub fn replace_self(source: &str, reference: &str) -> String {
    let template = ParsedExpr::or_unknown(source);
    let mut placeholders = Vec::new();
    for node in template.tree.descendants() {
        if template.is_free(node, "self") {
            let value = ParsedExpr::or_unknown(reference);
            placeholders.push(Placeholder {
                span: node.span,
                value,
            });
        }
    }
    replace_placeholders(source, placeholders)
}

/// Returns a template's text before its first `value`: `"arn:` for `"arn:${value}"`. The `${` is
/// excluded if the interpolation contains nothing else.
pub fn text_before_value(template: &str) -> &str {
    let parsed = ParsedExpr::or_unknown(template);
    let Some(span) = parsed
        .tree
        .descendants()
        .into_iter()
        .filter(|node| parsed.is_free(node, "value"))
        .map(|node| node.span)
        .min_by_key(|span| span.start)
    else {
        return template;
    };

    let start = span.start as usize;
    if is_whole_interpolation(template, span) {
        return &template[..start - "${".len()];
    }
    &template[..start]
}

/// Replaces each placeholder with its value, inlining string and integer literals where possible.
fn replace_placeholders(template: &str, mut placeholders: Vec<Placeholder>) -> String {
    placeholders.sort_by_key(|hole| hole.span.start);
    let mut text = template.to_owned();
    // Replace from the end backwards, so that the remaining spans stay valid.
    for Placeholder { span, value } in placeholders.into_iter().rev() {
        let range = span.range();
        if !is_whole_interpolation(template, span) {
            text.replace_range(range, &value.operand());
        } else if is_quoted(&value) && !template.contains("<<") {
            // Inline a string's contents, except in a heredoc, where escapes mean something else.
            // Strip the quotes, and replace the surrounding `${` and `}` too.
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

/// Returns whether `span` is the entire content of a `${...}`.
fn is_whole_interpolation(template: &str, span: Span) -> bool {
    let range = span.range();
    template[..range.start].ends_with("${") && template[range.end..].starts_with('}')
}

/// Returns whether the template is nothing but the interpolation at `span`.
///
/// An integer cannot be inlined there, because `"${1}"` is a number and `"1"` is a string.
fn is_only_interpolation(template: &str, span: Span) -> bool {
    template.len() == span.range().len() + "\"${}\"".len()
}

/// Returns whether a value is an integer in canonical form, such as `7` but not `007`.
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

/// Returns the value of the resource's argument `name`. Terraform does not allow `self` in
/// arguments, so the value has to be copied.
fn argument_value(resource: &HclBody, name: &str) -> Result<ParsedExpr, String> {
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
