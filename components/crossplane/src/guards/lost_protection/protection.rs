//! Works out how well a cloud resource is protected when its managed resource is deleted.

use crate::manifests::groups::{api_group, is_namespaced};
use crate::manifests::policy::Policies;
use regraft_sdk::Yaml;

use crate::composition::Template;
use crate::patch;

/// The values of the three policy fields that allow deleting.
const DELETING_VALUES: [&str; 4] = ["Delete", "*", "Default", "ObserveDelete"];

/// When the cloud resource outlives its managed resource, from weakest to strongest.
#[derive(PartialEq, PartialOrd)]
pub enum Protection {
    Never,
    /// Only if the composite asks for it.
    OnRequest,
    /// Unless the composite says otherwise.
    ByDefault,
    Always,
}

impl Protection {
    /// Rates a managed resource, or the base of a template, by the policies written in it.
    pub fn of_resource(resource: &Yaml) -> Self {
        let spec = resource.key("spec");
        // A namespaced resource has no deletion policy, whatever its file says.
        let policies = if is_namespaced(&api_group(resource)) {
            Policies::declared(&spec)
        } else {
            Policies::in_effect(&spec)
        };

        match policies {
            Some(policies) if policies.deletes() => Self::Never,
            Some(_) => Self::Always,
            None => Self::OnRequest,
        }
    }

    /// Rates a template by its base, and by the patches that may override the base's policies.
    pub fn of_template(template: &Template) -> Self {
        let of_base = Self::of_resource(&template.base());
        if !has_policy_patch_that_may_delete(template) {
            return of_base;
        }

        match of_base {
            Self::Always => Self::ByDefault,
            Self::Never => Self::OnRequest,
            other => other,
        }
    }
}

fn has_policy_patch_that_may_delete(template: &Template) -> bool {
    let mut fields = vec!["spec.managementPolicies", "spec.managementPolicy"];

    // The deletion policy has a say only where the management policies are the default.
    let declared = Policies::declared(&template.base().key("spec"));
    if declared.is_none_or(|policies| policies == Policies::ALL) {
        fields.push("spec.deletionPolicy");
    }

    fields
        .into_iter()
        .any(|field| template.patches_writing(field).any(may_give_deleting_value))
}

fn may_give_deleting_value(patch: &Yaml) -> bool {
    let Some(results) = possible_results(patch) else {
        return true;
    };

    results
        .iter()
        .flat_map(Yaml::descendants)
        .any(|node| DELETING_VALUES.contains(&node.text()))
}

/// Returns every value that a patch can give, if its last transform writes them all out.
fn possible_results(patch: &Yaml) -> Option<Vec<Yaml>> {
    let transform = patch::transforms(patch).pop()?;
    let is_closed_match =
        transform.key("match").exists() && transform.get("match.fallbackTo").text() != "Input";
    if !transform.key("map").exists() && !is_closed_match {
        return None;
    }

    let mut results = transform.key("map").values();
    for pattern in transform.get("match.patterns").items() {
        results.push(pattern.key("result"));
    }
    results.push(transform.get("match.fallbackValue"));
    Some(results)
}
