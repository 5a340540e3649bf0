//! Parses a compact text form of a provider's schema.
//!
//! A component embeds such a table to tell the host which members of a resource are nested blocks
//! and which are collections.

use crate::{ProviderSchema, SchemaMember, Shape};

impl ProviderSchema {
    /// Parses a table in which each line describes one block and lists its non-scalar members.
    ///
    /// ```text
    /// name{N}   a nested block, whose members are on line N (counted from 0)
    /// name[N]   a list of objects, whose members are on line N
    /// name=     a map of strings
    /// name      any other collection
    /// ```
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
        // The only other marker is `=`.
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
