//! Finds blocks that are written as arguments, and maps that are written as blocks. 0.11 accepted
//! either syntax for both, and later releases reject the wrong one. `form` decides which syntax is
//! correct, and this rule rewrites the code.
//!
//! ```hcl
//! tags { Name = "web" }           # becomes tags = { Name = "web" }
//! ingress = [{ from_port = 80 }]  # becomes ingress { from_port = 80 }
//! ```

use regraft_sdk::{ExpressionKind, Span};

use crate::legacy::form::Form;
use crate::legacy::key_value::{KeyValue, entries};
use crate::legacy::layout::{BodyLayout, indentation, join_key_and_value};
use crate::legacy::module::{Member, Module};
use crate::legacy::proposal::UpgradeProposal;
use crate::legacy::source::{SourceFile, span};

pub const ID: &str = "terraform/block-or-attribute";
pub const PAGE: &str = include_str!("block_or_attribute.md");

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    for member in &module.members {
        // Compare how the member is written with what it must be after the upgrade.
        match (member.entry.is_block(), member.becomes_block()) {
            (true, false) if is_first_block_of_its_name(member) => {
                proposals.push(convert_to_map(member));
            }
            (false, true) => proposals.push(convert_to_blocks(member)),
            // The member must be a block, but has a computed value with no body to convert.
            (false, false) if member.form == Form::Block => {
                proposals.push(report_computed_block(member))
            }
            _ => {}
        }
    }
}

/// Returns whether no earlier sibling block has the member's name.
///
/// 0.11 merged all blocks with the same name into one map, so only the first is reported.
fn is_first_block_of_its_name(member: &Member) -> bool {
    let mut siblings = entries(member.source, member.body);
    let first = siblings.find(|entry| entry.is_block() && entry.name == member.entry.name);
    // Compare by identity, to tell this block from a later one with the same name.
    first.is_some_and(|first| std::ptr::eq(first.key, member.entry.key))
}

/// Converts a block, and any following blocks with the same name, into one map.
fn convert_to_map<'a>(member: &Member<'a>) -> UpgradeProposal<'a> {
    let KeyValue { name, key, value } = member.entry;
    let message = format!("`{name}` is a map, and is written as a block");
    let mut proposal = member.error(ID, key.span, message);

    let parts: Vec<KeyValue> = entries(member.source, member.body)
        .filter(|entry| entry.name == name)
        .collect();
    // Repeated blocks are merged only for a map. For `Form::Value`, they may be list items.
    if parts.len() > 1 && (member.form == Form::Value || !can_merge(member, &parts)) {
        return proposal.manual_syntax_error(advise_joining(name));
    }

    // `name = { ... }` is valid in 0.11 too, so a map known by its keys needs no upgrade.
    proposal.suits_any_version = member.form == Form::MapByItsKeys;
    join_key_and_value(&mut proposal, member.entry, value.span.start, " = ");
    for pair in parts.windows(2) {
        merge_bodies(
            &mut proposal,
            key.span,
            pair[0].value.span,
            pair[1].value.span,
        );
    }
    proposal
}

/// Returns whether `parts` are consecutive multi-line blocks, which can be merged automatically.
fn can_merge(member: &Member, parts: &[KeyValue]) -> bool {
    let source = member.source;
    let name = member.entry.name;
    let from_first = entries(source, member.body).skip_while(|entry| entry.name != name);
    let are_adjacent = from_first.take(parts.len()).all(|entry| entry.name == name);

    are_adjacent
        && parts
            .iter()
            .all(|part| part.is_block() && source.is_multiline(part.value.span))
        && parts
            .windows(2)
            .all(|pair| is_mergeable_pair(source, pair[0], pair[1]))
}

/// Returns whether `next` starts on a later line, with no comma before it and no labels or quotes.
fn is_mergeable_pair(source: &SourceFile, previous: KeyValue, next: KeyValue) -> bool {
    let gap = source.gap(span(previous.value.span.end, next.key.span.start));
    gap.line_break.is_some() && gap.commas.is_empty() && source.slice(next.key.span) == next.name
}

/// Merges two bodies by removing the `} name {` between them. Comments in that text are kept.
fn merge_bodies(proposal: &mut UpgradeProposal, key: Span, first: Span, second: Span) {
    let source = proposal.source;
    // The span runs from the `}` of the first body through the `{` of the second.
    let boundary = span(first.end - 1, second.start + 1);
    let new_line = format!("\n{}  ", source.indent(key.start));

    let mut text = String::new();
    for comment in source.gap(boundary).comments {
        text += &new_line;
        text += source.slice(comment);
    }
    // If an entry follows the second `{` on the same line, give it a line of its own.
    let rest_of_line = source.slice(span(boundary.end, second.end)).lines().next();
    if !rest_of_line.unwrap_or_default().trim().is_empty() {
        text += &new_line;
    }

    let content_end = source.before(boundary.start).trim_end().len() as u32;
    proposal.replace(span(content_end, boundary.end), text);
}

/// Converts an argument that contains an object, or a list of objects, into one block per object.
///
/// ```hcl
/// # Before
/// ingress = [{ from_port = 80 }, { from_port = 443 }]
///
/// # After
/// ingress { from_port = 80 }
/// ingress { from_port = 443 }
/// ```
fn convert_to_blocks<'a>(member: &Member<'a>) -> UpgradeProposal<'a> {
    let KeyValue { name, key, value } = member.entry;
    let message = format!("`{name}` is a block, and is written as an argument");
    let mut proposal = member.error(ID, key.span, message);

    let bodies = member.entry.bodies(member.source);
    if let Some(first) = bodies.first() {
        join_key_and_value(&mut proposal, member.entry, first.span.start, " ");
    }

    let indent = indentation(member.path.len());
    let layout = BodyLayout {
        depth: member.path.len() + 1,
        // Bodies that were items of a list lose one level of indentation.
        reindent: value.kind != ExpressionKind::Object,
    };
    for (index, body) in bodies.iter().enumerate() {
        // Replace the comma with the next block's header, or remove the final bracket.
        let (end, next_header) = match bodies.get(index + 1) {
            Some(next) => (next.span.start, format!("\n{indent}{name} ")),
            None => (value.span.end, String::new()),
        };
        let after_body = span(body.span.end, end);
        proposal.replace(
            after_body,
            copy_comments(member.source, after_body, &indent) + &next_header,
        );
        layout.apply(&mut proposal, body);
    }
    proposal
}

/// Returns the comments in `between` as text. A comment that was on its own line keeps that line.
fn copy_comments(source: &SourceFile, between: Span, indent: &str) -> String {
    let gap = source.gap(between);
    let mut text = String::new();
    for &comment in &gap.comments {
        if gap.is_on_later_line(comment) {
            text += &format!("\n{indent}");
        } else {
            text.push(' ');
        }
        text += source.slice(comment);
    }
    text
}

/// Reports a block that is assigned an expression, as in `ingress = "${var.rules}"`.
fn report_computed_block<'a>(member: &Member<'a>) -> UpgradeProposal<'a> {
    let name = member.entry.name;
    let message = format!("`{name}` is a block, and can no longer be given a value");
    let advice =
        format!("Write each element as a `{name}` block, or make them with `dynamic \"{name}\"`.");
    member
        .error(ID, member.entry.key.span, message)
        .manual(advice)
}

fn advise_joining(name: &str) -> String {
    format!(
        "There are several. Join them into one `{name} = {{ ... }}`, or into a list if it is one."
    )
}
