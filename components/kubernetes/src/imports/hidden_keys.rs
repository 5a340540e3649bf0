//! Finds the labels and annotations that an import *hides*, meaning that it omits them from the
//! state.
//!
//! The provider reads a key under `kubernetes.io`, or one that it is configured to ignore, only if
//! the key is already in the state. An import starts with no state, so the first plan adds the
//! hidden keys that the code sets. If the import read no other key, the provider replaces the whole
//! map, which deletes every hidden key that was set outside Terraform.
//!
//! ```hcl
//! annotations = {
//!   "kubernetes.io/description" = "web" # hidden
//!   "team"                      = "ops" # visible, so the map is patched and not replaced
//! }
//! ```

use std::collections::BTreeSet;

use regraft_sdk::{Expr, ExpressionKind};

use super::provider_ignores::ProviderIgnores;
use super::{Certainty, Resource};

/// The two maps of a `metadata` block.
pub(super) const MAP_NAMES: [&str; 2] = ["labels", "annotations"];

/// The labels that a job's controller adds. They are hidden unless the state has `manual_selector`.
pub(super) const JOB_LABELS: [&str; 4] = [
    "job-name",
    "controller-uid",
    "batch.kubernetes.io/job-name",
    "batch.kubernetes.io/controller-uid",
];

/// The domain of hidden keys. It is matched against the end of a key's host: the part before `/`.
const INTERNAL_DOMAIN: &str = "kubernetes.io";

/// The hosts in that domain whose keys are not hidden.
const VISIBLE_HOSTS: [&str; 2] = ["app.kubernetes.io", "service.beta.kubernetes.io"];

/// The `labels` or the `annotations` of a `metadata` block.
pub(super) struct MetadataMap {
    /// The dotted path from the resource.
    pub path: String,
    /// A summary of each value that the map may have.
    values: BTreeSet<KeySummary>,
}

impl MetadataMap {
    /// Reads each map of a resource in which an import hides keys.
    pub fn read_all(resource: &Resource, provider_ignores: &ProviderIgnores) -> Vec<Self> {
        let mut metadata_paths = vec!["metadata"];
        // This is the only type for which an import also hides keys in the pod template.
        if resource.family == "replication_controller" {
            metadata_paths.push("spec.template.metadata");
        }

        let mut maps = Vec::new();
        for metadata_path in metadata_paths {
            for name in MAP_NAMES {
                let reader = MapReader {
                    resource,
                    provider_ignores,
                    name,
                    path: format!("{metadata_path}.{name}"),
                };
                maps.push(reader.read(metadata_path));
            }
        }
        maps
    }

    /// Returns whether the first plan updates the map, to add the hidden keys.
    pub fn is_updated(&self) -> Certainty {
        if self
            .values
            .iter()
            .all(|keys| keys.has_hidden == Certainty::No)
        {
            Certainty::No
        } else if self
            .values
            .iter()
            .all(|keys| keys.has_hidden == Certainty::Yes)
        {
            Certainty::Yes
        } else {
            Certainty::Maybe
        }
    }

    /// Returns whether the first update may replace the whole live map.
    pub fn may_be_overwritten(&self) -> bool {
        self.values
            .iter()
            .any(|keys| keys.has_hidden != Certainty::No && !keys.has_visible)
    }

    /// Returns whether code that reads the map will miss a key after the import.
    pub fn loses_key(&self) -> bool {
        self.values.iter().any(|keys| keys.loses_hidden)
    }
}

/// A summary of the keys in one possible value of a map. The default represents an empty map.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct KeySummary {
    /// Whether the map sets a hidden key that is not in `ignore_changes`.
    has_hidden: Certainty,
    /// Whether the map sets a key that an import is certain to read.
    has_visible: bool,
    /// Whether the map sets a hidden key that is in `ignore_changes`, and so never returns to the
    /// state.
    loses_hidden: bool,
}

impl KeySummary {
    /// Returns the summary of a map that has the keys of both.
    fn union(self, other: Self) -> Self {
        Self {
            // `Certainty` is ordered `No`, `Maybe`, `Yes`, so the maximum is the logical OR.
            has_hidden: self.has_hidden.max(other.has_hidden),
            has_visible: self.has_visible || other.has_visible,
            loses_hidden: self.loses_hidden || other.loses_hidden,
        }
    }
}

/// Summarizes the expressions that one map is made of.
struct MapReader<'a> {
    resource: &'a Resource<'a>,
    provider_ignores: &'a ProviderIgnores<'a>,
    /// The name of the map: `labels` or `annotations`.
    name: &'a str,
    /// The map's dotted path from the resource.
    path: String,
}

