//! A throwaway repository, written from one text with `-- path --` markers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use regraft::commands::author::archive::{Files, split};
use serde_json::Value;
use tempfile::TempDir;

pub const NAMESPACE: &str =
    "resource \"kubernetes_namespace\" \"apps\" {\n  metadata {\n    name = \"apps\"\n  }\n}\n";

pub struct Repo(TempDir);

pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Repo {
    pub fn new(text: &str) -> Self {
        Self::with(&split(text).files)
    }

    pub fn with(files: &Files) -> Self {
        let repo = Self(TempDir::new().unwrap());
        repo.git(&["init", "-q", "-b", "main"]);
        files.iter().for_each(|(path, text)| repo.write(path, text));
        repo
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    /// A path of the form `link -> target` makes a symbolic link.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let (path, target) = path
            .split_once(" -> ")
            .map_or((path, None), |(link, target)| (link, Some(target)));
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        match target {
            #[cfg(unix)]
            Some(target) => std::os::unix::fs::symlink(target, self.path(path)).unwrap(),
            _ => fs::write(self.path(path), content).unwrap(),
        }
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Every plain file.
    pub fn files(&self) -> Files {
        let entries = ignore::WalkBuilder::new(self.0.path())
            .standard_filters(false)
            .filter_entry(|it| it.file_name() != ".git")
            .build();
        let paths = entries
            .map(Result::unwrap)
            .filter(|it| it.file_type().unwrap().is_file())
            .map(|it| it.into_path());
        let name = |path: &Path| {
            path.strip_prefix(self.0.path())
                .unwrap()
                .to_string_lossy()
                .replace('\\', "/")
        };
        paths
            .map(|path| {
                (
                    name(&path),
                    String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned(),
                )
            })
            .collect()
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env("GIT_CONFIG_GLOBAL", self.path("no-config"))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
            .env(
                "REGRAFT_CACHE_DIR",
                Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"),
            )
            .env_remove("REGRAFT_LOG");
        command
    }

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

    pub fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "snapshot"]);
    }

    pub fn apply(&self, diff: &str, flags: &[&str]) {
        self.write(".git/change.diff", diff);
        self.git(&[&["apply"], flags, &[".git/change.diff"]].concat());
    }

    /// The arguments are split at spaces.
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

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
