//! Tests for the last steps of an `adopt` run.
//!
//! They cover the fields of the JSON output, and how `--wait` interprets a new resource's status.

use super::*;
use crate::commands::adopt::outcome::{Action, Outcome, Row};
use crate::commands::adopt::wait::Progress::{Unverified, Verified, Waiting};
use crate::commands::adopt::wait::assess_progress;

#[test]
fn the_json_keeps_its_fields() {
    let pair = safe_pair();
    let mut outcome = Outcome::new(Action::Adopt, true);
    let row = Row::new("vpc", Some(&pair.old), Some(&pair.new));
    outcome.rows.push(row);
    outcome.notes.warn("code", "message");

    let json = outcome.to_json();
    assert_eq!(json["version"], 1);
    assert_has_fields(
        &json,
        "version action dry_run ok written resources errors warnings",
    );
    assert_has_fields(
        &json["resources"][0],
        "template old new external_name status verified errors warnings",
    );
    assert_has_fields(
        &json["resources"][0]["new"],
        "api_version kind namespace name",
    );
    assert_has_fields(&json["warnings"][0], "code message");
}

fn assert_has_fields(object: &Value, fields: &str) {
    for field in fields.split(' ') {
        assert!(object.get(field).is_some(), "{field}");
    }
}

#[test]
fn waiting_ends_with_the_same_id() {
    let declared = json!({"zones": ["a", "b"], "size": 1, "tags": {"team": "a"}});
    let mut pair = patched_pair(json!({}), arguments(declared));
    let adopted = json!({"generation": 2, "annotations": {EXTERNAL_NAME: "vpc-1", PAUSED: null}});
    merge(&mut pair.new.json, &json!({"metadata": adopted}));

    let as_declared = json!({
        "id": "vpc-1",
        "zones": ["b", "a"],
        "size": 1.0,
        "tags": {"team": "a", "more": "b"},
    });
    let drifted = json!({"id": "vpc-1", "size": 2});
    let no_id = Waiting("it shows no id in status.atProvider".into());
    let stale = Waiting("Synced is about an earlier spec".into());
    let not_synced = Waiting("Synced is False (Why)".into());

    for (synced, generation, observed, progress, expected) in [
        ("True", 2, as_declared, Verified, ""),
        ("True", 2, drifted, Verified, "drift?"),
        ("True", 2, json!({"id": "vpc-2"}), Unverified, "other-id"),
        ("True", 2, json!({}), no_id, ""),
        ("True", 1, json!({"id": "vpc-1"}), stale, ""),
        ("False", 2, json!({"id": "vpc-1"}), not_synced, ""),
    ] {
        let conditions = json!([
            {"type": "Ready", "status": "True"},
            {"type": "Synced", "status": synced, "reason": "Why", "observedGeneration": generation},
        ]);
        let mut current = pair.new.clone();
        current.json["status"] = json!({"conditions": conditions, "atProvider": observed});

        let mut notes = Notes::default();
        assert_eq!(assess_progress(&pair, &current, &mut notes), progress);
        assert_eq!(codes(&notes), expected);
    }
}
