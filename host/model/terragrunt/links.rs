//! Puts Terragrunt's units into the call graph.

use std::sync::Arc;

use super::generate::{Generated, IfExists};
use super::{Source, Unit, Units};
use crate::model::suspects::{Doubts, Reach};
use crate::model::{Directory, Model, Place, Target};
use crate::syntax::{Expr, Span};
use crate::workspace::{File, Tree, is_skipped, path};

const LAID_OVER: &str = "Terragrunt lays the unit's files over its source, so blocks written here would replace the source's; move this code into the source";
const UNKNOWN_SOURCE: &str =
    "its source cannot be worked out without running Terragrunt; name the directory in `roots`";
const MISSING_INCLUDE: &str =
    "its source may be in an include that regraft cannot find; name the directory in `roots`";
const UNKNOWN_CODE: &str = "the code that it generates cannot be worked out without running Terragrunt; write that code in a file";
const INEXACT_CALL: &str = "it generates the call in a way that regraft cannot follow to an import; write the call in a `.tf` file";
const COPIED_CALL: &str = "only the copies that a stack makes of it lead there; move this code into a `source` of the unit";

impl Units {
    /// Adds each generated file with a resource or a call to its unit's folder, so that it is code like any other.
    /// A file whose text is the same in `earlier` is shared with that tree.
    pub fn add_generated_calls(&self, tree: &mut Tree, earlier: Option<&Tree>) {
        for unit in self
            .all
            .values()
            .filter(|unit| unit.stack.is_none() && !is_skipped(&unit.folder))
        {
            for generated in unit
                .generated
                .iter()
                .filter(|generated| generated.manages_objects())
            {
                let place = path::child(&unit.folder, &generated.name);
                // An ignored file of that name is what an earlier run of Terragrunt left.
                if generated.name.contains('/')
                    || tree.get(&place).is_some_and(|file| !file.ignored)
                {
                    continue;
                }
                let origin = Some((generated.place.path.clone(), generated.place.span.start));
                let is_same = |file: &&Arc<File>| {
                    file.generated_by == origin && file.text() == Ok(generated.text())
                };
                let file = earlier
                    .and_then(|tree| tree.get(&place))
                    .filter(is_same)
                    .cloned()
                    .unwrap_or_else(|| {
                        let mut file = File::from_bytes(&place, generated.text().into());
                        file.generated_by = origin.clone();
                        Arc::new(file)
                    });
                tree.add_generated(file);
            }
        }
    }
}

impl Model {
    pub(in crate::model) fn link_units(&mut self, doubts: &mut Doubts) {
        let units = self.units.clone();
        for (file, why) in &units.unknown_stacks {
            self.unknown_units.push((file.clone(), why.clone()));
        }
        for unit in units.all.values() {
            for file in unit.faulty.iter().filter_map(|path| self.tree.get(path)) {
                let why = file.fault().unwrap_or_default();
                self.suspect_calls_in(file, &file.path, &unit.folder, &why, doubts);
                doubts.add(&file.path, &why, Reach::Surely(vec![unit.folder.clone()]));
                self.unknown_units.push((file.path.clone(), why));
            }
            if unit.sources.is_empty()
                && unit.misses_include
                && self.get(unit.own_folder()).is_none()
            {
                if unit.faulty.is_empty() {
                    doubts.add(&unit.file, MISSING_INCLUDE, Reach::AnyChild);
                    self.unknown_units
                        .push((unit.file.clone(), MISSING_INCLUDE.to_owned()));
                }
                continue;
            }
            self.doubt_unknown_sources(unit, doubts);
            for root in unit.roots() {
                let Some(directory) = self.directories.get_mut(root) else {
                    continue;
                };
                if directory.units.last() != Some(&unit.folder) {
                    directory.units.push(unit.folder.clone());
                }
                if let Some(overlay) = self
                    .directories
                    .get_mut(unit.own_folder())
                    .filter(|own| own.path() != root)
                {
                    overlay.laid_over = Some(root.to_owned());
                    overlay
                        .hidden_callers
                        .push((unit.file.clone(), LAID_OVER.to_owned()));
                }
            }
        }
    }

    fn doubt_unknown_sources(&mut self, unit: &Unit, doubts: &mut Doubts) {
        for source in &unit.sources {
            let Source::Unknown(text) = source else {
                continue;
            };
            let reach = match self.reach_of(&unit.folder, text) {
                // A root takes its imports whoever deploys it.
                Reach::Perhaps(mut named) => {
                    named.retain(|directory| !self.facts.roots.is_match(directory));
                    Reach::Perhaps(named)
                }
                other => other,
            };
            doubts.add(&unit.file, UNKNOWN_SOURCE, reach);
            self.unknown_units
                .push((unit.file.clone(), UNKNOWN_SOURCE.to_owned()));
        }
    }

