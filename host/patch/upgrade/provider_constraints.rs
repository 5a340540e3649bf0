//! The `require-provider` intent, which gives every root the release that a patch needs.
//!
//! Without `--to`, it raises a minimum version only within its major, and otherwise refuses the
//! patch. With `--to`, it raises every constraint that stands in the way.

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

/// Adds the edits with which each root above `directory` gets the release of the intent, or later.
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

    let requested = model.target_of(&need.provider);
    if requested.is_some_and(|range| !range.reaches(need.minimum)) {
        let name = path::name(&need.provider);
        let minimum = need.minimum.short();
        return Err(Refusal::new(
            RefusalKind::Version,
            format!("It needs {name} {minimum} or later, which is past the version of `--to`."),
            format!("Pass `--to {name}@{minimum}`."),
        ));
    }
    edit_set.provider_needs.push(need.clone());

    // A patch that holds at today's versions does not wait for the upgrade.
    let without_upgrade = find_constraints_to_raise(model, directory, &need, edit_set);
    if let Some(target) = requested.and_then(|range| range.lowest)
        && (without_upgrade.is_err() || need.minimum >= target)
    {
        let version = target.max(need.minimum);
        return upgrade(run, directory, &need.provider, version, edit_set);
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
        let Some(tightest) = find_low_constraint(model, entry_point, need, edit_set)? else {
            continue;
        };

        // Only the constraints of these two directories are sure to affect no other root.
        let own_constraint = [directory, entry_point]
            .into_iter()
            .flat_map(|owner| owner.module.constraints(&need.provider))
            .next();
        let is_same_major = tightest
            .range
            .lowest
            .is_some_and(|lowest| lowest.0 == need.minimum.0);

        match own_constraint {
            Some(constraint) if is_same_major => constraints.push(constraint),
            _ => {
                let cause = format!("also allows older releases (`{}`)", tightest.text);
                let next_step = "Raise that, commit a lock file";
                return Err(unmet_need(model, need, &tightest.place, &cause, next_step));
            }
        }
    }
    Ok(constraints)
}

/// Returns an entry point's constraint with the highest minimum version, if that is too low.
///
/// Refuses the patch if a lock file or a ceiling keeps the entry point below the need.
fn find_low_constraint(
    model: &Model,
    entry_point: &Directory,
    need: &ProviderNeed,
    edit_set: &mut EditSet,
) -> Result<Option<Constraint>, Refusal> {
    let versions = model.provider_versions(entry_point, &need.provider);

    // What was not read can only narrow the constraints. So it matters only where they allow an
    // older release.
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
        return Err(unmet_need(
            model,
            need,
            place,
            &format!("locks {locked}"),
            "Upgrade it",
        ));
    }

    for constraint in &versions.constraints {
        if !constraint.range.reaches(need.minimum) {
            let cause = format!("allows only `{}`", constraint.text);
            return Err(unmet_need(
                model,
                need,
                &constraint.place,
                &cause,
                "Raise that",
            ));
        }
    }

    if versions.lock.is_some() {
        edit_set.add_note(format!(
            "The lock file of {} is outside the constraint on {}. Run `init -upgrade` there.",
            entry_point.display_name(),
            path::name(&need.provider)
        ));
    }

    let constraints = versions.constraints.into_iter();
    if let Some(tightest) = constraints.max_by_key(|constraint| constraint.range.lowest)
        && let Some(lowest) = tightest.range.lowest
        && lowest < need.minimum
    {
        return Ok(Some(tightest));
    }
    Ok(None)
}

/// Words the refusal for the lock file or the constraint at `place`.
fn unmet_need(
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
        format!(
            "It needs {name} {minimum} or later, and {} {cause}.",
            model.format_place(place)
        ),
        format!("{next_step}, or pass `--to {name}@{minimum}`."),
    );
    refusal.with_related(place, "the provider's version is set here")
}

/// Raises every constraint that stands in the way of `version`.
///
/// A raised constraint takes along every other root that shares its module.
fn upgrade(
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

    let mut pending = model.entry_points(directory);
    let mut visited = BTreeSet::new();
    while let Some(entry_point) = pending.pop() {
        if !visited.insert(entry_point.path()) {
            continue;
        }
        require_readable_versions(model, entry_point, provider)?;

        for reached in model.with_callees(entry_point) {
            // A child that merely allows older releases stays, unless the patch is for its code.
            let must_exclude_older =
                reached.kind != DirectoryKind::Child || reached.path() == directory.path();

            for constraint in reached.module.constraints(provider) {
                let allows_older = constraint.range.lowest < Some(version);
                if !constraint.range.reaches(version) || (must_exclude_older && allows_older) {
                    raise_constraint(run, constraint, provider, version, edit_set)?;
                    pending.extend(model.entry_points(reached));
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

fn raise_constraint(
    run: &Run,
    constraint: Constraint,
    provider: &str,
    minimum: Version,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let model = &*run.view.model;

    // An empty span stands for a string of JSON whose bytes were not found, which cannot be edited.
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

/// Returns a root's constraint with a ceiling at the major after that of `--to`, if it needs one.
///
/// `init -upgrade` takes the newest release that a root allows. If the rules know of a later
/// major, the code was not made ready for it. For example, under `--to aws@5`, `>= 4.0, != 4.1.0`
/// becomes `!= 4.1.0, < 6.0.0`, to which the new minimum version is added later.
fn cap_below_next_major(run: &Run, constraint: &Constraint, provider: &str) -> Option<String> {
    let model = &*run.view.model;
    let Version(target_major, ..) = model.target_of(provider)?.lowest?;
    let next_major = target_major.checked_add(1)?;
    let ceiling = Version(next_major, 0, 0);

    let owner = model.get(path::parent(&constraint.place.path))?;
    let last_known_major = run.view.catalog.known_majors().get(provider)?.last;
    if owner.kind != DirectoryKind::Root
        || last_known_major < next_major
        || !constraint.range.reaches(ceiling)
    {
        return None;
    }

    let mut terms = Vec::new();
    for term in constraint.text.split(',').map(str::trim) {
        if term.starts_with("!=") {
            terms.push(term.to_owned());
        }
    }
    terms.push(format!("< {ceiling}"));
    Some(terms.join(", "))
}
