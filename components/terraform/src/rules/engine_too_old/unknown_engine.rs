//! Reports the two features that are not safe to take for granted where nothing says which engine
//! runs: a move between resource types, and an import in a child module.

use regraft_sdk::address::Move;
use regraft_sdk::{Block, DirectoryKind, Finding, Fix, Severity};

use super::ID;
use crate::support::context::Context;
use crate::support::engine::Engines;
use crate::support::engine::features::{Feature, IMPORT_IN_CHILD, MOVED_ACROSS_TYPES};
use crate::support::engine::version::newer;
use crate::support::successors::all_successors;

pub(super) fn check(context: &Context, findings: &mut Vec<Finding>) {
    let blocks = context.tree().blocks();
    let engines = context.engines();

    let mut moves = blocks.moves.iter();
    if let Some(moved) = moves.find(|moved| moved.changes_type() && !provider_rejects(moved))
        && is_support_unknown(engines, &MOVED_ACROSS_TYPES)
    {
        findings.push(move_between_types(moved));
    }

    if let Some(import) = blocks.imports().next()
        && context.directory.kind() == DirectoryKind::Child
        && is_support_unknown(engines, &IMPORT_IN_CHILD)
    {
        findings.push(import_in_child(import));
    }
}

/// Returns whether the provider is known to have no such move, so that no engine would help.
fn provider_rejects(moved: &Move) -> bool {
    all_successors().iter().any(|successor| {
        successor.old_type == moved.from.kind()
            && successor.new_type == moved.to.kind()
            && successor.moved_since.is_none()
    })
}

/// Returns whether the bounds show neither that the engine has a feature, nor that it may lack it.
fn is_support_unknown(engines: &Engines, feature: &Feature) -> bool {
    if engines.may_lack(feature) || engines.bounds().any(|bound| bound.pin && bound.certain) {
        return false;
    }
    let Some(enough_for_both) = feature.first_releases().reduce(newer) else {
        return true;
    };
    !engines
        .bounds()
        .any(|bound| bound.versions.starts_by(enough_for_both))
}

fn move_between_types(moved: &Move) -> Finding {
    let message = "A move between resource types needs Terraform 1.8 or OpenTofu 1.10, and which \
                   engine runs this is unknown. An older one passes `validate` and fails every \
                   plan";
    let fix = Fix::Manual("Pin the engine, or say what runs with `--engine`.".to_owned());
    Finding::new(ID, Severity::Note, moved.location.clone(), message, fix)
}

fn import_in_child(import: &Block) -> Finding {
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
