//! Files as people save them give the result of clean ones. The fixtures add CRLF and a byte order
//! mark for every rule.

use serde_json::Value;

use crate::repo::{Files, NAMESPACE, Repo, items, split, text};

/// What is found, and what would be imported.
fn rules_lines_and_imports(report: &Value) -> Vec<Value> {
    assert_eq!(report["not_inspected"], Value::Array(Vec::new()));

    items(&report["findings"])
        .map(|finding| {
            ["rule", "line", "imports"]
                .map(|key| finding[key].clone())
                .into()
        })
        .collect()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}

#[test]
fn layout_changes_nothing() {
    let clean = format!(
        "{NAMESPACE}output \"o\" {{\n  value = {{ a = 1, b = kubernetes_namespace.apps.id }}\n}}\n"
    );
    let expected =
        rules_lines_and_imports(&Repo::new(&format!("-- main.tf --\n{clean}")).report(""));
    for saved in [
        clean.replacen('\n', "\r\n", 3),
        clean.replace("  ", "\t"),
        clean.replace('\n', " \t\n"),
        clean.replace(
            "\"kubernetes_namespace\" \"apps\"",
            "kubernetes_namespace apps",
        ),
        clean.replace("a = 1", &"\"b\" = 1, ".repeat(300)[..2698]),
    ] {
        let repo = Repo::new("");
        repo.write("main.tf", &saved);
        assert_eq!(
            rules_lines_and_imports(&repo.report("")),
            expected,
            "{saved:?}"
        );

        repo.regraft("fix");
        assert_eq!(
            repo.read("main.tf"),
            saved.replace("kubernetes_namespace", "kubernetes_namespace_v1")
        );
    }
}

#[test]
fn yaml_is_migrated_however_it_is_saved() {
    let fixture = include_str!("../fixtures/crossplane/native.txt")
        .split("-- expected --")
        .next()
        .unwrap();
    let migrated = |save: fn(&str) -> String| {
        let repo = Repo::with(
            &split(fixture)
                .files
                .into_iter()
                .map(|(path, text)| (path, save(&text)))
                .collect(),
        );
        let statuses: Vec<_> = items(&repo.report("--to crossplane@2")["findings"])
            .map(|finding| finding["fix"]["status"].clone())
            .collect();
        repo.regraft("fix --to crossplane@2");
        (statuses, repo.files())
    };
    let content = |files: &Files| -> Vec<String> {
        let lines = files
            .values()
            .flat_map(|text| text.lines())
            .map(|line| line.trim_start_matches('\u{feff}'));
        lines
            .filter(|line| *line != "---")
            .map(str::to_owned)
            .collect()
    };
    let (statuses, clean) = migrated(str::to_owned);
    let savers: [fn(&str) -> String; 4] = [
        |text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")),
        |text| text.replacen('\n', "\r\n", 5),
        |text| text.replace("\n---\n", "\n---\n\u{feff}"),
        |text| {
            if text.contains("kind: Composition") {
                format!("---\n---\n{text}---\n")
            } else {
                text.to_owned()
            }
        },
    ];
    for (found, files) in savers.map(migrated) {
        assert_eq!((&found, content(&files)), (&statuses, content(&clean)));
    }
}

#[test]
fn names_may_be_in_any_script() {
    let child = NAMESPACE.replacen("apps", "größe", 1);
    let repo = Repo::new(&format!(
        "-- a b/main.tf --\nmodule \"日本\" {{\n  source = \"../é é\"\n}}\n-- é é/ü.tf --\n{child}"
    ));
    repo.apply(&repo.regraft("fix --diff").stdout, &[]);
    assert!(
        repo.read("a b/regraft_migrations.tf")
            .contains("to = module.日本.kubernetes_namespace_v1.größe\n")
    );
}

