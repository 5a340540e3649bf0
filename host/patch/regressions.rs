//! Detects regressions by comparing the rules' findings before and after a patch.
//!
//! `guard` runs this check on each directory that a patch affects. A regression is a new `removed`
//! block that destroys an object, a rule crash, a resource that loses its state, or a new error.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::edit_set::NewTypes;
use super::{EditSet, Objection};
use crate::model::{Address, Model};
use crate::rules::wit::results::{Finding, Severity};
use crate::rules::{ComponentFinding, Crash, Results, Run};
use crate::trust::Trust;

/// The id of the rule that detects lost state. The guard always runs this rule.
pub const LOST_STATE: &str = "terraform/lost-state";

/// Compares a run of the rules on the original code with a run on the patched code.
pub(super) struct RegressionCheck<'a> {
    original: &'a Run,
    patched: &'a Run,
    /// The addresses that deliberately get no state blocks, keyed by root module.
    uncovered: HashMap<&'a str, HashSet<String>>,
    new_types: NewTypes<'a>,
}

/// Identifies a finding in a way that is stable across a patch, unlike its line or message.
#[derive(PartialEq, Eq, Hash)]
struct FindingKey {
    rule: String,
    /// The address after any retype, or the file if the finding has no address.
    subject: String,
}

impl<'a> RegressionCheck<'a> {
    pub(super) fn new(original: &'a Run, patched: &'a Run, edit_sets: &[&'a EditSet]) -> Self {
        let mut uncovered: HashMap<&str, HashSet<String>> = HashMap::new();
        for edit_set in edit_sets {
            for resource in &edit_set.uncovered {
                let root_addresses = uncovered.entry(&resource.root).or_default();
                root_addresses.insert(resource.address.keyless());
            }
        }

        Self {
            original,
            patched,
            uncovered,
            new_types: NewTypes::collect(edit_sets),
        }
    }

    /// Returns the first regression that the patch causes in a directory, if any.
    pub(super) fn find_regression(&self, directory: &str) -> Option<Objection> {
        Some(Objection {
            harm: self.describe_regression(directory)?,
            directory: directory.to_owned(),
        })
    }

    fn describe_regression(&self, directory: &str) -> Option<String> {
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
        // This follows "because": "Its patch is withheld, because RULE would report: MESSAGE."
        Some(format!(
            "{} would report: {}",
            finding.rule, finding.message
        ))
    }

    /// Describes the first rule crash on the patched code. A third-party component's crash is
    /// ignored if it also crashed on the original code.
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

    /// Returns the first finding on the patched code that reports lost state or a new error.
    fn find_harmful_finding<'r>(
        &self,
        directory: &str,
        before: &Results,
        after: &'r Results,
    ) -> Option<&'r Finding> {
        // If the directory had an unreadable file, errors that appear once the file is fixed may
        // have been there all along, so they do not count as new.
        let original = self.original.view.model.get(directory);
        let was_unreadable = original.is_some_and(|code| code.module.first_error().is_some());
        let mut old_errors = self.count_errors(directory, before);

        for ComponentFinding { finding, .. } in &after.findings {
            // The patched run has the original code as its base, so any lost state is the patch's
            // doing.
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

            // Match each error against at most one old error with the same key. An unmatched error
            // is new.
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

    /// Returns `address` with its new resource type, if the patch retypes it.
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
        // Terraform destroys the object unless the block says `lifecycle { destroy = false }`.
        if removed.destroy != Some(false) {
            addresses.insert(removed.from.keyless());
        }
    }
    addresses
}
