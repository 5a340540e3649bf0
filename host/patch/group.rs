//! Joins units that depend on each other, sorts them into patches, and withholds those that the guard objects to.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{EditSet, Refusal, Splice, WITHHELD, objections};
use crate::model::Model;
use crate::report::Safety;
use crate::rules::Run;

/// The units of one rule in one group. Unsafe units have a proposal of their own.
pub struct Proposal {
    /// The rule, or `component/upgrade` under `--to`.
    pub rule: String,
    /// The group's first directory.
    pub group: String,
    pub safety: Safety,
    pub units: Vec<EditSet>,
}

pub(super) type Withheld = Vec<(usize, Refusal)>;

/// An error, and the safety of its patch if it has one.
type Open<'e> = (&'e Failure<'e>, Option<Safety>);

/// A finding that is an error.
pub struct Failure<'a> {
    pub finding: usize,
    pub component: &'a str,
    pub directory: &'a str,
}

pub fn propose(run: &Run, units: Vec<EditSet>, errors: &[Failure]) -> (Vec<Proposal>, Withheld) {
    let model = &*run.view.model;
    let mut withheld = Withheld::new();
    let mut units = join_shared(model, units, &mut withheld);
    super::bump_doubts::weigh(run, &mut units, &mut withheld);
    super::first_plan::weigh(run, &mut units);
    loop {
        while hold_upgrades(run, &mut units, errors, &mut withheld) {}
        let proposals = guarded(run, units, &mut withheld);
        if !proposals
            .iter()
            .flat_map(|proposal| &proposal.units)
            .any(|unit| unit.upgrades)
        {
            return (proposals, withheld);
        }
        // What the guard withheld may have been the patch for an error.
        units = proposals
            .iter()
            .flat_map(|proposal| proposal.units.clone())
            .collect();
        if !hold_upgrades(run, &mut units, errors, &mut withheld) {
            return (proposals, withheld);
        }
    }
}

/// The names under `--to` that a component has a part in: its own, and those of its providers.
fn upgrades_of<'r>(run: &'r Run, component: &'r str) -> impl Iterator<Item = &'r str> {
    let own = run
        .view
        .catalog
        .components
        .iter()
        .filter(move |it| it.description.name == component);
    let providers = own
        .flat_map(|it| it.interests.providers())
        .map(|source| crate::workspace::path::name(source));
    providers
        .chain([component])
        .filter(|name| run.view.model.facts.targets.contains_key(*name))
}

/// Whether any was held, or made unsafe. That may leave more errors without a patch.
fn hold_upgrades(
    run: &Run,
    units: &mut Vec<EditSet>,
    errors: &[Failure],
    withheld: &mut Withheld,
) -> bool {
    let safeties: HashMap<usize, Safety> = units
        .iter()
        .flat_map(|unit| unit.findings.iter().map(|finding| (*finding, unit.safety)))
        .collect();
    let open = errors
        .iter()
        .map(|error| (error, safeties.get(&error.finding).copied()));
    let open: Vec<_> = open
        .filter(|(_, safety)| safety.is_none_or(|it| it == Safety::Unsafe))
        .collect();
    let mut held = false;
    units.retain_mut(|unit| {
        let Some((error, patch)) = error_in_the_way(run, unit, &open) else {
            return true;
        };
        let directory = crate::workspace::path::display_name(error.directory);
        held = true;
        if patch.is_some() {
            // It joins the unsafe patch, so that the whole upgrade lands at once.
            unit.safety = Safety::Unsafe;
            return true;
        }
        let reason = format!(
            "The upgrade waits for an error in {directory} that has no patch. Mend that first."
        );
        keep_unless(unit, Some(reason), withheld)
    });
    held
}

fn guarded(run: &Run, units: Vec<EditSet>, withheld: &mut Withheld) -> Vec<Proposal> {
    let groups = Sets::joining(
        units
            .iter()
            .map(|unit| unit.directories.iter().map(String::as_str)),
    );
    let mut first_directory: HashMap<usize, String> = HashMap::new();
    for (unit, group) in units.iter().zip(&groups) {
        let first = unit.directories.first().cloned().unwrap_or_default();
        first_directory
            .entry(*group)
            .and_modify(|known| *known = first.clone().min(known.clone()))
            .or_insert(first);
    }
    let mut classes: BTreeMap<(String, bool), BTreeMap<String, Vec<EditSet>>> = BTreeMap::new();
    for (unit, group) in units.into_iter().zip(groups) {
        let component = unit.rule.split('/').next().unwrap_or_default();
        let rule = if upgrades_of(run, component).next().is_some() {
            format!("{component}/upgrade")
        } else {
            unit.rule.clone()
        };
        classes
            .entry((rule, unit.safety == Safety::Unsafe))
            .or_default()
            .entry(first_directory[&group].clone())
            .or_default()
            .push(unit);
    }
    let mut proposals = Vec::new();
    for ((rule, _), groups) in classes {
        let all_sound = objections(run, &groups.values().flatten().collect::<Vec<_>>()).is_empty();
        for (group, units) in groups {
            let units = if all_sound {
                units
            } else {
                sift(run, Vec::new(), units, withheld)
            };
            proposals.extend(
                units
                    .iter()
                    .map(|unit| unit.safety)
                    .max()
                    .map(|safety| Proposal {
                        rule: rule.clone(),
                        group,
                        safety,
                        units,
                    }),
            );
        }
    }
    proposals.sort_by(|one, other| {
        (&one.group, &one.rule, one.safety).cmp(&(&other.group, &other.rule, other.safety))
    });
    proposals
}

