//! Checks what a component returned, before anything else reads it.

use anyhow::{Result, ensure};

use super::private::is_private;
use super::text::inert;
use super::wit::results::{Finding, Fix, ImportNote, Outcome};
use super::wit::syntax::Location;
use super::{Trust, View};
use crate::model::Place;

/// These bind a third party, for each directory.
const MOST_FINDINGS: usize = 10_000;
const LONGEST_MESSAGE: usize = 2_000;

pub fn validated(view: &View, component: usize, mut outcome: Outcome) -> Result<Outcome> {
    let component = &view.catalog.components[component];
    let third_party = component.trust != Trust::BuiltIn;
    if third_party {
        let count = outcome.findings.len().max(outcome.import_notes.len());
        ensure!(count <= MOST_FINDINGS, "it reported more than {MOST_FINDINGS} findings in one directory");
        let texts = outcome.findings.iter_mut().flat_map(words).chain(outcome.import_notes.iter_mut().flat_map(notes));
        texts.for_each(|text| *text = inert(text, LONGEST_MESSAGE));
    }
    for finding in &outcome.findings {
        ensure!(
            component.description.rules.iter().any(|rule| rule.id == finding.rule),
            "it reported `{}`, a rule that it does not describe",
            inert(&finding.rule, LONGEST_MESSAGE)
        );
        for location in finding.related.iter().map(|related| &related.location).chain([&finding.location]) {
            check_location(view, location, third_party)?;
        }
    }
    Ok(outcome)
}

fn check_location(view: &View, location: &Location, third_party: bool) -> Result<()> {
    let Place { path, span } = Place::from(location);
    let files = || [&view.model].into_iter().chain(&view.base).filter_map(|model| model.tree.get(&path));
    let name = || inert(&path, LONGEST_MESSAGE);
    ensure!(files().next().is_some(), "it reported on `{}`, which is no file of the repository", name());
    if third_party {
        // A report quotes the lines that a finding points at.
        let is_code = crate::model::Role::of(&path).is_some_and(|role| role != crate::model::Role::Values);
        let hidden = files().any(|file| is_private(&path, file) && !(is_code && file.path == path));
        ensure!(!hidden, "it reported on `{}`, which no rule may read", name());
        ensure!(
            files().any(|file| file.text().unwrap_or_default().get(span.range()).is_some()),
            "it reported on bytes {} to {}, which are no span of `{}`",
            span.start,
            span.end,
            name()
        );
    }
    Ok(())
}

fn words(finding: &mut Finding) -> impl Iterator<Item = &mut String> {
    let of_fix = match &mut finding.fix {
        Fix::Patch(patch) => &mut patch.notes[..],
        Fix::Blocked(text) | Fix::Manual(text) => std::slice::from_mut(text),
    };
    let related = finding.related.iter_mut().map(|it| &mut it.message);
    [&mut finding.message].into_iter().chain(&mut finding.address).chain(related).chain(of_fix)
}

fn notes(note: &mut ImportNote) -> impl Iterator<Item = &mut String> {
    let reasons = [&mut note.refusal, &mut note.id_in_state, &mut note.doubt].into_iter().flatten();
    reasons.chain([&mut note.updates, &mut note.possible_updates, &mut note.altered].into_iter().flatten())
}
