//! Pins whose meaning depends on more than the files.

use crate::repo::{Repo, items, text};

const WORKSPACE: &str = "-- admin/main.tf --
resource \"tfe_workspace\" \"app\" {
  terraform_version = \"1.4.6\"
  working_directory = \"app\"
  vcs_repo {
    identifier = \"example/infrastructure\"
  }
}
-- app/main.tf --
output \"found\" {
  value = strcontains(\"ab\", \"a\")
}
";

fn severities(repo: &Repo, flags: &str) -> Vec<String> {
    let report = repo.report(&format!("--select terraform/engine-too-old {flags}"));
    items(&report["findings"]).map(|finding| text(&finding["severity"]).to_owned()).collect()
}

#[test]
fn a_runner_governs_only_the_repository_that_it_names() {
    let repo = Repo::new(WORKSPACE);
    repo.git(&["remote", "add", "origin", "git@example.com:example/website.git"]);
    assert!(severities(&repo, "").is_empty());
    repo.git(&["remote", "set-url", "origin", "git@example.com:a-fork/infrastructure.git"]);
    assert_eq!(severities(&repo, ""), ["error"]);
}

#[test]
fn the_engine_flag_overrules_a_pin() {
    let repo = Repo::new(WORKSPACE);
    assert_eq!(severities(&repo, ""), ["error"]);
    assert!(severities(&repo, "--engine terraform@1.5.0").is_empty());
}
