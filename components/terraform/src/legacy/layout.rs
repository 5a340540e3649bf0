//! Layouts and names that 0.11 accepted, and the current grammar does not.

use regraft_sdk::{Expr, ExpressionKind as Kind, Span};

use super::change::{Change, Place};
use super::module::{Member, Module};
use super::source::{Source, is_identifier, span};
use super::structure::Entry;

pub const ID: &str = "terraform/legacy-syntax";

pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    const BODY: &str = "Each argument and block needs a line of its own, with no comma after it";
    for (source, tree) in module.files.iter().filter(|(source, _)| !source.parses) {
        let first = Entry::all(source, tree)
            .next()
            .map_or(span(0, 0), |entry| entry.key.span);
        let mut change = Place {
            source,
            address: source.path.clone(),
        }
        .error(ID, first, BODY);
        Layout {
            depth: 0,
            reindent: false,
        }
        .mend(&mut change, tree);
        changes.extend(Some(change).filter(Change::has_edits));
    }
    for member in &module.members {
        let (place, entry) = (&member.place, member.entry);
        changes.extend(name(member));
        // `block-or-attribute` lays out what it converts.
        if entry.is_block() != member.is_block() {
            continue;
        }
        changes.extend(split_entry(
            place,
            entry,
            if entry.is_block() { " " } else { " = " },
        ));
        if entry.is_block() {
            let mut change = place.error(ID, entry.key.span, BODY);
            Layout {
                depth: member.path.len() + 1,
                reindent: false,
            }
            .mend(&mut change, entry.value);
            changes.extend(Some(change).filter(Change::has_edits));
        } else if !place.source.parses {
            changes.extend(repeated(member));
        }
    }
    for (member, node) in module.each_node() {
        // A block that becomes a map can be in a file that parses.
        if node.string.is_none() && (!member.place.source.parses || member.entry.is_block()) {
            map(&member.place, node.expr, changes);
        }
    }
}

fn name<'a>(member: &Member<'a>) -> Option<Change<'a>> {
    let (place, name, at) = (&member.place, member.entry.name, member.entry.word().span);
    // In a file that parses, the name of an argument has passed already.
    if !is_identifier(name) && !place.source.parses {
        let step = "Rename it, with all its uses. If what holds it is a map, write `=` before that map's brace.";
        return Some(
            place
                .error(
                    ID,
                    at,
                    format!("`{name}` is no longer a valid name for an argument"),
                )
                .unmendable(step),
        );
    }
    let message = || format!("The name `{name}` must not be quoted");
    (place.source.slice(at) != name).then(|| place.error(ID, at, message()).replacing(at, name))
}

fn split_entry<'a>(place: &Place<'a>, entry: Entry, joint: &str) -> Option<Change<'a>> {
    place
        .source
        .gap(span(entry.key.span.end, entry.value.span.start))
        .line_break?;
    let mut change = place.error(
        ID,
        entry.key.span,
        format!("What follows `{}` must start on its line", entry.name),
    );
    join(&mut change, entry, entry.value.span.start, joint);
    Some(change)
}

/// Puts `joint` between a key and the value at `start`. Comments that stood there move above the key.
pub fn join(change: &mut Change, entry: Entry, start: u32, joint: &str) {
    let (source, between, key) = (
        change.source,
        span(entry.key.span.end, start),
        entry.key.span.start,
    );
    let comments = source.gap(between).comments.into_iter();
    let above: String = comments
        .map(|it| format!("{}\n{}", source.slice(it), source.indent(key)))
        .collect();
    change.replace(span(key, key), above);
    change.replace(between, joint);
}

/// The last one counted. An earlier one becomes a comment, so that nothing is lost.
fn repeated<'a>(member: &Member<'a>) -> Option<Change<'a>> {
    let (source, entry) = (member.place.source, member.entry);
    Entry::all(source, member.body)
        .find(|it| it.name == entry.name && it.key.span.start > entry.key.span.start)?;
    let change = member.place.error(
        ID,
        entry.key.span,
        format!("`{}` is set again further down", entry.name),
    );
    let simple = !matches!(entry.value.kind, Kind::Object | Kind::Sequence)
        && !source.slice(entry.span()).contains('\n');
    Some(match simple {
        true => change.wrapping(entry.span(), "# ", ""),
        false => change
            .unmendable("0.11 may have joined the values. Set it once, to what the state holds."),
    })
}

