use super::*;

fn path(text: &str) -> Vec<Step> {
    text.split('.')
        .map(|step| {
            step.parse()
                .map_or_else(|_| Step::Key(step.to_owned()), Step::Index)
        })
        .collect()
}

/// Each edit is a verb, a path and perhaps a value.
fn edited(text: &str, edits: &[&str]) -> Result<String, String> {
    let read = |line: &&str| {
        let [verb, at, value] =
            [0, 1, 2].map(|part| line.splitn(3, ' ').nth(part).unwrap_or_default());
        let change = match verb {
            "set" => Change::Set(value.to_owned()),
            "append" => Change::Append(value.to_owned()),
            "prepend" => Change::Prepend(value.to_owned()),
            "move" => Change::MoveTo(path(value)),
            "unwrap" => Change::Unwrap,
            _ => Change::Remove,
        };
        Edit {
            path: path(at),
            change,
        }
    };
    edit(text, &edits.iter().map(read).collect::<Vec<_>>())
}

#[track_caller]
fn check(text: &str, edits: &[&str], expected: &str) {
    assert_eq!(edited(text, edits).as_deref(), Ok(expected));
}

#[test]
fn spans_are_bytes_and_aliases_point_at_anchors() {
    let text = "é: &x [1, 2]\r\nb: *x\r\n---\r\nc: 'd' # it's the end\r\n---\r\ne:\r\n\r\n";
    let documents = parse(text).unwrap();
    let source = |node: &Node| &text[node.span.range()];
    assert_eq!(source(&documents[0][2]), "&x [1, 2]");
    assert_eq!(documents[0][6].kind, Kind::Alias(2));
    assert_eq!(source(&documents[1][0]), "c: 'd'");
    assert_eq!(source(&documents[2][0]), "e:");
}

#[test]
fn bombs_loops_deep_nests_and_templates_are_refused() {
    let levels = (1..12).map(|level| {
        format!(
            "k{level}: &a{level} [{}]\n",
            format!("*a{}, ", level - 1).repeat(9)
        )
    });
    let bomb = format!("k0: &a0 x\n{}", levels.collect::<String>());
    assert!(parse(&bomb).unwrap_err().contains("aliases stand for more"));
    assert!(parse("a: &a [*a]\n").unwrap_err().contains("holds itself"));
    assert!(parse(&"- ".repeat(300)).unwrap_err().contains("nested"));
    assert!(
        parse("name: {{ .Values.name }}\n")
            .unwrap_err()
            .contains("template")
    );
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
    let expected = "s:\n  k: v\n  p:\n    - n1: 1\n      # about\n      q: # here\n        - |\n          text\n           \n\n          more";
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
    assert!(
        edited("a: [1, 2]\n", &["unwrap a"])
            .unwrap_err()
            .contains("`a`")
    );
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
    assert!(edited("a: 1\n\u{feff}b: 2\n", &["remove a"]).is_err());
    assert!(
        edited("a:\n\rb:\n  c: 1\n", &["set d 2"])
            .unwrap_err()
            .contains("CR alone")
    );
}

/// `edit` compares its result with the data, so this shows that it seldom has to refuse.
#[test]
fn random_edits_of_a_varied_document_all_succeed() {
    let text = "# top\na:\n  b: [1, {c: 2}] # flow\n  d:\n  - e: 'x'\n    f: |\n      text\n  -\n    g:\n  # between\n  h: &h\n    i: 1\nj: *h\nk:\n    - - 1\n      - 2\n";
    let places = [
        "a", "a.b", "a.b.1", "a.b.1.c", "a.d", "a.d.0", "a.d.0.e", "a.d.0.f", "a.d.1.g", "a.h.i",
        "j.i", "k.0", "k.0.1", "new.key",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..2000 {
        let mut one = || {
            let at = places[random.usize(..places.len())];
            let value = ["x", "[p, q]", "{m: {o: [{r: 1}]}}", "\"a\\nb\\n\""][random.usize(..4)];
            [
                format!("set {at} {value}"),
                format!("append {at} {value}"),
                format!("remove {at}"),
                format!("move {at} to.here"),
            ][random.usize(..4)]
            .clone()
        };
        let edits = [one(), one(), one()];
        let result = edited(text, &edits.each_ref().map(String::as_str));
        assert!(
            result
                .as_ref()
                .err()
                .is_none_or(|error| error.contains("usual shape")),
            "{edits:?}: {result:?}"
        );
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
    check(
        "{\n\t\"a\": [ 1.50, \"\\u00e9\" ],\n\t\"b\": {\n\t\t\"old\": [true]\n\t},\n\t\"c\": null\n}\n",
        &edits,
        "{\n\t\"a\": [ 1.50, \"\\u00e9\" ],\n\t\"b\": {\n\t\t\"mode\": \"Pipeline\",\n\t\t\"steps\": [\n\t\t\t{\n\t\t\t\t\"n\": 1,\
         \n\t\t\t\t\"on\": \"word\",\n\t\t\t\t\"new\": [\n\t\t\t\t\ttrue\n\t\t\t\t]\n\t\t\t}\n\t\t]\n\t}\n}\n",
    );
    check(
        r#"{"b":{"old":"1"},"c":2}"#,
        &edits,
        r#"{"b":{"mode":"Pipeline","steps":[{"n":1,"on":"word","new":"1"}]}}"#,
    );
}
