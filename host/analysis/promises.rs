//! What stands in the way of promising a root's whole plan.

use std::collections::{BTreeSet, HashMap};

use super::Analysis;
use super::findings::printable;
use super::majors::UncheckedMajors;
use crate::model::{Directory, DirectoryKind, Model, Place, Target};
use crate::patch::{CHANGED_VALUE, LOST_STATE};
use crate::report::{Finding, Patch, Report, Safety, Severity, Silenced, Silencer};
use crate::rules::Run;

/// Gives each plan in the report what else is known of its root, and what is not.
pub fn qualify_proposed(report: &mut Report, run: &Run, majors: &UncheckedMajors) {
    let by_root = obstacles(&report.findings);
    for patch in &mut report.patches {
        let id = patch.id.clone();
        qualify(patch, run, &by_root, majors, &|finding| {
            finding.fix.patch.as_ref() == Some(&id)
        });
        count_warnings(patch, &by_root);
    }
}

/// What an upgrade leaves to a person may change the plan. Only the code before the upgrade shows that.
fn count_warnings(patch: &mut Patch, obstacles: &HashMap<&str, Vec<&Finding>>) {
    let Some(component) = patch.rule.strip_suffix("/upgrade") else {
        return;
    };
    let is_left = |finding: &&&Finding| {
        finding.severity == Severity::Warning
            && finding.category() == component
            && ![LOST_STATE, CHANGED_VALUE].contains(&finding.rule.as_str())
            && finding.fix.patch.as_ref() != Some(&patch.id)
    };
    for plan in &mut patch.plans {
        plan.warnings = obstacles
            .get(plan.root.as_str())
            .into_iter()
            .flatten()
            .filter(is_left)
            .count();
    }
}

/// Brings the plans of applied patches up to date. `report` is on the result.
pub fn qualify_applied(
    patches: &mut [Patch],
    run: &Run,
    report: &Report,
    majors: &UncheckedMajors,
) {
    let by_root = obstacles(&report.findings);
    for patch in patches {
        qualify(patch, run, &by_root, majors, &|_| false);
    }
}

/// The findings that bear on a plan, by root.
fn obstacles(findings: &[Finding]) -> HashMap<&str, Vec<&Finding>> {
    let mut by_root: HashMap<&str, Vec<&Finding>> = HashMap::new();
    for finding in findings
        .iter()
        .filter(|finding| finding.severity >= Severity::Warning)
    {
        for root in &finding.rows {
            by_root.entry(root).or_default().push(finding);
        }
    }
    by_root
}

fn qualify(
    patch: &mut Patch,
    run: &Run,
    obstacles: &HashMap<&str, Vec<&Finding>>,
    majors: &UncheckedMajors,
    mends: &dyn Fn(&Finding) -> bool,
) {
    let model = &*run.view.model;
    let subject = |address: &Option<String>| printable(address.as_deref().unwrap_or("a resource"));
    for plan in &mut patch.plans {
        let Some(root) = model.get(&plan.root) else {
            continue;
        };
        let findings = obstacles.get(root.path()).into_iter().flatten();
        let (mended, left): (Vec<&Finding>, Vec<&Finding>) =
            findings.partition(|finding| mends(finding));
        let carried: BTreeSet<String> = mended
            .iter()
            .filter(|it| it.rule == LOST_STATE)
            .map(|it| subject(&it.address))
            .collect();

        // The rule's own results too, since a destroy that is silenced or not selected is still known.
        let results = run.results(root.path());
        let unfiltered = results
            .findings
            .iter()
            .filter(|(_, it)| it.rule == LOST_STATE)
            .map(|(_, it)| &it.address);
        let reported = left
            .iter()
            .filter(|it| it.rule == LOST_STATE)
            .map(|it| &it.address);
        let lost = unfiltered
            .chain(reported)
            .map(subject)
            .filter(|address| !carried.contains(address));
        let removed = destroying_blocks(run, root)
            .into_iter()
            .map(|(address, _)| printable(&address));

        plan.may_destroy = lost.chain(removed).collect();
        plan.not_inspected = unread_in(model, root);
        plan.not_inspected.extend(
            majors
                .get(root.path())
                .into_iter()
                .flatten()
                .map(|it| printable(&it.name())),
        );
        // A value that is left to a person may differ from the state's.
        let changed = left.iter().filter(|finding| finding.rule == CHANGED_VALUE);
        plan.not_inspected.extend(
            changed.map(|finding| printable(&format!("{}:{}", finding.path, finding.line))),
        );
        plan.errors = left
            .iter()
            .filter(|finding| finding.severity == Severity::Error)
            .count();
        plan.is_unsafe = patch.safety == Safety::Unsafe;
    }
}

/// The calls and the files below a root whose code was not read.
fn unread_in(model: &Model, root: &Directory) -> BTreeSet<String> {
    let mut unread = BTreeSet::new();
    for directory in model.closure(root) {
        let calls = directory
            .calls
            .iter()
            .filter(|(_, target)| !matches!(target, Target::Local(_)));
        unread.extend(calls.map(|(name, _)| printable(&format!("module.{name}"))));
        unread.extend(
            directory
                .module
                .fault()
                .map(|(source, _)| printable(&source.path)),
        );
    }
    unread
}

/// The address and the place of each `removed` block below a root that destroys, unless the base had already applied it.
fn destroying_blocks<'r>(run: &'r Run, root: &'r Directory) -> Vec<(String, &'r Place)> {
    let model = &*run.view.model;
    let mut blocks = Vec::new();
    for directory in model.closure(root) {
        let before = run
            .view
            .base
            .as_deref()
            .and_then(|base| model.counterpart(directory, base));
        let earlier = before.map_or(&[][..], |before| &before.module.refactoring().removals);
        for removed in directory
            .module
            .refactoring()
            .removals
            .iter()
            .filter(|it| it.destroy != Some(false))
        {
            let address = removed.from.keyless();
            if !earlier.iter().any(|it| it.from.keyless() == address) {
                blocks.push((address, &removed.place));
            }
        }
    }
    blocks
}

impl Analysis {
    /// A `removed` block that says to destroy gets no finding, but whoever reviews the change is told.
    pub(super) fn accepted_destroys(&self, run: &Run, report: &Report) -> Vec<Silenced> {
        let (model, Some(base)) = (&*run.view.model, run.view.base.as_deref()) else {
            return Vec::new();
        };
        let is_top =
            |it: &&Directory| [DirectoryKind::Root, DirectoryKind::Published].contains(&it.kind);
        let entry_points = model
            .directories
            .values()
            .filter(is_top)
            .filter(|it| self.reports_on(it.path()));
        let touched = entry_points
            .filter(|top| model.differs(top, base) && model.counterpart(top, base).is_some());
        let blocks: BTreeSet<_> = touched
            .flat_map(|top| destroying_blocks(run, top))
            .collect();
        let accepted = blocks
            .into_iter()
            .filter(|_| self.options.selects(LOST_STATE))
            .filter_map(|(address, place)| {
                let line = model.tree.get(&place.path)?.position(place.span.start).0;
                let is_reported = report
                    .findings
                    .iter()
                    .any(|it| it.rule == LOST_STATE && it.path == place.path && it.line == line);
                (!is_reported).then(|| Silenced {
                    by: Silencer::RemovedBlock,
                    path: place.path.clone(),
                    line,
                    message: printable(&format!(
                        "`{address}` left the code, and will be destroyed"
                    )),
                    rule: Some(LOST_STATE.to_owned()),
                    severity: Some(Severity::Warning),
                    fingerprint: None,
                })
            });
        accepted.collect()
    }
}
