//! Implements `regraft state rewrite`, which changes resource types in a pulled state.
//!
//! The resources to change are those with a *stub*: a generated resource with `count = 0` that
//! keeps the old type declared. Their types and schema versions, the dependencies on them and the
//! state's serial are replaced directly in the JSON text. The state is never re-serialized, so
//! numbers and unknown fields are preserved byte for byte. For example:
//!
//! ```text
//! before: {"serial": 7, "resources": [{"type": "kubernetes_secret", "name": "a", ...}]}
//! after:  {"serial": 8, "resources": [{"type": "kubernetes_secret_v1", "name": "a", ...}]}
//! ```

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Stub, find_stubs};
use crate::model::{Address, Directory, Model, State};
use crate::rules::Catalog;

/// A state after the rewrite.
pub struct Rewritten {
    pub text: String,
    pub retyped: BTreeSet<Retyped>,
    /// The addresses of the stubs whose resource is not in the state under either type.
    pub unmatched: Vec<String>,
}

/// A resource whose type was changed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Retyped {
    pub old_address: String,
    pub new_type: String,
}

/// Changes the type of each resource in the state `text` that has a stub in `root` or its modules.
///
/// A state that has already been rewritten is returned unchanged.
pub fn rewrite(
    text: &str,
    model: &Model,
    root: &Directory,
    catalog: &Catalog,
) -> Result<Rewritten> {
    let state: RawState = State::read_as(text)?;
    let stubs = find_stubs(model, root);
    ensure!(
        !stubs.is_empty(),
        "{} has no stubs; run `regraft fix --unsafe --set terraform.route=state` first, \
         or name the root with --root",
        root.display_name()
    );

    let mut rewriter = Rewriter::new(&state, &stubs, catalog);
    for resource in state.managed_resources() {
        rewriter.retype(resource)?;
    }

    let state_addresses: HashSet<String> = rewriter
        .addresses
        .iter()
        .map(|address| without_instance_keys(address))
        .collect();
    ensure_no_pending_move(model, root, &stubs, &state_addresses)?;

    // Some stubs may match nothing, as for a resource with `count = 0`. If none matches, this is
    // probably another root's state.
    let unmatched = find_unmatched_stubs(&stubs, &state_addresses);
    ensure!(
        unmatched.len() < stubs.len(),
        "it holds none of the resources that {} has stubs for; check that it is that root's state",
        root.display_name()
    );

    if !rewriter.retyped.is_empty() {
        rewriter.update_dependencies()?;
        rewriter.increment_serial()?;
    }
    Ok(Rewritten {
        text: apply_edits(text, rewriter.edits),
        retyped: rewriter.retyped,
        unmatched,
    })
}

/// Atomically creates a file that only its owner can read. Fails if the file already exists.
pub(crate) fn write_private(file: &Path, text: &str) -> Result<()> {
    // Unlike `exists`, `symlink_metadata` also detects a dangling link.
    ensure!(
        file.symlink_metadata().is_err(),
        "it exists, and a state is never written over; name a new file"
    );

    // The parent of a bare name such as `out.json` is the empty path.
    let folder = match file.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    };
    // On Unix, `NamedTempFile` creates the file with mode 0600, which the rename preserves.
    let mut temp_file = tempfile::NamedTempFile::new_in(folder)
        .context("check that its folder exists and can be written")?;
    temp_file.write_all(text.as_bytes())?;
    temp_file.as_file().sync_all()?;
    temp_file.persist_noclobber(file)?;
    Ok(())
}

/// The parts of a state that a rewrite reads. Each `RawValue` is a slice of the state's text.
#[derive(Deserialize)]
struct RawState<'t> {
    #[serde(borrow)]
    serial: &'t RawValue,
    #[serde(default)]
    resources: Vec<RawResource<'t>>,
}

#[derive(Deserialize)]
struct RawResource<'t> {
    module: Option<String>,
    mode: String,
    #[serde(borrow)]
    r#type: &'t RawValue,
    name: String,
    #[serde(default)]
    instances: Vec<RawInstance<'t>>,
}

#[derive(Deserialize)]
struct RawInstance<'t> {
    #[serde(borrow)]
    schema_version: Option<&'t RawValue>,
    dependencies: Option<Vec<&'t RawValue>>,
}

impl<'t> RawState<'t> {
    fn managed_resources(&self) -> impl Iterator<Item = &RawResource<'t>> {
        self.resources
            .iter()
            .filter(|resource| resource.mode == "managed")
    }
}

impl RawResource<'_> {
    fn type_name(&self) -> &str {
        // A `RawValue` is JSON text, so a string still has its quotes.
        self.r#type.get().trim_matches('"')
    }

    fn address(&self) -> String {
        self.address_with_type(self.type_name())
    }

    fn address_with_type(&self, resource_type: &str) -> String {
        match &self.module {
            Some(module) => format!("{module}.{resource_type}.{}", self.name),
            None => format!("{resource_type}.{}", self.name),
        }
    }
}

/// The replacement of one JSON value in the state's text.
struct ValueEdit<'a> {
    old: &'a RawValue,
    new: String,
}

/// Collects the edits to one state.
struct Rewriter<'a> {
    state: &'a RawState<'a>,
    catalog: &'a Catalog,
    /// Maps each stub's address, without instance keys, to its new type.
    new_types: HashMap<String, &'a str>,
    /// The addresses of the state's managed resources, with the keys of their modules.
    addresses: HashSet<String>,
    edits: Vec<ValueEdit<'a>>,
    retyped: BTreeSet<Retyped>,
}

