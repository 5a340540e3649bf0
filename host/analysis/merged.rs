//! Judges a change as it will be merged, where the branch that it goes into has moved on.
//!
//! Patches and line numbers must fit the checkout, so that is checked as it is. The merge adds only what it alone shows.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use similar::{DiffTag, TextDiff};

use super::Analysis;
use super::findings::{Found, Newness, printable};
use super::mentions::Mentions;
use crate::model::{Directory, Model, Role};
use crate::patch::{EditSet, Refusal};
use crate::report::{self, FixStatus, NotInspected, Report, Severity};
use crate::rules::Run;
use crate::workspace::{Target, Tree, path};

pub struct Merged<'a> {
    target: &'a Target,
    /// The rules on the target, and on the merge with the target as its base.
    on_target: Run,
    run: Run,
    conflicts: BTreeSet<String>,
}

impl Analysis {
    /// Nothing if the tree of `run` already holds all of the target.
    pub(super) fn merged(&self, run: &Run) -> Option<Merged<'_>> {
        let base = self.baseline.base.as_ref()?;
        let target = base.target.as_ref()?.as_ref().ok()?;
        let model = &run.view.model;
        let merge = target.merge(&base.tree, &model.tree);
        let build = |tree, earlier| Arc::new(Model::build(tree, model.facts.clone(), earlier));
        let merged = build(merge.tree, Some(&**model));
        let theirs = Arc::new(Model::build(
            target.tree.clone(),
            model.facts.clone(),
            Some(&merged),
        ));
        let (on_target, run) = (run.on(theirs.clone(), None), run.on(merged, Some(theirs)));
        Some(Merged {
            target,
            on_target,
            run,
            conflicts: merge.conflicts,
        })
    }

    /// Adds to the report on `checkout` what only the merge shows.
    pub(super) fn add_merged(&self, merged: &Merged, checkout: &Model, report: &mut Report) {
        let model = &*merged.run.view.model;
        let directories = merged.where_both_meet(self.directories(&merged.run), checkout);
        let in_target = self.in_base(&merged.run, &merged.on_target, model, &directories);
        let newness = Newness::since(&in_target);
        let found = self.each("Merging", &directories, |_, directory| {
            self.found_in(&merged.run, directory, directory)
        });
        let mentions = Mentions::search(model, BTreeSet::new());
        for found in found
            .iter()
            .flatten()
            .filter(|it| it.severity() >= Severity::Warning && newness.is_new(it))
        {
            let mut finding = self.finding_of(model, found, None, true, &mentions);
            fit_to(&checkout.tree, &model.tree, &mut finding);
            finding.message = format!(
                "Once this is merged with `{}`: {}",
                printable(&merged.target.name),
                finding.message
            );
            merged.add(found, finding, report);
        }
        report.merged_with = Some(merged.target.commit.clone());
    }

    /// What keeps the merge from being judged.
    pub(super) fn gaps_of_merge(
        &self,
        merged: Option<&Merged>,
        report: &Report,
    ) -> Vec<NotInspected> {
        let gap = |path: &str, reason: String| NotInspected {
            path: path.to_owned(),
            reason: printable(&reason),
            crash: false,
        };
        if let Some(Err(cause)) = self
            .baseline
            .base
            .as_ref()
            .and_then(|base| base.target.as_ref())
        {
            return vec![gap(
                ".",
                format!("the change was not judged as it will be merged, since {cause}; fetch it"),
            )];
        }
        let Some(merged) = merged else {
            return Vec::new();
        };
        let holds_objects = |file: &str| {
            report.scorecard.iter().any(|row| {
                row.kind == report::RowKind::Crossplane && row.path == path::parent(file)
            })
        };
        let is_code = |file: &&String| {
            Role::of(file).is_some() || file.ends_with(".hcl") || holds_objects(file)
        };
        let conflicts = merged
            .conflicts
            .iter()
            .filter(is_code)
            .filter(|file| self.reports_on(file));
        let name = &merged.target.name;
        let reason = format!(
            "it conflicts with `{name}`, so the merge was not judged there; merge or rebase first"
        );
        conflicts.map(|file| gap(file, reason.clone())).collect()
    }
}

