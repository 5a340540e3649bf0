//! Lists the code that a check could not inspect, so that the report does not present it as clean.
//!
//! Each entry is called a *gap*. Examples are a file that does not parse, a remote module, and a
//! component that crashed.

use std::collections::HashSet;

use super::StageResults;
use crate::analysis::Analysis;
use crate::analysis::majors::{UncheckedMajor, UncheckedMajors};
use crate::analysis::merged::Merged;
use crate::model::{CallTarget, Directory, Model, Role, call_address};
use crate::report::escape::printable;
use crate::report::{NotInspected, Report, RowKind, Status};
use crate::rules::{ComponentGap, ComponentId, Crash, Run, UNJUDGED_CHANGE};
use crate::workspace::{UnreadPath, is_installed, path};

/// Something in one directory that was not inspected.
pub(super) struct DirectoryGap {
    /// The component that skipped the code, or `None` if no component saw it.
    component: Option<ComponentId>,
    entry: NotInspected,
}

impl DirectoryGap {
    /// Returns whether the gap applies to `component`.
    pub fn affects(&self, component: ComponentId) -> bool {
        self.component.is_none_or(|only| only == component)
    }
}

impl Analysis {
    /// Adds all gaps to the report, and records which of them the change touches.
    ///
    /// The scorecard must already be in the report, because this reads and updates its rows.
    pub(super) fn add_not_inspected(&self, results: &StageResults, report: &mut Report) {
        let model = &*results.run.view.model;

        let mut gaps = self.gaps_in_repository(model);
        for path in results.directories {
            for gap in self.gaps_in_directory(results.run, path) {
                gaps.push(gap.entry);
            }
        }
        // A crash is reported even on a path that is excluded.
        gaps.retain(|gap| gap.crash || self.is_path_included(&gap.path));
        report.not_inspected = gaps;

        // The change itself causes these gaps, so they always count as touched.
        let mut gaps_from_change = self.gaps_of_merge(results.merged, report);
        gaps_from_change.extend(self.units_with_changed_remote_source(model));
        for gap in gaps_from_change {
            report.touched_gaps.insert(gap.path.clone());
            report.not_inspected.push(gap);
        }

        self.add_unchecked_majors(results.majors, report);
        report.not_inspected.sort();
        report.not_inspected.dedup();

        if let Some(base) = self.base_model() {
            mark_touched_gaps(model, base, report);
        }
    }

    /// Lists the gaps of one directory: crashes, what components skipped, and unread code.
    pub(super) fn gaps_in_directory(&self, run: &Run, path: &str) -> Vec<DirectoryGap> {
        let results = run.results(path);
        let mut gaps = Vec::new();

        for Crash { component, cause } in &results.crashes {
            let name = self.component_name(*component);
            let reason = format!("the component `{name}` crashed: {cause}; tell its author");
            gaps.push(DirectoryGap {
                component: Some(*component),
                entry: NotInspected {
                    crash: true,
                    ..printable_gap(path, &reason)
                },
            });
        }

        for ComponentGap { component, gap } in &results.gaps {
            gaps.push(DirectoryGap {
                component: Some(*component),
                entry: printable_gap(&gap.path, &gap.reason),
            });
        }

        let model = &*run.view.model;
        if let Some(directory) = model.get(path)
            && !directory.is_installed()
        {
            for entry in gaps_for_unread_code(model, directory) {
                gaps.push(DirectoryGap {
                    component: None,
                    entry,
                });
            }
        }
        gaps
    }

    /// Lists the gaps that belong to no checked directory.
    fn gaps_in_repository(&self, model: &Model) -> Vec<NotInspected> {
        let mut gaps = Vec::new();
        for UnreadPath { path, cause } in model.tree.unlisted.iter().chain(&model.unknown_units) {
            gaps.push(NotInspected::new(path, cause.to_string()));
        }
        for UnreadPath { path, cause } in model.unread_pins() {
            gaps.push(NotInspected::new(path, cause.to_string()));
        }
        for UnreadPath { path, cause } in model.find_call_graph_problems() {
            gaps.push(NotInspected::new(path, cause.to_string()));
        }

        for (path, file) in self.candidate_files(model) {
            if let Err(error) = file.text() {
                gaps.push(NotInspected::new(path, error.to_string()));
            }
        }
        if let Some(error) = &model.tree.git_failure {
            gaps.push(NotInspected::new(".git", error));
        }
        gaps
    }

