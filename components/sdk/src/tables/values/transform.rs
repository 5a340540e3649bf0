//! Applies the transform of a `move` entry to an argument's value.
//!
//! There are five transforms. Unless the old value cannot be null, a computed result is guarded so
//! that null stays null.
//!
//! ```text
//! map       true         ->  "Enabled"      (looked up in the entry's map)
//! negate    var.off      ->  !var.off
//! list      var.id       ->  [var.id]
//! sibling   pool.a.name  ->  pool.a.id      (another attribute of the same resource)
//! template  "a"          ->  "pools/a"      (with "pools/${value}")
//! ```

use super::origins::last_selector;
use super::properties::{Chance, is_quoted, is_text, nullness};
use super::{literal, substitute};
use crate::tables::context::Context;
use crate::tables::entry::{Entry, Sibling, Transform};
use crate::tables::timing::count_before;
use crate::{Expr, ExpressionKind, HclBody, ParsedExpr};

/// A reference to one attribute of one resource instance, such as `pool.a[0].name`.
pub struct AttributeRead<'v> {
    /// The instance's source text, such as `pool.a[0]`.
    pub instance: &'v str,
    /// The resource's address without a key, such as `pool.a`.
    pub address: String,
    attribute: &'v str,
}

/// Returns the transformed value, or a message that explains why it cannot be transformed.
/// `resource` is the body that `self` refers to.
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
    // A heredoc must end on a line of its own, so text cannot simply be put after it.
    if value.source.starts_with("<<") {
        return Err("Its value is a heredoc.".to_owned());
    }

    // Try the rewrites that need no null guard first: a sibling attribute, a value that is already
    // migrated, a mapped literal and a plain negation.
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
        && let Some(new) = negate_without_operator(value)
    {
        return Ok(new);
    }

    // Otherwise compute the new value from the old expression.
    let new = if transform.negate {
        format!("!{}", value.operand())
    } else if transform.list {
        format!("[{}]", value.source)
    } else if let (Some(template), false) = (&transform.template, is_null) {
        substitute::fill(
            template,
            Some(&trim_template_prefix(transform, value)),
            resource,
        )?
    } else {
        return map_to_conditional(context, transform, value, resource);
    };
    Ok(add_null_guard(context, transform, value, resource, &new)?.unwrap_or(new))
}

/// Returns whether a value still has the old form, for a `move` that keeps the argument's path.
pub fn still_has_old_form(
    context: &Context,
    entry: &Entry,
    transform: &Transform,
    value: &ParsedExpr,
) -> bool {
    if transform.only_text && is_quoted(value) {
        return true;
    }
    if shows_no_old_form(transform, entry.name(), value) {
        return false;
    }
    // Assume that a value of unknown type is a string if every root's release accepts only strings.
    !transform.only_text
        || is_text(context, value).unwrap_or_else(|| all_roots_need_old_form(context, entry))
}

/// Splits `value` into its parts, if it reads one attribute of a type listed in `sibling.of`.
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
        .any(|sibling_type| sibling_type == kind)
        .then(|| AttributeRead {
            instance: value.source_of(instance),
            address: address.join("."),
            attribute,
        })
}

/// Rewrites a read of one of the sibling's old attributes to read the new attribute.
fn redirect(sibling: &Sibling, value: &ParsedExpr) -> Option<String> {
    let read = attribute_read(sibling, value)?;
    let still_has_old_form = sibling.from.iter().any(|old| old == read.attribute);
    still_has_old_form.then(|| format!("{}.{}", read.instance, sibling.to))
}

/// Negates a boolean literal or `!x` without adding an operator. Returns `None` for other values.
fn negate_without_operator(value: &ParsedExpr) -> Option<String> {
    match (literal(value), &value.tree.kind) {
        (Some("true"), _) => Some("false".to_owned()),
        (Some("false"), _) => Some("true".to_owned()),
        (_, ExpressionKind::Operation(operator)) if operator == "!" => {
            Some(value.source.strip_prefix('!')?.trim_start().to_owned())
        }
        _ => None,
    }
}

/// Converts a `map` of both booleans into a conditional, such as `var.on ? "Enabled" : "Disabled"`.
///
/// This is the last resort of [`apply`], so any other non-null value results in an error.
fn map_to_conditional(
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
    let guarded = add_null_guard(context, transform, value, resource, &format!("({choice})"))?;
    Ok(guarded.unwrap_or(choice))
}

