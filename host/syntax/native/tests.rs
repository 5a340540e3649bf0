//! One example of each quirk. The lab compares thousands of generated layouts with the engines.

use super::*;

fn value(source: &str) -> Result<Expr, SyntaxError> {
    parse_body(&format!("a = {source}\n")).map(|mut body| body.attributes.remove(0).value)
}

#[track_caller]
fn assert_read_as(pairs: &[(&str, &str)]) {
    for (source, plain) in pairs {
        assert_eq!(
            value(source).expect(source),
            value(plain).expect(plain),
            "{source}"
        );
    }
}

#[test]
fn a_line_break_means_nothing_in_brackets() {
    assert_read_as(&[
        ("(\n!\nb\n)", "!b"),
        ("[-\n1]", "[-1]"),
        ("[for\r\n x in y : x]", "[for x in y : x]"),
        (
            "{ for x in b ?\nc : d : x\n.y => x +\n1 }",
            "{ for x in b ? c : d : x.y => x + 1 }",
        ),
        (
            "\"%{ if b &&\nc }x%{ endif }\"",
            "\"%{if b && c}x%{endif}\"",
        ),
        ("( # a\rb\n1)", "1"),
    ]);
}

#[test]
fn a_line_break_ends_an_item() {
    assert_read_as(&[
        (
            "{\n(b) = can(1) ? 1 : null\n(c) = 2\n}",
            "{ (b) = can(1) ? 1 : null, (c) = 2 }",
        ),
        ("{\nb = f(1) # c\n-1 = 2\n}", "{ b = f(1), -1 = 2 }"),
        ("{\nb = c.*\n}", "{ b = c[*] }"),
    ]);
}

#[test]
fn a_heredoc_ends_and_is_indented_as_for_the_engines() {
    assert_read_as(&[
        ("<<E\nE\"\nE x\nE", r#""E\"\nE x\n""#),
        ("[<<E\nE\n, <<E\nx\n E \n]", r#"["", "x\n"]"#),
        ("<<-E\n    x\n \n  ${b} y\n  E", r#""  x\n \n${b} y\n""#),
        ("<<-E\n  x\n${b}\nE", r#""  x\n${b}\n""#),
        ("<<-E\r\n  x\r\n  E", r#""x\r\n""#),
    ]);
}

#[test]
fn escapes_and_strip_markers_hold_everywhere_in_a_template() {
    assert_read_as(&[(r#""x ${~ b ~} y""#, r#""x${b}y""#)]);
    let printed = crate::syntax::print::flat(&value(r#""%{if b}\u0041$${%{endif}""#).unwrap());
    assert!(printed.contains(r#"b ? "A$${" : """#), "{printed}");
}

#[test]
fn a_number_is_never_rounded() {
    assert_read_as(&[
        ("18446744073709551617", "tonumber(\"18446744073709551617\")"),
        ("1e999-1", "tonumber(\"1e999\") - 1"),
        ("b.01", "b[1]"),
    ]);
}

#[test]
fn an_index_after_an_inner_splat_applies_to_each_element() {
    assert_read_as(&[(
        "b[*].c.*.d[0]",
        "[for regraft_element in b[*].c : regraft_element.*.d[0]]",
    )]);
}

#[test]
fn a_repeated_key_is_read_and_the_last_one_counts() {
    let object =
        value("{\n  k = 1\n  \"x=y\" = 2\n  k = 3\n  \"x=y\" = 4\n  k = 5\n Z = 6\n}").unwrap();
    assert_eq!(
        ["k", "x=y", "Z"].map(|key| object.field(key).unwrap().as_integer()),
        [5, 4, 6].map(Some)
    );
    assert!(value("{\n(\nb\n) = 1\n(\nb\n) = 2\n}").is_ok());
}

#[test]
fn what_the_engines_refuse_is_an_error() {
    for source in [
        "f(1)\n+ 1",
        "f(1) ?\n1 : 2",
        "{ b = [1]\n[0] }",
        "b.\nc",
        "b[\n*]",
        "b.0.1",
        "b.*.c.*.d",
        "{for=1}",
        "\"x\ny\"",
        "\"%{if b}\\q%{endif}\"",
        "<<E\nx\nE,",
        "<<E\n%{if b}\nE\n%{endif}\nE",
        "1 /* x",
    ] {
        assert!(
            value(source).is_err_and(|error| !error.is_limit),
            "{source}"
        );
    }
}

#[test]
fn spans_count_the_byte_order_mark() {
    let text = "\u{feff}resource a \"b\" { c = (d.e) }";
    let block = &parse_body(text).unwrap().blocks[0];
    assert_eq!(&text[block.labels[0].span.range()], "a");
    assert_eq!(&text[block.labels[1].span.range()], "b");
    assert_eq!(&text[block.body.attributes[0].span.range()], "c = (d.e)");
}
