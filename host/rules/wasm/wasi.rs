//! Provides stub implementations of WASI, which rules written in Python or JavaScript import.
//!
//! The stubs grant no access to the system. Calls that a language runtime makes on its own return
//! empty or constant values, and printed output goes to the rule's log. Any other call stops the
//! rule.

use wasmtime::component::types::ComponentItem;
use wasmtime::component::{
    Component, ComponentType, Linker, LinkerInstance, Lower, Resource, ResourceType, Val,
};
use wasmtime::{Engine, Result, StoreContextMut};

use super::{Guest, stop};
use crate::trust::sanitize;

const MOST_RANDOM_BYTES: u64 = 1 << 16;
const WRITE_BUDGET: u64 = 1 << 16;

/// The host type for every WASI resource. Only the standard streams are ever created.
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

type GuestStore<'a> = StoreContextMut<'a, Guest>;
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

        // Drop the version, as in `wasi:io/streams@0.2.0`.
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

/// Defines the stub for one WASI function, selected by its interface and name.
fn define(instance: &mut LinkerInstance<Guest>, interface: &str, name: &str) -> Result<()> {
    let short_interface = interface.trim_start_matches("wasi:");
    // A resource's method is imported under a name such as `[method]output-stream.write`.
    let function = name.trim_start_matches("[method]");
    if let Some(answer) = constant_result(short_interface, function) {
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

/// Returns the fixed result of a WASI function, if it has one.
///
/// The rule sees no environment, directories or terminal, and the clocks always read zero.
fn constant_result(interface: &str, function: &str) -> Option<Val> {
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

/// Returns a number from a generator with a fixed seed, so that a rule's results are reproducible.
fn random_number(mut store: GuestStore, (): ()) -> Result<(u64,)> {
    Ok((store.data_mut().random.u64(..),))
}

fn random_bytes(mut store: GuestStore, (length,): (u64,)) -> Result<(Vec<u8>,)> {
    if length > MOST_RANDOM_BYTES {
        let reason = format!("it asked for more than {MOST_RANDOM_BYTES} random bytes at once");
        return Err(stop(reason));
    }
    let mut bytes = vec![0; length as usize];
    store.data_mut().random.fill(&mut bytes);
    Ok((bytes,))
}

fn open_stream(_: GuestStore, (): ()) -> Result<(Resource<Stub>,)> {
    Ok((Resource::new_own(0),))
}

fn subscribe(_: GuestStore, _: Receiver) -> Result<(Resource<Stub>,)> {
    Ok((Resource::new_own(0),))
}

fn wait(_: GuestStore, _: Receiver) -> Result<()> {
    Ok(())
}

fn check_write(_: GuestStore, _: Receiver) -> Streamed<u64> {
    Ok((Ok(WRITE_BUDGET),))
}

fn flush(_: GuestStore, _: Receiver) -> Streamed<()> {
    Ok((Ok(()),))
}

fn write(mut store: GuestStore, (_, bytes): (Resource<Stub>, Vec<u8>)) -> Streamed<()> {
    store.data_mut().log.print(&bytes)?;
    Ok((Ok(()),))
}
