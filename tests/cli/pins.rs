//! Pins whose meaning depends on more than the files, and pins that cannot be read.

use crate::repo::{NAMESPACE, Repo, items, text};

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
    items(&report["findings"])
        .map(|finding| text(&finding["severity"]).to_owned())
        .collect()
}

#[test]
fn a_runner_governs_only_the_repository_that_it_names() {
    let repo = Repo::new(WORKSPACE);
    repo.git(&[
        "remote",
        "add",
        "origin",
        "git@example.com:example/website.git",
    ]);
    assert!(severities(&repo, "").is_empty());

    repo.git(&[
        "remote",
        "set-url",
        "origin",
        "git@example.com:a-fork/infrastructure.git",
    ]);
    assert_eq!(severities(&repo, ""), ["error"]);
}

#[test]
fn the_engine_flag_overrules_a_pin() {
    let repo = Repo::new(WORKSPACE);
    assert_eq!(severities(&repo, ""), ["error"]);
    assert!(severities(&repo, "--engine terraform@1.5.0").is_empty());
}

const FLOOR: &str = "-- app/versions.tf --\nterraform {\n  required_version = \">= 1.7\"\n}\n";

/// Two roots, each with a resource whose patch needs Terraform 1.7.
fn two_roots(files: &str) -> Repo {
    Repo::new(&format!(
        "-- app/main.tf --\n{NAMESPACE}-- web/main.tf --\n{NAMESPACE}{files}"
    ))
}

fn workflow(version: &str, run: &str) -> String {
    format!(
        r"-- .github/workflows/plan.yml --
jobs:
  plan:
    steps:
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: {version}
      - run: {run}
"
    )
}

/// The roots whose patch is held, and the files that are listed as not inspected.
fn held_and_listed(repo: &Repo, flags: &str) -> [String; 2] {
    let report = repo.report(&format!("--select kubernetes/unversioned-type {flags}"));
    assert_eq!(items(&report["findings"]).count(), 2, "{report:#}");

    let held = items(&report["findings"]).filter(|finding| finding["fix"]["status"] != "available");
    let held: Vec<_> = held
        .map(|finding| text(&finding["path"]).trim_end_matches("/main.tf"))
        .collect();
    [
        held.join(" "),
        items(&report["not_inspected"])
            .map(|gap| text(&gap["path"]))
            .collect::<Vec<_>>()
            .join(" "),
    ]
}

#[test]
fn each_tool_reads_a_range_in_its_own_way() {
    let in_app = "terraform -chdir=app plan";
    for (files, held) in [
        (workflow("\"~1\"", in_app), ""),
        (workflow("\"~> 1.5\"", in_app), "app"),
        ("-- app/.terraform-version --\n~> 1.5\n".to_owned(), ""),
        (
            "-- app/.terraform-version --\nlatest:^1\\.5\\.\n".to_owned(),
            "app",
        ),
        (
            "-- .config/mise/config.toml --\ntools.terraform = { prefix = \"1.5\" }\n".to_owned(),
            "app web",
        ),
        (
            "-- atlantis.yaml --\nprojects:\n  - dir: a*\n    terraform_version: v1.5.7\n"
                .to_owned(),
            "app",
        ),
    ] {
        assert_eq!(
            held_and_listed(&two_roots(&files), ""),
            [held, ""],
            "{files}"
        );
    }
}

#[test]
fn a_pin_is_read_in_any_encoding() {
    let utf16 = "\u{feff}1.5.7\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (path, bytes) in [
        (
            "app/.tool-versions",
            b"# F\xfcr alle\nterraform 1.5.7\n".to_vec(),
        ),
        ("app/.terraform-version", utf16),
    ] {
        let repo = two_roots("");
        repo.write(path, bytes);
        assert_eq!(held_and_listed(&repo, ""), ["app", ""], "{path}");
    }
}

