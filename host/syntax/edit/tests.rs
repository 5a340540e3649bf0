//! Tests each HCL edit on blocks, `dynamic` blocks, objects and lists.
//!
//! The fuzz target `hcl-path` runs the same edits on arbitrary code.

use super::*;

fn edit(path: &str, change: HclChange) -> HclEdit {
    let mut steps = Vec::new();
    for step in path.split('.') {
        steps.push(match step.parse() {
            Ok(index) => PathStep::Index(index),
            Err(_) => PathStep::Name(step.to_owned()),
        });
    }
    HclEdit {
        path: steps,
        change,
    }
}

/// Wraps `body` in a block `r`, applies the change, and returns the new body.
///
/// Also asserts that replaying the recorded splices produces the same text.
fn apply_edit(body: &str, path: &str, change: HclChange) -> Result<String, EditError> {
    let mut text = format!("r {{\n{body}\n}}");
    let result = edit_hcl(&text, &[edit(&format!("r.{path}"), change)])?;
    for splice in &result.splices {
        text.replace_range(splice.span.range(), &splice.text);
    }
    assert_eq!(text, result.text);
    Ok(text["r {\n".len()..text.len() - 1].trim_end().to_owned())
}

fn rename(name: &str) -> HclChange {
    HclChange::Rename(name.to_owned())
}

fn set(value: &str) -> HclChange {
    HclChange::Set(value.to_owned())
}

fn move_to(path: &str) -> HclChange {
    HclChange::MoveTo(PathStep::split(&format!("r.{path}")))
}

fn reshape(shape: NewShape) -> HclChange {
    let name = "a".to_owned();
    HclChange::Reshape { name, shape }
}

#[test]
fn a_path_goes_alike_through_every_form() {
    for body in [
        "  a {\n    OLD = 1\n  }\n  a { OLD = 2 }",
        "  dynamic \"a\" {\n    for_each = x\n    content {\n      OLD = a.value\n    }\n  }",
        "  a = { OLD = 1, b = { old = 2 } }",
        "  a = ({ \"OLD\" : 1 })",
        "  a = [{ OLD = 1 }, { b = 2 }, { OLD = 3 }]",
        "  a = c ? { OLD = 1 } : null",
        "  a = concat([{ OLD = 1 }], [for v in x : { OLD = v }])",
    ] {
        let result = apply_edit(&body.replace("OLD", "old"), "a.old", rename("new"));
        assert_eq!(result.unwrap(), body.replace("OLD", "new"));
    }
}

#[test]
fn a_value_that_is_not_written_out_is_not_followed() {
    for value in [
        "var.a",
        "merge({ old = 1 }, b)",
        "[{ old = 1 }, b]",
        "{ (k) = 1 }",
    ] {
        let error = apply_edit(&format!("  a = {value}"), "a.old", rename("new")).unwrap_err();
        assert_eq!(error.kind, EditErrorKind::Opaque, "{value}");
    }
}

#[test]
fn set_replaces_a_value_or_adds_it() {
    for (before, after) in [
        ("  a = { b = 0 }", "  a = { b = 1 }"),
        ("  a = { c = 0 }", "  a = { c = 0, b = 1 }"),
        ("  a = {}", "  a = {\n    b = 1\n  }"),
        (
            "  a = {\n    c = 0, # c\n  }",
            "  a = {\n    c = 0, # c\n    b = 1,\n  }",
        ),
        ("  a { c = 0 }", "  a {\n    c = 0\n    b = 1\n  }"),
        ("  c = 0", "  c = 0\n\n  a {\n    b = 1\n  }"),
        (
            "  a {\n    c = 0 /* x\n */\n  }",
            "  a {\n    c = 0 /* x\n */\n    b = 1\n  }",
        ),
    ] {
        assert_eq!(apply_edit(before, "a.b", set("1")).unwrap(), after);
    }
    let nested = apply_edit("  a = {}", "a.b.c", set("1")).unwrap();
    assert_eq!(nested, "  a = {\n    b = { c = 1 }\n  }");
}

#[test]
fn remove_takes_the_comma_and_leaves_the_comments() {
    for (before, path, after) in [
        ("  a = { b = 1, c = 2 }", "a.b", "  a = { c = 2 }"),
        ("  a = { b = 1, c = 2 }", "a.c", "  a = { b = 1 }"),
        (
            "  a = {\n    b = 1,\n    c = 2\n  }",
            "a.b",
            "  a = {\n    c = 2\n  }",
        ),
        ("  a = [b, c]", "a.1", "  a = [b]"),
        ("  a {\n    # why\n  }\n  c = 1", "a", "  # why\n  c = 1"),
        ("  a { b = 1 }\n  a { b = 2 }", "a.0", "  a { b = 2 }"),
    ] {
        assert_eq!(apply_edit(before, path, HclChange::Remove).unwrap(), after);
    }
}

