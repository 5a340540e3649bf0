//! From what the rules returned to the report's findings and patches.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::mentions::Mentions;
use super::{Analysis, options, silence};
use crate::model::{Address, Model, Place};
use crate::patch::{self, Blocked, Change, Details, Proposal};
use crate::report::{self, FixStatus, Report, Severity};
use crate::sandbox::Run;
use crate::sandbox::wit::catalog::Risk;
use crate::sandbox::wit::results::{self, Edit, Fix};

/// A finding that is selected and not silenced.
pub struct Found {
    pub directory: String,
    pub component: usize,
    pub finding: results::Finding,
    pub fingerprint: String,
    pub blocked: Option<Blocked>,
    pub details: Details,
}

impl Found {
    pub fn severity(&self) -> Severity {
        match self.finding.severity {
            results::Severity::Note => Severity::Note,
            results::Severity::Warning => Severity::Warning,
            results::Severity::Error => Severity::Error,
        }
    }

    fn retyped(&self) -> impl Iterator<Item = &str> {
        let edits = if let Fix::Patch(patch) = &self.finding.fix { &patch.edits[..] } else { &[] };
        edits
            .iter()
            .filter_map(|edit| if let Edit::Retype(retype) = edit { Some(retype.resource.as_str()) } else { None })
    }
}

impl Analysis {
    /// `known_as` is the directory's path in the checkout, which differs in a base that it was moved from.
    pub(super) fn found_in(&self, run: &Run, directory: &str, known_as: &str) -> Vec<Found> {
        let results = run.results(directory);
        let mut findings: Vec<_> =
            results.findings.iter().filter(|(_, finding)| self.options.selects(&finding.rule)).collect();
        findings.sort_by_key(|(_, finding)| (&finding.location.path, finding.location.span.start, &finding.rule));
        let mut repeats: HashMap<String, usize> = HashMap::new();
        let found = findings.into_iter().filter_map(|(component, finding)| {
            let Place { path, span } = Place::from(&finding.location);
            let subject = finding
                .address
                .clone()
                .unwrap_or_else(|| format!("{}\0{}", crate::workspace::path::name(&path), finding.message));
            let identity = format!("{}\0{known_as}\0{subject}", finding.rule);
            let repeat = *repeats.entry(identity.clone()).and_modify(|count| *count += 1).or_default();
            // An empty span points at no block, so the comment above a file's first one does not count for it.
            let file = run.view.model.tree.get(&path).filter(|_| span.end > 0);
            let ignored = file.map(|file| silence::ignored_ids(file, span.start)).unwrap_or_default();
            let silenced = ignored.iter().any(|id| crate::workspace::path::is_within(&finding.rule, id));
            // A finding about no resource stays in sight, unless it would bring a patch along.
            let taken = match &finding.address {
                Some(address) => self.options.takes(&run.view.model, directory, address),
                None => self.config.address.is_empty() || !matches!(finding.fix, Fix::Patch(_)),
            };
            (taken && !silenced && !self.options.excludes(&path)).then(|| Found {
                directory: known_as.to_owned(),
                component: *component,
                finding: finding.clone(),
                fingerprint: digest(&format!("{identity}\0{repeat}"), 16),
                blocked: ignored.iter().find_map(|id| self.misspelt(id)),
                details: Details::default(),
            })
        });
        found.collect()
    }

    pub(super) fn report(
        &self,
        run: &Run,
        directories: &[String],
        found: Vec<Found>,
        proposals: &[Proposal],
    ) -> Report {
        let model = &*run.view.model;
        let patches: Vec<_> = proposals.par_iter().map(|proposal| patch_of(model, proposal)).collect();
        let mut patch_ids = HashMap::new();
        for (proposal, patch) in proposals.iter().zip(&patches) {
            patch_ids.extend(proposal.units.iter().flat_map(|unit| &unit.findings).map(|index| (*index, &patch.id)));
        }
        let in_base = self.in_base(model, directories);
        let known: HashMap<&str, Severity> =
            in_base.iter().map(|it| (it.fingerprint.as_str(), it.severity())).collect();
        let mentions = Mentions::search(model, found.iter().flat_map(Found::retyped).collect());
        let finish = |(index, it): (usize, &Found)| {
            let new = known.get(it.fingerprint.as_str()).is_none_or(|before| *before < it.severity());
            self.finding_of(model, it, patch_ids.get(&index).copied(), new, &mentions)
        };
        let mut findings: Vec<report::Finding> = found.par_iter().enumerate().map(finish).collect();
        findings.sort_by(|one, other| {
            (one.risk, &one.path, one.line, one.column, &one.rule).cmp(&(
                other.risk,
                &other.path,
                other.line,
                other.column,
                &other.rule,
            ))
        });
        let rules = self.catalog().rules().filter(|rule| self.options.selects(&rule.id));
        let mut report = Report {
            version: 1,
            base: self.base.as_ref().map(|(commit, _)| commit.clone()),
            findings,
            patches,
            rules: rules
                .map(|rule| report::Rule {
                    id: rule.id.clone(),
                    summary: rule.summary.clone(),
                    page: rule.page.clone(),
                })
                .collect(),
            fix_arguments: options::as_arguments(&self.config, &self.workspace),
            ..Report::default()
        };
        self.score(run, directories, &in_base, &mut report);
        report
    }

    /// A comment with a slip in it was still meant to keep the block as it is. A rule of another component may just not be loaded.
    fn misspelt(&self, id: &str) -> Option<Blocked> {
        let names = || self.catalog().components.iter().map(|component| component.description.name.as_str());
        let known = || names().chain(self.catalog().rules().map(|rule| rule.id.as_str()));
        let ours = id
            .split_once('/')
            .is_none_or(|(component, _)| names().any(|name| strsim::levenshtein(name, component) <= 2));
        let reason =
            format!("Its ignore comment names `{id}`, which is no rule. {}", crate::workspace::nearest(id, known()));
        (ours && !known().any(|it| it == id)).then(|| Blocked { reason, related: Vec::new() })
    }

