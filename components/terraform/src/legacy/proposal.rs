//! A finding of the upgrade with its edits, before the edits of all rules are fitted together.

use regraft_sdk::{Edit, Fix, Location, Severity, Span};

use super::source::SourceFile;

pub struct Proposal<'a> {
    pub rule: &'static str,
    pub severity: Severity,
    pub source: &'a SourceFile,
    pub span: Span,
    /// The address of the top-level block that it is about.
    pub address: String,
    pub message: String,
    /// The edits that need no fitting together.
    pub edits: Vec<Edit>,
    pub insertions: Vec<Insertion>,
    pub note: Option<&'static str>,
    /// What the finding offers in place of a patch.
    pub refusal: Option<Fix>,
    /// Whether the result also runs on 0.11, so that the patch needs no `--to`.
    pub suits_any_version: bool,
    /// Whether the file does not parse until a person acts.
    pub leaves_file_broken: bool,
    /// An argument through which the changed value may reach a state.
    pub stored_at: Option<Location>,
}

/// Text to insert in the proposal's file.
pub struct Insertion {
    pub offset: u32,
    /// Orders the insertions at one offset: first the ends of wrappers, with negative ranks, then
    /// plain text, with zero, and then the starts of wrappers.
    pub rank: i64,
    pub text: String,
}

impl<'a> Proposal<'a> {
    /// Starts an error that has no edits yet.
    pub fn error(
        rule: &'static str,
        source: &'a SourceFile,
        address: &str,
        span: Span,
        message: impl Into<String>,
    ) -> Self {
        Self {
            rule,
            severity: Severity::Error,
            source,
            span,
            address: address.to_owned(),
            message: message.into(),
            edits: Vec::new(),
            insertions: Vec::new(),
            note: None,
            refusal: None,
            suits_any_version: false,
            leaves_file_broken: false,
            stored_at: None,
        }
    }

    /// Adds an edit that puts text in place of a span, unless that would change nothing.
    pub fn replace(&mut self, span: Span, text: impl Into<String>) {
        let text = text.into();
        if span.start == span.end {
            self.insert(span.start, text);
        } else if self.source.slice(span) != text {
            self.edits.push(Edit::replace(self.source.at(span), text));
        }
    }

    /// Adds an edit that inserts text at an offset.
    pub fn insert(&mut self, offset: u32, text: impl Into<String>) {
        self.insert_ranked(offset, 0, text.into());
    }

    /// Returns the proposal with [`Self::replace`] applied.
    pub fn replacing(mut self, span: Span, text: impl Into<String>) -> Self {
        self.replace(span, text);
        self
    }

    /// Returns the proposal with [`Self::insert`] applied.
    pub fn inserting(mut self, offset: u32, text: impl Into<String>) -> Self {
        self.insert(offset, text);
        self
    }

    /// Returns the proposal with text inserted on both sides of a span. Where several wrappers
    /// meet, the wider one goes outside.
    pub fn wrapping(mut self, span: Span, before: &str, after: &str) -> Self {
        let narrowness = i64::from(u32::MAX - (span.end - span.start));
        self.insert_ranked(span.start, narrowness, before.to_owned());
        self.insert_ranked(span.end, -narrowness, after.to_owned());
        self
    }

    pub fn with_note(mut self, note: &'static str) -> Self {
        self.note = Some(note);
        self
    }

    pub fn with_severity(mut self, severity: Severity) -> Self {
        self.severity = severity;
        self
    }

    /// Drops the edits, and tells a person what to do instead.
    pub fn manual(mut self, advice: impl Into<String>) -> Self {
        self.refusal = Some(Fix::Manual(advice.into()));
        self.edits.clear();
        self.insertions.clear();
        self
    }

    /// Does as [`Self::manual`], for a problem that may be why the file does not parse.
    pub fn manual_syntax_error(mut self, advice: impl Into<String>) -> Self {
        self.leaves_file_broken = !self.source.parses;
        self.manual(advice)
    }

    /// Withholds the patch for a reason. A proposal that already has none stays as it is.
    pub fn refuse(&mut self, reason: String) {
        self.refusal.get_or_insert(Fix::Blocked(reason));
    }

    pub fn is_manual(&self) -> bool {
        matches!(self.refusal, Some(Fix::Manual(_)))
    }

    pub fn has_edits(&self) -> bool {
        !self.edits.is_empty() || !self.insertions.is_empty()
    }

    fn insert_ranked(&mut self, offset: u32, rank: i64, text: String) {
        if !text.is_empty() {
            self.insertions.push(Insertion { offset, rank, text });
        }
    }
}
