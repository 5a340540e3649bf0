//! `regraft verify` on the plans of the tables' patches. Their shapes are those of aws 5.100.0 and
//! 6.46.0, azurerm 4.74.0 and helm 3.1.2.

use serde_json::{Value, json};

use super::{change, fails, verify};
use crate::repo::Repo;

fn passes(changes: &[Value]) {
    let output = verify(changes, "");
    assert_eq!(output.status, 0, "{}", output.stdout);
}

fn merged(mut object: Value, more: &Value) -> Value {
    object
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    object
}

fn forget(address: &str, state: Value) -> Value {
    change(address, &["forget"], state, Value::Null)
}

fn import(address: &str, importing: Value, live: Value, update: Value) -> Value {
    let after = merged(live.clone(), &update);
    let mut import = change(
        address,
        &[if after == live { "no-op" } else { "update" }],
        live,
        after,
    );
    import["change"]["importing"] = importing;
    import
}

fn object(id: &str, bucket: &str) -> Value {
    json!({
        "id": id,
        "bucket": bucket,
        "key": "a",
        "content": null,
        "acl": null,
        "force_destroy": null,
    })
}

#[test]
fn an_object_is_known_by_its_bucket_and_key() {
    let old = || forget("aws_s3_bucket_object.a", object("a", "shop"));
    for (importing, id) in [
        (json!({"id": "shop/a"}), "a"),
        (json!({"id": "shop/a"}), "shop/a"),
        (json!({"id": "s3://shop/a"}), "shop/a"),
        (
            json!({"identity": {"bucket": "shop", "key": "a"}}),
            "shop/a",
        ),
    ] {
        for address in ["aws_s3_object.a", "aws_s3_object.renamed"] {
            passes(&[
                old(),
                import(address, importing.clone(), object(id, "shop"), json!({})),
            ]);
        }
    }
    let in_other_bucket = |address| {
        import(
            address,
            json!({"id": "other/a"}),
            object("a", "other"),
            json!({}),
        )
    };
    fails(
        &[old(), in_other_bucket("aws_s3_object.a")],
        "another object's id",
    );
    fails(
        &[old(), in_other_bucket("aws_s3_object.renamed")],
        "forgotten but not imported",
    );

    let managed = |bucket| {
        change(
            "aws_s3_object.b",
            &["no-op"],
            object("a", bucket),
            object("a", bucket),
        )
    };
    passes(&[managed("shop"), in_other_bucket("aws_s3_object.a")]);
    fails(
        &[managed("other"), in_other_bucket("aws_s3_object.a")],
        "aws_s3_object.b has it too",
    );
}

#[test]
fn an_upload_over_a_live_object_fails() {
    let pair = |arguments: Value| {
        [
            forget(
                "aws_s3_bucket_object.a",
                merged(object("a", "shop"), &arguments),
            ),
            import(
                "aws_s3_object.a",
                json!({"id": "shop/a"}),
                object("a", "shop"),
                arguments,
            ),
        ]
    };
    passes(&pair(json!({"force_destroy": true})));
    for argument in ["content", "content_base64", "source", "source_hash"] {
        fails(
            &pair(json!({argument: "hunter2"})),
            &format!("explain: {argument}."),
        );
    }
}

#[test]
fn a_path_may_change_its_spelling_but_not_its_subscription() {
    let plan = |subscription: &str, word: &str| {
        let id = format!(
            "/subscriptions/{subscription}/resourceGroups/edge/providers/Microsoft.Web/{word}/web"
        );
        json!({"id": id, "name": "web", "resource_group_name": "edge"})
    };
    let pair = |new: Value| {
        [
            forget("azurerm_app_service_plan.a", plan("one", "serverfarms")),
            import(
                "azurerm_service_plan.a",
                json!({"id": new["id"]}),
                new,
                json!({}),
            ),
        ]
    };
    passes(&pair(plan("one", "serverFarms")));
    fails(&pair(plan("other", "serverFarms")), "another object's id");
}

#[test]
fn an_extracted_resource_may_only_fill_in_what_its_table_lists() {
    let logging = |update: Value| {
        let live = json!({"id": "a", "s3_key_prefix": "a/", "log_destination_type": null});
        [import(
            "aws_redshift_logging.a",
            json!({"id": "a"}),
            live,
            update,
        )]
    };
    passes(&logging(json!({"log_destination_type": "s3"})));
    fails(
        &logging(json!({"s3_key_prefix": null})),
        "explain: s3_key_prefix.",
    );
}

#[test]
fn a_key_may_move_to_another_map_but_not_get_lost() {
    let secret = |live: Value, update: Value| {
        let old = merged(json!({"id": "ns/a", "data": {"user": "app"}}), &update);
        let live = json!({"id": "ns/a", "data": live, "binary_data": null});
        let update = merged(json!({"data": {"user": "app"}}), &update);
        [
            forget("kubernetes_secret.a", old),
            import(
                "kubernetes_secret_v1.a",
                json!({"id": "ns/a"}),
                live,
                update,
            ),
        ]
    };
    let live = || json!({"user": "app", "swordfish": "text"});
    passes(&secret(
        live(),
        json!({"binary_data": {"swordfish": "dGV4dA=="}}),
    ));
    fails(&secret(live(), json!({})), "explain: data. It drops a key");
    fails(
        &secret(live(), json!({"binary_data": {"swordfish": "b2xk"}})),
        "explain: data.",
    );
    fails(
        &secret(json!({"user": "app", "swordfish": ""}), json!({})),
        "explain: data. It drops a key",
    );
    fails(
        &secret(json!({"user": "changed outside"}), json!({})),
        "explain: data.",
    );
}

