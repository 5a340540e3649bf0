//! The one rule that the host raises itself, since it is about code that no component was shown.

use super::Catalog;
use super::wit::catalog::RuleInfo;

pub const UNJUDGED_CHANGE: &str = "terraform/unjudged-change";
const PAGE: &str = include_str!("unjudged-change.md");

impl Catalog {
    /// Lists it with the built-in component that its id names, so that it is selected and explained as any other.
    pub(super) fn add_own_rule(&mut self) {
        let name = UNJUDGED_CHANGE.split('/').next();
        if let Some(owner) = self
            .components
            .iter_mut()
            .find(|it| Some(it.description.name.as_str()) == name)
        {
            let summary = PAGE.lines().next().unwrap_or_default().to_owned();
            owner.description.rules.push(RuleInfo {
                id: UNJUDGED_CHANGE.to_owned(),
                summary,
                page: PAGE.to_owned(),
            });
        }
    }

    /// The index of the component that has this rule.
    pub fn component_of(&self, rule: &str) -> Option<usize> {
        self.components
            .iter()
            .position(|component| component.description.rules.iter().any(|it| it.id == rule))
    }
}
