//! Finds a bare map key with a dot in it. 0.11 took it for text, and later releases take it for a
//! reference.
//!
//! ```hcl
//! labels = {
//!   app.kubernetes.io/name = "web"  # becomes "app.kubernetes.io/name"
//! }
//! ```

use std::cell::LazyCell;
use std::collections::BTreeSet;

use regraft_sdk::{Directory, Span};

use crate::legacy::key_value::entries;
use crate::legacy::module::{Member, Module};
use crate::legacy::proposal::Proposal;
use crate::legacy::source::starts_like_identifier;
use crate::support::hcl::{is_identifier_char, local_address};

pub const ID: &str = "terraform/dotted-key";
pub const PAGE: &str = include_str!("dotted_key.md");

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<Proposal<'a>>) {
    let declared = LazyCell::new(|| list_declared(module.directory));

    for node in &module.nodes {
        let member = &node.member;
        // The keys of `providers` are references, and right as they are.
        if member.is(&["module"], "providers") || member.is(&["variable"], "type") {
            continue;
        }

        for entry in entries(member.source, node.expr) {
            let at = entry.name_span();
            let key = member.source.slice(at);
            if !is_dotted(key) {
                continue;
            }

            // A variable's default cannot refer to anything.
            let may_be_reference = !member.is(&["variable"], "default")
                && refers_to_something(module, member, key, &declared);
            let mut proposal = if may_be_reference {
                ambiguous_key(member, at, key)
            } else {
                quote_key(member, at, key)
            };
            proposal.suits_any_version = true;
            proposals.push(proposal);
        }
    }
}

/// Returns whether the text of a file has a dotted word at the start of an entry, before a `=` or
/// a `:`. This is much cheaper than reading its syntax tree.
pub(super) fn may_occur(text: &str) -> bool {
    let bytes = text.as_bytes();
    for (offset, _) in text.match_indices('=').chain(text.match_indices(':')) {
        let is_separator = !matches!(bytes.get(offset + 1), None | Some(b'='));
        if is_separator && ends_with_dotted_key(bytes[..offset].trim_ascii_end()) {
            return true;
        }
    }
    false
}

fn ends_with_dotted_key(text: &[u8]) -> bool {
    let length = text
        .iter()
        .rev()
        .take_while(|byte| is_key_byte(**byte))
        .count();
    let (before, key) = text.split_at(text.len() - length);
    if !key.contains(&b'.') {
        return false;
    }

    // An entry starts after a line break, a brace, a comma, or the `*/` of a comment.
    let previous = before.iter().rfind(|byte| !matches!(byte, b' ' | b'\t'));
    matches!(previous, Some(b'\n' | b'{' | b',' | b'/'))
}

fn is_dotted(key: &str) -> bool {
    key.contains('.') && key.bytes().all(is_key_byte) && starts_like_identifier(key)
}

fn is_key_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_-./".contains(&byte)
}

/// Lists the addresses that the files which parse declare, JSON included. [`Module`] knows those of
/// the other files.
fn list_declared(directory: &Directory) -> BTreeSet<String> {
    let kinds = [
        "resource",
        "data",
        "ephemeral",
        "module",
        "variable",
        "locals",
    ];

    let mut addresses = Vec::new();
    for block in directory.find(&kinds, None) {
        match block.kind.as_str() {
            "locals" => {
                for local in &block.attributes {
                    addresses.push(format!("local.{}", local.name));
                }
            }
            "variable" => addresses.push(format!("var.{}", block.label(0))),
            "ephemeral" => addresses.push(format!("ephemeral.{}", block.address())),
            _ => addresses.push(local_address(&block)),
        }
    }
    addresses.into_iter().collect()
}

/// Returns whether a key, read as a reference, names something that exists.
fn refers_to_something(
    module: &Module,
    member: &Member,
    key: &str,
    declared: &BTreeSet<String>,
) -> bool {
    let names: Vec<&str> = key.split(['.', '/']).collect();

    let mut addresses = Vec::new();
    match names[..] {
        ["each", "key" | "value", ..] | ["count", "index"] | ["self", ..] => return true,
        ["path", "module" | "root" | "cwd"] | ["terraform", "workspace" | "env"] => return true,
        [first, ..] if is_loop_symbol(member, first) => return true,
        ["output" | "provider", ..] => return false,
        ["resource", kind, name, ..] => addresses.push(format!("{kind}.{name}")),
        _ => {}
    }

    // An address has two names, or three as in `data.type.name`.
    for length in 2..=names.len().min(3) {
        addresses.push(names[..length].join("."));
    }
    addresses
        .iter()
        .any(|address| declared.contains(address) || module.declaration(address).is_some())
}

/// Returns whether a `for` or a `dynamic` block in the same top-level block binds this name.
fn is_loop_symbol(member: &Member, name: &str) -> bool {
    let text = member.source.slice(member.top_level.span());
    let words: Vec<&str> = text
        .split(|c| !is_identifier_char(c))
        .filter(|word| !word.is_empty())
        .collect();

    words.windows(4).any(|window| binds(window, name))
}

fn binds(words: &[&str], name: &str) -> bool {
    match *words {
        ["for", key, value, "in"] => key == name || value == name,
        ["for", symbol, "in", _] | ["dynamic" | "iterator", symbol, ..] => symbol == name,
        _ => false,
    }
}

fn ambiguous_key<'a>(member: &Member<'a>, at: Span, key: &str) -> Proposal<'a> {
    let message = format!("The key `{key}` was text in 0.11, and now is an ambiguous reference");
    let advice = format!("Write `\"{key}\"` to keep the text, or `({key})` to use the value.");
    member.error(ID, at, message).manual(advice)
}

fn quote_key<'a>(member: &Member<'a>, at: Span, key: &str) -> Proposal<'a> {
    let message = format!("The key `{key}` is read as a reference, and refers to nothing");
    member
        .error(ID, at, message)
        .replacing(at, format!("\"{key}\""))
}
