//! Answers which releases of a provider, and of the engine, a directory runs with.

use crate::model::{Directory, DirectoryKind, Place, Range, Version, provider_name};
use crate::rules::wasm::{OpenDirectory, Revision};
use crate::rules::wit::model::{EngineBound, ProviderUse};

pub(super) fn provider_use(open: &OpenDirectory, source: &str) -> ProviderUse {
    let provider = provider_name(source);
    let target = open
        .model
        .target_of(&provider)
        .and_then(|range| range.lowest);
    let mut answer = ProviderUse {
        versions: Vec::new(),
        previous: Vec::new(),
        target: target.map(Into::into),
        behind_target: None,
    };
    let Some(directory) = open.code() else {
        return answer;
    };

    // A directory that no root reaches stands for itself.
    let mut roots = open.model.entry_points(directory);
    if roots.is_empty() {
        roots.push(directory);
    }
    for root in roots {
        let in_use = open.model.provider_versions(root, &provider).in_use();
        answer.versions.push(in_use.into());
        answer
            .previous
            .push(last_applied(open, root, &provider).into());
    }

    if let Some(target) = target {
        let behind = constraint_behind(open, directory, &provider, target);
        answer.behind_target = behind.as_ref().map(Into::into);
    }
    answer
}

/// Lists what the repository says of the engine in each root that reaches the directory.
pub(super) fn engine_bounds(open: &OpenDirectory) -> Vec<EngineBound> {
    let Some(directory) = open.code() else {
        return Vec::new();
    };

    let mut bounds = Vec::new();
    for root in open.model.engine_roots(directory) {
        for bound in open.model.engine_bounds(root) {
            bounds.push(EngineBound {
                root: root.path().to_owned(),
                engine: bound.engine.map(Into::into),
                versions: bound.range.into(),
                pin: bound.pin,
                certain: bound.certain,
                location: bound.place.as_ref().map(Into::into),
            });
        }
    }
    bounds
}

/// Returns the releases that a root was last applied with: those of the base, or of the checkout
/// before `fix` raised them, or else its own.
fn last_applied(open: &OpenDirectory, root: &Directory, provider: &str) -> Range {
    let earlier = open.view.base.as_deref().or(open.view.origin.as_deref());
    if open.revision == Revision::Head
        && let Some(earlier) = earlier
        && let Some(same_root) = open.model.counterpart(root, earlier)
    {
        return earlier.provider_versions(same_root, provider).installed();
    }
    open.model.provider_versions(root, provider).installed()
}

/// Finds a constraint of the directory that keeps it from the release that `--to` asks for.
fn constraint_behind(
    open: &OpenDirectory,
    directory: &Directory,
    provider: &str,
    target: Version,
) -> Option<Place> {
    // A module that merely allows older releases holds no root back.
    let is_entry_point = directory.kind != DirectoryKind::Child;
    for constraint in directory.module.constraints(provider) {
        let allows_older = constraint.range.lowest < Some(target);
        if !constraint.range.reaches(target) || (is_entry_point && allows_older) {
            return Some(constraint.place);
        }
    }

    // One that cannot be read may be behind too.
    if let Some(place) = directory
        .module
        .unreadable_constraints(provider)
        .into_iter()
        .next()
    {
        return Some(place);
    }
    open.model.generated_ceiling(directory, provider, target)
}
