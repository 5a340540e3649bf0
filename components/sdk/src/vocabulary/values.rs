//! What an expression may come to, and the five transforms.

use super::emptiness::Empty;
use super::entry::{Comparison, Condition, Entry, Items, Sibling, Transform, names};
use super::hcl::{self, Item, Kind};
use super::module::Module;
use crate::{DirectoryKind, Expr, ExpressionKind};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Null {
    Never,
    Unknown,
    /// The code provides for it.
    Likely,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    No,
    Unknown,
    /// For some callers.
    Partly,
    Yes,
}

/// The functions that can return null.
const PASS_NULL: [&str; 9] = [
    "try",
    "lookup",
    "one",
    "element",
    "tobool",
    "tostring",
    "tonumber",
    "sensitive",
    "nonsensitive",
];

impl Module<'_> {
    pub fn nullness(&self, value: &str) -> Null {
        if let Some(variable) = value
            .strip_prefix("var.")
            .and_then(|name| self.variable(name))
        {
            let says = |name: &str, text: &str| {
                variable.attribute(name).is_some_and(|it| it.source == text)
            };
            match self.directory.kind() {
                _ if says("nullable", "false") => return Null::Never,
                // Every caller of an installed module is in sight.
                _ if says("default", "null") && !self.is_installed() => return Null::Likely,
                DirectoryKind::Root | DirectoryKind::Example => return Null::Never,
                _ => {}
            }
        }
        let first = hcl::tokens(value)
            .next()
            .map_or("", |token| &value[token.span]);
        let is_term = hcl::term(value) == value;
        let arguments = value[first.len()..].strip_prefix('(');
        let is_call = arguments.is_some_and(|rest| hcl::enclosed_length(rest) + 1 == rest.len());
        match is_term {
            true if is_call && !PASS_NULL.contains(&first) => Null::Never,
            // A provider gives the attributes that others build on a value.
            true if self.is_attribute(value) => Null::Never,
            _ => {
                let resolved = self
                    .directory
                    .values_of(value)
                    .iter()
                    .map(nullness)
                    .max()
                    .unwrap_or(Null::Unknown);
                if resolved == Null::Unknown && !hcl::variables(value, "null").is_empty() {
                    Null::Likely
                } else {
                    resolved
                }
            }
        }
    }

    /// Whether it is read from a resource or a data source, and not from an iterator with a name like a type's.
    pub fn is_attribute(&self, value: &str) -> bool {
        let length = if value.starts_with("data.") { 3 } else { 2 };
        let address = value
            .split(['.', '['])
            .take(length)
            .collect::<Vec<_>>()
            .join(".");
        address
            .split('.')
            .nth(length - 2)
            .is_some_and(|kind| kind.contains('_') && kind != "terraform_remote_state")
            && !self.references_to(&address).is_empty()
    }

    pub fn holds(&self, conditions: &[Condition], text: &str, body: &Item) -> Truth {
        conditions
            .iter()
            .map(|condition| self.truth(condition, text, body))
            .min()
            .unwrap_or(Truth::Yes)
    }

    fn truth(&self, condition: &Condition, text: &str, body: &Item) -> Truth {
        match condition.items {
            Some(Items::AtLeastOne) => {
                return self.has_items(text, &body.at(&names(&condition.path)));
            }
            Some(Items::NoneBlank) => {
                return self.has_no_blank(text, &body.at(&names(&condition.path)));
            }
            None => {}
        }
        if condition.comparison != Comparison::Equals {
            let written = body
                .at(&names(&condition.path))
                .first()
                .map_or("null", |item| &text[item.inside.clone()]);
            return if self.has_form(condition, written) {
                Truth::Yes
            } else {
                Truth::No
            };
        }
        let asks_if_set = condition.values == ["null"];
        let asks_if_empty = condition.values == [""] || condition.values == ["", "null"];
        let values_of = |item: &&Item| match hcl::literal(&text[item.inside.clone()]) {
            _ if item.is_block => vec![Some("block".to_owned())],
            Some(literal) => vec![Some(literal.to_owned())],
            None if asks_if_set && self.nullness(&text[item.inside.clone()]) < Null::Likely => {
                vec![Some("expression".to_owned())]
            }
            None if asks_if_empty && self.emptiness(&text[item.inside.clone()]) == Empty::Never => {
                vec![Some("expression".to_owned())]
            }
            None => self
                .directory
                .values_of(&text[item.inside.clone()])
                .iter()
                .map(plain)
                .collect(),
        };
        let items = body.at(&names(&condition.path));
        let values: Vec<Option<String>> = match &items[..] {
            [] => vec![Some("null".to_owned())],
            items => items.iter().flat_map(values_of).collect(),
        };
        let fitting = values
            .iter()
            .flatten()
            .filter(|it| condition.values.contains(it) != condition.negated)
            .count();
        match fitting {
            0 if values.is_empty() || values.contains(&None) => Truth::Unknown,
            0 => Truth::No,
            _ if fitting == values.len() => Truth::Yes,
            // Of several blocks, none may have the value.
            _ if condition.negated && items.len() > 1 => {
                if values.contains(&None) {
                    Truth::Unknown
                } else {
                    Truth::No
                }
            }
            _ => Truth::Partly,
        }
    }

    /// Whether a value that stays in its place is written the old way. A value of unknown type is taken for a string
    /// while the roots run a release that takes nothing else.
    pub fn is_old(&self, entry: &Entry, transform: &Transform, value: &str) -> bool {
        let leaves = transform.leaves(entry.parent_and_name().1, value);
        match transform.only_text {
            true if value.starts_with('"') => true,
            true => !leaves && self.is_text(value).unwrap_or_else(|| self.is_behind(entry)),
            false => !leaves,
        }
    }

    /// Whether it is a string, if the code shows that.
    pub fn is_text(&self, value: &str) -> Option<bool> {
        let is_text = |value: &Expr| match &value.kind {
            ExpressionKind::Call(name) => ["join", "format", "tostring"].contains(&name.as_str()),
            kind => matches!(kind, ExpressionKind::Text(_) | ExpressionKind::Template),
        };
        let variable = value
            .strip_prefix("var.")
            .and_then(|name| self.variable(name));
        match variable.and_then(|it| it.attribute("type")) {
            Some(kind) if kind.source != "any" => Some(kind.source == "string"),
            _ if value.starts_with('"') => Some(true),
            _ => {
                let values = self.directory.values_of(value);
                let is_known = values.iter().any(|it| is_text(it) || is_collection(it));
                is_known.then(|| values.iter().any(is_text))
            }
        }
    }

    /// Whether every root still runs a release that takes only the old form.
    fn is_behind(&self, entry: &Entry) -> bool {
        let (ranges, floor) = (&self.provider.previous, entry.floor());
        floor.is_some_and(|floor| {
            !ranges.is_empty() && ranges.iter().all(|range| !range.reaches(floor.version()))
        })
    }

    /// Whether the list at a path has one item for every caller.
    pub fn has_one_item(&self, text: &str, body: &Item, path: &str) -> bool {
        let is_one =
            |value: &Expr| value.kind == ExpressionKind::Sequence && value.children.len() == 1;
        match body.at(&names(path))[..] {
            [item] if item.is_block => !item.is_dynamic,
            [item] => {
                let value = &text[item.inside.clone()];
                let resolved =
                    || Some(self.directory.values_of(value)).filter(|all| !all.is_empty());
                hcl::list_items(value).map_or_else(
                    || resolved().is_some_and(|all| all.iter().all(is_one)),
                    |all| all.len() == 1,
                )
            }
            _ => false,
        }
    }

    /// The new value, or why there is none.
    pub fn transformed(&self, transform: &Transform, value: &str) -> Result<String, String> {
        if transform.is_none() || (value == "null" && transform.map.is_empty()) {
            return Ok(value.to_owned());
        }
        if value.starts_with("<<") {
            return Err("Its value is a heredoc.".to_owned());
        }
        let (literal, term) = (hcl::literal(value), hcl::term(value));
        let mapped = |key: &str| {
            transform
                .map
                .iter()
                .find(|(old, _)| old == key)
                .map(|(_, new)| new.clone())
        };
        let guarded =
            |new: String, from: Null| match transform.required || self.nullness(value) < from {
                true => new,
                false => format!(
                    "{term} == null ? {} : {new}",
                    mapped("null").as_deref().unwrap_or("null")
                ),
            };
        if let Some(new) = transform
            .sibling
            .as_ref()
            .and_then(|sibling| sibling.apply(value))
        {
            return Ok(new);
        }
        if transform.is_new(value) {
            return Ok(value.to_owned());
        }
        if let Some(new) = literal.and_then(mapped) {
            return Ok(new);
        }
        if transform.negate {
            return Ok(match (literal, value.strip_prefix('!')) {
                (Some("true"), _) => "false".to_owned(),
                (Some("false"), _) => "true".to_owned(),
                (_, Some(rest))
                    if hcl::term(rest.trim_start_matches('!')) == rest.trim_start_matches('!') =>
                {
                    rest.to_owned()
                }
                _ => guarded(format!("!{term}"), Null::Unknown),
            });
        }
        if transform.list {
            return Ok(guarded(format!("[{value}]"), Null::Unknown));
        }
        if let Some(template) = transform.template.as_ref().filter(|_| value != "null") {
            return Ok(guarded(
                filled(template, &transform.without_start(value)),
                Null::Unknown,
            ));
        }
        match (
            &transform.sibling,
            literal,
            mapped("true").zip(mapped("false")),
        ) {
            (Some(Sibling { of, from, .. }), ..) => Err(format!(
                "Its value is not the `{}` of any `{}` in this module.",
                from.join("` or `"),
                of.join("` or `")
            )),
            (_, Some("null"), _) => Ok(value.to_owned()),
            (_, Some(_), _) => Err(format!("Nothing stands for the value {value}.")),
            (.., Some((yes, no))) => {
                let choice = format!("{term} ? {yes} : {no}");
                Ok(match guarded(format!("({choice})"), Null::Unknown) {
                    bare if bare == format!("({choice})") => choice,
                    guarded => guarded,
                })
            }
            _ => Err("Its value is not a literal.".to_owned()),
        }
    }
}

