//! Finds strings that consist of a single interpolation. 0.11 required the `"${ }"`, which is now
//! redundant. The rule reports one finding per file.
//!
//! ```hcl
//! ami = "${var.ami}"  # becomes var.ami
//! ```

use regraft_sdk::{ExpressionKind, Severity, Span};

use crate::legacy::module::{Module, Node};
use crate::legacy::proposal::UpgradeProposal;
use crate::legacy::source::{SourceFile, span};
use crate::support::hcl::span_contains;

pub const ID: &str = "terraform/redundant-interpolation";
pub const PAGE: &str = include_str!("redundant_interpolation.md");

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    for file in &module.files {
        let manual_spans = find_manual_spans(proposals, file.source);

        let mut file_proposal = None;
        for node in &module.nodes {
            if !std::ptr::eq(node.source(), file.source) {
                continue;
            }
            let Some(inner_span) = find_needless_interpolation(node) else {
                continue;
            };
            // Keep the `"${ }"` around a value that needs a manual fix. The old syntax is the only
            // remaining evidence that the value was written for 0.11.
            let string = node.enclosing_string.unwrap_or(node.expr.span);
            if manual_spans.iter().any(|at| span_contains(string, *at)) {
                continue;
            }

            let proposal = file_proposal.get_or_insert_with(|| report(node));
            strip_interpolation(proposal, node, inner_span);
        }

        if let Some(proposal) = file_proposal {
            proposals.push(proposal);
        }
    }
}

/// Returns the spans in a file that earlier rules marked for a manual fix.
fn find_manual_spans(proposals: &[UpgradeProposal], source: &SourceFile) -> Vec<Span> {
    proposals
        .iter()
        .filter(|proposal| proposal.is_manual() && std::ptr::eq(proposal.source, source))
        .map(|proposal| proposal.span)
        .collect()
}

/// Returns the span inside a `"${ }"`, if the wrapper can be removed safely.
fn find_needless_interpolation(node: &Node) -> Option<Span> {
    let inner_span = node.source().sole_interpolation(node.expr.span)?;
    let text = node.source().slice(inner_span);

    // The `~` of `"${~ a ~}"` is valid only inside a template.
    let has_strip_marker = text.starts_with('~') || text.ends_with('~');
    let may_contain_heredoc = text.contains("<<");
    (can_stand_alone(node) && !has_strip_marker && !may_contain_heredoc).then_some(inner_span)
}

/// Returns whether the expression keeps its meaning without the string around it.
///
/// An operand would need parentheses, and an unquoted map key would be parsed as a literal name.
fn can_stand_alone(node: &Node) -> bool {
    let Some(parent) = node.parent else {
        return true;
    };
    match &parent.kind {
        // `removed-function` turns the first, third, ... arguments of `map` into keys.
        ExpressionKind::Call(name) if name == "map" => !parent
            .children
            .iter()
            .step_by(2)
            .any(|key| std::ptr::eq(key, node.expr)),
        ExpressionKind::Call(_) | ExpressionKind::Sequence | ExpressionKind::Object => !node.is_key,
        _ => false,
    }
}

/// Removes the `"${` and `}"` around an expression.
///
/// A multi-line expression gets parentheses instead, unless it already has its own brackets.
fn strip_interpolation(proposal: &mut UpgradeProposal, node: &Node, inner_span: Span) {
    let source = node.source();
    let string_span = node.expr.span;
    let trimmed_span = source.trim(inner_span);

    if source.is_multiline(span(trimmed_span.start, inner_span.end))
        && !has_own_brackets(node, trimmed_span)
    {
        proposal.replace(span(string_span.start, inner_span.start), "(");
        proposal.replace(span(inner_span.end, string_span.end), ")");
    } else {
        proposal.replace(span(string_span.start, trimmed_span.start), "");
        proposal.replace(span(trimmed_span.end, string_span.end), "");
    }
}

/// Returns whether an expression ends with its own bracket, and does not start with a comment.
fn has_own_brackets(node: &Node, trimmed_span: Span) -> bool {
    let text = node.source().slice(trimmed_span);
    let is_bracketed = matches!(
        node.expr.kind,
        ExpressionKind::Call(_)
            | ExpressionKind::Sequence
            | ExpressionKind::Object
            | ExpressionKind::Comprehension
    );
    // `#`, `//` and `/*` start a comment.
    is_bracketed && text.ends_with([')', ']', '}']) && !text.starts_with(['#', '/'])
}

fn report<'a>(first: &Node<'a>) -> UpgradeProposal<'a> {
    let message = "This file has values in a needless `\"${ }\"`";
    let proposal = first.member.warning(ID, first.expr.span, message);
    proposal.with_severity(Severity::Note)
}
