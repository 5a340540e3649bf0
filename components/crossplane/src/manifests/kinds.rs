//! Parses the tables that map each provider's cluster-scoped kinds to their namespaced *twins*.
//!
//! A heading names an old API group and its namespaced counterpart. Each row lists a kind, its old
//! and new versions, and the fields that change. A field is prefixed with `=` if a list becomes an
//! object, `-` if it is removed, and `~` if it is a reference that loses its `namespace`.
//! `docs/guides/crossplane.md` describes the full format.
//!
//! ```text
//! @ helm.crossplane.io helm.m.crossplane.io
//! Release v1beta1 v1beta1 ~.chart.pullSecretRef
//! ```

use std::collections::BTreeMap;
use std::str::Lines;

use regraft_sdk::{Yaml, tables};

use crate::manifests::field_path::FieldPath;
use crate::manifests::file::BYTE_ORDER_MARK;
use crate::manifests::repository::Repository;
use crate::manifests::{Refusal, path};

/// The name under which the family components offer their tables.
pub const TABLE_NAME: &str = "crossplane-kinds";

/// The glob for a repository's own tables, which cover providers that no component knows.
pub const OWN_TABLES: &str = "**/crossplane-kinds.txt";

/// All tables, by old group.
pub struct Kinds {
    groups: BTreeMap<String, GroupTable>,
}

/// The section of a table that is about one old group.
struct GroupTable {
    /// The namespaced group, or an empty string if there is none.
    new_group: String,
    /// The unparsed rows. They are parsed on demand, because a run looks up few of them.
    rows: String,
}

/// How one version of a kind differs from its namespaced twin. Paths refer to the old kind.
#[derive(Default)]
pub struct TwinShape {
    old_version: String,
    /// The group and version of the twin.
    pub api_version: String,
    /// Lists of one item that are now objects.
    pub lists: Vec<FieldPath>,
    /// Fields that the twin lacks, or that have a different type in it.
    pub removed: Vec<FieldPath>,
    /// References to Secrets and ConfigMaps, which lose their `namespace`.
    pub secrets: Vec<FieldPath>,
}

impl Kinds {
    /// Loads the repository's own tables and those of the components. For a group that is in both,
    /// the repository's table wins.
    pub fn load(repository: &Repository) -> Self {
        let mut kinds = Self {
            groups: BTreeMap::new(),
        };

        for file_path in &repository.paths {
            if path::name(file_path) == path::name(OWN_TABLES)
                && let Some(file) = repository.read_text(file_path)
            {
                // Prepend a newline, because `add_table` only recognizes a heading after one.
                let table = file.text.trim_start_matches(BYTE_ORDER_MARK);
                kinds.add_table(&format!("\n{table}"));
            }
        }
        for table in tables(TABLE_NAME) {
            kinds.add_table(&table);
        }
        kinds
    }

    /// Adds the groups of a table that are not known yet.
    fn add_table(&mut self, table: &str) {
        // Each section starts with a line such as `@ old.group new.group`. Skip the text before the
        // first.
        for section in table.split("\n@").skip(1) {
            let (heading, rows) = section.split_once('\n').unwrap_or((section, ""));
            let heading = heading.trim();
            let (old_group, new_group) = heading.split_once(' ').unwrap_or((heading, ""));

            if !self.groups.contains_key(old_group) {
                let group_table = GroupTable {
                    new_group: new_group.to_owned(),
                    rows: rows.to_owned(),
                };
                self.groups.insert(old_group.to_owned(), group_table);
            }
        }
    }

    /// Returns the namespaced twin of a cluster-scoped group.
    pub fn new_group(&self, old_group: &str) -> Option<&str> {
        let table = self.groups.get(old_group)?;
        if table.new_group.is_empty() {
            return None;
        }
        Some(&table.new_group)
    }

    /// Returns the cluster-scoped group whose twin is `new_group`.
    pub fn old_group(&self, new_group: &str) -> Option<&str> {
        let (old_group, _) = self
            .groups
            .iter()
            .find(|(_, table)| table.new_group == new_group)?;
        Some(old_group)
    }

