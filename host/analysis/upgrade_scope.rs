//! Refuses an upgrade that would affect code which the run leaves out.
//!
//! Raising a provider changes every resource below a root, also those that the paths on the command
//! line, `exclude` or `--address` leave out.

use super::Analysis;
use super::findings::ignored_ids_for;
use super::options::names_rule;
use crate::model::{Directory, Model, Place};
use crate::patch::{EditSet, Refusal};
use crate::report::RefusalKind;
use crate::rules::wit::results::{Finding, Severity};
use crate::rules::{ComponentFinding, ComponentId, Run, is_upgrade_concern};

impl Analysis {
    /// Refuses an upgrade by `component` that must wait for a finding which this run neither
    /// reports nor mends.
    pub(super) fn check_upgrade_scope(
        &self,
        run: &Run,
        edit_set: &EditSet,
        component: ComponentId,
    ) -> Result<(), Refusal> {
        if !edit_set.is_upgrade() {
            return Ok(());
        }

        let model = &*run.view.model;
        for path in &edit_set.directories {
            let Some(root) = model.get(path) else {
                continue;
            };
            for directory in model.with_callees(root) {
                if !directory.is_installed() {
                    self.check_left_out_findings(run, directory, component)?;
                }
            }
        }
        Ok(())
    }

    fn check_left_out_findings(
        &self,
        run: &Run,
        directory: &Directory,
        component: ComponentId,
    ) -> Result<(), Refusal> {
        let model = &*run.view.model;
        let results = run.results(directory.path());

        for ComponentFinding {
            component: reporter,
            finding,
        } in &results.findings
        {
            if *reporter != component || !stands_in_the_way(finding) {
                continue;
            }
            let Some(next_step) = self.how_to_include(model, directory.path(), finding) else {
                continue;
            };
            if self.is_dismissed(model, finding) {
                continue;
            }

            let place = Place::from(&finding.location);
            let cause = format!(
                "The upgrade waits for {}, which this run leaves out.",
                model.format_place(&place)
            );
            let refusal = Refusal::new(RefusalKind::OutOfScope, cause, next_step);
            return Err(refusal.with_related(&place, &finding.message));
        }
        Ok(())
    }

    /// Says how to bring a finding into the run. Returns `None` if it is in the run already.
    fn how_to_include(
        &self,
        model: &Model,
        directory: &str,
        finding: &Finding,
    ) -> Option<&'static str> {
        if !self.workspace.covers(directory) {
            return Some("Add that path, or run regraft on the whole repository.");
        }
        if self.options.excludes(&finding.location.path) {
            return Some("Take it out of `exclude`, or change it by hand.");
        }
        if let Some(address) = &finding.address
            && !self.options.selects_address(model, directory, address)
        {
            return Some("Run the upgrade without `--address`.");
        }
        None
    }

    /// Tells whether the user has turned the finding's rule off, or silenced it with a comment.
    fn is_dismissed(&self, model: &Model, finding: &Finding) -> bool {
        !self.options.selects(&finding.rule)
            || names_rule(&ignored_ids_for(model, finding), &finding.rule)
    }
}

/// Tells whether a finding must be dealt with before the provider is raised.
fn stands_in_the_way(finding: &Finding) -> bool {
    finding.severity == Severity::Error || is_upgrade_concern(finding)
}
