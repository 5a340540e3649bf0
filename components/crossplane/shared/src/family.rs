//! The component of a provider family: its table of kinds, and its one rule.

use regraft_sdk::{Description, Directory, Interest, Outcome, RepositoryInterest, RuleInfo};

use crate::kinds::{OWN_TABLES, TABLE_NAME};
use crate::{MANIFEST_FILES, cluster_scoped_resource};

/// The providers of one cloud or product, such as AWS or Helm.
pub struct Family {
    /// What follows `crossplane-` in the component's name.
    pub name: &'static str,
    /// How its cluster-scoped API groups end. Labels and the rule's page use the first.
    pub domains: &'static [&'static str],
    /// What its kinds become, in the format that [`crate::kinds`] reads.
    pub table: &'static str,
}

/// Makes a [`Family`] the crate's export.
#[macro_export]
macro_rules! export_family {
    ($family:expr) => {
        pub struct ProviderFamily;

        regraft_sdk::export!(ProviderFamily);

        impl regraft_sdk::Component for ProviderFamily {
            fn describe() -> regraft_sdk::Description {
                $family.describe()
            }

            fn check(directory: &regraft_sdk::Directory, outcome: &mut regraft_sdk::Outcome) {
                $family.check(directory, outcome)
            }
        }
    };
}

impl Family {
    /// Describes the component to the host, and offers its table to the other components.
    pub fn describe(&self) -> Description {
        let markers = self.domains.iter().map(|domain| format!("{domain}/"));
        let interest = Interest::Repository(RepositoryInterest {
            globs: MANIFEST_FILES.map(str::to_owned).to_vec(),
            markers: markers.collect(),
            other_globs: vec!["**/Kustomization".to_owned(), OWN_TABLES.to_owned()],
        });

        let page = cluster_scoped_resource::PAGE.replace("DOMAIN", self.main_domain());
        let rule = RuleInfo::new(&cluster_scoped_resource::id(self), &page);

        let name = format!("crossplane-{}", self.name);
        Description {
            tables: vec![(TABLE_NAME.to_owned(), self.table.to_owned())],
            ..Description::new(&name, vec![interest], vec![rule])
        }
    }

    /// Runs the family's rule on the repository.
    pub fn check(&self, directory: &Directory, outcome: &mut Outcome) {
        cluster_scoped_resource::check(self, directory, &mut outcome.findings);
    }

    pub(crate) fn main_domain(&self) -> &'static str {
        self.domains[0]
    }

    /// Returns whether a group is one of the family's domains, or lies under one.
    pub(crate) fn owns(&self, group: &str) -> bool {
        self.domains
            .iter()
            .filter_map(|domain| group.strip_suffix(domain))
            .any(|prefix| prefix.is_empty() || prefix.ends_with('.'))
    }
}
