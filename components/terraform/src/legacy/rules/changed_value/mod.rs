//! Finds expressions that still parse, but evaluate to a different value than in 0.11. Without a
//! fix, the next plan updates or replaces any resource that stores the value.
//!
//! ```hcl
//! size = "${7 / 2}"  # was 3, is 3.5, and becomes floor(7 / 2)
//! mode = 0755        # was 493, is 755, and becomes 493
//! ```
//!
//! Each submodule covers one kind of change. Only legacy code gets patches, since in later code the
//! new value may already have been applied.

mod binary_file;
mod booleans;
mod comparison;
mod division;
mod flow;
mod functions;
mod literals;
mod paths;
mod stored;

use crate::legacy::detect::Dialect;
use crate::legacy::module::{Module, Node};
use crate::legacy::proposal::UpgradeProposal;

pub const ID: &str = "terraform/changed-value";
pub const PAGE: &str = include_str!("changed_value.md");

type NodeCheck = for<'a> fn(&Module<'a>, &Node<'a>) -> Option<UpgradeProposal<'a>>;

/// The checks of operators and literals, each of which looks at one expression.
const NODE_CHECKS: [NodeCheck; 7] = [
    division::check,
    comparison::check,
    literals::check_octal,
    booleans::check,
    literals::check_dollars,
    literals::check_dollars_in_inner_string,
    booleans::check_map_lookup,
];

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    for node in module.evaluated_nodes() {
        for check_node in NODE_CHECKS {
            if let Some(candidate) = check_node(module, node)
                && let Some(proposal) = limit_to_legacy_code(module, node, candidate)
            {
                proposals.push(proposal);
            }
        }
    }

    functions::check(module, proposals);
    binary_file::check(module, proposals);
    paths::check(module, proposals);
    literals::report_heredocs(module, proposals);
    stored::link_to_arguments(module, proposals);
}

/// Keeps a proposal's patch only if the code must last have been applied with 0.11.
///
/// Otherwise, replaces the patch with advice if the expression looks like 0.11 code, and returns
/// `None` if it does not.
fn limit_to_legacy_code<'a>(
    module: &Module,
    node: &Node<'a>,
    proposal: UpgradeProposal<'a>,
) -> Option<UpgradeProposal<'a>> {
    // A map that is written as a block works only in 0.11, so it is also evidence of legacy code.
    if module.dialect == Dialect::Legacy || node.member.entry.is_block() || proposal.is_manual() {
        return Some(proposal);
    }
    // Skip templates such as `"a-${b}"`. Unlike `"${b}"`, they are common in current code too.
    if let Some(string) = node.enclosing_string
        && node.source().sole_interpolation(string).is_none()
    {
        return None;
    }

    Some(proposal.manual(
        "If this was last applied with 0.11, keep the old value as `regraft explain` shows. Else \
         write it without the `\"${ }\"` or the leading zero, or put a boolean in quotes.",
    ))
}
