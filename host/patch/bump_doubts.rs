//! Makes an upgrade unsafe where the files do not show what the new release will do.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::group::{Sets, Withheld};
use super::{EditSet, Refusal};
use crate::model::{CallPath, Directory, DirectoryKind, Model, Target, Version};
use crate::report::Safety;
use crate::rules::Run;
use crate::trust::Trust;
use crate::workspace::path;

/// An upgrade lands whole, so a doubt about one of its units is a doubt about all that share a directory with it.
pub fn weigh(run: &Run, units: &mut Vec<EditSet>, withheld: &mut Withheld) {
    let model = &*run.view.model;
    let mut bumps: BTreeMap<(String, Version), Vec<&mut EditSet>> = BTreeMap::new();
    for unit in units.iter_mut() {
        if let Some(bump) = unit.bump(model) {
            bumps.entry(bump).or_default().push(unit);
        }
    }
    for ((provider, version), mut parts) in bumps {
        let groups = Sets::joining(parts.iter().map(|unit| unit.directories.iter()));
        let mut notes_by_top: HashMap<&str, Vec<String>> = HashMap::new();
        let mut doubted = BTreeSet::new();
        for (unit, group) in parts.iter_mut().zip(&groups) {
            let mut is_doubted = unit.only_doubts_the_bump();
            let directories = unit.directories.iter().filter_map(|path| model.get(path));
            let entry_points: Vec<&Directory> = directories
                .flat_map(|directory| model.entry_points(directory))
                .collect();
            for top in entry_points {
                let notes = notes_by_top
                    .entry(top.path())
                    .or_insert_with(|| unread_modules(run, top, &provider, version));
                is_doubted |= !notes.is_empty();
                notes.iter().for_each(|note| unit.note(note));
            }
            if is_doubted {
                doubted.insert(*group);
            }
        }
        for (unit, group) in parts.iter_mut().zip(&groups) {
            if doubted.contains(group) {
                unit.safety = Safety::Unsafe;
            }
        }
    }
    // With no constraint left to raise, such a unit is advice and no patch.
    units.retain(|unit| {
        let is_empty = unit.only_doubts_the_bump() && unit.floors.is_empty();
        if is_empty {
            withheld.extend(
                unit.findings
                    .iter()
                    .map(|finding| (*finding, Refusal::new(unit.notes.join(" ")))),
            );
        }
        !is_empty
    });
}

impl EditSet {
    /// Whether it takes roots to the version that `--to` gives for a provider.
    pub fn raises_provider(&self) -> bool {
        self.upgrades && !self.needs.is_empty()
    }

    /// The provider and the version of `--to`, if the unit takes roots there.
    fn bump(&self, model: &Model) -> Option<(String, Version)> {
        let target_of = |(provider, _): &(String, Version)| {
            Some((provider.clone(), model.target_of(provider)?.lowest?))
        };
        self.needs
            .iter()
            .find_map(target_of)
            .filter(|_| self.upgrades)
    }

    /// A rule that has no change to offer says that the bump needs a person by an unsafe patch that is only the bump.
    fn only_doubts_the_bump(&self) -> bool {
        let changes_code =
            !(self.splices.is_empty() && self.new_files.is_empty() && self.blocks.is_empty());
        self.safety == Safety::Unsafe && self.raises_provider() && !changes_code
    }
}

/// A note for each module below `top` that the rules did not read. None if `top` is on that version already.
fn unread_modules(run: &Run, top: &Directory, provider: &str, version: Version) -> Vec<String> {
    let model = &*run.view.model;
    let installed = model.provider_versions(top, provider).installed();
    let is_behind =
        !installed.reaches(version) || installed.lowest.is_some_and(|lowest| lowest < version);
    if !is_behind || top.kind == DirectoryKind::Example {
        return Vec::new();
    }
    let release = format!("{} {}", path::name(provider), version.short());
    let mut notes = Vec::new();
    let mut seen = BTreeSet::new();
    for way in model
        .paths_from(top)
        .iter()
        .filter(|way| seen.insert(way.end().path()))
    {
        for (name, target) in &way.end().calls {
            let Some(step) = why_unread(run, way, name, target, provider) else {
                continue;
            };
            notes.push(format!(
                "`{}module.{name}` in {} was not read, so it may refuse {release} or change under it. {step}",
                way.prefix(),
                top.display_name()
            ));
        }
    }
    notes
}

/// The cause or the next step, unless the provider's rules ran over the module behind a call.
fn why_unread(
    run: &Run,
    way: &CallPath,
    name: &str,
    target: &Target,
    provider: &str,
) -> Option<String> {
    let model = &*run.view.model;
    if let Target::Unseen(why) = target {
        let source = way
            .end()
            .module
            .get(&format!("module.{name}"))
            .and_then(|call| call.value("source")?.as_str());
        return Some(match source {
            Some(source) if !source.starts_with('.') => format!(
                "Run `terraform init` or `terraform get` in {} to install the release that it asks for, and run regraft again.",
                way.top.display_name()
            ),
            _ => super::sentences(why),
        });
    }
    let copy = model
        .called(way.end(), name)
        .filter(|called| called.is_installed())?;
    if let Some((source, fault)) = copy.module.fault() {
        return Some(super::sentences(&format!(
            "{} is installed, but {fault}",
            source.path
        )));
    }
    if !copy.module.uses_provider(provider) {
        return None;
    }
    let results = run.results(copy.path());
    let components = run.view.catalog.components.iter().enumerate();
    let mut of_provider =
        components.filter(|(_, it)| it.interests.providers().any(|known| known == provider));
    let (_, blind) = of_provider.find(|(index, component)| {
        component.trust != Trust::BuiltIn
            || results.crashes.iter().any(|(crashed, _)| crashed == index)
    })?;
    Some(format!(
        "The rule `{}` cannot check its installed copy. Read the plan.",
        blind.description.name
    ))
}
