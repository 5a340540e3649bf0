//! New majors of providers that no loaded rule knows.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::Analysis;
use crate::model::{
    Directory, DirectoryKind, Model, ProviderVersions, Range, Role, Source, Version, provider_name,
};
use crate::patch::EditSet;
use crate::rules::{Interests, KnownMajors, Run};

/// By root, or by published module.
pub type UncheckedMajors = BTreeMap<String, Vec<UncheckedMajor>>;

pub struct UncheckedMajor {
    /// `namespace/name`.
    pub provider: String,
    /// The root's file that sets the version, or the root.
    pub path: String,
    step: Step,
    known: Option<KnownMajors>,
}

/// An end is absent if nothing bounds the version there.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Step {
    from: Option<u32>,
    to: Option<u32>,
}

impl UncheckedMajor {
    /// Such as `acme/acme 5`.
    pub fn name(&self) -> String {
        match self.step.to {
            Some(major) => format!("{} {major}", self.provider),
            None => format!("any later major of {}", self.provider),
        }
    }

    /// A clause, with the next step.
    pub fn reason(&self) -> String {
        let from = self
            .step
            .from
            .map(|major| format!(" from major {major}"))
            .unwrap_or_default();
        let rules = match self.known {
            Some(KnownMajors { first, last }) => {
                format!("the rules cover only upgrades from {first} to {last}")
            }
            None => "no rule covers that provider's upgrades".to_owned(),
        };
        format!(
            "the step{from} to {} was not checked, since {rules}; follow its upgrade guide, and read the plan",
            self.name()
        )
    }
}

impl Analysis {
    pub(super) fn unchecked_majors(&self, run: &Run) -> UncheckedMajors {
        let model = &*run.view.model;
        let earlier = run.view.base.as_deref().or(run.view.origin.as_deref());
        let known = self.catalog().known_majors();
        let entry_points = model.directories.par_iter().filter(|(path, top)| {
            [DirectoryKind::Root, DirectoryKind::Published].contains(&top.kind)
                && self.reports_on(path)
                && (!model.facts.targets.is_empty()
                    || earlier.is_none_or(|earlier| model.differs(top, earlier)))
        });
        let found = entry_points.map(|(path, top)| {
            let before =
                earlier.and_then(|earlier| Some((earlier, model.counterpart(top, earlier)?)));
            let used_before = before
                .map(|(earlier, top)| providers_of(earlier, top))
                .unwrap_or_default();
            let unchecked = providers_of(model, top).into_iter().filter_map(|provider| {
                let known = known.get(&provider).copied();
                let now = model.provider_versions(top, &provider);
                let before = before.filter(|_| used_before.contains(&provider));
                let before = before.map(|(earlier, top)| earlier.provider_versions(top, &provider));
                let step = unchecked_step(before.as_ref(), &now, known)?;
                Some(UncheckedMajor {
                    path: place_of(top, &now),
                    provider,
                    step,
                    known,
                })
            });
            (path.clone(), unchecked.collect::<Vec<_>>())
        });
        found
            .filter(|(_, unchecked)| !unchecked.is_empty())
            .collect()
    }
}

/// Leaves to a person a patch that takes a root past the majors which its own component covers.
pub fn doubt(unit: &mut EditSet, interests: &Interests, majors: &UncheckedMajors) {
    if !unit.upgrades {
        return;
    }
    let unchecked: Vec<_> = unit
        .plans
        .keys()
        .filter_map(|root| majors.get(root))
        .flatten()
        .collect();
    for major in unchecked {
        let note = format!("Judge it yourself: {}.", major.reason());
        let is_its_own = major.known.is_some()
            && interests
                .providers()
                .any(|provider| *provider == major.provider);
        if is_its_own {
            unit.mark_unsafe(note);
        }
    }
}

/// Those that a root and its modules require, configure or use, or that its lock file holds.
fn providers_of(model: &Model, top: &Directory) -> BTreeSet<String> {
    let locked = top
        .module
        .with_role(Role::Lock)
        .flat_map(Source::blocks)
        .filter(|it| it.block.kind == "provider");
    let mut providers: BTreeSet<String> = locked
        .map(|entry| provider_name(entry.block.label(0)))
        .collect();
    for module in model
        .closure(top)
        .into_iter()
        .map(|directory| &directory.module)
    {
        let mut names: BTreeSet<&str> = module
            .required_providers()
            .map(|(_, entry)| entry.name.as_str())
            .collect();
        names.extend(module.blocks("provider").map(|item| item.block.label(0)));
        names.extend(
            module
                .blocks("resource")
                .filter_map(|item| item.block.label(0).split('_').next()),
        );
        providers.extend(names.into_iter().map(|name| module.provider_named(name)));
    }
    providers
}

fn place_of(top: &Directory, versions: &ProviderVersions) -> String {
    let locked = versions.valid_lock().map(|(_, place)| place);
    let mut places = locked.into_iter().chain(
        versions
            .constraints
            .iter()
            .map(|constraint| &constraint.place),
    );
    let own = places.find(|place| top.module.source(&place.path).is_some());
    own.map_or(top.path(), |place| &place.path).to_owned()
}

fn unchecked_step(
    before: Option<&ProviderVersions>,
    now: &ProviderVersions,
    known: Option<KnownMajors>,
) -> Option<Step> {
    // A lock file shows what was installed, even where the constraints have left it behind.
    let installed = |it: &ProviderVersions| {
        it.lock
            .as_ref()
            .map_or(it.allowed, |(locked, _)| Range::exactly(*locked))
    };
    let (was, is) = (installed(before.unwrap_or(now)), now.in_use());
    let floor = |range: Range| range.lowest.map(|lowest| lowest.0);
    let is_too_new = |major: u32| known.is_none_or(|known| major > known.last);
    let step = match (newest_major(was), newest_major(is)) {
        (Some(from), Some(to)) if from != to => Step {
            from: Some(from),
            to: Some(to),
        },
        (Some(from), None) => {
            let to = floor(is)
                .filter(|floor| *floor > from)
                .max(known.map(|it| it.last).filter(|last| *last > from));
            Step {
                from: Some(from),
                to,
            }
        }
        // With no ceiling, the newest release was allowed already. Only a higher floor shows an upgrade.
        (None, _) if floor(is) > floor(was) && (floor(was).is_some() || known.is_some()) => {
            return floor(is).filter(|to| is_too_new(*to)).map(|to| Step {
                from: floor(was),
                to: Some(to),
            });
        }
        // With nothing earlier to compare, a major is new if the rules end before it.
        _ if before.is_none() && known.is_some() => {
            return floor(is).filter(|to| is_too_new(*to)).map(|to| Step {
                from: None,
                to: Some(to),
            });
        }
        _ => return None,
    };
    let is_covered = match (step, known) {
        (
            Step {
                from: Some(from),
                to: Some(to),
            },
            Some(known),
        ) => known.first <= from && from < to && to <= known.last,
        _ => false,
    };
    (!is_covered).then_some(step)
}

/// The major that `init` picks. Nothing if there is no ceiling.
fn newest_major(range: Range) -> Option<u32> {
    range.below.map(|below| {
        if below == Version(below.0, 0, 0) {
            below.0.saturating_sub(1)
        } else {
            below.0
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn versions(constraint: &str) -> ProviderVersions {
        let allowed = Range::constraint(constraint).unwrap_or_default();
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
        for (before, now, known, expected) in [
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
            let step = unchecked_step(Some(&versions(before)), &versions(now), known);
            assert_eq!(
                step.map(|step| (step.from, step.to)),
                expected,
                "{before} to {now}"
            );
        }
    }
}
