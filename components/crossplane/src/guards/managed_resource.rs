//! A managed resource as the rules about policies see it: an object of its own, or the base of a
//! template.

use crate::manifests::groups::{api_group, is_namespaced};
use crate::manifests::object::Object;
use regraft_sdk::{Finding, Fix, Severity, Yaml};

use crate::composition::Template;

pub(super) struct ManagedResource<'a> {
    /// The resource itself, or the composition that holds it.
    pub object: &'a Object,
    /// The top node of the resource.
    root: Yaml,
    /// How messages name it.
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

    /// Takes the template at `position` in a composition.
    pub fn composed(composition: &'a Object, template: &'a Template, position: usize) -> Self {
        // The subject gives the position, so that naming a template changes no finding.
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

    /// Makes a finding about the resource that points at `node`.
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
