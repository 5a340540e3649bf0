//! The rules for current code. Each has a file of its own, with its page beside it.

mod ambiguous_move;
mod duplicate_import;
mod engine_too_old;
mod faulty_release;
mod import_id_mismatch;
mod import_key_mismatch;
mod import_without_target;
mod invalid_address;
mod lost_state;
mod missing_import;
mod move_cycle;
mod move_to_nowhere;
mod object_imported_twice;
mod removed_conflict;
mod removed_without_destroy;
mod stale_migration;
mod still_declared;
mod syntax_error;
mod unguarded_import;
mod unpaired_import;
mod unsupported_move;

use regraft_sdk::{Directory, Finding, RuleInfo};

use crate::support::context::Context;
use crate::support::rule::{Rule, describe_rules, rule};

type Check = fn(&Context, &mut Vec<Finding>);

/// The rules, in the order in which they run.
const RULES: &[Rule<Check>] = &[
    rule!(syntax_error, listed: 18),
    rule!(engine_too_old, listed: 3),
    rule!(lost_state, listed: 9),
    rule!(invalid_address, listed: 8),
    rule!(still_declared, listed: 15),
    rule!(ambiguous_move, listed: 1),
    rule!(move_cycle, listed: 10),
    rule!(move_to_nowhere, listed: 11),
    rule!(unsupported_move, listed: 21),
    rule!(removed_without_destroy, listed: 14),
    rule!(removed_conflict, listed: 13),
    rule!(import_without_target, listed: 7),
    rule!(import_key_mismatch, listed: 6),
    rule!(import_id_mismatch, listed: 5),
    rule!(duplicate_import, listed: 2),
    rule!(object_imported_twice, listed: 12),
    rule!(unguarded_import, listed: 19),
    rule!(faulty_release, listed: 4),
    rule!(missing_import, listed: 16),
    rule!(stale_migration, listed: 17),
    rule!(unpaired_import, listed: 20),
];

pub fn describe() -> Vec<RuleInfo> {
    describe_rules(RULES)
}

/// Runs the rules on a directory. If some of its code does not parse, only `syntax-error` runs:
/// what that file declares is unknown, so nothing can be said to be missing.
pub fn check(directory: &Directory, findings: &mut Vec<Finding>) {
    let context = Context::new(directory);
    let all_code_parses = !context.files.iter().any(syntax_error::is_broken_code);

    for rule in RULES {
        if all_code_parses || rule.id == syntax_error::ID {
            (rule.check)(&context, findings);
        }
    }
}
