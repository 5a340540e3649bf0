//! The readers of both dialects, the printer, and edits by byte range.

use regraft::patch::spliced;
use regraft::syntax::{
    Body, Expr, Span, layout, outline, parse_body, parse_expr, parse_json, parse_legacy, print,
};

fn assert_spans_fit(tree: &Expr, text: &str) {
    tree.any(&mut |node| {
        assert!(
            text.get(node.span.range()).is_some(),
            "{:?} is no part of the text",
            node.span
        );
        false
    });
}

/// Spans lie in the text, a Windows copy parses too, and what is printed can be read again.
pub fn read(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else {
        return;
    };
    if let Err(error) = parse_json(text) {
        assert!(text.get(error.span.range()).is_some());
    }
    let body = match parse_body(text) {
        Ok(body) => body,
        Err(error) => return assert!(text.get(error.span.range()).is_some()),
    };
    assert_spans_fit(&outline(&body, text), text);
    if !text.contains(['\r', '\u{feff}']) {
        parse_body(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    }
    // The printer's parentheses can take a higher one past the limit on nesting.
    for (_, value, _) in attributes(&body, "")
        .into_iter()
        .filter(|(_, value, _)| value.height() <= 20)
    {
        let reread = |printed: &str| {
            parse_body(&format!("a = {printed}\n"))
                .expect(printed)
                .attributes
                .remove(0)
                .value
        };
        let once = reread(&print::flat(&value));
        assert_eq!(reread(&print::flat(&once)), once);
        reread(&print::wrapped(&value, 0, 90));
    }
}

/// Spans lie in the text, and neither a byte order mark nor a comment changes what is read.
pub fn read_legacy(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else {
        return;
    };
    let tree = parse_legacy(text);
    tree.iter().for_each(|tree| assert_spans_fit(tree, text));
    assert_eq!(
        parse_legacy(&format!(
            "\u{feff}# é\r\n{}",
            text.trim_start_matches('\u{feff}')
        )),
        tree
    );
}

/// After some arguments are removed and some get a new value, the file parses and holds just that change.
pub fn edit(data: &[u8]) {
    let Some((text, Ok(body))) = str::from_utf8(data)
        .ok()
        .map(|text| (text, parse_body(text)))
    else {
        return;
    };
    let mut random = super::random_for(text);
    let (mut edits, mut expected) = (Vec::new(), Vec::new());
    for (name, value, span) in attributes(&body, "") {
        match (
            random.u8(..4),
            random
                .choice(["1", "\"é = #\"", "a_long.name[0]", "[\n  1,\n]"])
                .unwrap(),
        ) {
            (0, _) => edits.push((span, None)),
            (1, new) => {
                edits.push((value.span, Some(new.to_owned())));
                expected.push((name, parse_expr(new, 0).unwrap()));
            }
            _ => expected.push((name, value)),
        }
    }
    let edited = spliced(
        text,
        edits,
        if text.contains("\r\n") { "\r\n" } else { "\n" },
    )
    .expect("no edits overlap");
    let aligned = layout::keep_aligned(text, edited.clone());
    assert_eq!(
        aligned.replace([' ', '\t'], ""),
        edited.replace([' ', '\t'], "")
    );
    assert_eq!(
        aligned.starts_with('\u{feff}'),
        text.starts_with('\u{feff}')
    );
    let found = attributes(&parse_body(&aligned).expect(&aligned), "");
    assert_eq!(
        found
            .into_iter()
            .map(|(name, value, _)| (name, value))
            .collect::<Vec<_>>(),
        expected,
        "{aligned}"
    );
}

/// Each argument at any depth: its path, its value, and its whole span.
fn attributes(body: &Body, above: &str) -> Vec<(String, Expr, Span)> {
    let own = body
        .attributes
        .iter()
        .map(|it| (format!("{above}.{}", it.name), it.value.clone(), it.span));
    let inner = body
        .blocks
        .iter()
        .flat_map(|block| attributes(&block.body, &format!("{above}.{}", block.kind)));
    own.chain(inner).collect()
}
