//! Checks literals that 0.11 interpreted differently, for the `changed-value` rule.
//!
//! This covers numbers with a leading zero, `$$` in strings, and the indentation of heredocs.
//!
//! ```hcl
//! mode  = 0755   # was octal, and becomes 493
//! price = "$$5"  # had one dollar sign, and becomes "$5"
//! ```

use regraft_sdk::{ExpressionKind, Span};

use super::ID;
use crate::legacy::detect::Dialect;
use crate::legacy::heredoc::Heredoc;
use crate::legacy::module::{Module, Node};
use crate::legacy::proposal::UpgradeProposal;
use crate::legacy::source::{span, span_of_length};

const DOUBLED_DOLLAR: &str = "0.11 read `$$` as one dollar sign, and now it is two";

/// An interpolation that evaluates to `$`. Unlike a plain `$`, it cannot combine with the following
/// text into `${` or `$${`.
const ISOLATED_DOLLAR: &str = "${\"$\"}";

/// Rewrites a number with a leading zero as the decimal number that 0.11 read.
pub(super) fn check_octal<'a>(_: &Module<'a>, node: &Node<'a>) -> Option<UpgradeProposal<'a>> {
    if !matches!(node.expr.kind, ExpressionKind::Number(_)) || node.enclosing_string.is_some() {
        return None;
    }
    let at = node.expr.span;
    let text = node.source().slice(at);
    if !text.trim_start_matches('-').starts_with('0') {
        return None;
    }

    // A literal that is not valid octal, such as `0.5` or `09`, is skipped.
    let value = i64::from_str_radix(text, 8).ok()?;
    // Skip a number such as `0` or `07`, which is the same in both bases.
    if text.parse() == Ok(value) {
        return None;
    }
    let message = format!("0.11 read this as the octal number {value}, and now it is decimal");
    Some(
        node.member
            .warning(ID, at, message)
            .with_replacement(at, value.to_string()),
    )
}

/// Halves each run of dollar signs in a string.
///
/// 0.11 treated every `$$` as an escaped `$`, whereas now only `$${` is an escape.
pub(super) fn check_dollars<'a>(_: &Module<'a>, node: &Node<'a>) -> Option<UpgradeProposal<'a>> {
    // 0.11 did not interpolate inside a `variable` block, so `$$` was not an escape there.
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
            // Extend the match over the whole run of dollar signs.
            let run = span_of_length(start, rest.len() - rest.trim_start_matches('$').len());
            halve_dollars(&mut proposal, run);
            offset = run.end;
        }
    }
    proposal.has_edits().then_some(proposal)
}

/// Reports `$$` in a string that is nested in an interpolation. There is no patch, since no single
/// rewrite is correct in all cases.
pub(super) fn check_dollars_in_inner_string<'a>(
    module: &Module<'a>,
    node: &Node<'a>,
) -> Option<UpgradeProposal<'a>> {
    let is_inner_string = node.expr.text().is_some()
        && node.enclosing_string.is_some()
        && !node.is_outermost_string()
        && node.source().is_quoted(node.expr.span);
    if module.dialect == Dialect::Modern || !is_inner_string {
        return None;
    }
    // `$${` is still an escape, and keeps its meaning.
    let without_escapes = node.source().slice(node.expr.span).replace("$${", "");
    if !without_escapes.contains("$$") {
        return None;
    }

    Some(node.warning(ID, DOUBLED_DOLLAR).manual(
        "Write one `$` for each `$$` in this inner string, if the result must stay as it is.",
    ))
}

/// Reports the heredocs from which 0.11 stripped a different amount of whitespace.
pub(super) fn report_heredocs<'a>(module: &Module<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    if module.dialect == Dialect::Modern {
        return;
    }
    for node in &module.nodes {
        if let Some(heredoc) = Heredoc::read(node)
            && heredoc.closes_on_own_line()
            && is_stripped_differently(&heredoc)
        {
            proposals.push(report_changed_whitespace(node, &heredoc));
        }
    }
}

/// Replaces a run of dollar signs with half as many.
fn halve_dollars(proposal: &mut UpgradeProposal, run: Span) {
    let length = run.range().len();
    // The replacement depends on the character that follows the run.
    match proposal.source.slice(span_of_length(run.end, 1)) {
        // The last two dollar signs form the escape `$${`, which is kept.
        "{" => {
            let before_escape = span(run.start, run.end - 2);
            proposal.replace(before_escape, ISOLATED_DOLLAR.repeat(length / 2 - 1));
        }
        // A plain `$` is enough, unless it would combine with a following `$`.
        next if length == 2 && next != "$" => proposal.replace(run, "$"),
        _ => proposal.replace(run, ISOLATED_DOLLAR.repeat(length.div_ceil(2))),
    }
}

/// Returns whether 0.11 and later releases strip different indentation from a heredoc.
fn is_stripped_differently(heredoc: &Heredoc) -> bool {
    let closing_indent = &heredoc.closing[..indent_width(heredoc.closing)];
    // After `<<`, 0.11 ended the text with the indentation of the closing marker.
    if !heredoc.is_indented {
        return !closing_indent.is_empty();
    }

    // After `<<-`, 0.11 stripped the closing marker's indentation if every line had it. Later
    // releases strip the smallest indentation of any non-blank line.
    let lines = &heredoc.content;
    let all_have_closing_indent = lines.iter().all(|line| line.starts_with(closing_indent));
    let old_strip_width = if all_have_closing_indent {
        closing_indent.len()
    } else {
        0
    };
    let non_blank_lines = lines.iter().copied().filter(|line| !line.trim().is_empty());
    match non_blank_lines.map(indent_width).min() {
        Some(new_strip_width) => new_strip_width != old_strip_width,
        None => false,
    }
}

fn indent_width(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn report_changed_whitespace<'a>(node: &Node<'a>, heredoc: &Heredoc) -> UpgradeProposal<'a> {
    let message = "0.11 kept white space in this heredoc that is now cut";
    let advice = "If its exact text matters, as in `user_data`, see in the plan what changes, and \
                  write that out. Else indent the closing marker as far as the text after `<<-`, \
                  or not at all after `<<`.";
    node.member
        .warning(ID, heredoc.opening, message)
        .manual(advice)
}
