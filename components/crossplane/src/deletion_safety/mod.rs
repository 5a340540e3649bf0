//! Rules that detect destructive changes and misleading deletion policies.
//!
//! The policy rules always run. The rules about changes run only with `--base`, and compare the
//! *base* (the revision before the change) with the *head* (the current checkout).

pub mod immutable_field;
pub mod leftover_deletion_policy;
pub mod lost_definition;
pub mod lost_protection;
pub mod lost_template;
pub mod missing_scope;
pub mod orphan_with_delete;
pub mod unsupported_policies;

mod comparison;
mod managed_resource;

use crate::manifests::groups::is_managed;
use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use regraft_sdk::Finding;

use crate::composition;
use comparison::{ObjectPair, RevisionComparison};
use managed_resource::ManagedResource;

/// The advice for a change that replaces an API instead of adding a new one next to it.
const SIDE_BY_SIDE_STEP: &str = "Restore it. `regraft fix --unsafe --to crossplane@2 --set \
    crossplane.namespaced=true` writes a new API beside the old one.";

/// Runs all deletion safety rules.
pub fn check(head: &Repository, base: Option<&Repository>, findings: &mut Vec<Finding>) {
    report_all_policy_problems(head, findings);

    let comparison = base.map(|base| RevisionComparison::new(base, head));
    missing_scope::check(head, comparison.as_ref(), findings);

    let Some(comparison) = comparison else {
        return;
    };
    for pair in &comparison.pairs {
        report_object_changes(&comparison, pair, findings);
    }
}

/// Checks the policies of all standalone managed resources, and then of those in compositions.
fn report_all_policy_problems(repository: &Repository, findings: &mut Vec<Finding>) {
    for object in &repository.objects {
        if is_managed(&object.root) {
            report_policy_problems(&ManagedResource::standalone(object), findings);
        }
    }

    for object in composition::all(repository) {
        leftover_deletion_policy::report_in_inline_code(object, findings);

        for (position, template) in composition::templates(object).iter().enumerate() {
            if is_managed(&template.base()) {
                let resource = ManagedResource::from_template(object, template, position);
                report_policy_problems(&resource, findings);
            }
        }
    }
}

fn report_policy_problems(resource: &ManagedResource, findings: &mut Vec<Finding>) {
    unsupported_policies::check(resource, findings);
    leftover_deletion_policy::check(resource, findings);
    orphan_with_delete::check(resource, findings);
}

/// Checks how one object changed between the base and the head, following renames and moves.
fn report_object_changes(
    comparison: &RevisionComparison,
    pair: &ObjectPair,
    findings: &mut Vec<Finding>,
) {
    let old = pair.old;
    lost_definition::check(comparison, pair, findings);

    if let Some(new) = pair.new {
        immutable_field::check(old, new, findings);
        lost_protection::overlays::check(comparison, old, new, findings);
        report_content_changes(old, new, findings);
    } else if let Some(renamed_composition) = comparison.find_renamed_composition(old) {
        report_content_changes(old, renamed_composition, findings);
    } else if let Some(moved_resource) = comparison.find_moved_resource(old) {
        immutable_field::report_moved_resource(old, moved_resource, findings);
        report_content_changes(old, moved_resource, findings);
    }
}

/// Compares the content of an object in the base with its counterpart in the head.
fn report_content_changes(old: &Object, new: &Object, findings: &mut Vec<Finding>) {
    // Skip objects whose keys depend on Helm values, and those whose data is unchanged.
    if old.has_templated_keys() || new.has_templated_keys() || old.root.data() == new.root.data() {
        return;
    }

    lost_template::check(old, new, findings);
    lost_protection::check(old, new, findings);
}
