//! Checks the readers of both dialects of HCL, the printer, and edits by byte range.

use regraft::patch::apply_splices;
use regraft::syntax::{
    Body, Expr, Span, layout, outline, parse_body, parse_expr, parse_json, parse_legacy, print,
};

use super::random_from_text;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The printer's parentheses can take a higher expression past the limit on nesting.
const MAX_PRINTED_HEIGHT: u32 = 20;

/// The values that an edit gives to an argument.
const NEW_VALUES: [&str; 4] = ["1", "\"é = #\"", "a_long.name[0]", "[\n  1,\n]"];

/// Checks that spans lie in the text, a Windows copy parses too, and printed values parse again.
pub fn check_reading(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else {
        return;
    };
    if let Err(error) = parse_json(text) {
        assert_span_fits(error.span, text);
    }
    let body = match parse_body(text) {
        Ok(body) => body,
        Err(error) => return assert_span_fits(error.span, text),
    };
    assert_all_spans_fit(&outline(&body, text), text);

    if !text.contains(['\r', BYTE_ORDER_MARK]) {
        let windows_copy = format!("{BYTE_ORDER_MARK}{}", text.replace('\n', "\r\n"));
        parse_body(&windows_copy).unwrap();
    }

    for Argument { value, .. } in collect_arguments(&body, "") {
        if value.height() > MAX_PRINTED_HEIGHT {
            continue;
        }
        let reparsed = parse_value(&print::flat(&value));
        assert_eq!(parse_value(&print::flat(&reparsed)), reparsed);
        parse_value(&print::wrapped(&value, 0, 90));
    }
}

/// Checks that spans lie in the text, and that a byte order mark and a comment change nothing.
pub fn check_legacy_reading(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else {
        return;
    };
    let tree = parse_legacy(text);
    if let Some(tree) = &tree {
        assert_all_spans_fit(tree, text);
    }

    let code = text.trim_start_matches(BYTE_ORDER_MARK);
    assert_eq!(
        parse_legacy(&format!("{BYTE_ORDER_MARK}# é\r\n{code}")),
        tree
    );
}

/// Removes some arguments and replaces some values. Checks that the file holds just that change.
pub fn check_editing(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else {
        return;
    };
    let Ok(body) = parse_body(text) else {
        return;
    };

    let mut random = random_from_text(text);
    let mut edits = Vec::new();
    let mut expected = Vec::new();
    for mut argument in collect_arguments(&body, "") {
        let action = random.u8(..4);
        let new_value = random.choice(NEW_VALUES).unwrap();
        match action {
            0 => edits.push((argument.span, None)),
            1 => {
                edits.push((argument.value.span, Some(new_value.to_owned())));
                argument.value = parse_expr(new_value, 0).unwrap();
                expected.push(argument);
            }
            _ => expected.push(argument),
        }
    }

    let line_ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let edited = apply_splices(text, edits, line_ending).expect("no edits overlap");
    let aligned = layout::realign_if_was_aligned(text, edited.clone());
    assert_eq!(without_blanks(&aligned), without_blanks(&edited));
    assert_eq!(
        aligned.starts_with(BYTE_ORDER_MARK),
        text.starts_with(BYTE_ORDER_MARK)
    );

    let new_body = parse_body(&aligned).expect(&aligned);
    assert_eq!(collect_arguments(&new_body, ""), expected, "{aligned}");
}

/// An argument at any depth of a file.
#[derive(Debug)]
struct Argument {
    /// The kinds of the blocks around it, and its name.
    path: String,
    value: Expr,
    span: Span,
}

/// Edits shift the spans, so those take no part in comparisons.
impl PartialEq for Argument {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path && self.value == other.value
    }
}

/// Returns the arguments of the body at `path`, and then those of the blocks inside it.
fn collect_arguments(body: &Body, path: &str) -> Vec<Argument> {
    let mut arguments = Vec::new();
    for attribute in &body.attributes {
        arguments.push(Argument {
            path: format!("{path}.{}", attribute.name),
            value: attribute.value.clone(),
            span: attribute.span,
        });
    }
    for block in &body.blocks {
        let block_path = format!("{path}.{}", block.kind);
        arguments.extend(collect_arguments(&block.body, &block_path));
    }
    arguments
}

/// Parses printed text as the value of an argument. Panics if it does not parse.
fn parse_value(printed: &str) -> Expr {
    let mut body = parse_body(&format!("a = {printed}\n")).expect(printed);
    body.attributes.remove(0).value
}

fn without_blanks(text: &str) -> String {
    text.replace([' ', '\t'], "")
}

fn assert_all_spans_fit(expr: &Expr, text: &str) {
    assert_span_fits(expr.span, text);
    expr.kind()
        .for_each_child(&mut |child| assert_all_spans_fit(child, text));
}

fn assert_span_fits(span: Span, text: &str) {
    assert!(
        text.get(span.range()).is_some(),
        "{span:?} is no part of the text"
    );
}
