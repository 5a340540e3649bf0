//! Finds expressions that still parse, but no longer mean what they did in 0.11. The plan then
//! updates or replaces whatever stores their value.
//!
//! ```hcl
//! size = "${7 / 2}"  # was 3, is 3.5, and becomes floor(7 / 2)
//! mode = 0755        # was 493, is 755, and becomes 493
//! ```
//!
//! Each submodule covers one sort of change. Only legacy code gets patches, since in later code the
//! new meaning may be the one that is running.

mod binary_file;
mod booleans;
mod comparison;
mod division;
mod flow;
mod functions;
mod literals;
mod paths;
mod stored;

use crate::legacy::module::{Module, Node};
use crate::legacy::proposal::Proposal;

pub const ID: &str = "terraform/changed-value";
pub const PAGE: &str = include_str!("changed_value.md");

type NodeCheck = for<'a> fn(&Module<'a>, &Node<'a>) -> Option<Proposal<'a>>;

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

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<Proposal<'a>>) {
    for node in module.evaluated_nodes() {
        for check_node in NODE_CHECKS {
            if let Some(found) = check_node(module, node)
                && let Some(proposal) = limit_to_legacy_code(module, node, found)
            {
                proposals.push(proposal);
            }
        }
    }

    functions::check(module, proposals);
    binary_file::check(module, proposals);
    paths::check(module, proposals);
    literals::check_heredocs(module, proposals);
    stored::link_to_arguments(module, proposals);
}

/// Keeps a patch only where 0.11 must have been the last to run the code. Elsewhere it gives advice
/// if the expression looks like legacy code, and nothing if it does not.
fn limit_to_legacy_code<'a>(
    module: &Module,
    node: &Node<'a>,
    proposal: Proposal<'a>,
) -> Option<Proposal<'a>> {
    // No later release ran a map that is written without `=`.
    if module.is_legacy || node.member.entry.is_block() || proposal.is_manual() {
        return Some(proposal);
    }
    // A template with more than one part is common in any code.
    if let Some(string) = node.string
        && node.source().sole_interpolation(string).is_none()
    {
        return None;
    }

    Some(proposal.manual(
        "If this was last applied with 0.11, keep the old value as `regraft explain` shows. Else \
         write it without the `\"${ }\"` or the leading zero, or put a boolean in quotes.",
    ))
}
