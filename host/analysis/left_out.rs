//! A bump changes every resource below a root, also those that the paths, `exclude` or `--address` leave out.

use super::{Analysis, silence};
use crate::model::Place;
use crate::patch::{EditSet, Refusal};
use crate::rules::wit::results::{Finding, Severity};
use crate::rules::{Run, doubts_the_bump};
use crate::workspace::path;

impl Analysis {
    /// Why an upgrade by `component` must wait for a finding that this run neither reports nor mends.
    pub(super) fn left_out_of_upgrade(
        &self,
        run: &Run,
        unit: &EditSet,
        component: usize,
    ) -> Option<Refusal> {
        let model = &*run.view.model;
        let roots = unit
            .directories
            .iter()
            .filter(|_| unit.raises_provider())
            .filter_map(|path| model.get(path));
        for directory in roots
            .flat_map(|root| model.closure(root))
            .filter(|it| !it.is_installed())
        {
            let results = run.results(directory.path());
            let own = results
                .findings
                .iter()
                .filter(|(by, _)| *by == component)
                .map(|(_, finding)| finding);
            for finding in own.filter(|it| it.severity == Severity::Error || doubts_the_bump(it)) {
                let Some(step) = self.how_to_take_in(run, directory.path(), finding) else {
                    continue;
                };
                let place = Place::from(&finding.location);
                let reason = format!(
                    "The upgrade waits for {}, which this run leaves out. {step}",
                    model.cite(&place)
                );
                return Some(Refusal {
                    reason,
                    related: vec![(place, finding.message.clone())],
                });
            }
        }
        None
    }

    /// Nothing if the run takes the finding in, or the user has silenced it.
    fn how_to_take_in(
        &self,
        run: &Run,
        directory: &str,
        finding: &Finding,
    ) -> Option<&'static str> {
        let Place { path, span } = Place::from(&finding.location);
        let step = if !self.workspace.covers(directory) {
            "Add that path, or run regraft on the whole repository."
        } else if self.options.excludes(&path) {
            "Take it out of `exclude`, or change it by hand."
        } else if finding
            .address
            .as_ref()
            .is_some_and(|it| !self.options.takes(&run.view.model, directory, it))
        {
            "Run the upgrade without `--address`."
        } else {
            return None;
        };
        let ignored = run
            .view
            .model
            .tree
            .get(&path)
            .map(|file| silence::ignored_ids(file, span.start));
        let is_silenced = ignored
            .iter()
            .flatten()
            .any(|id| path::is_within(&finding.rule, id));
        (self.options.selects(&finding.rule) && !is_silenced).then_some(step)
    }
}
