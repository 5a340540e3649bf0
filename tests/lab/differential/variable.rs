//! Input variables: their declarations, and arguments that lean on defaults and conversions.

use fastrand::Rng;

use super::expression::{any, literal, plain};
use super::scope::{Kind, Scope, Value, chance, one_of};

pub struct Variable {
    name: &'static str,
    shape: Shape,
    /// Without a type nothing is converted, so an argument must have the right kind already.
    typed: bool,
    default: Option<String>,
    nullable: bool,
    sensitive: bool,
    /// Takes opaque arguments, and so is opaque itself.
    open: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Of(Kind),
    /// An object whose attributes are all `optional()`, one of them an object again.
    Settings,
}

/// Where an argument is written. A tfvars file takes only literals.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Literal,
    Call(&'a Scope),
}

impl Variable {
    pub fn generate(rng: &mut Rng, name: &'static str) -> Variable {
        use Kind::{Bool, List, Map, Namespace, Number, Records, Set, Text};
        let kind = one_of(
            rng,
            &[
                Text, Text, Text, Number, Bool, List, Set, Set, Map, Records, Namespace, Namespace,
            ],
        );
        let shape = if chance(rng, 15) {
            Shape::Settings
        } else {
            Shape::Of(kind)
        };
        let typed =
            !matches!(shape, Shape::Of(Text | Number | Bool | List | Map)) || chance(rng, 75);
        let sensitive = shape == Shape::Of(Text) && chance(rng, 25);
        let open = sensitive
            || shape == Shape::Of(Namespace)
            || (shape == Shape::Of(Text) && chance(rng, 30));
        let mut variable = Variable {
            name,
            shape,
            typed,
            default: None,
            nullable: true,
            sensitive,
            open,
        };
        if shape == Shape::Of(Namespace) && rng.bool() {
            variable.default = Some("null".into());
        } else if chance(rng, 65) {
            variable.default = Some(variable.value(rng, Source::Literal));
            variable.nullable = chance(rng, 65);
        }
        variable
    }

    pub fn declaration(&self, rng: &mut Rng) -> String {
        let lines = [
            self.typed
                .then(|| format!("type = {}\n", self.constraint(rng))),
            self.default
                .as_ref()
                .map(|default| format!("default = {default}\n")),
            (!self.nullable).then(|| "nullable = false\n".into()),
            self.sensitive.then(|| "sensitive = true\n".into()),
        ];
        format!(
            "variable {:?} {{\n{}}}\n",
            self.name,
            lines.into_iter().flatten().collect::<String>()
        )
    }

    /// What the module's own code can read from it.
    pub fn values(&self) -> Vec<Value> {
        let at = |kind, path: &str| Value {
            code: format!("var.{}{path}", self.name),
            kind,
            opaque: self.open,
        };
        match self.shape {
            Shape::Of(kind) => vec![at(kind, "")],
            Shape::Settings => vec![
                at(Kind::Text, ".tag"),
                at(Kind::Set, ".zones"),
                at(Kind::Number, ".scale.size"),
            ],
        }
    }

    /// A line that sets the variable, or nothing where the default may serve.
    pub fn argument(&self, rng: &mut Rng, source: Source) -> String {
        if self.default.is_some() && chance(rng, 30) {
            return String::new();
        }
        let value = match source {
            // With `nullable = false`, a null stands for the default.
            _ if !self.nullable && chance(rng, 25) => "null".into(),
            Source::Call(scope)
                if !self.nullable && self.shape == Shape::Of(Kind::Text) && rng.bool() =>
            {
                format!(
                    "({}) ? null : ({})",
                    plain(rng, scope, Kind::Bool),
                    self.value(rng, source)
                )
            }
            _ => self.value(rng, source),
        };
        format!("{} = {value}\n", self.name)
    }

    fn constraint(&self, rng: &mut Rng) -> String {
        let tag = format!("tag = optional(string, {})", literal(rng, Kind::Text));
        let size = format!("size = optional(number, {})", literal(rng, Kind::Number));
        match self.shape {
            Shape::Settings => format!(
                r"object({{
{tag}
zones = optional(set(string), {})
scale = optional(object({{ {size} }}), {{}})
}})",
                literal(rng, Kind::List)
            ),
            Shape::Of(Kind::Records) => format!("map(object({{ {tag}, {size} }}))"),
            Shape::Of(Kind::Text | Kind::Namespace | Kind::Name) => "string".into(),
            Shape::Of(Kind::Number) => "number".into(),
            Shape::Of(Kind::Bool) => "bool".into(),
            Shape::Of(Kind::List) => "list(string)".into(),
            Shape::Of(Kind::Set) => "set(string)".into(),
            Shape::Of(Kind::Map) => "map(string)".into(),
        }
    }

    fn value(&self, rng: &mut Rng, source: Source) -> String {
        let of = |rng: &mut Rng, kind| match source {
            Source::Literal => literal(rng, kind),
            Source::Call(scope) if self.open => any(rng, scope, kind).code,
            Source::Call(scope) => plain(rng, scope, kind),
        };
        // An optional attribute may be set, null or left out.
        let object = |rng: &mut Rng, attributes: &[(&str, String)]| {
            let written = attributes
                .iter()
                .filter_map(|(name, value)| match rng.u8(..10) {
                    0..4 => None,
                    4 => Some(format!("{name} = null")),
                    _ => Some(format!("{name} = {value}")),
                });
            format!("{{ {} }}", written.collect::<Vec<_>>().join(", "))
        };
        let convert = self.typed && chance(rng, 30);
        match self.shape {
            Shape::Settings => {
                let size = [("size", of(rng, Kind::Number))];
                let all = [
                    ("tag", of(rng, Kind::Text)),
                    ("zones", of(rng, Kind::List)),
                    ("scale", object(rng, &size)),
                ];
                object(rng, &all)
            }
            Shape::Of(Kind::Records) if chance(rng, 70) => {
                let all = [
                    ("tag", of(rng, Kind::Text)),
                    ("size", of(rng, Kind::Number)),
                ];
                format!("{{ b = {}, a = {} }}", object(rng, &all), object(rng, &all))
            }
            Shape::Of(Kind::Text) if convert => of(rng, Kind::Number),
            Shape::Of(Kind::Number) if convert => one_of(rng, &[r#""1""#, r#""02""#]).into(),
            Shape::Of(Kind::Bool) if convert => one_of(rng, &[r#""true""#, r#""false""#]).into(),
            // As strings these sort the other way round.
            Shape::Of(Kind::List | Kind::Set) if convert && rng.bool() => "[9, 10]".into(),
            Shape::Of(Kind::Map) if convert => format!("{{ a = {} }}", of(rng, Kind::Number)),
            Shape::Of(Kind::Set) => of(rng, Kind::List),
            Shape::Of(kind) => of(rng, kind),
        }
    }
}
