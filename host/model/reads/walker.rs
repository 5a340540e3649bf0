//! Walks one block, works out what each expression in it stands for, and records the reads.

use super::flow::{Flow, Layer};
use super::pass_through::{self, TAKE_A_LIST};
use super::{Handover, IndirectRead, Read, ReadContext, ReadStep, ReadStepKind, Search};
use crate::model::{Directory, ModuleFile, split_reference};
use crate::syntax::traversal::{bare_span, step_spans};
use crate::syntax::{
    Attribute, Block, Body, Expr, ExprKind, For, Span, TraversalStep, parse_expr, print,
};

pub(super) struct Walker<'s, 'm> {
    search: &'s mut Search<'m>,
    directory: &'m Directory,
    source: &'m ModuleFile,
    /// The name that is being followed, such as `local.pools`, and what it stands for.
    target: Option<(&'s str, &'s Flow)>,
    /// What `for`, `dynamic` and the block itself have bound. The innermost is last.
    bindings: Vec<(&'m str, Vec<Flow>)>,
    /// The value of the argument at hand.
    argument: Span,
}

/// An expression with the steps that follow it, as in `one(x).id`.
struct Traversal<'m> {
    whole: &'m Expr,
    operand: &'m Expr,
    steps: &'m [TraversalStep],
    context: ReadContext,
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

    /// Takes a name to stand for a flow.
    pub fn follow(&mut self, name: &'s str, flow: &'s Flow) {
        self.target = Some((name, flow));
    }

    /// Finds the reads in the resource's own block: by `self`, and in `ignore_changes`.
    pub fn visit_own_block(&mut self, block: &'m Block) {
        self.bindings.push(("self", vec![Flow::default()]));
        self.visit_body(&block.body);

        let lifecycle = block.body.block("lifecycle");
        let ignored = lifecycle.and_then(|block| block.body.value("ignore_changes"));
        for item in ignored.and_then(Expr::items).unwrap_or_default() {
            self.record_ignored(item);
        }
    }

