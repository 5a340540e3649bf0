//! Finds a kustomization that gave an object `Orphan` with a patch, and no longer does.

use crate::manifests::kustomize::Kustomization;
use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use regraft_sdk::{Finding, Fix, Severity};

use super::ID;
use crate::guards::comparison::Comparison;

/// Checks an object that is in both revisions, whether or not its own text has changed.
pub(in crate::guards) fn check(
    comparison: &Comparison,
    old: &Object,
    new: &Object,
    findings: &mut Vec<Finding>,
) {
    let head = comparison.head;
    for applied in comparison.base.overlays_on(old) {
        if !applied.overlay.mentions("Orphan") {
            continue;
        }

        let folder = applied.kustomization.folder();
        let Some(kustomization) = head
            .kustomizations
            .iter()
            .find(|candidate| candidate.folder() == folder && candidate.may_patch(new))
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

/// Returns whether a kustomization, or one that it takes in, may protect the object with a patch.
fn has_protecting_overlay(
    repository: &Repository,
    kustomization: &Kustomization,
    object: &Object,
) -> bool {
    for applied in repository.overlays_on(object) {
        if !kustomization.builds_folder(applied.kustomization.folder()) {
            continue;
        }

        let overlay = applied.overlay;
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
