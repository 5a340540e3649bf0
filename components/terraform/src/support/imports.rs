//! Parses `import` blocks and evaluates which instances they import. Rules get the result from
//! `RuleContext::imports`.
//!
//! ```hcl
//! import {
//!   for_each = { a = "i-1", b = "i-2" }
//!   to       = aws_instance.web[each.key]
//!   id       = each.value
//! }
//! ```
//!
//! This block imports two instances: `aws_instance.web["a"]` with the id `i-1`, and
//! `aws_instance.web["b"]` with the id `i-2`.

use std::rc::Rc;

use regraft_sdk::address::{AddressPattern, Key};
use regraft_sdk::{
    Block, Directory, Edit, Expr, ExpressionKind, Hcl, Location, ParsedExpr, ResultType,
};

use super::hcl::{argument_source, evaluate, value_location};
use super::refactoring::read_address;
use super::tree::ModuleTree;

/// A parsed `import` block that targets a managed resource.
pub struct Import {
    pub block: Rc<Block>,
    /// The destination as it is written.
    pub to: AddressPattern,
    /// The destination, with each computed key replaced by a number or string wildcard if its type
    /// is known.
    pub pattern: AddressPattern,
    /// The instances that the block imports, or `None` if its `for_each` is not statically known.
    instances: Option<Vec<ImportedInstance>>,
}

/// One instance that an `import` block imports, with its evaluated id.
pub struct ImportedInstance {
    /// The destination. Keys that cannot be evaluated are taken from [`Import::pattern`].
    pub to: AddressPattern,
    pub id: Option<Expr>,
}

/// A key in `to` that is an expression.
struct ComputedKey<'a> {
    index: usize,
    source: &'a str,
}

/// Reads the `import` blocks of the checked directory that target a managed resource.
pub fn read_imports(tree: &ModuleTree) -> Vec<Import> {
    tree.blocks()
        .imports()
        .filter_map(|block| Import::read(tree.directory, block))
        .collect()
}

impl Import {
    /// Returns the source of the block's `for_each`.
    pub fn for_each_source(&self) -> Option<&str> {
        argument_source(&self.block, "for_each")
    }

    /// Returns the location of the value of `to`.
    pub fn location(&self) -> Location {
        value_location(&self.block, "to")
    }

    /// Returns the instances that the block is known to import.
    pub fn known_instances(&self) -> &[ImportedInstance] {
        self.instances.as_deref().unwrap_or_default()
    }

    /// Returns whether the block's `for_each` is known to be empty.
    pub fn has_empty_for_each(&self) -> bool {
        self.instances.as_ref().is_some_and(Vec::is_empty)
    }

    /// Builds an edit that deletes the block, but keeps the comments inside it.
    pub fn deletion_edit(&self, directory: &Directory) -> Edit {
        let block_location = self.block.at(self.block.span);
        let comments = self.comments(directory);
        if comments.is_empty() {
            return Edit::Remove(block_location);
        }
        Edit::replace(block_location, comments.join("\n"))
    }

    /// Builds an edit that replaces the block with `new_block`. Comments inside the old block are
    /// kept above the new one.
    pub fn replacement_edit(&self, directory: &Directory, new_block: String) -> Edit {
        let mut lines = self.comments(directory);
        lines.push(new_block);
        Edit::replace(self.block.at(self.block.span), lines.join("\n"))
    }

    /// Returns the text of each comment inside the block.
    fn comments(&self, directory: &Directory) -> Vec<String> {
        let file = directory.text(&self.block.path).unwrap_or_default();
        let text = file.get(self.block.span.range()).unwrap_or_default();
        // A block of a JSON file does not parse as HCL, and has no comments.
        let Ok(parsed) = Hcl::parse(text) else {
            return Vec::new();
        };

        parsed
            .comments
            .iter()
            .map(|span| text[span.range()].trim_end().to_owned())
            .collect()
    }

    fn read(directory: &Directory, block: &Rc<Block>) -> Option<Self> {
        let to = read_address(block, "to")?;
        if to.is_call() || to.is_data() {
            return None;
        }

        let mut import = Self {
            block: Rc::clone(block),
            pattern: to.clone(),
            to,
            instances: None,
        };
        import.pattern = import.infer_pattern(directory);
        import.instances = import.evaluate_instances(directory);
        Some(import)
    }

