//! Works out the `moved` blocks that carry the instances of an old block to those of a new one.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use regraft_sdk::{Edit, Fix, Patch, Route, Safety};

use super::Change;
use super::revision::Revision;
use crate::arguments::Likeness;
use crate::refactoring::{Key, Target};

/// Each has every key that its expansions give.
pub struct Journey<'a> {
    /// In the base.
    pub old: &'a Target,
    /// Where the existing `moved` blocks leave it.
    pub end: &'a Target,
    pub new: &'a Target,
    /// Whether the two blocks are written alike, apart from the resources that they name.
    pub same_text: bool,
}

impl Change<'_> {
    pub(super) fn moves(&self, journey: &Journey) -> Fix {
        let Journey { end, new, .. } = journey;
        let shared = end
            .parent()
            .0
            .iter()
            .zip(&new.parent().0)
            .take_while(|(one, other)| one == other)
            .count();
        let is_plain = |target: &Target| {
            target
                .parent()
                .0
                .iter()
                .skip(shared)
                .all(|step| step.key == Key::None)
        };
        let mut doubts = self.other_surroundings(journey, shared);
        let pairs = match is_plain(end) && is_plain(new) && end.key() == new.key() {
            true => Some(self.whole(journey, &mut doubts)),
            false => self.by_instance(journey, shared, &mut doubts),
        };
        let Some(pairs) = pairs.filter(|pairs| !pairs.is_empty()) else {
            let example = |target: &Target| {
                let sample = |key: &Key| match key {
                    Key::AnyNumber => Key::Number(0),
                    Key::AnyText => Key::Text("KEY".to_owned()),
                    other => other.clone(),
                };
                (shared..target.len()).fold(target.clone(), |it, index| {
                    it.keyed(index, sample(&target.0[index].key))
                })
            };
            return Fix::Manual(format!(
                "The files do not show which instance becomes which. Write one `moved` block for each, such as `{}` to `{}`.",
                example(end),
                example(new)
            ));
        };
        let patch = Patch::new(
            pairs
                .iter()
                .map(|(from, to)| Edit::carry(from, to, Route::Moved))
                .collect(),
        );
        let safety = if doubts.is_empty() {
            Safety::State
        } else {
            Safety::Unsafe
        };
        doubts
            .into_iter()
            .fold(patch.safety(safety), Patch::note)
            .into()
    }

    /// The same text can mean something else in another module, or under other providers.
    fn other_surroundings(
        &self,
        Journey { old, end, new, .. }: &Journey,
        shared: usize,
    ) -> Vec<String> {
        let passed = |revision: &Revision, target: &Target, first: usize| -> Vec<String> {
            let calls = (first..target.len())
                .filter_map(|index| revision.bodies.block(&target.upto(index + 1)));
            let maps = calls
                .filter(|block| block.kind == "module")
                .filter_map(|call| Some(call.attribute("providers")?.source.replace(" = ", "=")));
            let entries = |map: String| {
                map.split([' ', '\t', '\r', '\n', ',', '{', '}'])
                    .map(str::to_owned)
                    .collect::<Vec<_>>()
            };
            maps.flat_map(entries)
                .filter(|entry| {
                    entry
                        .split_once('=')
                        .map_or(!entry.is_empty(), |(inner, outer)| inner != outer)
                })
                .collect()
        };
        let mut doubts = Vec::new();
        if passed(
            self.before,
            old,
            old.len().saturating_sub(end.len() - shared),
        ) != passed(self.now, new, shared)
        {
            doubts.push(format!("`{new}` may get another provider configuration than `{old}` had. Check that the plan finds the same objects."));
        }
        let uncertain = || {
            self.before.bodies.arguments(old).has_gaps()
                || self.now.bodies.arguments(new).has_gaps()
        };
        if end.parent().keyless() != new.parent().keyless() && uncertain() {
            doubts.push(format!("`{new}` reads values that only the state knows, from within another module than before. Check that the plan replaces nothing."));
        }
        doubts
    }

    /// Compares the first instances, since `each` and `count` stand for nothing outside one.
    pub(super) fn likeness(&self, old: &Target, new: &Target) -> Likeness {
        let [before, now] = [(self.before, old), (self.now, new)].map(|(revision, target)| {
            let first = (0..target.len())
                .filter(|index| !target.0[*index].key.is_exact())
                .fold(target.clone(), |it, index| {
                    let key = revision
                        .tree
                        .declared(&it.upto(index + 1))
                        .ok()
                        .and_then(|it| it.keys.as_ref()?.first().cloned());
                    key.map_or_else(|| it.clone(), |key| it.keyed(index, key))
                });
            revision.bodies.arguments(&first)
        });
        let other_parents = OnceCell::new();
        before.likeness_given(&now, &|path| {
            other_parents
                .get_or_init(|| self.with_other_parents(old, new))
                .contains(path)
        })
    }

    /// Whether each old instance finds the same `each.value` under its key, or reads none.
    fn keeps_values(&self, old: &Target, new: &Target) -> bool {
        if self.repeats_alike(old, new) {
            return true;
        }
        let stays = |key: &Key| {
            let before = self.before.bodies.arguments(&old.with_key(key.clone()));
            let now = self.now.bodies.arguments(&new.with_key(key.clone()));
            !before.has_gaps() && before.likeness(&now) == Likeness::Same
        };
        let Ok(declared) = self.before.tree.declared(old) else {
            return false;
        };
        // Keys that are not constants are judged by what `for_each` comes to, and so are their values.
        declared.keys.as_ref().map_or_else(
            || {
                self.before
                    .tree
                    .repetition(old)
                    .is_some_and(|value| !crate::arguments::has_gaps(&value))
            },
            |keys| keys.iter().all(stays),
        )
    }

    /// One block that takes every instance along with its key.
    fn whole(&self, journey: &Journey, doubts: &mut Vec<String>) -> Vec<(Target, Target)> {
        let Journey {
            old,
            end,
            new,
            same_text,
        } = journey;
        let keeps_arguments = match self.likeness(old, new) {
            Likeness::Same => true,
            Likeness::Unsure => {
                *same_text && old.parent() == new.parent() && self.has_same_parents(old, new)
            }
            _ => false,
        };
        let keys = |revision: &Revision, target| {
            revision
                .tree
                .declared(target)
                .ok()
                .map(|it| (it.keys.clone(), it.repetition.clone()))
        };
        let keeps_keys = match (keys(self.before, old), keys(self.now, new)) {
            (Some((Some(before), _)), Some((Some(now), _))) => {
                before.iter().all(|key| now.binary_search(key).is_ok())
            }
            (Some((_, before)), Some((_, now)))
                if old.parent() == new.parent() && before == now =>
            {
                true
            }
            _ => {
                self.before
                    .tree
                    .repetition(old)
                    .map(|it| crate::arguments::text_of(&it))
                    == self
                        .now
                        .tree
                        .repetition(new)
                        .map(|it| crate::arguments::text_of(&it))
            }
        };
        if !keeps_arguments || (keeps_keys && !self.keeps_values(old, new)) {
            doubts.push(other_arguments(new));
        }
        if !keeps_keys {
            doubts.push(format!(
                "`{new}` may not have all the keys that `{old}` had. An instance whose key is gone is destroyed."
            ));
        }
        vec![((*end).clone(), (*new).clone())]
    }

    fn by_instance(
        &self,
        journey: &Journey,
        shared: usize,
        doubts: &mut Vec<String>,
    ) -> Option<Vec<(Target, Target)>> {
        let Journey { old, end, new, .. } = journey;
        let old_shared = old.len().saturating_sub(end.len() - shared);
        let mut assumed = Vec::new();
        let mut olds = listed(self.before, old, old_shared, &mut assumed);
        let mut news = listed(self.now, new, shared, &mut assumed);
        // A move with no key but `[0]` goes in the module itself, where it holds for every instance of the calls above.
        let is_lone = |all: &Option<Vec<Target>>, first: usize| {
            all.iter()
                .flatten()
                .flat_map(|it| &it.0[first..])
                .all(|step| matches!(step.key, Key::None | Key::Number(0)))
        };
        if !(olds.is_some()
            && news.is_some()
            && is_lone(&olds, old_shared)
            && is_lone(&news, shared))
        {
            (olds, news) = (
                listed(self.before, old, 0, &mut assumed),
                listed(self.now, new, 0, &mut assumed),
            );
        }
        assumed.sort();
        assumed.dedup();
        doubts.extend(assumed);
        // Hand work may have carried some of them already.
        let mut stranded = Vec::new();
        let mut settled = HashSet::new();
        for old in olds? {
            let trail = self.now.tree.trace(&old).into_iter().next()?;
            match self.has_place(&trail) {
                true => drop(settled.insert(trail.at)),
                false => stranded.push((old, trail.at)),
            }
        }
        let news: Vec<Target> = news?
            .into_iter()
            .filter(|new| !settled.contains(new))
            .collect();
        self.matched(&stranded, &news, shared, doubts)
    }

    /// Pairs instances whose arguments come to the same. `olds` gives each with where it is now.
    fn matched(
        &self,
        olds: &[(Target, Target)],
        news: &[Target],
        shared: usize,
        doubts: &mut Vec<String>,
    ) -> Option<Vec<(Target, Target)>> {
        let mut by_arguments: HashMap<(Target, String), Vec<&Target>> = HashMap::new();
        for new in news.iter().rev() {
            by_arguments
                .entry((
                    new.upto(shared),
                    self.now.bodies.arguments(new).fingerprint(),
                ))
                .or_default()
                .push(new);
        }
        if let ([(old, end)], [new]) = (olds, news) {
            let likeness = self
                .before
                .bodies
                .arguments(old)
                .likeness(&self.now.bodies.arguments(new));
            doubts.extend((likeness != Likeness::Same).then(|| other_arguments(new)));
            return Some(vec![(end.clone(), new.clone())]);
        }
        let mut pairs = Vec::new();
        let mut unmatched = None;
        let mut arbitrary = None;
        for (old, end) in olds {
            let equals = by_arguments.get_mut(&(
                end.upto(shared),
                self.before.bodies.arguments(old).fingerprint(),
            ));
            match equals.and_then(|equals| Some((equals.pop()?, equals.is_empty()))) {
                Some((new, is_only)) => {
                    arbitrary = arbitrary.or((!is_only).then_some(new));
                    pairs.push((end.clone(), new.clone()));
                }
                None => unmatched = unmatched.or(Some(end)),
            }
        }
        doubts.extend(arbitrary.map(|new| format!("Several instances have the same arguments as `{new}`, so the keys are paired in order. Check what refers to them.")));
        doubts.extend(unmatched.map(|end| {
            format!("No new instance has the arguments of `{end}`, so it is not moved, and will be destroyed.")
        }));
        Some(pairs)
    }
}

/// The instances with exact keys from step `first` on. A `count` of 0 or 1 is taken to be 1, which is noted.
fn listed(
    revision: &Revision,
    target: &Target,
    first: usize,
    assumed: &mut Vec<String>,
) -> Option<Vec<Target>> {
    let mut target = target.clone();
    for index in first..target.len() {
        let step = target.upto(index + 1);
        if *step.key() == Key::AnyNumber && revision.tree.is_switched(&step) {
            assumed.push(format!(
                "It takes the condition in the `count` of `{}` to hold.",
                step.keyless()
            ));
            target = target.keyed(index, Key::Number(0));
        }
    }
    let instances = revision.tree.instances(&target, first);
    instances
        .iter()
        .flat_map(|it| &it.0[first..])
        .all(|step| step.key.is_exact())
        .then_some(instances)
}

fn other_arguments(new: &Target) -> String {
    format!(
        "The arguments of `{new}` may not come to what they did. Check that the plan replaces nothing."
    )
}
