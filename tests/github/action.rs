//! `action.yml` and its scripts.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::stand_in::{REPOSITORY, TOKEN};
use crate::support::code::{ROOT, new, old};
use crate::support::{BINARY, World, assert_has, assert_lacks, git, isolated, write};

const WORKFLOW: &str = r#"on: pull_request
jobs:
  regraft:
    runs-on: host
    steps:
      - uses: actions/checkout@v7
      - id: regraft
        uses: ./
        with:
          binary: ${{ env.BINARY }}
          paths: |
            prod
            my root
          select: kubernetes, terraform
      - if: always()
        run: echo "status=$STATUS errors=$ERRORS" && test -s "$JSON" && test -s "$SARIF" && echo files=there
        env:
          STATUS: ${{ steps.regraft.outcome }}
          ERRORS: ${{ steps.regraft.outputs.new-errors }}
          JSON: ${{ steps.regraft.outputs.json }}
          SARIF: ${{ steps.regraft.outputs.sarif }}
"#;

/// Stands in for actions/upload-artifact, which act would have to download.
const UPLOAD: &str = r#"name: upload
inputs: { name: {}, path: {}, overwrite: {} }
runs:
  using: composite
  steps:
    - run: cp "$FILE" "$ARTIFACTS/$NAME"
      shell: bash
      env: { FILE: "${{ inputs.path }}", NAME: "${{ inputs.name }}" }
"#;

fn copy_action(to: &Path) {
    for file in [
        "action.yml",
        "action/install.sh",
        "action/run.sh",
        "action/pin.sh",
    ] {
        write(
            &to.join(file),
            fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap(),
        );
    }
}

fn outcome(command: &mut Command) -> (Option<i32>, String) {
    let output = command.output().unwrap();
    (
        output.status.code(),
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
    )
}

#[test]
#[ignore = "needs act; .ci/action runs it"]
fn act_runs_a_workflow_from_checkout_to_posted_comment() {
    let world = World::new(&[
        (".github/workflows/regraft.yml", WORKFLOW),
        ("prod/root.tf", ROOT),
        ("prod/main.tf", &old("a")),
    ]);
    world.push_with("main", copy_action);
    world.push(
        "topic",
        &[("prod/main.tf", &new("a")), ("my root/root.tf", ROOT)],
    );
    world.github.state().open_pull("topic", "main");
    world.check_out_merge();
    // act copies no empty folder, and git needs `refs`.
    git(
        &world.checkout,
        &["update-ref", "refs/remotes/pull/1/merge", "HEAD"],
    );
    let folder = world.folder.path();
    write(&folder.join("event.json"), world.pull_payload().to_string());
    write(&folder.join("upload/action.yml"), UPLOAD);
    fs::create_dir(folder.join("artifacts")).unwrap();
    let action = fs::read_to_string(world.checkout.join("action.yml")).unwrap();
    let upload = action
        .split_whitespace()
        .find(|word| word.starts_with("actions/upload-artifact@"))
        .unwrap();

    let url = &world.github.url;
    let mut act = isolated("act", &world.checkout);
    act.env("HOME", folder)
        .env("ACT_DISABLE_VERSION_CHECK", "1");
    act.args([
        "pull_request",
        "--platform=host=-self-hosted",
        "--action-offline-mode",
        "--no-cache-server",
    ]);
    act.args([
        "--container-daemon-socket=-",
        "--artifact-server-addr=127.0.0.1",
        "--cache-server-addr=127.0.0.1",
    ]);
    act.arg(format!("--eventpath={}/event.json", folder.display()));
    act.arg(format!(
        "--local-repository={upload}={}/upload",
        folder.display()
    ));
    act.arg(format!("--secret=GITHUB_TOKEN={TOKEN}"));
    act.args([
        format!("--env=GITHUB_API_URL={url}"),
        format!("--env=GITHUB_SERVER_URL={url}"),
    ]);
    act.args([
        format!("--env=GITHUB_REPOSITORY={REPOSITORY}"),
        format!("--env=BINARY={BINARY}"),
    ]);
    let (status, log) = outcome(act.arg(format!("--env=ARTIFACTS={}/artifacts", folder.display())));

    assert_has(&log, "status=failure errors=1");
    assert_has(&log, "| files=there");
    assert_eq!(status, Some(1), "{log}");
    assert_has(&world.scorecard(), "1 new error");
    assert_has(&world.scorecard(), "`my root`");
    assert_eq!(world.review_comments().len(), 1);

    let artifact = fs::read_dir(folder.join("artifacts"))
        .unwrap()
        .next()
        .expect("no artifact")
        .unwrap()
        .path();
    git(
        &world.checkout,
        &["apply", "--check", artifact.to_str().unwrap()],
    );
}

/// A copy of the action, whose source is a program that only says `built`.
struct Action(tempfile::TempDir);

