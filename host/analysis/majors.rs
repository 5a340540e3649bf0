//! Finds upgrades to a new major version of a provider that no loaded rule covers.
//!
//! Such an upgrade is an *unchecked major*. The report lists it as not inspected, so that having no
//! findings is not mistaken for being safe. Versions are compared for each *entry point*: a root
//! module, or a module published for other repositories.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::Analysis;
use super::directories::is_entry_point;
use crate::model::{
    Directory, LockedVersion, Model, ProviderVersions, Range, Role, Version, provider_name,
};
use crate::patch::EditSet;
use crate::rules::{Interests, KnownMajors, Run};

/// The unchecked majors of each entry point that has any, by its path.
pub(super) type UncheckedMajors = BTreeMap<String, Vec<UncheckedMajor>>;

/// A change in one provider's major version that the rules do not cover.
pub(super) struct UncheckedMajor {
    /// The provider, as `namespace/name`.
    pub provider: String,
    /// The entry point's file that sets the version, or else its directory.
    pub path: String,
    step: MajorStep,
    /// The majors of this provider that the rules do cover.
    known: Option<KnownMajors>,
}

/// A change from one major version to another. A side is `None` if its version is unbounded.
#[derive(Clone, Copy)]
struct MajorStep {
    from: Option<u32>,
    to: Option<u32>,
}

impl UncheckedMajor {
    /// Returns the provider and its new major version, as in `acme/acme 5`.
    pub fn name(&self) -> String {
        match self.step.to {
            Some(major) => format!("{} {major}", self.provider),
            None => format!("any later major of {}", self.provider),
        }
    }

    /// Returns a clause that explains why the upgrade was not checked, and what to do.
    pub fn reason(&self) -> String {
        let name = self.name();
        let from = match self.step.from {
            Some(major) => format!(" from major {major}"),
            None => String::new(),
        };
        let cause = match self.known {
            Some(KnownMajors { first, last }) => {
                format!("the rules cover only upgrades from {first} to {last}")
            }
            None => "no rule covers that provider's upgrades".to_owned(),
        };

        // For example: "the step from major 4 to acme/acme 5 was not checked, since no rule covers
        // that provider's upgrades; ...".
        format!(
            "the step{from} to {name} was not checked, since {cause}; follow its upgrade guide, \
             and read the plan"
        )
    }

    /// Returns whether a component with these interests has rules for the provider.
    pub fn belongs_to(&self, interests: &Interests) -> bool {
        interests.providers().any(|name| *name == self.provider)
    }
}

impl Analysis {
    /// Finds the unchecked majors of each entry point that the change or `--to` affects.
    pub(super) fn find_unchecked_majors(&self, run: &Run) -> UncheckedMajors {
        let model = &*run.view.model;
        // With no base, a tree that `fix` has upgraded is compared with the checkout.
        let base = run.view.base.as_deref().or(run.view.origin.as_deref());
        let known = self.catalog().known_majors();

        model
            .directories
            .par_iter()
            .filter(|(path, directory)| is_entry_point(directory) && self.is_path_included(path))
            .filter(|(_, directory)| may_change_majors(model, base, directory))
            .map(|(path, directory)| {
                (
                    path.clone(),
                    unchecked_majors_of(model, base, directory, &known),
                )
            })
            .filter(|(_, unchecked)| !unchecked.is_empty())
            .collect()
    }
}

/// Marks an upgrade patch as unsafe if it moves a root beyond the major versions that its component
/// has rules for.
pub(super) fn mark_unsafe_if_unchecked(
    edit_set: &mut EditSet,
    interests: &Interests,
    majors: &UncheckedMajors,
) {
    if !edit_set.is_upgrade() {
        return;
    }

    let mut unchecked = Vec::new();
    for root in edit_set.plans.keys() {
        if let Some(majors) = majors.get(root) {
            unchecked.extend(majors);
        }
    }

    for major in unchecked {
        if major.known.is_some() && major.belongs_to(interests) {
            edit_set.mark_unsafe(format!("Judge it yourself: {}.", major.reason()));
        }
    }
}

/// Returns whether `--to` or the change itself could alter an entry point's provider versions.
fn may_change_majors(model: &Model, base: Option<&Model>, entry_point: &Directory) -> bool {
    let is_upgrade = !model.facts.targets.is_empty();
    is_upgrade || base.is_none_or(|base| model.differs_from_base(entry_point, base))
}

