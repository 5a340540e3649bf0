//! Finds a block that is written as an argument, and a map that is written as a block. 0.11 took
//! either for the other, and later releases reject the wrong one.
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
use crate::legacy::proposal::Proposal;
use crate::legacy::source::{SourceFile, span};

pub const ID: &str = "terraform/block-or-attribute";
pub const PAGE: &str = include_str!("block_or_attribute.md");

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<Proposal<'a>>) {
    for member in &module.members {
        match (member.entry.is_block(), member.becomes_block()) {
            (true, false) if is_first_block_of_its_name(member) => {
                proposals.push(convert_to_map(member));
            }
            (false, true) => proposals.push(convert_to_blocks(member)),
            (false, false) if member.form == Form::Block => proposals.push(computed_block(member)),
            _ => {}
        }
    }
}

/// 0.11 merged several blocks of one name into one map, so the first is reported for all of them.
fn is_first_block_of_its_name(member: &Member) -> bool {
    let mut siblings = entries(member.source, member.body);
    let first = siblings.find(|entry| entry.is_block() && entry.name == member.entry.name);
    first.is_some_and(|first| std::ptr::eq(first.key, member.entry.key))
}

/// Turns a block, and the blocks of its name that follow it, into one map.
fn convert_to_map<'a>(member: &Member<'a>) -> Proposal<'a> {
    let KeyValue { name, key, value } = member.entry;
    let message = format!("`{name}` is a map, and is written as a block");
    let mut proposal = member.error(ID, key.span, message);

    let parts: Vec<KeyValue> = entries(member.source, member.body)
        .filter(|entry| entry.name == name)
        .collect();
    if parts.len() > 1 && (member.form == Form::Value || !can_merge(member, &parts)) {
        return proposal.manual_syntax_error(advise_joining(name));
    }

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

/// Returns whether `parts` are blocks of several lines that directly follow one another.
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
            .all(|pair| follows_plainly(source, pair[0], pair[1]))
}

/// Returns whether `next` starts on a later line, with no comma before it and no labels or quotes.
fn follows_plainly(source: &SourceFile, previous: KeyValue, next: KeyValue) -> bool {
    let gap = source.gap(span(previous.value.span.end, next.key.span.start));
    gap.line_break.is_some() && gap.commas.is_empty() && source.slice(next.key.span) == next.name
}

/// Takes away the `} name {` between two bodies, and keeps the comments that stand there.
fn merge_bodies(proposal: &mut Proposal, key: Span, first: Span, second: Span) {
    let source = proposal.source;
    let seam = span(first.end - 1, second.start + 1);
    let new_line = format!("\n{}  ", source.indent(key.start));

    let mut text = String::new();
    for comment in source.gap(seam).comments {
        text += &new_line;
        text += source.slice(comment);
    }
    let rest_of_line = source.slice(span(seam.end, second.end)).lines().next();
    if !rest_of_line.unwrap_or_default().trim().is_empty() {
        text += &new_line;
    }

    let content_end = source.before(seam.start).trim_end().len() as u32;
    proposal.replace(span(content_end, seam.end), text);
}

/// Turns an argument that holds an object, or a list of objects, into one block for each.
fn convert_to_blocks<'a>(member: &Member<'a>) -> Proposal<'a> {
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
        reindent: value.kind != ExpressionKind::Object,
    };
    for (index, body) in bodies.iter().enumerate() {
        // The header of the next block takes the place of the comma, and the last bracket goes.
        let (end, next_header) = match bodies.get(index + 1) {
            Some(next) => (next.span.start, format!("\n{indent}{name} ")),
            None => (value.span.end, String::new()),
        };
        let after = span(body.span.end, end);
        proposal.replace(
            after,
            copy_comments(member.source, after, &indent) + &next_header,
        );
        layout.apply(&mut proposal, body);
    }
    proposal
}

/// Returns just the comments of a gap. One that had a line of its own keeps it.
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

fn computed_block<'a>(member: &Member<'a>) -> Proposal<'a> {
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
