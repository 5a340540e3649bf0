//! Reports kustomizations that no longer patch an object with `Orphan`.
//!
//! This is the part of the `lost-protection` rule that covers Kustomize patches, called *overlays*
//! here. Removing an overlay can remove the protection even though the object's own file is
//! unchanged.

use crate::manifests::kustomize::Kustomization;
use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use regraft_sdk::{Finding, Fix, Severity};

use super::ID;
use crate::deletion_safety::comparison::RevisionComparison;

/// Checks an object that is in both revisions, whether or not its own text has changed.
pub(in crate::deletion_safety) fn check(
    comparison: &RevisionComparison,
    old: &Object,
    new: &Object,
    findings: &mut Vec<Finding>,
) {
    let head = comparison.head;
    for applied_overlay in comparison.base.overlays_on(old) {
        if !applied_overlay.overlay.mentions("Orphan") {
            continue;
        }

        let folder = applied_overlay.kustomization.folder();
        let Some(kustomization) = head
            .kustomizations
            .iter()
            .find(|candidate| candidate.folder() == folder && candidate.may_apply_overlays_to(new))
        else {
            continue;
        };

        // The policy may have moved to another overlay, or into the object itself.
        if has_protecting_overlay(head, kustomization, new)
            || count_orphans(new) > count_orphans(old)
        {
            continue;
        }

        let object = &kustomization.object;
        let fix = Fix::Manual("Restore the patch.".to_owned());
        let finding = object.finding(ID, Severity::Error, &object.root, &message(new), fix);
        findings.push(finding.about(new.address()));
    }
}

/// Returns whether a kustomization, or one that it includes, has a patch that may protect `object`.
fn has_protecting_overlay(
    repository: &Repository,
    kustomization: &Kustomization,
    object: &Object,
) -> bool {
    for applied_overlay in repository.overlays_on(object) {
        if !kustomization.builds_folder(applied_overlay.kustomization.folder()) {
            continue;
        }

        let overlay = applied_overlay.overlay;
        if overlay.mentions("Orphan") || overlay.touches(&["spec.managementPolicies"]) {
            return true;
        }
    }
    false
}

fn count_orphans(object: &Object) -> usize {
    object.root.data().matches("Orphan").count()
}

fn message(object: &Object) -> String {
    format!(
        "{} loses the `Orphan` protection that this kustomization gave it. From now on, deleting \
         it can delete cloud resources.",
        object.address()
    )
}