#[test]
fn an_unread_pin_is_listed_and_holds_what_it_could_govern() {
    let computed = "${{ vars.VERSION }}";
    let workflow_file = ".github/workflows/plan.yml";
    let pinned_web = "-- web/.terraform-version --\n1.9.8\n";
    let admin_root = WORKSPACE.split("-- app").next().unwrap();

    for (files, held, listed) in [
        (
            "-- app/mise.toml --\n[tools\nterraform = \"1.5.7\"\n".to_owned(),
            "app",
            "app/mise.toml",
        ),
        (
            format!("-- mise.toml --\n[tools\nterraform = \"1.5.7\"\n{pinned_web}"),
            "app",
            "mise.toml",
        ),
        (
            format!("-- mise.toml --\n[tools\nopentofu = \"1.9.0\"\n{FLOOR}"),
            "app web",
            "mise.toml",
        ),
        (
            "-- app/.terraform-version --\nstable\n".to_owned(),
            "app",
            "app/.terraform-version",
        ),
        (
            "-- app/.tool-versions --\nt\0e\0r\0".to_owned(),
            "app",
            "app/.tool-versions",
        ),
        (
            "-- atlantis.yaml --\nprojects: [\n  {dir: app, terraform_version: 1.5.7}\n".to_owned(),
            "app",
            "atlantis.yaml",
        ),
        (
            workflow(computed, "terraform -chdir=app plan"),
            "app",
            workflow_file,
        ),
        (
            workflow(computed, "make plan") + pinned_web,
            "app",
            workflow_file,
        ),
        (
            workflow("[1.5.7", "make plan") + pinned_web,
            "app",
            workflow_file,
        ),
        (
            "-- app/terragrunt.hcl --\nterraform_version_constraint = run_cmd(\"./version\")\n"
                .to_owned(),
            "app",
            "app/terragrunt.hcl",
        ),
        (
            generating("required_version = \"${run_cmd(\"./version\")}\""),
            "app",
            "app/terragrunt.hcl",
        ),
        (
            admin_root.replace("\"1.4.6\"", "data.external.version.result.text"),
            "app",
            "admin/main.tf",
        ),
    ] {
        let repo = two_roots(&files);
        assert_eq!(held_and_listed(&repo, ""), [held, listed], "{files}");
        assert_eq!(
            held_and_listed(&repo, "--engine terraform@1.9.8"),
            ["", ""],
            "{files}"
        );
    }
}

fn generating(setting: &str) -> String {
    let block = format!(
        r#"generate "v" {{
  path = "v.tf"
  contents = <<E
terraform {{
  {setting}
}}
E
}}
"#
    );
    format!("-- app/terragrunt.hcl --\n{block}")
}

#[test]
fn a_required_version_that_terragrunt_generates_counts() {
    for (constraint, held) in [("~> 1.5.0", "app"), ("~> 1.9.0", "")] {
        let repo = two_roots(&generating(&format!("required_version = \"{constraint}\"")));
        assert_eq!(held_and_listed(&repo, ""), [held, ""], "{constraint}");
    }
}

#[test]
fn an_unread_pin_holds_nothing_that_is_known_to_work() {
    let computed = |run: &str| workflow("${{ steps.version.outputs.text }}", run);
    let in_app = computed("terraform -chdir=app plan");
    for files in [
        "-- mise.toml --\n[tools\nnode = \"22\"\n".to_owned(),
        "-- .github/workflows/docs.yml --\njobs: [\n".to_owned(),
        computed("terraform fmt -check"),
        format!("{in_app}-- .terraform-version --\n1.9.8\n"),
        format!("{in_app}{FLOOR}"),
    ] {
        assert_eq!(held_and_listed(&two_roots(&files), "")[0], "", "{files}");
    }
}

#[test]
fn a_later_installer_does_not_hide_an_earlier_one() {
    let pipeline = |between: &str, condition: &str| {
        format!(
            "-- azure-pipelines.yml --
steps:
  - task: TerraformInstaller@1
    inputs: {{ terraformVersion: 1.5.7 }}
{between}
  - task: TerraformInstaller@1
    inputs: {{ terraformVersion: 1.9.0 }}
{condition}
  - script: terraform -chdir=app plan
"
        )
    };

    for (files, held) in [
        (pipeline("", ""), ""),
        (pipeline("  - script: make plan", ""), "web"),
        (
            pipeline("", "    condition: eq(variables.new, true)"),
            "app",
        ),
    ] {
        assert_eq!(held_and_listed(&two_roots(&files), "")[0], held, "{files}");
    }
}

#[test]
fn setup_terraform_reads_no_version_file() {
    let workflow = workflow(
        "1.5.7\n          tofu_version_file: new.txt",
        "terraform -chdir=app plan",
    );
    let repo = two_roots(&format!("{workflow}-- new.txt --\n1.9.0\n"));

    assert_eq!(held_and_listed(&repo, "")[0], "app");
}
