//! Which base a run has when none is named, and how a branch is judged once its target has moved
//! on.

use serde_json::Value;

use crate::json_schema::assert_is_a_report;
use crate::repo::{NAMESPACE, Repo, items, text};

pub const BACKEND: &str = "terraform {\n  backend \"local\" {}\n}\n";
const LOST_STATE: &str = "terraform/lost-state";
const CALLER: &str =
    "terraform {\n  backend \"local\" {}\n}\nmodule \"app\" {\n  source = \"../app\"\n}\n";

pub fn store(name: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n  input = \"orders\"\n}}\n")
}

/// `files` are committed on `main`, and the checkout is on the branch `topic`.
pub fn branched(files: &[(&str, &str)]) -> Repo {
    let repo = Repo::new("");
    commit(&repo, files);
    repo.git(&["switch", "-qc", "topic"]);
    repo
}

pub fn commit(repo: &Repo, files: &[(&str, &str)]) {
    for (path, content) in files.iter() {
        repo.write(path, content);
    }

    repo.commit();
}

/// The branch renames a resource, with nothing to carry its state.
pub fn renamed() -> Repo {
    let repo = branched(&[
        ("prod/root.tf", BACKEND),
        ("prod/main.tf", &store("orders")),
    ]);
    commit(&repo, &[("prod/main.tf", &store("sales"))]);
    repo
}

fn on_main(repo: &Repo, change: impl FnOnce()) {
    repo.git(&["switch", "-q", "main"]);
    change();
    repo.commit();
    repo.git(&["switch", "-q", "topic"]);
}

pub fn rules(report: &Value) -> Vec<&str> {
    assert_is_a_report(report);

    items(&report["findings"])
        .map(|finding| text(&finding["rule"]))
        .collect()
}

pub fn headline(repo: &Repo, flags: &str) -> String {
    let card = repo
        .regraft(&format!("check --format markdown {flags}"))
        .stdout;
    card.lines().next().unwrap().to_owned()
}

#[test]
fn a_branch_is_guarded_with_no_flag_and_fix_mends_it() {
    let repo = renamed();
    let output = repo.regraft("check");
    assert!(
        output.status == 1 && output.stdout.contains(LOST_STATE),
        "{}",
        output.stdout
    );
    assert!(
        output
            .stdout
            .contains("Compared with the default branch, `main`.")
    );
    assert_eq!(repo.regraft("fix").status, 0);
    assert!(
        repo.read("prod/regraft_migrations.tf")
            .contains("from = terraform_data.orders")
    );
}

#[test]
fn the_default_branch_is_found_by_the_remote_or_by_a_usual_name_and_from_a_detached_head() {
    let steps: [&[&str]; 5] = [
        &["branch -m main master"],
        &["switch -q --detach"],
        &["update-ref refs/remotes/origin/main main", "branch -D main"],
        &[
            "update-ref refs/remotes/origin/live main",
            "symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/live",
            "branch -f main topic",
        ],
        // What the local default branch has not pushed is part of the change.
        &[
            "update-ref refs/remotes/origin/main main",
            "switch -qC main topic",
        ],
    ];
    for steps in steps {
        let repo = renamed();
        repo.git(&["remote", "add", "origin", "nowhere"]);
        for step in steps.iter() {
            repo.git(&step.split(' ').collect::<Vec<_>>());
        }

        assert_eq!(rules(&repo.report("")), [LOST_STATE], "{steps:?}");
    }
}

#[test]
fn a_stale_copy_of_the_default_branch_does_not_blame_the_branch_for_what_is_merged() {
    for (fresh, stale) in [
        ("remotes/origin", "heads"),
        ("remotes/upstream", "remotes/origin"),
    ] {
        let repo = renamed();
        repo.git(&["remote", "add", "origin", "nowhere"]);
        repo.git(&["update-ref", &format!("refs/{stale}/main"), "topic~1"]);
        repo.git(&["update-ref", &format!("refs/{fresh}/main"), "topic"]);
        commit(&repo, &[("prod/more.tf", "locals {}\n")]);
        assert_eq!(rules(&repo.report("")), [""; 0], "{fresh}");
    }
}

