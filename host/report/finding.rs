//! Defines a finding as it appears in the report, with its severity and fix status.
//!
//! The analysis creates these from the rules' results. They serialise directly to the JSON format,
//! so their field names are a public interface.

use serde::Serialize;

/// One thing that a rule has found, at one place in the code.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub rule: String,
    pub severity: Severity,
    pub message: String,
    pub path: String,
    /// The first line. Lines and columns start at 1, and columns count characters.
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    /// The column after the last character.
    pub end_column: usize,
    pub address: Option<String>,
    /// The risk of the migration, if the finding's patch changes a resource's type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<Risk>,
    /// An id that is stable when lines move.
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
        // A rule's id has the form `component/name`.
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

/// How much damage a failed migration of a resource could do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    None,
    Low,
    Medium,
    High,
}

/// Another location that is relevant to a finding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Related {
    pub path: String,
    pub line: usize,
    pub message: String,
}

/// Whether and how a finding can be fixed.
#[derive(Clone, Debug, Serialize)]
pub struct Fix {
    pub status: FixStatus,
    /// Why the fix is blocked, or what to do by hand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The id of the patch that contains the fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    /// The kind of obstacle, if the fix is blocked.
    #[serde(skip)]
    pub refusal: Option<RefusalKind>,
}

/// The kinds of reason for which a finding's patch can be blocked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalKind {
    /// The rule requested an edit that is not allowed.
    RuleError,
    /// The guard found that the patch would do harm.
    Harmful,
    /// The rule itself reported the fix as blocked, with its own explanation.
    GivenByRule,
    /// Code that could not be read or followed may affect the patch.
    UnreadCode,
    /// The patch must change a file that regraft does not edit.
    NotEditable,
    /// The patch affects code that is excluded from this run.
    OutOfScope,
    /// Terraform or a provider is pinned to a version that does not support the patch.
    Version,
    /// The id for an import is not known.
    UnknownId,
    /// Something in the code or in a state must be dealt with first.
    Conflict,
}

impl RefusalKind {
    /// Returns whether the refusal is caused by a fault in the rule, and not by the checked code.
    pub fn blames_the_rule(self) -> bool {
        matches!(self, Self::RuleError | Self::Harmful)
    }
}

/// Whether a patch is available for a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FixStatus {
    /// A patch fixes the finding.
    Available,
    /// The finding could be patched, but an obstacle must be removed first.
    Blocked,
    /// The finding must be fixed by hand.
    Manual,
}

/// An `import` block that a patch adds to a root.
#[derive(Clone, Debug, Serialize)]
pub struct Import {
    pub root: String,
    pub to: String,
    /// The id as an HCL expression that is valid in the root module.
    pub id: String,
    /// Where the id came from.
    pub origin: String,
}
