//! Rates how well a cloud resource is protected when its managed resource is deleted.
//!
//! The `lost-protection` rule compares the ratings before and after a change, and `immutable-field`
//! uses them to decide whether replacing a resource is destructive.

use crate::manifests::groups::{api_group, is_namespaced};
use crate::manifests::policy::Policies;
use regraft_sdk::Yaml;

use crate::composition::Template;
use crate::patch;

/// The values of `deletionPolicy`, `managementPolicies` and `managementPolicy` that allow deletion.
const DELETING_VALUES: [&str; 4] = ["Delete", "*", "Default", "ObserveDelete"];

/// The conditions under which a cloud resource survives the deletion of its managed resource,
/// ordered from weakest to strongest.
#[derive(PartialEq, PartialOrd)]
pub enum Protection {
    Never,
    /// The resource is kept only if the composite requests it.
    OnRequest,
    /// The resource is kept unless the composite overrides the policy.
    ByDefault,
    Always,
}

impl Protection {
    /// Rates a managed resource, or the base of a template, by the policies written in it.
    pub fn of_resource(resource: &Yaml) -> Self {
        let spec = resource.key("spec");
        // Namespaced resources do not support `deletionPolicy`, so ignore it even if it is set.
        let policies = if is_namespaced(&api_group(resource)) {
            Policies::declared(&spec)
        } else {
            Policies::in_effect(&spec)
        };

        match policies {
            Some(policies) if policies.deletes() => Self::Never,
            Some(_) => Self::Always,
            // The policy is not a known literal, for example because a Helm value supplies it.
            None => Self::OnRequest,
        }
    }

    /// Rates a template by its base, and by the patches that may override the base's policies.
    pub fn of_template(template: &Template) -> Self {
        let base_protection = Self::of_resource(&template.base());
        if !has_policy_patch_that_may_delete(template) {
            return base_protection;
        }

        match base_protection {
            Self::Always => Self::ByDefault,
            Self::Never => Self::OnRequest,
            other => other,
        }
    }
}

fn has_policy_patch_that_may_delete(template: &Template) -> bool {
    let mut fields = vec!["spec.managementPolicies", "spec.managementPolicy"];

    // The deletion policy only takes effect when the management policies are the default.
    let declared_policies = Policies::declared(&template.base().key("spec"));
    if declared_policies.is_none_or(|policies| policies == Policies::ALL) {
        fields.push("spec.deletionPolicy");
    }

    fields.into_iter().any(|field| {
        template
            .patches_writing(field)
            .any(may_write_deleting_value)
    })
}

/// Returns whether a patch may write a value that allows deletion. This is assumed if its results
/// are not statically known.
fn may_write_deleting_value(patch: &Yaml) -> bool {
    let Some(results) = possible_results(patch) else {
        return true;
    };

    results
        .iter()
        .flat_map(Yaml::descendants)
        .any(|node| DELETING_VALUES.contains(&node.text()))
}

/// Returns all values that a patch can produce, or `None` if they are not statically known.
///
/// They are known if the last transform is a `map`, or a `match` that does not fall back to its
/// input.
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
