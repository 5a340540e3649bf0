//! One call of a component: its limits, its log, and the directories that it holds.

use std::collections::BTreeSet;
use std::sync::Arc;

use wasmtime::component::Resource;
use wasmtime::{Result, StoreLimits, format_err};

use super::catalog::Component;
use super::log::Log;
use super::repository::Reach;
use super::wit::host::Directory as Handle;
use super::{View, encoded_files};
use crate::lift;
use crate::model::{CallPath, Directory, Model};
use crate::syntax::Expr;
use crate::trust::QueryLimits;
use crate::trust::Trust;

const MOST_HANDLES: usize = 1 << 20;
/// The name of the language's own component, and of its `--to`.
pub const LANGUAGE: &str = "terraform";

pub struct Guest {
    /// The component's index, and what it sees. Absent while it describes itself.
    pub(super) context: Option<(usize, Arc<View>)>,
    /// For each handle: whether it is in the base revision, and its path.
    handles: Vec<(bool, String)>,
    pub limits: StoreLimits,
    pub log: Log,
    /// The text of a TOML rule.
    pub definition: Option<Arc<str>>,
    pub random: fastrand::Rng,
    /// An untrusted component whose table this call has read.
    pub untrusted_table_owner: Option<String>,
}

impl Default for Guest {
    fn default() -> Self {
        Self::new(None, StoreLimits::default())
    }
}

impl Guest {
    pub fn new(context: Option<(usize, Arc<View>)>, limits: StoreLimits) -> Self {
        Self {
            context,
            handles: Vec::new(),
            limits,
            log: Log::default(),
            definition: None,
            random: fastrand::Rng::with_seed(0),
            untrusted_table_owner: None,
        }
    }

    pub(super) fn query_limits(&self) -> QueryLimits {
        match &self.context {
            Some((own, view)) if view.catalog.components[*own].trust == Trust::BuiltIn => {
                QueryLimits::Whole
            }
            _ => QueryLimits::Bounded,
        }
    }

    pub fn open(&mut self, in_base: bool, path: &str) -> Resource<Handle> {
        self.handles.push((in_base, path.to_owned()));
        Resource::new_own(self.handles.len() as u32 - 1)
    }

    /// The directories that it has held a handle to.
    pub fn visited(&self) -> BTreeSet<String> {
        self.handles.iter().map(|(_, path)| path.clone()).collect()
    }

    pub(super) fn get(&self, handle: &Resource<Handle>) -> Result<Open<'_>> {
        let found = self
            .context
            .as_ref()
            .zip(self.handles.get(handle.rep() as usize))
            .filter(|_| self.handles.len() < MOST_HANDLES);
        let ((component, view), (in_base, path)) =
            found.ok_or_else(|| format_err!("it used a directory that it does not hold"))?;
        let model = view
            .base
            .as_ref()
            .filter(|_| *in_base)
            .unwrap_or(&view.model);
        Ok(Open {
            view,
            component: *component,
            model,
            in_base: *in_base,
            path,
        })
    }
}

/// A handle, looked up.
pub(super) struct Open<'g> {
    pub view: &'g View,
    pub component: usize,
    pub model: &'g Model,
    pub in_base: bool,
    pub path: &'g str,
}

impl<'g> Open<'g> {
    pub fn directory(&self) -> Option<&'g Directory> {
        self.model
            .get(self.path)
            .filter(|_| self.asker().reads_code())
    }

    pub fn asker(&self) -> &'g Component {
        &self.view.catalog.components[self.component]
    }

    pub fn text(&self, path: &str) -> Option<&'g str> {
        self.view.text(self.model, self.component, self.path, path)
    }

    pub fn reach(&self) -> Option<&'g Reach> {
        self.asker().interests.repository.as_ref()
    }

    /// What an expression comes to on each call path. Only a built-in rule learns of files that are not code.
    pub fn values_of(&self, directory: &Directory, expr: &Expr) -> Vec<Expr> {
        let paths = self
            .model
            .paths_to(directory)
            .ok()
            .filter(|paths| !paths.is_empty());
        let is_built_in = self.asker().trust == Trust::BuiltIn;
        let mut values = Vec::new();
        for path in paths.unwrap_or_else(|| vec![CallPath::at(directory)]) {
            let value = lift::resolve(self.model, &self.view.catalog.identities, &path, expr);
            values.push(if is_built_in {
                encoded_files::reveal(self.model, path.top.path(), &value)
            } else {
                value
            });
        }

        let upgrades_the_language = self.asker().description.name == LANGUAGE
            && self.model.facts.targets.contains_key(LANGUAGE);
        if is_built_in && upgrades_the_language {
            values.extend(self.model.legacy_values(directory.path(), expr));
        }
        values
    }

    /// A directory that no root reaches stands for itself.
    pub fn entry_points(&self) -> Vec<&'g Directory> {
        let entry_points = self
            .directory()
            .map(|directory| self.model.entry_points(directory))
            .unwrap_or_default();
        if entry_points.is_empty() {
            self.directory().into_iter().collect()
        } else {
            entry_points
        }
    }
}