#[test]
fn old_findings_count_unless_the_base_is_named() {
    let repo = branched(&[("old/main.tf", "resource {\n"), ("prod/root.tf", BACKEND)]);
    commit(&repo, &[("prod/main.tf", &store("orders"))]);
    assert_eq!(
        [
            repo.regraft("check").status,
            repo.regraft("check --base main").status
        ],
        [1, 0]
    );
    assert!(headline(&repo, "").starts_with("### ❌ regraft: 1 error"));
    assert!(headline(&repo, "--base main").starts_with("### ✅"));
}

#[test]
fn only_a_named_base_shows_that_a_resource_is_undeployed() {
    let repo = branched(&[("root.tf", BACKEND)]);
    commit(&repo, &[("main.tf", NAMESPACE)]);
    assert_eq!(repo.report("")["patches"][0]["plans"][0]["imports"], 1);
    assert_eq!(repo.report("--base main")["patches"][0]["safety"], "unsafe");
}

#[test]
fn where_git_shows_no_base_every_format_says_so() {
    let unnamed = renamed();
    unnamed.git(&["branch", "-D", "main"]);
    let unrelated = renamed();
    unrelated.write(".git/shallow", unrelated.git(&["rev-parse", "topic"]));
    let merged = renamed();
    merged.git(&["switch", "-qC", "main"]);
    let outside = renamed();
    std::fs::remove_dir_all(outside.path(".git")).unwrap();
    for (repo, why) in [
        (unnamed, "no default branch"),
        (unrelated, "--unshallow"),
        (merged, "changes nothing on `main`"),
        (outside, "not a git repository"),
        (Repo::new(&format!("-- main.tf --\n{BACKEND}")), "no commit"),
    ] {
        for format in ["text", "json", "sarif", "markdown"] {
            let output = repo.regraft(&format!("check --format {format}"));
            let lines = output
                .stdout
                .lines()
                .filter(|line| line.contains("did not run") && line.contains(why));
            assert_eq!((output.status, lines.count()), (0, 1), "{}", output.stdout);
        }

        assert_eq!(rules(&repo.report("")), [""; 0]);
        assert!(repo.regraft("fix --diff").stderr.contains(why));
    }
}

#[test]
fn each_hook_catches_a_staged_rename_on_any_branch() {
    let hooks = include_str!("../../.pre-commit-hooks.yaml");
    let entries: Vec<_> = hooks
        .lines()
        .filter_map(|line| line.trim().strip_prefix("entry: regraft "))
        .collect();
    assert_eq!(entries, ["check", "fix"]);

    for branch in ["main", "topic", "the-only-branch"] {
        let repo = branched(&[("root.tf", BACKEND), ("main.tf", &store("orders"))]);
        match branch {
            "the-only-branch" => repo.git(&["branch", "-D", "main"]),
            _ => repo.git(&["switch", "-q", branch]),
        };
        repo.write("main.tf", store("sales"));
        repo.git(&["add", "-A"]);
        assert_eq!(repo.regraft(entries[0]).status, 1, "{branch}");

        repo.regraft(entries[1]);
        assert!(
            repo.read("regraft_migrations.tf").contains("moved {"),
            "{branch}"
        );
    }
}

#[test]
fn what_a_merge_in_progress_brings_in_is_not_the_change() {
    let repo = branched(&[
        ("prod/root.tf", BACKEND),
        ("prod/main.tf", &store("orders")),
    ]);
    commit(&repo, &[("prod/more.tf", "locals {}\n")]);
    on_main(&repo, || repo.write("prod/main.tf", store("sales")));
    repo.git(&["merge", "-q", "--no-commit", "main"]);
    assert_eq!(rules(&repo.report("")), [""; 0]);
}

/// `dev` calls a module that has a resource to retype.
fn with_a_module() -> Repo {
    let module = format!("locals {{}}\n\n\n\n\n{NAMESPACE}");
    branched(&[("dev/main.tf", CALLER), ("app/main.tf", &module)])
}

