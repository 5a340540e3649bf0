//! Calls a component's `describe` and `check` exports under time and memory limits.
//!
//! `Sandbox` owns one [`Runtime`]. Traps and timeouts are converted to errors that tell the user
//! why the rule stopped.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use wasmtime::component::Resource;
use wasmtime::{Store, Trap};

use super::compiler::{Compilers, Effort, TICKS_PER_SECOND};
use super::guest::{CalledComponent, Guest, Revision};
use super::limits::{Stopped, TRANSFER_LIMIT};
use super::program::{ProgramInstance, Runnable};
use crate::rules::cache::Cache;
use crate::rules::wit::results::Outcome;
use crate::rules::wit::{Rule, RulePre};
use crate::rules::{ComponentId, Declarations, Described, View};
use crate::trust::outcome::mark_patches_unsafe;
use crate::trust::{Trust, sanitize};

const TIME_LIMIT_VARIABLE: &str = "REGRAFT_RULE_SECONDS";
const DEFAULT_SECONDS: u64 = 60;
/// The input size in bytes below which optimising a program takes longer than running it.
const SMALL_INPUT_BYTES: usize = 256 << 10;
/// The thread stack size, large enough for the longest chain of references that the evaluator
/// follows.
pub const STACK_SIZE: usize = 256 << 20;

pub struct Runtime {
    compilers: Compilers,
    /// The time limit of one call.
    seconds: u64,
    /// Whether the repository is so small that optimised code would not repay its compilation.
    is_input_small: OnceLock<bool>,
    pub cache: Cache,
}

/// What a component found, and the directories that it looked at.
pub struct Answer {
    pub outcome: Outcome,
    pub visited: BTreeSet<String>,
}

/// One of the world's two exports, with its arguments.
type Export<T> = Box<dyn FnOnce(&Rule, &mut Store<Guest>) -> wasmtime::Result<T> + Send>;

/// A call that has returned.
struct Finished<T> {
    value: T,
    guest: Guest,
    instance: ProgramInstance,
}

/// Why a call has not returned.
enum Failure {
    OutOfTime,
    /// Any other failure, described as a clause such as "it overflowed its stack".
    Other(String),
}

impl Runtime {
    /// Starts a runtime that never caches compiled code inside `checkout`.
    pub fn new(checkout: Option<&Path>) -> Result<Self> {
        Ok(Self {
            compilers: Compilers::default(),
            seconds: time_limit()?,
            is_input_small: OnceLock::new(),
            cache: Cache::open_outside(checkout),
        })
    }

    /// Calls the `describe` export, and returns the component's metadata.
    pub fn describe(&self, runnable: &Runnable) -> Result<Described> {
        let export = Box::new(|rule: &Rule, store: &mut Store<Guest>| rule.call_describe(store));
        let (description, guest) = self.call(runnable, None, export)?;

        let declared = guest.declared;
        Ok(Described {
            declarations: Declarations {
                description,
                upgrades: declared.upgrades,
                constraint_rules: declared.constraint_rules,
                replacements: declared.replacements,
            },
            compiled: declared.compiled,
        })
    }

    /// Calls the `check` export on one directory.
    pub fn check(
        &self,
        runnable: &Runnable,
        component: ComponentId,
        view: &Arc<View>,
        directory: &str,
    ) -> Result<Answer> {
        let view = view.clone();
        let caller = CalledComponent { component, view };
        // Skip a third-party rule that has already timed out. Otherwise an infinite loop would use
        // the full time limit in every directory.
        if runnable.timed_out.load(Ordering::Relaxed) && caller.trust() != Trust::BuiltIn {
            bail!(self.too_slow());
        }

        let directory = directory.to_owned();
        let export = Box::new(move |rule: &Rule, store: &mut Store<Guest>| {
            let handle = store.data_mut().open(Revision::Head, &directory);
            rule.call_check(store, Resource::new_borrow(handle.rep()))
        });
        let (mut outcome, guest) = self.call(runnable, Some(caller), export)?;

        if let Some(owner) = &guest.untrusted_table_owner {
            mark_patches_unsafe(&mut outcome, owner);
        }
        let visited = guest.into_visited();
        Ok(Answer { outcome, visited })
    }

    /// Chooses quick compilation for a built-in program with a small input, and optimised
    /// compilation otherwise.
    fn choose_effort(&self, is_built_in: bool, caller: Option<&CalledComponent>) -> Effort {
        if !is_built_in {
            return Effort::Optimised;
        }
        // `describe` has no caller, and reads no input.
        let Some(caller) = caller else {
            return Effort::Quick;
        };

        // Measuring the input visits every file, so it is done only for the first call.
        let is_small = *self
            .is_input_small
            .get_or_init(|| caller.view.model.tree.bytes_read() < SMALL_INPUT_BYTES);
        if is_small {
            Effort::Quick
        } else {
            Effort::Optimised
        }
    }

