//! Keeps downloads and compiled components between runs. The latter are native code, so they must never come from the checkout.
//!
//! An entry is checked against a digest when it is read, and put in place by a rename. So neither damage nor a
//! parallel run can cost more than time.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

const COMPILED: &str = "compiled";
const DOWNLOADS: &str = "downloads";

/// Holds nothing if there is no safe place.
pub struct Cache(Option<PathBuf>);

impl Cache {
    pub fn outside(checkout: Option<&Path>) -> Self {
        let chosen = std::env::var_os("REGRAFT_CACHE_DIR")
            .filter(|it| !it.is_empty())
            .map(PathBuf::from);
        let folder = chosen.or_else(|| {
            Some(
                etcetera::choose_base_strategy()
                    .ok()?
                    .cache_dir()
                    .join("regraft"),
            )
        });
        let is_outside = |folder: &Path| {
            let existing = folder
                .ancestors()
                .find_map(|above| dunce::canonicalize(above).ok());
            existing.is_some_and(|existing| {
                checkout.is_none_or(|checkout| !existing.starts_with(checkout))
            })
        };
        let folder = folder.and_then(|folder| std::path::absolute(folder).ok());
        Self(folder.filter(|folder| {
            [COMPILED, DOWNLOADS]
                .iter()
                .all(|kind| is_outside(&folder.join(kind)))
        }))
    }

    pub fn download(&self, sha256: &str) -> Option<Vec<u8>> {
        self.read(DOWNLOADS, sha256)
            .filter(|bytes| digest(bytes) == sha256)
    }

    pub fn keep_download(&self, bytes: &[u8]) {
        self.write(DOWNLOADS, &digest(bytes), &[bytes]);
    }

    pub fn entry<'a>(&'a self, wasm: &'a [u8]) -> Entry<'a> {
        Entry {
            cache: self,
            wasm,
            digest: digest(wasm),
        }
    }

    fn read(&self, kind: &str, name: &str) -> Option<Vec<u8>> {
        std::fs::read(self.0.as_ref()?.join(kind).join(name)).ok()
    }

    fn write(&self, kind: &str, name: &str, parts: &[&[u8]]) {
        let Some(folder) = self.0.as_ref().map(|top| top.join(kind)) else {
            return;
        };
        let write = || -> anyhow::Result<()> {
            std::fs::create_dir_all(&folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            parts.iter().try_for_each(|part| file.write_all(part))?;
            file.persist(folder.join(name))?;
            Ok(())
        };
        if let Err(error) = write() {
            tracing::debug!("cannot write to the cache in {}: {error}", folder.display());
        }
    }
}

/// The place of one component's native code.
pub struct Entry<'a> {
    cache: &'a Cache,
    wasm: &'a [u8],
    digest: String,
}

impl Entry<'_> {
    pub fn compile(&self, engine: &Engine) -> anyhow::Result<Component> {
        tracing::debug!("compiling a component of {} bytes", self.wasm.len());
        let component = Component::from_binary(engine, self.wasm)?;
        if let Ok(code) = component.serialize() {
            self.cache.write(
                COMPILED,
                &self.name(engine),
                &[&Sha256::digest(&code), &code],
            );
        }
        Ok(component)
    }

    pub fn compiled(&self, engine: &Engine) -> Option<Component> {
        let bytes = self.cache.read(COMPILED, &self.name(engine))?;
        let (_, code) = bytes
            .split_at_checked(32)
            .filter(|(digest, code)| Sha256::digest(code)[..] == **digest)?;
        // SAFETY: `compile` wrote these bytes to the user's own cache, and the digest shows that they are whole.
        unsafe { Component::deserialize(engine, code) }.ok()
    }

    fn name(&self, engine: &Engine) -> String {
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        format!("{}-{:016x}", self.digest, settings.finish())
    }
}

/// SHA-256, in hexadecimal.
pub fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
