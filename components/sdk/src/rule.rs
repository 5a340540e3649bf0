//! A rule's id, documentation and check function, bundled together.
//!
//! A component keeps a list of [`Rule`]s, usually built with the `rule!` macro, and uses it both to
//! describe its rules to the host and to run them.

use crate::RuleInfo;

/// One rule of a component. `Check` is the type of its check function, which the component chooses.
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
