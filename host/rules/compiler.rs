//! Chooses between two compilers, and links what they make.

use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Result, anyhow};
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Config, Engine, Strategy};

use super::cache::Cache;
use super::guest::Guest;
use super::{wasi, wit, world};

pub const TICKS_PER_SECOND: u64 = 10;
const STACK: usize = 512 << 10;

#[derive(Default)]
pub struct Compilers {
    cranelift: OnceLock<Result<Engine, String>>,
    winch: OnceLock<Result<Engine, String>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// Winch, unless optimised code is in the cache. It compiles several times sooner, and its code is slower.
    Quick,
    /// Cranelift. It has had far more scrutiny, so it alone confines a third party's code.
    Optimised,
}

impl Compilers {
    pub fn link(&self, wasm: &[u8], effort: Effort, cache: &Cache) -> Result<wit::RulePre<Guest>> {
        let component = self.compile(wasm, effort, cache)?;
        let engine = component.engine();
        world::check_version(
            component
                .component_type()
                .imports(engine)
                .map(|(name, _)| name),
        )?;
        let mut linker = Linker::new(engine);
        wit::Rule::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
        let stubbed = wasi::stub(&mut linker, engine, &component);
        stubbed
            .and_then(|()| linker.instantiate_pre(&component))
            .and_then(wit::RulePre::new)
            .map_err(|error| {
                anyhow!(
                    "it does not fit the world `{}`, which grants nothing else ({error:#})",
                    world::name()
                )
            })
    }

    fn compile(&self, wasm: &[u8], effort: Effort, cache: &Cache) -> Result<Component> {
        let (cranelift, entry) = (
            started(&self.cranelift, Strategy::Cranelift)?,
            cache.entry(wasm),
        );
        if let Some(component) = entry.compiled(cranelift) {
            return Ok(component);
        }
        // Winch does not know every processor.
        if effort == Effort::Quick
            && let Ok(winch) = started(&self.winch, Strategy::Winch)
            && let Some(component) = entry.compiled(winch).or_else(|| entry.compile(winch).ok())
        {
            return Ok(component);
        }
        entry.compile(cranelift).map_err(|error| {
            anyhow!(
                "it is not a WebAssembly component, or it is damaged ({}). Build it again",
                error.root_cause()
            )
        })
    }
}

fn started(slot: &OnceLock<Result<Engine, String>>, strategy: Strategy) -> Result<&Engine> {
    let start = || {
        let mut config = Config::new();
        // Winch's frames are larger, and its code must reach the same depth.
        let stack = if strategy == Strategy::Winch {
            STACK * 16
        } else {
            STACK
        };
        config
            .strategy(strategy)
            .epoch_interruption(true)
            .max_wasm_stack(stack)
            .async_stack_size(stack);
        let engine = Engine::new(&config).map_err(|error| format!("{error:#}"))?;
        let ticking = engine.weak();
        std::thread::spawn(move || {
            while let Some(engine) = ticking.upgrade() {
                engine.increment_epoch();
                drop(engine);
                std::thread::sleep(Duration::from_millis(1000 / TICKS_PER_SECOND));
            }
        });
        Ok(engine)
    };
    slot.get_or_init(start)
        .as_ref()
        .map_err(|cause| anyhow!("{cause}"))
}
