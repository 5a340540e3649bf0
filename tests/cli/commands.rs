//! The contract of `check`, `fix`, `rules` and `explain`.

use serde_json::json;

use crate::repo::{NAMESPACE, Repo, items, text};

fn two_roots() -> Repo {
    Repo::new(&format!(
        "-- dev/main.tf --\n{NAMESPACE}-- prod/main.tf --\n{NAMESPACE}"
    ))
}

fn paths(repo: &Repo, arguments: &str) -> Vec<String> {
    items(&repo.report(arguments)["findings"])
        .map(|finding| text(&finding["path"]).to_owned())
        .collect()
}

#[test]
fn the_json_report_has_the_documented_shape() {
    let repo = Repo::new(&format!(
        r#"-- prod/main.tf --
{NAMESPACE}-- other/main.tf --
module "far" {{
  source = "acme/far/aws"
}}
"#
    ));
    let report = repo.report("");
    let finding = &report["findings"][0];
    let patch = &report["patches"][0];
    assert_eq!(report["version"], 1);
    assert_eq!(
        [
            &finding["path"],
            &finding["line"],
            &finding["column"],
            &finding["new"]
        ],
        [&json!("prod/main.tf"), &json!(1), &json!(1), &json!(true)]
    );
    assert_eq!(finding["address"], "kubernetes_namespace.apps");
    assert_eq!(
        finding["fix"],
        json!({"status": "available", "patch": patch["id"]})
    );
    assert_eq!(
        [&patch["safety"], &patch["roots"], &patch["files"]],
        [
            &json!("state"),
            &json!(["prod"]),
            &json!(["prod/main.tf", "prod/regraft_migrations.tf"])
        ]
    );

    let category = |row: usize, name: &str| &report["scorecard"][row]["categories"][name];
    assert_eq!(
        [
            &category(0, "kubernetes")["status"],
            &category(1, "kubernetes")["status"],
            &category(1, "terraform")["status"]
        ],
        ["unknown", "fail", "pass"]
    );
    assert_eq!(category(1, "kubernetes")["fixable"], 1);
    assert_eq!(report["not_inspected"][0]["path"], "other/main.tf");
}

#[test]
fn exit_status_follows_fail_on() {
    let repo = two_roots();
    let status = |arguments: &str| repo.regraft(arguments).status;
    assert_eq!(
        [
            status("check"),
            status("check --fail-on warning"),
            status("check --fail-on never")
        ],
        [0, 1, 0]
    );
    assert_eq!(status("fix --diff --fail-on warning"), 1);
    assert_eq!(status("fix --fail-on note"), 0);
    assert_eq!(repo.regraft("fix --diff").stdout, "");
}

#[test]
fn only_new_findings_fail_and_fingerprints_survive_moved_lines() {
    let repo = two_roots();
    repo.commit();
    let before = repo.report("")["findings"][0]["fingerprint"].clone();
    repo.write("dev/main.tf", format!("# moved down\n\n{NAMESPACE}"));
    assert_eq!(repo.report("")["findings"][0]["fingerprint"], before);
    assert_eq!(
        repo.regraft("check --base main --fail-on warning").status,
        0
    );

    repo.write("dev/more.tf", NAMESPACE.replace("apps", "more"));
    assert_eq!(
        repo.regraft("check --base main --fail-on warning").status,
        1
    );
}

#[test]
fn the_base_is_the_merge_base() {
    let repo = two_roots();
    repo.commit();
    repo.git(&["branch", "work"]);
    repo.write("dev/later.tf", NAMESPACE.replace("apps", "later"));
    repo.commit();
    repo.git(&["checkout", "-q", "work"]);
    assert_eq!(paths(&repo, "--base main --select terraform"), [""; 0]);
}

#[test]
fn a_path_narrows_the_report_and_the_fix() {
    let repo = two_roots();
    assert_eq!(paths(&repo, "prod"), ["prod/main.tf"]);

    repo.regraft("fix prod/main.tf");
    assert_eq!(paths(&repo, ""), ["dev/main.tf"]);
}

#[test]
fn the_configuration_file_has_a_key_for_each_flag() {
    let repo = two_roots();
    repo.write(
        "regraft.toml",
        r#"exclude = ["dev"]
fail-on = "warning"
engine = "terraform@1.13.5"
[set]
terraform.import-switch = true
"#,
    );
    let output = repo.regraft("fix --diff");
    assert_eq!(output.status, 1);
    assert!(
        output.stdout.contains("var.regraft_import") && !output.stdout.contains("b/dev/"),
        "{}",
        output.stdout
    );
    assert_eq!(
        repo.regraft("fix --diff --engine terraform@1.5.7").stdout,
        ""
    );

    repo.write("regraft.toml", "ignore = [\"kubernetes\"]\n");
    assert_eq!(paths(&repo, ""), [""; 0]);
}

