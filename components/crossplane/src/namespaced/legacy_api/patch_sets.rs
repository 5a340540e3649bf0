//! Gives templates more patches, by way of new patch sets. Templates that get the same patches
//! share a set.

use std::collections::BTreeMap;

use crate::manifests::names::numbered_names;
use regraft_sdk::{Yaml, YamlEdit};

use crate::composition::Template;

/// Collects the additions to one patch-and-transform input.
pub(super) struct NewPatchSets {
    /// The input's `patchSets`.
    list: Yaml,
    /// The name of each set in that list, old or new.
    names: Vec<String>,
    /// The names of the sets that [`Self::attach`] has added, by their patches.
    names_by_patches: BTreeMap<String, String>,
    edits: Vec<YamlEdit>,
}

/// A patch set that edits can address.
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

    /// Gives a template these patches, in a set whose name starts with `stem`. They come after its
    /// own patches, so that they have the last word.
    pub fn attach(&mut self, template: &Template, stem: &str, patches: &[String]) {
        let name = self.find_or_add(stem, format!("[{}]", patches.join(", ")));
        let reference = format!("{{type: PatchSet, patchSetName: {}}}", Yaml::quote(&name));
        self.edits
            .push(template.node.key("patches").append(reference));
    }

    /// Adds a set under a free name that starts with `stem`. `patches` is a YAML list.
    pub fn add(&mut self, stem: &str, patches: &str) -> PatchSet {
        let name = numbered_names(stem)
            .find(|name| !self.names.contains(name))
            .unwrap_or_default();
        let node = self.list.item(self.names.len());

        let set = format!("{{name: {}, patches: {patches}}}", Yaml::quote(&name));
        self.edits.push(self.list.append(set));
        self.names.push(name.clone());
        PatchSet { name, node }
    }

    /// Returns the edits. All of them append to a list, so none shifts an index.
    pub fn into_edits(self) -> Vec<YamlEdit> {
        self.edits
    }

    fn find_or_add(&mut self, stem: &str, patches: String) -> String {
        if let Some(name) = self.names_by_patches.get(&patches) {
            return name.clone();
        }

        let name = self.add(stem, &patches).name;
        self.names_by_patches.insert(patches, name.clone());
        name
    }
}
