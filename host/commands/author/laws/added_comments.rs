//! Checks the law that adding a comment above every line does not change the findings.
//!
//! A law is an invariant that is checked for every fixture (see the parent module). The inserted
//! comment contains `{`, `"` and `=`, so it exposes rules that search the source text instead of
//! reading the syntax tree.

use std::collections::BTreeSet;

use anyhow::Result;

use super::find_crashes;
use crate::commands::author::trial::{Trial, TrialSetup};
use crate::patch::marks::BLOCK_MARK;
use crate::report::{Finding, Report};
use crate::syntax::tokens::{self, Enclosure, Form};
use crate::syntax::{self, BYTE_ORDER_MARK, Span, yaml};
use crate::workspace::path;

const COMMENT: &str = "# a { b \" c = d";
const HCL_ENDINGS: [&str; 4] = [".tf", ".tofu", ".hcl", ".tfvars"];

/// The prefix of the comments that regraft interprets, such as `# regraft:ignore`.
const DIRECTIVE: &str = "regraft:";

/// Runs the rules on a commented copy of the fixture, and returns the lines of a failure message if
/// a rule crashes or the findings differ.
pub(super) fn find_violations(trial: &Trial, setup: &TrialSetup) -> Result<Vec<String>> {
    let with_comments = setup.check(&trial.revisions.rewritten(add_comments))?;
    let crashes = find_crashes(&with_comments);

    // Match the original findings one by one. Those left over on either side are the difference.
    let mut added_findings = describe_findings(&with_comments);
    let mut missing_findings = Vec::new();
    for finding in describe_findings(&trial.report) {
        match added_findings.iter().position(|other| *other == finding) {
            Some(index) => _ = added_findings.remove(index),
            None => missing_findings.push(finding),
        }
    }
    if crashes.is_empty() && missing_findings.is_empty() && added_findings.is_empty() {
        return Ok(Vec::new());
    }

    let mut lines = vec![format!(
        "a comment must change no finding, but `{COMMENT}` above each line does. \
         Read the syntax tree, and not the text"
    )];
    lines.extend(crashes);
    lines.extend(
        missing_findings
            .iter()
            .map(|finding| format!("- {finding}")),
    );
    lines.extend(added_findings.iter().map(|finding| format!("+ {finding}")));
    Ok(lines)
}

/// Formats each finding as one line with the properties that a comment must not change.
fn describe_findings(report: &Report) -> Vec<String> {
    let mut descriptions = Vec::new();
    for finding in &report.findings {
        let Finding { path, rule, .. } = finding;
        let severity = finding.severity.name();
        let address = finding.address.as_deref().unwrap_or("no address");
        let age = if finding.new { "new" } else { "old" };
        let message = without_digits(&finding.message);
        let fix = match report.patch_of(finding) {
            Some(patch) => patch.safety.name().to_owned(),
            None => format!("{:?}", finding.fix.status).to_lowercase(),
        };
        descriptions.push(format!(
            "{path} {severity} {rule} ({address}, {age}, {fix}) {message}"
        ));
    }
    descriptions
}

/// Removes all digits, since a message may cite a line number and the comments shift the lines.
fn without_digits(message: &str) -> String {
    message.replace(|character: char| character.is_ascii_digit(), "")
}

/// Inserts [`COMMENT`] above each line where that does not change the meaning of the file.
///
/// For example, the body of a heredoc is skipped:
///
/// ```hcl
/// # a { b " c = d
/// script = <<EOT
/// echo hello
/// EOT
/// ```
fn add_comments(path: &str, text: &str) -> String {
    // Skip generated files. Their marks are digests, which are designed to detect any edit.
    if text.contains(BLOCK_MARK) {
        return text.to_owned();
    }

    let with_comments = if path::is_yaml(path) {
        add_comments_to_yaml(text)
    } else if HCL_ENDINGS.iter().any(|ending| path.ends_with(ending)) {
        add_comments_to_hcl(text)
    } else {
        None
    };
    with_comments.unwrap_or_else(|| text.to_owned())
}

