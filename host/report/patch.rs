//! Defines a patch as it appears in the report, and its safety level.
//!
//! These types serialise directly to the JSON format. A finding refers to its patch by id, and one
//! patch can fix many findings.

use serde::Serialize;

use super::Plan;

/// The edits of one rule to one group of directories, which are applied atomically.
#[derive(Clone, Debug, Serialize)]
pub struct Patch {
    pub id: String,
    pub rule: String,
    pub safety: Safety,
    /// The roots whose plans the patch affects.
    pub roots: Vec<String>,
    /// The Terragrunt units that deploy those roots.
    pub units: Vec<String>,
    pub files: Vec<String>,
    /// A diff that `git apply` can apply to the checkout, without any other patch.
    pub diff: String,
    /// The exact diff in Base64, if it is not valid UTF-8. In that case `diff` is lossy and does
    /// not apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff_base64: Option<String>,
    pub plans: Vec<Plan>,
    /// What the person who applies the patch should know.
    pub notes: Vec<String>,
}

/// How a patch affects the Terraform plan, which decides whether `fix` applies it by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Safety {
    /// The plan is unchanged.
    Safe,
    /// The plan moves or imports objects, and destroys none.
    State,
    /// The patch needs manual review, and is applied only with `--unsafe`.
    Unsafe,
}

impl Safety {
    pub fn name(self) -> &'static str {
        match self {
            Self::Safe => "safe",
            Self::State => "state",
            Self::Unsafe => "unsafe",
        }
    }
}
