//! Finds the features that are used just by writing a block or an argument, such as `nullable` in a
//! `variable`.

use regraft_sdk::{Block, Span};

use super::finder::Finder;
use crate::support::engine::features::*;

/// The features that are used wherever a block or an argument is written. Each path starts with the
/// kind of a top-level block.
const FEATURES_BY_PATH: [(&str, &Feature); 33] = [
    ("moved", &MOVED),
    ("import", &IMPORT),
    ("import.for_each", &IMPORT_FOR_EACH),
    ("import.identity", &IMPORT_IDENTITY),
    ("removed", &REMOVED),
    ("removed.lifecycle", &REMOVED_LIFECYCLE),
    ("removed.provisioner", &REMOVED_PROVISIONER),
    ("check", &CHECK),
    ("ephemeral", &EPHEMERAL_RESOURCE),
    ("action", &ACTION),
    ("language", &LANGUAGE),
    ("resource.lifecycle.destroy", &RESOURCE_DESTROY),
    (
        "resource.lifecycle.replace_triggered_by",
        &REPLACE_TRIGGERED_BY,
    ),
    ("resource.lifecycle.action_trigger", &ACTION),
    ("resource.lifecycle.precondition", &CONDITION),
    ("resource.lifecycle.postcondition", &CONDITION),
    ("data.lifecycle.precondition", &CONDITION),
    ("data.lifecycle.postcondition", &CONDITION),
    ("output.precondition", &CONDITION),
    ("resource.lifecycle.enabled", &ENABLED),
    ("data.lifecycle.enabled", &ENABLED),
    ("ephemeral.lifecycle.enabled", &ENABLED),
    ("module.lifecycle.enabled", &ENABLED),
    ("variable.nullable", &NULLABLE),
    ("variable.const", &CONST_VARIABLE),
    ("variable.ephemeral", &EPHEMERAL_VALUE),
    ("output.ephemeral", &EPHEMERAL_VALUE),
    ("variable.deprecated", &DEPRECATED),
    ("output.deprecated", &DEPRECATED),
    ("output.type", &OUTPUT_TYPE),
    ("provider.for_each", &PROVIDER_FOR_EACH),
    ("terraform.encryption", &ENCRYPTION),
    ("terraform.backend.use_lockfile", &S3_LOCKFILE),
];

/// The features that depend on what is written at a path, which must therefore be read.
const PATHS_TO_INSPECT: [(&str, &Feature); 3] = [
    (
        "resource.lifecycle.prevent_destroy",
        &COMPUTED_PREVENT_DESTROY,
    ),
    ("terraform.backend", &VARIABLE_BACKEND),
    ("variable.validation", &WIDE_VALIDATION),
];

/// The paths that are read whichever features are wanted.
const PATHS_ALWAYS_READ: [&str; 5] = [
    "moved",
    "import",
    "module.source",
    "module.version",
    "variable.const",
];

/// Returns the paths at which a wanted feature may stand, so that nothing else need be read.
pub(super) fn wanted_paths(finder: &Finder) -> Vec<&'static str> {
    let mut paths = Vec::new();
    for (path, feature) in FEATURES_BY_PATH.into_iter().chain(PATHS_TO_INSPECT) {
        if finder.wants(feature) {
            paths.push(path);
        }
    }
    paths.extend(PATHS_ALWAYS_READ);
    paths
}

/// Records the features that a top-level block uses just by having a path.
pub(super) fn find_by_path(finder: &mut Finder, block: &Block) {
    for (path, feature) in FEATURES_BY_PATH {
        if let Some(span) = find_path(block, path) {
            finder.add(feature, block.at(span));
        }
    }
}

/// Finds the first argument or block at a path, which starts with the kind of `block`.
fn find_path(block: &Block, path: &str) -> Option<Span> {
    let rest = path.strip_prefix(&block.kind)?;
    if rest.is_empty() {
        return Some(block.header);
    }

    let inner_path = rest.strip_prefix('.')?;
    let Some((parents, name)) = inner_path.rsplit_once('.') else {
        return find_member(block, inner_path);
    };
    let mut bodies = block.nested(parents).into_iter();
    bodies.find_map(|body| find_member(body, name))
}

fn find_member(block: &Block, name: &str) -> Option<Span> {
    match block.attribute(name) {
        Some(attribute) => Some(attribute.span),
        None => Some(block.child(name)?.header),
    }
}