impl Transform {
    /// What the template puts before the value.
    fn start(&self) -> &str {
        self.template
            .as_ref()
            .and_then(|it| it.split_once("${value}"))
            .map_or("", |(start, _)| start)
    }

    /// Where a sibling has the new form, a value that comes from elsewhere may be that sibling already.
    fn without_start(&self, value: &str) -> String {
        let may_be_new = |sibling: &Sibling| {
            let reads = |name: &String| value.trim_end_matches(')').ends_with(&format!(".{name}"));
            hcl::term(value) != value || !sibling.from.iter().any(reads)
        };
        match self.sibling.as_ref().is_some_and(may_be_new)
            && self.start().len() > 1
            && hcl::literal(value).is_none()
        {
            true => format!("trimprefix({value}, {}\")", self.start()),
            false => value.to_owned(),
        }
    }

    /// Whether the template would repeat what a value has: it reads the sibling already, or starts in the same way.
    fn is_new(&self, value: &str) -> bool {
        let start = self.start();
        let reads = |name: &String| {
            value
                .split(['(', ')', ',', ' ', '}'])
                .any(|it| it.ends_with(&format!(".{name}")))
        };
        let is_sibling = |sibling: &Sibling| {
            sibling
                .of
                .iter()
                .any(|kind| value.contains(&format!("{kind}.")))
                && reads(&sibling.to)
                && !sibling.from.iter().any(reads)
                && self.template.is_some()
        };
        (start.len() > 1 && value.starts_with(start))
            || self.sibling.as_ref().is_some_and(is_sibling)
    }

