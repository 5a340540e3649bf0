//! Stands in for WASI, which the runtimes of Python and JavaScript import. It grants nothing.
//!
//! The few calls that a runtime makes by itself get an empty or a constant answer, and what a rule prints goes to its
//! log. Any other call stops the rule.

use wasmtime::component::types::ComponentItem;
use wasmtime::component::{
    Component, ComponentType, Linker, LinkerInstance, Lower, Resource, ResourceType, Val,
};
use wasmtime::{Engine, Result, StoreContextMut, bail};

use super::guest::Guest;

const MOST_RANDOM_BYTES: u64 = 1 << 16;
const WRITE_BUDGET: u64 = 1 << 16;

/// Every WASI resource. Only standard streams are ever handed out.
struct Stub;

#[derive(ComponentType, Lower)]
#[component(variant)]
#[allow(dead_code, reason = "the signatures need the whole type")]
enum StreamError {
    #[component(name = "last-operation-failed")]
    LastOperationFailed(Resource<Stub>),
    #[component(name = "closed")]
    Closed,
}

type Context<'a> = StoreContextMut<'a, Guest>;
type Streamed<T> = Result<(Result<T, StreamError>,)>;

/// Defines whatever `component` imports from WASI, in whichever version.
pub fn stub(linker: &mut Linker<Guest>, engine: &Engine, component: &Component) -> Result<()> {
    let kind = component.component_type();
    for (import, item) in kind
        .imports(engine)
        .filter(|(name, _)| name.starts_with("wasi:"))
    {
        let ComponentItem::ComponentInstance(interface) = item.ty else {
            continue;
        };
        let mut instance = linker.instance(import)?;
        for (name, item) in interface.exports(engine) {
            match item.ty {
                ComponentItem::Resource(_) => {
                    instance.resource(name, ResourceType::host::<Stub>(), |_, _| Ok(()))?
                }
                ComponentItem::ComponentFunc(_) => function(
                    &mut instance,
                    import.split('@').next().unwrap_or_default(),
                    name,
                )?,
                _ => {}
            }
        }
    }
    Ok(())
}

fn function(instance: &mut LinkerInstance<Guest>, interface: &str, name: &str) -> Result<()> {
    let zero_time = || {
        Val::Record(vec![
            ("seconds".into(), Val::U64(0)),
            ("nanoseconds".into(), Val::U32(0)),
        ])
    };
    let answer = match (
        interface.trim_start_matches("wasi:"),
        name.trim_start_matches("[method]"),
    ) {
        ("cli/environment", "get-environment" | "get-arguments")
        | ("filesystem/preopens", "get-directories") => Val::List(Vec::new()),
        ("cli/environment", "initial-cwd")
        | (_, "get-terminal-stdin" | "get-terminal-stdout" | "get-terminal-stderr") => {
            Val::Option(None)
        }
        ("clocks/wall-clock", "now" | "resolution") => zero_time(),
        ("clocks/monotonic-clock", "now" | "resolution") => Val::U64(0),
        ("random/insecure-seed", "insecure-seed") => Val::Tuple(vec![Val::U64(0), Val::U64(0)]),
        (_, "get-random-u64" | "get-insecure-random-u64") => {
            return instance.func_wrap(name, |mut store: Context, ()| {
                Ok((store.data_mut().random.u64(..),))
            });
        }
        (_, "get-random-bytes" | "get-insecure-random-bytes") => {
            return instance.func_wrap(name, random_bytes);
        }
        (_, "get-stdin" | "get-stdout" | "get-stderr") => {
            return instance.func_wrap(name, |_, ()| Ok((Resource::<Stub>::new_own(0),)));
        }
        ("io/streams", "output-stream.subscribe") => {
            return instance.func_wrap(name, |_, _: (Resource<Stub>,)| {
                Ok((Resource::<Stub>::new_own(0),))
            });
        }
        ("io/poll", "pollable.block") => {
            return instance.func_wrap(name, |_, _: (Resource<Stub>,)| Ok(()));
        }
        ("io/streams", "output-stream.check-write") => {
            return instance.func_wrap(name, |_, _: (Resource<Stub>,)| -> Streamed<u64> {
                Ok((Ok(WRITE_BUDGET),))
            });
        }
        ("io/streams", "output-stream.flush" | "output-stream.blocking-flush") => {
            return instance.func_wrap(name, |_, _: (Resource<Stub>,)| -> Streamed<()> {
                Ok((Ok(()),))
            });
        }
        ("io/streams", "output-stream.write" | "output-stream.blocking-write-and-flush") => {
            return instance.func_wrap(name, write);
        }
        ("cli/exit", _) => return instance.func_new(name, |_, _, _, _| bail!("it exited")),
        _ => {
            let call = crate::trust::sanitize(&format!("`{name}` of `{interface}`"), 200);
            return instance.func_new(name, move |_, _, _, _| {
                bail!("it called {call}, which no rule is granted")
            });
        }
    };
    instance.func_new(name, move |_, _, _, results| {
        results.fill(answer.clone());
        Ok(())
    })
}

/// The same on every run, so that a rule's result depends on the code alone.
fn random_bytes(mut store: Context, (length,): (u64,)) -> Result<(Vec<u8>,)> {
    if length > MOST_RANDOM_BYTES {
        bail!("it asked for more than {MOST_RANDOM_BYTES} random bytes at once");
    }
    let mut bytes = vec![0; length as usize];
    store.data_mut().random.fill(&mut bytes);
    Ok((bytes,))
}

fn write(mut store: Context, (_, bytes): (Resource<Stub>, Vec<u8>)) -> Streamed<()> {
    store.data_mut().log.print(&bytes)?;
    Ok((Ok(()),))
}
