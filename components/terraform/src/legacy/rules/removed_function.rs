//! Finds calls of `list` and `map`, which fail from Terraform 0.15 on.
//!
//! ```hcl
//! "${list("a", "b")}"  # becomes ["a", "b"]
//! "${map("a", 1)}"     # becomes { "a" = 1 }
//! ```

use regraft_sdk::{Directory, Expr, ExpressionKind, Span, Version};

use crate::legacy::detect::Dialect;
use crate::legacy::module::{Module, Node};
use crate::legacy::proposal::UpgradeProposal;
use crate::legacy::source::{SourceFile, span, span_of_length};

pub const ID: &str = "terraform/removed-function";
pub const PAGE: &str = include_str!("removed_function.md");

const REMOVED_IN: Version = Version::new(0, 15, 0);

/// The words that make `list(...)` or `map(...)` a type, and not a call.
const TYPE_KEYWORDS: [&str; 9] = [
    "string", "number", "bool", "any", "list", "map", "set", "object", "tuple",
];

/// A call of `list` or `map`, with the spans needed to rewrite it.
struct RemovedCall<'a> {
    name: &'a str,
    arguments: &'a [Expr],
    /// The name and the `(`.
    opening: Span,
    /// The text after the last argument, including the `)`.
    tail: Span,
    /// The `)`.
    closing: Span,
}

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    for node in module.evaluated_nodes() {
        let Some(call) = RemovedCall::read(node) else {
            continue;
        };
        let proposal = node.error(ID, format!("The function `{}` no longer exists", call.name));

        proposals.push(match find_obstacle(node.source(), &call) {
            Some(advice) => proposal.manual(advice),
            None => rewrite(module, proposal, &call),
        });
    }
}

/// Returns whether a file may call `list` or `map` on a Terraform version that no longer has them.
///
/// This text scan is much cheaper than building the syntax tree.
pub(super) fn may_occur(directory: &Directory, text: &str) -> bool {
    if !text
        .match_indices('(')
        .any(|(offset, _)| looks_like_call(&text[..offset], &text[offset + 1..]))
    {
        return false;
    }

    directory
        .engines()
        .iter()
        .all(|bound| bound.versions.reaches(REMOVED_IN))
}

/// Returns whether the text before and after a `(` looks like a call of `list` or `map`, as opposed
/// to a type such as `list(string)`.
fn looks_like_call(before: &str, after: &str) -> bool {
    let Some(before_name) = before.strip_suffix("list").or(before.strip_suffix("map")) else {
        return false;
    };
    let first_word = after.trim_start().split(|c| !is_word_char(c)).next();
    !before_name.ends_with(is_word_char) && !TYPE_KEYWORDS.contains(&first_word.unwrap_or_default())
}

fn is_word_char(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl<'a> RemovedCall<'a> {
    fn read(node: &Node<'a>) -> Option<Self> {
        let ExpressionKind::Call(name) = &node.expr.kind else {
            return None;
        };
        if name != "list" && name != "map" {
            return None;
        }

        let call_span = node.bare_span();
        let opening = span_of_length(
            call_span.start,
            node.source().slice(call_span).find('(')? + 1,
        );
        let arguments = &node.expr.children;
        let arguments_end = arguments.last().map_or(opening.end, |last| last.span.end);
        Some(Self {
            name,
            arguments,
            opening,
            tail: span(arguments_end, call_span.end),
            closing: span(call_span.end - 1, call_span.end),
        })
    }
}

/// Returns advice for a manual fix if the call cannot be rewritten automatically.
fn find_obstacle(source: &SourceFile, call: &RemovedCall) -> Option<&'static str> {
    // `list(var.a...)` expands its last argument, which a literal cannot do.
    if source.slice(call.tail).contains("...") {
        return Some("Build the value with a `for` expression.");
    }
    if call.name == "list" {
        return None;
    }

    if call.arguments.len() % 2 == 1 {
        return Some("Its last key has no value. Write it as `{ key = value }`.");
    }
    if call
        .arguments
        .chunks_exact(2)
        .any(|pair| source.has_comment(span(pair[0].span.end, pair[1].span.start)))
    {
        return Some(
            "Move the comment from between the key and its value, and run `regraft fix` again.",
        );
    }
    None
}

/// Rewrites the call as a list or map literal.
///
/// `list("a")` becomes `["a"]` in legacy code, and `tolist(["a"])` in other code.
fn rewrite<'a>(
    module: &Module,
    mut proposal: UpgradeProposal<'a>,
    call: &RemovedCall,
) -> UpgradeProposal<'a> {
    // Later code may rely on the conversion to one element type, which `tolist` and `tomap` keep.
    let (prefix, suffix) = if module.dialect == Dialect::Legacy {
        (String::new(), "")
    } else {
        (format!("to{}(", call.name), ")")
    };

    if call.name == "list" {
        proposal.replace(call.opening, format!("{prefix}["));
        proposal.replace(call.closing, format!("]{suffix}"));
        return proposal;
    }

    // Braces get a space inside them, unless the call already has white space there.
    let argument_text = proposal
        .source
        .slice(span(call.opening.end, call.closing.end));
    let pads_start = !call.arguments.is_empty() && !argument_text.starts_with(char::is_whitespace);
    // `tail` equals `closing` if the `)` directly follows the last argument.
    let pads_end = pads_start && call.tail == call.closing;
    let opening_brace = if pads_start { "{ " } else { "{" };
    let closing_brace = if pads_end { " }" } else { "}" };
    proposal.replace(call.opening, format!("{prefix}{opening_brace}"));
    proposal.replace(call.closing, format!("{closing_brace}{suffix}"));

    for (index, pair) in call.arguments.chunks_exact(2).enumerate() {
        let next_key = call.arguments.get(2 * index + 2);
        let next_start = next_key.map_or(call.closing.start, |key| key.span.start);
        proposal = rewrite_entry(proposal, &pair[0], &pair[1], next_start);
    }
    proposal
}

/// Rewrites two arguments of `map` as one entry: `"a", 1` becomes `"a" = 1`.
///
/// `next_start` is the offset of the next key, or of the closing parenthesis.
fn rewrite_entry<'a>(
    mut proposal: UpgradeProposal<'a>,
    key: &Expr,
    value: &Expr,
    next_start: u32,
) -> UpgradeProposal<'a> {
    let source = proposal.source;
    proposal.replace(span(key.span.end, value.span.start), " = ");

    // Parenthesize an unquoted key, which would otherwise be parsed as a literal name.
    if !source.is_string(key.span) && source.strip_wrappers(key.span) == key.span {
        proposal = proposal.with_text_around(key.span, "(", ")");
    }

    // A line break ends an entry inside braces, unlike inside a call. Parenthesize a multi-line
    // operation, and remove any comma that follows a line break.
    let is_operation = matches!(
        value.kind,
        ExpressionKind::Operation(_) | ExpressionKind::Conditional
    );
    if is_operation
        && source.strip_wrappers(value.span) == value.span
        && source.is_multiline(value.span)
    {
        proposal = proposal.with_text_around(value.span, "(", ")");
    }
    let gap = source.gap(span(value.span.end, next_start));
    for &comma in &gap.commas {
        if gap.is_on_later_line(comma) {
            proposal.replace(source.with_trailing_spaces(comma), "");
        }
    }
    proposal
}
