//! Reports a provider version constraint that is older than the release requested with `--to`.
//!
//! For example, `--to kubernetes@3` reports `version = "~> 2.0"`. The patch asks the host to raise
//! the constraint.

use regraft_sdk::{Edit, Finding, Outcome, Patch, Safety, Severity};

use super::RuleContext;
use crate::PROVIDER;

pub(crate) const ID: &str = "kubernetes/old-constraint";
pub(crate) const PAGE: &str = include_str!("old_constraint.md");

/// Checks a directory's constraint on the provider. Reports nothing without `--to`.
pub(crate) fn check(context: &RuleContext, outcome: &mut Outcome) {
    let Some(target) = context.provider.target else {
        return;
    };
    let Some(constraint) = context.provider.behind_target.clone() else {
        return;
    };

    let message = format!("This constraint is behind provider {target}");
    let patch = Patch::new(vec![Edit::require_provider(PROVIDER, target)]).safety(Safety::Safe);
    let finding = Finding::new(ID, Severity::Warning, constraint, message, patch.into());
    outcome.findings.push(finding.about(PROVIDER));
}
