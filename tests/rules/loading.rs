//! Where a rule comes from, how it is pinned and cached, and what a bad one is told.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use regraft::rules::digest;
use tiny_http::{Header, Response, Server};

use crate::repo::{Output, Repo};
use crate::{PROBE, assert_has};

/// Serves the probe at `/probe.wasm` and, as a release does, through a redirect.
struct Host {
    server: Arc<Server>,
    downloads: Arc<AtomicUsize>,
    cache: tempfile::TempDir,
    repo: Repo,
}

impl Host {
    fn new() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let downloads = Arc::new(AtomicUsize::new(0));
        let serving = server.clone();
        let counted = downloads.clone();
        std::thread::spawn(move || {
            for request in serving.incoming_requests() {
                assert!(
                    request
                        .headers()
                        .iter()
                        .all(|header| !header.field.equiv("authorization"))
                );

                let response = match request.url() {
                    "/probe.wasm" => {
                        counted.fetch_add(1, Ordering::SeqCst);
                        Response::from_data(PROBE)
                    }
                    "/latest" => Response::from_data([])
                        .with_status_code(302)
                        .with_header(Header::from_bytes("location", "/probe.wasm").unwrap()),
                    _ => Response::from_data([]).with_status_code(404),
                };
                request.respond(response).unwrap();
            }
        });
        Self {
            server,
            downloads,
            cache: tempfile::tempdir().unwrap(),
            repo: Repo::new("-- main.tf --\nlocals {}\n"),
        }
    }

    fn configure(&self, route: &str, pin: &str) {
        let url = format!("http://{}/{route}", self.server.server_addr());
        self.repo.write(
            "regraft.toml",
            format!("set.probe.script = \"say|hello\"\n[[rule]]\nurl = \"{url}\"\n{pin}\n"),
        );
    }

    fn check(&self) -> Output {
        let cache = self.cache.path().to_str().unwrap();
        self.repo.regraft_with(
            &[
                ("REGRAFT_CACHE_DIR", cache),
                ("NO_PROXY", "127.0.0.1"),
                ("GITHUB_TOKEN", "t"),
            ],
            "check",
        )
    }

    fn works(&self) {
        let output = self.check();
        assert!(
            output.status == 0 && output.stdout.contains("hello"),
            "{}",
            output.stderr
        );
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

#[track_caller]
fn fails(output: Output, parts: &[&str]) {
    assert_eq!((output.status, output.stdout.as_str()), (2, ""));

    for part in parts.iter() {
        assert_has(&output.stderr, part);
    }
}

#[test]
fn a_url_needs_the_line_that_the_error_prints_and_is_then_downloaded_once() {
    let host = Host::new();
    host.configure("latest", "");
    let output = host.check();
    assert_eq!(output.status, 2);

    host.configure("latest", output.stderr.lines().last().unwrap());
    let before = host.repo.files();
    for _ in 0..2 {
        host.works();
    }

    assert_eq!(
        host.downloads.load(Ordering::SeqCst),
        2,
        "once for the error, and once for both runs"
    );
    assert_eq!(host.repo.files(), before);
}

#[test]
fn the_cache_survives_parallel_runs_and_damage() {
    let host = Host::new();
    host.configure(
        "probe.wasm",
        &format!("sha256 = \"{}\"", digest(PROBE).to_uppercase()),
    );
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| host.works());
        }
    });
    let entries = || {
        ignore::Walk::new(host.cache.path())
            .flatten()
            .map(|entry| entry.into_path())
            .filter(|path| path.is_file())
    };
    assert_eq!(
        entries().count(),
        3,
        "the download, and two compiled components"
    );

    for entry in entries() {
        let mut bytes = std::fs::read(&entry).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        std::fs::write(entry, bytes).unwrap();
    }

    let before = host.downloads.load(Ordering::SeqCst);
    for _ in 0..2 {
        host.works();
    }

    assert_eq!(host.downloads.load(Ordering::SeqCst), before + 1);
}

#[test]
fn a_bad_download_is_named() {
    let host = Host::new();
    let other = format!("sha256 = \"{}\"", "0".repeat(64));
    host.configure("probe.wasm", &other);
    fails(
        host.check(),
        &["/probe.wasm", "its digest is not", &digest(PROBE)],
    );
    host.configure("gone.wasm", &other);
    fails(host.check(), &["/gone.wasm", "404"]);
}

#[test]
fn a_bad_file_is_named_with_its_cause() {
    let repo = Repo::new("-- main.tf --\nlocals {}\n");
    let later =
        r#"(component (import "regraft:rule/host@7.0.0" (instance (export "log" (func)))))"#;
    let cases = [
        (b"text".to_vec(), "not a WebAssembly component"),
        (
            wat::parse_str("(module)").unwrap(),
            "a core WebAssembly module",
        ),
        (PROBE[..PROBE.len() / 2].to_vec(), "damaged"),
        (
            wat::parse_str("(component)").unwrap(),
            "does not fit the world",
        ),
        (
            wat::parse_str(later).unwrap(),
            "unknown world version, `regraft:rule@7.0.0`",
        ),
    ];
    for (bytes, cause) in cases {
        repo.write("bad.wasm", bytes);
        fails(repo.regraft("check --rule bad.wasm"), &["bad.wasm", cause]);
    }

    fails(
        repo.regraft("check --rule absent.wasm"),
        &["absent.wasm", "Check the path"],
    );
    repo.write("one.wasm", PROBE);
    // The same with an empty custom section is another file with the same ids.
    repo.write("two.wasm", [PROBE, &[0, 1, 0]].concat());
    fails(
        repo.regraft("check --rule one.wasm --rule two.wasm"),
        &["two.wasm", "`probe/act` is already taken"],
    );
    assert_eq!(
        repo.regraft("check --rule one.wasm --rule one.wasm").status,
        0
    );
}

#[test]
fn a_bad_entry_is_named_with_its_cause() {
    let repo = Repo::new("-- main.tf --\nlocals {}\n");
    repo.write("probe.wasm", PROBE);
    let zeros = format!("path = \"probe.wasm\"\nsha256 = \"{}\"", "0".repeat(64));
    for (entry, cause) in [
        ("path = \"absent.wasm\"", "Cannot load the rule absent.wasm"),
        (&zeros, "probe.wasm: its digest is not"),
        (
            "path = \"probe.wasm\"\nsha256 = \"abc\"",
            "not 64 hexadecimal digits",
        ),
        (
            "path = \"probe.wasm\"\ntrusted = true",
            "Did you mean `trust`?",
        ),
        (
            "path = \"probe.wasm\"\ntrust = \"yes\"",
            "must be true or false",
        ),
        (
            "path = \"probe.wasm\"\n[[rule]]\ntrust = true",
            "in entry 2 of",
        ),
        ("trust = true", "either `path` or `url`"),
        ("url = \"probe.wasm\"", "must start with `https://`"),
    ] {
        repo.write("regraft.toml", format!("[[rule]]\n{entry}\n"));
        fails(repo.regraft("check"), &[cause]);
    }
}
