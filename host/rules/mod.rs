//! Runs rule components, and answers their queries. A rule gets no files, network, clock or environment.

mod built_in;
mod cache;
mod catalog;
mod compiler;
mod encoded_files;
mod fetch;
mod flatten;
mod guest;
mod installed;
mod inventory;
mod log;
mod lookup;
mod majors;
mod own_rule;
mod queries;
mod repository;
mod run;
mod run_queries;
mod runtime;
mod same_effect;
mod schemas;
mod selection;
mod type_interest;
mod view;
mod wasi;
mod world;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

pub use cache::digest;
pub use catalog::{Catalog, Interests};
pub use guest::LANGUAGE;
pub use installed::doubts_the_bump;
pub use majors::KnownMajors;
pub use own_rule::UNJUDGED_CHANGE;
pub use run::{Results, Run};
pub use runtime::STACK_SIZE;
pub use same_effect::SameEffect;
pub use view::View;
pub use world::WIT;

use crate::trust::Trust;
use crate::workspace::encoding::{UNDECODABLE, decode};
use crate::workspace::{Origin, RuleSource};
use runtime::{Answer, Program, Runtime};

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
    /// Loads the built-in components and these. Their paths start at `checkout`, in which nothing is cached.
    pub fn load(sources: &[RuleSource], checkout: Option<&Path>) -> Result<Self> {
        let runtime = Runtime::new(checkout)?;
        let (mut catalog, mut programs) = (Catalog::default(), Vec::new());
        for component in built_in::ALL {
            let description = serde_json::from_str(component.description).map_err(Into::into);
            description
                .and_then(|description| catalog.add(description, Trust::BuiltIn))
                .with_context(|| {
                    format!("Cannot load the built-in component `{}`", component.name)
                })?;
            programs.push(Program::new(component.wasm));
        }
        catalog.add_own_rule();
        let mut loaded = HashSet::new();
        for source in sources {
            let mut add = || -> Result<()> {
                let bytes =
                    fetch::bytes(source, checkout.unwrap_or(Path::new("")), &runtime.cache)?;
                // A flag may repeat what the configuration names.
                if loaded.insert(cache::digest(&bytes)) {
                    let program = program_of(&source.origin, bytes)?;
                    let trust = if source.trust {
                        Trust::Trusted
                    } else {
                        Trust::Untrusted
                    };
                    catalog.add(runtime.describe(&program)?, trust)?;
                    programs.push(program);
                }
                Ok(())
            };
            add().with_context(|| format!("Cannot load the rule {}", source.origin))?;
        }
        Ok(Self {
            runtime,
            programs,
            catalog: Arc::new(catalog),
        })
    }

    /// Runs one component on one directory. The error says why it stopped.
    fn check(&self, component: usize, view: &Arc<View>, directory: &str) -> Result<Answer> {
        self.runtime
            .check(&self.programs[component], component, view, directory)
    }
}

fn program_of(origin: &Origin, bytes: Vec<u8>) -> Result<Program> {
    match bytes[..] {
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
            bail!(
                "it is a core WebAssembly module, not a WebAssembly component. `regraft rule build` makes one"
            )
        }
        [0, b'a', b's', b'm', ..] => Ok(Program::new(bytes)),
        _ if origin.is_toml() => {
            let decoded = decode(bytes);
            // A rule's values go into patches, so only its comments may hold what cannot be decoded.
            let is_damaged = |table: toml::Table| table.to_string().contains(UNDECODABLE);
            if !decoded.undecodable_words().is_empty()
                && decoded.without_mark().parse().is_ok_and(is_damaged)
            {
                bail!("it has a value that is not UTF-8. Save it as UTF-8");
            }
            let mut program = Program::new(built_in::TOML);
            program.definition = Some(decoded.without_mark().into());
            Ok(program)
        }
        _ => {
            bail!(
                "it is not a WebAssembly component. Name a .toml rule, or the .wasm that `regraft rule build` makes"
            )
        }
    }
}

/// Runs a component's `describe`.
pub fn describe(wasm: Vec<u8>) -> Result<wit::catalog::Description> {
    Runtime::new(None)?.describe(&Program::new(wasm))
}
