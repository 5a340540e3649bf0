//! The pairing and the checks, with no cluster.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::journal::{self, Entry, JOURNAL};
use super::kinds::{Kind, Kinds};
use super::outcome::{Action, Note, Notes, Outcome, Row};
use super::pair::{self, Found, Pair};
use super::resource::{EXTERNAL_NAME, PAUSED, Resource};
use super::surroundings::{Lookup, Surroundings};
use super::wait::{self, Progress};
use super::{Connection, Request, Selection, checks, undo};

fn kind(name: &str, group: &str, namespaced: bool) -> Kind {
    Kind {
        name: name.into(),
        group: group.into(),
        version: "v1".into(),
        namespaced,
        ..Kind::default()
    }
}

/// As a JSON merge patch does.
fn merge(target: &mut Value, patch: &Value) {
    let (Some(fields), Some(changes)) = (target.as_object_mut(), patch.as_object()) else {
        *target = patch.clone();
        return;
    };
    for (key, value) in changes {
        match value {
            Value::Null => drop(fields.remove(key)),
            _ => merge(fields.entry(key).or_insert(Value::Null), value),
        }
    }
}

/// A safe pair, with a patch on each side.
fn pair(old_patch: Value, new_patch: Value) -> Pair {
    let mut old = json!({
        "metadata": {"name": "shop-x7k", "uid": "old", "annotations": {EXTERNAL_NAME: "vpc-1"}},
        "spec": {"deletionPolicy": "Orphan", "managementPolicies": ["*"], "forProvider": {"region": "north"}},
        "status": {"atProvider": {"id": "vpc-1"}},
    });
    let mut new = json!({
        "metadata": {"name": "shop", "namespace": "team", "uid": "new", "resourceVersion": "7", "annotations": {PAUSED: "true"}},
        "spec": {"managementPolicies": ["Observe"], "forProvider": {"region": "north"}},
    });
    merge(&mut old, &old_patch);
    merge(&mut new, &new_patch);
    let name = if old["spec"]["forProvider"]["manifest"].is_object() {
        "Object"
    } else {
        "VPC"
    };
    Pair {
        template: "vpc".into(),
        old: Resource {
            kind: kind(name, "net.cloud.example.org", false),
            json: old,
        },
        new: Resource {
            kind: kind(name, "net.cloud.m.example.org", true),
            json: new,
        },
    }
}

fn spec(spec: Value) -> Value {
    json!({"spec": spec})
}

fn arguments(arguments: Value) -> Value {
    spec(json!({"forProvider": arguments}))
}

fn annotations(annotations: Value) -> Value {
    json!({"metadata": {"annotations": annotations}})
}

fn configs(old: Value, new: Value, namespaced: bool) -> Surroundings {
    let config = |spec, namespaced| Resource {
        kind: kind("ProviderConfig", "cloud.example.org", namespaced),
        json: json!({"metadata": {"namespace": "team"}, "spec": spec}),
    };
    let configs = [
        ("old".into(), config(old, false)),
        ("new".into(), config(new, namespaced)),
    ]
    .into();
    Surroundings {
        configs,
        ..Surroundings::default()
    }
}

fn request() -> Request {
    Request {
        connection: Connection::default(),
        namespace: None,
        claim_namespace: None,
        selection: Selection::Labels {
            composition: "net".into(),
            id: "shop".into(),
            kinds: Vec::new(),
        },
        old_domain: None,
        new_domain: None,
        renames: BTreeMap::new(),
        same_account: false,
        remove_paused: true,
        dry_run: false,
        undo: false,
        wait: None,
    }
}

/// The codes, with `?` after a warning's.
fn codes(notes: &Notes) -> String {
    let warnings = notes
        .warnings
        .iter()
        .map(|Note { code, .. }| format!("{code}?"));
    notes
        .errors
        .iter()
        .map(|note| note.code.to_owned())
        .chain(warnings)
        .collect::<Vec<_>>()
        .join(" ")
}

fn judged_in(pair: &Pair, surroundings: &Surroundings) -> String {
    codes(&checks::judge(pair, surroundings, &request()).notes)
}

