//! Implements the methods of the `directory` resource in `wit/rule.wit`, where each is documented.
//!
//! A rule receives a handle to the directory that it checks. Each method here resolves the handle
//! and delegates to a sibling module.

use wasmtime::Result;
use wasmtime::component::Resource;

use super::arguments::Argument;
use super::convert::convert_all;
use super::expressions::flatten;
use super::module_release::raise_module;
use super::{blocks, estate, files, inventory, lookup, reads, schemas, values, versions};
use crate::model::reads::Read;
use crate::model::{Address, Caller, DirectoryKind, Reference, Version};
use crate::rules::wasm::{Guest, OpenDirectory, Revision, stop};
use crate::rules::wit::catalog::SchemaEntry;
use crate::rules::wit::estate::{Deployment, InstanceList, ModuleCall};
use crate::rules::wit::hcl::{self, Refusal};
use crate::rules::wit::host::{self, HostDirectory};
use crate::rules::wit::model as wire;
use crate::rules::wit::results::Edit;
use crate::rules::wit::syntax::{ExpressionNode, FlatBlock, Location};

type Handle = Resource<host::Directory>;
type FlatExpression = Vec<ExpressionNode>;

impl HostDirectory for Guest {
    fn path(&mut self, handle: Handle) -> Result<String> {
        Ok(self.get(&handle)?.path.to_owned())
    }

    fn kind(&mut self, handle: Handle) -> Result<wire::DirectoryKind> {
        let kind = self.get(&handle)?.code().map(|directory| directory.kind);
        Ok(match kind {
            Some(DirectoryKind::Root) => wire::DirectoryKind::Root,
            Some(DirectoryKind::Child) => wire::DirectoryKind::Child,
            Some(DirectoryKind::Published) => wire::DirectoryKind::Published,
            Some(DirectoryKind::Example) => wire::DirectoryKind::Example,
            Some(DirectoryKind::Fragment) | None => wire::DirectoryKind::Other,
        })
    }

    fn files(&mut self, handle: Handle) -> Result<Vec<wire::File>> {
        Ok(files::list(&self.get(&handle)?))
    }

    fn text(&mut self, handle: Handle, path: String) -> Result<Option<String>> {
        Ok(self.get(&handle)?.text(&path).map(str::to_owned))
    }

    fn files_with(&mut self, handle: Handle, texts: Vec<String>) -> Result<Vec<String>> {
        self.query_limits().check_search(&texts).map_err(stop)?;
        files::containing_any(&self.get(&handle)?, &texts).map_err(|error| stop(error.to_string()))
    }

    fn outline(&mut self, handle: Handle, path: String) -> Result<Option<FlatExpression>> {
        Ok(files::outline(&self.get(&handle)?, &path))
    }

    fn expression(&mut self, handle: Handle, at: Location) -> Result<Option<FlatExpression>> {
        Ok(files::expression(&self.get(&handle)?, &(&at).into()))
    }

    fn generated_file(&mut self, handle: Handle) -> Result<Option<(String, u32)>> {
        let open = self.get(&handle)?;
        let Some(source) = open.code().and_then(|code| code.module.migrations_file()) else {
            return Ok(None);
        };
        let days = open.model.facts.ages.get(&source.path).copied();
        Ok(Some((source.path.clone(), days.unwrap_or(0))))
    }

    fn blocks(
        &mut self,
        handle: Handle,
        kinds: Vec<String>,
        provider: Option<String>,
    ) -> Result<Vec<FlatBlock>> {
        Ok(blocks::find(
            &self.get(&handle)?,
            &kinds,
            provider.as_deref(),
        ))
    }

    fn overrides(&mut self, handle: Handle) -> Result<Vec<FlatBlock>> {
        Ok(blocks::overrides(&self.get(&handle)?))
    }

    fn schema(
        &mut self,
        handle: Handle,
        provider: String,
        path: Vec<String>,
    ) -> Result<Option<SchemaEntry>> {
        Ok(schemas::look_up(&self.get(&handle)?, &provider, &path))
    }

    fn resolve(&mut self, handle: Handle, mut source: String) -> Result<Vec<FlatExpression>> {
        self.blank_if_too_long(&mut source);
        let values = values::resolve(&self.get(&handle)?, &source);
        Ok(values.iter().map(flatten).collect())
    }

    fn evaluate(
        &mut self,
        handle: Handle,
        within: wire::Address,
        mut sources: Vec<String>,
    ) -> Result<Vec<FlatExpression>> {
        self.query_limits()
            .check_expressions(&sources)
            .map_err(stop)?;
        for source in &mut sources {
            self.blank_if_too_long(source);
        }
        let values = lookup::evaluate(&self.get(&handle)?, &within, &sources);
        Ok(values.iter().map(flatten).collect())
    }

    fn lookup(&mut self, handle: Handle, at: wire::Address) -> Result<wire::Lookup> {
        Ok(lookup::lookup(&self.get(&handle)?, &at))
    }

    fn inventory(&mut self, handle: Handle) -> Result<wire::Inventory> {
        Ok(inventory::inventory(&self.get(&handle)?))
    }

    fn references(&mut self, handle: Handle) -> Result<Vec<wire::Reference>> {
        let Some(directory) = self.get(&handle)?.code() else {
            return Ok(Vec::new());
        };
        Ok(convert_all(&directory.module.references().all))
    }

    fn reads(&mut self, handle: Handle, address: String) -> Result<Vec<hcl::Read>> {
        Ok(convert_all(self.find_reads(&handle, &address)?))
    }