    /// Whether a value that stays in its place needs no change, or shows no sign that it does.
    fn leaves(&self, name: &str, value: &str) -> bool {
        let ends_in = |attribute: &str| {
            value
                .strip_suffix(attribute)
                .is_some_and(|rest| rest.ends_with('.'))
        };
        match (&self.sibling, &self.template) {
            (Some(sibling), _) if sibling.apply(value).is_some() => false,
            (Some(sibling), Some(_)) if sibling.owner(value).is_some() => true,
            (_, Some(template)) => {
                let start = template.split("${value}").next().unwrap_or_default();
                let start = hcl::variables(start, "value")
                    .first()
                    .map_or(start, |at| &start[..at.start]);
                let is_copy = ends_in(name)
                    && !["var.", "local.", "each.", "module."]
                        .iter()
                        .any(|it| value.starts_with(it));
                value == "null" || is_copy || (start.len() > 1 && value.contains(start))
            }
            (Some(_), None) => true,
            _ if self.map.is_empty() => false,
            _ => hcl::literal(value)
                .is_none_or(|literal| self.map.iter().all(|(old, _)| old != literal)),
        }
    }
}

impl Sibling {
    fn apply(&self, value: &str) -> Option<String> {
        let (owner, attribute) = self.owner(value)?;
        self.from
            .iter()
            .any(|it| it == attribute)
            .then(|| format!("{owner}.{}", self.to))
    }

