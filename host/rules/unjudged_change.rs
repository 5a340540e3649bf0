//! Registers `terraform/unjudged-change`, the only rule that the host reports itself.
//!
//! The rule is about changed code that was not passed to any component, so no component could
//! report it.

use super::wit::catalog::RuleInfo;
use super::{Catalog, LANGUAGE};

pub const UNJUDGED_CHANGE: &str = "terraform/unjudged-change";
const PAGE: &str = include_str!("unjudged_change.md");

impl Catalog {
    /// Adds the rule to the `terraform` component, so that it can be selected and explained like
    /// any other.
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