impl MapReader<'_> {
    fn read(self, metadata_path: &str) -> MetadataMap {
        let mut values = BTreeSet::new();
        for metadata in self.resource.block.nested(metadata_path) {
            for value in self.resource.directory.values(metadata, self.name) {
                values.extend(self.summarize_map(&value));
            }
        }

        MetadataMap {
            path: self.path,
            values,
        }
    }

    /// Returns a summary for each value that an expression may evaluate to, such as both branches
    /// of a conditional.
    fn summarize_map(&self, map: &Expr) -> BTreeSet<KeySummary> {
        if let Some(entries) = map.entries() {
            let mut summary = KeySummary::default();
            for (key, value) in entries {
                summary = summary.union(self.summarize_entry(key, value));
            }
            return BTreeSet::from([summary]);
        }

        match (&map.kind, &map.children[..]) {
            (ExpressionKind::Null, _) => BTreeSet::from([KeySummary::default()]),
            (ExpressionKind::Conditional, [_, if_true, if_false]) => {
                let mut summaries = self.summarize_map(if_true);
                summaries.extend(self.summarize_map(if_false));
                summaries
            }
            (_, [inner]) if map.calls("tomap") => self.summarize_map(inner),
            (_, parts) if map.calls("merge") => self.summarize_merge(parts),
            _ => BTreeSet::from([self.summarize_unknown()]),
        }
    }

    /// Returns a summary for each combination of the values that the parts of a `merge` may have.
    fn summarize_merge(&self, parts: &[Expr]) -> BTreeSet<KeySummary> {
        let mut merged = BTreeSet::from([KeySummary::default()]);
        for part in parts {
            let mut with_part = BTreeSet::new();
            for added in self.summarize_map(part) {
                for summary in &merged {
                    with_part.insert(summary.union(added));
                }
            }
            merged = with_part;
        }
        merged
    }

    /// Summarizes a single `key = value` entry of the map.
    fn summarize_entry(&self, key: &Expr, value: &Expr) -> KeySummary {
        let mut summary = KeySummary::default();
        // A key with a null value is not sent to the cluster.
        if value.is_null() {
            return summary;
        }
        let Some(key) = known_key_start(key) else {
            return self.summarize_unknown();
        };

        let is_hidden = self.is_hidden(key);
        if self.resource.ignored.covers_key(&self.path, key) {
            // An ignored key may be missing from the live object, so it does not count as visible.
            summary.loses_hidden = is_hidden == Certainty::Yes;
            return summary;
        }

        match is_hidden {
            Certainty::No => summary.has_visible = !may_be_null(value),
            Certainty::Yes if !may_be_null(value) => summary.has_hidden = Certainty::Yes,
            Certainty::Yes | Certainty::Maybe => return self.summarize_unknown(),
        }
        summary
    }

    /// Summarizes a part of the map that cannot be evaluated, and so may contain a hidden key.
    fn summarize_unknown(&self) -> KeySummary {
        let mut summary = KeySummary::default();
        if !self.resource.ignored.covers(&self.path) {
            summary.has_hidden = Certainty::Maybe;
        }
        summary
    }

    /// Returns whether an import hides a key of this map.
    fn is_hidden(&self, key: &str) -> Certainty {
        let host = key.split('/').next().unwrap_or_default();
        let is_internal = host.ends_with(INTERNAL_DOMAIN) && !VISIBLE_HOSTS.contains(&host);
        // Kubernetes sets this annotation on a daemon set, and the provider hides it by name.
        let is_generation = key.contains("deprecated.daemonset.template.generation");

        // This matches both `kubernetes_job` and `kubernetes_cron_job`, and their successors.
        let is_job = self.resource.block.resource_type().contains("_job");
        let is_job_label = is_job && self.name == "labels" && JOB_LABELS.contains(&key);

        if is_internal || is_generation || is_job_label {
            return Certainty::Yes;
        }
        self.provider_ignores.is_ignored(self.name, key)
    }
}

/// Returns the text of a literal key, or the literal prefix of a template if it includes the host.
///
/// ```text
/// "example.com/${var.name}"  ->  example.com/
/// "${var.host}/name"         ->  None
/// ```
fn known_key_start(key: &Expr) -> Option<&str> {
    if key.kind != ExpressionKind::Template {
        return key.text();
    }
    let start = key.children.first()?.text()?;
    start.contains('/').then_some(start)
}

/// Returns whether `value` is `null` or has an explicit null branch, as in `try(var.a, null)`.
fn may_be_null(value: &Expr) -> bool {
    // `try` returns its first argument that does not fail, even if that is null.
    if value.calls("try") {
        return value.children.iter().any(may_be_null);
    }
    if value.kind == ExpressionKind::Conditional || value.calls("lookup") {
        // Skip the condition, or the map of `lookup`, which is never the result.
        return value.children.iter().skip(1).any(may_be_null);
    }
    value.is_null()
}

#[cfg(test)]
mod tests {
    use regraft_sdk::{Expr, ExpressionKind, Span};

    use super::may_be_null;

    fn node(kind: ExpressionKind, children: Vec<Expr>) -> Expr {
        let span = Span { start: 0, end: 0 };
        Expr {
            kind,
            span,
            children,
        }
    }

    #[test]
    fn the_first_argument_of_try_may_be_the_null() {
        let null = || node(ExpressionKind::Null, Vec::new());
        let text = || node(ExpressionKind::Text("a".to_owned()), Vec::new());
        let call_try = |arguments| node(ExpressionKind::Call("try".to_owned()), arguments);

        assert!(may_be_null(&call_try(vec![null(), text()])));
        assert!(!may_be_null(&call_try(vec![text(), text()])));
    }
}
