//! `set-argument` gives an argument a value, and makes what is missing on the way to it.

use super::{NO_EDITS, assert_answer, assert_edits};

/// Returns the call that sets an argument of the server.
fn set(path: &str, value: &str) -> String {
    format!("set-argument|acme_server.web|{path}|{value}")
}

/// Returns the files of a server with this text between its braces.
fn server(body: &str) -> String {
    format!("-- main.tf --\n# Größe\nresource \"acme_server\" \"web\" {{{body}}}\n")
}

#[test]
fn a_value_is_replaced_and_its_comment_stays() {
    for value in ["2", "10", "[1]", "max(1, var.size)", "\"${1}x\""] {
        let files = server(&format!("\n  size = «1→{value}» # small\n"));
        assert_edits(&set("size", value), &files);
    }
    assert_answer(&set("size", "1"), &server("\n  size = 1\n"), NO_EDITS);
}

#[test]
fn a_new_argument_goes_below_the_others() {
    let body = "\n  name = \"a\" # short\n«→  size = 2\n»\n  disk {}\n";
    assert_edits(&set("size", "2"), &server(body));
}

#[test]
fn a_block_on_one_line_is_spread_when_it_must_be() {
    let call = set("size", "2");
    assert_edits(&call, &server(" size = «1→2» "));
    assert_edits(&call, &server("«→\n  size = 2\n»"));
    assert_edits(&call, &server("« name = 1 →\n  name = 1\n  size = 2\n»"));
}

#[test]
fn a_nested_argument_is_set_in_each_block() {
    let body = r#"
  disk {
    size = «1→2»
  }

  disk {«→
    size = 2
  »}

  dynamic "disk" {
    for_each = [1]
    content {
      kind = disk.value
«→      size = 2
»    }
  }
"#;
    assert_edits(&set("disk.size", "2"), &server(body));
}

#[test]
fn a_nested_argument_is_set_in_each_object() {
    let body = "\n  disk = [{ size = «1→2» }, { kind = 1«→, size = 2» }]\n";
    assert_edits(&set("disk.size", "2"), &server(body));
}

#[test]
fn missing_blocks_are_made() {
    let body = "\n  name = 1\n«→\n  disk {\n    backup {\n      days = 7\n    }\n  }\n»";
    assert_edits(&set("disk.backup.days", "7"), &server(body));
}

#[test]
fn a_value_of_several_lines_is_set_once() {
    let body = "\n  name = 1\n«→  tags = {\n    a = 1\n  }\n»";
    assert_edits(&set("tags", "{\n  a = 1\n}"), &server(body));
}

#[test]
fn a_value_must_be_one_expression() {
    let refusal = "Syntax: The new value is not one HCL expression.";
    for value in ["1 2", "1, 2", "1\ncount = 0", "1\n}\nlocals {", ""] {
        assert_answer(&set("size", value), &server(" size = 1 "), refusal);
    }
}

#[test]
fn a_path_that_does_not_fit_is_refused() {
    let files = server("\n  disk {}\n  network = var.network\n");
    for (path, refusal) in [
        ("disk", "Misfit: `disk` is a block."),
        ("network.id", "Opaque: `network` is not written out."),
        ("a = 1 #", "Syntax: `a = 1 #` is not an argument's name."),
        ("", "Syntax: `` is not an argument's name."),
    ] {
        assert_answer(&set(path, "2"), &files, refusal);
    }
}

#[test]
fn an_override_is_left_alone_unless_it_would_undo_the_change() {
    let overriding = "-- override.tf --\nresource \"acme_server\" \"web\" { name = 1 }\n";
    assert_edits(&set("size", "2"), &(server(" size = «1→2» ") + overriding));

    let files = server(" size = 2 ") + overriding;
    assert_answer(&set("size", "2"), &files, NO_EDITS);

    let refusal = "Misfit: The override file override.tf sets it too.";
    assert_answer(&set("name", "2"), &files, refusal);
}

#[test]
fn json_is_never_edited() {
    let files = "-- main.tf.json --\n{\"resource\": {\"acme_server\": {\"web\": {}}}}\n";
    let refusal = "Misfit: main.tf.json is JSON, which regraft does not edit.";
    assert_answer(&set("size", "2"), files, refusal);
}

#[test]
fn a_value_and_a_path_are_bounded() {
    let files = server("");
    assert_answer(
        &set("size", "repeat:5000000:1"),
        &files,
        "Syntax: The text is not read, since it is larger than 4 MiB.",
    );
    assert_answer(
        &set("repeat:100:a.", "1"),
        &files,
        "Syntax: The text is not read, since an edit's path has more than 100 steps.",
    );
}
