//! Finds the places in a block at which an entry applies.
//!
//! A *site* is a body (the contents of a block or an object) that contains the entry's path and
//! satisfies its conditions. For the path `disk.size`, each `disk` block that sets `size` is a
//! candidate. The operations call this module before they edit anything.

use super::{BodyPath, PatchResult, Rewrite, Unfollowed, misfit};
use crate::tables::context::address_of;
use crate::tables::entry::{Condition, Entry, Operation, Shape, Test, names};
use crate::tables::message;
use crate::tables::values::{Truth, conditions, presence};
use crate::{HclBody, HclMember};

/// Returns the bodies that contain the entry's path and satisfy its conditions.
///
/// They are in reverse source order, so that editing one does not invalidate the paths of the rest.
pub fn find_all(rewrite: &mut Rewrite, entry: &Entry) -> PatchResult<Vec<BodyPath>> {
    find(rewrite, entry, &|_| true)
}

/// Like [`find_all`], but considers only the arguments and blocks for which `wanted` is true.
pub fn find(
    rewrite: &mut Rewrite,
    entry: &Entry,
    wanted: &dyn Fn(&HclMember) -> bool,
) -> PatchResult<Vec<BodyPath>> {
    let parsed = rewrite.parsed();
    let mut sites = Vec::new();
    for body in parsed.body.bodies_at(&names(entry.parent())) {
        let member = body
            .named(entry.name())
            .into_iter()
            .find(|member| wanted(member));
        // An entry with no path is about the whole block, so it needs no member.
        let is_present = member.is_some() || entry.path.is_empty();
        if is_present && applies(rewrite, entry, body, member)? {
            sites.push(body.path.clone());
        }
    }
    sites.reverse();
    Ok(sites)
}

/// Returns whether `entry` applies in `body`, and if so records the finding's location.
///
/// Fails if the entry applies but its `when` or `requires` conditions are not certain to be
/// satisfied. Marks the patch unsafe if the same is true of `safe_when`.
pub fn applies(
    rewrite: &mut Rewrite,
    entry: &Entry,
    body: &HclBody,
    member: Option<&HclMember>,
) -> PatchResult<bool> {
    let is_flag = matches!(entry.operation, Operation::Flag);
    // `Truth` is ordered from `No` to `Yes`, so the minimum is the logical AND.
    let when = entry
        .when
        .iter()
        .map(|condition| evaluate_condition(rewrite, entry, condition, body))
        .min()
        .unwrap_or(Truth::Yes);
    // Report a flag only on evidence. Other entries continue when `when` is unknown, and get a
    // finding without a patch below.
    if when == Truth::No || (when == Truth::Unknown && is_flag) || !satisfies_beside(rewrite, entry)
    {
        return Ok(false);
    }

    rewrite.is_uncertain |= when == Truth::Unknown && entry.requires.is_empty();
    let parsed = rewrite.parsed();
    match member {
        Some(member) => rewrite.record_location(member.name_span),
        None if body.path != parsed.body.path => rewrite.record_location(body.name_span),
        None => {
            let header = rewrite.block.at(rewrite.block.header);
            rewrite.location.get_or_insert(header);
        }
    }

    // A patch must be valid for every caller of the module. A flag has no patch, so its `when` only
    // needs to be true for some callers.
    let when = if is_flag { &[] } else { &entry.when[..] };
    for condition in when.iter().chain(&entry.requires) {
        require(rewrite, entry, condition, body)?;
    }

    if conditions::evaluate_all(rewrite.context, &entry.safe_when, &parsed, body) != Truth::Yes {
        let step = entry.step.as_deref().unwrap_or("Read its plan.");
        rewrite.concern = Some(format!("`{}`: {step}", address_of(rewrite.block)));
    }
    Ok(true)
}