    /// Returns the API group of the `ProviderConfig` for resources in `group`, such as
    /// `aws.upbound.io` for `s3.aws.upbound.io`.
    pub fn config_group<'g>(&self, group: &'g str) -> &'g str {
        group_and_parents(group)
            .find(|domain| self.twin_shapes(domain, "ProviderConfig").next().is_some())
            .unwrap_or(group)
    }

    /// Returns whether a table lists the group, or says that it has no twin.
    pub fn is_known_group(&self, group: &str) -> bool {
        self.groups.contains_key(group) || self.has_no_twin(group)
    }

    /// Returns whether a table says that the group, or a domain above it, has no twin.
    fn has_no_twin(&self, group: &str) -> bool {
        group_and_parents(group)
            .filter_map(|domain| self.groups.get(domain))
            .any(|table| table.new_group.is_empty())
    }

    /// Yields the kinds of a group, once for each old version.
    pub fn kinds_in(&self, group: &str) -> impl Iterator<Item = &str> {
        self.rows(group).filter_map(|row| row.split(' ').next())
    }

    /// Yields the twin's shape for each old version of a kind.
    pub fn twin_shapes(&self, group: &str, kind: &str) -> impl Iterator<Item = TwinShape> {
        let new_group = self.new_group(group).unwrap_or_default();
        self.rows(group)
            .filter_map(move |row| TwinShape::parse(row, kind, new_group))
    }

    /// Returns the twin's shape for a kind, or an error if no table lists that version of it.
    pub fn twin_shape(&self, api_version: &str, kind: &str) -> Result<TwinShape, Refusal> {
        let (group, version) = split_api_version(api_version);
        self.twin_shapes(group, kind)
            .find(|shape| shape.old_version == version)
            .ok_or_else(|| self.unknown_kind_refusal(api_version, kind))
    }

    /// Looks up [`Self::twin_shape`] using the `apiVersion` and `kind` of an object or object
    /// reference.
    pub fn twin_shape_of(&self, object: &Yaml) -> Result<TwinShape, Refusal> {
        self.twin_shape(object.key("apiVersion").text(), object.key("kind").text())
    }

    /// Returns the new API version that all kinds of an old version share, for use where the kind
    /// is not known. Returns `None` if they differ.
    pub fn common_api_version(&self, group: &str, old_version: &str) -> Option<String> {
        let table = self.groups.get(group)?;

        let mut common_version = None;
        for row in table.rows.lines() {
            // A row is `Kind old_version new_version fields...`. Skip the kind.
            let mut versions = row.split(' ').skip(1);
            if versions.next() != Some(old_version) {
                continue;
            }
            let Some(new_version) = versions.next() else {
                continue;
            };
            if *common_version.get_or_insert(new_version) != new_version {
                return None;
            }
        }
        Some(format!("{}/{}", table.new_group, common_version?))
    }

    /// Returns the message that explains why an unlisted kind has no twin.
    pub fn unknown_kind_refusal(&self, api_version: &str, kind: &str) -> String {
        let (group, _version) = split_api_version(api_version);
        // An API version without a group, such as `v1`, is that of a built-in Kubernetes kind.
        if group.is_empty() {
            format!(
                "`{kind}` is no managed resource, so it cannot be kept when its claim is deleted. \
                 Wrap it in a Kubernetes `Object` first."
            )
        } else if self.has_no_twin(group) {
            format!(
                "The group `{group}` has no namespaced twin. Move its resources to a provider that \
                 has one first."
            )
        } else if self.is_known_group(group) {
            format!(
                "`{kind}` is not a known kind of `{api_version}`. Check its name and its version."
            )
        } else {
            format!(
                "The group `{group}` has no namespaced twin that regraft knows. If its provider \
                 has one, list it in a `crossplane-kinds.txt`: see docs/guides/crossplane.md."
            )
        }
    }

    fn rows(&self, group: &str) -> Lines<'_> {
        match self.groups.get(group) {
            Some(table) => table.rows.lines(),
            None => "".lines(),
        }
    }
}

impl TwinShape {
    /// Parses a row of a table. Returns `None` if it is about another kind, or lacks a version.
    fn parse(row: &str, kind: &str, new_group: &str) -> Option<Self> {
        // Requiring the space keeps `Bucket` from matching the row of `BucketPolicy`.
        let mut cells = row.strip_prefix(kind)?.strip_prefix(' ')?.split(' ');
        let old_version = cells.next()?;
        let new_version = cells.next()?;
        let mut shape = Self {
            old_version: old_version.to_owned(),
            api_version: format!("{new_group}/{new_version}"),
            ..Self::default()
        };

        for cell in cells {
            let Some((mark, path)) = cell.split_at_checked(1) else {
                continue;
            };
            let paths = match mark {
                "=" => &mut shape.lists,
                "-" => &mut shape.removed,
                // The remaining mark is `~`.
                _ => &mut shape.secrets,
            };
            for prefix in implied_prefixes(mark, path) {
                paths.push(FieldPath::parse(&format!("{prefix}{path}")));
            }
        }
        Some(shape)
    }
}

/// Returns the prefixes to prepend to a path from a table.
///
/// A leading dot is shorthand for each section that contains provider fields: `.a` expands to
/// `spec.forProvider.a`, `spec.initProvider.a` and, except for `~` entries, `status.atProvider.a`.
fn implied_prefixes(mark: &str, path: &str) -> &'static [&'static str] {
    if !path.starts_with('.') {
        &[""]
    } else if mark == "~" {
        &["spec.forProvider", "spec.initProvider"]
    } else {
        &["spec.forProvider", "spec.initProvider", "status.atProvider"]
    }
}

/// Splits an API version into its group, which may be empty, and its version.
fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.rsplit_once('/').unwrap_or(("", api_version))
}

/// Yields the group and each domain above it: `aws.upbound.io`, `upbound.io`, `io`.
fn group_and_parents(group: &str) -> impl Iterator<Item = &str> {
    let parents = group.match_indices('.').map(|(dot, _)| &group[dot + 1..]);
    std::iter::once(group).chain(parents)
}
