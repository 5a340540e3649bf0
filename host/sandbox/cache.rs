//! Keeps compiled components between runs. An entry is native code, so it must never come from the checkout.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

/// Nothing if there is no safe place, which only costs time.
pub fn folder(checkout: Option<&Path>) -> Option<PathBuf> {
    let chosen = std::env::var_os("REGRAFT_CACHE_DIR").filter(|it| !it.is_empty()).map(PathBuf::from);
    let folder = std::path::absolute(
        chosen.or_else(|| Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("regraft")))?,
    )
    .ok()?
    .join("compiled");
    let existing = folder.ancestors().find_map(|above| dunce::canonicalize(above).ok())?;
    if checkout.is_some_and(|checkout| existing.starts_with(checkout)) {
        return None;
    }
    std::fs::create_dir_all(&folder).ok().map(|()| folder)
}

pub fn compile(engine: &Engine, wasm: &[u8], folder: Option<&Path>) -> anyhow::Result<Component> {
    let mut settings = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut settings);
    let name: String = Sha256::digest(wasm).iter().map(|byte| format!("{byte:02x}")).collect();
    let entry = folder.map(|folder| folder.join(format!("{name}-{:016x}", settings.finish())));
    if let Some(component) = entry.as_deref().and_then(|entry| load(engine, entry)) {
        return Ok(component);
    }
    tracing::debug!("compiling a component of {} bytes", wasm.len());
    let component = Component::from_binary(engine, wasm)?;
    if let Some(Err(error)) = folder.zip(entry).map(|(folder, entry)| store(&component, folder, &entry)) {
        tracing::debug!("cannot cache a compiled component: {error}");
    }
    Ok(component)
}

fn load(engine: &Engine, entry: &Path) -> Option<Component> {
    let bytes = std::fs::read(entry).ok()?;
    let (_, code) = bytes.split_at_checked(32).filter(|(digest, code)| Sha256::digest(code)[..] == **digest)?;
    // SAFETY: `store` wrote these bytes to the user's own cache, and the digest shows that they are whole.
    unsafe { Component::deserialize(engine, code) }.ok()
}

fn store(component: &Component, folder: &Path, entry: &Path) -> anyhow::Result<()> {
    let code = component.serialize()?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&Sha256::digest(&code))?;
    file.write_all(&code)?;
    file.persist(entry)?;
    Ok(())
}
