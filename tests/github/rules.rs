//! Third parties' rules: where they come from, and what they can say.

use crate::support::code::{backlog, destructive, old};
use crate::support::{assert_has, assert_lacks, rule, write};
use crate::text::{commands, live_parts};

#[test]
fn under_a_privileged_event_a_rule_is_the_one_that_the_base_has() {
    for (config, arguments) in [
        ("rule = \"rules/a.wasm\"", &["-v"][..]),
        ("", &["-v", "--rule", "rules/a.wasm"]),
    ] {
        let world = backlog();
        for branch in ["main", "topic"] {
            world.push_with(branch, |desk| {
                write(&desk.join("regraft.toml"), config);
                write(
                    &desk.join("rules/a.wasm"),
                    rule::logging(&format!("the rule of {branch}"), ""),
                );
            });
        }

        let mut payload = world.pull_payload();
        payload["pull_request"]["base"]["sha"] = world.tip("main").into();
        world.check_out("topic");
        let run = world
            .run("pull_request_target", payload.clone(), arguments)
            .exits(0);
        assert_has(&run.log, "the rule of main");
        assert_lacks(&run.log, "the rule of topic");
        assert_eq!(
            world.scorecard().contains("--rule rules/a.wasm prod"),
            config.is_empty()
        );
        assert_has(
            &world.run("pull_request", payload, arguments).exits(0).log,
            "the rule of topic",
        );
    }
}

#[cfg(unix)]
#[test]
fn under_a_privileged_event_a_rule_that_only_the_head_has_is_refused() {
    let world = backlog();
    let outside = world.folder.path().join("outside.wasm");
    write(&outside, rule::logging("from outside", ""));
    world.push_with("topic", |desk| {
        std::os::unix::fs::symlink(&outside, desk.join("link.wasm")).unwrap()
    });
    world.check_out("topic");
    let run = |rule: &str| {
        world.run(
            "pull_request_target",
            world.pull_payload(),
            &["-v", "--rule", rule],
        )
    };
    assert_has(
        &run("link.wasm").exits(2).log,
        "rules come from the base, which has no link.wasm",
    );
    assert_has(&run(outside.to_str().unwrap()).exits(0).log, "from outside");
}

#[test]
fn what_a_rule_says_stays_text_and_its_crash_exits_2_and_removes_no_comment() {
    let world = destructive();
    let path = world.folder.path().join("third.wasm");
    let arguments = ["-v", "--rule", path.to_str().unwrap()];
    write(&path, rule::logging("", ""));
    world.run_pull(&arguments).exits(1);
    let comments = world.review_comments();

    world.push(
        "topic",
        &[
            ("prod/main.tf", &old("apps")),
            ("prod/a.tfvars", "key = \"in-the-tfvars\"\n"),
        ],
    );
    write(
        &path,
        rule::logging(
            "\n::add-mask::a ##[error]b @octocat <img src=c> in-the-tfvars",
            "unreachable",
        ),
    );
    let run = world.run_pull(&arguments).exits(2);
    assert_has(&world.scorecard(), "a rule crashed");

    for text in [
        &world.scorecard(),
        &run.summary,
        &run.log,
        &run.file("sarif"),
    ] {
        assert_has(text, "@octocat");
        assert_lacks(text, "in-the-tfvars");
    }

    for part in ["@octocat", "<img"] {
        assert_lacks(&live_parts(&world.scorecard()), part);
    }

    assert!(!commands(&run.log).contains(&"add-mask"), "{}", run.log);
    assert_eq!((comments.len(), &world.review_comments()), (1, &comments));
}
