//! A block that is written as an argument, and a map that is written as a block.

use regraft_sdk::Expr;

use super::change::Change;
use super::layout::{self, Layout};
use super::module::{Member, Module};
use super::source::span;
use super::structure::{Entry, Form};

pub const ID: &str = "terraform/block-or-attribute";

pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    for member in &module.members {
        match (member.entry.is_block(), member.is_block()) {
            (true, false) => changes.extend(to_map(member)),
            (false, true) => changes.push(to_blocks(member)),
            (false, false) if member.form == Form::Block => {
                let name = member.entry.name;
                let message = format!("`{name}` is a block, and can no longer be given a value");
                let step = format!(
                    "Write each element as a `{name}` block, or make them with `dynamic \"{name}\"`."
                );
                changes.push(
                    member
                        .place
                        .error(ID, member.entry.key.span, message)
                        .manual(step),
                );
            }
            _ => {}
        }
    }
}

/// 0.11 merged several blocks of one map. The first of them answers for all.
fn to_map<'a>(member: &Member<'a>) -> Option<Change<'a>> {
    let (source, Entry { name, key, value }) = (member.place.source, member.entry);
    let siblings = Entry::all(source, member.body).enumerate();
    let run: Vec<(usize, Entry)> = siblings.filter(|(_, it)| it.name == name).collect();
    if !std::ptr::eq(run.iter().find(|(_, it)| it.is_block())?.1.key, key) {
        return None;
    }
    let mut change = member.place.error(
        ID,
        key.span,
        format!("`{name}` is a map, and is written as a block"),
    );
    let own_lines =
        |entry: &Entry| entry.is_block() && source.slice(entry.value.span).contains('\n');
    let adjacent = |pair: &[(usize, Entry)]| {
        let gap = source.gap(span(pair[0].1.value.span.end, pair[1].1.key.span.start));
        pair[1].0 == pair[0].0 + 1
            && gap.line_break.is_some()
            && gap.commas.is_empty()
            && source.slice(pair[1].1.key.span) == name
    };
    let mergeable = run.windows(2).all(adjacent) && run.iter().all(|(_, it)| own_lines(it));
    if run.len() > 1 && (!mergeable || member.form == Form::Value) {
        let step = format!(
            "There are several. Join them into one `{name} = {{ ... }}`, or into a list if it is one."
        );
        return Some(change.unmendable(step));
    }
    change.suits_any_version = member.form == Form::MapByItsKeys;
    layout::join(&mut change, member.entry, value.span.start, " = ");
    for pair in run.windows(2) {
        let seam = span(pair[0].1.value.span.end - 1, pair[1].1.value.span.start + 1);
        let start = source.slice(span(0, seam.start)).trim_end().len() as u32;
        let indent = format!("\n{}  ", source.indent(key.span.start));
        let comments = source
            .gap(seam)
            .comments
            .into_iter()
            .map(|it| format!("{indent}{}", source.slice(it)));
        let rest_of_line = source
            .slice(span(seam.end, pair[1].1.value.span.end))
            .lines()
            .next()
            .unwrap_or_default();
        let line_break = if rest_of_line.trim().is_empty() {
            ""
        } else {
            &indent
        };
        change.replace(
            span(start, seam.end),
            comments.collect::<String>() + line_break,
        );
    }
    Some(change)
}

fn to_blocks<'a>(member: &Member<'a>) -> Change<'a> {
    let (source, Entry { name, key, value }) = (member.place.source, member.entry);
    let mut change = member.place.error(
        ID,
        key.span,
        format!("`{name}` is a block, and is written as an argument"),
    );
    let objects: &[Expr] = member.entry.objects(source);
    let indent = "  ".repeat(member.path.len());
    for (index, object) in objects.iter().enumerate() {
        if index == 0 {
            layout::join(&mut change, member.entry, object.span.start, " ");
        }
        let next = objects.get(index + 1);
        let after = span(
            object.span.end,
            next.map_or(value.span.end, |next| next.span.start),
        );
        let gap = source.gap(after);
        let comments =
            gap.comments.iter().map(
                |it| match gap.line_break.is_some_and(|end| end < it.start) {
                    true => format!("\n{indent}{}", source.slice(*it)),
                    false => format!(" {}", source.slice(*it)),
                },
            );
        let header = next
            .map(|_| format!("\n{indent}{name} "))
            .unwrap_or_default();
        change.replace(after, comments.collect::<String>() + &header);
        Layout {
            depth: member.path.len() + 1,
            reindent: value.entries().is_none(),
        }
        .mend(&mut change, object);
    }
    change
}
