//! Runs rule components, and answers their queries. A rule gets no files, network, clock or environment.

mod built_in;
mod cache;
mod catalog;
mod flatten;
mod inventory;
mod lookup;
mod queries;
mod run;
mod runtime;
mod schemas;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

pub use catalog::{Catalog, Interests};
pub use queries::View;
pub use run::{Results, Run};

use runtime::{Program, Runtime};

/// The rule world's types.
pub mod wit {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "rule",
        imports: { default: trappable },
        additional_derives: [serde::Serialize, serde::Deserialize],
    });

    pub use self::regraft::rule::{catalog, host, model, results, syntax};
}

pub struct Sandbox {
    runtime: Runtime,
    /// In the order of the catalog's components.
    programs: Vec<Program>,
    pub catalog: Arc<Catalog>,
}

impl Sandbox {
    /// Loads the built-in components and these files. Compiled code is never cached inside `checkout`.
    pub fn load(files: &[PathBuf], checkout: Option<&Path>) -> Result<Self> {
        let runtime = Runtime::new(checkout)?;
        let (mut catalog, mut programs) = (Catalog::default(), Vec::new());
        for component in built_in::ALL {
            let description = serde_json::from_str(component.description).map_err(Into::into);
            description
                .and_then(|description| catalog.add(description, true))
                .with_context(|| format!("Cannot load the built-in component `{}`", component.name))?;
            programs.push(Program::new(component.wasm));
        }
        for file in files {
            let mut add = || -> Result<()> {
                let program = Program::new(std::fs::read(file)?);
                catalog.add(runtime.describe(&program)?, false)?;
                programs.push(program);
                Ok(())
            };
            add().with_context(|| {
                format!("Cannot load the rule {}. Check the path, or build it again", file.display())
            })?;
        }
        Ok(Self { runtime, programs, catalog: Arc::new(catalog) })
    }

    /// Runs one component on one directory, in a fresh instance. The error says why it stopped.
    pub fn check(&self, component: usize, view: &Arc<View>, directory: &str) -> Result<wit::results::Outcome> {
        self.runtime.check(&self.programs[component], component, view, directory)
    }
}

/// Runs a component's `describe`.
pub fn describe(wasm: Vec<u8>) -> Result<wit::catalog::Description> {
    Runtime::new(None)?.describe(&Program::new(wasm))
}
