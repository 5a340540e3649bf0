//! The five transforms with which a `move` changes a value.

use super::origins::last_selector;
use super::properties::{Chance, is_quoted, is_text, nullness};
use super::{literal, substitute};
use crate::tables::context::Context;
use crate::tables::entry::{Entry, Sibling, Transform};
use crate::tables::timing::count_before;
use crate::{Expr, ExpressionKind, HclBody, ParsedExpr};

/// One attribute of one instance, as in `pool.a[0].name`.
pub struct AttributeRead<'v> {
    /// `pool.a[0]`.
    pub instance: &'v str,
    /// `pool.a`.
    pub address: String,
    attribute: &'v str,
}

/// Returns the new value, or why there is none. `resource` is the body that `self` stands for.
pub fn apply(
    context: &Context,
    transform: &Transform,
    value: &ParsedExpr,
    resource: &HclBody,
) -> Result<String, String> {
    let is_null = value.tree.is_null();
    if transform.is_none() || (is_null && transform.map.is_empty()) {
        return Ok(value.source.clone());
    }
    if value.source.starts_with("<<") {
        return Err("Its value is a heredoc.".to_owned());
    }

    if let Some(new) = transform
        .sibling
        .as_ref()
        .and_then(|sibling| redirect(sibling, value))
    {
        return Ok(new);
    }
    if has_new_form(transform, value) {
        return Ok(value.source.clone());
    }
    if let Some(new) = literal(value).and_then(|literal| transform.mapped(literal)) {
        return substitute::fill(new, None, resource);
    }
    if transform.negate
        && let Some(new) = without_negation(value)
    {
        return Ok(new);
    }

    let new = if transform.negate {
        format!("!{}", value.operand())
    } else if transform.list {
        format!("[{}]", value.source)
    } else if let (Some(template), false) = (&transform.template, is_null) {
        substitute::fill(template, Some(&without_start(transform, value)), resource)?
    } else {
        return choice(context, transform, value, resource);
    };
    Ok(keep_null(context, transform, value, resource, &new)?.unwrap_or(new))
}

/// Tells whether a value that stays in its place is written the old way.
pub fn is_old(context: &Context, entry: &Entry, transform: &Transform, value: &ParsedExpr) -> bool {
    if transform.only_text && is_quoted(value) {
        return true;
    }
    if shows_no_old_form(transform, entry.name(), value) {
        return false;
    }
    // A value of unknown type is taken for a string while no root's release takes anything else.
    !transform.only_text || is_text(context, value).unwrap_or_else(|| is_behind(context, entry))
}

/// Takes a value apart, if it is one attribute of one of a sibling's types.
pub fn attribute_read<'v>(sibling: &Sibling, value: &'v ParsedExpr) -> Option<AttributeRead<'v>> {
    let (ExpressionKind::Member(attribute), [instance]) =
        (&value.tree.kind, &value.tree.children[..])
    else {
        return None;
    };
    let address = instance.names();
    let ([kind, _] | ["data", kind, _]) = address[..] else {
        return None;
    };
    sibling
        .of
        .iter()
        .any(|own| own == kind)
        .then(|| AttributeRead {
            instance: value.source_of(instance),
            address: address.join("."),
            attribute,
        })
}

/// Makes a value read the sibling's new attribute, if it reads one of the old ones.
fn redirect(sibling: &Sibling, value: &ParsedExpr) -> Option<String> {
    let read = attribute_read(sibling, value)?;
    let is_old = sibling.from.iter().any(|old| old == read.attribute);
    is_old.then(|| format!("{}.{}", read.instance, sibling.to))
}

/// Returns the opposite of a boolean or of `!x`, which needs no new operator.
fn without_negation(value: &ParsedExpr) -> Option<String> {
    match (literal(value), &value.tree.kind) {
        (Some("true"), _) => Some("false".to_owned()),
        (Some("false"), _) => Some("true".to_owned()),
        (_, ExpressionKind::Operation(operator)) if operator == "!" => {
            Some(value.source.strip_prefix('!')?.trim_start().to_owned())
        }
        _ => None,
    }
}

/// Writes a `map` of both booleans as a conditional. Nothing else fits a value that gets this far.
fn choice(
    context: &Context,
    transform: &Transform,
    value: &ParsedExpr,
    resource: &HclBody,
) -> Result<String, String> {
    if let Some(Sibling { of, from, .. }) = &transform.sibling {
        return Err(format!(
            "Its value is not the `{}` of any `{}` in this module.",
            from.join("` or `"),
            of.join("` or `")
        ));
    }
    if value.tree.is_null() {
        return Ok(value.source.clone());
    }
    if literal(value).is_some() {
        return Err(format!("Nothing stands for the value {}.", value.source));
    }
    let (Some(yes), Some(no)) = (transform.mapped("true"), transform.mapped("false")) else {
        return Err("Its value is not a literal.".to_owned());
    };

    let yes = substitute::fill(yes, None, resource)?;
    let no = substitute::fill(no, None, resource)?;
    let choice = format!("{} ? {yes} : {no}", value.operand());
    let kept = keep_null(context, transform, value, resource, &format!("({choice})"))?;
    Ok(kept.unwrap_or(choice))
}

