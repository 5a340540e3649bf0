//! Finds unquoted map keys that contain a dot. 0.11 parsed such a key as a string, and later
//! releases parse it as a reference. The patch quotes the key, unless it could be a valid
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
use crate::legacy::proposal::UpgradeProposal;
use crate::legacy::source::starts_like_identifier;
use crate::support::hcl::{is_identifier_char, local_address};

pub const ID: &str = "terraform/dotted-key";
pub const PAGE: &str = include_str!("dotted_key.md");

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    let declared_addresses = LazyCell::new(|| collect_declared_addresses(module.directory));

    for node in &module.nodes {
        let member = &node.member;
        // The keys of `providers` are references, and `type` is not a value, so skip both.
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
                && refers_to_something(module, member, key, &declared_addresses);
            let mut proposal = if may_be_reference {
                report_ambiguous_key(member, at, key)
            } else {
                quote_key(member, at, key)
            };
            proposal.suits_any_version = true;
            proposals.push(proposal);
        }
    }
}

/// Returns whether a file may contain a dotted key before an `=` or a `:`.
///
/// This text scan is much cheaper than building the syntax tree.
pub(super) fn may_occur(text: &str) -> bool {
    let bytes = text.as_bytes();
    for (offset, _) in text.match_indices('=').chain(text.match_indices(':')) {
        // Skip the first character of `==`.
        let is_separator = !matches!(bytes.get(offset + 1), None | Some(b'='));
        if is_separator && ends_with_dotted_key(bytes[..offset].trim_ascii_end()) {
            return true;
        }
    }
    false
}

/// Returns whether `text` ends with a dotted word at a position where a map entry can start.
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

/// Returns whether a byte can be part of an unquoted key such as `app.kubernetes.io/name`.
fn is_key_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_-./".contains(&byte)
}

/// Returns the addresses declared in all files that the current grammar parses, including JSON.
///
/// Declarations in the remaining files are looked up in the [`Module`].
fn collect_declared_addresses(directory: &Directory) -> BTreeSet<String> {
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

/// Returns whether a key, parsed as a reference, refers to something that exists.
fn refers_to_something(
    module: &Module,
    member: &Member,
    key: &str,
    declared_addresses: &BTreeSet<String>,
) -> bool {
    // Split at `/` too, since `var.a/b` parses as a division that starts with `var.a`.
    let names: Vec<&str> = key.split(['.', '/']).collect();

    let mut addresses = Vec::new();
    // Handle built-in objects and loop variables, which have no declaration. Outputs and providers
    // are declared, but cannot be referenced.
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
    addresses.iter().any(|address| {
        declared_addresses.contains(address) || module.declaration(address).is_some()
    })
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

/// Returns whether four consecutive words declare `name`, as in `for key, name in` or
/// `dynamic "name"`.
fn binds(words: &[&str], name: &str) -> bool {
    match *words {
        ["for", key, value, "in"] => key == name || value == name,
        // `iterator = name` renames the variable of a `dynamic` block.
        ["for", symbol, "in", _] | ["dynamic" | "iterator", symbol, ..] => symbol == name,
        _ => false,
    }
}

fn report_ambiguous_key<'a>(member: &Member<'a>, at: Span, key: &str) -> UpgradeProposal<'a> {
    let message = format!("The key `{key}` was text in 0.11, and now is an ambiguous reference");
    let advice = format!("Write `\"{key}\"` to keep the text, or `({key})` to use the value.");
    member.error(ID, at, message).manual(advice)
}

fn quote_key<'a>(member: &Member<'a>, at: Span, key: &str) -> UpgradeProposal<'a> {
    let message = format!("The key `{key}` is read as a reference, and refers to nothing");
    member
        .error(ID, at, message)
        .with_replacement(at, format!("\"{key}\""))
}
