//! Folds the calls whose result is certain. Any other call is left for the engine.

use super::fold::Fold;
use super::marker;
use super::types::Type;
use crate::syntax::{Expr, Kind, Step};

impl Fold<'_> {
    pub(super) fn function(&mut self, name: &str, args: &[Expr]) -> Option<Expr> {
        let texts = || {
            args.iter()
                .map(|arg| arg.as_str().filter(|text| text.is_ascii()))
                .collect::<Option<Vec<_>>>()
        };
        self.marker(name, args)
            .or_else(|| self.conversion(name, args))
            .or_else(|| self.choice(name, args))
            .or_else(|| self.collection(name, args))
            .or_else(|| on_text(name, &texts()?))
    }

    fn marker(&mut self, name: &str, args: &[Expr]) -> Option<Expr> {
        match (name, args) {
            (marker::ALL_OR_NOTHING, [value]) => never_fails(value).then(|| value.clone()),
            (marker::GUARD, [value, _]) if value.is_null() => Some(Expr::null()),
            (marker::GUARD, [value, result]) => {
                let passes_null = [marker::LIST, marker::SET, marker::MAP]
                    .iter()
                    .any(|it| result.args_of(it) == Some(std::slice::from_ref(value)));
                (self.never_null(value) || passes_null || value == result).then(|| result.clone())
            }
            (marker::DEFAULT | marker::FALLBACK, [value, default]) if value.is_null() => {
                Some(default.clone())
            }
            (marker::FALLBACK, [value, default]) if value.as_str() == Some("") => {
                Some(default.clone())
            }
            (marker::DEFAULT | marker::FALLBACK, [value, _]) => {
                self.never_null(value).then(|| value.clone())
            }
            (marker::OPTIONAL, [object, name]) => {
                let (object, step) = (self.strict(object), [Step::attr(name.as_str()?)]);
                match (self.entries(&object), self.type_of(&object)) {
                    (Some(entries), _) => Some(
                        entries
                            .into_iter()
                            .find(|(key, _)| key == name)
                            .map_or_else(Expr::null, |(_, value)| value),
                    ),
                    (_, kind @ Type::Object(_)) => Some(
                        kind.field(name.as_str()?)
                            .map_or_else(Expr::null, |_| self.traverse(object, &step)),
                    ),
                    _ => None,
                }
            }
            (marker::LIST | marker::SET | marker::MAP, [value]) => {
                let copies = self.one_to_one(value).filter(|(each, converted)| {
                    !converted && each.value == Expr::name(&each.value_name)
                });
                match (name, self.type_of(value)) {
                    (marker::LIST, Type::List(_))
                    | (marker::SET, Type::Set(_))
                    | (marker::MAP, Type::Map(_)) => Some(value.clone()),
                    // Only a source with one element type: a tuple's elements would be given one.
                    _ => copies
                        .filter(|(each, _)| {
                            self.type_of(&each.collection).element() != Type::Any
                                && self.type_of(&each.collection).is_keyed()
                                    == (name == marker::MAP)
                        })
                        .map(|(each, _)| self.call(name, vec![each.collection])),
                }
            }
            _ => None,
        }
    }

    fn conversion(&mut self, name: &str, args: &[Expr]) -> Option<Expr> {
        let [value] = args else { return None };
        match (name, self.type_of(value)) {
            ("tostring" | "tonumber" | "tobool" | "toset" | "tolist" | "tomap", _)
                if value.is_null() =>
            {
                Some(Expr::null())
            }
            ("tostring", Type::String) | ("tonumber", Type::Number) | ("tobool", Type::Bool) => {
                Some(value.clone())
            }
            ("toset", Type::Set(_)) | ("tolist", Type::List(_)) | ("tomap", Type::Map(_)) => {
                Some(value.clone())
            }
            ("toset", _) => value
                .args_of(marker::LIST)
                .map(|inner| self.call(name, inner.to_vec())),
            ("tostring", _) => value.scalar_text().map(Expr::string),
            ("tonumber", _) => value.as_str()?.parse().ok().map(Expr::number),
            ("tobool", _) => value.as_bool().map(|value| Kind::Bool(value).into()),
            ("sensitive" | "nonsensitive", _) => value.is_literal().then(|| value.clone()),
            _ => None,
        }
    }

    /// Functions that pick one of their arguments.
    fn choice(&mut self, name: &str, args: &[Expr]) -> Option<Expr> {
        match (name, args) {
            ("coalesce" | "lookup", [_, dropped @ ..])
                if self.tolerant && !dropped.iter().all(never_fails) =>
            {
                None
            }
            ("try", [first, rest @ ..]) if self.always_fails(first) && !rest.is_empty() => {
                Some(self.call(name, rest.to_vec()))
            }
            ("try", [first, rest @ ..]) => {
                (never_fails(first) || rest.is_empty()).then(|| first.clone())
            }
            ("can", [value]) => (never_fails(value) || self.always_fails(value))
                .then(|| Kind::Bool(never_fails(value)).into()),
            ("coalesce", [first, rest @ ..])
                if !rest.is_empty()
                    && (first.is_null()
                        || (first.as_str() == Some("")
                            && self.type_of(&rest[0]) == Type::String)) =>
            {
                Some(self.call(name, rest.to_vec()))
            }
            ("coalesce", [first, ..]) => {
                let has_text = |part: &Expr| part.as_str().is_some_and(|text| !text.is_empty());
                (has_text(first)
                    || matches!(first.kind(), Kind::Template(parts) if parts.iter().any(has_text)))
                .then(|| first.clone())
            }
            ("lookup", [map, key, default @ ..]) => {
                let (entries, key) = (self.entries(map)?, Expr::string(key.scalar_text()?));
                let found = entries
                    .into_iter()
                    .find(|(name, _)| *name == key)
                    .map(|(_, value)| value);
                // From a map, the default takes the elements' type.
                found.or_else(|| {
                    default
                        .first()
                        .filter(|it| {
                            matches!(map.kind(), Kind::Object(_))
                                || self.type_of(it) == Type::String
                                || it.is_null()
                        })
                        .cloned()
                })
            }
            _ => None,
        }
    }

    fn always_fails(&self, expr: &Expr) -> bool {
        let Kind::Traversal(base, steps) = expr.kind() else {
            return false;
        };
        // Folding has taken every step that leads somewhere.
        steps.first().is_some_and(|step| step.key().is_some())
            && (base.is_null() || self.entries(base).is_some())
    }

    fn collection(&mut self, name: &str, args: &[Expr]) -> Option<Expr> {
        let values = |fold: &Self, of: &Expr| {
            Some(
                fold.entries(of)?
                    .into_iter()
                    .map(|(_, value)| value)
                    .collect::<Vec<_>>(),
            )
        };
        let tuple = |items: Vec<Expr>| Some(Kind::Tuple(items).into());
        match (name, args) {
            ("length" | "keys" | "values", [of]) if self.strict(of) != *of => {
                Some(self.call(name, vec![self.strict(of)]))
            }
            ("length", [of]) => match self.entries(of) {
                Some(entries) => i64::try_from(entries.len()).ok().map(Expr::number),
                None => {
                    let (each, _) = self.one_to_one(of).filter(|_| !self.tolerant)?;
                    let count = each
                        .collection
                        .args_of("range")
                        .filter(|args| args.len() == 1)
                        .map(|args| self.call("tonumber", args.to_vec()));
                    Some(count.unwrap_or_else(|| self.call(name, vec![each.collection])))
                }
            },
            ("keys", [of]) => tuple(self.entries(of)?.into_iter().map(|(key, _)| key).collect()),
            ("values", [of]) => tuple(values(self, of)?),
            ("one", [of]) => values(self, of)
                .filter(|items| items.len() <= 1)
                .map(|mut items| items.pop().unwrap_or_else(Expr::null)),
            ("element", [of, index]) => {
                let items = values(self, of)?;
                items
                    .get(
                        usize::try_from(index.as_integer()?)
                            .ok()?
                            .checked_rem(items.len())?,
                    )
                    .cloned()
            }
            ("contains", [of, wanted]) => {
                let items = values(self, of)
                    .filter(|items| items.iter().chain([wanted]).all(|it| it.as_str().is_some()))?;
                Some(Kind::Bool(items.contains(wanted)).into())
            }
            ("concat", _) => {
                let items = args
                    .iter()
                    .map(|arg| values(self, arg))
                    .collect::<Option<Vec<_>>>()?
                    .concat();
                // Lists, unlike tuples, are given one element type.
                tuple(Some(items).filter(|items| {
                    args.iter().any(|arg| arg.items().is_some()) || self.one_type(items)
                })?)
            }
            ("flatten", [of]) => tuple(self.flattened(of)?),
            ("merge", [_, ..]) => {
                let entries = args
                    .iter()
                    .filter(|arg| !arg.is_null())
                    .map(|arg| self.entries(arg))
                    .collect::<Option<Vec<_>>>()?
                    .concat();
                self.entries(&Kind::Object(entries).into())
                    .map(|entries| Kind::Object(entries).into())
            }
            ("join", [separator, of]) if separator.as_str().is_some() => {
                let parts = values(self, of)?
                    .into_iter()
                    .flat_map(|item| [separator.clone(), item])
                    .skip(1)
                    .collect();
                Some(self.node(Kind::Template(parts)))
            }
            ("format", [pattern, rest @ ..]) => {
                let pieces: Vec<&str> = pattern.as_str()?.split("%s").collect();
                let plain = pieces.len() == rest.len() + 1
                    && !pieces.iter().any(|piece| piece.contains('%'));
                let parts = pieces
                    .iter()
                    .zip(rest.iter().cloned().chain([Expr::string("")]))
                    .flat_map(|(piece, arg)| [Expr::string(*piece), arg]);
                plain.then(|| self.node(Kind::Template(parts.collect())))
            }
            _ => None,
        }
    }

    fn flattened(&self, list: &Expr) -> Option<Vec<Expr>> {
        let items = self
            .entries(list)?
            .into_iter()
            .map(|(_, item)| match self.type_of(&item) {
                Type::Any => None,
                kind if kind.is_sequence() || kind.is_set() => self.flattened(&item),
                _ => Some(vec![item]),
            });
        Some(items.collect::<Option<Vec<_>>>()?.concat())
    }
}

