//! One revision of a root, indexed by address.

use regraft_sdk::{Expansion, Inventory, Location, RemovedBlock};

use super::trie::Trie;
use crate::arguments::Bodies;
use crate::refactoring::{Key, Target, Tree};

/// A resource or a module call.
#[derive(Clone)]
pub struct Item {
    /// With every key that the expansions on its way give.
    pub target: Target,
    /// The same without keys.
    pub name: String,
    pub location: Location,
    pub id: Option<String>,
    pub digest: String,
    /// A call whose code was not read.
    pub is_opaque: bool,
}

pub struct Revision<'t> {
    pub tree: &'t Tree<'t>,
    pub bodies: Bodies<'t>,
    pub inventory: &'t Inventory,
    /// Callers come first.
    pub calls: Vec<Item>,
    pub resources: Vec<Item>,
    places: Trie<Place<'t>>,
    imported: Trie<()>,
}

/// What the code says of one address.
#[derive(Default)]
struct Place<'t> {
    /// Absent where nothing is declared.
    expansion: Option<Expansion>,
    is_opaque: bool,
    removals: Vec<&'t RemovedBlock>,
}

impl<'t> Revision<'t> {
    pub fn new(tree: &'t Tree<'t>, inventory: &'t Inventory) -> Self {
        let mut places = Trie::<Place>::new();
        for removal in &inventory.removals {
            places
                .entry(&Target::of(&removal.from))
                .removals
                .push(removal);
        }
        let mut declare = |address,
                           expansion,
                           location: &Location,
                           id: Option<&String>,
                           digest: &String,
                           is_opaque| {
            let target = Target::of(address);
            let place = places.entry(&target);
            place.expansion = Some(expansion);
            place.is_opaque |= is_opaque;
            let (location, id, digest) = (location.clone(), id.cloned(), digest.clone());
            Item {
                name: target.keyless(),
                target,
                location,
                id,
                digest,
                is_opaque,
            }
        };
        let (calls, resources) = (inventory.calls.iter(), inventory.resources.iter());
        let mut calls: Vec<_> = calls
            .map(|it| {
                declare(
                    &it.address,
                    it.expansion,
                    &it.location,
                    None,
                    &it.digest,
                    !it.inspected,
                )
            })
            .collect();
        let mut resources: Vec<_> = resources
            .map(|it| {
                declare(
                    &it.address,
                    it.expansion,
                    &it.location,
                    it.id.as_ref(),
                    &it.digest,
                    false,
                )
            })
            .collect();
        for item in calls.iter_mut().chain(&mut resources) {
            expand(&places, &mut item.target);
        }
        let mut imported = Trie::new();
        for import in &inventory.imports {
            imported.entry(&Target::of(&import.to));
        }
        Self {
            tree,
            bodies: Bodies::new(tree),
            inventory,
            calls,
            resources,
            places,
            imported,
        }
    }

    /// The address with the keys that this revision's expansions give.
    pub fn every_instance(&self, target: &Target) -> Target {
        let mut every = target.clone();
        expand(&self.places, &mut every);
        every
    }

    pub fn declares(&self, target: &Target) -> bool {
        self.places
            .get(target)
            .is_some_and(|place| place.expansion.is_some())
    }

    /// Whether the address lies in a module whose code could not be read.
    pub fn hides(&self, target: &Target) -> bool {
        self.places
            .along(target)
            .take(target.len().saturating_sub(1))
            .any(|call| call.is_opaque)
    }

    /// Of several blocks, one that destroys counts.
    pub fn removal(&self, target: &Target) -> Option<&'t RemovedBlock> {
        let covering = self.places.along(target).flat_map(|place| &place.removals);
        covering
            .copied()
            .min_by_key(|removed| removed.destroy == Some(false))
    }

    /// Whether an import leads to it, or into it.
    pub fn imports(&self, item: &Item) -> bool {
        self.imported.get(&item.target).is_some()
    }
}

fn expand(places: &Trie<Place>, target: &mut Target) {
    let expansions: Vec<_> = places.along(target).map(|place| place.expansion).collect();
    for (index, step) in target.0.iter_mut().enumerate() {
        step.key = expansions
            .get(index)
            .copied()
            .flatten()
            .map_or(Key::Any, Key::any_of);
    }
}
