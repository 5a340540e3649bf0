//! The findings of one check, whose patches get their edits once all entries have had their turn.

use crate::tables::context::{Context, address_of, target_of};
use crate::tables::describe::{OLD_CONSTRAINT, rule_of};
use crate::tables::entry::{Entry, Release, Safety, Severity};
use crate::tables::message;
use crate::tables::timing::{Timing, Verdict};
use crate::{Block, Edit, Finding, Fix, Location, Patch};

pub struct Findings<'a> {
    pub context: &'a Context<'a>,
    pub timing: Timing<'a>,
    /// A draft names a finding by its index here.
    list: Vec<OpenFinding>,
    /// Changes of meaning that no safe patch covers. They are not reported once the bump is in, so
    /// the bump's notes must name them.
    cautions: Vec<String>,
}

struct OpenFinding {
    finding: Finding,
    /// The release that its patch needs.
    minimum: Option<Release>,
}

/// An entry, and the place in or about a block at which it applies.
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

    /// Tells whether `fix` will apply an entry's patch, so that later entries can build on it.
    pub fn will_be_applied(&self, entry: &Entry, verdict: &Verdict) -> bool {
        is_safe(entry, verdict) && self.timing.allows_minimum(entry.minimum_release())
    }

    /// Adds a finding, and returns its index.
    pub fn report(
        &mut self,
        rule: &str,
        found: &Occurrence,
        verdict: &Verdict,
        mut fix: Fix,
    ) -> usize {
        let entry = found.entry;
        let address = address_of(found.block);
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
            let message = self.message(found);
            self.cautions
                .push(format!("Check `{address}` in the plan. {message}."));
        }
        let finding = self.new_finding(rule, found, verdict.severity, fix);
        self.add(finding, entry.minimum_release())
    }

    /// Warns that the bump may do harm which no patch rules out. `cause` says why there is no patch.
    ///
    /// Under `--to` the finding's patch is the bump alone, and unsafe. The host then makes the whole
    /// upgrade unsafe.
    pub fn report_risk(&mut self, found: &Occurrence, cause: &str) {
        let step = if self.context.is_installed() {
            "It lies in a remote module, which regraft does not edit. Check it in the plan."
                .to_owned()
        } else {
            message::manual_step(found.entry, cause)
        };

        let target = self.context.provider.target.map(Release::from);
        let fix = if target.is_some() {
            let note = format!(
                "`{}`: {}. {step}",
                address_of(found.block),
                self.message(found)
            );
            Patch::new(Vec::new())
                .safety(crate::Safety::Unsafe)
                .note(note)
                .into()
        } else {
            Fix::Manual(step)
        };
        let finding = self.new_finding(rule_of(found.entry), found, Severity::Warning, fix);
        self.add(finding, target);
    }

    pub fn add(&mut self, finding: Finding, minimum: Option<Release>) -> usize {
        self.list.push(OpenFinding { finding, minimum });
        self.list.len() - 1
    }

    /// Gives a finding its edits. They are also those of `sharers`, so it needs their releases too.
    pub fn set_edits(&mut self, index: usize, edits: Vec<Edit>, sharers: &[usize]) {
        let minimum = sharers
            .iter()
            .filter_map(|other| self.list[*other].minimum)
            .max();
        let open = &mut self.list[index];
        if let Fix::Patch(patch) = &mut open.finding.fix {
            patch.edits = edits;
            open.minimum = minimum;
        }
    }

    /// Gives one finding the fix of another, whose edits hold its own.
    pub fn copy_fix(&mut self, from: usize, to: usize) {
        self.list[to].finding.fix = self.list[from].finding.fix.clone();
    }

    /// Adds the finding on the constraint, and gives each patch the release that it needs.
    pub fn finish(mut self) -> Vec<Finding> {
        if let Some(constraint) = self.old_constraint() {
            self.list.insert(0, constraint);
        }

        let provider = &self.context.head.provider;
        let mut findings = Vec::new();
        for OpenFinding {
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
                if patch.safety != crate::Safety::Unsafe {
                    patch.notes.append(&mut self.cautions);
                }
            }
            findings.push(finding);
        }
        findings
    }

    /// Reports a constraint that is behind the release which `--to` asks for.
    fn old_constraint(&self) -> Option<OpenFinding> {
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
        Some(OpenFinding {
            finding: finding.about(&head.provider),
            minimum: Some(target.into()),
        })
    }

    fn bump(&self, target: crate::Version) -> Patch {
        // Before 1.0, a minor release is what a major is afterwards.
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

    fn new_finding(&self, rule: &str, found: &Occurrence, severity: Severity, fix: Fix) -> Finding {
        let rule = self.context.head.rule_id(rule);
        let location = found.location.clone();
        let finding = Finding::new(&rule, severity.into(), location, self.message(found), fix);
        finding.about(address_of(found.block))
    }

    fn message(&self, found: &Occurrence) -> String {
        message::finding(found.entry, self.timing.name, &target_of(found.block))
    }
}

fn is_safe(entry: &Entry, verdict: &Verdict) -> bool {
    entry.safety != Safety::Unsafe && verdict.concern.is_none()
}
