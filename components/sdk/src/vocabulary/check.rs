//! Runs a table over one directory: references first, then each block, one entry after the other.

use std::collections::BTreeMap;

use super::describe::{OLD_CONSTRAINT, OLD_REFERENCE};
use super::draft::{Change, Draft};
use super::entry::{Entry, Index, Operation, Release, Safety, Severity, names};
use super::message;
use super::module::{Module, address_of, target_of};
use super::overrides::is_override;
use super::prospect::{Prospect, prospect};
use super::references::{Effect, Reading};
use super::rewrite::{Refusal, Rewrite};
use super::table::Table;
use super::timing::{Timing, Verdict};
use super::uses::Use;
use super::values::Truth;
use crate::{Block, Directory, Edit, Finding, Fix, Location, Outcome, Patch};

struct Check<'a> {
    module: &'a Module<'a>,
    timing: Timing<'a>,
    /// A finding's place here is its cause in a draft. Each has the release that its patch needs.
    findings: Vec<(Finding, Option<Release>)>,
    /// Changes of meaning that no safe patch covers. They are no longer reported once the bump is in.
    cautions: Vec<String>,
}

/// A block, its entries, and the changes to the references that it holds.
struct Subject<'a> {
    block: &'a Block,
    entries: &'a [Entry],
    draft: Draft,
    seeds: Vec<Change>,
}

impl Table {
    /// Reads only the entries of the types that the directory uses.
    pub fn check(&self, directory: &Directory, outcome: &mut Outcome) {
        let table = self.contents();
        let module = &Module::new(directory, &table.head);
        let mut entries = BTreeMap::new();
        for target in module.blocks.iter().map(target_of) {
            entries
                .entry(target)
                .or_insert_with_key(|target| table.entries_of(target));
        }
        let subject = |block| {
            let entries =
                Some(&entries[&target_of(block)]).filter(|entries| !entries.is_empty())?;
            Some(Subject {
                block,
                entries,
                draft: module.draft(block),
                seeds: Vec::new(),
            })
        };
        let mut subjects: Vec<Subject> = module
            .blocks
            .iter()
            .chain(&module.overrides)
            .filter_map(subject)
            .collect();
        let unfinished = subjects.iter().flat_map(Subject::unfinished).collect();
        let timing = Timing {
            name: table.head.provider_name(),
            provider: &module.provider,
            unfinished,
        };
        let mut check = Check {
            module,
            timing,
            findings: Vec::new(),
            cautions: Vec::new(),
        };
        for index in 0..subjects.len() {
            let Subject { block, entries, .. } = subjects[index];
            if block.kind != "provider"
                && !is_override(&block.path)
                && entries.iter().any(Entry::concerns_references)
            {
                module
                    .uses_of(block)
                    .iter()
                    .for_each(|used| check.reference(block, entries, used, &mut subjects));
            }
        }
        subjects
            .into_iter()
            .for_each(|subject| check.block(subject));
        outcome.findings.extend(check.finish());
        outcome.findings.extend(module.pending_steps(&table));
        outcome.import_notes.extend(module.import_notes(&table));
    }
}

impl Subject<'_> {
    /// The majors that would refuse the block as it is.
    fn unfinished(&self) -> Vec<u32> {
        let tree = self.draft.tree();
        let is_written = |entry: &&Entry| {
            let written = tree.at(&names(&entry.path));
            match &entry.operation {
                Operation::Reshape { to, .. } if *to == entry.path => {
                    written.iter().any(|item| item.is_block)
                }
                Operation::Move { to, .. } if to.contains(&entry.path) => false,
                Operation::Ensure { .. } | Operation::Decode | Operation::Reference { .. } => false,
                _ => entry.when.is_empty() && !written.is_empty(),
            }
        };
        self.entries
            .iter()
            .filter(is_written)
            .filter_map(|entry| Some(entry.removed?.0))
            .collect()
    }
}

