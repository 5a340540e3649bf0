//! Embeds the built-in rule components from `components/dist` in the binary, for `Sandbox::load`.
//!
//! A *program* is WebAssembly. A *component* has a name and rules, and is a program with its data:
//! `aws` and `helm` are both the program `tables`, each with its own compiled table.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Declarations;
use super::wasm::Program;

/// The program that runs a table, a third party's too.
pub const TABLE_PROGRAM: &str = "tables";

/// The embedded files of one built-in component.
pub struct Component {
    pub name: &'static str,
    /// A [`Record`], as JSON.
    pub record: &'static str,
    pub compiled: &'static [u8],
}

/// A component's metadata, recorded at build time so that a run only compiles the programs that it
/// calls.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub program: String,
    pub declarations: Declarations,
}

// `host/build.rs` lists the files.
pub const COMPONENTS: &[Component] = include!(concat!(env!("OUT_DIR"), "/components.rs"));
const WASM: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/programs.rs"));

/// The built-in programs. All components that use one share its machine code.
pub struct Programs(Vec<(&'static str, Arc<Program>)>);

impl Programs {
    pub fn new() -> Self {
        let all = WASM
            .iter()
            .map(|(name, wasm)| (*name, Program::built_in(wasm)));
        Self(all.collect())
    }

    pub fn get(&self, name: &str) -> Result<Arc<Program>> {
        let found = self
            .0
            .iter()
            .find(|(program_name, _)| *program_name == name);
        let (_, program) = found.with_context(|| format!("there is no program `{name}`"))?;
        Ok(program.clone())
    }
}
