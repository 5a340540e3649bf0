//! The id of an upgrade works wherever that of a rule does.

use crate::repo::{NAMESPACE, Repo, items, text};

const ON_AWS_5: &str = r#"-- main.tf --
terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 5.0" }
  }
}

resource "aws_batch_compute_environment" "jobs" {
  compute_environment_name = "jobs"
  type                     = "UNMANAGED"
}
"#;

const ON_ACME_2: &str = r#"-- acme.toml --
name = "my-rules"
provider = "acme/acme"
majors = ["2", "3"]

[[move]]
on = "acme_server"
path = "size"
to = "machine_type"
removed = "3.0"
available = "3.0"
safety = "safe"
reason = "The values are the same."
-- main.tf --
terraform {
  required_providers {
    acme = { source = "acme/acme", version = "~> 2.1" }
  }
}

resource "acme_server" "web" {
  size = "small"
}
"#;

#[test]
fn selecting_an_upgrade_writes_the_whole_upgrade() {
    let unselected = Repo::new(ON_AWS_5);
    assert_eq!(unselected.regraft("fix --to aws@6").status, 0);
    let upgraded = unselected.read("main.tf");
    assert!(upgraded.contains("~> 6.0") && !upgraded.contains("compute_environment_name"));

    let selected = Repo::new(ON_AWS_5);
    assert_eq!(
        selected
            .regraft("fix --to aws@6 --select aws/upgrade")
            .status,
        0
    );
    assert_eq!(selected.files(), unselected.files());

    let configured = Repo::new(ON_AWS_5);
    configured.write("regraft.toml", "select = [\"aws/upgrade\"]\n");
    assert_eq!(configured.regraft("fix --to aws@6").status, 0);
    assert_eq!(configured.read("main.tf"), upgraded);
}

#[test]
fn selecting_or_ignoring_an_upgrade_leaves_the_other_components_apart() {
    let repo = Repo::new(&format!("{ON_AWS_5}-- cluster/main.tf --\n{NAMESPACE}"));
    let kubernetes = "kubernetes/unversioned-type";

    assert_eq!(
        patch_rules(&repo, "--to aws@6"),
        ["aws/upgrade", kubernetes]
    );
    assert_eq!(
        patch_rules(&repo, "--to aws@6 --select aws/upgrade"),
        ["aws/upgrade"]
    );
    assert_eq!(
        patch_rules(&repo, "--to aws@6 --ignore aws/upgrade"),
        [kubernetes]
    );

    repo.write("regraft.toml", "ignore = [\"aws/upgrade\"]\n");
    assert_eq!(patch_rules(&repo, "--to aws@6"), [kubernetes]);
}

#[test]
fn ignoring_the_engines_upgrade_keeps_the_guard() {
    let repo = Repo::new("-- main.tf --\nresource \"terraform_data\" \"old\" {}\n");
    repo.commit();
    repo.write("main.tf", "resource \"terraform_data\" \"new\" {}\n");

    let report = repo.report("--base HEAD --ignore terraform/upgrade");
    assert_eq!(report["findings"][0]["rule"], "terraform/lost-state");
}

#[test]
fn each_built_in_upgrade_is_listed_and_has_a_page() {
    let repo = Repo::new("");
    let listing = repo.regraft("rules").stdout;

    for (id, command, rule) in [
        ("aws/upgrade", "--to aws@6", "aws/old-argument"),
        (
            "kubernetes/upgrade",
            "--to kubernetes@3",
            "kubernetes/unversioned-type",
        ),
        (
            "terraform/upgrade",
            "--to terraform@",
            "terraform/legacy-syntax",
        ),
        (
            "crossplane/upgrade",
            "--to crossplane@",
            "crossplane/native-composition",
        ),
    ] {
        assert!(listing.contains(&format!("\n{id} ")), "{id} is not listed");

        let page = repo.regraft(&format!("explain {id}")).stdout;
        assert!(
            page.contains(command) && page.contains(rule),
            "{id}: {page}"
        );
    }
}

#[test]
fn a_third_partys_upgrade_is_named_after_its_component() {
    let repo = Repo::new(ON_ACME_2);

    let flags = "--rule acme.toml --to acme@3 --select my-rules/upgrade";
    assert_eq!(patch_rules(&repo, flags), ["my-rules/upgrade"]);

    let page = repo
        .regraft("explain my-rules/upgrade --rule acme.toml")
        .stdout;
    assert!(
        page.contains("Upgrades the provider `acme/acme` from 2 to 3."),
        "{page}"
    );
    assert!(page.contains("regraft fix --to acme@3"), "{page}");
}

#[test]
fn an_unsafe_patch_to_a_constraint_holds_the_upgrade() {
    let repo = Repo::new(ON_AWS_5);
    repo.write("unread.tf", "module \"m\" {\n  source = \"a/b/c\"\n}\n");

    let report = repo.report("--to aws@6");
    let constraint = items(&report["findings"])
        .find(|finding| finding["rule"] == "aws/old-constraint")
        .unwrap();
    let held: Vec<_> = items(&report["held_upgrades"]).collect();
    assert_eq!(held, [&constraint["fingerprint"]]);
}

fn patch_rules(repo: &Repo, flags: &str) -> Vec<String> {
    let report = repo.report(flags);
    items(&report["patches"])
        .map(|patch| text(&patch["rule"]).to_owned())
        .collect()
}
