//! A common view of managed resources for the policy rules.
//!
//! A managed resource is either a standalone manifest or the `base` of a template in a composition.
//! This module lets the rules check both in the same way.

use crate::manifests::groups::{api_group, is_namespaced};
use crate::manifests::object::Object;
use regraft_sdk::{Finding, Fix, Severity, Yaml};

use crate::composition::Template;

/// A managed resource, with the context needed to report findings about it.
pub(super) struct ManagedResource<'a> {
    /// The resource itself, or the composition that contains it.
    pub object: &'a Object,
    /// The root YAML node of the resource.
    root: Yaml,
    /// The description of the resource that is used in messages.
    pub subject: String,
    /// The template's patch to `spec.deletionPolicy`, if it has one.
    pub deletion_policy_patch: Option<&'a Yaml>,
}

impl<'a> ManagedResource<'a> {
    pub fn standalone(object: &'a Object) -> Self {
        Self {
            object,
            root: object.root.clone(),
            subject: object.address(),
            deletion_policy_patch: None,
        }
    }

    /// Creates the view for the template at index `position` in a composition.
    pub fn from_template(composition: &'a Object, template: &'a Template, position: usize) -> Self {
        // Identify the template by position, so that adding a name to it does not change the
        // finding.
        let subject = format!(
            "Template {} ({}) of {}",
            position + 1,
            template.kind(),
            composition.address()
        );
        Self {
            object: composition,
            root: template.base(),
            subject,
            deletion_policy_patch: template.find_patch_to("spec.deletionPolicy"),
        }
    }

    pub fn spec(&self) -> Yaml {
        self.root.key("spec")
    }

    pub fn is_namespaced(&self) -> bool {
        is_namespaced(&api_group(&self.root))
    }

    /// Creates a finding about the resource, located at `node`.
    pub fn finding(
        &self,
        rule: &str,
        severity: Severity,
        node: &Yaml,
        message: &str,
        fix: Fix,
    ) -> Finding {
        self.object
            .finding(rule, severity, node, message, fix)
            .about(&self.subject)
    }
}
