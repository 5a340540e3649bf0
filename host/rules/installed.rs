//! What a provider's upgrade does to the resources of a remote module, reported at the call.

use std::collections::BTreeSet;

use super::Run;
use super::wit::results::{Edit, Finding, Fix, Related, Safety, Severity};
use crate::model::{Directory, Item};

impl Run {
    /// The findings in the installed modules that `caller` calls, at any depth, that stand in an upgrade's way.
    pub(super) fn findings_in_installed(&self, caller: &Directory) -> Vec<(usize, Finding)> {
        let model = &*self.view.model;
        let mut found = Vec::new();
        for call in caller
            .module
            .declared("module")
            .filter(|_| !caller.is_installed())
        {
            let Some(copy) = model
                .called(caller, call.block.label(0))
                .filter(|it| it.is_installed())
            else {
                continue;
            };
            let upgraded = self.components_in_upgrade(caller);
            if upgraded.is_empty() {
                break;
            }
            let mut seen = BTreeSet::new();
            for way in model
                .paths_from(copy)
                .iter()
                .filter(|way| seen.insert(way.end().path()))
            {
                let inner_calls: String =
                    way.names().map(|name| format!(".module.{name}")).collect();
                let module = call.address() + &inner_calls;
                for (component, finding) in &self.results(way.end().path()).findings {
                    if upgraded.contains(component) {
                        found.extend(
                            at_the_call(finding, call, &module)
                                .map(|finding| (*component, finding)),
                        );
                    }
                }
            }
        }
        found
    }

    /// Those whose provider `--to` names, or has other versions than in the base.
    fn components_in_upgrade(&self, directory: &Directory) -> Vec<usize> {
        let model = &*self.view.model;
        let has_moved = |top: &Directory, provider: &str| {
            let before = self
                .view
                .base
                .as_deref()
                .and_then(|base| Some((base, model.counterpart(top, base)?)));
            before.is_some_and(|(base, earlier)| {
                base.provider_versions(earlier, provider).in_use()
                    != model.provider_versions(top, provider).in_use()
            })
        };
        let is_upgraded = |provider: &String| {
            model.target_of(provider).is_some()
                || model
                    .entry_points(directory)
                    .iter()
                    .any(|top| has_moved(top, provider))
        };
        let components = self.view.catalog.components.iter().enumerate();
        components
            .filter(|(_, it)| it.interests.providers().any(is_upgraded))
            .map(|(index, _)| index)
            .collect()
    }
}

/// Whether its patch is unsafe and only raises the provider, as when a rule fears harm and has no change to offer.
pub fn doubts_the_bump(finding: &Finding) -> bool {
    let Fix::Patch(patch) = &finding.fix else {
        return false;
    };
    patch.safety == Safety::Unsafe && matches!(patch.edits[..], [Edit::RequireProvider(_)])
}

/// An error loses its patch, since the copy is never edited. A doubt about the bump edits no code, and keeps its own.
fn at_the_call(finding: &Finding, call: Item, module: &str) -> Option<Finding> {
    let fix = match &finding.fix {
        fix if doubts_the_bump(finding) => fix.clone(),
        _ if finding.severity == Severity::Error => Fix::Manual(
            "regraft does not edit a remote module. Pass the value if the module takes it, or move to a release of the \
             module that is made for this version of the provider."
                .to_owned(),
        ),
        _ => return None,
    };
    let address = finding
        .address
        .as_ref()
        .map_or(module.to_owned(), |address| format!("{module}.{address}"));
    Some(Finding {
        rule: finding.rule.clone(),
        severity: finding.severity,
        message: format!("`{address}`: {}", finding.message),
        location: (&call.place()).into(),
        address: Some(address),
        related: vec![Related {
            location: finding.location.clone(),
            message: "in the installed copy".to_owned(),
        }],
        fix,
    })
}
