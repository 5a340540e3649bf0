//! SARIF 2.1.0, as GitHub's code scanning reads it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Finding, Report, markdown};

/// Code scanning refuses a run with more.
const MOST_RESULTS: usize = 25_000;
const PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// It holds no `fixes`: a viewer applies those one at a time, and a part of a patch can destroy a resource.
pub fn render(report: &Report) -> String {
    let ids = report
        .rules
        .iter()
        .map(|rule| rule.id.as_str())
        .chain(report.findings.iter().map(|it| it.rule.as_str()));
    let ids = Vec::from_iter(ids.collect::<BTreeSet<_>>());

    let mut findings: Vec<_> = report.findings.iter().collect();
    let mut notifications: Vec<_> = (report.not_inspected.iter())
        .map(|unseen| {
            json!({
                "level": if unseen.crash { "error" } else { "warning" },
                "message": message(&format!("Not inspected: {}", unseen.reason)),
                "locations": [{"physicalLocation": {"artifactLocation": artifact(&unseen.path)}}],
            })
        })
        .collect();
    // Code scanning would show a suppressed result as an open alert, so these are no results.
    notifications.extend(report.silenced.iter().map(|silenced| {
        let place = json!({"artifactLocation": artifact(&silenced.path), "region": {"startLine": silenced.line}});
        json!({
            "level": "warning",
            "message": message(&format!("Silenced by this change: {}", silenced.sentence())),
            "locations": [{"physicalLocation": place}],
        })
    }));
    if findings.len() > MOST_RESULTS {
        let text = format!(
            "Only the worst {MOST_RESULTS} of {} findings are here. The JSON format has all.",
            findings.len()
        );
        notifications.push(json!({"level": "warning", "message": message(&text)}));
        findings.sort_by_key(|finding| Reverse((finding.severity, finding.new)));
        findings.truncate(MOST_RESULTS);
    }
    notifications.extend(
        report
            .base_note
            .iter()
            .map(|note| json!({"level": "note", "message": message(note)})),
    );

    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "regraft",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": ids.iter().map(|id| rule(report, id)).collect::<Vec<_>>(),
            }},
            "columnKind": "unicodeCodePoints",
            "invocations": [{"executionSuccessful": !report.crashed(), "toolExecutionNotifications": notifications}],
            "results": findings.iter().map(|finding| result(report, &ids, finding)).collect::<Vec<_>>(),
        }],
    });
    format!("{log:#}\n")
}

fn rule(report: &Report, id: &str) -> Value {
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

fn result(report: &Report, ids: &[&str], finding: &Finding) -> Value {
    let command = report
        .patch_of(finding)
        .map(|patch| format!("To fix it: {}", markdown::fix_command(report, patch)));
    let lines: Vec<_> = [
        Some(finding.message.clone()),
        finding.fix.reason.clone(),
        command,
    ]
    .into_iter()
    .flatten()
    .collect();
    let region = json!({
        "startLine": finding.line.max(1),
        "startColumn": finding.column.max(1),
        "endLine": finding.end_line.max(finding.line).max(1),
        "endColumn": finding.end_column.max(1),
    });
    let related = finding.related.iter().enumerate().map(|(id, related)| {
        json!({
            "id": id,
            "message": message(&related.message),
            "physicalLocation": {"artifactLocation": artifact(&related.path), "region": {"startLine": related.line.max(1)}},
        })
    });
    let mut result = json!({
        "ruleId": finding.rule,
        "ruleIndex": ids.binary_search(&finding.rule.as_str()).unwrap_or_default(),
        "level": finding.severity.name(),
        "message": message(&lines.join("\n")),
        "locations": [{"physicalLocation": {"artifactLocation": artifact(&finding.path), "region": region}}],
        "relatedLocations": related.collect::<Vec<_>>(),
        "partialFingerprints": {"regraft/v1": finding.fingerprint},
        "properties": {"fix": finding.fix.status},
    });
    if let Some(address) = &finding.address {
        result["locations"][0]["logicalLocations"] = json!([{"fullyQualifiedName": address}]);
    }
    if report.base.is_some() {
        result["baselineState"] = json!(if finding.new { "new" } else { "unchanged" });
    }
    result
}

/// Even in plain text, SARIF reads `[a](b)` as a link and `{0}` as a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "] (").replace('{', "{{").replace('}', "}}")})
}

fn artifact(path: &str) -> Value {
    json!({"uri": utf8_percent_encode(path, PATH).to_string(), "uriBaseId": "%SRCROOT%"})
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::{Severity, sample};

    fn run(report: &Report) -> Value {
        serde_json::from_str::<Value>(&render(report)).unwrap()["runs"][0].take()
    }

    #[test]
    fn paths_are_uris_and_messages_hold_no_link() {
        let mut report = sample::report(1);
        report.findings[0].path = "a b/é#.tf".into();
        report.findings[0].message = "[a](http://b.example) {0}".into();
        let result = &run(&report)["results"][0];
        assert_eq!(
            result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
            "a%20b/%C3%A9%23.tf"
        );
        assert!(
            result["message"]["text"]
                .as_str()
                .unwrap()
                .starts_with("[a] (http://b.example) {{0}}\nTo fix it: ")
        );
    }

    #[test]
    fn beyond_the_limit_the_worst_results_stay() {
        let mut report = sample::report(1);
        report.patches.clear();
        report.findings = vec![report.findings[0].clone(); MOST_RESULTS + 1];
        report.findings[MOST_RESULTS].severity = Severity::Error;
        let run = run(&report);
        assert_eq!(run["results"].as_array().unwrap().len(), MOST_RESULTS);
        assert_eq!(run["results"][0]["level"], "error");
        assert!(
            run["invocations"][0]["toolExecutionNotifications"][0]
                .to_string()
                .contains("25001")
        );
    }
}
