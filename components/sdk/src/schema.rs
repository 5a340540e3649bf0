//! A provider's schema as a small table.

use crate::{ProviderSchema, SchemaMember, Shape};

impl ProviderSchema {
    /// Reads a table in which each line is a block, and lists the members that are not plain.
    ///
    /// `name{N}` is a block whose members are on line N (from 0), `name[N]` a list of such objects,
    /// `name=` a map of strings, and `name` any other collection.
    pub fn from_table(provider: &str, since: &str, table: &str) -> Self {
        let mut blocks = Vec::new();
        for line in table.lines() {
            blocks.push(line.split_whitespace().map(parse_member).collect());
        }
        Self {
            provider: provider.to_owned(),
            since: since.to_owned(),
            blocks,
        }
    }
}

fn parse_member(word: &str) -> SchemaMember {
    let (name, rest) = word.split_at(word.find(['{', '[', '=']).unwrap_or(word.len()));
    let shape = match rest.chars().next() {
        Some('{') => Shape::Block,
        Some('[') => Shape::Objects,
        Some(_) => Shape::TextMap,
        None => Shape::Collection,
    };
    let line = rest.trim_matches(['{', '}', '[', ']']);
    SchemaMember {
        name: name.to_owned(),
        shape,
        members: line.parse().unwrap_or_default(),
    }
}
