//! `regraft verify`, on plans made by hand. The lab has real ones.

mod tables;

use serde_json::{Value, json};

use crate::repo::{Output, Repo};

fn change(address: &str, actions: &[&str], before: Value, after: Value) -> Value {
    let kind = address.split('.').rev().nth(1).unwrap();
    json!({
        "address": address,
        "mode": "managed",
        "type": kind,
        "change": {"actions": actions, "before": before, "after": after},
    })
}

fn forget(name: &str, id: &str) -> Value {
    change(
        &format!("kubernetes_secret.{name}"),
        &["forget"],
        json!({"id": id, "data": {"key": "hunter2"}, "wait_for_service_account_token": true}),
        Value::Null,
    )
}

fn import(name: &str, id: &str, after: Value) -> Value {
    let before = json!({
        "id": id,
        "data": {"key": "hunter2"},
        "type": "Opaque",
        "wait_for_service_account_token": null,
    });
    let mut merged = before.clone();
    merged
        .as_object_mut()
        .unwrap()
        .extend(after.as_object().unwrap().clone());
    let mut import = change(
        &format!("kubernetes_secret_v1.{name}"),
        &[if merged == before { "no-op" } else { "update" }],
        before,
        merged,
    );
    import["change"]["importing"] = json!({"id": id});
    import
}

fn verify(changes: &[Value], flags: &str) -> Output {
    let repo = Repo::new("");
    repo.write(
        "plan.json",
        json!({"format_version": "1.2", "planned_values": {}, "resource_changes": changes})
            .to_string(),
    );
    let output = repo.regraft(&format!("verify plan.json {flags}"));
    for secret in ["hunter2", "swordfish", "ns/"] {
        assert!(
            !output.stdout.contains(secret) && !output.stderr.contains(secret),
            "{}",
            output.stdout
        );
    }
    output
}

fn fails(changes: &[Value], words: &str) {
    let output = verify(changes, "");
    assert!(
        output.status == 1 && output.stdout.contains(words),
        "{}",
        output.stdout
    );
}

#[test]
fn a_pair_with_an_expected_update_passes_even_under_a_new_name() {
    let waits = json!({"wait_for_service_account_token": true});
    let output = verify(
        &[
            forget("a", "ns/a"),
            import("a", "ns/a", waits),
            forget("b", "ns/b"),
            import("c", "ns/b", json!({})),
        ],
        "",
    );
    assert!(
        output.status == 0 && output.stdout.contains("2 imported, 2 forgotten"),
        "{}",
        output.stdout
    );
    assert_eq!(verify(&[], "").status, 0);
}

#[test]
fn anything_created_destroyed_or_lost_fails() {
    fails(
        &[change("db.main", &["create"], Value::Null, json!({}))],
        "db.main would be created",
    );
    fails(
        &[change("db.main", &["delete"], json!({}), Value::Null)],
        "db.main would be destroyed",
    );
    fails(
        &[change(
            "db.main",
            &["create", "delete"],
            json!({}),
            json!({}),
        )],
        "db.main would be replaced",
    );
    fails(&[forget("a", "ns/a")], "forgotten but not imported");
}

#[test]
fn another_objects_id_fails() {
    fails(
        &[
            forget("a", "ns/a"),
            forget("b", "ns/b"),
            import("a", "ns/b", json!({})),
            import("b", "ns/a", json!({})),
        ],
        "another object's id",
    );
    let managed = change(
        "kubernetes_secret.b",
        &["no-op"],
        json!({"id": "ns/b"}),
        json!({"id": "ns/b"}),
    );
    fails(
        &[managed, import("new", "ns/b", json!({}))],
        "kubernetes_secret.b has it too",
    );
}

#[test]
fn an_update_that_the_migration_does_not_explain_fails() {
    fails(
        &[
            forget("a", "ns/a"),
            import("a", "ns/a", json!({"type": "other"})),
        ],
        "explain: type.",
    );
    fails(
        &[
            forget("a", "ns/a"),
            import("a", "ns/a", json!({"data": {"swordfish": "swordfish"}})),
        ],
        "explain: data.",
    );
    fails(
        &[change(
            "db.main",
            &["update"],
            json!({"size": 1}),
            json!({"size": 2}),
        )],
        "explain: size.",
    );
}

