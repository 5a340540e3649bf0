//! Reads the values that the repository gives to Crossplane's Helm chart: its command-line
//! arguments, and the packages that it installs.
//!
//! The `removed_flag` and `short_package_name` rules inspect these values. They may be in a plain
//! values file, or embedded in a manifest that installs the chart.

use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use regraft_sdk::Yaml;

use super::removed_flag::{CROSSPLANE_ONLY_FLAGS, REGISTRY_FLAG, REMOVED_FLAGS};
use crate::{chart, composition};

/// The paths of the argument list in a values file, for the chart itself and as a subchart.
const ARGUMENT_PATHS: [&str; 3] = ["args", "crossplane.args", "universal-crossplane.args"];

/// A YAML node in the chart's values, and the object that contains it.
pub(super) struct ChartValue<'r> {
    pub object: &'r Object,
    pub node: Yaml,
}

/// Returns the chart's `args` lists, and any strings that embed its values. Only files that mention
/// a removed flag are searched.
pub(super) fn find_arguments<'r>(repository: &'r Repository) -> Vec<ChartValue<'r>> {
    let mut arguments = Vec::new();
    for object in repository.objects_and_kustomizations() {
        if !REMOVED_FLAGS.iter().any(|flag| object.file.contains(flag)) {
            continue;
        }

        let mut nodes = object.root.descendants();
        if installs_chart(object, &nodes) {
            nodes.retain(may_contain_arguments);
        } else if is_values_file(object) {
            nodes = ARGUMENT_PATHS.iter().map(|keys| object.get(keys)).collect();
            nodes.retain(Yaml::exists);
        } else {
            continue;
        }

        for node in nodes {
            arguments.push(ChartValue { object, node });
        }
    }
    arguments
}

/// Returns the package references that the chart's values list.
pub(super) fn find_packages<'r>(repository: &'r Repository) -> Vec<ChartValue<'r>> {
    let mut packages = Vec::new();
    for object in &repository.objects {
        if object.kind() == composition::KIND || !object.file.contains("packages") {
            continue;
        }
        let nodes = object.root.descendants();
        if !installs_chart(object, &nodes) && !is_values_file(object) {
            continue;
        }

        for section in nodes {
            if !matches!(section.name(), "provider" | "configuration" | "function") {
                continue;
            }
            for node in section.key("packages").items() {
                packages.push(ChartValue { object, node });
            }
        }
    }
    packages
}

/// Returns the distinct hosts that are passed to `--registry`.
pub(super) fn find_registries(repository: &Repository) -> Vec<String> {
    let mut hosts = Vec::new();
    for arguments in find_arguments(repository) {
        let command_line = join_arguments(&arguments.node);
        // The first piece is the text before any flag. Each later one starts just after a flag.
        for after_flag in command_line.split(REGISTRY_FLAG).skip(1) {
            if let Some(host) = parse_flag_value(after_flag) {
                hosts.push(host.to_owned());
            }
        }
    }
    hosts.sort();
    hosts.dedup();
    hosts
}

/// Returns whether one of an object's `nodes` names Crossplane's chart.
fn installs_chart(object: &Object, nodes: &[Yaml]) -> bool {
    nodes.iter().any(|node| chart::is_named_by(object, node))
}

/// Returns whether a document looks like a values file for the chart: it has no `kind`, and its
/// content or path mentions Crossplane.
fn is_values_file(object: &Object) -> bool {
    let file = &object.file;
    let is_about_crossplane = file.contains("crossplane")
        || CROSSPLANE_ONLY_FLAGS.iter().any(|flag| file.contains(flag))
        || file.path.contains("crossplane");
    object.kind().is_empty() && is_about_crossplane
}

/// Returns whether a node is an `args` list, or a string that may embed the chart's values.
fn may_contain_arguments(node: &Yaml) -> bool {
    match node.name() {
        "args" => true,
        // Argo CD embeds a values file as the string `values`, and one parameter as `value`.
        "values" | "value" => !node.text().is_empty(),
        _ => false,
    }
}

/// Flattens an argument list or an embedded string into one command line, without quotes.
fn join_arguments(node: &Yaml) -> String {
    let items = node.items();
    // Only a list has items and only a string has text, so one of the two is empty.
    let mut texts: Vec<&str> = items.iter().map(Yaml::text).collect();
    texts.push(node.text());
    texts.join(" ").replace(['"', '\''], "")
}

/// Parses a flag's value from the text that follows the flag. Accepts `=host`, ` host`, and the
/// next item of a YAML list.
fn parse_flag_value(after_flag: &str) -> Option<&str> {
    // Anything else continues the name of a longer flag, such as `--registry-mirror`.
    if !after_flag.starts_with(['=', ' ', '\n']) {
        return None;
    }

    // The value ends at whitespace or flow-style punctuation. A lone `-` is a list item marker.
    after_flag
        .split(['=', ' ', '\n', ',', '}', ']'])
        .find(|word| !word.is_empty() && *word != "-")
}
