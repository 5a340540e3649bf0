//! Converts ("lowers") hcl-edit's syntax tree to regraft's.
//!
//! hcl-edit parses a *masked* copy of the source, in which text that it would misread is replaced
//! by placeholders (see [`quirks`](super::quirks)). Lowering restores the real values from
//! [`Corrections`].
//!
//! Lists are allocated at their final size, because trees live for the whole run and spare capacity
//! adds up.

use hcl_edit::Decorated;
use hcl_edit::expr::{Expression, ForExpr, FuncCall, Object, ObjectKey, TraversalOperator};
use hcl_edit::structure::{self, BlockLabel};
use hcl_edit::template::{Directive, Element, ForDirective, IfDirective, Template};

use super::quirks::Corrections;
use super::{MAX_EXPR_HEIGHT, is_identifier, parse_expr};
use crate::syntax::expr::NameSpan;
use crate::syntax::{Attribute, Block, Body, Expr, ExprKind, For, Label, Span, TraversalStep};

/// The loop variable of a `for` expression that is generated to represent a nested splat.
const SPLAT_ELEMENT: &str = "regraft_element";

/// One step of a traversal, in hcl-edit's tree.
type Operator = Decorated<TraversalOperator>;

/// Converts the nodes that were parsed from one text.
pub(super) struct Lowering<'a> {
    text: &'a str,
    /// The offset of `text` in its file, which is added to every span.
    base_offset: usize,
    corrections: &'a Corrections,
}

impl<'a> Lowering<'a> {
    pub fn new(text: &'a str, base_offset: usize, corrections: &'a Corrections) -> Self {
        Self {
            text,
            base_offset,
            corrections,
        }
    }

    pub fn lower_body(&self, body: &structure::Body) -> Body {
        let block_count = body.blocks().count();

        let mut attributes = Vec::with_capacity(body.len() - block_count);
        for attribute in body.attributes() {
            let value = self.lower_expr(&attribute.value);
            attributes.push(Attribute {
                name: attribute.key.as_str().to_owned(),
                span: Span::new(self.span(&attribute.key).start, value.span.end),
                value,
            });
        }

        let mut blocks = Vec::with_capacity(block_count);
        for block in body.blocks() {
            blocks.push(self.lower_block(block));
        }

        Body { attributes, blocks }
    }

    fn lower_block(&self, block: &structure::Block) -> Block {
        let mut labels = Vec::with_capacity(block.labels.len());
        for label in &block.labels {
            labels.push(self.lower_label(label));
        }

        let span = self.span(block);
        let header_end = match block.labels.last() {
            Some(label) => self.span(label).end,
            None => self.span(&block.ident).end,
        };

        Block {
            kind: block.ident.as_str().to_owned(),
            labels,
            body: self.lower_body(&block.body),
            span,
            header: Span::new(span.start, header_end),
        }
    }

    fn lower_label(&self, label: &BlockLabel) -> Label {
        let source_span = self.span(label);
        let span = match label {
            // Leave out the quotes.
            BlockLabel::String(_) => Span::new(source_span.start + 1, source_span.end - 1),
            BlockLabel::Ident(_) => source_span,
        };
        Label {
            text: label.as_str().to_owned(),
            span,
        }
    }

