//! Expands the `require-provider` intent, which makes sure that a patch gets the provider version
//! that it needs.
//!
//! The version is checked for each *entry point*: a root module or published module that uses the
//! patched directory. Without `--to`, a minimum version is only raised within its major version,
//! and otherwise the patch is refused. With `--to`, every constraint that blocks the target version
//! is raised.

use std::collections::BTreeSet;

use super::parse_wanted_version;
use crate::model::{
    Constraint, Directory, DirectoryKind, LockedVersion, Model, Place, UnreadablePin, Version,
    provider_name,
};
use crate::patch::edit_set::RaisedConstraint;
use crate::patch::editable::{prepare_edit, prepare_string_edit};
use crate::patch::{EditSet, ProviderNeed, Refusal};
use crate::report::RefusalKind;
use crate::rules::wit::results::ProviderFloor;
use crate::rules::{Run, UpgradeSubject};
use crate::workspace::path;

/// Raises version constraints so that every entry point of `directory` uses at least the provider
/// version in `intent`.
pub(in crate::patch) fn require_provider(
    run: &Run,
    directory: &Directory,
    intent: &ProviderFloor,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    let need = ProviderNeed {
        provider: provider_name(&intent.source),
        minimum: parse_wanted_version(&intent.version)?,
    };

    let requested_range = model.upgrade_target_of(&need.provider);
    if requested_range.is_some_and(|range| !range.has_upper_bound_above(need.minimum)) {
        let name = path::name(&need.provider);
        let minimum = need.minimum.short();
        return Err(Refusal::new(
            RefusalKind::Version,
            format!("It needs {name} {minimum} or later, which is past the version of `--to`."),
            format!("Pass `--to {name}@{minimum}`."),
        ));
    }
    edit_set.provider_needs.push(need.clone());

    // Join the upgrade only if necessary. A patch that works without it should not be blocked by
    // it.
    let without_upgrade = find_constraints_to_raise(model, directory, &need, edit_set);
    if let Some(target) = requested_range.and_then(|range| range.lowest)
        && (without_upgrade.is_err() || need.minimum >= target)
    {
        let version = target.max(need.minimum);
        return add_upgrade_edits(run, directory, &need.provider, version, edit_set);
    }

    for constraint in without_upgrade? {
        raise_constraint(run, constraint, &need.provider, need.minimum, edit_set)?;
    }
    Ok(())
}

/// Returns the constraints to raise so that every entry point meets the need without an upgrade.
fn find_constraints_to_raise(
    model: &Model,
    directory: &Directory,
    need: &ProviderNeed,
    edit_set: &mut EditSet,
) -> Result<Vec<Constraint>, Refusal> {
    let mut constraints = Vec::new();
    for entry_point in model.entry_points(directory) {
        let Some(tightest_constraint) = find_low_constraint(model, entry_point, need, edit_set)?
        else {
            continue;
        };

        // Only raise a constraint in the patched directory or in the entry point, since one in any
        // other module could affect unrelated roots.
        let own_constraint = [directory, entry_point]
            .into_iter()
            .flat_map(|owner| owner.module.constraints(&need.provider))
            .next();
        let is_same_major = tightest_constraint
            .range
            .lowest
            // The first field of a `Version` is its major.
            .is_some_and(|lowest| lowest.0 == need.minimum.0);

        match own_constraint {
            Some(constraint) if is_same_major => constraints.push(constraint),
            // Neither directory has a constraint to raise, or raising it would cross a major
            // version.
            _ => {
                let cause = format!(
                    "also allows older releases (`{}`)",
                    tightest_constraint.text
                );
                let next_step = "Raise that, commit a lock file";
                return Err(unmet_need_refusal(
                    model,
                    need,
                    &tightest_constraint.place,
                    &cause,
                    next_step,
                ));
            }
        }
    }
    Ok(constraints)
}

/// Returns the entry point's constraint with the highest minimum version, if that minimum is below
/// the needed version.
///
/// Refuses the patch if a lock file or an upper bound excludes the needed version.
fn find_low_constraint(
    model: &Model,
    entry_point: &Directory,
    need: &ProviderNeed,
    edit_set: &mut EditSet,
) -> Result<Option<Constraint>, Refusal> {
    let versions = model.provider_versions(entry_point, &need.provider);

    // Unreadable code can only narrow the allowed range, so it matters only if the known
    // constraints allow an older release. (`None`, meaning no minimum, compares below any version.)
    if versions.allowed.lowest < Some(need.minimum) {
        require_readable_versions(model, entry_point, &need.provider)?;
    }

    if let Some(LockedVersion {
        version: locked,
        place,
    }) = versions.valid_lock()
    {
        if *locked >= need.minimum {
            return Ok(None);
        }
        return Err(unmet_need_refusal(
            model,
            need,
            place,
            &format!("locks {locked}"),
            "Upgrade it",
        ));
    }

    for constraint in &versions.constraints {
        if !constraint.range.has_upper_bound_above(need.minimum) {
            let cause = format!("allows only `{}`", constraint.text);
            return Err(unmet_need_refusal(
                model,
                need,
                &constraint.place,
                &cause,
                "Raise that",
            ));
        }
    }

    // A valid lock has returned above, so this one is outside the constraints.
    if versions.lock.is_some() {
        edit_set.add_note(format!(
            "The lock file of {} is outside the constraint on {}. Run `init -upgrade` there.",
            entry_point.display_name(),
            path::name(&need.provider)
        ));
    }

    if let Some(tightest_constraint) = versions
        .constraints
        .into_iter()
        .max_by_key(|constraint| constraint.range.lowest)
        && let Some(lowest) = tightest_constraint.range.lowest
        && lowest < need.minimum
    {
        return Ok(Some(tightest_constraint));
    }
    Ok(None)
}

