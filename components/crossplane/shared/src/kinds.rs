//! The tables in which each provider family says what its kinds become. `docs/crossplane.md` gives their format.

use std::collections::BTreeMap;

use regraft_sdk::{Yaml, tables};

use crate::Refusable;
use crate::field_path::FieldPath;
use crate::repository::Repository;

pub const TABLE: &str = "crossplane-kinds";
/// For providers that no component knows.
pub const OWN_TABLES: &str = "**/crossplane-kinds.txt";

pub struct Kinds {
    /// Each old group, its twin, and the rows under it.
    groups: BTreeMap<String, (String, String)>,
}

/// What one version of one kind becomes. Paths are in the old shape.
#[derive(Clone, Default)]
pub struct Twin {
    pub api_version: String,
    /// Lists of one item that are now objects.
    pub lists: Vec<FieldPath>,
    /// Fields that are gone, or have another type.
    pub removed: Vec<FieldPath>,
    /// References that lose their `namespace`.
    pub secrets: Vec<FieldPath>,
}

impl Kinds {
    /// The repository's own tables come first, and so win.
    pub fn load(repository: &Repository) -> Self {
        let own = repository
            .paths
            .iter()
            .filter(|it| crate::path::name(it) == crate::path::name(OWN_TABLES));
        let own = own.filter_map(|path| {
            Some(format!(
                "\n{}",
                repository.plain(path)?.text.trim_start_matches('\u{feff}')
            ))
        });
        let (all, mut groups): (Vec<String>, _) =
            (own.chain(tables(TABLE)).collect(), BTreeMap::new());
        for section in all.iter().flat_map(|table| table.split("\n@").skip(1)) {
            let (heading, rows) = section.split_once('\n').unwrap_or((section, ""));
            let (old, new) = heading
                .trim()
                .split_once(' ')
                .unwrap_or((heading.trim(), ""));
            groups
                .entry(old.to_owned())
                .or_insert_with(|| (new.to_owned(), rows.to_owned()));
        }
        Self { groups }
    }

    pub fn new_group(&self, old: &str) -> Option<&str> {
        self.groups
            .get(old)
            .map(|(new, _)| new.as_str())
            .filter(|new| !new.is_empty())
    }

    pub fn old_group(&self, new: &str) -> Option<&str> {
        self.groups
            .iter()
            .find(|(_, (twin, _))| twin == new)
            .map(|(old, _)| old.as_str())
    }

