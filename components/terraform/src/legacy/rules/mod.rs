//! Lists the rules of the 0.11 upgrade, and selects which of them run on which files.
//!
//! Each rule is a module with a `check` function, an `ID`, and a `PAGE` (the Markdown documentation
//! next to its source). `legacy::check` builds a [`RuleScope`] and passes it to [`check`].

mod block_or_attribute;
mod changed_value;
mod dotted_key;
mod legacy_declaration;
mod legacy_reference;
mod legacy_syntax;
mod nested_list;
mod old_constraint;
mod provider_requirement;
mod quoted_reference;
mod quoted_type;
mod redundant_interpolation;
mod removed_function;
mod unknown_schema;

use regraft_sdk::{Directory, Rule, RuleInfo, rule};

use super::module::Module;
use super::proposal::UpgradeProposal;
use super::source::SourceFile;
pub use old_constraint::{ID as OLD_CONSTRAINT, report_pins};

type Check = for<'a> fn(&Module<'a>, &mut Vec<UpgradeProposal<'a>>);

/// The rules, in the order in which they run and are listed.
const RULES: &[Rule<Check>] = &[
    rule!(dotted_key),
    rule!(block_or_attribute),
    rule!(unknown_schema),
    rule!(legacy_syntax),
    rule!(legacy_declaration),
    rule!(provider_requirement),
    rule!(quoted_type),
    rule!(quoted_reference),
    rule!(legacy_reference),
    rule!(removed_function),
    rule!(nested_list),
    rule!(changed_value),
    // This rule must run late, since it skips values that earlier rules marked for a manual fix.
    rule!(redundant_interpolation),
    rule!(old_constraint),
];

/// The files to read, and the rules to run on them.
pub struct RuleScope<'a> {
    pub sources: Vec<&'a SourceFile>,
    rule_ids: Vec<&'static str>,
}

impl<'a> RuleScope<'a> {
    /// Returns a scope with all files and all rules.
    pub fn everything(sources: &'a [SourceFile]) -> Self {
        Self {
            sources: sources.iter().collect(),
            rule_ids: RULES.iter().map(|rule| rule.id).collect(),
        }
    }

    /// Returns the scope for code that is already in the current language.
    ///
    /// Only `dotted-key` and `removed-function` can find errors in such code, so the scope contains
    /// just the files in which a text scan finds a possible match for one of them.
    pub fn by_scanning(directory: &Directory, sources: &'a [SourceFile]) -> Self {
        let mut scope = Self {
            sources: Vec::new(),
            rule_ids: vec![dotted_key::ID],
        };
        for source in sources {
            if removed_function::may_occur(directory, &source.text) {
                scope.rule_ids.push(removed_function::ID);
                scope.sources.push(source);
            } else if dotted_key::may_occur(&source.text) {
                scope.sources.push(source);
            }
        }
        scope
    }
}

pub fn describe() -> Vec<RuleInfo> {
    RULES.iter().map(Rule::info).collect()
}

/// Runs the rules that are in scope.
pub fn check<'a>(module: &Module<'a>, scope: &RuleScope) -> Vec<UpgradeProposal<'a>> {
    let mut proposals = Vec::new();
    for rule in RULES {
        if scope.rule_ids.contains(&rule.id) {
            (rule.check)(module, &mut proposals);
        }
    }
    proposals
}
