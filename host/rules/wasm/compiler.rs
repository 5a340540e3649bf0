//! Compiles a WebAssembly component to native code and links it with the host functions.
//!
//! Wasmtime has two compilers: Winch compiles quickly, and Cranelift produces faster code.
//! `Program` calls this module the first time that it is run.

use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Config, Engine, EngineWeak, Strategy};

use super::{Guest, wasi, world};
use crate::rules::cache::Cache;
use crate::rules::wit::{Rule, RulePre};

pub const TICKS_PER_SECOND: u64 = 10;
const STACK: usize = 512 << 10;

/// One lazily created Wasmtime engine per compiler. A creation error is cached as a string.
#[derive(Default)]
pub struct Compilers {
    cranelift: OnceLock<Result<Engine, String>>,
    winch: OnceLock<Result<Engine, String>>,
}

/// The choice between fast compilation and fast code.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// Use Winch, unless optimised code is cached. Winch compiles several times faster but produces
    /// slower code.
    Quick,
    /// Use Cranelift. Third-party code always does, because Cranelift has had far more security
    /// review.
    Optimised,
}

impl Compilers {
    /// Compiles a program, and links it with the rule world.
    pub fn link(&self, wasm: &[u8], effort: Effort, cache: &Cache) -> Result<RulePre<Guest>> {
        // Compile in a dedicated rayon pool, and wait for it on a plain thread, to avoid a
        // deadlock. Cranelift uses rayon, and a waiting rayon worker picks up other jobs, which may
        // need this same program.
        let pool = rayon::ThreadPoolBuilder::new().build()?;
        let compile = || pool.install(|| self.compile(wasm, effort, cache));
        let Ok(component) = std::thread::scope(|scope| scope.spawn(compile).join()) else {
            bail!("the compiler failed on it");
        };
        link_with_world(&component?)
    }

    fn compile(&self, wasm: &[u8], effort: Effort, cache: &Cache) -> Result<Component> {
        let slot = cache.slot_for(wasm);
        // Optimised code from the cache is preferred, whatever the effort.
        let cranelift = get_or_start_engine(&self.cranelift, Strategy::Cranelift)?;
        if let Some(component) = slot.load(cranelift) {
            return Ok(component);
        }

        // Fall back to Cranelift if Winch fails, since Winch does not support every processor.
        if effort == Effort::Quick
            && let Ok(winch) = get_or_start_engine(&self.winch, Strategy::Winch)
            && let Some(component) = slot.load(winch).or_else(|| slot.compile(winch).ok())
        {
            return Ok(component);
        }

        slot.compile(cranelift).map_err(|error| {
            anyhow!(
                "it is not a WebAssembly component, or it is damaged ({}). Build it again",
                error.root_cause()
            )
        })
    }
}

fn link_with_world(component: &Component) -> Result<RulePre<Guest>> {
    let engine = component.engine();
    for (import, _) in component.component_type().imports(engine) {
        world::check_version(import)?;
    }

    let mut linker = Linker::new(engine);
    Rule::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    let linked = wasi::stub(&mut linker, engine, component)
        .and_then(|()| linker.instantiate_pre(component))
        .and_then(RulePre::new);
    linked.map_err(|error| {
        let world = world::name();
        anyhow!("it does not fit the world `{world}`, which grants nothing else ({error:#})")
    })
}

fn get_or_start_engine(
    slot: &OnceLock<Result<Engine, String>>,
    strategy: Strategy,
) -> Result<&Engine> {
    match slot.get_or_init(|| start_engine(strategy)) {
        Ok(engine) => Ok(engine),
        Err(cause) => bail!("{cause}"),
    }
}

fn start_engine(strategy: Strategy) -> Result<Engine, String> {
    // Give Winch a larger stack, so that its larger frames allow the same call depth.
    let stack = if strategy == Strategy::Winch {
        STACK * 16
    } else {
        STACK
    };
    let mut config = Config::new();
    config.strategy(strategy).epoch_interruption(true);
    config.max_wasm_stack(stack).async_stack_size(stack);
    let engine = Engine::new(&config).map_err(|error| format!("{error:#}"))?;

    let weak = engine.weak();
    std::thread::spawn(move || run_epoch_ticker(&weak));
    Ok(engine)
}

/// Advances the epoch counter, which enforces time limits, until the engine is dropped.
fn run_epoch_ticker(weak: &EngineWeak) {
    while let Some(engine) = weak.upgrade() {
        engine.increment_epoch();
        // Do not keep the engine alive while sleeping.
        drop(engine);
        std::thread::sleep(Duration::from_millis(1000 / TICKS_PER_SECOND));
    }
}