/// An entry point in the base revision, with the providers that it uses there.
struct BaseEntryPoint<'a> {
    model: &'a Model,
    directory: &'a Directory,
    providers: BTreeSet<String>,
}

impl<'a> BaseEntryPoint<'a> {
    fn find(head: &Model, base: &'a Model, entry_point: &Directory) -> Option<Self> {
        let directory = head.counterpart_in_base(entry_point, base)?;
        Some(Self {
            model: base,
            directory,
            providers: providers_used_by(base, directory),
        })
    }

    /// Returns the versions that the base allows of a provider, if it uses that provider.
    fn versions(&self, provider: &str) -> Option<ProviderVersions> {
        if !self.providers.contains(provider) {
            return None;
        }
        Some(self.model.provider_versions(self.directory, provider))
    }
}

/// Lists the unchecked majors of one entry point.
fn unchecked_majors_of(
    model: &Model,
    base: Option<&Model>,
    entry_point: &Directory,
    known_by_provider: &BTreeMap<String, KnownMajors>,
) -> Vec<UncheckedMajor> {
    let in_base = base.and_then(|base| BaseEntryPoint::find(model, base, entry_point));

    let mut unchecked = Vec::new();
    for provider in providers_used_by(model, entry_point) {
        let known = known_by_provider.get(&provider).copied();
        let head_versions = model.provider_versions(entry_point, &provider);
        let base_versions = in_base.as_ref().and_then(|base| base.versions(&provider));

        if let Some(step) = find_unchecked_step(base_versions.as_ref(), &head_versions, known) {
            unchecked.push(UncheckedMajor {
                path: file_that_sets_version(entry_point, &head_versions).to_owned(),
                provider,
                step,
                known,
            });
        }
    }
    unchecked
}

/// Lists the providers that an entry point locks, or that it or its modules require, configure
/// or use.
fn providers_used_by(model: &Model, entry_point: &Directory) -> BTreeSet<String> {
    let mut providers = BTreeSet::new();
    // A lock file has one block per provider: `provider "registry.terraform.io/hashicorp/aws"`.
    for lock_file in entry_point.module.with_role(Role::Lock) {
        for entry in lock_file.blocks() {
            if entry.block.kind == "provider" {
                providers.insert(provider_name(entry.block.name()));
            }
        }
    }

    for directory in model.with_callees(entry_point) {
        let module = &directory.module;

        let mut local_names = BTreeSet::new();
        for (_, requirement) in module.required_providers() {
            local_names.insert(requirement.name.as_str());
        }
        for provider in module.blocks("provider") {
            local_names.insert(provider.block.name());
        }
        for resource in module.blocks("resource") {
            // A resource type starts with its provider's local name, as in `aws_instance`.
            let kind = resource.block.resource_type();
            local_names.insert(kind.split('_').next().unwrap_or(kind));
        }

        for name in local_names {
            providers.insert(module.provider_named(name));
        }
    }
    providers
}

/// Returns the entry point's own file that locks or constrains the version, or else its directory.
fn file_that_sets_version<'a>(
    entry_point: &'a Directory,
    versions: &'a ProviderVersions,
) -> &'a str {
    let module = &entry_point.module;
    if let Some(LockedVersion { place, .. }) = versions.valid_lock()
        && module.file(&place.path).is_some()
    {
        return &place.path;
    }

    for constraint in &versions.constraints {
        if module.file(&constraint.place.path).is_some() {
            return &constraint.place.path;
        }
    }
    entry_point.path()
}

/// Returns the change in major version from the base to the head, or `None` if there is no change
/// or the rules cover it.
///
/// For example, with rules for the upgrade from 5 to 6, the step from `~> 5.0` to `~> 6.0` is
/// covered. Those from `~> 4.0` to `~> 6.0` and from `~> 6.0` to `~> 7.0` are not.
fn find_unchecked_step(
    base: Option<&ProviderVersions>,
    head: &ProviderVersions,
    known: Option<KnownMajors>,
) -> Option<MajorStep> {
    let old = installed_range(base.unwrap_or(head));
    let new = head.in_use();
    let old_minimum = minimum_major(old);
    // `None` (no lower bound) compares below every `Some`. Adding a first lower bound counts as an
    // upgrade only for a provider that has rules.
    let raises_minimum =
        minimum_major(new) > old_minimum && (old_minimum.is_some() || known.is_some());

    let step = match (newest_major(old), newest_major(new)) {
        (Some(from), Some(to)) if from != to => MajorStep {
            from: Some(from),
            to: Some(to),
        },
        // The change removes the upper bound, as in `~> 5.0` to `>= 5.0`.
        (Some(from), None) => step_to_unbounded(from, new, known),
        // With no upper bound, the newest release was allowed already. Only a higher minimum
        // version shows an upgrade.
        (None, _) if raises_minimum => return step_past_known(old_minimum, new, known),
        // Without a base, report any major version later than the last one that the rules cover.
        _ if base.is_none() && known.is_some() => return step_past_known(None, new, known),
        // The newest major is the same, or the old range had no upper bound and nothing shows an
        // upgrade.
        _ => return None,
    };

    if is_covered(step, known) {
        return None;
    }
    Some(step)
}

