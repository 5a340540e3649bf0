//! A sample report, for the tests of each format.
//!
//! The report is constructed directly, so that renderers can be tested at any size without running an
//! analysis.

use super::{
    Category, Finding, Fix, FixStatus, Patch, Plan, Report, Row, RowKind, Rule, Safety, Severity,
    Status,
};

const RULE: &str = "acme/old-type";

/// Makes a report on `roots` touched roots. Each has one warning that is not new, and its patch.
pub fn report(roots: usize) -> Report {
    let rule = Rule {
        id: RULE.into(),
        summary: "An old type".into(),
        page: "# Old type\n\nRename it.".into(),
    };
    let mut report = Report {
        version: 1,
        base: Some("b".repeat(40)),
        rules: vec![rule],
        ..Report::default()
    };

    for number in 0..roots {
        let root = format!("teams/team-{number:04}/prod");
        report.findings.push(finding(&root));
        report.patches.push(patch(&root));
        report.scorecard.push(row(&root));
    }
    report
}

fn finding(root: &str) -> Finding {
    Finding {
        rule: RULE.into(),
        severity: Severity::Warning,
        message: "`acme_box` is deprecated".into(),
        path: format!("{root}/main.tf"),
        line: 1,
        column: 11,
        end_line: 1,
        end_column: 19,
        address: Some("acme_box.a".into()),
        risk: None,
        fingerprint: format!("f-{root}"),
        new: false,
        related: Vec::new(),
        fix: Fix {
            status: FixStatus::Available,
            reason: None,
            patch: Some(root.into()),
            refusal: None,
        },
        imports: Vec::new(),
        rows: vec![root.into()],
    }
}

fn patch(root: &str) -> Patch {
    let path = format!("{root}/main.tf");
    let diff = format!(
        "--- a/{path}\n\
         +++ b/{path}\n\
         @@ -1 +1 @@\n\
         -resource acme_box a {{}}\n\
         +resource acme_box_v1 a {{}}\n"
    );
    let plan = Plan {
        root: root.into(),
        imports: 1,
        forgets: 1,
        ..Plan::default()
    };

    Patch {
        id: root.into(),
        rule: RULE.into(),
        safety: Safety::State,
        roots: vec![root.into()],
        units: Vec::new(),
        files: vec![path],
        diff,
        diff_base64: None,
        plans: vec![plan],
        notes: Vec::new(),
    }
}

fn row(root: &str) -> Row {
    let category = Category {
        status: Status::Fail,
        fixable: 1,
        ..Category::default()
    };

    Row {
        path: root.into(),
        kind: RowKind::Root,
        role: "root".into(),
        touched: true,
        categories: [("acme".to_owned(), category)].into(),
    }
}
