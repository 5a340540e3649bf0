//! Pairs the objects in the base revision (before a change) with those in the head (after it).
//!
//! Objects are matched by group, kind, name and namespace, so moving one to another file does not
//! count as a removal. The rules use the pairs to find out what changed.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr;

use crate::manifests::groups::{is_managed, namespaced_group};
use crate::manifests::object::{Object, ObjectName};
use crate::manifests::repository::Repository;

use crate::{EXTENSIONS_GROUP, composition};

/// The two revisions of a change, with their objects paired up.
pub(super) struct RevisionComparison<'r> {
    pub base: &'r Repository<'r>,
    pub head: &'r Repository<'r>,
    /// One pair for each named object in the base.
    pub pairs: Vec<ObjectPair<'r>>,
    /// The objects in the head that have no counterpart in the base.
    added_objects: Vec<&'r Object>,
}

/// An object of the base, and the same object in the head if it is still there.
pub(super) struct ObjectPair<'r> {
    pub old: &'r Object,
    pub new: Option<&'r Object>,
}

/// The fields that identify an object in a cluster.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ObjectIdentity {
    name: ObjectName,
    namespace: String,
}

impl<'r> RevisionComparison<'r> {
    pub fn new(base: &'r Repository<'r>, head: &'r Repository<'r>) -> Self {
        let base_copies = group_by_identity(base);
        let head_copies = group_by_identity(head);

        let mut pairs = Vec::new();
        // Objects are tracked by address, because several copies may share one identity.
        let mut paired_objects = BTreeSet::new();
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
                paired_objects.insert(ptr::from_ref(new));
            }
            pairs.push(ObjectPair { old, new });
        }

        let mut added_objects: Vec<&Object> = head.objects.iter().collect();
        added_objects.retain(|object| !paired_objects.contains(&ptr::from_ref(*object)));
        Self {
            base,
            head,
            pairs,
            added_objects,
        }
    }

    /// Returns the base counterpart of an object in the head.
    pub fn find_old(&self, object: &Object) -> Option<&'r Object> {
        for pair in &self.pairs {
            if pair.new.is_some_and(|new| ptr::eq(new, object)) {
                return Some(pair.old);
            }
        }
        None
    }

    /// Returns the renamed version of a removed composition. A rename is assumed if exactly one
    /// composition was added for the same composite type.
    pub fn find_renamed_composition(&self, old: &Object) -> Option<&'r Object> {
        if !old.is(EXTENSIONS_GROUP, composition::KIND) {
            return None;
        }

        let composite_type = composition::composite_type(old);
        let mut candidates = Vec::new();
        for &new in &self.added_objects {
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

    /// Returns the replacement for a removed managed resource: an added object with the same kind
    /// and name in the namespaced API group.
    pub fn find_moved_resource(&self, old: &Object) -> Option<&'r Object> {
        if old.is(EXTENSIONS_GROUP, composition::KIND) || !is_managed(&old.root) {
            return None;
        }

        let group = namespaced_group(&old.group());
        let kind = old.kind();
        let name = old.name();
        self.added_objects
            .iter()
            .copied()
            .find(|new| new.is(&group, &kind) && new.name() == name)
    }
}

fn identify(object: &Object) -> ObjectIdentity {
    ObjectIdentity {
        name: object.full_name(),
        namespace: object.text("metadata.namespace"),
    }
}

/// Groups objects by identity. A repository may contain several copies, such as one per cluster.
fn group_by_identity<'r>(repository: &'r Repository) -> BTreeMap<ObjectIdentity, Vec<&'r Object>> {
    let mut copies: BTreeMap<ObjectIdentity, Vec<&Object>> = BTreeMap::new();
    for object in &repository.objects {
        copies.entry(identify(object)).or_default().push(object);
    }
    copies
}

/// Chooses the copy in the head that corresponds to `old`.
///
/// A copy in the same file is preferred. Otherwise, this is the first copy in a file that contained
/// none in the base.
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
