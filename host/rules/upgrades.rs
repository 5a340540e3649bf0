//! Collects the upgrades that the loaded components support.
//!
//! An upgrade has a *subject* that the user names with `--to`, such as a provider or a module, and
//! *steps*, each from one major version to a later one.

use std::collections::BTreeMap;
use std::fmt;

use super::catalog::table_rows;
use super::wit::catalog::Description;
use super::wit::knowledge::{self, UpgradeInfo, UpgradeStep};
use super::{Catalog, Component, Interests, LANGUAGE};
use crate::model::{RepositoryFacts, provider_name};
use crate::workspace::path;

/// Each row of this table is one step of an upgrade, as `namespace/name FIRST LAST`.
const TABLE: &str = "provider-majors";

/// The subject of an upgrade, and the major version steps that rules exist for.
#[derive(Clone, Debug)]
pub struct Upgrade {
    pub subject: UpgradeSubject,
    /// The steps in declaration order. Empty if a component takes part without declaring any.
    pub steps: Vec<UpgradeStep>,
}

/// The thing that an upgrade moves to a later release.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UpgradeSubject {
    /// A provider, as `namespace/name`.
    Provider(String),
    /// A registry module, as `namespace/name/provider`.
    Module(String),
    /// Terraform itself.
    Engine,
    /// The files that a repository-wide component checks, identified by that component's name.
    Manifests(String),
}

/// The range of a provider's major versions that upgrade rules cover.
#[derive(Clone, Copy)]
pub struct KnownMajors {
    pub first: u32,
    pub last: u32,
}

impl Upgrade {
    /// Returns whether `--to` names its subject.
    pub fn is_requested(&self, facts: &RepositoryFacts) -> bool {
        facts.targets.contains_key(self.subject.name())
    }
}

impl UpgradeSubject {
    /// Returns the name that `--to` takes, such as `eks` for `terraform-aws-modules/eks/aws`.
    pub fn name(&self) -> &str {
        match self {
            Self::Provider(provider) => path::name(provider),
            // Counted from the end, since an address may start with the host of its registry.
            Self::Module(address) => address.rsplit('/').nth(1).unwrap_or(address),
            Self::Engine => LANGUAGE,
            Self::Manifests(component) => component,
        }
    }
}

impl fmt::Display for UpgradeSubject {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Provider(provider) => write!(out, "the provider `{provider}`"),
            Self::Module(address) => write!(out, "the module `{address}`"),
            Self::Engine => out.write_str("Terraform"),
            Self::Manifests(component) => write!(out, "the files that `{component}` reads"),
        }
    }
}

impl Component {
    /// Returns the id under which the component's patches are applied as one group during a `--to`
    /// upgrade.
    pub fn upgrade_id(&self) -> String {
        format!("{}/upgrade", self.description.name)
    }

    /// Lists the component's upgrades that `--to` requests.
    pub fn requested_upgrades<'c>(
        &'c self,
        facts: &'c RepositoryFacts,
    ) -> impl Iterator<Item = &'c Upgrade> {
        self.upgrades
            .iter()
            .filter(|upgrade| upgrade.is_requested(facts))
    }

    /// Returns whether `--to` asks for any of its upgrades.
    pub fn is_asked_to_upgrade(&self, facts: &RepositoryFacts) -> bool {
        self.requested_upgrades(facts).next().is_some()
    }

    /// Returns whether the component upgrades code for a newer Terraform release.
    pub fn upgrades_engine(&self) -> bool {
        self.upgrades
            .iter()
            .any(|upgrade| upgrade.subject == UpgradeSubject::Engine)
    }
}

impl Catalog {
    /// Lists the upgrades of every component. Several may have one subject.
    pub fn upgrades(&self) -> impl Iterator<Item = &Upgrade> {
        self.components
            .iter()
            .flat_map(|component| &component.upgrades)
    }

    /// Lists the components that take part in an upgrade, and so have an upgrade's id.
    pub fn upgraders(&self) -> impl Iterator<Item = &Component> {
        self.components
            .iter()
            .filter(|component| !component.upgrades.is_empty())
    }

