//! Whether a change of meaning surely concerns a block, or only may.

use super::entry::{Entry, Operation, Severity};
use super::module::Module;
use super::timing::Verdict;

pub enum Prospect {
    /// It is reported as the entry says: with its patch, or as an error that holds the bump.
    Known,
    /// It may do harm, and no patch rules that out. The bump is left to a person.
    Possible,
    /// It came in a minor release that the root's constraint allows already, so `init` has taken that or a later one.
    Past,
}

/// `is_uncertain` says that the code does not show whether the entry concerns the block.
pub fn prospect(
    module: &Module,
    entry: &Entry,
    verdict: &Verdict,
    is_patched: bool,
    is_uncertain: bool,
) -> Prospect {
    let Some(release) = entry.changed.filter(|_| verdict.severity > Severity::Note) else {
        return Prospect::Known;
    };
    let (is_error, may_have_crossed) =
        (verdict.severity == Severity::Error, verdict.doubt.is_some());
    let is_possible = match (module.is_installed(), is_error) {
        (true, true) => is_uncertain || may_have_crossed,
        // The default cannot be pinned there.
        (true, false) => entry.may_harm || matches!(entry.operation, Operation::Ensure { .. }),
        (false, true) => !is_patched && is_uncertain,
        (false, false) => !is_patched && entry.may_harm,
    };
    if !is_possible {
        return Prospect::Known;
    }
    let is_minor = release.1 > 0;
    if is_minor && may_have_crossed && (is_uncertain || !is_error) {
        Prospect::Past
    } else {
        Prospect::Possible
    }
}