/// Guards `new` with a null check: `old == null ? null : new`. Returns `None` if `old` cannot be
/// null.
fn add_null_guard(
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
fn template_prefix(transform: &Transform) -> Option<&str> {
    let (start, _) = transform.template.as_ref()?.split_once("${value}")?;
    // `start` includes the opening quote, so a length of 1 means that there is no prefix.
    (start.len() > 1).then_some(start)
}

/// Wraps a value in `trimprefix` to remove the prefix that the template will add.
///
/// If a sibling attribute has the new form, a value from elsewhere may already have it too, and
/// would get the prefix twice. Literals and reads of an old attribute are returned unchanged.
fn trim_template_prefix(transform: &Transform, value: &ParsedExpr) -> ParsedExpr {
    let (Some(sibling), Some(start)) = (&transform.sibling, template_prefix(transform)) else {
        return value.clone();
    };
    let is_surely_old = last_attribute(&value.tree).is_some_and(|name| sibling.from.contains(name));
    if is_surely_old || literal(value).is_some() {
        return value.clone();
    }
    // `start` has its opening quote already, so only the closing one is added.
    ParsedExpr::or_unknown(&format!("trimprefix({}, {start}\")", value.source))
}

/// Returns whether a value already has the form that the template produces: it starts with the
/// template's prefix, or reads the sibling's new attribute.
fn has_new_form(transform: &Transform, value: &ParsedExpr) -> bool {
    if template_prefix(transform).is_some_and(|start| value.source.starts_with(start)) {
        return true;
    }
    let (Some(sibling), Some(_)) = (&transform.sibling, &transform.template) else {
        return false;
    };

    let mut names_a_sibling = false;
    for node in value.tree.descendants() {
        if let [kind, _] | ["data", kind, _] = node.names()[..] {
            names_a_sibling |= sibling.of.iter().any(|sibling_type| sibling_type == kind);
        }
    }
    let mut attributes = Vec::new();
    collect_attributes(&value.tree, &mut attributes);
    names_a_sibling
        && attributes.contains(&&sibling.to)
        && !sibling.from.iter().any(|old| attributes.contains(&old))
}

/// Returns whether a value that keeps its path is already migrated, or shows no sign of the old
/// form.
fn shows_no_old_form(transform: &Transform, name: &str, value: &ParsedExpr) -> bool {
    if let Some(sibling) = &transform.sibling {
        if redirect(sibling, value).is_some() {
            return false;
        }
        // With no template, only a read of an old attribute can be rewritten. A read of any other
        // attribute of the sibling is taken to be intended.
        if transform.template.is_none() || attribute_read(sibling, value).is_some() {
            return true;
        }
    }

    if let Some(template) = &transform.template {
        let start = substitute::text_before_value(template);
        // A `start` of one character is only the opening quote, which any string would match.
        let has_start = start.len() > 1
            && value
                .tree
                .descendants()
                .into_iter()
                .any(|node| value.source_of(node).starts_with(start));
        return value.tree.is_null() || is_copy_of(name, &value.tree) || has_start;
    }
    let is_mapped = literal(value)
        .and_then(|literal| transform.mapped(literal))
        .is_some();
    !transform.map.is_empty() && !is_mapped
}

/// Returns whether a value reads the attribute `name` of another resource. The provider returns
/// that in the form of its own release, so it needs no change.
fn is_copy_of(name: &str, value: &Expr) -> bool {
    let is_passed_in = matches!(value.names()[..], ["var" | "local" | "each" | "module", ..]);
    !is_passed_in && matches!(&value.kind, ExpressionKind::Member(last) if last == name)
}

/// Returns whether every root module still runs a release that accepts only the old form.
fn all_roots_need_old_form(context: &Context, entry: &Entry) -> bool {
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

    // Skip the earlier steps of the traversal, since only its last attribute matters.
    let mut operand = value;
    while last_selector(operand).is_some() {
        // The first child of a member, an index or a splat is its operand.
        operand = &operand.children[0];
    }
    for child in &operand.children {
        collect_attributes(child, attributes);
    }
}
