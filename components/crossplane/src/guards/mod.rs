//! Edits that would delete something, and policies that do not mean what they seem to.

mod definitions;
mod policies;
mod protection;
mod successors;
mod templates;

use std::collections::{BTreeMap, BTreeSet};

use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::repository::Repository;
use regraft_sdk::Finding;

pub use definitions::scope;

pub fn check(repository: &Repository, base: Option<&Repository>, findings: &mut Vec<Finding>) {
    policies::check(repository, findings);
    let pairs = base.map(|base| pair(base, repository)).unwrap_or_default();
    definitions::check_scope(repository, base.is_some(), &pairs, findings);
    let Some(base) = base else { return };
    let known: BTreeSet<*const Object> = pairs
        .iter()
        .filter_map(|(_, new)| new.map(std::ptr::from_ref))
        .collect();
    let newcomers: Vec<&Object> = repository
        .objects
        .iter()
        .filter(|it| !known.contains(&std::ptr::from_ref(*it)))
        .collect();
    for (old, new) in &pairs {
        definitions::check(base, repository, old, *new, findings);
        new.iter()
            .for_each(|new| protection::check_overlays(base, repository, (old, new), findings));
        let new = new.or_else(|| successors::of(old, &newcomers, findings));
        if let Some(new) =
            new.filter(|new| !new.is_open() && !old.is_open() && old.root.data() != new.root.data())
        {
            templates::check(old, new, findings);
            protection::check(old, new, findings);
        }
    }
}

/// Each object of the base, and what it is now. Of several with one name, that in the same file counts.
fn pair<'r>(
    base: &'r Repository,
    repository: &'r Repository,
) -> Vec<(&'r Object, Option<&'r Object>)> {
    let identity = |it: &Object| {
        (
            it.group(),
            it.kind(),
            it.name(),
            it.text("metadata.namespace"),
        )
    };
    let mut present: BTreeMap<_, Vec<&Object>> = BTreeMap::new();
    repository
        .objects
        .iter()
        .for_each(|object| present.entry(identity(object)).or_default().push(object));
    let mut earlier: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    base.objects.iter().for_each(|object| {
        earlier
            .entry(identity(object))
            .or_default()
            .push(&object.file.path)
    });
    let successor = |old: &Object| {
        let all = present.get(&identity(old))?;
        let moved = || {
            all.iter()
                .find(|new| !earlier[&identity(old)].contains(&new.file.path.as_str()))
        };
        all.iter()
            .find(|new| new.file.path == old.file.path)
            .or_else(moved)
            .copied()
    };
    base.objects
        .iter()
        .filter(|old| !old.name().is_empty())
        .map(|old| (old, successor(old)))
        .collect()
}
