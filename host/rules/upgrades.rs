//! The majors of each provider that the loaded components take code between.

use std::collections::BTreeMap;

use super::Catalog;
use super::catalog::table_rows;
use super::wit::catalog::Description;
use super::wit::knowledge::{UpgradeInfo, UpgradeStep, UpgradeSubject};
use crate::model::provider_name;

/// Each row of this table is one step of an upgrade, as `namespace/name FIRST LAST`.
const TABLE: &str = "provider-majors";

#[derive(Clone, Copy)]
pub struct KnownMajors {
    pub first: u32,
    pub last: u32,
}

impl Catalog {
    /// Joins the steps of each provider, by `namespace/name`.
    pub fn known_majors(&self) -> BTreeMap<String, KnownMajors> {
        let mut all: BTreeMap<String, KnownMajors> = BTreeMap::new();
        for upgrade in self.components.iter().flat_map(|own| &own.upgrades) {
            let UpgradeSubject::Provider(provider) = &upgrade.subject else {
                continue;
            };
            for step in &upgrade.steps {
                let (first, last) = (step.from, step.to);
                let known = all
                    .entry(provider_name(provider))
                    .or_insert(KnownMajors { first, last });
                // Across a gap, the earlier component has the last word.
                if first <= known.last && known.first <= last {
                    known.first = known.first.min(first);
                    known.last = known.last.max(last);
                }
            }
        }
        all
    }
}

/// Reads the upgrades that a component gives in its tables.
pub(super) fn in_tables(description: &Description) -> Vec<UpgradeInfo> {
    table_rows(description, TABLE)
        .filter_map(parse_row)
        .collect()
}

fn parse_row(row: &str) -> Option<UpgradeInfo> {
    let [provider, from, to] = row.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    Some(UpgradeInfo {
        subject: UpgradeSubject::Provider(provider.to_owned()),
        steps: vec![UpgradeStep {
            from: from.parse().ok()?,
            to: to.parse().ok()?,
        }],
    })
}
