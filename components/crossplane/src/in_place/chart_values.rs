//! Reads the values that the repository gives to Crossplane's Helm chart: its command-line
//! arguments, and the packages that it installs.

use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use regraft_sdk::Yaml;

use super::removed_flag::{CROSSPLANE_ONLY_FLAGS, REGISTRY_FLAG, REMOVED_FLAGS};
use crate::{chart, composition};

/// Where a values file has the arguments, for the chart itself or for it as a dependency.
const ARGUMENT_PATHS: [&str; 3] = ["args", "crossplane.args", "universal-crossplane.args"];

/// A node among the chart's values.
pub(super) struct ChartValue<'r> {
    pub object: &'r Object,
    pub node: Yaml,
}

/// Returns the chart's `args` lists, and the texts that hold its values as a whole. Only files that
/// name a removed flag are looked at.
pub(super) fn find_arguments<'r>(repository: &'r Repository) -> Vec<ChartValue<'r>> {
    let mut found = Vec::new();
    for object in repository.objects_and_kustomizations() {
        if !REMOVED_FLAGS.iter().any(|flag| object.file.contains(flag)) {
            continue;
        }

        let mut nodes = object.root.descendants();
        if installs_chart(object, &nodes) {
            nodes.retain(may_hold_arguments);
        } else if is_values_file(object) {
            nodes = ARGUMENT_PATHS.iter().map(|keys| object.get(keys)).collect();
            nodes.retain(Yaml::exists);
        } else {
            continue;
        }

        for node in nodes {
            found.push(ChartValue { object, node });
        }
    }
    found
}

/// Returns the package references that the chart's values list.
pub(super) fn find_packages<'r>(repository: &'r Repository) -> Vec<ChartValue<'r>> {
    let mut found = Vec::new();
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
                found.push(ChartValue { object, node });
            }
        }
    }
    found
}

/// Returns the hosts that `--registry` is given, each once.
pub(super) fn find_registries(repository: &Repository) -> Vec<String> {
    let mut hosts = Vec::new();
    for arguments in find_arguments(repository) {
        let command_line = join_arguments(&arguments.node);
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

/// Returns whether a document looks like a plain values file for the chart. It has no kind, and its
/// text or its path speaks of Crossplane.
fn is_values_file(object: &Object) -> bool {
    let file = &object.file;
    let is_about_crossplane = file.contains("crossplane")
        || CROSSPLANE_ONLY_FLAGS.iter().any(|flag| file.contains(flag))
        || file.path.contains("crossplane");
    object.kind().is_empty() && is_about_crossplane
}

fn may_hold_arguments(node: &Yaml) -> bool {
    match node.name() {
        "args" => true,
        "values" | "value" => !node.text().is_empty(),
        _ => false,
    }
}

/// Returns a list of arguments, or a text that holds some, as one text without quotes.
fn join_arguments(node: &Yaml) -> String {
    let items = node.items();
    let mut texts: Vec<&str> = items.iter().map(Yaml::text).collect();
    texts.push(node.text());
    texts.join(" ").replace(['"', '\''], "")
}

/// Returns the value in what follows a flag: `=host`, ` host`, or the next item of a YAML list.
fn parse_flag_value(after_flag: &str) -> Option<&str> {
    if !after_flag.starts_with(['=', ' ', '\n']) {
        return None;
    }

    let mut words = after_flag.split(['=', ' ', '\n', ',', '}', ']']);
    words.find(|word| !word.is_empty() && *word != "-")
}
