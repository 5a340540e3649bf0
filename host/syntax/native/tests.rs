//! Tests one example of each difference between hcl-edit and Terraform's parser.
//!
//! The lab also compares thousands of generated inputs against Terraform and OpenTofu.

use super::*;
use crate::syntax::print;

/// Parses `source` as the value of an argument.
fn parse_value(source: &str) -> Result<Expr, SyntaxError> {
    let mut body = parse_body(&format!("a = {source}\n"))?;
    Ok(body.attributes.remove(0).value)
}

/// Checks that `source` parses to the same tree as `plain`, which needs no mask.
#[track_caller]
fn assert_read_as(source: &str, plain: &str) {
    assert_eq!(
        parse_value(source).expect(source),
        parse_value(plain).expect(plain),
        "{source}"
    );
}

#[test]
fn a_line_break_means_nothing_in_brackets() {
    assert_read_as("(\n!\nb\n)", "!b");
    assert_read_as("[-\n1]", "[-1]");
    assert_read_as("[for\r\n x in y : x]", "[for x in y : x]");
    assert_read_as(
        "{ for x in b ?\nc : d : x\n.y => x +\n1 }",
        "{ for x in b ? c : d : x.y => x + 1 }",
    );
    assert_read_as(
        "\"%{ if b &&\nc }x%{ endif }\"",
        "\"%{if b && c}x%{endif}\"",
    );
    assert_read_as("( # a\rb\n1)", "1");
}

#[test]
fn a_line_break_ends_an_item() {
    assert_read_as(
        "{\n(b) = can(1) ? 1 : null\n(c) = 2\n}",
        "{ (b) = can(1) ? 1 : null, (c) = 2 }",
    );
    assert_read_as("{\nb = f(1) # c\n-1 = 2\n}", "{ b = f(1), -1 = 2 }");
    assert_read_as("{\nb = c.*\n}", "{ b = c[*] }");
}

#[test]
fn a_heredoc_ends_and_is_indented_as_for_the_engines() {
    assert_read_as("<<E\nE\"\nE x\nE", r#""E\"\nE x\n""#);
    assert_read_as("[<<E\nE\n, <<E\nx\n E \n]", r#"["", "x\n"]"#);
    assert_read_as("<<-E\n    x\n \n  ${b} y\n  E", r#""  x\n \n${b} y\n""#);
    assert_read_as("<<-E\n  x\n${b}\nE", r#""  x\n${b}\n""#);
    assert_read_as("<<-E\r\n  x\r\n  E", r#""x\r\n""#);
}

#[test]
fn escapes_and_strip_markers_hold_everywhere_in_a_template() {
    assert_read_as(r#""x ${~ b ~} y""#, r#""x${b}y""#);

    let printed = print::flat(&parse_value(r#""%{if b}\u0041$${%{endif}""#).unwrap());
    assert!(printed.contains(r#"b ? "A$${" : """#), "{printed}");
}

#[test]
fn a_number_is_never_rounded() {
    assert_read_as("18446744073709551617", "tonumber(\"18446744073709551617\")");
    assert_read_as("1e999-1", "tonumber(\"1e999\") - 1");
    assert_read_as("b.01", "b[1]");
}

#[test]
fn an_index_after_an_inner_splat_applies_to_each_element() {
    assert_read_as(
        "b[*].c.*.d[0]",
        "[for regraft_element in b[*].c : regraft_element.*.d[0]]",
    );
}

#[test]
fn a_repeated_key_is_read_and_the_last_one_counts() {
    let source = "{\n  k = 1\n  \"x=y\" = 2\n  k = 3\n  \"x=y\" = 4\n  k = 5\n Z = 6\n}";
    let object = parse_value(source).unwrap();

    assert_eq!(object.field("k").unwrap().as_integer(), Some(5));
    assert_eq!(object.field("x=y").unwrap().as_integer(), Some(4));
    assert_eq!(object.field("Z").unwrap().as_integer(), Some(6));
    assert!(parse_value("{\n(\nb\n) = 1\n(\nb\n) = 2\n}").is_ok());
}

#[test]
fn another_error_near_a_key_is_not_taken_for_a_repeated_key() {
    for text in [
        "a = { b = 1 c = 2 }\n",
        "a = { b = 1, ? = 2 }\n",
        "a = { b = 1,, c = 2 }\n",
        "a = { b = 1, b }\n",
        "a = { b = 1, b }\nc = 2\n",
        "a = { b = 1, c",
        "a = { b = 1,\n",
    ] {
        assert!(!parse_body(text).unwrap_err().is_limit, "{text}");
    }
}

/// Guards against a new hcl-edit release changing the error messages that identify these two
/// limits.
#[test]
fn the_limits_of_hcl_edit_are_no_syntax_errors() {
    let nested = parse_value(&"[".repeat(100)).unwrap_err();
    assert!(nested.is_limit);
    assert_eq!(nested.message, "it has more than 64 nested levels");

    let chained = parse_value(&["b"; 200].join(" + ")).unwrap_err();
    assert!(chained.is_limit);
    assert_eq!(
        chained.message,
        "it has more than 128 chained binary operators"
    );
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
        let error = parse_value(source).expect_err(source);
        assert!(!error.is_limit, "{source}");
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
