//! Loads the rule components and runs them on a repository.
//!
//! A *component* is a WebAssembly program that provides a named set of rules. [`wasm`] runs it in a
//! sandbox with no access to files, network, clock or environment. [`api`] implements the host
//! functions that it calls instead, and [`Run`] caches the results.

mod api;
mod built_in;
mod cache;
mod catalog;
mod fetch;
mod installed;
mod interests;
mod repository;
mod run;
mod same_effect;
mod scope;
mod unjudged_change;
mod upgrades;
mod view;
mod wasm;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

pub use built_in::{Record, TABLE_PROGRAM};
pub use cache::digest;
pub use catalog::Catalog;
pub use run::Run;
pub use view::View;
pub use wasm::{STACK_SIZE, WIT};

pub(crate) use catalog::{Component, ComponentId, Declarations};
pub(crate) use installed::is_upgrade_concern;
pub(crate) use run::{ComponentFinding, ComponentGap, Crash, Results};
pub(crate) use same_effect::SameEffect;
pub(crate) use scope::{Interests, VisibleFile};
pub(crate) use unjudged_change::UNJUDGED_CHANGE;
pub(crate) use upgrades::{KnownMajors, Upgrade, UpgradeSubject};

use crate::trust::Trust;
use crate::workspace::encoding::{UNDECODABLE, decode};
use crate::workspace::{RuleLocation, RuleSource};
use wasm::{Answer, Program, Runnable, Runtime};
use wit::knowledge::DataFile;

/// The name of the language's own component, and of its `--to`.
pub const LANGUAGE: &str = "terraform";

/// The magic bytes at the start of every WebAssembly file.
const WASM_MAGIC: &[u8] = b"\0asm";
/// The version bytes that identify a core module, as opposed to a component.
const CORE_MODULE: &[u8] = &[1, 0, 0, 0];

/// The bindings generated from the rule interface, `wit/rule.wit`.
pub mod wit {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "rule",
        imports: { default: trappable },
        additional_derives: [serde::Serialize, serde::Deserialize],
    });

    pub use self::regraft::rule::{catalog, estate, hcl, host, knowledge, model, results, syntax};
}

/// The loaded components.
pub struct Sandbox {
    runtime: Runtime,
    /// The executable form of each component, in catalog order.
    runnables: Vec<Runnable>,
    pub catalog: Arc<Catalog>,
}

/// The result of a component's `describe` export.
pub struct Described {
    pub declarations: Declarations,
    /// Opaque data, such as a compiled table, that the host passes back to the component in each
    /// check.
    pub compiled: Vec<u8>,
}

impl Sandbox {
    /// Loads the built-in components and those of `sources`.
    ///
    /// Relative rule paths are resolved against `checkout`. Nothing is cached inside that folder.
    pub fn load(sources: &[RuleSource], checkout: Option<&Path>) -> Result<Self> {
        let mut loader = Loader {
            runtime: Runtime::new(checkout)?,
            programs: built_in::Programs::new(),
            catalog: Catalog::default(),
            runnables: Vec::new(),
            digests: HashSet::new(),
        };

        for component in built_in::COMPONENTS {
            loader.add_built_in(component).with_context(|| {
                format!("Cannot load the built-in component `{}`", component.name)
            })?;
        }
        loader.catalog.add_own_rule();

        for source in sources {
            loader
                .add_third_party(source, checkout.unwrap_or(Path::new("")))
                .with_context(|| format!("Cannot load the rule {}", source.origin))?;
        }

        Ok(Self {
            runtime: loader.runtime,
            runnables: loader.runnables,
            catalog: Arc::new(loader.catalog),
        })
    }

    /// Runs one component on one directory. The error says why it stopped.
    fn check(&self, component: ComponentId, view: &Arc<View>, directory: &str) -> Result<Answer> {
        let runnable = &self.runnables[component.index()];
        self.runtime.check(runnable, component, view, directory)
    }
}

/// Runs the `describe` of a component, which gets `files` for its data.
pub fn describe(wasm: Vec<u8>, files: Vec<DataFile>) -> Result<Described> {
    let runnable = Runnable::new(Program::third_party(wasm), files);
    Runtime::new(None)?.describe(&runnable)
}

/// The state of a [`Sandbox`] while its components are being loaded.
struct Loader {
    runtime: Runtime,
    programs: built_in::Programs,
    catalog: Catalog,
    runnables: Vec<Runnable>,
    /// The digests of the third-party rules loaded so far.
    digests: HashSet<String>,
}

impl Loader {
    fn add_built_in(&mut self, component: &built_in::Component) -> Result<()> {
        let record: built_in::Record = serde_json::from_str(component.record)?;
        let mut runnable = Runnable::new(self.programs.get(&record.program)?, Vec::new());
        runnable.set_compiled(component.compiled);

        self.catalog.add(record.declarations, Trust::BuiltIn)?;
        self.runnables.push(runnable);
        Ok(())
    }

    fn add_third_party(&mut self, source: &RuleSource, checkout: &Path) -> Result<()> {
        let bytes = fetch::read_rule(source, checkout, &self.runtime.cache)?;
        // Skip duplicates, since a command-line flag may repeat a rule from the configuration.
        if !self.digests.insert(digest(&bytes)) {
            return Ok(());
        }

        let mut runnable = self.runnable_of(&source.origin, bytes)?;
        let described = self.runtime.describe(&runnable)?;
        runnable.set_compiled(described.compiled);

        let trust = if source.trust {
            Trust::Trusted
        } else {
            Trust::Untrusted
        };
        self.catalog.add(described.declarations, trust)?;
        self.runnables.push(runnable);
        Ok(())
    }

    /// Interprets a rule file as a WebAssembly component, or else as a TOML table for the built-in
    /// `tables` program.
    fn runnable_of(&self, origin: &RuleLocation, bytes: Vec<u8>) -> Result<Runnable> {
        if let Some(version) = bytes.strip_prefix(WASM_MAGIC) {
            ensure!(
                !version.starts_with(CORE_MODULE),
                "it is a core WebAssembly module, not a WebAssembly component. \
                 `regraft rule build` makes one"
            );
            return Ok(Runnable::new(Program::third_party(bytes), Vec::new()));
        }
        if !origin.is_toml() {
            bail!(
                "it is not a WebAssembly component. Name a .toml rule, or the .wasm that \
                 `regraft rule build` makes"
            );
        }

        let table = DataFile {
            path: String::new(),
            text: table_text(bytes)?,
        };
        let program = self.programs.get(TABLE_PROGRAM)?;
        Ok(Runnable::new(program, vec![table]))
    }
}

/// Decodes a TOML rule. Invalid UTF-8 is only allowed in comments, since values are copied into
/// patches.
fn table_text(bytes: Vec<u8>) -> Result<String> {
    let decoded = decode(bytes);
    let text = decoded.text_without_bom();
    if !decoded.undecodable_words().is_empty()
        && let Ok(table) = text.parse::<toml::Table>()
        && table.to_string().contains(UNDECODABLE)
    {
        bail!("it has a value that is not UTF-8. Save it as UTF-8");
    }
    Ok(text.to_owned())
}
