//! Refuses patches to modules whose callers are not all known.
//!
//! A *hidden caller* is code that may call a module, but that regraft cannot analyze: for example,
//! a file that does not parse, or a `module` block with a computed `source`. Such a caller would
//! not get the state blocks or version changes that the patch needs.

use super::Refusal;
use super::editable::{require_readable, whole_file};
use super::refusal::capitalised;
use crate::model::{Address, Caller, Directory, DirectoryKind, Model};
use crate::report::RefusalKind;
use crate::workspace::{Obstacle, UnreadPath, path};

/// Refuses the patch if the directory, or any module that calls it, has a hidden caller.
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

/// Refuses the patch unless every root module that uses the directory is known and can be given an
/// `import` block.
pub(super) fn require_known_callers(model: &Model, directory: &Directory) -> Result<(), Refusal> {
    let callers = model.with_callers(directory);
    for module in &callers {
        require_readable(module)?;
    }

    require_no_hidden_caller(model, directory)?;

    for module in callers {
        // Terraform allows `import` blocks only in a root, so a root that is also called cannot get
        // one.
        if module.kind == DirectoryKind::Root
            && let Some(Caller { path: caller, .. }) = module.callers.first()
        {
            return Err(Refusal::new(
                RefusalKind::Conflict,
                format!(
                    "regraft takes {} for a {}, but {caller} also calls it as a module, where an \
                     `import` is not allowed.",
                    module.display_name(),
                    module.role
                ),
                "Move the shared code into a module of its own, or name the directory in \
                 `modules`.",
            ));
        }
    }
    Ok(())
}

/// Refuses an address change inside a child module of `owner`, if that module has a hidden caller.
///
/// For example, a move from `module.a.x.old` to `module.a.x.new` means that module `a` changed. A
/// state block in `owner` does not help the other callers of that module.
pub(super) fn require_move_reaches_every_caller(
    model: &Model,
    owner: &Directory,
    from: &Address,
    to: &Address,
) -> Result<(), Refusal> {
    // Follow the calls that both addresses go through, down to the module that has changed.
    let mut changed_module = owner;
    for (depth, (old_call, new_call)) in from.calls().zip(to.calls()).enumerate() {
        if old_call != new_call || !is_inside_call(from, depth) || !is_inside_call(to, depth) {
            break;
        }
        let Some(called) = model.callee(changed_module, new_call) else {
            break;
        };
        changed_module = called;
    }

    if changed_module.path() == owner.path() || changed_module.is_installed() {
        return Ok(());
    }
    require_no_hidden_caller(model, changed_module)
}

/// Returns whether an address refers to something inside the module call at `depth`. At depth 0,
/// this is true for `module.a.x.y` and false for `module.a`.
fn is_inside_call(address: &Address, depth: usize) -> bool {
    // `keys()` has one entry per step (module call or resource), whether or not it has a key.
    address.keys().count() > depth + 1
}

/// Builds the refusal for a hidden caller. `caller` is the path of a file or a folder.
fn hidden_caller_refusal(
    model: &Model,
    caller: &str,
    called: &Directory,
    cause: &Obstacle,
) -> Refusal {
    // Capitalise the display name of the top directory, but never a real path.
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