    /// Calls an export, and returns its result with the state of the call.
    ///
    /// A built-in component runs on this thread in a reused instance. Any other runs on its own
    /// thread with a timeout, in a fresh instance so that it keeps no state between directories.
    fn call<T: Send + 'static>(
        &self,
        runnable: &Runnable,
        caller: Option<CalledComponent>,
        export: Export<T>,
    ) -> Result<(T, Guest)> {
        let program = &runnable.program;
        let effort = self.choose_effort(program.is_built_in, caller.as_ref());
        let linked = program.link(&self.compilers, effort, &self.cache)?;

        // This differs from `program.is_built_in`: a third party's TOML rule runs on the built-in
        // `tables` program, but must still be isolated.
        let is_built_in = caller
            .as_ref()
            .is_some_and(|caller| caller.trust() == Trust::BuiltIn);
        let call = Call {
            linked,
            idle: if is_built_in {
                program.take_idle()
            } else {
                None
            },
            guest: Guest::new(caller, runnable.data.clone()),
            // Wasmtime adds this to the current epoch, so the cap prevents an overflow. One tick is
            // added because the current one is partly over.
            ticks: self
                .seconds
                .saturating_mul(TICKS_PER_SECOND)
                .min(u64::MAX / 2)
                + 1,
            export,
        };
        let result = if is_built_in {
            call.run()
        } else {
            self.run_with_timeout(call)?
        };

        match result {
            Ok(finished) => {
                if is_built_in {
                    program.keep_idle(finished.instance);
                }
                Ok((finished.value, finished.guest))
            }
            Err(Failure::OutOfTime) => {
                runnable.timed_out.store(true, Ordering::Relaxed);
                Err(anyhow!(self.too_slow()))
            }
            Err(Failure::Other(cause)) => Err(anyhow!(cause)),
        }
    }

    /// Runs a call on a new thread, and abandons that thread on timeout.
    ///
    /// Epoch interruption alone is not enough: it stops WebAssembly code, but not a slow host
    /// function.
    fn run_with_timeout<T: Send + 'static>(
        &self,
        call: Call<T>,
    ) -> Result<Result<Finished<T>, Failure>> {
        let (sender, receiver) = mpsc::channel();
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE);
        // A send error is ignored: it means that the caller has already timed out.
        thread.spawn(move || sender.send(call.run()).is_ok())?;

        // Wait one second longer than the limit, so that the epoch deadline normally ends the call.
        match receiver.recv_timeout(Duration::from_secs(self.seconds.saturating_add(1))) {
            Ok(result) => Ok(result),
            Err(RecvTimeoutError::Timeout) => Ok(Err(Failure::OutOfTime)),
            // The thread ended without sending a result, so it has panicked.
            Err(RecvTimeoutError::Disconnected) => {
                bail!("it asked a question on which the host failed")
            }
        }
    }

    fn too_slow(&self) -> String {
        let seconds = self.seconds;
        format!("it ran for more than {seconds} s ({TIME_LIMIT_VARIABLE} sets the limit)")
    }
}

/// A call that is ready to run, on any thread.
struct Call<T> {
    linked: RulePre<Guest>,
    idle: Option<ProgramInstance>,
    guest: Guest,
    /// The time limit, in epochs.
    ticks: u64,
    export: Export<T>,
}

impl<T> Call<T> {
    fn run(self) -> Result<Finished<T>, Failure> {
        let (mut store, exports) = match self.idle {
            Some(instance) => (instance.store, Some(instance.exports)),
            None => (Store::new(self.linked.engine(), Guest::default()), None),
        };
        *store.data_mut() = self.guest;
        store.limiter(|guest| &mut guest.limiter);
        // This fuel limits the bytes that one call can copy from the component to the host.
        store.set_hostcall_fuel(TRANSFER_LIMIT);
        store.set_epoch_deadline(self.ticks);

        let exports = match exports {
            Some(exports) => exports,
            None => match self.linked.instantiate(&mut store) {
                Ok(exports) => exports,
                Err(error) => {
                    return Err(classify_error(&error, store.data(), "it cannot be started"));
                }
            },
        };

        match (self.export)(&exports, &mut store) {
            Ok(value) => Ok(Finished {
                value,
                guest: std::mem::take(store.data_mut()),
                instance: ProgramInstance { store, exports },
            }),
            Err(error) => {
                // All other errors arise where a value crosses from the component to the host.
                let most = TRANSFER_LIMIT >> 20;
                let fault =
                    format!("it handed over more than {most} MiB at once, or a broken value");
                Err(classify_error(&error, store.data(), &fault))
            }
        }
    }
}

/// Converts a Wasmtime error to a [`Failure`]. `fault` describes errors that are neither a trap nor
/// a deliberate stop.
fn classify_error(error: &wasmtime::Error, guest: &Guest, fault: &str) -> Failure {
    for line in format!("{error:?}").lines() {
        tracing::debug!("{}", sanitize(line, 500));
    }

    if let Some(stopped) = error.downcast_ref::<Stopped>() {
        return Failure::Other(stopped.to_string());
    }
    let cause = match error.downcast_ref::<Trap>() {
        // Wasmtime raises this trap when the epoch deadline passes.
        Some(Trap::Interrupt) => return Failure::OutOfTime,
        Some(Trap::StackOverflow) => return Failure::Other("it overflowed its stack".to_owned()),
        Some(trap) => trap.to_string(),
        None => format!("{fault} ({})", error.root_cause()),
    };
    Failure::Other(match guest.log.last() {
        Some(line) => format!("{cause}, after logging: {line}"),
        None => cause,
    })
}

fn time_limit() -> Result<u64> {
    let Ok(text) = std::env::var(TIME_LIMIT_VARIABLE) else {
        return Ok(DEFAULT_SECONDS);
    };
    match text.parse() {
        Ok(seconds) if seconds > 0 => Ok(seconds),
        _ => bail!("{TIME_LIMIT_VARIABLE} is `{text}`. Give it a whole number of seconds."),
    }
}
