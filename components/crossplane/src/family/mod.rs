//! The component of a provider family, such as `crossplane-aws`: its table of kinds, and its one rule.
//!
//! A family is a folder of `providers/`. The host runs this program once more for each, with the
//! folder's files for its data.

mod cluster_scoped_resource;

use regraft_sdk::{
    DataFile, Description, Directory, Interest, Outcome, RepositoryInterest, RuleInfo, compiled,
    keep_compiled, stop,
};

use crate::manifests::MANIFEST_FILES;
use crate::manifests::kinds::{OWN_TABLES, TABLE_NAME};

/// The providers of one cloud or product, such as AWS or Helm.
pub struct Family {
    /// What follows `crossplane-` in the component's name.
    name: String,
    /// How its cluster-scoped API groups end. There is at least one.
    domains: Vec<String>,
}

/// Describes the family that has these files, and offers its table to the other components.
pub fn describe(files: &[DataFile]) -> Description {
    let (folder, kinds) = find_file(files, "kinds.txt");
    let (_, domains) = find_file(files, "domains.txt");
    let mut words = vec![folder.trim_start_matches("crossplane-")];
    words.extend(domains.lines().filter(|line| !line.starts_with('#')));

    let summary = words.join(" ");
    let family = Family::parse(&summary).unwrap_or_else(|| stop("its domains.txt names no domain"));
    keep_compiled(summary.as_bytes());

    let page = cluster_scoped_resource::PAGE.replace("DOMAIN", family.main_domain());
    let rule = RuleInfo::new(&cluster_scoped_resource::id(&family), &page);
    Description {
        tables: vec![(TABLE_NAME.to_owned(), kinds.to_owned())],
        ..Description::new(folder, vec![family.interest()], vec![rule])
    }
}

impl Family {
    /// Returns the family that this call is for, or `None` if it is for Crossplane's own rules.
    pub fn current() -> Option<Self> {
        Self::parse(str::from_utf8(&compiled()).ok()?)
    }

    /// Runs the family's rule on the repository.
    pub fn check(&self, directory: &Directory, outcome: &mut Outcome) {
        cluster_scoped_resource::check(self, directory, &mut outcome.findings);
    }

    /// Reads the name and then the domains, with spaces between them.
    fn parse(summary: &str) -> Option<Self> {
        let mut words = summary.split_whitespace().map(str::to_owned);
        let name = words.next()?;
        let domains: Vec<String> = words.collect();
        (!domains.is_empty()).then_some(Self { name, domains })
    }

    fn interest(&self) -> Interest {
        let markers = self.domains.iter().map(|domain| format!("{domain}/"));
        Interest::Repository(RepositoryInterest {
            globs: MANIFEST_FILES.map(str::to_owned).to_vec(),
            markers: markers.collect(),
            other_globs: vec!["**/Kustomization".to_owned(), OWN_TABLES.to_owned()],
        })
    }

    fn main_domain(&self) -> &str {
        &self.domains[0]
    }

    /// Returns whether a group is one of the family's domains, or lies under one.
    fn owns(&self, group: &str) -> bool {
        self.domains
            .iter()
            .filter_map(|domain| group.strip_suffix(domain))
            .any(|prefix| prefix.is_empty() || prefix.ends_with('.'))
    }
}

/// Returns the folder and the text of the file with this name.
fn find_file<'f>(files: &'f [DataFile], name: &str) -> (&'f str, &'f str) {
    for file in files {
        if let Some((folder, own_name)) = file.path.split_once('/')
            && own_name == name
        {
            return (folder, &file.text);
        }
    }
    stop(&format!("its folder has no {name}"))
}
