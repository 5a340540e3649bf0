//! Type constraints, and what can be told of a lifted expression's type.

use super::fold::Fold;
use super::marker;
use crate::model::split_reference;
use crate::syntax::{Expr, Kind, Step};

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Any,
    String,
    Number,
    Bool,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    Object(Vec<Field>),
    /// A list or a tuple of anything.
    Sequence,
    /// A map or an object of anything.
    Keyed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub kind: Type,
    pub optional: bool,
    pub default: Option<Expr>,
}

impl Type {
    /// A variable's `type`. Nothing if the engine would not take it.
    pub fn parse(constraint: Option<&Expr>) -> Option<Self> {
        let Some(constraint) = constraint else {
            return Some(Self::Any);
        };
        let inner = |expr: &Expr| Self::parse(Some(expr));
        Some(match constraint.kind() {
            Kind::Name(name, _) | Kind::String(name) => match name.as_str() {
                "any" => Self::Any,
                "string" => Self::String,
                "number" => Self::Number,
                "bool" => Self::Bool,
                "list" => Self::List(Self::Any.into()),
                "map" => Self::Map(Self::Any.into()),
                _ => return None,
            },
            Kind::Call { name, args, .. } => match (name.as_str(), args.first()?.kind()) {
                ("list", _) => Self::List(inner(&args[0])?.into()),
                ("set", _) => Self::Set(inner(&args[0])?.into()),
                ("map", _) => Self::Map(inner(&args[0])?.into()),
                ("tuple", Kind::Tuple(items)) => {
                    Self::Tuple(items.iter().map(inner).collect::<Option<_>>()?)
                }
                ("object", Kind::Object(entries)) => {
                    let field = |(name, value): &(Expr, Expr)| {
                        let optional = value.args_of("optional");
                        let default = optional
                            .and_then(|args| args.get(1))
                            .filter(|it| !it.is_null())
                            .cloned();
                        let kind = inner(optional.map_or(Some(value), |args| args.first())?)?;
                        Some(Field {
                            name: name.as_str()?.to_owned(),
                            kind,
                            optional: optional.is_some(),
                            default,
                        })
                    };
                    Self::Object(entries.iter().map(field).collect::<Option<_>>()?)
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    /// Whether a value of this type passes to a variable of type `wanted` unchanged.
    pub fn fits(&self, wanted: &Self) -> bool {
        match (self, wanted) {
            (_, Self::Any)
            | (Self::String, Self::String)
            | (Self::Number, Self::Number)
            | (Self::Bool, Self::Bool) => true,
            (Self::List(have), Self::List(want))
            | (Self::Set(have), Self::Set(want))
            | (Self::Map(have), Self::Map(want)) => have.fits(want),
            (Self::Object(have), Self::Object(want)) if have.len() == want.len() => {
                want.iter().all(|want| {
                    have.iter().any(|have| {
                        have.name == want.name
                            && have.kind.fits(&want.kind)
                            && (want.default.is_none() || have.default.is_some())
                    })
                })
            }
            _ => false,
        }
    }

    pub fn is_keyed(&self) -> bool {
        matches!(self, Self::Map(_) | Self::Object(_) | Self::Keyed)
    }

    pub fn is_sequence(&self) -> bool {
        matches!(self, Self::List(_) | Self::Tuple(_) | Self::Sequence)
    }

    pub fn is_set(&self) -> bool {
        matches!(self, Self::Set(_))
    }

    pub fn element(&self) -> Self {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => (**element).clone(),
            _ => Self::Any,
        }
    }

    pub fn key(&self) -> Self {
        match self {
            Self::Set(element) => (**element).clone(),
            _ if self.is_keyed() => Self::String,
            _ if self.is_sequence() => Self::Number,
            _ => Self::Any,
        }
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        let Self::Object(fields) = self else {
            return None;
        };
        fields.iter().find(|field| field.name == name)
    }

    /// Whether leaving an attribute out gives null somewhere inside.
    pub fn has_bare_optional(&self) -> bool {
        match self {
            Self::Object(fields) => fields
                .iter()
                .any(|it| (it.optional && it.default.is_none()) || it.kind.has_bare_optional()),
            Self::Tuple(items) => items.iter().any(Self::has_bare_optional),
            Self::List(element) | Self::Set(element) | Self::Map(element) => {
                element.has_bare_optional()
            }
            _ => false,
        }
    }

    fn after(self, steps: &[Step]) -> Self {
        match steps {
            [] => self,
            _ if steps.contains(&Step::Splat) => Self::Sequence,
            [step, rest @ ..] => step
                .key()
                .and_then(|key| self.field(&key))
                .map_or_else(|| self.element(), |field| field.kind.clone())
                .after(rest),
        }
    }
}

impl Fold<'_> {
    pub fn type_of(&self, expr: &Expr) -> Type {
        match expr.kind() {
            Kind::Bool(_) => Type::Bool,
            Kind::Number(_) => Type::Number,
            Kind::String(_) | Kind::Template(_) | Kind::Opaque(_) => Type::String,
            Kind::Tuple(_) => Type::Sequence,
            Kind::Object(_) => Type::Keyed,
            Kind::For(each) if each.key.is_some() => Type::Keyed,
            Kind::For(_) => Type::Sequence,
            Kind::Name(name, _) => self
                .symbol_types
                .iter()
                .rev()
                .find(|(symbol, _)| symbol == name)
                .map_or(Type::Any, |(_, it)| it.clone()),
            Kind::Traversal(base, steps) => {
                match expr
                    .as_reference()
                    .and_then(|(first, steps)| split_reference(first, steps))
                {
                    Some((target, rest)) if target.starts_with("var.") => {
                        self.variable_type(&target).after(rest)
                    }
                    Some((target, [])) if target == "terraform.workspace" => Type::String,
                    _ => self.type_of(base).after(steps),
                }
            }
            Kind::Conditional(_, yes, no) => self.common_type([yes, no]),
            Kind::Unary(operator, _) if operator.as_str() == "!" => Type::Bool,
            Kind::Binary(operator, ..) if !"+-*/%".contains(operator.as_str()) => Type::Bool,
            Kind::Unary(..) | Kind::Binary(..) => Type::Number,
            Kind::Call { name, args, .. } => self.result_type(name, args),
            Kind::Null => Type::Any,
        }
    }

    fn variable_type(&self, address: &str) -> Type {
        let variable = self
            .root
            .get(address)
            .filter(|_| self.root.contested(address).is_none());
        variable
            .and_then(|variable| Type::parse(variable.value("type")))
            .unwrap_or(Type::Any)
    }

    fn common_type<'e>(&self, values: impl IntoIterator<Item = &'e Expr>) -> Type {
        let types = values
            .into_iter()
            .filter(|value| !value.is_null())
            .map(|value| self.type_of(value));
        let common = types.reduce(|one, other| match () {
            _ if one == other => one,
            _ if one.is_keyed() && other.is_keyed() => Type::Keyed,
            _ if one.is_sequence() && other.is_sequence() => Type::Sequence,
            _ => Type::Any,
        });
        common.unwrap_or(Type::Any)
    }

    fn result_type(&self, function: &str, args: &[Expr]) -> Type {
        let element = || {
            Box::new(match args.first().map(|it| (it, it.kind())) {
                Some((_, Kind::Tuple(items))) => self.common_type(items),
                Some((_, Kind::For(each))) if !each.grouping => self.type_of(&each.value),
                Some((other, _)) => self.type_of(other).element(),
                None => Type::Any,
            })
        };
        match function {
            "tostring" | "format" | "join" | "lower" | "upper" | "replace" | "substr"
            | "trimspace" | "trimprefix" | "trimsuffix" => Type::String,
            "tonumber" | "length" | "min" | "max" => Type::Number,
            "tobool" | "can" | "contains" => Type::Bool,
            "toset" | marker::SET => Type::Set(element()),
            "tolist" | marker::LIST => Type::List(element()),
            "tomap" | marker::MAP => Type::Map(element()),
            "range" => Type::List(Type::Number.into()),
            "split" => Type::List(Type::String.into()),
            "setunion" | "setintersection" | "setsubtract" => Type::Set(Type::Any.into()),
            "merge" | "zipmap" => Type::Keyed,
            "concat" | "flatten" | "keys" | "values" | "distinct" | "compact" => Type::Sequence,
            "nonsensitive" | "sensitive" | "coalesce" | marker::DEFAULT | marker::FALLBACK => {
                self.common_type(args)
            }
            marker::GUARD | marker::ALL_OR_NOTHING => self.common_type(args.last()),
            _ => Type::Any,
        }
    }
}
