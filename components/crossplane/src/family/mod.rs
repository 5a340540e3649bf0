//! Implements the components for provider families, such as `crossplane-aws`.
//!
//! A family is a folder in `providers/` with two data files: `kinds.txt` maps its kinds to their
//! namespaced equivalents, and `domains.txt` lists its API domains. The host (the `regraft` binary)
//! runs this program once more for each family, passing it those files. Each family has one rule,
//! `cluster-scoped-resource`.

mod cluster_scoped_resource;

use regraft_sdk::{
    DataFile, Description, Directory, Interest, Outcome, RepositoryInterest, RuleInfo, compiled,
    keep_compiled, stop,
};

use crate::manifests::MANIFEST_FILES;
use crate::manifests::kinds::{OWN_TABLES, TABLE_NAME};

/// The providers of one cloud or product, such as AWS or Helm.
pub struct Family {
    /// The component's name without the `crossplane-` prefix.
    name: String,
    /// The domain suffixes of the family's cluster-scoped API groups. There is at least one.
    domains: Vec<String>,
}

/// Builds the component description for the family defined by `files`. The description also exports
/// the family's table of kinds to the other components.
pub fn describe(files: &[DataFile]) -> Description {
    let (folder, kinds) = find_file(files, "kinds.txt");
    let (_, domains) = find_file(files, "domains.txt");
    let mut words = vec![folder.trim_start_matches("crossplane-")];
    words.extend(domains.lines().filter(|line| !line.starts_with('#')));

    // Store the name and domains with the host, so that `Family::current` can read them back in
    // later calls.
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
    /// Returns the family that the host is currently running, or `None` if it is running the core
    /// Crossplane rules.
    pub fn current() -> Option<Self> {
        Self::parse(str::from_utf8(&compiled()).ok()?)
    }

    /// Runs the family's rule on the repository.
    pub fn check(&self, directory: &Directory, outcome: &mut Outcome) {
        cluster_scoped_resource::check(self, directory, &mut outcome.findings);
    }

    /// Parses a space-separated name and list of domains, such as `aws aws.upbound.io`. Returns
    /// `None` if there is no domain.
    fn parse(summary: &str) -> Option<Self> {
        let mut words = summary.split_whitespace().map(str::to_owned);
        let name = words.next()?;
        let domains: Vec<String> = words.collect();
        (!domains.is_empty()).then_some(Self { name, domains })
    }

    /// Returns the files that the host should pass to this component.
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

    /// Returns whether `group` is one of the family's domains or a subdomain of one.
    fn contains_group(&self, group: &str) -> bool {
        self.domains
            .iter()
            .filter_map(|domain| group.strip_suffix(domain))
            // The suffix must start at a label: `aws.upbound.io` does not contain
            // `myaws.upbound.io`.
            .any(|prefix| prefix.is_empty() || prefix.ends_with('.'))
    }
}

/// Returns the folder and contents of the data file called `name`. Aborts if it is missing.
fn find_file<'f>(files: &'f [DataFile], name: &str) -> (&'f str, &'f str) {
    for file in files {
        if let Some((folder, file_name)) = file.path.split_once('/')
            && file_name == name
        {
            return (folder, &file.text);
        }
    }
    stop(&format!("its folder has no {name}"))
}
