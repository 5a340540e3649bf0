//! Builds the finding for a *departed* block: one that is declared before the change (in the base),
//! but not after it (in the head).
//!
//! This is the last step of `lost-state`. Depending on the result of `matching`, the block is
//! reported as renamed, ambiguously renamed, or deleted. Nothing is reported if the head already
//! migrates or explicitly removes it.

use regraft_sdk::address::AddressPattern;
use regraft_sdk::{Finding, Fix, Location, RemovedBlock, Severity};

use super::comparison::{Departure, Rename, RevisionComparison};
use super::revision::ManagedBlock;
use super::strays::{self, StrayBlock};
use super::{ID, carry};
use crate::support::MAX_RELATED;

/// Reports a renamed resource, unless a `removed` block and an import already migrate its state.
pub(super) fn report_rename(comparison: &RevisionComparison, rename: &Rename) -> Option<Finding> {
    let is_imported = comparison.head.is_import_target(rename.new);
    let Some(removal) = comparison.head.find_removal(&rename.end) else {
        return Some(if is_imported {
            report_missing_removal(rename)
        } else {
            report_missing_migration(comparison, rename)
        });
    };

    // Without an explicit `destroy = false`, Terraform destroys the object.
    if removal.destroy != Some(false) {
        // Treat an explicit `destroy = true` plus a new resource of the same type as an intended
        // replacement, unless an id or an import suggests that both are the same object.
        let is_replacement = removal.destroy == Some(true)
            && rename.old.id.is_none()
            && rename.end.kind() == rename.new.address.kind()
            && !is_imported;
        if is_replacement {
            return None;
        }
        return Some(report_destroying_removal(rename, removal));
    }

    if is_imported {
        // The resource has imports, but they may not cover all of its instances.
        let omitted = find_omitted_instance(comparison, rename)?;
        return Some(report_missing_import(rename, &omitted.to_string()));
    }
    // Skip the missing import in a published module, whose consumers must import instead. Also skip
    // it if the object is not in the state, since there is nothing to import.
    if comparison.is_published || comparison.is_absent_from_state(&rename.old.address) {
        return None;
    }
    Some(report_missing_import(rename, &rename.new.name))
}

/// Reports a block that may have been renamed to any of `candidates`, unless its state is migrated
/// in every case.
pub(super) fn report_ambiguous(
    comparison: &RevisionComparison,
    departure: &Departure,
    candidates: &[&ManagedBlock],
) -> Option<Finding> {
    let head = comparison.head;
    if let Some(removal) = head.find_removal(&departure.end)
        && removal.destroy == Some(false)
        && (comparison.is_published || candidates.iter().all(|new| head.is_import_target(new)))
    {
        return None;
    }

    let mut finding = build_ambiguous_finding(&departure.end, candidates.first()?);
    for new in candidates.iter().take(MAX_RELATED) {
        finding = finding.related(new.location.clone(), format!("it may be `{}`", new.name));
    }
    Some(finding)
}

/// Reports a block that has no replacement, unless a `removed` block specifies whether to destroy
/// it.
pub(super) fn report_deletion(
    comparison: &RevisionComparison,
    departure: &Departure,
    all_departed: &[Departure],
) -> Option<Finding> {
    let location = match comparison.head.find_removal(&departure.end) {
        Some(removal) if removal.destroy.is_some() => return None,
        // A `removed` block without `destroy` leaves the intent open, so report at that block.
        Some(removal) => removal.location.clone(),
        None => departure.old.file_start(),
    };

    match strays::find_misspelling(comparison.strays(), departure, all_departed) {
        Some(stray) => Some(report_misspelt_address(departure, stray)),
        None => Some(build_deletion_finding(departure.old, location)),
    }
}