fn map<'a>(place: &Place<'a>, object: &Expr, changes: &mut Vec<Change<'a>>) {
    let source = place.source;
    let entries: Vec<Entry> = Entry::all(source, object).collect();
    for (index, entry) in entries.iter().enumerate() {
        let (name, key) = (entry.name, entry.key.span);
        if !entry.is_block() {
            changes.extend(split_entry(place, *entry, " = "));
        } else {
            let mut change = place.error(
                ID,
                key,
                format!("`{name}` is written as a block, inside a map"),
            );
            join(&mut change, *entry, entry.value.span.start, " = ");
            let alone = entry.labels().is_empty()
                && entries.iter().filter(|it| it.name == name).count() == 1;
            let step = "If what holds it is a block, remove the `=` there. Else write it as a nested map or a list.";
            changes.push(if alone {
                change
            } else {
                change.unmendable(step)
            });
        }
        if index == 0 && source.slice(entry.word().span) == "for" {
            let message = "A first key named `for` now starts a `for` expression";
            changes.push(
                place
                    .error(ID, key, message)
                    .replacing(entry.word().span, "\"for\""),
            );
        }
        let (end, next) = (entry.value.span.end, entries.get(index + 1));
        let gap = source.gap(span(
            end,
            next.map_or(object.span.end - 1, |next| next.key.span.start),
        ));
        match (gap.commas.first(), gap.line_break) {
            (None, None) if next.is_some() => {
                let message = format!("The entry `{name}` needs a comma or a line break after it");
                changes.push(place.error(ID, key, message).replacing(span(end, end), ","));
            }
            (Some(comma), Some(line_break)) if line_break < comma.start => {
                changes.push(
                    place
                        .error(ID, *comma, "In a map, a comma cannot start a line")
                        .replacing(source.with_space(*comma), ""),
                );
            }
            _ => {}
        }
    }
}

/// How the inside of a block is laid out.
pub struct Layout {
    /// Zero for a file.
    pub depth: usize,
    /// Its lines were indented for a list that is going away.
    pub reindent: bool,
}

impl Layout {
    pub fn mend(&self, change: &mut Change, body: &Expr) {
        let source = change.source;
        let entries: Vec<Entry> = Entry::all(source, body).collect();
        let braces = u32::from(self.depth > 0);
        let starts = [body.span.start + braces]
            .into_iter()
            .chain(entries.iter().map(|it| it.value.span.end));
        let ends = entries
            .iter()
            .map(|it| it.key.span.start)
            .chain([body.span.end - braces]);
        let gaps: Vec<Span> = starts
            .zip(ends)
            .map(|(start, end)| span(start, end))
            .collect();
        let may_be_block = |entry: &Entry| {
            entry.is_block() || (!entry.objects(source).is_empty() && change.has_edits())
        };
        let one_line = entries.len() < 2
            && !entries.iter().any(may_be_block)
            && gaps.iter().all(|gap| source.gap(*gap).line_break.is_none());
        for (index, between) in gaps.iter().enumerate() {
            let (gap, last) = (source.gap(*between), index == entries.len());
            gap.commas
                .iter()
                .for_each(|comma| change.replace(*comma, ""));
            let indent = "  ".repeat(self.depth.saturating_sub(usize::from(last)));
            let at_edge = self.depth == 0 && (index == 0 || last);
            if gap.line_break.is_none() && !one_line && !at_edge {
                change.replace(source.space_before(between.end), format!("\n{indent}"));
            } else if self.reindent {
                gap.comments
                    .iter()
                    .for_each(|it| reindent(change, source, it.start, &"  ".repeat(self.depth)));
                reindent(change, source, between.end, &indent);
            }
        }
    }
}

fn reindent(change: &mut Change, source: &Source, at: u32, indent: &str) {
    let space = source.space_before(at);
    if source.slice(span(0, space.start)).ends_with('\n') {
        change.replace(space, indent);
    }
}