fn judged(old: Value, new: Value) -> String {
    judged_in(&pair(old, new), &configs(json!({}), json!({}), false))
}

/// Pairs resources at these paths. Gives the templates that paired, and the codes of the rest.
fn paired(old: &[&str], new: &[&str], renames: &[(&str, &str)]) -> (String, String) {
    let found = |path: &&str| Found {
        path: (!path.is_empty()).then(|| path.split('/').map(Into::into).collect()),
        resource: pair(json!({}), json!({})).old,
    };
    let renames = renames
        .iter()
        .map(|(old, new)| (old.to_string(), new.to_string()))
        .collect();
    let (pairs, rows) = pair::pair(
        old.iter().map(found).collect(),
        new.iter().map(found).collect(),
        &renames,
    );
    let templates: Vec<_> = pairs.into_iter().map(|it| it.template).collect();
    (
        templates.join(" "),
        rows.iter()
            .map(|it| codes(&it.notes))
            .collect::<Vec<_>>()
            .join(" "),
    )
}

#[test]
fn pairing_is_one_to_one() {
    for (old, new, pairs, refused) in [
        (&["a", "b/a"][..], &["b/a", "a"][..], "a b/a", ""),
        (&["a", "b"], &["a"], "a", "no-twin"),
        (&["a"], &["a", "b"], "a", "no-twin"),
        (&["a", "a"], &["a"], "", "ambiguous ambiguous ambiguous"),
        (&["a"], &["a", "a"], "", "ambiguous ambiguous ambiguous"),
        (&["x/a"], &["y/a"], "", "no-twin no-twin"),
        (&[""], &[""], "", "no-template no-template"),
    ] {
        assert_eq!(
            paired(old, new, &[]),
            (pairs.into(), refused.into()),
            "{old:?} {new:?}"
        );
    }
}

#[test]
fn renames_follow_the_old_path() {
    assert_eq!(
        paired(
            &["a", "x/a", "x/b"],
            &["a", "y/c", "y/b"],
            &[("x", "y"), ("x/a", "c")]
        )
        .0,
        "a y/b y/c"
    );
    assert_eq!(
        paired(&["a", "b"], &["b"], &[("a", "b")]).1,
        "ambiguous ambiguous ambiguous"
    );
}

#[test]
fn only_a_twin_kind_pairs() {
    for other in [
        kind("Bucket", "net.cloud.m.example.org", true),
        kind("VPC", "db.cloud.m.example.org", true),
    ] {
        let mut pair = pair(json!({}), json!({}));
        pair.new.kind = other;
        assert_eq!(judged_in(&pair, &Surroundings::default()), "other-kind");
    }
    assert_eq!(
        kind("Network", "example.org", true).twin_group(),
        "m.example.org"
    );
}

#[test]
fn a_config_kind_is_the_nearest_above_the_resource() {
    let groups = [
        "example.org",
        "oud.example.org",
        "cloud.example.org",
        "cloud.m.example.org",
    ];
    let kinds = Kinds(
        groups
            .map(|group| kind("ProviderConfig", group, false))
            .into(),
    );
    let found = kinds.provider_config(
        &kind("VPC", "net.cloud.example.org", false),
        "ProviderConfig",
    );
    assert_eq!(found.map(|it| it.group.as_str()), Some("cloud.example.org"));
}

#[test]
fn an_old_resource_must_not_delete() {
    for (deletion, policies, expected) in [
        (json!("Orphan"), json!(["*"]), ""),
        (json!("Orphan"), json!(null), ""),
        (json!("Delete"), json!(["*"]), "old-deletes"),
        (json!(null), json!(null), "old-deletes"),
        (json!("Orphan"), json!(["Observe", "Delete"]), "old-deletes"),
        (json!("Delete"), json!(["Observe", "Create", "Update"]), ""),
    ] {
        let old = spec(json!({"deletionPolicy": deletion, "managementPolicies": policies}));
        assert_eq!(judged(old.clone(), json!({})), expected, "{old}");
    }
    let one_word = spec(json!({"managementPolicies": null, "managementPolicy": "ObserveDelete"}));
    assert_eq!(judged(one_word, json!({})), "old-deletes");
}

