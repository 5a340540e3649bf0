//! The guard cannot be switched off unseen.

use serde_json::json;

use crate::support::code::{ROOT, destructive, new, old};
use crate::support::{BINARY, World, assert_has, assert_lacks, isolated};

const CALL: &str = "module \"app\" {\n  source = \"../app\"\n}\n";

#[test]
fn what_a_pull_request_silences_is_in_the_comment_the_summary_the_log_and_the_reports() {
    let comment = format!("# regraft:ignore terraform\n{}", new("apps"));
    for change in [
        ("prod/main.tf", &*comment),
        ("regraft.toml", "exclude = \"prod\"\n"),
    ] {
        let world = destructive();
        world.push("topic", &[change]);
        let run = world.run_pull(&[]).exits(0);
        assert_has(
            &world.scorecard(),
            "### ⚠️ regraft: this change silences 1 error",
        );

        for output in [
            world.scorecard(),
            run.file("json"),
            run.file("sarif"),
            run.summary,
            run.log,
        ] {
            assert_has(
                output.split_once("ilenced").unwrap().1,
                "kubernetes_namespace.apps",
            );
        }
    }
}

#[test]
fn a_privileged_event_names_a_comment_and_a_setting_that_it_does_not_obey_yet() {
    let world = destructive();
    let comment = format!("# regraft:ignore terraform\n{}", new("apps"));
    world.push(
        "topic",
        &[
            ("prod/main.tf", &comment),
            ("regraft.toml", "fail-on = \"never\"\n"),
        ],
    );
    world.check_out("main");
    world
        .run("pull_request_target", world.pull_payload(), &[])
        .exits(0);
    assert_has(&world.scorecard(), "silenced by an ignore comment");
    assert_has(&world.scorecard(), "`fail-on` is now `never`");
}

#[test]
fn a_review_comment_on_a_finding_that_is_then_silenced_stays_and_says_so() {
    let world = destructive();
    world.run_pull(&[]).exits(1);
    world.push(
        "topic",
        &[("regraft.toml", "ignore = \"terraform/lost-state\"\n")],
    );
    world.run_pull(&[]).exits(0);
    assert_has(
        world.review_comments()[0]["body"].as_str().unwrap(),
        "silenced by the edit of regraft.toml",
    );
}

#[test]
fn a_caller_that_the_base_gains_fails_the_job_whatever_is_checked_out_and_however_old_the_event() {
    let world = World::new(&[
        ("dev/root.tf", ROOT),
        ("dev/main.tf", CALL),
        ("app/main.tf", &old("apps")),
    ]);
    world.push_with("topic", |desk| {
        assert!(
            isolated(BINARY, desk)
                .arg("fix")
                .output()
                .unwrap()
                .status
                .success()
        )
    });
    world.github.state().open_pull("topic", "main");
    let payload = world.pull_payload();
    world.check_out("topic");
    assert_has(
        &world
            .run("pull_request", payload.clone(), &[])
            .exits(0)
            .summary,
        "### ✅",
    );

    world.check_out_merge();
    world.push("main", &[("prod/root.tf", ROOT), ("prod/main.tf", CALL)]);
    for (event, checked_out) in [
        ("pull_request", "refs/pull/1/merge"),
        ("pull_request", "topic"),
        ("pull_request_target", "main"),
    ] {
        world.check_out(checked_out);
        let run = world.run(event, payload.clone(), &[]).exits(1);
        assert_has(&run.summary, "Once this is merged with `main`");
        assert_has(
            &run.log,
            "::error title=terraform/lost-state,file=app/main.tf,line=1,",
        );
    }
}

#[test]
fn a_conflict_gets_a_comment_and_no_tick() {
    let world = World::with_pull(
        &[("prod/root.tf", ROOT), ("prod/main.tf", "# one\n")],
        &[("prod/main.tf", "# ours\n")],
    );
    world.push("main", &[("prod/main.tf", "# theirs\n")]);
    world.check_out("topic");
    world
        .run("pull_request", world.pull_payload(), &[])
        .exits(0);
    assert_has(&world.scorecard(), "conflicts with `main`");
    assert_lacks(&world.scorecard(), "### ✅");
}

#[test]
fn a_manual_run_on_a_branch_is_guarded_and_one_on_the_default_branch_says_that_it_is_not() {
    let world = destructive();
    world.check_out("topic");
    let on_branch = world.finish(
        world
            .command("workflow_dispatch", json!({}))
            .env("GITHUB_REF", "refs/heads/topic"),
    );
    assert_has(&on_branch.exits(1).summary, "terraform/lost-state");

    world.check_out("main");
    assert_has(
        &world
            .run("workflow_dispatch", json!({}), &[])
            .exits(0)
            .summary,
        "did not run",
    );
}

#[test]
fn a_major_that_no_rule_knows_gets_a_comment() {
    let root = ROOT.replace("hashicorp/kubernetes", "acme/acme");
    let world = World::with_pull(
        &[("prod/root.tf", &root)],
        &[("prod/root.tf", &root.replace("3.0", "4.0"))],
    );
    world.run_pull(&[]).exits(0);
    assert_has(&world.scorecard(), "### ❔");
    assert_has(&world.scorecard(), "acme/acme 4");
}
