//! The rules, one in each file. Beside each is the page that `regraft explain` shows for it.

pub(crate) mod old_constraint;
mod unsupported_move;
mod unversioned_type;

use regraft_sdk::{Block, Directory, Outcome, ProviderUse, Rule, rule};

/// What a rule knows about the directory that it checks.
pub(crate) struct Context<'d> {
    pub directory: &'d Directory,
    /// The provider's `resource` and `data` blocks.
    pub blocks: Vec<Block>,
    pub provider: ProviderUse,
}

type Check = fn(&Context, &mut Outcome);

/// The rules, in the order in which they run and are listed.
pub(crate) const RULES: &[Rule<Check>] = &[
    rule!(unversioned_type),
    rule!(unsupported_move),
    rule!(old_constraint),
];
