//! Checks what a component returned, before anything else reads it.

use anyhow::{Result, ensure};

use super::Trust;
use super::may_hold_secrets;
use super::sanitize;
use crate::model::Place;
use crate::rules::View;
use crate::rules::wit::results::{Finding, Fix, ImportNote, Outcome, Safety};
use crate::rules::wit::syntax::Location;

/// These bind a third party, for each directory.
const MOST_FINDINGS: usize = 10_000;
const LONGEST_MESSAGE: usize = 2_000;

pub fn validated(view: &View, component: usize, mut outcome: Outcome) -> Result<Outcome> {
    let component = &view.catalog.components[component];
    let third_party = component.trust != Trust::BuiltIn;
    if third_party {
        let count = outcome
            .findings
            .len()
            .max(outcome.import_notes.len())
            .max(outcome.not_inspected.len());
        ensure!(
            count <= MOST_FINDINGS,
            "it reported more than {MOST_FINDINGS} findings in one directory"
        );
        let texts = outcome
            .findings
            .iter_mut()
            .flat_map(words)
            .chain(outcome.import_notes.iter_mut().flat_map(notes));
        texts
            .chain(outcome.not_inspected.iter_mut().map(|gap| &mut gap.reason))
            .for_each(|text| *text = sanitize(text, LONGEST_MESSAGE));
    }
    for finding in &outcome.findings {
        ensure!(
            component
                .description
                .rules
                .iter()
                .any(|rule| rule.id == finding.rule),
            "it reported `{}`, a rule that it does not describe",
            sanitize(&finding.rule, LONGEST_MESSAGE)
        );
        for location in finding
            .related
            .iter()
            .map(|related| &related.location)
            .chain([&finding.location])
        {
            check_location(view, location, third_party)?;
        }
    }
    for at in outcome
        .findings
        .iter_mut()
        .map(|finding| &mut finding.location)
        .filter(|_| third_party)
    {
        // A report would quote its lines. An empty span points at none.
        if view
            .model
            .tree
            .get(&at.path)
            .is_some_and(|file| may_hold_secrets(&at.path, file))
        {
            at.span = crate::syntax::Span::default().into();
        }
    }
    if component.trust == Trust::Untrusted {
        outcome
            .import_notes
            .iter_mut()
            .for_each(|note| doubt_updates(note, &component.description.name));
    }
    for gap in &outcome.not_inspected {
        check_location(
            view,
            &Location {
                path: gap.path.clone(),
                span: crate::syntax::Span::default().into(),
            },
            third_party,
        )?;
    }
    Ok(outcome)
}

/// A patch is no better than the table that it rests on.
pub fn doubt(outcome: &mut Outcome, untrusted_table_owner: &str) {
    for finding in &mut outcome.findings {
        if let Fix::Patch(patch) = &mut finding.fix {
            patch.safety = Safety::Unsafe;
            patch.notes.push(format!(
                "It may rest on a table of the third-party rule `{untrusted_table_owner}`. \
                 Read the patch, or give that rule `trust = true` in its `[[rule]]` entry."
            ));
        }
    }
}

/// `verify` passes the updates that a note foretells, whichever component's patch makes the import.
fn doubt_updates(note: &mut ImportNote, author: &str) {
    if !note.updates.is_empty() || !note.possible_updates.is_empty() {
        let doubt = format!(
            "The third-party rule `{author}` excuses updates after its import. Check them in the plan."
        );
        note.doubt = Some(
            note.doubt
                .take()
                .map_or_else(|| doubt.clone(), |own| format!("{own} {doubt}")),
        );
    }
}

fn check_location(view: &View, location: &Location, third_party: bool) -> Result<()> {
    let Place { path, span } = Place::from(location);
    let files = || {
        [&view.model]
            .into_iter()
            .chain(&view.base)
            .filter_map(|model| model.tree.get(&path))
    };
    let name = || sanitize(&path, LONGEST_MESSAGE);
    ensure!(
        files().next().is_some(),
        "it reported on `{}`, which is no file of the repository",
        name()
    );
    if third_party {
        // References in ignored code are given to a rule, so it may report on those files.
        let is_code =
            crate::model::Role::of(&path).is_some_and(|role| role != crate::model::Role::Values);
        let hidden =
            files().any(|file| may_hold_secrets(&path, file) && !(is_code && file.path == path));
        ensure!(
            !hidden,
            "it reported on `{}`, which no rule may read",
            name()
        );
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
    [&mut finding.message]
        .into_iter()
        .chain(&mut finding.address)
        .chain(related)
        .chain(of_fix)
}

fn notes(note: &mut ImportNote) -> impl Iterator<Item = &mut String> {
    let reasons = [&mut note.refusal, &mut note.id_in_state, &mut note.doubt]
        .into_iter()
        .flatten();
    reasons.chain(
        [
            &mut note.updates,
            &mut note.possible_updates,
            &mut note.altered,
        ]
        .into_iter()
        .flatten(),
    )
}

#[cfg(test)]
mod tests {
    use super::{ImportNote, doubt_updates};

    #[test]
    fn an_untrusted_rule_excuses_no_update_in_silence() {
        let doubt_with = |updates: &[&str], possible_updates: &[&str]| {
            let [updates, possible_updates] = [updates, possible_updates]
                .map(|paths| paths.iter().map(|it| (*it).to_owned()).collect());
            let (resource, altered) = ("a_b.c".to_owned(), Vec::new());
            let mut note = ImportNote {
                resource,
                refusal: None,
                id_in_state: None,
                doubt: None,
                updates,
                possible_updates,
                altered,
            };
            doubt_updates(&mut note, "acme");
            note.doubt.unwrap_or_default()
        };
        assert_eq!(doubt_with(&[], &[]), "");
        assert!(
            doubt_with(&["spec"], &[]).contains("`acme`")
                && doubt_with(&[], &["spec"]).contains("`acme`")
        );
    }
}
