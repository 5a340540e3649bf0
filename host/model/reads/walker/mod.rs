//! Walks the expressions of one block and records each read of the tracked resource.
//!
//! The search in the parent module creates a [`Walker`] for every block that refers to the
//! resource, or to an alias of it such as a local. Visiting an expression returns its [`Flow`]s,
//! which describe where the resource is inside the expression's value. An empty list means that the
//! value does not contain the resource.

mod record;

use super::flow::{Flow, Layer};
use super::pass_through::{self, LIST_ONLY_FUNCTIONS};
use super::{Handover, ReadContext, Search};
use crate::model::{Directory, ModuleFile, split_reference};
use crate::syntax::{Attribute, Block, Body, Expr, ExprKind, For, Span, TraversalStep};

/// A visitor for one top-level block, which adds the reads that it finds to a [`Search`].
pub(super) struct Walker<'s, 'm> {
    search: &'s mut Search<'m>,
    directory: &'m Directory,
    source: &'m ModuleFile,
    /// The name being tracked, such as `local.pools`, and where the resource is in its value.
    target: Option<(&'s str, &'s Flow)>,
    /// The variables in scope (`self`, `each`, and those of `for` expressions and `dynamic` blocks)
    /// with their flows. The innermost binding is last.
    bindings: Vec<(&'m str, Vec<Flow>)>,
    /// The span of the value of the argument being visited.
    argument: Span,
}

/// An expression split into its operand and the steps that follow: `one(x).id` has the operand
/// `one(x)` and the step `.id`. Any other expression is an operand with no steps.
struct Traversal<'m> {
    whole: &'m Expr,
    operand: &'m Expr,
    steps: &'m [TraversalStep],
    context: ReadContext,
}

impl<'m> Traversal<'m> {
    fn new(whole: &'m Expr, context: ReadContext) -> Self {
        let (operand, steps) = match whole.kind() {
            ExprKind::Traversal(operand, steps) => (operand, &steps[..]),
            _ => (whole, &[][..]),
        };
        Self {
            whole,
            operand,
            steps,
            context,
        }
    }
}

impl<'s, 'm> Walker<'s, 'm> {
    pub fn new(
        search: &'s mut Search<'m>,
        directory: &'m Directory,
        source: &'m ModuleFile,
    ) -> Self {
        Self {
            search,
            directory,
            source,
            target: None,
            bindings: Vec::new(),
            argument: Span::default(),
        }
    }

    /// Sets the name to track, so that each reference to `name` evaluates to `flow`.
    pub fn follow(&mut self, name: &'s str, flow: &'s Flow) {
        self.target = Some((name, flow));
    }

    /// Records the reads in the resource's own block, which use `self` or `ignore_changes`.
    pub fn visit_own_block(&mut self, block: &'m Block) {
        // `self` is one instance, even if the block has `count` or `for_each`, so no layer wraps
        // it.
        self.bindings.push(("self", vec![Flow::default()]));
        self.visit_body(&block.body);

        let lifecycle = block.body.block("lifecycle");
        let ignore_changes = lifecycle.and_then(|block| block.body.value("ignore_changes"));
        for item in ignore_changes.and_then(Expr::items).unwrap_or_default() {
            self.record_ignored(item);
        }
    }

    /// Visits a top-level block, or only the local at index `local` of a `locals` block.
    ///
    /// If the resource ends up in a local, a module argument or an output, the search continues at
    /// the references to that name.
    pub fn visit_referrer(&mut self, block: &'m Block, local: Option<usize>) {
        if let Some(local) = local {
            let local = &block.body.attributes[local];
            for flow in self.visit_argument(local) {
                self.mark_followed(&flow);
                let name = format!("local.{}", local.name);
                self.search
                    .follow_name(self.directory, &name, &flow.without_origin());
            }
            return;
        }

        if let Some(for_each) = block.body.attribute("for_each") {
            self.bind_iterator("each", for_each);
        }
        for attribute in &block.body.attributes {
            if attribute.name != "for_each" {
                for flow in self.visit_argument(attribute) {
                    self.follow_into_other_module(block, attribute, &flow);
                }
            }
        }
        self.visit_blocks(&block.body);
    }

    /// Continues the search in another module, if `attribute` is an argument of a `module` block or
    /// the `value` of an `output` block.
    fn follow_into_other_module(&mut self, block: &Block, attribute: &Attribute, flow: &Flow) {
        let place = self.source.place(attribute.value.span);
        let name = attribute.name.as_str();
        // `label(0)` is the block's name: `db` in `module "db"` or `output "db"`.
        match block.kind.as_str() {
            "module" if name != "depends_on" => {
                let handover = Handover { name, place, flow };
                self.search
                    .follow_argument(self.directory, &handover, block.label(0));
            }
            "output" if name == "value" => {
                let name = block.label(0);
                let handover = Handover { name, place, flow };
                self.search.follow_output(self.directory, &handover);
            }
            _ => {}
        }
    }

