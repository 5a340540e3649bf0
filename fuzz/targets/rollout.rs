//! The readers of plans and states.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use regraft::commands::rollout::{rewrite::rewrite, verify};
use regraft::model::{Model, State};
use regraft::rules::{Catalog, Sandbox};
use regraft::workspace::Tree;
use serde_json::Value;

const STUB: &str = "resource \"kubernetes_secret\" \"s\" {\n  # regraft:becomes kubernetes_secret_v1\n  count = 0\n}\n";

static CATALOG: LazyLock<Arc<Catalog>> =
    LazyLock::new(|| Sandbox::load(&[], None).unwrap().catalog);
static MODEL: LazyLock<Model> = LazyLock::new(|| {
    let files = BTreeMap::from([("regraft_migrations.tf".to_owned(), STUB.to_owned())]);
    Model::build(Tree::default().with(&files), Arc::default(), None)
});

/// A plan is refused, or each creation and deletion in it is a violation.
pub fn plan(data: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, data).unwrap();
    let Ok(verdict) = verify::judge(file.path(), &[], &CATALOG) else {
        return;
    };
    let plan: Value = serde_json::from_slice(data).unwrap_or_default();
    let changes = plan["resource_changes"].as_array().into_iter().flatten();
    let managed = changes.filter(|it| it["mode"].is_null() || it["mode"] == "managed");
    let actions = managed.filter_map(|it| it["change"]["actions"].as_array());
    let harmful = actions.filter(|all| all.iter().any(|it| it == "create" || it == "delete"));
    assert!(verdict.violations.len() >= harmful.count());
}

/// A rewritten state is a state, keeps its attributes, and is not changed by a second rewrite.
pub fn state(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else {
        return;
    };
    let rewritten =
        |text: &str| rewrite(text, &MODEL, MODEL.get(".").unwrap(), &CATALOG).map(|it| it.text);
    let was_readable = State::parse("state.json", text).is_ok();
    let Ok(once) = rewritten(text) else { return };
    assert_eq!(State::parse("state.json", &once).is_ok(), was_readable);
    assert_eq!(attributes(&once), attributes(text));
    assert_eq!(rewritten(&once).unwrap(), once);
}

fn attributes(text: &str) -> Vec<Value> {
    let state: Value = serde_json::from_str(text).unwrap_or_default();
    let resources = state["resources"].as_array().into_iter().flatten();
    resources
        .filter_map(|it| it["instances"].as_array())
        .flatten()
        .map(|it| it["attributes"].clone())
        .collect()
}