#[test]
fn fix_ends_with_what_each_plan_should_show() {
    let stdout = two_roots().regraft("fix").stdout;
    let plan = "1 imported, 1 forgotten; nothing created, destroyed or replaced";
    assert!(
        stdout.ends_with(&format!("  dev: {plan}\n  prod: {plan}\n")),
        "{stdout}"
    );
}

#[test]
fn text_shows_the_source_and_the_id_and_logs_stay_out_of_it() {
    let output = two_roots().regraft("check prod -v");
    for part in [
        "--> prod/main.tf:1:1",
        "1 | resource \"kubernetes_namespace\" \"apps\" {",
        "id: \"apps\" in prod, from the arguments in main.tf",
    ] {
        assert!(output.stdout.contains(part), "{}", output.stdout);
    }

    assert!(!output.stdout.contains("DEBUG") && output.stderr.contains("DEBUG"));
}

#[test]
fn markdown_is_the_scorecard_with_its_patch() {
    let stdout = two_roots().regraft("check --format markdown").stdout;
    assert!(
        stdout.contains("| ") && stdout.contains("+resource \"kubernetes_namespace_v1\""),
        "{stdout}"
    );
}

#[test]
fn rules_are_listed_and_explained() {
    let repo = Repo::new("");
    assert!(
        repo.regraft("rules")
            .stdout
            .contains("kubernetes/unversioned-type")
    );
    assert!(
        repo.regraft("explain kubernetes/unversioned-type")
            .stdout
            .contains("## Refusals")
    );

    let unknown = repo.regraft("explain lost-state");
    assert!(unknown.status == 2 && unknown.stderr.contains("`terraform/lost-state`"));
}

#[test]
fn every_type_in_the_table_gets_its_successor_and_its_id() {
    let rows: Vec<Vec<&str>> = include_str!("kubernetes-types.tsv")
        .lines()
        .skip(1)
        .map(|line| line.split('\t').collect())
        .collect();
    let block = |(index, row): (usize, &Vec<&str>)| {
        let spec = if row[2].ends_with("_v2") {
            "  spec {\n    metric {}\n  }\n"
        } else {
            ""
        };
        format!(
            r#"{} "{}" "r{index}" {{
  metadata {{
    name      = "n"
    namespace = "s"
  }}
{spec}}}
"#,
            row[0], row[1]
        )
    };
    let repo = Repo::new(&format!(
        "-- main.tf --\n{}",
        rows.iter().enumerate().map(block).collect::<String>()
    ));
    assert_eq!(items(&repo.report("")["findings"]).count(), rows.len());

    repo.regraft("fix --unsafe");
    let code = repo.read("main.tf");
    let blocks = repo.read("regraft_migrations.tf");
    for (index, row) in rows.iter().enumerate() {
        let migrates = row[0] == "data" || row[3] != "-";
        assert!(
            code.contains(&format!(
                "{} \"{}\" \"r{index}\"",
                row[0],
                row[if migrates { 2 } else { 1 }]
            )),
            "{row:?}"
        );

        let import = format!(
            "to = {}.r{index}\n  id = \"{}\"",
            row[2],
            row[3].replace("NAMESPACE", "s").replace("NAME", "n")
        );
        assert_eq!(blocks.contains(&import), row[3] != "-", "{row:?}");
    }
}

#[test]
fn the_bundled_example_migrates() {
    let diff = Repo::new("")
        .regraft(&format!(
            "fix --diff {}/examples/shop",
            env!("CARGO_MANIFEST_DIR")
        ))
        .stdout;
    assert!(
        diff.contains("id = \"shop\"")
            && diff.contains("module.service[each.key].kubernetes_service_v1.this"),
        "{diff}"
    );
}

#[test]
fn only_fix_writes_and_it_writes_the_diff_that_it_prints() {
    let repo = Repo::new(&format!("-- main.tf --\n{NAMESPACE}"));
    let original = repo.files();

    repo.regraft("check");
    let diff = repo.regraft("fix --diff").stdout;
    assert_eq!(repo.files(), original);

    repo.regraft("fix");
    assert_ne!(repo.files(), original);

    repo.apply(&diff, &["--reverse"]);
    assert_eq!(repo.files(), original);
}