    fn visit_body(&mut self, body: &'m Body) {
        for attribute in &body.attributes {
            self.visit_argument(attribute);
        }
        self.visit_blocks(body);
    }

    /// Visits the nested blocks of `body`, with the iterator of each `dynamic` block in scope.
    fn visit_blocks(&mut self, body: &'m Body) {
        for block in &body.blocks {
            match (
                block.body.attribute("for_each"),
                block.body.block("content"),
            ) {
                (Some(for_each), Some(content)) if block.kind == "dynamic" => {
                    let iterator = block.body.value("iterator").and_then(Expr::as_reference);
                    // Without an `iterator` argument, the iterator is named after the block's
                    // label: `tag` in `dynamic "tag"`.
                    self.bind_iterator(iterator.map_or(block.label(0), |(name, _)| name), for_each);
                    if let Some(labels) = block.body.attribute("labels") {
                        self.visit_argument(labels);
                    }
                    self.visit_body(&content.body);
                    self.bindings.pop();
                }
                _ => self.visit_body(&block.body),
            }
        }
    }

    /// Binds `each`, or the iterator of a `dynamic` block, so that `NAME.value` evaluates to one
    /// element of the `for_each` collection.
    fn bind_iterator(&mut self, name: &'m str, for_each: &'m Attribute) {
        let mut flows = Vec::new();
        for flow in self.visit_argument(for_each) {
            flows.push(flow.element().wrapped_in(Layer::Key("value".to_owned())));
        }
        self.bindings.push((name, flows));
    }

    /// Records the reads in an argument's value, and returns the value's flows.
    fn visit_argument(&mut self, attribute: &'m Attribute) -> Vec<Flow> {
        self.argument = attribute.value.span;
        match (attribute.name.as_str(), attribute.value.items()) {
            // These items are attribute names, not expressions. See `visit_own_block`.
            ("ignore_changes", _) => Vec::new(),
            ("replace_triggered_by", Some(items)) => {
                for item in items {
                    self.visit(item, ReadContext::Trigger);
                }
                Vec::new()
            }
            _ => self.visit(&attribute.value, ReadContext::Value),
        }
    }

    /// Records the reads in an expression, and returns the expression's flows.
    fn visit(&mut self, whole: &'m Expr, context: ReadContext) -> Vec<Flow> {
        let traversal = Traversal::new(whole, context);
        let Traversal { operand, steps, .. } = traversal;
        // An index is an expression of its own, and may read the resource: `var.x[acme_pool.a.id]`.
        for step in steps {
            if let TraversalStep::Index(key) = step {
                self.visit(key, ReadContext::Value);
            }
        }

        let (flows, name_steps) = match operand.kind() {
            ExprKind::Name(name, _) => self.resolve_name(name, steps),
            _ => (self.visit_operand(&traversal), 0),
        };

        let mut results = Vec::new();
        for flow in flows {
            results.extend(self.record_traversal(&traversal, name_steps, flow));
        }
        results
    }

    /// Returns the flows of a reference, and how many of its steps are part of the name.
    ///
    /// In `local.pools.size`, one step (`.pools`) is part of the name. In `each.value`, none is,
    /// because `each` is a bound variable.
    fn resolve_name(&self, name: &str, steps: &[TraversalStep]) -> (Vec<Flow>, usize) {
        if let Some((_, flows)) = self.bindings.iter().rfind(|(bound, _)| *bound == name) {
            return (flows.clone(), 0);
        }
        if let Some((target, flow)) = self.target
            && let Some((address, rest)) = split_reference(name, steps)
            && address == target
        {
            return (vec![flow.clone()], steps.len() - rest.len());
        }
        (Vec::new(), 0)
    }

    /// Records the reads in an operand that is not a name, and returns the operand's flows.
    fn visit_operand(&mut self, traversal: &Traversal<'m>) -> Vec<Flow> {
        match traversal.operand.kind() {
            ExprKind::Traversal(..) => self.visit(traversal.operand, ReadContext::Value),
            ExprKind::Conditional(condition, if_true, if_false) => {
                self.visit_conditional(condition, if_true, if_false)
            }
            ExprKind::Tuple(items) => self.visit_list(items),
            ExprKind::Object(entries) => self.visit_object(entries),
            ExprKind::For(each) => self.visit_for(each),
            ExprKind::Call { name, args, expand } => {
                self.visit_call(traversal, name, args, *expand)
            }
            other => {
                // Operators and templates compute a new value, so their parts may read the resource
                // but the result does not contain it.
                other.for_each_child(&mut |child| {
                    self.visit(child, ReadContext::Value);
                });
                Vec::new()
            }
        }
    }

