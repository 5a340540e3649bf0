//! Reads kustomizations to determine which files each includes and which objects it patches.
//!
//! An *overlay* is one patch or replacement in a kustomization. Rules use this module to check that
//! an edit does not break an overlay, and to add new files to `resources`.

mod overlay;
mod read_overlays;

use std::collections::{BTreeMap, BTreeSet};

use regraft_sdk::{Edit, Yaml};

use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::{Refusal, path};

pub use overlay::{Overlay, OverlayBody};

/// The `consequence` to pass to [`Repository::require_untouched_by_overlays`] when an overlay
/// prevents generating an object's namespaced twin.
pub const TWIN_MISSES_PATCH: &str = "its twin would not get the same patch";

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// A parsed `kustomization.yaml`.
pub struct Kustomization {
    pub object: Object,
    /// The files and folders that the kustomization includes, directly or transitively.
    pub included: BTreeSet<String>,
    pub overlays: Vec<Overlay>,
}

/// An overlay that may apply to some object, with the kustomization that lists it.
pub struct AppliedOverlay<'r> {
    pub kustomization: &'r Kustomization,
    pub overlay: &'r Overlay,
}

/// Reads every kustomization of the repository.
pub fn read_all(repository: &Repository) -> Vec<Kustomization> {
    let mut objects = Vec::new();
    for file_path in &repository.paths {
        if FILE_NAMES.contains(&path::name(file_path))
            && let Some(parsed) = repository.read_yaml(file_path)
            && let Some(object) = parsed.objects.into_iter().next()
        {
            objects.push(object);
        }
    }

    let mut inputs_by_folder = BTreeMap::new();
    for object in &objects {
        inputs_by_folder.insert(object.file.folder(), direct_inputs(object));
    }

    let mut kustomizations = Vec::new();
    for object in &objects {
        kustomizations.push(Kustomization {
            object: object.clone(),
            included: transitive_inputs(object.file.folder(), &inputs_by_folder),
            overlays: read_overlays::read(repository, object),
        });
    }
    kustomizations
}

/// Returns the files and folders that a kustomization lists itself.
fn direct_inputs(kustomization: &Object) -> Vec<String> {
    let mut inputs = Vec::new();
    for key in ["resources", "bases", "components"] {
        for entry in kustomization.get(key).items() {
            inputs.push(path::join(kustomization.file.folder(), entry.text()));
        }
    }
    inputs
}

/// Returns the inputs of the kustomization in `folder`, their inputs, and so on.
fn transitive_inputs(
    folder: &str,
    inputs_by_folder: &BTreeMap<&str, Vec<String>>,
) -> BTreeSet<String> {
    let mut visited_paths = BTreeSet::new();
    let mut pending_folders = vec![folder];
    while let Some(next) = pending_folders.pop() {
        let Some(inputs) = inputs_by_folder.get(next) else {
            continue;
        };
        for input in inputs {
            if visited_paths.insert(input.clone()) {
                pending_folders.push(input);
            }
        }
    }
    visited_paths
}

impl Kustomization {
    pub fn folder(&self) -> &str {
        self.object.file.folder()
    }

    /// Returns whether this kustomization is in `folder`, or includes that folder.
    pub fn builds_folder(&self, folder: &str) -> bool {
        self.folder() == folder || self.included.contains(folder)
    }

    /// Returns whether this kustomization's overlays may apply to an object.
    ///
    /// Always true for a `Component`, whose overlays apply to whichever kustomization includes it.
    pub fn may_apply_overlays_to(&self, object: &Object) -> bool {
        self.included.contains(&object.file.path) || self.object.kind() == "Component"
    }

    /// Returns the edit that adds an entry to `resources`.
    pub fn add_resource(&self, entry: &str) -> Result<Edit, Refusal> {
        let list = self.object.get("resources");
        let quoted = Yaml::quote(entry);

        // In a flow-style list such as `[a.yaml]`, insert the entry instead of rewriting the
        // object, so that other patches can add to the same line without conflict.
        if !list.is_bare()
            && !self.object.has_templated_keys()
            && let Some(last_span) = list.items().last().and_then(Yaml::span)
        {
            let end = last_span.range().end;
            let location = self.object.file.location(end..end);
            return Ok(Edit::replace(location, format!(", {quoted}")));
        }

        self.object.edit(&[list.append(quoted)])
    }

    /// Returns the entry of `resources` that names a file.
    fn find_resource(&self, file_path: &str) -> Option<Yaml> {
        self.object
            .get("resources")
            .items()
            .into_iter()
            .find(|entry| path::join(self.folder(), entry.text()) == file_path)
    }

    fn overlays_selecting<'r>(
        &'r self,
        object: &'r Object,
    ) -> impl Iterator<Item = AppliedOverlay<'r>> {
        self.overlays
            .iter()
            .filter(|overlay| overlay.may_select(object))
            .map(|overlay| AppliedOverlay {
                kustomization: self,
                overlay,
            })
    }
}

impl AppliedOverlay<'_> {
    /// Returns the `path:line` of the overlay's entry, for messages.
    pub fn path_and_line(&self) -> String {
        self.kustomization.object.path_and_line(&self.overlay.entry)
    }
}

impl Repository<'_> {
    /// Yields the overlays that may apply to an object.
    pub fn overlays_on<'r>(
        &'r self,
        object: &'r Object,
    ) -> impl Iterator<Item = AppliedOverlay<'r>> {
        self.kustomizations
            .iter()
            .filter(|kustomization| !kustomization.overlays.is_empty())
            .filter(|kustomization| kustomization.may_apply_overlays_to(object))
            .flat_map(|kustomization| kustomization.overlays_selecting(object))
    }

    /// Returns whether an overlay may touch one of the dotted `paths` of an object.
    pub fn is_touched_by_overlay(&self, object: &Object, paths: &[&str]) -> bool {
        self.overlays_on(object)
            .any(|applied| applied.overlay.touches(paths))
    }

    /// Returns an error if an overlay may touch one of the dotted `paths` of an object.
    ///
    /// `consequence` completes the message "The overlay patches the object, and ...".
    pub fn require_untouched_by_overlays(
        &self,
        object: &Object,
        paths: &[&str],
        consequence: &str,
    ) -> Result<(), Refusal> {
        for applied in self.overlays_on(object) {
            if applied.overlay.touches(paths) {
                return Err(format!(
                    "{} patches {}, and {consequence}. Fold that patch into the object, or change \
                     both by hand.",
                    applied.path_and_line(),
                    object.address()
                ));
            }
        }
        Ok(())
    }

    /// Returns the edits that add `new_path` to each kustomization that lists `old_path`. Both
    /// files are in the same folder.
    pub fn add_sibling_to_kustomizations(
        &self,
        old_path: &str,
        new_path: &str,
    ) -> Result<Vec<Edit>, Refusal> {
        let mut edits = Vec::new();
        for kustomization in &self.kustomizations {
            if kustomization.included.contains(old_path)
                && let Some(old_entry) = kustomization.find_resource(old_path)
                // Keep the folder as the entry spells it, such as `./apis/` in `./apis/xrd.yaml`.
                && let Some(folder) = old_entry.text().strip_suffix(path::name(old_path))
            {
                let new_entry = format!("{folder}{}", path::name(new_path));
                edits.push(kustomization.add_resource(&new_entry)?);
            }
        }
        Ok(edits)
    }
}
