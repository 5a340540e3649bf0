//! With `--base`, the rules run a second time only where a change can reach.

use crate::repo::{Repo, items, text};

const ROOTS: &str = "-- .terraform-version --
1.5.7
-- calm/main.tf --
resource \"kubernetes_namespace\" \"calm\" {
  metadata {
    name = \"calm\"
  }
}
-- busy/main.tf --
module \"text\" {
  source = \"../text\"
}
-- text/main.tf --
output \"found\" {
  value = strcontains(\"ab\", \"a\")
}
";

/// The rule and the path of each finding, and whether it is new.
fn findings(repo: &Repo) -> Vec<String> {
    let report = repo.report("--base HEAD");
    let line = |finding: &serde_json::Value| {
        format!(
            "{} {} {}",
            text(&finding["rule"]),
            text(&finding["path"]),
            finding["new"]
        )
    };
    let mut lines: Vec<_> = items(&report["findings"]).map(line).collect();
    lines.sort();
    lines
}

fn committed() -> Repo {
    let repo = Repo::new(ROOTS);
    repo.commit();
    repo
}

#[test]
fn a_directory_that_no_change_reaches_is_checked_once() {
    let repo = committed();
    repo.write("busy/more.tf", "locals {}\n");
    let log = repo
        .regraft("check -vv --base HEAD --select terraform")
        .stderr;
    let runs = |directory: &str| {
        log.matches(&format!("running terraform on {directory}\n"))
            .count()
    };
    assert_eq!(
        [runs("calm"), runs("busy"), runs("text")],
        [1, 2, 2],
        "{log}"
    );
    assert_eq!(
        findings(&repo),
        ["kubernetes/unversioned-type calm/main.tf false"]
    );
}

#[test]
fn a_finding_in_unchanged_code_is_new_if_a_change_elsewhere_brings_it() {
    let lower_pin = (".terraform-version", "1.4.6\n");
    let nearer_pin = ("busy/.terraform-version", "1.4.6\n");
    let new_caller = (
        "old/main.tf",
        r#"terraform {
  required_version = "1.4.6"
}
module "text" {
  source = "../text"
}
"#,
    );
    for (path, content) in [lower_pin, nearer_pin, new_caller] {
        let repo = committed();
        repo.write(path, content);
        let found = findings(&repo);
        assert!(
            found.contains(&"terraform/engine-too-old text/main.tf true".to_owned()),
            "{path}: {found:?}"
        );
    }
}