    /// Finds the component with this upgrade id. Returns `None` if a rule has the same id, since
    /// rules take precedence.
    pub fn upgrader(&self, id: &str) -> Option<&Component> {
        if self.component_of(id).is_some() {
            return None;
        }
        self.upgraders()
            .find(|component| component.upgrade_id() == id)
    }

    /// Returns the upgrade of a subject, with the steps of all components.
    pub fn upgrade_of(&self, subject: UpgradeSubject) -> Upgrade {
        let mut steps = Vec::new();
        for upgrade in self.upgrades() {
            if upgrade.subject == subject {
                steps.extend_from_slice(&upgrade.steps);
            }
        }
        Upgrade { subject, steps }
    }

    /// Merges each provider's steps into one range, keyed by `namespace/name`. Steps 3 to 4 and 4
    /// to 5 merge into 3 to 5.
    pub fn known_majors(&self) -> BTreeMap<String, KnownMajors> {
        let mut ranges: BTreeMap<String, KnownMajors> = BTreeMap::new();
        for upgrade in self.upgrades() {
            let UpgradeSubject::Provider(provider) = &upgrade.subject else {
                continue;
            };
            for step in &upgrade.steps {
                let (first, last) = (step.from, step.to);
                let range = ranges
                    .entry(provider.clone())
                    .or_insert(KnownMajors { first, last });
                // Only merge steps that touch or overlap the range. If there is a gap, the earlier
                // range is kept.
                if first <= range.last && range.first <= last {
                    range.first = range.first.min(first);
                    range.last = range.last.max(last);
                }
            }
        }
        ranges
    }
}

/// Lists the upgrades that a component takes part in, one for each subject.
///
/// The subjects are those that it declares, directly or in its tables, plus those implied by its
/// interests: its providers, Terraform itself, or the manifests that it reads.
pub(super) fn collect(
    description: &Description,
    mut declared: Vec<UpgradeInfo>,
    interests: &Interests,
) -> Vec<Upgrade> {
    declared.extend(table_rows(description, TABLE).filter_map(parse_row));

    let mut upgrades = Vec::new();
    for info in declared {
        let subject = match info.subject {
            knowledge::UpgradeSubject::Provider(source) => {
                UpgradeSubject::Provider(provider_name(&source))
            }
            knowledge::UpgradeSubject::Module(address) => UpgradeSubject::Module(address),
        };
        add_steps(&mut upgrades, subject, info.steps);
    }

    for provider in interests.providers() {
        add_steps(
            &mut upgrades,
            UpgradeSubject::Provider(provider.clone()),
            Vec::new(),
        );
    }
    if description.name == LANGUAGE {
        add_steps(&mut upgrades, UpgradeSubject::Engine, Vec::new());
    }
    if interests.repository_files().is_some() {
        let subject = UpgradeSubject::Manifests(description.name.clone());
        add_steps(&mut upgrades, subject, Vec::new());
    }
    upgrades
}

/// Adds steps to the upgrade of a subject, which is created if there is none yet.
fn add_steps(upgrades: &mut Vec<Upgrade>, subject: UpgradeSubject, steps: Vec<UpgradeStep>) {
    match upgrades.iter_mut().find(|known| known.subject == subject) {
        Some(known) => known.steps.extend(steps),
        None => upgrades.push(Upgrade { subject, steps }),
    }
}

fn parse_row(row: &str) -> Option<UpgradeInfo> {
    let [provider, from, to] = row.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    Some(UpgradeInfo {
        subject: knowledge::UpgradeSubject::Provider(provider.to_owned()),
        steps: vec![UpgradeStep {
            from: from.parse().ok()?,
            to: to.parse().ok()?,
        }],
    })
}

#[cfg(test)]
mod tests {
    use super::UpgradeSubject;

    #[test]
    fn a_module_goes_by_its_name_with_or_without_a_host() {
        for address in [
            "terraform-aws-modules/eks/aws",
            "registry.example/team/eks/aws",
        ] {
            assert_eq!(UpgradeSubject::Module(address.to_owned()).name(), "eks");
        }
    }
}
