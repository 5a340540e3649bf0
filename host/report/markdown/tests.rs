//! Tests the content of the Markdown report, and that it is well-formed within its size limit.

use pulldown_cmark::{Event, Options, Parser};

use super::*;
use crate::report::{FixStatus, NotInspected, Safety, Severity, sample};

/// Turns each finding after the first `skip` into a new error.
fn make_new_errors(report: &mut Report, skip: usize) {
    for finding in report.findings.iter_mut().skip(skip) {
        finding.new = true;
        finding.severity = Severity::Error;
    }
}

/// Returns the HTML that a Markdown parser passes through.
fn html(markdown: &str) -> String {
    let mut html = String::new();
    for event in Parser::new_ext(markdown, Options::all()) {
        if let Event::Html(text) | Event::InlineHtml(text) = event {
            html.push_str(&text);
        }
    }
    html
}

/// Asserts that a scorecard fits in `bytes`, and that it closes each tag and each fence.
fn assert_whole(markdown: &str, bytes: usize) {
    assert!(markdown.len() <= bytes, "{} bytes", markdown.len());
    let html = html(markdown);
    assert_eq!(
        html.matches("<details").count(),
        html.matches("</details>").count()
    );
    assert!(
        html.ends_with("</sub>"),
        "an open fence swallowed the footer"
    );
}

#[test]
fn the_verdict_is_followed_by_the_table_and_each_patch_with_its_plan_and_command() {
    let mut report = sample::report(1);
    report.fix_arguments = ["--select", "acme", "--set", "a=b c", "teams"]
        .map(String::from)
        .into();

    let card = render(&report);

    let mut rest = card
        .strip_prefix("### ⚠️ regraft: no new errors; 1 finding to migrate, 1 with a patch\n")
        .unwrap();
    for part in [
        "| `teams/team-0000/prod` | `acme` | ❌&nbsp;fail | 1 | 0 | 0 | 0 | none |",
        "<details open>",
        "1 imported, 1 forgotten; nothing created, destroyed or replaced",
        "regraft fix --select acme/old-type --set 'a=b c' teams/team-0000/prod\n",
        "+resource acme_box_v1",
    ] {
        let Some((_, after)) = rest.split_once(part) else {
            panic!("{part} is missing or out of order in\n{card}");
        };
        rest = after;
    }
}

#[test]
fn a_category_with_only_notes_starts_closed() {
    let mut report = sample::report(1);
    report.findings[0].severity = Severity::Note;
    assert!(render(&report).contains("<details>\n<summary>ℹ️ <b><code>acme"));
}

#[test]
fn an_unsafe_patch_promises_no_plan() {
    let mut report = sample::report(1);
    report.patches[0].safety = Safety::Unsafe;

    let card = render(&report);

    assert!(
        card.contains("--unsafe") && !card.contains("nothing created"),
        "{card}"
    );
}

#[test]
fn untouched_roots_are_only_counted() {
    let mut report = sample::report(3);
    report
        .not_inspected
        .push(NotInspected::new("teams/team-0001/prod/a.tf", "big"));
    for row in &mut report.scorecard[1..] {
        row.touched = false;
    }

    let card = render(&report);

    assert!(
        !card.contains("team-0001") && card.contains("has 2 more findings"),
        "{card}"
    );
    assert!(has_anything_to_report(&report));
    report.scorecard[0].touched = false;
    assert!(!has_anything_to_report(&report));
}

#[test]
fn what_was_not_inspected_is_never_called_clean() {
    let mut report = sample::report(1);
    report.findings.clear();
    report
        .not_inspected
        .push(NotInspected::new("teams/team-0000/prod", "remote"));
    assert!(has_anything_to_report(&report) && render(&report).starts_with("### ❔"));
    report.not_inspected[0].crash = true;
    assert!(render(&report).starts_with("### ❌ regraft: a rule crashed"));
}

#[test]
fn at_1200_roots_it_is_short_and_leads_with_the_new_error() {
    let mut report = sample::report(1200);
    make_new_errors(&mut report, 1199);

    let card = render(&report);

    assert_whole(&card, COMMENT_BYTES);
    assert!(card.find("team-1199/prod/main.tf:1").unwrap() < card.find("| Root |").unwrap());
    assert!(card.lines().filter(|line| line.starts_with("| ")).count() < 30);
    assert!(
        card.contains("| … and 1176 more | | | 1176 | 0 | 0 | 0 |"),
        "{card}"
    );

    let summary = Frame {
        bytes: SUMMARY_BYTES,
        ..Frame::default()
    };
    assert_whole(&render_in(&report, &summary), SUMMARY_BYTES);
}

#[test]
fn all_of_1200_new_errors_are_named() {
    let mut report = sample::report(1200);
    make_new_errors(&mut report, 0);

    let card = render(&report);

    assert_whole(&card, COMMENT_BYTES);
    for finding in &report.findings {
        assert!(card.contains(&format!("`{}:1`", finding.path)));
    }
}

#[test]
fn errors_that_no_comment_could_hold_are_counted() {
    let mut report = sample::report(3000);
    make_new_errors(&mut report, 0);

    let card = render(&report);

    assert_whole(&card, COMMENT_BYTES);
    assert!(card.contains(&format!(
        "**{} more do not fit here.**",
        3000 - card.matches("main.tf:1`").count()
    )));
}

#[test]
fn a_diff_is_shown_whole_or_not_at_all() {
    let mut report = sample::report(2);
    report.patches[0].diff += &"+a long line\n".repeat(10_000);

    let card = render(&report);

    assert_whole(&card, COMMENT_BYTES);
    assert!(!card.contains("a long line") && card.contains("does not fit here"));
    assert!(card.contains("+++ b/teams/team-0001"));
}

#[test]
fn a_command_for_many_roots_names_the_directory_above_them() {
    let report = sample::report(20);
    let mut patch = report.patches[0].clone();
    patch.roots = report
        .scorecard
        .iter()
        .map(|row| row.path.clone())
        .collect();
    assert_eq!(
        fix_command(&report, &patch),
        "regraft fix --select acme/old-type teams"
    );

    patch.roots = vec!["-x; y".into()];
    patch.files = vec!["-x; y/m/a.tf".into(), "lib/b.tf".into()];
    assert_eq!(
        fix_command(&report, &patch),
        "regraft fix --select acme/old-type './-x; y' lib"
    );
}

#[test]
fn no_field_can_bring_in_html() {
    let hostile = "x`|\n\n```\n</details><img src=x> <!-- regraft -->".to_owned();
    let mut report = sample::report(2);
    make_new_errors(&mut report, 0);
    for finding in &mut report.findings {
        finding.rule = hostile.clone();
        finding.message = hostile.clone();
        finding.path = hostile.clone();
    }
    report.findings[1].fix.status = FixStatus::Blocked;
    report.findings[1].fix.reason = Some(hostile.clone());

    let patch = &mut report.patches[0];
    patch.rule = hostile.clone();
    patch.diff = hostile.clone();
    patch.roots = vec![hostile.clone()];
    patch.notes = vec![hostile.clone()];
    patch.plans[0].root = hostile.clone();
    patch.plans[0].updates = vec![hostile.clone()];

    report.scorecard[0].path = hostile.clone();
    report.not_inspected.push(NotInspected {
        path: hostile.clone(),
        reason: hostile,
        crash: true,
    });

    let card = render(&report);

    assert_whole(&card, COMMENT_BYTES);
    assert!(
        !html(&card).contains("<img") && !card.contains("<!-- regraft"),
        "{card}"
    );
}
