//! Callers that are not on the disk, or that git does not show.

use std::fs;

use regraft::workspace::{Workspace, git};
use serde_json::Value;

use crate::repo::{NAMESPACE, Repo, items, text};

const BACKEND: &str = "terraform {\n  backend \"local\" {}\n}\n";
const CALL: &str = "module \"app\" {\n  source = \"../../modules/app\"\n}\n";
const MODULE: &str = "modules/app/main.tf";
const GIT_REFUSES: [(&str, &str); 1] = [("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")];

/// Two roots share a module, and one has a resource of its own.
fn shared() -> Repo {
    let repo = Repo::new(&format!(
        r"-- envs/dev/main.tf --
{BACKEND}{CALL}{NAMESPACE}-- envs/prod/main.tf --
{BACKEND}{CALL}-- {MODULE} --
{NAMESPACE}"
    ));
    repo.commit();
    repo
}

fn is_migrated(repo: &Repo, file: &str) -> bool {
    repo.read(file).contains("_v1")
}

fn reason_in(report: &Value, file: &str) -> String {
    text(
        &items(&report["findings"])
            .find(|finding| finding["path"] == file)
            .unwrap()["fix"]["reason"],
    )
    .to_owned()
}

/// The module's patch is held with these words, and the root's own resource is migrated all the
/// same.
fn assert_holds_only_the_module(repo: &Repo, environment: &[(&str, &str)], words: &str) {
    let output = repo.regraft_with(environment, "fix --format json");
    let reason = reason_in(&serde_json::from_str(&output.stdout).unwrap(), MODULE);
    assert!(reason.contains(words), "{reason}");
    assert!(!is_migrated(repo, MODULE) && is_migrated(repo, "envs/dev/main.tf"));
}

fn add_submodule(repo: &Repo, folder: &str) {
    let commit = repo.git(&["rev-parse", "HEAD"]);
    fs::create_dir_all(repo.path(folder)).unwrap();
    repo.git(&[
        "update-index",
        "--add",
        "--cacheinfo",
        &format!("160000,{},{folder}", commit.trim()),
    ]);
    repo.git(&["commit", "-q", "-m", "submodule"]);
}

#[test]
fn a_patch_writes_nothing_into_what_a_sparse_checkout_leaves_out() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let repo = shared();
        repo.git(&[
            "sparse-checkout",
            "set",
            "--cone",
            index,
            "modules",
            "envs/dev",
        ]);
        assert_holds_only_the_module(&repo, &[], "leaves out, in envs/prod");
        assert!(!repo.path("envs/prod").exists());
    }
}

#[test]
fn what_a_sparse_checkout_leaves_out_holds_nothing_that_it_does_not_call() {
    let repo = shared();
    repo.write("envs/prod/main.tf", BACKEND);
    repo.commit();
    repo.git(&["sparse-checkout", "set", "--cone", "modules", "envs/dev"]);
    repo.regraft("fix");
    assert!(is_migrated(&repo, MODULE));
}

#[test]
fn the_guard_judges_a_root_that_is_not_checked_out() {
    let repo = shared();
    repo.regraft("fix");
    repo.git(&["switch", "-q", "-c", "change"]);
    fs::remove_file(repo.path("envs/prod/regraft_migrations.tf")).unwrap();
    repo.commit();
    repo.git(&["sparse-checkout", "set", "--cone", "modules", "envs/dev"]);
    let report = repo.report("--base main");
    let lost = items(&report["findings"])
        .find(|finding| finding["rule"] == "terraform/lost-state")
        .unwrap();
    assert_eq!(lost["severity"], "error");
    assert_eq!(repo.regraft("check --base main").status, 1);
}

#[test]
fn cleanup_keeps_a_module_whose_other_root_is_not_checked_out() {
    let repo = shared();
    repo.regraft("fix");
    repo.commit();
    repo.git(&["sparse-checkout", "set", "--cone", "modules", "envs/dev"]);
    let output = repo.regraft("cleanup --applied");
    assert!(
        output
            .stdout
            .contains("Kept in envs/prod: this sparse checkout"),
        "{}{}",
        output.stdout,
        output.stderr
    );
    assert!(repo.path("modules/app/regraft_migrations.tf").exists());
    assert!(!repo.path("envs/dev/regraft_migrations.tf").exists());
}

#[test]
fn what_a_partial_clone_lacks_is_not_fetched_and_holds_the_module() {
    let origin = shared();
    let clone = Repo::new("");
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    fs::remove_dir_all(clone.path(".git")).unwrap();
    let url = format!("file://{}", origin.path("").display());
    clone.git(&["clone", "-q", "--filter=blob:none", "--sparse", &url, "."]);
    clone.git(&["sparse-checkout", "set", "modules", "envs/dev"]);
    let missing = || {
        clone
            .git(&["rev-list", "--objects", "--missing=print", "HEAD"])
            .matches('?')
            .count()
    };
    assert_eq!(missing(), 1);
    assert_holds_only_the_module(
        &clone,
        &[],
        "envs/prod/main.tf may use modules/app, but it is not checked out",
    );
    assert_eq!(missing(), 1);
}

