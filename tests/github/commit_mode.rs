//! `--mode commit`.

use crate::stand_in::Fault;
use crate::support::code::{ROOT, backlog, new, old};
use crate::support::{World, assert_has, git, write};

const MODE: &[&str] = &["--mode", "commit"];

#[test]
fn the_patch_alone_is_pushed_on_the_head_and_a_second_run_pushes_nothing() {
    let world = backlog();
    let head = world.tip("topic");
    world.push("main", &[("prod/later.tf", &old("later"))]);
    world.check_out_merge();
    write(
        &world.checkout.join("prod/main.tf"),
        format!("# Left by an earlier step.\n{}", old("apps")),
    );
    world
        .run("pull_request", world.pull_payload(), MODE)
        .exits(0);

    assert_eq!(git(&world.origin, &["rev-parse", "topic^@"]), head);
    assert_eq!(
        git(&world.origin, &["diff", "--name-only", "topic^", "topic"]),
        "prod/main.tf\nprod/regraft_migrations.tf"
    );
    assert_eq!(world.show("topic:prod/main.tf"), new("apps").trim_end());
    assert_has(
        &world.show("topic:prod/regraft_migrations.tf"),
        "destroy = false",
    );

    let pushed = world.tip("topic");
    assert_has(&world.scorecard(), &format!("pushed as {pushed}"));

    world.run_pull(MODE).exits(0);
    assert_eq!(world.tip("topic"), pushed);
}

#[test]
fn a_latin_1_comment_survives() {
    let commented = |code: String| [b"# Gr\xf6\xdfe\n", code.as_bytes()].concat();
    let world = World::new(&[("prod/root.tf", ROOT)]);
    world.push_with("main", |desk| {
        write(&desk.join("prod/main.tf"), commented(old("apps")))
    });
    world.push("topic", &[("prod/more.tf", &new("more"))]);
    world.github.state().open_pull("topic", "main");
    world.run_pull(MODE).exits(0);
    world.check_out("topic");
    assert_eq!(
        std::fs::read(world.checkout.join("prod/main.tf")).unwrap(),
        commented(new("apps"))
    );
}

#[cfg(unix)]
#[test]
fn line_endings_a_byte_order_mark_and_the_mode_survive() {
    use std::os::unix::fs::PermissionsExt;
    let windows = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let world = World::with_pull(
        &[
            ("prod/root.tf", ROOT),
            ("prod/main.tf", &windows(old("apps"))),
        ],
        &[],
    );
    let executable = std::fs::Permissions::from_mode(0o755);
    world.push_with("topic", |desk| {
        std::fs::set_permissions(desk.join("prod/main.tf"), executable).unwrap()
    });
    world.run_pull(MODE).exits(0);
    assert_eq!(
        world.show("topic:prod/main.tf") + "\n",
        windows(new("apps"))
    );
    assert_has(
        &git(&world.origin, &["ls-tree", "topic", "prod/main.tf"]),
        "100755",
    );
}

#[test]
fn a_commit_that_a_person_pushes_meanwhile_stays() {
    let world = backlog();
    let theirs = git(
        &world.origin,
        &[
            "commit-tree",
            "topic^{tree}",
            "-p",
            "topic",
            "-m",
            "Meanwhile",
        ],
    );
    let origin = world.origin.clone();
    let commit = theirs.clone();
    let push = move || drop(git(&origin, &["update-ref", "refs/heads/topic", &commit]));
    world
        .github
        .state()
        .faults
        .push(("PATCH git/refs", Fault::Race(Box::new(push))));
    assert_has(&world.run_pull(MODE).exits(0).log, "not a fast forward");
    assert_eq!(world.tip("topic"), theirs);
    assert_eq!(world.github.state().comments.len(), 0);
}

#[test]
fn a_branch_that_a_person_has_reset_does_not_get_its_commits_back() {
    let world = backlog();
    world.check_out_merge();
    let payload = world.pull_payload();
    git(&world.origin, &["update-ref", "refs/heads/topic", "topic^"]);
    assert_has(
        &world.run("pull_request", payload, MODE).exits(0).log,
        "the branch has moved",
    );
    assert_eq!(world.take_writes(), [""; 0]);
}

#[test]
fn a_fork_and_an_unsafe_patch_get_comments_and_no_commit() {
    let world = backlog();
    world.github.state().pulls[0]["head"]["repo"]["full_name"] = "someone/infra".into();
    world.run_pull(MODE).exits(0);
    assert_has(&world.scorecard(), "fork");
    assert_eq!(world.take_writes(), ["POST issues/1/comments"]);

    let world = World::with_pull(&[("prod/root.tf", ROOT)], &[("prod/main.tf", &old("apps"))]);
    world.run_pull(MODE).exits(0);
    assert_eq!(
        world.take_writes(),
        ["POST issues/1/comments", "POST pulls/1/reviews"]
    );
}

#[test]
fn a_token_that_cannot_push_still_gets_the_scorecard() {
    let world = backlog();
    world
        .github
        .state()
        .faults
        .push(("POST git/trees", Fault::Status(403)));
    world.run_pull(MODE).exits(0);
    assert_has(&world.scorecard(), "`contents: write`");
}

/// `dev` and `prod` each have an old resource, and both call `app`, which has `in_module`.
fn two_roots(in_module: &str, change: (&str, &str)) -> World {
    let call = format!("{ROOT}module \"app\" {{\n  source = \"../app\"\n}}\n");
    let dev = old("dev");
    let prod = old("prod");
    let roots = [
        ("dev/root.tf", &*call),
        ("dev/main.tf", &dev),
        ("prod/root.tf", &call),
        ("prod/main.tf", &prod),
    ];
    World::with_pull(
        &[&roots[..], &[("app/main.tf", in_module)]].concat(),
        &[change],
    )
}

#[test]
fn only_the_roots_that_the_pull_request_touches_get_a_commit_and_each_is_shown_with_its_plan() {
    for (changed, migrated) in [
        ("README.md", &[][..]),
        ("dev/more.tf", &["dev"]),
        ("app/more.tf", &["dev", "prod"]),
    ] {
        let world = two_roots("locals {}\n", (changed, "# More.\n"));
        let run = world.run_pull(MODE).exits(0);
        for root in ["dev", "prod"] {
            let is_migrated = world.show(&format!("topic:{root}/main.tf")).contains("_v1");
            assert_eq!(is_migrated, migrated.contains(&root), "{changed}: {root}");
        }

        for root in migrated {
            let pushed = format!("#### Pushed patch for `{root}`");
            assert_has(&run.summary, &pushed);
            assert_has(
                world.scorecard().split_once(&pushed).unwrap().1,
                &format!("The plan of `{root}` will show: 1 imported"),
            );
        }
    }
}

#[test]
fn a_patch_that_reaches_an_untouched_root_is_named_and_not_pushed() {
    let world = two_roots(&old("shared"), ("dev/more.tf", "# More.\n"));
    let head = world.tip("topic");
    world.run_pull(MODE).exits(0);
    assert_eq!(world.tip("topic"), head);
    assert_has(&world.scorecard(), "Not pushed: 1 patch");
}
