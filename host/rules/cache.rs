//! Caches downloaded rules and compiled WebAssembly between runs.
//!
//! Compiled programs are native code, so the cache must never be inside the checkout. Entries are
//! written atomically and verified against a digest when read, so corruption or a concurrent run
//! can only cause a cache miss.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use etcetera::BaseStrategy;
use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

const COMPILED: &str = "compiled";
const DOWNLOADS: &str = "downloads";
const DIGEST_LENGTH: usize = 32;

/// The user's on-disk cache.
pub struct Cache {
    /// The cache folder, or `None` if there is no safe location and caching is disabled.
    folder: Option<PathBuf>,
}

/// The cache entry for one program's native code.
pub struct CodeSlot<'a> {
    cache: &'a Cache,
    wasm: &'a [u8],
    digest: String,
}

/// Returns the SHA-256 of some bytes, in hexadecimal.
pub fn digest(bytes: &[u8]) -> String {
    let digest = Sha256::digest(bytes);
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Cache {
    /// Opens the user's cache. Caching is disabled if any part of it is inside the checkout.
    pub fn open_outside(checkout: Option<&Path>) -> Self {
        let folder = configured_folder().filter(|folder| {
            is_outside(&folder.join(COMPILED), checkout)
                && is_outside(&folder.join(DOWNLOADS), checkout)
        });
        Self { folder }
    }

    /// Returns the cached download with this digest, if it is present and intact.
    pub fn download(&self, sha256: &str) -> Option<Vec<u8>> {
        let bytes = self.read(DOWNLOADS, sha256)?;
        (digest(&bytes) == sha256).then_some(bytes)
    }

    pub fn store_download(&self, bytes: &[u8]) {
        self.write(DOWNLOADS, &digest(bytes), &[bytes]);
    }

    pub fn slot_for<'a>(&'a self, wasm: &'a [u8]) -> CodeSlot<'a> {
        CodeSlot {
            cache: self,
            wasm,
            digest: digest(wasm),
        }
    }

    fn read(&self, kind: &str, name: &str) -> Option<Vec<u8>> {
        std::fs::read(self.folder.as_ref()?.join(kind).join(name)).ok()
    }

    /// Writes a cache entry. A failure is only logged, since the run does not need the cache.
    fn write(&self, kind: &str, name: &str, parts: &[&[u8]]) {
        let Some(top) = &self.folder else {
            return;
        };
        let folder = top.join(kind);
        if let Err(error) = write_atomically(&folder, name, parts) {
            tracing::debug!("cannot write to the cache in {}: {error}", folder.display());
        }
    }
}

impl CodeSlot<'_> {
    /// Compiles the program, and caches the native code with its digest as a prefix.
    pub fn compile(&self, engine: &Engine) -> Result<Component> {
        tracing::debug!("compiling a component of {} bytes", self.wasm.len());
        let component = Component::from_binary(engine, self.wasm)?;

        if let Ok(code) = component.serialize() {
            let parts = [&Sha256::digest(&code)[..], &code];
            self.cache.write(COMPILED, &self.file_name(engine), &parts);
        }
        Ok(component)
    }

    /// Loads what an earlier run has compiled with the same settings.
    pub fn load(&self, engine: &Engine) -> Option<Component> {
        let bytes = self.cache.read(COMPILED, &self.file_name(engine))?;
        let (digest, code) = bytes.split_at_checked(DIGEST_LENGTH)?;
        if Sha256::digest(code)[..] != *digest {
            return None;
        }

        // SAFETY: `compile` wrote these bytes to the user's own cache, and the digest shows that
        // they are whole.
        unsafe { Component::deserialize(engine, code) }.ok()
    }

    fn file_name(&self, engine: &Engine) -> String {
        // Native code loads only with the Wasmtime version and settings that produced it.
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        format!("{}-{:016x}", self.digest, settings.finish())
    }
}

fn configured_folder() -> Option<PathBuf> {
    let folder = match std::env::var_os("REGRAFT_CACHE_DIR") {
        Some(chosen) if !chosen.is_empty() => PathBuf::from(chosen),
        _ => etcetera::choose_base_strategy()
            .ok()?
            .cache_dir()
            .join("regraft"),
    };
    std::path::absolute(folder).ok()
}

/// Returns whether a folder is outside the checkout, after resolving symlinks in the part of its
/// path that exists.
fn is_outside(folder: &Path, checkout: Option<&Path>) -> bool {
    let Some(existing) = folder
        .ancestors()
        .find_map(|above| dunce::canonicalize(above).ok())
    else {
        return false;
    };
    checkout.is_none_or(|checkout| !existing.starts_with(checkout))
}

fn write_atomically(folder: &Path, name: &str, parts: &[&[u8]]) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    // Create the file in the same folder, since a rename is atomic only within one file system.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    for part in parts {
        file.write_all(part)?;
    }
    file.persist(folder.join(name))?;
    Ok(())
}
