//! Links each changed value that needs a manual fix to an argument that stores the value.
//!
//! This is the last step of the `changed-value` rule. When the host (the regraft program that
//! applies patches) sees such a link, it marks the whole upgrade as unsafe, because applying the
//! other patches would write the new value to the state.

use std::collections::BTreeMap;

use regraft_sdk::Location;

use super::ID;
use super::flow::{ExprId, find_definitions, is_stored};
use crate::legacy::detect::Dialect;
use crate::legacy::module::{Member, Module};
use crate::legacy::proposal::UpgradeProposal;
use crate::support::hcl::span_contains;

/// For each expression, an argument that stores its value or passes it to another module.
type StoringArguments<'m, 'a> = BTreeMap<ExprId, &'m Member<'a>>;

/// Sets `stored_at` on each manual `changed-value` proposal whose value may be stored.
pub(super) fn link_to_arguments(module: &Module, proposals: &mut [UpgradeProposal]) {
    if module.dialect != Dialect::Legacy || !proposals.iter().any(is_unresolved) {
        return;
    }

    let arguments = find_storing_arguments(module);
    for proposal in proposals {
        if is_unresolved(proposal) {
            proposal.stored_at = find_storage(module, &arguments, proposal);
        }
    }
}

/// Returns whether a proposal reports a changed value and has no patch for it.
fn is_unresolved(proposal: &UpgradeProposal) -> bool {
    proposal.rule == ID && proposal.is_manual()
}

/// Returns the location of an argument that stores the expression reported by `proposal`.
fn find_storage(
    module: &Module,
    arguments: &StoringArguments,
    proposal: &UpgradeProposal,
) -> Option<Location> {
    for value in module.argument_values() {
        if value.source().path == proposal.source.path
            && span_contains(value.expr.span, proposal.span)
            && let Some(argument) = arguments.get(&ExprId::new(value.expr))
        {
            return Some(argument.source.at(argument.entry.value.span));
        }
    }
    None
}

/// Maps expressions to the arguments that store them.
///
/// Each stored argument is traced back through its subexpressions, locals, variable defaults and
/// data sources.
fn find_storing_arguments<'m, 'a>(module: &'m Module<'a>) -> StoringArguments<'m, 'a> {
    let is_root = module.is_root();

    let mut arguments = StoringArguments::new();
    for value in module.argument_values() {
        // Skip the outputs of a root module, since changing one does not update any resource.
        let is_root_output = is_root && value.member.top_level.name == "output";
        if is_root_output || !is_stored(module, &value.member) {
            continue;
        }

        let mut pending = vec![value.expr];
        while let Some(expr) = pending.pop() {
            if arguments.contains_key(&ExprId::new(expr)) {
                continue;
            }
            arguments.insert(ExprId::new(expr), &value.member);

            pending.extend(&expr.children);
            pending.extend(find_definitions(module, expr));
            if let Some(definition) = module.value_of(expr) {
                pending.push(definition);
            }
        }
    }
    arguments
}
