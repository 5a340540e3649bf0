//! Compiles a component, and calls it within the limits.

use std::borrow::Cow;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime::{Engine, Store, StoreLimitsBuilder, Trap};

use super::cache::Cache;
use super::log::Stopped;
use super::queries::Guest;
use super::wit::catalog::Description;
use super::wit::results::Outcome;
use super::{Trust, View, wasi, wit, world};

const MEMORY_LIMIT: usize = 512 << 20;
/// What a component may hand to the host at once.
const TRANSFER_LIMIT: usize = 64 << 20;
const TIME_LIMIT_VARIABLE: &str = "REGRAFT_RULE_SECONDS";
const DEFAULT_SECONDS: u64 = 60;
const TICKS_PER_SECOND: u64 = 10;

pub struct Runtime {
    engine: Engine,
    seconds: u64,
    pub cache: Cache,
}

/// A component, which is compiled when it is first called.
pub struct Program {
    wasm: Cow<'static, [u8]>,
    linked: OnceLock<Result<wit::RulePre<Guest>, String>>,
    /// The text of a TOML rule, if `wasm` is what runs those.
    pub definition: Option<Arc<str>>,
    timed_out: AtomicBool,
}

impl Program {
    pub fn new(wasm: impl Into<Cow<'static, [u8]>>) -> Self {
        Self { wasm: wasm.into(), linked: OnceLock::new(), definition: None, timed_out: AtomicBool::new(false) }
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
        Ok(Self { engine, seconds, cache: Cache::outside(checkout) })
    }

    pub fn describe(&self, program: &Program) -> Result<Description> {
        self.call(program, None, |rule, store| rule.call_describe(store))
    }

    pub fn check(&self, program: &Program, component: usize, view: &Arc<View>, directory: &str) -> Result<Outcome> {
        // An endless rule would otherwise take its full time in every directory.
        if program.timed_out.load(Ordering::Relaxed) && view.catalog.components[component].trust != Trust::BuiltIn {
            bail!(self.too_slow());
        }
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
        let component = self.cache.compile(&self.engine, wasm).map_err(|error| {
            anyhow!("it is not a WebAssembly component, or it is damaged ({}). Build it again", error.root_cause())
        })?;
        world::check_version(component.component_type().imports(&self.engine).map(|(name, _)| name))?;
        let mut linker = Linker::new(&self.engine);
        wit::Rule::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
        let stubbed = wasi::stub(&mut linker, &self.engine, &component);
        stubbed.and_then(|()| linker.instantiate_pre(&component)).and_then(wit::RulePre::new).map_err(|error| {
            anyhow!("it does not fit the world `{}`, which grants nothing else ({error:#})", world::name())
        })
    }

    fn too_slow(&self) -> String {
        format!("it ran for more than {} s ({TIME_LIMIT_VARIABLE} sets the limit)", self.seconds)
    }

    fn call<T>(
        &self,
        program: &Program,
        context: Option<(usize, Arc<View>)>,
        export: impl FnOnce(&wit::Rule, &mut Store<Guest>) -> wasmtime::Result<T>,
    ) -> Result<T> {
        let linked = self.linked(program)?;
        let limits = StoreLimitsBuilder::new()
            .memory_size(MEMORY_LIMIT)
            .memories(4)
            .table_elements(1 << 20)
            .tables(32)
            .instances(256);
        let mut store = Store::new(&self.engine, Guest::new(context, limits.trap_on_grow_failure(true).build()));
        store.data_mut().definition = program.definition.clone();
        store.set_hostcall_fuel(TRANSFER_LIMIT);
        store.limiter(|guest| &mut guest.limits);
        store.set_epoch_deadline(self.seconds.saturating_mul(TICKS_PER_SECOND).min(u64::MAX / 2) + 1);
        let error = match linked.instantiate(&mut store).and_then(|rule| export(&rule, &mut store)) {
            Ok(result) => return Ok(result),
            Err(error) => error,
        };
        format!("{error:?}").lines().for_each(|line| tracing::debug!("{}", super::text::inert(line, 500)));
        let cause = error.root_cause().to_string();
        match (error.downcast_ref::<Trap>(), store.data().log.last()) {
            (Some(Trap::Interrupt), _) => {
                program.timed_out.store(true, Ordering::Relaxed);
                bail!(self.too_slow())
            }
            (Some(Trap::StackOverflow), _) => bail!("it overflowed its stack"),
            _ if error.is::<Stopped>() => bail!(cause),
            _ if cause.contains("fuel allocated for hostcalls") => {
                bail!("it handed over more than {} MiB at once", TRANSFER_LIMIT >> 20)
            }
            _ if cause.contains("growing memory") => {
                bail!("it asked for more than {} MiB of memory", MEMORY_LIMIT >> 20)
            }
            (_, Some(line)) => bail!("{cause}, after logging: {line}"),
            (_, None) => bail!("{cause}"),
        }
    }
}
