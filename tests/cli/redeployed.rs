//! The guard where a state gets other code, though no directory of the repository loses a block.

use crate::branches::{BACKEND, branched, commit, headline, rules, store};
use crate::repo::{NAMESPACE, Repo, items, text};

const UNJUDGED: [&str; 1] = ["terraform/unjudged-change"];
const LOST_STATE: [&str; 1] = ["terraform/lost-state"];
const NOTHING: [&str; 0] = [];
const UNIT: &str = "live/terragrunt.hcl";

fn unit(source: &str) -> String {
    format!("terraform {{\n  source = \"{source}\"\n}}\n")
}

fn moved(from: &str, to: &str) -> String {
    format!("moved {{\n  from = terraform_data.{from}\n  to = terraform_data.{to}\n}}\n")
}

/// `lib` is a submodule, and the branch takes it to a commit that has this code.
fn bumped_submodule(code: &str) -> Repo {
    let call = format!("{BACKEND}module \"db\" {{\n  source = \"../lib/db\"\n}}\n");
    let repo = Repo::new("");
    let commit_in_lib = |code: &str| {
        repo.write("lib/db/main.tf", code);
        repo.git(&["-C", "lib", "add", "--all"]);
        repo.git(&["-C", "lib", "commit", "-qm", "."]);
    };
    repo.git(&["init", "-q", "lib"]);
    commit_in_lib(&store("orders"));
    commit(&repo, &[("prod/main.tf", &call)]);
    repo.git(&["switch", "-qc", "topic"]);
    commit_in_lib(code);
    repo.commit();
    repo
}

#[test]
fn a_submodule_is_compared_with_the_commit_that_the_base_has() {
    assert_eq!(
        rules(&bumped_submodule(&store("sales")).report("")),
        LOST_STATE
    );
    assert_eq!(
        rules(&bumped_submodule(&(store("sales") + &moved("orders", "sales"))).report("")),
        NOTHING
    );
}

#[test]
fn a_bump_of_a_submodule_that_cannot_be_compared_fails() {
    let repo = bumped_submodule(&store("sales"));
    std::fs::remove_dir_all(repo.path("lib/.git")).unwrap();
    repo.git(&["init", "-q", "lib"]);
    assert_eq!(rules(&repo.report("")), UNJUDGED);

    std::fs::remove_dir_all(repo.path("lib")).unwrap();
    std::fs::create_dir(repo.path("lib")).unwrap();
    assert_eq!(rules(&repo.report("")), UNJUDGED);
    assert_eq!(rules(&repo.report("--base topic")), NOTHING);
}

#[test]
fn a_unit_that_takes_another_source_must_keep_its_addresses() {
    let with_move = store("sales") + &moved("orders", "sales");
    for (code, expected) in [
        (store("sales"), &UNJUDGED[..]),
        (store("orders"), &[]),
        (with_move, &[]),
    ] {
        let repo = branched(&[
            (UNIT, &unit("../old")),
            ("old/main.tf", &store("orders")),
            ("new/main.tf", &code),
        ]);
        repo.write(UNIT, unit("../new"));
        assert_eq!(rules(&repo.report("")), expected, "{code}");
    }
}

#[test]
fn a_move_in_a_module_of_the_new_source_counts() {
    let call = |source: &str| format!("module \"db\" {{\n  source = \"./{source}\"\n}}\n");
    let repo = branched(&[
        (UNIT, &unit("../old")),
        ("old/main.tf", &call("db")),
        ("old/db/main.tf", &store("orders")),
        ("new/main.tf", &call("db")),
        (
            "new/db/main.tf",
            &(store("sales") + &moved("orders", "sales")),
        ),
    ]);
    repo.write(UNIT, unit("../new"));
    assert_eq!(rules(&repo.report("")), NOTHING);
}