#[test]
fn a_partial_clone_fetches_a_base_only_if_it_is_named() {
    let origin = shared();
    let clone = Repo::new("");
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    origin.git(&["switch", "-q", "-c", "change"]);
    origin.write(MODULE, NAMESPACE.replace("\"apps\" {", "\"renamed\" {"));
    origin.commit();
    fs::remove_dir_all(clone.path(".git")).unwrap();
    clone.git(&[
        "clone",
        "-q",
        "--filter=blob:none",
        &format!("file://{}", origin.path("").display()),
        ".",
    ]);
    clone.git(&["remote", "set-head", "origin", "main"]);

    let has = |flags: &str, rule: &str| {
        items(&clone.report(flags)["findings"]).any(|finding| finding["rule"] == rule)
    };
    assert!(has("", "terraform/unjudged-change"));
    assert!(has("--base origin/main", "terraform/lost-state"));
}

#[test]
fn an_absent_submodule_holds_modules_until_the_configuration_says_that_it_calls_nothing() {
    let repo = shared();
    add_submodule(&repo, "vendor/theme");
    assert_holds_only_the_module(&repo, &[], "name it in `calls-nothing`");

    repo.write("regraft.toml", "calls-nothing = [\"vendor\"]\n");
    repo.regraft("fix");
    assert!(is_migrated(&repo, MODULE));
    assert_eq!(repo.report("")["not_inspected"][0]["path"], "vendor/theme");
}

#[test]
fn an_entry_of_a_deleted_submodule_holds_nothing() {
    let repo = shared();
    repo.write(".gitmodules", "[submodule \"old\"]\n\tpath = old\n");
    repo.regraft("fix");
    assert!(is_migrated(&repo, MODULE));
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_that_cannot_be_read_holds_modules() {
    use std::os::unix::ffi::OsStrExt;
    let repo = shared();
    fs::create_dir(
        repo.path("envs")
            .join(std::ffi::OsStr::from_bytes(b"caf\xe9")),
    )
    .unwrap();
    assert_holds_only_the_module(&repo, &[], "its name is not UTF-8");
}

#[test]
fn an_unread_caller_holds_an_upgrade_of_the_module() {
    let helm = r#"terraform {
  required_providers {
    helm = { source = "hashicorp/helm", version = "~> 2.17" }
  }
}
resource "helm_release" "a" {
  name  = "a"
  chart = "a"
  set {
    name  = "a"
    value = "b"
  }
}
"#;
    let repo = Repo::new(&format!(
        "-- envs/dev/main.tf --\n{BACKEND}{CALL}-- {MODULE} --\n{helm}"
    ));
    repo.commit();
    assert_ne!(repo.regraft("fix --diff --unsafe --to helm@3").stdout, "");

    add_submodule(&repo, "envs/prod");
    assert_eq!(repo.regraft("fix --diff --unsafe --to helm@3").stdout, "");
}

#[test]
fn a_failure_of_git_holds_modules_where_git_would_show_more() {
    let ignored = shared();
    ignored.write(".gitignore", "prod\n");
    assert_holds_only_the_module(
        &ignored,
        &GIT_REFUSES,
        "envs/prod may use modules/app, but git failed",
    );

    let sparse = shared();
    sparse.git(&["sparse-checkout", "set", "--cone", "modules", "envs/dev"]);
    assert_holds_only_the_module(
        &sparse,
        &[("PATH", "")],
        "what this sparse checkout leaves out is unknown",
    );

    let plain = shared();
    let output = plain.regraft_with(&GIT_REFUSES, "fix");
    assert!(
        is_migrated(&plain, MODULE) && output.stdout.contains("git failed"),
        "{}",
        output.stdout
    );
}

#[test]
fn without_git_a_module_is_no_root_for_being_named() {
    let repo = shared();
    fs::remove_dir_all(repo.path(".git")).unwrap();
    repo.write("shared/db/main.tf", NAMESPACE);
    repo.write(
        "alone/main.tf",
        format!("provider \"kubernetes\" {{}}\n{NAMESPACE}"),
    );
    let before = repo.files();
    for folder in ["modules/app", "modules", "shared/db", "shared"] {
        assert_eq!(repo.regraft(&format!("fix {folder}")).status, 0);
        assert_eq!(repo.files(), before, "{folder}");
    }

    repo.regraft("fix alone");
    assert!(is_migrated(&repo, "alone/main.tf"));

    repo.regraft("fix");
    assert!(is_migrated(&repo, MODULE) && repo.path("envs/prod/regraft_migrations.tf").exists());
}

#[test]
fn a_unit_with_only_generated_code_gets_its_import_and_no_other_file() {
    let repo = shared();
    repo.write(
        "envs/new/terragrunt.hcl",
        format!("generate \"a\" {{\n  path = \"a.tf\"\n  contents = <<E\n{CALL}E\n}}\n"),
    );
    repo.regraft("fix");
    assert!(
        repo.read("envs/new/regraft_migrations.tf")
            .contains("to = module.app.kubernetes_namespace_v1.apps")
    );
    assert_eq!(repo.path("envs/new").read_dir().unwrap().count(), 2);
}

