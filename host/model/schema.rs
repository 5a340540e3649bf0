//! Which members of a provider's blocks are blocks themselves, and which are collections.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Version, provider_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// The index of its members.
    Block(usize),
    /// A list or set of objects, which may also be written as blocks. The index of their members.
    Objects(usize),
    TextMap,
    Collection,
    /// A string, number or boolean, or no member at all.
    Plain,
}

/// Plain members are left out.
pub type Members = Vec<(String, Shape)>;

#[derive(Debug, PartialEq)]
pub struct Schema {
    /// `namespace/name`.
    pub provider: String,
    /// The first release that it holds for. Absent in a file, which the user vouches for.
    pub since: Option<Version>,
    /// The last one holds `provider`, each `resource.TYPE` and each `data.TYPE`. Equal blocks are listed once.
    pub blocks: Vec<Members>,
    /// As `type.path`. A component lists its own in its description.
    pub sensitive_arguments: Vec<String>,
}

impl Schema {
    /// Reads the output of `terraform providers schema -json`.
    pub fn read(file: &Path) -> Result<Vec<Self>> {
        let read = || -> Result<Vec<Self>> {
            let json: Value = serde_json::from_str(&crate::workspace::json::read(file)?)?;
            let providers = json["provider_schemas"]
                .as_object()
                .context("it has no `provider_schemas`")?;
            Ok(providers
                .iter()
                .map(|(source, schema)| Self::of(source, schema))
                .collect())
        };
        read().with_context(|| {
            format!(
                "Cannot read the schema {}. Write it with `terraform providers schema -json`",
                file.display()
            )
        })
    }

    fn of(source: &str, json: &Value) -> Self {
        let mut table = Table::default();
        let mut top = vec![(
            "provider".to_owned(),
            Shape::Block(table.block(&json["provider"]["block"])),
        )];
        let mut sensitive_arguments = sensitive_in(
            &json["provider"]["block"],
            crate::workspace::path::name(source),
        );
        for (kind, key) in [
            ("resource", "resource_schemas"),
            ("data", "data_source_schemas"),
        ] {
            for (name, schema) in entries(&json[key]) {
                top.push((
                    format!("{kind}.{name}"),
                    Shape::Block(table.block(&schema["block"])),
                ));
                sensitive_arguments.extend(sensitive_in(&schema["block"], name));
            }
        }
        table.blocks.push(top);
        Self {
            provider: provider_name(source),
            since: None,
            blocks: table.blocks,
            sensitive_arguments,
        }
    }

    /// Nothing if a step before the last is not a block of this schema. The empty path is the provider as a whole.
    pub fn shape(&self, path: &[String]) -> Option<Shape> {
        path.iter().try_fold(
            Shape::Block(self.blocks.len().checked_sub(1)?),
            |outer, name| {
                let (Shape::Block(index) | Shape::Objects(index)) = outer else {
                    return None;
                };
                let member = self
                    .blocks
                    .get(index)?
                    .iter()
                    .find(|(member, _)| member == name);
                Some(member.map_or(Shape::Plain, |(_, shape)| *shape))
            },
        )
    }
}

#[derive(Default)]
struct Table {
    blocks: Vec<Members>,
    known: HashMap<Members, usize>,
}

impl Table {
    fn block(&mut self, json: &Value) -> usize {
        let mut members = Members::new();
        for (name, attribute) in entries(&json["attributes"]) {
            members.push((name.clone(), self.attribute(&attribute["type"])));
        }
        for (name, nested) in entries(&json["block_types"]) {
            members.push((name.clone(), Shape::Block(self.block(&nested["block"]))));
        }
        self.add(members)
    }

    /// An attribute with nested attributes has no type, and is never written as a block.
    fn attribute(&mut self, kind: &Value) -> Shape {
        match (kind.as_str(), kind[0].as_str(), &kind[1]) {
            (Some("string" | "number" | "bool"), ..) => Shape::Plain,
            (_, Some("map"), element) if element == "string" => Shape::TextMap,
            (_, Some("list" | "set"), element) if element[0] == "object" => {
                let fields = entries(&element[1]).into_iter();
                let members = fields
                    .map(|(name, kind)| (name.clone(), self.attribute(kind)))
                    .collect();
                Shape::Objects(self.add(members))
            }
            _ => Shape::Collection,
        }
    }

    fn add(&mut self, mut members: Members) -> usize {
        members.retain(|(_, shape)| *shape != Shape::Plain);
        *self.known.entry(members).or_insert_with_key(|members| {
            self.blocks.push(members.clone());
            self.blocks.len() - 1
        })
    }
}

/// The paths, from `prefix` on, of what a block's schema marks as sensitive or write-only.
fn sensitive_in(block: &Value, prefix: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for (name, member) in entries(&block["attributes"])
        .into_iter()
        .chain(entries(&block["block_types"]))
    {
        let path = format!("{prefix}.{name}");
        let (nesting, inner) = match member.get("nested_type") {
            Some(nested) => (&nested["nesting_mode"], nested),
            None => (&member["nesting_mode"], &member["block"]),
        };
        let below = sensitive_in(inner, &path);
        // A path cannot name a map's keys, so it ends at the map.
        if member["sensitive"] == true
            || member["write_only"] == true
            || (nesting == "map" && !below.is_empty())
        {
            paths.push(path);
        } else {
            paths.extend(below);
        }
    }
    paths
}

fn entries(json: &Value) -> BTreeMap<&String, &Value> {
    json.as_object().into_iter().flatten().collect()
}