    /// Returns the flows of both branches. A flow is mixed unless the other branch is empty, as in
    /// `enabled ? acme_pool.all : {}`.
    fn visit_conditional(
        &mut self,
        condition: &'m Expr,
        if_true: &'m Expr,
        if_false: &'m Expr,
    ) -> Vec<Flow> {
        self.visit(condition, ReadContext::Value);
        let mut flows = Vec::new();
        for (branch, other) in [(if_true, if_false), (if_false, if_true)] {
            for flow in self.visit(branch, ReadContext::Value) {
                flows.push(flow.mixed_if(!pass_through::is_empty(other)));
            }
        }
        flows
    }

    fn visit_list(&mut self, items: &'m [Expr]) -> Vec<Flow> {
        let mut flows = Vec::new();
        for (position, item) in items.iter().enumerate() {
            for flow in self.visit(item, ReadContext::Value) {
                let has_others = pass_through::has_other_values(items, position);
                flows.push(
                    flow.mark_converted()
                        .mixed_if(has_others)
                        .wrapped_in(Layer::List),
                );
            }
        }
        flows
    }

    fn visit_object(&mut self, entries: &'m [(Expr, Expr)]) -> Vec<Flow> {
        let mut flows = Vec::new();
        for (key, value) in entries {
            self.visit(key, ReadContext::Value);
            for flow in self.visit(value, ReadContext::Value) {
                let flow = flow.mark_converted();
                flows.push(match key.as_str() {
                    Some(key) => flow.wrapped_in(Layer::Key(key.to_owned())),
                    // The key is computed, as in `{ (var.name) = acme_pool.a }`, so any key may
                    // hold the value.
                    None => flow.mixed_if(entries.len() > 1).wrapped_in(Layer::Map),
                });
            }
        }
        flows
    }

    /// Visits a `for` expression with its value variable bound to one element of the collection,
    /// and wraps the resulting flows in the list or map that the expression builds.
    fn visit_for(&mut self, each: &'m For) -> Vec<Flow> {
        // `for index, value in ...` needs a list: over a set, `index` would be the element itself.
        let takes_indexes = each.key_name.is_some();
        let context = if takes_indexes {
            ReadContext::List
        } else {
            ReadContext::Value
        };
        let collection = self.visit(&each.collection, context);

        let outer_bindings = self.bindings.len();
        if let Some(key_name) = &each.key_name {
            // The key never holds the resource. It is bound only to shadow an outer name.
            self.bindings.push((key_name, Vec::new()));
        }
        let elements = collection.into_iter().map(Flow::element).collect();
        self.bindings.push((&each.value_name, elements));

        for other in each.key.iter().chain(&each.condition) {
            self.visit(other, ReadContext::Value);
        }
        let mut flows = Vec::new();
        for flow in self.visit(&each.value, ReadContext::Value) {
            let flow = flow.mark_converted();
            flows.push(match (&each.key, each.grouping) {
                // `[for ...]` builds a list, `{ for ... : k => v }` a map, and `k => v...` a map of
                // lists.
                (None, _) => flow.wrapped_in(Layer::List),
                (Some(_), false) => flow.wrapped_in(Layer::Map),
                (Some(_), true) => flow.wrapped_in(Layer::List).wrapped_in(Layer::Map),
            });
        }
        self.bindings.truncate(outer_bindings);
        flows
    }

    /// Visits the arguments of a function call, and returns the flows that reach its result.
    /// `is_expanded` is true if the last argument is followed by `...`.
    fn visit_call(
        &mut self,
        call: &Traversal,
        name: &str,
        args: &'m [Expr],
        is_expanded: bool,
    ) -> Vec<Flow> {
        let mut flows = Vec::new();
        for (position, argument) in args.iter().enumerate() {
            let takes_list = position == 0 && LIST_ONLY_FUNCTIONS.contains(&name);
            let context = if takes_list {
                ReadContext::List
            } else {
                ReadContext::Value
            };

            for mut flow in self.visit(argument, context) {
                // `merge(list...)` passes each element of the list as a separate argument.
                if is_expanded && position + 1 == args.len() {
                    flow = flow.element();
                }
                match pass_through::looked_up_name(name, args) {
                    Some(key) if position == 0 && flow.is_unwrapped() => {
                        self.record_lookup(call, argument, key, &flow);
                    }
                    _ => flows.extend(pass_through::call_result(name, args, position, flow)),
                }
            }
        }
        flows
    }
}
