//! Keeps a review comment on each line of a pull request's diff that has a new finding.
//!
//! A comment's marker holds its finding's fingerprint, so a later run can update or remove it.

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
use crate::report::{Finding, Safety, counted};
use placement::{Placement, place_new_findings};
use suggestion::Suggestion;

/// More would trip GitHub's abuse limits, and bury the review. The scorecard has the rest.
const MAX_COMMENTS: usize = 30;

/// The kind in the marker of a review comment.
const MARKER_KIND: &str = "finding";

/// What to do with a comment of a previous run.
enum Upkeep {
    Keep,
    Rewrite(String),
    Delete,
}

/// Brings the existing comments up to date, and adds the missing ones. Returns how many it added.
pub(super) fn publish(posting: &Posting) -> Result<usize, ApiError> {
    let comments = list_comments(posting)?;
    let placements = place_new_findings(posting)?;
    let commented = update_comments(posting, &comments, &placements)?;

    let mut missing = Vec::new();
    let mut room = MAX_COMMENTS;
    for placement in &placements {
        if commented.contains(placement.finding.fingerprint.as_str()) {
            room = room.saturating_sub(1);
        } else if placement.lines.is_some() {
            missing.push(placement);
        }
    }
    missing.truncate(room);

    post_review(posting, &missing)?;
    Ok(missing.len())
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
    let answered: HashSet<u64> = comments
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
        let upkeep = match placement {
            Some(placement) => upkeep_with_finding(posting, comment, placement),
            None => upkeep_without_finding(posting, fingerprint, answered.contains(&comment.id)),
        };
        apply_upkeep(posting, comment, upkeep)?;
    }
    Ok(fingerprints)
}

/// Decides about a comment whose finding is still there.
fn upkeep_with_finding(posting: &Posting, comment: &Comment, placement: &Placement) -> Upkeep {
    let lines = comment
        .line
        .map(|last| comment.start_line.unwrap_or(last)..=last);
    let is_in_place =
        lines == placement.lines && comment.path.as_ref() == Some(&placement.finding.path);

    // A suggestion replaces the comment's lines, so it is withdrawn if they are the wrong ones.
    let suggestion = if is_in_place {
        placement.suggestion.as_ref()
    } else {
        None
    };
    Upkeep::Rewrite(render_body(posting, placement.finding, suggestion))
}

/// Decides about a comment whose finding is no longer reported as new.
fn upkeep_without_finding(posting: &Posting, fingerprint: &str, has_replies: bool) -> Upkeep {
    // After a crash, a finding that is missing may still be there.
    if posting.masked.crashed() {
        return Upkeep::Keep;
    }

    let marker = posting.identity.marker(MARKER_KIND, fingerprint);
    for silenced in &posting.masked.silenced {
        if silenced.fingerprint.as_deref() == Some(fingerprint) {
            return Upkeep::Rewrite(format!("{marker}⚠️ {}", prose(&silenced.sentence())));
        }
    }

    if has_replies {
        Upkeep::Rewrite(marker + "✅ Fixed.")
    } else {
        Upkeep::Delete
    }
}

fn apply_upkeep(posting: &Posting, comment: &Comment, upkeep: Upkeep) -> Result<(), ApiError> {
    let api = posting.checkout.api;
    let route = format!("pulls/comments/{}", comment.id);
    let result = match upkeep {
        Upkeep::Keep => Ok(()),
        Upkeep::Rewrite(body) if comment.body.as_ref() == Some(&body) => Ok(()),
        Upkeep::Rewrite(body) => api.patch(&route, &json!({"body": body})),
        Upkeep::Delete => api.delete(&route),
    };

    match result {
        // Someone has deleted the comment meanwhile.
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
        "body": format!("regraft has {} on these lines.", counted(comments.len(), "new finding")),
        "comments": comments,
    });

    // A review lands whole, so one of its comments shows that it did.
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

/// Returns a new comment as the API takes it, or `None` if it has no line to go on.
fn comment_request(posting: &Posting, placement: &Placement) -> Option<Value> {
    let lines = placement.lines.as_ref()?;
    let mut comment = json!({
        "path": placement.finding.path,
        "line": lines.end(),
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

/// Offers the suggestion, or else the command that applies the patch, or says why there is none.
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
