//! Stands in for WASI, which the runtimes of Python and JavaScript import. It grants nothing.
//!
//! The few calls that a runtime makes by itself get an empty or a constant answer, and what a rule
//! prints goes to its log. Any other call stops the rule.

use wasmtime::component::types::ComponentItem;
use wasmtime::component::{
    Component, ComponentType, Linker, LinkerInstance, Lower, Resource, ResourceType, Val,
};
use wasmtime::{Engine, Result, StoreContextMut};

use super::{Guest, stop};
use crate::trust::sanitize;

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
/// The argument of a method that takes only its resource.
type Receiver = (Resource<Stub>,);
type Streamed<T> = Result<(Result<T, StreamError>,)>;

/// Defines whatever a component imports from WASI, in whichever version.
pub fn stub(linker: &mut Linker<Guest>, engine: &Engine, component: &Component) -> Result<()> {
    for (import, item) in component.component_type().imports(engine) {
        let ComponentItem::ComponentInstance(exports) = item.ty else {
            continue;
        };
        if !import.starts_with("wasi:") {
            continue;
        }

        let interface = import.split('@').next().unwrap_or_default();
        let mut instance = linker.instance(import)?;
        for (name, item) in exports.exports(engine) {
            match item.ty {
                ComponentItem::Resource(_) => {
                    instance.resource(name, ResourceType::host::<Stub>(), |_, _| Ok(()))?;
                }
                ComponentItem::ComponentFunc(_) => define(&mut instance, interface, name)?,
                _ => {}
            }
        }
    }
    Ok(())
}

fn define(instance: &mut LinkerInstance<Guest>, interface: &str, name: &str) -> Result<()> {
    let short_interface = interface.trim_start_matches("wasi:");
    let function = name.trim_start_matches("[method]");
    if let Some(answer) = constant_answer(short_interface, function) {
        return instance.func_new(name, move |_, _, _, results| {
            results.fill(answer.clone());
            Ok(())
        });
    }

    match (short_interface, function) {
        (_, "get-random-u64" | "get-insecure-random-u64") => {
            instance.func_wrap(name, random_number)
        }
        (_, "get-random-bytes" | "get-insecure-random-bytes") => {
            instance.func_wrap(name, random_bytes)
        }
        (_, "get-stdin" | "get-stdout" | "get-stderr") => instance.func_wrap(name, open_stream),
        ("io/poll", "pollable.block") => instance.func_wrap(name, wait),
        ("io/streams", "output-stream.subscribe") => instance.func_wrap(name, subscribe),
        ("io/streams", "output-stream.check-write") => instance.func_wrap(name, check_write),
        ("io/streams", "output-stream.flush" | "output-stream.blocking-flush") => {
            instance.func_wrap(name, flush)
        }
        ("io/streams", "output-stream.write" | "output-stream.blocking-write-and-flush") => {
            instance.func_wrap(name, write)
        }
        ("cli/exit", _) => refuse(instance, name, "it exited".to_owned()),
        _ => {
            let call = sanitize(&format!("`{name}` of `{interface}`"), 200);
            refuse(
                instance,
                name,
                format!("it called {call}, which no rule is granted"),
            )
        }
    }
}

/// There is no environment, no directory and no terminal, and time stands still.
fn constant_answer(interface: &str, function: &str) -> Option<Val> {
    Some(match (interface, function) {
        ("cli/environment", "get-environment" | "get-arguments")
        | ("filesystem/preopens", "get-directories") => Val::List(Vec::new()),
        ("cli/environment", "initial-cwd")
        | (_, "get-terminal-stdin" | "get-terminal-stdout" | "get-terminal-stderr") => {
            Val::Option(None)
        }
        ("clocks/wall-clock", "now" | "resolution") => Val::Record(vec![
            ("seconds".into(), Val::U64(0)),
            ("nanoseconds".into(), Val::U32(0)),
        ]),
        ("clocks/monotonic-clock", "now" | "resolution") => Val::U64(0),
        ("random/insecure-seed", "insecure-seed") => Val::Tuple(vec![Val::U64(0), Val::U64(0)]),
        _ => return None,
    })
}

/// Defines a function that stops the rule.
fn refuse(instance: &mut LinkerInstance<Guest>, name: &str, reason: String) -> Result<()> {
    instance.func_new(name, move |_, _, _, _| Err(stop(&reason)))
}

/// Random values are the same on every run, so that a rule's result depends on the code alone.
fn random_number(mut store: Context, (): ()) -> Result<(u64,)> {
    Ok((store.data_mut().random.u64(..),))
}

fn random_bytes(mut store: Context, (length,): (u64,)) -> Result<(Vec<u8>,)> {
    if length > MOST_RANDOM_BYTES {
        let reason = format!("it asked for more than {MOST_RANDOM_BYTES} random bytes at once");
        return Err(stop(reason));
    }
    let mut bytes = vec![0; length as usize];
    store.data_mut().random.fill(&mut bytes);
    Ok((bytes,))
}

fn open_stream(_: Context, (): ()) -> Result<(Resource<Stub>,)> {
    Ok((Resource::new_own(0),))
}

fn subscribe(_: Context, _: Receiver) -> Result<(Resource<Stub>,)> {
    Ok((Resource::new_own(0),))
}

fn wait(_: Context, _: Receiver) -> Result<()> {
    Ok(())
}

fn check_write(_: Context, _: Receiver) -> Streamed<u64> {
    Ok((Ok(WRITE_BUDGET),))
}

fn flush(_: Context, _: Receiver) -> Streamed<()> {
    Ok((Ok(()),))
}

fn write(mut store: Context, (_, bytes): (Resource<Stub>, Vec<u8>)) -> Streamed<()> {
    store.data_mut().log.print(&bytes)?;
    Ok((Ok(()),))
}
