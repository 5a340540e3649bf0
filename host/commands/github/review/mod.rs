//! Maintains a review comment for each new finding on the lines of a pull request's diff.
//!
//! Each comment starts with a hidden marker that contains the finding's fingerprint, a stable
//! identifier, so a later run can update or delete the comment. `Posting` calls [`publish`] after
//! it has posted the scorecard (the summary comment).

mod placement;
mod suggestion;

use std::collections::HashSet;

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::{ApiError, Cause};
use super::comment::Comment;
use super::posting::Posting;
use crate::report::escape::{code, fenced, prose};
use crate::report::markdown::fix_command;
use crate::report::{Finding, Safety, format_count};
use placement::{Placement, place_new_findings};
use suggestion::Suggestion;

/// The maximum number of review comments. More would trigger GitHub's abuse limits and overwhelm
/// the review, and the scorecard lists the remaining findings.
const MAX_COMMENTS: usize = 30;

/// The marker kind of a review comment.
const MARKER_KIND: &str = "finding";

/// The action to take on a comment from a previous run.
enum CommentAction {
    Keep,
    Rewrite(String),
    Delete,
}

/// Updates the existing review comments and adds the missing ones. Returns the number added.
pub(super) fn publish(posting: &Posting) -> Result<usize, ApiError> {
    let comments = list_comments(posting)?;
    let placements = place_new_findings(posting)?;
    let commented_fingerprints = update_comments(posting, &comments, &placements)?;

    // The comments of earlier runs count towards the limit. Placements are sorted by severity, so
    // truncating drops the least severe.
    let mut new_placements = Vec::new();
    let mut free_slots = MAX_COMMENTS;
    for placement in &placements {
        if commented_fingerprints.contains(placement.finding.fingerprint.as_str()) {
            free_slots = free_slots.saturating_sub(1);
        } else if placement.lines.is_some() {
            new_placements.push(placement);
        }
    }
    new_placements.truncate(free_slots);

    post_review(posting, &new_placements)?;
    Ok(new_placements.len())
}

fn list_comments(posting: &Posting) -> Result<Vec<Comment>, ApiError> {
    let route = format!("pulls/{}/comments", posting.pull.number);
    posting.checkout.api.list(&route)
}

/// Updates or deletes the comments of previous runs, and returns their fingerprints.
fn update_comments<'a>(
    posting: &Posting,
    comments: &'a [Comment],
    placements: &[Placement],
) -> Result<HashSet<&'a str>, ApiError> {
    let ids_with_replies: HashSet<u64> = comments
        .iter()
        .filter_map(|comment| comment.in_reply_to_id)
        .collect();

    let mut fingerprints = HashSet::new();
    for comment in comments {
        if comment.in_reply_to_id.is_some() {
            continue;
        }
        let Some(fingerprint) = posting.identity.read_marker(MARKER_KIND, comment) else {
            continue;
        };
        fingerprints.insert(fingerprint);

        let placement = placements
            .iter()
            .find(|placement| placement.finding.fingerprint == fingerprint);
        let action = match placement {
            Some(placement) => action_for_current_finding(posting, comment, placement),
            None => action_for_stale_finding(
                posting,
                fingerprint,
                ids_with_replies.contains(&comment.id),
            ),
        };
        apply_action(posting, comment, action)?;
    }
    Ok(fingerprints)
}

/// Chooses the action for a comment whose finding is still reported.
fn action_for_current_finding(
    posting: &Posting,
    comment: &Comment,
    placement: &Placement,
) -> CommentAction {
    // GitHub gives no `start_line` for a comment on one line, and no `line` for an outdated one.
    let lines = comment
        .line
        .map(|last| comment.start_line.unwrap_or(last)..=last);
    let is_in_place =
        lines == placement.lines && comment.path.as_ref() == Some(&placement.finding.path);

    // Omit the suggestion if the comment is attached to other lines, because accepting a suggestion
    // replaces the lines that its comment is on.
    let suggestion = if is_in_place {
        placement.suggestion.as_ref()
    } else {
        None
    };
    CommentAction::Rewrite(render_body(posting, placement.finding, suggestion))
}

