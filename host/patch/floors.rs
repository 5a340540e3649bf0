//! Makes sure that every root has a provider release that the patch needs.

use std::collections::BTreeSet;

use super::expand::{Draft, faulty};
use super::{Refusal, sentences};
use crate::model::{Constraint, Directory, DirectoryKind, Version, provider_name};
use crate::rules::wit::results::ProviderFloor;
use crate::workspace::path;

impl<'a> Draft<'a> {
    pub fn require_provider(
        &mut self,
        directory: &'a Directory,
        wanted: &ProviderFloor,
    ) -> Result<(), Refusal> {
        let provider = provider_name(&wanted.source);
        let floor = Version::parse(&wanted.version)
            .ok_or_else(|| faulty(&format!("asks for the version `{}`", wanted.version)))?;
        let asked = self.model.target_of(&provider);
        if asked.is_some_and(|asked| !asked.reaches(floor)) {
            let (name, floor) = (path::name(&provider), floor.short());
            return Err(Refusal::new(format!(
                "It needs {name} {floor} or later, which is past the version of `--to`. Pass `--to {name}@{floor}`."
            )));
        }
        let target = asked.and_then(|asked| asked.lowest);
        self.unit.needs.push((provider.clone(), floor));
        let entry_points = self.model.entry_points(directory);
        // A patch that holds at today's versions does not wait for the upgrade.
        let as_things_stand = entry_points
            .iter()
            .map(|top| self.floor_to_raise(directory, top, &provider, floor))
            .collect::<Result<Vec<_>, _>>();
        match (as_things_stand, target) {
            (Ok(constraints), _) if target.is_none_or(|target| floor < target) => constraints
                .into_iter()
                .flatten()
                .try_for_each(|it| self.raise(it, &provider, floor)),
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
    ) -> Result<Option<Constraint>, Refusal> {
        let versions = self.model.provider_versions(top, provider);
        let name = path::name(provider);
        let blocked = |place, what: &str, step: &str| {
            let reason = format!(
                "It needs {name} {} or later, and {} {what}. {step}, or pass `--to {name}@{}`.",
                floor.short(),
                self.model.cite(place),
                floor.short()
            );
            Err(Refusal::new(reason).at(place, "the provider's version is set here"))
        };
        // What was not read can only narrow the constraints, so it matters only where they allow an older release.
        if versions.allowed.lowest < Some(floor) {
            self.pins_are_readable(top, provider)?;
        }
        if let Some((locked, place)) = versions.valid_lock() {
            return if *locked >= floor {
                Ok(None)
            } else {
                blocked(place, &format!("locks {locked}"), "Upgrade it")
            };
        }
        if let Some(ceiling) = versions
            .constraints
            .iter()
            .find(|constraint| !constraint.range.reaches(floor))
        {
            return blocked(
                &ceiling.place,
                &format!("allows only `{}`", ceiling.text),
                "Raise that",
            );
        }
        if versions.lock.is_some() {
            self.unit.note(format!(
                "The lock file of {} is outside the constraint on {name}. Run `init -upgrade` there.",
                top.display_name()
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
        let ours = [directory, top]
            .into_iter()
            .flat_map(|it| it.module.constraints(provider))
            .next();
        match ours.filter(|_| {
            highest
                .range
                .lowest
                .is_some_and(|lowest| lowest.0 == floor.0)
        }) {
            Some(constraint) => Ok(Some(constraint)),
            None => blocked(
                &highest.place,
                &format!("also allows older releases (`{}`)", highest.text),
                "Raise that, commit a lock file",
            ),
        }
    }

    /// Raises every constraint that stands in the way, in all roots that share one.
    fn upgrade(
        &mut self,
        directory: &'a Directory,
        provider: &str,
        version: Version,
    ) -> Result<(), Refusal> {
        self.unit.upgrades = true;
        let mut open = self.model.entry_points(directory);
        let mut seen = BTreeSet::new();
        while let Some(top) = open.pop() {
            if !seen.insert(top.path()) {
                continue;
            }
            self.pins_are_readable(top, provider)?;
            for module in self.model.closure(top) {
                // A child that merely allows older releases stays, unless the patch is for its code.
                let counts =
                    module.kind != DirectoryKind::Child || module.path() == directory.path();
                for constraint in module
                    .module
                    .constraints(provider)
                    .into_iter()
                    .filter(|it| {
                        !it.range.reaches(version) || (counts && it.range.lowest < Some(version))
                    })
                {
                    self.raise(constraint, provider, version)?;
                    open.extend(self.model.entry_points(module));
                }
            }
            if self
                .model
                .provider_versions(top, provider)
                .lock
                .is_some_and(|(locked, _)| locked < version)
            {
                self.unit.note(format!(
                    "Run `init -upgrade` in {}, and commit its lock file.",
                    top.display_name()
                ));
            }
            if top.kind == DirectoryKind::Root {
                self.unit.plan(top.path());
            }
        }
        Ok(())
    }

    fn pins_are_readable(&self, top: &Directory, provider: &str) -> Result<(), Refusal> {
        let Some((place, cause)) = self.model.unreadable_pin(top, provider) else {
            return Ok(());
        };
        let clause = format!(
            "{} may set the version of {}, but {cause}",
            self.model.cite(&place),
            path::name(provider)
        );
        Err(Refusal::new(sentences(&clause)).at(&place, "this was not read"))
    }

    fn raise(
        &mut self,
        constraint: Constraint,
        provider: &str,
        version: Version,
    ) -> Result<(), Refusal> {
        // An empty span stands for a string of JSON that was not found again.
        let place = match constraint.place.span.range().is_empty() {
            true => self.editable(&constraint.place)?,
            false => self.editable_string(&constraint.place)?,
        };
        let text = self
            .capped(&constraint, provider)
            .unwrap_or(constraint.text);
        self.unit.floors.push((
            Constraint {
                place,
                text,
                range: constraint.range,
            },
            version,
        ));
        Ok(())
    }

    /// `init -upgrade` takes the newest release that a root allows. Where the rules know of a major after that of
    /// `--to`, the code was not made ready for it, so the root's constraint has to end before it.
    fn capped(&self, constraint: &Constraint, provider: &str) -> Option<String> {
        let next = Version(
            self.model.target_of(provider)?.lowest?.0.checked_add(1)?,
            0,
            0,
        );
        let is_root =
            self.model.get(path::parent(&constraint.place.path))?.kind == DirectoryKind::Root;
        let is_known = self.run.view.catalog.known_majors().get(provider)?.last >= next.0;
        if !is_root || !is_known || !constraint.range.reaches(next) {
            return None;
        }
        let exclusions = constraint
            .text
            .split(',')
            .map(str::trim)
            .filter(|term| term.starts_with("!="));
        Some(
            exclusions
                .chain([format!("< {next}").as_str()])
                .collect::<Vec<_>>()
                .join(", "),
        )
    }
}
