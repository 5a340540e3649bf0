//! Finds the places in a block at which an entry applies.

use super::{BodyPath, Done, Rewrite, Unfollowed, misfit};
use crate::tables::context::address_of;
use crate::tables::entry::{Condition, Entry, Operation, Shape, Test, names};
use crate::tables::message;
use crate::tables::values::{Truth, conditions, presence};
use crate::{HclBody, HclMember};

/// Lists the bodies that hold the entry's path and meet its conditions.
///
/// The last in the text comes first, so that editing one leaves the paths of the rest as they are.
pub fn find_all(rewrite: &mut Rewrite, entry: &Entry) -> Done<Vec<BodyPath>> {
    find(rewrite, entry, &|_| true)
}

/// The same, where a member at the path is one that is `wanted`.
pub fn find(
    rewrite: &mut Rewrite,
    entry: &Entry,
    wanted: &dyn Fn(&HclMember) -> bool,
) -> Done<Vec<BodyPath>> {
    let parsed = rewrite.parsed();
    let mut sites = Vec::new();
    for body in parsed.body.bodies_at(&names(entry.parent())) {
        let member = body
            .named(entry.name())
            .into_iter()
            .find(|member| wanted(member));
        let is_there = member.is_some() || entry.path.is_empty();
        if is_there && applies(rewrite, entry, body, member)? {
            sites.push(body.path.clone());
        }
    }
    sites.reverse();
    Ok(sites)
}

/// Tells whether an entry applies in a body. If it does, the member or else the body becomes the
/// place of the finding. It fails where the entry applies and has no patch.
pub fn applies(
    rewrite: &mut Rewrite,
    entry: &Entry,
    body: &HclBody,
    member: Option<&HclMember>,
) -> Done<bool> {
    let is_flag = matches!(entry.operation, Operation::Flag);
    let truths = entry
        .when
        .iter()
        .map(|condition| holds(rewrite, entry, condition, body));
    let when = truths.min().unwrap_or(Truth::Yes);
    if when == Truth::No || (when == Truth::Unknown && is_flag) || !is_beside(rewrite, entry) {
        return Ok(false);
    }

    rewrite.is_uncertain |= when == Truth::Unknown && entry.requires.is_empty();
    let parsed = rewrite.parsed();
    match member {
        Some(member) => rewrite.found_at(member.name_span),
        None if body.path != parsed.body.path => rewrite.found_at(body.name_span),
        None => {
            let header = rewrite.block.at(rewrite.block.header);
            rewrite.location.get_or_insert(header);
        }
    }

    // A flag has no patch, so it is enough that its `when` holds for some callers.
    let when = if is_flag { &[] } else { &entry.when[..] };
    for condition in when.iter().chain(&entry.requires) {
        require(rewrite, entry, condition, body)?;
    }

    if conditions::all_hold(rewrite.context, &entry.safe_when, &parsed, body) != Truth::Yes {
        let step = entry.step.as_deref().unwrap_or("Read its plan.");
        rewrite.concern = Some(format!("`{}`: {step}", address_of(rewrite.block)));
    }
    Ok(true)
}

/// Looks at each value that the entry's path leads into and that is not written out, such as
/// `disk = var.disk` for `disk.size`. No edit can reach what that holds.
///
/// It fails where the code shows that the entry applies in there. Where the code shows neither that
/// nor the opposite, the value is recorded as unfollowed.
pub fn check_opaque_values(rewrite: &mut Rewrite, entry: &Entry) -> Done {
    let is_about_values = match &entry.operation {
        Operation::Reference(_) => false,
        // A value holds no blocks.
        Operation::Reshape(new) => matches!(new.shape, Shape::Blocks { .. }),
        _ => true,
    };
    if !is_about_values || entry.parent().is_empty() {
        return Ok(());
    }

    let parsed = rewrite.parsed();
    let path = names(&entry.path);
    for (member, rest) in parsed.body.opaque_on(&path) {
        let is_present = presence(rewrite.context, &member.source, rest);
        let (name, inner) = (&member.name, rest.join("."));
        let (truth, verb) = match (&entry.operation, is_present) {
            (Operation::Ensure(_), Truth::Yes) => continue,
            (Operation::Ensure(_), Truth::Unknown) => (Truth::Unknown, "lacks"),
            (Operation::Ensure(_), _) => (Truth::Yes, "lacks"),
            (_, Truth::No) => continue,
            (_, truth) => (truth, "has"),
        };
        if !is_beside(rewrite, entry) {
            return Ok(());
        }

        if truth > Truth::Unknown && needs_only_presence(entry, rest) {
            rewrite.found_at(member.name_span);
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

/// Tells whether an entry applies wherever its path is there, or for `ensure` is missing.
fn needs_only_presence(entry: &Entry, rest: &[&str]) -> bool {
    let is_decided_by_path = match &entry.operation {
        Operation::Move(moved) => !moved.to.contains(&entry.path),
        // What is missing may be a whole block on the way.
        Operation::Ensure(_) => rest.len() == 1,
        _ => true,
    };
    is_decided_by_path && entry.when.is_empty()
}

fn is_beside(rewrite: &Rewrite, entry: &Entry) -> bool {
    entry.beside.is_empty() || rewrite.context.is_deployed_with(&entry.beside)
}

fn require(rewrite: &Rewrite, entry: &Entry, condition: &Condition, body: &HclBody) -> Done {
    let unknown = match holds(rewrite, entry, condition, body) {
        Truth::Yes => return Ok(()),
        Truth::Unknown => ", which the code does not show",
        Truth::No | Truth::Partly => "",
    };
    let test = message::condition(condition);
    misfit(format!(
        "The patch holds only where `{}` {test}{unknown}.",
        condition.path
    ))
}

fn holds(rewrite: &Rewrite, entry: &Entry, condition: &Condition, body: &HclBody) -> Truth {
    let truth = conditions::holds(rewrite.context, condition, &rewrite.parsed(), body);

    // A list that `ignore_changes` names may have items that the code does not show.
    let seems_empty = condition.test == Test::HasItems && truth == Truth::No;
    if seems_empty && rewrite.is_ignored(&format!("{}.{}", entry.parent(), condition.path)) {
        return Truth::Unknown;
    }
    truth
}