/// Returns the step from the major version `from` to a range with no upper bound.
///
/// The destination is the range's minimum or the last major that the rules cover, whichever is
/// higher. It is `None` if neither is above `from`.
fn step_to_unbounded(from: u32, new: Range, known: Option<KnownMajors>) -> MajorStep {
    let last_known = known.map(|known| known.last);
    // `None` compares below every `Some`, so `max` picks whichever is known.
    let newest = minimum_major(new).max(last_known);
    MajorStep {
        from: Some(from),
        to: newest.filter(|major| *major > from),
    }
}

/// Returns the step to the minimum version of `new`, if that is later than any the rules know.
fn step_past_known(from: Option<u32>, new: Range, known: Option<KnownMajors>) -> Option<MajorStep> {
    let to = minimum_major(new)?;
    if known.is_some_and(|known| to <= known.last) {
        return None;
    }
    Some(MajorStep { from, to: Some(to) })
}

fn is_covered(step: MajorStep, known: Option<KnownMajors>) -> bool {
    let (Some(from), Some(to), Some(known)) = (step.from, step.to, known) else {
        return false;
    };
    // A downgrade is never covered.
    known.first <= from && from < to && to <= known.last
}

/// Returns the versions that may currently be installed.
///
/// The lock file takes precedence, even if the constraints no longer allow its version.
fn installed_range(versions: &ProviderVersions) -> Range {
    match &versions.lock {
        Some(locked) => Range::exactly(locked.version),
        None => versions.allowed,
    }
}

fn minimum_major(range: Range) -> Option<u32> {
    let Version(major, _, _) = range.lowest?;
    Some(major)
}

/// Returns the major that `init` picks, or `None` if the range has no upper bound.
fn newest_major(range: Range) -> Option<u32> {
    // The upper bound is exclusive: `< 6.0.0` selects major 5, while `< 6.1.0` selects major 6.
    match range.below? {
        Version(major, 0, 0) => Some(major.saturating_sub(1)),
        Version(major, _, _) => Some(major),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn versions(constraint: &str) -> ProviderVersions {
        let allowed = Range::parse_constraint(constraint).unwrap_or_default();
        ProviderVersions {
            allowed,
            constraints: Vec::new(),
            lock: None,
            target: None,
        }
    }

    #[test]
    fn only_a_step_outside_the_known_majors_is_unchecked() {
        let table = Some(KnownMajors { first: 5, last: 6 });
        for (base, head, known, expected) in [
            ("~> 4.0", "~> 4.9", None, None),
            ("~> 4.0", "~> 5.0", None, Some((Some(4), Some(5)))),
            ("~> 4.0", ">= 4.0, < 6", None, Some((Some(4), Some(5)))),
            ("~> 4.0", ">= 4.0", None, Some((Some(4), None))),
            ("~> 4.0", "", None, Some((Some(4), None))),
            (">= 4.0", ">= 5.0", None, Some((Some(4), Some(5)))),
            (">= 4.0", "~> 4.2", None, None),
            ("", "~> 5.0", None, None),
            ("~> 5.0", "~> 6.0", table, None),
            ("~> 5.0", ">= 5.0", table, None),
            (">= 3.0", ">= 6.0", table, None),
            ("~> 4.0", "~> 6.0", table, Some((Some(4), Some(6)))),
            ("~> 6.0", "~> 7.0", table, Some((Some(6), Some(7)))),
            ("~> 6.0", "~> 5.0", table, Some((Some(6), Some(5)))),
            ("~> 7.0", "~> 7.1", table, None),
            ("", "~> 7.0", table, Some((None, Some(7)))),
        ] {
            let step = find_unchecked_step(Some(&versions(base)), &versions(head), known);
            assert_eq!(
                step.map(|step| (step.from, step.to)),
                expected,
                "{base} to {head}"
            );
        }
    }
}
