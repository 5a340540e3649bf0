//! Handles the behavioural differences between native mode and function-patch-and-transform.
//!
//! The `convert` module calls this before it moves the templates. Each difference is compensated by
//! an edit, marks the fix unsafe, or blocks it. `docs/guides/crossplane.md` lists them all.
//!
//! Here, a *patch* is always a composition patch, which copies a field between objects. A kustomize
//! patch is called an *overlay*, and the change that regraft offers is called the *fix*.

mod patches;
mod templates;

use crate::manifests::field_path::FieldPath;
use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::{FixDraft, Refusal};
use regraft_sdk::{Yaml, YamlEdit, YamlStep};

use super::schema::Schema;
use crate::composition::{self, Template};
use crate::patch::{self, Direction, PatchEndpoint};

/// A native composition, with what the checks need to know about it.
struct NativeComposition<'a> {
    repository: &'a Repository<'a>,
    object: &'a Object,
    composite_schema: Schema,
    templates: Vec<Template>,
}

/// Returns the edits that make the function produce the same resources as the native composition.
///
/// The edits must be applied after those from the `defaults` module. Also adds notes to `draft`,
/// and marks it unsafe, for differences that the edits do not remove.
pub(super) fn build_compensating_edits(
    repository: &Repository,
    object: &Object,
    draft: &mut FixDraft,
) -> Result<Vec<YamlEdit>, Refusal> {
    let native = NativeComposition {
        repository,
        object,
        composite_schema: Schema::find(repository, &object.get("spec.compositeTypeRef")),
        templates: composition::templates(object),
    };

    let mut edits = Vec::new();
    for template in &native.templates {
        templates::add_compensating_edits(&native, template, &mut edits, draft)?;
    }
    patches::add_compensating_edits(&native, &mut edits, draft)?;

    require_no_overlay_conflict(&native, &edits)?;
    Ok(edits)
}

impl NativeComposition<'_> {
    /// Returns each composition patch once, without expanding references to patch sets.
    fn declared_patches(&self) -> Vec<Yaml> {
        composition::declared_patches(&self.object.get("spec"))
    }

    /// Returns whether a patch is in `spec.environment.patches`.
    fn is_environment_patch(&self, patch: &Yaml) -> bool {
        patch
            .path
            .starts_with(&self.object.get("spec.environment").path)
    }

    /// Returns what a patch reads and writes. For a patch in `spec.environment.patches`, the
    /// environment takes the place of the resource.
    fn direction(&self, patch: &Yaml) -> Direction {
        let mut direction = patch::direction(patch);
        if !self.is_environment_patch(patch) {
            return direction;
        }

        if direction.from == PatchEndpoint::Resource {
            direction.from = PatchEndpoint::Environment;
        } else {
            direction.to = PatchEndpoint::Environment;
        }
        direction
    }

    /// Yields the template patches that read `path`, or a parent or child of it, from `source`.
    fn patches_reading(
        &self,
        source: PatchEndpoint,
        path: &FieldPath,
    ) -> impl Iterator<Item = &Yaml> {
        self.templates
            .iter()
            .flat_map(Template::patches_to_resource)
            .filter(move |patch| patch::direction(patch).from == source && may_read(patch, path))
    }
}

/// Returns whether a patch reads `path`, or a parent or child of it.
fn may_read(patch: &Yaml, path: &FieldPath) -> bool {
    patch::source_paths(patch)
        .iter()
        .any(|read| read.is_at_or_under_path(path) || path.is_at_or_under_path(read))
}

/// Returns an error if a kustomize overlay touches an edited field, or a field whose value
/// determined an edit.
fn require_no_overlay_conflict(
    native: &NativeComposition,
    edits: &[YamlEdit],
) -> Result<(), Refusal> {
    if native
        .repository
        .overlays_on(native.object)
        .next()
        .is_none()
    {
        return Ok(());
    }

    let mut paths = Vec::new();
    for edit in edits {
        match edit.path.split_last() {
            // Removing a list item shifts the others, so treat the whole list as edited.
            Some((YamlStep::Index(_), list)) => paths.push(to_dotted_path(list)),
            _ => paths.push(to_dotted_path(&edit.path)),
        }
    }
    paths.extend(find_fields_that_determine_edits(native));

    let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
    // This completes "<file:line> patches Composition/<name>, and <consequence>."
    let consequence = "the conversion depends on what it addresses";
    native
        .repository
        .require_untouched_by_overlays(native.object, &paths, consequence)
}

/// Returns the dotted paths of the patch fields whose values decide how a patch is converted.
///
/// An overlay that changes one of them would invalidate the conversion, even if it is not edited:
///
/// - The `fromFieldPath` of a patch that transforms or combines values. The source field's type
///   decides whether a conversion is added, because the function receives every number as a float.
/// - The `toFieldPath` of a patch that writes to the composite. The destination decides whether the
///   function can make that write.
fn find_fields_that_determine_edits(native: &NativeComposition) -> Vec<String> {
    let mut paths = Vec::new();
    for patch in native.declared_patches() {
        if patch.key("transforms").exists() || patch.key("combine").exists() {
            for source in patch::source_nodes(&patch) {
                paths.push(to_dotted_path(&source.path));
            }
        }
        if native.direction(&patch).to == PatchEndpoint::Composite {
            paths.push(to_dotted_path(&patch.key("toFieldPath").path));
        }
    }
    paths
}

/// Formats a YAML path in the dotted notation used for overlays, such as `spec.resources.0.base`.
fn to_dotted_path(path: &[YamlStep]) -> String {
    let mut parts = Vec::new();
    for step in path {
        parts.push(match step {
            YamlStep::Key(key) => key.clone(),
            YamlStep::Index(index) => index.to_string(),
        });
    }
    parts.join(".")
}