/// Inserts the comments into an HCL file.
///
/// Returns `None` if the file does not parse, since a comment could change its syntax error.
fn add_comments_to_hcl(text: &str) -> Option<String> {
    if syntax::parse_body(text).is_err() && syntax::parse_legacy(text).is_none() {
        return None;
    }

    // Collect the offsets of the lines that start in code, rather than inside a string, a heredoc
    // or a block comment.
    let mut line_starts = BTreeSet::from([0]);
    for token in tokens::tokens(text, Form::Body) {
        let is_in_code = !token.in_template && token.within != Enclosure::Template;
        if token.kind == tokens::TokenKind::Newline && is_in_code {
            line_starts.insert(token.span.end);
        }
    }
    Some(insert_comments(text, |start| line_starts.contains(&start)))
}

/// Inserts the comments into a YAML file, except inside multi-line scalars.
///
/// Returns `None` if the file is JSON, is a Go template or does not parse, or if the comments would
/// change its data.
fn add_comments_to_yaml(text: &str) -> Option<String> {
    let documents = yaml::parse(text).ok()?;

    let mut scalars = Vec::new();
    for node in documents.iter().flatten() {
        if let yaml::NodeKind::Scalar(_) = node.kind {
            scalars.push(node.span);
        }
    }
    // A `{{` outside any scalar starts a Go template action, as in a Helm chart.
    let is_template = text
        .match_indices("{{")
        // Test the second brace, since `is_inside` excludes the first byte of a scalar.
        .any(|(offset, _)| !is_inside(&scalars, offset + 1));
    if is_template || yaml::is_json(text) {
        return None;
    }

    let with_comments = insert_comments(text, |start| !is_inside(&scalars, start));
    has_same_data(&documents, &yaml::parse(&with_comments).ok()?).then_some(with_comments)
}

fn is_inside(spans: &[Span], offset: usize) -> bool {
    spans
        .iter()
        .any(|span| span.start < offset && offset < span.end)
}

fn has_same_data(one: &[Vec<yaml::Node>], other: &[Vec<yaml::Node>]) -> bool {
    let one = one.iter().flatten().map(|node| (node.parent, &node.kind));
    let other = other.iter().flatten().map(|node| (node.parent, &node.kind));
    one.eq(other)
}

/// Inserts [`COMMENT`] above each non-blank line whose start offset satisfies `accepts`.
fn insert_comments(text: &str, accepts: impl Fn(usize) -> bool) -> String {
    let mut with_comments = String::new();
    let mut start = 0;

    // Never separate a directive from the line below it. Also insert nothing above a directive or a
    // byte order mark on the first line, since these may have to start the file.
    let first_line = text.lines().next().unwrap_or_default();
    let mut must_skip_line =
        first_line.contains(DIRECTIVE) || first_line.starts_with(BYTE_ORDER_MARK);

    for line in text.split_inclusive('\n') {
        let content = line.trim_start();
        if !must_skip_line && !content.is_empty() && accepts(start) {
            let indent = &line[..line.len() - content.len()];
            with_comments += &format!("{indent}{COMMENT}\n");
        }
        with_comments += line;
        start += line.len();
        must_skip_line = line.contains(DIRECTIVE);
    }
    with_comments
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Asserts that the lines which start with `>`, and no others, get a comment above them.
    #[track_caller]
    fn assert_comments(path: &str, marked: &str) {
        let mut plain = String::new();
        let mut expected = String::new();
        for marked_line in marked.split_inclusive('\n') {
            let line = marked_line.trim_start_matches('>');
            if line != marked_line {
                let indent = &line[..line.len() - line.trim_start().len()];
                expected += &format!("{indent}{COMMENT}\n");
            }
            plain += line;
            expected += line;
        }
        assert_eq!(add_comments(path, &plain), expected);
    }

    #[test]
    fn hcl_gets_no_comment_in_a_template_or_a_comment() {
        assert_comments("a.tf", ">a {\n>  b = <<E\nc\nE\n\n>  /* d\n  */\n>}\n");
        assert_comments("a.tf", ">a = \"${f(\n1)}\"\n>b = [\n>  1,\n>]\n");
        assert_comments("a.tf", ">a = 1\n># regraft:ignore b\nb {\n>}\n");
    }

    #[test]
    fn yaml_gets_no_comment_in_a_scalar_or_a_template() {
        assert_comments(
            "a.yaml",
            ">a: |\n  {{ b }}\n  c\n>d:\n>  - e\n    f\n>---\n>g: 1\n",
        );
        assert_comments("a.yaml", "a: {{ b }}\n");
        assert_comments("a.yaml", "{\"a\": 1}\n");
    }
}
