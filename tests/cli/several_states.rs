//! `cleanup` and `state script` never take one state for several, or old code for new.

use serde_json::json;

use crate::repo::{NAMESPACE, Repo};

const STATE_ROUTE: &str = "fix --unsafe --set terraform.route=state";
const URL: &str = "https://git.example.org/team/infra.git";

fn unit(folder: &str, source: &str) -> String {
    format!("-- {folder}/terragrunt.hcl --\nterraform {{\n  source = \"{source}\"\n}}\n")
}

fn stack(folder: &str, kind: &str, template: &str) -> String {
    format!(
        r#"-- {folder}/terragrunt.stack.hcl --
{kind} "a" {{
  source = "${{get_repo_root()}}/{template}"
  path = "a"
}}
"#
    )
}

/// Whether one state that shows the migration has the root `app` cleaned up. `more` goes on in its
/// main file.
fn one_state_is_enough(more: &str) -> bool {
    let repo = Repo::new(&format!("-- app/main.tf --\n{NAMESPACE}{more}"));
    repo.regraft("fix --unsafe");
    assert!(repo.path("app/regraft_migrations.tf").exists(), "{more}");

    let resource = json!({
        "mode": "managed",
        "type": "kubernetes_namespace_v1",
        "name": "apps",
        "instances": [{}],
    });
    repo.write(
        "state.json",
        json!({"version": 4, "serial": 1, "resources": [resource]}).to_string(),
    );
    let output = repo.regraft("cleanup --state app=state.json");
    let is_cleaned = !repo.path("app/regraft_migrations.tf").exists();
    assert_eq!(
        (output.status, output.stdout.contains("`--applied`")),
        (i32::from(!is_cleaned), !is_cleaned),
        "{more}"
    );
    is_cleaned
}

#[test]
fn one_state_does_not_stand_for_a_root_that_may_have_more() {
    let template = unit("catalog/app", "${get_repo_root()}/app");
    let optional = "variable \"size\" {\n  default = 1\n}\n";
    for more in [
        "variable \"name\" {}\n".to_owned(),
        format!("{optional}-- vars/prod.tfvars --\nsize = 2\n"),
        format!("{optional}-- app/prod.tfvars --\nsize = 2\n"),
        "terraform {\n  backend \"s3\" {\n    bucket = \"states\"\n  }\n}\n".to_owned(),
        "terraform {\n  backend \"s3\" {\n    key = \"app\"\n  }\n}\n".to_owned(),
        "terraform {\n  cloud {}\n}\n".to_owned(),
        "-- app/.terraform/environment --\nprod\n".to_owned(),
        "-- deploy.sh --\ncd app && terraform workspace select \"$1\"\n".to_owned(),
        format!(
            "{template}{}{}",
            stack("dev", "unit", "catalog/app"),
            stack("prod", "unit", "catalog/app")
        ),
        format!(
            "{template}{}{}{}",
            stack("catalog/all", "unit", "catalog/app"),
            stack("dev", "stack", "catalog/all"),
            stack("prod", "stack", "catalog/all")
        ),
        format!("{template}inputs = {{ size = values.size }}\n"),
        "-- Makefile --\nall:\n\tcd $(DIR) && terraform workspace select $(ENV)\n".to_owned(),
        "-- app/backends/eu.hcl --\nkey = \"eu\"\n".to_owned(),
        "-- app/eu.tfstate --\n{\"instances\": []}\n-- app/us.tfstate --\n{\"instances\": []}\n"
            .to_owned(),
        "-- .spacelift/config.yml --\nstacks: {eu: {project_root: app}, us: {project_root: app}}\n"
            .to_owned(),
        "resource \"tfe_workspace\" \"all\" {\n  count = 2\n  working_directory = \"app\"\n}\n"
            .to_owned(),
        format!("{template}remote_state {{\n  config = {{ key = feature.stage.value }}\n}}\n"),
        format!("{template}remote_state {{\n  config = {{ bucket = get_aws_account_id() }}\n}}\n"),
        format!(
            r#"{template}generate "b" {{
  path = "b.tf"
  contents = <<E
terraform {{
  backend "s3" {{
    key = "${{get_env("STAGE")}}"
  }}
}}
E
}}
"#
        ),
        format!("{template}remote_state {{\n  config = {{ key = get_env(\"STAGE\") }}\n}}\n"),
        format!(
            "{template}remote_state {{\n  \
             config = {{ storage_account_name = get_env(\"ACCOUNT\") }}\n}}\n"
        ),
        "variable \"name\" {}\n-- app/prod.auto.eu.tfvars --\nname = \"a\"\n".to_owned(),
        "variable \"name\" {}\n-- app/terraform.tfvars.eu.tfvars --\nname = \"a\"\n".to_owned(),
    ] {
        assert!(!one_state_is_enough(&more), "{more}");
    }
}

