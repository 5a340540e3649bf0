//! `regraft state` and `regraft cleanup`.

use serde_json::{Value, json};

use crate::repo::{NAMESPACE, Repo, items};

const STATE_ROUTE: &str = "fix --unsafe --set terraform.route=state";
const OLD_STATE: &str = r#"{"version": 4, "serial": 41, "lineage": "l", "future": 123456789012345678901234567890.10, "resources": [
  {"module": "module.m[\"a\"]", "mode": "managed", "type": "kubernetes_cron_job", "name": "j", "instances": [{"schema_version": 1, "private": "cA=="}]},
  {"mode": "data", "type": "kubernetes_cron_job", "name": "j", "instances": []},
  {"mode": "managed", "type": "kubernetes_cron_job", "name": "j", "instances": [{"schema_version": 1, "dependencies": ["module.m.kubernetes_cron_job.j"]}]}
]}"#;

fn with_stub() -> Repo {
    let repo = Repo::new(
        r#"-- main.tf --
module "m" {
  source = "./m"
}
-- m/main.tf --
resource "kubernetes_cron_job" "j" {}
"#,
    );
    repo.regraft(STATE_ROUTE);
    repo
}

#[test]
fn a_rewrite_changes_types_versions_dependencies_and_the_serial_and_no_other_byte() {
    let repo = with_stub();
    repo.write("in.json", OLD_STATE);
    assert_eq!(
        repo.regraft("state rewrite in.json --output out.json")
            .status,
        0
    );

    let expected = OLD_STATE
        .replace("41", "42")
        .replacen("kubernetes_cron_job", "kubernetes_cron_job_v1", 1)
        .replacen("\"schema_version\": 1", "\"schema_version\": 0", 1)
        .replace("m.kubernetes_cron_job.j", "m.kubernetes_cron_job_v1.j");
    assert_eq!(
        (repo.read("in.json"), repo.read("out.json")),
        (OLD_STATE.to_owned(), expected)
    );
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&repo.path("out.json").metadata().unwrap()) & 0o077,
        0
    );
    assert_eq!(
        repo.regraft("state rewrite out.json --output again.json")
            .status,
        0
    );
    assert_eq!(repo.read("again.json"), repo.read("out.json"));
}

#[test]
fn a_rewrite_refuses_by_name_and_writes_nothing() {
    let repo = with_stub();
    let cases = [
        (
            r#"{"serial": 1, "encrypted_data": "eA==", "encryption_version": "v0"}"#.to_owned(),
            "out.json",
            "encrypted",
        ),
        (OLD_STATE[..100].to_owned(), "out.json", "truncated"),
        (
            OLD_STATE.replace("\"version\": 4", "\"version\": 3"),
            "out.json",
            "unknown format",
        ),
        ("[]".to_owned(), "out.json", "unknown format"),
        (
            OLD_STATE.replace("module.m[", "module.other["),
            "out.json",
            "none of the resources",
        ),
        (
            OLD_STATE.replace("\"schema_version\": 1", "\"schema_version\": 0"),
            "out.json",
            "schema version 1",
        ),
        (OLD_STATE.to_owned(), "./in.json", "never written over"),
    ];
    for (state, output, words) in cases {
        repo.write("in.json", state);
        let before = repo.files();
        let output = repo.regraft(&format!("state rewrite in.json --output {output}"));
        assert!(
            output.status == 2
                && output.stderr.contains("in.json")
                && output.stderr.contains(words),
            "{}",
            output.stderr
        );
        assert_eq!(repo.files(), before);
    }
}

#[test]
fn the_script_is_printed_and_covers_each_root_and_unit() {
    let unit = "terraform {\n  source = \"../../app\"\n}\n";
    let repo = Repo::new(&format!(
        r"-- it's/main.tf --
{NAMESPACE}-- app/main.tf --
{NAMESPACE}-- live/dev/terragrunt.hcl --
{unit}-- idle/main.tf --
"
    ));
    assert_eq!(repo.regraft("state script").status, 2);

    repo.regraft(STATE_ROUTE);
    let before = repo.files();
    let script = repo.regraft("state script").stdout;
    let runs: Vec<_> = script
        .lines()
        .filter(|line| line.starts_with("migrate "))
        .collect();
    assert_eq!(
        runs,
        [
            r#"migrate 1 "${TERRAGRUNT:-terragrunt}" 'live/dev' 'app'"#,
            r#"migrate 2 "${TF:-terraform}" 'it'\''s' 'it'\''s'"#
        ]
    );
    assert_eq!(repo.files(), before);
}

