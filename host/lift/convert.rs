//! What a child's variable does to the value that it is given: type conversion, and defaults.

use super::need::Need;
use super::types::Type;
use super::{Lifter, Scope, marker};
use crate::model::Item;
use crate::syntax::{Expr, For, Kind, Step};

impl<'m> Lifter<'m> {
    /// `argument` is what the call passes, and the scope that it is written in.
    pub(super) fn variable(
        &mut self,
        scope: &Scope<'m>,
        variable: Item<'m>,
        argument: Option<(&'m Expr, Scope<'m>)>,
        need: &Need,
    ) -> Expr {
        let Some(kind) = Type::parse(variable.value("type")) else {
            return self.refuse("its type cannot be read; mend it");
        };
        let need = widen(need, &kind);
        let own = scope.reading(variable.source);
        let default = |lifter: &mut Self| {
            let value = lifter.lift(variable.value("default")?, &own, &need);
            Some(lifter.convert(value, &kind, &need, &own))
        };
        let Some((argument, caller)) = argument else {
            return default(self).unwrap_or_else(|| {
                self.refuse("the call does not set it, and it has no default; set it")
            });
        };
        let value = self.lift(argument, &caller, &need);
        let value = self.convert(value, &kind, &need, &own);
        match variable
            .value("nullable")
            .and_then(Expr::as_bool)
            .filter(|nullable| !nullable)
            .and_then(|_| default(self))
        {
            Some(default) => self.fold.call(marker::DEFAULT, vec![value, default]),
            None => value,
        }
    }

    fn convert(&mut self, value: Expr, kind: &Type, need: &Need, scope: &Scope<'m>) -> Expr {
        if value.is_null() || self.fold.type_of(&value).fits(kind) {
            return value;
        }
        if let Kind::Conditional(test, yes, no) = value.kind() {
            let [yes, no] = [yes, no].map(|branch| self.convert(branch.clone(), kind, need, scope));
            return self.fold.node(Kind::Conditional(test.clone(), yes, no));
        }
        let converted = match kind {
            Type::String => return self.fold.call("tostring", vec![value]),
            Type::Number => return self.fold.call("tonumber", vec![value]),
            Type::Bool => return self.fold.call("tobool", vec![value]),
            Type::Any | Type::Sequence | Type::Keyed => return value,
            Type::List(element) | Type::Set(element) | Type::Map(element) => {
                let (function, marker) = match kind {
                    Type::List(_) => ("tolist", marker::LIST),
                    Type::Set(_) => ("toset", marker::SET),
                    _ => ("tomap", marker::MAP),
                };
                if **element == Type::Any {
                    return self.fold.call(function, vec![value]);
                }
                let (key, item) = (self.symbol("key"), self.symbol("item"));
                let outer = self.fold.bind(Some(&key), &item, &value);
                let body = need.of_value(None).map_or_else(Expr::null, |need| {
                    self.convert(Expr::name(&item), element, &need, scope)
                });
                self.fold.symbol_types.truncate(outer);
                let each = if kind.is_keyed() {
                    For::map(&key, &item, value.clone(), body)
                } else {
                    For::list(&item, value.clone(), body)
                };
                let each = self.fold.node(each.into());
                self.fold.call(marker, vec![each])
            }
            Type::Tuple(elements) => {
                let items = elements.iter().zip(0..).map(|(element, index)| {
                    let item = self
                        .fold
                        .traverse(value.clone(), &[Step::Index(Expr::number(index))]);
                    self.convert(item, element, need, scope)
                });
                Kind::Tuple(items.collect()).into()
            }
            Type::Object(fields) => {
                let mut entries = Vec::new();
                for field in fields {
                    let name = Expr::string(&field.name);
                    let Some(need) = need.of_value(Some(&field.name)) else {
                        continue;
                    };
                    let given = match field.optional {
                        true => self
                            .fold
                            .call(marker::OPTIONAL, vec![value.clone(), name.clone()]),
                        false => self
                            .fold
                            .traverse(value.clone(), &[Step::attr(&field.name)]),
                    };
                    let mut converted = self.convert(given, &field.kind, &need, scope);
                    if let Some(default) = &field.default {
                        let default = self.lift(default, scope, &need);
                        let default = self.convert(default, &field.kind, &need, scope);
                        converted = self.fold.call(marker::DEFAULT, vec![converted, default]);
                    }
                    entries.push((name, converted));
                }
                Kind::Object(entries).into()
            }
        };
        self.fold.call(marker::GUARD, vec![value, converted])
    }
}

/// What a conversion reads of its input. All elements of a collection are read alike, so that they keep one type.
fn widen(need: &Need, kind: &Type) -> Need {
    match kind {
        // A set drops repeats, which any part of an element can decide.
        Type::Set(element) => Need::each(Some(widen(&Need::whole(), element))),
        Type::Tuple(_) => Need::whole(),
        Type::List(element) => Need::each(need.of_item(None).map(|need| widen(&need, element))),
        Type::Map(element) => Need::each(need.of_value(None).map(|need| widen(&need, element))),
        Type::Object(fields) => {
            let read = |name: &str| {
                need.of_value(Some(name))
                    .or_else(|| need.keys.then(Need::default))
            };
            let fields = fields.iter().filter_map(|field| {
                Some((field.name.clone(), widen(&read(&field.name)?, &field.kind)))
            });
            Need {
                fields: fields.collect(),
                ..Need::default()
            }
        }
        _ => need.clone(),
    }
}
