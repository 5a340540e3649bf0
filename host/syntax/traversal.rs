//! Computes source spans for the parts of a traversal, such as `.b` and `[0]` in `a.b[0]`.
//!
//! The syntax tree only records the spans of names and index keys, and an expression's span
//! includes any surrounding parentheses. Code that rewrites a single step of a reference needs
//! exact spans, so this module recovers them from the tokens.

use super::tokens::{Form, Token, TokenKind, tokens};
use super::{Expr, ExprKind, Span, TraversalStep};

/// Returns the span of `expr`. For a bare name, excludes any surrounding parentheses or `"${ }"`.
pub fn span_without_wrappers(expr: &Expr) -> Span {
    match expr.kind() {
        ExprKind::Name(_, name) => name.0,
        _ => expr.span,
    }
}

/// Returns the span of each step, including its dot or brackets.
///
/// `start` is the offset at which the traversal's base expression ends.
///
/// ```text
/// a.b[0].c    ->    .b  [0]  .c
/// a.*.b.0     ->    .*  .b  .0
/// ```
pub fn step_spans(text: &str, start: usize, steps: &[TraversalStep]) -> Vec<Span> {
    let mut spans = Vec::with_capacity(steps.len());
    let mut previous_end = start;
    for step in steps {
        let opening = next_token(text, previous_end);
        let in_brackets = &text[opening.range()] == "[";
        let end = match step {
            TraversalStep::Attr(_, name) => name.0.end,
            // The token after the key is the closing `]`.
            TraversalStep::Index(key) if in_brackets => next_token(text, key.span.end).end,
            // For a legacy index such as `.0`, count the digits directly, because the tokenizer
            // would read the `0.1` of `.0.1` as one number.
            TraversalStep::Index(_) => {
                let digits_start = next_token(text, opening.start + 1).start;
                digits_start
                    + text[digits_start..]
                        .bytes()
                        .take_while(u8::is_ascii_digit)
                        .count()
            }
            // `[*]` ends two tokens after the bracket, and `.*` one token after the dot.
            TraversalStep::Splat if in_brackets => {
                next_token(text, next_token(text, opening.end).end).end
            }
            TraversalStep::Splat => next_token(text, opening.end).end,
        };
        spans.push(Span::new(opening.start.min(end), end));
        previous_end = end;
    }
    spans
}

/// Returns whether `source`, the text of `expr`, can be used as an operand without adding
/// parentheses.
///
/// True for `var.a`, `f(a ? b : c)` and `(a || b)`. False for `a == b`, `!a` and `-1`.
pub fn is_safe_operand(source: &str, expr: &Expr) -> bool {
    let has_operator = matches!(
        expr.kind(),
        ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Conditional(..)
    );
    if !has_operator {
        // `-1` is parsed as a number, not as a unary operation.
        return !source.starts_with('-');
    }

    // Look for an operator that is not already enclosed in brackets or in `"${ }"`.
    let mut depth = 0;
    for token in tokens(source, Form::Expression) {
        match token.kind {
            TokenKind::Open => depth += 1,
            TokenKind::Close => depth -= 1,
            TokenKind::Symbol if depth == 0 && !token.in_template => return false,
            _ => {}
        }
    }
    true
}

/// Returns the span of the first token at or after `from`, skipping comments and line breaks.
///
/// Returns an empty span at the end of the text if there is none.
pub(super) fn next_token(text: &str, from: usize) -> Span {
    let rest = text.get(from..).unwrap_or_default();
    match tokens(rest, Form::Expression).find(is_code) {
        Some(token) => Span::new(from + token.span.start, from + token.span.end),
        None => Span::empty_at(text.len()),
    }
}

fn is_code(token: &Token) -> bool {
    !matches!(token.kind, TokenKind::Comment | TokenKind::Newline)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::parse_expr;

    fn step_sources(source: &str) -> Vec<&str> {
        let expr = parse_expr(source, 0).unwrap();
        let ExprKind::Traversal(operand, steps) = expr.kind() else {
            panic!("{source} is no traversal");
        };
        let spans = step_spans(source, operand.span.end, steps);
        spans.iter().map(|span| &source[span.range()]).collect()
    }

    #[test]
    fn each_step_runs_from_its_dot_or_bracket() {
        assert_eq!(step_sources("a.b[0].c"), [".b", "[0]", ".c"]);
        assert_eq!(step_sources("a.*.b.0.c"), [".*", ".b", ".0", ".c"]);
        assert_eq!(step_sources("\"${a[ * ][(k)]}\""), ["[ * ]", "[(k)]"]);
        assert_eq!(
            step_sources("(a # ] .\n .b[k /* ] */])"),
            [".b", "[k /* ] */]"]
        );
    }

    #[test]
    fn an_operator_outside_all_brackets_makes_no_term() {
        let is_safe_operand = |source| is_safe_operand(source, &parse_expr(source, 0).unwrap());
        for term in [
            "var.a",
            "f(a ? b : c)",
            "a.*.b",
            "\"${a ? b : c}\"",
            "(a || b)",
        ] {
            assert!(is_safe_operand(term), "{term}");
        }
        for compound in ["a == b", "!a", "a ? b : c", "(a) * (2)", "-1"] {
            assert!(!is_safe_operand(compound), "{compound}");
        }
    }
}