impl Action {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        copy_action(folder.path());
        let package = "name = \"regraft\"\nversion = \"0.1.0\"\n";
        write(
            &folder.path().join("Cargo.toml"),
            format!("[package]\n{package}rust-version = \"1.80\"\n"),
        );
        write(
            &folder.path().join("Cargo.lock"),
            format!("version = 3\n\n[[package]]\n{package}"),
        );
        write(
            &folder.path().join("src/main.rs"),
            "fn main() { println!(\"built\") }",
        );
        Self(folder)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn script(&self, name: &str, text: &str) {
        write(&self.path(name), format!("#!/bin/sh\n{text}\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn bash(&self, script: &str) -> Command {
        let mut bash = isolated("bash", self.0.path());
        let rust = ["RUSTUP_HOME", "RUSTUP_TOOLCHAIN"]
            .into_iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        bash.arg(script).envs(rust).envs([
            ("RUNNER_OS", "Linux"),
            ("RUNNER_ARCH", "X64"),
            ("CARGO_NET_OFFLINE", "true"),
        ]);
        bash.env("RUNNER_TEMP", self.0.path())
            .env("GITHUB_OUTPUT", self.path("outputs"));
        bash
    }

    /// Pins a release as the release workflow does, and serves `served` in its place, once.
    fn release(&self, served: Option<&'static str>) {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        self.script("binaries/regraft-Linux-X64", "echo released");
        self.script("binaries/regraft-Linux-ARM64", "echo other");
        let pins = outcome(
            self.bash("action/pin.sh")
                .args(["binaries", &format!("http://{}", server.server_addr())]),
        )
        .1;
        write(&self.path("action/release.txt"), pins);
        std::thread::spawn(move || {
            let request = server.recv().unwrap();
            let found = if request.url() == "/regraft-Linux-X64" {
                served
            } else {
                None
            };
            let response = tiny_http::Response::from_string(format!(
                "#!/bin/sh\n{}\n",
                found.unwrap_or_default()
            ));
            request
                .respond(response.with_status_code(if found.is_some() { 200 } else { 404 }))
                .unwrap();
        });
    }

    /// What the installed binary prints, or the log of a failure.
    fn install(&self, input: &str) -> Result<String, String> {
        write(&self.path("outputs"), "");
        let (status, log) = outcome(
            self.bash("action/install.sh")
                .env("REGRAFT_INPUT_BINARY", input),
        );
        match fs::read_to_string(self.path("outputs"))
            .unwrap()
            .trim()
            .strip_prefix("binary=")
        {
            Some(binary) if status == Some(0) => {
                Ok(outcome(&mut Command::new(binary)).1.trim().to_owned())
            }
            _ => Err(format!("{status:?} {log}")),
        }
    }
}

#[test]
#[ignore = "needs bash and curl; .ci/action runs it"]
fn the_binary_comes_from_the_input_then_the_release_then_the_source() {
    let action = Action::new();
    assert_eq!(action.install("").unwrap(), "built");

    action.release(None);
    assert_eq!(action.install("").unwrap(), "built");

    action.release(Some("echo released"));
    action.script("my bin/regraft", "echo given");
    assert_eq!(action.install("my bin/regraft").unwrap(), "given");
    assert_eq!(action.install("").unwrap(), "released");
}

#[test]
#[ignore = "needs bash and curl; .ci/action runs it"]
fn a_wrong_digest_a_missing_binary_and_a_stale_lock_file_are_fatal() {
    let action = Action::new();
    assert_has(
        &action.install("nowhere/regraft").unwrap_err(),
        "Some(2) ::error title=regraft::The input 'binary'",
    );

    write(&action.path("Cargo.lock"), "version = 3\n");
    assert_has(&action.install("").unwrap_err(), "did not build");

    action.release(Some("echo tampered"));
    let log = action.install("").unwrap_err();
    assert_has(&log, "does not have the digest");
    assert_lacks(&log, "Building");
}

#[test]
#[ignore = "needs bash; .ci/action runs it"]
fn inputs_become_flags_and_are_never_run() {
    let action = Action::new();
    action.script("regraft", r#"printf '<%s>' "$@""#);
    let mut run = action.bash("action/run.sh");
    run.env("REGRAFT_BINARY", action.path("regraft")).envs([
        ("REGRAFT_INPUT_SELECT", "a, b\r\nc\n"),
        ("REGRAFT_INPUT_SET", "k=$(echo no), *\n\n  j=\\n"),
        ("REGRAFT_INPUT_PATHS", "--help\nmy root"),
    ]);
    let expected = "<github><--select=a><--select=b><--select=c><--set=k=$(echo no), \
        *><--set=j=\\n><--><--help><my root>";
    assert_eq!(outcome(&mut run), (Some(0), expected.to_owned()));
    assert_eq!(outcome(run.env("REGRAFT_INPUT_ARTIFACT", "yes")).0, Some(2));
}
