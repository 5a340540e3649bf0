//! A repository on the stand-in, a person's clone of it, and a runner.

pub mod code;
pub mod rule;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::stand_in::{REPOSITORY, StandIn, TOKEN};

pub const BINARY: &str = env!("CARGO_BIN_EXE_regraft");

pub struct World {
    pub github: StandIn,
    pub origin: PathBuf,
    /// Where people commit.
    pub desk: PathBuf,
    pub checkout: PathBuf,
    pub folder: tempfile::TempDir,
}

pub struct Run {
    pub status: i32,
    /// Standard output, then standard error.
    pub log: String,
    pub summary: String,
    pub outputs: BTreeMap<String, String>,
}

/// A program that sees nothing of this machine's own settings, tokens, proxies or clusters.
pub fn isolated(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    let kept = ["PATH", "SYSTEMROOT", "TEMP", "TMPDIR"]
        .into_iter()
        .filter_map(|name| Some((name, std::env::var_os(name)?)));
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("github-home");
    command
        .current_dir(folder)
        .env_clear()
        .envs(kept)
        .env("GIT_CONFIG_NOSYSTEM", "1");
    command
        .env("KUBECONFIG", home.join("no-cluster"))
        .env("HOME", home);
    command
}

pub fn try_git(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    let identity = [
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.invalid",
    ];
    let output = isolated("git", folder)
        .args(identity)
        .args(arguments)
        .output()
        .unwrap();
    let text = |bytes: &[u8]| {
        String::from_utf8_lossy(bytes)
            .trim_end_matches('\n')
            .to_owned()
    };
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(text(&output.stderr))
    }
}

pub fn git(folder: &Path, arguments: &[&str]) -> String {
    try_git(folder, arguments).unwrap_or_else(|error| panic!("git {arguments:?}: {error}"))
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "`{part}` is in:\n{text}");
}

