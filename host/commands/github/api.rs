//! The REST client: paging, rate limits, and retries that never repeat a POST blindly.
//!
//! It uses octocrab's raw requests with structs of our own. The typed calls send POST where GitHub wants PATCH,
//! cannot comment on a range of lines, and fail on a comment whose author was deleted.

use std::cell::Cell;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context as _, ensure};
use http::{HeaderMap, Method, StatusCode};
use octocrab::Octocrab;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::context::Context;
use crate::report::escape::shortened;

const ATTEMPTS: u64 = 3;
/// For all rate limits of one run together.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const SEGMENTS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.');

pub struct Api {
    client: Octocrab,
    runtime: tokio::runtime::Runtime,
    repository: String,
    waited: Cell<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Denied,
    /// Or the token may not see it.
    NotFound,
    /// GitHub understood, and did nothing.
    Rejected,
    RateLimited,
    /// It may or may not have taken effect.
    Uncertain,
}

#[derive(Debug)]
pub struct Failure {
    pub cause: Cause,
    message: String,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: String,
}

impl Api {
    pub fn new(context: &Context) -> anyhow::Result<Self> {
        // It fails only if a provider is installed already.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let transport = crate::https::client(&context.api_url)
            .timeout(Duration::from_secs(60))
            .redirect(reqwest::redirect::Policy::none());
        let transport = transport
            .build()
            .context("cannot set up HTTPS; install the system's CA certificates")?;
        let mut builder = (Octocrab::builder().base_uri(&context.api_url))
            .map_err(|_| anyhow::anyhow!("GITHUB_API_URL is not a URL: {}", context.api_url))?
            .add_header(
                http::header::USER_AGENT,
                concat!("regraft/", env!("CARGO_PKG_VERSION")).to_owned(),
            )
            .add_header(
                http::header::ACCEPT,
                "application/vnd.github+json".to_owned(),
            );
        if let Some(token) = &context.token {
            let printable = token.bytes().all(|byte| byte.is_ascii_graphic());
            ensure!(
                printable,
                "GITHUB_TOKEN has a space or a line break in it; set it to the token alone"
            );
            builder = builder.personal_token(token.clone());
        }
        let client = runtime.block_on(async { builder.build_with_reqwest(transport) })?;
        Ok(Self {
            client,
            runtime,
            repository: context.repository.clone(),
            waited: Cell::default(),
        })
    }

    /// Every `route` is relative to the repository.
    pub fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T, Failure> {
        self.send(Method::GET, route, None)
    }

    /// All pages.
    pub fn list<T: DeserializeOwned>(&self, route: &str) -> Result<Vec<T>, Failure> {
        let joint = if route.contains('?') { '&' } else { '?' };
        let mut items = Vec::new();
        for page in 1.. {
            let route = format!("{route}{joint}per_page=100&page={page}");
            let reply = retried(|| self.request(&Method::GET, &route, None))?;
            let found: Vec<T> = decode(&route, &reply)?;
            let is_last = found.is_empty()
                || !header(&reply.headers, "link").is_some_and(|it| it.contains("\"next\""));
            items.extend(found);
            if is_last {
                break;
            }
        }
        Ok(items)
    }