impl<'a> Rewriter<'a> {
    fn new(state: &'a RawState<'a>, stubs: &[Stub<'a>], catalog: &'a Catalog) -> Self {
        let mut new_types = HashMap::new();
        for stub in stubs {
            new_types.insert(stub.address.keyless(), stub.new_type);
        }

        Self {
            state,
            catalog,
            new_types,
            addresses: state
                .managed_resources()
                .map(RawResource::address)
                .collect(),
            edits: Vec::new(),
            retyped: BTreeSet::new(),
        }
    }

    /// Changes a resource's type and schema version, if it has a stub.
    fn retype(&mut self, resource: &RawResource<'a>) -> Result<()> {
        let old_address = resource.address();
        let Some(&new_type) = self.new_types.get(&without_instance_keys(&old_address)) else {
            return Ok(());
        };

        let new_address = resource.address_with_type(new_type);
        ensure!(
            !self.addresses.contains(&new_address),
            "it holds both {old_address} and {new_address}; take one out with `state rm`"
        );

        let old_type = resource.type_name();
        let Some(((old_version, new_version), _)) =
            self.catalog.schema_versions(old_type, new_type)
        else {
            bail!(
                "no loaded rule says that `{old_type}` and `{new_type}` have one shape; \
                 load it with --rule"
            );
        };

        // Update the schema version only if the types differ in it. Types with the same version
        // share their state upgraders, so an instance can then keep even an older version.
        if old_version != new_version {
            for instance in &resource.instances {
                let Some(version) = instance.schema_version else {
                    continue;
                };
                ensure!(
                    version.get() == old_version.to_string(),
                    "{old_address} is not at schema version {old_version}; \
                     run `apply -refresh-only` on the old code first"
                );
                self.replace(version, new_version.to_string());
            }
        }

        self.replace(resource.r#type, format!("\"{new_type}\""));
        self.retyped.insert(Retyped {
            old_address,
            new_type: new_type.to_owned(),
        });
        Ok(())
    }

    /// Updates each `dependencies` entry that refers to a stub's address to use the new type.
    fn update_dependencies(&mut self) -> Result<()> {
        for resource in &self.state.resources {
            for instance in &resource.instances {
                for dependency in instance.dependencies.as_deref().unwrap_or_default() {
                    if let Some(new) = self.retyped_dependency(dependency) {
                        self.replace(dependency, serde_json::to_string(&new.to_string())?);
                    }
                }
            }
        }
        Ok(())
    }

    fn retyped_dependency(&self, dependency: &RawValue) -> Option<Address> {
        let text: String = serde_json::from_str(dependency.get()).ok()?;
        // A state lists dependencies as addresses, such as `module.app.kubernetes_secret.a`.
        let old = Address::parse(&text)?;
        let new_type = self.new_types.get(&old.keyless())?;
        Some(old.with_type(new_type))
    }

    /// Increments the serial, so that `state push` accepts the result as the newer state.
    fn increment_serial(&mut self) -> Result<()> {
        let serial: Option<u64> = self.state.serial.get().parse().ok();
        let next = serial
            .and_then(|serial| serial.checked_add(1))
            .context("it has an unknown format: its serial is not a whole number")?;
        self.replace(self.state.serial, next.to_string());
        Ok(())
    }

    fn replace(&mut self, old: &'a RawValue, new: String) {
        self.edits.push(ValueEdit { old, new });
    }
}

/// Fails if a stub's resource is still at an earlier address in the state, because a `moved` block
/// has not been applied yet.
fn ensure_no_pending_move(
    model: &Model,
    root: &Directory,
    stubs: &[Stub],
    state_addresses: &HashSet<String>,
) -> Result<()> {
    for stub in stubs {
        for previous in model.former_addresses(root, &stub.address) {
            ensure!(
                !state_addresses.contains(&previous.keyless()),
                "it holds {previous}, which a `moved` block has yet to rename; \
                 apply the old code first"
            );
        }
    }
    Ok(())
}

/// Returns the addresses of the stubs whose resource is not in the state under either type.
fn find_unmatched_stubs(stubs: &[Stub], state_addresses: &HashSet<String>) -> Vec<String> {
    let mut unmatched = Vec::new();
    for stub in stubs {
        let old = stub.address.keyless();
        let new = stub.address.with_type(stub.new_type).keyless();
        if !state_addresses.contains(&old) && !state_addresses.contains(&new) {
            unmatched.push(old);
        }
    }
    unmatched
}

/// Strips the instance keys from an address. Returns an empty string if it does not parse.
fn without_instance_keys(address: &str) -> String {
    match Address::parse(address) {
        Some(address) => address.keyless(),
        None => String::new(),
    }
}

/// Applies the edits to `text`. Each edit's old value must be a slice of `text`.
fn apply_edits(text: &str, mut edits: Vec<ValueEdit>) -> String {
    edits.sort_by_key(|edit| offset_in(text, edit.old));

    let mut result = String::with_capacity(text.len());
    let mut copied_to = 0;
    for edit in edits {
        let start = offset_in(text, edit.old);
        result += &text[copied_to..start];
        result += &edit.new;
        copied_to = start + edit.old.get().len();
    }
    result + &text[copied_to..]
}

/// Returns the byte offset of `value` in `text`, from which it must be borrowed.
fn offset_in(text: &str, value: &RawValue) -> usize {
    value.get().as_ptr().addr() - text.as_ptr().addr()
}