#[test]
fn a_caller_that_only_the_target_has_loses_its_state_and_the_lines_are_the_checkouts() {
    let repo = with_a_module();
    assert_eq!(repo.regraft("fix").status, 0);

    repo.commit();
    on_main(&repo, || {
        repo.write("prod/main.tf", CALLER);
        repo.write(
            "app/main.tf",
            format!("# Two more\n# lines.\n{}", repo.read("app/main.tf")),
        );
    });
    // A driver that leaves a mark, and would decide the merge.
    repo.git(&["config", "merge.marking.driver", "touch ran"]);
    repo.write(".git/info/attributes", "* merge=marking\n");
    let objects = repo.git(&["count-objects"]);

    for flags in ["", "--base main"] {
        let report = repo.report(flags);
        assert_eq!(rules(&report), [LOST_STATE]);

        let finding = &report["findings"][0];
        assert!(text(&finding["message"]).starts_with("Once this is merged with `main`"));
        assert!(
            finding["path"] == "app/main.tf"
                && finding["line"] == 6
                && finding["fix"]["status"] == "blocked",
            "{finding}"
        );
        assert_eq!(repo.regraft(&format!("check {flags}")).status, 1);
    }

    assert_eq!(
        (
            repo.git(&["status", "--porcelain"]),
            repo.git(&["count-objects"])
        ),
        (String::new(), objects)
    );
}

#[test]
fn a_patch_waits_for_a_caller_that_only_the_target_has() {
    for (added, status) in [(CALLER, "blocked"), (BACKEND, "available")] {
        let repo = with_a_module();
        on_main(&repo, || repo.write("prod/main.tf", added));
        assert_eq!(repo.report("")["findings"][0]["fix"]["status"], status);

        repo.regraft("fix");
        assert_eq!(
            repo.read("app/main.tf").contains("_v1"),
            status == "available"
        );
    }
}

#[test]
fn what_the_target_did_by_itself_is_not_the_change() {
    let repo = branched(&[
        ("prod/root.tf", BACKEND),
        ("prod/main.tf", &store("orders")),
    ]);
    commit(&repo, &[("prod/more.tf", "locals {}\n")]);
    on_main(&repo, || {
        repo.write("prod/main.tf", store("sales"));
        repo.write("prod/later.tf", NAMESPACE);
    });
    assert!(headline(&repo, "--base main").starts_with("### ✅"));
    assert_eq!(
        text(&repo.report("")["merged_with"]),
        repo.git(&["rev-parse", "main"]).trim()
    );
}

#[test]
fn an_edit_follows_a_file_that_the_other_side_has_renamed() {
    for renames_on_main in [true, false] {
        let repo = branched(&[
            ("prod/root.tf", BACKEND),
            ("prod/main.tf", &store("orders")),
        ]);
        let rename = || {
            repo.git(&["mv", "prod/main.tf", "prod/stores.tf"]);
        };
        let edit = || repo.write("prod/main.tf", store("orders") + "locals {}\n");
        on_main(&repo, || if renames_on_main { rename() } else { edit() });
        if renames_on_main {
            edit()
        } else {
            rename()
        }
        assert!(
            headline(&repo, "--base main").starts_with("### ✅"),
            "{renames_on_main}"
        );
    }
}

#[test]
fn a_conflict_in_code_gets_no_tick() {
    for (file, icon) in [("prod/main.tf", "❔"), ("README.md", "✅")] {
        let repo = branched(&[("prod/root.tf", BACKEND), (file, "# one\n")]);
        commit(&repo, &[(file, "# ours\n")]);
        on_main(&repo, || repo.write(file, "# theirs\n"));
        assert!(
            headline(&repo, "--base main").starts_with(&format!("### {icon}")),
            "{file}"
        );
        assert_eq!(
            repo.regraft("check")
                .stdout
                .contains("conflicts with `main`"),
            icon != "✅"
        );
    }
}

#[test]
fn a_main_line_is_not_compared_with_the_one_that_it_replaced() {
    let repo = renamed();
    repo.git(&["branch", "-m", "master"]);
    assert_eq!(rules(&repo.report("")), [""; 0]);

    repo.git(&["switch", "-qc", "next"]);
    assert_eq!(rules(&repo.report("")), [LOST_STATE]);
}
