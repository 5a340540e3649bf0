//! Accessors for a patch in a composition, which copies a value from one object to another.
//!
//! This patch, for example, copies a field of the composite to the composed resource:
//!
//! ```yaml
//! type: FromCompositeFieldPath
//! fromFieldPath: spec.region
//! toFieldPath: spec.forProvider.region
//! ```

use crate::manifests::field_path::FieldPath;
use regraft_sdk::Yaml;

/// An object that a patch reads or writes.
#[derive(Clone, Copy, PartialEq)]
pub enum PatchEndpoint {
    Composite,
    Resource,
    Environment,
}

/// The source and destination objects of a patch.
#[derive(Clone, Copy)]
pub struct Direction {
    pub from: PatchEndpoint,
    pub to: PatchEndpoint,
}

/// Returns which objects a template's patch reads and writes, based on its `type`.
pub fn direction(patch: &Yaml) -> Direction {
    let patch_type = patch.key("type");
    let patch_type = patch_type.text();
    let other_endpoint = if patch_type.contains("Environment") {
        PatchEndpoint::Environment
    } else {
        PatchEndpoint::Composite
    };

    // Types such as `ToCompositeFieldPath` and `CombineToEnvironment` read the resource. All others
    // write it, including a patch with no `type`.
    if patch_type.starts_with("To") || patch_type.starts_with("CombineTo") {
        Direction {
            from: PatchEndpoint::Resource,
            to: other_endpoint,
        }
    } else {
        Direction {
            from: other_endpoint,
            to: PatchEndpoint::Resource,
        }
    }
}

/// Returns the path that a patch writes: `toFieldPath`, which defaults to `fromFieldPath`.
pub fn destination(patch: &Yaml) -> FieldPath {
    let to_field_path = patch.key("toFieldPath");
    if to_field_path.exists() {
        FieldPath::parse(to_field_path.text())
    } else {
        FieldPath::parse(patch.key("fromFieldPath").text())
    }
}

/// Returns whether a patch writes to `path`, or to a parent or child of it.
pub fn may_write(patch: &Yaml, path: &str) -> bool {
    let destination = destination(patch);
    destination.is_at_or_above(path) || destination.is_at_or_under(path)
}

/// Returns the `fromFieldPath` nodes of a patch. A `Combine*` patch has one per variable.
pub fn source_nodes(patch: &Yaml) -> Vec<Yaml> {
    let mut nodes = Vec::new();
    for variable in patch.get("combine.variables").items() {
        nodes.push(variable.key("fromFieldPath"));
    }
    nodes.push(patch.key("fromFieldPath"));

    nodes.retain(Yaml::exists);
    nodes
}

/// Returns the paths that a patch reads.
pub fn source_paths(patch: &Yaml) -> Vec<FieldPath> {
    source_nodes(patch)
        .iter()
        .map(|node| FieldPath::parse(node.text()))
        .collect()
}

pub fn transforms(patch: &Yaml) -> Vec<Yaml> {
    patch.key("transforms").items()
}

/// Returns whether a patch combines several values into one.
pub fn is_combination(patch: &Yaml) -> bool {
    patch.key("type").text().starts_with("Combine")
}

/// Returns whether a patch requires its source field to be present.
pub fn is_required(patch: &Yaml) -> bool {
    patch.get("policy.fromFieldPath").text() == "Required"
}

/// The `policy.mergeOptions` of a native patch.
pub struct MergeOptions {
    pub keeps_map_values: bool,
    pub appends_slice: bool,
}

impl MergeOptions {
    pub fn read(options: &Yaml) -> Self {
        Self {
            keeps_map_values: is_true(&options.key("keepMapValues")),
            appends_slice: is_true(&options.key("appendSlice")),
        }
    }
}

/// Returns whether a scalar is true under YAML 1.1, which also accepts `yes`, `on` and `y`.
fn is_true(flag: &Yaml) -> bool {
    matches!(
        flag.text().to_lowercase().as_str(),
        "true" | "yes" | "on" | "y"
    )
}
