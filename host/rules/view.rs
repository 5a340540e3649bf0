//! Defines [`View`], the read-only data that rules can query during a run.
//!
//! The host functions in `api` get file contents through it, which enforces each component's access
//! limits.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use super::scope::{FileRequest, VisibleFile};
use super::{Catalog, ComponentId};
use crate::model::Model;

/// The revisions, catalog and settings that rules can query during one run.
pub struct View {
    /// The revision being checked.
    pub model: Arc<Model>,
    /// The revision that `model` is compared with, if any.
    pub base: Option<Arc<Model>>,
    /// The original checkout. Only set once an upgrade has been applied to `model` in memory.
    pub origin: Option<Arc<Model>>,
    pub catalog: Arc<Catalog>,
    pub settings: BTreeMap<String, String>,
}

impl View {
    /// Lists the files that a component may read and edit while it checks a directory, by the paths
    /// that the directory has for them.
    pub fn files<'a>(
        &'a self,
        model: &'a Model,
        component: ComponentId,
        directory: &'a str,
    ) -> Vec<VisibleFile<'a>> {
        let request = self.request(model, component, directory);
        self.catalog[component].interests.files(request)
    }

    /// Returns the text of a file that a component may read and edit while it checks a directory.
    pub fn text<'a>(
        &'a self,
        model: &'a Model,
        component: ComponentId,
        directory: &'a str,
        path: &str,
    ) -> Option<&'a str> {
        let request = self.request(model, component, directory);
        let interests = &self.catalog[component].interests;
        interests.file(request, path)?.text().ok()
    }

    /// Lists the paths of the files that a component may read and that contain any of `texts`.
    pub(super) fn files_with(
        &self,
        model: &Model,
        component: ComponentId,
        directory: &str,
        texts: &[String],
    ) -> Result<Vec<String>> {
        let request = self.request(model, component, directory);
        let interests = &self.catalog[component].interests;
        interests.files_with(request, texts)
    }

    fn request<'a>(
        &'a self,
        model: &'a Model,
        component: ComponentId,
        directory: &'a str,
    ) -> FileRequest<'a> {
        FileRequest {
            model,
            head: &self.model.tree,
            directory,
            trust: self.catalog[component].trust,
        }
    }
}
