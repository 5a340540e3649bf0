//! Defines [`Program`], a lazily compiled WebAssembly binary, and [`Runnable`], a program with one
//! component's data.
//!
//! Several components can share a program. For example, `aws` and `helm` both run the `tables`
//! program with different tables.

use std::borrow::Cow;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Result, anyhow};
use wasmtime::Store;

use super::Guest;
use super::compiler::{Compilers, Effort};
use crate::rules::cache::Cache;
use crate::rules::wit::knowledge::DataFile;
use crate::rules::wit::{Rule, RulePre};

/// A WebAssembly binary that is compiled on first use.
pub struct Program {
    wasm: Cow<'static, [u8]>,
    pub is_built_in: bool,
    /// The result of quick compilation. An error is cached as a string, so that later calls can
    /// report it too.
    quick: OnceLock<Result<RulePre<Guest>, String>>,
    optimised: OnceLock<Result<RulePre<Guest>, String>>,
    /// The idle instances available for reuse. Instantiation costs more than most checks.
    idle: Mutex<Vec<ProgramInstance>>,
}

pub struct ProgramInstance {
    pub store: Store<Guest>,
    pub exports: Rule,
}

/// A program together with the data and state needed to run it as one component.
pub struct Runnable {
    pub program: Arc<Program>,
    pub data: ComponentData,
    /// Set once a call has run out of time.
    pub timed_out: AtomicBool,
}

/// The data that distinguishes components that share a program.
#[derive(Clone, Default)]
pub struct ComponentData {
    pub files: Arc<[DataFile]>,
    /// The bytes that the component's `describe` export compiled from `files`.
    pub compiled: Arc<Cow<'static, [u8]>>,
}

impl Program {
    pub fn built_in(wasm: &'static [u8]) -> Arc<Self> {
        Self::new(Cow::Borrowed(wasm), true)
    }

    pub fn third_party(wasm: Vec<u8>) -> Arc<Self> {
        Self::new(Cow::Owned(wasm), false)
    }

    fn new(wasm: Cow<'static, [u8]>, is_built_in: bool) -> Arc<Self> {
        Arc::new(Self {
            wasm,
            is_built_in,
            quick: OnceLock::new(),
            optimised: OnceLock::new(),
            idle: Mutex::default(),
        })
    }

    /// Returns the machine code, and compiles it if this is the first call with this effort.
    pub(super) fn link(
        &self,
        compilers: &Compilers,
        effort: Effort,
        cache: &Cache,
    ) -> Result<RulePre<Guest>> {
        let slot = match effort {
            Effort::Quick => &self.quick,
            Effort::Optimised => &self.optimised,
        };
        let linked = slot.get_or_init(|| {
            let result = compilers.link(&self.wasm, effort, cache);
            result.map_err(|error| format!("{error:#}"))
        });
        linked.clone().map_err(|cause| anyhow!(cause))
    }

    pub(super) fn take_idle(&self) -> Option<ProgramInstance> {
        self.idle
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pop()
    }

    pub(super) fn keep_idle(&self, instance: ProgramInstance) {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        idle.push(instance);
    }
}

impl Runnable {
    pub fn new(program: Arc<Program>, files: Vec<DataFile>) -> Self {
        let data = ComponentData {
            files: files.into(),
            compiled: Arc::default(),
        };
        Self {
            program,
            data,
            timed_out: AtomicBool::new(false),
        }
    }

    pub fn set_compiled(&mut self, bytes: impl Into<Cow<'static, [u8]>>) {
        self.data.compiled = Arc::new(bytes.into());
    }
}
