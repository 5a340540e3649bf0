//! Which releases of Crossplane the repository says that it runs on, and `crossplane/old-constraint`.

use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::repository::Repository;
use regraft_crossplane_shared::{Draft, asked_for_version_2, fix, path, wants_namespaced};
use regraft_sdk::{Finding, Fix, Location, Safety, Severity, Version, VersionRange, Yaml, target};

const RULE: &str = "crossplane/old-constraint";
pub const VERSION_2: Version = Version::new(2, 0, 0);
/// The last release that runs both the old and the converted objects.
const BRIDGE: Version = Version::new(1, 20, 0);

/// Text in a file that installs the chart, or holds its values.
pub const SIGNS: [&str; 8] = [
    "\"chart\": \"crossplane",
    "\"chart\":\"crossplane",
    "chart: crossplane",
    "chart: \"crossplane",
    "chart: 'crossplane",
    "/crossplane\n",
    "name: crossplane\n",
    "--registry",
];

/// How many of those, from the first, are sure enough to make the component run.
pub const CHART_SIGNS: usize = 5;

pub struct Releases {
    /// What Helm installs.
    pub installed: Vec<(VersionRange, Location)>,
    /// What the package in each folder allows.
    packages: Vec<(String, VersionRange)>,
}

/// The releases that one file may meet. Nothing if the repository does not say.
#[derive(Clone, Copy)]
pub struct Release(Option<VersionRange>);

/// `1.20`, `v1.14.1-0` or `2.x`, and how many parts it gives.
pub fn version(text: &str) -> Option<(Version, usize)> {
    let text = text
        .trim()
        .trim_start_matches('v')
        .split(['-', '+'])
        .next()?;
    let parts: Vec<u32> = text
        .split('.')
        .map_while(|part| part.parse().ok())
        .collect();
    let part = |at: usize| parts.get(at).copied().unwrap_or(0);
    (!parts.is_empty()).then(|| (Version::new(part(0), part(1), part(2)), parts.len()))
}

fn union(one: VersionRange, other: VersionRange) -> VersionRange {
    VersionRange {
        lowest: if one.lowest < other.lowest {
            one.lowest
        } else {
            other.lowest
        },
        below: one
            .below
            .zip(other.below)
            .map(|(one, other)| if one < other { other } else { one }),
    }
}

/// A constraint as Helm and Crossplane write it.
pub fn range(text: &str) -> Option<VersionRange> {
    let all_of = |text: &str| {
        let mut range = VersionRange {
            lowest: None,
            below: None,
        };
        let joined = ["<", ">", "=", "~", "^"]
            .iter()
            .fold(text.replace(" - ", " <="), |text, it| {
                text.replace(&format!("{it} "), it)
            });
        let is_span = text.contains(" - ");
        for term in joined.split([',', ' ']).filter(|term| !term.is_empty()) {
            let (operator, rest) = term.split_at(term.find(char::is_alphanumeric)?);
            let (at, parts) = version(rest)?;
            let next = |parts: usize| match parts {
                1 => Version::new(at.major.saturating_add(1), 0, 0),
                2 => Version::new(at.major, at.minor.saturating_add(1), 0),
                _ => Version::new(at.major, at.minor, at.patch.saturating_add(1)),
            };
            (range.lowest, range.below) = match operator {
                ">=" | ">" => (Some(at), range.below),
                "" if is_span => (Some(at), range.below),
                "<" => (range.lowest, Some(at)),
                "<=" => (range.lowest, Some(next(parts))),
                "^" => (Some(at), Some(next(1))),
                "~" | "~>" => (Some(at), Some(next(parts.min(2)))),
                "" | "=" => (Some(at), Some(next(parts))),
                _ => (range.lowest, range.below),
            };
        }
        Some(range).filter(|it| it.lowest.is_some() || it.below.is_some())
    };
    text.split("||")
        .map(all_of)
        .reduce(|one, other| Some(union(one?, other?)))?
}