/// Finds an instance of the new resource that has no import, although the state may contain it at
/// the old address. Only applies if all of the resource's imports have literal keys.
fn find_omitted_instance(
    comparison: &RevisionComparison,
    rename: &Rename,
) -> Option<AddressPattern> {
    let omitted_instances = comparison
        .literal_imports
        .find_omitted(comparison.head.tree, &rename.new.address);
    if omitted_instances.is_empty() {
        return None;
    }

    let base_instances = comparison.base.tree.instances(&rename.old.address);
    for new in omitted_instances {
        for old in &base_instances {
            if have_same_keys(old, &new) && !comparison.is_absent_from_state(old) {
                return Some(new);
            }
        }
    }
    None
}

fn have_same_keys(one: &AddressPattern, other: &AddressPattern) -> bool {
    one.len() == other.len() && (0..one.len()).all(|index| one.key_at(index) == other.key_at(index))
}

fn report_missing_migration(comparison: &RevisionComparison, rename: &Rename) -> Finding {
    let from = rename.end.keyless();
    let to = &rename.new.name;
    let message =
        format!("`{from}` became `{to}` with nothing to carry its state, so it would be destroyed");
    rename_error(rename, message, carry::build_fix(comparison, rename))
}

fn report_missing_removal(rename: &Rename) -> Finding {
    let from = rename.end.keyless();
    let to = &rename.new.name;
    let message = format!(
        "`{to}` is imported but `{from}` has no `removed` block, so the object would be destroyed"
    );
    rename_error(rename, message, carry::build_import_fix(rename))
}

fn report_missing_import(rename: &Rename, to: &str) -> Finding {
    let from = rename.end.keyless();
    let message = format!(
        "`{from}` is forgotten but `{to}` is not imported, so it would be created a second time"
    );
    rename_error(rename, message, carry::build_import_fix(rename))
}

fn report_destroying_removal(rename: &Rename, removal: &RemovedBlock) -> Finding {
    let from = rename.end.keyless();
    let to = &rename.new.name;
    let message = format!("`{from}` became `{to}`, and its `removed` block destroys the object");
    let advice = "Give the `removed` block `lifecycle { destroy = false }`.";
    rename_error(rename, message, Fix::Manual(advice.to_owned()))
        .related(removal.location.clone(), "this block destroys it")
}

fn rename_error(rename: &Rename, message: String, fix: Fix) -> Finding {
    let location = rename.new.location.clone();
    Finding::new(ID, Severity::Error, location, message, fix)
}

fn build_ambiguous_finding(end: &AddressPattern, first_candidate: &ManagedBlock) -> Finding {
    let message = format!(
        "`{}` seems to be renamed, with nothing to carry its state",
        end.keyless()
    );
    let advice = "More than one pairing fits. Write the `moved` block, or the `removed` and \
                  `import` pair, by hand.";
    let location = first_candidate.location.clone();
    Finding::new(
        ID,
        Severity::Error,
        location,
        message,
        Fix::Manual(advice.to_owned()),
    )
}

fn report_misspelt_address(departure: &Departure, stray: &StrayBlock) -> Finding {
    let kind = if stray.to.is_some() {
        "moved"
    } else {
        "removed"
    };
    let message = format!(
        "`{}` left the code and will be destroyed, while this `{kind}` block names `{}`, which \
         the base does not have",
        departure.old.name, stray.from
    );
    let fix = Fix::Manual(format!(
        "If the block means `{}`, correct it. If not, give that one a `removed` block of its own.",
        departure.end.keyless()
    ));
    Finding::new(ID, Severity::Error, stray.location.clone(), message, fix)
}

fn build_deletion_finding(old: &ManagedBlock, location: Location) -> Finding {
    let id = match &old.id {
        Some(id) => format!(" ({id})"),
        None => String::new(),
    };
    let message = format!("`{}`{id} left the code, and will be destroyed", old.name);
    let advice = "If the object must stay, add a `removed` block with `destroy = false`. If it has \
                  a new address, add a `moved` block.";
    Finding::new(
        ID,
        Severity::Warning,
        location,
        message,
        Fix::Manual(advice.to_owned()),
    )
}
