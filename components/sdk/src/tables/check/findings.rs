//! Collects the findings of one table check, and completes their patches.
//!
//! Findings are added before their edits are known, because a later entry may change the same text.
//! The `reads` and `blocks` passes refer to each finding by index, and attach its edits afterwards.
//! A *bump* is the patch that raises the provider's version constraint.

use crate::tables::context::{Context, address_of, target_of};
use crate::tables::describe::{OLD_CONSTRAINT, rule_of};
use crate::tables::entry::{Entry, Release, Safety, Severity};
use crate::tables::message;
use crate::tables::timing::{Timing, Verdict};
use crate::{Block, Edit, Finding, Fix, Location, Patch};

/// The findings reported so far for one directory.
pub struct Findings<'a> {
    pub context: &'a Context<'a>,
    pub timing: Timing<'a>,
    /// The findings in order of creation. Drafts refer to them by index.
    list: Vec<PendingFinding>,
    /// Notes about behavior changes that have no safe patch. Their findings disappear after the
    /// bump, so the notes of the bump must mention them.
    cautions: Vec<String>,
}

/// A finding whose patch may still be modified.
struct PendingFinding {
    finding: Finding,
    /// The oldest provider release that accepts the patched code.
    minimum: Option<Release>,
}

/// A match of an entry: the block that it concerns, and the location to report. The location is
/// either in the block or at an expression that reads it.
pub struct Occurrence<'a> {
    pub entry: &'a Entry,
    pub block: &'a Block,
    pub location: Location,
}

impl<'a> Findings<'a> {
    pub fn new(context: &'a Context<'a>, timing: Timing<'a>) -> Self {
        Self {
            context,
            timing,
            list: Vec::new(),
            cautions: Vec::new(),
        }
    }

    /// Returns the index that the next finding will get.
    pub fn next_index(&self) -> usize {
        self.list.len()
    }

    /// Returns whether `regraft fix` will apply an entry's patch, so that later entries can rely on
    /// it.
    pub fn will_be_applied(&self, entry: &Entry, verdict: &Verdict) -> bool {
        is_safe(entry, verdict) && self.timing.allows_minimum(entry.minimum_release())
    }

    /// Adds a finding for `occurrence`, sets its patch's safety and notes, and returns its index.
    pub fn report(
        &mut self,
        rule: &str,
        occurrence: &Occurrence,
        verdict: &Verdict,
        mut fix: Fix,
    ) -> usize {
        let entry = occurrence.entry;
        let address = address_of(occurrence.block);
        let mut has_safe_patch = false;
        if let Fix::Patch(patch) = &mut fix {
            has_safe_patch = is_safe(entry, verdict);
            patch.safety = if has_safe_patch {
                entry.safety
            } else {
                Safety::Unsafe
            }
            .into();
            if let Some(concern) = &verdict.concern {
                patch.notes.push(concern.clone());
            }
            if let (Safety::Unsafe, Some(step)) = (entry.safety, &entry.step) {
                patch.notes.push(format!("`{address}`: {step}"));
            }
        }

        if entry.changed.is_some() && verdict.severity > Severity::Note && !has_safe_patch {
            let message = self.message(occurrence);
            self.cautions
                .push(format!("Check `{address}` in the plan. {message}."));
        }
        let finding = self.new_finding(rule, occurrence, verdict.severity, fix);
        self.add(finding, entry.minimum_release())
    }

    /// Warns that the bump may cause harm that no patch prevents. `cause` explains why there is no
    /// patch.
    ///
    /// With `--to`, the finding gets an unsafe patch that only raises the constraint. The host then
    /// treats the whole upgrade as unsafe.
    pub fn report_risk(&mut self, occurrence: &Occurrence, cause: &str) {
        let step = if self.context.is_installed() {
            "It lies in a remote module, which regraft does not edit. Check it in the plan."
                .to_owned()
        } else {
            message::manual_step(occurrence.entry, cause)
        };

        let target = self.context.provider.target.map(Release::from);
        let fix = if target.is_some() {
            let note = format!(
                "`{}`: {}. {step}",
                address_of(occurrence.block),
                self.message(occurrence)
            );
            Patch::new(Vec::new())
                .safety(crate::Safety::Unsafe)
                .note(note)
                .into()
        } else {
            Fix::Manual(step)
        };
        let finding = self.new_finding(
            rule_of(occurrence.entry),
            occurrence,
            Severity::Warning,
            fix,
        );
        self.add(finding, target);
    }