    /// Lists the gaps in checking the merged result: an unreadable target branch, or merge
    /// conflicts.
    fn gaps_of_merge(&self, merged: Option<&Merged>, report: &Report) -> Vec<NotInspected> {
        if let Some(base) = &self.baseline.base
            // The target branch is known, but could not be read.
            && let Some(Err(cause)) = &base.target
        {
            let reason =
                format!("the change was not judged as it will be merged, since {cause}; fetch it");
            return vec![printable_gap(".", &reason)];
        }
        let Some(merged) = merged else {
            return Vec::new();
        };

        let reason = format!(
            "it conflicts with `{}`, so the merge was not judged there; merge or rebase first",
            merged.target.name
        );
        let mut gaps = Vec::new();
        for file in &merged.conflicts {
            if is_code(file, report) && self.is_path_included(file) {
                gaps.push(printable_gap(file, &reason));
            }
        }
        gaps
    }

    /// Lists the Terragrunt units whose source changes, where the old or new source is remote.
    fn units_with_changed_remote_source(&self, model: &Model) -> Vec<NotInspected> {
        let Some(base) = self.base_model() else {
            return Vec::new();
        };
        let reason = "its source changes, and is or was a remote module; read its plan yourself";

        let mut gaps = Vec::new();
        for unit in model.all_units() {
            if self.is_path_included(&unit.file)
                && let Some(in_base) = base.unit(&unit.folder)
                && in_base.remote_source != unit.remote_source
            {
                gaps.push(NotInspected::new(&unit.file, reason));
            }
        }
        gaps
    }

    /// Adds a gap for each unchecked major, and counts it in the row of its entry point.
    fn add_unchecked_majors(&self, majors: &UncheckedMajors, report: &mut Report) {
        for (entry_point, majors) in majors {
            for major in majors {
                let gap = printable_gap(&major.path, &major.reason());
                report.not_inspected.push(gap);

                if let Some(component) = self.component_for(major) {
                    add_gap_to_scorecard(report, entry_point, self.component_name(component));
                }
            }
        }
    }

    /// Returns the component whose scorecard category counts an unchecked major: the provider's
    /// component if there is one, and otherwise Terraform's.
    fn component_for(&self, major: &UncheckedMajor) -> Option<ComponentId> {
        let catalog = self.catalog();
        let provider_component = catalog.find(|component| major.belongs_to(&component.interests));
        provider_component.or_else(|| catalog.component_of(UNJUDGED_CHANGE))
    }
}

/// Lists the files of a directory that were not read, and the calls that were not followed.
fn gaps_for_unread_code(model: &Model, directory: &Directory) -> Vec<NotInspected> {
    let mut gaps = Vec::new();
    for source in &directory.module.sources {
        if let Some(error) = source.first_error() {
            gaps.push(printable_gap(&source.path, &error.to_string()));
        }
    }

    for (name, target) in &directory.calls {
        let why = match target {
            CallTarget::Unseen(why) => why.to_string(),
            // `terraform init` downloads a remote module into `.terraform`, where it resolves as a
            // local path.
            CallTarget::Local(path) if is_installed(path) => {
                "it is a remote module, whose installed copy was read only for what this code \
                 must do about it"
                    .to_owned()
            }
            CallTarget::Local(_) => continue,
        };

        let address = call_address(name);
        if let Some(call) = directory.module.get(&address) {
            let file = model.editable_place(call.place()).path;
            gaps.push(printable_gap(&file, &format!("{address}: {why}")));
        }
    }
    gaps
}

/// Returns whether a file is Terraform code, other HCL, or in a folder of Crossplane objects.
fn is_code(file: &str, report: &Report) -> bool {
    if Role::from_path(file).is_some() || file.ends_with(".hcl") {
        return true;
    }
    report
        .scorecard
        .iter()
        .any(|row| row.kind == RowKind::Crossplane && row.path == path::parent(file))
}

/// Counts a gap in one category of one row, which then no longer passes.
fn add_gap_to_scorecard(report: &mut Report, path: &str, component: &str) {
    let Some(row) = report.scorecard.iter_mut().find(|row| row.path == path) else {
        return;
    };
    let Some(category) = row.categories.get_mut(component) else {
        return;
    };

    category.not_inspected += 1;
    // `Fail` takes precedence: a gap does not put a known finding in doubt.
    if category.status != Status::Fail {
        category.status = Status::Unknown;
    }
}

/// Marks a gap as touched if the change edits a file or submodule at or below the gap's path.
fn mark_touched_gaps(head: &Model, base: &Model, report: &mut Report) {
    let mut touched: HashSet<&str> = HashSet::new();
    for file in head.tree.differences(&base.tree) {
        touched.extend(path::ancestors(file));
    }
    for submodule in &base.tree.moved_submodules {
        touched.extend(path::ancestors(submodule));
    }

    for gap in &report.not_inspected {
        if touched.contains(gap.path.as_str()) {
            report.touched_gaps.insert(gap.path.clone());
        }
    }
}

/// Creates a gap, replacing any control characters that untrusted text brought into `reason`.
fn printable_gap(path: &str, reason: &str) -> NotInspected {
    NotInspected::new(path, printable(reason))
}
