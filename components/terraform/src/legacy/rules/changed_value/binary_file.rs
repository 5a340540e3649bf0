//! Checks calls of `file` that may read binary data, for the `changed-value` rule.
//!
//! In 0.11, `file` returned arbitrary bytes. Now it accepts only UTF-8, and normalizes the text. If
//! the content is only passed to *consumers* (functions that hash or encode it), the patch makes
//! them read the file directly: `md5(file(path))` becomes `filemd5(path)`.

use regraft_sdk::{Edit, Expr, ExpressionKind};

use super::ID;
use crate::legacy::detect::Dialect;
use crate::legacy::module::{Module, Node, traversal_names};
use crate::legacy::proposal::UpgradeProposal;
use crate::legacy::source::{SourceFile, contains_word, span, span_of_length};

/// The maximum number of locals to follow when searching for consumers or for a file name.
const MAX_DEPTH: usize = 16;

const BINARY_EXTENSIONS: &str = "\
    7z bin bz2 der dll exe gif gz ico jar jks jpeg jpg keytab p12 pdf pfx png so tar tgz war xz \
    zip";

/// A call that hashes or encodes the content of a file.
struct ByteConsumer<'a> {
    source: &'a SourceFile,
    call: &'a Expr,
    function: &'a str,
    /// The equivalent function that takes a path, such as `filemd5` for `md5`.
    replacement: &'static str,
}

pub(super) fn check<'a>(module: &Module<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    for node in module.evaluated_nodes() {
        if !node.expr.calls("file") {
            continue;
        }
        let [path] = &node.expr.children[..] else {
            continue;
        };
        // Skip text files in later code. The hash of the normalized text may already be in the
        // state, and must not change.
        let is_binary = is_binary_file_path(module, path);
        if module.dialect != Dialect::Legacy && !is_binary {
            continue;
        }

        let consumers = find_consumers(module, node, 0).unwrap_or_default();
        if !consumers.is_empty() {
            proposals.push(rewrite_consumers(node, path, &consumers));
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
    // Inside a larger expression, the direct parent must be the consumer.
    if let Some(parent) = node.parent {
        return Some(vec![ByteConsumer::read(node.source(), parent)?]);
    }

    // Otherwise, the node is an argument's whole value. Only a local can be followed further.
    let name = node.member.entry.name;
    if node.member.path != ["locals"] || depth > MAX_DEPTH || !is_fully_visible(module, name) {
        return None;
    }
    let mut consumers = Vec::new();
    for reference in module.evaluated_nodes() {
        if traversal_names(reference.expr).is_some_and(|names| names == ["local", name]) {
            consumers.extend(find_consumers(module, reference, depth + 1)?);
        }
    }
    Some(consumers)
}

/// Returns whether all definitions and uses of a local are known.
///
/// An override file may redefine the local, and uses in JSON files are not analyzed.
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
        let name = span_of_length(
            // Select the function's name at the start of the call: `md5` in `"${md5(...)}"`.
            self.source.strip_wrappers(self.call.span).start,
            self.function.len(),
        );
        Edit::replace(self.source.at(name), self.replacement)
    }
}

/// Replaces `file(path)` with `path`, and renames each consumer to its `file...` equivalent.
fn rewrite_consumers<'a>(
    node: &Node<'a>,
    path: &Expr,
    consumers: &[ByteConsumer],
) -> UpgradeProposal<'a> {
    let mut proposal = report(node);
    let call = node.bare_span();
    let is_value_of_local = node.parent.is_none();

    // Keep the parentheses of a multi-line call that is a local's whole value, since the expression
    // could not span several lines without them.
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

/// Returns whether a path has the extension of a binary format, or comes from an `archive_file`
/// data source.
fn is_binary_file_path(module: &Module, path: &Expr) -> bool {
    // Follow templates, format strings and references to the literal that ends the path.
    let mut path_suffix = path;
    for _ in 0..MAX_DEPTH {
        let next = match &path_suffix.kind {
            ExpressionKind::Template => path_suffix.children.last(),
            ExpressionKind::Call(name) if name == "format" => path_suffix.children.first(),
            _ if path_suffix.names().starts_with(&["data", "archive_file"]) => return true,
            _ => module.value_of(path_suffix),
        };
        let Some(next) = next else { break };
        path_suffix = next;
    }

    let Some((_, extension)) = path_suffix.text().unwrap_or_default().rsplit_once('.') else {
        return false;
    };
    contains_word(BINARY_EXTENSIONS, &extension.to_lowercase())
}

fn report<'a>(call: &Node<'a>) -> UpgradeProposal<'a> {
    call.warning(
        ID,
        "0.11 read any bytes with `file`, and now it takes only UTF-8 text",
    )
}
