//! Checks the names and layout of blocks and arguments, for the `legacy-syntax` rule.
//!
//! The current grammar requires unquoted names, one entry per line, and each value on the same line
//! as its key. It also rejects an argument that is set twice.
//!
//! ```hcl
//! "ami" = "a"  # becomes ami = "a"
//! ```

use regraft_sdk::ExpressionKind;

use super::ID;
use crate::legacy::key_value::{KeyValue, entries};
use crate::legacy::layout::{BodyLayout, join_key_and_value};
use crate::legacy::module::{Member, ParsedFile};
use crate::legacy::proposal::UpgradeProposal;
use crate::legacy::source::{is_identifier, span};

const CROWDED_BODY: &str =
    "Each argument and block needs a line of its own, with no comma after it";

/// Puts each top-level block of a file on its own line.
pub(super) fn report_file<'a>(file: &ParsedFile<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    let ParsedFile { source, tree } = *file;
    let at = match entries(source, tree).next() {
        Some(first) => first.key.span,
        None => span(0, 0),
    };

    let mut proposal = UpgradeProposal::error(ID, source, &source.path, at, CROWDED_BODY);
    layout_at(0).apply(&mut proposal, tree);
    if proposal.has_edits() {
        proposals.push(proposal);
    }
}

/// Checks the name and layout of a block or argument, and whether an argument is duplicated.
pub(super) fn report_member<'a>(member: &Member<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    report_name(member, proposals);

    // Skip members that `block-or-attribute` converts, since that rule also fixes their layout.
    let entry = member.entry;
    if entry.is_block() != member.becomes_block() {
        return;
    }

    report_value_on_same_line(member, entry, proposals);
    if entry.is_block() {
        report_body(member, proposals);
    // The current grammar rejects a repeated argument, so a file that parses has none.
    } else if !member.source.parses && is_set_again(member) {
        proposals.push(comment_out(member));
    }
}

/// Moves a value or opening brace that starts on a later line onto the line of its key.
pub(super) fn report_value_on_same_line<'a>(
    member: &Member<'a>,
    entry: KeyValue,
    proposals: &mut Vec<UpgradeProposal<'a>>,
) {
    let value_start = entry.value.span.start;
    let gap = member.source.gap(span(entry.key.span.end, value_start));
    if gap.line_break.is_none() {
        return;
    }

    let message = format!("What follows `{}` must start on its line", entry.name);
    let mut proposal = member.error(ID, entry.key.span, message);
    let separator = if entry.is_block() { " " } else { " = " };
    join_key_and_value(&mut proposal, entry, value_start, separator);
    proposals.push(proposal);
}

/// Reports a name that is quoted, or is not a valid identifier.
fn report_name<'a>(member: &Member<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    let name = member.entry.name;
    let at = member.entry.name_span();

    // In a file that parses, the grammar has accepted the name already.
    if !is_identifier(name) && !member.source.parses {
        let message = format!("`{name}` is no longer a valid name for an argument");
        let advice = "Rename it, with all its uses. If what holds it is a map, write `=` before \
                      that map's brace.";
        proposals.push(member.error(ID, at, message).manual_syntax_error(advice));
    // `name` has no quotes, so the source differs from it only if it is quoted.
    } else if member.source.slice(at) != name {
        let message = format!("The name `{name}` must not be quoted");
        proposals.push(member.error(ID, at, message).with_replacement(at, name));
    }
}

/// Puts each entry of a block on its own line.
fn report_body<'a>(block: &Member<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    let mut proposal = block.error(ID, block.entry.key.span, CROWDED_BODY);
    layout_at(block.path.len() + 1).apply(&mut proposal, block.entry.value);
    if proposal.has_edits() {
        proposals.push(proposal);
    }
}

fn layout_at(depth: usize) -> BodyLayout {
    BodyLayout {
        depth,
        reindent: false,
    }
}

/// Returns whether a later entry in the same body has the same name.
fn is_set_again(argument: &Member) -> bool {
    let KeyValue { name, key, .. } = argument.entry;
    entries(argument.source, argument.body)
        .any(|other| other.name == name && other.key.span.start > key.span.start)
}

/// Comments out an argument that is set again later in the same body.
///
/// 0.11 used the last value. The earlier one is kept as a comment so that it is not lost.
fn comment_out<'a>(argument: &Member<'a>) -> UpgradeProposal<'a> {
    let entry = argument.entry;
    let message = format!("`{}` is set again further down", entry.name);
    let proposal = argument.error(ID, entry.key.span, message);

    let is_collection = matches!(
        entry.value.kind,
        ExpressionKind::Object | ExpressionKind::Sequence
    );
    if is_collection || argument.source.is_multiline(entry.span()) {
        let advice = "0.11 may have joined the values. Set it once, to what the state holds.";
        return proposal.manual_syntax_error(advice);
    }
    proposal.with_text_around(entry.span(), "# ", "")
}
