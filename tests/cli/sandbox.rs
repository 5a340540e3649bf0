//! A rule gets nothing but the world, and cannot take the run down with it.

use wit_component::{ComponentEncoder, StringEncoding};

use crate::repo::{NAMESPACE, Repo, items, text};

/// A component named `probe`, for any Terraform code, whose `check` runs these instructions.
fn probe(instructions: &str) -> Vec<u8> {
    let mut module = wat::parse_str(format!(
        r#"(module
            (import "regraft:rule/host@0.1.0" "[resource-drop]directory" (func $drop (param i32)))
            (import "regraft:rule/host@0.1.0" "log" (func $log (param i32 i32)))
            (memory (export "memory") 1)
            ;; The description: its name at 100, and one interest of zeros at 200. The outcome is zeros at 300.
            (data (i32.const 0) "\64\00\00\00\05")
            (data (i32.const 24) "\c8\00\00\00\01")
            (data (i32.const 100) "probe")
            (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) i32.const 1024)
            (func (export "describe") (result i32) i32.const 0)
            (func (export "check") (param i32) (result i32) (call $drop (local.get 0)) {instructions} i32.const 300))"#
    ))
    .unwrap();
    let mut resolve = wit_parser::Resolve::default();
    let (package, _) = resolve.push_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/wit")).unwrap();
    let world = resolve.select_world(&[package], Some("rule")).unwrap();
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8, false).unwrap();
    ComponentEncoder::default().module(&module).unwrap().encode().unwrap()
}

fn with_rule(component: Vec<u8>) -> Repo {
    let repo = Repo::new(&format!("-- main.tf --\n{NAMESPACE}"));
    repo.write("probe.wasm", component);
    repo
}

fn crashes(instructions: &str, seconds: &str, cause: &str) {
    let output = with_rule(probe(instructions))
        .regraft_with(&[("REGRAFT_RULE_SECONDS", seconds)], "check --format json --rule probe.wasm");
    let report: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(output.status, 2);
    assert!(
        items(&report["not_inspected"]).any(|gap| text(&gap["reason"]).contains(cause)),
        "{}",
        report["not_inspected"]
    );
    assert_eq!(report["findings"][0]["fix"]["status"], "available", "the other rules go on");
}

#[test]
fn a_sound_rule_runs_and_its_log_is_shown_on_request() {
    let output = with_rule(probe("(call $log (i32.const 100) (i32.const 5))")).regraft("check -v --rule probe.wasm");
    assert!(output.status == 0 && output.stderr.contains("rule: probe"), "{}", output.stderr);
}

#[test]
fn an_endless_rule_is_stopped() {
    crashes("(loop (br 0))", "3", "ran for more than 3 s");
}

#[test]
fn a_greedy_rule_is_stopped() {
    crashes("(drop (memory.grow (i32.const 20000)))", "60", "more than 512 MiB");
}

#[test]
fn a_trap_is_reported_with_the_last_log_line() {
    crashes("(call $log (i32.const 100) (i32.const 5)) unreachable", "60", "after logging: probe");
}

#[test]
fn files_the_network_the_clock_and_the_environment_are_not_granted() {
    for interface in ["filesystem/preopens", "sockets/tcp", "clocks/wall-clock", "cli/environment"] {
        let component = format!(r#"(component (import "wasi:{interface}@0.2.0" (instance (export "get" (func)))))"#);
        let output = with_rule(wat::parse_str(component).unwrap()).regraft("check --rule probe.wasm");
        assert!(output.status == 2 && output.stderr.contains(interface), "{}", output.stderr);
    }
}

#[test]
fn a_run_compiles_only_the_components_that_it_calls() {
    let compiled = |code: &str, arguments: &str| {
        let cache = tempfile::tempdir().unwrap();
        let repo = Repo::new(&format!("-- main.tf --\n{code}"));
        let output = repo.regraft_with(&[("REGRAFT_CACHE_DIR", cache.path().to_str().unwrap())], arguments);
        assert_eq!(output.status, 0, "{}", output.stderr);
        std::fs::read_dir(cache.path().join("compiled")).unwrap().count()
    };
    assert_eq!(compiled(NAMESPACE, "rules"), 0);
    assert_eq!(compiled("locals {}\n", "check"), 1);
}
