//! The law that a comment above every line changes no finding.
//!
//! The comment holds `{`, `"` and `=`, so it misleads a rule that searches the text where it
//! should read the syntax tree.

use std::collections::BTreeSet;

use anyhow::Result;

use super::find_crashes;
use crate::commands::author::trial::{Trial, TrialSetup};
use crate::patch::marks::BLOCK_MARK;
use crate::report::{Finding, Report};
use crate::syntax::tokens::{self, Form, Within};
use crate::syntax::{self, BYTE_ORDER_MARK, Span, yaml};
use crate::workspace::path;

const COMMENT: &str = "# a { b \" c = d";
const HCL_ENDINGS: [&str; 4] = [".tf", ".tofu", ".hcl", ".tfvars"];

/// Starts each comment that regraft itself reads, such as `# regraft:ignore`.
const DIRECTIVE: &str = "regraft:";

/// Checks a copy with the comments, and returns a message if its findings differ.
pub(super) fn check(trial: &Trial, setup: &TrialSetup) -> Result<Vec<String>> {
    let commented = setup.check(&trial.revisions.rewritten(add_comments))?;
    let crashes = find_crashes(&commented);

    let mut gained = describe_findings(&commented);
    let mut lost = Vec::new();
    for finding in describe_findings(&trial.report) {
        match gained.iter().position(|other| *other == finding) {
            Some(index) => _ = gained.remove(index),
            None => lost.push(finding),
        }
    }
    if crashes.is_empty() && lost.is_empty() && gained.is_empty() {
        return Ok(Vec::new());
    }

    let mut lines = vec![format!(
        "a comment must change no finding, but `{COMMENT}` above each line does. \
         Read the syntax tree, and not the text"
    )];
    lines.extend(crashes);
    lines.extend(lost.iter().map(|finding| format!("- {finding}")));
    lines.extend(gained.iter().map(|finding| format!("+ {finding}")));
    Ok(lines)
}

/// Describes each finding by all that a comment must not change.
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

/// Drops every digit, since a message may cite a line, and the comments move the lines.
fn without_digits(message: &str) -> String {
    message.replace(|character: char| character.is_ascii_digit(), "")
}

/// Puts the comment above each line where that leaves the meaning of the file as it is.
fn add_comments(path: &str, text: &str) -> String {
    // The marks in a generated file are digests, which are meant to notice any edit.
    if text.contains(BLOCK_MARK) {
        return text.to_owned();
    }

    let commented = if path::is_yaml(path) {
        add_comments_to_yaml(text)
    } else if HCL_ENDINGS.iter().any(|ending| path.ends_with(ending)) {
        add_comments_to_hcl(text)
    } else {
        None
    };
    commented.unwrap_or_else(|| text.to_owned())
}

/// Returns `None` for a file that does not parse, since its error may depend on any text.
fn add_comments_to_hcl(text: &str) -> Option<String> {
    if syntax::parse_body(text).is_err() && syntax::parse_legacy(text).is_none() {
        return None;
    }

    // A line break in a string, a heredoc or a block comment is no token of this kind.
    let mut line_starts = BTreeSet::from([0]);
    for token in tokens::tokens(text, Form::Body) {
        let is_in_code = !token.in_template && token.within != Within::Template;
        if token.kind == tokens::TokenKind::Newline && is_in_code {
            line_starts.insert(token.span.end);
        }
    }
    Some(insert_comments(text, |start| line_starts.contains(&start)))
}

/// Returns `None` for JSON, for a template, and for a file that does not parse.
fn add_comments_to_yaml(text: &str) -> Option<String> {
    let documents = yaml::parse(text).ok()?;

    let mut scalars = Vec::new();
    for node in documents.iter().flatten() {
        if let yaml::NodeKind::Scalar(_) = node.kind {
            scalars.push(node.span);
        }
    }
    let mut actions = text.match_indices("{{");
    let is_template = actions.any(|(offset, _)| !is_inside(&scalars, offset + 1));
    if is_template || yaml::is_json(text) {
        return None;
    }

    let commented = insert_comments(text, |start| !is_inside(&scalars, start));
    has_same_data(&documents, &yaml::parse(&commented).ok()?).then_some(commented)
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

/// Puts the comment above each line that is not blank, if `accepts` the offset of its start.
fn insert_comments(text: &str, accepts: impl Fn(usize) -> bool) -> String {
    let mut commented = String::new();
    let mut start = 0;

    // A directive stays directly above its line. Like a byte order mark, it may have to come first.
    let first_line = text.lines().next().unwrap_or_default();
    let mut is_bound = first_line.contains(DIRECTIVE) || first_line.starts_with(BYTE_ORDER_MARK);

    for line in text.split_inclusive('\n') {
        let content = line.trim_start();
        if !is_bound && !content.is_empty() && accepts(start) {
            let indent = &line[..line.len() - content.len()];
            commented += &format!("{indent}{COMMENT}\n");
        }
        commented += line;
        start += line.len();
        is_bound = line.contains(DIRECTIVE);
    }
    commented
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