    pub fn lower_expr(&self, expr: &Expression) -> Expr {
        let span = self.span(expr);
        let lowered_node = match expr {
            Expression::Null(_) => Expr::null(),
            Expression::Bool(value) => ExprKind::Bool(*value.value()).into(),
            Expression::Number(number) => match self.corrections.numbers.get(&self.offset(expr)) {
                Some(correction) => correction.clone(),
                None => ExprKind::Number(*number.value()).into(),
            },
            Expression::String(text) => {
                // A correction is keyed by the start of the text, just inside the opening quote.
                let after_quote = self.offset(expr) + 1;
                match self.corrections.literals.get(&after_quote) {
                    Some(correction) => Expr::string(&correction.value),
                    None => Expr::string(text.value()),
                }
            }
            Expression::Array(items) => {
                ExprKind::Tuple(self.lower_list(items.iter(), items.len())).into()
            }
            Expression::Object(object) => self.lower_object(object),
            Expression::StringTemplate(template) => {
                let elements: Vec<&Element> = template.iter().collect();
                self.lower_quoted_template(&elements)
            }
            Expression::HeredocTemplate(heredoc) => self.lower_template(&heredoc.template),
            Expression::Parenthesis(parenthesis) => self.lower_expr(parenthesis.inner()),
            Expression::Variable(name) => {
                ExprKind::Name(name.as_str().to_owned(), NameSpan(span)).into()
            }
            Expression::Conditional(conditional) => Expr::from(ExprKind::Conditional(
                self.lower_expr(&conditional.cond_expr),
                self.lower_expr(&conditional.true_expr),
                self.lower_expr(&conditional.false_expr),
            )),
            Expression::FuncCall(call) => self.lower_call(call),
            Expression::Traversal(traversal) => {
                // Truncate very long traversals, which the height limit rejects anyway.
                let count = traversal.operators.len().min(MAX_EXPR_HEIGHT as usize);
                let base = self.lower_expr(&traversal.expr);
                self.lower_traversal(base, &traversal.operators[..count])
            }
            Expression::UnaryOp(unary) => {
                ExprKind::Unary(*unary.operator.value(), self.lower_expr(&unary.expr)).into()
            }
            Expression::BinaryOp(binary) => Expr::from(ExprKind::Binary(
                *binary.operator.value(),
                self.lower_expr(&binary.lhs_expr),
                self.lower_expr(&binary.rhs_expr),
            )),
            Expression::ForExpr(for_expr) => self.lower_for(for_expr),
        };
        lowered_node.with_span(span)
    }

