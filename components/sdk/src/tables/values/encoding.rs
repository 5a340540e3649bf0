//! Infers whether a string expression is base64-encoded.
//!
//! A `decode` entry needs this for an argument that no longer accepts base64. The value is traced
//! to its *origins*, the expressions that produce it, and each is classified:
//!
//! ```text
//! filebase64("init.sh")   Base64
//! "#!/bin/sh"             Text
//! data.http.init.body     Unknown
//! ```

use super::origins::{Scope, Selector, trees_of, visit_origins};
use crate::{Attribute, Block, Directory, Expr, ExpressionKind};

/// The inferred encoding of a string. Several possible values are combined by taking the maximum.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Encoding {
    Text,
    Unknown,
    Base64,
}

const ENCODERS: [&str; 4] = [
    "base64encode",
    "base64gzip",
    "filebase64",
    "textencodebase64",
];
/// The functions that return plain text.
const TEXT_FUNCTIONS: [&str; 5] = [
    "base64decode",
    "base64gunzip",
    "jsonencode",
    "textdecodebase64",
    "yamlencode",
];
/// The types whose `rendered` attribute is base64, unless `base64_encode` is false.
const CLOUD_INIT: [&str; 2] = ["cloudinit_config", "template_cloudinit_config"];
/// The maximum number of nested calls and data sources to follow from an argument.
const MAX_DEPTH: usize = 8;

/// Returns the encoding of an argument's value.
pub fn of_argument(directory: &Directory, block: &Block, argument: &Attribute) -> Encoding {
    of_nested_argument(directory, block, argument, 0)
}

/// Returns the encoding of the value passed to an argument's outermost `base64encode` call.
pub fn before_encoding(directory: &Directory, block: &Block, argument: &Attribute) -> Encoding {
    let mut encodings = Vec::new();
    for value in trees_of(directory, block, argument) {
        let call = match (&value.kind, &value.children[..]) {
            // Look through a string that is one interpolation, as in `"${base64encode(x)}"`.
            (ExpressionKind::Template, [only]) => only,
            _ => &value,
        };
        if call.calls("base64encode") {
            encodings.push(of_values(
                &call.children,
                &[],
                Scope::in_block(directory, block),
                0,
            ));
        } else {
            encodings.push(Encoding::Unknown);
        }
    }
    encodings.into_iter().max().unwrap_or(Encoding::Unknown)
}

fn of_nested_argument(
    directory: &Directory,
    block: &Block,
    argument: &Attribute,
    depth: usize,
) -> Encoding {
    // Try the evaluated value first, since it omits branches that no caller takes. It also loses
    // most non-constant parts, so fall back to the source expression.
    let resolved = directory.values_of(&argument.source);
    let encoding = of_values(&resolved, &[], Scope::default(), depth);
    if encoding != Encoding::Unknown {
        return encoding;
    }
    let source_trees = trees_of(directory, block, argument);
    of_values(&source_trees, &[], Scope::in_block(directory, block), depth)
}

/// Returns the maximum encoding among the origins of the values at `path` within `values`.
fn of_values(values: &[Expr], path: &[Selector], scope: Scope, depth: usize) -> Encoding {
    let mut greatest = Encoding::Text;
    for value in values {
        visit_origins(value, path, scope, &mut |origin| {
            greatest = greatest.max(match origin {
                Some((expr, scope)) if depth < MAX_DEPTH => of_origin(expr, scope, depth + 1),
                _ => Encoding::Unknown,
            });
        });
    }
    greatest
}

fn of_origin(expr: &Expr, scope: Scope, depth: usize) -> Encoding {
    let mut literal_parts = expr.children.iter().filter_map(Expr::text);
    match (&expr.kind, scope.directory) {
        (ExpressionKind::Text(text), _) if is_base64(text) => Encoding::Base64,
        (ExpressionKind::Text(_) | ExpressionKind::Null, _) => Encoding::Text,
        (ExpressionKind::Template, _) if literal_parts.any(rules_out_base64) => Encoding::Text,
        (ExpressionKind::Template, _) => of_values(&expr.children, &[], scope, depth),
        (ExpressionKind::Call(name), _) => of_call(name, &expr.children, scope, depth),
        (_, Some(directory)) => {
            of_attribute(&expr.names(), directory, depth).unwrap_or(Encoding::Unknown)
        }
        (_, None) => Encoding::Unknown,
    }
}

