//! A rule gets nothing but the world, and cannot take the run down with it.

use wit_component::{ComponentEncoder, StringEncoding};

use crate::repo::{NAMESPACE, Repo, items, text};

/// The rule world, and a cut of WASI.
const WORLD: &str = "package test:probe;
    world probe {
        include regraft:rule/rule@1.1.0;
        import wasi:cli/environment@0.2.0;
        import wasi:filesystem/preopens@0.2.0;
        import wasi:sockets/instance-network@0.2.0;
    }
    package wasi:cli@0.2.0 {
        interface environment { get-environment: func() -> list<tuple<string, string>>; }
    }
    package wasi:filesystem@0.2.0 {
        interface types { resource descriptor; open: func(); }
        interface preopens {
            use types.{descriptor};
            get-directories: func() -> list<tuple<descriptor, string>>;
        }
    }
    package wasi:sockets@0.2.0 {
        interface instance-network { resource network; instance-network: func() -> network; }
    }";

/// A component named `probe`, for any Terraform code, whose `check` runs these instructions.
fn probe(instructions: &str) -> Vec<u8> {
    let mut module = wat::parse_str(format!(
        r#"(module
            (import "regraft:rule/host@1.1.0" "[resource-drop]directory" (func $drop (param i32)))
            (import "regraft:rule/host@1.1.0" "log" (func $log (param i32 i32)))
            (import "wasi:cli/environment@0.2.0" "get-environment" (func $environment (param i32)))
            (import "wasi:filesystem/preopens@0.2.0" "get-directories" (func $folders (param i32)))
            (import "wasi:filesystem/types@0.2.0" "open" (func $open))
            (import "wasi:sockets/instance-network@0.2.0" "instance-network" (func $network (result i32)))
            (memory (export "memory") 1)
            ;; The description: its name at 100, and one interest of zeros at 200. The outcome is zeros at 300.
            (data (i32.const 0) "\64\00\00\00\05")
            (data (i32.const 24) "\c8\00\00\00\01")
            (data (i32.const 100) "probe")
            (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) i32.const 1024)
            (func (export "describe") (result i32) i32.const 0)
            (func $check (param i32) (result i32) {instructions} i32.const 300)
            (func (export "check") (param i32) (result i32) (call $drop (local.get 0)) (call $check (i32.const 0))))"#
    ))
    .unwrap();
    let mut resolve = wit_parser::Resolve::default();
    resolve
        .push_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/wit"))
        .unwrap();
    let package = resolve.push_str("probe.wit", WORLD).unwrap();
    let world = resolve.select_world(&[package], Some("probe")).unwrap();
    wit_component::embed_component_metadata(
        &mut module,
        &resolve,
        world,
        StringEncoding::UTF8,
        false,
    )
    .unwrap();
    ComponentEncoder::default()
        .module(&module)
        .unwrap()
        .encode()
        .unwrap()
}

fn with_rule(component: Vec<u8>) -> Repo {
    let repo = Repo::new(&format!("-- main.tf --\n{NAMESPACE}"));
    repo.write("probe.wasm", component);
    repo
}

fn crashes(instructions: &str, seconds: &str, cause: &str) {
    let repo = with_rule(probe(instructions));
    let before = repo.files();
    let run = |command: &str| {
        repo.regraft_with(
            &[("REGRAFT_RULE_SECONDS", seconds)],
            &format!("{command} --rule probe.wasm"),
        )
    };
    assert_eq!(
        (run("fix --unsafe --select probe").status, repo.files()),
        (2, before)
    );

    let output = run("check --format json");
    let report: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(output.status, 2);
    assert!(
        items(&report["not_inspected"]).any(|gap| text(&gap["reason"]).contains(cause)),
        "{}",
        report["not_inspected"]
    );
    assert_eq!(
        report["findings"][0]["fix"]["status"], "available",
        "the other rules go on"
    );
}

#[test]
fn a_sound_rule_runs_and_its_log_is_shown_on_request() {
    let output = with_rule(probe("(call $log (i32.const 100) (i32.const 5))"))
        .regraft("check -v --rule probe.wasm");
    assert!(
        output.status == 0 && output.stderr.contains("rule: probe"),
        "{}",
        output.stderr
    );
}

#[test]
fn an_endless_rule_is_stopped() {
    crashes("(loop (br 0))", "3", "ran for more than 3 s");
}

#[test]
fn a_greedy_rule_is_stopped() {
    crashes(
        "(drop (memory.grow (i32.const 20000)))",
        "60",
        "more than 512 MiB",
    );
}

#[test]
fn a_trap_is_reported_with_the_last_log_line() {
    crashes(
        "(call $log (i32.const 100) (i32.const 5)) unreachable",
        "60",
        "after logging: probe",
    );
}

#[test]
fn endless_recursion_is_stopped() {
    crashes(
        "(drop (call $check (i32.const 0)))",
        "60",
        "overflowed its stack",
    );
}

#[test]
fn a_flood_of_logs_is_stopped() {
    crashes(
        "(loop (call $log (i32.const 100) (i32.const 5)) (br 0))",
        "60",
        "logged more than 10000 lines",
    );
}

#[test]
fn the_environment_and_the_file_system_are_empty() {
    // Each list's length is stored at 404, over a 1 that would trap.
    let empty = |call: &str| {
        format!(
            "(i32.store (i32.const 404) (i32.const 1)) (call {call} (i32.const 400)) (if \
             (i32.load (i32.const 404)) (then unreachable))"
        )
    };
    let output = with_rule(probe(&(empty("$environment") + &empty("$folders"))))
        .regraft("check --rule probe.wasm");
    assert_eq!(output.status, 0, "{}", output.stdout);
}

#[test]
fn asking_for_the_network_or_a_file_stops_it() {
    crashes(
        "(drop (call $network))",
        "60",
        "`wasi:sockets/instance-network`, which no rule is granted",
    );
    crashes(
        "(call $open)",
        "60",
        "`wasi:filesystem/types`, which no rule is granted",
    );
}

#[test]
fn an_import_from_outside_the_world_is_refused() {
    let component =
        r#"(component (import "other:files/read@1.0.0" (instance (export "get" (func)))))"#;
    let output = with_rule(wat::parse_str(component).unwrap()).regraft("check --rule probe.wasm");
    assert!(
        output.status == 2 && output.stderr.contains("other:files/read"),
        "{}",
        output.stderr
    );
}

#[test]
fn a_run_compiles_only_the_components_that_it_calls() {
    let compiled = |code: &str, arguments: &str| {
        let cache = tempfile::tempdir().unwrap();
        let repo = Repo::new(&format!("-- main.tf --\n{code}"));
        let output = repo.regraft_with(
            &[("REGRAFT_CACHE_DIR", cache.path().to_str().unwrap())],
            arguments,
        );
        assert_eq!(output.status, 0, "{}", output.stderr);

        std::fs::read_dir(cache.path().join("compiled")).map_or(0, Iterator::count)
    };
    assert_eq!(compiled(NAMESPACE, "rules"), 0);
    assert_eq!(compiled("locals {}\n", "check"), 1);
}
