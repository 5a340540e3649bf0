//! A blocking client for GitHub's REST API that handles pagination, rate limits and retries.
//!
//! A POST that must not take effect twice is retried only after checking that the earlier attempt
//! failed (see [`Api::post_once`]).
//!
//! The client uses octocrab's raw requests with our own response types. octocrab's typed calls send
//! POST where GitHub expects PATCH, cannot comment on a range of lines, and fail on a comment whose
//! author was deleted.

use std::cell::Cell;
use std::fmt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context as _, bail, ensure};
use http::header::{ACCEPT, USER_AGENT};
use http::{HeaderMap, Method, StatusCode};
use octocrab::Octocrab;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::context::WorkflowContext;
use crate::report::escape::truncate_with_ellipsis;

const MAX_ATTEMPTS: u64 = 3;
/// The maximum total time that one run may spend waiting for rate limits.
const MAX_TOTAL_WAIT: Duration = Duration::from_secs(300);
const REGRAFT_AGENT: &str = concat!("regraft/", env!("CARGO_PKG_VERSION"));
/// The characters that are escaped in a route.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.');

/// A blocking client for one repository. Every route is relative to `/repos/OWNER/NAME/`.
pub(super) struct Api {
    client: Octocrab,
    runtime: tokio::runtime::Runtime,
    repository: String,
    /// How long this run has waited for rate limits.
    waited: Cell<Duration>,
}

/// A failed API request.
#[derive(Debug)]
pub(super) struct ApiError {
    pub cause: Cause,
    message: String,
}

/// The category of an [`ApiError`], which determines whether the request is retried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// The token is not valid, or lacks a permission.
    Denied,
    /// The resource does not exist, or is not visible to the token.
    NotFound,
    /// GitHub rejected the request for another reason, and made no change.
    Rejected,
    RateLimited,
    /// The request may or may not have taken effect.
    Uncertain,
}

impl fmt::Display for ApiError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for ApiError {}

impl Api {
    pub fn new(context: &WorkflowContext) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let transport = crate::https::client(&context.api_url)
            .timeout(Duration::from_secs(60))
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .context("cannot set up HTTPS; install the system's CA certificates")?;

        let Ok(builder) = Octocrab::builder().base_uri(&context.api_url) else {
            bail!("GITHUB_API_URL is not a URL: {}", context.api_url);
        };
        let mut builder = builder
            .add_header(USER_AGENT, REGRAFT_AGENT.to_owned())
            .add_header(ACCEPT, "application/vnd.github+json".to_owned());
        if let Some(token) = &context.token {
            ensure!(
                token.bytes().all(|byte| byte.is_ascii_graphic()),
                "GITHUB_TOKEN has a space or a line break in it; set it to the token alone"
            );
            builder = builder.personal_token(token.clone());
        }

