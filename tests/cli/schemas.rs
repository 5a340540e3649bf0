//! The schemas in `schemas/` say what the binary writes and reads.

use std::collections::BTreeSet;

use regraft::workspace::Config;
use serde_json::Value;

use crate::json_schema::{assert_is_a_report, read_schema, validate};
use crate::repo::{Repo, items};

/// The keys of a schema that hold only prose.
const PROSE_KEYS: [&str; 3] = ["$schema", "title", "description"];

/// Returns one line for each thing that a schema says, apart from its prose.
pub fn statements(name: &str) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    collect_statements("", &read_schema(name), &mut lines);
    lines
}

fn collect_statements(path: &str, value: &Value, lines: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => {
            for item in items {
                collect_statements(path, item, lines);
            }
        }
        Value::Object(entries) => {
            for (key, inner) in entries {
                if !PROSE_KEYS.contains(&key.as_str()) {
                    collect_statements(&format!("{path}/{key}"), inner, lines);
                }
            }
        }
        scalar => {
            lines.insert(format!("{} {scalar}", path.replace("/properties/", ".")));
        }
    }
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
            validate(read_schema("config"), &json).is_ok(),
        )
    };
    let digest = "0".repeat(64);
    for valid in [
        r"select = 'a'
ignore = ['b']
address = []
base = 'main'
engine = 'opentofu@1.11.5'
to = ['helm@3']",
        "schema = 'a.json'\nfail-on = 'never'\nexclude = 'a'\nroots = ['b']\nmodules = ['c']",
        "set = ['a.b=c']\nrule = 'a.wasm'",
        "[set]\na.b = true\n'c.d' = 'e'",
        &format!(
            r"[[rule]]
path = 'a.toml'
[[rule]]
url = 'https://example.com/a'
sha256 = '{digest}'
trust = true"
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

    let described: BTreeSet<String> = read_schema("config")["properties"]
        .as_object()
        .unwrap()
        .keys()
        .cloned()
        .collect();
    assert_eq!(described, Config::KEYS.map(str::to_owned).into());
}
