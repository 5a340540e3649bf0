//! Finds a provider's schema, in the files of `--schema` or in a component.

use anyhow::{Context, Result};

use super::wit::catalog::{ProviderSchema, SchemaEntry, Shape as Wire};
use super::{Catalog, wit};
use crate::model::schema::{Schema, Shape};
use crate::model::{Directory, Model, Version, provider_name};
use crate::workspace::path;

pub fn described(schema: &ProviderSchema) -> Result<Schema> {
    let shape = |member: &wit::catalog::SchemaMember| match member.shape {
        Wire::Block => Shape::Block(member.members as usize),
        Wire::Objects => Shape::Objects(member.members as usize),
        Wire::TextMap => Shape::TextMap,
        Wire::Collection => Shape::Collection,
        Wire::Plain => Shape::Plain,
    };
    let since = Version::parse(&schema.since).with_context(|| {
        format!(
            "`{}`, in its schema of `{}`, is not a version",
            schema.since, schema.provider
        )
    })?;
    let blocks = schema.blocks.iter().map(|members| {
        members
            .iter()
            .map(|it| (it.name.clone(), shape(it)))
            .collect()
    });
    Ok(Schema {
        provider: provider_name(&schema.provider),
        since: Some(since),
        blocks: blocks.collect(),
        sensitive_arguments: Vec::new(),
    })
}

pub fn look_up(
    model: &Model,
    catalog: &Catalog,
    directory: &Directory,
    local_name: &str,
    steps: &[String],
) -> Option<SchemaEntry> {
    let provider = directory.module.provider_named(local_name);
    let given = || model.facts.schemas.iter();
    // Code from before provider sources has only the short name.
    let sourceless = directory
        .module
        .required_providers()
        .all(|(_, it)| it.name != local_name || it.value.field("source").is_none());
    let holds = |schema: &&Schema| {
        let reached = |top: &&Directory| {
            schema.since.is_none_or(|since| {
                model
                    .provider_versions(top, &provider)
                    .in_use()
                    .reaches(since)
            })
        };
        schema.provider == provider && model.entry_points(directory).iter().all(reached)
    };
    let schema = given()
        .find(|schema| schema.provider == provider)
        .or_else(|| given().find(|schema| sourceless && path::name(&schema.provider) == local_name))
        .or_else(|| catalog.schemas.iter().find(holds))?;
    let shape = match schema.shape(steps)? {
        Shape::Block(_) => Wire::Block,
        Shape::Objects(_) => Wire::Objects,
        Shape::TextMap => Wire::TextMap,
        Shape::Collection => Wire::Collection,
        Shape::Plain => Wire::Plain,
    };
    Some(SchemaEntry {
        provider: schema.provider.clone(),
        shape,
    })
}