    /// The instance and the attribute, if the value is one attribute of one of the types.
    pub fn owner<'v>(&self, value: &'v str) -> Option<(&'v str, &'v str)> {
        let value = hcl::interpolated(value).unwrap_or(value);
        let rest = value.strip_prefix("data.").unwrap_or(value);
        let rest = self.of.iter().find_map(|kind| {
            rest.strip_prefix(kind.as_str())
                .filter(|it| it.starts_with('.'))
        })?;
        let steps = hcl::steps(rest);
        let whole = steps.last()?.span.end == rest.len() && (2..=3).contains(&steps.len());
        value.rsplit_once('.').filter(|_| whole)
    }
}

/// The template with `value` put in. A string joins the string around it.
fn filled(template: &str, value: &str) -> String {
    let is_string =
        matches!(&hcl::tokens(value).collect::<Vec<_>>()[..], [only] if only.kind == Kind::Text);
    let mut text = template.to_owned();
    for at in hcl::variables(template, "value").into_iter().rev() {
        match template[..at.start].ends_with("${") && template[at.end..].starts_with('}') {
            true if is_string => {
                text.replace_range(at.start - 2..at.end + 1, &value[1..value.len() - 1])
            }
            true => text.replace_range(at, value),
            false => text.replace_range(at, &hcl::term(value)),
        }
    }
    text
}

/// Whether it is known to be one.
fn is_collection(value: &Expr) -> bool {
    const GIVE_ONE: [&str; 8] = [
        "compact", "concat", "distinct", "flatten", "setunion", "split", "tolist", "toset",
    ];
    match &value.kind {
        ExpressionKind::Call(name) => GIVE_ONE.contains(&name.as_str()),
        ExpressionKind::Conditional => value.children.iter().skip(1).any(is_collection),
        kind => matches!(kind, ExpressionKind::Sequence | ExpressionKind::Splat),
    }
}

fn nullness(value: &Expr) -> Null {
    match &value.kind {
        ExpressionKind::Null => Null::Likely,
        ExpressionKind::Conditional => value
            .children
            .iter()
            .skip(1)
            .map(nullness)
            .max()
            .unwrap_or(Null::Unknown),
        ExpressionKind::Call(name) if PASS_NULL.contains(&name.as_str()) => Null::Unknown,
        ExpressionKind::Name(_)
        | ExpressionKind::Member(_)
        | ExpressionKind::Index
        | ExpressionKind::Unknown => Null::Unknown,
        _ => Null::Never,
    }
}

fn plain(value: &Expr) -> Option<String> {
    match &value.kind {
        ExpressionKind::Null => Some("null".to_owned()),
        ExpressionKind::Boolean(value) => Some(value.to_string()),
        ExpressionKind::Number(number) => {
            (number.fract() == 0.0).then(|| (*number as i64).to_string())
        }
        ExpressionKind::Text(text) => Some(text.clone()),
        ExpressionKind::Sequence if value.children.is_empty() => Some("[]".to_owned()),
        _ => None,
    }
}
