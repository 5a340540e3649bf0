//! Runs rule components, and answers their queries. A rule gets no files, network, clock or environment.

mod cache;
mod catalog;
mod flatten;
mod inventory;
mod lookup;
mod queries;
mod run;
mod schemas;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime::{Engine, Store, StoreLimitsBuilder, Trap};

pub use catalog::{Catalog, Interests};
pub use queries::View;
pub use run::{Results, Run};

use queries::Guest;

/// The rule world's types.
pub mod wit {
    wasmtime::component::bindgen!({ path: "wit", world: "rule", imports: { default: trappable } });

    pub use self::regraft::rule::{catalog, host, model, results, syntax};
}

const BUILT_IN: [(&str, &[u8]); 2] = [
    ("terraform", include_bytes!("../../components/dist/terraform.wasm")),
    ("kubernetes", include_bytes!("../../components/dist/kubernetes.wasm")),
];
const MEMORY_LIMIT: usize = 512 << 20;
const TIME_LIMIT_VARIABLE: &str = "REGRAFT_RULE_SECONDS";
const DEFAULT_SECONDS: u64 = 60;
const TICKS_PER_SECOND: u64 = 10;

pub struct Sandbox {
    engine: Engine,
    seconds: u64,
    /// In the order of the catalog's components.
    programs: Vec<wit::RulePre<Guest>>,
    pub catalog: Arc<Catalog>,
}

impl Sandbox {
    /// Loads the built-in components and these files. Compiled code is never cached inside `checkout`.
    pub fn load(files: &[PathBuf], checkout: Option<&Path>) -> Result<Self> {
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
        let mut linker = Linker::new(&engine);
        wit::Rule::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
        let mut sandbox = Self { engine, seconds, programs: Vec::new(), catalog: Arc::default() };
        let mut catalog = Catalog::default();
        let cache = cache::folder(checkout);
        let mut add = |bytes: &[u8], built_in: bool| -> Result<()> {
            let component = cache::compile(&sandbox.engine, bytes, cache.as_deref())
                .context("it is not a WebAssembly component")?;
            let linked = linker.instantiate_pre(&component).and_then(wit::RulePre::new);
            let program = linked.map_err(|error| {
                anyhow!("it does not fit the world `regraft:rule@0.1.0`, which grants nothing else ({error})")
            })?;
            let description = sandbox.call(&program, None, |rule, store| rule.call_describe(store))?;
            sandbox.programs.push(program);
            catalog.add(description, built_in)
        };
        for (name, bytes) in BUILT_IN {
            add(bytes, true).with_context(|| format!("Cannot load the built-in component `{name}`"))?;
        }
        for file in files {
            let loaded = std::fs::read(file).map_err(Into::into).and_then(|bytes| add(&bytes, false));
            loaded.with_context(|| {
                format!("Cannot load the rule {}. Check the path, or build it again", file.display())
            })?;
        }
        Ok(Self { catalog: Arc::new(catalog), ..sandbox })
    }

    /// Runs one component on one directory, in a fresh instance. The error says why it stopped.
    pub fn check(&self, component: usize, view: &Arc<View>, directory: &str) -> Result<wit::results::Outcome> {
        self.call(&self.programs[component], Some((component, view.clone())), |rule, store| {
            let handle = store.data_mut().open(false, directory);
            rule.call_check(store, Resource::new_borrow(handle.rep()))
        })
    }

    fn call<T>(
        &self,
        program: &wit::RulePre<Guest>,
        context: Option<(usize, Arc<View>)>,
        export: impl FnOnce(&wit::Rule, &mut Store<Guest>) -> wasmtime::Result<T>,
    ) -> Result<T> {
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
