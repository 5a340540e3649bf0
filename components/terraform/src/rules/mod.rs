//! Lists and runs the rules for current (post-0.11) Terraform code.
//!
//! Each rule is a module with an `ID`, a `check` function and a `PAGE`, which is the Markdown
//! documentation next to its source file. The component calls [`check`] once per directory.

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

use regraft_sdk::{Directory, Finding, Rule, RuleInfo, rule};

use crate::support::context::RuleContext;

type Check = fn(&RuleContext, &mut Vec<Finding>);

/// The rules, in the order in which they run and are listed.
const RULES: &[Rule<Check>] = &[
    rule!(syntax_error),
    rule!(engine_too_old),
    rule!(lost_state),
    rule!(invalid_address),
    rule!(still_declared),
    rule!(ambiguous_move),
    rule!(move_cycle),
    rule!(move_to_nowhere),
    rule!(unsupported_move),
    rule!(removed_without_destroy),
    rule!(removed_conflict),
    rule!(import_without_target),
    rule!(import_key_mismatch),
    rule!(import_id_mismatch),
    rule!(duplicate_import),
    rule!(object_imported_twice),
    rule!(unguarded_import),
    rule!(faulty_release),
    rule!(missing_import),
    rule!(stale_migration),
    rule!(unpaired_import),
];

pub fn describe() -> Vec<RuleInfo> {
    RULES.iter().map(Rule::info).collect()
}

/// Runs the rules on a directory.
///
/// If a code file does not parse, only `syntax-error` runs. The declarations in that file are
/// unknown, so the other rules would wrongly report them as missing.
pub fn check(directory: &Directory, findings: &mut Vec<Finding>) {
    let context = RuleContext::new(directory);
    let all_code_parses = !context.files.iter().any(syntax_error::is_broken_code);

    for rule in RULES {
        if all_code_parses || rule.id == syntax_error::ID {
            (rule.check)(&context, findings);
        }
    }
}
