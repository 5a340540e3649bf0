//! Handles the behavioural differences between native mode and function-patch-and-transform.
//!
//! The `convert` module calls this before it moves the templates. Each difference is compensated by
//! an edit, marks the patch unsafe, or blocks it. `docs/guides/crossplane.md` lists them all.

mod patches;
mod templates;

use crate::manifests::field_path::FieldPath;
use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::{PatchDraft, Refusable};
use regraft_sdk::{Yaml, YamlEdit, YamlStep};

use super::schema::Schema;
use crate::composition::{self, Template};
use crate::patch::{self, Direction, PatchEnd};

/// A native composition, with what the checks need to know about it.
struct NativeComposition<'a> {
    repository: &'a Repository<'a>,
    object: &'a Object,
    composite_schema: Schema,
    templates: Vec<Template>,
}

/// Returns the edits that make the function produce the same resources as the native composition.
///
/// They must be applied after the edits from the `defaults` module.
pub(super) fn compensate(
    repository: &Repository,
    object: &Object,
    draft: &mut PatchDraft,
) -> Refusable<Vec<YamlEdit>> {
    let native = NativeComposition {
        repository,
        object,
        composite_schema: Schema::find(repository, &object.get("spec.compositeTypeRef")),
        templates: composition::templates(object),
    };

    let mut edits = Vec::new();
    for template in &native.templates {
        templates::compensate(&native, template, &mut edits, draft)?;
    }
    patches::compensate(&native, &mut edits, draft)?;

    require_no_overlay_conflict(&native, &edits)?;
    Ok(edits)
}

impl NativeComposition<'_> {
    fn written_patches(&self) -> Vec<Yaml> {
        composition::written_patches(&self.object.get("spec"))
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

        if direction.from == PatchEnd::Resource {
            direction.from = PatchEnd::Environment;
        } else {
            direction.to = PatchEnd::Environment;
        }
        direction
    }

    /// Yields the template patches that read `path`, or a parent or child of it, from `end`.
    fn patches_reading(&self, end: PatchEnd, path: &FieldPath) -> impl Iterator<Item = &Yaml> {
        self.templates
            .iter()
            .flat_map(Template::patches_to_resource)
            .filter(move |patch| patch::direction(patch).from == end && may_read(patch, path))
    }
}

fn may_read(patch: &Yaml, path: &FieldPath) -> bool {
    patch::source_paths(patch)
        .iter()
        .any(|source| source.is_within(path) || path.is_within(source))
}

/// Returns an error if a kustomize overlay touches an edited field, or a field whose value
/// determined an edit.
fn require_no_overlay_conflict(native: &NativeComposition, edits: &[YamlEdit]) -> Refusable<()> {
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
    for patch in native.written_patches() {
        if patch.key("transforms").exists() || patch.key("combine").exists() {
            for source in patch::source_nodes(&patch) {
                paths.push(to_dotted_path(&source.path));
            }
        }
        if native.direction(&patch).to == PatchEnd::Composite {
            paths.push(to_dotted_path(&patch.key("toFieldPath").path));
        }
    }

    let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
    let consequence = "the conversion depends on what it addresses";
    native
        .repository
        .require_unpatched(native.object, &paths, consequence)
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