    fn lower_list<'e>(
        &self,
        items: impl Iterator<Item = &'e Expression>,
        count: usize,
    ) -> Vec<Expr> {
        let mut lowered_node = Vec::with_capacity(count);
        for item in items {
            lowered_node.push(self.lower_expr(item));
        }
        lowered_node
    }

    fn lower_object(&self, object: &Object) -> Expr {
        let mut entries = Vec::with_capacity(object.len());
        for (key, value) in object.iter() {
            entries.push((self.lower_key(key), self.lower_expr(value.expr())));
        }
        ExprKind::Object(entries).into()
    }

    /// Converts an object key. A bare name or a literal becomes the equivalent string.
    fn lower_key(&self, key: &ObjectKey) -> Expr {
        let span = self.span(key);
        match key {
            ObjectKey::Ident(_) if self.corrections.keys.contains(&self.offset(key)) => {
                self.parse_masked_key(span)
            }
            ObjectKey::Ident(name) => Expr::string(name.as_str()).with_span(span),
            // In `{ null = 1 }`, Terraform reads the keyword as the name "null".
            ObjectKey::Expression(Expression::Null(_)) => Expr::string("null").with_span(span),
            ObjectKey::Expression(expr) => {
                let lowered_node = self.lower_expr(expr);
                match lowered_node.scalar_text() {
                    Some(text) => Expr::string(text).with_span(span),
                    None => lowered_node,
                }
            }
        }
    }

    /// Parses a repeated key from the real text, since hcl-edit saw only a made-up name there.
    fn parse_masked_key(&self, span: Span) -> Expr {
        let source = &self.text[span.start - self.base_offset..span.end - self.base_offset];
        // A bare `a` is the string "a". Only keys such as `"a"` or `(var.a)` are expressions.
        if !is_identifier(source)
            && let Some(key) = parse_expr(source, span.start)
        {
            return key;
        }
        Expr::string(source).with_span(span)
    }

    fn lower_call(&self, call: &FuncCall) -> Expr {
        let mut name_parts = Vec::new();
        for namespace in &call.name.namespace {
            name_parts.push(namespace.as_str());
        }
        name_parts.push(call.name.name.as_str());

        Expr::from(ExprKind::Call {
            // A provider's function has a namespace, as in `provider::aws::arn_parse`.
            name: name_parts.join("::"),
            args: self.lower_list(call.args.iter(), call.args.len()),
            expand: call.args.expand_final(),
        })
    }

    fn lower_for(&self, for_expr: &ForExpr) -> Expr {
        let intro = &for_expr.intro;
        let condition = for_expr.cond.as_ref();
        let lowered_node = For {
            key_name: intro.key_var.as_ref().map(|name| name.as_str().to_owned()),
            value_name: intro.value_var.as_str().to_owned(),
            collection: self.lower_expr(&intro.collection_expr),
            key: for_expr.key_expr.as_ref().map(|key| self.lower_expr(key)),
            value: self.lower_expr(&for_expr.value_expr),
            condition: condition.map(|clause| self.lower_expr(&clause.expr)),
            grouping: for_expr.grouping,
        };
        ExprKind::from(lowered_node).into()
    }

    /// Converts a traversal.
    ///
    /// Both `[*]` and `.*` become [`TraversalStep::Splat`], so the tree is restructured where their
    /// semantics differ.
    fn lower_traversal(&self, mut base: Expr, operators: &[Operator]) -> Expr {
        if let Some(split) = find_loop_body(operators) {
            let span = Span::new(base.span.start, self.span(&operators[split]).start);
            let collection = self
                .lower_traversal(base, &operators[..split])
                .with_span(span);
            let value = self.lower_traversal(Expr::name(SPLAT_ELEMENT), &operators[split..]);
            return ExprKind::from(For::list(SPLAT_ELEMENT, collection, value)).into();
        }

        let mut steps = Vec::with_capacity(operators.len());
        let mut in_attribute_splat = false;
        for operator in operators {
            // `a.*.b[0]` indexes the whole result, so it becomes `(a[*].b)[0]`.
            if in_attribute_splat && !is_dotted(operator) {
                let span = Span::new(base.span.start, self.span(operator).start);
                base = Expr::from(ExprKind::Traversal(base, std::mem::take(&mut steps)))
                    .with_span(span);
                in_attribute_splat = false;
            }
            if is_attribute_splat(operator) {
                in_attribute_splat = true;
            }
            steps.push(self.lower_step(operator));
        }
        ExprKind::Traversal(base, steps).into()
    }

    fn lower_step(&self, operator: &Operator) -> TraversalStep {
        match operator.value() {
            TraversalOperator::GetAttr(name) => {
                TraversalStep::Attr(name.as_str().to_owned(), NameSpan(self.span(name)))
            }
            TraversalOperator::Index(index) => TraversalStep::Index(self.lower_expr(index)),
            // `a.0` is the old spelling of `a[0]`.
            TraversalOperator::LegacyIndex(index) => {
                let number = Expr::from(ExprKind::Number((*index.value()).into()));
                TraversalStep::Index(number.with_span(self.span(index)))
            }
            TraversalOperator::FullSplat(_) | TraversalOperator::AttrSplat(_) => {
                TraversalStep::Splat
            }
        }
    }

    /// Converts a quoted template. A lone interpolation such as `"${a}"` yields the inner
    /// expression, with its original type.
    pub fn lower_quoted_template(&self, elements: &[&Element]) -> Expr {
        match elements {
            [Element::Interpolation(interpolation)] => self.lower_expr(&interpolation.expr),
            _ => self.lower_elements(elements.iter().copied()),
        }
    }

    /// Converts a template that always evaluates to a string: a heredoc or a directive's body.
    fn lower_template(&self, template: &Template) -> Expr {
        self.lower_elements(template.iter())
    }

    fn lower_elements<'e>(&self, elements: impl Iterator<Item = &'e Element>) -> Expr {
        let mut parts = Vec::new();
        for element in elements {
            let part = match element {
                Element::Literal(text) => match self.corrections.literals.get(&self.offset(text)) {
                    // This mask covers only a heredoc's marker, which is no part of the text.
                    Some(correction) if correction.span.start == correction.span.end => continue,
                    Some(correction) => {
                        Expr::string(&correction.value).with_span(self.shift_span(correction.span))
                    }
                    None => Expr::string(text.value()).with_span(self.span(text)),
                },
                Element::Interpolation(interpolation) => self.lower_expr(&interpolation.expr),
                Element::Directive(directive) => match &**directive {
                    Directive::If(directive) => self.lower_if_directive(directive),
                    Directive::For(directive) => self.lower_for_directive(directive),
                },
            };
            parts.push(part);
        }
        Expr::from_template_parts(parts)
    }

    /// Converts `%{if c}a%{else}b%{endif}` to `c ? "a" : "b"`.
    fn lower_if_directive(&self, directive: &IfDirective) -> Expr {
        let condition = self.lower_expr(&directive.if_expr.cond_expr);
        let if_true = self.lower_template(&directive.if_expr.template);
        let if_false = match &directive.else_expr {
            Some(else_expr) => self.lower_template(&else_expr.template),
            None => Expr::string(""),
        };
        ExprKind::Conditional(condition, if_true, if_false).into()
    }

    /// Converts `%{for x in c}a%{endfor}` to `join("", [for x in c : "a"])`.
    fn lower_for_directive(&self, directive: &ForDirective) -> Expr {
        let intro = &directive.for_expr;
        let collection = self.lower_expr(&intro.collection_expr);
        let value = self.lower_template(&intro.template);
        let list = For {
            key_name: intro.key_var.as_ref().map(|name| name.as_str().to_owned()),
            ..For::list(&intro.value_var, collection, value)
        };
        Expr::call("join", vec![Expr::string(""), ExprKind::from(list).into()])
    }

    /// Returns a node's span in the file.
    fn span(&self, node: &impl hcl_edit::Span) -> Span {
        let range = node.span().unwrap_or_default();
        self.shift_span(Span::new(range.start, range.end))
    }

    fn shift_span(&self, span: Span) -> Span {
        Span::new(span.start + self.base_offset, span.end + self.base_offset)
    }

    /// Returns where a node starts in the parsed text, which is its key in the corrections.
    fn offset(&self, node: &impl hcl_edit::Span) -> usize {
        self.span(node).start - self.base_offset
    }
}

