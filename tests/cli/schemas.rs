//! The schemas in `schemas/` say what the binary writes and reads.

use std::collections::BTreeSet;
use std::path::Path;

use regraft::workspace::Config;
use serde_json::{Value, json};

use crate::repo::{Repo, items};

fn schema(name: &str) -> Value {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("schemas/{name}.schema.json"));
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

fn validate(schema: Value, value: &Value) -> Result<(), String> {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("urn:schema", schema).unwrap();
    let index = compiler.compile("urn:schema", &mut schemas).unwrap();
    schemas
        .validate(value, index)
        .map_err(|error| format!("{error:#}"))
}

/// Stricter than the schema, which leaves room for later releases: a field that it lacks is a fault.
pub fn assert_is_a_report(report: &Value) {
    fn close(schema: &mut Value) {
        schema
            .as_object_mut()
            .into_iter()
            .flat_map(|it| it.values_mut())
            .for_each(close);
        if schema["type"] == "object" && schema["properties"].is_object() {
            schema["additionalProperties"] = json!(false);
        }
    }
    let mut strict = schema("report");
    close(&mut strict);
    validate(strict, report).unwrap();
}

/// One line for each thing that a schema says, apart from its prose.
pub fn statements(name: &str) -> BTreeSet<String> {
    fn lines(path: &str, value: &Value) -> Vec<String> {
        match value {
            Value::Array(items) => items.iter().flat_map(|item| lines(path, item)).collect(),
            Value::Object(entries) => {
                let said = entries
                    .iter()
                    .filter(|(key, _)| !["$schema", "title", "description"].contains(&&***key));
                said.flat_map(|(key, inner)| lines(&format!("{path}/{key}"), inner))
                    .collect()
            }
            scalar => vec![format!("{} {scalar}", path.replace("/properties/", "."))],
        }
    }
    lines("", &schema(name)).into_iter().collect()
}

/// The fixtures check every other part of the report.
#[test]
fn a_verdict_is_as_the_schema_says() {
    let repo = Repo::new(&format!(
        "-- plan.json --\n{}",
        include_str!("../../fuzz/samples/plan.json")
    ));
    let verified: Value =
        serde_json::from_str(&repo.regraft("verify plan.json --format json").stdout).unwrap();
    assert!(verified["version"] == 1 && items(&verified["verdicts"][0]["violations"]).count() > 0);
    let mut report = repo.report("");
    report["verdicts"] = verified["verdicts"].clone();
    assert_is_a_report(&report);
}

#[test]
fn the_schema_and_the_binary_agree_on_a_configuration() {
    let verdicts = |text: &str| {
        let json = toml::from_str(text).unwrap();
        (
            Config::parse(text).is_ok(),
            validate(schema("config"), &json).is_ok(),
        )
    };
    let digest = "0".repeat(64);
    for valid in [
        "select = 'a'\nignore = ['b']\naddress = []\nbase = 'main'\nengine = 'opentofu@1.11.5'\nto = ['helm@3']",
        "schema = 'a.json'\nfail-on = 'never'\nexclude = 'a'\nroots = ['b']\nmodules = ['c']",
        "set = ['a.b=c']\nrule = 'a.wasm'",
        "[set]\na.b = true\n'c.d' = 'e'",
        &format!(
            "[[rule]]\npath = 'a.toml'\n[[rule]]\nurl = 'https://example.com/a'\nsha256 = '{digest}'\ntrust = true"
        ),
    ] {
        assert_eq!(verdicts(valid), (true, true), "{valid}");
    }
    for invalid in [
        "exlude = []",
        "roots = [1]",
        "base = []",
        "fail-on = 'always'",
        "set = ['a']",
        "set.a = []",
        "[[rule]]",
        "[[rule]]\npath = 'a'\nurl = 'https://example.com/a'",
        "[[rule]]\npath = 'a'\nsha256 = 'abc'",
        "[[rule]]\npath = 'a'\ntrusted = true",
    ] {
        assert_eq!(verdicts(invalid), (false, false), "{invalid}");
    }
    let described: BTreeSet<String> = schema("config")["properties"]
        .as_object()
        .unwrap()
        .keys()
        .cloned()
        .collect();
    assert_eq!(described, Config::KEYS.map(str::to_owned).into());
}
