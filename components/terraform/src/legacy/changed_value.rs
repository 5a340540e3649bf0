//! Expressions that still parse, but no longer mean what they did in 0.11.

use regraft_sdk::{Expr, ExpressionKind as Node, Span};

use super::change::{Change, Place};
use super::kinds::Kind;
use super::module::{self, Member, Module, plain_names};
use super::source::span;
use super::structure::Form;

pub const ID: &str = "terraform/changed-value";

pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    for (member, node) in module.values() {
        let judge = Judge {
            module,
            place: &member.place,
        };
        let found = match (&node.expr.kind, &node.expr.children[..], node.string) {
            (Node::Operation(operator), [left, right], Some(_)) => match operator.as_str() {
                "/" => judge.division(node, left, right),
                "==" | "!=" => judge.comparison(node.expr, left, right),
                _ => None,
            },
            (Node::Number(_), _, None) => judge.octal(node.expr.span),
            _ => None,
        };
        let dollars = (node.string == Some(node.expr.span) && member.top.name != "variable")
            .then(|| judge.dollars(node.expr.span))
            .filter(Change::has_edits);
        for change in found
            .into_iter()
            .chain(judge.boolean(member, node))
            .chain(dollars)
            .chain(judge.left_to_a_person(node))
        {
            // A longer template is common in any code, so it raises no doubt.
            let doubtful = node
                .string
                .is_none_or(|it| member.place.source.interpolated(it).is_some());
            // In later code the new meaning may be the one that runs. But no later release ran a map without `=`.
            if module.old || member.entry.is_block() || change.is_manual() {
                changes.push(change);
            } else if doubtful {
                let step = "If this was last applied with 0.11, keep the old value as `regraft explain` shows. \
                            Else write it without the `\"${ }\"` or the leading zero, or put a boolean in quotes.";
                changes.push(
                    member
                        .place
                        .warning(ID, change.span, change.message)
                        .manual(step),
                );
            }
        }
    }
}

struct Judge<'m, 'a> {
    module: &'m Module<'a>,
    place: &'m Place<'a>,
}

