//! Comments on the lines of the diff.

use serde_json::{Value, json};

use crate::stand_in::Fault;
use crate::support::code::{ROOT, backlog, destructive, lookup, new, old};
use crate::support::{World, assert_has, assert_lacks};

fn body(comment: &Value) -> &str {
    comment["body"].as_str().unwrap()
}

fn adding(text: &str) -> World {
    World::with_pull(&[("prod/root.tf", ROOT)], &[("prod/main.tf", text)])
}

#[test]
fn a_retype_gets_the_command_and_never_a_suggestion() {
    // The second is undeployed, so its patch is one line, and unsafe.
    for (world, status) in [(destructive(), 1), (adding(&old("apps")), 0)] {
        world.run_pull(&[]).exits(status);
        let [comment] = &world.review_comments()[..] else {
            panic!("{:#?}", world.review_comments())
        };
        assert_eq!(
            (&comment["path"], &comment["line"]),
            (&json!("prod/main.tf"), &json!(1))
        );
        assert_has(body(comment), "regraft fix --select");
        assert_lacks(body(comment), "```suggestion");
    }
}

#[test]
fn a_patch_of_one_hunk_is_suggested_and_accepting_it_gives_that_patch() {
    let text = format!("# A comment.\n{}{}", lookup("a"), lookup("b"));
    let world = adding(&text);
    world.run_pull(&[]).exits(0);
    let comments = world.review_comments();
    let suggested: Vec<_> = comments
        .iter()
        .filter(|comment| body(comment).contains("```suggestion\n"))
        .collect();
    assert_eq!((comments.len(), suggested.len()), (2, 1));

    let replacement = body(suggested[0])
        .split_once("```suggestion\n")
        .unwrap()
        .1
        .trim_end_matches('`');
    let [first, last] =
        ["start_line", "line"].map(|name| suggested[0][name].as_u64().unwrap() as usize);
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    lines.splice(first - 1..last, [replacement]);
    assert_eq!(
        lines.concat(),
        text.replace("kubernetes_namespace", "kubernetes_namespace_v1")
    );
}

#[test]
fn a_suggestion_is_withdrawn_when_the_patch_outgrows_it() {
    let world = adding(&lookup("a"));
    world.run_pull(&[]).exits(0);
    assert_has(body(&world.review_comments()[0]), "```suggestion");

    world.push(
        "topic",
        &[(
            "prod/outputs.tf",
            "output \"a\" {\n  value = data.kubernetes_namespace.a.id\n}\n",
        )],
    );
    world.run_pull(&[]).exits(0);
    assert_eq!(world.review_comments().len(), 1);
    assert_lacks(body(&world.review_comments()[0]), "```suggestion");
}

#[test]
fn a_hunk_that_leaves_the_diff_is_not_suggested() {
    let output = "output \"a\" {\n  value = data.kubernetes_namespace.a.id\n}\n";
    let after = format!("{}\n{output}", lookup("a"));
    let before = after.replacen("kubernetes_namespace", "kubernetes_namespace_v1", 1);
    let world = World::with_pull(
        &[("prod/root.tf", ROOT), ("prod/main.tf", &before)],
        &[("prod/main.tf", &after)],
    );
    world.run_pull(&[]).exits(0);
    assert_lacks(body(&world.review_comments()[0]), "```suggestion");
}

#[test]
fn comments_are_not_repeated_and_fixed_ones_go_unless_someone_replied() {
    let world = adding(&[old("a"), old("b"), old("c")].concat());
    world.run_pull(&[]).exits(0);
    world.push(
        "topic",
        &[(
            "prod/main.tf",
            &["\n\n".into(), old("a"), old("b"), old("c")].concat(),
        )],
    );
    world.run_pull(&[]).exits(0);
    let comments = world.review_comments();
    assert_eq!(comments.len(), 3);

    let reply = json!({
        "id": 900,
        "in_reply_to_id": comments[1]["id"],
        "body": "Why?",
        "user": {"login": "someone"},
    });
    let forgery = json!({"id": 901, "body": comments[0]["body"], "user": {"login": "someone"}});
    world
        .github
        .state()
        .review_comments
        .extend([reply.clone(), forgery.clone()]);
    world.push(
        "topic",
        &[("prod/main.tf", &[new("a"), new("b"), old("c")].concat())],
    );
    world.run_pull(&[]).exits(0);
    let left = world.review_comments();
    assert_has(body(&left[0]), "Fixed.");
    assert_eq!(left[1..], [comments[2].clone(), reply, forgery]);
}

#[test]
fn old_findings_and_lines_outside_the_diff_get_none() {
    let world = backlog();
    world.push(
        "topic",
        &[("prod/main.tf", &format!("# Touched.\n{}", old("apps")))],
    );
    world.run_pull(&[]).exits(0);
    assert_eq!(world.take_writes(), ["POST issues/1/comments"]);

    let world = destructive();
    world.github.state().no_patches = true;
    world.run_pull(&[]).exits(1);
    assert_eq!(world.take_writes(), ["POST issues/1/comments"]);
}

#[test]
fn a_file_whose_lines_differ_in_the_test_merge_gets_none() {
    let filler = "# Filler.\n".repeat(10);
    let world = World::with_pull(
        &[
            ("prod/root.tf", ROOT),
            ("prod/main.tf", &format!("{filler}{}", old("apps"))),
        ],
        &[("prod/main.tf", &format!("{filler}{}", new("apps")))],
    );
    world.push(
        "main",
        &[(
            "prod/main.tf",
            &format!("# One more.\n{filler}{}", old("apps")),
        )],
    );
    world.run_pull(&[]).exits(1);
    assert_eq!(world.review_comments().len(), 0);

    world.check_out("topic");
    world
        .run("pull_request", world.pull_payload(), &[])
        .exits(1);
    assert_eq!(world.review_comments()[0]["line"], 11);
}

#[test]
fn at_most_thirty_comments_stand_and_ten_annotations_of_a_level() {
    let world = adding(
        &(0..40)
            .map(|number| old(&format!("n{number}")))
            .collect::<String>(),
    );
    world.run_pull(&[]).exits(0);
    let run = world.run_pull(&[]).exits(0);
    assert_eq!(world.review_comments().len(), 30);
    assert_eq!(run.log.matches("\n::warning ").count(), 10);
}

#[test]
fn a_refused_review_leaves_the_scorecard() {
    let world = destructive();
    world
        .github
        .state()
        .faults
        .push(("POST pulls/1/reviews", Fault::Status(422)));
    assert_has(&world.run_pull(&[]).exits(1).log, "review comments");
    assert_has(&world.scorecard(), "prod/main.tf:1");
}