/// Puts a test for null before the new value. Returns `None` if the old one cannot be null.
fn keep_null(
    context: &Context,
    transform: &Transform,
    old: &ParsedExpr,
    resource: &HclBody,
    new: &str,
) -> Result<Option<String>, String> {
    if transform.required || nullness(context, old) == Chance::Never {
        return Ok(None);
    }
    let for_null = substitute::fill(transform.mapped("null").unwrap_or("null"), None, resource)?;
    Ok(Some(format!(
        "{} == null ? {for_null} : {new}",
        old.operand()
    )))
}

/// Returns the text that the template puts before the value, with its opening quote. Returns `None`
/// if there is none, or the template is no plain string.
fn template_start(transform: &Transform) -> Option<&str> {
    let (start, _) = transform.template.as_ref()?.split_once("${value}")?;
    (start.len() > 1).then_some(start)
}

/// Where a sibling has the new form, a value that comes from elsewhere may have that form already.
/// So it loses the template's start first.
fn without_start(transform: &Transform, value: &ParsedExpr) -> ParsedExpr {
    let (Some(sibling), Some(start)) = (&transform.sibling, template_start(transform)) else {
        return value.clone();
    };
    let is_surely_old = last_attribute(&value.tree).is_some_and(|name| sibling.from.contains(name));
    if is_surely_old || literal(value).is_some() {
        return value.clone();
    }
    ParsedExpr::or_unknown(&format!("trimprefix({}, {start}\")", value.source))
}

/// Tells whether the template would repeat what a value has: it starts in the same way, or reads
/// the sibling already.
fn has_new_form(transform: &Transform, value: &ParsedExpr) -> bool {
    if template_start(transform).is_some_and(|start| value.source.starts_with(start)) {
        return true;
    }
    let (Some(sibling), Some(_)) = (&transform.sibling, &transform.template) else {
        return false;
    };

    let mut names_a_sibling = false;
    for node in value.tree.descendants() {
        if let [kind, _] | ["data", kind, _] = node.names()[..] {
            names_a_sibling |= sibling.of.iter().any(|own| own == kind);
        }
    }
    let mut attributes = Vec::new();
    collect_attributes(&value.tree, &mut attributes);
    names_a_sibling
        && attributes.contains(&&sibling.to)
        && !sibling.from.iter().any(|old| attributes.contains(&old))
}

/// Tells whether a value that stays in its place needs no change, or shows no sign that it does.
fn shows_no_old_form(transform: &Transform, name: &str, value: &ParsedExpr) -> bool {
    if let Some(sibling) = &transform.sibling {
        if redirect(sibling, value).is_some() {
            return false;
        }
        if transform.template.is_none() || attribute_read(sibling, value).is_some() {
            return true;
        }
    }

    if let Some(template) = &transform.template {
        let start = substitute::before_value(template);
        let mut nodes = value.tree.descendants().into_iter();
        let has_start =
            start.len() > 1 && nodes.any(|node| value.source_of(node).starts_with(start));
        return value.tree.is_null() || is_copy_of(name, &value.tree) || has_start;
    }
    let is_mapped = literal(value)
        .and_then(|literal| transform.mapped(literal))
        .is_some();
    !transform.map.is_empty() && !is_mapped
}

/// Tells whether a value is the same argument of another resource, which has the form of its release.
fn is_copy_of(name: &str, value: &Expr) -> bool {
    let is_passed_in = matches!(value.names()[..], ["var" | "local" | "each" | "module", ..]);
    !is_passed_in && matches!(&value.kind, ExpressionKind::Member(last) if last == name)
}

/// Tells whether every root still runs a release that takes only the old form.
fn is_behind(context: &Context, entry: &Entry) -> bool {
    let previous = &context.provider.previous;
    let Some(minimum) = entry.minimum_release() else {
        return false;
    };
    !previous.is_empty() && count_before(previous, minimum) == previous.len()
}

/// Returns the attribute that a traversal ends with, also as the last argument of a call.
fn last_attribute(value: &Expr) -> Option<&String> {
    match &value.kind {
        ExpressionKind::Member(name) => Some(name),
        ExpressionKind::Call(_) => last_attribute(value.children.last()?),
        _ => None,
    }
}

/// Collects the attribute that each traversal in a value ends with.
fn collect_attributes<'e>(value: &'e Expr, attributes: &mut Vec<&'e String>) {
    if let ExpressionKind::Member(name) = &value.kind {
        attributes.push(name);
    }

    // The earlier steps of a traversal only lead to its end.
    let mut operand = value;
    while last_selector(operand).is_some() {
        operand = &operand.children[0];
    }
    for child in &operand.children {
        collect_attributes(child, attributes);
    }
}
