//! Updates that a provider's release plans by itself, and after which the object acts as before.

use serde::Deserialize;
use serde_json::Value;

use super::Catalog;
use crate::model::{Version, provider_name};

/// A row of the table `same-effects`.
pub struct SameEffect<'c> {
    /// Dotted, and without indexes.
    pub path: &'c str,
    /// `namespace/name`.
    pub provider: String,
    /// The first release that plans the update.
    pub changed: Version,
    pub values: EffectValues,
}

#[derive(Deserialize)]
pub struct EffectValues {
    pub from: Value,
    pub to: Value,
    /// Neighbours of the path that must be set.
    pub with: Vec<String>,
    /// Neighbours of the path that must be unset.
    pub without: Vec<String>,
}

impl Catalog {
    /// Lists those of a resource type.
    pub fn same_effects<'c>(&'c self, kind: &'c str) -> impl Iterator<Item = SameEffect<'c>> {
        self.trusted_rows("same-effects", kind)
            .filter_map(parse_row)
    }
}

fn parse_row(row: &str) -> Option<SameEffect<'_>> {
    let mut columns = row.splitn(4, ' ');
    Some(SameEffect {
        path: columns.next()?,
        provider: provider_name(columns.next()?),
        changed: Version::parse(columns.next()?)?,
        values: serde_json::from_str(columns.next()?).ok()?,
    })
}
