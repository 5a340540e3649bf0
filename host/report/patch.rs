//! A patch, as the report shows it.

use serde::Serialize;

use super::Plan;

/// The edits of one rule to one group of directories, which are applied whole or not at all.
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
    /// The exact diff, if it has bytes that are not UTF-8. Then `diff` does not apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff_base64: Option<String>,
    pub plans: Vec<Plan>,
    /// What the person who applies the patch should know.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Safety {
    /// The plan stays as it was.
    Safe,
    /// The plan moves or imports objects, and destroys none.
    State,
    /// A person must judge the patch.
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
