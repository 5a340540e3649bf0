//! The one comment, the summary and the outputs.

use serde_json::{Value, json};

use crate::stand_in::BOT;
use crate::support::code::{ROOT, backlog, destructive, new, old};
use crate::support::{BINARY, World, assert_has, assert_lacks, git, isolated, write};

#[test]
fn it_posts_the_scorecard_with_its_patch_and_sets_the_outputs() {
    let world = backlog();
    let run = world.run_pull(&[]).exits(0);
    let card = world.scorecard();
    assert_has(
        card.lines().nth(1).unwrap(),
        "no new errors; 1 finding to migrate, 1 with a patch",
    );
    assert_has(
        &card,
        "| `prod` | `kubernetes` | ❌&nbsp;fail | 1 | 0 | 0 | 0 | none |",
    );
    assert_has(&card, "1 imported, 1 forgotten");
    assert_has(&card, "+resource \"kubernetes_namespace_v1\" \"apps\" {");
    assert_has(
        &card,
        &format!("{}/acme/infra/actions/runs/7", world.github.url),
    );
    assert_has(&run.summary, "+import {");

    let counts = [
        "findings",
        "new-findings",
        "new-errors",
        "fixable",
        "blocked",
        "manual",
        "not-inspected",
    ];
    assert_eq!(
        counts.map(|name| &run.outputs[name]),
        ["1", "0", "0", "1", "0", "0", "0"]
    );
    assert_eq!(
        serde_json::from_str::<Value>(&run.file("json")).unwrap()["findings"][0]["path"],
        "prod/main.tf"
    );
    assert_eq!(git(&world.checkout, &["status", "--porcelain"]), "");

    git(
        &world.checkout,
        &["apply", "--check", &run.outputs["patch"]],
    );
}

#[test]
fn it_shows_the_verdict_on_a_plan_and_fails_on_an_unsound_one() {
    let world = backlog();
    let change =
        json!({"address": "db.main[\"<b>\"]", "type": "db", "change": {"actions": ["delete"]}});
    let file = tempfile::NamedTempFile::new().unwrap();
    let plan = file.path().to_str().unwrap();
    std::fs::write(
        plan,
        json!({"format_version": "1.2", "resource_changes": [change]}).to_string(),
    )
    .unwrap();
    world.run_pull(&["--plan", plan]).exits(1);
    assert_has(&world.scorecard(), "1 plan must not be applied");
    assert_has(&world.scorecard(), "`db.main[\"<b>\"]` would be destroyed");

    world
        .run_pull(&["--plan", plan, "--allow", "db.main"])
        .exits(0);
    assert_has(
        &world.scorecard(),
        &format!("✅ `{plan}`: the plan is sound"),
    );

    world.take_writes();
    world.run_pull(&[]).exits(0);
    assert!(
        world
            .take_writes()
            .iter()
            .all(|write| !write.starts_with("PATCH")),
        "a job without the plan keeps to its own comment"
    );
}

