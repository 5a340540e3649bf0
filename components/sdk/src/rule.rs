//! A row in a component's list of rules.

use crate::RuleInfo;

/// One rule. A component describes its rules and runs them from one list, in that order.
pub struct Rule<Check> {
    pub id: &'static str,
    /// The Markdown that `regraft explain` shows.
    pub page: &'static str,
    pub check: Check,
}

impl<Check> Rule<Check> {
    /// Describes the rule to the host.
    pub fn info(&self) -> RuleInfo {
        RuleInfo::new(self.id, self.page)
    }
}

/// Builds a [`Rule`] from a module that has `ID`, `PAGE` and `check`.
#[macro_export]
macro_rules! rule {
    ($module:ident) => {
        $crate::Rule {
            id: $module::ID,
            page: $module::PAGE,
            check: $module::check,
        }
    };
}
