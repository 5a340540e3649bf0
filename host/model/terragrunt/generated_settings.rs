//! Reads the version constraints in the files that Terragrunt generates for a root.

use super::Unit;
use super::generated_file::{GeneratedFile, written_files};
use crate::model::{Directory, Model, Module, Place, Range, Version};
use crate::syntax::Span;

impl Model {
    /// Returns each file of settings that the units of a root generate, as a module of its own,
    /// with the place of the block that writes it.
    pub fn generated_settings<'m>(
        &'m self,
        root: &'m Directory,
    ) -> impl Iterator<Item = (&'m Module, &'m Place)> {
        settings_of_root(self, root).map(|file| (file.as_module(), &file.block))
    }

    /// Finds the first `generate` block of a root whose constraint keeps a provider below
    /// `release`. Returns the place of its keyword.
    pub fn generated_ceiling(
        &self,
        root: &Directory,
        provider: &str,
        release: Version,
    ) -> Option<Place> {
        for (settings, block) in self.generated_settings(root) {
            for constraint in settings.constraints(provider) {
                if !constraint.range.reaches(release) {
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
    let units = model.units_of(root);
    let ranges = units.map(|unit| provider_range_of_unit(model, unit, provider));
    ranges.reduce(Range::union).unwrap_or_default()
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
    let units = model.units_of(root);
    units.flat_map(|unit| settings_of_unit(model, unit))
}

/// Returns the generated files of a unit that may hold a version constraint.
fn settings_of_unit<'m>(
    model: &'m Model,
    unit: &'m Unit,
) -> impl Iterator<Item = &'m GeneratedFile> {
    written_files(&model.tree, unit).filter(|file| file.text().contains("version"))
}