#[test]
fn a_renamed_dynamic_block_keeps_its_iterator() {
    let block = |label: &str, iterator: &str| {
        let content = "    content {\n      b = a.key\n    }";
        format!("  dynamic \"{label}\" {{\n    for_each = x\n{iterator}{content}\n  }}")
    };
    let result = apply_edit(&block("a", ""), "a", rename("new")).unwrap();
    assert_eq!(result, block("new", "    iterator = a\n"));
}

#[test]
fn a_value_moves_with_its_comment() {
    let into_object = apply_edit(
        "  b = 1 # why\n  a = {\n    c = 2\n  }",
        "b",
        move_to("a.b"),
    );
    assert_eq!(
        into_object.unwrap(),
        "  a = {\n    c = 2\n    b = 1 # why\n  }"
    );

    let dynamic =
        "  dynamic \"a\" {\n    for_each = x\n    content {\n      b = a.value\n    }\n  }";
    let result = apply_edit(dynamic, "a.b", move_to("b")).unwrap();
    assert!(
        result.starts_with("  b = one([for a in x : a])\n"),
        "{result}"
    );

    for body in [
        "  a = [{ b = 1 }, { b = 2 }]",
        "  a = c ? { b = 1 } : null",
        "  a { b = 1 }\n  b = 2",
    ] {
        let error = apply_edit(body, "a.b", move_to("b")).unwrap_err();
        assert_eq!(error.kind, EditErrorKind::Misfit, "{body}");
    }
}

#[test]
fn blocks_become_a_list_and_a_list_becomes_blocks() {
    let blocks = "  a {\n    b = 1\n  }\n\n  # second\n  dynamic \"a\" {\n    for_each = x\n    \
                  content { b = [a.key, [for a in a.value : a.value]] }\n  }";
    let list = "  a = concat(\n    [\n      {\n        b = 1\n      },\n    ],\n    [\n      \
                # second\n      for a_key, a in x : { b = [a_key, [for a in a : a.value]] }\n    ],\n  )";
    assert_eq!(
        apply_edit(blocks, "a", reshape(NewShape::List)).unwrap(),
        list
    );

    let shape = NewShape::Blocks {
        item: "b".to_owned(),
        position: None,
    };
    let result = apply_edit("  a = [1, 2]", "a", reshape(shape)).unwrap();
    assert_eq!(result, "  a {\n    b = 1\n  }\n\n  a {\n    b = 2\n  }");
}

#[test]
fn an_edit_that_would_say_something_else_is_refused() {
    for (body, path, change) in [
        // The heredoc would not end, with the brace after its marker.
        ("  a = { b = 1 }", "a.b", set("<<E\n2\nE")),
        ("  a = [\n    # why\n    1,\n  ]", "a", set("[]")),
        // As the first key of an object, `for` starts a loop.
        ("  a {\n    for = 1\n  }", "a", reshape(NewShape::Object)),
    ] {
        let error = apply_edit(body, path, change).unwrap_err();
        assert_eq!(error.kind, EditErrorKind::Unverified, "{body}");
    }

    let two_arguments = apply_edit("  a = 1", "a", set("2\nb = 3")).unwrap_err();
    assert_eq!(two_arguments.kind, EditErrorKind::Syntax);
}

#[test]
fn new_lines_take_the_ending_and_the_indentation_of_the_text() {
    let result = edit_hcl("r {\r\n\tc = 0\r\n}\r\n", &[edit("r.a.b", set("1"))]).unwrap();
    assert_eq!(
        result.text,
        "r {\r\n\tc = 0\r\n\r\n\ta {\r\n\t\tb = 1\r\n\t}\r\n}\r\n"
    );
}

#[test]
fn a_new_value_may_read_the_iterator_of_its_block() {
    let body = "  dynamic \"a\" {\n    for_each = x\n    content {\n      b = VALUE\n    }\n  }";
    let result = apply_edit(&body.replace("VALUE", "1"), "a.b", set("a.value.b"));
    assert_eq!(result.unwrap(), body.replace("VALUE", "a.value.b"));
}

#[test]
fn a_key_is_not_renamed_to_what_an_inner_for_binds() {
    let value = "[for a_key, v in a.value : a.key]";
    let body = format!("  dynamic \"a\" {{\n    for_each = x\n    content {{ b = {value} }}\n  }}");
    let error = apply_edit(&body, "a", reshape(NewShape::List)).unwrap_err();
    assert_eq!(error.kind, EditErrorKind::Misfit);
}

#[test]
fn a_value_does_not_leave_a_block_that_is_surely_repeated() {
    let body = "  dynamic \"a\" {\n    for_each = [1, 2]\n    content { b = a.value }\n  }";
    let error = apply_edit(body, "a.b", move_to("b")).unwrap_err();
    assert_eq!(error.cause, "There is more than one `a`.");
}

#[test]
fn an_emptied_object_has_no_space_in_it() {
    let result = apply_edit("  a = { b = 1 }", "a.b", HclChange::Remove);
    assert_eq!(result.unwrap(), "  a = {}");
}
