//! Finds strings that hold one interpolation and nothing else. 0.11 needed them, and now they only
//! hide the expression. There is one finding for each file.
//!
//! ```hcl
//! ami = "${var.ami}"  # becomes var.ami
//! ```

use regraft_sdk::{ExpressionKind, Severity, Span};

use crate::legacy::module::{Module, Node};
use crate::legacy::proposal::Proposal;
use crate::legacy::source::{SourceFile, span};
use crate::support::hcl::span_contains;

pub const ID: &str = "terraform/redundant-interpolation";
pub const PAGE: &str = include_str!("redundant_interpolation.md");

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<Proposal<'a>>) {
    for file in &module.files {
        let left_to_person = find_manual_spans(proposals, file.source);

        let mut found = None;
        for node in &module.nodes {
            if !std::ptr::eq(node.source(), file.source) {
                continue;
            }
            let Some(inside) = find_needless_interpolation(node) else {
                continue;
            };
            // Where a person still has to act, the old form is the only sign left that the value
            // was written for 0.11.
            let string = node.string.unwrap_or(node.expr.span);
            if left_to_person.iter().any(|at| span_contains(string, *at)) {
                continue;
            }

            let proposal = found.get_or_insert_with(|| report(node));
            strip_interpolation(proposal, node, inside);
        }

        if let Some(proposal) = found {
            proposals.push(proposal);
        }
    }
}

/// Returns the places in a file for which the other rules have no patch.
fn find_manual_spans(proposals: &[Proposal], source: &SourceFile) -> Vec<Span> {
    proposals
        .iter()
        .filter(|proposal| proposal.is_manual() && std::ptr::eq(proposal.source, source))
        .map(|proposal| proposal.span)
        .collect()
}

/// Returns what stands inside a `"${ }"` that can be taken away.
fn find_needless_interpolation(node: &Node) -> Option<Span> {
    let inside = node.source().sole_interpolation(node.expr.span)?;
    let text = node.source().slice(inside);

    let has_strip_marker = text.starts_with('~') || text.ends_with('~');
    let may_hold_heredoc = text.contains("<<");
    (can_stand_alone(node) && !has_strip_marker && !may_hold_heredoc).then_some(inside)
}

/// Returns whether the expression keeps its meaning without the string around it. An operand would
/// need parentheses, and a bare key would be taken for a name.
fn can_stand_alone(node: &Node) -> bool {
    let Some(parent) = node.parent else {
        return true;
    };
    match &parent.kind {
        // Every other argument of `map` is about to become a key.
        ExpressionKind::Call(name) if name == "map" => {
            let mut keys = parent.children.iter().step_by(2);
            !keys.any(|key| std::ptr::eq(key, node.expr))
        }
        ExpressionKind::Call(_) | ExpressionKind::Sequence | ExpressionKind::Object => !node.is_key,
        _ => false,
    }
}

/// Takes the `"${` and the `}"` away. They become parentheses around an expression that runs over
/// several lines, unless it has brackets of its own.
fn strip_interpolation(proposal: &mut Proposal, node: &Node, inside: Span) {
    let source = node.source();
    let whole = node.expr.span;
    let trimmed = source.trim(inside);

    if source.is_multiline(span(trimmed.start, inside.end)) && !has_own_brackets(node, trimmed) {
        proposal.replace(span(whole.start, inside.start), "(");
        proposal.replace(span(inside.end, whole.end), ")");
    } else {
        proposal.replace(span(whole.start, trimmed.start), "");
        proposal.replace(span(trimmed.end, whole.end), "");
    }
}

/// Returns whether an expression ends with its own bracket, and has no comment before it.
fn has_own_brackets(node: &Node, trimmed: Span) -> bool {
    let text = node.source().slice(trimmed);
    let is_bracketed = matches!(
        node.expr.kind,
        ExpressionKind::Call(_)
            | ExpressionKind::Sequence
            | ExpressionKind::Object
            | ExpressionKind::Comprehension
    );
    is_bracketed && text.ends_with([')', ']', '}']) && !text.starts_with(['#', '/'])
}

fn report<'a>(first: &Node<'a>) -> Proposal<'a> {
    let message = "This file has values in a needless `\"${ }\"`";
    let proposal = first.member.warning(ID, first.expr.span, message);
    proposal.with_severity(Severity::Note)
}
