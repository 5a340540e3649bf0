//! A finding with its edits, before those of all rules are fitted together.

use std::collections::BTreeMap;

use regraft_sdk::{Edit, Finding, Fix, Location, Patch, Safety, Severity, Span};

use super::source::{Source, span};

pub struct Change<'a> {
    pub rule: &'static str,
    pub severity: Severity,
    pub source: &'a Source,
    pub span: Span,
    address: String,
    pub message: String,
    edits: Vec<Edit>,
    /// Text that goes in at an offset of `source`, each with its rank among others at that offset.
    insertions: Vec<(u32, i64, String)>,
    note: Option<&'static str>,
    refusal: Option<Fix>,
    /// Its result also runs on 0.11, so it needs no `--to`.
    pub suits_any_version: bool,
    /// Until a person acts, the file does not parse.
    pub stops_parsing: bool,
    /// An argument through which the value may reach a state.
    pub stored_at: Option<Location>,
}

/// Where findings are made: a file, and the address of a top-level block in it.
#[derive(Clone)]
pub struct Place<'a> {
    pub source: &'a Source,
    pub address: String,
}

impl<'a> Place<'a> {
    pub fn error(&self, rule: &'static str, span: Span, message: impl Into<String>) -> Change<'a> {
        Change {
            rule,
            severity: Severity::Error,
            source: self.source,
            span,
            address: self.address.clone(),
            message: message.into(),
            edits: Vec::new(),
            insertions: Vec::new(),
            note: None,
            refusal: None,
            suits_any_version: false,
            stops_parsing: false,
            stored_at: None,
        }
    }

    pub fn warning(
        &self,
        rule: &'static str,
        span: Span,
        message: impl Into<String>,
    ) -> Change<'a> {
        Change {
            severity: Severity::Warning,
            ..self.error(rule, span, message)
        }
    }
}

impl Change<'_> {
    pub fn replace(&mut self, at: Span, text: impl Into<String>) {
        let text = text.into();
        if self.source.slice(at) == text {
            return;
        }
        match at.start == at.end {
            true => self.insertions.push((at.start, 0, text)),
            false => self.edits.push(Edit::replace(self.source.at(at), text)),
        }
    }

    pub fn replacing(mut self, at: Span, text: impl Into<String>) -> Self {
        self.replace(at, text);
        self
    }

    /// Where several meet, the wider one goes outside.
    pub fn wrapping(mut self, around: Span, before: &str, after: &str) -> Self {
        let narrowness = i64::from(u32::MAX - (around.end - around.start));
        self.insertions.extend([
            (around.start, narrowness, before.into()),
            (around.end, -narrowness, after.into()),
        ]);
        self.insertions.retain(|(_, _, text)| !text.is_empty());
        self
    }

    pub fn with(mut self, edits: impl IntoIterator<Item = Edit>) -> Self {
        self.edits.extend(edits);
        self
    }

    pub fn note(self, note: &'static str) -> Self {
        Self {
            note: Some(note),
            ..self
        }
    }

    pub fn manual(self, step: impl Into<String>) -> Self {
        Self {
            refusal: Some(Fix::Manual(step.into())),
            edits: Vec::new(),
            insertions: Vec::new(),
            ..self
        }
    }

    /// As `manual`, for something that may keep a file from parsing.
    pub fn unmendable(self, step: impl Into<String>) -> Self {
        Self {
            stops_parsing: !self.source.parses,
            ..self.manual(step)
        }
    }

    pub fn is_manual(&self) -> bool {
        matches!(self.refusal, Some(Fix::Manual(_)))
    }

    pub fn has_edits(&self) -> bool {
        !self.edits.is_empty() || !self.insertions.is_empty()
    }

    pub fn block(&mut self, reason: String) {
        self.refusal.get_or_insert(Fix::Blocked(reason));
    }
}

/// The host cannot order insertions at one offset. So they become one, and the changes that made them land together.
pub fn findings(changes: Vec<Change>) -> Vec<Finding> {
    let mut meeting: BTreeMap<(&str, u32), Vec<_>> = BTreeMap::new();
    for (index, change) in changes
        .iter()
        .enumerate()
        .filter(|(_, change)| change.refusal.is_none())
    {
        for (at, rank, text) in &change.insertions {
            // Of two around the same bytes, the earlier is the inner one on both sides.
            let rank = (*rank, -rank.signum() * index as i64);
            meeting
                .entry((&change.source.path, *at))
                .or_default()
                .push((rank, index, text.as_str()));
        }
    }
    let mut group: Vec<usize> = (0..changes.len()).collect();
    let mut edits: Vec<Vec<Edit>> = changes.iter().map(|change| change.edits.clone()).collect();
    for ((_, at), mut texts) in meeting {
        texts.sort_by_key(|(rank, ..)| *rank);
        let first = group[texts[0].1];
        let text: String = texts.iter().map(|(.., text)| *text).collect();
        edits[first].push(Edit::replace(changes[first].source.at(span(at, at)), text));
        for (_, index, _) in texts {
            let other = group[index];
            if other != first {
                let moved = std::mem::take(&mut edits[other]);
                edits[first].extend(moved);
                group
                    .iter_mut()
                    .filter(|it| **it == other)
                    .for_each(|it| *it = first);
            }
        }
    }
    let finding = |(change, group): (Change, usize)| {
        let patch = || Patch {
            safety: Safety::Safe,
            edits: edits[group].clone(),
            notes: change.note.iter().map(|note| (*note).to_owned()).collect(),
        };
        let fix = change.refusal.unwrap_or_else(|| patch().into());
        let finding = Finding::new(
            change.rule,
            change.severity,
            change.source.at(change.span),
            change.message,
            fix,
        )
        .about(change.address);
        match change.stored_at {
            Some(argument) => finding.related(argument, "this argument takes the value"),
            None => finding,
        }
    };
    changes.into_iter().zip(group).map(finding).collect()
}
