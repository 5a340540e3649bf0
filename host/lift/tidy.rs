//! Turns a lifted expression into plain HCL: markers are written out, and symbols get readable names.

use hcl::expr::BinaryOperator;

use super::{Lifter, marker};
use crate::syntax::{Expr, For, Kind, Step, is_identifier};

const RESERVED: [&str; 16] = [
    "var",
    "local",
    "module",
    "data",
    "resource",
    "ephemeral",
    "each",
    "count",
    "path",
    "terraform",
    "self",
    "for",
    "if",
    "null",
    "true",
    "false",
];

impl Lifter<'_> {
    /// `names` gives what the free symbols stand for. `nullable_symbols` says whether any of them may hold null.
    pub(super) fn tidy(
        &self,
        expr: &Expr,
        names: &[(String, Expr)],
        nullable_symbols: bool,
    ) -> Expr {
        let tidy = |expr: &Expr| self.tidy(expr, names, nullable_symbols);
        let is_null =
            |value: &Expr, operator| Expr::from(Kind::Binary(operator, tidy(value), Expr::null()));
        match expr.kind() {
            Kind::Name(name, _) => names
                .iter()
                .rev()
                .find(|(symbol, _)| symbol == name)
                .map_or(expr, |(_, plain)| plain)
                .clone(),
            Kind::For(each) => self.tidy_loop(each, names, nullable_symbols),
            Kind::Call {
                name,
                args,
                expand: false,
            } => match (name.as_str(), &args[..]) {
                (marker::GUARD, [value, result]) => Kind::Conditional(
                    is_null(value, BinaryOperator::Eq),
                    Expr::null(),
                    tidy(result),
                )
                .into(),
                (marker::DEFAULT, [value, default]) => {
                    let tested = value
                        .args_of(marker::GUARD)
                        .or(value.args_of("tostring"))
                        .and_then(<[Expr]>::first)
                        .unwrap_or(value);
                    Kind::Conditional(
                        is_null(tested, BinaryOperator::NotEq),
                        tidy(&present(&self.fold.strict(value))),
                        tidy(default),
                    )
                    .into()
                }
                (marker::FALLBACK, [value, default]) => {
                    let uses_symbol =
                        value.any(&mut |part| matches!(part.kind(), Kind::Name(name, _) if name.contains('#')));
                    match self.traits(value).nullable || (uses_symbol && nullable_symbols) {
                        true => Expr::call("coalesce", vec![tidy(value), default.clone()]),
                        false => tidy(value),
                    }
                }
                (marker::ALL_OR_NOTHING, [value]) => tidy(value),
                (marker::OPTIONAL, [_, _]) => {
                    Expr::call("try", vec![tidy(&present(expr)), Expr::null()])
                }
                (marker::LIST | marker::SET | marker::MAP, [value]) => {
                    Expr::call(&name.replace('%', "to"), vec![tidy(value)])
                }
                _ => Expr::call(name, args.iter().map(tidy).collect()),
            },
            Kind::Template(parts) => {
                let bare = |part: Expr| {
                    part.args_of("tostring")
                        .and_then(<[Expr]>::first)
                        .filter(|_| parts.len() > 1)
                        .cloned()
                        .unwrap_or(part)
                };
                Kind::Template(parts.iter().map(tidy).map(bare).collect()).into()
            }
            kind => match kind.map(&mut |child| tidy(child)) {
                Kind::Traversal(base, steps) => match base.kind() {
                    Kind::Traversal(inner, before) if !before.contains(&Step::Splat) => {
                        Kind::Traversal(inner.clone(), [&before[..], &steps].concat()).into()
                    }
                    _ => Kind::Traversal(base, steps).into(),
                },
                other => other.into(),
            },
        }
    }

    fn tidy_loop(&self, each: &For, names: &[(String, Expr)], nullable_symbols: bool) -> Expr {
        let used = |symbol: &str| each.inner().any(|inner| inner.mentions(symbol));
        let mut inner_names = names.to_vec();
        let mut name = |symbol: &str| {
            let hint = symbol
                .split('#')
                .next()
                .filter(|hint| is_identifier(hint))
                .unwrap_or("item");
            let taken = |name: &String| {
                RESERVED.contains(&name.as_str())
                    || used(name)
                    || inner_names.iter().any(|(_, plain)| plain.mentions(name))
            };
            let plain = [hint.to_owned()]
                .into_iter()
                .chain((2..).map(|number| format!("{hint}{number}")))
                .find(|name| !taken(name))
                .unwrap_or_default();
            inner_names.push((symbol.to_owned(), Expr::name(&plain)));
            plain
        };
        let key_name = each
            .key_name
            .as_deref()
            .filter(|symbol| used(symbol))
            .map(&mut name);
        let value_name = name(&each.value_name);
        let inner_nullable = nullable_symbols || self.traits(&each.collection).nullable;
        let inner = |expr: &Expr| self.tidy(expr, &inner_names, inner_nullable);
        Kind::from(For {
            key_name,
            value_name,
            collection: self.tidy(&each.collection, names, nullable_symbols),
            key: each.key.as_ref().map(inner),
            value: inner(&each.value),
            condition: each.condition.as_ref().map(inner),
            grouping: each.grouping,
        })
        .into()
    }
}

/// A value that has just been found not to be null needs no `try`.
fn present(value: &Expr) -> Expr {
    match (value.args_of("tostring"), value.args_of(marker::OPTIONAL)) {
        (Some([inner]), _) => Expr::call("tostring", vec![present(inner)]),
        (_, Some([object, name])) => Kind::Traversal(
            object.clone(),
            vec![Step::attr(name.as_str().unwrap_or_default())],
        )
        .into(),
        _ => value.clone(),
    }
}

/// For a rule that looks at a value's content, and does not care whether it is a map or an object.
pub(super) fn without_conversions(expr: &Expr) -> Expr {
    match [
        marker::ALL_OR_NOTHING,
        marker::LIST,
        marker::MAP,
        "tolist",
        "tomap",
        "tostring",
    ]
    .iter()
    .find_map(|name| expr.args_of(name))
    {
        Some([value]) => without_conversions(value),
        _ => expr.kind().map(&mut without_conversions).into(),
    }
}
