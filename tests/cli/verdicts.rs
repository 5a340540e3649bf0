//! A verdict says only what is known.

use crate::branches::{BACKEND, branched, headline, store};
use crate::repo::{NAMESPACE, Repo};

const PROMISES: [&str; 3] = ["no changes", "nothing created", "the plan stays as it was"];
const REMOTE_CALL: &str = "module \"vpc\" {\n  source = \"example.invalid/acme/vpc/acme\"\n}\n";

fn requiring(provider: &str, constraint: &str) -> String {
    let name = provider.rsplit('/').next().unwrap();
    let entry = format!(
        "{name} = {{\n      source  = \"{provider}\"\n      version = \"{constraint}\"\n    }}"
    );
    format!(
        "terraform {{\n  backend \"local\" {{}}\n  required_providers {{\n    {entry}\n  }}\n}}\n"
    )
}

fn locking(provider: &str, version: &str) -> String {
    format!("provider \"registry.terraform.io/{provider}\" {{\n  version = \"{version}\"\n}}\n")
}

/// Each output that speaks of a plan. The last one writes.
fn plans(repo: &Repo, flags: &str) -> [String; 3] {
    ["check", "check --format markdown", "fix"]
        .map(|command| repo.regraft(&format!("{command} {flags}")).stdout)
}

#[track_caller]
fn assert_no_promise(repo: &Repo, flags: &str, doubt: &str) {
    for output in plans(repo, flags) {
        assert!(
            output.contains(doubt) && !PROMISES.iter().any(|promise| output.contains(promise)),
            "{output}"
        );
    }
}

#[test]
fn no_plan_is_promised_beside_a_destroy_even_one_that_is_silenced_or_meant() {
    let database = "resource \"acme_database\" \"orders\" {}\n";
    let removed =
        "removed {\n  from = acme_database.orders\n  lifecycle {\n    destroy = true\n  }\n}\n";
    for (flags, in_its_place) in [
        ("", ""),
        ("--base main --select kubernetes", ""),
        ("", removed),
    ] {
        let repo = branched(&[
            ("root.tf", BACKEND),
            ("main.tf", NAMESPACE),
            ("data.tf", database),
        ]);
        repo.write("data.tf", in_its_place);
        assert_no_promise(&repo, flags, "may destroy `acme_database.orders`");
    }
}

#[test]
fn no_plan_is_promised_beside_an_unread_module_and_a_neighbour_keeps_its_promise() {
    let lookup = NAMESPACE.replace("resource", "data");
    for code in [NAMESPACE, &lookup] {
        let repo = branched(&[
            ("a/root.tf", BACKEND),
            ("a/main.tf", code),
            ("a/vpc.tf", REMOTE_CALL),
            ("b/main.tf", code),
        ]);
        assert_no_promise(&repo, "a", "the effect of `module.vpc` was not checked");

        for output in plans(&repo, "b") {
            assert!(
                PROMISES.iter().any(|promise| output.contains(promise)),
                "{output}"
            );
        }
    }
}

#[test]
fn a_destroy_that_another_patch_mends_holds_the_promise_only_until_both_are_applied() {
    let repo = branched(&[
        ("root.tf", BACKEND),
        ("main.tf", NAMESPACE),
        ("data.tf", &store("orders")),
    ]);
    repo.write("data.tf", store("sales"));
    let [before, _, after] = plans(&repo, "");
    assert!(
        before
            .contains("1 forgotten by the patch; but the code may destroy `terraform_data.orders`"),
        "{before}"
    );
    assert!(
        after.contains("1 imported, 1 forgotten, 1 moved; nothing created, destroyed or replaced"),
        "{after}"
    );
}

#[test]
fn a_major_that_no_table_covers_is_named_and_gets_no_tick() {
    for (provider, before, now, named) in [
        (
            "acme/acme",
            "~> 4.0",
            "~> 5.0",
            Some("from major 4 to acme/acme 5"),
        ),
        ("acme/acme", "~> 4.0", "~> 4.2", None),
        (
            "hashicorp/helm",
            "~> 3.0",
            "~> 9.0",
            Some("from major 3 to hashicorp/helm 9"),
        ),
        ("hashicorp/helm", "~> 2.0", "~> 3.0", None),
        ("hashicorp/kubernetes", "~> 2.0", "~> 3.0", None),
    ] {
        let by_constraint = branched(&[("prod/root.tf", &requiring(provider, before))]);
        by_constraint.write("prod/root.tf", requiring(provider, now));
        let lock = |constraint: &str| {
            locking(
                provider,
                &format!("{}.0", constraint.trim_start_matches("~> ")),
            )
        };
        let by_lock = branched(&[
            ("prod/root.tf", &requiring(provider, ">= 1.0")),
            ("prod/.terraform.lock.hcl", &lock(before)),
        ]);
        by_lock.write("prod/.terraform.lock.hcl", lock(now));
        for repo in [by_constraint, by_lock] {
            assert_eq!(
                headline(&repo, "--base main").contains('✅'),
                named.is_none(),
                "{provider} {now}"
            );

            for format in ["text", "json", "sarif", "markdown"] {
                let output = repo.regraft(&format!("check --format {format}")).stdout;
                assert!(
                    named.is_none_or(|named| output.replace('`', "").contains(named)),
                    "{output}"
                );
            }
        }
    }
}

