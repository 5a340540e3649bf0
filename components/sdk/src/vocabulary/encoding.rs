//! Whether a string is base64, as far as the code shows.

use super::origins::{Scope, Step, trace, tree_of};
use crate::{Attribute, Block, Directory, Expr, ExpressionKind};

/// Of several values, the greatest counts.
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
const GIVE_TEXT: [&str; 5] = [
    "base64decode",
    "base64gunzip",
    "jsonencode",
    "textdecodebase64",
    "yamlencode",
];
/// Their `rendered` is base64 unless they say otherwise.
const CLOUD_INIT: [&str; 2] = ["cloudinit_config", "template_cloudinit_config"];
/// How many calls and data sources may lie between an argument and what makes its value.
const DEEPEST: usize = 8;

pub fn of_argument(directory: &Directory, block: &Block, attribute: &Attribute) -> Encoding {
    argument(directory, block, attribute, 0)
}

/// The encoding of what the argument's outermost `base64encode` is given.
pub fn before_encoding(directory: &Directory, block: &Block, attribute: &Attribute) -> Encoding {
    let scope = Scope {
        directory: Some(directory),
        holder: Some(block),
    };
    let of_value = |value: &Expr| {
        let call = match (&value.kind, &value.children[..]) {
            (ExpressionKind::Template, [only]) => only,
            _ => value,
        };
        if call.calls("base64encode") {
            of_all(&call.children, &[], scope, 0)
        } else {
            Encoding::Unknown
        }
    };
    tree_of(directory, block, attribute)
        .iter()
        .map(of_value)
        .max()
        .unwrap_or(Encoding::Unknown)
}

fn argument(directory: &Directory, block: &Block, attribute: &Attribute, depth: usize) -> Encoding {
    // The host leaves out the branches that no caller takes, but blanks most of what is no constant.
    match of_all(
        &directory.values_of(&attribute.source),
        &[],
        Scope {
            directory: None,
            holder: None,
        },
        depth,
    ) {
        Encoding::Unknown => {
            let scope = Scope {
                directory: Some(directory),
                holder: Some(block),
            };
            of_all(&tree_of(directory, block, attribute), &[], scope, depth)
        }
        known => known,
    }
}

fn of_all(values: &[Expr], steps: &[Step], scope: Scope, depth: usize) -> Encoding {
    let mut greatest = Encoding::Text;
    for value in values {
        trace(value, steps, scope, &mut |origin| {
            let origin = origin.filter(|_| depth < DEEPEST);
            greatest = greatest.max(origin.map_or(Encoding::Unknown, |(expr, scope)| {
                of_origin(expr, scope, depth + 1)
            }));
        });
    }
    greatest
}

fn of_origin(expr: &Expr, scope: Scope, depth: usize) -> Encoding {
    match &expr.kind {
        ExpressionKind::Null => Encoding::Text,
        ExpressionKind::Text(text) if is_base64(text) => Encoding::Base64,
        ExpressionKind::Text(_) => Encoding::Text,
        ExpressionKind::Template
            if expr
                .children
                .iter()
                .filter_map(Expr::text)
                .any(rules_out_base64) =>
        {
            Encoding::Text
        }
        ExpressionKind::Template => of_all(&expr.children, &[], scope, depth),
        ExpressionKind::Call(name) => of_call(name, &expr.children, scope, depth),
        _ => scope
            .directory
            .and_then(|it| of_attribute(&expr.names(), it, depth))
            .unwrap_or(Encoding::Unknown),
    }
}

fn of_call(name: &str, arguments: &[Expr], scope: Scope, depth: usize) -> Encoding {
    let first = arguments.first().and_then(Expr::text);
    match (name, arguments) {
        _ if ENCODERS.contains(&name) => Encoding::Base64,
        _ if GIVE_TEXT.contains(&name) => Encoding::Text,
        ("file" | "templatefile", [path, ..]) => {
            let end = path
                .children
                .last()
                .unwrap_or(path)
                .text()
                .unwrap_or_default();
            if end.ends_with(".b64") || end.ends_with(".base64") {
                Encoding::Base64
            } else {
                Encoding::Text
            }
        }
        ("join", [_, lists @ ..]) if first == Some("") => of_all(lists, &[Step::Any], scope, depth),
        ("join", _) if first.is_some() => Encoding::Text,
        ("format", _) if first.is_some_and(|format| rules_out_base64(&format.replace('%', ""))) => {
            Encoding::Text
        }
        ("format", [_, values @ ..]) if first.is_some() => of_all(values, &[], scope, depth),
        ("replace" | "templatestring", [_, ..]) => of_all(&arguments[..1], &[], scope, depth),
        _ => Encoding::Unknown,
    }
}

/// `names` are those of a reference to a resource or a data source.
fn of_attribute(names: &[&str], directory: &Directory, depth: usize) -> Option<Encoding> {
    let (attribute, address) = names.split_last()?;
    if attribute.contains("base64") {
        return Some(Encoding::Base64);
    }
    let block = directory
        .find(&["resource", "data"], None)
        .into_iter()
        .find(|it| it.address() == address.join("."))?;
    match (block.label(0), *attribute) {
        (kind, "rendered") if CLOUD_INIT.contains(&kind) => {
            let encodes = |value: &Expr| match value.boolean() {
                Some(false) => Encoding::Text,
                None if !value.is_null() => Encoding::Unknown,
                _ => Encoding::Base64,
            };
            directory
                .values(&block, "base64_encode")
                .iter()
                .map(encodes)
                .max()
        }
        ("template_file", "rendered") => Some(argument(
            directory,
            &block,
            block.attribute("template")?,
            depth,
        )),
        _ => None,
    }
}

/// Whether a part of a string holds what base64 never does.
fn rules_out_base64(part: &str) -> bool {
    part.contains(|it: char| !it.is_ascii_alphanumeric() && !"+/=\r\n".contains(it))
}

/// As Go's decoder sees it, which skips line breaks.
fn is_base64(text: &str) -> bool {
    let code = text.replace(['\r', '\n'], "");
    let digits = code.trim_end_matches('=');
    let is_whole = code.len().is_multiple_of(4) && code.len() - digits.len() <= 2;
    is_whole && !digits.is_empty() && !digits.contains('=') && !rules_out_base64(digits)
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
