//! Builds expressions, and simplifies each node as it is made. Every step keeps the value that the engine would get.

use std::collections::BTreeMap;

use hcl::eval::{Context, Evaluate};
use hcl::expr::{BinaryOp, BinaryOperator, Operation, UnaryOp};

use super::marker;
use super::types::Type;
use crate::model::Module;
use crate::syntax::{Expr, For, HIGHEST, Kind, Step};

/// A literal collection with more entries stays a loop.
const MOST_UNROLLED: usize = 200;
/// Nodes that one lift may build. Expressions can double at every step.
const FUEL: u32 = 400_000;
pub const LARGEST: u32 = 20_000;

pub struct Fold<'m> {
    /// Lifted expressions are in this module's terms.
    pub root: &'m Module,
    pub symbol_types: Vec<(String, Type)>,
    /// Inside `try` or `can`, where a step that might fail has to stay.
    pub tolerant: bool,
    fuel: u32,
}

pub type Bindings<'a> = &'a [(&'a str, Expr)];

impl<'m> Fold<'m> {
    pub fn new(root: &'m Module) -> Self {
        Self {
            root,
            symbol_types: Vec::new(),
            tolerant: false,
            fuel: FUEL,
        }
    }

    pub fn refuel(&mut self) {
        self.fuel = FUEL;
    }

    pub fn exhausted(&self) -> bool {
        self.fuel == 0
    }

    /// A node whose children are folded already.
    pub fn node(&mut self, kind: Kind) -> Expr {
        let expr = Expr::from(kind);
        self.fuel = if expr.size() > LARGEST || expr.height() > HIGHEST {
            0
        } else {
            self.fuel.saturating_sub(1)
        };
        if self.exhausted() {
            return Expr::null();
        }
        let folded = match expr.kind() {
            Kind::Template(parts) => Some(self.template(parts)),
            Kind::Traversal(base, steps) => Some(self.traverse(base.clone(), steps)),
            Kind::Call {
                name,
                args,
                expand: false,
            } => self.function(name, args),
            Kind::Call {
                name,
                args,
                expand: true,
            } => args
                .split_last()
                .and_then(|(last, before)| Some(self.call(name, [before, last.items()?].concat()))),
            Kind::Unary(operator, operand) => {
                literal(operand).and_then(|it| evaluate(UnaryOp::new(*operator, it).into()))
            }
            Kind::Binary(operator, left, right) => self.binary(*operator, left, right),
            Kind::Conditional(test, yes, no) => self.conditional(test, yes, no),
            Kind::For(each) => self.comprehension(each),
            _ => None,
        };
        folded.unwrap_or(expr)
    }

    pub fn call(&mut self, name: &str, args: Vec<Expr>) -> Expr {
        self.node(Kind::Call {
            name: name.to_owned(),
            args,
            expand: false,
        })
    }

    /// Folds again, with symbols replaced, and with the types of the symbols that it binds known.
    pub fn rebuild(&mut self, expr: &Expr, bindings: Bindings) -> Expr {
        if self.exhausted() {
            return Expr::null();
        }
        let kind = match expr.kind() {
            Kind::Name(name, _) => {
                return bindings
                    .iter()
                    .find(|(symbol, _)| symbol == name)
                    .map_or(expr, |(_, value)| value)
                    .clone();
            }
            Kind::For(each) => {
                let collection = self.rebuild(&each.collection, bindings);
                let outer = self.bind(each.key_name.as_deref(), &each.value_name, &collection);
                let inner = self.rebuild_inner(each, bindings);
                self.symbol_types.truncate(outer);
                For {
                    collection,
                    ..inner
                }
                .into()
            }
            kind => {
                let outer = self.tolerant;
                self.tolerant |=
                    matches!(kind, Kind::Call { name, .. } if name == "try" || name == "can");
                let kind = kind.map(&mut |child| self.rebuild(child, bindings));
                self.tolerant = outer;
                kind
            }
        };
        self.node(kind)
    }

    fn rebuild_inner(&mut self, each: &For, bindings: Bindings) -> For {
        let key = each.key.as_ref().map(|key| self.rebuild(key, bindings));
        let condition = each
            .condition
            .as_ref()
            .map(|test| self.rebuild(test, bindings));
        For {
            key,
            condition,
            value: self.rebuild(&each.value, bindings),
            ..each.clone()
        }
    }

    /// Records the types of a loop's symbols. Returns how many were known before.
    pub fn bind(&mut self, key: Option<&str>, value: &str, collection: &Expr) -> usize {
        let (outer, kind) = (self.symbol_types.len(), self.type_of(collection));
        self.symbol_types
            .extend(key.map(|key| (key.to_owned(), kind.key())));
        self.symbol_types.push((value.to_owned(), kind.element()));
        outer
    }

    /// A value that is about to be used in a way that fails on null needs no guard.
    pub fn strict(&self, expr: &Expr) -> Expr {
        match expr.args_of(marker::GUARD) {
            Some([_, result]) if !self.tolerant => self.strict(result),
            _ => expr.clone(),
        }
    }

    /// The keys and values of a collection whose keys are known, in the engine's order.
    pub fn entries(&self, expr: &Expr) -> Option<Vec<(Expr, Expr)>> {
        match expr.kind() {
            Kind::Tuple(items) => {
                Some((0..).map(Expr::number).zip(items.iter().cloned()).collect())
            }
            Kind::Object(entries) => {
                let sorted: BTreeMap<String, Expr> = entries
                    .iter()
                    .map(|(key, value)| Some((key.scalar_text()?, value.clone())))
                    .collect::<Option<_>>()?;
                Some(
                    sorted
                        .into_iter()
                        .map(|(key, value)| (Expr::string(key), value))
                        .collect(),
                )
            }
            Kind::Call {
                name,
                args,
                expand: false,
            } if args.len() == 1 => {
                let values = |entries: Vec<(Expr, Expr)>| {
                    entries
                        .into_iter()
                        .map(|(_, value)| value)
                        .collect::<Vec<_>>()
                };
                match name.as_str() {
                    "range" => {
                        let count = args[0]
                            .as_integer()
                            .filter(|count| (0..=MOST_UNROLLED as i64).contains(count))?;
                        Some(
                            (0..count)
                                .map(|index| (Expr::number(index), Expr::number(index)))
                                .collect(),
                        )
                    }
                    "toset" | marker::SET => {
                        let items = values(self.entries(&args[0])?);
                        let sorted: BTreeMap<&str, &Expr> = items
                            .iter()
                            .map(|item| Some((item.as_str()?, item)))
                            .collect::<Option<_>>()?;
                        Some(
                            sorted
                                .into_values()
                                .map(|item| (item.clone(), item.clone()))
                                .collect(),
                        )
                    }
                    marker::MAP => self.entries(&args[0]),
                    "tomap" => self
                        .entries(&args[0])
                        .filter(|entries| self.one_type(&values(entries.clone()))),
                    "tolist" | marker::LIST => {
                        let items = Some(values(self.entries(&args[0])?))
                            .filter(|items| name == marker::LIST || self.one_type(items))?;
                        self.entries(&Kind::Tuple(items).into())
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Whether the engine would leave these values as they are when it gives them one type.
    pub fn one_type(&self, values: &[Expr]) -> bool {
        let types: Vec<Type> = values
            .iter()
            .filter(|value| !value.is_null())
            .map(|value| self.type_of(value))
            .collect();
        types
            .windows(2)
            .all(|pair| pair[0] == pair[1] && pair[0] != Type::Any)
    }

    pub fn never_null(&self, expr: &Expr) -> bool {
        match expr.kind() {
            Kind::Null | Kind::Name(..) => false,
            Kind::Traversal(_, steps) => match (expr.as_reference(), &steps[..]) {
                (Some(("var", _)), [Step::Attr(name, _)]) => {
                    self.root
                        .get(&format!("var.{name}"))
                        .and_then(|it| it.value("nullable")?.as_bool())
                        == Some(false)
                }
                _ => steps.contains(&Step::Splat),
            },
            Kind::Conditional(_, yes, no) => self.never_null(yes) && self.never_null(no),
            Kind::Call { name, args, .. } => match name.as_str() {
                "tostring"
                | "tonumber"
                | "tobool"
                | "toset"
                | "tolist"
                | "tomap"
                | marker::SET
                | marker::LIST
                | marker::MAP => args.iter().all(|arg| self.never_null(arg)),
                marker::DEFAULT | marker::FALLBACK => args.iter().any(|arg| self.never_null(arg)),
                _ => [
                    "format", "join", "lower", "upper", "replace", "length", "keys", "values",
                    "concat", "flatten", "range", "coalesce",
                ]
                .contains(&name.as_str()),
            },
            _ => true,
        }
    }

    fn template(&mut self, parts: &[Expr]) -> Expr {
        let mut joined: Vec<Expr> = Vec::new();
        let mut pending: Vec<Expr> = parts.iter().rev().cloned().collect();
        while let Some(part) = pending.pop() {
            match (
                part.kind(),
                part.scalar_text(),
                joined.last().and_then(Expr::as_str),
            ) {
                (Kind::Template(inner), ..) => pending.extend(inner.iter().rev().cloned()),
                (
                    Kind::Call {
                        name,
                        args,
                        expand: false,
                    },
                    ..,
                ) if name == "tostring" && args.len() == 1 => pending.push(args[0].clone()),
                (_, Some(text), _) if text.is_empty() => {}
                (_, Some(text), Some(before)) => {
                    let both = Expr::string(format!("{before}{text}"));
                    joined.pop();
                    joined.push(both);
                }
                (_, text, _) => joined.push(text.map_or(part, Expr::string)),
            }
        }
        // Text can double at every step too.
        if joined
            .iter()
            .filter_map(Expr::as_str)
            .any(|text| text.len() > 1 << 20)
        {
            self.fuel = 0;
        }
        match &joined[..] {
            [] => Expr::string(""),
            [only]
                if only.as_str().is_some()
                    || (!self.tolerant && self.type_of(only) == Type::String) =>
            {
                only.clone()
            }
            // Under `try`, a template fails on null where the bare value would not.
            [only] if self.tolerant => Kind::Template(vec![only.clone(), Expr::string("")]).into(),
            _ => Kind::Template(joined).into(),
        }
    }

    pub fn traverse(&mut self, base: Expr, steps: &[Step]) -> Expr {
        let Some((step, rest)) = steps.split_first() else {
            return base;
        };
        if *step == Step::Splat {
            return self
                .splat(&base, rest)
                .unwrap_or_else(|| extend(base, steps));
        }
        let base = self.strict(&base);
        match self.select(&base, step) {
            Some(next) => self.traverse(next, rest),
            None => extend(base, steps),
        }
    }

    fn splat(&mut self, base: &Expr, rest: &[Step]) -> Option<Expr> {
        let items = match base.kind() {
            Kind::Null => Vec::new(),
            Kind::Object(_) => vec![base.clone()],
            Kind::For(each) if each.key.is_none() => {
                let value = self.traverse(each.value.clone(), rest);
                return Some(
                    Kind::from(For {
                        value,
                        ..(**each).clone()
                    })
                    .into(),
                );
            }
            _ if self.type_of(base).is_keyed() => return None,
            _ => self
                .entries(base)?
                .into_iter()
                .map(|(_, item)| item)
                .collect(),
        };
        Some(
            Kind::Tuple(
                items
                    .into_iter()
                    .map(|item| self.traverse(item, rest))
                    .collect(),
            )
            .into(),
        )
    }

    fn select(&mut self, base: &Expr, step: &Step) -> Option<Expr> {
        if let (Some(key), Some(entries)) = (
            step.key(),
            self.entries(base).filter(|_| !self.type_of(base).is_set()),
        ) {
            return entries
                .into_iter()
                .find(|(name, _)| name.scalar_text().as_ref() == Some(&key))
                .map(|(_, value)| value);
        }
        if self.tolerant {
            return None;
        }
        let key = match step {
            Step::Index(key) => key.clone(),
            other => Expr::string(other.key()?),
        };
        if let Kind::Conditional(test, yes, no) = base.kind() {
            let [yes, no] =
                [yes, no].map(|branch| self.traverse(branch.clone(), std::slice::from_ref(step)));
            return Some(self.node(Kind::Conditional(test.clone(), yes, no)));
        }
        // The key is there, or the original would fail too. So a loop gives its body for that key.
        let (each, converted) = self.one_to_one(base)?;
        let counted = each
            .collection
            .args_of("range")
            .is_some_and(|args| args.len() == 1);
        let source = self.type_of(&each.collection);
        let value = match each.key.is_some() {
            false if counted => key.clone(),
            true if source.is_set() => key.clone(),
            keyed
                if (keyed && (converted || source.is_keyed()))
                    || (!keyed && source.is_sequence()) =>
            {
                self.traverse(each.collection.clone(), std::slice::from_ref(step))
            }
            true if !each.value.mentions(&each.value_name) => Expr::null(),
            _ => return None,
        };
        let key = if each.key.is_some() {
            self.call("tostring", vec![key])
        } else {
            key
        };
        Some(self.rebuild(
            &each.value,
            &[
                (each.key_name.as_deref().unwrap_or_default(), key),
                (&each.value_name, value),
            ],
        ))
    }

    /// A loop that keeps every element under its own key, and whether it converts a variable.
    pub fn one_to_one(&self, expr: &Expr) -> Option<(For, bool)> {
        let converted = expr
            .args_of(marker::MAP)
            .or(expr.args_of(marker::LIST))
            .and_then(|args| args.first());
        let Kind::For(each) = converted.unwrap_or(expr).kind() else {
            return None;
        };
        let same_keys = each.key.is_none() || each.key == each.key_name.as_deref().map(Expr::name);
        (same_keys && each.condition.is_none() && !each.grouping)
            .then(|| ((**each).clone(), converted.is_some()))
    }

    fn binary(&mut self, operator: BinaryOperator, left: &Expr, right: &Expr) -> Option<Expr> {
        let equality = matches!(operator, BinaryOperator::Eq | BinaryOperator::NotEq);
        let tested = [(left, right), (right, left)]
            .into_iter()
            .find(|(_, other)| equality && other.is_null())
            .map(|(it, _)| it);
        if let Some(tested) = tested.filter(|it| !it.is_null()) {
            return match tested.args_of(marker::GUARD).or(tested.args_of("tostring")) {
                _ if self.never_null(tested) && !self.tolerant => {
                    Some(Kind::Bool(operator == BinaryOperator::NotEq).into())
                }
                Some([value, ..]) => {
                    Some(self.node(Kind::Binary(operator, value.clone(), Expr::null())))
                }
                _ => None,
            };
        }
        if let (BinaryOperator::And | BinaryOperator::Or, false) = (operator, self.tolerant) {
            let (known, other) = [(left, right), (right, left)]
                .into_iter()
                .find_map(|(it, other)| Some((it.as_bool()?, other)))?;
            let decides = known == (operator == BinaryOperator::Or);
            return if decides {
                Some(Kind::Bool(known).into())
            } else {
                Some(other.clone()).filter(|it| self.type_of(it) == Type::Bool)
            };
        }
        // The engines divide exactly and have no largest number, so only small whole numbers are safe here.
        let small = |it: &Expr| {
            equality
                || it
                    .as_integer()
                    .is_some_and(|number| (0..1 << 31).contains(&number))
        };
        let by_zero = operator == BinaryOperator::Mod && right.as_integer() == Some(0);
        let safe = small(left) && small(right) && operator != BinaryOperator::Div && !by_zero;
        evaluate(BinaryOp::new(literal(left).filter(|_| safe)?, operator, literal(right)?).into())
    }

    fn conditional(&mut self, test: &Expr, yes: &Expr, no: &Expr) -> Option<Expr> {
        let Some(holds) = test.as_bool() else {
            return (yes == no && !self.tolerant).then(|| yes.clone());
        };
        let (chosen, other) = if holds { (yes, no) } else { (no, yes) };
        // The engine gives both results one type.
        Some(match (self.type_of(chosen), self.type_of(other)) {
            (Type::Number | Type::Bool, Type::String) => {
                self.call("tostring", vec![chosen.clone()])
            }
            (kind, Type::Set(_)) if kind.is_sequence() => self.call("toset", vec![chosen.clone()]),
            _ => chosen.clone(),
        })
    }

    fn comprehension(&mut self, each: &For) -> Option<Expr> {
        let condition = each
            .condition
            .clone()
            .filter(|test| test.as_bool() != Some(true));
        let each = For {
            collection: self.strict(&each.collection),
            condition,
            ..each.clone()
        };
        Some(
            self.unroll(&each)
                .or_else(|| self.fuse(&each))
                .unwrap_or_else(|| Kind::from(each).into()),
        )
    }

    fn unroll(&mut self, each: &For) -> Option<Expr> {
        let entries = self
            .entries(&each.collection)
            .filter(|entries| entries.len() <= MOST_UNROLLED && !each.grouping)?;
        let mut results = Vec::new();
        for (key, value) in entries {
            let one = self.rebuild_inner(
                each,
                &[
                    (each.key_name.as_deref().unwrap_or_default(), key),
                    (&each.value_name, value),
                ],
            );
            if one.condition.map_or(Some(true), |test| test.as_bool())? {
                results.push((
                    one.key
                        .map(|key| key.scalar_text().map_or(key, Expr::string)),
                    one.value,
                ));
            }
        }
        Some(match each.key {
            Some(_) => Kind::Object(
                results
                    .into_iter()
                    .filter_map(|(key, value)| Some((key?, value)))
                    .collect(),
            )
            .into(),
            None => Kind::Tuple(results.into_iter().map(|(_, value)| value).collect()).into(),
        })
    }

    /// Runs a loop over another loop's source, where that gives the same keys in the same order.
    fn fuse(&mut self, each: &For) -> Option<Expr> {
        let (collection, value) = self.source_of(
            &each.collection,
            each.key_name.as_deref(),
            &each.value_name,
            |name| each.inner().any(|it| it.mentions(name)),
        )?;
        let fused = For {
            collection,
            ..self.rebuild_inner(each, &[(&each.value_name, value)])
        };
        Some(self.node(fused.into()))
    }

    /// If `collection` only reshapes the elements of another: that one, and the reshaped element in terms of these symbols.
    pub fn source_of(
        &mut self,
        collection: &Expr,
        key: Option<&str>,
        value: &str,
        uses: impl Fn(&str) -> bool,
    ) -> Option<(Expr, Expr)> {
        let (inner, converted) = self.one_to_one(collection)?;
        let source = self.type_of(&inner.collection);
        let same_keys = match inner.key.is_some() {
            true => converted || source.is_keyed() || source == Type::Set(Type::String.into()),
            false => source.is_sequence() || !key.is_some_and(&uses),
        };
        let inner_key = inner
            .key_name
            .as_deref()
            .filter(|name| inner.value.mentions(name));
        if !same_keys || self.tolerant || (inner_key.is_some() && key.is_none()) {
            return None;
        }
        let names = [
            (
                inner_key.unwrap_or_default(),
                Expr::name(key.unwrap_or_default()),
            ),
            (inner.value_name.as_str(), Expr::name(value)),
        ];
        Some((inner.collection.clone(), self.rebuild(&inner.value, &names)))
    }
}

fn extend(base: Expr, steps: &[Step]) -> Expr {
    match base.kind() {
        Kind::Traversal(inner, before) if !before.contains(&Step::Splat) => {
            Kind::Traversal(inner.clone(), [before, steps].concat()).into()
        }
        _ => Kind::Traversal(base, steps.to_vec()).into(),
    }
}

fn literal(expr: &Expr) -> Option<hcl::Expression> {
    match expr.kind() {
        Kind::Null => Some(hcl::Expression::Null),
        Kind::Bool(value) => Some((*value).into()),
        Kind::String(text) => Some(text.as_str().into()),
        _ => expr
            .as_integer()
            .filter(|number| *number != i64::MIN)
            .map(Into::into),
    }
}

fn evaluate(operation: Operation) -> Option<Expr> {
    match operation.evaluate(&Context::new()).ok()? {
        hcl::Value::Bool(value) => Some(Kind::Bool(value).into()),
        hcl::Value::Number(number) => Some(Kind::Number(number).into()),
        _ => None,
    }
}
