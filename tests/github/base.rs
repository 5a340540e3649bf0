//! Only new findings fail the job, whatever the checkout holds.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::stand_in::{Fault, TOKEN};
use crate::support::code::{ROOT, backlog, destructive, new, old};
use crate::support::{World, assert_has, assert_lacks, git};

/// Since the branch parted, `main` has gained a resource. Against its tip, the branch would seem to
/// delete that.
fn diverged() -> World {
    let world = backlog();
    world.push("topic", &[("README.md", "Hello\n")]);
    world.push("main", &[("prod/later.tf", &old("later"))]);
    world
}

#[test]
fn old_findings_never_fail_the_job_and_new_ones_do() {
    let world = backlog();
    world.run_pull(&["--fail-on", "warning"]).exits(0);
    world.push("topic", &[("prod/other.tf", &old("other"))]);
    world.run_pull(&["--fail-on", "warning"]).exits(1);
    world.run_pull(&[]).exits(0);
    destructive().run_pull(&["--fail-on", "never"]).exits(0);
}

#[test]
fn a_test_merge_is_judged_against_its_own_parent_though_the_event_is_stale() {
    let run = diverged().run_pull(&["--fail-on", "warning"]).exits(0);
    assert_eq!(
        [&run.outputs["findings"], &run.outputs["new-findings"]],
        ["2", "0"]
    );
}

#[test]
fn a_shallow_head_is_judged_against_the_merge_base_with_or_without_the_api() {
    for api_fails in [false, true] {
        let world = diverged();
        let mut payload = world.pull_payload();
        payload["pull_request"]["base"]["sha"] = world.tip("main").into();
        world
            .github
            .state()
            .faults
            .extend(api_fails.then_some(("GET compare", Fault::Status(404))));
        world.check_out("topic");
        world
            .run("pull_request", payload, &["--fail-on", "warning"])
            .exits(0);
        assert_has(
            &world.scorecard(),
            &format!(
                "against `{}`",
                &git(&world.origin, &["merge-base", "main", "topic"])[..7]
            ),
        );
        assert_eq!(
            git(&world.checkout, &["rev-parse", "--is-shallow-repository"]),
            (!api_fails).to_string()
        );
    }
}

#[test]
fn a_full_clone_needs_no_fetch() {
    let world = destructive();
    git(
        world.folder.path(),
        &["clone", "--branch=topic", "origin.git", "checkout"],
    );
    git(&world.checkout, &["remote", "remove", "origin"]);
    world
        .run("pull_request", world.pull_payload(), &[])
        .exits(1);
}

#[test]
fn a_checkout_of_the_base_does_not_hide_the_pull_request() {
    let world = destructive();
    world.check_out("main");
    world
        .run("pull_request", world.pull_payload(), &[])
        .exits(1);
}

#[test]
fn a_named_base_is_fetched() {
    let world = World::new(&[("prod/root.tf", ROOT), ("prod/main.tf", &old("apps"))]);
    world.push("topic", &[("prod/main.tf", &new("apps"))]);
    for base in ["main", "origin/main", "HEAD~1"] {
        world.check_out("topic");
        world
            .run("workflow_dispatch", json!({}), &["--base", base])
            .exits(1);
    }

    assert_has(
        &world
            .run("workflow_dispatch", json!({}), &["--base", "mian"])
            .exits(2)
            .log,
        "the base is `mian`",
    );
}

#[test]
fn a_base_that_cannot_be_fetched_fails_the_job_though_git_was_given_the_token() {
    let world = backlog();
    world.check_out_merge();
    git(
        &world.checkout,
        &[
            "remote",
            "set-url",
            "origin",
            &format!("{}/acme/infra", world.github.url),
        ],
    );
    git(
        &world.checkout,
        &[
            "config",
            &format!("http.{}/.extraheader", world.github.url),
            "Authorization: Basic old",
        ],
    );
    let run = world
        .run("pull_request", world.pull_payload(), &[])
        .exits(2);
    assert_has(&run.log, "::error title=regraft::cannot get the base");
    assert_has(&run.log, "fetch-depth: 0");
    assert_eq!(world.take_writes(), [""; 0]);

    let credentials = BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}"));
    assert_eq!(
        world.github.state().git_credentials[0],
        [format!("Basic {credentials}")]
    );
    assert_lacks(&run.log, &credentials);
}
