//! Adds patches to the templates of a composition through new patch sets.
//!
//! A patch set is a named list of patches that templates include by reference. Templates that need
//! identical patches share one set, which keeps the generated YAML short.

use std::collections::BTreeMap;

use crate::manifests::names::numbered_names;
use regraft_sdk::{Yaml, YamlEdit};

use crate::composition::Template;

/// Collects the new patch sets for the input of one patch-and-transform step.
pub(super) struct NewPatchSets {
    /// The input's `patchSets`.
    list: Yaml,
    /// The name of each set in that list, old or new.
    names: Vec<String>,
    /// The names of the sets added by [`Self::attach`], keyed by the YAML of their patches.
    names_by_patches: BTreeMap<String, String>,
    edits: Vec<YamlEdit>,
}

/// The name and YAML node of a patch set, for use as the target of further edits.
pub(super) struct PatchSet {
    pub name: String,
    pub node: Yaml,
}

impl NewPatchSets {
    pub fn new(input: &Yaml) -> Self {
        let list = input.key("patchSets");
        let names = list
            .items()
            .iter()
            .map(|set| set.key("name").text().to_owned())
            .collect();
        Self {
            list,
            names,
            names_by_patches: BTreeMap::new(),
            edits: Vec::new(),
        }
    }

    /// Adds `patches` to a template through a set whose name starts with `name_prefix`.
    ///
    /// The set is referenced after the template's own patches, so it overrides them.
    pub fn attach(&mut self, template: &Template, name_prefix: &str, patches: &[String]) {
        let name = self.find_or_add(name_prefix, format!("[{}]", patches.join(", ")));
        let reference = format!("{{type: PatchSet, patchSetName: {}}}", Yaml::quote(&name));
        self.edits
            .push(template.node.key("patches").append(reference));
    }

    /// Adds a set with an unused name that starts with `name_prefix`. `patches` is a YAML list.
    pub fn add(&mut self, name_prefix: &str, patches: &str) -> PatchSet {
        let name = numbered_names(name_prefix)
            .find(|name| !self.names.contains(name))
            .unwrap_or_default();
        // `names` has one entry per set, so its length is the index that the new set will get.
        let node = self.list.item(self.names.len());

        let set = format!("{{name: {}, patches: {patches}}}", Yaml::quote(&name));
        self.edits.push(self.list.append(set));
        self.names.push(name.clone());
        PatchSet { name, node }
    }

    /// Returns the collected edits. They only append to lists, so existing indexes remain valid.
    pub fn into_edits(self) -> Vec<YamlEdit> {
        self.edits
    }

    fn find_or_add(&mut self, name_prefix: &str, patches: String) -> String {
        if let Some(name) = self.names_by_patches.get(&patches) {
            return name.clone();
        }

        let name = self.add(name_prefix, &patches).name;
        self.names_by_patches.insert(patches, name.clone());
        name
    }
}
