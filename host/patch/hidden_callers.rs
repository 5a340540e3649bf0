//! Refuses a patch that would have to reach a caller which regraft cannot follow.
//!
//! A hidden caller is code that may call a module, though regraft cannot tell. A file that does
//! not parse is one, and so is a call whose `source` is computed.

use super::Refusal;
use super::editable::{require_readable, whole_file};
use super::refusal::capitalised;
use crate::model::{Address, Caller, Directory, DirectoryKind, Model};
use crate::report::RefusalKind;
use crate::workspace::{Obstacle, UnreadPath, path};

/// Refuses the patch if hidden code may call the directory, at any depth.
pub(super) fn require_no_hidden_caller(
    model: &Model,
    directory: &Directory,
) -> Result<(), Refusal> {
    for called in model.with_callers(directory) {
        if let Some(UnreadPath { path, cause }) = called.hidden_callers.first() {
            return Err(hidden_caller_refusal(model, path, called, cause));
        }
    }
    Ok(())
}

/// Refuses the patch unless every caller of the directory is known, so that each can import.
pub(super) fn require_known_callers(model: &Model, directory: &Directory) -> Result<(), Refusal> {
    let directories_above = model.with_callers(directory);
    for above in &directories_above {
        require_readable(above)?;
    }

    require_no_hidden_caller(model, directory)?;

    for above in directories_above {
        if above.kind == DirectoryKind::Root
            && let Some(Caller { path: caller, .. }) = above.callers.first()
        {
            return Err(Refusal::new(
                RefusalKind::Conflict,
                format!(
                    "regraft takes {} for a {}, but {caller} also calls it as a module, where an \
                     `import` is not allowed.",
                    above.display_name(),
                    above.role
                ),
                "Move the shared code into a module of its own, or name the directory in \
                 `modules`.",
            ));
        }
    }
    Ok(())
}

/// Refuses a change of address inside a module that `owner` calls, if that has a hidden caller.
///
/// The block that `owner` gets does nothing for the other callers of that module.
pub(super) fn require_move_reaches_every_caller(
    model: &Model,
    owner: &Directory,
    from: &Address,
    to: &Address,
) -> Result<(), Refusal> {
    // Follow the calls that both addresses go through, down to the module that has changed.
    let mut changed = owner;
    for (depth, (old_call, new_call)) in from.calls().zip(to.calls()).enumerate() {
        if old_call != new_call || !continues_below(from, depth) || !continues_below(to, depth) {
            break;
        }
        let Some(called) = model.callee(changed, new_call) else {
            break;
        };
        changed = called;
    }

    if changed.path() == owner.path() || changed.is_installed() {
        return Ok(());
    }
    require_no_hidden_caller(model, changed)
}

/// Returns whether an address names something inside the call at `depth`, and not that call.
fn continues_below(address: &Address, depth: usize) -> bool {
    address.keys().count() > depth + 1
}

/// Words the refusal for `caller`, which is the path of a file or of a folder.
fn hidden_caller_refusal(
    model: &Model,
    caller: &str,
    called: &Directory,
    cause: &Obstacle,
) -> Refusal {
    // A path keeps its case at the start of the sentence.
    let subject = match caller {
        "." => capitalised(path::display_name(caller)),
        _ => caller.to_owned(),
    };
    let relevance = format!("{subject} may use {}", called.display_name());

    let refusal = Refusal::unread(&relevance, cause);
    if model.tree.get(caller).is_none() {
        // A folder has no line to point at.
        return refusal;
    }
    refusal.with_related(&whole_file(caller), "this may be a caller")
}
