//! Finds where the repository installs Crossplane's Helm chart, and which release it pins there.
//!
//! A *pin* is the version constraint of such an installation, in a manifest, a kustomization or a
//! Terraform file. The `release` module uses pins to determine which Crossplane releases are
//! running.

use crate::manifests::file::SourceFile;
use crate::manifests::object::Object;
use crate::manifests::path;
use crate::manifests::repository::Repository;
use regraft_sdk::{Location, VersionRange, Yaml};
use std::ops::Range;

use crate::{composition, version_range, xrd};

/// Substrings that show that a file installs the chart. Any match activates the component.
pub const SURE_MARKERS: [&str; 5] = [
    "\"chart\": \"crossplane",
    "\"chart\":\"crossplane",
    "chart: crossplane",
    "chart: \"crossplane",
    "chart: 'crossplane",
];

/// Substrings that suggest that a file installs the chart or contains its values.
const WEAK_MARKERS: [&str; 3] = ["/crossplane\n", "name: crossplane\n", "--registry"];

/// A version constraint on an installation of the chart, and its location.
pub struct ChartPin {
    pub versions: VersionRange,
    pub location: Location,
}

/// A line of a Terraform file, split at its first `=`.
struct TerraformLine<'f> {
    /// The text before the `=`, or the whole line if there is no `=`.
    key: &'f str,
    value: &'f str,
    indent: usize,
    range: Range<usize>,
}

/// Returns the substrings to search for to find files that install or configure the chart.
pub fn all_markers() -> Vec<String> {
    SURE_MARKERS
        .into_iter()
        .chain(WEAK_MARKERS)
        .map(str::to_owned)
        .collect()
}

/// Returns whether the mapping `node` refers to Crossplane's Helm chart.
///
/// Matches a `chart` key, a dependency in `Chart.yaml`, or a `name` next to a `repo`:
///
/// ```yaml
/// name: crossplane
/// repo: https://charts.crossplane.io/stable
/// ```
pub fn is_named_by(object: &Object, node: &Yaml) -> bool {
    if is_chart_name(&node.key("chart")) {
        return true;
    }

    // In `Chart.yaml`, a dependency is two steps below the root, as in `dependencies[0]`.
    let is_chart_dependency = node.path.len() == 2
        && node.key("repository").exists()
        && path::name(&object.file.path) == "Chart.yaml";
    (is_chart_dependency || node.key("repo").exists()) && is_chart_name(&node.key("name"))
}

fn is_chart_name(name: &Yaml) -> bool {
    // A chart may be named by a path or URL, such as `crossplane-stable/crossplane`.
    matches!(
        path::name(name.text()),
        "crossplane" | "universal-crossplane"
    )
}

/// Returns the pins in manifests, and then those in Terraform files.
pub fn find_pins(repository: &Repository) -> Vec<ChartPin> {
    let mut pins = Vec::new();

    for object in &repository.objects {
        if object.kind() != composition::KIND && object.kind() != xrd::KIND {
            find_manifest_pins(object, &mut pins);
        }
    }
    for kustomization in &repository.kustomizations {
        find_manifest_pins(&kustomization.object, &mut pins);
    }
    for file in repository.search(&["\"crossplane\""]) {
        if file.path.ends_with(".tf") {
            find_terraform_pins(&file, &mut pins);
        }
    }
    pins
}

fn find_manifest_pins(object: &Object, pins: &mut Vec<ChartPin>) {
    for node in object.root.descendants() {
        if !node.is_mapping() || !is_named_by(object, &node) {
            continue;
        }

        // Argo CD calls the chart's version `targetRevision`.
        for version in [node.key("version"), node.key("targetRevision")] {
            if let Some(versions) = version_range::parse(version.text()) {
                pins.push(ChartPin {
                    versions,
                    location: object.location(&version),
                });
            }
        }
    }
}

/// Collects the version of each top-level Terraform block that installs the chart.
///
/// The file is not parsed as HCL: blocks are recognized by lines and indentation.
///
/// ```hcl
/// resource "helm_release" "crossplane" {
///   chart   = "crossplane"
///   version = "1.20.0"
/// }
/// ```
fn find_terraform_pins(file: &SourceFile, pins: &mut Vec<ChartPin>) {
    let lines = split_terraform_lines(file);
    // An unindented `}` ends a top-level block.
    for block in lines.split(|line| line.key == "}" && line.indent == 0) {
        let Some(chart) = block
            .iter()
            .find(|line| line.key == "chart" && line.value == "\"crossplane\"")
        else {
            continue;
        };

        // In a module call, `version` is the version of the module, not of the chart.
        let is_module_call = block.iter().any(|line| line.key == "source");
        let version_key = if is_module_call {
            "chart_version"
        } else {
            "version"
        };

        for line in block {
            if line.key == version_key
                // Equal indentation excludes a `version` in a nested block or map.
                && line.indent == chart.indent
                && let Some(versions) = parse_quoted_constraint(line.value)
            {
                pins.push(ChartPin {
                    versions,
                    location: file.location(line.range.clone()),
                });
            }
        }
    }
}

fn split_terraform_lines(file: &SourceFile) -> Vec<TerraformLine<'_>> {
    let mut lines = Vec::new();
    for line in file.lines() {
        let (key, value) = line.text.split_once('=').unwrap_or((line.text, ""));
        // `line.range` starts after the indentation, so look at the text before it.
        let indentation = file.text[..line.range.start]
            .rsplit('\n')
            .next()
            .unwrap_or_default();
        lines.push(TerraformLine {
            key: key.trim(),
            value: value.trim(),
            indent: indentation.len(),
            range: line.range,
        });
    }
    lines
}

fn parse_quoted_constraint(value: &str) -> Option<VersionRange> {
    let constraint = value.strip_prefix('"')?.split('"').next()?;
    version_range::parse(constraint)
}
