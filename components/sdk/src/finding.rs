//! Constructors and builder methods for findings, patches and edits.
//!
//! A *finding* is a problem that a rule reports. Its fix may be a *patch*: a list of edits with a
//! safety level. The types themselves are generated from the WIT interface.

use std::ops::Range;

use crate::{
    Carry, Edit, EngineRaise, Finding, Fix, Location, Patch, ProviderFloor, Refusal, Related,
    Replacement, Retype, Route, Safety, Severity, Span,
};

impl Span {
    /// Returns the span as a byte range, for slicing the text of its file.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Location {
    pub fn new(path: &str, range: Range<usize>) -> Self {
        Self {
            path: path.to_owned(),
            span: Span {
                start: range.start as u32,
                end: range.end as u32,
            },
        }
    }
}

impl Finding {
    pub fn new(
        rule: &str,
        severity: Severity,
        location: Location,
        message: impl Into<String>,
        fix: Fix,
    ) -> Self {
        Self {
            rule: rule.to_owned(),
            severity,
            message: message.into(),
            location,
            address: None,
            related: Vec::new(),
            fix,
        }
    }

    /// Sets the address that the finding is about, which keeps its fingerprint stable.
    pub fn about(mut self, address: impl Into<String>) -> Self {
        self.address = Some(address.into());
        self
    }

    pub fn related(mut self, location: Location, message: impl Into<String>) -> Self {
        self.related.push(Related {
            location,
            message: message.into(),
        });
        self
    }
}

impl Patch {
    /// Creates a patch, which is unsafe unless [`safety`](Self::safety) changes that.
    pub fn new(edits: Vec<Edit>) -> Self {
        Self {
            safety: Safety::Unsafe,
            edits,
            notes: Vec::new(),
        }
    }

    pub fn safety(mut self, safety: Safety) -> Self {
        self.safety = safety;
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }
}

impl From<Patch> for Fix {
    fn from(patch: Patch) -> Self {
        Self::Patch(patch)
    }
}

/// Converts the host's refusal to make an edit into a manual fix, with the cause and next step.
impl From<Refusal> for Fix {
    fn from(refusal: Refusal) -> Self {
        Self::Manual(format!("{} {}", refusal.cause, refusal.next_step))
    }
}

impl Edit {
    /// Creates an edit that replaces the text at a location. Line endings in `text` are converted
    /// to the file's style.
    pub fn replace(at: Location, text: impl Into<String>) -> Self {
        Self::Replace(Replacement {
            at,
            text: text.into(),
        })
    }

    pub fn retype(resource: impl Into<String>, new_type: &str, route: Route) -> Self {
        Self::Retype(Retype {
            resource: resource.into(),
            new_type: new_type.to_owned(),
            route,
        })
    }

    pub fn carry(from: impl ToString, to: impl ToString, route: Route) -> Self {
        Self::Carry(Carry {
            from: from.to_string(),
            to: to.to_string(),
            route,
        })
    }

    pub fn raise_engine(at: Location, version: impl ToString) -> Self {
        Self::RaiseEngine(EngineRaise {
            at,
            version: version.to_string(),
        })
    }

    pub fn require_provider(source: &str, version: impl ToString) -> Self {
        Self::RequireProvider(ProviderFloor {
            source: source.to_owned(),
            version: version.to_string(),
        })
    }
}
