//! An overlay is one patch or replacement of a kustomization. This module tells which objects it
//! may select, and which of their fields it may touch.

use std::ops::Range;
use std::rc::Rc;

use regraft_sdk::Yaml;

use crate::manifests::file::SourceFile;
use crate::manifests::object::Object;

pub struct Overlay {
    /// Its entry in the kustomization.
    pub entry: Yaml,
    /// The path of the file that holds it, if it is not inline.
    pub file_path: Option<String>,
    /// `None` if its file cannot be read.
    pub source: Option<OverlaySource>,
    pub(super) selector: Selector,
    pub body: OverlayBody,
}

/// Where the text of an overlay is.
#[derive(Clone)]
pub struct OverlaySource {
    pub file: Rc<SourceFile>,
    pub range: Range<usize>,
}

pub enum OverlayBody {
    /// The operations of a JSON patch.
    Operations(Vec<Yaml>),
    /// A strategic merge patch.
    Merge(Yaml),
    /// The dotted paths that a replacement reads or writes.
    Fields(Vec<String>),
    /// Its file is missing, or its text is not YAML.
    Unreadable,
}

/// Says which objects an overlay applies to. The kind and the name may be empty, or be patterns.
pub(super) struct Selector {
    kind: String,
    name: String,
    /// Whether it also selects by label, annotation or namespace.
    has_other_criteria: bool,
}

impl Selector {
    /// Reads a `target`, a `source` or a `select`.
    pub(super) fn from_target(target: &Yaml) -> Self {
        Self::new(target, &target.key("name"))
    }

    /// Reads a merge patch that has no `target`, and so names its object itself.
    pub(super) fn from_merge_patch(patch: &Yaml) -> Self {
        Self::new(patch, &patch.get("metadata.name"))
    }

    fn new(node: &Yaml, name: &Yaml) -> Self {
        let other_criteria = ["labelSelector", "annotationSelector", "namespace"];
        Self {
            kind: node.key("kind").text().to_owned(),
            name: name.text().to_owned(),
            has_other_criteria: other_criteria.iter().any(|key| node.key(key).exists()),
        }
    }
}

impl OverlaySource {
    pub fn text(&self) -> &str {
        &self.file.text[self.range.clone()]
    }
}

impl Overlay {
    /// Returns whether the kind and the name of an object may match the selector.
    pub(super) fn may_select(&self, object: &Object) -> bool {
        may_match(&self.selector.kind, &object.kind())
            && may_match(&self.selector.name, &object.name())
    }

    /// Returns whether it also selects by label, annotation or namespace.
    pub fn selects_by_metadata(&self) -> bool {
        self.selector.has_other_criteria
    }

    /// Returns whether its text contains `needle`.
    pub fn mentions(&self, needle: &str) -> bool {
        self.source
            .as_ref()
            .is_some_and(|source| source.text().contains(needle))
    }

    /// Returns the dotted paths that it reads or writes, or `None` if they are not known.
    pub fn paths(&self) -> Option<Vec<String>> {
        match &self.body {
            OverlayBody::Operations(operations) => Some(operation_paths(operations)),
            OverlayBody::Merge(patch) => Some(merge_paths(patch)),
            OverlayBody::Fields(paths) => Some(paths.clone()),
            OverlayBody::Unreadable => None,
        }
    }

    /// Returns whether it may read or write at, above or below one of the dotted `paths`.
    pub fn touches(&self, paths: &[&str]) -> bool {
        let Some(own_paths) = self.paths() else {
            return true;
        };

        for own in &own_paths {
            if paths
                .iter()
                .any(|path| is_within(path, own) || is_within(own, path))
            {
                return true;
            }
        }
        false
    }
}

/// Returns whether a name or a regular expression may match `text`. An expression is taken to
/// match, unless its literal start rules that out.
fn may_match(pattern: &str, text: &str) -> bool {
    let Some(first_special) = pattern.find(['*', '+', '?', '[', '(', '|', '\\', '^', '$']) else {
        return pattern.is_empty() || pattern == text;
    };

    // The character before `*` or `?` is optional, so it is not part of the literal start.
    let literal_end = pattern.floor_char_boundary(first_special.saturating_sub(1));
    pattern.contains('|') || text.starts_with(&pattern[..literal_end])
}

/// Returns the pointers of a JSON patch as dotted paths: `/spec/a` gives `spec.a`.
fn operation_paths(operations: &[Yaml]) -> Vec<String> {
    let mut paths = Vec::new();
    for operation in operations {
        for pointer in [operation.key("path"), operation.key("from")] {
            if pointer.exists() {
                paths.push(pointer.text().trim_start_matches('/').replace('/', "."));
            }
        }
    }
    paths
}

/// Returns the fields of `spec` and `metadata` that a merge patch sets. Its name only selects.
fn merge_paths(patch: &Yaml) -> Vec<String> {
    let mut paths = Vec::new();
    for section in ["spec", "metadata"] {
        for field in patch.key(section).values() {
            paths.push(format!("{section}.{}", field.name()));
        }
    }
    paths.retain(|path| path != "metadata.name");
    paths
}

/// Returns whether the dotted path `inner` is `outer`, or lies below it.
fn is_within(inner: &str, outer: &str) -> bool {
    inner
        .strip_prefix(outer)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
