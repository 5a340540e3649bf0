//! Finds code added by Terragrunt that blocks a *retype*, which is a change of a resource's type.
//!
//! Terragrunt runs a copy of the root, to which it adds the unit's own files and the generated
//! files. Together these are the *overlay*. A patch does not edit the overlay, so a retype is
//! blocked if the overlay refers to the resource or replaces a patched file.

use super::Unit;
use super::generated_file::{GeneratedFile, IfExists, written_files};
use crate::model::{Directory, Model, Place};
use crate::syntax::Span;
use crate::workspace::{Tree, path};

/// Code added by Terragrunt that blocks a retype.
pub enum Overlay {
    /// Code that refers to the resource, or replaces a file that the patch must change.
    Touches(Place),
    /// A `generate` block whose contents cannot be evaluated.
    Unknown(Place),
}

impl Model {
    /// Finds overlay code that may refer to the resource at `address` in `directory`, or that
    /// replaces one of the named `files`.
    pub fn overlay_touching(
        &self,
        directory: &Directory,
        address: &str,
        files: &[&str],
    ) -> Option<Overlay> {
        if self.units.by_folder.is_empty() {
            return None;
        }

        for root in self.with_callers(directory) {
            // The overlay can replace only the root's own files, not those of its modules.
            let is_in_root = root.path() == directory.path();
            let resource = RetypedResource {
                address,
                is_in_root,
                patched_files: if is_in_root { files } else { &[] },
            };

            for unit in self.units_of(root) {
                if let Some(place) = find_in_own_files(self, unit, root, &resource) {
                    return Some(Overlay::Touches(place));
                }
                for generated in written_files(&self.tree, unit) {
                    if let Some(overlay) = find_in_generated_file(self, generated, &resource) {
                        return Some(overlay);
                    }
                }
            }
        }
        None
    }
}

/// The resource to retype, relative to one root.
struct RetypedResource<'a> {
    /// The resource's address within its own module.
    address: &'a str,
    /// Whether the root itself declares the resource, rather than one of its modules.
    is_in_root: bool,
    /// The names of the root's files that the retype changes.
    patched_files: &'a [&'a str],
}

impl RetypedResource<'_> {
    /// Returns the offset at which `text` refers to the resource, or redeclares it as an override.
    fn find_in(&self, text: &str) -> Option<usize> {
        for (offset, _) in text.match_indices(self.address) {
            if self.is_reference_at(text, offset) {
                return Some(offset);
            }
        }
        // An override file can redeclare only the resources of its own module.
        if !self.is_in_root {
            return None;
        }

        // Search for a declaration, in which `type.name` appears as `"type" "name"`.
        let type_and_name = self.address.trim_start_matches("data.");
        let labels = format!("\"{}\"", type_and_name.replace('.', "\" \""));
        text.find(&labels)
    }

    /// Returns whether the occurrence of the address at `offset` refers to this resource, and is
    /// not part of a longer name.
    fn is_reference_at(&self, text: &str, offset: usize) -> bool {
        let before = &text[..offset];
        let after = &text[offset + self.address.len()..];
        if before.ends_with(is_name_character) || after.starts_with(is_name_character) {
            return false;
        }

        // A module's resource can be named only in `moved`, `removed` and `import` blocks, where it
        // follows the call, as in `module.app.type.name`.
        let follows_call = before.ends_with('.') && !before.ends_with("data.");
        self.is_in_root || follows_call
    }
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

/// Searches the files of code beside a unit's `terragrunt.hcl`, unless those are the root itself.
fn find_in_own_files(
    model: &Model,
    unit: &Unit,
    root: &Directory,
    resource: &RetypedResource,
) -> Option<Place> {
    let own_code = model.get(unit.own_folder())?;
    if own_code.path() == root.path() {
        return None;
    }

    for source in own_code.module.code() {
        // Generated files are in the tree too, but `find_in_generated_file` checks those.
        if source.file.generated_by.is_some() {
            continue;
        }
        let Ok(text) = source.file.text() else {
            continue;
        };

        if let Some(offset) = resource.find_in(text) {
            return Some(source.place(Span::empty_at(offset)));
        }
        // Terragrunt copies this file over the root's file of the same name, which would undo the
        // patch.
        if resource.patched_files.contains(&path::name(&source.path)) {
            return Some(source.place(Span::empty_at(0)));
        }
    }
    None
}

/// Checks whether one generated file blocks the retype.
fn find_in_generated_file(
    model: &Model,
    generated: &GeneratedFile,
    resource: &RetypedResource,
) -> Option<Overlay> {
    let block_start = Place {
        path: generated.block.path.clone(),
        span: Span::empty_at(generated.block.span.start),
    };

    if resource.find_in(generated.text()).is_some() {
        let original_place = find_original_reference(&model.tree, generated, resource);
        return Some(Overlay::Touches(original_place.unwrap_or(block_start)));
    }

    let has_patched_name = resource.patched_files.contains(&generated.name.as_str());
    if has_patched_name && generated.if_exists == IfExists::Replace {
        return Some(Overlay::Touches(block_start));
    }

    // Unknown code may refer to the resource, unless the user has listed its file in
    // `calls-nothing`.
    if resource.is_in_root
        && generated.has_unknown_blocks()
        && !model.facts.calls_nothing(&block_start.path)
    {
        return Some(Overlay::Unknown(block_start));
    }
    None
}

/// Finds the source of a reference in a generated file: in the `generate` block, or else in one of
/// its templates.
fn find_original_reference(
    tree: &Tree,
    generated: &GeneratedFile,
    resource: &RetypedResource,
) -> Option<Place> {
    let block = &generated.block;
    if let Some(text) = tree.text(&block.path)
        && let Some(offset) = resource.find_in(text.get(block.span.range()).unwrap_or(text))
    {
        return Some(Place {
            path: block.path.clone(),
            span: Span::empty_at(block.span.start + offset),
        });
    }

    for template in &generated.templates {
        if let Some(text) = tree.text(template)
            && let Some(offset) = resource.find_in(text)
        {
            return Some(Place {
                path: template.clone(),
                span: Span::empty_at(offset),
            });
        }
    }
    None
}
