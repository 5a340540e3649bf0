//! Defines the draft findings that the upgrade rules create.
//!
//! A *proposal* is a finding together with the text edits that fix it. Rules construct one with the
//! builder methods here. Once all rules have run, `merge` combines the edits of all proposals and
//! converts them into findings.

use regraft_sdk::{Edit, Fix, Location, Severity, Span};

use super::source::SourceFile;

/// A draft finding whose edits have not yet been combined with those of other rules.
pub struct UpgradeProposal<'a> {
    pub rule: &'static str,
    pub severity: Severity,
    pub source: &'a SourceFile,
    pub span: Span,
    /// The address of the top-level block that the finding is about.
    pub address: String,
    pub message: String,
    /// The replacements and removals, which go into the patch unchanged.
    pub edits: Vec<Edit>,
    /// The insertions, which `merge` joins with any others at the same offset.
    pub insertions: Vec<Insertion>,
    /// A remark that is shown to the user with the patch.
    pub note: Option<&'static str>,
    /// Manual advice, or the reason why the patch is blocked. If set, this replaces the patch.
    pub refusal: Option<Fix>,
    /// Whether the patched code also runs on 0.11, so that the patch does not require `--to`.
    pub suits_any_version: bool,
    /// Whether the file will not parse until the user fixes this problem manually.
    pub leaves_file_broken: bool,
    /// The location of an argument through which the changed value may be stored in the state.
    pub stored_at: Option<Location>,
}

/// Text to insert in the proposal's file.
pub struct Insertion {
    pub offset: u32,
    /// The sort key among insertions at the same offset. The closing text of a wrapper, such as
    /// `)`, is negative. Plain text is zero. The opening text, such as `floor(`, is positive.
    pub rank: i64,
    pub text: String,
}

impl<'a> UpgradeProposal<'a> {
    /// Creates a proposal with error severity and no edits.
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

    /// Adds an edit that replaces `span` with `text`, unless that would change nothing.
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
    pub fn with_replacement(mut self, span: Span, text: impl Into<String>) -> Self {
        self.replace(span, text);
        self
    }

    /// Returns the proposal with [`Self::insert`] applied.
    pub fn with_insertion(mut self, offset: u32, text: impl Into<String>) -> Self {
        self.insert(offset, text);
        self
    }

    /// Adds edits that insert `before` and `after` around `span`, and returns the proposal.
    ///
    /// For example, `"floor("` and `")"` turn `a / b` into `floor(a / b)`. If several wrappers
    /// start or end at the same offset, the one with the wider span is placed outside.
    pub fn with_text_around(mut self, span: Span, before: &str, after: &str) -> Self {
        // A narrower span gets a higher rank, so its wrapper opens later and closes earlier.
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

    /// Discards the edits, and attaches advice on how to fix the problem manually.
    pub fn manual(mut self, advice: impl Into<String>) -> Self {
        self.refusal = Some(Fix::Manual(advice.into()));
        self.edits.clear();
        self.insertions.clear();
        self
    }

    /// Attaches advice like [`Self::manual`], for a problem that may be the reason why the file
    /// does not parse.
    pub fn manual_syntax_error(mut self, advice: impl Into<String>) -> Self {
        self.leaves_file_broken = !self.source.parses;
        self.manual(advice)
    }

    /// Blocks the patch with the given reason, unless the proposal is already manual or blocked.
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