#[test]
fn the_command_beside_a_patch_applies_that_patch_alone() {
    let files = [
        ("a/root.tf", ROOT),
        ("a/main.tf", &old("a")),
        ("b/root.tf", ROOT),
        ("b/main.tf", &old("b")),
    ];
    let world = World::with_pull(&files, &[("a/more.tf", &new("more"))]);
    world.run_pull(&["--select", "kubernetes"]).exits(0);
    let card = world.scorecard();
    let command = card
        .lines()
        .find_map(|line| line.strip_prefix("regraft fix "))
        .unwrap();
    assert!(
        isolated(BINARY, &world.desk)
            .arg("fix")
            .args(command.split(' '))
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(
        git(&world.desk, &["status", "--porcelain"]),
        " M a/main.tf\n?? a/regraft_migrations.tf"
    );
}

#[test]
fn the_comment_is_updated_in_place_and_only_when_it_changes() {
    let world = destructive();
    let run = world.run_pull(&[]).exits(1);
    assert_has(&world.scorecard(), "#### New errors");

    world.take_writes();
    world.run_pull(&[]).exits(1);
    assert_eq!(world.take_writes(), [""; 0]);

    world.push_with("topic", |desk| {
        drop(git(desk, &["apply", &run.outputs["patch"]]))
    });
    let run = world.run_pull(&[]).exits(0);
    assert_has(&world.scorecard(), "✅ regraft: nothing to migrate");
    assert_has(&world.scorecard(), "−1 fixed");
    assert_eq!(run.outputs["patch"], "");
}

#[test]
fn nothing_is_posted_for_a_change_that_has_nothing_to_hear() {
    let files = [
        ("a/root.tf", ROOT),
        ("a/main.tf", &old("a")),
        ("b/root.tf", ROOT),
    ];
    let world = World::with_pull(
        &files,
        &[("README.md", "Hello\n"), ("b/main.tf", &new("b"))],
    );
    let run = world.run_pull(&[]).exits(0);
    assert_eq!(world.take_writes(), [""; 0]);
    assert_has(&run.summary, "has 1 more finding");
}

#[test]
fn its_comment_is_found_on_a_later_page_among_forgeries_and_deleted_users() {
    let world = backlog();
    world.run_pull(&[]).exits(0);
    let card = world.scorecard();
    let others = (0..250).map(|id| match id % 3 {
        0 => json!({"id": 1000 + id, "body": card, "user": {"login": "someone"}}),
        1 => json!({"id": 1000 + id, "body": card, "user": null}),
        _ => json!({"id": 1000 + id, "body": format!("> {card}"), "user": {"login": BOT}}),
    });
    world.github.state().comments.splice(..0, others);
    world.push("topic", &[("README.md", "Hello\n")]);
    world.take_writes();
    world.run_pull(&[]).exits(0);
    assert_eq!(world.take_writes(), ["PATCH issues/comments/1"]);
}

#[test]
fn each_configuration_has_its_own_comment() {
    let world = backlog();
    for arguments in [
        &[][..],
        &["--select", "kubernetes"],
        &[],
        &["--select", "kubernetes"],
    ] {
        world.run_pull(arguments).exits(0);
    }

    assert_eq!(world.take_writes(), ["POST issues/1/comments"; 2]);
}

#[test]
fn a_token_with_another_login_is_told_what_to_set() {
    let world = backlog();
    world.github.state().login = "deploy[bot]";
    assert_has(
        &world.run_pull(&[]).exits(0).log,
        "Set `author` to `deploy[bot]`",
    );
    assert_lacks(
        &world.run_pull(&["--author", "deploy[bot]"]).exits(0).log,
        "::warning",
    );
    assert_eq!(world.take_writes().len(), 1);
}

#[test]
fn nothing_is_posted_once_the_head_has_moved() {
    let world = destructive();
    world.check_out_merge();
    let payload = world.pull_payload();
    world.push("topic", &[("README.md", "Hello\n")]);
    let run = world.run("pull_request", payload, &[]).exits(1);
    assert_has(&run.log, "newer commit");
    assert_eq!(world.take_writes(), [""; 0]);
}

#[test]
fn at_1200_roots_it_fits_and_leads_with_the_new_error() {
    let world = World::new(&[]);
    let each_root = |desk: &std::path::Path, text: &str| {
        for number in 0..1200 {
            write(&desk.join(format!("teams/team-{number:04}/main.tf")), text);
        }
    };
    world.push_with("main", |desk| {
        each_root(desk, &format!("{ROOT}{}", old("apps")))
    });
    world.push_with("topic", |desk| {
        each_root(desk, &format!("{ROOT}{}# Touched.\n", old("apps")));
        write(
            &desk.join("teams/team-1199/main.tf"),
            format!("{ROOT}{}", new("apps")),
        );
    });
    world.github.state().open_pull("topic", "main");
    let run = world.run_pull(&[]).exits(1);
    let card = world.scorecard();
    assert!(card.len() <= 60_000 && run.summary.len() < 1 << 20);
    assert_has(
        card.split("| Root |").next().unwrap(),
        "teams/team-1199/main.tf",
    );
    assert_eq!(run.outputs["findings"], "1200");

    // Its file is on the last page of the pull request's files.
    assert_eq!(
        world.review_comments()[0]["path"],
        "teams/team-1199/main.tf"
    );
}
