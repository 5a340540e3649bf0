//! Matches the objects of the base with those of the head.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr;

use crate::manifests::groups::{is_managed, namespaced_group};
use crate::manifests::object::{Object, ObjectName};
use crate::manifests::repository::Repository;

use crate::{EXTENSIONS_GROUP, composition};

/// The two revisions of a change.
pub(super) struct Comparison<'r> {
    pub base: &'r Repository<'r>,
    pub head: &'r Repository<'r>,
    /// One for each object of the base that has a name.
    pub pairs: Vec<ObjectPair<'r>>,
    /// The objects of the head that are in no pair.
    added: Vec<&'r Object>,
}

/// An object of the base, and the same object in the head if it is still there.
pub(super) struct ObjectPair<'r> {
    pub old: &'r Object,
    pub new: Option<&'r Object>,
}

/// What makes two manifests the same object in a cluster.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Identity {
    name: ObjectName,
    namespace: String,
}

impl<'r> Comparison<'r> {
    pub fn new(base: &'r Repository<'r>, head: &'r Repository<'r>) -> Self {
        let base_copies = group_by_identity(base);
        let head_copies = group_by_identity(head);

        let mut pairs = Vec::new();
        let mut paired = BTreeSet::new();
        for old in &base.objects {
            if old.name().is_empty() {
                continue;
            }

            let identity = identify(old);
            let candidates = head_copies
                .get(&identity)
                .map(Vec::as_slice)
                .unwrap_or_default();
            let new = choose_copy(old, &base_copies[&identity], candidates);
            if let Some(new) = new {
                paired.insert(ptr::from_ref(new));
            }
            pairs.push(ObjectPair { old, new });
        }

        let mut added: Vec<&Object> = head.objects.iter().collect();
        added.retain(|object| !paired.contains(&ptr::from_ref(*object)));
        Self {
            base,
            head,
            pairs,
            added,
        }
    }

    /// Returns what an object of the head was in the base.
    pub fn find_old(&self, object: &Object) -> Option<&'r Object> {
        for pair in &self.pairs {
            if pair.new.is_some_and(|new| ptr::eq(new, object)) {
                return Some(pair.old);
            }
        }
        None
    }

    /// Returns what a composition that is gone was renamed to: the only added composition for the
    /// same type of composite.
    pub fn find_renamed_composition(&self, old: &Object) -> Option<&'r Object> {
        if !old.is(EXTENSIONS_GROUP, composition::KIND) {
            return None;
        }

        let composite_type = composition::composite_type(old);
        let mut candidates = Vec::new();
        for &new in &self.added {
            if new.kind() == composition::KIND && composition::composite_type(new) == composite_type
            {
                candidates.push(new);
            }
        }

        match candidates[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// Returns the added object that has the kind and the name of a managed resource that is gone,
    /// in the namespaced group.
    pub fn find_moved_resource(&self, old: &Object) -> Option<&'r Object> {
        if old.is(EXTENSIONS_GROUP, composition::KIND) || !is_managed(&old.root) {
            return None;
        }

        let group = namespaced_group(&old.group());
        let kind = old.kind();
        let name = old.name();
        self.added
            .iter()
            .copied()
            .find(|new| new.is(&group, &kind) && new.name() == name)
    }
}

fn identify(object: &Object) -> Identity {
    Identity {
        name: object.full_name(),
        namespace: object.text("metadata.namespace"),
    }
}

/// Groups the copies of each object. A repository may hold one for each cluster.
fn group_by_identity<'r>(repository: &'r Repository) -> BTreeMap<Identity, Vec<&'r Object>> {
    let mut copies: BTreeMap<Identity, Vec<&Object>> = BTreeMap::new();
    for object in &repository.objects {
        copies.entry(identify(object)).or_default().push(object);
    }
    copies
}

/// Returns the copy in the head that stands for `old`: the one in the same file, or else the first
/// in a file that held no copy in the base.
fn choose_copy<'r>(
    old: &Object,
    base_copies: &[&Object],
    head_copies: &[&'r Object],
) -> Option<&'r Object> {
    if let Some(in_same_file) = head_copies.iter().find(|new| new.shares_file_with(old)) {
        return Some(in_same_file);
    }

    head_copies
        .iter()
        .copied()
        .find(|new| !is_in_file_of_any(new, base_copies))
}

fn is_in_file_of_any(object: &Object, others: &[&Object]) -> bool {
    others.iter().any(|other| other.shares_file_with(object))
}
