//! What the rules of one run can see, and which files of it each may read.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Catalog;
use crate::model::{Model, Role};
use crate::workspace::File;

/// All that the rules of one run can see.
pub struct View {
    pub model: Arc<Model>,
    pub base: Option<Arc<Model>>,
    /// The checkout, once an upgrade has been applied to it in memory.
    pub origin: Option<Arc<Model>>,
    pub catalog: Arc<Catalog>,
    pub settings: BTreeMap<String, String>,
}

impl View {
    /// The files of a directory that a component may read and edit, as the directory names them.
    pub fn files<'a>(
        &self,
        model: &'a Model,
        component: usize,
        directory: &'a str,
    ) -> Vec<(&'a str, &'a File)> {
        if let Some(reach) = &self.catalog.components[component].interests.repository {
            return reach
                .marked(&model.tree)
                .filter(|(path, _)| self.is_comparable(path))
                .collect();
        }
        let sources = model
            .get(directory)
            .into_iter()
            .flat_map(|it| &it.module.sources)
            .filter(|it| it.role != Role::Values);
        let mut files: BTreeMap<&str, &File> = sources
            .map(|source| (source.path.as_str(), &*source.file))
            .collect();
        files.retain(|path, file| self.catalog.components[component].may_read_code(path, file));
        let interests = &self.catalog.components[component].interests;
        if interests.has_patterns() {
            files.extend(
                model
                    .tree
                    .directly_in(directory)
                    .filter(|(path, file)| interests.matches_file(path, file))
                    .map(|(path, file)| (path, &**file)),
            );
        }
        files.into_iter().collect()
    }

    /// False for a file that the checkout has and cannot read. Were the base's copy offered, its objects would seem lost.
    pub(super) fn is_comparable(&self, path: &str) -> bool {
        self.model
            .tree
            .get(path)
            .is_none_or(|file| file.text().is_ok())
    }

    /// The text of a file that a component may read and edit while it checks a directory.
    pub fn text<'a>(
        &self,
        model: &'a Model,
        component: usize,
        directory: &'a str,
        path: &str,
    ) -> Option<&'a str> {
        let file = match &self.catalog.components[component].interests.repository {
            Some(reach) => &**model
                .tree
                .get(path)
                .filter(|file| reach.may_read(path, file))?,
            None => {
                self.files(model, component, directory)
                    .into_iter()
                    .find(|(own, _)| *own == path)?
                    .1
            }
        };
        file.text().ok()
    }
}
