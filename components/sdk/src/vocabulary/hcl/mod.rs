//! Just enough HCL to edit a block as text. The host has parsed the file, so nothing here reports errors.
//!
//! One entry's result is the next one's input, and the host can parse only what is on disk.

mod body;
mod carriers;
mod layout;
mod steps;
mod tokens;

pub use body::Item;
pub use carriers::{Carrier, Layer, Wrapping, carrier, list_argument};
pub use layout::{indent_at, laid_out, line_end, line_start};
pub use steps::{Step, StepKind, steps};
pub use tokens::{Kind, comments, enclosed_length, last_word, tokens, variables};

pub type Range = std::ops::Range<usize>;

/// What a literal says, without its quotes.
pub fn literal(text: &str) -> Option<&str> {
    match text
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    {
        Some(inner) => {
            (!inner.contains(['"', '\\']) && !inner.contains("${") && !inner.contains("%{"))
                .then_some(inner)
        }
        None => {
            let is_number = text.starts_with(|it: char| it.is_ascii_digit() || it == '-')
                && text.parse::<f64>().is_ok();
            (is_number || ["true", "false", "null"].contains(&text)).then_some(text)
        }
    }
}

/// In parentheses, unless it is one term.
pub fn term(text: &str) -> String {
    let has_operator =
        outermost(text).any(|token| token.kind == Kind::Other && !".*".contains(&text[token.span]));
    if has_operator || text.contains(" * ") {
        format!("({text})")
    } else {
        text.to_owned()
    }
}

/// The items of a list that is written out.
pub fn list_items(text: &str) -> Option<Vec<Range>> {
    let inner = text
        .strip_prefix('[')
        .filter(|rest| enclosed_length(rest) + 1 == rest.len())?;
    let inner = &inner[..inner.len() - 1];
    let mut items: Vec<Range> = Vec::new();
    let mut open = false;
    for token in
        outermost(inner).filter(|token| !matches!(token.kind, Kind::Comment | Kind::Newline))
    {
        match (&inner[token.span.clone()], items.last_mut()) {
            (",", _) => open = false,
            ("for", None) => return None,
            (_, Some(item)) if open => item.end = token.span.end + 1,
            _ => {
                items.push(token.span.start + 1..token.span.end + 1);
                open = true;
            }
        }
    }
    Some(items)
}

/// The tokens outside all brackets, and the outermost brackets themselves.
fn outermost(text: &str) -> impl Iterator<Item = tokens::Token> {
    let mut depth = 0;
    tokens(text).filter(move |token| {
        depth -= i32::from(token.kind == Kind::Close);
        let outside = depth == 0;
        depth += i32::from(token.kind == Kind::Open);
        outside
    })
}

/// What stands between `"${` and `}"`.
pub fn interpolated(value: &str) -> Option<&str> {
    value.strip_prefix("\"${")?.strip_suffix("}\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_term_goes_without_parentheses() {
        for plain in [
            "var.a",
            "f(a ? b : c)",
            "a[*].b",
            "a.*.b",
            "\"${a ? b : c}\"",
        ] {
            assert_eq!(term(plain), plain);
        }
        for compound in ["a == b", "!a", "a ? b : c", "a * 2"] {
            assert_eq!(term(compound), format!("({compound})"));
        }
    }

    #[test]
    fn lists_are_split_at_their_own_commas() {
        let items = |text: &'static str| {
            list_items(text).map(|all| all.into_iter().map(|it| &text[it]).collect())
        };
        assert_eq!(
            items("[a[0].b, f(1, 2), # c, d\n \",\",]"),
            Some(vec!["a[0].b", "f(1, 2)", "\",\""])
        );
        assert_eq!(items("[for a in b : a]"), None);
        assert_eq!(items("[a][0]"), None);
    }

    #[test]
    fn variables_are_found_in_templates_but_not_in_text() {
        let text = "x.it + \"it $${it} ${it.a}\" # it\n{ it = <<E\nit %{ if it }\nE\n}";
        let found: Vec<_> = variables(text, "it")
            .into_iter()
            .map(|at| &text[at.start..at.end + 2])
            .collect();
        assert_eq!(found, ["it.a", "it }"]);
    }

    #[test]
    fn a_name_that_is_bound_anew_is_another_variable() {
        let text = "[[for k, it in c ? it.a : it.b : it.x if it.y], it.c, \"%{~ for it in it.d}${it.z}%{endfor}${it.e}\"]";
        let found: Vec<_> = variables(text, "it")
            .into_iter()
            .map(|at| &text[at.end + 1..at.end + 2])
            .collect();
        assert_eq!(found, ["a", "b", "c", "d", "e"]);
    }
}