#[test]
fn a_change_that_hides_a_units_code_fails_and_a_remote_bump_gets_no_tick() {
    for hidden in [
        "inputs = {\n",
        "terraform {\n  source = run_cmd(\"./source\")\n}\n",
    ] {
        let repo = branched(&[(UNIT, &unit("../db")), ("db/main.tf", &store("orders"))]);
        repo.write(UNIT, hidden);
        assert_eq!(rules(&repo.report("")), UNJUDGED, "{hidden}");
    }

    let repo = branched(&[
        (UNIT, &unit("git::https://example.invalid/db.git?ref=v1")),
        ("db/main.tf", BACKEND),
    ]);
    repo.write(UNIT, unit("git::https://example.invalid/db.git?ref=v2"));
    assert_eq!(repo.report("")["not_inspected"][0]["path"], UNIT);
    assert!(headline(&repo, "--base main").contains('❔'));
}

#[test]
fn a_generated_resource_is_guarded_and_never_edited() {
    let generating = |code: &str| {
        format!("generate \"a\" {{\n  path = \"a.tf\"\n  contents = <<E\n{code}E\n}}\n")
    };
    for (source, expected) in [(String::new(), LOST_STATE), (unit("../db"), UNJUDGED)] {
        let repo = branched(&[
            (UNIT, &(generating(&store("orders")) + &source)),
            ("db/main.tf", BACKEND),
        ]);
        repo.write(UNIT, generating(&store("sales")) + &source);
        assert_eq!(rules(&repo.report("")), expected);
    }

    let report = branched(&[(UNIT, &generating(NAMESPACE))]).report("");
    let statuses: Vec<&str> = items(&report["findings"])
        .map(|finding| text(&finding["fix"]["status"]))
        .collect();
    assert_eq!(statuses, ["blocked"]);
}

#[test]
fn a_stack_keeps_its_components() {
    let component = |name: &str| format!("component \"{name}\" {{\n  source = \"../db\"\n}}\n");
    let removed = "removed {\n  from = component.orders\n  source = \"../db\"\n}\n";
    for (stack, expected) in [
        (component("sales"), &UNJUDGED[..]),
        (component("sales") + removed, &[]),
    ] {
        let repo = branched(&[
            ("stack/a.tfcomponent.hcl", &component("orders")),
            ("db/main.tf", &store("orders")),
        ]);
        repo.write("stack/a.tfcomponent.hcl", &stack);
        assert_eq!(rules(&repo.report("")), expected, "{stack}");
    }
}

#[test]
fn a_tofu_file_may_not_hide_a_resource_from_the_engine_that_runs() {
    let repo = branched(&[("root.tf", BACKEND), ("db.tf", &store("orders"))]);
    repo.write("db.tofu", store("sales"));
    assert_eq!(rules(&repo.report("--engine opentofu@1.11.5")), UNJUDGED);
    assert_eq!(
        rules(&repo.report("--engine terraform@1.13.5 --ignore terraform/engine-too-old")),
        NOTHING
    );

    repo.write("db.tofu", store("orders"));
    assert_eq!(rules(&repo.report("--engine opentofu@1.11.5")), NOTHING);
}

#[test]
fn a_local_state_shows_that_a_rename_is_applied() {
    let state = |name: &str| {
        let resource = format!(
            r#"{{"mode": "managed", "type": "terraform_data", "name": "{name}", "instances": [{{}}]}}"#
        );
        format!(r#"{{"version": 4, "serial": 1, "resources": [{resource}]}}"#)
    };
    let repo = branched(&[("root.tf", BACKEND), ("db.tf", &store("orders"))]);
    repo.write("db.tf", store("sales"));
    repo.write("terraform.tfstate", state("orders"));
    assert_eq!(rules(&repo.report("")), LOST_STATE);

    repo.write("terraform.tfstate", state("sales"));
    assert_eq!(rules(&repo.report("")), NOTHING);
    assert_eq!(rules(&repo.report("--base main")), LOST_STATE);

    repo.write("other.tfstate", state("orders"));
    assert_eq!(rules(&repo.report("")), LOST_STATE);
}
