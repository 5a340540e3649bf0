//! Finds calls of `list` and `map`, which fail from Terraform 0.15 on.
//!
//! ```hcl
//! "${list("a", "b")}"  # becomes ["a", "b"]
//! "${map("a", 1)}"     # becomes { "a" = 1 }
//! ```

use regraft_sdk::{Directory, Expr, ExpressionKind, Span, Version};

use crate::legacy::module::{Module, Node};
use crate::legacy::proposal::Proposal;
use crate::legacy::source::{SourceFile, span, span_of_length};

pub const ID: &str = "terraform/removed-function";
pub const PAGE: &str = include_str!("removed_function.md");

const REMOVED_IN: Version = Version::new(0, 15, 0);

/// The words that make `list(...)` or `map(...)` a type, and not a call.
const TYPE_KEYWORDS: [&str; 9] = [
    "string", "number", "bool", "any", "list", "map", "set", "object", "tuple",
];

/// A call of `list` or `map`, and where its parts are.
struct RemovedCall<'a> {
    name: &'a str,
    arguments: &'a [Expr],
    /// The name and the `(`.
    opening: Span,
    /// All that follows the last argument, the `)` included.
    tail: Span,
    /// The `)`.
    closing: Span,
}

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<Proposal<'a>>) {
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

/// Returns whether the text of a file may call either function, on an engine that no longer has
/// them. This is much cheaper than reading its syntax tree.
pub(super) fn may_occur(directory: &Directory, text: &str) -> bool {
    let mut parentheses = text.match_indices('(');
    if !parentheses.any(|(offset, _)| looks_like_call(&text[..offset], &text[offset + 1..])) {
        return false;
    }

    let bounds = directory.engines();
    bounds
        .iter()
        .all(|bound| bound.versions.reaches(REMOVED_IN))
}

/// Returns whether the texts on both sides of a `(` make a call of `list` or `map`.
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

        let whole = node.bare_span();
        let opening = span_of_length(whole.start, node.source().slice(whole).find('(')? + 1);
        let arguments = &node.expr.children;
        let arguments_end = arguments.last().map_or(opening.end, |last| last.span.end);
        Some(Self {
            name,
            arguments,
            opening,
            tail: span(arguments_end, whole.end),
            closing: span(whole.end - 1, whole.end),
        })
    }
}

/// Returns advice for a call that cannot be rewritten.
fn find_obstacle(source: &SourceFile, call: &RemovedCall) -> Option<&'static str> {
    if source.slice(call.tail).contains("...") {
        return Some("Build the value with a `for` expression.");
    }
    if call.name == "list" {
        return None;
    }

    if call.arguments.len() % 2 == 1 {
        return Some("Its last key has no value. Write it as `{ key = value }`.");
    }
    let mut pairs = call.arguments.chunks_exact(2);
    if pairs.any(|pair| source.has_comment(span(pair[0].span.end, pair[1].span.start))) {
        return Some(
            "Move the comment from between the key and its value, and run `regraft fix` again.",
        );
    }
    None
}

/// Turns the call into a literal in brackets or braces.
fn rewrite<'a>(module: &Module, mut proposal: Proposal<'a>, call: &RemovedCall) -> Proposal<'a> {
    // Later code may rely on the conversion to one element type, which `tolist` and `tomap` keep.
    let (prefix, suffix) = if module.is_legacy {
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
    let inside = proposal
        .source
        .slice(span(call.opening.end, call.closing.end));
    let pads_start = !call.arguments.is_empty() && !inside.starts_with(char::is_whitespace);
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

/// Turns two arguments of `map` into one entry. `next_start` is where the next token starts.
fn rewrite_entry<'a>(
    mut proposal: Proposal<'a>,
    key: &Expr,
    value: &Expr,
    next_start: u32,
) -> Proposal<'a> {
    let source = proposal.source;
    proposal.replace(span(key.span.end, value.span.start), " = ");

    // A bare key would be taken for a name.
    if !source.is_string(key.span) && source.bare(key.span) == key.span {
        proposal = proposal.wrapping(key.span, "(", ")");
    }

    // Inside braces a line break ends an entry, which it did not inside parentheses. So it must not
    // stand in an open operation, or before the comma.
    let is_operation = matches!(
        value.kind,
        ExpressionKind::Operation(_) | ExpressionKind::Conditional
    );
    if is_operation && source.bare(value.span) == value.span && source.is_multiline(value.span) {
        proposal = proposal.wrapping(value.span, "(", ")");
    }
    let gap = source.gap(span(value.span.end, next_start));
    for &comma in &gap.commas {
        if gap.is_on_later_line(comma) {
            proposal.replace(source.with_trailing_spaces(comma), "");
        }
    }
    proposal
}
