//! Stores the parts of a provider schema that regraft needs.
//!
//! For each *member* of a block (an attribute or a nested block), the schema records whether it is
//! a block, a collection or a scalar, and whether it is sensitive. [`Schema::parse_all`] reads the
//! files given with `--schema`.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Version, provider_name};
use crate::workspace::path;

/// The kind of value that a member of a block has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// A nested block, whose members are at this index of [`Schema::blocks`].
    Block(usize),
    /// A list or a set of objects, which may also be written as blocks. Their members are at this
    /// index of [`Schema::blocks`].
    Objects(usize),
    /// A map of strings.
    TextMap,
    /// Any other collection or object.
    Collection,
    /// A string, a number or a boolean. Also used for a name that is not in the schema.
    Plain,
}

/// The name and the shape of each member of a block. Plain members are left out.
pub type Members = Vec<(String, Shape)>;

/// The schema of one provider.
#[derive(Debug, PartialEq)]
pub struct Schema {
    /// The provider's `namespace/name`.
    pub provider: String,
    /// The first provider release that the schema applies to. `None` for a schema from a file,
    /// which the user has chosen and is trusted to match.
    pub since: Option<Version>,
    /// The members of every block, where equal blocks are listed once. The last entry is the
    /// provider as a whole, with the members `provider`, `resource.TYPE` and `data.TYPE`.
    pub blocks: Vec<Members>,
    /// The sensitive arguments, as `type.path`. Components declare theirs in their description
    /// instead.
    pub sensitive_arguments: Vec<String>,
}

impl Schema {
    /// Parses the output of `terraform providers schema -json` into one schema for each provider.
    pub fn parse_all(text: &str) -> Result<Vec<Self>> {
        let json: Value = serde_json::from_str(text)?;
        let providers = json["provider_schemas"]
            .as_object()
            .context("it has no `provider_schemas`")?;

        let mut schemas = Vec::new();
        for (source, provider) in providers {
            schemas.push(Self::from_json(source, provider));
        }
        Ok(schemas)
    }

    /// Returns the shape of the member at `path`, where the empty path is the provider as a whole.
    /// Returns `None` if a step before the last one is not a block of this schema.
    pub fn shape(&self, path: &[String]) -> Option<Shape> {
        // Start at the last block, which is the provider as a whole.
        let mut shape = Shape::Block(self.blocks.len().checked_sub(1)?);

        for name in path {
            let (Shape::Block(index) | Shape::Objects(index)) = shape else {
                return None;
            };
            let members = self.blocks.get(index)?;
            shape = match members.iter().find(|(member, _)| member == name) {
                Some((_, member_shape)) => *member_shape,
                None => Shape::Plain,
            };
        }
        Some(shape)
    }

    fn from_json(source: &str, json: &Value) -> Self {
        let mut table = BlockTable::default();

        let configuration = &json["provider"]["block"];
        let mut top_level = vec![("provider".to_owned(), table.add_block(configuration))];
        let mut sensitive_arguments = find_sensitive_paths(configuration, path::name(source));

        for (mode, key) in [
            ("resource", "resource_schemas"),
            ("data", "data_source_schemas"),
        ] {
            for (type_name, schema) in sorted_entries(&json[key]) {
                let block = &schema["block"];
                top_level.push((format!("{mode}.{type_name}"), table.add_block(block)));
                sensitive_arguments.extend(find_sensitive_paths(block, type_name));
            }
        }
        table.blocks.push(top_level);

        Self {
            provider: provider_name(source),
            since: None,
            blocks: table.blocks,
            sensitive_arguments,
        }
    }
}

/// Collects the blocks of a schema, and stores equal ones once.
#[derive(Default)]
struct BlockTable {
    blocks: Vec<Members>,
    indexes: HashMap<Members, usize>,
}

impl BlockTable {
    /// Adds a block and its nested blocks to the table, and returns the block's shape.
    fn add_block(&mut self, block: &Value) -> Shape {
        let mut members = Members::new();
        for (name, attribute) in sorted_entries(&block["attributes"]) {
            members.push((name.clone(), self.add_type(&attribute["type"])));
        }
        for (name, nested) in sorted_entries(&block["block_types"]) {
            members.push((name.clone(), self.add_block(&nested["block"])));
        }
        Shape::Block(self.intern(members))
    }

    /// Adds the objects in a type such as `"string"` or `["map", "string"]`, and returns its shape.
    ///
    /// An attribute with nested attributes has no type. It counts as a collection, since it is
    /// never written as a block.
    fn add_type(&mut self, type_json: &Value) -> Shape {
        if matches!(type_json.as_str(), Some("string" | "number" | "bool")) {
            return Shape::Plain;
        }

        // A collection type is `[KIND, ELEMENT]`, as in `["list", ["object", {"size": "number"}]]`.
        // Indexing any other JSON value gives `null`.
        let element = &type_json[1];
        match type_json[0].as_str() {
            Some("map") if element == "string" => Shape::TextMap,
            Some("list" | "set") if element[0] == "object" => {
                let mut members = Members::new();
                for (name, field_type) in sorted_entries(&element[1]) {
                    members.push((name.clone(), self.add_type(field_type)));
                }
                Shape::Objects(self.intern(members))
            }
            _ => Shape::Collection,
        }
    }

    /// Returns the index of a block with these members, and adds one if there is none yet.
    fn intern(&mut self, mut members: Members) -> usize {
        members.retain(|(_, shape)| *shape != Shape::Plain);
        if let Some(index) = self.indexes.get(&members) {
            return *index;
        }

        let index = self.blocks.len();
        self.blocks.push(members.clone());
        self.indexes.insert(members, index);
        index
    }
}

/// Returns the paths of a block's sensitive and write-only members, each prefixed with `prefix`, as
/// in `aws_db_instance.password`.
fn find_sensitive_paths(block: &Value, prefix: &str) -> Vec<String> {
    let attributes = sorted_entries(&block["attributes"]);
    let nested_blocks = sorted_entries(&block["block_types"]);

    let mut paths = Vec::new();
    for (name, member) in attributes.into_iter().chain(nested_blocks) {
        let path = format!("{prefix}.{name}");
        // A nested attribute has its members under `nested_type`, and a nested block under `block`.
        let (nesting_mode, contents) = match member.get("nested_type") {
            Some(nested) => (&nested["nesting_mode"], nested),
            None => (&member["nesting_mode"], &member["block"]),
        };
        let nested_paths = find_sensitive_paths(contents, &path);

        let is_sensitive = member["sensitive"] == true || member["write_only"] == true;
        // A path cannot name the keys of a map, so treat the whole map as sensitive.
        let is_map_with_secrets = nesting_mode == "map" && !nested_paths.is_empty();
        if is_sensitive || is_map_with_secrets {
            paths.push(path);
        } else {
            paths.extend(nested_paths);
        }
    }
    paths
}

/// Returns the entries of a JSON object sorted by key, or an empty map for any other value.
fn sorted_entries(json: &Value) -> BTreeMap<&String, &Value> {
    match json.as_object() {
        Some(object) => object.iter().collect(),
        None => BTreeMap::new(),
    }
}