impl<'a> Judge<'_, 'a> {
    fn division(&self, node: &module::Node, left: &Expr, right: &Expr) -> Option<Change<'a>> {
        if node.parent.is_some_and(|it| it.calls("floor")) {
            return None;
        }
        if is_fractional(self, left) || is_fractional(self, right) {
            return self.long_fraction(node, right);
        }
        let at = self.place.source.bare(node.expr.span);
        let change = self.place.warning(
            ID,
            at,
            "0.11 dropped the remainder of this division, and now it is kept",
        );
        Some(match self.may_be_negative(left, 0) || self.may_be_negative(right, 0) {
            true => change.manual(
                "0.11 rounded towards zero. Use `floor` if the result is never negative, or `ceil` if it always is.",
            ),
            false => change
                .wrapping(at, "floor(", ")")
                .note("A division inside `floor` gives what it did in 0.11 as long as its operands are not negative."),
        })
    }

    /// A third had 16 digits, and now has over 150.
    fn long_fraction(&self, node: &module::Node, divisor: &Expr) -> Option<Change<'a>> {
        let is_printed = node
            .parent
            .is_none_or(|parent| parent.kind == Node::Template);
        let always_ends = matches!(divisor.kind, Node::Number(number) if 1e12 % number == 0.0 || 1_099_511_627_776.0 % number == 0.0);
        (is_printed && !always_ends && !self.module.recent).then(|| {
            let at = self.place.source.bare(node.expr.span);
            let change = self.place.warning(ID, at, "0.11 gave 16 digits of this quotient, and now there are over 150");
            change.manual(
                "If it is stored as text, write `format(\"%.16g\", ...)` around it, and compare with the state.",
            )
        })
    }

    fn may_be_negative(&self, expr: &Expr, depth: usize) -> bool {
        let value = self.module.value_of(expr);
        match &expr.kind {
            _ if depth > 8 => true,
            Node::Operation(operator) if operator == "-" => true,
            Node::Number(number) => *number < 0.0,
            Node::Text(text) => text.starts_with('-'),
            Node::Call(name) if name == "length" => false,
            Node::Member(_) if self.is_given_a_negative(expr) => true,
            _ => {
                value.is_some_and(|it| self.may_be_negative(it, depth + 1))
                    || expr
                        .children
                        .iter()
                        .any(|it| self.may_be_negative(it, depth))
            }
        }
    }

    /// Whether it is a variable that a call or a tfvars file sets below zero.
    fn is_given_a_negative(&self, expr: &Expr) -> bool {
        let Some(names) = plain_names(expr).filter(|_| is_variable(expr)) else {
            return false;
        };
        let given = self.module.directory.values_of(&names.join("."));
        given
            .iter()
            .any(|value| matches!(value.kind, Node::Number(number) if number < 0.0))
    }

    /// 0.11 converted the right side to the type of the left, and every variable was a string. Now nothing converts.
    fn comparison(&self, whole: &Expr, left: &Expr, right: &Expr) -> Option<Change<'a>> {
        let at = self.place.source.bare(whole.span);
        let change = self.place.warning(
            ID,
            at,
            "0.11 compared these as one type, and now different types are never equal",
        );
        let (other, literal) = if spelling(right).is_some() {
            (left, right)
        } else {
            (right, left)
        };
        let (kind, literal_kind) = (self.module.kind(other), self.module.kind(literal));
        let Some(text) = spelling(literal) else {
            let loose = |kind| matches!(kind, Kind::Text | Kind::Numeric | Kind::Scalar);
            return match (kind, literal_kind) {
                (Kind::Number, it) if loose(it) && literal.text().is_none() => {
                    Some(change.wrapping(literal.span, "tonumber(", ")"))
                }
                (Kind::Numeric, Kind::Text | Kind::Scalar) if literal.text().is_none() => {
                    Some(change.wrapping(other.span, "tostring(", ")"))
                }
                (Kind::Text | Kind::Scalar, Kind::Numeric) if other.text().is_none() => {
                    Some(change.wrapping(literal.span, "tostring(", ")"))
                }
                (it, Kind::Number) if loose(it) && other.text().is_none() => {
                    Some(change.wrapping(other.span, "tonumber(", ")"))
                }
                _ => None,
            };
        };
        let as_boolean = |change: Change<'a>, value: bool| {
            change
                .wrapping(other.span, "tobool(", ")")
                .replacing(literal.span, value.to_string())
        };
        match (kind, text.as_str()) {
            (Kind::Flag, "1" | "0") => Some(as_boolean(change, text == "1")),
            (Kind::Flag, "true" | "false") if literal_kind == Kind::Bool && std::ptr::eq(literal, left) => {
                Some(as_boolean(change, text == "true"))
            }
            (Kind::Flag, "true" | "false") => {
                let message = "0.11 turned a bare `true` or `false` into \"1\" or \"0\", which never equalled this";
                Some(
                    self.place
                        .warning(ID, at, message)
                        .manual("See in the state which way it went, and write the condition for that with `tobool`."),
                )
            }
            _ if kind == literal_kind => None,
            (Kind::Scalar | Kind::Unknown, "true" | "false")
                if literal_kind == Kind::Text && (is_variable(other) || self.is_passed_along(other)) =>
            {
                None
            }
            (Kind::Scalar | Kind::Unknown, "true" | "false" | "1" | "0") if self.is_passed_along(other) => {
                Some(change.manual(
                    "0.11 turned a bare `true` or `false` into \"1\" or \"0\". \
                     If this value can be a boolean, test it with `tobool`. Else compare it with `tostring`.",
                ))
            }
            (Kind::Text, _) => Some(change.replacing(literal.span, format!("\"{text}\""))),
            (Kind::Number | Kind::Bool | Kind::Numeric | Kind::Scalar | Kind::Unknown, _) => {
                Some(change.wrapping(other.span, "tostring(", ")").replacing(literal.span, format!("\"{text}\"")))
            }
            _ => None,
        }
    }

    /// Whether its value was written somewhere that does not show its type.
    fn is_passed_along(&self, expr: &Expr) -> bool {
        match (&expr.kind, &expr.names()[..]) {
            (Node::Call(_) | Node::Index | Node::Conditional, _)
            | (_, ["local" | "module", ..]) => true,
            (_, ["var", name]) => self
                .module
                .declaration(&format!("var.{name}"))
                .is_none_or(|it| it.get("default").is_none()),
            _ => false,
        }
    }

    /// A boolean where 0.11 saw `"1"` or `"0"`, and a number where it saw a boolean.
    fn boolean(&self, member: &Member, node: &module::Node) -> Option<Change<'a>> {
        let literal = matches!(node.expr.kind, Node::Boolean(_)) && node.string.is_none();
        if !literal
            && (node.string.is_none()
                || plain_names(node.expr).is_none_or(|names| names.len() != 2))
        {
            return None;
        }
        let (at, kind) = (
            self.place.source.bare(node.expr.span),
            self.module.kind(node.expr),
        );
        let digit = if node.expr.boolean() == Some(true) {
            "1"
        } else {
            "0"
        };
        let is_count = member.path.len() == 1
            && member.entry.name == "count"
            && member.top.provider(self.place.source).is_some();
        let as_number = || {
            self.place.warning(
                ID,
                at,
                "0.11 took this boolean for 1 or 0, and now it is no number",
            )
        };
        let as_text = || {
            self.place.warning(
                ID,
                at,
                "0.11 wrote this boolean as 1 or 0, and now it is `true` or `false`",
            )
        };
        let by_hand = "If the text must stay as it is, add `? 1 : 0`. If the new text will do, use `tostring`.";
        let in_text_map = (member.form == Form::TextMap
            || (member.form == Form::MapByItsKeys && member.entry.is_block()))
            && node
                .parent
                .is_some_and(|it| std::ptr::eq(it, member.entry.value));
        match node.parent.map(|it| (&it.kind, it)) {
            None if is_count && literal => Some(as_number().replacing(at, digit)),
            Some(_) if in_text_map && literal => {
                Some(as_text().replacing(at, format!("\"{digit}\"")))
            }
            Some((Node::Conditional, it))
                if kind == Kind::Numeric && std::ptr::eq(&it.children[0], node.expr) =>
            {
                let change = self.place.warning(
                    ID,
                    at,
                    "0.11 took this number for a boolean, and now it is none",
                );
                Some(change.wrapping(at, "tostring(", ")"))
            }
            _ if kind != Kind::Flag => None,
            None if is_count => Some(as_number().wrapping(at, "", " ? 1 : 0")),
            Some((Node::Operation(operator), _))
                if !["==", "!=", "!", "&&", "||"].contains(&operator.as_str()) =>
            {
                Some(as_number().wrapping(at, "(", " ? 1 : 0)"))
            }
            Some((Node::Call(name), _)) if ["format", "formatlist"].contains(&name.as_str()) => {
                Some(as_text().manual(by_hand))
            }
            Some((Node::Template, _)) => Some(as_text().manual(by_hand)),
            Some(_) if in_text_map => Some(as_text().manual(by_hand)),
            Some((Node::Call(name), _)) if !self.module.recent && !name.starts_with("to") => {
                Some(as_text().manual(by_hand))
            }
            Some((Node::Index | Node::Conditional, it))
                if !self.module.recent && !std::ptr::eq(&it.children[0], node.expr) =>
            {
                Some(as_text().manual(by_hand))
            }
            _ => None,
        }
    }

    /// Changes inside an interpolation for which no one rewrite is right.
    fn left_to_a_person(&self, node: &module::Node) -> Option<Change<'a>> {
        let inner = node
            .string
            .filter(|_| !self.module.recent)
            .map(|_| node.expr)?;
        let at = self.place.source.bare(inner.span);
        if inner.text().is_some()
            && node.string != Some(inner.span)
            && self.place.source.slice(inner.span).starts_with('"')
            && self
                .place
                .source
                .slice(inner.span)
                .replace("$${", "")
                .contains("$$")
        {
            let change = self.place.warning(
                ID,
                at,
                "0.11 read `$$` as one dollar sign, and now it is two",
            );
            return Some(
                change.manual("Write one `$` for each `$$` in this inner string, if the result must stay as it is."),
            );
        }
        let map = inner
            .children
            .first()
            .filter(|_| inner.calls("lookup") || inner.kind == Node::Index)?;
        let default = self
            .module
            .declaration(&plain_names(map)?.join("."))?
            .get("default")?;
        let is_tested = node.parent.is_some_and(|it| {
            it.calls("tobool")
                || (it.kind == Node::Conditional && std::ptr::eq(&it.children[0], inner))
        });
        (!is_tested && default.value.entries()?.any(|(_, value)| matches!(value.kind, Node::Boolean(_)))).then(|| {
            let change = self.place.warning(
                ID,
                at,
                "0.11 gave 1 or 0 for a boolean in this map, and now it is `true` or `false`",
            );
            change.manual("If a number or the old text is needed, add `? 1 : 0`. If a boolean will do, use `tobool`.")
        })
    }

    fn octal(&self, at: Span) -> Option<Change<'a>> {
        let text = self.place.source.slice(at);
        let value = i64::from_str_radix(text, 8)
            .ok()
            .filter(|_| text.trim_start_matches('-').starts_with('0'))?;
        let message = format!("0.11 read this as the octal number {value}, and now it is decimal");
        (text.parse() != Ok(value)).then(|| {
            self.place
                .warning(ID, at, message)
                .replacing(at, value.to_string())
        })
    }

    /// 0.11 halved every `$$`. Now only `$${` is an escape.
    fn dollars(&self, string: Span) -> Change<'a> {
        let source = self.place.source;
        let mut change = self.place.warning(
            ID,
            string,
            "0.11 read `$$` as one dollar sign, and now it is two",
        );
        for part in source.literal_parts(string) {
            let mut at = part.start;
            while let Some(offset) = source.slice(span(at, part.end)).find("$$") {
                let start = at + offset as u32;
                let rest = source.slice(span(start, part.end));
                let length = (rest.len() - rest.trim_start_matches('$').len()) as u32;
                at = start + length;
                // A plain `$` before another would be read together with it.
                match (length, source.slice(span(at, at + 1))) {
                    (_, "{") => change.replace(
                        span(start, at - 2),
                        "${\"$\"}".repeat(length as usize / 2 - 1),
                    ),
                    (2, next) if next != "$" => change.replace(span(start, at), "$"),
                    _ => change.replace(
                        span(start, at),
                        "${\"$\"}".repeat(length.div_ceil(2) as usize),
                    ),
                }
            }
        }
        change
    }
}

/// 0.11 divided whole numbers unless one side was a float, which no variable or attribute was.
fn is_fractional(judge: &Judge, expr: &Expr) -> bool {
    match &expr.kind {
        Node::Number(_) => judge
            .place
            .source
            .slice(expr.span)
            .contains(['.', 'e', 'E']),
        Node::Call(name) => ["abs", "log", "max", "min", "pow"].contains(&name.as_str()),
        Node::Operation(_) => expr.children.iter().any(|it| is_fractional(judge, it)),
        Node::Conditional => expr
            .children
            .iter()
            .skip(1)
            .any(|it| is_fractional(judge, it)),
        _ => false,
    }
}

/// The text of a literal that is, or looks like, a whole number or a boolean.
fn spelling(expr: &Expr) -> Option<String> {
    match &expr.kind {
        Node::Boolean(value) => Some(value.to_string()),
        Node::Number(number) if *number == (*number as i64) as f64 => {
            Some((*number as i64).to_string())
        }
        Node::Text(text) if text.parse::<bool>().is_ok() || text.parse::<i64>().is_ok() => {
            Some(text.clone())
        }
        _ => None,
    }
}

fn is_variable(expr: &Expr) -> bool {
    expr.names().first() == Some(&"var")
}