#[test]
fn a_new_resource_must_not_write() {
    for (policies, expected) in [
        (json!(null), "new-writes"),
        (json!(["*"]), "new-writes"),
        (json!(["Observe", "Create"]), "new-writes"),
        (json!(["Observe", "Update"]), "new-writes"),
        (json!(["Observe", "Delete"]), "new-writes"),
        (json!(["Observe", "LateInitialize"]), "late-initialize?"),
        (json!([]), ""),
    ] {
        assert_eq!(
            judged(json!({}), spec(json!({"managementPolicies": policies}))),
            expected,
            "{policies}"
        );
    }
}

#[test]
fn names_are_never_empty_or_overwritten() {
    let named = |name: Value| annotations(json!({EXTERNAL_NAME: name}));
    let applied = |key: &str, value: &str| {
        let fields = json!({"f:metadata": {"f:annotations": {format!("f:{key}"): {}}}});
        json!({"metadata": {"annotations": {key: value}, "managedFields": [{"operation": "Apply", "fieldsV1": fields}]}})
    };
    assert_eq!(judged(named(json!(null)), json!({})), "empty-name");
    assert_eq!(judged(named(json!("")), json!({})), "empty-name");
    assert_eq!(judged(json!({}), named(json!("vpc-2"))), "conflicting-name");
    assert_eq!(judged(json!({}), named(json!("vpc-1"))), "");
    assert_eq!(judged(json!({}), named(json!(""))), "");
    assert_eq!(
        judged(json!({}), applied(EXTERNAL_NAME, "")),
        "composed-name"
    );
    assert_eq!(judged(json!({}), applied(EXTERNAL_NAME, "vpc-1")), "");
    assert_eq!(
        judged(json!({}), applied(PAUSED, "true")),
        "composed-pause?"
    );
}

#[test]
fn a_create_is_pending_until_its_end_is_recorded() {
    for (pending, event, ended, expected) in [
        (
            "2026-01-01T10:00:00Z",
            "succeeded",
            json!(null),
            "create-pending",
        ),
        (
            "2026-01-01T10:00:00Z",
            "succeeded",
            json!("2026-01-01T10:00:00Z"),
            "",
        ),
        (
            "2026-01-01T10:00:00Z",
            "failed",
            json!("2026-01-01T10:00:01Z"),
            "",
        ),
        (
            "2026-01-01T10:00:00Z",
            "succeeded",
            json!("2026-01-01T11:00:00+02:00"),
            "create-pending",
        ),
        (
            "soon",
            "succeeded",
            json!("2026-01-01T10:00:00Z"),
            "create-pending",
        ),
    ] {
        let key = |event| format!("crossplane.io/external-create-{event}");
        assert_eq!(
            judged(
                annotations(json!({key("pending"): pending, key(event): ended})),
                json!({})
            ),
            expected
        );
    }
}

#[test]
fn both_must_look_in_one_place() {
    for (old, new, expected) in [
        (json!({}), json!({"region": "south"}), "other-region"),
        (json!({}), json!({"region": null}), "other-region"),
        (json!({"region": null}), json!({}), "other-region?"),
        (json!({"region": null}), json!({"region": null}), ""),
        (
            json!({"location": "West Europe"}),
            json!({"location": "westeurope"}),
            "",
        ),
        (
            json!({"project": "a"}),
            json!({"project": "b"}),
            "other-scope",
        ),
    ] {
        assert_eq!(judged(arguments(old), arguments(new)), expected);
    }
}

