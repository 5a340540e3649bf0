//! A version constraint that is behind the release which `--to` asks for.

use regraft_sdk::{Edit, Finding, Outcome, Patch, ProviderUse, Safety, Severity};

use crate::PROVIDER;

pub const ID: &str = "kubernetes/old-constraint";

pub fn check(provider: &ProviderUse, outcome: &mut Outcome) {
    let (Some(target), Some(constraint)) = (provider.target, &provider.behind_target) else {
        return;
    };
    let patch = Patch::new(vec![Edit::require_provider(PROVIDER, target)]).safety(Safety::Safe);
    let message = format!("This constraint is behind provider {target}");
    outcome.findings.push(
        Finding::new(
            ID,
            Severity::Warning,
            constraint.clone(),
            message,
            patch.into(),
        )
        .about(PROVIDER),
    );
}
