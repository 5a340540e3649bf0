//! Tests secret masking. In most inputs, `«` and `»` enclose the text that must be masked.

use super::*;
use crate::syntax::{parse_body, parse_json};

/// Finds the secrets of one file, whose format is inferred from its extension.
fn secrets(path: &str, text: &str) -> Secrets {
    let (format, body) = match path.split_once('.').unwrap().1 {
        "tfvars.json" => (FileFormat::Values, None),
        "tfvars" => (FileFormat::Values, parse_body(text).ok()),
        "tf.json" => (FileFormat::Code, parse_json(text).ok()),
        "yaml" => (FileFormat::Manifest, None),
        _ => (FileFormat::Code, parse_body(text).ok()),
    };
    let file = ScannedFile {
        path,
        text,
        format,
        scope: ".",
        body: body.as_ref(),
    };
    Secrets::find(&[file], &[], ["vault.data", "chart.set.value"])
}

/// Returns a file as it shows in the context lines of a masked diff.
fn shown(path: &str, text: &str) -> String {
    let count = text.lines().count();
    let mut diff = format!("@@ -1,{count} +1,{count} @@\n");
    for line in text.split_inclusive('\n') {
        diff += &format!(" {line}");
    }

    let masked = secrets(path, text).mask_diff(&diff, &[path.to_owned()]);

    let context_lines = masked.split_inclusive('\n').skip(1);
    context_lines.map(|line| &line[1..]).collect()
}

/// Asserts that exactly the parts between `«` and `»` are masked.
fn check(path: &str, marked: &str) {
    let expected: Vec<_> = marked.split(['«', '»']).step_by(2).collect();
    assert_eq!(
        shown(path, &marked.replace(['«', '»'], "")),
        expected.join(MASK)
    );
}

#[test]
fn every_literal_in_tfvars() {
    check(
        "a.tfvars",
        "\u{feff}a = \"«x»\"\r\nb = { key = [«12», \"«é\\\"y»\"] }\r\nc = <<-E\r\n  \
         «one two»\r\n  «3»\r\n  E\r\n",
    );
}

#[test]
fn the_default_of_a_sensitive_variable_only() {
    check(
        "a.tf",
        "variable a {\n sensitive = true\n default = \"«pw»\"\n}\nvariable b {\n \
         default = \"open\"\n}\n",
    );
}

#[test]
fn listed_arguments_in_blocks_templates_and_calls() {
    check(
        "a.tf",
        "resource vault a {\n name = \"n\"\n \
         data = { k = upper(\"«v»\"), u = \"«u:p@»${a.b[0].c}«/db»\" }\n}\n",
    );
    check(
        "a.tf",
        "resource chart a {\n set {\n name = \"n\"\n value = \"«v»\"\n }\n}\n",
    );
    check(
        "a.tf",
        "resource chart a {\n dynamic set {\n for_each = [{ n = \"n\", v = \"«v»\" }]\n \
         content { value = \"«w»${set.value.v}\" }\n }\n}\n",
    );
    check(
        "a.tf",
        "resource vault a {\n data = <<-E\n  «p=»${var.a}\n  «q»\n  E\n}\n",
    );
}

#[test]
fn the_data_of_a_secret_manifest() {
    check(
        "a.tf",
        "resource x a {\n m = { kind = \"Secret\", data = { k = \"«v»\" }, name = \"n\" }\n}\n",
    );
    check(
        "a.tf",
        "resource x a {\n y = \"«kind: Secret\\ndata: {k: v}»\"\n}\n",
    );
    check(
        "a.tf",
        "resource x a {\n y = <<E\nkind: Secret\ndata:\n  k: «v»\nE\n}\n",
    );
    check(
        "a.yaml",
        "kind: Secret\nstringData:\n  a: «b»\n  c: «|»\n    «d»\n    «e»\n---\nkind: ConfigMap\n\
         data:\n  f: g\n",
    );
    check(
        "a.yaml",
        "kind: «Secret»\ndata:\n«{{- if .a }}»\n  k: «v»\n",
    );
}

#[test]
fn a_changed_line_hides_what_the_old_one_hid() {
    let secrets = secrets("a.tf", "resource vault a {\n data = \"p@${old.a}\"\n}\n");
    let diff = "--- a/a.tf\n@@ -2 +2 @@\n- data = \"p@${old.a}\"\n+ data = \"p@${new.a}\"\n";
    assert_eq!(
        secrets.mask_diff(diff, &["a.tf".into()]),
        diff.replace("p@", MASK)
    );
}

