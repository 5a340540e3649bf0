//! Functions that took or gave something else in 0.11, where every variable, local and element was a string.

use regraft_sdk::{Expr, ExpressionKind as Node};

use super::change::{Change, Place};
use super::changed_value::ID;
use super::kinds::Kind;
use super::module::{Module, plain_names};

const DEEPEST: usize = 8;

pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    for (member, node) in module
        .values()
        .filter(|(_, node)| node.string.is_some() && !module.recent)
    {
        let Node::Call(name) = &node.expr.kind else {
            continue;
        };
        let call = Call {
            module,
            place: &member.place,
            expr: node.expr,
        };
        let found = match (name.as_str(), &node.expr.children[..]) {
            ("coalesce", _) => call.first_filled("\"\""),
            ("coalescelist", _) => call.first_filled("[]"),
            ("contains" | "index", [list, value]) => call.search(list, value),
            ("jsonencode", [value]) => call.json(value),
            ("length" | "substr", [value, ..]) => call.characters(value),
            ("format" | "formatlist", [format, arguments @ ..]) => call.format(format, arguments),
            _ => None,
        };
        // In later code the new meaning may be the one that runs.
        changes.extend(found.filter(|change| module.old || change.is_manual()));
    }
}

struct Call<'m, 'a> {
    module: &'m Module<'a>,
    place: &'m Place<'a>,
    expr: &'a Expr,
}

impl<'a> Call<'_, 'a> {
    fn warning(&self, message: &str) -> Change<'a> {
        self.place
            .warning(ID, self.place.source.bare(self.expr.span), message)
    }

    fn first_filled(&self, empty: &str) -> Option<Change<'a>> {
        if self
            .expr
            .children
            .iter()
            .any(|argument| self.is_filled(argument, 0))
        {
            return None;
        }
        let change = self.warning(
            "0.11 gave an empty value when all of these were empty, and now that is an error",
        );
        let at = change.span;
        Some(change.wrapping(at, "try(", &format!(", {empty})")))
    }

    fn is_filled(&self, expr: &Expr, depth: usize) -> bool {
        match &expr.kind {
            _ if depth > DEEPEST => false,
            Node::Text(text) => !text.is_empty(),
            Node::Number(_) | Node::Boolean(_) | Node::Operation(_) => true,
            Node::Sequence => !expr.children.is_empty(),
            Node::Template => expr
                .children
                .iter()
                .any(|part| self.is_filled(part, depth + 1)),
            Node::Call(name) if name == "list" || name == "split" => !expr.children.is_empty(),
            // A caller may replace a variable's default.
            _ if expr.names().first() == Some(&"local") => self
                .module
                .value_of(expr)
                .is_some_and(|value| self.is_filled(value, depth + 1)),
            _ => false,
        }
    }

    fn search(&self, list: &Expr, value: &Expr) -> Option<Change<'a>> {
        let is_number = [Kind::Number, Kind::Numeric].contains(&self.module.kind(value));
        let holds_numbers = self.holds(list, &|part| self.is_number(part), 0);
        if !is_number && !holds_numbers {
            return None;
        }
        let mut change =
            self.warning("0.11 searched this list by text, and now a number never equals a string");
        if holds_numbers {
            change = change.wrapping(list.span, "formatlist(\"%s\", ", ")");
        }
        Some(if value.text().is_some() {
            change
        } else {
            change.wrapping(value.span, "tostring(", ")")
        })
    }

    fn json(&self, value: &Expr) -> Option<Change<'a>> {
        let change = self.warning(
            "0.11 encoded each number and boolean here as a string, and now it keeps its type",
        );
        if self.is_number(value) {
            return Some(change.wrapping(value.span, "tostring(", ")"));
        }
        let is_no_string =
            |part: &Expr| self.is_number(part) || matches!(part.kind, Node::Boolean(_));
        self.holds(value, &is_no_string, 0).then(|| {
            change.manual(
                "If the text must stay as it is, put each number in quotes, and write \"1\" or \"0\" for a boolean.",
            )
        })
    }

    fn characters(&self, value: &Expr) -> Option<Change<'a>> {
        if self.is_number(value) && self.expr.calls("length") {
            let change =
                self.warning("0.11 counted the digits of this number, and now that is an error");
            return Some(change.wrapping(value.span, "tostring(", ")"));
        }
        let is_text = [Kind::Text, Kind::Scalar].contains(&self.module.kind(value));
        (is_text && self.holds(value, &|part| part.text().is_some_and(|text| !text.is_ascii()), 0)).then(|| {
            self.warning("0.11 counted the bytes of this text, and now it counts characters")
                .manual("If the result must stay as it is, take the value from the state and write it out.")
        })
    }

    /// Go printed a mismatch into the result, as `%!d(string=1)`. Now the value is converted, or the call fails.
    fn format(&self, format: &Expr, arguments: &[Expr]) -> Option<Change<'a>> {
        let text = format
            .text()
            .filter(|text| !text.contains("%["))?
            .replace("%%", "");
        let verbs: Vec<char> = text
            .split('%')
            .skip(1)
            .filter_map(|rest| rest.chars().find(char::is_ascii_alphabetic))
            .collect();
        let differs = |(verb, argument): (&char, &Expr)| {
            let is_computed = plain_names(argument).is_none_or(|names| names == ["count", "index"]);
            match (verb, self.module.kind(argument)) {
                ('s', Kind::Number) => is_computed && self.expr.calls("format"),
                ('d' | 'f' | 'x', Kind::Text | Kind::Numeric) => true,
                ('d' | 'f' | 'x', Kind::Number) => !is_computed,
                (verb, _) => !"bdeEfgGoqstvxX".contains(*verb),
            }
        };
        (verbs.len() != arguments.len() || verbs.iter().zip(arguments).any(differs)).then(|| {
            self.warning("0.11 printed other text for this format, since a verb does not suit its argument")
                .manual("See in the state what it gave. Write that out if it must stay, or else mend the format.")
        })
    }

    fn is_number(&self, expr: &Expr) -> bool {
        [Kind::Number, Kind::Numeric].contains(&self.module.kind(expr))
    }

    /// Whether a value, or any element of it, is of some sort. Looks through locals and defaults.
    fn holds(&self, expr: &Expr, is_wanted: &dyn Fn(&Expr) -> bool, depth: usize) -> bool {
        let inside = |part: &Expr| self.holds(part, is_wanted, depth + 1);
        match &expr.kind {
            _ if depth > DEEPEST => false,
            _ if is_wanted(expr) => true,
            Node::Sequence => expr.children.iter().any(inside),
            Node::Template => expr
                .children
                .iter()
                .any(|part| !self.is_number(part) && inside(part)),
            Node::Object => expr.children.iter().skip(1).step_by(2).any(inside),
            Node::Call(name) if name == "map" => {
                expr.children.iter().skip(1).step_by(2).any(inside)
            }
            Node::Call(name)
                if ["concat", "distinct", "flatten", "list", "merge", "values"]
                    .contains(&name.as_str()) =>
            {
                expr.children.iter().any(inside)
            }
            _ => self.module.value_of(expr).is_some_and(inside),
        }
    }
}
