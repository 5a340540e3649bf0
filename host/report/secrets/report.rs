//! Masks the secrets in each field of a report that can quote the repository.
//!
//! There are two levels. [`Report::masked`] masks everything, for output that people read.
//! [`Report::with_masked_prose`] leaves patches intact, for JSON that programs apply.

use super::Secrets;
use crate::report::{Finding, Plan, Report};

impl Report {
    /// Returns a copy that may be published. Its diffs are masked too, so they may not apply.
    pub fn masked(&self, secrets: &Secrets) -> Self {
        let mut report = self.with_masked_prose(secrets);

        for finding in &mut report.findings {
            if let Some(address) = &mut finding.address {
                secrets.mask_in_place(address);
            }
            for import in &mut finding.imports {
                secrets.mask_in_place(&mut import.to);
                secrets.mask_in_place(&mut import.id);
            }
        }

        for patch in &mut report.patches {
            patch.diff = secrets.mask_diff(&patch.diff, &patch.files);
            // The Base64 copy is the exact diff, and would reveal what was just masked.
            patch.diff_base64 = None;
            for plan in &mut patch.plans {
                secrets.mask_plan(plan);
            }
        }

        for verdict in &mut report.verdicts {
            for violation in &mut verdict.violations {
                secrets.mask_in_place(&mut violation.address);
            }
        }
        report
    }

    /// Returns a copy with only its messages masked. Diffs, addresses and ids are unchanged, so the
    /// patches still apply.
    pub fn with_masked_prose(&self, secrets: &Secrets) -> Self {
        let mut report = self.clone();

        for finding in &mut report.findings {
            secrets.mask_prose_of_finding(finding);
        }
        for patch in &mut report.patches {
            for note in &mut patch.notes {
                secrets.mask_in_place(note);
            }
        }
        for verdict in &mut report.verdicts {
            for violation in &mut verdict.violations {
                secrets.mask_in_place(&mut violation.message);
            }
        }

        for silenced in &mut report.silenced {
            secrets.mask_in_place(&mut silenced.message);
        }
        for gap in &mut report.not_inspected {
            secrets.mask_in_place(&mut gap.reason);
        }
        if let Some(note) = &mut report.base_note {
            secrets.mask_in_place(note);
        }
        report
    }
}

impl Secrets {
    fn mask_prose_of_finding(&self, finding: &mut Finding) {
        self.mask_in_place(&mut finding.message);
        if let Some(reason) = &mut finding.fix.reason {
            self.mask_in_place(reason);
        }
        for related in &mut finding.related {
            self.mask_in_place(&mut related.message);
        }
        for import in &mut finding.imports {
            self.mask_in_place(&mut import.origin);
        }
    }

    fn mask_plan(&self, plan: &mut Plan) {
        for update in &mut plan.updates {
            self.mask_in_place(update);
        }
        for names in [&mut plan.may_destroy, &mut plan.not_inspected] {
            *names = names.iter().map(|name| self.mask(name)).collect();
        }
    }

    fn mask_in_place(&self, text: &mut String) {
        *text = self.mask(text);
    }
}
