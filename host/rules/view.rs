//! What the rules of one run can see, and which files of it each may read.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Catalog, ComponentId};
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
    /// Lists the files that a component may read and edit while it checks a directory, by the paths
    /// that the directory has for them.
    pub fn files<'a>(
        &self,
        model: &'a Model,
        component: ComponentId,
        directory: &'a str,
    ) -> Vec<(&'a str, &'a File)> {
        let component = &self.catalog[component];
        let interests = &component.interests;
        if let Some(reach) = &interests.repository {
            let marked = reach.marked(&model.tree);
            return marked
                .filter(|(path, _)| self.is_comparable(path))
                .collect();
        }

        let mut files: BTreeMap<&str, &File> = BTreeMap::new();
        if let Some(directory) = model.get(directory) {
            for source in &directory.module.sources {
                let is_readable = component.may_read_code(&source.path, &source.file);
                if is_readable && source.role != Role::Values {
                    files.insert(&source.path, &source.file);
                }
            }
        }
        if interests.has_patterns() {
            for (path, file) in model.tree.directly_in(directory) {
                if interests.matches_file(path, file) {
                    files.insert(path, file);
                }
            }
        }
        files.into_iter().collect()
    }

    /// Returns the text of a file that a component may read and edit while it checks a directory.
    pub fn text<'a>(
        &self,
        model: &'a Model,
        component: ComponentId,
        directory: &'a str,
        path: &str,
    ) -> Option<&'a str> {
        if let Some(reach) = &self.catalog[component].interests.repository {
            let file = model
                .tree
                .get(path)
                .filter(|file| reach.may_read(path, file))?;
            return file.text().ok();
        }

        let files = self.files(model, component, directory);
        let (_, file) = files.into_iter().find(|(own, _)| *own == path)?;
        file.text().ok()
    }

    /// Tells whether the base's copy of a file may be shown. If the head has the file and cannot
    /// read it, the objects in that copy would seem lost.
    pub(super) fn is_comparable(&self, path: &str) -> bool {
        let in_head = self.model.tree.get(path);
        in_head.is_none_or(|file| file.text().is_ok())
    }
}
