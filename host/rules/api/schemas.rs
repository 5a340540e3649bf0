//! Implements the `schema` function, which looks up an argument or block in a provider's schema.
//!
//! Schemas come from the files passed with `--schema`, or are bundled in a component.

use anyhow::{Context, Result};

use crate::model::schema::{Schema, Shape};
use crate::model::{Directory, Model, Version, provider_name};
use crate::rules::wasm::OpenDirectory;
use crate::rules::wit::catalog::{self as wire, ProviderSchema, SchemaEntry, SchemaMember};
use crate::workspace::path;

/// Reads a schema that a component describes.
pub fn described_schema(schema: &ProviderSchema) -> Result<Schema> {
    let ProviderSchema {
        provider, since, ..
    } = schema;
    let since = Version::parse(since)
        .with_context(|| format!("`{since}`, in its schema of `{provider}`, is not a version"))?;

    let mut blocks = Vec::new();
    for members in &schema.blocks {
        blocks.push(members.iter().map(named_shape).collect());
    }
    Ok(Schema {
        provider: provider_name(provider),
        since: Some(since),
        blocks,
        sensitive_arguments: Vec::new(),
    })
}

/// Looks up a path in the schema of the provider with this local name.
pub(super) fn look_up(
    open: &OpenDirectory,
    local_name: &str,
    steps: &[String],
) -> Option<SchemaEntry> {
    let schema = find_schema(open, open.code()?, local_name)?;
    let shape = match schema.shape(steps)? {
        Shape::Block(_) => wire::Shape::Block,
        Shape::Objects(_) => wire::Shape::Objects,
        Shape::TextMap => wire::Shape::TextMap,
        Shape::Collection => wire::Shape::Collection,
        Shape::Plain => wire::Shape::Plain,
    };
    let provider = schema.provider.clone();
    Some(SchemaEntry { provider, shape })
}

/// Finds a provider's schema, preferring one from `--schema` over one bundled in a component.
fn find_schema<'g>(
    open: &OpenDirectory<'g>,
    directory: &Directory,
    local_name: &str,
) -> Option<&'g Schema> {
    let provider = directory.module.provider_named(local_name);
    let user_schemas = &open.model.facts.schemas;
    if let Some(schema) = user_schemas
        .iter()
        .find(|schema| schema.provider == provider)
    {
        return Some(schema);
    }

    // Fall back to the short name for old code that declares no provider `source`.
    if !has_source(directory, local_name)
        && let Some(schema) = user_schemas
            .iter()
            .find(|schema| path::name(&schema.provider) == local_name)
    {
        return Some(schema);
    }

    open.view
        .catalog
        .schemas
        .iter()
        .find(|schema| schema.provider == provider && applies(schema, open.model, directory))
}

fn has_source(directory: &Directory, local_name: &str) -> bool {
    directory
        .module
        .required_providers()
        .any(|(_, entry)| entry.name == local_name && entry.value.field("source").is_some())
}

/// Returns whether every root that reaches the directory may use a release that has this schema.
fn applies(schema: &Schema, model: &Model, directory: &Directory) -> bool {
    let Some(since) = schema.since else {
        return true;
    };
    model.entry_points(directory).into_iter().all(|root| {
        model
            .provider_versions(root, &schema.provider)
            .in_use()
            .has_upper_bound_above(since)
    })
}

fn named_shape(member: &SchemaMember) -> (String, Shape) {
    let shape = match member.shape {
        // `members` is an index into the schema's `blocks`, not a count.
        wire::Shape::Block => Shape::Block(member.members as usize),
        wire::Shape::Objects => Shape::Objects(member.members as usize),
        wire::Shape::TextMap => Shape::TextMap,
        wire::Shape::Collection => Shape::Collection,
        wire::Shape::Plain => Shape::Plain,
    };
    (member.name.clone(), shape)
}