impl World {
    /// `files` are on `main`.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [origin, desk, checkout] =
            ["origin.git", "desk", "checkout"].map(|name| folder.path().join(name));
        git(
            folder.path(),
            &["init", "--bare", "--initial-branch=main", "origin.git"],
        );
        git(folder.path(), &["init", "--initial-branch=main", "desk"]);
        git(
            &desk,
            &["remote", "add", "origin", origin.to_str().unwrap()],
        );
        git(&desk, &["commit", "--allow-empty", "--message=Start"]);
        git(&desk, &["push", "origin", "main"]);
        let world = Self {
            github: StandIn::start(&origin),
            origin,
            desk,
            checkout,
            folder,
        };
        world.push("main", files);
        world
    }

    /// Pull request 1 brings `changes` from `topic`.
    pub fn with_pull(files: &[(&str, &str)], changes: &[(&str, &str)]) -> Self {
        let world = Self::new(files);
        world.push("topic", changes);
        world.github.state().open_pull("topic", "main");
        world
    }

    /// Commits on a branch, which starts from `main` if it is new.
    pub fn push(&self, branch: &str, files: &[(&str, &str)]) -> String {
        self.push_with(branch, |desk| {
            for (path, text) in files.iter() {
                write(&desk.join(path), text);
            }
        })
    }

    pub fn push_with(&self, branch: &str, change: impl FnOnce(&Path)) -> String {
        let start = self.github.state().tip(branch).map_or("main", |_| branch);
        git(&self.desk, &["fetch", "origin", start]);
        git(
            &self.desk,
            &["checkout", "--force", "--detach", "FETCH_HEAD"],
        );
        change(&self.desk);
        git(&self.desk, &["add", "--all"]);
        git(&self.desk, &["commit", "--allow-empty", "--message=Change"]);
        git(
            &self.desk,
            &["push", "origin", &format!("HEAD:refs/heads/{branch}")],
        );
        self.tip(branch)
    }

    pub fn tip(&self, branch: &str) -> String {
        self.github.state().tip(branch).unwrap()
    }

    /// A file on the stand-in, as `branch:path`.
    pub fn show(&self, file: &str) -> String {
        git(&self.origin, &["show", file])
    }

    /// As actions/checkout does by default: one commit, and no branches.
    pub fn check_out(&self, name: &str) {
        let _ = fs::remove_dir_all(&self.checkout);
        git(self.folder.path(), &["init", "checkout"]);
        git(
            &self.checkout,
            &["remote", "add", "origin", self.origin.to_str().unwrap()],
        );
        git(&self.checkout, &["fetch", "--depth=1", "origin", name]);
        git(&self.checkout, &["checkout", "--detach", "FETCH_HEAD"]);
    }

    /// GitHub's test merge of pull request 1.
    pub fn check_out_merge(&self) {
        let tree = git(
            &self.origin,
            &["merge-tree", "--write-tree", "main", "topic"],
        );
        let merge = git(
            &self.origin,
            &[
                "commit-tree",
                &tree,
                "-p",
                "main",
                "-p",
                "topic",
                "-m",
                "Merge",
            ],
        );
        git(&self.origin, &["update-ref", "refs/pull/1/merge", &merge]);
        self.check_out("refs/pull/1/merge");
    }

    pub fn pull_payload(&self) -> Value {
        json!({"pull_request": self.github.state().pull(1)})
    }

    /// The usual run on pull request 1.
    pub fn run_pull(&self, arguments: &[&str]) -> Run {
        self.check_out_merge();
        self.run("pull_request", self.pull_payload(), arguments)
    }

    pub fn run(&self, event: &str, payload: Value, arguments: &[&str]) -> Run {
        self.finish(self.command(event, payload).args(arguments))
    }

    /// `regraft github` in the checkout, with a runner's variables.
    pub fn command(&self, event: &str, mut payload: Value) -> Command {
        payload["repository"] = json!({"default_branch": "main"});
        let file = |name: &str, text: &str| {
            write(&self.folder.path().join(name), text);
            self.folder.path().join(name)
        };
        let mut command = isolated(BINARY, &self.checkout);
        command
            .arg("github")
            .env(
                "GITHUB_API_URL",
                format!("{}{}", self.github.url, self.github.state().prefix),
            )
            .env("GITHUB_SERVER_URL", &self.github.url)
            .envs([
                ("GITHUB_REPOSITORY", REPOSITORY),
                ("GITHUB_TOKEN", TOKEN),
                ("GITHUB_RUN_ID", "7"),
            ])
            .envs([
                ("GITHUB_EVENT_NAME", event),
                ("GITHUB_REF", "refs/heads/main"),
            ])
            .env(
                "GITHUB_EVENT_PATH",
                file("event.json", &payload.to_string()),
            )
            .env("GITHUB_STEP_SUMMARY", file("summary.md", ""))
            .env("GITHUB_OUTPUT", file("outputs", ""))
            .env("RUNNER_TEMP", self.folder.path().join("temp"));
        command
    }

    pub fn finish(&self, command: &mut Command) -> Run {
        let output = command.output().unwrap();
        let read = |name: &str| fs::read_to_string(self.folder.path().join(name)).unwrap();
        let outputs = read("outputs");
        let outputs = outputs.lines().map(|line| line.split_once('=').unwrap());
        Run {
            status: output.status.code().unwrap(),
            log: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
            summary: read("summary.md"),
            outputs: outputs
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .collect(),
        }
    }

    /// The body of the only comment.
    #[track_caller]
    pub fn scorecard(&self) -> String {
        let comments = self.github.state().comments.clone();
        assert_eq!(comments.len(), 1, "{comments:#?}");

        comments[0]["body"].as_str().unwrap().to_owned()
    }

    pub fn review_comments(&self) -> Vec<Value> {
        self.github.state().review_comments.clone()
    }

    /// The writes since this was last asked.
    pub fn take_writes(&self) -> Vec<String> {
        let mut state = self.github.state();
        let writes = state.writes().into_iter().map(str::to_owned).collect();
        state.requests.clear();
        writes
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}", self.log);
        self
    }

    /// The file that an output names.
    pub fn file(&self, output: &str) -> String {
        fs::read_to_string(&self.outputs[output]).unwrap()
    }
}
