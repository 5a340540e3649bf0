//! Represents Terraform types, and parses the type constraints of variables.
//!
//! Lifting uses types to reproduce the conversions that a module's variables apply, and to decide
//! which simplifications are valid.
//!
//! ```text
//! map(object({ tier = optional(string, "web") }))
//!
//! =>  Map(Object([Field { name: "tier", kind: String, optional: true, default: "web" }]))
//! ```

use crate::model::TopLevelBlock;
use crate::syntax::{Expr, ExprKind, TraversalStep};

/// A declared type constraint, or the inferred type of an expression.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Type {
    /// The constraint `any`, or a type that is not known.
    Any,
    String,
    Number,
    Bool,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    Object(Vec<Field>),
    /// A list or a tuple whose element types are unknown.
    Sequence,
    /// A map or an object whose element types are unknown.
    Keyed,
}

/// One attribute of an object type.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Field {
    pub name: String,
    pub kind: Type,
    pub optional: bool,
    /// The second argument of `optional`, unless that is null.
    pub default: Option<Expr>,
}

impl Type {
    /// Reads the `type` of a `variable` block. Returns `None` if the engine would reject it.
    pub fn from_variable(variable: TopLevelBlock) -> Option<Self> {
        match variable.value("type") {
            Some(constraint) => Self::parse(constraint),
            None => Some(Self::Any),
        }
    }

    /// Returns whether a value of this type can be assigned to a variable of type `wanted` without
    /// any conversion.
    pub fn fits(&self, wanted: &Self) -> bool {
        match (self, wanted) {
            (_, Self::Any)
            | (Self::String, Self::String)
            | (Self::Number, Self::Number)
            | (Self::Bool, Self::Bool) => true,
            (Self::List(element), Self::List(wanted))
            | (Self::Set(element), Self::Set(wanted))
            | (Self::Map(element), Self::Map(wanted)) => element.fits(wanted),
            (Self::Object(fields), Self::Object(wanted)) => {
                fields.len() == wanted.len()
                    && wanted.iter().all(|field| field.is_satisfied_by(fields))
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

    /// Returns the type of the value in a loop over this type.
    pub fn element(&self) -> Self {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => (**element).clone(),
            _ => Self::Any,
        }
    }

    /// Returns the type of the key in a loop over this type.
    pub fn key(&self) -> Self {
        match self {
            // In a loop over a set, the key is the element itself.
            Self::Set(element) => (**element).clone(),
            _ if self.is_keyed() => Self::String,
            _ if self.is_sequence() => Self::Number,
            _ => Self::Any,
        }
    }

    /// Returns the attribute with the given name, if this is an object type that has it.
    pub fn field(&self, name: &str) -> Option<&Field> {
        let Self::Object(fields) = self else {
            return None;
        };
        fields.iter().find(|field| field.name == name)
    }

    /// Returns whether the type contains, at any depth, an `optional` attribute without a default.
    /// Such an attribute is null when omitted.
    pub fn has_optional_without_default(&self) -> bool {
        match self {
            Self::Object(fields) => fields.iter().any(Field::has_optional_without_default),
            Self::Tuple(items) => items.iter().any(Self::has_optional_without_default),
            Self::List(element) | Self::Set(element) | Self::Map(element) => {
                element.has_optional_without_default()
            }
            _ => false,
        }
    }

    /// Returns the type that results from applying attribute accesses and indexes to a value of
    /// this type.
    pub fn traverse(self, steps: &[TraversalStep]) -> Self {
        if steps.contains(&TraversalStep::Splat) {
            return Self::Sequence;
        }

        let mut kind = self;
        for step in steps {
            kind = match step.key().and_then(|key| kind.field(&key)) {
                Some(field) => field.kind.clone(),
                None => kind.element(),
            };
        }
        kind
    }

    /// Returns the most specific type that covers both types. For example, a list and a tuple unify
    /// to [`Type::Sequence`].
    pub fn unify(self, other: Self) -> Self {
        if self == other {
            self
        } else if self.is_keyed() && other.is_keyed() {
            Self::Keyed
        } else if self.is_sequence() && other.is_sequence() {
            Self::Sequence
        } else {
            Self::Any
        }
    }

    fn parse(constraint: &Expr) -> Option<Self> {
        match constraint.kind() {
            // Terraform 0.11 quoted the keyword, as in `type = "string"`.
            ExprKind::Name(keyword, _) | ExprKind::String(keyword) => Self::parse_keyword(keyword),
            ExprKind::Call { name, args, .. } => Self::parse_constructor(name, args.first()?),
            _ => None,
        }
    }

    fn parse_keyword(keyword: &str) -> Option<Self> {
        match keyword {
            "any" => Some(Self::Any),
            "string" => Some(Self::String),
            "number" => Some(Self::Number),
            "bool" => Some(Self::Bool),
            // A bare `list` or `map` is short for `list(any)` or `map(any)`.
            "list" => Some(Self::List(Box::new(Self::Any))),
            "map" => Some(Self::Map(Box::new(Self::Any))),
            _ => None,
        }
    }

    /// Parses a constraint such as `list(string)`.
    fn parse_constructor(name: &str, argument: &Expr) -> Option<Self> {
        match (name, argument.kind()) {
            ("list", _) => Some(Self::List(Box::new(Self::parse(argument)?))),
            ("set", _) => Some(Self::Set(Box::new(Self::parse(argument)?))),
            ("map", _) => Some(Self::Map(Box::new(Self::parse(argument)?))),
            ("tuple", ExprKind::Tuple(items)) => {
                let item_types = items.iter().map(Self::parse).collect::<Option<_>>()?;
                Some(Self::Tuple(item_types))
            }
            ("object", ExprKind::Object(entries)) => {
                let mut fields = Vec::new();
                for (name, constraint) in entries {
                    fields.push(Field::parse(name.as_str()?, constraint)?);
                }
                Some(Self::Object(fields))
            }
            _ => None,
        }
    }
}

impl Field {
    /// Parses an attribute's constraint: `TYPE`, `optional(TYPE)` or `optional(TYPE, DEFAULT)`.
    fn parse(name: &str, constraint: &Expr) -> Option<Self> {
        let Some(args) = constraint.as_call_to("optional") else {
            return Some(Self {
                name: name.to_owned(),
                kind: Type::parse(constraint)?,
                optional: false,
                default: None,
            });
        };

        Some(Self {
            name: name.to_owned(),
            kind: Type::parse(args.first()?)?,
            optional: true,
            default: args.get(1).filter(|default| !default.is_null()).cloned(),
        })
    }

    /// Returns whether one of the `given` attributes can be assigned to this one without
    /// conversion.
    fn is_satisfied_by(&self, given: &[Field]) -> bool {
        given.iter().any(|field| field.fits(self))
    }

    fn fits(&self, wanted: &Field) -> bool {
        // If only `wanted` has a default, the value may be null and would then be replaced by that
        // default.
        let may_take_default = wanted.default.is_some() && self.default.is_none();
        self.name == wanted.name && self.kind.fits(&wanted.kind) && !may_take_default
    }

    fn has_optional_without_default(&self) -> bool {
        (self.optional && self.default.is_none()) || self.kind.has_optional_without_default()
    }
}
