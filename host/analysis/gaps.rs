//! What was not inspected about a change itself.

use std::collections::HashSet;

use super::Analysis;
use super::findings::printable;
use super::majors::UncheckedMajors;
use super::merged::Merged;
use crate::report::{NotInspected, Report, Status};
use crate::rules::{Run, UNJUDGED_CHANGE};
use crate::workspace::path;

impl Analysis {
    /// Adds conflicts and unchecked majors to a report that has its scorecard, and marks the gaps that the change touches.
    pub(super) fn add_gaps_of_change(
        &self,
        run: &Run,
        merged: Option<&Merged>,
        majors: &UncheckedMajors,
        report: &mut Report,
    ) {
        let of_merge = self.gaps_of_merge(merged, report);
        report
            .touched_gaps
            .extend(of_merge.iter().map(|gap| gap.path.clone()));
        report.not_inspected.extend(of_merge);
        self.add_majors(majors, report);
        self.add_remote_units(run, report);
        report.not_inspected.sort();
        report.not_inspected.dedup();

        let Some(base) = self.base() else { return };
        let changed = run.view.model.tree.differences(&base.tree);
        let changed = changed.chain(base.tree.moved_submodules.iter().map(String::as_str));
        let changed: HashSet<&str> = changed.flat_map(path::ancestors).collect();
        let is_touched = |gap: &&NotInspected| changed.contains(gap.path.as_str());
        report.touched_gaps.extend(
            report
                .not_inspected
                .iter()
                .filter(is_touched)
                .map(|gap| gap.path.clone()),
        );
    }

    /// The Terragrunt units that the change takes to or from another repository's code.
    fn add_remote_units(&self, run: &Run, report: &mut Report) {
        let Some(base) = self.base() else { return };
        for unit in run
            .view
            .model
            .all_units()
            .filter(|unit| self.reports_on(&unit.file))
        {
            if base
                .unit(&unit.folder)
                .is_some_and(|before| before.remote_source != unit.remote_source)
            {
                let reason =
                    "its source changes, and is or was a remote module; read its plan yourself"
                        .to_owned();
                report.not_inspected.push(NotInspected {
                    path: unit.file.clone(),
                    reason,
                    crash: false,
                });
                report.touched_gaps.extend([unit.file.clone()]);
            }
        }
    }

    /// Each counts in one category of its root: the provider's own, or else the language's.
    fn add_majors(&self, majors: &UncheckedMajors, report: &mut Report) {
        let components = &self.catalog().components;
        for (root, major) in majors
            .iter()
            .flat_map(|(root, all)| all.iter().map(move |major| (root, major)))
        {
            report.not_inspected.push(NotInspected {
                path: major.path.clone(),
                reason: printable(&major.reason()),
                crash: false,
            });
            let own = components.iter().position(|it| {
                it.interests
                    .providers()
                    .any(|provider| *provider == major.provider)
            });
            let Some(component) = own.or_else(|| self.catalog().component_of(UNJUDGED_CHANGE))
            else {
                continue;
            };
            let row = report.scorecard.iter_mut().find(|row| row.path == *root);
            if let Some(category) = row.and_then(|row| {
                row.categories
                    .get_mut(&components[component].description.name)
            }) {
                category.not_inspected += 1;
                if category.status != Status::Fail {
                    category.status = Status::Unknown;
                }
            }
        }
    }
}
