//! Describes what `terraform plan` is expected to show for a root after a patch.
//!
//! The counts come from the patch itself. The analysis then adds *caveats*: reasons why the real
//! plan may show more, such as remaining errors or code that was not inspected.

use std::collections::BTreeSet;

use serde::Serialize;

use super::format_count;

/// A sentence names at most this many addresses or files, and counts the rest.
const MAX_NAMES: usize = 3;

/// The predicted plan for one root.
///
/// The counts are of blocks, since only Terraform can expand `count` and `for_each` into instances.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Plan {
    pub root: String,
    pub imports: usize,
    pub forgets: usize,
    pub moves: usize,
    /// How many resources must have their state rewritten before the plan.
    pub rewrites: usize,
    /// The harmless updates in place, each as `address (argument, ...)`.
    pub updates: Vec<String>,
    /// The addresses that the root's plan destroys or may destroy, whatever the patch does.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub may_destroy: BTreeSet<String>,
    /// The module calls, files and provider upgrades whose effect on the plan is unknown.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub not_inspected: BTreeSet<String>,
    /// How many errors the patch leaves in the root.
    pub errors: usize,
    /// The number of the upgrade's own warnings that it leaves unfixed in the root.
    pub warnings: usize,
    #[serde(skip)]
    pub is_unsafe: bool,
}

impl Plan {
    /// Adds another prediction for the same root to this one.
    pub fn add(&mut self, other: &Plan) {
        self.imports += other.imports;
        self.forgets += other.forgets;
        self.moves += other.moves;
        self.rewrites += other.rewrites;
        self.updates.extend_from_slice(&other.updates);

        // The remaining fields describe the whole root, so take their union or maximum to avoid
        // counting anything twice.
        self.may_destroy.extend(other.may_destroy.iter().cloned());
        self.not_inspected
            .extend(other.not_inspected.iter().cloned());
        self.errors = self.errors.max(other.errors);
        self.warnings = self.warnings.max(other.warnings);
        self.is_unsafe |= other.is_unsafe;
    }

    /// Formats the prediction as one sentence.
    ///
    /// The sentence describes the whole plan only if there are no caveats:
    ///
    /// ```text
    /// 1 imported, 1 forgotten; nothing created, destroyed or replaced
    /// 1 moved by the patch; but the root still has 2 errors
    /// ```
    pub fn summary(&self) -> String {
        let actions = self.actions().join(", ");
        let caveats = self.caveats().join(", and ");

        let mut sentence = if caveats.is_empty() && actions.is_empty() {
            "no changes".to_owned()
        } else if caveats.is_empty() {
            format!("{actions}; nothing created, destroyed or replaced")
        } else if actions.is_empty() {
            "no import or move from the patch".to_owned()
        } else {
            format!("{actions} by the patch")
        };

        if self.rewrites > 0 {
            let resources = format_count(self.rewrites, "resource");
            sentence += &format!(", once the state of {resources} is rewritten");
        }
        if !caveats.is_empty() {
            sentence += &format!("; but {caveats}");
        }
        sentence
    }

    /// Lists what the patch makes the plan do, as in `2 imported`.
    fn actions(&self) -> Vec<String> {
        let mut actions = Vec::new();
        for (count, action) in [
            (self.imports, "imported"),
            (self.forgets, "forgotten"),
            (self.moves, "moved"),
            (self.updates.len(), "updated in place at most"),
        ] {
            if count > 0 {
                actions.push(format!("{count} {action}"));
            }
        }
        actions
    }

    /// Lists a clause for each reason why the plan may show more than the patch's own actions.
    fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if !self.may_destroy.is_empty() {
            let addresses = format_first_names(&self.may_destroy);
            caveats.push(format!("the code may destroy {addresses}"));
        }
        if self.errors > 0 {
            let errors = format_count(self.errors, "error");
            caveats.push(format!("the root still has {errors}"));
        }
        if self.warnings > 0 {
            let warnings = format_count(self.warnings, "warning");
            caveats.push(format!("the upgrade leaves {warnings} to you"));
        }
        if !self.not_inspected.is_empty() {
            let unknown = format_first_names(&self.not_inspected);
            caveats.push(format!("the effect of {unknown} was not checked"));
        }
        if self.is_unsafe {
            caveats.push("the patch is unsafe, so read its notes".to_owned());
        }
        caveats
    }
}

/// Quotes the first few names, and counts the rest.
fn format_first_names(names: &BTreeSet<String>) -> String {
    let quoted: Vec<_> = names
        .iter()
        .take(MAX_NAMES)
        .map(|name| format!("`{name}`"))
        .collect();

    let mut text = quoted.join(", ");
    if names.len() > MAX_NAMES {
        text += &format!(" and {} more", names.len() - MAX_NAMES);
    }
    text
}