    /// For a request that does no harm if it takes effect twice.
    pub fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
    ) -> Result<T, Failure> {
        decode(route, &retried(|| self.request(&method, route, body))?)
    }

    /// A POST that must take effect once. After a failure that leaves it open whether it did, `find` looks.
    pub fn create<T: DeserializeOwned>(
        &self,
        route: &str,
        body: &Value,
        find: impl Fn() -> Result<Option<T>, Failure>,
    ) -> Result<T, Failure> {
        let mut is_first = true;
        retried(|| {
            let found = if std::mem::take(&mut is_first) {
                None
            } else {
                find()?
            };
            found.map_or_else(
                || decode(route, &self.request(&Method::POST, route, Some(body))?),
                Ok,
            )
        })
    }

    /// Waits out rate limits, since a limited request had no effect.
    fn request(
        &self,
        method: &Method,
        route: &str,
        body: Option<&Value>,
    ) -> Result<Reply, Failure> {
        let name = format!("{method} {}", route.split('?').next().unwrap_or(route));
        loop {
            let reply = self.exchange(method, route, body).map_err(|error| {
                let message = format!(
                    "{name} got no answer: {}",
                    anyhow::Error::from(error).root_cause()
                );
                Failure {
                    cause: Cause::Uncertain,
                    message,
                }
            })?;
            tracing::debug!("{name}: {}", reply.status);
            if reply.status.is_success() {
                return Ok(reply);
            }
            let cause = match (rate_limit(&reply), reply.status.as_u16()) {
                (Some(wait), _) if self.waited.get().saturating_add(wait) <= LONGEST_WAIT => {
                    tracing::warn!(
                        "GitHub's rate limit was reached; waiting {} s",
                        wait.as_secs()
                    );
                    self.waited.set(self.waited.get() + wait);
                    std::thread::sleep(wait);
                    continue;
                }
                (Some(_), _) => Cause::RateLimited,
                (_, 401 | 403) => Cause::Denied,
                (_, 404) => Cause::NotFound,
                (_, 500..) => Cause::Uncertain,
                _ => Cause::Rejected,
            };
            return Err(Failure {
                cause,
                message: format!("{name} gave {}{}", reply.status.as_u16(), reasons(&reply)),
            });
        }
    }

    fn exchange(
        &self,
        method: &Method,
        route: &str,
        body: Option<&Value>,
    ) -> octocrab::Result<Reply> {
        let request = http::Request::builder()
            .method(method)
            .uri(format!("/repos/{}/{route}", self.repository));
        self.runtime.block_on(async {
            let response = self
                .client
                .execute(self.client.build_request(request, body)?)
                .await?;
            let (status, headers) = (response.status(), response.headers().clone());
            Ok(Reply {
                status,
                headers,
                body: self.client.body_to_string(response).await?,
            })
        })
    }
}

/// A branch name or a query value, for a route.
pub fn encoded(text: &str) -> String {
    utf8_percent_encode(text, SEGMENTS).to_string()
}

fn retried<T>(mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T, Failure> {
    for pause in 1..ATTEMPTS {
        match attempt() {
            Err(failure) if failure.cause == Cause::Uncertain => {
                tracing::info!("{failure}; trying again")
            }
            settled => return settled,
        }
        std::thread::sleep(Duration::from_secs(pause));
    }
    attempt()
}

fn decode<T: DeserializeOwned>(route: &str, reply: &Reply) -> Result<T, Failure> {
    serde_json::from_str(if reply.body.is_empty() { "null" } else { &reply.body }).map_err(|error| Failure {
        cause: Cause::Uncertain,
        message: format!(
            "the answer to {route} is not what GitHub sends ({error}); check GITHUB_API_URL and any proxy"
        ),
    })
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// How long to wait, if the reply is a rate limit.
fn rate_limit(reply: &Reply) -> Option<Duration> {
    if !matches!(reply.status.as_u16(), 403 | 429) {
        return None;
    }
    let number = |name| header(&reply.headers, name)?.parse::<u64>().ok();
    let now = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs();
    let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
    let unstated =
        reply.status == StatusCode::TOO_MANY_REQUESTS || reply.body.contains("rate limit");
    let seconds = number("retry-after")
        .or(reset.map(|reset| reset.saturating_sub(now)))
        .or(unstated.then_some(60))?;
    Some(Duration::from_secs(seconds.max(1)))
}

fn reasons(reply: &Reply) -> String {
    let body: Value = serde_json::from_str(&reply.body).unwrap_or_default();
    let details = body["errors"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|error| error.get("message").unwrap_or(error));
    let reasons: Vec<_> = [&body["message"]]
        .into_iter()
        .chain(details)
        .filter_map(Value::as_str)
        .collect();
    if reasons.is_empty() {
        String::new()
    } else {
        format!(" ({})", shortened(&reasons.join(": "), 300))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(status: u16, headers: &[(&'static str, &str)], body: &str) -> Option<u64> {
        let headers = headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        rate_limit(&Reply {
            status: status.try_into().unwrap(),
            headers,
            body: body.into(),
        })
        .map(|it| it.as_secs())
    }

    #[test]
    fn retry_after_comes_before_the_reset_time_and_that_before_a_minute() {
        let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "5")];
        assert_eq!(
            wait(403, &[spent[0], spent[1], ("retry-after", "7")], ""),
            Some(7)
        );
        assert_eq!(wait(403, &spent, ""), Some(1));
        assert_eq!(
            wait(403, &[], "You have exceeded a secondary rate limit"),
            Some(60)
        );
        assert_eq!(wait(429, &[], ""), Some(60));
        assert_eq!(
            wait(
                403,
                &[("x-ratelimit-remaining", "9"), spent[1]],
                "Resource not accessible"
            ),
            None
        );
    }
}
