//! A row in a table of rules.

use regraft_sdk::RuleInfo;

/// One rule. A table lists its rules in the order in which they run.
pub struct Rule<Check> {
    pub id: &'static str,
    /// The Markdown that `regraft explain` shows.
    pub page: &'static str,
    pub check: Check,
    /// The rule's position among those of its table in the component's description.
    pub listed: u8,
}

/// Builds a [`Rule`] from a module that has `ID`, `PAGE` and `check`.
macro_rules! rule {
    ($module:ident, listed: $listed:literal) => {
        $crate::support::rule::Rule {
            id: $module::ID,
            page: $module::PAGE,
            check: $module::check,
            listed: $listed,
        }
    };
}
pub(crate) use rule;

/// Describes the rules of a table to the host.
pub fn describe_rules<Check>(table: &[Rule<Check>]) -> Vec<RuleInfo> {
    let mut rules: Vec<&Rule<Check>> = table.iter().collect();
    rules.sort_by_key(|rule| rule.listed);

    rules
        .into_iter()
        .map(|rule| RuleInfo::new(rule.id, rule.page))
        .collect()
}
