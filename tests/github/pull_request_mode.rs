//! `--mode pull-request`.

use serde_json::json;

use crate::stand_in::Fault;
use crate::support::code::{ROOT, backlog, old};
use crate::support::{Run, World, assert_has, git};

fn roots(names: &[&str]) -> World {
    let world = World::new(&[]);
    for name in names {
        world.push(
            "main",
            &[
                (&format!("{name}/root.tf"), ROOT),
                (&format!("{name}/main.tf"), &old(name)),
            ],
        );
    }
    world
}

fn scheduled(world: &World) -> Run {
    world.check_out("main");
    world.run(
        "schedule",
        json!({}),
        &["--mode", "pull-request", "--max-pull-requests", "2"],
    )
}

fn branch(world: &World, number: usize) -> String {
    world.github.state().pull(number)["head"]["ref"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn changed(world: &World, number: usize) -> String {
    git(
        &world.origin,
        &[
            "diff",
            "--name-only",
            &format!("main...{}", branch(world, number)),
        ],
    )
    .replace('\n', " ")
}

#[test]
fn each_group_gets_one_up_to_the_limit_and_a_merge_frees_a_place() {
    let world = roots(&["a", "b", "c"]);
    assert_has(
        &scheduled(&world).exits(0).summary,
        "1 more group must wait",
    );
    assert_eq!(
        [changed(&world, 1), changed(&world, 2)],
        ["a", "b"].map(|root| format!("{root}/main.tf {root}/regraft_migrations.tf"))
    );

    let pull = world.github.state().pull(1);
    assert_eq!(pull["title"], "Migrate a");
    assert_has(
        pull["body"].as_str().unwrap(),
        "The plan of `a` will show: 1 imported, 1 forgotten",
    );

    world.push("main", &[("README.md", "Hello\n")]);
    world.take_writes();
    assert_has(
        &scheduled(&world).exits(0).summary,
        "#1 for `a` is up to date",
    );
    assert_eq!(world.take_writes(), [""; 0]);

    let merged = branch(&world, 1);
    world.push_with("main", |desk| {
        drop(git(desk, &["pull", "--no-rebase", "origin", &merged]))
    });
    assert_has(
        &scheduled(&world).exits(0).summary,
        "#1 matches no patch any more",
    );

    world.github.state().pulls[0]["state"] = "closed".into();
    scheduled(&world).exits(0);
    assert_eq!(changed(&world, 3), "c/main.tf c/regraft_migrations.tf");
}

#[test]
fn a_new_patch_updates_the_branch_and_the_description() {
    let world = roots(&["a"]);
    scheduled(&world).exits(0);
    for (name, count) in [("more", 2), ("most", 3)] {
        world.push("main", &[(&format!("a/{name}.tf"), &old(name))]);
        assert_has(
            &scheduled(&world).exits(0).summary,
            "#1 for `a` was updated",
        );
        assert_has(
            world.github.state().pull(1)["body"].as_str().unwrap(),
            &format!("{count} imported"),
        );
    }

    assert_eq!(
        changed(&world, 1),
        "a/main.tf a/more.tf a/most.tf a/regraft_migrations.tf"
    );
    assert_eq!(world.github.state().pulls.len(), 1);
}

#[test]
fn a_branch_that_a_person_added_to_or_amended_is_left_alone() {
    let world = roots(&["a", "b"]);
    scheduled(&world).exits(0);
    let added = branch(&world, 1);
    let amended = branch(&world, 2);
    world.push(&added, &[("a/theirs.md", "Mine\n")]);
    let tree = world.push(&amended, &[("b/theirs.md", "Mine\n")]) + "^{tree}";
    let message = git(
        &world.origin,
        &["show", "--no-patch", "--format=%B", &format!("{amended}^")],
    );
    let commit = git(
        &world.origin,
        &["commit-tree", &tree, "-p", "main", "-m", &message],
    );
    git(
        &world.origin,
        &["update-ref", &format!("refs/heads/{amended}"), &commit],
    );

    world.push(
        "main",
        &[("a/more.tf", &old("more")), ("b/more.tf", &old("more"))],
    );
    world.take_writes();
    assert_eq!(
        scheduled(&world)
            .exits(0)
            .summary
            .matches("has a person's commits")
            .count(),
        2
    );
    assert_eq!(world.take_writes(), [""; 0]);
}

#[test]
fn a_commit_that_a_person_pushes_meanwhile_stays() {
    let world = roots(&["a"]);
    scheduled(&world).exits(0);
    let name = branch(&world, 1);
    let theirs = git(
        &world.origin,
        &["commit-tree", "main^{tree}", "-p", &name, "-m", "Meanwhile"],
    );
    let origin = world.origin.clone();
    let reference = format!("refs/heads/{name}");
    let commit = theirs.clone();
    let push = move || drop(git(&origin, &["update-ref", &reference, &commit]));
    world
        .github
        .state()
        .faults
        .push(("PATCH git/refs", Fault::Race(Box::new(push))));
    world.push("main", &[("a/more.tf", &old("more"))]);
    assert_has(
        &scheduled(&world).exits(0).summary,
        "has a person's commits",
    );
    assert_eq!(world.tip(&name), theirs);
}

#[test]
fn a_declined_patch_is_offered_again_only_when_it_changes() {
    let world = roots(&["a"]);
    scheduled(&world).exits(0);
    world.github.state().pulls[0]["state"] = "closed".into();
    assert_has(
        &scheduled(&world).exits(0).summary,
        "#1 had the same patch, and was closed",
    );

    world.push("main", &[("a/more.tf", &old("more"))]);
    assert_has(&scheduled(&world).exits(0).summary, "#2 for `a` was opened");
}

#[test]
fn lost_answers_make_no_second_branch_or_pull_request() {
    let world = roots(&["a"]);
    world.github.state().faults = vec![
        ("POST git/refs", Fault::LostAnswer),
        ("POST pulls", Fault::LostAnswer),
    ];
    scheduled(&world).exits(0);
    assert_eq!(
        world.take_writes(),
        [
            "POST git/trees",
            "POST git/commits",
            "POST git/refs",
            "POST pulls"
        ]
    );
}

#[test]
fn it_fails_without_a_write_token_and_on_a_pull_request() {
    let world = roots(&["a"]);
    world.github.state().read_only = true;
    assert_has(&scheduled(&world).exits(2).log, "`contents: write`");
    assert_has(
        &backlog().run_pull(&["--mode", "pull-request"]).exits(2).log,
        "workflow_dispatch",
    );
}
