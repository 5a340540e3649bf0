//! Checks the syntax of map entries, for the `legacy-syntax` rule.
//!
//! The current grammar requires an `=` in each entry, and a comma or line break between entries.
//!
//! ```hcl
//! a = { x = 1 y = 2 }  # becomes { x = 1, y = 2 }
//! b = { x { y = 1 } }  # becomes { x = { y = 1 } }
//! c = { for = 1 }      # becomes { "for" = 1 }
//! ```

use super::ID;
use super::bodies::report_value_on_same_line;
use crate::legacy::key_value::{KeyValue, entries};
use crate::legacy::layout::join_key_and_value;
use crate::legacy::module::{Member, Node};
use crate::legacy::proposal::UpgradeProposal;
use crate::legacy::source::span;

/// Checks each entry of a map. Does nothing for other expressions.
pub(super) fn check<'a>(map: &Node<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    let member = &map.member;
    let entries: Vec<KeyValue> = entries(member.source, map.expr).collect();

    for (index, &entry) in entries.iter().enumerate() {
        if entry.is_block() {
            proposals.push(fix_block_in_map(member, entry, &entries));
        } else {
            report_value_on_same_line(member, entry, proposals);
        }

        if index == 0 && member.source.slice(entry.name_span()) == "for" {
            proposals.push(quote_for_key(member, entry));
        }
        if let Some(proposal) = check_separator(map, entry, entries.get(index + 1)) {
            proposals.push(proposal);
        }
    }
}

/// Adds the missing `=` to a map entry that is written as a block.
///
/// An entry that has labels, or shares its name with another entry, needs a manual fix.
fn fix_block_in_map<'a>(
    member: &Member<'a>,
    entry: KeyValue,
    siblings: &[KeyValue],
) -> UpgradeProposal<'a> {
    let name = entry.name;
    let message = format!("`{name}` is written as a block, inside a map");
    let mut proposal = member.error(ID, entry.key.span, message);

    let is_repeated = siblings.iter().filter(|other| other.name == name).count() > 1;
    if is_repeated || !entry.labels().is_empty() {
        return proposal.manual_syntax_error(
            "If what holds it is a block, remove the `=` there. Else write it as a nested map or a \
             list.",
        );
    }
    join_key_and_value(&mut proposal, entry, entry.value.span.start, " = ");
    proposal
}

fn quote_for_key<'a>(member: &Member<'a>, entry: KeyValue) -> UpgradeProposal<'a> {
    let message = "A first key named `for` now starts a `for` expression";
    let proposal = member.error(ID, entry.key.span, message);
    proposal.with_replacement(entry.name_span(), "\"for\"")
}

/// Adds a missing comma after an entry, or removes a comma that starts a later line.
fn check_separator<'a>(
    map: &Node<'a>,
    entry: KeyValue,
    next: Option<&KeyValue>,
) -> Option<UpgradeProposal<'a>> {
    let source = map.source();
    let end = entry.value.span.end;
    // After the last entry, the gap ends at the closing brace.
    let next_start = next.map_or(map.expr.span.end - 1, |next| next.key.span.start);
    let gap = source.gap(span(end, next_start));

    match gap.commas.first() {
        None if gap.line_break.is_none() && next.is_some() => {
            let name = entry.name;
            let message = format!("The entry `{name}` needs a comma or a line break after it");
            Some(
                map.member
                    .error(ID, entry.key.span, message)
                    .with_insertion(end, ","),
            )
        }
        Some(&comma) if gap.is_on_later_line(comma) => {
            let proposal = map
                .member
                .error(ID, comma, "In a map, a comma cannot start a line");
            Some(proposal.with_replacement(source.with_trailing_spaces(comma), ""))
        }
        _ => None,
    }
}
