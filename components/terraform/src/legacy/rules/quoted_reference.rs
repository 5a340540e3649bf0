//! Finds quoted references and keywords, which later releases deprecate. In `ignore_changes`, 0.11
//! also accepted *state keys*: the flattened attribute names of its state format, such as `tags.%`.
//! The patch converts those to attribute paths.
//!
//! ```hcl
//! depends_on     = ["aws_vpc.main"]  # becomes [aws_vpc.main]
//! ignore_changes = ["tags.Name"]     # becomes [tags["Name"]]
//! ```

use regraft_sdk::{Expr, ExpressionKind};

use crate::legacy::module::{Member, Module};
use crate::legacy::proposal::UpgradeProposal;
use crate::legacy::source::is_identifier;

pub const ID: &str = "terraform/quoted-reference";
pub const PAGE: &str = include_str!("quoted_reference.md");

/// The smallest number in a state key that is treated as the hash of a set element, and not as a
/// list index.
const SMALLEST_HASH: u32 = 9999;

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    for member in &module.members {
        let value = member.entry.value;
        // For a map, the children are both keys and values. In `providers`, both are references.
        let items = match value.kind {
            ExpressionKind::Sequence | ExpressionKind::Object => &value.children[..],
            _ => &[],
        };

        // Select the arguments that take references or keywords, by enclosing blocks and name.
        match (&member.path[..], member.entry.name) {
            (["resource" | "data"], "provider")
            | (["resource", "provisioner"], "when" | "on_failure") => {
                report_references(member, std::slice::from_ref(value), proposals);
            }
            (["resource" | "data" | "module" | "output"], "depends_on")
            | (["module"], "providers") => report_references(member, items, proposals),
            (["resource", "lifecycle"], "ignore_changes") => {
                report_ignore_changes(member, items, proposals);
            }
            _ => {}
        }
    }
}

/// Removes the quotes from each item that is a valid reference without them.
fn report_references<'a>(
    member: &Member<'a>,
    items: &[Expr],
    proposals: &mut Vec<UpgradeProposal<'a>>,
) {
    for item in items {
        let Some(text) = quoted_text(member, item) else {
            continue;
        };

        let proposal = report_needless_quotes(member, item, text);
        proposals.push(if is_valid_reference(text) {
            proposal.with_replacement(item.span, text)
        } else {
            proposal.manual(
                "Without the quotes it is no valid address. Write the address that it stands for.",
            )
        });
    }
}

fn report_ignore_changes<'a>(
    member: &Member<'a>,
    items: &[Expr],
    proposals: &mut Vec<UpgradeProposal<'a>>,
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

/// Returns whether `text` is a valid traversal, such as `aws_vpc.main.0`. An index is allowed only
/// after a type and a name.
fn is_valid_reference(text: &str) -> bool {
    text.split('.')
        .enumerate()
        .all(|(position, step)| is_identifier(step) || (position > 1 && is_index(step)))
}

fn is_index(step: &str) -> bool {
    step.parse::<u32>().is_ok()
}

/// Replaces an `ignore_changes` list that contains `"*"` with `all`.
fn replace_wildcard<'a>(member: &Member<'a>) -> UpgradeProposal<'a> {
    let list = member.entry.value.span;
    let proposal = member.error(ID, list, "`\"*\"` is now written `all`, without the list");
    if member.source.has_comment(list) {
        return proposal.manual("Move the comments out of the list, and run `regraft fix` again.");
    }
    proposal.with_replacement(list, "all")
}

/// Replaces a 0.11 state key in `ignore_changes` with the equivalent attribute path.
fn replace_state_key<'a>(member: &Member<'a>, item: &Expr, key: &str) -> UpgradeProposal<'a> {
    // A key with brackets, such as `"tags[\"a\"]"`, is already an attribute path.
    let has_brackets = key.contains('[');
    let still_works = has_brackets
        || key
            .split('.')
            .all(|step| is_identifier(step) || is_index(step));
    let mut proposal = if still_works {
        report_needless_quotes(member, item, key)
    } else {
        let message = format!("`{key}` is a key of the 0.11 state, and no path of an attribute");
        member.error(ID, item.span, message)
    };

    // Strip a map's size (`.%`), a list's length (`.#`) or a wildcard, leaving the collection.
    let collection = key.trim_end_matches(['%', '#', '*']).trim_end_matches('.');
    if collection != key {
        proposal = proposal.with_note(
            "An `ignore_changes` entry that ended in `%`, `#` or `*` now names the whole \
             collection.",
        );
    }

    if has_brackets {
        // Outside the string, the inner quotes need no backslashes.
        return proposal.with_replacement(item.span, key.replace("\\\"", "\""));
    }
    match state_key_to_path(collection) {
        Some(path) => proposal.with_replacement(item.span, path),
        None => proposal.manual("Name the whole attribute or block, without quotes."),
    }
}

/// Converts a state key to an attribute path. Returns `None` if there is no equivalent path.
///
/// In the state, a block's name is always followed by an index, so anything else is a map key.
///
/// ```text
/// disk.0.size      ->  disk[0].size
/// tags.a.b         ->  tags["a.b"]
/// rule.12345.port  ->  None, because 12345 is the hash of a set element
/// ```
fn state_key_to_path(key: &str) -> Option<String> {
    let (name, rest) = key.split_once('.').unwrap_or((key, ""));
    if !is_identifier(name) || rest.contains(['*', '\\', '"']) {
        return None;
    }
    if rest.is_empty() {
        return Some(name.to_owned());
    }

    let (next_step, nested_key) = rest.split_once('.').unwrap_or((rest, ""));
    match next_step.parse::<u32>() {
        Ok(SMALLEST_HASH..) => None,
        Ok(index) if nested_key.is_empty() => Some(format!("{name}[{index}]")),
        Ok(index) => Some(format!(
            "{name}[{index}].{}",
            state_key_to_path(nested_key)?
        )),
        Err(_) => Some(format!("{name}[\"{rest}\"]")),
    }
}

fn report_needless_quotes<'a>(member: &Member<'a>, item: &Expr, text: &str) -> UpgradeProposal<'a> {
    member.warning(
        ID,
        item.span,
        format!("`{text}` should no longer be quoted"),
    )
}
