//! Finds the features that are used by the mere presence of a block or an argument.
//!
//! Each is identified by a dotted *path* that starts with the kind of a top-level block. For
//! example, `variable.nullable` matches:
//!
//! ```hcl
//! variable "name" {
//!   nullable = false
//! }
//! ```
//!
//! `uses` calls this file to decide which paths to load, and then to match each loaded block.

use regraft_sdk::{Block, Span};

use super::finder::Finder;
use crate::support::engine::features::*;

/// The features that are used whenever a block or an argument exists at the given path.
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

/// The features that depend on the value at a path. `uses` inspects those values, so the paths must
/// be loaded too.
const PATHS_TO_INSPECT: [(&str, &Feature); 3] = [
    (
        "resource.lifecycle.prevent_destroy",
        &COMPUTED_PREVENT_DESTROY,
    ),
    ("terraform.backend", &VARIABLE_BACKEND),
    ("variable.validation", &WIDE_VALIDATION),
];

/// The paths that are always loaded, regardless of which features are being searched for.
const PATHS_ALWAYS_READ: [&str; 5] = [
    "moved",
    "import",
    "module.source",
    "module.version",
    "variable.const",
];

/// Returns the paths to load in order to find every feature that an engine may lack.
pub(super) fn wanted_paths(finder: &Finder) -> Vec<&'static str> {
    let mut paths = Vec::new();
    for (path, feature) in FEATURES_BY_PATH.into_iter().chain(PATHS_TO_INSPECT) {
        if finder.may_lack(feature) {
            paths.push(path);
        }
    }
    paths.extend(PATHS_ALWAYS_READ);
    paths
}

/// Records each feature of [`FEATURES_BY_PATH`] whose path exists in a top-level block.
pub(super) fn find_by_path(finder: &mut Finder, block: &Block) {
    for (path, feature) in FEATURES_BY_PATH {
        if let Some(span) = find_path(block, path) {
            finder.add(feature, block.at(span));
        }
    }
}

/// Returns the span of the first argument or block at `path`. The first segment of the path must be
/// the kind of `block`.
fn find_path(block: &Block, path: &str) -> Option<Span> {
    let rest = path.strip_prefix(&block.kind)?;
    if rest.is_empty() {
        return Some(block.header);
    }

    // Requiring the dot rejects a kind that is only a prefix of the first segment.
    let inner_path = rest.strip_prefix('.')?;
    let Some((parents, name)) = inner_path.rsplit_once('.') else {
        return find_member(block, inner_path);
    };
    block
        .nested(parents)
        .into_iter()
        .find_map(|body| find_member(body, name))
}

/// Returns the span of the argument called `name`, or else of the nested block's header.
fn find_member(block: &Block, name: &str) -> Option<Span> {
    match block.attribute(name) {
        Some(attribute) => Some(attribute.span),
        None => Some(block.child(name)?.header),
    }
}
