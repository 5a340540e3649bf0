//! Which releases of a provider a root may use.

use super::{Directory, Model, Module, Place, Range, Role, Source, Version, provider_name};
use crate::syntax::{Expr, Kind, Span, json_strings_at};
use crate::workspace::path;

#[derive(Clone)]
pub struct Constraint {
    pub text: String,
    pub range: Range,
    /// The string, with its quotes.
    pub place: Place,
}

pub struct ProviderVersions {
    /// What the constraints of the root, its modules and its Terragrunt units allow together.
    pub allowed: Range,
    pub constraints: Vec<Constraint>,
    pub lock: Option<(Version, Place)>,
    /// From `--to`.
    pub target: Option<Range>,
}

impl ProviderVersions {
    /// A lock entry outside the constraints is stale, and `init -upgrade` will replace it.
    pub fn valid_lock(&self) -> Option<&(Version, Place)> {
        self.lock
            .as_ref()
            .filter(|(version, _)| self.allowed.holds(*version))
    }

    /// What may have been installed last. With a stale lock entry, that is anything from the entry on.
    pub fn installed(&self) -> Range {
        match (self.valid_lock(), &self.lock) {
            (Some((version, _)), _) => Range::exactly(*version),
            (None, Some((version, _))) => Range {
                lowest: self.allowed.lowest.min(Some(*version)),
                ..self.allowed
            },
            (None, None) => self.allowed,
        }
    }

    pub fn in_use(&self) -> Range {
        self.target
            .or_else(|| {
                self.valid_lock()
                    .map(|(version, _)| Range::exactly(*version))
            })
            .unwrap_or(self.allowed)
    }
}

impl Module {
    pub fn constraints(&self, provider: &str) -> Vec<Constraint> {
        let read = |(value, place): (&Expr, Place)| {
            let text = value.as_str()?;
            Some(Constraint {
                text: text.to_owned(),
                range: Range::constraint(text)?,
                place,
            })
        };
        self.written_constraints(provider)
            .into_iter()
            .filter_map(read)
            .collect()
    }

    /// The places of those that are no string, or not in the notation of a constraint.
    pub fn unreadable_constraints(&self, provider: &str) -> Vec<Place> {
        let is_readable = |text: &str| text.trim().is_empty() || Range::constraint(text).is_some();
        let written = self.written_constraints(provider).into_iter();
        written
            .filter(|(value, _)| !value.is_null() && !value.as_str().is_some_and(is_readable))
            .map(|(_, place)| place)
            .collect()
    }

    fn written_constraints(&self, provider: &str) -> Vec<(&Expr, Place)> {
        let mut written = Vec::new();
        for (source, entry) in self
            .required_providers()
            .filter(|(_, it)| self.provider_named(&it.name) == provider)
        {
            let mut keys = vec!["terraform", "required_providers", &entry.name];
            let value = match entry.value.kind() {
                Kind::Object(_) => {
                    keys.push("version");
                    entry.value.field("version")
                }
                _ => Some(&entry.value),
            };
            written.extend(
                value
                    .into_iter()
                    .flat_map(|value| places_of(value, source, &keys)),
            );
        }
        for item in self
            .blocks("provider")
            .filter(|item| self.provider_named(item.block.label(0)) == provider)
        {
            let keys = ["provider", item.block.label(0), "version"];
            written.extend(
                item.value("version")
                    .into_iter()
                    .flat_map(|value| places_of(value, item.source, &keys)),
            );
        }
        written
    }

    /// Whether the code names the provider or one of its types.
    pub fn uses_provider(&self, provider: &str) -> bool {
        let refactoring = self.refactoring();
        let addresses = refactoring
            .moves
            .iter()
            .map(|it| &it.from)
            .chain(refactoring.removals.iter().map(|it| &it.from));
        let types = addresses
            .chain(refactoring.imports.iter().map(|it| &it.to))
            .filter_map(|address| address.resource.as_ref());
        let mut local_names = types.filter_map(|step| step.kind.split('_').next()).chain(
            self.required_providers()
                .map(|(_, entry)| entry.name.as_str()),
        );
        local_names.any(|name| self.provider_named(name) == provider)
            || self
                .all_blocks()
                .any(|item| self.provider_of(item.block).as_deref() == Some(provider))
    }
}