/// The packages that the repository builds.
pub fn packages<'r>(repository: &'r Repository) -> impl Iterator<Item = &'r Object> {
    repository
        .of_kind("meta.pkg.crossplane.io", "Configuration")
        .chain(repository.of_kind("meta.dev.upbound.io", "Project"))
}

/// Whether a mapping names Crossplane's own chart.
pub fn names_chart(object: &Object, node: &Yaml) -> bool {
    let is_ours =
        |name: Yaml| ["crossplane", "universal-crossplane"].contains(&path::name(name.text()));
    let lists_charts = node.path.len() == 2
        && node.key("repository").exists()
        && path::name(&object.file.path) == "Chart.yaml";
    is_ours(node.key("chart"))
        || ((lists_charts || node.key("repo").exists()) && is_ours(node.key("name")))
}

impl Releases {
    pub fn read(repository: &Repository) -> Self {
        let mut installed = Vec::new();
        let may_install = repository
            .objects
            .iter()
            .filter(|it| it.kind() != "Composition" && it.kind() != crate::XRD);
        for object in may_install.chain(repository.kustomizations.iter().map(|it| &it.object)) {
            for chart in object
                .root
                .descendants()
                .into_iter()
                .filter(|node| node.is_mapping() && names_chart(object, node))
            {
                let pins = ["version", "targetRevision"].map(|key| chart.key(key));
                installed.extend(
                    pins.iter()
                        .filter_map(|pin| Some((range(pin.text())?, object.location(pin)))),
                );
            }
        }
        for file in repository
            .mentioning(&["\"crossplane\""])
            .iter()
            .filter(|file| file.path.ends_with(".tf"))
        {
            let arguments: Vec<_> = file
                .lines()
                .map(|(range, line)| {
                    (
                        range,
                        line.split_once('=')
                            .map_or((line, ""), |(key, value)| (key.trim(), value.trim())),
                    )
                })
                .collect();
            let margin = |at: usize| file.text[..at].rsplit('\n').next().map_or(0, str::len);
            for block in
                arguments.split(|(range, (key, _))| *key == "}" && margin(range.start) == 0)
            {
                let Some((chart, _)) = block
                    .iter()
                    .find(|(_, argument)| *argument == ("chart", "\"crossplane\""))
                else {
                    continue;
                };
                let pins = block.iter().filter(|(at, (key, _))| {
                    ["version", "chart_version"].contains(key)
                        && margin(at.start) == margin(chart.start)
                });
                let literal = |value: &str| range(value.strip_prefix('"')?.split('"').next()?);
                // In a module's call, `version` is the module's own.
                let is_call = block.iter().any(|(_, (key, _))| *key == "source");
                let pins = pins.filter(|(_, (key, _))| is_call == (*key == "chart_version"));
                installed.extend(
                    pins.filter_map(|(at, (_, value))| {
                        Some((literal(value)?, file.at(at.clone())))
                    }),
                );
            }
        }
        let allowed = |it: &Object| {
            Some((
                path::parent(&it.file.path).to_owned(),
                range(&it.text("spec.crossplane.version"))?,
            ))
        };
        Self {
            installed,
            packages: packages(repository).filter_map(allowed).collect(),
        }
    }

    /// What Helm installs, whatever `--to` says.
    pub fn running(&self) -> Option<VersionRange> {
        self.installed.iter().map(|(range, _)| *range).reduce(union)
    }

    /// `--to`, else what Helm installs, else what the package around the file allows, else what any package does.
    pub fn of(&self, file: &str) -> Release {
        let asked = target("crossplane").map(|at| VersionRange {
            lowest: Some(at),
            below: Some(Version::new(at.major.saturating_add(1), 0, 0)),
        });
        let around = self
            .packages
            .iter()
            .filter(|(folder, _)| path::is_within(file, folder))
            .max_by_key(|(folder, _)| folder.len());
        let any = || self.packages.iter().map(|(_, range)| *range).reduce(union);
        Release(
            asked
                .or_else(|| self.running())
                .or(around.map(|(_, range)| *range))
                .or_else(any),
        )
    }