#[test]
fn provider_configs_are_compared_where_they_can_be_read() {
    let safe = pair(json!({}), json!({}));
    let renamed = pair(
        json!({}),
        spec(json!({"providerConfigRef": {"name": "other"}})),
    );
    let secret =
        |namespace| json!({"credentials": {"secretRef": {"name": "keys", "namespace": namespace}}});
    assert_eq!(judged_in(&safe, &Surroundings::default()), "unread-config?");
    assert_eq!(
        judged_in(&renamed, &Surroundings::default()),
        "other-account"
    );
    assert_eq!(
        judged_in(&renamed, &configs(secret("a"), secret("a"), false)),
        ""
    );
    assert_eq!(
        judged_in(&safe, &configs(secret("a"), secret("b"), false)),
        "other-account"
    );
    assert_eq!(
        judged_in(&safe, &configs(secret("a"), secret("a"), true)),
        "other-credentials?"
    );
    assert_eq!(
        judged_in(&safe, &configs(secret("team"), secret("b"), true)),
        ""
    );
    let vouched = Request {
        same_account: true,
        ..request()
    };
    assert_eq!(
        codes(&checks::judge(&renamed, &Surroundings::default(), &vouched).notes),
        "other-account?"
    );
}

#[test]
fn an_object_is_identified_by_its_manifest() {
    let manifest = |name: Value| {
        arguments(
            json!({"manifest": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}}}),
        )
    };
    assert_eq!(judged(manifest(json!("a")), manifest(json!("a"))), "");
    assert_eq!(
        judged(manifest(json!("a")), manifest(json!("b"))),
        "other-object"
    );
    assert_eq!(
        judged(manifest(json!(null)), manifest(json!(null))),
        "other-object"
    );
    assert_eq!(
        judged(manifest(json!(null)), manifest(json!("shop-x7k"))),
        ""
    );
}

#[test]
fn the_secrets_that_a_new_resource_reads_must_exist() {
    let password = json!({"passwordSecretRef": {"name": "db", "key": "password"}});
    let generated =
        json!({"autoGeneratePassword": true, "passwordSecretRef": password["passwordSecretRef"]});
    let keyless = json!({"envSecretRef": {"name": "db"}});
    let with = |key: &str| Lookup::Found([key.to_owned()].into());
    for (old, new, lookup, expected) in [
        (json!({}), password.clone(), with("password"), ""),
        (json!({}), password.clone(), with("user"), "missing-secret"),
        (
            json!({}),
            json!({"users": [password]}),
            Lookup::Missing,
            "missing-secret",
        ),
        (
            json!({}),
            password.clone(),
            Lookup::Forbidden,
            "unread-secret?",
        ),
        (json!({}), generated, Lookup::Forbidden, "unread-secret"),
        (
            json!({"envSecretRef": {"name": "db", "namespace": "a"}}),
            keyless.clone(),
            Lookup::Missing,
            "missing-secret",
        ),
        (keyless.clone(), keyless, Lookup::Missing, ""),
        (json!({}), json!({"values": password}), Lookup::Missing, ""),
    ] {
        let mut surroundings = configs(json!({}), json!({}), false);
        surroundings
            .secrets
            .insert(("team".into(), "db".into()), lookup);
        assert_eq!(
            judged_in(&pair(arguments(old), arguments(new.clone())), &surroundings),
            expected,
            "{new}"
        );
    }
    let writes = spec(json!({"writeConnectionSecretToRef": {"name": "db", "namespace": "team"}}));
    assert_eq!(judged(writes.clone(), writes), "shared-secret?");
}

#[test]
fn a_journal_of_the_first_release_is_undone() {
    let entry = r#"{"from":{"apiVersion":"a.example.com/v1","kind":"VPC","name":"old","uid":"old"},
        "changes":{"crossplane.io/external-name":{"before":null,"after":"vpc-1"},
        "crossplane.io/paused":{"before":"true","after":null}}}"#;
    let new = pair(json!({}), annotations(json!({"regraft/journal": entry}))).new;
    assert_eq!(
        Entry::of(&new).unwrap().unwrap().reversal(&new).body["metadata"]["annotations"],
        json!({"regraft/journal": null, EXTERNAL_NAME: null, PAUSED: "true"})
    );
}

