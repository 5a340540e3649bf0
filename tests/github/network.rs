//! Rate limits, failures, proxies and enterprise servers.

use crate::stand_in::{Fault, StandIn};
use crate::support::assert_has;
use crate::support::code::{backlog, destructive};

#[test]
fn both_kinds_of_rate_limit_are_waited_out() {
    let world = destructive();
    world.github.state().faults = vec![
        ("GET issues", Fault::Spent(1)),
        ("POST issues", Fault::RetryAfter(2)),
    ];
    world.run_pull(&[]).exits(1);
    assert!(world.github.state().faults.is_empty());
    assert_has(&world.scorecard(), "New errors");
}

#[test]
fn a_long_rate_limit_is_not_waited_for_or_asked_again() {
    let world = destructive();
    world
        .github
        .state()
        .faults
        .push(("GET pulls/1", Fault::Spent(3_000)));
    let run = world.run_pull(&[]).exits(1);
    assert_has(&run.summary, "rate limit");
    assert_eq!(world.github.state().requests.len(), 1);
}

#[test]
fn a_post_whose_answer_is_lost_is_not_repeated() {
    let world = destructive();
    world.github.state().faults = vec![
        ("POST issues", Fault::LostAnswer),
        ("POST pulls/1/reviews", Fault::LostAnswer),
    ];
    world.run_pull(&[]).exits(1);
    assert_eq!(
        world.take_writes(),
        ["POST issues/1/comments", "POST pulls/1/reviews"]
    );
}

#[test]
fn a_request_that_had_no_effect_is_repeated() {
    let world = backlog();
    world.github.state().faults = vec![
        ("GET issues", Fault::Status(503)),
        ("POST issues", Fault::Status(500)),
    ];
    world.run_pull(&[]).exits(0);
    assert_has(&world.scorecard(), "1 finding to migrate");
}

#[test]
fn an_outage_is_reported_and_leaves_the_exit_status_to_the_findings() {
    let world = backlog();
    world
        .github
        .state()
        .faults
        .extend([0; 3].map(|_| ("POST issues", Fault::Status(500))));
    assert_has(
        &world.run_pull(&[]).exits(0).log,
        "POST issues/1/comments gave 500",
    );
    assert_eq!(world.take_writes().len(), 3);
}

#[test]
fn an_enterprise_server_is_called_under_its_prefix() {
    let world = backlog();
    world.github.state().prefix = "/api/v3";
    world.run_pull(&[]).exits(0);
    assert_has(&world.scorecard(), "1 finding to migrate");
}

#[test]
fn the_proxy_variables_are_honoured() {
    let world = backlog();
    // It answers in the place of the server behind it.
    let proxy = StandIn::start(&world.origin);
    proxy.state().open_pull("topic", "main");
    world.check_out_merge();
    let mut command = world.command("pull_request", world.pull_payload());
    world.finish(command.env("http_proxy", &proxy.url)).exits(0);
    assert_eq!(
        (
            proxy.state().comments.len(),
            world.github.state().requests.len()
        ),
        (1, 0)
    );

    world.finish(command.env("no_proxy", "127.0.0.1")).exits(0);
    assert_has(&world.scorecard(), "1 finding to migrate");
}
