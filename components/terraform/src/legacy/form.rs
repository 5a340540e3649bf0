//! Decides whether an entry with braces must become a block (`a {}`) or a map (`a = {}`).
//!
//! Terraform 0.11 accepted either syntax for both, so the source text does not show which is
//! correct. The *form* of an entry is determined from the language's own blocks first, and then
//! from the provider's schema. `Module` records it for every block and argument.

use regraft_sdk::{Directory, ExpressionKind, Shape};

use super::key_value::{KeyValue, entries};
use super::source::{SourceFile, is_identifier};

/// How an entry must be written in the current language.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Block,
    /// An argument, written with `=`.
    Value,
    /// An argument that is a map of strings.
    TextMap,
    /// A map, recognized by a key that is not a valid argument name, such as `"a.b"`.
    MapByItsKeys,
    /// The existing syntax is kept, because both are valid or nothing shows it to be wrong.
    AsWritten,
    /// The form depends on a provider schema that is not available.
    Unknown,
}

/// The enclosing blocks of an entry, and the other context needed to determine its form.
pub struct Surroundings<'a> {
    pub directory: &'a Directory,
    pub source: &'a SourceFile,
    /// Whether the directory was written for 0.11.
    pub is_legacy: bool,
    pub top_level: KeyValue<'a>,
    /// The kinds of the blocks between the top-level block and the entry.
    pub path: &'a [&'a str],
}

/// Returns the form of a top-level entry.
pub fn top_level_form(entry: KeyValue) -> Form {
    match entry.name {
        // 0.11 also accepted `locals = { ... }` and `terraform = { ... }`.
        "terraform" | "locals" => Form::Block,
        _ => Form::AsWritten,
    }
}

/// Returns the form of an entry inside a top-level block.
pub fn nested_form(surroundings: &Surroundings, entry: KeyValue) -> Form {
    match form_in_language(surroundings.top_level, surroundings.path, entry) {
        Some(form) => form,
        None => form_in_schema(surroundings, entry),
    }
}

/// Returns the form of an entry that Terraform itself defines, such as `lifecycle`. Returns `None`
/// if the form depends on the provider.
fn form_in_language(top_level: KeyValue, path: &[&str], entry: KeyValue) -> Option<Form> {
    let is_resource = matches!(top_level.name, "resource" | "data");
    let resource_type = top_level.label(0);

    // Match on the top-level block's kind, the blocks nested in it, and the entry's name.
    Some(match (top_level.name, path, entry.name) {
        (_, _, "dynamic") if !entry.labels().is_empty() => Form::AsWritten,
        ("variable", [], "default") | ("output", [], "value") | ("locals", [], _) => Form::Value,
        // `_` is the escaping block, which holds arguments that are named like meta-arguments.
        ("module", [], "lifecycle" | "_") => Form::AsWritten,
        ("module", [], _) => Form::Value,
        ("terraform", [], "required_providers") => Form::Block,
        ("terraform", ["backend"], "workspaces") => Form::Block,
        (_, [], "lifecycle" | "connection") if is_resource => Form::Block,
        (_, ["provisioner"], "connection") if is_resource => Form::Block,
        ("resource", ["provisioner"], "environment") => Form::TextMap,
        (_, [], "count" | "for_each" | "depends_on" | "provider" | "provisioner" | "_") => {
            Form::AsWritten
        }
        (_, ["lifecycle" | "connection" | "provisioner" | "_", ..], _) => Form::AsWritten,
        // The entries of a `dynamic` block, such as `for_each` and `content`, are not in the
        // schema.
        (_, [.., "dynamic"], _) => Form::AsWritten,
        ("data", [], "config" | "defaults") if resource_type == "terraform_remote_state" => {
            Form::Value
        }
        // Types such as `terraform_data` are built in, and need no provider schema.
        _ if resource_type.starts_with("terraform_") => Form::AsWritten,
        _ => return None,
    })
}

/// Returns the form of an entry according to its provider's schema. Without a schema, the entry's
/// keys may still show that it is a map.
fn form_in_schema(surroundings: &Surroundings, entry: KeyValue) -> Form {
    let source = surroundings.source;
    let Some(provider) = surroundings.top_level.provider(source) else {
        return Form::AsWritten;
    };
    let path = schema_path(surroundings, entry);
    let schema = surroundings.directory.schema(provider, &path);

    let has_bodies = !entry.bodies(source).is_empty();
    let is_one_object = entry.value.kind == ExpressionKind::Object;
    match schema.map(|entry_schema| entry_schema.shape) {
        Some(Shape::Block) => Form::Block,
        // Prefer block syntax for a list of objects. As an argument, the value would have to be a
        // list in which every object sets every attribute.
        Some(Shape::Objects) if has_bodies && (surroundings.is_legacy || is_one_object) => {
            Form::Block
        }
        Some(Shape::Objects) => Form::AsWritten,
        Some(Shape::TextMap | Shape::Collection)
            if entry.is_block() && has_map_keys(source, entry) =>
        {
            Form::MapByItsKeys
        }
        Some(Shape::TextMap) => Form::TextMap,
        Some(Shape::Collection) => Form::Value,
        Some(Shape::Plain) | None if has_map_keys(source, entry) => Form::MapByItsKeys,
        // Without a schema, only a value in braces is ambiguous.
        None if has_bodies => Form::Unknown,
        Some(Shape::Plain) | None => Form::AsWritten,
    }
}

/// Returns the path of an entry in its provider's schema, such as
/// `["resource.aws_instance", "tags"]`.
fn schema_path(surroundings: &Surroundings, entry: KeyValue) -> Vec<String> {
    let block = surroundings.top_level;
    let mut path = match block.name {
        "provider" => vec!["provider".to_owned()],
        kind => vec![format!("{kind}.{}", block.label(0))],
    };
    for &kind in surroundings.path {
        path.push(kind.to_owned());
    }
    path.push(entry.name.to_owned());
    path
}

/// Returns whether the value has a key that could not be the name of an argument.
fn has_map_keys(source: &SourceFile, entry: KeyValue) -> bool {
    entries(source, entry.value).any(|nested_entry| !is_identifier(nested_entry.name))
}
