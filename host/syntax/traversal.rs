//! Finds where a traversal such as `a.b[0]` and each of its steps are written.
//!
//! The tree has spans only for names and keys, and an expression's span takes in its parentheses.
//! An edit of one step needs more.

use super::tokens::{Form, Token, TokenKind, tokens};
use super::{Expr, ExprKind, Span, TraversalStep};

/// Returns the span of an expression. A name comes without its parentheses, or its `"${ }"`.
pub fn bare_span(expr: &Expr) -> Span {
    match expr.kind() {
        ExprKind::Name(_, name) => name.0,
        _ => expr.span,
    }
}

/// Returns the span of each step, from its dot or bracket. The first follows the offset `start`.
pub fn step_spans(text: &str, start: usize, steps: &[TraversalStep]) -> Vec<Span> {
    let mut spans = Vec::with_capacity(steps.len());
    let mut previous_end = start;
    for step in steps {
        let opening = next_token(text, previous_end);
        let in_brackets = &text[opening.range()] == "[";
        let end = match step {
            TraversalStep::Attr(_, name) => name.0.end,
            TraversalStep::Index(key) if in_brackets => next_token(text, key.span.end).end,
            // The old form `.0`. In `.0.1` the scanner would see one number.
            TraversalStep::Index(_) => {
                let digits = next_token(text, opening.start + 1).start;
                digits
                    + text[digits..]
                        .bytes()
                        .take_while(u8::is_ascii_digit)
                        .count()
            }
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

/// Tells whether an expression can be an operand as it is written, without parentheses.
pub fn is_term(source: &str, expr: &Expr) -> bool {
    let has_operator = matches!(
        expr.kind(),
        ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Conditional(..)
    );
    if !has_operator {
        return !source.starts_with('-');
    }

    // The operator may lie in parentheses, or in `"${ }"`.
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

/// Finds the first token from an offset that is neither a comment nor a line break.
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

    fn written_steps(source: &str) -> Vec<&str> {
        let expr = parse_expr(source, 0).unwrap();
        let ExprKind::Traversal(operand, steps) = expr.kind() else {
            panic!("{source} is no traversal");
        };
        let spans = step_spans(source, operand.span.end, steps);
        spans.iter().map(|span| &source[span.range()]).collect()
    }

    #[test]
    fn each_step_runs_from_its_dot_or_bracket() {
        assert_eq!(written_steps("a.b[0].c"), [".b", "[0]", ".c"]);
        assert_eq!(written_steps("a.*.b.0.c"), [".*", ".b", ".0", ".c"]);
        assert_eq!(written_steps("\"${a[ * ][(k)]}\""), ["[ * ]", "[(k)]"]);
        assert_eq!(
            written_steps("(a # ] .\n .b[k /* ] */])"),
            [".b", "[k /* ] */]"]
        );
    }

    #[test]
    fn an_operator_outside_all_brackets_makes_no_term() {
        let is_term = |source| is_term(source, &parse_expr(source, 0).unwrap());
        for term in [
            "var.a",
            "f(a ? b : c)",
            "a.*.b",
            "\"${a ? b : c}\"",
            "(a || b)",
        ] {
            assert!(is_term(term), "{term}");
        }
        for compound in ["a == b", "!a", "a ? b : c", "(a) * (2)", "-1"] {
            assert!(!is_term(compound), "{compound}");
        }
    }
}