#[test]
fn one_state_is_enough_for_a_root_with_no_sign_of_more() {
    let template = unit("catalog/app", "${get_repo_root()}/app");
    for more in [
        r#"variable "name" {}
-- app/terraform.tfvars --
name = "a"
-- vars/other.tfvars --
size = 2
"#
        .to_owned(),
        "-- atlantis.yaml --\nprojects: [{dir: app, workspace: default}, {dir: web}]\n".to_owned(),
        r#"-- app/agent.conf --
path = /var/log
-- app/image.hcl --
source "a" {
  key = "a"
}
"#
        .to_owned(),
        r#"-- web/main.tf --
-- web/run.sh --
cd "$HERE" && terraform init -backend-config=a
"#
        .to_owned(),
        "variable \"token\" {\n  sensitive = true\n}\n".to_owned(),
        r#"terraform {
  backend "s3" {
    bucket = "states"
    key = "app"
  }
}
"#
        .to_owned(),
        format!("variable \"name\" {{}}\n{}", unit("live", "../app")),
        format!(
            "{template}{}{}",
            stack("catalog/all", "unit", "catalog/app"),
            stack("prod", "stack", "catalog/all")
        ),
    ] {
        assert!(one_state_is_enough(&more), "{more}");
    }
}

fn migrated_by_script(repo: &Repo) -> Vec<String> {
    let script = repo.regraft("state script").stdout;
    let runs = script.lines().filter(|line| line.starts_with("migrate "));
    runs.map(|line| line.split('\'').nth(1).unwrap().to_owned())
        .collect()
}

#[test]
fn a_unit_is_left_out_until_its_ref_has_the_migration() {
    let pinned = |tag: &str| unit("prod", &format!("git::{URL}//app?ref={tag}"));
    let repo = Repo::new(&format!(
        "-- app/main.tf --\n{NAMESPACE}{}{}",
        unit("dev", "../app"),
        pinned("v1")
    ));
    repo.git(&["remote", "add", "origin", URL]);
    repo.commit();
    repo.git(&["tag", "v1"]);
    repo.regraft(STATE_ROUTE);
    assert_eq!(migrated_by_script(&repo), ["dev"]);
    assert!(
        repo.regraft("state script")
            .stderr
            .contains("Left out prod: it runs the code at `v1`")
    );
    assert!(
        repo.regraft("cleanup --applied")
            .stdout
            .contains("Raise its `ref`")
    );

    repo.write(
        "prod/terragrunt.hcl",
        repo.read("prod/terragrunt.hcl").replace("v1", "v2"),
    );
    assert_eq!(migrated_by_script(&repo), ["dev"]);

    repo.commit();
    repo.git(&["tag", "v2"]);
    assert_eq!(migrated_by_script(&repo), ["dev", "prod"]);
}

#[test]
fn the_script_runs_a_stacks_units_and_not_their_template() {
    let repo = Repo::new(&format!(
        "-- app/main.tf --\n{NAMESPACE}{}{}{}",
        unit("catalog/app", "${get_repo_root()}/app"),
        stack("dev", "unit", "catalog/app"),
        stack("prod", "unit", "catalog/app")
    ));
    repo.regraft(STATE_ROUTE);
    assert_eq!(
        migrated_by_script(&repo),
        ["dev/.terragrunt-stack/a", "prod/.terragrunt-stack/a"]
    );
    assert_eq!(
        repo.regraft("state script")
            .stdout
            .matches("stack generate")
            .count(),
        2
    );
}

#[test]
fn the_path_of_a_unit_gives_the_script_for_that_unit() {
    let repo = Repo::new(&format!(
        "-- app/main.tf --\n{NAMESPACE}{}{}",
        unit("dev", "../app"),
        unit("prod", "../app")
    ));
    repo.regraft(STATE_ROUTE);
    let script = repo.regraft("state script dev").stdout;
    assert!(
        script.contains("'dev' 'app'") && !script.contains("'prod'"),
        "{script}"
    );
}