/// A value read from JSON has no span of its own, so its string is looked up by `keys`.
fn places_of<'m>(value: &'m Expr, source: &Source, keys: &[&str]) -> Vec<(&'m Expr, Place)> {
    let (Some(text), true) = (value.as_str(), source.is_json()) else {
        return vec![(value, source.place(value.span))];
    };
    let strings = json_strings_at(source.file.text().unwrap_or_default(), keys).into_iter();
    let places: Vec<_> = strings
        .filter(|(found, _)| found == text)
        .map(|(_, span)| (value, source.place(span)))
        .collect();
    if places.is_empty() {
        vec![(value, source.place(Span::at(value.span.start)))]
    } else {
        places
    }
}

impl Model {
    /// A file that may set a root's version of a provider and cannot be read: where, and a clause with the cause.
    pub fn unreadable_pin(&self, root: &Directory, provider: &str) -> Option<(Place, String)> {
        for lock in root.module.with_role(Role::Lock) {
            if let Some(fault) = lock.fault() {
                return Some((lock.place(Span::default()), fault));
            }
            let is_version = |value: &Expr| value.as_str().and_then(Version::parse).is_some();
            let mut entries = lock
                .blocks()
                .filter(|entry| provider_name(entry.block.label(0)) == provider);
            if let Some(entry) =
                entries.find(|entry| !entry.value("version").is_some_and(is_version))
            {
                return Some((
                    entry.place(),
                    "that entry holds no version; mend it".to_owned(),
                ));
            }
        }
        for module in self
            .closure(root)
            .into_iter()
            .filter(|it| !it.is_installed())
            .map(|it| &it.module)
        {
            if let Some(place) = module.unreadable_constraints(provider).into_iter().next() {
                return Some((
                    place,
                    "it is not a constraint that regraft can read; write one such as `\"~> 1.2\"`"
                        .to_owned(),
                ));
            }
            for source in module.code() {
                let may_pin =
                    |text: &str| text.contains(path::name(provider)) && text.contains("version");
                if let Some(fault) = source
                    .fault()
                    .filter(|_| source.file.text().ok().is_none_or(may_pin))
                {
                    return Some((source.place(Span::default()), fault));
                }
            }
        }
        None
    }

    pub fn provider_versions(&self, root: &Directory, provider: &str) -> ProviderVersions {
        let constraints: Vec<_> = self
            .closure(root)
            .iter()
            .flat_map(|directory| directory.module.constraints(provider))
            .collect();
        let entries = root
            .module
            .with_role(Role::Lock)
            .flat_map(Source::blocks)
            .filter(|entry| provider_name(entry.block.label(0)) == provider);
        let locked = entries.filter_map(|entry| {
            let version = entry.value("version")?;
            Some((
                Version::parse(version.as_str()?)?,
                entry.source.place(version.span),
            ))
        });
        let generated = self.generated_range(root, provider);
        let allowed = constraints
            .iter()
            .fold(generated, |range, constraint| range.and(constraint.range));
        // A generated file may replace or override the one with the written constraint.
        let is_overruled = generated != Range::default()
            && allowed
                .lowest
                .is_some_and(|lowest| !allowed.reaches(lowest));
        ProviderVersions {
            allowed: if is_overruled { generated } else { allowed },
            constraints,
            lock: locked.min(),
            target: self.target_of(provider),
        }
    }

    pub fn target_of(&self, provider: &str) -> Option<Range> {
        self.facts.targets.get(path::name(provider)).copied()
    }
}
