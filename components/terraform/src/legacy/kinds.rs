//! What type an expression has today, as far as the code shows it.

use regraft_sdk::{Expr, ExpressionKind as Node, Shape};

use super::module::{Member, Module, plain_names};

const DEEPEST: usize = 16;

const LIST_FUNCTIONS: &str = "coalescelist compact concat distinct flatten formatlist keys list matchkeys slice sort \
    split tolist toset values";
const NUMBER_FUNCTIONS: &str = "abs ceil floor index length log max min pow signum tonumber";
const TEXT_FUNCTIONS: &str = "base64decode base64encode base64gzip base64sha256 base64sha512 basename bcrypt chomp \
    cidrhost cidrnetmask cidrsubnet dirname file format indent join jsonencode lower md5 pathexpand replace rsadecrypt \
    sha1 sha256 sha512 substr timeadd timestamp title tostring trimspace upper urlencode uuid";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    Number,
    Bool,
    /// A variable or a local that is given `true` or `false`, which 0.11 turned into `"1"` or `"0"`.
    Flag,
    /// A variable with a number for its default and no type. It was a string, and now is whatever it is given.
    Numeric,
    /// Some other value that is no collection.
    Scalar,
    List,
    ListOfLists,
    Map,
    Unknown,
}

impl Module<'_> {
    pub fn kind(&self, expr: &Expr) -> Kind {
        self.kind_at(expr, 0)
    }

    fn kind_at(&self, expr: &Expr, depth: usize) -> Kind {
        let child = |index: usize| {
            expr.children
                .get(index)
                .map_or(Kind::Unknown, |it| self.kind_at(it, depth + 1))
        };
        let among = |names: &str, name: &str| names.split_whitespace().any(|it| it == name);
        match &expr.kind {
            _ if depth > DEEPEST => Kind::Unknown,
            Node::Text(_) | Node::Template => Kind::Text,
            Node::Number(_) => Kind::Number,
            Node::Boolean(_) => Kind::Bool,
            Node::Operation(operator) if "+-*/%".contains(operator.as_str()) => Kind::Number,
            Node::Operation(_) => Kind::Bool,
            Node::Sequence
                if expr
                    .children
                    .iter()
                    .any(|it| matches!(it.kind, Node::Sequence)) =>
            {
                Kind::ListOfLists
            }
            Node::Sequence => Kind::List,
            Node::Object => Kind::Map,
            Node::Conditional if child(1) == child(2) => child(1),
            // 0.11 could choose only between scalars.
            Node::Conditional if self.old || [child(1), child(2)].contains(&Kind::Text) => {
                Kind::Scalar
            }
            Node::Call(name) => match name.as_str() {
                "chunklist" => Kind::ListOfLists,
                "list" if child(0) == Kind::List => Kind::ListOfLists,
                "concat" | "coalescelist" | "slice" if child(0) == Kind::ListOfLists => {
                    Kind::ListOfLists
                }
                "map" | "merge" | "tomap" | "transpose" | "zipmap" => Kind::Map,
                "contains" | "tobool" => Kind::Bool,
                // In 0.11 these three gave only strings.
                "coalesce" | "element" | "lookup" if self.old => Kind::Scalar,
                name if among(LIST_FUNCTIONS, name) => Kind::List,
                name if among(NUMBER_FUNCTIONS, name) => Kind::Number,
                name if among(TEXT_FUNCTIONS, name) => Kind::Text,
                _ => Kind::Unknown,
            },
            Node::Member(_) | Node::Splat if has_splat(expr) => Kind::List,
            Node::Member(_) => self.reference(expr, depth),
            _ => Kind::Unknown,
        }
    }

    fn reference(&self, expr: &Expr, depth: usize) -> Kind {
        let declared = plain_names(expr).and_then(|names| self.declaration(&names.join(".")));
        match (&expr.names()[..], declared) {
            (["count", "index"], _) => Kind::Number,
            (["path" | "terraform", _], _) => Kind::Text,
            (["var", _], Some(variable)) => self.variable(variable),
            (["local", _], Some(local)) if matches!(local.entry.value.kind, Node::Boolean(_)) => {
                Kind::Flag
            }
            (["local", _], Some(local)) => self.kind_at(local.entry.value, depth + 1),
            (
                ["var" | "local" | "module" | "each", ..] | ["data", "terraform_remote_state", ..],
                _,
            ) => Kind::Unknown,
            ([address @ .., attribute], _) => self.attribute(&address.join("."), attribute),
            _ => Kind::Unknown,
        }
    }

    fn attribute(&self, address: &str, name: &str) -> Kind {
        let Some(resource) = self.declaration(address).filter(|it| it.path.is_empty()) else {
            return Kind::Unknown;
        };
        let path = [
            format!("{}.{}", resource.entry.name, resource.entry.label(0)),
            name.to_owned(),
        ];
        let entry = resource
            .entry
            .provider(resource.place.source)
            .and_then(|it| self.directory.schema(it, &path));
        match (name, entry.map(|it| it.shape)) {
            ("id", _) => Kind::Text,
            ("count", _) => Kind::Number,
            (_, Some(Shape::Plain)) => Kind::Scalar,
            (_, Some(Shape::TextMap)) => Kind::Map,
            _ => Kind::Unknown,
        }
    }

    fn variable(&self, variable: &Member) -> Kind {
        let declared = variable
            .get("type")
            .map(|it| variable.place.source.slice(it.value.span).trim_matches('"'));
        let default = variable
            .get("default")
            .map(|it| self.kind_at(it.value, DEEPEST));
        let given_boolean = || {
            let given = self.directory.resolve(&variable.place.address);
            given.iter().any(|nodes| {
                nodes
                    .first()
                    .is_some_and(|it| matches!(it.kind, Node::Boolean(_)))
            })
        };
        match (declared.and_then(|it| it.split('(').next()), default) {
            (_, Some(Kind::ListOfLists)) => Kind::ListOfLists,
            (Some("list" | "set" | "tuple"), _) | (None, Some(Kind::List)) => Kind::List,
            (Some("map" | "object"), _) | (None, Some(Kind::Map)) => Kind::Map,
            (Some("number"), _) => Kind::Number,
            (Some("bool"), _) => Kind::Bool,
            (Some("string") | None, Some(Kind::Bool)) => Kind::Flag,
            (Some("string") | None, _) if given_boolean() => Kind::Flag,
            (Some("string"), _) => Kind::Text,
            (None, Some(Kind::Number)) => Kind::Numeric,
            (None, Some(Kind::Text)) => Kind::Scalar,
            // With no type and no default, it had to be a string.
            (None, None) if self.old => Kind::Scalar,
            _ => Kind::Unknown,
        }
    }
}

/// An index inside a splat applies to each element, so only one at the very end picks from the list.
fn has_splat(expr: &Expr) -> bool {
    match expr.kind {
        Node::Member(_) | Node::Index => expr.children.first().is_some_and(has_splat),
        _ => matches!(expr.kind, Node::Splat),
    }
}
