//! Resources that a root imports one literal key at a time, which may leave an instance out.

use std::collections::HashMap;

use super::{Blocks, Target, Tree};

/// By keyless address. Nothing where some import of it is not literal.
pub struct Listed(HashMap<String, Option<Vec<Target>>>);

impl Listed {
    pub fn of(tree: &Tree) -> Self {
        let mut listed: HashMap<String, Option<Vec<Target>>> = HashMap::new();
        for block in tree
            .blocks()
            .all
            .iter()
            .filter(|block| block.kind == "import")
        {
            let Some(to) = Blocks::address(block, "to") else {
                continue;
            };
            match listed.entry(to.keyless()).or_insert(Some(Vec::new())) {
                Some(instances) if to.is_exact() && block.attribute("for_each").is_none() => {
                    instances.push(to)
                }
                other => *other = None,
            }
        }
        Self(listed)
    }

    /// The declared instances that have no import. `every` has the keys that the expansions on its way give.
    pub fn left_out(&self, tree: &Tree, every: &Target) -> Vec<Target> {
        let Some(Some(imported)) = self.0.get(&every.keyless()).filter(|_| !every.is_exact())
        else {
            return Vec::new();
        };
        tree.instances(every, 0)
            .into_iter()
            .filter(|it| it.is_exact() && !imported.contains(it))
            .collect()
    }
}
