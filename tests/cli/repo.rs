//! A throwaway repository, written from one text with `-- path --` markers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use regraft::commands::author::archive::{Files, split};
use serde_json::Value;
use tempfile::TempDir;

pub const NAMESPACE: &str =
    "resource \"kubernetes_namespace\" \"apps\" {\n  metadata {\n    name = \"apps\"\n  }\n}\n";

/// A git repository in a temporary folder.
pub struct Repo(TempDir);

/// What a command that has ended left behind.
pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Repo {
    /// Makes a repository with the files of an archive, and no commit.
    pub fn new(text: &str) -> Self {
        Self::with(&split(text).files)
    }

    pub fn with(files: &Files) -> Self {
        let repo = Self(TempDir::new().unwrap());
        repo.git(&["init", "-q", "-b", "main"]);
        for (path, text) in files.iter() {
            repo.write(path, text);
        }
        repo
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    /// Writes a file. A path of the form `link -> target` makes a symbolic link.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let (path, link_target) = match name.split_once(" -> ") {
            Some((link, target)) => (self.path(link), Some(target)),
            None => (self.path(name), None),
        };

        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match link_target {
            #[cfg(unix)]
            Some(target) => std::os::unix::fs::symlink(target, path).unwrap(),
            _ => fs::write(path, content).unwrap(),
        }
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Reads every plain file outside `.git`.
    pub fn files(&self) -> Files {
        let top = self.0.path();
        let entries = ignore::WalkBuilder::new(top)
            .standard_filters(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();

        let mut files = Files::new();
        for entry in entries {
            let entry = entry.unwrap();
            if !entry.file_type().unwrap().is_file() {
                continue;
            }

            let name = entry.path().strip_prefix(top).unwrap().to_string_lossy();
            let bytes = fs::read(entry.path()).unwrap();
            let text = String::from_utf8_lossy(&bytes).into_owned();
            files.insert(name.replace('\\', "/"), text);
        }
        files
    }

    /// Prepares a command that runs in the repository, and sees none of the user's settings.
    pub fn command(&self, program: &str) -> Command {
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");

        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env("GIT_CONFIG_GLOBAL", self.path("no-config"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("REGRAFT_CACHE_DIR", cache)
            .env_remove("REGRAFT_LOG");
        command
    }

    /// Runs git, asserts that it succeeds, and returns its output.
    pub fn git(&self, arguments: &[&str]) -> String {
        self.git_with(&[], arguments)
    }

    pub fn git_with(&self, environment: &[(&str, &str)], arguments: &[&str]) -> String {
        let output = run(self
            .command("git")
            .envs(environment.iter().copied())
            .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
            .args(arguments));
        assert_eq!(output.status, 0, "git {arguments:?}: {}", output.stderr);

        output.stdout
    }

    /// Commits all files.
    pub fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "snapshot"]);
    }

    /// Runs `git apply` on a diff.
    pub fn apply(&self, diff: &str, flags: &[&str]) {
        self.write(".git/change.diff", diff);
        self.git(&[&["apply"], flags, &[".git/change.diff"]].concat());
    }

    /// Runs the binary. The arguments are split at spaces.
    pub fn regraft(&self, arguments: &str) -> Output {
        self.regraft_with(&[], arguments)
    }

    pub fn regraft_with(&self, environment: &[(&str, &str)], arguments: &str) -> Output {
        run(self
            .command(env!("CARGO_BIN_EXE_regraft"))
            .envs(environment.iter().copied())
            .args(arguments.split_whitespace()))
    }

    /// Runs it from a shell, after `prelude`, such as a `ulimit`.
    #[cfg(unix)]
    pub fn regraft_after(&self, prelude: &str, arguments: &str) -> Output {
        let script = format!("{prelude}; \"$0\" {arguments}; exit $?");
        run(self
            .command("sh")
            .args(["-c", &script, env!("CARGO_BIN_EXE_regraft")]))
    }

    /// Runs `check`, and returns its JSON report.
    pub fn report(&self, arguments: &str) -> Value {
        let output = self.regraft(&format!("check --format json {arguments}"));
        serde_json::from_str(&output.stdout)
            .unwrap_or_else(|_| panic!("no report: {}", output.stderr))
    }
}

fn run(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Output {
        status: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// Returns the items of a JSON list, or none for any other value.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Returns a JSON string, or an empty one for any other value.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