#[test]
fn the_json_keeps_its_fields() {
    let (pair, mut outcome) = (
        pair(json!({}), json!({})),
        Outcome::new(Action::Adopt, true),
    );
    outcome
        .rows
        .push(Row::new("vpc", Some(&pair.old), Some(&pair.new)));
    outcome.notes.warn("code", "message");
    let json = outcome.json();
    for (place, fields) in [
        (
            "",
            "version action dry_run ok written resources errors warnings",
        ),
        (
            "/resources/0",
            "template old new external_name status verified errors warnings",
        ),
        ("/resources/0/new", "api_version kind namespace name"),
        ("/warnings/0", "code message"),
    ] {
        fields.split(' ').for_each(|field| {
            assert!(
                json.pointer(&format!("{place}/{field}")).is_some(),
                "{field}"
            )
        });
    }
    assert_eq!(json["version"], 1);
}

#[test]
fn the_journal_spans_runs_and_restores_the_start() {
    let mut pair = pair(json!({}), json!({}));
    let start = pair.new.json.clone();
    for remove_paused in [false, true] {
        let patch = journal::adoption(&pair, remove_paused).unwrap().body;
        assert_eq!(
            (
                &patch["metadata"]["uid"],
                &patch["metadata"]["resourceVersion"]
            ),
            (&json!("new"), &json!("7"))
        );
        merge(&mut pair.new.json, &patch);
        assert_eq!(
            (pair.new.external_name(), pair.new.is_paused()),
            (Some("vpc-1"), !remove_paused)
        );
        assert!(journal::adoption(&pair, remove_paused).is_none());
    }
    let entry = Entry::of(&pair.new).unwrap().unwrap();
    for (change, old, expected) in [
        (json!({}), Some(&pair.old), ""),
        (annotations(json!({PAUSED: "true"})), Some(&pair.old), ""),
        (json!({}), None, "old-is-gone"),
        (
            annotations(json!({EXTERNAL_NAME: "vpc-2"})),
            Some(&pair.old),
            "changed-since",
        ),
        (
            spec(json!({"managementPolicies": ["*"]})),
            Some(&pair.old),
            "new-writes",
        ),
    ] {
        let (mut new, mut notes) = (pair.new.clone(), Notes::default());
        merge(&mut new.json, &change);
        undo::judge(&entry, &new, old, &mut notes);
        assert_eq!(codes(&notes), expected);
    }
    let reversal = entry.reversal(&pair.new).body;
    merge(&mut pair.new.json, &reversal);
    assert_eq!(pair.new.json, start);
    assert_eq!(
        judged(json!({}), annotations(json!({JOURNAL: "{"}))),
        "bad-journal"
    );
}

#[test]
fn waiting_ends_with_the_same_id() {
    let declared = json!({"zones": ["a", "b"], "size": 1, "tags": {"team": "a"}});
    let mut pair = pair(json!({}), arguments(declared));
    merge(
        &mut pair.new.json,
        &json!({"metadata": {"generation": 2, "annotations": {EXTERNAL_NAME: "vpc-1", PAUSED: null}}}),
    );
    let waiting = |reason: &str| Progress::Waiting(reason.into());
    let same = json!({"id": "vpc-1", "zones": ["b", "a"], "size": 1.0, "tags": {"team": "a", "more": "b"}});
    for (synced, generation, observed, progress, expected) in [
        ("True", 2, same, Progress::Verified, ""),
        (
            "True",
            2,
            json!({"id": "vpc-1", "size": 2}),
            Progress::Verified,
            "drift?",
        ),
        (
            "True",
            2,
            json!({"id": "vpc-2"}),
            Progress::Over,
            "other-id",
        ),
        (
            "True",
            2,
            json!({}),
            waiting("it shows no id in status.atProvider"),
            "",
        ),
        (
            "True",
            1,
            json!({"id": "vpc-1"}),
            waiting("Synced is about an earlier spec"),
            "",
        ),
        (
            "False",
            2,
            json!({"id": "vpc-1"}),
            waiting("Synced is False (Why)"),
            "",
        ),
    ] {
        let conditions = json!([
            {"type": "Ready", "status": "True"},
            {"type": "Synced", "status": synced, "reason": "Why", "observedGeneration": generation},
        ]);
        let (mut now, mut notes) = (pair.new.clone(), Notes::default());
        now.json["status"] = json!({"conditions": conditions, "atProvider": observed});
        assert_eq!(
            (wait::progress(&pair, &now, &mut notes), codes(&notes)),
            (progress, expected.into())
        );
    }
}