    /// The group that holds the provider configs for a group's resources.
    pub fn family<'g>(&self, group: &'g str) -> &'g str {
        endings(group)
            .find(|ending| self.versions(ending, "ProviderConfig").next().is_some())
            .unwrap_or(group)
    }

    /// Whether a table speaks of a group at all.
    pub fn knows(&self, group: &str) -> bool {
        self.groups.contains_key(group) || self.has_no_twin(group)
    }

    fn has_no_twin(&self, group: &str) -> bool {
        endings(group).any(|ending| {
            self.groups
                .get(ending)
                .is_some_and(|(new, _)| new.is_empty())
        })
    }

    /// The kinds of a group, once for each old version.
    pub fn kinds_of(&self, group: &str) -> impl Iterator<Item = &str> {
        self.groups
            .get(group)
            .into_iter()
            .flat_map(|(_, rows)| rows.lines())
            .filter_map(|row| row.split(' ').next())
    }

    /// Each old version of a kind, and what it becomes.
    pub fn versions<'k>(
        &'k self,
        group: &str,
        kind: &'k str,
    ) -> impl Iterator<Item = (&'k str, Twin)> + use<'k> {
        let rows = self
            .groups
            .get(group)
            .into_iter()
            .flat_map(|(new, rows)| rows.lines().map(move |row| (new, row)));
        rows.filter_map(move |(new_group, row)| {
            let mut cells = row.strip_prefix(kind)?.strip_prefix(' ')?.split(' ');
            let (old, new) = (cells.next()?, cells.next()?);
            let mut twin = Twin {
                api_version: format!("{new_group}/{new}"),
                ..Twin::default()
            };
            for (mark, path) in cells.filter_map(|cell| cell.split_at_checked(1)) {
                let holders: &[&str] = match path.starts_with('.') {
                    true if mark == "~" => &["spec.forProvider", "spec.initProvider"],
                    true => &["spec.forProvider", "spec.initProvider", "status.atProvider"],
                    false => &[""],
                };
                let paths = holders
                    .iter()
                    .map(|holder| FieldPath::parse(&format!("{holder}{path}")));
                match mark {
                    "=" => twin.lists.extend(paths),
                    "-" => twin.removed.extend(paths),
                    _ => twin.secrets.extend(paths),
                }
            }
            Some((old, twin))
        })
    }

    pub fn twin(&self, api_version: &str, kind: &str) -> Refusable<Twin> {
        let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
        self.versions(group, kind).find(|(old, _)| *old == version).map(|(_, twin)| twin).ok_or_else(|| match group {
            "" => format!("`{kind}` is no managed resource, so it cannot be kept when its claim is deleted. Wrap it in a Kubernetes `Object` first."),
            _ if self.has_no_twin(group) => {
                format!("The group `{group}` has no namespaced twin. Move its resources to a provider that has one first.")
            }
            _ if self.knows(group) => format!("`{kind}` is not a known kind of `{api_version}`. Check its name and its version."),
            _ => format!("The group `{group}` has no namespaced twin that regraft knows. If its provider has one, list it in a `crossplane-kinds.txt`: see docs/crossplane.md."),
        })
    }

    /// The new API version where the kind is not known: the one that all kinds of the old version agree on.
    pub fn common_twin(&self, group: &str, version: &str) -> Option<String> {
        let (new_group, rows) = self.groups.get(group)?;
        let mut new = rows
            .lines()
            .map(|row| row.split(' ').skip(1))
            .filter_map(|mut it| it.next().filter(|old| *old == version).and(it.next()));
        let first = new.next()?;
        new.all(|other| other == first)
            .then(|| format!("{new_group}/{first}"))
    }

    pub fn twin_of(&self, object: &Yaml) -> Refusable<Twin> {
        self.twin(object.key("apiVersion").text(), object.key("kind").text())
    }
}

/// The group, and each domain above it.
fn endings(group: &str) -> impl Iterator<Item = &str> {
    [group]
        .into_iter()
        .chain(group.match_indices('.').map(|(at, _)| &group[at + 1..]))
}

pub fn is_namespaced(group: &str) -> bool {
    group.split('.').rev().nth(2) == Some("m")
}

/// The group's name with `m.` before its last two labels.
pub fn namespaced_name(group: &str) -> String {
    let at = group.rmatch_indices('.').nth(1).map_or(0, |(at, _)| at + 1);
    format!("{}m.{}", &group[..at], &group[at..])
}

/// Whether an object, or a template's base, is a managed resource.
pub fn is_managed(object: &Yaml) -> bool {
    let group = crate::object::group_of(object);
    let is_core = [
        "apiextensions.",
        "pkg.",
        "meta.",
        "secrets.",
        "protection.",
        "ops.",
    ]
    .iter()
    .any(|it| group.starts_with(it));
    let of_provider = group.ends_with(".upbound.io") || group.ends_with(".crossplane.io");
    let is_config = ["ProviderConfig", "StoreConfig", "ProviderConfigUsage"]
        .iter()
        .any(|it| object.key("kind").text().ends_with(it));
    // A platform's own APIs may lie under those domains too.
    let is_platform = group.contains(".platform.")
        || group.contains(".fn.")
        || object.get("spec.parameters").exists();
    object.get("spec.forProvider").is_written()
        || (of_provider && !is_core && !is_config && !is_platform)
}
