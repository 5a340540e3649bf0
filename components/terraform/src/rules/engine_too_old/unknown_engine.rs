//! Reports two recent features when the repository does not specify which engine version runs: a
//! move between resource types, and an import in a child module.
//!
//! The rest of `engine-too-old` reports a feature only if a version pin or constraint rules it out.
//! These two are too risky to assume, so the first use of each is reported without one.

use regraft_sdk::address::Move;
use regraft_sdk::{Block, DirectoryKind, Finding, Fix, Severity};

use super::ID;
use crate::support::context::RuleContext;
use crate::support::engine::Engines;
use crate::support::engine::features::{Feature, IMPORT_IN_CHILD, MOVED_ACROSS_TYPES};
use crate::support::engine::version::newer;
use crate::support::successors::all_successors;

pub(super) fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    let blocks = context.tree().blocks();
    let engines = context.engines();

    if let Some(moved) = blocks
        .moves
        .iter()
        .find(|moved| moved.changes_type() && !provider_rejects(moved))
        && is_support_unknown(engines, &MOVED_ACROSS_TYPES)
    {
        findings.push(report_move_between_types(moved));
    }

    if let Some(import) = blocks.imports().next()
        && context.directory.kind() == DirectoryKind::Child
        && is_support_unknown(engines, &IMPORT_IN_CHILD)
    {
        findings.push(report_import_in_child(import));
    }
}

/// Returns whether the provider is known not to support this move, in which case a newer engine
/// would not help.
fn provider_rejects(moved: &Move) -> bool {
    all_successors().iter().any(|successor| {
        successor.old_type == moved.from.kind()
            && successor.new_type == moved.to.kind()
            && successor.moved_since.is_none()
    })
}

/// Returns whether the version pins and constraints leave it open whether `feature` is supported.
///
/// Returns `false` if a bound may rule the feature out, if a pin is certain to apply, or if a
/// minimum version guarantees the feature.
fn is_support_unknown(engines: &Engines, feature: &Feature) -> bool {
    if engines.may_lack(feature) || engines.bounds().any(|bound| bound.pin && bound.certain) {
        return false;
    }
    // Take the later of the two engines' first releases, since either engine may run.
    let Some(required_version) = feature.first_releases().reduce(newer) else {
        return true;
    };
    !engines
        .bounds()
        .any(|bound| bound.versions.requires_at_least(required_version))
}

fn report_move_between_types(moved: &Move) -> Finding {
    let message = "A move between resource types needs Terraform 1.8 or OpenTofu 1.10, and which \
                   engine runs this is unknown. An older one passes `validate` and fails every \
                   plan";
    let fix = Fix::Manual("Pin the engine, or say what runs with `--engine`.".to_owned());
    Finding::new(ID, Severity::Note, moved.location.clone(), message, fix)
}

fn report_import_in_child(import: &Block) -> Finding {
    let message = "An import in a child module needs Terraform 1.16, and which engine runs this is \
                   unknown. Older releases and OpenTofu reject or ignore it";
    let fix = Fix::Manual("Move the import to the root, or pin the engine.".to_owned());
    Finding::new(
        ID,
        Severity::Warning,
        import.at(import.header),
        message,
        fix,
    )
}