#[test]
fn a_generated_constraint_holds_a_patch_that_needs_a_later_provider() {
    for (constraint, is_held) in [("~> 1.13", true), (">= 2.30", false)] {
        let settings = format!(
            r#"terraform {{
  required_providers {{
    kubernetes = {{ version = "{constraint}" }}
  }}
}}
"#
        );
        let repo = Repo::new(&format!(
            r#"-- main.tf --
{NAMESPACE}-- terragrunt.hcl --
generate "a" {{
  path = "a.tf"
  contents = <<E
{settings}E
}}
"#
        ));
        assert_eq!(
            reason_in(&repo.report(""), "main.tf").contains("generates the constraint"),
            is_held
        );

        repo.regraft("fix");
        assert_eq!(is_migrated(&repo, "main.tf"), !is_held);
    }
}

#[test]
fn a_commit_borrows_the_submodules_that_are_checked_out_and_lists_the_rest() {
    let repo = shared();
    for folder in ["absent", "present"] {
        add_submodule(&repo, folder);
    }

    repo.git(&["init", "-q", "present"]);
    repo.write("present/main.tf", CALL);
    let checkout = Workspace::open(&[repo.path(".")]).unwrap();
    let tree = git::read_standalone_tree(&checkout.top, "HEAD")
        .unwrap()
        .with_installed_modules_from(&checkout.tree);
    assert_eq!(tree.text("present/main.tf"), Some(CALL));
    assert_eq!(
        Vec::from_iter(tree.unlisted.iter().map(|folder| &folder.path)),
        ["absent"]
    );
}

#[test]
fn a_root_that_git_ignores_holds_the_module_until_its_path_is_passed() {
    let repo = shared();
    repo.write(".gitignore", "own/\n");
    repo.write("own/trial/main.tf", format!("{BACKEND}{CALL}"));
    assert_holds_only_the_module(
        &repo,
        &[],
        "own/trial may use modules/app, but git ignores it",
    );
    assert!(items(&repo.report(". own/trial")["scorecard"]).any(|row| row["path"] == "own/trial"));
}

#[test]
fn a_superproject_that_names_the_checkout_holds_its_modules() {
    for (source, is_held) in [("../infra/modules/app", true), ("../other", false)] {
        let inner = shared();
        let outer = Repo::new(&format!(
            "-- live/main.tf --\nmodule \"a\" {{\n  source = \"{source}\"\n}}\n"
        ));
        let url = inner.path(".").display().to_string();
        outer.git(&[
            "-c",
            "protocol.file.allow=always",
            "submodule",
            "add",
            "-q",
            &url,
            "infra",
        ]);
        outer.commit();
        outer.regraft("fix infra");
        assert_eq!(is_migrated(&outer, &format!("infra/{MODULE}")), !is_held);
        assert!(is_migrated(&outer, "infra/envs/dev/main.tf"));
    }
}

#[test]
fn a_worktree_inside_the_checkout_is_no_part_of_it() {
    let repo = shared();
    let before = repo.report("")["findings"].clone();
    repo.git(&["worktree", "add", "-q", "trees/next"]);
    repo.write("trees/next/envs/dev/draft.tf", "resource {");
    assert_eq!(repo.report("")["findings"], before);
}

#[test]
fn an_upgrade_is_held_at_a_generated_constraint() {
    let settings =
        "terraform {\n  required_providers {\n    aws = { version = \"~> 5.90\" }\n  }\n}\n";
    let unit = format!("generate \"a\" {{\n  path = \"a.tf\"\n  contents = <<E\n{settings}E\n}}\n");
    let repo = Repo::new(&format!(
        "-- main.tf --\nresource \"aws_sqs_queue\" \"a\" {{}}\n-- terragrunt.hcl --\n{unit}"
    ));
    let output = repo.regraft("fix --to aws@6");
    assert!(
        output.status == 1 && output.stdout.contains("generates the constraint `~> 5.90`"),
        "{}",
        output.stdout
    );
}

#[test]
fn an_override_file_chooses_the_release_of_a_call() {
    let uses_installed_copy = |version: &str| {
        let repo = Repo::new(&format!(
            r#"-- main.tf --
module "net" {{
  source  = "example/net/aws"
  version = "1.0.0"
}}
-- override.tf --
module "net" {{
  version = "{version}"
}}
-- .terraform/modules/modules.json --
{{"Modules": [{{
  "Key": "net",
  "Source": "registry.terraform.io/example/net/aws",
  "Version": "1.0.0",
  "Dir": ".terraform/modules/net"
}}]}}
-- .terraform/modules/net/main.tf --
locals {{}}
"#
        ));
        let not_inspected = repo.report("")["not_inspected"].to_string();
        not_inspected.contains("installed copy was read")
    };

    assert!(uses_installed_copy("~> 1.0"));
    assert!(!uses_installed_copy("2.0.0"));
}