    fn risk_of(&self, address: &str) -> Option<report::Risk> {
        let step = Address::parse(address)?.resource?;
        Some(match self.catalog().successors().find(|it| it.data == step.data && it.old_type == step.kind)?.risk {
            Risk::None => report::Risk::None,
            Risk::Low => report::Risk::Low,
            Risk::Medium => report::Risk::Medium,
            Risk::High => report::Risk::High,
        })
    }

    /// The base's findings in the same directories.
    fn in_base(&self, model: &Model, directories: &[String]) -> Vec<Found> {
        let Some((_, base)) = &self.base else { return Vec::new() };
        let earlier = |path: &String| {
            model
                .get(path)
                .and_then(|it| model.counterpart(it, &base.view.model))
                .map_or(path.as_str(), |it| it.path())
                .to_owned()
        };
        let is_unchanged = self.run.holds_for(base);
        let found = self.each("Comparing", directories, |_, path| match earlier(path) {
            same if same == *path && is_unchanged(path) => self.found_in(&self.run, path, path),
            earlier => self.found_in(base, &earlier, path),
        });
        found.into_iter().flatten().collect()
    }

    /// The scorecard rows that count what is found in a directory.
    pub(super) fn rows_of(&self, model: &Model, directory: &str) -> Vec<String> {
        let tops = model.get(directory).into_iter().flat_map(|it| model.tops(it)).map(|top| top.path());
        let rows: BTreeSet<&str> = tops.chain([directory]).filter(|row| self.workspace.covers(row)).collect();
        rows.into_iter().map(str::to_owned).collect()
    }

    fn finding_of(
        &self,
        model: &Model,
        found: &Found,
        patch: Option<&String>,
        new: bool,
        mentions: &Mentions,
    ) -> report::Finding {
        let position = |path: &str, offset: usize| model.tree.get(path).map_or((1, 1), |file| file.position(offset));
        let (status, reason) = match (&found.finding.fix, &found.blocked) {
            (Fix::Manual(step), _) => (FixStatus::Manual, Some(step)),
            (Fix::Blocked(reason), _) | (_, Some(Blocked { reason, .. })) => (FixStatus::Blocked, Some(reason)),
            (Fix::Patch(_), None) => (FixStatus::Available, None),
        };
        let own = found.finding.related.iter().map(|it| (Place::from(&it.location), it.message.clone()));
        let from_patch = found.blocked.as_ref().map_or(&found.details.related, |blocked| &blocked.related);
        let mentioned = model
            .get(&found.directory)
            .into_iter()
            .flat_map(|directory| found.retyped().flat_map(move |address| mentions.of(model, directory, address)));
        let mentioned =
            mentioned.map(|place| (place.clone(), "mentions the old address, and is not edited".to_owned()));
        let mut seen = BTreeSet::new();
        let related = own.chain(from_patch.iter().cloned()).chain(mentioned).map(|(place, message)| report::Related {
            line: position(&place.path, place.span.start).0,
            path: place.path,
            message: printable(&message),
        });
        let Place { path, span } = Place::from(&found.finding.location);
        let ((line, column), (end_line, end_column)) =
            (position(&path, span.start), position(&path, span.end.max(span.start)));
        report::Finding {
            rule: found.finding.rule.clone(),
            severity: found.severity(),
            message: printable(&found.finding.message),
            path,
            line,
            column,
            end_line,
            end_column,
            address: found.finding.address.as_deref().map(printable),
            risk: found.retyped().filter_map(|address| self.risk_of(address)).max(),
            fingerprint: found.fingerprint.clone(),
            new,
            related: related.filter(|it| seen.insert(it.clone())).collect(),
            fix: report::Fix { status, reason: reason.map(|it| printable(it)), patch: patch.cloned() },
            imports: found.details.imports.clone(),
            rows: self.rows_of(model, &found.directory),
        }
    }
}

fn patch_of(model: &Model, proposal: &Proposal) -> report::Patch {
    // The guard has rendered these units already, so they do not collide.
    let change =
        Change::new(&model.tree, patch::render(model, &proposal.units.iter().collect::<Vec<_>>()).unwrap_or_default());
    let mut plans: BTreeMap<&String, report::Plan> = BTreeMap::new();
    for (root, plan) in proposal.units.iter().flat_map(|unit| &unit.plans) {
        plans.entry(root).or_insert_with(|| report::Plan { root: root.clone(), ..Default::default() }).add(plan);
    }
    let mut seen = BTreeSet::new();
    let suffix = if proposal.safety == report::Safety::Unsafe { "-unsafe" } else { "" };
    report::Patch {
        id: format!("{}-{}{suffix}", proposal.rule.replace('/', "-"), digest(&proposal.group, 4)),
        rule: proposal.rule.clone(),
        safety: proposal.safety,
        roots: plans.keys().map(|root| (*root).clone()).collect(),
        units: plans.keys().filter_map(|root| model.get(root)).flat_map(|root| root.units.clone()).collect(),
        files: change.files.keys().cloned().collect(),
        diff: change.diff(),
        plans: plans.into_values().collect(),
        notes: proposal
            .units
            .iter()
            .flat_map(|unit| &unit.notes)
            .filter(|note| seen.insert(*note))
            .map(|note| printable(note))
            .collect(),
    }
}

fn digest(text: &str, bytes: usize) -> String {
    Sha256::digest(text)[..bytes].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Text from a rule or the repository must not drive a terminal.
pub(super) fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() && character != '\n', "\u{fffd}")
}
