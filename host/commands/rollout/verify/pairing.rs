//! Pairs each resource that a plan forgets with the import that takes over its object.
//!
//! A retype by `removed` and `import` shows in a plan as two unrelated changes. For example,
//! `kubernetes_secret.a` is forgotten and `kubernetes_secret_v1.a` is imported. Resources are
//! named here by their index in the plan.

use std::collections::HashMap;

use super::plan::Resource;
use crate::rules::Catalog;

pub(super) struct Pairing<'p> {
    resources: &'p [&'p Resource],
    catalog: &'p Catalog,
    /// Leads from each forgotten resource to its import, and from that import back.
    partners: HashMap<usize, usize>,
    /// For each resource, the id that a table would import it by, made from its attributes.
    import_ids: Vec<Option<String>>,
    /// The resources that have each id, or whose import requests it.
    by_id: HashMap<String, Vec<usize>>,
}

impl<'p> Pairing<'p> {
    pub fn new(resources: &'p [&'p Resource], catalog: &'p Catalog) -> Self {
        let mut pairing = Self {
            resources,
            catalog,
            partners: HashMap::new(),
            import_ids: derive_import_ids(resources, catalog),
            by_id: HashMap::new(),
        };
        pairing.by_id = pairing.index_by_id();

        // An import at the address of a forgotten resource is meant for it, whatever its id.
        pairing.pair_by_address();
        pairing.pair_by_id();
        pairing
    }

    pub fn get(&self, index: usize) -> &'p Resource {
        self.resources[index]
    }

    pub fn is_paired(&self, index: usize) -> bool {
        self.partners.contains_key(&index)
    }

    /// Returns the forgotten resource that this one is imported for, if it is such an import.
    pub fn forgotten_for(&self, index: usize) -> Option<usize> {
        if !self.resources[index].is_imported() {
            return None;
        }
        self.partners.get(&index).copied()
    }

    /// Finds the first other resource of a related type that has this one's id.
    pub fn find_other_with_same_id(&self, index: usize) -> Option<&'p Resource> {
        for &other in self.all_with_same_id(index) {
            if other != index && self.have_related_types(index, other) {
                return Some(self.resources[other]);
            }
        }
        None
    }

    /// Returns whether the import `new` names the object that the forgotten resource `old` holds.
    pub fn imports_id_of(&self, new: usize, old: usize) -> bool {
        let imported = self.resources[new];
        let forgotten = self.resources[old];

        if let Some(wanted) = &self.import_ids[old] {
            if imported.requested_id() == Some(wanted) {
                return true;
            }
            // A provider may take other forms of an id too, or an identity. So compare what it
            // has read.
            if let Some(found) = &self.import_ids[new] {
                return wanted == found;
            }
        }

        if imported.id().is_none() || imported.id() != forgotten.id() {
            return false;
        }

        let is_retype = imported.untyped_address() == forgotten.untyped_address()
            && imported.r#type != forgotten.r#type;
        match imported.requested_id() {
            Some(requested) if is_retype => forgotten.id() == Some(requested),
            _ => true,
        }
    }

    /// Returns whether the import `new` has read another object than `old` holds.
    ///
    /// One id can name different objects, as in two clusters. A table may name an attribute that
    /// tells them apart.
    pub fn imports_another_object(&self, new: usize, old: usize) -> bool {
        let imported = self.resources[new];
        let forgotten = self.resources[old];

        let Some(successor) = self.catalog.succession(&forgotten.r#type, &imported.r#type) else {
            return false;
        };
        let Some(path) = &successor.unique_attribute else {
            return false;
        };

        match (read_text(imported, path), read_text(forgotten, path)) {
            (Some(new_value), Some(old_value)) => new_value != old_value,
            _ => false,
        }
    }

    fn index_by_id(&self) -> HashMap<String, Vec<usize>> {
        let mut by_id: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, resource) in self.resources.iter().enumerate() {
            let id = self.full_id(index);
            if let Some(id) = id {
                by_id.entry(id.to_owned()).or_default().push(index);
            }
            if let Some(requested) = resource.requested_id()
                && id != Some(requested)
            {
                by_id.entry(requested.to_owned()).or_default().push(index);
            }
        }
        by_id
    }

    /// Pairs the resources whose addresses differ at most in the type.
    fn pair_by_address(&mut self) {
        let mut by_address: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, resource) in self.resources.iter().enumerate() {
            let address = resource.untyped_address();
            by_address.entry(address).or_default().push(index);
        }

        for old in 0..self.resources.len() {
            if !self.needs_import(old) {
                continue;
            }
            for &new in &by_address[&self.resources[old].untyped_address()] {
                if self.is_free_import(new) && self.may_pair_at_one_address(old, new) {
                    self.pair(old, new);
                    break;
                }
            }
        }
    }

    fn pair_by_id(&mut self) {
        for old in 0..self.resources.len() {
            if !self.needs_import(old) {
                continue;
            }
            let import = self
                .all_with_same_id(old)
                .iter()
                .find(|&&new| self.is_free_import(new) && self.have_related_types(old, new));
            if let Some(&new) = import {
                self.pair(old, new);
            }
        }
    }

    fn pair(&mut self, old: usize, new: usize) {
        self.partners.insert(old, new);
        self.partners.insert(new, old);
    }

    fn needs_import(&self, index: usize) -> bool {
        self.resources[index].has_action("forget") && !self.is_paired(index)
    }

    fn is_free_import(&self, index: usize) -> bool {
        self.resources[index].is_imported() && !self.is_paired(index)
    }

    fn may_pair_at_one_address(&self, old: usize, new: usize) -> bool {
        if self.have_related_types(old, new) {
            return true;
        }
        // For types that no table knows, only the address and the id together make a pair.
        !self.has_known_type(old) && !self.has_known_type(new) && self.imports_id_of(new, old)
    }

    /// Returns whether two resources have one type, or a type and its successor.
    fn have_related_types(&self, left: usize, right: usize) -> bool {
        let left = &self.resources[left].r#type;
        let right = &self.resources[right].r#type;
        left == right || self.catalog.succession(left, right).is_some()
    }

    fn has_known_type(&self, index: usize) -> bool {
        let resource_type = &self.resources[index].r#type;
        self.catalog.identities.contains_key(resource_type)
    }

    /// Returns the resources that have this one's id, itself among them.
    fn all_with_same_id(&self, index: usize) -> &[usize] {
        let Some(id) = self.full_id(index) else {
            return &[];
        };
        self.by_id.get(id).map_or(&[], Vec::as_slice)
    }

    /// Returns what tells the object from all others of its type.
    ///
    /// The table's id comes first, since an `id` attribute may be only a part of that.
    fn full_id(&self, index: usize) -> Option<&str> {
        match &self.import_ids[index] {
            Some(id) => Some(id),
            None => self.resources[index].id(),
        }
    }
}

/// Fills in the id template of each resource's type with that resource's attributes.
fn derive_import_ids(resources: &[&Resource], catalog: &Catalog) -> Vec<Option<String>> {
    let mut templates = HashMap::new();
    let mut ids = Vec::new();
    for resource in resources {
        let template = templates
            .entry(&resource.r#type)
            .or_insert_with(|| catalog.import_id(&resource.r#type));
        let id = match template {
            Some(template) => template.fill_in(|name| resource.change.before[name].as_str()),
            None => None,
        };
        ids.push(id);
    }
    ids
}

/// Reads the string at a dotted path in a resource's old value. Returns `None` if it is empty.
fn read_text<'r>(resource: &'r Resource, path: &str) -> Option<&'r str> {
    let pointer = format!("/{}", path.replace('.', "/"));
    let text = resource.change.before.pointer(&pointer)?.as_str()?;
    (!text.is_empty()).then_some(text)
}
