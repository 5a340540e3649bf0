//! Checks a change as it will be after merging, when its target branch has newer commits.
//!
//! The *target* is the branch that the change will be merged into. Patches and line numbers must
//! match the checkout, so the main check still runs on the checkout. This module merges the two in
//! memory, and adds the findings that appear only in the merged tree.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use similar::{DiffOp, DiffTag, TextDiff};

use super::Analysis;
use super::base_findings::BaseSeverities;
use super::findings::SelectedFinding;
use super::reporting::Mentions;
use crate::model::{Model, Role};
use crate::patch::{EditSet, Refusal};
use crate::report::escape::printable;
use crate::report::{Finding, Fix, FixStatus, RefusalKind, Report, Severity, Silenced};
use crate::rules::Run;
use crate::workspace::{TargetBranch, Tree, path};

/// The change, merged in memory with its target.
pub(super) struct Merged<'a> {
    pub target: &'a TargetBranch,
    /// The files that could not be merged.
    pub conflicts: BTreeSet<String>,
    /// The rules, run on the target.
    target_run: Run,
    /// The rules, run on the merge with the target as its base.
    run: Run,
}

impl Analysis {
    /// Merges the tree of `run` with the target.
    ///
    /// Returns `None` if the target has no commits after the base, or could not be read.
    pub(super) fn merge_with_target(&self, run: &Run) -> Option<Merged<'_>> {
        let base = self.baseline.base.as_ref()?;
        let Some(Ok(target)) = &base.target else {
            return None;
        };

        let head = &*run.view.model;
        let facts = &head.facts;
        let merge = target.merge(&base.tree, &head.tree);
        let merged_model = Arc::new(Model::build(merge.tree, facts.clone(), Some(head)));
        let target_model = Model::build(target.tree.clone(), facts.clone(), Some(&merged_model));
        let target_model = Arc::new(target_model);

        Some(Merged {
            target,
            conflicts: merge.conflicts,
            target_run: run.for_model(target_model.clone(), None),
            run: run.for_model(merged_model, Some(target_model)),
        })
    }

    /// Adds to the report on `checkout` the warnings and errors that only the merge shows.
    pub(super) fn add_findings_of_merge(
        &self,
        merged: &Merged,
        checkout: &Model,
        report: &mut Report,
    ) {
        let model = merged.model();
        let mut directories = self.directories_to_check(&merged.run);
        merged.retain_affected_by_both_sides(&mut directories, checkout);

        let in_target =
            self.run_rules_on_base(&merged.run, &merged.target_run, model, &directories);
        let target_severities = BaseSeverities::new(&in_target);
        let by_directory = self.map_with_progress("Merging", &directories, |_, directory| {
            self.run_rules_in_directory(&merged.run, directory, directory)
        });

        let target_name = printable(&merged.target.name);
        let mut line_map = LineMap::new(&model.tree, &checkout.tree);
        for selected in by_directory.iter().flatten() {
            if selected.severity() < Severity::Warning || !target_severities.is_new(selected) {
                continue;
            }

            let mut finding = self.describe_finding(model, selected, &Mentions::default());
            line_map.move_to_checkout(&mut finding);
            finding.message = format!(
                "Once this is merged with `{target_name}`: {}",
                finding.message
            );
            add_to_report(selected, finding, &target_name, report);
        }

        report.merged_with = Some(merged.target.commit.clone());
    }
}

impl Merged<'_> {
    fn model(&self) -> &Model {
        &self.run.view.model
    }

    /// Refuses a patch if the target branch adds a module call that the patch does not account for.
    pub fn check_new_callers(&self, checkout: &Model, edit_set: &EditSet) -> Result<(), Refusal> {
        if !depends_on_all_roots(edit_set) {
            return Ok(());
        }

        let model = self.model();
        let edited = edit_set.directories.iter();
        // Walk up from each edited module: a new call of any module above it also reaches the edit.
        for directory in edited.filter_map(|path| model.get(path)) {
            for called in model.with_callers(directory) {
                let Some(in_checkout) = checkout.get(called.path()) else {
                    continue;
                };
                let checkout_callers = &in_checkout.callers;
                if let Some(caller) = called
                    .callers
                    .iter()
                    .find(|call| !checkout_callers.contains(call))
                {
                    return Err(self.refusal_for_new_caller(&caller.path, called.display_name()));
                }
            }
        }
        Ok(())
    }

    fn refusal_for_new_caller(&self, caller: &str, called: &str) -> Refusal {
        let cause = format!(
            "On `{}`, {} has a call of {called} that this branch lacks, and the patch would leave \
             it out.",
            self.target.name,
            path::display_name(caller),
        );
        Refusal::new(RefusalKind::OutOfScope, cause, "Merge or rebase first.")
    }

    /// Keeps the directories that both the change and the target affect, except those that depend
    /// on a file with a merge conflict.
    fn retain_affected_by_both_sides(&self, directories: &mut Vec<String>, checkout: &Model) {
        let model = self.model();
        // The merge differs from the target by the change, and from the checkout by the target's
        // newer commits.
        let by_change = model.affected_folders(&self.target_run.view.model);
        let by_target = model.affected_folders(checkout);
        // Always keep the folders of whole-repository components, whose findings can depend on
        // files anywhere.
        let shared: HashSet<&str> = self.run.folders_with_repository_results().collect();

        let mut in_conflict = HashSet::new();
        for file in &self.conflicts {
            let folder = path::parent(file);
            // Only a file that the rules read matters. A file with a role is a Terraform file.
            if Role::from_path(file).is_some() || shared.contains(folder) {
                in_conflict.insert(folder);
            }
        }

        directories.retain(|path| {
            let is_affected_by_both =
                is_affected(&by_change, path) && is_affected(&by_target, path);
            (is_affected_by_both || shared.contains(path.as_str()))
                && !reads_any(model, path, &in_conflict)
        });
    }
}

