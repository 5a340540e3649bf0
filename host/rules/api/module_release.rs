//! Implements the `raise-module` function, which upgrades a module call to a newer release.
//!
//! Registry modules are upgraded through `version`, and git modules through the `ref` in `source`.
//! A version is never lowered.

use super::arguments::{Argument, Edits};
use crate::model::{Range, TopLevelBlock, Version, call_address};
use crate::rules::wasm::OpenDirectory;
use crate::syntax::edit::{EditError, EditErrorKind, HclChange};
use crate::syntax::print;
use crate::trust::QueryLimits;

/// Returns the edits that raise the `version` of a call, or else the `ref` in its `source`.
///
/// An override or a `.tofu` file may name a release too. Each is raised by itself, so that none is
/// lowered.
pub(super) fn raise_module(
    open: &OpenDirectory,
    limits: QueryLimits,
    name: &str,
    release: Version,
) -> Edits {
    let mut argument = Argument {
        open,
        limits,
        address: &call_address(name),
        path: "version",
    };
    if !argument.blocks()?.iter().any(has_version) {
        argument.path = "source";
    }

    let mut edits = Vec::new();
    for call in argument.blocks()? {
        let Some(value) = call.value(argument.path) else {
            continue;
        };
        let Some(old) = value.as_str() else {
            let cause = format!("`{}` is not written out.", argument.path);
            return Err(EditError::new(EditErrorKind::Opaque, cause));
        };

        let new = if has_version(&call) {
            raise_constraint(old, release)
        } else {
            raise_ref(old, release)
        };
        let Some(new) = new else {
            let address = argument.address;
            let cause = format!("`{address}` names no release in a `version` or a `ref`.");
            return Err(EditError::misfit(cause));
        };
        if new != old {
            edits.extend(argument.edit_block(call, HclChange::Set(print::quote(&new)))?);
        }
    }
    Ok(edits)
}

fn has_version(call: &TopLevelBlock) -> bool {
    call.value("version").is_some()
}

/// Raises a constraint's lower bound to `release`. Returns `None` if the text is not a constraint.
fn raise_constraint(constraint: &str, release: Version) -> Option<String> {
    let range = Range::parse_constraint(constraint)?;
    // A constraint with no lower bound is raised, since `None` is less than any `Some`.
    if range.lowest >= Some(release) {
        return Some(constraint.to_owned());
    }
    if range.single_version().is_none() {
        return Some(Range::raise_constraint(constraint, release));
    }

    // Keep an exact version exact, since the lock file does not record module versions.
    let operator_length = constraint.len() - constraint.trim_start_matches(['=', ' ']).len();
    Some(format!("{}{release}", &constraint[..operator_length]))
}

/// Replaces an older version in a source's `ref` parameter with `release`.
///
/// ```text
/// repo.git?ref=v1.2.3  =>  repo.git?ref=v2.0.0
/// ```
///
/// Returns `None` for a branch, a commit, or a tag such as `v1.2.3-acme`, whose successor cannot be
/// guessed.
fn raise_ref(source: &str, release: Version) -> Option<String> {
    let (location, query) = source.split_once('?')?;
    let mut parameters: Vec<String> = query.split('&').map(str::to_owned).collect();
    let parameter = parameters
        .iter_mut()
        .find(|parameter| parameter.starts_with("ref="))?;

    let old = parameter.trim_start_matches("ref=").trim_start_matches('v');
    // Require a dot, so that a commit of only digits is not read as a major version.
    if !old.contains('.') || old.contains(['-', '+']) {
        return None;
    }
    if Version::parse(old)? < release {
        let prefix = &parameter[..parameter.len() - old.len()];
        *parameter = format!("{prefix}{release}");
    }
    Some(format!("{location}?{}", parameters.join("&")))
}
