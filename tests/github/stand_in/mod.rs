//! A stand-in for GitHub's REST API on loopback, over a real git repository.
//!
//! It enforces the rules that are known to bite: paging, the size of a body, where a review comment
//! may go, fast-forwards, rate limits and read-only tokens. A test fails if a client broke one
//! without being made to.

mod git_data;
mod openapi;
mod routes;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

pub use openapi::schema_errors;

pub const TOKEN: &str = "stand-in-token";
pub const BOT: &str = "github-actions[bot]";
pub const REPOSITORY: &str = "acme/infra";

pub struct StandIn {
    pub url: String,
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    origin: PathBuf,
    /// `/api/v3` on an enterprise server.
    pub prefix: &'static str,
    /// Who the token is.
    pub login: &'static str,
    pub read_only: bool,
    /// The files list leaves out its patches, as for very large files.
    pub no_patches: bool,
    pub pulls: Vec<Value>,
    pub comments: Vec<Value>,
    pub review_comments: Vec<Value>,
    /// Each is used once, on the first request that starts with its text.
    pub faults: Vec<(&'static str, Fault)>,
    /// As `METHOD route?query`, with the route relative to the repository.
    pub requests: Vec<String>,
    /// The `Authorization` headers of each request that git made.
    pub git_credentials: Vec<Vec<String>>,
    violations: Vec<String>,
    limited_until: Option<Instant>,
    last_id: u64,
}

pub enum Fault {
    Status(u16),
    /// It takes effect, and the answer is a 502.
    LostAnswer,
    /// A secondary limit, with `Retry-After`.
    RetryAfter(u64),
    /// The primary limit, with its reset time.
    Spent(u64),
    /// Something else happens first.
    Race(Box<dyn FnOnce() + Send>),
}

struct Call {
    method: String,
    route: String,
    query: BTreeMap<String, String>,
    body: Value,
}

struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Value,
}

impl Reply {
    fn new(status: u16, body: Value) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body,
        }
    }

    fn error(status: u16, message: &str) -> Self {
        Self::new(status, json!({"message": message}))
    }
}

impl StandIn {
    pub fn start(origin: &Path) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let state = Arc::new(Mutex::new(State {
            origin: origin.to_owned(),
            login: BOT,
            ..State::default()
        }));
        let listener = server.clone();
        let shared = state.clone();
        std::thread::spawn(move || {
            for mut request in listener.incoming_requests() {
                let reply = shared.lock().unwrap().serve(&mut request);
                let body = if reply.body.is_null() {
                    String::new()
                } else {
                    reply.body.to_string()
                };
                let mut response = Response::from_string(body).with_status_code(reply.status);
                for (name, value) in reply.headers {
                    response.add_header(Header::from_bytes(name, value).unwrap());
                }

                request.respond(response).unwrap();
            }
        });
        Self {
            url: format!("http://{}", server.server_addr()),
            server,
            state,
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.server.unblock();
        if !std::thread::panicking() {
            assert_eq!(
                self.state().violations,
                [""; 0],
                "the client broke GitHub's rules"
            );
        }
    }
}

impl State {
    /// The requests that would change something.
    pub fn writes(&self) -> Vec<&str> {
        self.requests
            .iter()
            .map(String::as_str)
            .filter(|request| !request.starts_with("GET"))
            .collect()
    }

    fn serve(&mut self, request: &mut tiny_http::Request) -> Reply {
        let headers = |name: &'static str| {
            let named = request
                .headers()
                .iter()
                .filter(|header| header.field.equiv(name));
            named
                .map(|header| header.value.to_string())
                .collect::<Vec<_>>()
        };
        let credentials = headers("Authorization");
        let agents = headers("User-Agent");
        // A proxy is given the whole URL.
        let url = request.url().to_owned();
        let url = url
            .strip_prefix("http://")
            .map_or(&*url, |rest| &rest[rest.find('/').unwrap()..]);
        if url.contains("/info/refs") {
            self.git_credentials.push(credentials);
            return Reply::error(404, "Not Found");
        }
        let Some(rest) = url.strip_prefix(&format!("{}/repos/{REPOSITORY}/", self.prefix)) else {
            return self.refuse(404, &format!("{url} is outside the repository"));
        };
        let decode = |text: &str| {
            percent_encoding::percent_decode_str(text)
                .decode_utf8_lossy()
                .into_owned()
        };
        let (route, query) = rest.split_once('?').unwrap_or((rest, ""));
        let query = query.split('&').filter_map(|pair| pair.split_once('='));
        let call = Call {
            method: request.method().to_string(),
            route: decode(route),
            query: query
                .map(|(name, value)| (name.to_owned(), decode(value)))
                .collect(),
            body: serde_json::from_reader(request.as_reader()).unwrap_or_default(),
        };
        self.requests.push(format!("{} {rest}", call.method));
        if agents.is_empty() {
            return self.refuse(403, "a request has no User-Agent");
        }
        if credentials != [format!("Bearer {TOKEN}")] {
            return Reply::error(401, "Bad credentials");
        }
        let reply = self.answer(&call);
        self.violations.extend(openapi::check(&call, &reply));
        reply
    }

    fn answer(&mut self, call: &Call) -> Reply {
        if self
            .limited_until
            .is_some_and(|until| Instant::now() < until)
        {
            return self.refuse(403, "a request came before the rate limit was over");
        }
        if self.read_only && call.method != "GET" {
            return Reply::error(403, "Resource not accessible by integration");
        }
        let name = format!("{} {}", call.method, call.route);
        let due = self
            .faults
            .iter()
            .position(|(start, _)| name.starts_with(start));
        let mut limit = |status, seconds, headers| {
            self.limited_until = Some(Instant::now() + Duration::from_secs(seconds));
            Reply {
                headers,
                ..Reply::error(status, "API rate limit exceeded")
            }
        };
        match due.map(|index| self.faults.remove(index).1) {
            None => self.route(call),
            Some(Fault::Status(status)) => Reply::error(status, "Made to fail"),
            Some(Fault::RetryAfter(seconds)) => {
                limit(429, seconds, vec![("Retry-After", seconds.to_string())])
            }
            Some(Fault::Spent(seconds)) => {
                let reset = SystemTime::now()
                    .duration_since(UNIX_EPOCH)
                    .unwrap()
                    .as_secs()
                    + seconds
                    + 1;
                limit(
                    403,
                    seconds,
                    vec![
                        ("X-RateLimit-Remaining", "0".into()),
                        ("X-RateLimit-Reset", reset.to_string()),
                    ],
                )
            }
            Some(Fault::LostAnswer) => {
                self.route(call);
                Reply::error(502, "Bad Gateway")
            }
            Some(Fault::Race(action)) => {
                action();
                self.route(call)
            }
        }
    }

    /// An error that a correct client never earns.
    fn refuse(&mut self, status: u16, message: &str) -> Reply {
        self.violations.push(message.to_owned());
        Reply::error(status, message)
    }
}
