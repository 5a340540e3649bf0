//! Determines which objects and fields a kustomize overlay may affect.
//!
//! In this crate, an *overlay* is one patch or replacement in a kustomization. Rules check overlays
//! before they move a field, because an overlay that refers to the old path would break. The checks
//! are conservative: when in doubt, an overlay is assumed to apply.

use std::ops::Range;
use std::rc::Rc;

use regraft_sdk::Yaml;

use crate::manifests::file::SourceFile;
use crate::manifests::object::Object;

/// One patch or replacement of a kustomization.
pub struct Overlay {
    /// The list entry in the kustomization that declares the overlay.
    pub entry: Yaml,
    /// The path of the overlay's file, or `None` if it is inline.
    pub file_path: Option<String>,
    /// The location of the overlay's text, or `None` if its file cannot be read.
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

/// The parsed content of an overlay.
pub enum OverlayBody {
    /// The operations of a JSON patch.
    Operations(Vec<Yaml>),
    /// A strategic merge patch.
    Merge(Yaml),
    /// The dotted paths that a replacement reads or writes.
    Fields(Vec<String>),
    /// An overlay whose file is missing or is not valid YAML.
    Unreadable,
}

/// The criteria that select an overlay's objects. `kind` and `name` may be empty or be regexes.
pub(super) struct Selector {
    kind: String,
    name: String,
    /// Whether the overlay also selects by label, annotation or namespace.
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

    /// Returns whether the overlay also selects by label, annotation or namespace.
    pub fn selects_by_metadata(&self) -> bool {
        self.selector.has_other_criteria
    }

    /// Returns whether the overlay's text contains `needle`.
    pub fn mentions(&self, needle: &str) -> bool {
        self.source
            .as_ref()
            .is_some_and(|source| source.text().contains(needle))
    }

    /// Returns the dotted paths that the overlay reads or writes, or `None` if they are unknown.
    pub fn paths(&self) -> Option<Vec<String>> {
        match &self.body {
            OverlayBody::Operations(operations) => Some(operation_paths(operations)),
            OverlayBody::Merge(patch) => Some(merge_paths(patch)),
            OverlayBody::Fields(paths) => Some(paths.clone()),
            OverlayBody::Unreadable => None,
        }
    }

    /// Returns whether the overlay may access one of the dotted `paths`, or a parent or child of
    /// one.
    pub fn touches(&self, paths: &[&str]) -> bool {
        // An overlay that cannot be read may touch anything.
        let Some(overlay_paths) = self.paths() else {
            return true;
        };

        for overlay_path in &overlay_paths {
            if paths.iter().any(|path| {
                is_at_or_under(path, overlay_path) || is_at_or_under(overlay_path, path)
            }) {
                return true;
            }
        }
        false
    }
}

/// Returns whether a literal name or a regular expression may match `text`.
///
/// A regex is not evaluated. It is assumed to match unless its literal prefix rules that out, so
/// `db-.*` may match `db-main` but not `cache`.
fn may_match(pattern: &str, text: &str) -> bool {
    let Some(first_special) = pattern.find(['*', '+', '?', '[', '(', '|', '\\', '^', '$']) else {
        return pattern.is_empty() || pattern == text;
    };

    // The character before `*` or `?` is optional, so it is not part of the literal start.
    let literal_end = pattern.floor_char_boundary(first_special.saturating_sub(1));
    // With `|`, as in `db|cache`, another alternative may match whatever the first starts with.
    pattern.contains('|') || text.starts_with(&pattern[..literal_end])
}

/// Returns the pointers of a JSON patch as dotted paths: `/spec/a` becomes `spec.a`.
fn operation_paths(operations: &[Yaml]) -> Vec<String> {
    let mut paths = Vec::new();
    for operation in operations {
        // `move` and `copy` operations also read the pointer in `from`.
        for pointer in [operation.key("path"), operation.key("from")] {
            if pointer.exists() {
                paths.push(pointer.text().trim_start_matches('/').replace('/', "."));
            }
        }
    }
    paths
}

/// Returns the fields of `spec` and `metadata` that a merge patch sets, except `metadata.name`,
/// which only selects the target.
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

/// Returns whether the dotted path `inner` is `outer` or a descendant of it.
fn is_at_or_under(inner: &str, outer: &str) -> bool {
    inner
        .strip_prefix(outer)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
