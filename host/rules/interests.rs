//! Decides in which directories a component runs.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use globset::{GlobBuilder, GlobMatcher};

use super::repository::Reach;
use super::wit::catalog::{Interest, TypeInterest};
use crate::model::{Model, Module, provider_name};
use crate::syntax::Block;
use crate::trust::may_hold_secrets;
use crate::workspace::File;

#[derive(Default)]
pub struct Interests {
    any_terraform: bool,
    providers: Vec<String>,
    types: Vec<ProviderTypes>,
    files: Vec<FilePattern>,
    /// If it is set, no other interest counts.
    pub repository: Option<Reach>,
}

/// Some of a provider's types. A directory that has none of them is spared.
struct ProviderTypes {
    provider: String,
    /// For each type, the words of which the code must hold one. With none, any code will do.
    keywords: HashMap<String, Vec<String>>,
}

struct FilePattern {
    glob: GlobMatcher,
    /// A text that the file must hold.
    marker: Option<String>,
}

impl Interests {
    pub(super) fn new(declared: &[Interest]) -> Result<Self> {
        let mut interests = Self::default();
        for interest in declared {
            match interest {
                Interest::Terraform => interests.any_terraform = true,
                Interest::Provider(source) => interests.providers.push(provider_name(source)),
                Interest::Repository(files) => interests.repository = Some(Reach::new(files)?),
                Interest::Types(types) => interests.types.push(ProviderTypes::new(types)),
                Interest::Files(files) => {
                    let glob = GlobBuilder::new(&files.glob)
                        .literal_separator(true)
                        .build()?;
                    interests.files.push(FilePattern {
                        glob: glob.compile_matcher(),
                        marker: files.marker.clone(),
                    });
                }
            }
        }
        Ok(interests)
    }

    /// Lists the providers that it names, as `namespace/name`.
    pub fn providers(&self) -> impl Iterator<Item = &String> {
        let of_types = self.types.iter().map(|types| &types.provider);
        self.providers.iter().chain(of_types)
    }

    /// Tells whether any interest is in Terraform code.
    pub(super) fn wants_code(&self) -> bool {
        self.any_terraform || self.providers().next().is_some()
    }

    pub fn has_patterns(&self) -> bool {
        !self.files.is_empty()
    }

    pub(super) fn matches_file(&self, path: &str, file: &File) -> bool {
        let mut patterns = self.files.iter();
        patterns.any(|pattern| pattern.matches(path, file)) && !may_hold_secrets(path, file)
    }

    pub(super) fn matches_directory(&self, model: &Model, path: &str) -> bool {
        if let Some(directory) = model.get(path)
            && self.matches_code(model, &directory.module)
        {
            return true;
        }
        if !self.has_patterns() {
            return false;
        }
        let mut files = model.tree.directly_in(path);
        files.any(|(path, file)| self.matches_file(path, file))
    }

    fn matches_code(&self, model: &Model, module: &Module) -> bool {
        self.any_terraform
            || self.providers.iter().any(|name| module.uses_provider(name))
            || self.types.iter().any(|types| types.occur_in(model, module))
    }
}

impl FilePattern {
    fn matches(&self, path: &str, file: &File) -> bool {
        if !self.glob.is_match(path) {
            return false;
        }
        match &self.marker {
            Some(marker) => file.text().is_ok_and(|text| text.contains(marker)),
            None => true,
        }
    }
}

impl ProviderTypes {
    fn new(interest: &TypeInterest) -> Self {
        Self {
            provider: provider_name(&interest.provider),
            keywords: interest.types.iter().cloned().collect(),
        }
    }

    /// Tells whether a module has one of the types, or forgets one. Under `--to` every user of the
    /// provider counts, since its constraint must rise.
    fn occur_in(&self, model: &Model, module: &Module) -> bool {
        if model.target_of(&self.provider).is_some() {
            return module.uses_provider(&self.provider);
        }

        let mut seen = HashSet::new();
        for item in module.all_blocks() {
            let Some((kind, keywords)) = self.entry_for(item.block) else {
                continue;
            };
            let is_ours = module.provider_of(item.block).as_ref() == Some(&self.provider);
            if is_ours && seen.insert(kind) && holds_any(module, keywords) {
                return true;
            }
        }

        let removals = module.refactoring().removals.iter();
        let mut forgotten = removals.filter_map(|removal| removal.from.resource.as_ref());
        forgotten.any(|resource| self.keywords.contains_key(&resource.kind))
    }

    fn entry_for(&self, block: &Block) -> Option<(&String, &Vec<String>)> {
        match block.kind.as_str() {
            "resource" => self.keywords.get_key_value(block.label(0)),
            "data" => self
                .keywords
                .get_key_value(&format!("data.{}", block.label(0))),
            "provider" => self.keywords.get_key_value("provider"),
            _ => None,
        }
    }
}

fn holds_any(module: &Module, keywords: &[String]) -> bool {
    for source in module.code() {
        let text = source.file.text().unwrap_or_default();
        if keywords.iter().any(|word| text.contains(word)) {
            return true;
        }
    }
    keywords.is_empty()
}