        // Build inside the runtime, since octocrab's client needs a Tokio context.
        let client = runtime.block_on(async { builder.build_with_reqwest(transport) })?;
        Ok(Self {
            client,
            runtime,
            repository: context.repository.clone(),
            waited: Cell::default(),
        })
    }

    pub fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T, ApiError> {
        self.send(Method::GET, route, None)
    }

    /// Fetches every page of a list endpoint, and returns the combined items.
    pub fn list<T: DeserializeOwned>(&self, route: &str) -> Result<Vec<T>, ApiError> {
        let separator = if route.contains('?') { '&' } else { '?' };
        let mut items = Vec::new();
        for number in 1.. {
            let route = format!("{route}{separator}per_page=100&page={number}");
            let reply = with_retries(|| self.request(&Method::GET, &route, None))?;
            let page: Vec<T> = reply.decode(&route)?;

            let is_last = page.is_empty() || !reply.has_next_page();
            items.extend(page);
            if is_last {
                break;
            }
        }
        Ok(items)
    }

    pub fn patch(&self, route: &str, body: &Value) -> Result<(), ApiError> {
        self.send::<IgnoredAny>(Method::PATCH, route, Some(body))?;
        Ok(())
    }

    pub fn delete(&self, route: &str) -> Result<(), ApiError> {
        self.send::<IgnoredAny>(Method::DELETE, route, None)?;
        Ok(())
    }

    /// Sends a POST that is safe to retry, such as one that creates a blob.
    pub fn post<T: DeserializeOwned>(&self, route: &str, body: &Value) -> Result<T, ApiError> {
        self.send(Method::POST, route, Some(body))
    }

    /// Sends a POST that must not take effect twice, such as one that creates a comment.
    ///
    /// After an attempt with an uncertain outcome, `find_created` is called to look for the object
    /// that it would have created. The POST is retried only if that returns `None`.
    pub fn post_once<T: DeserializeOwned>(
        &self,
        route: &str,
        body: &Value,
        find_created: impl Fn() -> Result<Option<T>, ApiError>,
    ) -> Result<T, ApiError> {
        let mut is_retry = false;
        with_retries(|| {
            if is_retry && let Some(created) = find_created()? {
                return Ok(created);
            }
            is_retry = true;
            self.request(&Method::POST, route, Some(body))?
                .decode(route)
        })
    }

    /// Sends a request that is safe to retry, and decodes the response.
    fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
    ) -> Result<T, ApiError> {
        let reply = with_retries(|| self.request(&method, route, body))?;
        reply.decode(route)
    }

    /// Sends a request, and converts an unsuccessful status to an error.
    ///
    /// On a rate limit, this waits and sends the request again. That is safe for any method, since
    /// a rate-limited request has no effect.
    fn request(
        &self,
        method: &Method,
        route: &str,
        body: Option<&Value>,
    ) -> Result<Reply, ApiError> {
        let path = route.split('?').next().unwrap_or(route);
        let name = format!("{method} {path}");

        loop {
            let reply = match self.exchange(method, route, body) {
                Ok(reply) => reply,
                Err(error) => return Err(no_response_error(&name, &error.into())),
            };
            tracing::debug!("{name}: {}", reply.status);
            if reply.status.is_success() {
                return Ok(reply);
            }

            let Some(wait) = reply.rate_limit_wait() else {
                return Err(reply.to_error(&name, cause_of_status(reply.status)));
            };
            let total_wait = self.waited.get().saturating_add(wait);
            if total_wait > MAX_TOTAL_WAIT {
                return Err(reply.to_error(&name, Cause::RateLimited));
            }

            let seconds = wait.as_secs();
            tracing::warn!("GitHub's rate limit was reached; waiting {seconds} s");
            self.waited.set(total_wait);
            std::thread::sleep(wait);
        }
    }

    /// Sends one HTTP request, and reads the whole reply.
    fn exchange(
        &self,
        method: &Method,
        route: &str,
        body: Option<&Value>,
    ) -> octocrab::Result<Reply> {
        let builder = http::Request::builder()
            .method(method)
            .uri(format!("/repos/{}/{route}", self.repository));

        self.runtime.block_on(async {
            let request = self.client.build_request(builder, body)?;
            let response = self.client.execute(request).await?;
            Ok(Reply {
                status: response.status(),
                headers: response.headers().clone(),
                body: self.client.body_to_string(response).await?,
            })
        })
    }
}

/// Escapes a branch name or a query value for use in a route.
pub(super) fn url_encode(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// Calls `attempt` up to [`MAX_ATTEMPTS`] times while it fails with [`Cause::Uncertain`], waiting
/// one second longer before each retry.
fn with_retries<T>(mut attempt: impl FnMut() -> Result<T, ApiError>) -> Result<T, ApiError> {
    for pause in 1..MAX_ATTEMPTS {
        match attempt() {
            Err(error) if error.cause == Cause::Uncertain => {
                tracing::info!("{error}; trying again");
            }
            result => return result,
        }
        std::thread::sleep(Duration::from_secs(pause));
    }
    attempt()
}

/// Builds the error for a request that received no response.
fn no_response_error(request_name: &str, error: &anyhow::Error) -> ApiError {
    ApiError {
        cause: Cause::Uncertain,
        message: format!("{request_name} got no answer: {}", error.root_cause()),
    }
}

fn cause_of_status(status: StatusCode) -> Cause {
    match status.as_u16() {
        401 | 403 => Cause::Denied,
        404 => Cause::NotFound,
        500.. => Cause::Uncertain,
        _ => Cause::Rejected,
    }
}

/// An HTTP response whose body has been read in full.
struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: String,
}

