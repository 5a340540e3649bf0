//! The functions `list` and `map`.

use regraft_sdk::{Directory, Expr, ExpressionKind as Kind, Span, Version};

use super::change::Change;
use super::module::Module;
use super::source::span;

pub const ID: &str = "terraform/removed-function";

const REMOVED_IN: Version = Version::new(0, 15, 0);
const TYPES: [&str; 9] = [
    "string", "number", "bool", "any", "list", "map", "set", "object", "tuple",
];

/// Whether a text may call either function, other than in a type, on an engine that no longer has them.
pub fn may_fail(directory: &Directory, text: &str) -> bool {
    let in_name = |it: char| it.is_alphanumeric() || it == '_';
    let is_call = |(bracket, _): (usize, &str)| {
        let before = text[..bracket]
            .strip_suffix("list")
            .or_else(|| text[..bracket].strip_suffix("map"));
        let argument = || {
            text[bracket + 1..]
                .trim_start()
                .split(|it| !in_name(it))
                .next()
                .unwrap_or_default()
        };
        before.is_some_and(|before| !before.ends_with(in_name) && !TYPES.contains(&argument()))
    };
    text.match_indices('(').any(is_call)
        && directory
            .engines()
            .iter()
            .all(|bound| bound.versions.reaches(REMOVED_IN))
}

pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    for (member, node) in module.values() {
        let Some(name) = ["list", "map"]
            .into_iter()
            .find(|name| node.expr.calls(name))
        else {
            continue;
        };
        let (source, arguments) = (member.place.source, &node.expr.children);
        let call = source.bare(node.expr.span);
        let Some(parenthesis) = source.slice(call).find('(') else {
            continue;
        };
        let (opening, closing) = (
            span(call.start, call.start + parenthesis as u32 + 1),
            span(call.end - 1, call.end),
        );
        let change =
            member
                .place
                .error(ID, call, format!("The function `{name}` no longer exists"));
        let tail = span(
            arguments.last().map_or(opening.end, |last| last.span.end),
            call.end,
        );
        // Later code may lean on the conversion to one element type.
        let (before, after) = if module.old {
            (String::new(), "")
        } else {
            (format!("to{name}("), ")")
        };
        changes.push(match name {
            _ if source.slice(tail).contains("...") => {
                change.manual("Build the value with a `for` expression.")
            }
            "list" => change
                .replacing(opening, before + "[")
                .replacing(closing, format!("]{after}")),
            _ if arguments.len() % 2 == 1 => {
                change.manual("Its last key has no value. Write it as `{ key = value }`.")
            }
            _ => {
                let padded = !arguments.is_empty()
                    && !source
                        .slice(span(opening.end, call.end))
                        .starts_with(char::is_whitespace);
                let (left, right) = (
                    if padded { " " } else { "" },
                    if padded && tail.end - tail.start == 1 {
                        " "
                    } else {
                        ""
                    },
                );
                let change = change.replacing(opening, format!("{before}{{{left}"));
                entries(
                    change.replacing(closing, format!("{right}}}{after}")),
                    arguments,
                    closing,
                )
            }
        });
    }
}

/// Inside braces a line break ends an entry, which it did not inside parentheses.
fn entries<'a>(mut change: Change<'a>, arguments: &[Expr], closing: Span) -> Change<'a> {
    let source = change.source;
    for (index, pair) in arguments.chunks_exact(2).enumerate() {
        let (key, value) = (&pair[0], &pair[1]);
        let between = span(key.span.end, value.span.start);
        if !source.gap(between).comments.is_empty() {
            return change.manual(
                "Move the comment from between the key and its value, and run `regraft fix` again.",
            );
        }
        change.replace(between, " = ");
        if !source.is_string(key.span) && source.bare(key.span) == key.span {
            change = change.wrapping(key.span, "(", ")");
        }
        let loose = matches!(value.kind, Kind::Operation(_) | Kind::Conditional)
            && source.bare(value.span) == value.span;
        if loose && source.slice(value.span).contains('\n') {
            change = change.wrapping(value.span, "(", ")");
        }
        let next = arguments
            .get(index * 2 + 2)
            .map_or(closing.start, |next| next.span.start);
        let gap = source.gap(span(value.span.end, next));
        for comma in gap
            .commas
            .iter()
            .filter(|comma| gap.line_break.is_some_and(|end| end < comma.start))
        {
            change.replace(source.with_space(*comma), "");
        }
    }
    change
}