    fn computed_keys(&self) -> Vec<ComputedKey<'_>> {
        let mut keys = Vec::new();
        for (index, segment) in self.to.segments.iter().enumerate() {
            if let Key::Computed(source) = &segment.key {
                keys.push(ComputedKey { index, source });
            }
        }
        keys
    }

    /// Computes [`Self::pattern`] from the types of the computed keys.
    fn infer_pattern(&self, directory: &Directory) -> AddressPattern {
        let mut pattern = self.to.clone();
        for key in self.computed_keys() {
            if let Some(wildcard) = self.infer_key_type(directory, key.source) {
                pattern.segments[key.index].key = wildcard;
            }
        }
        pattern
    }

    /// Returns the wildcard for a computed key, if it is known to be a number or a string.
    fn infer_key_type(&self, directory: &Directory, source: &str) -> Option<Key> {
        if source == "each.key" {
            return infer_each_key_type(directory, self.for_each_source()?);
        }

        // A template such as `"web-${each.key}"` always evaluates to a string.
        let is_string = ParsedExpr::parse(source)?.tree.kind == ExpressionKind::Template;
        is_string.then_some(Key::AnyText)
    }

    /// Evaluates the computed keys and the id, once for each element of `for_each`.
    fn evaluate_instances(&self, directory: &Directory) -> Option<Vec<ImportedInstance>> {
        let top_level = AddressPattern::default().to_address();
        // A block may have `identity` instead of `id`.
        let id = argument_source(&self.block, "id").unwrap_or("null");
        let keys = self.computed_keys_as_list();

        let Some(collection) = self.for_each_source() else {
            let values = directory.values_at(&top_level, &[keys, id.to_owned()]);
            let mut values = values.into_iter();
            let keys = values.next()?;
            return Some(vec![self.build_instance(&keys, values.next())]);
        };

        // Evaluate the keys and the id inside a `for` expression whose variable is named `each`.
        // Their source can then use `each.key` and `each.value` without being rewritten.
        let loop_prefix =
            format!("[for each in [for k, v in ({collection}\n) : {{ key = k, value = v }}] : ");
        let sources = [
            format!("{loop_prefix}{keys}]"),
            format!("{loop_prefix}({id}\n)]"),
        ];
        let mut lists = directory.values_at(&top_level, &sources).into_iter();
        let key_lists = into_items(lists.next()?)?;
        // The instances are still known if only their ids cannot be evaluated.
        let ids = lists.next().and_then(into_items).unwrap_or_default();

        let mut ids = ids.into_iter();
        let mut instances = Vec::new();
        for keys in key_lists {
            instances.push(self.build_instance(&keys, ids.next()));
        }
        Some(instances)
    }

    /// Renders the computed keys as one HCL list, so that they can be evaluated together.
    ///
    /// Each key is followed by a newline, in case its source ends with a line comment.
    fn computed_keys_as_list(&self) -> String {
        let mut items = Vec::new();
        for ComputedKey { source, .. } in self.computed_keys() {
            items.push(format!("({source}\n)"));
        }
        format!("[{}]", items.join(", "))
    }

    /// Builds an instance from `keys`, the value of [`Self::computed_keys_as_list`].
    fn build_instance(&self, keys: &Expr, id: Option<Expr>) -> ImportedInstance {
        let mut to = self.pattern.clone();
        for (computed, value) in self.computed_keys().iter().zip(&keys.children) {
            if let Some(key) = Key::from_value(value) {
                to.segments[computed.index].key = key;
            }
        }
        ImportedInstance { to, id }
    }
}

fn into_items(list: Expr) -> Option<Vec<Expr>> {
    (list.kind == ExpressionKind::Sequence).then_some(list.children)
}

/// Returns the wildcard for `each.key` over a collection: a number for a list, and a string for a
/// map or a set.
fn infer_each_key_type(directory: &Directory, collection: &str) -> Option<Key> {
    let value = evaluate(directory, collection)?;
    // A `for` expression has the same kind in both forms, so check the source: `[for ...]` is a
    // list, and `{for ...}` is a map.
    let in_brackets = collection.starts_with('[') && collection.ends_with(']');
    let in_braces = collection.starts_with('{') && collection.ends_with('}');

    match &value.kind {
        ExpressionKind::Sequence => Some(Key::AnyNumber),
        ExpressionKind::Object => Some(Key::AnyText),
        ExpressionKind::Comprehension if in_brackets => Some(Key::AnyNumber),
        ExpressionKind::Comprehension if in_braces => Some(Key::AnyText),
        ExpressionKind::Call(name) => match ResultType::of_function(name)? {
            ResultType::List => Some(Key::AnyNumber),
            ResultType::Map => Some(Key::AnyText),
            _ => None,
        },
        ExpressionKind::Member(_) => infer_variable_key_type(directory, &value),
        _ => None,
    }
}

/// Returns the wildcard for `each.key` over a variable, based on the variable's declared type.
fn infer_variable_key_type(directory: &Directory, reference: &Expr) -> Option<Key> {
    let ["var", name] = reference.names()[..] else {
        return None;
    };
    let variables = directory.find(&["variable"], None);
    let variable = variables.iter().find(|block| block.name() == name)?;
    let declared_type = ParsedExpr::parse(argument_source(variable, "type")?)?.tree;
    // The first child of a type such as `set(string)` is its element type. Over a set, `each.key`
    // is the element itself.
    let has_string_elements = declared_type.children.first()?.names() == ["string"];

    if declared_type.calls("list") {
        Some(Key::AnyNumber)
    } else if declared_type.calls("map") || (declared_type.calls("set") && has_string_elements) {
        Some(Key::AnyText)
    } else {
        None
    }
}
