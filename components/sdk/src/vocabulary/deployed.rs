//! What the code shows of the objects that exist.

use std::collections::BTreeSet;

use super::hcl::Item;
use super::module::Module;
use super::origins::{Scope, Step, each_top, origins};
use super::values::Truth;
use crate::{Block, Expr, ExpressionKind};

impl Module<'_> {
    /// Whether it is the copy of a remote module that `init` made.
    pub fn is_installed(&self) -> bool {
        self.directory
            .path()
            .split('/')
            .any(|part| part == ".terraform")
    }

    /// Whether its `count` or `for_each` gives nothing for every caller.
    pub fn has_no_instance(&self, block: &Block) -> bool {
        let Some(repetition) = block.attribute("count").or(block.attribute("for_each")) else {
            return false;
        };
        let values = self.directory.values_of(&repetition.source);
        !values.is_empty()
            && values
                .iter()
                .all(|it| it.is_empty() || it.kind == ExpressionKind::Number(0.0))
    }

    /// Whether a root that reaches this directory has a resource of one of these types, at any depth.
    pub fn is_beside(&self, types: &[String]) -> bool {
        let deployed = self.deployed_types.get_or_init(|| {
            let mut found = BTreeSet::new();
            each_top(self.directory, &mut |top| {
                found.extend(
                    top.inventory()
                        .resources
                        .iter()
                        .map(|it| it.address.resource_type().to_owned()),
                );
            });
            found
        });
        types.iter().any(|kind| deployed.contains(kind))
    }

    /// Whether these blocks, or this list, come to at least one item.
    pub fn has_items(&self, text: &str, items: &[&Item]) -> Truth {
        let of_item = |item: &&Item| match item.argument("for_each").filter(|_| item.is_dynamic) {
            Some(collection) => self.is_filled(&text[collection.inside.clone()]),
            None if item.is_block => Truth::Yes,
            None => self.is_filled(&text[item.inside.clone()]),
        };
        items.iter().map(of_item).max().unwrap_or(Truth::No)
    }

    /// A published module's default may show that a collection is empty. Only a constant shows that it never is.
    fn is_filled(&self, collection: &str) -> Truth {
        let values = self.directory.values_of(collection);
        let has_items = |value: &Expr| {
            matches!(
                value.kind,
                ExpressionKind::Sequence | ExpressionKind::Object
            ) && !value.is_empty()
        };
        if !values.is_empty() && values.iter().all(has_items) {
            return Truth::Yes;
        }
        let is_empty = |origin: &Option<Expr>| origin.as_ref().is_some_and(Expr::is_empty);
        if self.with_defaults(&values, &[]).iter().all(is_empty) {
            Truth::No
        } else {
            Truth::Unknown
        }
    }

    /// Whether the code shows no empty string in these lists.
    pub fn has_no_blank(&self, text: &str, lists: &[&Item]) -> Truth {
        let values: Vec<Expr> = lists
            .iter()
            .flat_map(|it| self.directory.values_of(&text[it.inside.clone()]))
            .collect();
        // `compact` passes on the items of its argument, but for just these.
        let values: Vec<Expr> = values
            .into_iter()
            .filter(|value| !value.calls("compact"))
            .collect();
        let items = self.with_defaults(&values, &[Step::Any]);
        if items.iter().flatten().any(|item| item.text() == Some("")) {
            Truth::No
        } else {
            Truth::Yes
        }
    }

    /// What lies at `steps` within resolved values, with the defaults of each root. Nothing stands for an unknown one.
    fn with_defaults(&self, values: &[Expr], steps: &[Step]) -> Vec<Option<Expr>> {
        let mut all = Vec::new();
        each_top(self.directory, &mut |top| {
            let scope = Scope {
                directory: Some(top),
                holder: None,
            };
            all.extend(values.iter().flat_map(|value| origins(value, steps, scope)));
        });
        all
    }
}
