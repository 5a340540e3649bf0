//! Reports for the tests of each format.

use super::*;

/// `roots` touched roots, each with one old warning and its patch.
pub fn report(roots: usize) -> Report {
    let rule = Rule {
        id: "acme/old-type".into(),
        summary: "An old type".into(),
        page: "# Old type\n\nRename it.".into(),
    };
    let mut report = Report {
        version: 1,
        base: Some("b".repeat(40)),
        rules: vec![rule],
        ..Report::default()
    };
    for root in (0..roots).map(|number| format!("teams/team-{number:04}/prod")) {
        let path = format!("{root}/main.tf");
        report.findings.push(Finding {
            rule: "acme/old-type".into(),
            severity: Severity::Warning,
            message: "`acme_box` is deprecated".into(),
            path: path.clone(),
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
                patch: Some(root.clone()),
            },
            imports: Vec::new(),
            rows: vec![root.clone()],
        });
        report.patches.push(Patch {
            id: root.clone(),
            rule: "acme/old-type".into(),
            safety: Safety::State,
            roots: vec![root.clone()],
            units: Vec::new(),
            files: vec![path.clone()],
            diff_base64: None,
            diff: format!(
                "--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-resource acme_box a {{}}\n+resource acme_box_v1 a {{}}\n"
            ),
            plans: vec![Plan { root: root.clone(), imports: 1, forgets: 1, ..Plan::default() }],
            notes: Vec::new(),
        });
        let category = Category {
            status: Status::Fail,
            fixable: 1,
            ..Category::default()
        };
        let categories = [("acme".to_owned(), category)].into();
        report.scorecard.push(Row {
            path: root,
            kind: RowKind::Root,
            role: "root".into(),
            touched: true,
            categories,
        });
    }
    report
}
