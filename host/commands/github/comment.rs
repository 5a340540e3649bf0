//! The one comment that holds the scorecard, and how regraft knows its own comments.

use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::{Api, Failure};
use crate::report::escape::MARKER;

/// Anyone can paste a marker, so a comment is ours only if its author is too.
pub struct Identity {
    pub author: String,
    /// Tells apart the runs that comment on one pull request with different flags.
    pub key: String,
}

/// On the conversation or in a review.
#[derive(Deserialize)]
pub struct Comment {
    pub id: u64,
    pub body: Option<String>,
    pub user: Option<User>,
    pub in_reply_to_id: Option<u64>,
    pub path: Option<String>,
    pub start_line: Option<usize>,
    pub line: Option<usize>,
}

#[derive(Deserialize)]
pub struct User {
    pub login: String,
}

impl Identity {
    /// The first line of a body.
    pub fn marker(&self, kind: &str, detail: &str) -> String {
        format!(
            "{} -->\n",
            format!("{MARKER}:{kind} {} {detail}", self.key).trim_end()
        )
    }

    /// The detail in the comment's marker, if the comment is ours and of that kind.
    pub fn claim<'a>(&self, kind: &str, comment: &'a Comment) -> Option<&'a str> {
        comment
            .user
            .as_ref()
            .filter(|user| user.login.eq_ignore_ascii_case(&self.author))?;
        let rest = comment
            .body
            .as_ref()?
            .strip_prefix(&format!("{MARKER}:{kind} {} ", self.key))?;
        Some(rest.split_once("-->")?.0.trim())
    }
}

/// Updates the scorecard, or posts it if `has_news`. Gives the author of a comment that it posted.
pub fn publish(
    api: &Api,
    identity: &Identity,
    pull: u64,
    card: &str,
    has_news: bool,
) -> Result<Option<User>, Failure> {
    let route = format!("issues/{pull}/comments");
    let find = || {
        Ok(api
            .list::<Comment>(&route)?
            .into_iter()
            .find(|it| identity.claim("scorecard", it).is_some()))
    };
    let body = format!("{}{}", identity.marker("scorecard", ""), card.trim_end());
    match find()? {
        Some(old) if old.body.as_ref() != Some(&body) => {
            let route = format!("issues/comments/{}", old.id);
            api.send::<IgnoredAny>(Method::PATCH, &route, Some(&json!({"body": body})))
                .map(|_| None)
        }
        None if has_news => Ok(api.create(&route, &json!({"body": body}), find)?.user),
        _ => Ok(None),
    }
}