    /// Adds a finding whose patch needs the provider release `minimum`, and returns its index.
    pub fn add(&mut self, finding: Finding, minimum: Option<Release>) -> usize {
        self.list.push(PendingFinding { finding, minimum });
        self.list.len() - 1
    }

    /// Sets the edits of the finding at `index`.
    ///
    /// The edits are shared with `linked_findings`, so the patch requires the highest provider
    /// release that any of them requires.
    pub fn set_edits(&mut self, index: usize, edits: Vec<Edit>, linked_findings: &[usize]) {
        let minimum = linked_findings
            .iter()
            .filter_map(|other| self.list[*other].minimum)
            .max();
        let pending = &mut self.list[index];
        if let Fix::Patch(patch) = &mut pending.finding.fix {
            patch.edits = edits;
            pending.minimum = minimum;
        }
    }

    /// Replaces the fix of finding `to` with that of finding `from`, whose edits include its own.
    pub fn copy_fix(&mut self, from: usize, to: usize) {
        self.list[to].finding.fix = self.list[from].finding.fix.clone();
    }

    /// Returns the completed findings.
    ///
    /// Adds the finding for an outdated version constraint, and makes each patch raise the
    /// constraint to the release that it needs.
    pub fn finish(mut self) -> Vec<Finding> {
        if let Some(constraint) = self.old_constraint() {
            self.list.insert(0, constraint);
        }

        let provider = &self.context.head.provider;
        let mut findings = Vec::new();
        for PendingFinding {
            mut finding,
            minimum,
        } in self.list
        {
            if let Fix::Patch(patch) = &mut finding.fix {
                if let Some(minimum) = minimum {
                    patch
                        .edits
                        .push(Edit::require_provider(provider, minimum.version()));
                }
                // `append` empties the cautions, so only the first patch that is not unsafe gets
                // them. That is the bump if there is one, since it was inserted at the front.
                if patch.safety != crate::Safety::Unsafe {
                    patch.notes.append(&mut self.cautions);
                }
            }
            findings.push(finding);
        }
        findings
    }

    /// Builds the finding for a version constraint that is older than the `--to` target, if any.
    fn old_constraint(&self) -> Option<PendingFinding> {
        let head = self.context.head;
        let target = self.context.provider.target?;
        let location = self.context.provider.behind_target.clone()?;
        if !head.is_versioned {
            return None;
        }

        let (severity, fix) = match self.timing.uncovered_major(&head.steps) {
            Some(step) => (crate::Severity::Error, Fix::Manual(step)),
            None => (crate::Severity::Warning, self.bump(target).into()),
        };
        let message = format!("This constraint is behind provider {target}");
        let finding = Finding::new(
            &head.rule_id(OLD_CONSTRAINT),
            severity,
            location,
            message,
            fix,
        );
        Some(PendingFinding {
            finding: finding.about(&head.provider),
            minimum: Some(target.into()),
        })
    }

    /// Builds the bump's patch, with the table's upgrade advice. [`Self::finish`] adds its edit.
    fn bump(&self, target: crate::Version) -> Patch {
        // Before 1.0, minor releases are the breaking ones, so include the minor in the name.
        let release = match target.major {
            0 => format!("0.{}", target.minor),
            major => major.to_string(),
        };
        let mut patch = Patch::new(Vec::new())
            .safety(crate::Safety::Safe)
            .note(format!(
                "Run `init -upgrade` to get {} {release}.",
                self.timing.name
            ));

        for advice in &self.context.head.advice {
            if advice.major <= target.major {
                patch.notes.push(advice.text.clone());
            }
        }
        patch
    }

    fn new_finding(
        &self,
        rule: &str,
        occurrence: &Occurrence,
        severity: Severity,
        fix: Fix,
    ) -> Finding {
        let rule = self.context.head.rule_id(rule);
        let location = occurrence.location.clone();
        let finding = Finding::new(
            &rule,
            severity.into(),
            location,
            self.message(occurrence),
            fix,
        );
        finding.about(address_of(occurrence.block))
    }

    fn message(&self, occurrence: &Occurrence) -> String {
        message::finding(
            occurrence.entry,
            self.timing.name,
            &target_of(occurrence.block),
        )
    }
}

/// Returns whether an entry's patch can be applied without review.
fn is_safe(entry: &Entry, verdict: &Verdict) -> bool {
    entry.safety != Safety::Unsafe && verdict.concern.is_none()
}
