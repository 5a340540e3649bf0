//! Each event and each kind of token.

use serde_json::{Value, json};

use crate::support::code::{ROOT, backlog, destructive, new, old};
use crate::support::{World, assert_has, assert_lacks, git, write};

const ANNOTATION: &str = "::error title=terraform/lost-state,file=prod/main.tf,line=1,";

fn from_a_fork(world: World) -> World {
    world.github.state().pulls[0]["head"]["repo"]["full_name"] = "someone/infra".into();
    world
}

fn privileged_events(world: &World) -> [(&'static str, Value); 2] {
    let repository = json!({"full_name": "someone/infra"});
    let run = json!({
        "head_sha": world.tip("topic"),
        "head_branch": "topic",
        "head_repository": repository,
    });
    [
        ("pull_request_target", world.pull_payload()),
        ("workflow_run", json!({"workflow_run": run})),
    ]
}

#[test]
fn a_read_only_token_still_gives_the_summary_annotations_and_status() {
    let world = from_a_fork(destructive());
    world.github.state().read_only = true;
    let run = world.run_pull(&[]).exits(1);
    assert_has(&run.summary, "#### New errors");
    assert_has(&run.summary, "`pull-requests: write`");
    assert_has(&run.log, ANNOTATION);
    assert_has(&run.file("patch"), "+removed {");

    let world = from_a_fork(backlog());
    world.github.state().read_only = true;
    world.run_pull(&[]).exits(0);
}

#[test]
fn a_missing_or_wrong_token_is_named() {
    let world = destructive();
    world.check_out_merge();
    for (token, status, said) in [
        ("", 1, "GITHUB_TOKEN is not set"),
        ("wrong", 1, "Bad credentials"),
        ("a\nb", 2, "line break"),
    ] {
        let run = world.finish(
            world
                .command("pull_request", world.pull_payload())
                .env("GITHUB_TOKEN", token),
        );
        assert_has(&run.exits(status).log, said);
    }
}

#[test]
fn a_push_and_a_merge_group_are_judged_against_what_came_before() {
    let world = destructive();
    let before = world.tip("main");
    for (event, payload) in [
        ("push", json!({"before": before})),
        ("push", json!({"before": "0".repeat(40)})),
        ("merge_group", json!({"merge_group": {"base_sha": before}})),
    ] {
        world.check_out("topic");
        let run = world
            .finish(
                world
                    .command(event, payload)
                    .env("GITHUB_REF", "refs/heads/topic"),
            )
            .exits(1);
        assert_has(&run.summary, "1 new error");
        assert_has(&run.log, ANNOTATION);
    }
    assert_eq!(world.take_writes(), [""; 0]);
}

#[test]
fn a_schedule_and_a_first_push_have_no_base() {
    let world = backlog();
    world.check_out("main");
    for (event, payload) in [
        ("schedule", json!({})),
        ("push", json!({"before": "0".repeat(40)})),
    ] {
        assert_has(
            &world.run(event, payload.clone(), &[]).exits(0).summary,
            "no errors; 1 finding to migrate",
        );

        world
            .run(event, payload, &["--fail-on", "warning"])
            .exits(1);
    }
    assert_eq!(world.github.state().requests, [""; 0]);
}

#[test]
fn a_privileged_event_checks_the_head_with_the_configuration_of_the_base() {
    for checked_out in ["main", "topic"] {
        let world = from_a_fork(destructive());
        world.push(
            "topic",
            &[(
                "regraft.toml",
                "fail-on = \"never\"\nexclude = [\"prod\"]\nrule = \"theirs.wasm\"\n",
            )],
        );
        for (event, payload) in privileged_events(&world) {
            world.check_out(checked_out);
            world.run(event, payload, &[]).exits(1);
            assert_has(&world.scorecard(), "1 new error");
            assert_eq!(world.review_comments().len(), 1);
            assert_eq!(git(&world.checkout, &["status", "--porcelain"]), "");
        }
    }
}

#[test]
fn an_ordinary_pull_request_may_change_the_configuration() {
    let world = destructive();
    world.push("topic", &[("regraft.toml", "fail-on = \"never\"\n")]);
    world.run_pull(&[]).exits(0);
}

#[cfg(unix)]
#[test]
fn a_privileged_event_follows_no_link_out_of_the_repository() {
    let world = from_a_fork(backlog());
    let outside = world.folder.path().join("outside.tf");
    write(&outside, old("private"));
    world.push_with("topic", |desk| {
        std::os::unix::fs::symlink(&outside, desk.join("prod/link.tf")).unwrap()
    });
    world.check_out("topic");
    let run = world.run("pull_request_target", world.pull_payload(), &[]);
    assert_has(&world.scorecard(), "prod/link.tf");
    assert_lacks(&(world.scorecard() + &run.file("json")), "private");
}

#[test]
fn a_workflow_run_with_no_pull_request_is_judged_against_the_default_branch() {
    let world = World::new(&[("prod/root.tf", ROOT), ("prod/main.tf", &old("apps"))]);
    world.push("topic", &[("prod/main.tf", &new("apps"))]);
    world.check_out("main");
    let run = json!({
        "head_sha": world.tip("topic"),
        "head_branch": "topic",
        "head_repository": {"full_name": "acme/infra"},
    });
    assert_has(
        &world
            .run("workflow_run", json!({"workflow_run": run}), &[])
            .exits(1)
            .summary,
        "1 new error",
    );
}

#[test]
fn a_bad_environment_is_named_with_the_next_step() {
    let world = backlog();
    world.check_out_merge();
    for (name, value, said) in [
        ("GITHUB_REPOSITORY", "", "elsewhere, use `regraft check`"),
        ("GITHUB_REPOSITORY", "a/b/c", "must be `owner/name`"),
        ("GITHUB_API_URL", "nowhere", "must start with https://"),
        (
            "GITHUB_EVENT_PATH",
            "missing.json",
            "cannot read GITHUB_EVENT_PATH",
        ),
        (
            "GITHUB_EVENT_NAME",
            "merge_group",
            "payload of a `merge_group` event",
        ),
    ] {
        assert_has(
            &world
                .finish(
                    world
                        .command("pull_request", world.pull_payload())
                        .env(name, value),
                )
                .exits(2)
                .log,
            said,
        );
    }

    let mut payload = world.pull_payload();
    payload["pull_request"]["head"]["sha"] = "--upload-pack=x".into();
    assert_has(
        &world.run("pull_request", payload, &[]).exits(2).log,
        "is not a commit id",
    );
    assert_eq!(world.github.state().requests, [""; 0]);
}