#[test]
fn a_repeated_key_in_json_gives_two_blocks() {
    let block = |name| format!(r#""resource": {{"kubernetes_namespace": {{"{name}": {{}}}}}}"#);
    let report = Repo::new(&format!(
        "-- main.tf.json --\n{{{},\n{}}}",
        block("a"),
        block("b")
    ))
    .report("");
    assert_eq!(
        items(&report["findings"])
            .map(|finding| finding["line"].clone())
            .collect::<Vec<_>>(),
        [1, 2]
    );
}

/// Each character as one byte.
fn latin1(text: &str) -> Vec<u8> {
    text.chars()
        .map(|character| u8::try_from(character).unwrap())
        .collect()
}

/// Comments stand on lines that change, and their words differ only in what cannot be decoded.
fn commented(kind: &str) -> Vec<u8> {
    let resource = NAMESPACE
        .replace("kubernetes_namespace", kind)
        .replacen('\n', " # würe\n", 1);
    latin1(&format!(
        "# wäre\n{resource}output \"o\" {{\n  value = /* ä */ {kind}.apps.id // ö\n}}\n"
    ))
}

#[test]
fn a_file_with_latin_1_comments_is_migrated_and_keeps_their_bytes() {
    let by_diff = |repo: &Repo| {
        let diff = repo
            .command(env!("CARGO_BIN_EXE_regraft"))
            .args(["fix", "--diff"])
            .output()
            .unwrap()
            .stdout;
        repo.write(".git/change.diff", diff);
        repo.git(&["apply", ".git/change.diff"]);
    };
    for migrate in [
        |repo: &Repo| assert_eq!(repo.regraft("fix").status, 0),
        by_diff,
    ] {
        let repo = Repo::new("");
        repo.write("main.tf", commented("kubernetes_namespace"));
        migrate(&repo);
        assert_eq!(
            std::fs::read(repo.path("main.tf")).unwrap(),
            commented("kubernetes_namespace_v1")
        );
        assert!(repo.read("regraft_migrations.tf").contains("import"));
    }
}

#[test]
fn the_diff_in_a_report_applies_between_latin_1_comments() {
    let file = |code: &str| {
        latin1(&format!(
            "# Größe\n{}",
            code.replace("    name", "    # für alle\n    name")
        ))
    };
    let repo = Repo::new("");
    repo.write("main.tf", file(NAMESPACE));
    repo.apply(text(&repo.report("")["patches"][0]["diff"]), &[]);
    assert_eq!(
        std::fs::read(repo.path("main.tf")).unwrap(),
        file(&NAMESPACE.replace("namespace", "namespace_v1"))
    );
}

#[test]
fn a_report_has_the_exact_diff_where_a_changed_line_is_latin_1() {
    use base64::prelude::{BASE64_STANDARD, Engine};

    let repo = Repo::new("");
    repo.write("main.tf", commented("kubernetes_namespace"));
    let exact = BASE64_STANDARD
        .decode(text(&repo.report("")["patches"][0]["diff_base64"]))
        .unwrap();
    repo.write(".git/change.diff", exact);
    repo.git(&["apply", ".git/change.diff"]);
    assert_eq!(
        std::fs::read(repo.path("main.tf")).unwrap(),
        commented("kubernetes_namespace_v1")
    );

    let plain = Repo::new(&format!("-- main.tf --\n{NAMESPACE}")).report("");
    assert!(
        plain["patches"][0]["diff"].is_string() && plain["patches"][0].get("diff_base64").is_none()
    );
}

#[test]
fn an_undecodable_byte_outside_a_comment_is_an_error_as_it_is_for_the_engines() {
    for (code, status) in [
        ("a = \"grün\"", 1),
        ("a = <<E\n# grün\nE", 1),
        ("a = \"${1 /* grün */}\"", 0),
    ] {
        let repo = Repo::new("");
        repo.write("main.tf", latin1(&format!("locals {{\n{code}\n}}\n")));
        let output = repo.regraft("check");
        assert_eq!(
            (output.status, output.stdout.contains("not UTF-8")),
            (status, status == 1),
            "{code}"
        );
    }
}

#[test]
fn a_comment_silences_only_outside_a_heredoc() {
    let silence = "# regraft:ignore kubernetes/unversioned-type";
    for (inside, findings) in [
        (format!("a = <<E\n${{\nE\n}}\n{silence}\nE"), 1),
        (format!("a = <<E\nE\"\n{silence}\nE"), 1),
        (format!("# see <<E\n{silence}"), 0),
    ] {
        let repo = Repo::new(&format!(
            "-- main.tf --\n{}",
            NAMESPACE.replacen('\n', &format!("\n{inside}\n"), 1)
        ));
        assert_eq!(
            items(&repo.report("")["findings"]).count(),
            findings,
            "{inside}"
        );
    }
}

#[test]
fn an_interrupted_run_is_completed_with_the_same_bytes() {
    let old = commented("kubernetes_namespace");
    let new = commented("kubernetes_namespace_v1");
    let repo = Repo::new("-- done.txt --\n");
    repo.write("main.tf", &old);
    let journal = serde_json::json!({
        "version": 2,
        "old": {"main.tf": String::from_utf8_lossy(&old)},
        "new": {"main.tf": String::from_utf8_lossy(&new), "done.txt": ""},
        "undecodable": {"main.tf": {"old": old, "new": new}},
    });
    repo.write(".regraft-journal.json", journal.to_string());
    assert!(repo.regraft("fix").stderr.contains("It is now completed"));
    assert_eq!(std::fs::read(repo.path("main.tf")).unwrap(), new);
}

#[test]
fn a_latin_1_comment_leaves_the_guard_on() {
    let repo = Repo::new("");
    repo.write("regraft.toml", latin1("# für alle\nbase = \"main\"\n"));
    let code = |name: &str| {
        latin1(&format!(
            "# Größe\nresource \"terraform_data\" \"{name}\" {{}}\n"
        ))
    };
    repo.write("main.tf", code("old"));
    repo.commit();
    repo.write("main.tf", code("new"));
    let output = repo.regraft("check");
    assert!(
        output.status == 1 && output.stdout.contains("terraform/lost-state"),
        "{}",
        output.stdout
    );
}

#[test]
fn an_undecodable_byte_reaches_no_id() {
    let repo = Repo::new("");
    repo.write("called/main.tf", "module \"m\" {\n  source = \"../m\"\n}\n");
    repo.write("m/main.tf", NAMESPACE.replace("= \"apps\"", "= local.name"));
    repo.write("m/names.tf.json", latin1(r#"{"locals": {"name": "grün"}}"#));
    let report = repo.report("");
    let fix = &items(&report["findings"])
        .find(|finding| finding["path"] == "m/main.tf")
        .unwrap()["fix"];
    assert!(
        fix["status"] == "blocked" && text(&fix["reason"]).contains("not saved as UTF-8"),
        "{fix}"
    );
}

#[test]
fn code_in_utf_16_is_an_error_as_it_is_for_the_engines() {
    let repo = Repo::new("");
    repo.write("main.tf", utf16(NAMESPACE));
    let output = repo.regraft("fix");
    assert!(
        output.status == 1 && output.stdout.contains("UTF-16"),
        "{}",
        output.stdout
    );
    assert_eq!(
        std::fs::read(repo.path("main.tf")).unwrap(),
        utf16(NAMESPACE)
    );
}

#[test]
fn an_ignore_file_that_git_cannot_read_hides_nothing() {
    let repo = Repo::new(&format!("-- a/main.tf --\n{NAMESPACE}"));
    repo.write(".gitignore", utf16("a/\n"));
    assert_eq!(items(&repo.report("")["findings"]).count(), 1);
}

#[test]
fn a_state_with_undecodable_bytes_is_refused() {
    let repo = Repo::new(&format!("-- main.tf --\n{NAMESPACE}"));
    repo.write(
        "it.json",
        latin1(r#"{"version": 4, "serial": 1, "lineage": "é"}"#),
    );
    let output = repo.regraft("check --state .=it.json");
    assert!(
        output.status == 2 && output.stderr.contains("not UTF-8"),
        "{}",
        output.stderr
    );
}

#[test]
fn another_encoding_is_named() {
    let utf32 = "\u{feff}# a\n"
        .chars()
        .flat_map(|character| u32::from(character).to_le_bytes())
        .collect();
    for (path, bytes, cause) in [
        ("a.tf", utf16("# a\n")[2..].to_vec(), "UTF-16"),
        ("a.tf", utf32, "UTF-32"),
        ("a.tf", utf16("# a\n"), "UTF-16"),
        ("a.tf", b"\x89PNG\r\n\x1a\n\0".to_vec(), "binary"),
        ("a.tf", b"# a\rlocals {}\r".to_vec(), "CR alone"),
        ("a.yaml", b"# a\rkind: A\r".to_vec(), "CR alone"),
        ("terragrunt.hcl", utf16("inputs = {}\r\n"), "UTF-16"),
    ] {
        let repo = Repo::new(&format!("-- main.tf --\n{NAMESPACE}"));
        repo.write(path, bytes);
        let gap = &repo.report("")["not_inspected"][0];
        assert!(
            gap["path"] == path && text(&gap["reason"]).contains(cause),
            "{path}: {gap}"
        );
    }
}

#[test]
fn what_an_unread_file_declares_is_not_taken_for_lost() {
    let definition = r"apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: as.example.com}
spec: {group: example.com, names: {kind: A, plural: as}}
";
    for (path, content) in [("main.tf", NAMESPACE), ("api.yaml", definition)] {
        let repo = Repo::new(&format!("-- {path} --\n{content}"));
        repo.commit();
        let found_with = |bytes: Vec<u8>| {
            repo.write(path, bytes);
            items(&repo.report("--base main")["findings"])
                .filter(|finding| text(&finding["rule"]).contains("/lost-"))
                .count()
        };
        assert_eq!(
            (found_with(utf16(content)), found_with(Vec::new())),
            (0, 1),
            "{path}"
        );
    }
}

#[test]
fn windows_may_write_the_configuration_and_the_ignore_file() {
    let repo = Repo::new(&format!(
        "-- a/main.tf --\n{NAMESPACE}-- b/main.tf --\n{NAMESPACE}-- c/main.tf --\n{NAMESPACE}"
    ));
    repo.write(
        "regraft.toml",
        "\u{feff}# é\r\n\texclude = [\r\n\t\"a\",\n]",
    );
    repo.write(".gitignore", "\u{feff}b/\r\n");
    assert_eq!(
        items(&repo.report("")["findings"])
            .map(|finding| text(&finding["path"]))
            .collect::<Vec<_>>(),
        ["c/main.tf"]
    );
}

#[test]
fn powershell_may_write_plans_states_and_schemas() {
    let repo = Repo::new(&format!("-- main.tf --\n{NAMESPACE}"));
    for (command, json) in [
        (
            "verify it.json",
            r#"{"format_version": "1.2", "resource_changes": []}"#,
        ),
        (
            "check --state .=it.json",
            r#"{"version": 4, "serial": 1, "lineage": "é"}"#,
        ),
        ("check --schema it.json", r#"{"provider_schemas": {}}"#),
    ] {
        let runs = [
            json.into(),
            utf16(&format!("{json}\r\n")),
            format!("\u{feff}{json}\r\n").into_bytes(),
        ]
        .map(|bytes| {
            repo.write("it.json", bytes);
            let output = repo.regraft(command);
            assert_eq!(output.status, 0, "{command}: {}", output.stderr);

            output.stdout
        });
        assert!(runs.iter().all(|stdout| *stdout == runs[0]));
    }
}
