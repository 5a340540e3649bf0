//! Reports definitions (XRDs) that a change removes, renames, or drops from a kustomization.
//!
//! A GitOps sync with pruning then deletes the definition, along with all of its composites and
//! claims and everything that they compose. The rule compares the revision before the change
//! (`base`) with the one after it (`head`).

use std::collections::BTreeSet;

use crate::manifests::kustomize::Kustomization;
use crate::manifests::object::Object;
use crate::manifests::path;
use crate::manifests::repository::Repository;
use regraft_sdk::{Finding, Fix, Severity};

use super::SIDE_BY_SIDE_STEP;
use super::comparison::{ObjectPair, RevisionComparison};
use crate::xrd;

pub const ID: &str = "crossplane/lost-definition";
pub const PAGE: &str = include_str!("lost_definition.md");

pub(super) fn check(
    comparison: &RevisionComparison,
    pair: &ObjectPair,
    findings: &mut Vec<Finding>,
) {
    if !xrd::is_definition(pair.old) {
        return;
    }

    if pair.new.is_some() {
        report_no_longer_deployed(comparison, pair.old, findings);
    } else {
        report_removed(comparison, pair.old, findings);
    }
}

/// Reports a definition that is no longer in the head.
fn report_removed(comparison: &RevisionComparison, old: &Object, findings: &mut Vec<Finding>) {
    if may_be_in_unparsed_file(comparison.head, old) {
        return;
    }

    let has_other_copy = has_definition_named(comparison.head, &old.name());
    let severity = if has_other_copy || path::is_sample(&old.file.path) {
        Severity::Warning
    } else {
        Severity::Error
    };
    let fix = Fix::Manual(format!(
        "{SIDE_BY_SIDE_STEP} Remove a definition only once its last composite is gone."
    ));

    let finding = match find_renamed(comparison, old) {
        Some(new) => new.finding(ID, severity, &new.root, &renamed_message(old, new), fix),
        None => Finding {
            // Report the file without a line range, because the definition's lines no longer exist.
            location: old.file.location(0..0),
            ..old.finding(ID, severity, &old.root, &removed_message(old), fix)
        },
    };
    findings.push(finding.about(old.address()));
}

/// Reports a kustomization that no longer deploys a definition.
///
/// Only top-level kustomizations are checked. Each is deployed on its own, so each must keep the
/// definition.
fn report_no_longer_deployed(
    comparison: &RevisionComparison,
    old: &Object,
    findings: &mut Vec<Finding>,
) {
    let base_folders = deploying_folders(comparison.base, old);
    let mut head_folders = BTreeSet::new();
    for copy in xrd::all(comparison.head) {
        if copy.name() == old.name() {
            head_folders.extend(deploying_folders(comparison.head, copy));
        }
    }

    for kustomization in &comparison.head.kustomizations {
        let folder = kustomization.folder();
        let lost_definition = base_folders.contains(folder) && !head_folders.contains(folder);
        // A kustomization that another one includes is not top-level.
        if !lost_definition || is_included_by_another(comparison.base, folder) {
            continue;
        }

        // Only warn if another kustomization now includes the definition, since it may just have
        // moved.
        let severity = if head_folders.is_subset(&base_folders) {
            Severity::Error
        } else {
            Severity::Warning
        };
        let object = &kustomization.object;
        let message = unlisted_message(old, kustomization);
        let fix = Fix::Manual("List its file again.".to_owned());
        findings.push(
            object
                .finding(ID, severity, &object.root, &message, fix)
                .about(old.address()),
        );
        return;
    }
}

/// Returns the folders of the kustomizations whose output contains the definition.
fn deploying_folders(repository: &Repository, definition: &Object) -> BTreeSet<String> {
    let mut deleting_folders = Vec::new();
    for applied_overlay in repository.overlays_on(definition) {
        // A merge patch with `$patch: delete` drops its object from the kustomization's output.
        if applied_overlay.overlay.mentions("$patch: delete") {
            deleting_folders.push(applied_overlay.kustomization.folder());
        }
    }

    let mut folders = BTreeSet::new();
    for kustomization in &repository.kustomizations {
        let is_deleted = deleting_folders
            .iter()
            .any(|folder| kustomization.builds_folder(folder));
        if kustomization.included.contains(&definition.file.path) && !is_deleted {
            folders.insert(kustomization.folder().to_owned());
        }
    }
    folders
}

fn is_included_by_another(repository: &Repository, folder: &str) -> bool {
    repository
        .kustomizations
        .iter()
        .any(|other| other.included.contains(folder))
}

/// Returns whether the definition may still exist in a file of the head that failed to parse.
fn may_be_in_unparsed_file(head: &Repository, old: &Object) -> bool {
    head.files
        .iter()
        .filter(|file| file.parse_error.is_some())
        .any(|file| file.path == old.file.path || file.text.contains(&old.name()))
}

/// Returns the likely renamed version of `old`: a definition in the same file whose name did not
/// exist in the base.
fn find_renamed<'r>(comparison: &RevisionComparison<'r>, old: &Object) -> Option<&'r Object> {
    xrd::all(comparison.head).find(|new| {
        new.shares_file_with(old) && !has_definition_named(comparison.base, &new.name())
    })
}

fn has_definition_named(repository: &Repository, name: &str) -> bool {
    xrd::all(repository).any(|definition| definition.name() == name)
}

fn removed_message(old: &Object) -> String {
    format!(
        "The definition `{}` is gone. {}",
        old.name(),
        consequence(old)
    )
}

fn renamed_message(old: &Object, new: &Object) -> String {
    format!(
        "The definition `{}` is renamed to `{}`. {}",
        old.name(),
        new.name(),
        consequence(old)
    )
}

fn unlisted_message(old: &Object, kustomization: &Kustomization) -> String {
    format!(
        "{} no longer takes in the definition `{}`. {}",
        kustomization.object.file.path,
        old.name(),
        consequence(old)
    )
}

fn consequence(definition: &Object) -> String {
    format!(
        "A sync that prunes deletes {}.",
        xrd::describe_dependents(definition)
    )
}
