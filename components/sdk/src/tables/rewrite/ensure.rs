//! Implements the `ensure` operation, which adds an argument or block that the code omits.
//!
//! Tables use it to preserve an old default, or to supply a newly required argument. With `path =
//! "tier"` and `value = "basic"`, when `var.tier` defaults to null:
//!
//! ```text
//! (omitted)        ->  tier = "basic"
//! tier = null      ->  tier = "basic"
//! tier = var.tier  ->  tier = coalesce(var.tier, "basic")
//! ```
//!
//! The last rewrite is made only to preserve an old default.

use super::{NoPatch, PatchResult, Rewrite, data_sources, misfit, sites};
use crate::tables::entry::{DefaultValue, Entry, Severity, names};
use crate::tables::values::properties::{Chance, nullness};
use crate::tables::values::substitute;
use crate::{HclBody, HclChange, ParsedExpr};

/// Applies an `ensure` entry in every body at the parent of its path.
///
/// `default` is the value to write. Without one, the omission is reported with no patch.
pub fn apply(rewrite: &mut Rewrite, entry: &Entry, default: Option<&DefaultValue>) -> PatchResult {
    let context = rewrite.context;
    // An override file sets the path's top-level member, and so may supply the value.
    if context.is_overridden(rewrite.block, names(&entry.path)[0]) {
        return Ok(());
    }
    // Skip a changed default if the path is in `ignore_changes`, since existing objects are not
    // affected. But if the old default can be written unconditionally, write it for new objects.
    let can_always_be_written =
        default.is_some() && entry.when.is_empty() && !context.is_installed();
    if entry.changed.is_some() && !can_always_be_written && rewrite.is_ignored(&entry.path) {
        return Ok(());
    }

    let parsed = rewrite.parsed();
    for body in parsed
        .body
        .bodies_at(&names(entry.parent()))
        .into_iter()
        .rev()
    {
        ensure_in(rewrite, entry, body, default)?;
    }
    Ok(())
}

/// Writes the default in one body, if the argument is omitted or may be null.
fn ensure_in(
    rewrite: &mut Rewrite,
    entry: &Entry,
    body: &HclBody,
    default: Option<&DefaultValue>,
) -> PatchResult {
    let name = entry.name();
    let member = body.named(name).into_iter().next();
    let old = match member {
        Some(block) if block.is_block() => return Ok(()),
        Some(argument) => Some(ParsedExpr::or_unknown(&argument.source)),
        None => None,
    };
    if old
        .as_ref()
        .is_some_and(|old| !may_take_default(rewrite, entry, old, default))
        || !sites::applies(rewrite, entry, body, member)?
    {
        return Ok(());
    }

    if let Some(old) = &old {
        rewrite.is_uncertain |= nullness(rewrite.context, old) == Chance::Unknown;
    }
    let Some(default) = default else {
        // The cause is empty, so the user sees only the entry's step.
        return misfit("");
    };
    let value = new_value(rewrite, default)?;

    match old {
        Some(old) if !old.tree.is_null() => {
            let value = format!("coalesce({}, {value})", old.source);
            rewrite.edit(&body.path, &[name], HclChange::Set(value))
        }
        None if default.is_block => rewrite.edit(
            &body.path,
            &[],
            HclChange::AppendBlock(format!("{name} {value}")),
        ),
        // The argument is a literal `null`, or is omitted and the default is not a block.
        _ => rewrite.edit(&body.path, &[name], HclChange::Set(value)),
    }
}

/// Returns whether an argument that is set may still fall back to its default, by being null.
///
/// If the new default is destructive, any value that could be null counts. Otherwise, only one that
/// the code explicitly allows to be null counts.
fn may_take_default(
    rewrite: &Rewrite,
    entry: &Entry,
    old: &ParsedExpr,
    default: Option<&DefaultValue>,
) -> bool {
    if old.tree.is_null() {
        return true;
    }
    let keeps_old_default = entry.changed.is_some() && default.is_some();
    let is_destructive = entry.severity == Some(Severity::Error);
    let threshold = if is_destructive {
        Chance::Unknown
    } else {
        Chance::Likely
    };
    // `Chance` is ordered `Never`, `Unknown`, `Likely`.
    keeps_old_default && nullness(rewrite.context, old) >= threshold
}

/// Returns the source of the default, with its `data.TYPE.*` and `self.NAME` placeholders resolved.
fn new_value(rewrite: &mut Rewrite, default: &DefaultValue) -> PatchResult<String> {
    let value = data_sources::name_data_sources(rewrite, &default.source);
    substitute::fill(&value, None, &rewrite.parsed().body).map_err(NoPatch::Misfit)
}