impl Check<'_> {
    fn reference(
        &mut self,
        block: &Block,
        entries: &[Entry],
        used: &Use,
        subjects: &mut [Subject],
    ) {
        let text = self.module.text(&used.path);
        let at = || Location::new(&used.path, used.start..used.tail.end);
        let mut reading = Reading::of(used, &text);
        let mut causes = Vec::new();
        for entry in entries {
            let (verdict, new) = match reading.after(entry) {
                Effect::Untouched => continue,
                Effect::Rewritten(new) => (self.timing.judge(entry), Some(new)),
                Effect::Altered(_) if self.module.is_new(used) => continue,
                Effect::Altered(new) => (
                    entry
                        .release()
                        .and_then(|it| self.timing.judge_change(it, Severity::Warning)),
                    new,
                ),
                Effect::Broken => (self.timing.judge(entry), None),
            };
            let Some(mut verdict) = verdict.filter(|_| self.module.is_consumer(entry, used)) else {
                continue;
            };
            let draft = self.module.draft(block);
            let truth = match entry.operation {
                Operation::Reference { .. } => {
                    self.truth_for_readers(block, &draft, entries, entry)
                }
                _ => Truth::Yes,
            };
            if truth == Truth::No {
                continue;
            }
            if matches!(
                entry.operation,
                Operation::Reference {
                    index: Index::Unordered,
                    ..
                }
            ) && !self
                .module
                .has_one_item(&draft.text(), &draft.tree(), &entry.path)
            {
                let address = address_of(block);
                verdict.doubt = Some(format!(
                    "If `{}` of `{address}` has several items, an index may now pick another.",
                    entry.path
                ));
            }
            if used.is_mixed {
                let expression = &text[used.start..used.tail.end];
                verdict.doubt = Some(format!(
                    "`{expression}` may read other values too. Check that they take this change."
                ));
            }
            if new.is_none() && entry.may_harm && verdict.severity > Severity::Note {
                self.doubt_the_bump(entry, block, at(), "");
                break;
            }
            if let Some(indirect) = &used.indirect {
                let step = message::indirect(indirect, &used.path, new.map(|new| new.written()));
                self.report(
                    OLD_REFERENCE,
                    entry,
                    block,
                    at(),
                    &verdict,
                    Fix::Manual(step),
                );
                break;
            }
            let Some(new) = new.filter(|_| truth == Truth::Yes) else {
                let step = match (&entry.operation, &entry.step) {
                    (Operation::Move { to, .. }, _) => {
                        format!("Work the value out from `{}` by hand.", to[0])
                    }
                    (Operation::Flag | Operation::Reference { .. }, Some(step)) => step.clone(),
                    _ => "Read the value from somewhere else, or take this use out.".to_owned(),
                };
                self.report(
                    OLD_REFERENCE,
                    entry,
                    block,
                    at(),
                    &verdict,
                    Fix::Manual(step),
                );
                break;
            };
            let edits = new
                .changes(used, &text, &[])
                .iter()
                .map(|change| change.edit(&used.path))
                .collect();
            let cause = self.report(
                OLD_REFERENCE,
                entry,
                block,
                at(),
                &verdict,
                Patch::new(edits).into(),
            );
            if verdict.doubt.is_some() && self.timing.allows(entry.floor()) {
                // Its edits hold theirs, so they cannot land apart.
                let fix = self.findings[cause].0.fix.clone();
                causes
                    .drain(..)
                    .for_each(|earlier: usize| self.findings[earlier].0.fix = fix.clone());
            }
            if !self.is_ready(entry, &verdict) {
                break;
            }
            reading = new;
            causes.push(cause);
        }
        let changes = if causes.is_empty() {
            return;
        } else {
            reading.changes(used, &text, &causes)
        };
        let holds = |it: &&mut Subject| {
            it.block.path == used.path && it.block.span.range().contains(&used.start)
        };
        match subjects
            .iter_mut()
            .find(holds)
            .filter(|_| !used.path.ends_with(".json"))
        {
            Some(holder) => holder.seeds.extend(changes),
            None => {
                let edits: Vec<Edit> = changes
                    .iter()
                    .map(|change| change.edit(&used.path))
                    .collect();
                causes
                    .iter()
                    .for_each(|cause| self.give(*cause, edits.clone(), &causes));
            }
        }
    }

    /// Whether the conditions of a `reference` hold in the block that is read. Where another entry is to end them but
    /// has no patch, a change to the readers could be made twice, so that counts as unknown.
    fn truth_for_readers(
        &self,
        block: &Block,
        draft: &Draft,
        entries: &[Entry],
        entry: &Entry,
    ) -> Truth {
        let is_stuck = |other: &Entry| {
            entry.when.iter().any(|it| it.path == other.path)
                && Rewrite::new(self.module, block, entries, draft.clone())
                    .apply(other)
                    .is_err()
        };
        let truth = self.module.holds(&entry.when, &draft.text(), &draft.tree());
        if truth == Truth::Yes && entries.iter().any(is_stuck) {
            Truth::Unknown
        } else {
            truth
        }
    }

    fn block(
        &mut self,
        Subject {
            block,
            entries,
            mut draft,
            seeds,
        }: Subject,
    ) {
        let mut ready: Vec<usize> = seeds
            .iter()
            .flat_map(|change| change.causes.clone())
            .collect();
        let mut declarations = BTreeMap::new();
        draft.seed(seeds);
        // What an entry has reported but not changed, later ones leave alone.
        let mut claimed: Vec<&str> = Vec::new();
        for entry in entries {
            let is_claimed = claimed.iter().any(|path| {
                let (ours, theirs) = (names(&entry.path), names(path));
                ours.starts_with(&theirs)
                    || (theirs.starts_with(&ours) && matches!(entry.operation, Operation::Flag))
            });
            let Some(mut verdict) = self
                .timing
                .judge(entry)
                .filter(|_| !is_claimed || entry.path.is_empty())
            else {
                continue;
            };
            if entry.changed.is_some()
                && self.module.is_installed()
                && self.module.has_no_instance(block)
            {
                continue;
            }
            draft.cause = self.findings.len();
            let mut rewrite = Rewrite::new(self.module, block, entries, draft.clone());
            let result = rewrite.apply(entry);
            let Some(at) = rewrite.found else { continue };
            let (is_json, is_patched) = (block.path.ends_with(".json"), result.is_ok());
            let at = if is_json { block.at(block.header) } else { at };
            match prospect(
                self.module,
                entry,
                &verdict,
                is_patched,
                rewrite.is_uncertain,
            ) {
                Prospect::Known => {}
                Prospect::Past => continue,
                Prospect::Possible => {
                    let misfit = if let Err(Refusal::Misfit(misfit)) = &result {
                        misfit
                    } else {
                        ""
                    };
                    self.doubt_the_bump(entry, block, at, misfit);
                    continue;
                }
            }
            verdict.doubt = verdict.doubt.or(rewrite.doubt);
            let fix = match result {
                Err(Refusal::Misfit(misfit)) => Fix::Manual(message::step(entry, &misfit)),
                Err(Refusal::Blocked(reason)) => Fix::Blocked(reason),
                Ok(()) if is_json => {
                    Fix::Blocked("regraft does not edit JSON. Write this block as HCL.".to_owned())
                }
                Ok(()) => Patch::new(Vec::new()).into(),
            };
            let cause = self.report(entry.rule(), entry, block, at, &verdict, fix);
            if is_patched && rewrite.intents.is_empty() && self.is_ready(entry, &verdict) {
                draft = rewrite.draft;
                ready.push(cause);
                declarations.insert(cause, rewrite.declarations);
            } else {
                let (edits, causes) = rewrite.draft.edits_of(cause);
                self.give(
                    cause,
                    [edits, rewrite.declarations, rewrite.intents].concat(),
                    &causes,
                );
                self.findings
                    .extend(rewrite.hold.filter(|_| is_patched).map(|hold| (hold, None)));
                claimed.extend(entry.claims().filter(|path| !path.is_empty()));
            }
        }
        for cause in ready {
            let (mut edits, causes) = draft.edits_of(cause);
            edits.extend(
                causes
                    .iter()
                    .filter_map(|cause| declarations.get(cause))
                    .flatten()
                    .cloned(),
            );
            self.give(cause, edits, &causes);
        }
    }

    /// Under `--to` the finding's patch is the bump alone, and unsafe. The host then makes the whole upgrade unsafe.
    fn doubt_the_bump(&mut self, entry: &Entry, block: &Block, at: Location, misfit: &str) {
        let (message, address) = (
            message::of(entry, self.timing.name, &target_of(block)),
            address_of(block),
        );
        let step = match self.module.is_installed() {
            true => {
                "It lies in a remote module, which regraft does not edit. Check it in the plan."
                    .to_owned()
            }
            false => message::step(entry, misfit),
        };
        let target = self
            .module
            .provider
            .target
            .map(|it| Release(it.major, it.minor, it.patch));
        let fix = match target {
            Some(_) => Patch::new(Vec::new())
                .safety(crate::Safety::Unsafe)
                .note(format!("`{address}`: {message}. {step}"))
                .into(),
            None => Fix::Manual(step),
        };
        let rule = format!("{}/{}", self.module.head.name, entry.rule());
        self.findings.push((
            Finding::new(&rule, crate::Severity::Warning, at, message, fix).about(address),
            target,
        ));
    }

    /// Whether `fix` will apply it, so that later entries can build on it.
    fn is_ready(&self, entry: &Entry, verdict: &Verdict) -> bool {
        entry.safety != Safety::Unsafe
            && verdict.doubt.is_none()
            && self.timing.allows(entry.floor())
    }

    fn report(
        &mut self,
        rule: &str,
        entry: &Entry,
        block: &Block,
        at: Location,
        verdict: &Verdict,
        mut fix: Fix,
    ) -> usize {
        let message = message::of(entry, self.timing.name, &target_of(block));
        let address = address_of(block);
        let is_safe = matches!(fix, Fix::Patch(_))
            && entry.safety != Safety::Unsafe
            && verdict.doubt.is_none();
        if let Fix::Patch(patch) = &mut fix {
            patch.safety = if is_safe {
                entry.safety
            } else {
                Safety::Unsafe
            }
            .into();
            patch.notes.extend(verdict.doubt.clone());
            let advice = entry
                .step
                .as_ref()
                .filter(|_| entry.safety == Safety::Unsafe);
            patch
                .notes
                .extend(advice.map(|step| format!("`{address}`: {step}")));
        }
        if entry.changed.is_some() && verdict.severity > Severity::Note && !is_safe {
            self.cautions
                .push(format!("Check `{address}` in the plan. {message}."));
        }
        let rule = format!("{}/{rule}", self.module.head.name);
        self.findings.push((
            Finding::new(&rule, verdict.severity.into(), at, message, fix).about(address),
            entry.floor(),
        ));
        self.findings.len() - 1
    }

    /// Gives a finding its edits, which are also those of `causes`.
    fn give(&mut self, cause: usize, edits: Vec<Edit>, causes: &[usize]) {
        let floor = causes
            .iter()
            .filter_map(|cause| self.findings[*cause].1)
            .max();
        let (finding, own) = &mut self.findings[cause];
        if let Fix::Patch(patch) = &mut finding.fix {
            (patch.edits, *own) = (edits, floor);
        }
    }

    fn finish(mut self) -> impl Iterator<Item = Finding> {
        let (head, provider) = (self.module.head, &self.module.provider);
        if let Some((target, at)) = provider
            .target
            .zip(provider.behind_target.clone())
            .filter(|_| head.versioned)
        {
            let patch = Patch::new(Vec::new()).safety(crate::Safety::Safe);
            let mut patch = patch.note(format!(
                "Run `init -upgrade` to get {} {}.",
                self.timing.name, target.major
            ));
            let advice = head
                .advice
                .iter()
                .filter(|(major, _)| *major <= target.major);
            patch.notes.extend(advice.map(|(_, text)| text.clone()));
            let (severity, fix) = match self.timing.gap(&head.majors) {
                Some(step) => (crate::Severity::Error, Fix::Manual(step)),
                None => (crate::Severity::Warning, patch.into()),
            };
            let (rule, message) = (
                format!("{}/{OLD_CONSTRAINT}", head.name),
                format!("This constraint is behind provider {target}"),
            );
            let finding = Finding::new(&rule, severity, at, message, fix).about(&head.provider);
            self.findings.insert(
                0,
                (
                    finding,
                    Some(Release(target.major, target.minor, target.patch)),
                ),
            );
        }
        self.findings.into_iter().map(move |(mut finding, floor)| {
            if let Fix::Patch(patch) = &mut finding.fix {
                patch.edits.extend(
                    floor.map(|floor| Edit::require_provider(&head.provider, floor.version())),
                );
                if patch.safety != crate::Safety::Unsafe {
                    patch.notes.append(&mut self.cautions);
                }
            }
            finding
        })
    }
}

impl Entry {
    fn claims(&self) -> impl Iterator<Item = &str> {
        let others = match &self.operation {
            Operation::Move { to, also_drop, .. } => [&to[..], &also_drop[..]],
            _ => [&[][..]; 2],
        };
        others
            .into_iter()
            .flatten()
            .chain([&self.path])
            .map(String::as_str)
    }
}