#[test]
fn an_expected_update_may_not_overwrite_a_value() {
    let mut unknown = import("a", "ns/a", json!({"data": null}));
    unknown["change"]["after_unknown"] = json!({"data": true});
    fails(&[forget("a", "ns/a"), unknown], "explain: data.");
    fails(
        &[import("a", "ns/a", json!({"data": {"key": "swordfish"}}))],
        "explain: data.",
    );
    assert_eq!(
        verify(
            &[import(
                "a",
                "ns/a",
                json!({"wait_for_service_account_token": true})
            )],
            ""
        )
        .status,
        0
    );
}

#[test]
fn the_same_name_in_another_cluster_fails() {
    let mut pair = [forget("a", "ns/a"), import("a", "ns/a", json!({}))];
    for (resource, uid) in pair.iter_mut().zip(["one", "other"]) {
        resource["change"]["before"]["metadata"] = json!([{"uid": uid}]);
    }

    fails(&pair, "is another object");
}

#[test]
fn unrelated_changes_can_be_allowed_by_address() {
    let changes = [
        change("module.new[0].db.main", &["create"], Value::Null, json!({})),
        change("db.other", &["delete"], json!({}), Value::Null),
    ];
    assert_eq!(verify(&changes, "--allow module.new").status, 1);

    let output = verify(&changes, "--allow module.new --allow db.* --format json");
    assert_eq!(
        (
            output.status,
            &serde_json::from_str::<Value>(&output.stdout).unwrap()["verdicts"][0]["allowed"]
        ),
        (0, &json!(2))
    );
}

#[test]
fn what_is_no_sound_plan_never_passes() {
    let repo = Repo::new("");
    let cases: [(&[u8], i32, &str); 6] = [
        (b"", 2, "empty"),
        (
            b"{\"format_version\": \"1.2\", \"resource_chan",
            2,
            "truncated",
        ),
        (b"PK\x03\x04", 2, "show -json"),
        (
            b"{\"format_version\": \"1.0\", \"values\": {}}",
            2,
            "not a plan",
        ),
        (
            b"{\"format_version\": \"1.2\", \"resource_changes\": \"hunter2\"}",
            2,
            "unknown format",
        ),
        (
            b"{\"format_version\": \"1.2\", \"errored\": true}",
            1,
            "failed",
        ),
    ];
    for (bytes, status, words) in cases {
        repo.write("plan.json", bytes);
        let output = repo.regraft("verify plan.json");
        let said = output.stdout + &output.stderr;
        assert!(
            output.status == status
                && said.contains(words)
                && said.contains("plan.json")
                && !said.contains("hunter2"),
            "{said}"
        );
    }

    let from_powershell = "\u{feff}{\"format_version\": \"1.2\", \"planned_values\": {}}\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes);
    repo.write("plan.json", from_powershell.collect::<Vec<_>>());
    assert_eq!(repo.regraft("verify plan.json").status, 0);
}

#[test]
fn only_what_a_new_major_changes_by_itself_passes() {
    // As helm 3.1.2 plans a release that 2.17.0 made, and then one attribute changed by hand.
    let release = |attribute: &str, old: Value, new: Value| {
        let mut before =
            json!({"id": "app", "version": "1", "metadata": {"revision": 1}, "set_wo_revision": 1});
        before["postrender"] = json!({"args": [], "binary_path": ""});
        let mut after = json!({"version": "1", "postrender": null, "set_wo_revision": null});
        (before[attribute], after[attribute]) = (old, new);
        let mut update = change("helm_release.app", &["update"], before, after);
        update["change"]["after_unknown"] = json!({"id": true, "metadata": true});
        [update]
    };
    let output = verify(&release("upgrade_install", Value::Null, json!(false)), "");
    assert!(
        output.status == 0 && output.stdout.contains("1 updated as expected"),
        "{}",
        output.stdout
    );

    let renderer = |path: &str| json!({"args": [], "binary_path": path});
    for (attribute, old, new) in [
        ("version", json!("1"), json!("2")),
        ("postrender", renderer(""), renderer("added")),
        ("postrender", renderer("removed"), Value::Null),
        ("set_wo_revision", json!(2), Value::Null),
    ] {
        fails(
            &release(attribute, old, new),
            &format!("does not explain: {attribute}."),
        );
    }
}
