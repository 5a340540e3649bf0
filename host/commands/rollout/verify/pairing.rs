//! Pairs each resource that a plan forgets (removes from the state without destroying it) with the
//! import that takes over its object, for `regraft verify`.
//!
//! Changing a type with `removed` and `import` blocks appears in a plan as two unrelated changes.
//! For example, `kubernetes_secret.a` is forgotten and `kubernetes_secret_v1.a` is imported. The
//! rules' *tables* specify which types are related and how their import ids are built. Resources
//! are identified by their index in the list of the plan's managed resources.

use std::collections::HashMap;

use super::plan::Resource;
use crate::rules::Catalog;

/// The pairs of forgotten and imported resources in one plan.
pub(super) struct Pairing<'p> {
    resources: &'p [&'p Resource],
    catalog: &'p Catalog,
    /// Maps each forgotten resource to its import, and each import to its forgotten resource.
    partners: HashMap<usize, usize>,
    /// Each resource's import id, derived from its attributes with the id template of its type.
    import_ids: Vec<Option<String>>,
    /// Maps each id to the resources that have it or whose `import` block specifies it.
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

        // Pair by address first: an import at a forgotten resource's address is intended for that
        // resource, even if its id is wrong.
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

    /// Returns the forgotten resource paired with the import at `index`, or `None` if that resource
    /// is not a paired import.
    pub fn forgotten_paired_with(&self, index: usize) -> Option<usize> {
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

    /// Returns whether the import `new` uses the id of the forgotten resource `old`.
    pub fn imports_id_of(&self, new: usize, old: usize) -> bool {
        let imported = self.resources[new];
        let forgotten = self.resources[old];

        if let Some(old_id) = &self.import_ids[old] {
            if imported.requested_id() == Some(old_id) {
                return true;
            }
            // The provider may also accept other id formats, or a resource identity. Compare the id
            // derived from the attributes that it imported instead.
            if let Some(new_id) = &self.import_ids[new] {
                return old_id == new_id;
            }
        }

        // The derived ids are inconclusive, so require both `id` attributes to be present and
        // equal.
        if imported.id().is_none() || imported.id() != forgotten.id() {
            return false;
        }

        // If only the type changes, the `import` block must also specify exactly the old id.
        let is_retype = imported.untyped_address() == forgotten.untyped_address()
            && imported.r#type != forgotten.r#type;
        match imported.requested_id() {
            Some(requested) if is_retype => forgotten.id() == Some(requested),
            // The import gives an identity instead of an id, or this is not a pure retype.
            _ => true,
        }
    }

    /// Returns whether the import `new` read a different object than `old`, despite a matching id.
    ///
    /// One id can refer to different objects, for example in two clusters. To detect this, a table
    /// can specify an attribute that is unique to each object.
    pub fn imports_another_object(&self, new: usize, old: usize) -> bool {
        let imported = self.resources[new];
        let forgotten = self.resources[old];

        let Some(successor) = self
            .catalog
            .successor_entry_between(&forgotten.r#type, &imported.r#type)
        else {
            return false;
        };
        let Some(path) = &successor.unique_attribute else {
            return false;
        };

        match (read_text(imported, path), read_text(forgotten, path)) {
            (Some(new_value), Some(old_value)) => new_value != old_value,
            // The attribute is missing or empty on one side, which proves nothing.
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
                if self.is_unpaired_import(new) && self.may_pair_at_one_address(old, new) {
                    self.pair(old, new);
                    break;
                }
            }
        }
    }

    /// Pairs each remaining forgotten resource with an import of a related type and the same id.
    fn pair_by_id(&mut self) {
        for old in 0..self.resources.len() {
            if !self.needs_import(old) {
                continue;
            }
            let import = self
                .all_with_same_id(old)
                .iter()
                .find(|&&new| self.is_unpaired_import(new) && self.have_related_types(old, new));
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

    fn is_unpaired_import(&self, index: usize) -> bool {
        self.resources[index].is_imported() && !self.is_paired(index)
    }

    fn may_pair_at_one_address(&self, old: usize, new: usize) -> bool {
        if self.have_related_types(old, new) {
            return true;
        }
        // If neither type is in a table, require the id to match as well as the address.
        !self.has_known_type(old) && !self.has_known_type(new) && self.imports_id_of(new, old)
    }

    /// Returns whether two resources have the same type, or one type is the successor of the other.
    fn have_related_types(&self, left: usize, right: usize) -> bool {
        let left = &self.resources[left].r#type;
        let right = &self.resources[right].r#type;
        left == right || self.catalog.successor_entry_between(left, right).is_some()
    }

    fn has_known_type(&self, index: usize) -> bool {
        let resource_type = &self.resources[index].r#type;
        self.catalog.identities.contains_key(resource_type)
    }

    /// Returns all resources with the same id as the one at `index`, including that resource.
    fn all_with_same_id(&self, index: usize) -> &[usize] {
        let Some(id) = self.full_id(index) else {
            return &[];
        };
        self.by_id.get(id).map_or(&[], Vec::as_slice)
    }

    /// Returns the id that uniquely identifies the object within its type.
    ///
    /// The derived import id is preferred, since the `id` attribute may be only a part of it.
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
        // For an import, `before` holds the attributes that the provider read from the live object.
        let id = match template {
            Some(template) => template.fill_in(|name| resource.change.before[name].as_str()),
            None => None,
        };
        ids.push(id);
    }
    ids
}

/// Returns the non-empty string at a path such as `metadata.0.uid` in a resource's old value.
fn read_text<'r>(resource: &'r Resource, path: &str) -> Option<&'r str> {
    let pointer = format!("/{}", path.replace('.', "/"));
    let text = resource.change.before.pointer(&pointer)?.as_str()?;
    (!text.is_empty()).then_some(text)
}
