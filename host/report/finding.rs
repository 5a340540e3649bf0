//! A finding, as the report shows it.

use serde::Serialize;

/// One thing that a rule has found, at one place in the code.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub rule: String,
    pub severity: Severity,
    pub message: String,
    pub path: String,
    /// Lines and columns count from 1, and columns count characters.
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    /// The column after the last character.
    pub end_column: usize,
    pub address: Option<String>,
    /// What is at stake, if the finding's patch gives a resource another type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<Risk>,
    /// An id that stays the same when lines move.
    pub fingerprint: String,
    /// True unless the base has the finding too.
    pub new: bool,
    pub related: Vec<Related>,
    pub fix: Fix,
    /// The patch's imports: one for each root and call path that reaches the resource.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub imports: Vec<Import>,
    /// The paths of the scorecard's rows that count the finding.
    #[serde(skip)]
    pub rows: Vec<String>,
}

impl Finding {
    /// Returns the finding's category in the scorecard, which is the name of its component.
    pub fn category(&self) -> &str {
        self.rule.split('/').next().unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// What is at stake if a migration goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    None,
    Low,
    Medium,
    High,
}

/// Another place that bears on a finding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Related {
    pub path: String,
    pub line: usize,
    pub message: String,
}

/// How a finding can be mended.
#[derive(Clone, Debug, Serialize)]
pub struct Fix {
    pub status: FixStatus,
    /// Why the fix is blocked, or what to do by hand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The id of the patch that holds the fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    /// What kind of thing blocks the fix, if it is blocked.
    #[serde(skip)]
    pub refusal: Option<RefusalKind>,
}

/// What stands between a finding and its patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalKind {
    /// The rule asked for something that no rule may.
    RuleError,
    /// The guard found that the patch would do harm.
    Harmful,
    /// A rule gave the reason, as a text that the host only passes on.
    GivenByRule,
    /// Code that could not be read or followed may bear on the patch.
    UnreadCode,
    /// The patch must change a file that regraft does not edit.
    NotEditable,
    /// The patch reaches code that this run leaves out.
    OutOfScope,
    /// The engine or a provider is held at a release that cannot take the patch.
    Version,
    /// The id for an import is not known.
    UnknownId,
    /// Something in the code or in a state must be dealt with first.
    Conflict,
}

impl RefusalKind {
    /// Tells whether the cause lies in the rule, and not in the code that it checks.
    pub fn blames_the_rule(self) -> bool {
        matches!(self, Self::RuleError | Self::Harmful)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FixStatus {
    /// A patch mends it.
    Available,
    /// A patch could mend it, but something stands in the way.
    Blocked,
    /// Only a person can mend it.
    Manual,
}

/// An `import` block that a patch adds to a root.
#[derive(Clone, Debug, Serialize)]
pub struct Import {
    pub root: String,
    pub to: String,
    /// The id as an HCL expression, in the root's terms.
    pub id: String,
    /// Where the id came from.
    pub origin: String,
}
