//! Finds what stands in a patch's way among the code that Terragrunt adds to a root.

use super::Unit;
use super::generate::{Generated, IfExists};
use crate::model::{Directory, Model, Module, Place, Range, Version};
use crate::syntax::Span;
use crate::workspace::path;

/// What stands in a retype's way.
pub enum Overlay {
    /// It names the resource, or replaces a file that must change.
    Touches(Place),
    /// It generates code of which nothing is known.
    Unknown(Place),
}

/// A resource, and how added code would name it.
struct Subject<'a> {
    address: &'a str,
    /// It is the root's own, and not a module's.
    is_in_root: bool,
}

impl Model {
    /// A place in what Terragrunt adds to a root that may name one of a directory's resources, or replaces one of
    /// these files of the directory.
    pub fn overlay_touching(
        &self,
        directory: &Directory,
        address: &str,
        files: &[&str],
    ) -> Option<Overlay> {
        if self.units.all.is_empty() {
            return None;
        }
        for root in self.above(directory) {
            let subject = Subject {
                address,
                is_in_root: root.path() == directory.path(),
            };
            let files = if subject.is_in_root { files } else { &[] };
            for unit in self.units_of(root) {
                let mut generated = unit
                    .generated
                    .iter()
                    .filter(|generated| !self.is_passed_over(unit, generated));
                let found = self
                    .own_file_touching(unit, root, &subject, files)
                    .map(Overlay::Touches)
                    .or_else(|| {
                        generated.find_map(|generated| {
                            self.generated_touching(generated, &subject, files)
                        })
                    });
                if found.is_some() {
                    return found;
                }
            }
        }
        None
    }

    fn own_file_touching(
        &self,
        unit: &Unit,
        root: &Directory,
        subject: &Subject,
        files: &[&str],
    ) -> Option<Place> {
        let own = self
            .get(unit.own_folder())
            .filter(|own| own.path() != root.path())?;
        own.module
            .code()
            .filter(|source| source.file.generated_by.is_none())
            .find_map(|source| {
                let replaces = files.contains(&path::name(&source.path));
                let at = subject
                    .position_in(source.file.text().ok()?)
                    .or(replaces.then_some(0))?;
                Some(source.place(Span::at(at)))
            })
    }

    fn generated_touching(
        &self,
        generated: &Generated,
        subject: &Subject,
        files: &[&str],
    ) -> Option<Overlay> {
        let block = Place {
            path: generated.place.path.clone(),
            span: Span::at(generated.place.span.start),
        };
        if subject.position_in(generated.text()).is_some() {
            let whole = generated
                .templates
                .iter()
                .map(|file| (file, Span::new(0, usize::MAX)));
            let written = [(&block.path, generated.place.span)]
                .into_iter()
                .chain(whole)
                .find_map(|(file, span)| {
                    let text = self.tree.text(file)?;
                    let at = subject.position_in(text.get(span.range()).unwrap_or(text))?;
                    Some(Place {
                        path: file.clone(),
                        span: Span::at(span.start + at),
                    })
                });
            return Some(Overlay::Touches(written.unwrap_or(block)));
        }
        if generated.if_exists == IfExists::IsReplaced && files.contains(&generated.name.as_str()) {
            return Some(Overlay::Touches(block));
        }
        let may_name_it =
            subject.is_in_root && generated.is_opaque() && !self.facts.calls_nothing(&block.path);
        may_name_it.then_some(Overlay::Unknown(block))
    }

    /// Each file of settings that a root's units generate, as a module of its own, and the block that writes it.
    pub fn generated_settings<'m>(
        &'m self,
        root: &'m Directory,
    ) -> impl Iterator<Item = (&'m Module, &'m Place)> {
        let all = self
            .units_of(root)
            .flat_map(|unit| self.files_of_settings(unit));
        all.map(|generated| (generated.as_module(), &generated.place))
    }

    /// The releases of a provider that the generated constraints let any of a root's units use.
    pub fn generated_range(&self, root: &Directory, provider: &str) -> Range {
        let of_unit = |unit| {
            let constraints = self
                .files_of_settings(unit)
                .flat_map(|file| file.as_module().constraints(provider));
            constraints.fold(Range::default(), |range, constraint| {
                range.and(constraint.range)
            })
        };
        self.units_of(root)
            .map(of_unit)
            .reduce(Range::or)
            .unwrap_or_default()
    }

    /// The first `generate` block of a root whose constraint shuts out a provider's release.
    pub fn generated_ceiling(
        &self,
        root: &Directory,
        provider: &str,
        release: Version,
    ) -> Option<Place> {
        let shuts_out = |settings: &Module| {
            settings
                .constraints(provider)
                .iter()
                .any(|it| !it.range.reaches(release))
        };
        let (_, block) = self
            .generated_settings(root)
            .find(|(settings, _)| shuts_out(settings))?;
        Some(Place {
            path: block.path.clone(),
            span: Span::new(block.span.start, block.span.start + "generate".len()),
        })
    }

    /// Whether a root's units generate other settings than in the base.
    pub fn generates_other_settings(
        &self,
        root: &Directory,
        base: &Model,
        earlier: &Directory,
    ) -> bool {
        let ours = self
            .units_of(root)
            .flat_map(|unit| self.files_of_settings(unit));
        let theirs = base
            .units_of(earlier)
            .flat_map(|unit| base.files_of_settings(unit));
        ours.map(Generated::text).ne(theirs.map(Generated::text))
    }

    fn files_of_settings<'m>(&'m self, unit: &'m Unit) -> impl Iterator<Item = &'m Generated> {
        let written = unit
            .generated
            .iter()
            .filter(|generated| !self.is_passed_over(unit, generated));
        written.filter(|generated| generated.text().contains("version"))
    }
}

impl Subject<'_> {
    /// Where a text refers to it, or declares it again as an override does.
    fn position_in(&self, text: &str) -> Option<usize> {
        let in_name = |character: char| character.is_alphanumeric() || "_-".contains(character);
        let is_reference = |at: &usize| {
            let (before, after) = (&text[..*at], &text[at + self.address.len()..]);
            // Only `moved`, `removed` and `import` blocks can name a module's resource, and they go through the call.
            let through_call = before.ends_with('.') && !before.ends_with("data.");
            !after.starts_with(in_name)
                && !before.ends_with(in_name)
                && (self.is_in_root || through_call)
        };
        let labels = self
            .address
            .trim_start_matches("data.")
            .replace('.', "\" \"");
        let reference = text
            .match_indices(self.address)
            .map(|(at, _)| at)
            .find(is_reference);
        reference.or_else(|| {
            text.find(&format!("\"{labels}\""))
                .filter(|_| self.is_in_root)
        })
    }
}