/// Checks the non-literal values on the entry's path, whose contents cannot be edited.
///
/// For the path `disk.size`, this is such a value:
///
/// ```hcl
/// disk = var.disk
/// ```
///
/// Fails if the entry is statically known to apply inside the value. If that cannot be determined,
/// records the value in `rewrite.unfollowed`.
pub fn reject_or_record_opaque_values(rewrite: &mut Rewrite, entry: &Entry) -> PatchResult {
    let is_about_values = match &entry.operation {
        Operation::Reference(_) => false,
        // An expression cannot contain blocks, so only a reshape of a list can apply inside it.
        Operation::Reshape(new) => matches!(new.shape, Shape::Blocks { .. }),
        _ => true,
    };
    if !is_about_values || entry.parent().is_empty() {
        return Ok(());
    }

    let parsed = rewrite.parsed();
    let path = names(&entry.path);
    for (member, rest) in parsed.body.opaque_members_along(&path) {
        let is_present = presence(rewrite.context, &member.source, rest);
        let (name, inner) = (&member.name, rest.join("."));
        // `ensure` applies where the path is missing, and other operations where it is present.
        let (truth, verb) = match (&entry.operation, is_present) {
            (Operation::Ensure(_), Truth::Yes) => continue,
            (Operation::Ensure(_), Truth::Unknown) => (Truth::Unknown, "lacks"),
            (Operation::Ensure(_), _) => (Truth::Yes, "lacks"),
            (_, Truth::No) => continue,
            (_, truth) => (truth, "has"),
        };
        if !satisfies_beside(rewrite, entry) {
            return Ok(());
        }

        // Above `Unknown` are `Partly` and `Yes`: the entry applies for at least one caller.
        if truth > Truth::Unknown && needs_only_presence(entry, rest) {
            rewrite.record_location(member.name_span);
            return misfit(format!(
                "The value of `{name}` {verb} `{inner}`, and is made somewhere else."
            ));
        }
        rewrite.unfollowed = Some(Unfollowed {
            location: rewrite.draft.location(member.name_span),
            cause: format!(
                "The code does not show whether the value of `{name}` {verb} such a `{inner}`."
            ),
        });
    }
    Ok(())
}

/// Returns whether the presence of the path (for `ensure`, its absence) is enough for the entry to
/// apply. `rest` is the part of the path inside the non-literal value.
fn needs_only_presence(entry: &Entry, rest: &[&str]) -> bool {
    let is_decided_by_path = match &entry.operation {
        Operation::Move(moved) => !moved.to.contains(&entry.path),
        // With a longer path, a parent block may be what is missing, and then nothing is added.
        Operation::Ensure(_) => rest.len() == 1,
        _ => true,
    };
    is_decided_by_path && entry.when.is_empty()
}

/// Returns whether the entry's `beside` condition is satisfied: it lists no resource types, or one
/// of them is deployed together with this module.
fn satisfies_beside(rewrite: &Rewrite, entry: &Entry) -> bool {
    entry.beside.is_empty() || rewrite.context.is_deployed_with(&entry.beside)
}

/// Fails with an explanation unless `condition` is certain to be true in `body`.
fn require(rewrite: &Rewrite, entry: &Entry, condition: &Condition, body: &HclBody) -> PatchResult {
    let unknown_suffix = match evaluate_condition(rewrite, entry, condition, body) {
        Truth::Yes => return Ok(()),
        Truth::Unknown => ", which the code does not show",
        Truth::No | Truth::Partly => "",
    };
    // For example: "The patch holds only where `tier` is set, which the code does not show."
    let test = message::condition(condition);
    misfit(format!(
        "The patch holds only where `{}` {test}{unknown_suffix}.",
        condition.path
    ))
}

/// Evaluates one of the entry's conditions in `body`.
fn evaluate_condition(
    rewrite: &Rewrite,
    entry: &Entry,
    condition: &Condition,
    body: &HclBody,
) -> Truth {
    let truth = conditions::evaluate(rewrite.context, condition, &rewrite.parsed(), body);

    // A list in `ignore_changes` may have live items even though it is empty in the code.
    let seems_empty = condition.test == Test::HasItems && truth == Truth::No;
    if seems_empty && rewrite.is_ignored(&format!("{}.{}", entry.parent(), condition.path)) {
        return Truth::Unknown;
    }
    truth
}
