use crate::tables::Table;

const HEAD: &str = "provider = \"acme/widget\"\n\n";

fn mistakes(entries: &str) -> Vec<String> {
    Table::parse(&format!("{HEAD}{entries}"))
        .err()
        .unwrap_or_default()
        .iter()
        .map(ToString::to_string)
        .collect()
}

#[test]
fn a_table_describes_only_the_rules_that_it_can_raise() {
    let text = format!(
        "{HEAD}[[ensure]]\non = \"widget_a\"\npath = \"size\"\nvalue = 1\nreason = \"Why.\"\n"
    );
    let description = Table::parse(&text).unwrap().describe();
    assert_eq!(
        description
            .rules
            .iter()
            .map(|rule| &rule.id)
            .collect::<Vec<_>>(),
        ["widget/missing-argument"]
    );
}

#[test]
fn each_mistake_has_its_line_and_its_cause() {
    let entry = |operation: &str, keys: &str| {
        format!("[[{operation}]]\non = \"widget_a\"\nreason = \"Why.\"\n{keys}\n")
    };
    for (text, expected) in [
        (
            entry("move", "path = \"a\"\nto = \"b\"\nnegat = true"),
            "line 8: there is no key `negat`; did you mean `negate`?",
        ),
        (
            entry("move", "pth = \"a\""),
            "line 6: there is no key `pth`; did you mean `path`?",
        ),
        (
            entry("move", "path = \"a\""),
            "line 3: give `to`, or a change to the value",
        ),
        (
            entry(
                "drop",
                "path = \"a\"\nremoved = \"2.0\"\navailable = \"3.0\"",
            ),
            "line 3: `available` is in a later major than `removed`",
        ),
        (
            entry("drop", "path = \"a..b\""),
            "line 6: `path`: expected names joined by dots",
        ),
        (
            entry("drop", "path = \"a\"\nremoved = 4"),
            "line 7: `removed`: expected a version in quotes",
        ),
        (
            entry("drop", "path = \"a\"\nsafety = \"fine\""),
            "line 7: `safety`: expected one of",
        ),
        (
            entry("drop", "path = \"a\"\nwhen = { b = { is = 1 } }"),
            "line 7: `when`: there is no key `is`",
        ),
        (
            entry("retype", "to = \"widget_b\""),
            "line 3: a resource needs `id` or `moved`",
        ),
        (
            entry(
                "retype",
                "to = \"b\"\nid = \"x\"\n[[retype.drop]]\npath = \"a\"\non = \"c\"",
            ),
            "line 10: there is no key `on`",
        ),
        (entry("rename", ""), "line 3: there is no key `rename`"),
        (
            "[move]\n".to_owned(),
            "line 3: `move`: write it as `[[move]]`",
        ),
        ("[[move]\n".to_owned(), "line 3: "),
        (String::new(), "line 1: the table has no entry"),
    ] {
        let found = mistakes(&text);
        assert!(
            matches!(&found[..], [only] if only.starts_with(expected)),
            "{text}\n{found:?}"
        );
    }
}

#[test]
fn every_faulty_entry_is_reported() {
    assert_eq!(
        mistakes("[[drop]]\n[[flag]]\n"),
        ["line 3: `on` is missing", "line 4: `on` is missing"]
    );
}
