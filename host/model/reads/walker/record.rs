//! Turns an expression that reaches the resource into a [`Read`], with its steps and their spans.
//!
//! The parent module decides which expressions those are.

use super::{Traversal, Walker};
use crate::model::reads::flow::Flow;
use crate::model::reads::{IndirectRead, Read, ReadContext, ReadStep, ReadStepKind};
use crate::syntax::traversal::{span_without_wrappers, step_spans};
use crate::syntax::{Expr, ExprKind, Span, TraversalStep, parse_expr, print};

impl Walker<'_, '_> {
    /// Applies the steps of a traversal to `flow`, and records a read if they access the resource.
    ///
    /// The first `name_steps` steps are skipped, since they are part of the name. Returns the flow
    /// of the result, or `None` if the steps select an unrelated value. For example:
    ///
    /// ```text
    /// local.pools["a"].size
    ///      ^^^^^^             part of the name
    ///            ^^^^^        selects one instance
    ///                 ^^^^^   reads the attribute `size`
    /// ```
    pub(super) fn record_traversal(
        &mut self,
        traversal: &Traversal,
        name_steps: usize,
        flow: Flow,
    ) -> Option<Flow> {
        let all_steps = self.read_steps(traversal);
        let (mut flow, skipped_steps) = flow.unwrap_layers(&all_steps[name_steps..])?;
        self.mark_followed(&flow);

        let steps = &all_steps[name_steps + skipped_steps..];
        // Without further steps, only a use of an attribute's unconverted value counts as a read.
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

        // `origin` is the index that the read gets on the next line.
        flow.origin = Some(self.search.reads.len());
        self.search.reads.push(read);
        for name in steps.iter().filter_map(ReadStep::name) {
            flow.through.push(name.to_owned());
            flow.is_converted = false;
        }
        // A splat evaluates to a list of the attribute's values, so the type has changed.
        flow.is_converted |= steps.iter().any(|step| step.kind == ReadStepKind::Splat);
        Some(flow)
    }

    /// Records `lookup(resource, "name")` as a read of `name`.
    ///
    /// The read is indirect, because it has no `.name` step that an edit could rewrite.
    pub(super) fn record_lookup(
        &mut self,
        call: &Traversal,
        resource: &Expr,
        name: &str,
        flow: &Flow,
    ) {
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

    /// Records an item of `ignore_changes` as a read.
    ///
    /// Both `[size]` and `["size"]` are recognised, since Terraform and OpenTofu still accept the
    /// quoted form with a warning.
    pub(super) fn record_ignored(&mut self, item: &Expr) {
        // The `+ 1` skips the opening quote, so that the parsed spans point into the file.
        let quoted = item
            .as_str()
            .and_then(|text| parse_expr(text, item.span.start + 1));
        let whole = quoted.as_ref().unwrap_or(item);
        let traversal = Traversal::new(whole, ReadContext::Ignored);
        let operand = traversal.operand;
        let ExprKind::Name(name, _) = operand.kind() else {
            return;
        };

        // An item has no resource prefix, so its operand is already an attribute: `disk` in
        // `disk[0].size`.
        let mut steps = vec![ReadStep {
            kind: ReadStepKind::Name(name.clone()),
            span: span_without_wrappers(operand),
            source: name.clone(),
        }];
        steps.extend(self.read_steps(&traversal));

        let mut read = self.new_read(item.span, steps, &Flow::default());
        read.context = traversal.context;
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

    /// Marks a read as not editable, and moves its location to the whole enclosing argument.
    fn make_indirect(&self, read: &mut Read, source: String) {
        let path = self.source.path.clone();
        read.place.span = self.argument;
        read.indirect = Some(IndirectRead { path, source });
    }

    /// Marks the read that produced `flow`, if any, as continued by other reads.
    pub(super) fn mark_followed(&mut self, flow: &Flow) {
        if let Some(origin) = flow.origin {
            self.search.reads[origin].is_followed = true;
        }
    }

    /// Returns whether the traversal's spans point at its source text.
    ///
    /// Spans are inexact in JSON files, and for nodes that the parser synthesizes, such as a
    /// template's `for` directive.
    fn has_exact_spans(&self, traversal: &Traversal) -> bool {
        let span = traversal.operand.span;
        !self.source.is_json() && span.start < span.end
    }

    /// Converts the steps of a traversal to [`ReadStep`]s, with their spans where available.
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
        // `x["size"]` is the same as `x.size`. A number or a computed key is only an index.
        TraversalStep::Index(key) => match key.as_str() {
            Some(name) => ReadStepKind::Name(name.to_owned()),
            None => ReadStepKind::Index,
        },
        TraversalStep::Splat => ReadStepKind::Splat,
    }
}