fn shared_module() -> Repo {
    let call = "terraform {\n  backend \"local\" {}\n}\n\nmodule \"m\" {\n  source = \"../m\"\n}\n";
    let repo = Repo::new(&format!(
        "-- dev/main.tf --\n{call}-- prod/main.tf --\n{call}-- m/main.tf --\n{NAMESPACE}"
    ));
    repo.regraft("fix");
    for (file, kind) in [
        ("old.json", "kubernetes_namespace"),
        ("new.json", "kubernetes_namespace_v1"),
        ("other.json", "other"),
    ] {
        let resource = json!({
            "module": "module.m",
            "mode": "managed",
            "type": kind,
            "name": "apps",
            "instances": [{}],
        });
        repo.write(
            file,
            json!({"version": 4, "serial": 1, "resources": [resource]}).to_string(),
        );
    }
    repo
}

fn generated(repo: &Repo) -> Vec<String> {
    repo.files()
        .keys()
        .filter_map(|path| path.strip_suffix("/regraft_migrations.tf"))
        .map(str::to_owned)
        .collect()
}

#[test]
fn cleanup_needs_a_word_or_a_state_that_shows_the_migration() {
    let repo = shared_module();
    let output = repo.regraft("cleanup");
    assert!(output.status == 2 && output.stderr.contains("--applied"));

    for flags in [
        "--state dev=old.json",
        "--state dev=other.json",
        "--state dev=new.json --state dev=old.json",
    ] {
        assert_eq!(
            repo.regraft(&format!("cleanup {flags}")).status,
            1,
            "{flags}"
        );
    }

    assert_eq!(repo.regraft("cleanup --state m=new.json").status, 2);
    assert_eq!(generated(&repo), ["dev", "m", "prod"]);
}

/// Each entry is a type, a name, and the key and id of one instance.
fn state(instances: &[(&str, &str, Value, &str)]) -> String {
    let mut resources = Vec::new();
    for (kind, name, key, id) in instances {
        resources.push(json!({
            "mode": "managed",
            "type": format!("kubernetes_{kind}"),
            "name": name,
            "instances": [{"index_key": key, "attributes": {"id": id}}],
        }));
    }

    json!({"version": 4, "serial": 1, "resources": resources}).to_string()
}

#[test]
fn cleanup_accepts_no_state_that_lags_lacks_an_instance_or_is_another_roots() {
    let teams = r#"resource "kubernetes_namespace" "teams" {
  for_each = toset(["p", "q"])
  metadata {
    name = each.key
  }
}
"#;
    let by_hand = r#"moved {
  from = kubernetes_namespace.first
  to = kubernetes_namespace.apps
}
import {
  to = kubernetes_namespace.apps
  id = "apps"
}
"#;
    let repo = Repo::new(&format!("-- a/main.tf --\n{NAMESPACE}{teams}{by_hand}"));
    repo.regraft("fix");
    let whole = [
        ("namespace_v1", "apps", Value::Null, "apps"),
        ("namespace_v1", "teams", json!("p"), "p"),
        ("namespace_v1", "teams", json!("q"), "q"),
    ];
    let first = |entry| [&[entry], &whole[1..]].concat();
    for (instances, words) in [
        (
            first(("namespace", "first", Value::Null, "apps")),
            "still holds `kubernetes_namespace.first`",
        ),
        (
            first(("namespace_v1", "apps", Value::Null, "other")),
            "another root's",
        ),
        (
            whole[1..].to_vec(),
            "does not hold `kubernetes_namespace_v1.apps`",
        ),
        (
            whole[..2].to_vec(),
            "does not hold `kubernetes_namespace_v1.teams[\"q\"]`",
        ),
    ] {
        repo.write("state.json", state(&instances));
        let output = repo.regraft("cleanup --state a=state.json");
        assert!(
            output.status == 1 && output.stdout.contains(words),
            "{}",
            output.stdout
        );
    }

    repo.write("state.json", state(&whole));
    repo.write("a/terraform.tfstate.d/prod/terraform.tfstate", "");
    assert_eq!(
        (
            repo.regraft("cleanup --state a=state.json").status,
            generated(&repo).len()
        ),
        (1, 1)
    );

    std::fs::remove_dir_all(repo.path("a/terraform.tfstate.d")).unwrap();
    assert_eq!(
        (
            repo.regraft("cleanup --state a=state.json").status,
            generated(&repo).len()
        ),
        (0, 0)
    );
}

#[test]
fn a_state_that_awaits_a_move_is_not_rewritten() {
    let repo = Repo::new(&format!(
        r"-- main.tf --
{NAMESPACE}moved {{
  from = kubernetes_namespace.first
  to = kubernetes_namespace.apps
}}
"
    ));
    repo.regraft(STATE_ROUTE);
    repo.write(
        "in.json",
        state(&[("namespace", "first", Value::Null, "apps")]),
    );
    let output = repo.regraft("state rewrite in.json --output out.json");
    assert!(
        output.status == 2 && output.stderr.contains("apply the old code first"),
        "{}",
        output.stderr
    );
}