pub(super) fn never_fails(expr: &Expr) -> bool {
    match expr.kind() {
        Kind::Tuple(items) => items.iter().all(never_fails),
        Kind::Object(entries) => entries
            .iter()
            .all(|(key, value)| key.is_literal() && never_fails(value)),
        _ => {
            expr.is_literal()
                || matches!(expr.as_reference(), Some((_, []) | ("var" | "local", [_])))
        }
    }
}

/// The arguments are ASCII, on which the engines and Rust agree.
fn on_text(name: &str, args: &[&str]) -> Option<Expr> {
    Some(Expr::string(match (name, args) {
        ("lower", [text]) => text.to_lowercase(),
        ("upper", [text]) => text.to_uppercase(),
        ("trimspace", [text]) => text.trim().to_owned(),
        ("trimprefix", [text, prefix]) => text.strip_prefix(prefix).unwrap_or(text).to_owned(),
        ("trimsuffix", [text, suffix]) => text.strip_suffix(suffix).unwrap_or(text).to_owned(),
        // Slashes around the pattern make it a regular expression.
        ("replace", [text, old, new])
            if !(old.is_empty() || (old.starts_with('/') && old[1..].ends_with('/')))
                && text.len() * new.len() < 1 << 20 =>
        {
            text.replace(old, new)
        }
        ("basename", [path])
            if !path.is_empty() && !path.ends_with('/') && !path.contains('\\') =>
        {
            crate::workspace::path::name(path).to_owned()
        }
        ("split", [separator, text]) if !separator.is_empty() => {
            return Some(Expr::call(
                marker::LIST,
                vec![Kind::Tuple(text.split(separator).map(Expr::string).collect()).into()],
            ));
        }
        _ => return None,
    }))
}