/// Builds the refusal for a lock file or constraint at `place` that does not meet the need.
fn unmet_need_refusal(
    model: &Model,
    need: &ProviderNeed,
    place: &Place,
    cause: &str,
    next_step: &str,
) -> Refusal {
    let name = path::name(&need.provider);
    let minimum = need.minimum.short();
    let refusal = Refusal::new(
        RefusalKind::Version,
        // For example: "It needs aws 5.2 or later, and PLACE locks 5.1.0. Upgrade it, or pass `--to
        // aws@5.2`."
        format!(
            "It needs {name} {minimum} or later, and {} {cause}.",
            model.format_place(place)
        ),
        format!("{next_step}, or pass `--to {name}@{minimum}`."),
    );
    refusal.with_related(place, "the provider's version is set here")
}

/// Raises every constraint that blocks `version`, and makes the edit set part of the upgrade.
///
/// Raising a constraint in a shared module also upgrades every other root that calls the module.
fn add_upgrade_edits(
    run: &Run,
    directory: &Directory,
    provider: &str,
    version: Version,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    if edit_set.upgrade.is_none() {
        let subject = UpgradeSubject::Provider(provider.to_owned());
        edit_set.upgrade = Some(run.view.catalog.upgrade_of(subject));
    }

    let mut pending_entry_points = model.entry_points(directory);
    let mut visited_entry_points = BTreeSet::new();
    while let Some(entry_point) = pending_entry_points.pop() {
        if !visited_entry_points.insert(entry_point.path()) {
            continue;
        }
        require_readable_versions(model, entry_point, provider)?;

        for module in model.with_callees(entry_point) {
            // Leave a child module's constraint unchanged if it merely allows older releases too,
            // unless the patch is for that module.
            let must_exclude_older =
                module.kind != DirectoryKind::Child || module.path() == directory.path();

            for constraint in module.module.constraints(provider) {
                let allows_older = constraint.range.lowest < Some(version);
                if !constraint.range.has_upper_bound_above(version)
                    || (must_exclude_older && allows_older)
                {
                    raise_constraint(run, constraint, provider, version, edit_set)?;
                    // The raised constraint also binds every other entry point that calls this
                    // module.
                    pending_entry_points.extend(model.entry_points(module));
                }
            }
        }

        if let Some(locked) = model.provider_versions(entry_point, provider).lock
            && locked.version < version
        {
            edit_set.add_note(format!(
                "Run `init -upgrade` in {}, and commit its lock file.",
                entry_point.display_name()
            ));
        }
        if entry_point.kind == DirectoryKind::Root {
            // Record that the root is affected, even if its plan stays empty.
            edit_set.plan_for(entry_point.path());
        }
    }
    Ok(())
}

/// Refuses the patch if something that could not be read may set the provider's version.
fn require_readable_versions(
    model: &Model,
    entry_point: &Directory,
    provider: &str,
) -> Result<(), Refusal> {
    let Some(UnreadablePin { place, cause }) = model.unreadable_pin(entry_point, provider) else {
        return Ok(());
    };

    let relevance = format!(
        "{} may set the version of {}",
        model.format_place(&place),
        path::name(provider)
    );
    Err(Refusal::unread(&relevance, &cause).with_related(&place, "this was not read"))
}

/// Records that `constraint` must be raised to `minimum`. `render` computes the final text.
fn raise_constraint(
    run: &Run,
    constraint: Constraint,
    provider: &str,
    minimum: Version,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let model = &*run.view.model;

    // An empty span means a JSON string whose position is unknown. `prepare_edit` refuses that.
    let place = if constraint.place.span.range().is_empty() {
        prepare_edit(model, &constraint.place, edit_set)?
    } else {
        prepare_string_edit(model, &constraint.place, edit_set)?
    };

    let text = cap_below_next_major(run, &constraint, provider).unwrap_or(constraint.text);
    edit_set.raised_constraints.push(RaisedConstraint {
        place,
        text,
        minimum,
    });
    Ok(())
}

/// Adds an upper bound to a root's constraint, to exclude major versions after the `--to` target.
/// Returns `None` if no bound is needed.
///
/// `init -upgrade` installs the newest release that a root allows. If the rules know of a later
/// major version, the code has not been migrated to it. The new minimum is added later. For
/// example, with `--to aws@5`:
///
/// ```text
/// >= 4.0, != 4.1.0   ->   != 4.1.0, < 6.0.0
/// ```
fn cap_below_next_major(run: &Run, constraint: &Constraint, provider: &str) -> Option<String> {
    let model = &*run.view.model;
    let Version(target_major, ..) = model.upgrade_target_of(provider)?.lowest?;
    let next_major = target_major.checked_add(1)?;
    let ceiling = Version(next_major, 0, 0);

    let owner = model.get(path::parent(&constraint.place.path))?;
    let last_known_major = run.view.catalog.known_majors().get(provider)?.last;
    if owner.kind != DirectoryKind::Root
        || last_known_major < next_major
        || !constraint.range.has_upper_bound_above(ceiling)
    {
        return None;
    }

    let mut terms = Vec::new();
    // Keep only the exclusions. The new minimum and the ceiling replace every other term.
    for term in constraint.text.split(',').map(str::trim) {
        if term.starts_with("!=") {
            terms.push(term.to_owned());
        }
    }
    terms.push(format!("< {ceiling}"));
    Some(terms.join(", "))
}