/// Returns the index of the first operator that must go into the body of a `for`, if any must.
///
/// In `a[*].b.*.c[0]`, the index applies to each element's `.*.c`. A flat list of steps cannot
/// express that, so it becomes `[for e in a[*].b : e.*.c[0]]`, and this returns 2.
fn find_loop_body(operators: &[Operator]) -> Option<usize> {
    // Start after the first `[*]`, and leave the `.name` steps that follow it outside the loop.
    let mut split = operators.iter().position(is_full_splat)? + 1;
    while operators.get(split).is_some_and(is_dotted) {
        split += 1;
    }

    let body = &operators[split..];
    let inner_splat = body.iter().position(is_attribute_splat)?;
    // `.*` covers only dotted steps. If no other kind follows it, it means the same as `[*]`.
    if body[inner_splat + 1..].iter().all(is_dotted) {
        return None;
    }
    Some(split)
}

/// Returns whether the operator is `.name` or `.0`.
fn is_dotted(operator: &Operator) -> bool {
    matches!(
        operator.value(),
        TraversalOperator::GetAttr(_) | TraversalOperator::LegacyIndex(_)
    )
}

/// Returns whether the operator is `[*]`.
fn is_full_splat(operator: &Operator) -> bool {
    matches!(operator.value(), TraversalOperator::FullSplat(_))
}

/// Returns whether the operator is `.*`.
fn is_attribute_splat(operator: &Operator) -> bool {
    matches!(operator.value(), TraversalOperator::AttrSplat(_))
}
