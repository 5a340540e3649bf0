//! Defines the result of checking a real Terraform plan that the user supplied.
//!
//! A plan is *sound* if it has no violations, meaning no changes that a migration must not make.
//! Unlike a patch's predicted plan, a verdict is based on Terraform's own output.

use serde::Serialize;

use super::format_count;

/// The result of checking one plan. The counts are of resource instances.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Verdict {
    /// The plan's file, as the user named it.
    pub plan: String,
    pub violations: Vec<Violation>,
    /// Whether the plan covers only part of the code, as with `-target`.
    pub partial: bool,
    pub imports: usize,
    pub forgets: usize,
    pub moves: usize,
    pub updates: usize,
    /// The number of changes that `--allow` permits.
    pub allowed: usize,
}

/// A change in a plan that a migration must not make.
#[derive(Clone, Debug, Serialize)]
pub struct Violation {
    pub address: String,
    /// The rest of a sentence that starts with the address.
    pub message: String,
}

impl Verdict {
    /// Formats the verdict as one sentence.
    pub fn summary(&self) -> String {
        if !self.has_passed() {
            let violations = format_count(self.violations.len(), "violation");
            return format!("the plan is not sound, with {violations}");
        }

        let counts = format!(
            "{} imported, {} forgotten, {} moved, {} updated as expected, {} allowed",
            self.imports, self.forgets, self.moves, self.updates, self.allowed
        );
        if self.partial {
            return format!(
                "the plan is sound as far as it goes, but leaves out part of the code; judge a \
                 full one too ({counts})"
            );
        }
        if self.imports + self.forgets + self.moves + self.updates + self.allowed == 0 {
            return "the plan is sound, and shows no migration".to_owned();
        }
        format!("the plan is sound ({counts})")
    }

    pub(super) fn has_passed(&self) -> bool {
        self.violations.is_empty()
    }
}
