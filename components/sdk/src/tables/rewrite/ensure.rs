//! `ensure`: writes what is omitted, such as an old default or a newly required argument.

use super::{Done, NoPatch, Rewrite, data_sources, misfit, sites};
use crate::tables::entry::{DefaultValue, Entry, Severity, names};
use crate::tables::values::properties::{Chance, nullness};
use crate::tables::values::substitute;
use crate::{HclBody, HclChange, ParsedExpr};

pub fn apply(rewrite: &mut Rewrite, entry: &Entry, default: Option<&DefaultValue>) -> Done {
    let context = rewrite.context;
    if context.is_overridden(rewrite.block, names(&entry.path)[0]) {
        return Ok(());
    }
    // A new default leaves an ignored value alone. An old one that can always be written down still
    // serves new objects.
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

fn ensure_in(
    rewrite: &mut Rewrite,
    entry: &Entry,
    body: &HclBody,
    default: Option<&DefaultValue>,
) -> Done {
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
        _ => rewrite.edit(&body.path, &[name], HclChange::Set(value)),
    }
}

/// A null stands for the default too. Where the new default destroys, any value that may be null
/// counts, and otherwise only one that the code lets be null.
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
    let destroys = entry.severity == Some(Severity::Error);
    let least_chance = if destroys {
        Chance::Unknown
    } else {
        Chance::Likely
    };
    keeps_old_default && nullness(rewrite.context, old) >= least_chance
}

fn new_value(rewrite: &mut Rewrite, default: &DefaultValue) -> Done<String> {
    let value = data_sources::name_data_sources(rewrite, &default.source);
    substitute::fill(&value, None, &rewrite.parsed().body).map_err(NoPatch::Misfit)
}
