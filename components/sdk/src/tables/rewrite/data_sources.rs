//! In an id or a value, `data.TYPE.*` stands for a data source of that type with no arguments.

use super::Rewrite;
use crate::tables::context::is_json;
use crate::{Block, Edit, Expr, ExpressionKind, ParsedExpr, Span};

/// Gives each such data source its name. One is declared if the module has none.
pub fn name_data_sources(rewrite: &mut Rewrite, source: &str) -> String {
    if !source.contains("data.") {
        return source.to_owned();
    }

    let parsed = ParsedExpr::or_unknown(source);
    let mut names = Vec::new();
    for node in parsed.tree.descendants() {
        if let Some((kind, star)) = starred_type(node) {
            names.push((star, find_or_declare(rewrite, kind)));
        }
    }

    names.sort_by_key(|(star, _)| star.start);
    let mut named = source.to_owned();
    for (star, name) in names.into_iter().rev() {
        named.replace_range(star.range(), &format!(".{name}"));
    }
    named
}

/// Returns the type and the span of the `.*`, if a node is `data.TYPE.*`.
fn starred_type(node: &Expr) -> Option<(&str, Span)> {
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

/// Returns the name of a data source with no arguments, and with the block's provider configuration.
fn find_or_declare(rewrite: &mut Rewrite, kind: &str) -> String {
    let blocks = &rewrite.context.blocks;
    let provider = provider_of(rewrite.block);
    let mut taken = Vec::new();
    for block in blocks
        .iter()
        .filter(|own| own.kind == "data" && own.label(0) == kind)
    {
        let has_no_arguments = block.attributes.iter().all(|own| own.name == "provider");
        if has_no_arguments && provider_of(block) == provider {
            return block.label(1).to_owned();
        }
        taken.push(block.label(1));
    }

    let alias = provider.and_then(|provider| provider.split_once('.'));
    let mut name = alias.map_or("current", |(_, alias)| alias).to_owned();
    while taken.contains(&name.as_str()) {
        name += "_2";
    }

    // Every patch of the module adds it at the same place, where the host counts it once.
    let first = blocks
        .iter()
        .find(|own| own.kind == "resource" && !is_json(own));
    let first = first.unwrap_or(rewrite.block);
    let end = Span {
        start: first.span.end,
        ..first.span
    };
    let body = provider.map_or(String::new(), |provider| {
        format!("\n  provider = {provider}\n")
    });
    let declaration = format!("\n\ndata \"{kind}\" \"{name}\" {{{body}}}");
    rewrite
        .declarations
        .push(Edit::replace(first.at(end), declaration));
    name
}

fn provider_of(block: &Block) -> Option<&str> {
    Some(&block.attribute("provider")?.source)
}
