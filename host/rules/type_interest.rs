//! A component's interest in some of a provider's types, which spares it the directories that have none.

use std::collections::{HashMap, HashSet};

use super::wit::catalog::TypeInterest;
use crate::model::{Model, Module, provider_name};

pub struct Types {
    pub provider: String,
    words: HashMap<String, Vec<String>>,
}

impl Types {
    pub fn new(interest: &TypeInterest) -> Self {
        Self {
            provider: provider_name(&interest.provider),
            words: interest.types.iter().cloned().collect(),
        }
    }

    pub fn occur_in(&self, model: &Model, module: &Module) -> bool {
        if model.target_of(&self.provider).is_some() {
            return module.uses_provider(&self.provider);
        }
        let declared = module.all_blocks().filter_map(|item| {
            let known = match item.block.kind.as_str() {
                "resource" => self.words.get_key_value(item.block.label(0)),
                "data" => self
                    .words
                    .get_key_value(&format!("data.{}", item.block.label(0))),
                "provider" => self.words.get_key_value("provider"),
                _ => None,
            };
            known.filter(|_| module.provider_of(item.block).as_ref() == Some(&self.provider))
        });
        let is_written = |word: &String| {
            module
                .code()
                .any(|it| it.file.text().is_ok_and(|text| text.contains(word)))
        };
        let mut seen = HashSet::new();
        let mut forgotten = module
            .refactoring()
            .removals
            .iter()
            .filter_map(|it| it.from.resource.as_ref());
        declared
            .filter(|(kind, _)| seen.insert(*kind))
            .any(|(_, words)| words.is_empty() || words.iter().any(is_written))
            || forgotten.any(|step| self.words.contains_key(&step.kind))
    }
}
