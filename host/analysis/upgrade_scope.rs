//! Refuses an upgrade that would affect code excluded from the current run.
//!
//! Raising a provider's version affects every resource in a root and its modules. That includes
//! resources filtered out by the command-line paths, `exclude` or `--address`, which this run would
//! not migrate.

use super::Analysis;
use super::findings::ignored_ids_for;
use super::options::includes_rule;
use crate::model::{Directory, Model, Place};
use crate::patch::{EditSet, Refusal};
use crate::report::RefusalKind;
use crate::rules::wit::results::{Finding, Severity};
use crate::rules::{ComponentFinding, ComponentId, Run, is_upgrade_concern};

impl Analysis {
    /// Refuses an upgrade by `component` if it is blocked by a finding that this run neither
    /// reports nor fixes.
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

    /// Returns a refusal for the first filtered-out finding in `directory` that blocks the upgrade.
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
            if *reporter != component || !blocks_upgrade(finding) {
                continue;
            }
            let Some(next_step) = self.describe_how_to_include(model, directory.path(), finding)
            else {
                continue;
            };
            if self.is_disabled_or_silenced(model, finding) {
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

    /// Returns advice on how to include a finding in the run, or `None` if it is already included.
    fn describe_how_to_include(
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

    /// Returns whether the user has turned the finding's rule off, or silenced it with a comment.
    fn is_disabled_or_silenced(&self, model: &Model, finding: &Finding) -> bool {
        !self.options.selects(&finding.rule)
            || includes_rule(&ignored_ids_for(model, finding), &finding.rule)
    }
}

/// Returns whether a finding must be resolved before the provider's version is raised.
fn blocks_upgrade(finding: &Finding) -> bool {
    finding.severity == Severity::Error || is_upgrade_concern(finding)
}
