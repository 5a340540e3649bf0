//! The one rule that the host raises itself, since it is about code that no component was shown.

use super::wit::catalog::RuleInfo;
use super::{Catalog, LANGUAGE};

pub const UNJUDGED_CHANGE: &str = "terraform/unjudged-change";
const PAGE: &str = include_str!("unjudged_change.md");

impl Catalog {
    /// Lists the rule with the language's component, so that it is selected and explained as any other.
    pub(super) fn add_own_rule(&mut self) {
        for component in &mut self.components {
            if component.description.name == LANGUAGE {
                component.description.rules.push(RuleInfo {
                    id: UNJUDGED_CHANGE.to_owned(),
                    summary: PAGE.lines().next().unwrap_or_default().to_owned(),
                    page: PAGE.to_owned(),
                });
            }
        }
    }
}
