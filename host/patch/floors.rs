//! Makes sure that every root has a provider release that the patch needs.

use std::collections::BTreeSet;

use super::Blocked;
use super::expand::{Draft, faulty};
use crate::model::{Constraint, Directory, DirectoryKind, Version, provider_name};
use crate::sandbox::wit::results::ProviderFloor;
use crate::workspace::path;

impl<'a> Draft<'a> {
    pub fn require_provider(&mut self, directory: &'a Directory, wanted: &ProviderFloor) -> Result<(), Blocked> {
        let provider = provider_name(&wanted.source);
        let floor = Version::parse(&wanted.version)
            .ok_or_else(|| faulty(&format!("asks for the version `{}`", wanted.version)))?;
        let target =
            self.model.target_of(&provider).filter(|target| target.reaches(floor)).and_then(|target| target.lowest);
        self.unit.needs.push((provider.clone(), floor));
        let tops = self.model.tops(directory);
        // A patch that holds at today's versions does not wait for the upgrade.
        let as_things_stand =
            tops.iter().map(|top| self.floor_to_raise(directory, top, &provider, floor)).collect::<Result<Vec<_>, _>>();
        match (as_things_stand, target) {
            (Ok(constraints), _) if target.is_none_or(|target| floor < target) => {
                constraints.into_iter().flatten().try_for_each(|it| self.raise(it, floor))
            }
            (_, Some(target)) => self.upgrade(directory, &provider, target.max(floor)),
            (blocked, None) => blocked.map(drop),
        }
    }

    fn floor_to_raise(
        &mut self,
        directory: &Directory,
        top: &Directory,
        provider: &str,
        floor: Version,
    ) -> Result<Option<Constraint>, Blocked> {
        let versions = self.model.provider_versions(top, provider);
        let name = path::name(provider);
        let blocked = |place, what: &str, step: &str| {
            let reason = format!(
                "It needs {name} {} or later, and {} {what}. {step}, or pass `--to {name}@{}`.",
                floor.short(),
                self.model.cite(place),
                floor.short()
            );
            Err(Blocked::new(reason).at(place, "the provider's version is set here"))
        };
        if let Some((locked, place)) = versions.valid_lock() {
            return if *locked >= floor { Ok(None) } else { blocked(place, &format!("locks {locked}"), "Upgrade it") };
        }
        if let Some(ceiling) = versions.constraints.iter().find(|constraint| !constraint.range.reaches(floor)) {
            return blocked(&ceiling.place, &format!("allows only `{}`", ceiling.text), "Raise that");
        }
        if versions.lock.is_some() {
            self.unit.note(format!(
                "The lock file of {} is outside the constraint on {name}. Run `init -upgrade` there.",
                top.spoken()
            ));
        }
        let Some(highest) = versions
            .constraints
            .iter()
            .max_by_key(|it| it.range.lowest)
            .filter(|it| it.range.lowest.is_some_and(|lowest| lowest < floor))
        else {
            return Ok(None);
        };
        // Only these two are sure to affect no other root.
        let ours = [directory, top].into_iter().flat_map(|it| it.module.constraints(provider)).next();
        match ours.filter(|_| highest.range.lowest.is_some_and(|lowest| lowest.0 == floor.0)) {
            Some(constraint) => Ok(Some(constraint)),
            None => blocked(
                &highest.place,
                &format!("also allows older releases (`{}`)", highest.text),
                "Raise that, commit a lock file",
            ),
        }
    }

    /// Raises every constraint that stands in the way, in all roots that share one.
    fn upgrade(&mut self, directory: &'a Directory, provider: &str, version: Version) -> Result<(), Blocked> {
        self.unit.upgrades = true;
        let mut open = self.model.tops(directory);
        let mut seen = BTreeSet::new();
        while let Some(top) = open.pop() {
            if !seen.insert(top.path()) {
                continue;
            }
            for module in self.model.closure(top) {
                // A child that merely allows older releases stays, unless the patch is for its code.
                let counts = module.kind != DirectoryKind::Child || module.path() == directory.path();
                for constraint in module
                    .module
                    .constraints(provider)
                    .into_iter()
                    .filter(|it| !it.range.reaches(version) || (counts && it.range.lowest < Some(version)))
                {
                    self.raise(constraint, version)?;
                    open.extend(self.model.tops(module));
                }
            }
            if self.model.provider_versions(top, provider).lock.is_some_and(|(locked, _)| locked < version) {
                self.unit.note(format!("Run `init -upgrade` in {}, and commit its lock file.", top.spoken()));
            }
            if top.kind == DirectoryKind::Root {
                self.unit.plan(top.path());
            }
        }
        Ok(())
    }

    fn raise(&mut self, constraint: Constraint, version: Version) -> Result<(), Blocked> {
        let place = self.editable(&constraint.place)?;
        self.unit.floors.push((Constraint { place, ..constraint }, version));
        Ok(())
    }
}
