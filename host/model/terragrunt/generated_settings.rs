//! Reads the version constraints in the files that Terragrunt generates for a root.
//!
//! Units often generate a `versions.tf` instead of declaring `required_providers` in the root.
//! Here, *settings* are the generated files that may contain such a constraint. The `versions`
//! module combines them with the constraints in the root's own code.

use super::Unit;
use super::generated_file::{GeneratedFile, written_files};
use crate::model::{Directory, Model, Module, Place, Range, Version};
use crate::syntax::Span;

impl Model {
    /// Returns each settings file that a root's units generate, parsed as a separate module, with
    /// the location of its `generate` block.
    pub fn generated_settings<'m>(
        &'m self,
        root: &'m Directory,
    ) -> impl Iterator<Item = (&'m Module, &'m Place)> {
        settings_of_root(self, root).map(|file| (file.as_module(), &file.block))
    }

    /// Finds the first `generate` block whose constraint allows only provider versions below
    /// `release`. Returns the location of the `generate` keyword.
    pub fn generated_ceiling(
        &self,
        root: &Directory,
        provider: &str,
        release: Version,
    ) -> Option<Place> {
        for (settings, block) in self.generated_settings(root) {
            for constraint in settings.constraints(provider) {
                if !constraint.range.has_upper_bound_above(release) {
                    let start = block.span.start;
                    return Some(Place {
                        path: block.path.clone(),
                        span: Span::new(start, start + "generate".len()),
                    });
                }
            }
        }
        None
    }
}

/// Returns the releases of a provider that the generated constraints allow in any unit of a root.
pub fn generated_provider_range(model: &Model, root: &Directory, provider: &str) -> Range {
    model
        .units_of(root)
        .map(|unit| provider_range_of_unit(model, unit, provider))
        .reduce(Range::union)
        .unwrap_or_default()
}

/// Returns whether the units of a root generate the same settings in the head as in the base.
pub fn generate_same_settings(
    head: &Model,
    root_in_head: &Directory,
    base: &Model,
    root_in_base: &Directory,
) -> bool {
    let head_texts = settings_of_root(head, root_in_head).map(GeneratedFile::text);
    let base_texts = settings_of_root(base, root_in_base).map(GeneratedFile::text);
    head_texts.eq(base_texts)
}

fn provider_range_of_unit(model: &Model, unit: &Unit, provider: &str) -> Range {
    let mut range = Range::default();
    for file in settings_of_unit(model, unit) {
        for constraint in file.as_module().constraints(provider) {
            range = range.intersection(constraint.range);
        }
    }
    range
}

fn settings_of_root<'m>(
    model: &'m Model,
    root: &'m Directory,
) -> impl Iterator<Item = &'m GeneratedFile> {
    model
        .units_of(root)
        .flat_map(|unit| settings_of_unit(model, unit))
}

/// Returns the generated files of a unit that may contain a version constraint.
fn settings_of_unit<'m>(
    model: &'m Model,
    unit: &'m Unit,
) -> impl Iterator<Item = &'m GeneratedFile> {
    written_files(&model.tree, unit).filter(|file| file.text().contains("version"))
}