#[test]
fn an_upgrade_past_the_tables_is_not_made_and_exits_1() {
    for (name, constraint, major) in [
        ("kubernetes", "~> 3.0", 9),
        ("kubernetes", "~> 1.13", 3),
        ("helm", "~> 3.0", 9),
    ] {
        let root = requiring(&format!("hashicorp/{name}"), constraint);
        let repo = Repo::new(&format!("-- root.tf --\n{root}"));
        let output = repo.regraft(&format!("fix --to {name}@{major}"));
        assert!(
            output.status == 1 && output.stdout.contains(&format!("hashicorp/{name} {major}")),
            "{}",
            output.stdout
        );
        assert_eq!(repo.read("root.tf"), root);
    }
}

#[test]
fn an_upgrade_that_is_left_as_unsafe_exits_1_until_it_is_made() {
    let repo = branched(&[("root.tf", &requiring("hashicorp/kubernetes", "~> 3.0"))]);
    for (command, status) in [
        ("check", 1),
        ("check --base main", 0),
        ("fix --diff", 1),
        ("fix --base main", 1),
        ("fix --fail-on never", 0),
        ("fix --diff --unsafe", 0),
        ("fix --unsafe", 0),
    ] {
        let output = repo.regraft(&format!("{command} --to kubernetes@9"));
        assert_eq!(output.status, status, "{command}: {}", output.stdout);
        assert!(
            !PROMISES
                .iter()
                .any(|promise| output.stdout.contains(promise)),
            "{}",
            output.stdout
        );
    }

    assert!(repo.read("root.tf").contains("~> 9.0"));
}

#[test]
fn a_blocked_upgrade_exits_1_and_one_that_is_made_exits_0() {
    let call = "module \"app\" {\n  source = \"../app\"\n}\n";
    let root = requiring("hashicorp/kubernetes", "~> 2.38");
    let module = root.replace("  backend \"local\" {}\n", "");
    let repo = branched(&[
        ("prod/root.tf", &root),
        ("prod/main.tf", call),
        ("app/main.tf", &module),
    ]);
    // The module's constraint lies outside the path.
    let held = repo.regraft("fix --to kubernetes@3 prod");
    assert!(
        held.status == 1 && held.stdout.contains("The upgrade is held"),
        "{}",
        held.stdout
    );
    assert_eq!(
        headline(&repo, "--to kubernetes@3 prod").split(';').next(),
        Some("### ❌ regraft: the upgrade is held")
    );
    assert_eq!(repo.regraft("fix --to kubernetes@3").status, 0);
}

#[test]
fn no_plan_is_promised_while_an_upgrade_leaves_a_warning_to_a_person() {
    let old = "variable \"size\" {\n  type = \"string\"\n}\n";
    let repo = branched(&[
        ("prod/main.tf", old),
        ("prod/.terraform-version", "0.11.14\n"),
        ("dev/main.tf", old),
    ]);
    let [before, _, after] = plans(&repo, "--to terraform@1.13");
    for output in [before, after] {
        assert!(
            output.contains(
                "prod: no import or move from the patch; but the upgrade leaves 1 warning"
            ),
            "{output}"
        );
        assert!(output.contains("dev: no changes"), "{output}");
    }
}

#[test]
fn no_plan_is_promised_beside_a_changed_value_that_is_left_to_a_person() {
    let code = |value: &str| {
        format!(
            r#"variable "on" {{
  default = true
}}
variable "all" {{
  type = "list"
}}
output "o" {{
  value = "{value}"
}}
"#
        )
    };
    let flags = "--to terraform@1.13";
    let repo = branched(&[("root.tf", BACKEND), ("main.tf", &code("is-${var.on}"))]);
    assert_no_promise(&repo, flags, "the effect of `main.tf:8` was not checked");

    let repo = branched(&[("root.tf", BACKEND), ("main.tf", &code("is-on"))]);
    for output in plans(&repo, flags) {
        assert!(
            PROMISES.iter().any(|promise| output.contains(promise)),
            "{output}"
        );
    }
}
