//! A bare map key with a dot in it, which 0.11 took for text and later releases take for a reference.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::change::Change;
use super::module::{Member, Module};
use super::structure::Entry;

pub const ID: &str = "terraform/dotted-key";

fn in_key(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_-./".contains(&byte)
}

fn is_dotted(key: &str) -> bool {
    key.contains('.')
        && key.bytes().all(in_key)
        && key.starts_with(|it: char| it.is_alphabetic() || it == '_')
}

/// Whether some dotted word starts an entry and stands before `=` or `:`.
pub fn may_occur(text: &str) -> bool {
    let bytes = text.as_bytes();
    let signs = text
        .match_indices('=')
        .chain(text.match_indices(':'))
        .map(|(at, _)| at);
    signs
        .filter(|at| bytes.get(at + 1).is_some_and(|next| *next != b'='))
        .any(|at| {
            let before = bytes[..at].trim_ascii_end();
            let (rest, key) = before.split_at(
                before
                    .iter()
                    .rposition(|it| !in_key(*it))
                    .map_or(0, |last| last + 1),
            );
            key.contains(&b'.')
                && rest
                    .iter()
                    .rfind(|it| !b" \t".contains(it))
                    .is_some_and(|it| b"\n{,/".contains(it))
        })
}

pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    let declared = LazyCell::new(|| declared(module));
    // The keys of `providers` are references, and right as they are.
    let nodes = module
        .each_node()
        .filter(|(it, _)| !it.is(&["module"], "providers") && !it.is(&["variable"], "type"));
    for (member, node) in nodes {
        let source = member.place.source;
        for at in Entry::all(source, node.expr).map(|entry| entry.word().span) {
            let key = source.slice(at);
            if !is_dotted(key) {
                continue;
            }
            // A default can refer to nothing.
            let mut change = if !member.is(&["variable"], "default")
                && resolves(module, member, key, &declared)
            {
                let message =
                    format!("The key `{key}` was text in 0.11, and now is an ambiguous reference");
                let step =
                    format!("Write `\"{key}\"` to keep the text, or `({key})` to use the value.");
                member.place.error(ID, at, message).manual(step)
            } else {
                let message =
                    format!("The key `{key}` is read as a reference, and refers to nothing");
                member
                    .place
                    .error(ID, at, message)
                    .replacing(at, format!("\"{key}\""))
            };
            change.suits_any_version = true;
            changes.push(change);
        }
    }
}

/// From the files that parse, JSON included. The module itself knows the others.
fn declared(module: &Module) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    for block in module.directory.find(
        &[
            "resource",
            "data",
            "ephemeral",
            "module",
            "variable",
            "locals",
        ],
        None,
    ) {
        match block.kind.as_str() {
            "locals" => all.extend(
                block
                    .attributes
                    .iter()
                    .map(|local| format!("local.{}", local.name)),
            ),
            "variable" => all.extend([format!("var.{}", block.label(0))]),
            "module" => all.extend([format!("module.{}", block.label(0))]),
            "ephemeral" => all.extend([format!("ephemeral.{}", block.address())]),
            _ => all.extend([block.address()]),
        }
    }
    all
}

fn resolves(module: &Module, member: &Member, key: &str, declared: &BTreeSet<String>) -> bool {
    let names: Vec<&str> = key.split(['.', '/']).collect();
    let is_declared =
        |address: String| declared.contains(&address) || module.declaration(&address).is_some();
    match names[..] {
        ["each", "key" | "value", ..] | ["count", "index"] | ["self", ..] => true,
        ["path", "module" | "root" | "cwd"] | ["terraform", "workspace" | "env"] => true,
        [first, ..] if is_symbol(member, first) => true,
        ["output" | "provider", ..] => false,
        ["resource", kind, name, ..] if is_declared(format!("{kind}.{name}")) => true,
        _ => (2..=names.len().min(3)).any(|length| is_declared(names[..length].join("."))),
    }
}

/// Whether a `for` or a `dynamic` block in the same top-level block gives this name a meaning.
fn is_symbol(member: &Member, name: &str) -> bool {
    let text = member.place.source.slice(member.top.span());
    let words: Vec<&str> = text
        .split(|it: char| !it.is_alphanumeric() && !"_-".contains(it))
        .filter(|word| !word.is_empty())
        .collect();
    words.windows(4).any(|window| match *window {
        ["for", first, second, "in"] => first == name || second == name,
        ["for", symbol, "in", _] | ["dynamic" | "iterator", symbol, ..] => symbol == name,
        _ => false,
    })
}
