//! Reports provider upgrade problems in remote modules at the `module` block that calls them.
//!
//! An *installed* module is the downloaded copy of a remote module. regraft checks such copies but
//! never edits them, so `Run` moves their findings to the user's own code.

use std::collections::BTreeSet;

use super::wit::results::{Edit, Finding, Fix, Related, Safety, Severity};
use super::{ComponentFinding, ComponentId, Run, View};
use crate::model::{Directory, TopLevelBlock, call_address};

const NOT_EDITED: &str = "regraft does not edit a remote module. Pass the value if the module \
    takes it, or move to a release of the module that is made for this version of the provider.";

/// Collects the findings that affect an upgrade in the installed modules that `caller` calls, at
/// any depth.
pub(super) fn findings_in_installed(run: &Run, caller: &Directory) -> Vec<ComponentFinding> {
    let mut findings = Vec::new();
    // Calls between installed modules are covered from the user's own call, by `findings_below`.
    if caller.is_installed() {
        return findings;
    }

    for call in caller.module.declared("module") {
        let called = run.view.model.callee(caller, call.name());
        let Some(copy) = called.filter(|called| called.is_installed()) else {
            continue;
        };
        let upgraded = components_in_upgrade(&run.view, caller);
        // `upgraded` depends only on `caller`, so it is empty for the other calls too.
        if upgraded.is_empty() {
            break;
        }
        findings.extend(findings_below(run, call, copy, &upgraded));
    }
    findings
}

/// Returns whether a finding's patch is unsafe and only raises the provider version.
///
/// Rules use such a patch to warn about an upgrade risk that no code change can fix.
pub fn is_upgrade_concern(finding: &Finding) -> bool {
    let Fix::Patch(patch) = &finding.fix else {
        return false;
    };
    patch.safety == Safety::Unsafe && matches!(patch.edits[..], [Edit::RequireProvider(_)])
}

/// Collects the findings of `components` in an installed module and its children, relocated to
/// `call`.
fn findings_below(
    run: &Run,
    call: TopLevelBlock,
    copy: &Directory,
    components: &[ComponentId],
) -> Vec<ComponentFinding> {
    let mut findings = Vec::new();
    let mut seen = BTreeSet::new();
    for call_path in run.view.model.paths_from(copy) {
        let directory = call_path.end().path();
        if !seen.insert(directory) {
            continue;
        }

        // Build the address as the caller sees it, such as `module.eks.module.node_group`.
        let mut module = call.address();
        for name in call_path.names() {
            module = format!("{module}.{}", call_address(name));
        }
        for ComponentFinding { component, finding } in &run.results(directory).findings {
            if components.contains(component)
                && let Some(moved) = relocate_to_call(finding, call, &module)
            {
                findings.push(ComponentFinding {
                    component: *component,
                    finding: moved,
                });
            }
        }
    }
    findings
}

/// Lists the components whose provider is being upgraded in a directory.
fn components_in_upgrade(view: &View, directory: &Directory) -> Vec<ComponentId> {
    let mut upgraded = Vec::new();
    for (index, component) in view.catalog.iter() {
        let mut providers = component.interests.providers();
        if providers.any(|provider| is_upgraded(view, directory, provider)) {
            upgraded.push(index);
        }
    }
    upgraded
}

/// Returns whether `--to` names a provider, or its versions differ from the base revision.
fn is_upgraded(view: &View, directory: &Directory, provider: &str) -> bool {
    let head = &*view.model;
    if head.upgrade_target_of(provider).is_some() {
        return true;
    }
    let Some(base) = view.base.as_deref() else {
        return false;
    };

    for root in head.entry_points(directory) {
        let Some(root_in_base) = head.counterpart_in_base(root, base) else {
            continue;
        };
        let old = base.provider_versions(root_in_base, provider).in_use();
        if old != head.provider_versions(root, provider).in_use() {
            return true;
        }
    }
    false
}

/// Moves a finding from the installed copy to the call.
///
/// An error loses its patch, since the copy is never edited. An upgrade warning keeps its patch,
/// which only raises the provider. Returns `None` for any other finding.
fn relocate_to_call(finding: &Finding, call: TopLevelBlock, module: &str) -> Option<Finding> {
    let fix = if is_upgrade_concern(finding) {
        finding.fix.clone()
    } else if finding.severity == Severity::Error {
        Fix::Manual(NOT_EDITED.to_owned())
    } else {
        return None;
    };

    let address = match &finding.address {
        Some(address) => format!("{module}.{address}"),
        None => module.to_owned(),
    };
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
