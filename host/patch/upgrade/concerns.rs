//! Marks a provider upgrade unsafe if its effect cannot be determined from the code.
//!
//! That is the case if a rule reports a *concern* (a reason for manual review), or if an entry
//! point calls a module that the rules did not check. An *entry point* is a root module or a
//! published module. `propose` runs these checks before it groups the edit sets.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::model::{
    CallPath, CallTarget, Directory, DirectoryKind, Model, UnreadFile, Version, call_address,
};
use crate::patch::disjoint_sets::group_by_shared_keys;
use crate::patch::refusal::{Withheld, withhold};
use crate::patch::{EditSet, Refusal};
use crate::report::{RefusalKind, Safety};
use crate::rules::{Run, UpgradeSubject};
use crate::trust::Trust;
use crate::workspace::{Obstacle, path};

/// A provider and its target version from `--to`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ProviderRelease {
    provider: String,
    version: Version,
}

/// Marks the edit sets of each provider upgrade unsafe if there is a concern about that upgrade.
pub(in crate::patch) fn mark_unproven_upgrades(run: &Run, edit_sets: &mut [EditSet]) {
    let mut upgrades: BTreeMap<ProviderRelease, Vec<&mut EditSet>> = BTreeMap::new();
    for edit_set in edit_sets {
        if let Some(release) = target_release(&run.view.model, edit_set) {
            upgrades.entry(release).or_default().push(edit_set);
        }
    }

    for (release, mut parts) in upgrades {
        mark_upgrade_if_unproven(run, &release, &mut parts);
    }
}

/// Withholds each edit set that only reports a concern and has no constraint to raise.
///
/// Such an edit set changes no file, so its notes are reported as a refusal instead.
pub(in crate::patch) fn withhold_empty_upgrades(
    edit_sets: &mut Vec<EditSet>,
    withheld: &mut Withheld,
) {
    for edit_set in std::mem::take(edit_sets) {
        if has_only_a_concern(&edit_set) && edit_set.raised_constraints.is_empty() {
            let refusal = Refusal::given_by_rule(edit_set.notes.join(" "));
            withhold(&edit_set, &refusal, withheld);
        } else {
            edit_sets.push(edit_set);
        }
    }
}

/// Returns the provider release that an edit set upgrades to, if it is part of such an upgrade.
fn target_release(model: &Model, edit_set: &EditSet) -> Option<ProviderRelease> {
    let UpgradeSubject::Provider(provider) = &edit_set.upgrade.as_ref()?.subject else {
        return None;
    };
    Some(ProviderRelease {
        provider: provider.clone(),
        version: model.upgrade_target_of(provider)?.lowest?,
    })
}

/// Returns whether an edit set is an unsafe upgrade that changes no code.
///
/// A rule with no change to offer uses such an edit set to signal that the upgrade needs review.
fn has_only_a_concern(edit_set: &EditSet) -> bool {
    edit_set.safety == Safety::Unsafe
        && edit_set.is_upgrade()
        && edit_set.splices.is_empty()
        && edit_set.new_files.is_empty()
        && edit_set.generated_blocks.is_empty()
}

/// Checks the edit sets (`parts`) of one upgrade. A concern about one of them makes every edit set
/// that shares a directory with it, directly or transitively, unsafe.
fn mark_upgrade_if_unproven(run: &Run, release: &ProviderRelease, parts: &mut [&mut EditSet]) {
    let model = &*run.view.model;
    let groups = group_by_shared_keys(parts.iter().map(|part| &part.directories));

    let mut notes_by_entry_point: HashMap<&str, Vec<String>> = HashMap::new();
    let mut unsafe_groups = BTreeSet::new();
    // First find the groups that have a concern or an unread module.
    for (part, &group) in parts.iter_mut().zip(&groups) {
        if has_only_a_concern(part) {
            unsafe_groups.insert(group);
        }

        for entry_point in affected_entry_points(model, part) {
            let notes = notes_by_entry_point
                .entry(entry_point.path())
                .or_insert_with(|| describe_unread_modules(run, entry_point, release));

            for note in notes.iter() {
                part.add_note(note);
                unsafe_groups.insert(group);
            }
        }
    }

    // Then mark every edit set in those groups.
    for (part, group) in parts.iter_mut().zip(&groups) {
        if unsafe_groups.contains(group) {
            part.safety = Safety::Unsafe;
        }
    }
}

