//! Converts the findings that rules return into the report's [`Finding`] type.
//!
//! Byte offsets become lines and columns, control characters are replaced, and the fix status and
//! related locations are filled in.

use std::collections::BTreeSet;

use super::Mentions;
use crate::analysis::Analysis;
use crate::analysis::findings::SelectedFinding;
use crate::model::{Address, Model, Place};
use crate::patch::LabelledPlace;
use crate::report::escape::printable;
use crate::report::{Finding, Fix, FixStatus, RefusalKind, Related, Risk};
use crate::rules::wit::{catalog, results};
use crate::workspace::LineColumn;

impl Analysis {
    /// Converts a finding for the report.
    ///
    /// The result is marked as new and has no patch id. The caller updates both.
    pub(in crate::analysis) fn describe_finding(
        &self,
        model: &Model,
        selected: &SelectedFinding,
        mentions: &Mentions,
    ) -> Finding {
        let finding = &selected.finding;
        let Place { path, span } = model.editable_place(Place::from(&finding.location));
        let LineColumn { line, column } = line_and_column(model, &path, span.start);
        let LineColumn {
            line: end_line,
            column: end_column,
            // `max` guards against a rule that returns a reversed span.
        } = line_and_column(model, &path, span.end.max(span.start));

        let retyped = selected.intents.retyped();
        let risk = retyped
            .filter_map(|address| self.retype_risk(address))
            .max();

        Finding {
            rule: finding.rule.clone(),
            severity: selected.severity(),
            message: printable(&finding.message),
            path,
            line,
            column,
            end_line,
            end_column,
            address: finding.address.as_deref().map(printable),
            risk,
            fingerprint: selected.fingerprint.clone(),
            new: true,
            related: describe_related(model, selected, mentions),
            fix: describe_fix(selected),
            imports: selected.details.imports.clone(),
            rows: self.scorecard_rows_for(model, &selected.directory),
        }
    }

    /// Returns the risk of migrating the resource at `address` to the type that replaces its own.
    fn retype_risk(&self, address: &Address) -> Option<Risk> {
        let resource = address.resource.as_ref()?;
        let successor = self.catalog().successors().find(|successor| {
            successor.data == resource.data && successor.old_type == resource.kind
        })?;

        Some(match successor.risk {
            catalog::Risk::None => Risk::None,
            catalog::Risk::Low => Risk::Low,
            catalog::Risk::Medium => Risk::Medium,
            catalog::Risk::High => Risk::High,
        })
    }
}

/// Determines a finding's fix status from what the rule offered and whether the host refused it.
fn describe_fix(selected: &SelectedFinding) -> Fix {
    match (&selected.finding.fix, &selected.refusal) {
        (results::Fix::Manual(next_step), _) => Fix {
            status: FixStatus::Manual,
            reason: Some(printable(next_step)),
            patch: None,
            refusal: None,
        },
        (results::Fix::Blocked(reason), _) => blocked_fix(RefusalKind::GivenByRule, reason),
        (results::Fix::Patch(_), Some(refusal)) => blocked_fix(refusal.kind, &refusal.to_string()),
        (results::Fix::Patch(_), None) => Fix {
            status: FixStatus::Available,
            reason: None,
            patch: None,
            refusal: None,
        },
    }
}

fn blocked_fix(kind: RefusalKind, reason: &str) -> Fix {
    Fix {
        status: FixStatus::Blocked,
        reason: Some(printable(reason)),
        patch: None,
        refusal: Some(kind),
    }
}

/// Lists a finding's related locations, without duplicates.
///
/// They come from the rule, from the patch or its refusal, and from files that mention an address
/// which the patch changes.
fn describe_related(
    model: &Model,
    selected: &SelectedFinding,
    mentions: &Mentions,
) -> Vec<Related> {
    let mut related = Vec::new();
    for from_rule in &selected.finding.related {
        let place = Place::from(&from_rule.location);
        related.push(describe_place(model, place, &from_rule.message));
    }

    let from_patch = match &selected.refusal {
        Some(refusal) => &refusal.related,
        None => &selected.details.related,
    };
    for LabelledPlace { place, label } in from_patch {
        related.push(describe_place(model, place.clone(), label));
    }

    if let Some(directory) = model.get(&selected.directory) {
        let message = "mentions the old address, and is not edited";
        for address in selected.intents.retyped() {
            for place in mentions.mentions_of(model, directory, address) {
                related.push(describe_place(model, place.clone(), message));
            }
        }
    }

    let mut seen = BTreeSet::new();
    related.retain(|place| seen.insert(place.clone()));
    related
}

fn describe_place(model: &Model, place: Place, message: &str) -> Related {
    let Place { path, span } = model.editable_place(place);
    let line = line_and_column(model, &path, span.start).line;
    Related {
        path,
        line,
        message: printable(message),
    }
}

/// Converts a byte offset to a line and a column. Both are 1 if the file does not exist.
fn line_and_column(model: &Model, path: &str, offset: usize) -> LineColumn {
    match model.tree.get(path) {
        Some(file) => file.position(offset),
        None => LineColumn { line: 1, column: 1 },
    }
}
