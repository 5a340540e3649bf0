//! Links each changed value that is left to a person with an argument that stores it.
//!
//! The host sees that link, and marks the whole upgrade unsafe: applying the other patches would
//! put the new value into the state.

use std::collections::BTreeMap;

use regraft_sdk::Location;

use super::ID;
use super::flow::{ExprId, find_definitions, is_stored};
use crate::legacy::module::{Member, Module};
use crate::legacy::proposal::Proposal;
use crate::support::hcl::span_contains;

/// For each expression, an argument that stores its value or hands it to another module.
type StoringArguments<'m, 'a> = BTreeMap<ExprId, &'m Member<'a>>;

pub(super) fn link_to_arguments(module: &Module, proposals: &mut [Proposal]) {
    if !module.is_legacy || !proposals.iter().any(is_unresolved) {
        return;
    }

    let arguments = find_storing_arguments(module);
    for proposal in proposals {
        if is_unresolved(proposal) {
            proposal.stored_at = find_storage(module, &arguments, proposal);
        }
    }
}

fn is_unresolved(proposal: &Proposal) -> bool {
    proposal.rule == ID && proposal.is_manual()
}

/// Finds where the value that holds a proposal's expression is stored.
fn find_storage(
    module: &Module,
    arguments: &StoringArguments,
    proposal: &Proposal,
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

/// Follows each stored argument back through its parts, locals, defaults and data sources.
fn find_storing_arguments<'m, 'a>(module: &'m Module<'a>) -> StoringArguments<'m, 'a> {
    let is_root = module.is_root();

    let mut arguments = StoringArguments::new();
    for value in module.argument_values() {
        // The output of a root updates no object.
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
