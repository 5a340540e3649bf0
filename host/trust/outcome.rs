//! Validates the *outcome* of a component: the findings, import notes and uninspected files that it
//! returns.
//!
//! `Run` calls [`validate`] after each check, so the rest of regraft can assume that rule ids and
//! paths exist, and that third-party text is safe to print.

use anyhow::{Result, ensure};

use super::{Trust, may_contain_secrets, sanitize};
use crate::model::{Place, Role};
use crate::rules::wit::results::{Finding, Fix, ImportNote, Outcome, Safety};
use crate::rules::{ComponentId, View};
use crate::syntax::Span;
use crate::workspace::File;

/// The maximum number of findings that a third-party component may report per directory.
const MOST_FINDINGS: usize = 10_000;
/// The maximum length of a third-party message, in characters.
const LONGEST_MESSAGE: usize = 2_000;

/// Rejects an outcome that refers to unknown rules or locations, and sanitizes third-party
/// outcomes.
pub fn validate(view: &View, component: ComponentId, outcome: &mut Outcome) -> Result<()> {
    let component = &view.catalog[component];
    let trust = component.trust;
    if trust != Trust::BuiltIn {
        sanitize_outcome(outcome)?;
    }

    for finding in &outcome.findings {
        let rules = &component.description.rules;
        ensure!(
            rules.iter().any(|rule| rule.id == finding.rule),
            "it reported `{}`, a rule that it does not describe",
            sanitize(&finding.rule, LONGEST_MESSAGE)
        );
        for related in &finding.related {
            check_place(view, &Place::from(&related.location), trust)?;
        }
        check_place(view, &Place::from(&finding.location), trust)?;
    }
    for gap in &outcome.not_inspected {
        let path = gap.path.clone();
        check_place(
            view,
            &Place {
                path,
                span: Span::default(),
            },
            trust,
        )?;
    }

    if trust != Trust::BuiltIn {
        hide_private_lines(view, &mut outcome.findings);
    }
    if trust == Trust::Untrusted {
        for note in &mut outcome.import_notes {
            warn_about_expected_updates(note, &component.description.name);
        }
    }
    Ok(())
}

/// Marks every patch unsafe, because the rule read a data table from the untrusted component
/// `table_owner`.
pub fn mark_patches_unsafe(outcome: &mut Outcome, table_owner: &str) {
    for finding in &mut outcome.findings {
        if let Fix::Patch(patch) = &mut finding.fix {
            patch.safety = Safety::Unsafe;
            patch.notes.push(format!(
                "It may rest on a table of the third-party rule `{table_owner}`. \
                 Read the patch, or give that rule `trust = true` in its `[[rule]]` entry."
            ));
        }
    }
}

fn sanitize_outcome(outcome: &mut Outcome) -> Result<()> {
    let counts = [
        outcome.findings.len(),
        outcome.import_notes.len(),
        outcome.not_inspected.len(),
    ];
    ensure!(
        counts.iter().all(|count| *count <= MOST_FINDINGS),
        "it reported more than {MOST_FINDINGS} findings in one directory"
    );

    let mut texts = Vec::new();
    texts.extend(outcome.findings.iter_mut().flat_map(finding_texts));
    texts.extend(outcome.import_notes.iter_mut().flat_map(note_texts));
    texts.extend(outcome.not_inspected.iter_mut().map(|gap| &mut gap.reason));
    for text in texts {
        *text = sanitize(text, LONGEST_MESSAGE);
    }
    Ok(())
}

/// Removes the line range from findings in files that may contain secrets.
///
/// Reports quote the lines that a finding points at, which would leak their content.
fn hide_private_lines(view: &View, findings: &mut [Finding]) {
    for finding in findings {
        let location = &mut finding.location;
        if let Some(file) = view.model.tree.get(&location.path)
            && may_contain_secrets(&location.path, file)
        {
            location.span = Span::default().into();
        }
    }
}