#[test]
fn a_state_overrules_the_sign_that_a_root_was_cleaned() {
    let repo = shared_module();
    repo.regraft("cleanup prod --applied");
    assert_eq!(
        repo.regraft("cleanup --state dev=new.json --state prod=old.json")
            .status,
        1
    );
    assert_eq!(generated(&repo), ["m"]);
}

#[test]
fn a_shared_module_is_cleaned_with_its_last_root() {
    let repo = shared_module();
    assert_eq!(repo.regraft("cleanup --state dev=new.json").status, 0);
    assert_eq!(generated(&repo), ["m", "prod"]);

    repo.apply(&repo.regraft("cleanup prod --applied --diff").stdout, &[]);
    assert_eq!(generated(&repo), [""; 0]);
}

#[test]
fn a_root_with_several_workspaces_takes_the_word_and_gets_a_warning() {
    let repo = shared_module();
    repo.write("dev/name.tf", "locals {\n  name = terraform.workspace\n}\n");
    assert_eq!(repo.regraft("cleanup --state dev=new.json").status, 1);
    assert!(
        repo.regraft("cleanup dev --applied")
            .stdout
            .contains("would destroy")
    );
    assert_eq!(generated(&repo), ["m", "prod"]);
}

#[test]
fn cleanup_takes_out_switches_stubs_and_marks_and_nothing_else() {
    let tests = r#"-- a/one.tftest.hcl --
# Licence

run "x" {}
-- a/two.tftest.hcl --
variables {
  a = 1
}
"#;
    let repo = Repo::new(&format!(
        r"-- a/main.tf --
{NAMESPACE}{tests}-- b/main.tf --
{NAMESPACE}-- modules/lib/main.tf --
{NAMESPACE}-- c/x.yaml --
a: 1
-- c/y.yaml --
b: |
  # regraft:pending
-- d/main.tf --
locals {{
  a = <<E
# regraft:pending
E
}}
"
    ));
    let mut expected = repo.files();
    for text in expected.values_mut() {
        *text = text.replace("kubernetes_namespace", "kubernetes_namespace_v1");
    }

    repo.regraft(&format!("{STATE_ROUTE} b"));
    repo.regraft("fix --unsafe");
    repo.write(
        "c/x.yaml",
        "# regraft:pending names\na: 1 # regraft:pending\n",
    );
    repo.write(
        "b/regraft_migrations.tf",
        repo.read("b/regraft_migrations.tf") + "\nlocals {\n  mine = 1\n}\n",
    );
    assert_eq!(repo.regraft("cleanup --applied").status, 0);

    let mut files = repo.files();
    let kept = files.remove("b/regraft_migrations.tf").unwrap();
    assert!(
        kept.contains("mine = 1") && !kept.contains("prevent_destroy"),
        "{kept}"
    );
    assert!(
        files
            .remove("modules/lib/regraft_migrations.tf")
            .unwrap()
            .contains("removed"),
        "consumers still need it"
    );

    files.remove("modules/lib/regraft_upgrade.md").unwrap();
    assert_eq!(files, expected);
}

#[test]
fn check_notes_a_generated_file_that_has_been_there_for_long() {
    let repo = shared_module();
    let notes = || {
        items(&repo.report("")["findings"])
            .map(|finding| [finding["rule"].clone(), finding["severity"].clone()])
            .collect::<Vec<[Value; 2]>>()
    };
    repo.commit();
    assert!(notes().is_empty());

    repo.git_with(
        &[("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")],
        &["commit", "-q", "--amend", "--no-edit"],
    );
    assert_eq!(
        notes(),
        vec![[json!("terraform/stale-migration"), json!("note")]; 3]
    );
}

#[test]
fn an_address_narrows_the_fix_and_the_report_goes_from_harmless_to_dangerous() {
    let [role, data] = [("resource", "role"), ("data", "secret")].map(|(kind, name)| {
        NAMESPACE
            .replace("resource", kind)
            .replace("namespace", name)
    });
    let repo = Repo::new(&format!(
        r#"-- main.tf --
{NAMESPACE}{role}{data}module "m" {{
  source = "./m"
}}
-- m/main.tf --
{role}"#
    ));
    let left = || {
        items(&repo.report("")["findings"])
            .map(|finding| format!("{} {}", finding["risk"], finding["path"]).replace('"', ""))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        left(),
        [
            "none main.tf",
            "low m/main.tf",
            "low main.tf",
            "high main.tf"
        ]
    );
    assert!(
        repo.regraft("check")
            .stdout
            .contains("low risk, 2: 'kubernetes_role.*'")
    );

    repo.regraft("fix --address module.m --address data.*");
    assert_eq!(left(), ["low main.tf", "high main.tf"]);
}
