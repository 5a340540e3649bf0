//! The majors of each provider that the loaded components take code between.

use std::collections::BTreeMap;

use super::Catalog;
use crate::model::provider_name;

/// Each line of this table is `namespace/name FIRST LAST`: a component takes code from that major to this one.
const TABLE: &str = "provider-majors";

#[derive(Clone, Copy)]
pub struct KnownMajors {
    pub first: u32,
    pub last: u32,
}

impl Catalog {
    /// By `namespace/name`.
    pub fn known_majors(&self) -> BTreeMap<String, KnownMajors> {
        let tables = self
            .components
            .iter()
            .flat_map(|component| &component.description.tables);
        let mut all: BTreeMap<String, KnownMajors> = BTreeMap::new();
        for line in tables
            .filter(|(name, _)| name == TABLE)
            .flat_map(|(_, text)| text.lines())
        {
            let [provider, first, last] = line.split_whitespace().collect::<Vec<_>>()[..] else {
                continue;
            };
            let (Ok(first), Ok(last)) = (first.parse(), last.parse()) else {
                continue;
            };
            let known = all
                .entry(provider_name(provider))
                .or_insert(KnownMajors { first, last });
            // A table that adjoins another carries on from it. Across a gap, the earlier component has the last word.
            if first <= known.last && known.first <= last {
                *known = KnownMajors {
                    first: known.first.min(first),
                    last: known.last.max(last),
                };
            }
        }
        all
    }
}
