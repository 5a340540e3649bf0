//! Instances that are lost though their block stays: its expansion changed, or two of them meet at one address.

use std::collections::{HashMap, HashSet};

use regraft_sdk::{Expansion, Finding, Fix, Severity};

use super::moves::Journey;
use super::revision::Item;
use super::{Change, ID};
use crate::refactoring::{Fit, Key, Target, Trail};

impl Change<'_> {
    /// `survivors` are the old blocks that still have a declaration to go to.
    pub(super) fn instances(&self, survivors: &[&Item]) -> Vec<Finding> {
        let mut findings = Vec::new();
        // A call that changed is reported once, and not for each resource in it.
        let mut reported = HashSet::new();
        let mut arrivals: HashMap<Target, Target> = HashMap::new();
        // Where a block is as it was, no old move can concern it, and such a move has its own rules.
        for old in survivors.iter().filter(|old| {
            self.now.every_instance(&old.target) != old.target || !self.now.declares(&old.target)
        }) {
            for instance in self.before.tree.instances(&old.target, 0) {
                for trail in self
                    .now
                    .tree
                    .trace(&instance)
                    .iter()
                    .filter(|it| !it.rest && self.now.removal(&it.at).is_none())
                {
                    let found = self.stranded(old, trail, &mut reported).or_else(|| {
                        self.collision(&instance, trail, &mut arrivals)
                            .filter(|_| reported.insert(old.name.clone()))
                    });
                    findings.extend(found);
                }
            }
        }
        findings
    }

    /// Whether an instance ends where the code has one, or may have.
    pub(super) fn has_place(&self, trail: &Trail) -> bool {
        match self.now.tree.fit(&trail.at) {
            Fit::Exists | Fit::Maybe => true,
            Fit::WrongKind(step, declared) if self.implies_move(trail, step) => matches!(
                (trail.at.key(), declared.expansion),
                (Key::None, Expansion::Count)
                    | (Key::Number(0) | Key::AnyNumber, Expansion::Single)
            ),
            _ => false,
        }
    }

    /// The engine moves a resource between no key and `[0]` by itself, unless a `moved` block is involved.
    fn implies_move(&self, trail: &Trail, step: usize) -> bool {
        step + 1 == trail.at.len()
            && !trail.at.is_call()
            && trail.moves.is_empty()
            && !self.now.tree.is_mentioned(&trail.at)
    }

    fn stranded(
        &self,
        old: &Item,
        trail: &Trail,
        reported: &mut HashSet<String>,
    ) -> Option<Finding> {
        let at = &trail.at;
        let left_behind = |location| {
            let message =
                format!("`{at}` has no place in the code any more, and will be destroyed");
            let fix = "If the object must stay, add a `moved` block for this instance.".to_owned();
            Some(
                Finding::new(ID, Severity::Warning, location, message, Fix::Manual(fix))
                    .about(&old.name),
            )
        };
        let (step, declared) = match self.now.tree.fit(at) {
            _ if self.has_place(trail) => return None,
            Fit::Undeclared(_) if at.is_exact() && reported.insert(old.name.clone()) => {
                return left_behind(super::start_of(&old.location));
            }
            // A key that a `moved` block spells out is judged with that block.
            Fit::WrongKind(step, declared) if step >= trail.written => (step, declared),
            _ => return None,
        };
        let name = at.upto(step + 1).keyless();
        if !reported.insert(name.clone()) {
            return None;
        }
        if self.implies_move(trail, step)
            && matches!(
                (at.key(), declared.expansion),
                (Key::Number(_), Expansion::Single)
            )
        {
            return left_behind(declared.location.clone());
        }
        let old_step = old
            .target
            .upto(old.target.len().checked_sub(at.len() - step - 1)?);
        let new = self.now.every_instance(&at.upto(step + 1));
        let end = new.with_key(old_step.key().clone());
        let change = match (old_step.key(), declared.expansion) {
            (Key::None, Expansion::Count) => "gained `count`",
            (Key::None, _) => "gained `for_each`",
            (Key::AnyNumber, Expansion::Single) => "lost its `count`",
            (_, Expansion::Single) => "lost its `for_each`",
            (_, Expansion::ForEach) => "went from `count` to `for_each`",
            (_, Expansion::Count) => "went from `for_each` to `count`",
        };
        let message = format!(
            "`{name}` {change} with nothing to carry its state, so `{}` would be destroyed",
            at.upto(step + 1)
        );
        let fix = self.moves(&Journey {
            old: &old_step,
            end: &end,
            new: &new,
            same_text: false,
        });
        Some(
            Finding::new(ID, Severity::Error, declared.location.clone(), message, fix)
                .about(old_step.keyless()),
        )
    }

    /// The engine does not move an object onto another. It leaves it, and so destroys it.
    fn collision(
        &self,
        instance: &Target,
        trail: &Trail,
        arrivals: &mut HashMap<Target, Target>,
    ) -> Option<Finding> {
        let (to, moved) = (&trail.at, trail.moves.last()?);
        if !matches!(self.before.tree.fit(instance), Fit::Exists) || !instance.is_exact() {
            return None;
        }
        let stays = matches!(self.before.tree.fit(to), Fit::Exists)
            && self.now.tree.trace(to).iter().all(|it| it.moves.is_empty());
        let other = arrivals
            .insert(to.clone(), instance.clone())
            .or(stays.then(|| to.clone()))?;
        let message = format!(
            "`{instance}` moves to `{to}`, where the object of `{other}` already is, so one of the two would be destroyed"
        );
        let fix = Fix::Manual(
            "Move it to a free address, or first take the other object out with `removed`."
                .to_owned(),
        );
        Some(
            Finding::new(ID, Severity::Error, moved.location(), message, fix)
                .about(instance.keyless()),
        )
    }
}
