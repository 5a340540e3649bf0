//! `file()` gave any bytes in 0.11. Now it takes only UTF-8, and normalises that.

use regraft_sdk::{Expr, ExpressionKind as Kind};

use super::change::{Change, Place};
use super::changed_value::ID;
use super::module::{Member, Module, Node, plain_names};
use super::source::span;

/// Each function of bytes, and the one that reads them from a file itself.
const READERS: [(&str, &str); 7] = [
    ("base64encode", "filebase64"),
    ("base64sha256", "filebase64sha256"),
    ("base64sha512", "filebase64sha512"),
    ("md5", "filemd5"),
    ("sha1", "filesha1"),
    ("sha256", "filesha256"),
    ("sha512", "filesha512"),
];
const BINARY_ENDINGS: &str = "7z bin bz2 der dll exe gif gz ico jar jks jpeg jpg keytab p12 pdf pfx png so tar tgz war xz zip";
const MESSAGE: &str = "0.11 read any bytes with `file`, and now it takes only UTF-8 text";
const DEEPEST: usize = 16;

pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    for (member, node) in module.values().filter(|(_, node)| node.expr.calls("file")) {
        let [path] = &node.expr.children[..] else {
            continue;
        };
        let is_binary = names_binary_file(module, path);
        // Later code runs with the hash of the normalised text, which must stay.
        if !module.old && !is_binary {
            continue;
        }
        let at = member.place.source.bare(node.expr.span);
        let change = member.place.warning(ID, at, MESSAGE);
        match readers_of(module, member, node, 0) {
            Some(readers) if !readers.is_empty() => changes.push(hand_over(change, node, path, &readers)),
            _ if is_binary => changes.push(change.manual(
                "Use `filebase64` with an argument that takes base64, a function such as `filesha256`, or an argument that takes the file's path.",
            )),
            _ => {}
        }
    }
}

/// The calls that take a value, directly or through locals. Nothing if it has any other use.
fn readers_of<'m, 'a>(
    module: &'m Module<'a>,
    member: &'m Member<'a>,
    node: &Node<'a>,
    depth: usize,
) -> Option<Vec<(&'m Place<'a>, &'a Expr)>> {
    if let Some(call) = node.parent {
        return READERS
            .iter()
            .any(|(name, _)| call.calls(name))
            .then(|| vec![(&member.place, call)]);
    }
    if member.path != ["locals"] || depth > DEEPEST {
        return None;
    }
    let name = member.entry.name;
    // An override may give the local another value, and JSON code may use it unseen.
    let is_only_definition = module
        .members
        .iter()
        .filter(|other| other.is(&["locals"], name))
        .count()
        == 1
        && !module
            .directory
            .files()
            .iter()
            .any(|file| file.path.ends_with(".tf.json"));
    if !is_only_definition {
        return None;
    }
    let mut readers = Vec::new();
    for (user, node) in module
        .values()
        .filter(|(_, node)| plain_names(node.expr).is_some_and(|names| names == ["local", name]))
    {
        readers.extend(readers_of(module, user, node, depth + 1)?);
    }
    Some(readers)
}

/// Takes `file( )` off the path, and has each reader open the file itself.
fn hand_over<'a>(
    mut change: Change<'a>,
    node: &Node,
    path: &Expr,
    readers: &[(&Place, &Expr)],
) -> Change<'a> {
    let (source, call) = (change.source, change.span);
    // Outside a call, only brackets let an expression run over several lines.
    if source.slice(call).contains('\n') && node.parent.is_none() {
        change.replace(span(call.start, call.start + "file".len() as u32), "");
    } else {
        change.replace(span(call.start, path.span.start), "");
        change.replace(span(path.span.end, call.end), "");
    }
    for (place, reader) in readers {
        let Some((old, new)) = READERS.iter().find(|(name, _)| reader.calls(name)) else {
            continue;
        };
        let start = place.source.bare(reader.span).start;
        change = change.with([regraft_sdk::Edit::replace(
            place.source.at(span(start, start + old.len() as u32)),
            *new,
        )]);
    }
    match node.parent {
        Some(_) => change,
        None => change.note("A local that held a file's content only to hash or encode it now holds the file's path."),
    }
}

fn names_binary_file(module: &Module, path: &Expr) -> bool {
    let mut last = path;
    for _ in 0..DEEPEST {
        let next = match &last.kind {
            Kind::Template => last.children.last(),
            Kind::Call(name) if name == "format" => last.children.first(),
            // An archive that a data source writes.
            _ if last.names().starts_with(&["data", "archive_file"]) => return true,
            _ => module.value_of(last),
        };
        let Some(next) = next else { break };
        last = next;
    }
    let ending = last
        .text()
        .and_then(|name| name.rsplit_once('.'))
        .map(|(_, ending)| ending.to_lowercase());
    ending.is_some_and(|ending| BINARY_ENDINGS.split(' ').any(|known| known == ending))
}
