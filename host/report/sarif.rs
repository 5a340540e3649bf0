//! Renders the report as SARIF 2.1.0, in the form that GitHub's code scanning reads.
//!
//! Findings become SARIF results. Everything else, such as code that was not inspected and silenced
//! findings, becomes a tool notification.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Finding, Report, markdown};

/// Code scanning refuses a run with more results than this.
const MAX_RESULTS: usize = 25_000;

/// The characters that are percent-encoded in a path.
const ENCODED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// Renders a SARIF log with one run.
///
/// The log contains no `fixes`. A viewer applies those one at a time, and applying only part of a
/// patch can destroy a resource.
pub fn render(report: &Report) -> String {
    let rule_ids = sorted_rule_ids(report);
    let rules: Vec<Value> = rule_ids.iter().map(|id| build_rule(report, id)).collect();

    let mut results = Vec::new();
    for finding in findings_that_fit(report) {
        results.push(build_result(report, &rule_ids, finding));
    }

    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "regraft",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": rules,
            }},
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": !report.crashed(),
                "toolExecutionNotifications": build_notifications(report),
            }],
            "results": results,
        }],
    });
    format!("{log:#}\n")
}

/// Lists the id of each rule that ran or has a finding.
fn sorted_rule_ids(report: &Report) -> Vec<&str> {
    let mut ids = BTreeSet::new();
    for rule in &report.rules {
        ids.insert(rule.id.as_str());
    }
    for finding in &report.findings {
        ids.insert(finding.rule.as_str());
    }
    Vec::from_iter(ids)
}

/// Returns all the findings, or the worst of them if there are too many.
fn findings_that_fit(report: &Report) -> Vec<&Finding> {
    let mut findings: Vec<&Finding> = report.findings.iter().collect();
    if findings.len() > MAX_RESULTS {
        // Severities are ordered from `Note` up to `Error`, so new errors come first.
        findings.sort_by_key(|finding| Reverse((finding.severity, finding.new)));
        findings.truncate(MAX_RESULTS);
    }
    findings
}

/// Builds the tool notifications, which contain everything in the report other than findings.
fn build_notifications(report: &Report) -> Vec<Value> {
    let mut notifications = Vec::new();
    for gap in &report.not_inspected {
        notifications.push(json!({
            "level": if gap.crash { "error" } else { "warning" },
            "message": build_message(&format!("Not inspected: {}", gap.reason)),
            "locations": [{"physicalLocation": {"artifactLocation": build_artifact(&gap.path)}}],
        }));
    }

    // Code scanning would show a suppressed result as an open alert, so these are not results.
    for silenced in &report.silenced {
        notifications.push(json!({
            "level": "warning",
            "message": build_message(&format!("Silenced by this change: {}", silenced.describe())),
            "locations": [{"physicalLocation": line_location(&silenced.path, silenced.line)}],
        }));
    }

    let count = report.findings.len();
    if count > MAX_RESULTS {
        let text = format!(
            "Only the worst {MAX_RESULTS} of {count} findings are here. The JSON format has all."
        );
        notifications.push(json!({"level": "warning", "message": build_message(&text)}));
    }

    if let Some(note) = &report.base_note {
        notifications.push(json!({"level": "note", "message": build_message(note)}));
    }
    notifications
}

/// Builds the SARIF descriptor of a rule. A rule without documentation gets only its id.
fn build_rule(report: &Report, id: &str) -> Value {
    let Some(rule) = report.rules.iter().find(|rule| rule.id == id) else {
        return json!({"id": id});
    };

    json!({
        "id": id,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.summary},
        "help": {"text": rule.page, "markdown": rule.page},
    })
}