impl Merged<'_> {
    /// Why a patch must wait: it would leave out a caller that only the target has.
    pub fn objection(&self, checkout: &Model, unit: &EditSet) -> Option<Refusal> {
        // A `moved` block and a plain edit hold for any caller.
        let is_made_for_each_root = unit.upgrades
            || unit
                .plans
                .values()
                .any(|plan| plan.imports + plan.forgets + plan.rewrites > 0);
        if !is_made_for_each_root {
            return None;
        }
        let model = &*self.run.view.model;
        let edited = unit.directories.iter().filter_map(|path| model.get(path));
        let (caller, called) = edited
            .flat_map(|directory| model.above(directory))
            .find_map(|called| {
                let known = &checkout.get(called.path())?.callers;
                Some((
                    &called.callers.iter().find(|call| !known.contains(call))?.0,
                    called,
                ))
            })?;
        let reason = format!(
            "On `{}`, {} has a call of {} that this branch lacks, and the patch would leave it out. Merge or rebase first.",
            self.target.name,
            path::display_name(caller),
            called.display_name()
        );
        Some(Refusal {
            reason,
            related: Vec::new(),
        })
    }

    /// The directories that both the change and the target reach, and that no conflict does.
    fn where_both_meet(&self, mut directories: Vec<String>, checkout: &Model) -> Vec<String> {
        let model = &*self.run.view.model;
        let sides = [
            model.disturbed(&self.on_target.view.model),
            model.disturbed(checkout),
        ];
        let shared: HashSet<&str> = self.run.shared_folders().collect();
        let conflicts = self
            .conflicts
            .iter()
            .filter(|file| Role::of(file).is_some() || shared.contains(path::parent(file)));
        let in_conflict: HashSet<&str> = conflicts.map(|file| path::parent(file)).collect();
        directories.retain(|path| {
            let is_reached = sides
                .iter()
                .flatten()
                .all(|reached| reached.contains(path.as_str()));
            let below = model
                .get(path)
                .map(|directory| model.closure(directory))
                .unwrap_or_default();
            let mut reads = below
                .into_iter()
                .map(Directory::path)
                .chain([path.as_str()]);
            (is_reached || shared.contains(path.as_str()))
                && !reads.any(|path| in_conflict.contains(path))
        });
        directories
    }

    fn add(&self, found: &Found, mut finding: report::Finding, report: &mut Report) {
        if let Some(by) = found.silenced {
            return report.add_silenced([report::Silenced::of(&finding, by)]);
        }
        let is_same = |known: &&mut report::Finding| known.fingerprint == finding.fingerprint;
        match report.findings.iter_mut().find(is_same) {
            Some(known) if known.severity >= finding.severity => known.new = true,
            // Its patch fits the checkout, so only the verdict changes.
            Some(known) => {
                (known.new, known.severity, known.message) =
                    (true, finding.severity, finding.message)
            }
            None => {
                if finding.fix.status == FixStatus::Available {
                    let step = format!(
                        "Merge `{}` into this branch, and run regraft again.",
                        printable(&self.target.name)
                    );
                    finding.fix = report::Fix {
                        status: FixStatus::Blocked,
                        reason: Some(step),
                        patch: None,
                    };
                }
                report.findings.push(finding);
            }
        }
    }
}

/// Moves a finding from the lines of the merge to those of the checkout.
fn fit_to(checkout: &Tree, merged: &Tree, finding: &mut report::Finding) {
    let line_in_checkout = |path: &str, line: usize| {
        let (theirs, ours) = (
            merged.text(path)?.replace('\r', ""),
            checkout.text(path)?.replace('\r', ""),
        );
        let diff = TextDiff::from_lines(&theirs, &ours);
        let step = diff
            .ops()
            .iter()
            .find(|step| step.old_range().contains(&(line - 1)) && step.tag() == DiffTag::Equal)?;
        Some(line - step.old_range().start + step.new_range().start)
    };
    match line_in_checkout(&finding.path, finding.line) {
        Some(line) => {
            finding.end_line = line_in_checkout(&finding.path, finding.end_line).unwrap_or(line);
            finding.line = line;
        }
        // Only the target has that line.
        None => {
            (
                finding.line,
                finding.column,
                finding.end_line,
                finding.end_column,
            ) = (1, 1, 1, 1)
        }
    }
    for related in &mut finding.related {
        related.line = line_in_checkout(&related.path, related.line).unwrap_or(1);
    }
}
