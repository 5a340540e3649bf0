//! Works out single instances, to compare the code with a state.

use super::import::Level;
use super::{Identities, ImportOptions, Lifter};
use crate::model::{Address, CallPath, Item, Model, pattern};
use crate::syntax::{Expr, Kind, Step};

const MOST_LISTED: usize = 10_000;

/// A resource's id and expansion along one call path.
pub struct Instances<'m> {
    lifter: Lifter<'m>,
    address: Address,
    id: Expr,
    levels: Vec<Level>,
}

impl<'m> Instances<'m> {
    /// With `assume_values`, a root variable takes its default or what the engine loads unasked. That is evidence, never part of a patch.
    pub fn of(
        model: &'m Model,
        identities: &'m Identities,
        path: &CallPath<'m>,
        resource: Item<'m>,
        id: Option<&Expr>,
        assume_values: bool,
    ) -> Option<Self> {
        let (mut lifter, top) = Lifter::new(model, identities, path.top, true);
        lifter.assume_values = assume_values;
        let (import, levels) = lifter
            .prepare(
                top,
                path,
                resource,
                &ImportOptions {
                    id,
                    ..ImportOptions::default()
                },
            )
            .ok()?;
        Some(Self {
            lifter,
            address: import.to,
            id: import.id,
            levels,
        })
    }

    /// Every instance that the code declares, if all their keys are known.
    pub fn declared(&mut self) -> Option<Vec<Address>> {
        let mut found = vec![(self.address.clone(), Vec::new())];
        for level in &self.levels {
            let mut deeper = Vec::new();
            for (address, bindings) in found {
                let collection = self.lifter.rebuilt(&level.collection, &bindings);
                for (key, value) in self
                    .lifter
                    .fold
                    .entries(&collection)
                    .filter(|_| deeper.len() < MOST_LISTED)?
                {
                    let mut address = address.clone();
                    address.set_key(level.step, key.clone());
                    deeper.push((
                        address,
                        [
                            &bindings[..],
                            &[(level.key.clone(), key), (level.value.clone(), value)],
                        ]
                        .concat(),
                    ));
                }
            }
            found = deeper;
        }
        (!self.lifter.fold.exhausted())
            .then(|| found.into_iter().map(|(address, _)| address).collect())
    }

    /// The id that the code gives an instance, if that cannot be `real`.
    pub fn contradiction(&mut self, instance: &Address, real: &str) -> Option<Expr> {
        self.lifter.fold.refuel();
        let keys: Vec<_> = instance.keys().collect();
        let mut bindings = Vec::new();
        for level in &self.levels {
            let key = (*keys.get(level.step)?)?.clone();
            let collection = self.lifter.rebuilt(&level.collection, &bindings);
            let value = match level.counted || self.lifter.fold.type_of(&collection).is_set() {
                true => key.clone(),
                false => self
                    .lifter
                    .fold
                    .traverse(collection, &[Step::Index(key.clone())]),
            };
            bindings.extend([(level.key.clone(), key), (level.value.clone(), value)]);
        }
        let id = self.lifter.rebuilt(&self.id, &bindings);
        (!self.lifter.fold.exhausted() && !could_be(&id, real))
            .then(|| self.lifter.tidy(&id, &[], false))
    }
}

fn could_be(id: &Expr, real: &str) -> bool {
    match id.kind() {
        Kind::String(text) => text == real,
        Kind::Conditional(_, yes, no) => could_be(yes, real) || could_be(no, real),
        Kind::Template(parts) => {
            let pieces: Vec<String> = parts
                .split(|part| part.as_str().is_none())
                .map(|run| run.iter().filter_map(Expr::as_str).collect())
                .collect();
            pattern::wildcard(&pieces.iter().map(String::as_str).collect::<Vec<_>>(), real)
        }
        _ => true,
    }
}
