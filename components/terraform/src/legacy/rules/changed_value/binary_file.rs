//! Checks calls of `file`. In 0.11 it gave any bytes. Now it takes only UTF-8, and normalises that.
//!
//! Where the bytes are only hashed or encoded, `md5(file(path))` becomes `filemd5(path)`.

use regraft_sdk::{Edit, Expr, ExpressionKind};

use super::ID;
use crate::legacy::module::{Module, Node, plain_names};
use crate::legacy::proposal::Proposal;
use crate::legacy::source::{SourceFile, is_listed, span, span_of_length};

/// How many locals are followed, to the uses of a file's content or to the file's name.
const MAX_DEPTH: usize = 16;

const BINARY_EXTENSIONS: &str = "\
    7z bin bz2 der dll exe gif gz ico jar jks jpeg jpg keytab p12 pdf pfx png so tar tgz war xz \
    zip";

/// A call that hashes or encodes the content of a file.
struct ByteConsumer<'a> {
    source: &'a SourceFile,
    call: &'a Expr,
    function: &'a str,
    /// The function that does the same, but reads the file itself.
    replacement: &'static str,
}

pub(super) fn check<'a>(module: &Module<'a>, proposals: &mut Vec<Proposal<'a>>) {
    for node in module.evaluated_nodes() {
        if !node.expr.calls("file") {
            continue;
        }
        let [path] = &node.expr.children[..] else {
            continue;
        };
        // Later code is running with the hash of the normalised text, which must stay as it is.
        let is_binary = names_binary_file(module, path);
        if !module.is_legacy && !is_binary {
            continue;
        }

        let consumers = find_consumers(module, node, 0).unwrap_or_default();
        if !consumers.is_empty() {
            proposals.push(let_consumers_read(node, path, &consumers));
        } else if is_binary {
            proposals.push(report(node).manual(
                "Use `filebase64` with an argument that takes base64, a function such as \
                 `filesha256`, or an argument that takes the file's path.",
            ));
        }
    }
}

/// Finds the calls that hash or encode a value, directly or through locals. Returns `None` if the
/// value has any other use.
fn find_consumers<'a>(
    module: &Module<'a>,
    node: &Node<'a>,
    depth: usize,
) -> Option<Vec<ByteConsumer<'a>>> {
    if let Some(parent) = node.parent {
        return Some(vec![ByteConsumer::read(node.source(), parent)?]);
    }

    let name = node.member.entry.name;
    if node.member.path != ["locals"] || depth > MAX_DEPTH || !is_fully_visible(module, name) {
        return None;
    }
    let mut consumers = Vec::new();
    for user in module.evaluated_nodes() {
        if plain_names(user.expr).is_some_and(|names| names == ["local", name]) {
            consumers.extend(find_consumers(module, user, depth + 1)?);
        }
    }
    Some(consumers)
}

/// Returns whether all definitions and uses of a local are known. An override may give it another
/// value, and JSON code may use it unseen.
fn is_fully_visible(module: &Module, local: &str) -> bool {
    if module.members_at(&["locals"], local).count() != 1 {
        return false;
    }
    let files = module.directory.files();
    !files.iter().any(|file| file.path.ends_with(".tf.json"))
}

impl<'a> ByteConsumer<'a> {
    fn read(source: &'a SourceFile, call: &'a Expr) -> Option<Self> {
        let ExpressionKind::Call(function) = &call.kind else {
            return None;
        };
        let replacement = match function.as_str() {
            "base64encode" => "filebase64",
            "base64sha256" => "filebase64sha256",
            "base64sha512" => "filebase64sha512",
            "md5" => "filemd5",
            "sha1" => "filesha1",
            "sha256" => "filesha256",
            "sha512" => "filesha512",
            _ => return None,
        };
        Some(Self {
            source,
            call,
            function,
            replacement,
        })
    }

    fn rename(&self) -> Edit {
        let name = span_of_length(self.source.bare(self.call.span).start, self.function.len());
        Edit::replace(self.source.at(name), self.replacement)
    }
}

/// Takes the `file( )` off a path, and has each consumer read the file itself.
fn let_consumers_read<'a>(
    node: &Node<'a>,
    path: &Expr,
    consumers: &[ByteConsumer],
) -> Proposal<'a> {
    let mut proposal = report(node);
    let call = node.bare_span();
    let is_value_of_local = node.parent.is_none();

    // Outside a call, an expression can run over several lines only if it keeps the parentheses.
    if is_value_of_local && node.source().is_multiline(call) {
        proposal.replace(span_of_length(call.start, "file".len()), "");
    } else {
        proposal.replace(span(call.start, path.span.start), "");
        proposal.replace(span(path.span.end, call.end), "");
    }
    proposal
        .edits
        .extend(consumers.iter().map(ByteConsumer::rename));

    if is_value_of_local {
        proposal = proposal.with_note(
            "A local that held a file's content only to hash or encode it now holds the file's \
             path.",
        );
    }
    proposal
}

/// Returns whether a path ends with the extension of a binary format, or is that of an archive
/// which a data source writes.
fn names_binary_file(module: &Module, path: &Expr) -> bool {
    let mut ending = path;
    for _ in 0..MAX_DEPTH {
        let next = match &ending.kind {
            ExpressionKind::Template => ending.children.last(),
            ExpressionKind::Call(name) if name == "format" => ending.children.first(),
            _ if ending.names().starts_with(&["data", "archive_file"]) => return true,
            _ => module.value_of(ending),
        };
        let Some(next) = next else { break };
        ending = next;
    }

    let Some((_, extension)) = ending.text().unwrap_or_default().rsplit_once('.') else {
        return false;
    };
    is_listed(BINARY_EXTENSIONS, &extension.to_lowercase())
}

fn report<'a>(call: &Node<'a>) -> Proposal<'a> {
    call.warning(
        ID,
        "0.11 read any bytes with `file`, and now it takes only UTF-8 text",
    )
}
