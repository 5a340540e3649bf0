//! A reference or a keyword in quotes.

use regraft_sdk::{Expr, ExpressionKind as Kind};

use super::change::{Change, Place};
use super::module::Module;
use super::source::is_identifier;

pub const ID: &str = "terraform/quoted-reference";

/// A larger number in a path is the hash of a set's element.
const LARGEST_INDEX: u32 = 9999;

pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    for member in &module.members {
        let (place, value) = (&member.place, member.entry.value);
        let items = if matches!(value.kind, Kind::Sequence | Kind::Object) {
            &value.children[..]
        } else {
            &[]
        };
        match (&member.path[..], member.entry.name) {
            (["resource" | "data"], "provider")
            | (["resource", "provisioner"], "when" | "on_failure") => {
                changes.extend(unquote(place, value));
            }
            (["resource" | "data" | "module" | "output"], "depends_on")
            | (["module"], "providers") => {
                changes.extend(items.iter().filter_map(|item| unquote(place, item)));
            }
            (["resource", "lifecycle"], "ignore_changes")
                if items.iter().any(|it| it.text() == Some("*")) =>
            {
                let change = place.error(
                    ID,
                    value.span,
                    "`\"*\"` is now written `all`, without the list",
                );
                changes.push(match place.source.gap(value.span).comments.is_empty() {
                    true => change.replacing(value.span, "all"),
                    false => change
                        .manual("Move the comments out of the list, and run `regraft fix` again."),
                });
            }
            (["resource", "lifecycle"], "ignore_changes") => {
                changes.extend(items.iter().filter_map(|item| ignored_path(place, item)));
            }
            _ => {}
        }
    }
}

fn quoted<'e>(place: &Place, expr: &'e Expr) -> Option<&'e str> {
    expr.text()
        .filter(|_| place.source.slice(expr.span).starts_with('"'))
}

fn unquote<'a>(place: &Place<'a>, expr: &Expr) -> Option<Change<'a>> {
    let text = quoted(place, expr)?;
    let change = place.warning(
        ID,
        expr.span,
        format!("`{text}` should no longer be quoted"),
    );
    let valid = text
        .split('.')
        .enumerate()
        .all(|(at, part)| is_identifier(part) || (at > 1 && part.parse::<u32>().is_ok()));
    Some(match valid {
        true => change.replacing(expr.span, text),
        false => change.manual(
            "Without the quotes it is no valid address. Write the address that it stands for.",
        ),
    })
}

/// 0.11 named a key of its flat state, in which a block's name is always followed by an index.
fn ignored_path<'a>(place: &Place<'a>, expr: &Expr) -> Option<Change<'a>> {
    let text = quoted(place, expr)?;
    let whole = text.trim_end_matches(['%', '#', '*']).trim_end_matches('.');
    let parses = text.contains('[')
        || text
            .split('.')
            .all(|part| is_identifier(part) || part.parse::<u32>().is_ok());
    let mut change = match parses {
        true => place.warning(
            ID,
            expr.span,
            format!("`{text}` should no longer be quoted"),
        ),
        false => place.error(
            ID,
            expr.span,
            format!("`{text}` is a key of the 0.11 state, and no path of an attribute"),
        ),
    };
    if whole != text {
        change = change.note("An `ignore_changes` entry that ended in `%`, `#` or `*` now names the whole collection.");
    }
    Some(
        match if text.contains('[') {
            Some(text.replace("\\\"", "\""))
        } else {
            traversal(whole)
        } {
            Some(path) => change.replacing(expr.span, path),
            None => change.manual("Name the whole attribute or block, without quotes."),
        },
    )
}

fn traversal(path: &str) -> Option<String> {
    let (name, rest) = path.split_once('.').unwrap_or((path, ""));
    let (next, after) = rest.split_once('.').unwrap_or((rest, ""));
    match next.parse::<u32>() {
        _ if !is_identifier(name) || rest.contains(['*', '\\', '"']) => None,
        _ if rest.is_empty() => Some(name.to_owned()),
        Ok(LARGEST_INDEX..) => None,
        Ok(index) if after.is_empty() => Some(format!("{name}[{index}]")),
        Ok(index) => Some(format!("{name}[{index}].{}", traversal(after)?)),
        Err(_) => Some(format!("{name}[\"{rest}\"]")),
    }
}
