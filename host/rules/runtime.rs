//! Calls a component within the limits.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use wasmtime::component::Resource;
use wasmtime::{Store, StoreLimitsBuilder, Trap};

use super::cache::Cache;
use super::compiler::{Compilers, Effort, TICKS_PER_SECOND};
use super::guest::Guest;
use super::log::Stopped;
use super::wit::catalog::Description;
use super::wit::results::Outcome;
use super::{View, wit};
use crate::trust::{Trust, outcome};

const MEMORY_LIMIT: usize = 512 << 20;
/// What a component may hand to the host at once.
const TRANSFER_LIMIT: usize = 64 << 20;
const TIME_LIMIT_VARIABLE: &str = "REGRAFT_RULE_SECONDS";
const DEFAULT_SECONDS: u64 = 60;
/// With fewer bytes to check than this, optimising a component takes longer than all of its work.
const LITTLE_WORK: usize = 256 << 10;
/// Deep enough for the longest chain of references that lifting follows.
pub const STACK_SIZE: usize = 256 << 20;

/// What a component found, and the directories that it looked at.
pub type Answer = (Outcome, BTreeSet<String>);

pub struct Runtime {
    compilers: Compilers,
    seconds: u64,
    pub cache: Cache,
}

/// A component, which is compiled when it is first called.
pub struct Program {
    /// Borrowed if it is built in.
    wasm: Cow<'static, [u8]>,
    linked: OnceLock<Result<wit::RulePre<Guest>, String>>,
    /// The text of a TOML rule, if `wasm` is what runs those.
    pub definition: Option<Arc<str>>,
    timed_out: AtomicBool,
    /// Instances of a built-in component that are between calls. Making one costs more than most checks.
    idle: Mutex<Vec<(Store<Guest>, wit::Rule)>>,
}

