//! Determines the names that one static or `dynamic` `set` block produces.
//!
//! This takes two steps. [`NamedBlock::name_expression`] builds an HCL expression, which the parent
//! module has the host (the `regraft` binary) evaluate. [`NamedBlock::names`] then interprets the
//! result, which may be only partly evaluated.

use super::name::Name;
use crate::tables::draft::ParsedBlock;
use crate::tables::values::origins::{Scope, Selector, origins, split_traversal};
use crate::{Directory, Expr, ExpressionKind, HclBody, HclMember, ParsedExpr};

/// A nested block that is identified by one of its arguments, as `set` is by `name`.
pub struct NamedBlock<'p> {
    pub body: &'p HclBody,
    /// The source text of the name's expression.
    name: &'p str,
    /// The iteration of a `dynamic` block, or `None` for a static block.
    repetition: Option<Repetition<'p>>,
}

/// The parts of a `dynamic` block that determine which names it generates.
struct Repetition<'p> {
    /// The name of the iterator variable, such as `set` in `set.key`.
    iterator: &'p str,
    /// The `for_each` expression.
    collection: ParsedExpr,
    /// The unevaluated name expression, such as `"labels.${set.key}"`.
    name: Expr,
}

/// The names that one block produces for one caller of the module.
#[derive(Clone)]
pub struct BlockNames {
    pub names: Vec<Name>,
    /// Whether a `dynamic` block may generate a duplicate that is not visible in `names`, because
    /// its collection is not statically known.
    pub may_repeat: bool,
}

impl<'p> NamedBlock<'p> {
    /// Wraps `member`. Returns `None` unless it is a block that has the argument `key`.
    pub fn new(parsed: &'p ParsedBlock, member: &'p HclMember, key: &str) -> Option<Self> {
        if !member.is_block() {
            return None;
        }
        let body = member.bodies.first()?;
        let name = &body.argument(key)?.source;
        let repetition = member.repetition.as_ref().map(|repetition| Repetition {
            iterator: &repetition.iterator,
            collection: ParsedExpr::or_unknown(parsed.source(repetition.collection)),
            name: ParsedExpr::or_unknown(name).tree,
        });
        Some(Self {
            body,
            name,
            repetition,
        })
    }

    pub fn is_dynamic(&self) -> bool {
        self.repetition.is_some()
    }

    /// Returns whether both blocks have the same source for `for_each` and for every argument.
    pub fn is_identical_to(&self, other: &Self) -> bool {
        self.collection() == other.collection() && self.arguments().eq(other.arguments())
    }

    /// Builds the HCL expression that evaluates to this block's names.
    ///
    /// For a static block, this is the name in parentheses. For a `dynamic` block, it is a pair of
    /// the list of names and the collection. With `for_each = var.m` and `name = set.key`:
    ///
    /// ```hcl
    /// [
    ///   [for set in [for key, value in (var.m) : { key = key, value = value }] : set.key],
    ///   (var.m)
    /// ]
    /// ```
    ///
    /// A line break follows each embedded expression, in case it ends with a heredoc.
    pub fn name_expression(&self) -> String {
        let name = self.name;
        let Some(Repetition {
            iterator,
            collection,
            ..
        }) = &self.repetition
        else {
            return format!("({name}\n)");
        };
        let collection = &collection.source;
        let elements =
            format!("[for key, value in ({collection}\n) : {{ key = key, value = value }}]");
        format!("[[for {iterator} in {elements} : {name}\n], ({collection}\n)]")
    }

    /// Extracts the block's names from the result of evaluating [`Self::name_expression`].
    ///
    /// Any references that remain in the result are resolved in the module `root`.
    pub fn names(&self, evaluated: Option<&Expr>, root: &Directory) -> BlockNames {
        let scope = Scope::of(root);
        if let Some(repetition) = &self.repetition {
            return match evaluated.map(|evaluated| &evaluated.children[..]) {
                // The two halves of the pair that `name_expression` builds.
                Some([name_list, collection]) => repetition.names(name_list, collection, scope),
                _ => repetition.unknown_names(None, None),
            };
        }

        let name = match evaluated
            .and_then(|evaluated| known_origins(evaluated, &[], scope))
            .as_deref()
        {
            Some([origin]) => Name::of(Some(origin)),
            // The name has several possible origins or an unknown one, so use what it shows itself.
            _ => Name::of(evaluated),
        };
        BlockNames::distinct(vec![name])
    }

    fn collection(&self) -> Option<&str> {
        Some(&self.repetition.as_ref()?.collection.source)
    }

    fn arguments(&self) -> impl Iterator<Item = (&str, &str)> {
        self.body
            .members
            .iter()
            .map(|member| (member.name.as_str(), member.source.as_str()))
    }
}

impl BlockNames {
    /// Creates a list of names that has no duplicates other than those visible in it.
    fn distinct(names: Vec<Name>) -> Self {
        Self {
            names,
            may_repeat: false,
        }
    }
}

