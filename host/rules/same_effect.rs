//! Reads the `same-effects` table, which lists harmless updates caused by a provider upgrade.
//!
//! A new provider release may plan to change a value even though the object behaves as before. Each
//! row describes one such update, so that it can be recognized in a plan.

use serde::Deserialize;
use serde_json::Value;

use super::Catalog;
use crate::model::{Version, provider_name};

/// A row of the table `same-effects`.
pub struct SameEffect<'c> {
    /// The dotted path of the attribute, without indexes.
    pub path: &'c str,
    /// The provider, as `namespace/name`.
    pub provider: String,
    /// The first release that plans the update.
    pub changed: Version,
    pub values: EffectValues,
}

/// The old and new values of a harmless update, and the conditions under which it is harmless.
#[derive(Deserialize)]
pub struct EffectValues {
    pub from: Value,
    pub to: Value,
    /// The sibling attributes that must be set.
    pub with: Vec<String>,
    /// The sibling attributes that must be unset.
    pub without: Vec<String>,
}

impl Catalog {
    /// Lists the harmless updates of the resource type `kind`.
    pub fn same_effects<'c>(&'c self, kind: &'c str) -> impl Iterator<Item = SameEffect<'c>> {
        self.trusted_rows("same-effects", kind)
            .filter_map(parse_row)
    }
}

/// Parses a row of the form `PATH PROVIDER VERSION JSON`.
fn parse_row(row: &str) -> Option<SameEffect<'_>> {
    let mut columns = row.splitn(4, ' ');
    Some(SameEffect {
        path: columns.next()?,
        provider: provider_name(columns.next()?),
        changed: Version::parse(columns.next()?)?,
        values: serde_json::from_str(columns.next()?).ok()?,
    })
}
