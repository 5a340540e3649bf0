//! Lists the Kubernetes rules, and defines the context that they receive.
//!
//! Each rule has its own file. The Markdown file next to it is the page that `regraft explain`
//! shows.

pub(crate) mod old_constraint;
mod unsupported_move;
mod unversioned_type;

use regraft_sdk::{Block, Directory, Outcome, ProviderUse, Rule, rule};

/// The directory being checked, and the data about it that all rules share.
pub(crate) struct RuleContext<'d> {
    pub directory: &'d Directory,
    /// The provider's `resource` and `data` blocks.
    pub blocks: Vec<Block>,
    /// The provider versions that the directory uses, and the `--to` target if there is one.
    pub provider: ProviderUse,
}

type Check = fn(&RuleContext, &mut Outcome);

/// The rules, in the order in which they run and are listed.
pub(crate) const RULES: &[Rule<Check>] = &[
    rule!(unversioned_type),
    rule!(unsupported_move),
    rule!(old_constraint),
];
