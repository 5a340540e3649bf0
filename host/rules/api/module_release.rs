//! Takes a module call to another release.

use super::arguments::Argument;
use crate::model::{Range, Version, call_address};
use crate::rules::wasm::OpenDirectory;
use crate::rules::wit::results::Edit;
use crate::syntax::edit::EditError;
use crate::syntax::{Expr, print};
use crate::trust::QueryLimits;

/// Returns the edits that raise the `version` of a call, or the `ref` in its `source`.
pub(super) fn raise_module(
    open: &OpenDirectory,
    limits: QueryLimits,
    name: &str,
    release: Version,
) -> Result<Vec<Edit>, EditError> {
    let address = call_address(name);
    let Some(caller) = open.code().filter(|code| code.module.call(name).is_some()) else {
        return Err(EditError::misfit(format!("There is no call `{address}`.")));
    };

    let module = &caller.module;
    let constraint = module
        .effective_value(&address, "version")
        .and_then(Expr::as_str);
    let source = module
        .effective_value(&address, "source")
        .and_then(Expr::as_str);
    let (path, text) = if let Some(raised) = constraint.and_then(|own| raised(own, release)) {
        ("version", raised)
    } else if let Some(source) = source.and_then(|source| with_ref(source, release)) {
        ("source", source)
    } else {
        let cause = format!("`{address}` names no release in a `version` or a `ref`.");
        return Err(EditError::misfit(cause));
    };

    let argument = Argument {
        open,
        limits,
        address: &address,
        path,
    };
    argument.set(&print::quote(&text))
}

/// An exact version stays exact. Returns `None` for a text that is no constraint.
fn raised(constraint: &str, release: Version) -> Option<String> {
    let range = Range::constraint(constraint)?;
    if range.lowest >= Some(release) {
        return Some(constraint.to_owned());
    }
    Some(Range::raised(constraint, release))
}

/// Puts a release in the place of an earlier one in `?ref=v1.2.3`. A branch or a commit is none.
fn with_ref(source: &str, release: Version) -> Option<String> {
    let (location, query) = source.split_once('?')?;
    let mut parameters: Vec<String> = query.split('&').map(str::to_owned).collect();
    let parameter = parameters.iter_mut().find(|own| own.starts_with("ref="))?;

    let old = parameter.trim_start_matches("ref=").trim_start_matches('v');
    if !old.contains('.') {
        return None;
    }
    if Version::parse(old)? < release {
        let prefix = &parameter[..parameter.len() - old.len()];
        let Version(major, minor, patch) = release;
        *parameter = format!("{prefix}{major}.{minor}.{patch}");
    }
    Some(format!("{location}?{}", parameters.join("&")))
}
