//! Defines the host-side state of one call into a component (the *guest*, in WebAssembly terms).
//!
//! `runtime` creates a [`Guest`] for each call. The host functions in `api` are implemented on it,
//! and use it to resolve directory handles.

use std::collections::BTreeSet;
use std::sync::Arc;

use wasmtime::Result;
use wasmtime::component::Resource;

use super::limits::{Limiter, stop};
use super::log::Log;
use super::program::ComponentData;
use crate::model::{Directory, Model};
use crate::rules::catalog::Component;
use crate::rules::repository::RepositoryFiles;
use crate::rules::wit::host::Directory as Handle;
use crate::rules::wit::knowledge::{ReplacementInfo, UpgradeInfo};
use crate::rules::{ComponentId, View};
use crate::trust::{QueryLimits, Trust};

const MOST_HANDLES: usize = 1 << 20;

/// The data in the Wasmtime store during one call.
pub struct Guest {
    /// The component being run and its view of the repository. `None` during `describe`.
    pub caller: Option<CalledComponent>,
    pub data: ComponentData,
    pub declared: Declared,
    /// The directory behind each handle.
    handles: Vec<HeldDirectory>,
    /// The directories that were read to answer queries, besides those that the component has
    /// handles to.
    pub consulted: BTreeSet<String>,
    pub limiter: Limiter,
    pub log: Log,
    pub random: fastrand::Rng,
    /// An untrusted component whose table this call has read.
    pub untrusted_table_owner: Option<String>,
}

/// The component that is called, by its index in the catalog, and what it sees.
pub struct CalledComponent {
    pub component: ComponentId,
    pub view: Arc<View>,
}

/// The declarations that a component has made so far. Only those made during `describe` are kept.
#[derive(Default)]
pub struct Declared {
    pub upgrades: Vec<UpgradeInfo>,
    pub constraint_rules: Vec<String>,
    pub replacements: Vec<ReplacementInfo>,
    pub compiled: Vec<u8>,
    /// The total JSON size of the declarations, excluding `compiled`.
    pub bytes: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Revision {
    Head,
    Base,
}

/// A resolved directory handle, with the component that is using it.
pub struct OpenDirectory<'g> {
    pub view: &'g View,
    pub component: ComponentId,
    /// The model of the revision that the directory belongs to.
    pub model: &'g Model,
    pub revision: Revision,
    pub path: &'g str,
}

impl Default for Guest {
    fn default() -> Self {
        Self::new(None, ComponentData::default())
    }
}

impl Guest {
    pub fn new(caller: Option<CalledComponent>, data: ComponentData) -> Self {
        Self {
            caller,
            data,
            declared: Declared::default(),
            handles: Vec::new(),
            consulted: BTreeSet::new(),
            limiter: Limiter,
            log: Log::default(),
            random: fastrand::Rng::with_seed(0),
            untrusted_table_owner: None,
        }
    }

    pub fn query_limits(&self) -> QueryLimits {
        match &self.caller {
            Some(caller) if caller.trust() == Trust::BuiltIn => QueryLimits::None,
            _ => QueryLimits::Bounded,
        }
    }

    /// Gives the component a handle to a directory.
    pub fn open(&mut self, revision: Revision, path: &str) -> Resource<Handle> {
        let path = path.to_owned();
        self.handles.push(HeldDirectory { revision, path });
        // A handle is an index into `handles`, from which nothing is removed during a call.
        Resource::new_own(self.handles.len() as u32 - 1)
    }

    /// Resolves a directory handle. Stops the call if the handle is invalid or too many are open.
    pub fn get(&self, handle: &Resource<Handle>) -> Result<OpenDirectory<'_>> {
        let held = self.handles.get(handle.rep() as usize);
        let (Some(caller), Some(HeldDirectory { revision, path })) = (&self.caller, held) else {
            return Err(stop("it used a directory that it does not hold"));
        };
        if self.handles.len() >= MOST_HANDLES {
            return Err(stop(format!(
                "it holds more than {MOST_HANDLES} directories"
            )));
        }

        let view = &*caller.view;
        let model = match (revision, &view.base) {
            (Revision::Base, Some(base)) => base,
            _ => &view.model,
        };
        Ok(OpenDirectory {
            view,
            component: caller.component,
            model,
            revision: *revision,
            path,
        })
    }

    /// Lists every directory that the call has looked at.
    pub fn into_visited(self) -> BTreeSet<String> {
        let mut visited = self.consulted;
        visited.extend(self.handles.into_iter().map(|handle| handle.path));
        visited
    }
}

/// The directory that a handle refers to.
struct HeldDirectory {
    revision: Revision,
    path: String,
}

impl CalledComponent {
    pub fn trust(&self) -> Trust {
        self.view.catalog[self.component].trust
    }
}

impl<'g> OpenDirectory<'g> {
    /// Returns the directory's Terraform code, if it has any and the component may query it.
    pub fn code(&self) -> Option<&'g Directory> {
        if !self.component().reads_code() {
            return None;
        }
        self.model.get(self.path)
    }

    pub fn component(&self) -> &'g Component {
        &self.view.catalog[self.component]
    }

    /// Returns the text of one of its files, if the component may read that.
    pub fn text(&self, path: &str) -> Option<&'g str> {
        self.view.text(self.model, self.component, self.path, path)
    }

    /// Returns the component's files, if it checks the whole repository.
    pub fn repository_files(&self) -> Option<&'g RepositoryFiles> {
        self.component().interests.repository_files()
    }

    /// Returns the base revision, or `None` if there is none or this directory belongs to it.
    pub fn base(&self) -> Option<&'g Model> {
        match self.revision {
            Revision::Head => self.view.base.as_deref(),
            Revision::Base => None,
        }
    }
}
