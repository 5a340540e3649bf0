//! Resolves the `data.TYPE.*` placeholder, which a table can use in an import id or a value.
//!
//! The placeholder refers to a data source of that type with no arguments. `ensure`, `extract` and
//! `retype` call this module to replace it with a real address.

use super::Rewrite;
use crate::tables::context::is_json;
use crate::{Block, Edit, Expr, ExpressionKind, ParsedExpr, Span};

/// Replaces each `data.TYPE.*` in `source` with the address of a data source.
///
/// Declares the data source if the module has no suitable one.
///
/// ```text
/// data.aws_region.*.name  ->  data.aws_region.current.name
/// ```
pub fn name_data_sources(rewrite: &mut Rewrite, source: &str) -> String {
    if !source.contains("data.") {
        return source.to_owned();
    }

    let parsed = ParsedExpr::or_unknown(source);
    let mut names = Vec::new();
    for node in parsed.tree.descendants() {
        if let Some((kind, star)) = match_placeholder(node) {
            names.push((star, find_or_declare(rewrite, kind)));
        }
    }

    names.sort_by_key(|(star, _)| star.start);
    let mut resolved_source = source.to_owned();
    // Replace from the end backwards, so that the remaining spans stay valid.
    for (star, name) in names.into_iter().rev() {
        resolved_source.replace_range(star.range(), &format!(".{name}"));
    }
    resolved_source
}

/// Returns the type and the span of the `.*`, if a node is `data.TYPE.*`.
fn match_placeholder(node: &Expr) -> Option<(&str, Span)> {
    let (ExpressionKind::Splat, [operand]) = (&node.kind, &node.children[..]) else {
        return None;
    };
    let ["data", kind] = operand.names()[..] else {
        return None;
    };
    Some((
        kind,
        Span {
            start: operand.span.end,
            end: node.span.end,
        },
    ))
}

/// Returns the name of a data source of type `kind` that has no arguments and uses the same
/// provider configuration as the block.
///
/// If there is none, declares one, named after the provider alias or else `current`.
fn find_or_declare(rewrite: &mut Rewrite, kind: &str) -> String {
    let blocks = &rewrite.context.blocks;
    let provider = provider_of(rewrite.block);
    let mut used_names = Vec::new();
    for block in blocks
        .iter()
        .filter(|block| block.is_data_source() && block.resource_type() == kind)
    {
        let has_no_arguments = block
            .attributes
            .iter()
            .all(|argument| argument.name == "provider");
        if has_no_arguments && provider_of(block) == provider {
            return block.name().to_owned();
        }
        used_names.push(block.name());
    }

    // In `provider = aws.east`, the alias is `east`.
    let alias = provider.and_then(|provider| provider.split_once('.'));
    let mut name = alias.map_or("current", |(_, alias)| alias).to_owned();
    while used_names.contains(&name.as_str()) {
        name += "_2";
    }

    // Insert the declaration after the module's first resource. Every patch that needs it then
    // makes an identical edit, which the host applies only once.
    let first_resource = blocks
        .iter()
        .find(|block| block.kind == "resource" && !is_json(block));
    let first_resource = first_resource.unwrap_or(rewrite.block);
    let end = Span {
        start: first_resource.span.end,
        ..first_resource.span
    };
    let body = provider.map_or(String::new(), |provider| {
        format!("\n  provider = {provider}\n")
    });
    let declaration = format!("\n\ndata \"{kind}\" \"{name}\" {{{body}}}");
    rewrite
        .declarations
        .push(Edit::replace(first_resource.at(end), declaration));
    name
}

fn provider_of(block: &Block) -> Option<&str> {
    Some(&block.attribute("provider")?.source)
}