    /// Walks a top-level block, or one local of it, and follows what leaves that.
    pub fn visit_holder(&mut self, block: &'m Block, local: Option<usize>) {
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
                    self.hand_over(block, attribute, &flow);
                }
            }
        }
        self.visit_blocks(&block.body);
    }

    /// Follows a value into another module, if this argument passes it there.
    fn hand_over(&mut self, block: &Block, attribute: &Attribute, flow: &Flow) {
        let place = self.source.place(attribute.value.span);
        let name = attribute.name.as_str();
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

    fn visit_blocks(&mut self, body: &'m Body) {
        for block in &body.blocks {
            match (
                block.body.attribute("for_each"),
                block.body.block("content"),
            ) {
                (Some(for_each), Some(content)) if block.kind == "dynamic" => {
                    let iterator = block.body.value("iterator").and_then(Expr::as_reference);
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

    /// Binds `each` or the iterator of a `dynamic` block, whose `value` is one element.
    fn bind_iterator(&mut self, name: &'m str, for_each: &'m Attribute) {
        let mut flows = Vec::new();
        for flow in self.visit_argument(for_each) {
            flows.push(flow.element().inside(Layer::Key("value".to_owned())));
        }
        self.bindings.push((name, flows));
    }

    fn visit_argument(&mut self, attribute: &'m Attribute) -> Vec<Flow> {
        self.argument = attribute.value.span;
        match (attribute.name.as_str(), attribute.value.items()) {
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

    /// Records the reads in an expression, and returns what the expression stands for.
    fn visit(&mut self, whole: &'m Expr, context: ReadContext) -> Vec<Flow> {
        let (operand, steps) = match whole.kind() {
            ExprKind::Traversal(operand, steps) => (operand, &steps[..]),
            _ => (whole, &[][..]),
        };
        for step in steps {
            if let TraversalStep::Index(key) = step {
                self.visit(key, ReadContext::Value);
            }
        }

        let traversal = Traversal {
            whole,
            operand,
            steps,
            context,
        };
        let (flows, name_steps) = match operand.kind() {
            ExprKind::Name(name, _) => self.resolve_name(name, steps),
            _ => (self.visit_operand(&traversal), 0),
        };

        let mut results = Vec::new();
        for flow in flows {
            results.extend(self.record(&traversal, name_steps, flow));
        }
        results
    }

    /// Returns what a reference stands for, and how many of its steps belong to its name.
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

    /// Returns what an operand other than a name stands for.
    fn visit_operand(&mut self, traversal: &Traversal<'m>) -> Vec<Flow> {
        match traversal.operand.kind() {
            ExprKind::Traversal(..) => self.visit(traversal.operand, ReadContext::Value),
            ExprKind::Conditional(condition, yes, no) => self.visit_conditional(condition, yes, no),
            ExprKind::Tuple(items) => self.visit_list(items),
            ExprKind::Object(entries) => self.visit_object(entries),
            ExprKind::For(each) => self.visit_for(each),
            ExprKind::Call { name, args, expand } => {
                self.visit_call(traversal, name, args, *expand)
            }
            other => {
                other.each_child(&mut |child| {
                    self.visit(child, ReadContext::Value);
                });
                Vec::new()
            }
        }
    }

    fn visit_conditional(&mut self, condition: &'m Expr, yes: &'m Expr, no: &'m Expr) -> Vec<Flow> {
        self.visit(condition, ReadContext::Value);
        let mut flows = Vec::new();
        for (branch, other) in [(yes, no), (no, yes)] {
            for flow in self.visit(branch, ReadContext::Value) {
                flows.push(flow.mixed(!pass_through::is_empty(other)));
            }
        }
        flows
    }

    fn visit_list(&mut self, items: &'m [Expr]) -> Vec<Flow> {
        let mut flows = Vec::new();
        for (position, item) in items.iter().enumerate() {
            for flow in self.visit(item, ReadContext::Value) {
                let has_others = pass_through::has_other_values(items, position);
                flows.push(flow.converted().mixed(has_others).inside(Layer::List));
            }
        }
        flows
    }

    fn visit_object(&mut self, entries: &'m [(Expr, Expr)]) -> Vec<Flow> {
        let mut flows = Vec::new();
        for (key, value) in entries {
            self.visit(key, ReadContext::Value);
            for flow in self.visit(value, ReadContext::Value) {
                let flow = flow.converted();
                flows.push(match key.as_str() {
                    Some(key) => flow.inside(Layer::Key(key.to_owned())),
                    None => flow.mixed(entries.len() > 1).inside(Layer::Map),
                });
            }
        }
        flows
    }

    fn visit_for(&mut self, each: &'m For) -> Vec<Flow> {
        // The indexes of a set are its elements.
        let takes_indexes = each.key_name.is_some();
        let context = if takes_indexes {
            ReadContext::List
        } else {
            ReadContext::Value
        };
        let collection = self.visit(&each.collection, context);

        let outer_bindings = self.bindings.len();
        if let Some(key_name) = &each.key_name {
            self.bindings.push((key_name, Vec::new()));
        }
        let elements = collection.into_iter().map(Flow::element).collect();
        self.bindings.push((&each.value_name, elements));

        for other in each.key.iter().chain(&each.condition) {
            self.visit(other, ReadContext::Value);
        }
        let mut flows = Vec::new();
        for flow in self.visit(&each.value, ReadContext::Value) {
            let flow = flow.converted();
            flows.push(match (&each.key, each.grouping) {
                (None, _) => flow.inside(Layer::List),
                (Some(_), false) => flow.inside(Layer::Map),
                (Some(_), true) => flow.inside(Layer::List).inside(Layer::Map),
            });
        }
        self.bindings.truncate(outer_bindings);
        flows
    }

    fn visit_call(
        &mut self,
        call: &Traversal,
        name: &str,
        args: &'m [Expr],
        is_expanded: bool,
    ) -> Vec<Flow> {
        let mut flows = Vec::new();
        for (position, argument) in args.iter().enumerate() {
            let takes_list = position == 0 && TAKE_A_LIST.contains(&name);
            let context = if takes_list {
                ReadContext::List
            } else {
                ReadContext::Value
            };

            for mut flow in self.visit(argument, context) {
                if is_expanded && position + 1 == args.len() {
                    flow = flow.element();
                }
                match pass_through::looked_up_name(name, args) {
                    Some(key) if position == 0 && flow.is_bare() => {
                        self.record_lookup(call, argument, key, &flow);
                    }
                    _ => flows.extend(pass_through::call_result(name, args, position, flow)),
                }
            }
        }
        flows
    }

    /// Records that a traversal reads `flow` after its first `name_steps`, and returns the result.
    fn record(&mut self, traversal: &Traversal, name_steps: usize, flow: Flow) -> Option<Flow> {
        let all_steps = self.read_steps(traversal);
        let (mut flow, taken) = flow.enter(&all_steps[name_steps..])?;
        self.mark_followed(&flow);

        let steps = &all_steps[name_steps + taken..];
        let is_whole_attribute = !flow.through.is_empty() && !flow.is_converted;
        if steps.is_empty() && !is_whole_attribute {
            return Some(flow);
        }

        let start = traversal.operand.span;
        let end = all_steps.last().map_or(start.end, |step| step.span.end);
        let mut read = self.new_read(Span::new(start.start, end), steps.to_vec(), &flow);
        read.context = traversal.context;
        if !self.has_exact_spans(traversal) {
            self.make_indirect(&mut read, print::flat(traversal.whole));
        }

        flow.origin = Some(self.search.reads.len());
        self.search.reads.push(read);
        for name in steps.iter().filter_map(ReadStep::name) {
            flow.through.push(name.to_owned());
            flow.is_converted = false;
        }
        // A splat gives a list of the attribute's values.
        flow.is_converted |= steps.iter().any(|step| step.kind == ReadStepKind::Splat);
        Some(flow)
    }

    /// Records `lookup(resource, "name")`, which has no step that an edit could change.
    fn record_lookup(&mut self, call: &Traversal, resource: &Expr, name: &str, flow: &Flow) {
        let mut steps = vec![ReadStep::named(name)];
        steps.extend(self.read_steps(call));

        let mut read = self.new_read(resource.span, steps, flow);
        let source = if self.has_exact_spans(call) {
            self.source.excerpt(call.whole.span).to_owned()
        } else {
            print::flat(call.whole)
        };
        let path = self.source.path.clone();
        read.indirect = Some(IndirectRead { path, source });
        self.search.reads.push(read);
    }

    /// Records an item of `ignore_changes`. The engines still take one in quotes, with a warning.
    fn record_ignored(&mut self, item: &Expr) {
        let quoted = item
            .as_str()
            .and_then(|text| parse_expr(text, item.span.start + 1));
        let whole = quoted.as_ref().unwrap_or(item);
        let (operand, steps) = match whole.kind() {
            ExprKind::Traversal(operand, steps) => (operand, &steps[..]),
            _ => (whole, &[][..]),
        };
        let ExprKind::Name(name, _) = operand.kind() else {
            return;
        };

        let context = ReadContext::Ignored;
        let traversal = Traversal {
            whole,
            operand,
            steps,
            context,
        };
        let mut steps = vec![ReadStep {
            kind: ReadStepKind::Name(name.clone()),
            span: bare_span(operand),
            source: name.clone(),
        }];
        steps.extend(self.read_steps(&traversal));

        let mut read = self.new_read(item.span, steps, &Flow::default());
        read.context = context;
        if self.source.is_json() {
            self.argument = item.span;
            self.make_indirect(&mut read, print::flat(whole));
        }
        self.search.reads.push(read);
    }

    fn new_read(&self, span: Span, steps: Vec<ReadStep>, flow: &Flow) -> Read {
        Read {
            place: self.source.place(span),
            through: flow.through.clone(),
            steps,
            context: ReadContext::Value,
            is_followed: false,
            is_mixed: flow.is_mixed,
            indirect: None,
        }
    }

    fn make_indirect(&self, read: &mut Read, source: String) {
        let path = self.source.path.clone();
        read.place.span = self.argument;
        read.indirect = Some(IndirectRead { path, source });
    }

    fn mark_followed(&mut self, flow: &Flow) {
        if let Some(origin) = flow.origin {
            self.search.reads[origin].is_followed = true;
        }
    }

    /// JSON has none, and neither has a node that the parser made up, as for a template's `for`.
    fn has_exact_spans(&self, traversal: &Traversal) -> bool {
        let span = traversal.operand.span;
        !self.source.is_json() && span.start < span.end
    }

    fn read_steps(&self, traversal: &Traversal) -> Vec<ReadStep> {
        let text = self.source.file.text().unwrap_or_default();
        let mut spans = Vec::new();
        if self.has_exact_spans(traversal) {
            spans = step_spans(text, traversal.operand.span.end, traversal.steps);
        }

        let mut steps = Vec::new();
        for (index, step) in traversal.steps.iter().enumerate() {
            let (span, source) = match spans.get(index) {
                Some(span) => (*span, self.source.excerpt(*span).to_owned()),
                None => (Span::default(), print::steps(std::slice::from_ref(step))),
            };
            let kind = step_kind(step);
            steps.push(ReadStep { kind, span, source });
        }
        steps
    }
}

fn step_kind(step: &TraversalStep) -> ReadStepKind {
    match step {
        TraversalStep::Attr(name, _) => ReadStepKind::Name(name.clone()),
        TraversalStep::Index(key) => match key.as_str() {
            Some(name) => ReadStepKind::Name(name.to_owned()),
            None => ReadStepKind::Index,
        },
        TraversalStep::Splat => ReadStepKind::Splat,
    }
}
