//! Decides in which directories a component runs, and which of their files it may read.
//!
//! A component declares *interests*: all Terraform code, a provider, specific resource types, or
//! files that match a glob. Directories that match none are skipped without calling the component.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use globset::{GlobBuilder, GlobMatcher};

use super::scope::{FileRequest, VisibleFile};
use super::wit::catalog::{Interest, TypeInterest};
use crate::model::{Model, Module, Role, provider_name};
use crate::syntax::Block;
use crate::trust::{Trust, may_contain_secrets};
use crate::workspace::File;

/// The interests of a component that checks one directory at a time.
#[derive(Default)]
pub struct DirectoryInterests {
    any_terraform: bool,
    providers: Vec<String>,
    types: Vec<ProviderTypes>,
    files: Vec<FilePattern>,
}

/// An interest in specific types of one provider. Directories that use none of them are skipped.
struct ProviderTypes {
    provider: String,
    /// For each type, keywords of which the module must contain at least one. An empty list always
    /// matches.
    keywords: HashMap<String, Vec<String>>,
}

/// An interest in the files that match a glob.
struct FilePattern {
    glob: GlobMatcher,
    /// A string that the file must contain.
    marker: Option<String>,
}

impl DirectoryInterests {
    pub(super) fn new(declared: &[Interest]) -> Result<Self> {
        let mut interests = Self::default();
        for interest in declared {
            match interest {
                Interest::Terraform => interests.any_terraform = true,
                Interest::Provider(source) => interests.providers.push(provider_name(source)),
                // Not reached: `Interests::new` handles a component that declares this.
                Interest::Repository(_) => {}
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

    /// Lists the providers of interest, as `namespace/name`.
    pub(super) fn providers(&self) -> impl Iterator<Item = &String> {
        let of_types = self.types.iter().map(|types| &types.provider);
        self.providers.iter().chain(of_types)
    }

    /// Returns whether the component may query Terraform code.
    pub(super) fn reads_code(&self, trust: Trust) -> bool {
        trust == Trust::BuiltIn || self.any_terraform || self.providers().next().is_some()
    }

    pub(super) fn has_patterns(&self) -> bool {
        !self.files.is_empty()
    }

    /// Returns whether the component may read the text of a Terraform file.
    pub(super) fn may_read_code(&self, trust: Trust, path: &str, file: &File) -> bool {
        self.reads_code(trust) && (trust == Trust::BuiltIn || !may_contain_secrets(path, file))
    }

    /// Lists the directory's code and the files that match a pattern, sorted by path.
    pub(super) fn files<'m>(&self, request: FileRequest<'m>) -> Vec<VisibleFile<'m>> {
        let mut files: BTreeMap<&str, &File> = BTreeMap::new();
        if let Some(directory) = request.model.get(request.directory) {
            for source in &directory.module.sources {
                let is_readable = self.may_read_code(request.trust, &source.path, &source.file);
                if is_readable && source.role != Role::Values {
                    files.insert(&source.path, &source.file);
                }
            }
        }
        if self.has_patterns() {
            for (path, file) in request.model.tree.files_directly_in(request.directory) {
                if self.matches_file(path, file) {
                    files.insert(path, file);
                }
            }
        }

        files
            .into_iter()
            .map(|(path, file)| VisibleFile { path, file })
            .collect()
    }

    fn matches_file(&self, path: &str, file: &File) -> bool {
        self.files.iter().any(|pattern| pattern.matches(path, file))
            && !may_contain_secrets(path, file)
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
        model
            .tree
            .files_directly_in(path)
            .any(|(path, file)| self.matches_file(path, file))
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

    /// Returns whether a module declares one of the types, or has a `removed` block for one.
    ///
    /// If `--to` names the provider, any module that uses it matches, since its version constraint
    /// must be raised.
    fn occur_in(&self, model: &Model, module: &Module) -> bool {
        if model.upgrade_target_of(&self.provider).is_some() {
            return module.uses_provider(&self.provider);
        }

        let mut seen = HashSet::new();
        for item in module.all_blocks() {
            let Some(kind) = type_key(item.block) else {
                continue;
            };
            let Some(keywords) = self.keywords.get(&*kind) else {
                continue;
            };
            let is_ours = module.provider_of(item.block).as_ref() == Some(&self.provider);
            // The keyword search covers the whole module, so it is done once per type.
            if is_ours && seen.insert(kind) && matches_keywords(module, keywords) {
                return true;
            }
        }

        let mut forgotten = module
            .refactoring()
            .removals
            .iter()
            .filter_map(|removal| removal.from.resource.as_ref());
        forgotten.any(|resource| self.keywords.contains_key(&resource.kind))
    }
}

/// Returns the name under which an interest lists the type of a block.
fn type_key(block: &Block) -> Option<Cow<'_, str>> {
    match block.kind.as_str() {
        "resource" => Some(block.resource_type().into()),
        "data" => Some(format!("data.{}", block.resource_type()).into()),
        "provider" => Some("provider".into()),
        _ => None,
    }
}

/// Returns whether the module's code contains any of the keywords, or the list is empty.
fn matches_keywords(module: &Module, keywords: &[String]) -> bool {
    for source in module.code() {
        let text = source.file.text().unwrap_or_default();
        if keywords.iter().any(|word| text.contains(word)) {
            return true;
        }
    }
    keywords.is_empty()
}