/// Returns whether an edit set is only correct if every root that uses the module is known.
///
/// A `moved` block or a plain edit is valid for any caller. An upgrade or an import needs edits in
/// each root.
fn depends_on_all_roots(edit_set: &EditSet) -> bool {
    edit_set.is_upgrade()
        || edit_set
            .plans
            .values()
            .any(|plan| plan.imports + plan.forgets + plan.rewrites > 0)
}

/// Returns whether `path` is in the affected set. `None` means that every path may be affected.
fn is_affected(affected: &Option<HashSet<&str>>, path: &str) -> bool {
    affected.as_ref().is_none_or(|paths| paths.contains(path))
}

/// Returns whether a directory, or a module that it calls, is one of `folders`.
fn reads_any(model: &Model, path: &str, folders: &HashSet<&str>) -> bool {
    if folders.contains(path) {
        return true;
    }
    let Some(directory) = model.get(path) else {
        return false;
    };

    let modules = model.with_callees(directory);
    modules.iter().any(|module| folders.contains(module.path()))
}

/// Adds a finding of the merge to the report, or updates the checkout's copy of it.
fn add_to_report(
    selected: &SelectedFinding,
    mut finding: Finding,
    target_name: &str,
    report: &mut Report,
) {
    if let Some(silencer) = selected.silenced_by {
        report.add_silenced([Silenced::from_finding(&finding, silencer)]);
        return;
    }

    if let Some(existing) = report
        .findings
        .iter_mut()
        .find(|existing| existing.fingerprint == finding.fingerprint)
    {
        // The checkout has this finding too. Keep its patch, which applies to the checkout, and
        // update only its status and severity.
        existing.new = true;
        if existing.severity < finding.severity {
            existing.severity = finding.severity;
            existing.message = finding.message;
        }
        return;
    }

    // The patch was computed for the merged tree, so it may not apply to the checkout.
    if finding.fix.status == FixStatus::Available {
        let next_step = format!("Merge `{target_name}` into this branch, and run regraft again.");
        finding.fix = Fix {
            status: FixStatus::Blocked,
            reason: Some(next_step),
            patch: None,
            refusal: Some(RefusalKind::OutOfScope),
        };
    }
    report.findings.push(finding);
}

/// Translates line numbers in the merged tree to those in the checkout, diffing each file once.
struct LineMap<'a> {
    merged: &'a Tree,
    checkout: &'a Tree,
    /// A cache of the unchanged line ranges of each file, by path.
    common_runs: HashMap<String, Vec<DiffOp>>,
}

impl<'a> LineMap<'a> {
    fn new(merged: &'a Tree, checkout: &'a Tree) -> Self {
        Self {
            merged,
            checkout,
            common_runs: HashMap::new(),
        }
    }

    /// Moves a finding to the checkout's lines. A line that only the target has becomes line 1.
    fn move_to_checkout(&mut self, finding: &mut Finding) {
        if let Some(line) = self.translate(&finding.path, finding.line) {
            let end_line = self.translate(&finding.path, finding.end_line);
            finding.line = line;
            finding.end_line = end_line.unwrap_or(line);
        } else {
            finding.line = 1;
            finding.column = 1;
            finding.end_line = 1;
            finding.end_column = 1;
        }

        for related in &mut finding.related {
            related.line = self.translate(&related.path, related.line).unwrap_or(1);
        }
    }

    /// Returns the number that a line of the merge has in the checkout. Both count from 1.
    fn translate(&mut self, path: &str, line: usize) -> Option<usize> {
        let runs = self
            .common_runs
            .entry(path.to_owned())
            .or_insert_with(|| find_common_runs(self.merged, self.checkout, path));

        let index = line - 1;
        // The diff's ranges count from 0. Its old side is the merge, and its new side is the
        // checkout.
        let run = runs.iter().find(|run| run.old_range().contains(&index))?;
        Some(line - run.old_range().start + run.new_range().start)
    }
}

/// Finds the runs of lines that a file has in both trees, whatever its line endings.
fn find_common_runs(merged: &Tree, checkout: &Tree, path: &str) -> Vec<DiffOp> {
    let (Some(in_merge), Some(in_checkout)) = (merged.text(path), checkout.text(path)) else {
        return Vec::new();
    };
    let in_merge = in_merge.replace('\r', "");
    let in_checkout = in_checkout.replace('\r', "");

    let mut runs = TextDiff::from_lines(&in_merge, &in_checkout).ops().to_vec();
    runs.retain(|run| run.tag() == DiffTag::Equal);
    runs
}
