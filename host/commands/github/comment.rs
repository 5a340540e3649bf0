//! Recognizes regraft's own comments, and maintains the pull request comment that contains the
//! scorecard (the Markdown summary of a run).
//!
//! Every comment that regraft posts starts with a *marker*, a hidden HTML comment. The marker
//! contains the kind of comment, the run's key, and an optional detail such as a finding's
//! fingerprint. Later runs use it to update the comment instead of posting a duplicate.

use serde::Deserialize;
use serde_json::json;

use super::api::{Api, ApiError};
use crate::report::escape::MARKER;

/// The marker kind of the scorecard comment.
const SCORECARD: &str = "scorecard";

/// The author and key that identify a comment as belonging to this run or an earlier one with the
/// same flags.
pub(super) struct Identity {
    /// The login that the token posts as. Anyone can paste a marker, so the author must match too.
    pub author: String,
    /// A digest that distinguishes runs that comment on the same pull request with different flags.
    pub key: String,
}

/// A comment on a pull request's conversation, or in a review.
#[derive(Deserialize)]
pub(super) struct Comment {
    pub id: u64,
    pub body: Option<String>,
    /// The author, or `None` if the account was deleted.
    pub user: Option<User>,
    pub in_reply_to_id: Option<u64>,
    pub path: Option<String>,
    pub start_line: Option<usize>,
    pub line: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct User {
    pub login: String,
}

impl Identity {
    /// Returns the marker line that starts a comment of the given kind.
    pub fn marker(&self, kind: &str, detail: &str) -> String {
        let opening = format!("{MARKER}:{kind} {} {detail}", self.key);
        // `MARKER` opens the HTML comment. Trimming avoids a double space if `detail` is empty.
        format!("{} -->\n", opening.trim_end())
    }

    pub fn scorecard_marker(&self) -> String {
        self.marker(SCORECARD, "")
    }

    /// Returns the detail from a comment's marker, or `None` if the comment's author, key or kind
    /// does not match.
    pub fn read_marker<'a>(&self, kind: &str, comment: &'a Comment) -> Option<&'a str> {
        if !self.is_author(comment.user.as_ref()?) {
            return None;
        }

        let opening = format!("{MARKER}:{kind} {} ", self.key);
        let rest = comment.body.as_ref()?.strip_prefix(&opening)?;
        let (detail, _) = rest.split_once("-->")?;
        Some(detail.trim())
    }

    pub fn is_author(&self, user: &User) -> bool {
        user.login.eq_ignore_ascii_case(&self.author)
    }
}

/// The scorecard's comment on one pull request, which may not exist yet.
pub(super) struct ScorecardComment<'a> {
    pub api: &'a Api,
    pub identity: &'a Identity,
    pub pull_number: u64,
}

impl ScorecardComment<'_> {
    pub fn find(&self) -> Result<Option<Comment>, ApiError> {
        let comments: Vec<Comment> = self.api.list(&self.route())?;
        Ok(comments
            .into_iter()
            .find(|comment| self.identity.read_marker(SCORECARD, comment).is_some()))
    }

    pub fn create(&self, scorecard: &str) -> Result<Comment, ApiError> {
        let request = json!({"body": self.body(scorecard)});
        self.api.post_once(&self.route(), &request, || self.find())
    }

    /// Replaces the body of the existing comment with `scorecard`, unless it is unchanged.
    pub fn update(&self, existing: &Comment, scorecard: &str) -> Result<(), ApiError> {
        let body = self.body(scorecard);
        if existing.body.as_ref() == Some(&body) {
            return Ok(());
        }

        let route = format!("issues/comments/{}", existing.id);
        self.api.patch(&route, &json!({"body": body}))
    }

    fn body(&self, scorecard: &str) -> String {
        self.identity.scorecard_marker() + scorecard.trim_end()
    }

    fn route(&self) -> String {
        format!("issues/{}/comments", self.pull_number)
    }
}