    pub fn check(&self, repository: &Repository, findings: &mut Vec<Finding>) {
        if !asked_for_version_2() {
            return;
        }
        let floor = if wants_namespaced() {
            VERSION_2
        } else {
            BRIDGE
        };
        for package in packages(repository) {
            let node = package.get("spec.crossplane.version");
            let Some(allowed) =
                range(node.text()).filter(|it| !it.reaches(VERSION_2) || !it.starts_by(floor))
            else {
                continue;
            };
            let lowest = allowed
                .lowest
                .filter(|lowest| *lowest > floor)
                .unwrap_or(floor);
            let draft = package
                .change(&[node.set_text(&format!(">=v{lowest}-0"))])
                .map(Draft::from);
            let (severity, why) = match allowed.reaches(VERSION_2) {
                true => (
                    Severity::Warning,
                    format!(
                        "allows releases before {floor}, which the converted objects are not written for"
                    ),
                ),
                false => (Severity::Error, "excludes Crossplane 2".to_owned()),
            };
            let message = format!("The constraint `{}` {why}.", node.text());
            findings.push(package.finding(
                RULE,
                severity,
                &node,
                &message,
                fix(draft, Safety::Safe),
            ));
        }
        for (_, location) in self
            .installed
            .iter()
            .filter(|(range, _)| !range.reaches(VERSION_2))
        {
            let step = "Raise it one minor release at a time to 1.20, deploy the converted objects, and only then go to 2.0: it drops the `resources` of any native composition.";
            findings.push(Finding::new(
                RULE,
                Severity::Warning,
                location.clone(),
                "This installs Crossplane 1.",
                Fix::Manual(step.to_owned()),
            ));
        }
    }
}

impl Release {
    /// For something that was deprecated in one release, if ever, and removed in another.
    pub fn severity(self, deprecated: Option<Version>, removed: Version) -> Severity {
        match self.0 {
            Some(range) if range.starts_by(removed) => Severity::Error,
            Some(range)
                if range.reaches(removed) || deprecated.is_some_and(|at| range.starts_by(at)) =>
            {
                Severity::Warning
            }
            _ => Severity::Note,
        }
    }

    pub fn on_version_2(self) -> Severity {
        self.severity(None, VERSION_2)
    }

    /// For something that version 2 still takes, though it is going.
    pub fn at_most_warning(self) -> Severity {
        if self.on_version_2() == Severity::Note {
            Severity::Note
        } else {
            Severity::Warning
        }
    }

    /// Holds a patch back unless every release in use can run its result.
    pub fn gate(self, needs: Version, fix: Fix) -> Fix {
        match fix {
            Fix::Patch(_) if !self.0.is_some_and(|range| range.starts_by(needs)) => {
                Fix::Blocked(format!(
                    "The result needs Crossplane {}.{} or later, which the repository does not promise. Pass `--to crossplane@2`.",
                    needs.major, needs.minor
                ))
            }
            fix => fix,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constraints_are_read_as_ranges() {
        let show = |text: &str| {
            let end =
                |version: Option<Version>| version.map(|it| it.to_string()).unwrap_or_default();
            range(text).map(|it| format!("{}..{}", end(it.lowest), end(it.below)))
        };
        let cases = [
            (">=v1.14.1-0", "1.14.1.."),
            (">= 1.15, < 2.0.0", "1.15.0..2.0.0"),
            ("1.20.0-up.1", "1.20.0..1.20.1"),
            ("~1.19.2", "1.19.2..1.20.0"),
            ("2.x", "2.0.0..3.0.0"),
            ("^1.17 || ^2", "1.17.0..3.0.0"),
            ("1.16 - 1.18", "1.16.0..1.19.0"),
        ];
        cases.iter().for_each(|(text, expected)| {
            assert_eq!(show(text).as_deref(), Some(*expected), "{text}")
        });
        assert_eq!([show("*"), show("HEAD"), show("")], [None, None, None]);
    }
}
