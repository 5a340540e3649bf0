//! Checks the names and the layout of blocks and their arguments.

use regraft_sdk::ExpressionKind;

use super::ID;
use crate::legacy::key_value::{KeyValue, entries};
use crate::legacy::layout::{BodyLayout, join_key_and_value};
use crate::legacy::module::{Member, ParsedFile};
use crate::legacy::proposal::Proposal;
use crate::legacy::source::{is_identifier, span};

const CROWDED_BODY: &str =
    "Each argument and block needs a line of its own, with no comma after it";

/// Gives each top-level block of a file a line of its own.
pub(super) fn check_file<'a>(file: &ParsedFile<'a>, proposals: &mut Vec<Proposal<'a>>) {
    let ParsedFile { source, tree } = *file;
    let at = match entries(source, tree).next() {
        Some(first) => first.key.span,
        None => span(0, 0),
    };

    let mut proposal = Proposal::error(ID, source, &source.path, at, CROWDED_BODY);
    layout_at(0).apply(&mut proposal, tree);
    if proposal.has_edits() {
        proposals.push(proposal);
    }
}

pub(super) fn check_member<'a>(member: &Member<'a>, proposals: &mut Vec<Proposal<'a>>) {
    check_name(member, proposals);

    // `block-or-attribute` lays out what it converts.
    let entry = member.entry;
    if entry.is_block() != member.becomes_block() {
        return;
    }

    check_value_on_same_line(member, entry, proposals);
    if entry.is_block() {
        check_body(member, proposals);
    } else if !member.source.parses && is_set_again(member) {
        proposals.push(comment_out(member));
    }
}

/// Joins a key with a value or a brace that starts on a later line.
pub(super) fn check_value_on_same_line<'a>(
    member: &Member<'a>,
    entry: KeyValue,
    proposals: &mut Vec<Proposal<'a>>,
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

/// Reports a name that is no identifier, or that is in quotes.
fn check_name<'a>(member: &Member<'a>, proposals: &mut Vec<Proposal<'a>>) {
    let name = member.entry.name;
    let at = member.entry.name_span();

    // In a file that parses, the grammar has accepted the name already.
    if !is_identifier(name) && !member.source.parses {
        let message = format!("`{name}` is no longer a valid name for an argument");
        let advice = "Rename it, with all its uses. If what holds it is a map, write `=` before \
                      that map's brace.";
        proposals.push(member.error(ID, at, message).manual_syntax_error(advice));
    } else if member.source.slice(at) != name {
        let message = format!("The name `{name}` must not be quoted");
        proposals.push(member.error(ID, at, message).replacing(at, name));
    }
}

/// Gives each entry of a block a line of its own.
fn check_body<'a>(block: &Member<'a>, proposals: &mut Vec<Proposal<'a>>) {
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

fn is_set_again(argument: &Member) -> bool {
    let KeyValue { name, key, .. } = argument.entry;
    entries(argument.source, argument.body)
        .any(|other| other.name == name && other.key.span.start > key.span.start)
}

/// Turns an argument that is set again into a comment. In 0.11 the last one counted, and as a
/// comment the earlier one is not lost.
fn comment_out<'a>(argument: &Member<'a>) -> Proposal<'a> {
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
    proposal.wrapping(entry.span(), "# ", "")
}
