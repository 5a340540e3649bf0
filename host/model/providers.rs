//! Which releases of a provider a root may use.

use super::{Directory, Model, Module, Place, Range, Role, Source, Version, provider_name};
use crate::syntax::Expr;
use crate::workspace::path;

#[derive(Clone)]
pub struct Constraint {
    pub text: String,
    pub range: Range,
    /// The string, with its quotes.
    pub place: Place,
}

pub struct ProviderVersions {
    /// What the constraints of the root and its modules allow together.
    pub allowed: Range,
    pub constraints: Vec<Constraint>,
    pub lock: Option<(Version, Place)>,
    /// From `--to`.
    pub target: Option<Range>,
}

impl ProviderVersions {
    /// A lock entry outside the constraints is stale, and `init -upgrade` will replace it.
    pub fn valid_lock(&self) -> Option<&(Version, Place)> {
        self.lock.as_ref().filter(|(version, _)| self.allowed.holds(*version))
    }

    /// What may have been installed last. With a stale lock entry, that is anything from the entry on.
    pub fn installed(&self) -> Range {
        match (self.valid_lock(), &self.lock) {
            (Some((version, _)), _) => Range::exactly(*version),
            (None, Some((version, _))) => Range { lowest: self.allowed.lowest.min(Some(*version)), ..self.allowed },
            (None, None) => self.allowed,
        }
    }

    pub fn in_use(&self) -> Range {
        self.target.or_else(|| self.valid_lock().map(|(version, _)| Range::exactly(*version))).unwrap_or(self.allowed)
    }
}

impl Module {
    pub fn constraints(&self, provider: &str) -> Vec<Constraint> {
        let required = self
            .required_providers()
            .map(|(source, entry)| (source, entry.name.as_str(), entry.value.field("version").or(Some(&entry.value))));
        let in_blocks = self.blocks("provider").map(|item| (item.source, item.block.label(0), item.value("version")));
        let read = |(source, name, value): (&Source, &str, Option<&Expr>)| {
            let text = value?.as_str().filter(|_| self.provider_named(name) == provider)?;
            Some(Constraint {
                text: text.to_owned(),
                range: Range::constraint(text)?,
                place: source.place(value?.span),
            })
        };
        required.chain(in_blocks).filter_map(read).collect()
    }

    /// Whether the code names the provider or one of its types.
    pub fn uses_provider(&self, provider: &str) -> bool {
        let refactoring = self.refactoring();
        let addresses =
            refactoring.moves.iter().map(|it| &it.from).chain(refactoring.removals.iter().map(|it| &it.from));
        let types = addresses
            .chain(refactoring.imports.iter().map(|it| &it.to))
            .filter_map(|address| address.resource.as_ref());
        let mut local_names = types
            .filter_map(|step| step.kind.split('_').next())
            .chain(self.required_providers().map(|(_, entry)| entry.name.as_str()));
        local_names.any(|name| self.provider_named(name) == provider)
            || self.all_blocks().any(|item| self.provider_of(item.block).as_deref() == Some(provider))
    }
}

impl Model {
    pub fn provider_versions(&self, root: &Directory, provider: &str) -> ProviderVersions {
        let constraints: Vec<_> =
            self.closure(root).iter().flat_map(|directory| directory.module.constraints(provider)).collect();
        let entries = root
            .module
            .with_role(Role::Lock)
            .flat_map(Source::blocks)
            .filter(|entry| provider_name(entry.block.label(0)) == provider);
        let locked = entries.filter_map(|entry| {
            let version = entry.value("version")?;
            Some((Version::parse(version.as_str()?)?, entry.source.place(version.span)))
        });
        ProviderVersions {
            allowed: constraints.iter().fold(Range::default(), |range, constraint| range.and(constraint.range)),
            constraints,
            lock: locked.min(),
            target: self.target_of(provider),
        }
    }

    pub fn target_of(&self, provider: &str) -> Option<Range> {
        self.facts.targets.get(path::name(provider)).copied()
    }
}