    fn rename_argument(
        &mut self,
        handle: Handle,
        address: String,
        path: String,
        new_name: String,
    ) -> Result<Result<Vec<Edit>, Refusal>> {
        let reads = self.find_reads(&handle, &address)?;
        let argument = Argument {
            open: &self.get(&handle)?,
            limits: self.query_limits(),
            address: &address,
            path: &path,
        };
        Ok(argument.rename(&new_name, &reads).map_err(Into::into))
    }

    fn set_argument(
        &mut self,
        handle: Handle,
        address: String,
        path: String,
        value: String,
    ) -> Result<Result<Vec<Edit>, Refusal>> {
        let argument = Argument {
            open: &self.get(&handle)?,
            limits: self.query_limits(),
            address: &address,
            path: &path,
        };
        Ok(argument.set(&value).map_err(Into::into))
    }

    fn provider(&mut self, handle: Handle, source: String) -> Result<wire::ProviderUse> {
        Ok(versions::provider_use(&self.get(&handle)?, &source))
    }

    fn engines(&mut self, handle: Handle) -> Result<Vec<wire::EngineBound>> {
        Ok(versions::engine_bounds(&self.get(&handle)?))
    }

    fn deployments(&mut self, handle: Handle) -> Result<Vec<Deployment>> {
        Ok(estate::deployments(&self.get(&handle)?))
    }

    fn instances(&mut self, handle: Handle, id: String, address: String) -> Result<InstanceList> {
        Ok(estate::instances(&self.get(&handle)?, &id, &address))
    }

    fn module_calls(&mut self, handle: Handle) -> Result<Vec<ModuleCall>> {
        Ok(estate::module_calls(&self.get(&handle)?))
    }

    fn raise_module(
        &mut self,
        handle: Handle,
        name: String,
        release: wire::Version,
    ) -> Result<Result<Vec<Edit>, Refusal>> {
        let release = Version(release.major, release.minor, release.patch);
        let edits = raise_module(&self.get(&handle)?, self.query_limits(), &name, release);
        Ok(edits.map_err(Into::into))
    }

    fn in_state(&mut self, handle: Handle, at: wire::Address) -> Result<Option<bool>> {
        let open = self.get(&handle)?;
        let Some(states) = open.model.facts.states.get(open.path) else {
            return Ok(None);
        };
        let address = Address::from(&at);
        Ok(Some(states.iter().any(|state| state.contains(&address))))
    }

    fn callers(&mut self, handle: Handle) -> Result<Vec<(Handle, String)>> {
        let open = self.get(&handle)?;
        let revision = open.revision;
        let callers = open.code().map(|directory| directory.callers.clone());

        let mut opened = Vec::new();
        for Caller { path: caller, call } in callers.unwrap_or_default() {
            opened.push((self.open(revision, &caller), call));
        }
        Ok(opened)
    }

    fn called(&mut self, handle: Handle, name: String) -> Result<Option<Handle>> {
        let open = self.get(&handle)?;
        let Some(called) = open.code().and_then(|code| open.model.callee(code, &name)) else {
            return Ok(None);
        };
        let (revision, path) = (open.revision, called.path().to_owned());
        Ok(Some(self.open(revision, &path)))
    }

    fn calls_installed_module(&mut self, handle: Handle) -> Result<bool> {
        let open = self.get(&handle)?;
        let Some(directory) = open.code() else {
            return Ok(false);
        };
        let reachable_modules = open.model.with_callees(directory);
        Ok(reachable_modules.iter().any(|called| called.is_installed()))
    }

    fn changed_from(&mut self, handle: Handle) -> Result<Option<Handle>> {
        let path = path_in_base_if_changed(&self.get(&handle)?);
        Ok(path.map(|path| self.open(Revision::Base, &path)))
    }

    fn drop(&mut self, _: Handle) -> Result<()> {
        Ok(())
    }
}

impl Guest {
    /// Clears an expression that exceeds the size limit, so that it evaluates to `unknown`.
    fn blank_if_too_long(&self, source: &mut String) {
        if !self.query_limits().is_within_expression_limit(source) {
            source.clear();
        }
    }

    /// Finds the expressions that read `address`, and records which directories were searched.
    fn find_reads(&mut self, handle: &Handle, address: &str) -> Result<Vec<Read>> {
        let reads = reads::find(&self.get(handle)?, address);
        self.consulted.extend(reads.visited);
        Ok(reads.all)
    }
}

/// Returns the path that a directory has in the base, if it or anything that it calls has changed.
fn path_in_base_if_changed(open: &OpenDirectory) -> Option<String> {
    let base = open.base()?;
    if let Some(repository_files) = open.repository_files() {
        // A repository-wide component has only one directory, which is `.`.
        let has_changed = repository_files.differs(&open.model.tree, &base.tree);
        return has_changed.then(|| ".".to_owned());
    }

    // Skip directories that were not fully read, since an unread file would look like a deletion.
    let directory = open.code()?;
    if !open.model.differs_from_base(directory, base) || !open.model.is_fully_read(directory) {
        return None;
    }
    Some(
        open.model
            .counterpart_in_base(directory, base)?
            .path()
            .to_owned(),
    )
}

impl From<&Reference> for wire::Reference {
    fn from(reference: &Reference) -> Self {
        Self {
            target: reference.target.clone(),
            members: reference.members.clone(),
            location: (&reference.place).into(),
            holder: reference.holder.clone(),
        }
    }
}
