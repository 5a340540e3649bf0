//! Implements the `provider` and `engines` functions, which report the versions that a directory
//! runs with.
//!
//! A child module can be used by several root modules, so versions are reported per root. The
//! engine is Terraform or OpenTofu.

use crate::model::{Directory, DirectoryKind, Place, Range, Version, provider_name};
use crate::rules::wasm::{OpenDirectory, Revision};
use crate::rules::wit::model::{EngineBound, ProviderUse};

/// Returns the current, previously applied and target versions of a provider.
pub(super) fn provider_use(open: &OpenDirectory, source: &str) -> ProviderUse {
    let provider = provider_name(source);
    let target = open
        .model
        .upgrade_target_of(&provider)
        .and_then(|range| range.lowest);
    let mut usage = ProviderUse {
        versions: Vec::new(),
        previous: Vec::new(),
        target: target.map(Into::into),
        behind_target: None,
    };
    let Some(directory) = open.code() else {
        return usage;
    };

    // Treat a directory that no root calls as its own root.
    let mut roots = open.model.entry_points(directory);
    if roots.is_empty() {
        roots.push(directory);
    }
    for root in roots {
        let in_use = open.model.provider_versions(root, &provider).in_use();
        usage.versions.push(in_use.into());
        usage
            .previous
            .push(last_applied(open, root, &provider).into());
    }

    if let Some(target) = target {
        let behind = find_constraint_below_target(open, directory, &provider, target);
        usage.behind_target = behind.as_ref().map(Into::into);
    }
    usage
}

/// Lists the engine version constraints and pins of each root that uses the directory.
pub(super) fn engine_bounds(open: &OpenDirectory) -> Vec<EngineBound> {
    let Some(directory) = open.code() else {
        return Vec::new();
    };

    let mut bounds = Vec::new();
    for root in open.model.directories_that_run(directory) {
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

/// Returns the provider versions that a root was last applied with.
///
/// Uses the base revision if there is one, else the checkout before `fix` raised them, else the
/// current code.
fn last_applied(open: &OpenDirectory, root: &Directory, provider: &str) -> Range {
    let earlier = open.view.base.as_deref().or(open.view.origin.as_deref());
    if open.revision == Revision::Head
        && let Some(earlier) = earlier
        && let Some(same_root) = open.model.counterpart_in_base(root, earlier)
    {
        return earlier.provider_versions(same_root, provider).installed();
    }
    open.model.provider_versions(root, provider).installed()
}

/// Finds a version constraint that must be raised to reach the `--to` target.
fn find_constraint_below_target(
    open: &OpenDirectory,
    directory: &Directory,
    provider: &str,
    target: Version,
) -> Option<Place> {
    // A child module may keep allowing older releases, since that does not block a root's upgrade.
    let is_entry_point = directory.kind != DirectoryKind::Child;
    for constraint in directory.module.constraints(provider) {
        // This is also true without a lower bound, since `None` is less than any `Some`.
        let allows_older = constraint.range.lowest < Some(target);
        if !constraint.range.has_upper_bound_above(target) || (is_entry_point && allows_older) {
            return Some(constraint.place);
        }
    }

    // Assume that a constraint that cannot be parsed needs raising too.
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
