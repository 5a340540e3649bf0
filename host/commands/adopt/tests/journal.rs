//! Tests for the journal, the annotation that records what `adopt` changed on a resource.
//!
//! The tests apply the adoption and undo patches to in-memory resources, so no cluster is needed.

use super::*;
use crate::commands::adopt::journal::{Entry, JOURNAL, adoption_patch};
use crate::commands::adopt::undo::report_undo_problems;

#[test]
fn a_journal_of_the_first_release_is_undone() {
    let journal = r#"{
        "from":{"apiVersion":"a.example.com/v1","kind":"VPC","name":"old","uid":"old"},
        "changes":{"crossplane.io/external-name":{"before":null,"after":"vpc-1"},
        "crossplane.io/paused":{"before":"true","after":null}}}"#;
    let new = patched_pair(json!({}), annotations(json!({"regraft/journal": journal}))).new;

    let entry = Entry::read(&new).unwrap().unwrap();
    assert_eq!(
        entry.undo_patch(&new).body["metadata"]["annotations"],
        json!({"regraft/journal": null, EXTERNAL_NAME: null, PAUSED: "true"})
    );
}

#[test]
fn the_journal_spans_runs_and_restores_the_start() {
    let mut pair = safe_pair();
    let start = pair.new.json.clone();

    // The first run sets the external name, and the second removes the pause annotation.
    for remove_paused in [false, true] {
        let patch = adoption_patch(&pair, remove_paused).unwrap().body;
        assert_eq!(patch["metadata"]["uid"], "new");
        assert_eq!(patch["metadata"]["resourceVersion"], "7");

        merge(&mut pair.new.json, &patch);
        assert_eq!(pair.new.external_name(), Some("vpc-1"));
        assert_eq!(pair.new.is_paused(), !remove_paused);
        assert!(adoption_patch(&pair, remove_paused).is_none());
    }

    let entry = Entry::read(&pair.new).unwrap().unwrap();
    let paused_again = annotations(json!({PAUSED: "true"}));
    let renamed = annotations(json!({EXTERNAL_NAME: "vpc-2"}));
    let writing = spec(json!({"managementPolicies": ["*"]}));
    for (later_change, old, expected) in [
        (json!({}), Some(&pair.old), ""),
        (paused_again, Some(&pair.old), ""),
        (json!({}), None, "old-is-gone"),
        (renamed, Some(&pair.old), "changed-since"),
        (writing, Some(&pair.old), "new-writes"),
    ] {
        let mut new = pair.new.clone();
        merge(&mut new.json, &later_change);

        let mut notes = Notes::default();
        report_undo_problems(&entry, &new, old, &mut notes);
        assert_eq!(codes(&notes), expected);
    }

    let undo = entry.undo_patch(&pair.new).body;
    merge(&mut pair.new.json, &undo);
    assert_eq!(pair.new.json, start);
}

#[test]
fn an_unreadable_journal_is_refused() {
    let new = annotations(json!({JOURNAL: "{"}));
    assert_eq!(check(json!({}), new), "bad-journal");
}
