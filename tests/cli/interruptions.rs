//! `fix` loses nothing when it is killed, when the disk is full, or when nobody reads its output.

use std::process::Stdio;

use serde_json::json;

use crate::repo::{Files, NAMESPACE, Repo};

const JOURNAL: &str = ".regraft-journal.json";

fn roots(count: usize) -> Files {
    (0..count)
        .map(|root| (format!("{root}/main.tf"), NAMESPACE.to_owned()))
        .collect()
}

fn fixed(files: &Files) -> Files {
    let repo = Repo::with(files);
    repo.regraft("fix");
    repo.files()
}

/// As a run leaves it that is killed after this many files. The journal is spelt out, since its
/// form is a promise.
fn stopped(old: &Files, new: &Files, written: usize) -> Repo {
    let repo = Repo::with(old);
    repo.write(
        JOURNAL,
        json!({"version": 1, "old": old, "new": new}).to_string(),
    );
    for (path, text) in new.iter().take(written) {
        repo.write(path, text);
    }
    repo
}

#[test]
fn the_next_run_says_so_and_completes_it_wherever_it_stopped() {
    let old = roots(2);
    let new = fixed(&roots(2));
    for written in 0..=new.len() {
        let repo = stopped(&old, &new, written);
        let before = repo.files();
        let is_torn = written > 0 && written < new.len();
        for command in ["check", "fix --diff"] {
            let output = repo.regraft(command);
            assert_eq!(
                (
                    output.status == 2,
                    output.stderr.contains("Run `regraft fix`")
                ),
                (is_torn, is_torn)
            );
        }

        assert_eq!(repo.files(), before);

        let output = repo.regraft("fix");
        assert!(
            output.status == 0 && output.stderr.contains("interrupted"),
            "{}",
            output.stderr
        );
        assert_eq!(repo.files(), new);
    }
}

#[test]
fn an_edit_after_the_interruption_is_not_overwritten() {
    let repo = stopped(&roots(2), &fixed(&roots(2)), 1);
    repo.write("1/main.tf", "# mine\n");
    let before = repo.files();
    let output = repo.regraft("fix");
    assert!(
        output.status == 2 && output.stderr.contains("1/main.tf was edited"),
        "{}",
        output.stderr
    );
    assert_eq!(repo.files(), before);
}

#[cfg(unix)]
#[test]
fn a_journal_writes_nothing_outside_the_working_tree() {
    let outside = Repo::new("");
    let absolute = outside.path("x").display().to_string();
    for path in [&absolute, "link/x", "a/../link/x", ".git/x", ".GIT/x"] {
        let repo = Repo::new(&format!(
            "-- a/done --\n-- link -> {} --\n",
            outside.path("").display()
        ));
        repo.write(
            JOURNAL,
            json!({"version": 1, "old": {}, "new": {"a/done": "", path: "x"}}).to_string(),
        );
        let output = repo.regraft("fix");
        assert!(
            output.status == 2 && output.stderr.contains("outside the working tree"),
            "{path}: {}",
            output.stderr
        );
        assert!(!repo.path(path).exists());
    }
}

#[test]
fn a_real_kill_is_made_good() {
    let old = roots(40);
    let new = fixed(&roots(40));
    for sign in [JOURNAL, "0/regraft_migrations.tf"] {
        let repo = Repo::with(&old);
        let mut run = repo
            .command(env!("CARGO_BIN_EXE_regraft"))
            .arg("fix")
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        while !repo.path(sign).exists() && run.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        run.kill().unwrap();
        run.wait().unwrap();
        assert_eq!(repo.regraft("fix").status, 0);
        assert_eq!(repo.files(), new);
    }
}

#[cfg(unix)]
#[test]
fn a_full_disk_changes_no_file() {
    // The limit is 2 or 4 MiB, by the shell. Wasmtime's images of memory count as files, and must
    // fit.
    let mut old = roots(2);
    old.insert(
        "1/main.tf".to_owned(),
        format!("{NAMESPACE}{}\n", "#".repeat(5 << 20)),
    );
    let new = fixed(&old);
    let repo = Repo::with(&old);
    let output = repo.regraft_after("trap '' XFSZ; ulimit -f 4096", "fix");
    assert!(
        output.status == 2 && output.stderr.contains("no file was changed"),
        "{}",
        output.stderr
    );
    assert!(repo.files() == old);

    // Without the trap, the system kills it in the middle of a write.
    assert!(
        repo.regraft_after("ulimit -c 0; ulimit -f 4096", "fix")
            .status
            > 128
    );

    repo.regraft("fix");
    assert!(repo.files() == new);
}

#[test]
fn a_closed_pipe_changes_neither_the_work_nor_the_status() {
    let repo = Repo::with(&roots(1));
    for (arguments, status) in [
        ("check -vv", 0),
        ("fix --diff", 0),
        ("rules", 0),
        ("completions bash", 0),
        ("check nowhere", 2),
        ("fix", 0),
    ] {
        let (_, closed) = std::io::pipe()
            .map(|(reader, writer)| (drop(reader), writer))
            .unwrap();
        let mut command = repo.command(env!("CARGO_BIN_EXE_regraft"));
        command
            .args(arguments.split(' '))
            .stdout(closed.try_clone().unwrap())
            .stderr(closed);
        assert_eq!(
            command.status().unwrap().code(),
            Some(status),
            "{arguments}"
        );
    }

    assert_eq!(repo.files(), fixed(&roots(1)));
}