/// Converts a finding to a SARIF result. `rule_ids` must be sorted.
fn build_result(report: &Report, rule_ids: &[&str], finding: &Finding) -> Value {
    let mut related_locations = Vec::new();
    for (id, related) in finding.related.iter().enumerate() {
        related_locations.push(json!({
            "id": id,
            "message": build_message(&related.message),
            "physicalLocation": line_location(&related.path, related.line.max(1)),
        }));
    }

    let mut result = json!({
        "ruleId": finding.rule,
        "ruleIndex": rule_ids.binary_search(&finding.rule.as_str()).unwrap_or_default(),
        "level": finding.severity.name(),
        "message": build_message(&result_text(report, finding)),
        "locations": [finding_location(finding)],
        "relatedLocations": related_locations,
        "partialFingerprints": {"regraft/v1": finding.fingerprint},
        "properties": {"fix": finding.fix.status},
    });
    if report.base.is_some() {
        result["baselineState"] = json!(if finding.new { "new" } else { "unchanged" });
    }
    result
}

/// Returns a finding's message, followed by how to fix it.
fn result_text(report: &Report, finding: &Finding) -> String {
    let mut text = finding.message.clone();
    if let Some(reason) = &finding.fix.reason {
        text += &format!("\n{reason}");
    }
    if let Some(patch) = report.patch_of(finding) {
        text += &format!("\nTo fix it: {}", markdown::fix_command(report, patch));
    }
    text
}

fn finding_location(finding: &Finding) -> Value {
    let mut location = json!({"physicalLocation": {
        "artifactLocation": build_artifact(&finding.path),
        "region": {
            // SARIF rejects a line or a column of 0, and a region that ends before it starts.
            "startLine": finding.line.max(1),
            "startColumn": finding.column.max(1),
            "endLine": finding.end_line.max(finding.line).max(1),
            "endColumn": finding.end_column.max(1),
        },
    }});
    if let Some(address) = &finding.address {
        location["logicalLocations"] = json!([{"fullyQualifiedName": address}]);
    }
    location
}

fn line_location(path: &str, line: usize) -> Value {
    json!({"artifactLocation": build_artifact(path), "region": {"startLine": line}})
}

fn build_artifact(path: &str) -> Value {
    let uri = utf8_percent_encode(path, ENCODED_IN_PATH).to_string();
    json!({"uri": uri, "uriBaseId": "%SRCROOT%"})
}

/// Escapes a message. Even in plain text, SARIF reads `[a](b)` as a link and `{0}` as a
/// placeholder.
fn build_message(text: &str) -> Value {
    let escaped = text
        .replace("](", "] (")
        .replace('{', "{{")
        .replace('}', "}}");
    json!({"text": escaped})
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::{Severity, sample};

    fn rendered_run(report: &Report) -> Value {
        let mut log: Value = serde_json::from_str(&render(report)).unwrap();
        log["runs"][0].take()
    }

    #[test]
    fn paths_are_uris_and_messages_hold_no_link() {
        let mut report = sample::report(1);
        report.findings[0].path = "a b/é#.tf".into();
        report.findings[0].message = "[a](http://b.example) {0}".into();

        let result = &rendered_run(&report)["results"][0];

        let artifact = &result["locations"][0]["physicalLocation"]["artifactLocation"];
        assert_eq!(artifact["uri"], "a%20b/%C3%A9%23.tf");
        let text = result["message"]["text"].as_str().unwrap();
        assert!(text.starts_with("[a] (http://b.example) {{0}}\nTo fix it: "));
    }

    #[test]
    fn beyond_the_limit_the_worst_results_stay() {
        let mut report = sample::report(1);
        report.patches.clear();
        report.findings = vec![report.findings[0].clone(); MAX_RESULTS + 1];
        report.findings[MAX_RESULTS].severity = Severity::Error;

        let run = rendered_run(&report);

        assert_eq!(run["results"].as_array().unwrap().len(), MAX_RESULTS);
        assert_eq!(run["results"][0]["level"], "error");
        let notification = &run["invocations"][0]["toolExecutionNotifications"][0];
        assert!(notification.to_string().contains("25001"));
    }
}
