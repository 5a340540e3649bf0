//! `--format sarif`, and the file that the action writes.

use serde_json::Value;

use crate::stand_in::schema_errors;
use crate::support::code::{ROOT, new, old};
use crate::support::{BINARY, World, assert_has, isolated, write};

fn world() -> World {
    let remote = "module \"far\" {\n  source = \"acme/far/kubernetes\"\n}\n";
    World::with_pull(
        &[
            ("a é/root.tf", ROOT),
            ("a é/main.tf", &old("apps")),
            ("b/root.tf", ROOT),
            ("b/main.tf", &old("b")),
        ],
        &[
            ("b/main.tf", &new("b")),
            ("c/root.tf", ROOT),
            ("c/remote.tf", remote),
            ("d/broken.tf", "resource {{"),
        ],
    )
}

fn checked(world: &World) -> Value {
    let output = isolated(BINARY, &world.checkout)
        .args(["check", "--format", "sarif"])
        .output()
        .unwrap();
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn results_have_rule_help_and_fingerprints_that_survive_moved_lines() {
    let world = world();
    world.check_out("main");
    let run = checked(&world)["runs"][0].take();
    let result = &run["results"][0];
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "a%20%C3%A9/main.tf"
    );

    let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!(
        [&rule["id"], &result["ruleId"]],
        ["kubernetes/unversioned-type"; 2]
    );
    assert_has(rule["help"]["markdown"].as_str().unwrap(), "import");

    write(
        &world.checkout.join("a é/main.tf"),
        format!("\n\n{}", old("apps")),
    );
    let moved = checked(&world)["runs"][0]["results"][0].take();
    assert_eq!(
        moved["locations"][0]["physicalLocation"]["region"]["startLine"],
        3
    );
    assert_eq!(moved["partialFingerprints"], result["partialFingerprints"]);
    assert_ne!(
        run["results"][1]["partialFingerprints"],
        result["partialFingerprints"]
    );
}

#[test]
#[ignore = "needs the SARIF schema; .ci/action runs it"]
fn it_validates_against_the_schema() {
    let schema = std::fs::read(std::env::var("REGRAFT_TEST_SARIF_SCHEMA").unwrap()).unwrap();
    let schema: Value = serde_json::from_slice(&schema).unwrap();
    let world = world();
    let mut written: Value =
        serde_json::from_str(&world.run_pull(&[]).exits(1).file("sarif")).unwrap();
    assert_eq!(schema_errors(&schema, &written), None);
    assert_eq!(schema_errors(&schema, &checked(&world)), None);

    for part in ["\"new\"", "\"unchanged\"", "Not inspected"] {
        assert_has(&written.to_string(), part);
    }

    written["runs"][0]["results"][0]["level"] = "fatal".into();
    assert!(schema_errors(&schema, &written).is_some());
}
