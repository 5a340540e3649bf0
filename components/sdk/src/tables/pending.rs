//! Blocks a provider upgrade while the state may still contain types that the new major removed.
//!
//! The new major cannot read such a resource, so its type change must be applied on the old major
//! first. Two things indicate such a *pending step*: the `# regraft:pending` comment that a
//! `retype` patch leaves in the block, and a `removed` block for the old type.

use super::context::{Context, is_json};
use super::describe::PENDING_STEP;
use super::entry::{Entry, Operation, Release};
use super::table::Contents;
use super::timing::count_passed;
use crate::{Block, Finding, Fix, Location, PENDING_MARK, ParsedExpr, Severity, Span};

/// Returns the comment that a `retype` patch leaves in its block.
///
/// ```hcl
/// # regraft:pending aws@6.0 waits until this is applied, and `regraft cleanup` has run.
/// ```
pub fn mark(context: &Context, release: Release) -> String {
    format!(
        "{}{release} waits until this is applied, and `regraft cleanup` has run.",
        start_of_mark(context)
    )
}

/// Creates the error finding that blocks the upgrade.
///
/// `address` is the resource's address in the code, which keeps the finding's identity stable
/// through its retype.
pub fn finding(
    context: &Context,
    release: Release,
    at: Location,
    address: &str,
    step: &str,
) -> Finding {
    let message = format!(
        "{} {release} cannot read the old type of `{address}`, so that must leave the state first",
        context.head.provider_name()
    );
    let rule = context.head.rule_id(PENDING_STEP);
    let fix = Fix::Blocked(step.to_owned());
    Finding::new(&rule, Severity::Error, at, message, fix).about(address)
}

/// Returns a finding for each pending step that the current upgrade would skip. Returns none if the
/// provider's version is not changing.
pub fn find_steps(context: &Context, table: &Contents) -> Vec<Finding> {
    let provider = &context.provider;
    if provider.target.is_none() && provider.previous == provider.versions {
        return Vec::new();
    }

    let mut findings: Vec<Finding> = Vec::new();
    for block in &context.blocks {
        if let Some(finding) = report_marked_block(context, block) {
            findings.push(finding);
        }
    }
    for removed in context.directory.find(&["removed"], None) {
        if let Some(finding) = report_removed_block(context, table, &removed, &findings) {
            findings.push(finding);
        }
    }
    findings
}

/// Reports a block whose pending comment names a release that is being crossed.
fn report_marked_block(context: &Context, block: &Block) -> Option<Finding> {
    let mark = start_of_mark(context);
    let draft = context.draft(block);
    if is_json(block) || !draft.text().contains(&mark) {
        return None;
    }

    let parsed = draft.parsed();
    let comment = parsed
        .comments
        .iter()
        .find(|span| parsed.source(**span).starts_with(&mark))?;
    // The release directly follows the mark: the `6.0` of `# regraft:pending aws@6.0 waits`.
    let release = Release::parse(parsed.source(*comment)[mark.len()..].split(' ').next()?)?;
    if !is_being_crossed(context, release) {
        return None;
    }

    let end = comment.start + PENDING_MARK.len() as u32;
    let at = draft.location(Span { end, ..*comment });
    let step = "Apply the code on the old major, run `regraft cleanup`, and then upgrade.";
    Some(finding(context, release, at, &block.address(), step))
}

/// Reports a `removed` block for a type that the new major lacks, unless the resource that replaces
/// it is already in `reported`.
fn report_removed_block(
    context: &Context,
    table: &Contents,
    removed: &Block,
    reported: &[Finding],
) -> Option<Finding> {
    let from = ParsedExpr::parse(&removed.attribute("from")?.source)?;
    // Take the last two names, since `from` may start with calls: `module.a.TYPE.NAME`.
    let [.., kind, name] = from.tree.names()[..] else {
        return None;
    };
    let entry = table
        .entries_of(kind)
        .into_iter()
        .find(Entry::removes_type)?;
    let release = entry
        .removed
        .filter(|release| is_being_crossed(context, *release))?;

    if let Operation::Retype(retype) = &entry.operation {
        let new_address = Some(format!("{}.{name}", retype.to));
        if reported.iter().any(|other| other.address == new_address) {
            return None;
        }
    }
    let step = "Apply this block on the old major, take it out, and then upgrade.";
    Some(finding(
        context,
        release,
        removed.at(removed.header),
        &from.source,
        step,
    ))
}

/// Returns whether a root module may now use `release`, and one may have last run an earlier one.
fn is_being_crossed(context: &Context, release: Release) -> bool {
    let previous = &context.provider.previous;
    context.provider.may_reach(release.version())
        && count_passed(previous, release) < previous.len()
}

fn start_of_mark(context: &Context) -> String {
    format!("{PENDING_MARK} {}@", context.head.provider_name())
}
