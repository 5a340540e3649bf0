//! Compares what the rules find before and after a patch, for the guard.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::edit_set::NewTypes;
use super::{EditSet, Objection};
use crate::model::{Address, Model};
use crate::rules::wit::results::{Finding, Severity};
use crate::rules::{ComponentFinding, Crash, Results, Run};
use crate::trust::Trust;

/// The one rule that always takes part in the guard.
pub const LOST_STATE: &str = "terraform/lost-state";

/// The rules on the present code and on the patched code.
pub(super) struct Comparison<'a> {
    original: &'a Run,
    patched: &'a Run,
    /// By root, the addresses whose state the edit sets deliberately leave behind.
    uncovered: HashMap<&'a str, HashSet<String>>,
    new_types: NewTypes<'a>,
}

/// What stays the same about a finding through a patch.
#[derive(PartialEq, Eq, Hash)]
struct FindingKey {
    rule: String,
    /// The address after any retype, or the file if the finding has no address.
    subject: String,
}

impl<'a> Comparison<'a> {
    pub(super) fn new(original: &'a Run, patched: &'a Run, edit_sets: &[&'a EditSet]) -> Self {
        let mut uncovered: HashMap<&str, HashSet<String>> = HashMap::new();
        for edit_set in edit_sets {
            for resource in &edit_set.uncovered {
                let in_root = uncovered.entry(&resource.root).or_default();
                in_root.insert(resource.address.keyless());
            }
        }

        Self {
            original,
            patched,
            uncovered,
            new_types: NewTypes::collect(edit_sets),
        }
    }

    /// Returns the first way in which the patch makes a directory worse.
    pub(super) fn find_regression(&self, directory: &str) -> Option<Objection> {
        Some(Objection {
            harm: self.find_harm(directory)?,
            directory: directory.to_owned(),
        })
    }

    fn find_harm(&self, directory: &str) -> Option<String> {
        let destroyed_after = destroyed_addresses(&self.patched.view.model, directory);
        let destroyed_before = destroyed_addresses(&self.original.view.model, directory);
        if let Some(address) = destroyed_after.difference(&destroyed_before).next() {
            return Some(format!(
                "it adds a `removed` block that destroys `{address}`"
            ));
        }

        let before = self.original.results(directory);
        let after = self.patched.results(directory);
        if let Some(crash) = self.find_crash(&before, &after) {
            return Some(crash);
        }

        let finding = self.find_harmful_finding(directory, &before, &after)?;
        Some(format!(
            "{} would report: {}",
            finding.rule, finding.message
        ))
    }

    /// Describes a crash on the patched code. A third party's counts only if it is new.
    fn find_crash(&self, before: &Results, after: &Results) -> Option<String> {
        for Crash {
            component: id,
            cause,
        } in &after.crashes
        {
            let component = &self.original.view.catalog[*id];
            let crashed_before = before.crashes.iter().any(|crash| crash.component == *id);

            if component.trust == Trust::BuiltIn || !crashed_before {
                let name = &component.description.name;
                return Some(format!("`{name}` crashed on the result: {cause}"));
            }
        }
        None
    }

    /// Finds a state that the patch loses, or an error that was not there before.
    fn find_harmful_finding<'r>(
        &self,
        directory: &str,
        before: &Results,
        after: &'r Results,
    ) -> Option<&'r Finding> {
        // What an unreadable file declares is unknown. So the errors that appear once it is
        // mended are not new.
        let original = self.original.view.model.get(directory);
        let was_unreadable = original.is_some_and(|code| code.module.first_error().is_some());
        let mut old_errors = self.count_errors(directory, before);

        for ComponentFinding { finding, .. } in &after.findings {
            if finding.rule == LOST_STATE {
                let address = finding.address.as_deref().unwrap_or_default();
                let uncovered = self.uncovered.get(directory);
                if uncovered.is_some_and(|addresses| addresses.contains(address)) {
                    continue;
                }
                return Some(finding);
            }

            if finding.severity != Severity::Error || was_unreadable {
                continue;
            }

            // Each old error excuses one error of the patched code.
            match old_errors.get_mut(&self.finding_key(directory, finding)) {
                Some(count) if *count > 0 => *count -= 1,
                _ => return Some(finding),
            }
        }
        None
    }

    fn count_errors(&self, directory: &str, results: &Results) -> HashMap<FindingKey, usize> {
        let mut counts = HashMap::new();
        for ComponentFinding { finding, .. } in &results.findings {
            if finding.severity == Severity::Error {
                let key = self.finding_key(directory, finding);
                *counts.entry(key).or_default() += 1;
            }
        }
        counts
    }

    fn finding_key(&self, directory: &str, finding: &Finding) -> FindingKey {
        let subject = match &finding.address {
            Some(address) => self.address_after_patch(directory, address),
            None => finding.location.path.clone(),
        };

        FindingKey {
            rule: finding.rule.clone(),
            subject,
        }
    }

    fn address_after_patch(&self, directory: &str, address: &str) -> String {
        if let Some(new_type) = self.new_types.get(directory, address)
            && let Some(parsed) = Address::parse(address)
        {
            return parsed.with_type(new_type).keyless();
        }
        address.to_owned()
    }
}

/// Returns the addresses that the `removed` blocks of a directory destroy.
fn destroyed_addresses(model: &Model, directory: &str) -> BTreeSet<String> {
    let Some(directory) = model.get(directory) else {
        return BTreeSet::new();
    };

    let mut addresses = BTreeSet::new();
    for removed in &directory.module.refactoring().removals {
        if removed.destroy != Some(false) {
            addresses.insert(removed.from.keyless());
        }
    }
    addresses
}
