//! Finds a reference or a keyword in quotes. Later releases deprecate that, and reject the keys of
//! the 0.11 state that `ignore_changes` used to take.
//!
//! ```hcl
//! depends_on     = ["aws_vpc.main"]  # becomes [aws_vpc.main]
//! ignore_changes = ["tags.Name"]     # becomes [tags["Name"]]
//! ```

use regraft_sdk::{Expr, ExpressionKind};

use crate::legacy::module::{Member, Module};
use crate::legacy::proposal::Proposal;
use crate::legacy::source::is_identifier;

pub const ID: &str = "terraform/quoted-reference";
pub const PAGE: &str = include_str!("quoted_reference.md");

/// From this number on, a step of a path is taken for the hash of a set's element.
const SMALLEST_HASH: u32 = 9999;

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<Proposal<'a>>) {
    for member in &module.members {
        let value = member.entry.value;
        let items = match value.kind {
            ExpressionKind::Sequence | ExpressionKind::Object => &value.children[..],
            _ => &[],
        };

        match (&member.path[..], member.entry.name) {
            (["resource" | "data"], "provider")
            | (["resource", "provisioner"], "when" | "on_failure") => {
                check_references(member, std::slice::from_ref(value), proposals);
            }
            (["resource" | "data" | "module" | "output"], "depends_on")
            | (["module"], "providers") => check_references(member, items, proposals),
            (["resource", "lifecycle"], "ignore_changes") => {
                check_ignore_changes(member, items, proposals);
            }
            _ => {}
        }
    }
}

fn check_references<'a>(member: &Member<'a>, items: &[Expr], proposals: &mut Vec<Proposal<'a>>) {
    for item in items {
        let Some(text) = quoted_text(member, item) else {
            continue;
        };

        let proposal = needless_quotes(member, item, text);
        proposals.push(if is_valid_reference(text) {
            proposal.replacing(item.span, text)
        } else {
            proposal.manual(
                "Without the quotes it is no valid address. Write the address that it stands for.",
            )
        });
    }
}

fn check_ignore_changes<'a>(
    member: &Member<'a>,
    items: &[Expr],
    proposals: &mut Vec<Proposal<'a>>,
) {
    if items.iter().any(|item| item.text() == Some("*")) {
        proposals.push(replace_wildcard(member));
        return;
    }
    for item in items {
        if let Some(key) = quoted_text(member, item) {
            proposals.push(replace_state_key(member, item, key));
        }
    }
}

/// Returns the text of a constant string in quotes.
fn quoted_text<'e>(member: &Member, expr: &'e Expr) -> Option<&'e str> {
    let text = expr.text()?;
    member.source.is_quoted(expr.span).then_some(text)
}

/// Returns whether a text is a traversal. An index can come only after a type and a name.
fn is_valid_reference(text: &str) -> bool {
    let mut steps = text.split('.').enumerate();
    steps.all(|(position, step)| is_identifier(step) || (position > 1 && is_index(step)))
}

fn is_index(step: &str) -> bool {
    step.parse::<u32>().is_ok()
}

fn replace_wildcard<'a>(member: &Member<'a>) -> Proposal<'a> {
    let list = member.entry.value.span;
    let proposal = member.error(ID, list, "`\"*\"` is now written `all`, without the list");
    if member.source.has_comment(list) {
        return proposal.manual("Move the comments out of the list, and run `regraft fix` again.");
    }
    proposal.replacing(list, "all")
}

/// Replaces a key of the flat state of 0.11 with the path of that attribute.
fn replace_state_key<'a>(member: &Member<'a>, item: &Expr, key: &str) -> Proposal<'a> {
    let has_brackets = key.contains('[');
    let still_works = has_brackets
        || key
            .split('.')
            .all(|step| is_identifier(step) || is_index(step));
    let mut proposal = if still_works {
        needless_quotes(member, item, key)
    } else {
        let message = format!("`{key}` is a key of the 0.11 state, and no path of an attribute");
        member.error(ID, item.span, message)
    };

    let collection = key.trim_end_matches(['%', '#', '*']).trim_end_matches('.');
    if collection != key {
        proposal = proposal.with_note(
            "An `ignore_changes` entry that ended in `%`, `#` or `*` now names the whole \
             collection.",
        );
    }

    if has_brackets {
        return proposal.replacing(item.span, key.replace("\\\"", "\""));
    }
    match state_key_to_path(collection) {
        Some(path) => proposal.replacing(item.span, path),
        None => proposal.manual("Name the whole attribute or block, without quotes."),
    }
}

/// Converts `disk.0.size` to `disk[0].size`, and `tags.a.b` to `tags["a.b"]`. In the state, an
/// index always follows the name of a block, so anything else is the key of a map.
fn state_key_to_path(key: &str) -> Option<String> {
    let (name, rest) = key.split_once('.').unwrap_or((key, ""));
    if !is_identifier(name) || rest.contains(['*', '\\', '"']) {
        return None;
    }
    if rest.is_empty() {
        return Some(name.to_owned());
    }

    let (next, inner) = rest.split_once('.').unwrap_or((rest, ""));
    match next.parse::<u32>() {
        Ok(SMALLEST_HASH..) => None,
        Ok(index) if inner.is_empty() => Some(format!("{name}[{index}]")),
        Ok(index) => Some(format!("{name}[{index}].{}", state_key_to_path(inner)?)),
        Err(_) => Some(format!("{name}[\"{rest}\"]")),
    }
}

fn needless_quotes<'a>(member: &Member<'a>, item: &Expr, text: &str) -> Proposal<'a> {
    member.warning(
        ID,
        item.span,
        format!("`{text}` should no longer be quoted"),
    )
}
