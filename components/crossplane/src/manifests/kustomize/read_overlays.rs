//! Parses the patches and replacements of a kustomization into [`Overlay`] values.
//!
//! This runs once per kustomization when the repository is loaded. An entry may be inline or refer
//! to a file:
//!
//! ```yaml
//! patches:
//!   - path: region.yaml
//!   - target: {kind: Composition}
//!     patch: '[{op: remove, path: /spec/resources/0}]'
//! ```

use regraft_sdk::{Span, Yaml};

use super::overlay::{Overlay, OverlayBody, OverlaySource, Selector};
use crate::manifests::object::Object;
use crate::manifests::path;
use crate::manifests::repository::Repository;

const REPLACEMENTS: &str = "replacements";

/// The keys of a kustomization that list overlays.
const OVERLAY_LISTS: [&str; 4] = [
    "patches",
    "patchesJson6902",
    "patchesStrategicMerge",
    REPLACEMENTS,
];

/// One entry of an overlay list, and the location of its text. An entry may yield several overlays.
struct ListEntry {
    node: Yaml,
    file_path: Option<String>,
    source: Option<OverlaySource>,
}

/// Returns the overlays of a kustomization.
pub(super) fn read(repository: &Repository, kustomization: &Object) -> Vec<Overlay> {
    let mut overlays = Vec::new();
    for list in OVERLAY_LISTS {
        for node in kustomization.get(list).items() {
            let mut entry = ListEntry {
                node,
                file_path: None,
                source: None,
            };
            let Some(documents) = entry.load(repository, kustomization) else {
                let selector = Selector::from_target(&entry.node.key("target"));
                overlays.push(entry.overlay(selector, OverlayBody::Unreadable));
                continue;
            };

            for document in documents.into_iter().filter(Yaml::exists) {
                if list == REPLACEMENTS {
                    overlays.extend(entry.read_replacements(document));
                } else {
                    overlays.push(entry.read_kustomize_patch(document));
                }
            }
        }
    }
    overlays
}

impl ListEntry {
    /// Records where the entry's text is, and returns its documents. Returns `None` if the text
    /// cannot be read or parsed.
    fn load(&mut self, repository: &Repository, kustomization: &Object) -> Option<Vec<Yaml>> {
        // An entry is a mapping with `path` or `patch`, a patch of several lines, or a file name.
        let (file_name, inline_text) = if self.node.is_mapping() {
            (self.node.key("path"), self.node.key("patch"))
        } else if self.node.text().contains('\n') {
            (self.node.key("path"), self.node.clone())
        } else {
            (self.node.clone(), self.node.key("patch"))
        };

        if file_name.exists() {
            let file_path = path::join(kustomization.file.folder(), file_name.text());
            let file = repository.read_text(self.file_path.insert(file_path))?;
            self.source = Some(OverlaySource {
                file: file.clone(),
                range: 0..file.text.len(),
            });
            return Yaml::parse(&file.text).ok();
        }

        if let Some(span) = inline_text.span() {
            self.source = Some(inline_source(kustomization, span));
            return Yaml::parse(inline_text.text()).ok();
        }

        // An inline replacement is its own document.
        self.source = self
            .node
            .span()
            .map(|span| inline_source(kustomization, span));
        Some(vec![self.node.clone()])
    }

    /// Reads a JSON patch or a merge patch.
    fn read_kustomize_patch(&self, document: Yaml) -> Overlay {
        let target = self.node.key("target");
        // A JSON patch is a list of operations, and a merge patch is a mapping.
        if document.is_sequence() {
            let body = OverlayBody::Operations(document.items());
            return self.overlay(Selector::from_target(&target), body);
        }

        let selector = if target.exists() {
            Selector::from_target(&target)
        } else {
            Selector::from_merge_patch(&document)
        };
        self.overlay(selector, OverlayBody::Merge(document))
    }

    /// Parses one replacement or a list of them, creating one overlay per source and per target.
    fn read_replacements(&self, document: Yaml) -> Vec<Overlay> {
        let replacements = if document.is_sequence() {
            document.items()
        } else {
            vec![document]
        };

        let mut overlays = Vec::new();
        for replacement in replacements {
            let source = replacement.key("source");
            let body = field_paths(&[source.key("fieldPath")]);
            overlays.push(self.overlay(Selector::from_target(&source), body));

            for target in replacement.key("targets").items() {
                let body = field_paths(&target.key("fieldPaths").items());
                overlays.push(self.overlay(Selector::from_target(&target.key("select")), body));
            }
        }
        overlays
    }

    fn overlay(&self, selector: Selector, body: OverlayBody) -> Overlay {
        Overlay {
            entry: self.node.clone(),
            file_path: self.file_path.clone(),
            source: self.source.clone(),
            selector,
            body,
        }
    }
}

fn inline_source(kustomization: &Object, span: Span) -> OverlaySource {
    OverlaySource {
        file: kustomization.file.clone(),
        range: span.range(),
    }
}

fn field_paths(nodes: &[Yaml]) -> OverlayBody {
    OverlayBody::Fields(nodes.iter().map(|node| node.text().to_owned()).collect())
}