impl Reply {
    /// Decodes the body as JSON. An empty body counts as `null`.
    fn decode<T: DeserializeOwned>(&self, route: &str) -> Result<T, ApiError> {
        let json = if self.body.is_empty() {
            "null"
        } else {
            &self.body
        };
        serde_json::from_str(json).map_err(|error| ApiError {
            cause: Cause::Uncertain,
            message: format!(
                "the answer to {route} is not what GitHub sends ({error}); \
                 check GITHUB_API_URL and any proxy"
            ),
        })
    }

    fn has_next_page(&self) -> bool {
        let links = self.header("link").unwrap_or_default();
        // Every page but the last has a header such as `link: <URL>; rel="next"`.
        links.contains("\"next\"")
    }

    /// Returns how long to wait before retrying, or `None` if the response is not a rate limit.
    ///
    /// Uses the `retry-after` header if present, then the quota's reset time, and otherwise one
    /// minute.
    fn rate_limit_wait(&self) -> Option<Duration> {
        // GitHub reports a rate limit with either status, but also uses 403 for a missing
        // permission.
        if !matches!(self.status.as_u16(), 403 | 429) {
            return None;
        }

        let seconds = if let Some(seconds) = self.number_header("retry-after") {
            seconds
        } else if self.number_header("x-ratelimit-remaining") == Some(0)
            && let Some(reset_time) = self.number_header("x-ratelimit-reset")
        {
            // The reset time is in seconds since the Unix epoch.
            let now = SystemTime::now().duration_since(UNIX_EPOCH);
            reset_time.saturating_sub(now.unwrap_or_default().as_secs())
        } else if self.status == StatusCode::TOO_MANY_REQUESTS || self.body.contains("rate limit") {
            60
        } else {
            return None;
        };
        Some(Duration::from_secs(seconds.max(1)))
    }

    /// Builds the error for a failed request, including the reasons from the response body.
    fn to_error(&self, request_name: &str, cause: Cause) -> ApiError {
        let body: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let mut reasons = vec![&body["message"]];
        if let Some(errors) = body["errors"].as_array() {
            for error in errors {
                // An item of `errors` is either an object with a `message`, or a plain string.
                reasons.push(error.get("message").unwrap_or(error));
            }
        }
        let reasons: Vec<&str> = reasons.into_iter().filter_map(Value::as_str).collect();

        let mut message = format!("{request_name} gave {}", self.status.as_u16());
        if !reasons.is_empty() {
            message += &format!(" ({})", truncate_with_ellipsis(&reasons.join(": "), 300));
        }
        ApiError { cause, message }
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn number_header(&self, name: &str) -> Option<u64> {
        self.header(name)?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds_to_wait(status: u16, headers: &[(&'static str, &str)], body: &str) -> Option<u64> {
        let mut reply = Reply {
            status: status.try_into().unwrap(),
            headers: HeaderMap::new(),
            body: body.into(),
        };
        for (name, value) in headers {
            reply.headers.insert(*name, value.parse().unwrap());
        }
        Some(reply.rate_limit_wait()?.as_secs())
    }

    #[test]
    fn retry_after_comes_before_the_reset_time_and_that_before_a_minute() {
        let spent = ("x-ratelimit-remaining", "0");
        let not_spent = ("x-ratelimit-remaining", "9");
        let reset = ("x-ratelimit-reset", "5");
        let retry = ("retry-after", "7");
        let secondary_limit = "You have exceeded a secondary rate limit";
        let denied = "Resource not accessible";

        assert_eq!(seconds_to_wait(403, &[spent, reset, retry], ""), Some(7));
        assert_eq!(seconds_to_wait(403, &[spent, reset], ""), Some(1));
        assert_eq!(seconds_to_wait(403, &[], secondary_limit), Some(60));
        assert_eq!(seconds_to_wait(429, &[], ""), Some(60));
        assert_eq!(seconds_to_wait(403, &[not_spent, reset], denied), None);
    }
}