#[test]
fn a_release_may_reorder_its_values_unless_one_name_has_two() {
    let release = |attribute: &str, old: &[(&str, &str)], new: &[(&str, &str)]| {
        let items = |list: &[(&str, &str)], kind: Value| -> Value {
            list.iter()
                .map(|(name, value)| json!({"name": name, "value": value, "type": kind}))
                .collect()
        };
        let before = json!({
            "id": "app",
            "set_wo_revision": 1,
            "devel": null,
            attribute: items(old, json!("")),
        });
        let after =
            json!({"set_wo_revision": null, "devel": true, attribute: items(new, Value::Null)});
        let mut update = change("helm_release.app", &["update"], before, after);
        update["change"]["after_unknown"] = json!({"id": true});
        update["change"]["after_sensitive"] = json!({attribute: [{"value": true}]});
        [update]
    };
    let one = ("a", "hunter2");
    let other = ("ab", "2");
    let rival = ("a", "3");
    let part = ("a.b", "4");
    for list in ["set", "set_sensitive", "set_list"] {
        passes(&release(list, &[one, other], &[other, one]));
        passes(&release(list, &[one, other], &[other, one, other]));
        fails(&release(list, &[one, other], &[other, rival]), list);
        fails(&release(list, &[one, other], &[other]), list);
        fails(&release(list, &[one, rival], &[rival, one]), list);
        fails(&release(list, &[one, part], &[part, one]), list);
    }

    let hiding = ("b", "1,a=2");
    let escaped = ("b", "1\\,a=2");
    fails(
        &release("set", &[one, hiding], &[one, hiding]),
        "`set` sets one name twice",
    );
    passes(&release("set", &[one, escaped], &[escaped, one]));
    // helm 2 applied only `set_list` in the order of the state.
    passes(&release(
        "set_list",
        &[one, rival, other],
        &[other, one, rival],
    ));
    fails(
        &release("set", &[one, rival], &[one, rival]),
        "`set` sets one name twice",
    );
}

#[test]
fn a_default_action_may_be_written_only_as_the_app_had_it() {
    let app = |rules: [&Value; 2], actions: [&str; 2]| {
        let [before, after] = [0, 1].map(|side| {
            let config = json!({
                "ip_restriction": rules[side],
                "ip_restriction_default_action": actions[side],
            });
            json!({"id": "shop", "site_config": [config]})
        });
        [change(
            "azurerm_linux_web_app.shop",
            &["update"],
            before,
            after,
        )]
    };
    let listed = &json!([{"ip_address": "192.0.2.0/24"}]);
    let open = &json!([]);
    passes(&app([listed, listed], ["", "Deny"]));
    passes(&app([open, open], ["", "Allow"]));
    for refused in [
        app([listed, listed], ["", "Allow"]),
        app([open, open], ["", "Deny"]),
        app([open, open], ["Deny", "Allow"]),
        app([listed, open], ["", "Deny"]),
    ] {
        fails(&refused, "explain: site_config.ip_restriction");
    }
}

#[test]
fn only_an_idle_image_cleaner_may_lose_its_interval() {
    let cluster = |enabled: bool, hours: u32| {
        let state = |hours| {
            json!({
                "id": "a",
                "image_cleaner_enabled": enabled,
                "image_cleaner_interval_hours": hours,
            })
        };
        [change(
            "azurerm_kubernetes_cluster.a",
            &["update"],
            state(json!(hours)),
            state(Value::Null),
        )]
    };
    passes(&cluster(false, 48));
    fails(&cluster(true, 48), "image_cleaner_interval_hours");
    fails(&cluster(false, 24), "image_cleaner_interval_hours");
}

#[test]
fn an_action_fails_by_its_name() {
    let repo = Repo::new("");
    let trigger =
        json!({"triggering_resource_address": "db.main", "action_trigger_event": "AfterUpdate"});
    let invocation = json!({"address": "action.restart.all", "lifecycle_action_trigger": trigger});
    let plan =
        json!({"format_version": "1.2", "planned_values": {}, "action_invocations": [invocation]});
    repo.write("plan.json", plan.to_string());
    let output = repo.regraft("verify plan.json");
    assert!(
        output
            .stdout
            .contains("action.restart.all would be run by the change to db.main"),
        "{}",
        output.stdout
    );
    assert_eq!(output.status, 1);
    assert_eq!(repo.regraft("verify plan.json --allow db.main").status, 1);
    assert_eq!(
        repo.regraft("verify plan.json --allow action.restart.all")
            .status,
        0
    );
}

#[test]
fn a_move_to_another_type_may_fill_in_what_its_table_lists() {
    let repo = Repo::new("");
    repo.write(
        "regraft.toml",
        "[[rule]]\npath = \"acme.toml\"\ntrust = true\n",
    );
    let entry = r#"on = "acme_bucket"
to = "acme_store"
moved = "2.1"
updates = ["tier"]
reason = "New."
"#;
    repo.write(
        "acme.toml",
        format!("provider = \"acme/acme\"\n[[retype]]\n{entry}"),
    );
    for (previous, tier, status) in [
        ("acme_bucket.b", Value::Null, 0),
        ("acme_bucket.b", json!("cold"), 1),
        ("acme_store.a", Value::Null, 1),
    ] {
        let mut update = change(
            "acme_store.b",
            &["update"],
            json!({"tier": tier}),
            json!({"tier": "hot"}),
        );
        update["previous_address"] = json!(previous);
        repo.write(
            "plan.json",
            json!({"format_version": "1.2", "resource_changes": [update]}).to_string(),
        );
        assert_eq!(
            repo.regraft("verify plan.json").status,
            status,
            "{previous} {tier}"
        );
    }
}
