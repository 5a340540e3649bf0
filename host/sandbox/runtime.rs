//! Compiles a component, and calls it within the limits.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime::{Engine, Store, StoreLimitsBuilder, Trap};

use super::queries::Guest;
use super::wit::catalog::Description;
use super::wit::results::Outcome;
use super::{View, cache, wit};

const MEMORY_LIMIT: usize = 512 << 20;
const TIME_LIMIT_VARIABLE: &str = "REGRAFT_RULE_SECONDS";
const DEFAULT_SECONDS: u64 = 60;
const TICKS_PER_SECOND: u64 = 10;

pub struct Runtime {
    engine: Engine,
    seconds: u64,
    cache: Option<PathBuf>,
}

/// A component, which is compiled when it is first called.
pub struct Program {
    wasm: Cow<'static, [u8]>,
    linked: OnceLock<Result<wit::RulePre<Guest>, String>>,
}

impl Program {
    pub fn new(wasm: impl Into<Cow<'static, [u8]>>) -> Self {
        Self { wasm: wasm.into(), linked: OnceLock::new() }
    }
}

impl Runtime {
    /// Compiled code is never cached inside `checkout`.
    pub fn new(checkout: Option<&Path>) -> Result<Self> {
        let engine = Engine::new(wasmtime::Config::new().epoch_interruption(true))?;
        let ticking = engine.weak();
        std::thread::spawn(move || {
            while let Some(engine) = ticking.upgrade() {
                engine.increment_epoch();
                drop(engine);
                std::thread::sleep(Duration::from_millis(1000 / TICKS_PER_SECOND));
            }
        });
        let seconds =
            match std::env::var(TIME_LIMIT_VARIABLE) {
                Ok(text) => text.parse().ok().filter(|seconds| *seconds > 0).with_context(|| {
                    format!("{TIME_LIMIT_VARIABLE} is `{text}`. Give it a whole number of seconds.")
                })?,
                Err(_) => DEFAULT_SECONDS,
            };
        Ok(Self { engine, seconds, cache: cache::folder(checkout) })
    }

    pub fn describe(&self, program: &Program) -> Result<Description> {
        self.call(program, None, |rule, store| rule.call_describe(store))
    }

    pub fn check(&self, program: &Program, component: usize, view: &Arc<View>, directory: &str) -> Result<Outcome> {
        self.call(program, Some((component, view.clone())), |rule, store| {
            let handle = store.data_mut().open(false, directory);
            rule.call_check(store, Resource::new_borrow(handle.rep()))
        })
    }

    fn linked<'p>(&self, program: &'p Program) -> Result<&'p wit::RulePre<Guest>> {
        // Cranelift works through rayon. A worker that waits for it takes up other jobs, and one of those may wait for
        // this very lock. So the compiler gets a pool of its own, and a plain thread waits for that.
        let compile = || rayon::ThreadPoolBuilder::new().build()?.install(|| self.link(&program.wasm));
        let linked = program.linked.get_or_init(|| {
            let result = std::thread::scope(|scope| scope.spawn(compile).join());
            result.unwrap_or_else(|_| bail!("the compiler failed on it")).map_err(|error| format!("{error:#}"))
        });
        linked.as_ref().map_err(|cause| anyhow!("{cause}"))
    }

    fn link(&self, wasm: &[u8]) -> Result<wit::RulePre<Guest>> {
        let component =
            cache::compile(&self.engine, wasm, self.cache.as_deref()).context("it is not a WebAssembly component")?;
        let mut linker = Linker::new(&self.engine);
        wit::Rule::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
        linker.instantiate_pre(&component).and_then(wit::RulePre::new).map_err(|error| {
            anyhow!("it does not fit the world `regraft:rule@0.1.0`, which grants nothing else ({error})")
        })
    }

    fn call<T>(
        &self,
        program: &Program,
        context: Option<(usize, Arc<View>)>,
        export: impl FnOnce(&wit::Rule, &mut Store<Guest>) -> wasmtime::Result<T>,
    ) -> Result<T> {
        let program = self.linked(program)?;
        let limits = StoreLimitsBuilder::new()
            .memory_size(MEMORY_LIMIT)
            .memories(4)
            .table_elements(1 << 20)
            .tables(32)
            .instances(256);
        let mut store = Store::new(&self.engine, Guest::new(context, limits.trap_on_grow_failure(true).build()));
        store.limiter(|guest| &mut guest.limits);
        store.set_epoch_deadline(self.seconds.saturating_mul(TICKS_PER_SECOND).min(u64::MAX / 2) + 1);
        let error = match program.instantiate(&mut store).and_then(|rule| export(&rule, &mut store)) {
            Ok(result) => return Ok(result),
            Err(error) => error,
        };
        tracing::debug!("{error:?}");
        let cause = error.root_cause().to_string();
        match (error.downcast_ref::<Trap>(), &store.data().last_log) {
            (Some(Trap::Interrupt), _) => {
                bail!("it ran for more than {} s ({TIME_LIMIT_VARIABLE} sets the limit)", self.seconds)
            }
            _ if cause.contains("growing memory") => {
                bail!("it asked for more than {} MiB of memory", MEMORY_LIMIT >> 20)
            }
            (_, Some(line)) => bail!("{cause}, after logging: {line}"),
            (_, None) => bail!("{cause}"),
        }
    }
}