fn affected_entry_points<'m>(model: &'m Model, edit_set: &EditSet) -> Vec<&'m Directory> {
    let mut entry_points = Vec::new();
    for path in &edit_set.directories {
        if let Some(directory) = model.get(path) {
            entry_points.extend(model.entry_points(directory));
        }
    }
    entry_points
}

/// Returns a note for each module called from `entry_point` that the provider's rules did not
/// check.
///
/// Returns no notes if the entry point already uses the target release, or is an example.
fn describe_unread_modules(
    run: &Run,
    entry_point: &Directory,
    release: &ProviderRelease,
) -> Vec<String> {
    let model = &*run.view.model;
    let ProviderRelease { provider, version } = release;

    let installed_range = model.provider_versions(entry_point, provider).installed();
    let allows_older = installed_range
        .lowest
        .is_some_and(|lowest| lowest < *version);
    let is_behind = allows_older || !installed_range.has_upper_bound_above(*version);
    if !is_behind || entry_point.kind == DirectoryKind::Example {
        return Vec::new();
    }

    let release_name = format!("{} {}", path::name(provider), version.short());
    let mut notes = Vec::new();
    // A module that is called several times is reported once, under its first call path.
    let mut visited_directories = BTreeSet::new();
    for path in model.paths_from(entry_point) {
        if !visited_directories.insert(path.end().path()) {
            continue;
        }

        for (name, target) in &path.end().calls {
            let advice = match target {
                CallTarget::Unseen(cause) => Some(explain_missing_module(&path, name, cause)),
                CallTarget::Local(_) => explain_unchecked_copy(run, path.end(), name, provider),
            };
            let Some(advice) = advice else {
                continue;
            };

            notes.push(format!(
                "`{}{}` in {} was not read, so it may refuse {release_name} or change \
                 under it. {advice}",
                path.prefix(),
                call_address(name),
                entry_point.display_name()
            ));
        }
    }
    notes
}

/// Explains how to install a missing remote module, or why a local module was not found.
fn explain_missing_module(path: &CallPath, name: &str, cause: &Obstacle) -> String {
    if let Some(call) = path.end().module.call(name)
        && let Some(source) = call.value("source")
        && let Some(source) = source.as_str()
        // Terraform treats a source as local only if it starts with `./` or `../`.
        && !source.starts_with('.')
    {
        return format!(
            "Run `terraform init` or `terraform get` in {} to install the release that it asks \
             for, and run regraft again.",
            path.top.display_name()
        );
    }

    Refusal::for_obstacle(RefusalKind::UnreadCode, cause).to_string()
}

/// Explains why the provider's rules did not check the installed copy of a remote module.
///
/// Returns `None` if they did check it, or if the call is not to an installed copy.
fn explain_unchecked_copy(
    run: &Run,
    caller: &Directory,
    name: &str,
    provider: &str,
) -> Option<String> {
    let copy = run.view.model.callee(caller, name)?;
    if !copy.is_installed() {
        return None;
    }

    if let Some(UnreadFile { source, cause }) = copy.module.first_error() {
        let relevance = format!("{} is installed", source.path);
        return Some(Refusal::unread(&relevance, &cause).to_string());
    }
    if !copy.module.uses_provider(provider) {
        return None;
    }

    let results = run.results(copy.path());
    for (index, component) in run.view.catalog.iter() {
        if !component
            .interests
            .providers()
            .any(|supported_provider| supported_provider == provider)
        {
            continue;
        }

        // Only built-in rules see installed copies.
        let has_crashed = results.crashes.iter().any(|crash| crash.component == index);
        if component.trust != Trust::BuiltIn || has_crashed {
            return Some(format!(
                "The rule `{}` cannot check its installed copy. Read the plan.",
                component.description.name
            ));
        }
    }
    None
}
