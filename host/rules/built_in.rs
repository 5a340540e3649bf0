//! The contents of `components/dist`, embedded.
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

pub struct Component {
    pub name: &'static str,
    /// A [`Record`], as JSON.
    pub record: &'static str,
    pub compiled: &'static [u8],
}

/// What the build has learnt of a component, so that a run compiles only the programs that it calls.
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
        let found = self.0.iter().find(|(own, _)| *own == name);
        let (_, program) = found.with_context(|| format!("there is no program `{name}`"))?;
        Ok(program.clone())
    }
}
