//! Every change between two majors' schemas gets a finding. `tests/providers/validate.py` keeps the
//! lists true.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::repo::{Files, Repo, items, text};

#[test]
fn every_change_of_a_schema_gets_a_finding() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/providers/changes");

    let mut checked = 0;
    for entry in fs::read_dir(folder).unwrap() {
        let list = entry.unwrap().path();
        let name = list.file_stem().unwrap().to_str().unwrap();
        let (provider, major) = name.split_once('-').unwrap();

        let rows = fs::read_to_string(&list).unwrap();
        let changes: Vec<_> = rows.lines().map(SchemaChange::parse).collect();
        checked += changes.len();

        let unreported = find_unreported(provider, major, &changes);
        assert!(
            unreported.is_empty(),
            "{provider} {major} has no entry for {unreported:#?}"
        );
    }

    assert!(checked > 0);
}

/// Checks a root with the old form of each change, and returns the changes that get no error.
fn find_unreported<'c>(
    provider: &str,
    major: &str,
    changes: &'c [SchemaChange],
) -> Vec<&'c SchemaChange<'c>> {
    let requirement = format!(
        r#"terraform {{
  required_providers {{
    {provider} = {{ version = "{major}.99.0" }}
  }}
}}
"#
    );
    let mut files = Files::new();
    for (number, change) in changes.iter().enumerate() {
        let code = change.old_code(provider);
        files.insert(file_name(number), format!("{requirement}{code}"));
    }
    let report = Repo::with(&files).report(&format!("--select {provider}"));

    let mut unreported = Vec::new();
    for (number, change) in changes.iter().enumerate() {
        if !has_error(&report, &file_name(number), &change.quoted_name()) {
            unreported.push(change);
        }
    }
    unreported
}

fn file_name(number: usize) -> String {
    format!("r{number}/main.tf")
}

fn has_error(report: &Value, path: &str, words: &str) -> bool {
    items(&report["findings"])
        .filter(|finding| finding["path"] == path && finding["severity"] == "error")
        .any(|finding| text(&finding["message"]).contains(words))
}

/// One row of a list of changes.
#[derive(Debug)]
struct SchemaChange<'a> {
    /// `provider`, the type of a resource, or `data.` and the type of a data source.
    target: &'a str,
    /// The names that lead to what has changed, with dots between them. Empty for a whole type.
    path: &'a str,
    kind: &'a str,
}

impl<'a> SchemaChange<'a> {
    fn parse(row: &'a str) -> Self {
        let [target, path, kind] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("`{row}` is not a change")
        };
        Self { target, path, kind }
    }

    /// Returns the name that the finding's message must hold.
    fn quoted_name(&self) -> String {
        if self.path.is_empty() {
            format!("`{}`", self.target.trim_start_matches("data."))
        } else {
            format!("`{}`", self.path)
        }
    }

    /// Writes code that has the old form: a block, and if need be an output that reads it.
    fn old_code(&self, provider: &str) -> String {
        let (blocks_above, last) = self.path.rsplit_once('.').unwrap_or(("", self.path));

        let mut body = String::new();
        let mut output = String::new();
        match self.kind {
            "removed type" | "required" => {}
            "removed block" | "block to argument" => body = format!("{last} {{}}\n"),
            "removed argument" | "read-only" | "plain to set" => {
                body = format!("{last} = \"text\"\n")
            }
            "removed attribute" => output = self.output_reading(""),
            "list to set" | "list to object" => output = self.output_reading("[0]"),
            "object to list" => output = self.output_reading(".member"),
            kind => panic!("there is no code for a change of the kind `{kind}`"),
        }

        for block in blocks_above.rsplit_terminator('.') {
            body = format!("{block} {{\n{body}}}\n");
        }
        format!("{} {{\n{body}}}\n{output}", self.header(provider))
    }

    fn header(&self, provider: &str) -> String {
        if self.target == "provider" {
            return format!("provider \"{provider}\"");
        }
        match self.target.strip_prefix("data.") {
            Some(data_type) => format!("data \"{data_type}\" \"it\""),
            None => format!("resource \"{}\" \"it\"", self.target),
        }
    }

    /// Writes an output that reads the changed attribute, and then takes `last_step`.
    fn output_reading(&self, last_step: &str) -> String {
        let Self { target, path, .. } = self;
        format!("output \"it\" {{\n  value = {target}.it.{path}{last_step}\n}}\n")
    }
}