    /// Holds the modules that generated code calls, unless the graph has the call just as the engine will see it.
    pub(in crate::model) fn doubt_generated_calls(&mut self, doubts: &mut Doubts) {
        let units = self.units.clone();
        for unit in units.all.values() {
            self.doubt_copied_calls(unit, doubts);
            for generated in &unit.generated {
                if self.is_passed_over(unit, generated) {
                    continue;
                }
                let origin = &generated.place.path;
                if generated.is_opaque() {
                    doubts.add(origin, UNKNOWN_CODE, Reach::AnyChild);
                    self.unknown_units
                        .push((origin.clone(), UNKNOWN_CODE.to_owned()));
                }
                for folder in unit.roots().chain([unit.folder.as_str()]) {
                    if generated.may_call_modules() && generated.file.body().is_none() {
                        self.suspect_calls_in(
                            &generated.file,
                            origin,
                            folder,
                            INEXACT_CALL,
                            doubts,
                        );
                    }
                    for call in generated.calls() {
                        let Some(source) = call.body.value("source") else {
                            continue;
                        };
                        let reach = self.reach_of_expression(folder, source);
                        if !self.follows(unit, generated, call.label(0), source, &reach) {
                            doubts.add(&unit.file, INEXACT_CALL, reach);
                        }
                    }
                }
            }
        }
    }

    /// A stack copies a template's own code, so the relative sources in it start somewhere else than the graph has it.
    fn doubt_copied_calls(&self, unit: &Unit, doubts: &mut Doubts) {
        let Some(template) = self.get(unit.own_folder()).filter(|_| unit.stack.is_some()) else {
            return;
        };
        for call in template.module.declared("module") {
            let Some(source) = call.value("source") else {
                continue;
            };
            let followed = self
                .called(template, call.block.label(0))
                .map(Directory::path);
            doubts.add_except(
                &call.source.path,
                COPIED_CALL,
                self.reach_of_expression(&unit.folder, source),
                followed,
            );
        }
    }

    fn follows(
        &self,
        unit: &Unit,
        generated: &Generated,
        call: &str,
        source: &Expr,
        reach: &Reach,
    ) -> bool {
        let Some(directory) = self.get(&unit.folder).filter(|_| unit.sources.is_empty()) else {
            return false;
        };
        let leads_there = match (directory.calls.get(call), reach) {
            (Some(Target::Local(called)), Reach::Surely(named)) => named.contains(called),
            // The graph has weighed a source that Terraform computes, like any other.
            (Some(_), _) => source.as_str().is_none(),
            (None, _) => false,
        };
        leads_there && generated.shows_its_calls()
    }

    /// Whether Terragrunt leaves a file of that name as it is.
    pub(super) fn is_passed_over(&self, unit: &Unit, generated: &Generated) -> bool {
        let is_there = |root: &str| {
            let file = self.tree.get(&path::child(root, &generated.name));
            file.is_some_and(|file| file.generated_by.is_none() && !file.ignored)
        };
        generated.if_exists == IfExists::Stays && unit.roots().any(is_there)
    }

    /// Whether a unit or a stack that could not be worked out may deploy this root too.
    pub(in crate::model) fn may_have_unknown_units(&self, root: &Directory) -> bool {
        let may_name_it = |unit: &Unit, source: &Source| match source {
            Source::Unknown(text) => match self.reach_of(&unit.folder, text) {
                Reach::Surely(named) | Reach::Perhaps(named) => {
                    named.iter().any(|named| named == root.path())
                }
                Reach::AnyChild => true,
            },
            _ => false,
        };
        let mut units = self
            .units
            .all
            .values()
            .filter(|unit| !self.facts.calls_nothing(&unit.file));
        let mut stacks = self
            .units
            .unknown_stacks
            .iter()
            .filter(|(file, _)| !self.facts.calls_nothing(file));
        units.any(|unit| unit.sources.iter().any(|source| may_name_it(unit, source)))
            || (!root.units.is_empty() && stacks.next().is_some())
    }

    /// A file that keeps a unit's code from being known, and why.
    pub fn gap_of<'m>(&'m self, unit: &Unit) -> Option<(&'m str, &'m str)> {
        let is_its_own = |file: &String| {
            *file == unit.file
                || unit.faulty.contains(file)
                || unit.generated.iter().any(|it| it.place.path == *file)
        };
        let mut gaps = self
            .unknown_units
            .iter()
            .filter(|(file, _)| !self.facts.calls_nothing(file));
        gaps.find(|(file, _)| is_its_own(file))
            .map(|(file, why)| (file.as_str(), why.as_str()))
    }

    /// Where a person finds a place. For one in generated code, that is the `generate` block.
    pub fn visible(&self, place: Place) -> Place {
        match self
            .tree
            .get(&place.path)
            .and_then(|file| file.generated_by.clone())
        {
            Some((path, start)) => Place {
                path,
                span: Span::new(start, start + 1),
            },
            None => place,
        }
    }
}