/// Adds a warning to an import note that declares updates as expected.
///
/// `verify` accepts those updates whichever component's patch performs the import, so an untrusted
/// rule must not declare them unnoticed.
fn warn_about_expected_updates(note: &mut ImportNote, author: &str) {
    if note.updates.is_empty() && note.possible_updates.is_empty() {
        return;
    }
    let concern = format!(
        "The third-party rule `{author}` excuses updates after its import. Check them in the plan."
    );
    note.doubt = Some(match &note.doubt {
        Some(own) => format!("{own} {concern}"),
        None => concern,
    });
}

/// Checks that a location is in a file of the head or base revision that the rule may report on.
fn check_place(view: &View, place: &Place, trust: Trust) -> Result<()> {
    let Place { path, span } = place;
    let in_base = view.base.as_ref().and_then(|base| base.tree.get(path));
    let files: Vec<_> = view
        .model
        .tree
        .get(path)
        .into_iter()
        .chain(in_base)
        .collect();
    ensure!(
        !files.is_empty(),
        "it reported on `{}`, which is no file of the repository",
        sanitize(path, LONGEST_MESSAGE)
    );
    if trust == Trust::BuiltIn {
        return Ok(());
    }

    let name = sanitize(path, LONGEST_MESSAGE);
    ensure!(
        !files.iter().any(|file| is_hidden(path, file)),
        "it reported on `{name}`, which no rule may read"
    );
    ensure!(
        files.iter().any(|file| has_span(file, *span)),
        "it reported on bytes {} to {}, which are no span of `{name}`",
        span.start,
        span.end
    );
    Ok(())
}

/// Returns whether a rule is forbidden to report on a file.
///
/// Private files are forbidden, except for Terraform code that is not reached through a link. Rules
/// receive the references in git-ignored code, so they may report on it.
fn is_hidden(path: &str, file: &File) -> bool {
    let is_code = Role::from_path(path).is_some_and(|role| role != Role::Values);
    may_contain_secrets(path, file) && !(is_code && file.path == path)
}

fn has_span(file: &File, span: Span) -> bool {
    file.text().unwrap_or_default().get(span.range()).is_some()
}

fn finding_texts(finding: &mut Finding) -> Vec<&mut String> {
    let mut texts = vec![&mut finding.message];
    if let Some(address) = &mut finding.address {
        texts.push(address);
    }
    texts.extend(
        finding
            .related
            .iter_mut()
            .map(|related| &mut related.message),
    );
    match &mut finding.fix {
        Fix::Patch(patch) => texts.extend(&mut patch.notes),
        Fix::Blocked(text) | Fix::Manual(text) => texts.push(text),
    }
    texts
}

fn note_texts(note: &mut ImportNote) -> Vec<&mut String> {
    let reasons = [&mut note.refusal, &mut note.id_in_state, &mut note.doubt];
    let mut texts: Vec<&mut String> = reasons.into_iter().flatten().collect();
    texts.extend(&mut note.updates);
    texts.extend(&mut note.possible_updates);
    texts.extend(&mut note.altered);
    texts
}

#[cfg(test)]
mod tests {
    use super::{ImportNote, warn_about_expected_updates};

    fn concern_about(updates: &[&str], possible_updates: &[&str]) -> String {
        let mut note = ImportNote {
            resource: "a_b.c".to_owned(),
            refusal: None,
            id_in_state: None,
            doubt: None,
            updates: updates.iter().map(ToString::to_string).collect(),
            possible_updates: possible_updates.iter().map(ToString::to_string).collect(),
            altered: Vec::new(),
        };
        warn_about_expected_updates(&mut note, "acme");
        note.doubt.unwrap_or_default()
    }

    #[test]
    fn an_untrusted_rule_excuses_no_update_in_silence() {
        assert_eq!(concern_about(&[], &[]), "");
        assert!(concern_about(&["spec"], &[]).contains("`acme`"));
        assert!(concern_about(&[], &["spec"]).contains("`acme`"));
    }
}