fn keep_unless(unit: &EditSet, reason: Option<String>, withheld: &mut Withheld) -> bool {
    withheld.extend(reason.iter().flat_map(|reason| {
        unit.findings
            .iter()
            .map(move |finding| (*finding, Refusal::new(reason)))
    }));
    reason.is_none()
}

/// Adds to `accepted` those of `units` that the guard passes beside them, halving until it finds the ones at fault.
fn sift(
    run: &Run,
    mut accepted: Vec<EditSet>,
    mut units: Vec<EditSet>,
    withheld: &mut Withheld,
) -> Vec<EditSet> {
    match (
        objections(run, &accepted.iter().chain(&units).collect::<Vec<_>>()).first(),
        &units[..],
    ) {
        (None, _) => accepted.append(&mut units),
        (Some((_, harm)), [unit]) => {
            keep_unless(
                unit,
                Some(format!(
                    "{WITHHELD}, because {harm}. Make the change by hand."
                )),
                withheld,
            );
        }
        (Some(_), []) => {}
        (Some(_), _) => {
            let second = units.split_off(units.len() / 2);
            accepted = sift(run, accepted, units, withheld);
            accepted = sift(run, accepted, second, withheld);
        }
    }
    accepted
}

/// An upgrade waits until nothing is left that the new version would break on. `open` has the errors that no patch
/// mends, or only an unsafe one.
fn error_in_the_way<'e>(run: &Run, unit: &EditSet, open: &[Open<'e>]) -> Option<Open<'e>> {
    if !unit.upgrades {
        return None;
    }
    let (model, component) = (
        &*run.view.model,
        unit.rule.split('/').next().unwrap_or_default(),
    );
    let shares_upgrade = |other| {
        upgrades_of(run, other).any(|name| upgrades_of(run, component).any(|it| it == name))
    };
    let affected = unit
        .directories
        .iter()
        .filter_map(|path| model.get(path))
        .flat_map(|it| model.closure(it));
    let affected: BTreeSet<&str> = affected.map(|it| it.path()).collect();
    let in_the_way = open.iter().filter(|(error, patch)| {
        (component == error.component || shares_upgrade(error.component))
            && affected.contains(error.directory)
            && (patch.is_none() || unit.safety != Safety::Unsafe)
    });
    in_the_way.min_by_key(|(_, patch)| *patch).copied()
}

/// A rename in a file that several directories link to is one unit with the same rename in each of the others.
fn join_shared(model: &Model, units: Vec<EditSet>, withheld: &mut Withheld) -> Vec<EditSet> {
    let is_shared = |splice: &&Splice| {
        splice.binds_sharers && model.sharers(&splice.place.path).next().is_some()
    };
    let sets = Sets::joining(
        units
            .iter()
            .map(|unit| unit.splices.iter().filter(is_shared)),
    );
    let mut joined: BTreeMap<usize, EditSet> = BTreeMap::new();
    for (unit, set) in units.into_iter().zip(sets) {
        match joined.get_mut(&set) {
            Some(first) => first.absorb(unit),
            None => drop(joined.insert(set, unit)),
        }
    }
    let left_out = |unit: &EditSet| {
        unit.splices.iter().filter(is_shared).find_map(|splice| {
            let missing = model.sharers(&splice.place.path).find(|sharer| !unit.owners.contains(sharer.path()))?;
            Some(format!(
                "{} is shared through a link with {}, which cannot take the same change. Clear the way there first.",
                splice.place.path,
                missing.path()
            ))
        })
    };
    joined
        .into_values()
        .filter(|unit| keep_unless(unit, left_out(unit), withheld))
        .collect()
}

impl EditSet {
    fn absorb(&mut self, other: EditSet) {
        self.findings.extend(other.findings);
        self.safety = self.safety.max(other.safety);
        self.owners.extend(other.owners);
        self.directories.extend(other.directories);
        other.notes.into_iter().for_each(|note| self.note(note));
        other
            .plans
            .into_iter()
            .for_each(|(root, plan)| self.plan(&root).add(&plan));
        self.splices.extend(other.splices);
        self.own_splices.extend(other.own_splices);
        self.new_files.extend(other.new_files);
        self.appendices.extend(other.appendices);
        self.floors.extend(other.floors);
        self.needs.extend(other.needs);
        self.pins.extend(other.pins);
        self.upgrades |= other.upgrades;
        self.renames.extend(other.renames);
        self.blocks.extend(other.blocks);
        self.uncovered.extend(other.uncovered);
    }
}

/// Disjoint sets of numbered members.
pub(super) struct Sets(Vec<usize>);

impl Sets {
    /// For each member, the first member of its set. Members that share a key share a set.
    pub fn joining<K: std::hash::Hash + Eq>(
        members: impl Iterator<Item = impl Iterator<Item = K>>,
    ) -> Vec<usize> {
        let mut sets = Self(Vec::new());
        let mut holders = HashMap::new();
        for (member, keys) in members.enumerate() {
            sets.0.push(member);
            for key in keys {
                let (ours, theirs) = (
                    sets.first(member),
                    sets.first(*holders.entry(key).or_insert(member)),
                );
                sets.0[ours.max(theirs)] = ours.min(theirs);
            }
        }
        (0..sets.0.len()).map(|member| sets.first(member)).collect()
    }

    fn first(&self, mut member: usize) -> usize {
        while self.0[member] != member {
            member = self.0[member];
        }
        member
    }
}
