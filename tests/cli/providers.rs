//! Every change between two majors' schemas gets a finding. `tests/providers/validate.py` keeps the
//! lists true.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::repo::{Files, Repo, items, text};

/// Code that has a change's old form, and a part of the message that it must get.
fn old_code(provider: &str, row: &str) -> (String, String) {
    let [target, path, kind] = row.split('\t').collect::<Vec<_>>()[..] else {
        panic!("`{row}` is not a change")
    };
    let kind_name = target.trim_start_matches("data.");
    let header = match target {
        "provider" => format!("provider \"{provider}\""),
        _ => format!(
            "{} \"{kind_name}\" \"it\"",
            if target == kind_name {
                "resource"
            } else {
                "data"
            }
        ),
    };
    let (above, last) = path.rsplit_once('.').unwrap_or(("", path));
    let read = |tail: &str| format!("output \"it\" {{\n  value = {target}.it.{path}{tail}\n}}\n");
    let (inside, after) = match kind {
        "removed type" | "required" => (String::new(), String::new()),
        "removed block" | "block to argument" => (format!("{last} {{}}\n"), String::new()),
        "removed argument" | "read-only" | "plain to set" => {
            (format!("{last} = \"text\"\n"), String::new())
        }
        "removed attribute" => (String::new(), read("")),
        "list to set" | "list to object" => (String::new(), read("[0]")),
        "object to list" => (String::new(), read(".member")),
        _ => panic!("there is no code for a change of the kind `{kind}`"),
    };
    let body = above
        .rsplit_terminator('.')
        .fold(inside, |inner, block| format!("{block} {{\n{inner}}}\n"));
    (
        format!("{header} {{\n{body}}}\n{after}"),
        format!("`{}`", if path.is_empty() { kind_name } else { path }),
    )
}

#[test]
fn every_change_of_a_schema_gets_a_finding() {
    let lists = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/providers/changes"))
        .unwrap();
    let mut checked = 0;
    for list in lists.map(|entry| entry.unwrap().path()) {
        let (provider, major) = list
            .file_stem()
            .unwrap()
            .to_str()
            .unwrap()
            .split_once('-')
            .unwrap();
        let rows = fs::read_to_string(&list).unwrap();
        let requirement = format!(
            r#"terraform {{
  required_providers {{
    {provider} = {{ version = "{major}.99.0" }}
  }}
}}
"#
        );
        let mut files = Files::new();
        let mut wanted = Vec::new();
        for (number, row) in rows.lines().enumerate() {
            let (code, words) = old_code(provider, row);
            files.insert(format!("r{number}/main.tf"), format!("{requirement}{code}"));
            wanted.push((format!("r{number}/main.tf"), words, row));
        }

        let report = Repo::with(&files).report(&format!("--select {provider}"));
        let errors = items(&report["findings"]).filter(|finding| finding["severity"] == "error");
        let found: BTreeSet<_> = errors
            .map(|finding| (text(&finding["path"]), text(&finding["message"])))
            .collect();
        checked += wanted.len();
        wanted.retain(|(file, words, _)| {
            !found
                .iter()
                .any(|(path, message)| path == file && message.contains(words))
        });
        assert!(
            wanted.is_empty(),
            "{provider} {major} has no entry for {wanted:#?}"
        );
    }

    assert!(checked > 0);
}
