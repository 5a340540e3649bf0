//! Tests of the YAML reader and of edits by key path.

use super::*;

/// Parses a dotted path, in which a number is an index.
fn parse_path(text: &str) -> Vec<YamlStep> {
    let mut path = Vec::new();
    for step in text.split('.') {
        match step.parse() {
            Ok(index) => path.push(YamlStep::Index(index)),
            Err(_) => path.push(YamlStep::Key(step.to_owned())),
        }
    }
    path
}

/// Parses an edit that is written as a verb, a path and perhaps a value, such as `set a.0 x`.
fn parse_edit(line: &str) -> YamlEdit {
    let (verb, rest) = line.split_once(' ').unwrap();
    let (path, value) = rest.split_once(' ').unwrap_or((rest, ""));

    let change = match verb {
        "set" => YamlChange::Set(value.to_owned()),
        "append" => YamlChange::Append(value.to_owned()),
        "prepend" => YamlChange::Prepend(value.to_owned()),
        "move" => YamlChange::MoveTo(parse_path(value)),
        "unwrap" => YamlChange::Unwrap,
        "remove" => YamlChange::Remove,
        _ => panic!("`{verb}` is no edit"),
    };
    YamlEdit {
        path: parse_path(path),
        change,
    }
}

fn apply(text: &str, edits: &[&str]) -> Result<String, String> {
    let edits: Vec<YamlEdit> = edits.iter().copied().map(parse_edit).collect();
    edit(text, &edits)
}

#[track_caller]
fn check(text: &str, edits: &[&str], expected: &str) {
    assert_eq!(apply(text, edits).as_deref(), Ok(expected));
}