impl Repetition<'_> {
    /// Returns the names that the `dynamic` block generates, as precisely as they are known.
    ///
    /// `evaluated_names` and `collection` are the two halves of the evaluated pair.
    fn names(&self, evaluated_names: &Expr, collection: &Expr, scope: Scope) -> BlockNames {
        let are_constant = evaluated_names
            .children
            .iter()
            .all(|name| name.text().is_some());
        if evaluated_names.kind == ExpressionKind::Sequence && are_constant {
            return BlockNames::distinct(
                evaluated_names
                    .children
                    .iter()
                    .map(Some)
                    .map(Name::of)
                    .collect(),
            );
        }

        // The names are not all constants, so try to resolve the collection further, for example
        // from the defaults of the root module's variables.
        let Some(collections) = known_origins(collection, &[], scope) else {
            return self.unknown_names(Some(collection), None);
        };
        let Some(interpolated_values) = self.interpolated_values(&collections, scope) else {
            let count = collections.iter().map(element_count).sum();
            return self.unknown_names(Some(collection), count);
        };

        let pattern = Name::of(Some(&self.name));
        let mut names: Vec<String> = interpolated_values
            .iter()
            .map(|middle| pattern.with_middle(middle))
            .collect();
        if self.generates_unique_names(Some(collection)) {
            names.sort();
            names.dedup();
        }
        BlockNames::distinct(names.into_iter().map(Name::Exact).collect())
    }

    /// Approximates the names by the unevaluated name expression, when the elements are unknown.
    ///
    /// `count` is the number of elements, if that is known.
    fn unknown_names(&self, collection: Option<&Expr>, count: Option<usize>) -> BlockNames {
        if count == Some(0) {
            return BlockNames::distinct(Vec::new());
        }
        BlockNames {
            names: vec![Name::of(Some(&self.name))],
            may_repeat: count != Some(1) && !self.generates_unique_names(collection),
        }
    }

    /// Returns whether every iteration is guaranteed to generate a different name.
    ///
    /// This is the case if the name interpolates the iterator's key, or the element of a set.
    fn generates_unique_names(&self, resolved: Option<&Expr>) -> bool {
        let is_set =
            self.collection.tree.calls("toset") || resolved.is_some_and(|expr| expr.calls("toset"));
        self.iterator_reads().iter().any(|path| match &path[..] {
            // `set.key` is always unique. `set.value` is unique only when iterating over a set.
            [Selector::Key(part)] => part == "key" || is_set,
            _ => false,
        })
    }

    /// Returns the value of the name's interpolation for each element of the collections.
    ///
    /// ```text
    /// name = "labels.${set.key}", for_each = { a = 1, b = 2 }  ->  a, b
    /// ```
    ///
    /// Returns `None` unless the name has exactly one interpolation, which reads the iterator, and
    /// all of its values are statically known.
    fn interpolated_values(&self, collections: &[Expr], scope: Scope) -> Option<Vec<String>> {
        let ([_], [read]) = (&self.interpolations()[..], &self.iterator_reads()[..]) else {
            return None;
        };
        let (part, path) = read.split_first()?;

        let mut interpolated_values = Vec::new();
        for collection in collections {
            let values = match part {
                Selector::Key(part) if part == "key" && path.is_empty() => keys_of(collection)?,
                _ => known_origins(collection, &[&[Selector::Any], path].concat(), scope)?,
            };
            for value in values {
                interpolated_values.push(value.text()?.to_owned());
            }
        }
        Some(interpolated_values)
    }

    /// Returns the parts of the name expression that are not literal text.
    fn interpolations(&self) -> Vec<&Expr> {
        let parts = match self.name.kind {
            ExpressionKind::Template => &self.name.children[..],
            _ => std::slice::from_ref(&self.name),
        };
        parts.iter().filter(|part| part.text().is_none()).collect()
    }

    /// Returns the attribute path of each interpolation that is a plain reference to the iterator.
    ///
    /// For `"${set.value.name}"`, the path is `value`, `name`.
    fn iterator_reads(&self) -> Vec<Vec<Selector>> {
        let mut reads = Vec::new();
        for (name, path) in self
            .interpolations()
            .into_iter()
            .filter_map(split_traversal)
        {
            if name == self.iterator {
                reads.push(path);
            }
        }
        reads
    }
}

/// Traces `path` inside `expr` back to the expressions that it can come from.
///
/// Returns `None` if any of them is unknown.
fn known_origins(expr: &Expr, path: &[Selector], scope: Scope) -> Option<Vec<Expr>> {
    origins(expr, path, scope).into_iter().collect()
}

/// Returns the keys of an object literal, or none for an empty collection. Otherwise returns
/// `None`.
fn keys_of(collection: &Expr) -> Option<Vec<Expr>> {
    if collection.is_empty() {
        return Some(Vec::new());
    }
    Some(collection.entries()?.map(|(key, _)| key.clone()).collect())
}

/// Returns the number of elements in a literal collection. `null` counts as empty.
fn element_count(collection: &Expr) -> Option<usize> {
    match collection.kind {
        ExpressionKind::Null => Some(0),
        ExpressionKind::Sequence => Some(collection.children.len()),
        // An object's children alternate between keys and values.
        ExpressionKind::Object => Some(collection.children.len() / 2),
        _ => None,
    }
}