/// Chooses the action for a comment whose finding is no longer reported as new.
///
/// The comment is normally deleted. It is rewritten instead if the finding was silenced rather than
/// fixed, or if someone has replied.
fn action_for_stale_finding(
    posting: &Posting,
    fingerprint: &str,
    has_replies: bool,
) -> CommentAction {
    // Keep the comment after a crash, since the finding may only be missing from the report.
    if posting.masked.crashed() {
        return CommentAction::Keep;
    }

    let marker = posting.identity.marker(MARKER_KIND, fingerprint);
    for silenced in &posting.masked.silenced {
        if silenced.fingerprint.as_deref() == Some(fingerprint) {
            return CommentAction::Rewrite(format!("{marker}⚠️ {}", prose(&silenced.describe())));
        }
    }

    if has_replies {
        CommentAction::Rewrite(marker + "✅ Fixed.")
    } else {
        CommentAction::Delete
    }
}

fn apply_action(
    posting: &Posting,
    comment: &Comment,
    action: CommentAction,
) -> Result<(), ApiError> {
    let api = posting.checkout.api;
    let route = format!("pulls/comments/{}", comment.id);
    let result = match action {
        CommentAction::Keep => Ok(()),
        CommentAction::Rewrite(body) if comment.body.as_ref() == Some(&body) => Ok(()),
        CommentAction::Rewrite(body) => api.patch(&route, &json!({"body": body})),
        CommentAction::Delete => api.delete(&route),
    };

    match result {
        // Ignore a comment that someone deleted in the meantime.
        Err(error) if error.cause == Cause::NotFound => Ok(()),
        result => result,
    }
}

/// Posts one review with a comment for each placement. Posts nothing if there are none.
fn post_review(posting: &Posting, placements: &[&Placement]) -> Result<(), ApiError> {
    let Some(first) = placements.first() else {
        return Ok(());
    };

    let comments: Vec<Value> = placements
        .iter()
        .filter_map(|placement| comment_request(posting, placement))
        .collect();
    let review = json!({
        "commit_id": posting.pull.head.sha,
        "event": "COMMENT",
        "body": format!("regraft has {} on these lines.", format_count(comments.len(), "new finding")),
        "comments": comments,
    });

    // GitHub creates a review atomically, so before a retry it is enough to check whether the first
    // comment exists.
    let route = format!("pulls/{}/reviews", posting.pull.number);
    posting.checkout.api.post_once(&route, &review, || {
        Ok(has_comment(posting, first.finding)?.then_some(IgnoredAny))
    })?;
    Ok(())
}

fn has_comment(posting: &Posting, finding: &Finding) -> Result<bool, ApiError> {
    for comment in list_comments(posting)? {
        if posting.identity.read_marker(MARKER_KIND, &comment) == Some(&finding.fingerprint) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Builds the API payload for a new comment, or returns `None` if the diff contains none of the
/// finding's lines.
fn comment_request(posting: &Posting, placement: &Placement) -> Option<Value> {
    let lines = placement.lines.as_ref()?;
    let mut comment = json!({
        "path": placement.finding.path,
        "line": lines.end(),
        // `RIGHT` is the new side of the diff. For a range, `line` is its last line.
        "side": "RIGHT",
        "body": render_body(posting, placement.finding, placement.suggestion.as_ref()),
    });

    if lines.start() < lines.end() {
        comment["start_line"] = json!(lines.start());
        comment["start_side"] = json!("RIGHT");
    }
    Some(comment)
}

fn render_body(posting: &Posting, finding: &Finding, suggestion: Option<&Suggestion>) -> String {
    let marker = posting.identity.marker(MARKER_KIND, &finding.fingerprint);
    let heading = format!("**{}** {}", finding.severity.name(), code(&finding.rule));
    let message = prose(&finding.message);
    let advice = render_advice(posting, finding, suggestion);

    let body = format!("{marker}{heading}: {message}\n\n{advice}");
    body.trim_end().to_owned()
}

/// Renders how to fix a finding: a suggested change if there is one, otherwise the command that
/// applies the patch, otherwise the reason why there is no patch.
fn render_advice(posting: &Posting, finding: &Finding, suggestion: Option<&Suggestion>) -> String {
    if let Some(suggestion) = suggestion {
        let block = fenced("suggestion", &suggestion.text);
        return format!("This is the whole patch:\n\n{block}");
    }

    let Some(patch) = posting.masked.patch_of(finding) else {
        return prose(finding.fix.reason.as_deref().unwrap_or_default());
    };
    let caution = if patch.safety == Safety::Unsafe {
        "Its patch is **unsafe**, so judge it first. "
    } else {
        ""
    };
    let command = fenced("sh", &fix_command(posting.masked, patch));
    format!("{caution}To apply the whole patch:\n\n{command}")
}