/// Returns the encoding of a function's result, given its name and arguments.
fn of_call(name: &str, arguments: &[Expr], scope: Scope, depth: usize) -> Encoding {
    let Some((first, others)) = arguments.split_first() else {
        return Encoding::Unknown;
    };
    // The second element is the first argument if it is a literal: the separator of `join`, or the
    // format string of `format`.
    match (name, first.text()) {
        _ if ENCODERS.contains(&name) => Encoding::Base64,
        _ if TEXT_FUNCTIONS.contains(&name) => Encoding::Text,
        ("file" | "templatefile", _) => {
            let end = end_of_path(first);
            let is_encoded = end.ends_with(".b64") || end.ends_with(".base64");
            if is_encoded {
                Encoding::Base64
            } else {
                Encoding::Text
            }
        }
        ("join", Some("")) => of_values(others, &[Selector::Any], scope, depth),
        ("join", Some(_)) => Encoding::Text,
        // Leave out the `%` of verbs such as `%s`, which does not reach the result.
        ("format", Some(format)) if rules_out_base64(&format.replace('%', "")) => Encoding::Text,
        ("format", Some(_)) => of_values(others, &[], scope, depth),
        // The result is an edited copy of the first argument.
        ("replace" | "templatestring", _) => of_values(&arguments[..1], &[], scope, depth),
        _ => Encoding::Unknown,
    }
}

/// Returns the literal text that a path ends with, as `/init.sh` in `"${path.module}/init.sh"`.
pub fn end_of_path(path: &Expr) -> &str {
    path.children
        .last()
        .unwrap_or(path)
        .text()
        .unwrap_or_default()
}

/// Returns the encoding of an attribute of a resource or data source, if it can be inferred.
/// `names` are the parts of the reference, such as `data.template_file.init.rendered`.
fn of_attribute(names: &[&str], directory: &Directory, depth: usize) -> Option<Encoding> {
    let (attribute, address) = names.split_last()?;
    if attribute.contains("base64") {
        return Some(Encoding::Base64);
    }
    if *attribute != "rendered" {
        return None;
    }

    let address = address.join(".");
    let block = directory
        .find(&["resource", "data"], None)
        .into_iter()
        .find(|block| block.address() == address)?;
    if CLOUD_INIT.contains(&block.resource_type()) {
        let switches = directory.values(&block, "base64_encode");
        return switches.iter().map(of_base64_switch).max();
    }
    if block.resource_type() != "template_file" {
        return None;
    }
    Some(of_nested_argument(
        directory,
        &block,
        block.attribute("template")?,
        depth,
    ))
}

/// Returns the encoding selected by a `base64_encode` argument, which defaults to true.
fn of_base64_switch(value: &Expr) -> Encoding {
    match value.boolean() {
        Some(false) => Encoding::Text,
        None if !value.is_null() => Encoding::Unknown,
        // The switch is true, or is null and so takes its default.
        _ => Encoding::Base64,
    }
}

/// Returns whether `part` contains a character that cannot occur in base64.
fn rules_out_base64(part: &str) -> bool {
    part.contains(|character: char| {
        !character.is_ascii_alphanumeric() && !"+/=\r\n".contains(character)
    })
}

/// Returns whether Go's base64 decoder, which providers use, accepts `text`. It skips line breaks.
fn is_base64(text: &str) -> bool {
    let code = text.replace(['\r', '\n'], "");
    let digits = code.trim_end_matches('=');
    // Base64 comes in groups of four characters, with at most two `=` as padding.
    let has_valid_length = code.len().is_multiple_of(4) && code.len() - digits.len() <= 2;
    has_valid_length && !digits.is_empty() && !digits.contains('=') && !rules_out_base64(digits)
}

#[cfg(test)]
mod tests {
    use super::is_base64;

    #[test]
    fn a_literal_is_base64_if_it_decodes() {
        assert!(
            ["IyEvYmluL3No", "aGk=", "aGVs\nbG8=\n", "prod"]
                .into_iter()
                .all(is_base64)
        );
        assert!(
            !["", "\n", "hello", "#!/bin/sh\nls", "a=b=", "a==="]
                .into_iter()
                .any(is_base64)
        );
    }
}
