//! Makes the upgrade of the language unsafe where a value that it cannot keep may reach a state.

use std::collections::HashMap;

use super::EditSet;
use crate::model::Model;
use crate::report::Safety;
use crate::rules::LANGUAGE;
use crate::rules::wit::results::{Finding, Fix};

pub const CHANGED_VALUE: &str = "terraform/changed-value";

/// A finding with no patch names the argument that takes its value, if there is one. An upgrade lands whole, so the
/// doubt holds for every directory that calls link to the finding's.
pub fn check_changed_values<'f>(
    model: &Model,
    findings: impl Iterator<Item = (&'f str, &'f Finding)>,
    units: &mut [EditSet],
) {
    if !model.facts.targets.contains_key(LANGUAGE) {
        return;
    }
    let mut groups = HashMap::new();
    for (directory, finding) in findings {
        if finding.rule != CHANGED_VALUE || !matches!(finding.fix, Fix::Manual(_)) {
            continue;
        }
        let Some(taker) = finding.related.first() else {
            continue;
        };
        let note = format!(
            "A value that changes with this upgrade reaches an argument in {}, so the plan may update or replace \
             an object. Take the step that `{CHANGED_VALUE}` gives there first.",
            taker.location.path
        );
        let linked = groups
            .entry(directory)
            .or_insert_with(|| model.legacy_group(directory));
        for unit in units.iter_mut() {
            let is_part =
                unit.rule.split('/').next() == Some(LANGUAGE) && unit.safety != Safety::State;
            if is_part
                && unit
                    .directories
                    .iter()
                    .any(|path| linked.contains(path.as_str()))
            {
                unit.mark_unsafe(&note);
            }
        }
    }
}