impl Program {
    pub fn new(wasm: impl Into<Cow<'static, [u8]>>) -> Self {
        let (linked, definition, timed_out, idle) = Default::default();
        Self {
            wasm: wasm.into(),
            linked,
            definition,
            timed_out,
            idle,
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(Store<Guest>, wit::Rule)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Runtime {
    /// Compiled code is never cached inside `checkout`.
    pub fn new(checkout: Option<&Path>) -> Result<Self> {
        let seconds = match std::env::var(TIME_LIMIT_VARIABLE) {
            Ok(text) => text
                .parse()
                .ok()
                .filter(|seconds| *seconds > 0)
                .with_context(|| {
                    format!("{TIME_LIMIT_VARIABLE} is `{text}`. Give it a whole number of seconds.")
                })?,
            Err(_) => DEFAULT_SECONDS,
        };
        Ok(Self {
            compilers: Compilers::default(),
            seconds,
            cache: Cache::outside(checkout),
        })
    }

    pub fn describe(&self, program: &Program) -> Result<Description> {
        self.call(program, None, |rule, store| rule.call_describe(store))
    }

    pub fn check(
        &self,
        program: &Program,
        component: usize,
        view: &Arc<View>,
        directory: &str,
    ) -> Result<Answer> {
        // An endless rule would otherwise take its full time in every directory.
        if program.timed_out.load(Ordering::Relaxed)
            && view.catalog.components[component].trust != Trust::BuiltIn
        {
            bail!(self.too_slow());
        }
        let directory = directory.to_owned();
        self.call(
            program,
            Some((component, view.clone())),
            move |rule, store| {
                let handle = store.data_mut().open(false, &directory);
                let mut found = rule.call_check(&mut *store, Resource::new_borrow(handle.rep()))?;
                store
                    .data()
                    .untrusted_table_owner
                    .iter()
                    .for_each(|untrusted_table_owner| {
                        outcome::doubt(&mut found, untrusted_table_owner)
                    });
                Ok((found, store.data().visited()))
            },
        )
    }

    fn linked<'p>(
        &self,
        program: &'p Program,
        view: Option<&View>,
    ) -> Result<&'p wit::RulePre<Guest>> {
        // Cranelift works through rayon. A worker that waits for it takes up other jobs, and one of those may wait for
        // this very lock. So the compiler gets a pool of its own, and a plain thread waits for that.
        let compile = || {
            let is_ours = matches!(program.wasm, Cow::Borrowed(_));
            let is_little = || view.is_none_or(|view| view.model.tree.bytes_read() < LITTLE_WORK);
            let effort = if is_ours && is_little() {
                Effort::Quick
            } else {
                Effort::Optimised
            };
            rayon::ThreadPoolBuilder::new()
                .build()?
                .install(|| self.compilers.link(&program.wasm, effort, &self.cache))
        };
        let linked = program.linked.get_or_init(|| {
            let result = std::thread::scope(|scope| scope.spawn(compile).join());
            result
                .unwrap_or_else(|_| bail!("the compiler failed on it"))
                .map_err(|error| format!("{error:#}"))
        });
        linked.as_ref().map_err(|cause| anyhow!("{cause}"))
    }

    fn too_slow(&self) -> String {
        format!(
            "it ran for more than {} s ({TIME_LIMIT_VARIABLE} sets the limit)",
            self.seconds
        )
    }

    /// Nothing if time runs out. An epoch stops only the rule's own code, not the host's work on a question.
    fn watched<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Option<T>> {
        let (sender, receiver) = mpsc::channel();
        std::thread::Builder::new()
            .stack_size(STACK_SIZE)
            .spawn(move || drop(sender.send(work())))?;
        match receiver.recv_timeout(Duration::from_secs(self.seconds.saturating_add(1))) {
            Ok(result) => Ok(Some(result)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => {
                bail!("it asked a question on which the host failed")
            }
        }
    }

    fn call<T: Send + 'static>(
        &self,
        program: &Program,
        context: Option<(usize, Arc<View>)>,
        export: impl FnOnce(&wit::Rule, &mut Store<Guest>) -> wasmtime::Result<T> + Send + 'static,
    ) -> Result<T> {
        let linked = self
            .linked(program, context.as_ref().map(|(_, view)| &**view))?
            .clone();
        let built_in = context
            .as_ref()
            .is_some_and(|(own, view)| view.catalog.components[*own].trust == Trust::BuiltIn);
        let limits = StoreLimitsBuilder::new()
            .memory_size(MEMORY_LIMIT)
            .memories(4)
            .table_elements(1 << 20)
            .tables(32)
            .instances(256);
        let idle = program.idle().pop();
        let (mut store, instance) = match idle {
            Some((store, rule)) => (store, Some(rule)),
            None => (Store::new(linked.engine(), Guest::default()), None),
        };
        *store.data_mut() = Guest::new(context, limits.trap_on_grow_failure(true).build());
        store.data_mut().definition = program.definition.clone();
        store.set_hostcall_fuel(TRANSFER_LIMIT);
        store.limiter(|guest| &mut guest.limits);
        store.set_epoch_deadline(
            self.seconds
                .saturating_mul(TICKS_PER_SECOND)
                .min(u64::MAX / 2)
                + 1,
        );
        let work = move || {
            let instance = instance.map_or_else(|| linked.instantiate(&mut store), Ok);
            let result = instance.and_then(|rule| Ok((export(&rule, &mut store)?, rule)));
            let guest = std::mem::take(store.data_mut());
            (
                result.map(|(result, rule)| (result, (store, rule))),
                guest.log.last().map(str::to_owned),
            )
        };
        let (result, last_line) = match built_in {
            true => work(),
            false => self
                .watched(work)?
                .unwrap_or_else(|| (Err(Trap::Interrupt.into()), None)),
        };
        let error = match result {
            Ok((result, instance)) => {
                program.idle().extend(built_in.then_some(instance));
                return Ok(result);
            }
            Err(error) => error,
        };
        format!("{error:?}")
            .lines()
            .for_each(|line| tracing::debug!("{}", crate::trust::sanitize(line, 500)));
        let cause = error.root_cause().to_string();
        match (error.downcast_ref::<Trap>(), last_line) {
            (Some(Trap::Interrupt), _) => {
                program.timed_out.store(true, Ordering::Relaxed);
                bail!(self.too_slow())
            }
            (Some(Trap::StackOverflow), _) => bail!("it overflowed its stack"),
            _ if error.is::<Stopped>() => bail!(cause),
            _ if cause.contains("fuel allocated for hostcalls") => {
                bail!(
                    "it handed over more than {} MiB at once",
                    TRANSFER_LIMIT >> 20
                )
            }
            _ if cause.contains("growing memory") => {
                bail!(
                    "it asked for more than {} MiB of memory",
                    MEMORY_LIMIT >> 20
                )
            }
            (_, Some(line)) => bail!("{cause}, after logging: {line}"),
            (_, None) => bail!("{cause}"),
        }
    }
}