#[test]
fn other_text_is_masked_by_value() {
    let text = "a = \"hunter2\"\nb = \"long-secret\"\nc = \"secret-tail\"\nd = \"prod\"\n\
         e = \"no\"\nf = \"x\\\"yz!\"\n";
    let masked = secrets("prod/a.tfvars", text)
        .mask("hunter2, hunter22, along-secret-tail, prod, no, x\"yz!, x\\\"yz!");
    assert_eq!(masked, "***, hunter22, a***, prod, no, ***, ***");
}

#[test]
fn json_and_broken_files_still_give_their_values() {
    for (path, text) in [
        ("a.tfvars.json", r#"{"a": {"b": ["hunter2"]}}"#),
        ("a.tfvars.json", r#"{"a": "hunter2""#),
        ("a.tfvars", "a = [\"hunter2\", \n"),
        (
            "a.tf.json",
            r#"{"variable": {"a": {"sensitive": true, "default": "hunter2"}}}"#,
        ),
    ] {
        assert_eq!(secrets(path, text).mask("is hunter2"), "is ***", "{text}");
    }
}

#[test]
fn no_text_of_a_masked_report_has_the_value() {
    let mut report = crate::report::sample::report(1);
    let secrets = secrets("a.tfvars", "a = \"acme_box\"");
    report.findings[0].fix.reason = Some("acme_box".into());
    report.patches[0].notes.push("acme_box".into());
    assert!(
        !serde_json::to_string(&report.masked(&secrets))
            .unwrap()
            .contains("acme_box")
    );
}

#[test]
fn only_the_part_of_a_local_that_a_secret_reads() {
    check(
        "a.tf",
        r#"
        locals {
          db    = { host = "h", login = { word = "«w»" } }
          both  = merge(local.db, { port = "p" })
          users = { ann = { mail = "m", pin = «1» } }
          pins  = [for name, user in local.users : user.pin]
          mode  = "test"
        }
        variable "fallback" { default = "«f»" }
        resource vault a {
          data = {
            a = local.mode == "x" ? local.both.login.word : var.fallback
            b = local.pins[0]
            c = file("path")
          }
        }
        resource vault b {
          for_each = { one = { id = "i", text = "«t»" } }
          data     = lookup(each.value, "text", "«d»")
        }
"#,
    );
}

#[test]
fn a_path_goes_on_into_a_list_of_objects() {
    check(
        "a.tf",
        "resource chart a {\n set = [{ name = \"n\", value = \"«v»\" }]\n}\n",
    );
}

#[test]
fn cycles_and_wide_fans_end() {
    check(
        "a.tf",
        "locals {\n a = [local.a.x, local.a.y, \"«v»\"]\n}\nresource vault a {\n \
         data = local.a.z\n}\n",
    );

    let mut nested = "[\"«v»\"]".to_owned();
    for _ in 0..20 {
        nested = format!("[for x in {nested} : [x, x, x]]");
    }
    check(
        "a.tf",
        &format!("resource vault a {{\n data = {nested}\n}}\n"),
    );
}

#[test]
fn a_name_that_says_so_in_any_language() {
    check(
        "a.tf",
        "module a {\n db_password = local.p\n secret_name = \"n\"\n}\nlocals {\n p = \"«v»\"\n}\n",
    );
    check(
        "a.tf",
        "resource x a {\n env {\n name = \"API_TOKEN\"\n value = \"«v»\"\n }\n \
         mount_token = true\n}\n",
    );
    check(
        "a.tf",
        "resource x a {\n a = sensitive(\"«v»\")\n b = \"pg://me:«v»@db/x\"\n \
         # password = \"«v»\"\n}\n",
    );
    check(
        "a.tf",
        "resource x a {\n s = <<E\nexport DB_PASSWORD=«v» TOKEN=${a.b} A=b\nE\n}\n",
    );
    check(
        "a.yaml",
        "auth:\n  rootPassword: «v»\n  user: u\nenv:\n- name: TOKEN\n  value: «v»\n",
    );
}

#[test]
fn code_that_does_not_parse_shows_no_text() {
    check(
        "a.tf",
        "resource \"x\" \"a\" {\n pin = \"«1234»\n size = 3\n",
    );
}

#[test]
fn an_excerpt_keeps_its_mark_on_the_same_code() {
    let line = r#"resource vault a { data = ["long-value", old.a, "é"] }"#;
    let secrets = secrets("a.tf", &format!("\u{feff}{line}\r\n"));
    let at = line.find("old.a").unwrap();

    let masked = secrets.mask_line("a.tf", line, at..at + 5);

    assert_eq!(
        masked.text,
        r#"resource vault a { data = ["***", old.a, "***"] }"#
    );
    assert_eq!(&masked.text[masked.marked], "old.a");
}

#[test]
fn the_name_of_a_key_is_no_secret() {
    check(
        "a.yaml",
        "- fromConnectionSecretKey: attribute.word\n- token: «password»\n",
    );
    assert_eq!(
        secrets("a.yaml", "token: password\n").mask("a password"),
        "a password"
    );
}

#[test]
fn an_address_that_holds_a_value_stays_whole() {
    let secrets = secrets(
        "a.tf",
        "resource vault ci-read-only-key {\n data = \"read-only\"\n}\n",
    );
    assert_eq!(
        secrets.mask("vault.ci-read-only-key is a-read-only"),
        "vault.ci-read-only-key is a-***"
    );
}

#[test]
fn a_short_word_is_masked_only_as_a_value() {
    let secrets = secrets("a.tfvars", "a = \"write\"\n");
    assert_eq!(
        secrets.mask("it must write `write`, a = write ."),
        "it must write `***`, a = *** ."
    );
}

#[test]
fn short_names_count_only_as_words() {
    check(
        "a.tf",
        "locals {\n db_pass = \"«a»\"\n adminPwd = \"«b»\"\n pw = \"«c»\"\n bypass = \"open\"\n}\n",
    );
    check(
        "a.tf",
        "locals {\n h = { Authorization = \"«Token abc»\" }\n s = \"PWD=/srv proxy_pass=app\"\n}\n",
    );
}

#[test]
fn words_after_a_flag_or_a_scheme() {
    check(
        "a.tf",
        "locals {\n a = \"login --password «pw» --user me\"\n \
         b = [\"--api-key\", \"«k»\", \"x\"]\n}\n",
    );
    check(
        "a.tf",
        "locals {\n a = \"Bearer «ey1234567»\"\n b = \"Basic monitoring --password-stdin x\"\n}\n",
    );
    check(
        "a.tf",
        "locals {\n a = \"login --password ${var.p} --token --debug\"\n}\n",
    );
}

#[test]
fn pairs_with_a_key_or_a_computed_name() {
    check(
        "a.tf",
        "resource x a {\n set {\n name = \"${var.c}.password\"\n value = \"«v»\"\n }\n}\n",
    );
    check(
        "a.tf",
        "resource x a {\n key = \"API_TOKEN\"\n value = \"«v»\"\n}\n",
    );
    check(
        "a.yaml",
        "env:\n- name: API_KEY\n  value: «v»\n- name: MODE\n  value: fast\n",
    );
}

#[test]
fn the_default_of_an_optional_attribute() {
    check(
        "a.tf",
        "variable a {\n \
         type = list(object({ n = optional(string, \"open\"), v = optional(string, \"«v»\") }))\n\
         }\n\
         resource vault a {\n data = var.a[0].v\n}\n",
    );
}

#[test]
fn what_a_transform_writes_to_a_secret_field() {
    check(
        "a.yaml",
        "- toFieldPath: spec.password\n  transforms:\n  - type: map\n    map:\n      dev: «v»\n",
    );
    check(
        "a.yaml",
        "- toFieldPath: spec.size\n  transforms:\n  - type: map\n    map:\n      dev: small\n\
         # token\n",
    );
}

#[test]
fn secrets_that_their_form_gives_away() {
    check(
        "a.tf",
        "locals {\n \
         a = \"«-----BEGIN RSA PRIVATE KEY-----\\nabc\\n-----END RSA PRIVATE KEY-----»\"\n}\n",
    );
    check(
        "a.yaml",
        "tls: «|»\n  «-----BEGIN PRIVATE KEY-----»\n  «abc»\nsize: 1\n",
    );
    check(
        "a.tf",
        "locals {\n a = \"root:«pw»@tcp(db:3306)/app\"\n \
         b = \"https://hooks.slack.com/services/«T0/B0/x»\"\n}\n",
    );
    check(
        "a.tf",
        "locals {\n a = \"mysql -u me -p«pw» shop\"\n b = \"cp /etc/mysql/a -pr b\"\n \
         c = [\"--requirepass\", \"«pw»\"]\n}\n",
    );
}

#[test]
fn comments_at_a_secret_argument() {
    check(
        "a.tf",
        "resource vault a {\n # data = «\"old\"»\n data = var.a # «was pw»\n # size = 2\n \
         size = 1 # open\n}\n",
    );
}

#[test]
fn a_value_whose_name_is_in_another_item() {
    let mut code = "resource x a {\n".to_owned();
    for (name, value) in [
        ("env[0].name", "DB_PASSWORD"),
        ("env[0].value", "«v»"),
        ("env[1].value", "open"),
        ("secret.data.a", "«w»"),
    ] {
        code += &format!(" set {{\n name = \"{name}\"\n value = \"{value}\"\n }}\n");
    }
    code += "}\n";

    check("a.tf", &code);
}
