//! Checks literals that 0.11 read differently: octal numbers, `$$`, and indented heredocs.

use regraft_sdk::{ExpressionKind, Span};

use super::ID;
use crate::legacy::heredoc::Heredoc;
use crate::legacy::module::{Module, Node};
use crate::legacy::proposal::Proposal;
use crate::legacy::source::{span, span_of_length};

const DOUBLED_DOLLAR: &str = "0.11 read `$$` as one dollar sign, and now it is two";

/// A dollar sign that cannot be read together with the text after it.
const ISOLATED_DOLLAR: &str = "${\"$\"}";

/// Rewrites a number with a leading zero as the decimal number that 0.11 read.
pub(super) fn check_octal<'a>(_: &Module<'a>, node: &Node<'a>) -> Option<Proposal<'a>> {
    if !matches!(node.expr.kind, ExpressionKind::Number(_)) || node.string.is_some() {
        return None;
    }
    let at = node.expr.span;
    let text = node.source().slice(at);
    if !text.trim_start_matches('-').starts_with('0') {
        return None;
    }

    let value = i64::from_str_radix(text, 8).ok()?;
    if text.parse() == Ok(value) {
        return None;
    }
    let message = format!("0.11 read this as the octal number {value}, and now it is decimal");
    Some(
        node.member
            .warning(ID, at, message)
            .replacing(at, value.to_string()),
    )
}

/// Halves each run of dollar signs in a string, as 0.11 did. Now only `$${` is an escape.
pub(super) fn check_dollars<'a>(_: &Module<'a>, node: &Node<'a>) -> Option<Proposal<'a>> {
    if !node.is_outermost_string() || node.member.top_level.name == "variable" {
        return None;
    }
    let source = node.source();

    let mut proposal = node.member.warning(ID, node.expr.span, DOUBLED_DOLLAR);
    for part in source.literal_parts(node.expr.span) {
        let mut offset = part.start;
        while let Some(distance) = source.slice(span(offset, part.end)).find("$$") {
            let start = offset + distance as u32;
            let rest = source.slice(span(start, part.end));
            let run = span_of_length(start, rest.len() - rest.trim_start_matches('$').len());
            halve_dollars(&mut proposal, run);
            offset = run.end;
        }
    }
    proposal.has_edits().then_some(proposal)
}

/// Reports `$$` in a string inside an interpolation, for which no one rewrite is right.
pub(super) fn check_dollars_in_inner_string<'a>(
    module: &Module<'a>,
    node: &Node<'a>,
) -> Option<Proposal<'a>> {
    let is_inner_string = node.expr.text().is_some()
        && node.string.is_some()
        && !node.is_outermost_string()
        && node.source().is_quoted(node.expr.span);
    if module.is_modern || !is_inner_string {
        return None;
    }
    let without_escapes = node.source().slice(node.expr.span).replace("$${", "");
    if !without_escapes.contains("$$") {
        return None;
    }

    Some(node.warning(ID, DOUBLED_DOLLAR).manual(
        "Write one `$` for each `$$` in this inner string, if the result must stay as it is.",
    ))
}

/// Reports the heredocs whose white space 0.11 cut differently.
pub(super) fn check_heredocs<'a>(module: &Module<'a>, proposals: &mut Vec<Proposal<'a>>) {
    if module.is_modern {
        return;
    }
    for node in &module.nodes {
        if let Some(heredoc) = Heredoc::read(node)
            && heredoc.closes_on_own_line()
            && is_cut_differently(&heredoc)
        {
            proposals.push(changed_white_space(node, &heredoc));
        }
    }
}

/// Replaces a run of dollar signs with half as many.
fn halve_dollars(proposal: &mut Proposal, run: Span) {
    let length = run.range().len();
    match proposal.source.slice(span_of_length(run.end, 1)) {
        // The last two are the escape `$${`, which stays.
        "{" => {
            let before_escape = span(run.start, run.end - 2);
            proposal.replace(before_escape, ISOLATED_DOLLAR.repeat(length / 2 - 1));
        }
        // A plain `$` will do, unless it would be read together with another.
        next if length == 2 && next != "$" => proposal.replace(run, "$"),
        _ => proposal.replace(run, ISOLATED_DOLLAR.repeat(length.div_ceil(2))),
    }
}

fn is_cut_differently(heredoc: &Heredoc) -> bool {
    let margin = &heredoc.closing[..indent_width(heredoc.closing)];
    // After `<<`, 0.11 ended the text with the indentation of the closing marker.
    if !heredoc.is_indented {
        return !margin.is_empty();
    }

    // After `<<-`, it cut that indentation if every line had it. Now the smallest one is cut.
    let lines = &heredoc.content;
    let all_have_margin = lines.iter().all(|line| line.starts_with(margin));
    let old_cut = if all_have_margin { margin.len() } else { 0 };
    let filled_lines = lines.iter().copied().filter(|line| !line.trim().is_empty());
    match filled_lines.map(indent_width).min() {
        Some(new_cut) => new_cut != old_cut,
        None => false,
    }
}

fn indent_width(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn changed_white_space<'a>(node: &Node<'a>, heredoc: &Heredoc) -> Proposal<'a> {
    let message = "0.11 kept white space in this heredoc that is now cut";
    let advice = "If its exact text matters, as in `user_data`, see in the plan what changes, and \
                  write that out. Else indent the closing marker as far as the text after `<<-`, \
                  or not at all after `<<`.";
    node.member
        .warning(ID, heredoc.opening, message)
        .manual(advice)
}