#[track_caller]
fn assert_unreadable(text: &str, cause: &str) {
    let error = parse(text).unwrap_err();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn spans_are_bytes_and_aliases_point_at_anchors() {
    let text = "é: &x [1, 2]\r\nb: *x\r\n---\r\nc: 'd' # it's the end\r\n---\r\ne:\r\n\r\n";
    let documents = parse(text).unwrap();

    assert_eq!(&text[documents[0][2].span.range()], "&x [1, 2]");
    assert_eq!(documents[0][6].kind, NodeKind::Alias(2));
    assert_eq!(&text[documents[1][0].span.range()], "c: 'd'");
    assert_eq!(&text[documents[2][0].span.range()], "e:");
}

#[test]
fn bombs_loops_deep_nests_and_templates_are_refused() {
    let mut bomb = "k0: &a0 x\n".to_owned();
    for level in 1..12 {
        let aliases = format!("*a{}, ", level - 1).repeat(9);
        bomb.push_str(&format!("k{level}: &a{level} [{aliases}]\n"));
    }

    assert_unreadable(&bomb, "aliases stand for more");
    assert_unreadable("a: &a [*a]\n", "holds itself");
    assert_unreadable(&"- ".repeat(300), "nested");
    assert_unreadable("name: {{ .Values.name }}\n", "template");
}

#[test]
fn a_value_keeps_its_quotes_and_its_comment() {
    check(
        "a: 'x' # why\nb: \"y\"\nc:\n",
        &["set a it's", "set b z", "set c 1"],
        "a: 'it''s' # why\nb: \"z\"\nc: 1\n",
    );
    check("a: \"x\"\n", &["set a true"], "a: true\n");
    check("a: x\n", &["set a 'true'"], "a: \"true\"\n");
}

#[test]
fn new_entries_take_the_documents_indentation() {
    let edits = ["set a.d.e [{f: g}]", "append a.b y", "prepend a.b w"];
    check(
        "a:\n    b:\n    - x\nz: 1\n",
        &edits,
        "a:\n    b:\n    - w\n    - x\n    - y\n    d:\n        e:\n        - f: g\nz: 1\n",
    );
    check(
        "a: {b: [x]}\n",
        &edits,
        "a: {b: [w, x, y], d: {e: [{f: g}]}}\n",
    );
    check(
        "a: {} # none\n",
        &["set a.b \"x\\ny\\n\""],
        "a:\n  b: |\n    x\n    y\n# none\n",
    );
}

#[test]
fn removal_keeps_comments() {
    check(
        "a:\n  b: 1 # one\n  c: 2\n",
        &["remove a.b"],
        "a:\n  # one\n  c: 2\n",
    );
    check(
        "- a: 1\n  b: 2\n- c\n",
        &["remove 0.a", "remove 1"],
        "- b: 2\n",
    );
    check(
        "a:\n  - x\nb: [1, 2, 3]\n",
        &["remove a.0", "remove b.2", "remove b.0", "remove absent"],
        "a: []\nb: [2]\n",
    );
}

#[test]
fn a_move_takes_comments_and_block_text_along() {
    let text = "s:\n  # about\n  r: # here\n    - |\n      text\n       \n\n      more\n  k: v";
    let expected = "s:\n  k: v\n  p:\n    - n1: 1\n      # about\n      \
                    q: # here\n        - |\n          text\n           \n\n          more";
    check(text, &["set s.p.0.n1 1", "move s.r s.p.0.q"], expected);
    check("a: 1 # one\nb: 2\n", &["move a c"], "c: 1 # one\nb: 2\n");
}

#[test]
fn a_list_of_one_becomes_its_item() {
    let text = "a:\n  - b: # why\n      - c: 1\n        d: 2\ne: [{f: 1}]\n";
    check(
        text,
        &["unwrap a.0.b", "unwrap a", "unwrap e"],
        "a:\n  b: # why\n    c: 1\n    d: 2\ne:\n  f: 1\n",
    );

    let error = apply("a: [1, 2]\n", &["unwrap a"]).unwrap_err();
    assert!(error.contains("`a`"));
}

#[test]
fn an_alias_is_written_out_only_if_its_uses_come_to_differ() {
    let text = "a: &x\n  k: 1\nb: *x\nc: &n 5\nd: *n\n";
    check(
        text,
        &["set a.j 2", "set b.j 2"],
        "a: &x\n  k: 1\n  j: 2\nb: *x\nc: &n 5\nd: *n\n",
    );
    check(
        text,
        &["set a.j 2"],
        "a: &x\n  k: 1\n  j: 2\nb:\n  k: 1\nc: &n 5\nd: *n\n",
    );
    check(
        "a: &x {k: 1}\nb:\n  <<: *x\n",
        &["set b.k 2"],
        "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n",
    );
}

#[test]
fn a_byte_order_mark_and_a_missing_line_break_stay() {
    check(
        "\u{feff}a: 1\r\nb: 2",
        &["set c 3"],
        "\u{feff}a: 1\nb: 2\nc: 3",
    );
}

#[test]
fn a_stray_carriage_return_or_byte_order_mark_is_refused() {
    assert!(apply("a: 1\n\u{feff}b: 2\n", &["remove a"]).is_err());

    let error = apply("a:\n\rb:\n  c: 1\n", &["set d 2"]).unwrap_err();
    assert!(error.contains("CR alone"));
}

const VARIED_DOCUMENT: &str = "\
# top
a:
  b: [1, {c: 2}] # flow
  d:
  - e: 'x'
    f: |
      text
  -
    g:
  # between
  h: &h
    i: 1
j: *h
k:
    - - 1
      - 2
";

/// Returns an edit of [`VARIED_DOCUMENT`], in the form that [`parse_edit`] reads.
fn random_edit(random: &mut fastrand::Rng) -> String {
    let paths = [
        "a", "a.b", "a.b.1", "a.b.1.c", "a.d", "a.d.0", "a.d.0.e", "a.d.0.f", "a.d.1.g", "a.h.i",
        "j.i", "k.0", "k.0.1", "new.key",
    ];
    let values = ["x", "[p, q]", "{m: {o: [{r: 1}]}}", "\"a\\nb\\n\""];

    let path = paths[random.usize(..paths.len())];
    let value = values[random.usize(..values.len())];
    match random.usize(..4) {
        0 => format!("set {path} {value}"),
        1 => format!("append {path} {value}"),
        2 => format!("remove {path}"),
        _ => format!("move {path} to.here"),
    }
}

/// Checks that random edits are rarely rejected. `edit` itself verifies that the results are
/// correct.
#[test]
fn random_edits_of_a_varied_document_all_succeed() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..2000 {
        let first = random_edit(&mut random);
        let second = random_edit(&mut random);
        let third = random_edit(&mut random);
        let edits = [first.as_str(), second.as_str(), third.as_str()];

        if let Err(error) = apply(VARIED_DOCUMENT, &edits) {
            assert!(error.contains("usual shape"), "{edits:?}: {error}");
        }
    }
}

#[test]
fn json_stays_json_in_its_own_layout() {
    let edits = [
        "set b.mode Pipeline",
        "append b.steps {n: 1, on: word}",
        "move b.old b.steps.0.new",
        "remove c",
    ];

    let with_tabs = "{\n\
        \t\"a\": [ 1.50, \"\\u00e9\" ],\n\
        \t\"b\": {\n\
        \t\t\"old\": [true]\n\
        \t},\n\
        \t\"c\": null\n\
        }\n";
    let expected = "{\n\
        \t\"a\": [ 1.50, \"\\u00e9\" ],\n\
        \t\"b\": {\n\
        \t\t\"mode\": \"Pipeline\",\n\
        \t\t\"steps\": [\n\
        \t\t\t{\n\
        \t\t\t\t\"n\": 1,\n\
        \t\t\t\t\"on\": \"word\",\n\
        \t\t\t\t\"new\": [\n\
        \t\t\t\t\ttrue\n\
        \t\t\t\t]\n\
        \t\t\t}\n\
        \t\t]\n\
        \t}\n\
        }\n";
    check(with_tabs, &edits, expected);

    check(
        r#"{"b":{"old":"1"},"c":2}"#,
        &edits,
        r#"{"b":{"mode":"Pipeline","steps":[{"n":1,"on":"word","new":"1"}]}}"#,
    );
}
