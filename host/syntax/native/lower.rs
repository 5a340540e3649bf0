//! From hcl-edit's tree to ours.

use hcl_edit::Decorated;
use hcl_edit::expr::{Expression, ObjectKey, TraversalOperator};
use hcl_edit::structure::{self, BlockLabel};
use hcl_edit::template::{Directive, Element};

use super::parse_expr;
use super::quirks::Corrections;
use crate::syntax::expr::NameSpan;
use crate::syntax::{Attribute, Block, Body, Expr, For, Kind, Label, Span, Step};

/// The name that a `for` binds where it stands for a splat.
const ELEMENT: &str = "regraft_element";

pub(super) struct Lowering<'a> {
    pub text: &'a str,
    /// Added to every span.
    pub shift: usize,
    pub corrections: &'a Corrections,
}

/// Trees are kept for the whole run, and spare room in their lists adds up.
fn exactly<T>(count: usize, items: impl Iterator<Item = T>) -> Vec<T> {
    let mut list = Vec::with_capacity(count);
    list.extend(items);
    list
}

fn is_dotted(operator: &Decorated<TraversalOperator>) -> bool {
    matches!(
        operator.value(),
        TraversalOperator::GetAttr(_) | TraversalOperator::LegacyIndex(_)
    )
}

/// In `a[*].b.*.c[0]`, the index applies to each element's `.*.c`, which no list of steps can say. This counts the
/// operators before that part.
fn steps_before_each_element(operators: &[Decorated<TraversalOperator>]) -> Option<usize> {
    let is_attribute_splat = |operator: &Decorated<TraversalOperator>| {
        matches!(operator.value(), TraversalOperator::AttrSplat(_))
    };
    let full = operators
        .iter()
        .position(|operator| matches!(operator.value(), TraversalOperator::FullSplat(_)))?;
    let count = full
        + 1
        + operators[full + 1..]
            .iter()
            .take_while(|operator| is_dotted(operator))
            .count();
    let mut after_inner = operators[count..]
        .iter()
        .skip_while(|operator| !is_attribute_splat(operator))
        .skip(1);
    after_inner
        .any(|operator| !is_dotted(operator))
        .then_some(count)
}

impl Lowering<'_> {
    fn span(&self, node: &impl hcl_edit::Span) -> Span {
        node.span().map_or(Span::at(self.shift), |range| {
            Span::new(range.start + self.shift, range.end + self.shift)
        })
    }

    /// Where a node starts in the text that was parsed.
    fn offset(&self, node: &impl hcl_edit::Span) -> usize {
        self.span(node).start - self.shift
    }

    pub fn body(&self, body: &structure::Body) -> Body {
        let attributes = body.attributes().map(|attribute| {
            let value = self.expr(&attribute.value);
            let span = Span::new(self.span(&attribute.key).start, value.span.end);
            Attribute {
                name: attribute.key.as_str().to_owned(),
                span,
                value,
            }
        });
        let (blocks, count) = (
            body.blocks().map(|block| self.block(block)),
            body.blocks().count(),
        );
        Body {
            attributes: exactly(body.len() - count, attributes),
            blocks: exactly(count, blocks),
        }
    }

    fn block(&self, block: &structure::Block) -> Block {
        let span = self.span(block);
        let labels = block.labels.iter().map(|label| {
            let span = self.span(label);
            let quote = usize::from(matches!(label, BlockLabel::String(_)));
            Label {
                text: label.as_str().to_owned(),
                span: Span::new(span.start + quote, span.end - quote),
            }
        });
        let header_end = block
            .labels
            .last()
            .map_or_else(|| self.span(&block.ident), |label| self.span(label))
            .end;
        Block {
            kind: block.ident.as_str().to_owned(),
            labels: exactly(block.labels.len(), labels),
            body: self.body(&block.body),
            span,
            header: Span::new(span.start, header_end),
        }
    }

    pub fn expr(&self, expr: &Expression) -> Expr {
        let span = self.span(expr);
        let kind = match expr {
            Expression::Number(_)
                if let Some(number) = self.corrections.numbers.get(&self.offset(expr)) =>
            {
                return number.clone().at(span);
            }
            Expression::Null(_) => Kind::Null,
            Expression::Bool(value) => Kind::Bool(*value.value()),
            Expression::Number(number) => Kind::Number(*number.value()),
            Expression::String(text) => {
                let real = self.corrections.literals.get(&(self.offset(expr) + 1));
                Kind::String(real.map_or(text.value(), |(value, _)| value).clone())
            }
            Expression::Array(items) => Kind::Tuple(exactly(
                items.len(),
                items.iter().map(|item| self.expr(item)),
            )),
            Expression::Object(entries) => {
                let lowered = entries
                    .iter()
                    .map(|(key, value)| (self.key(key), self.expr(value.expr())));
                Kind::Object(exactly(entries.len(), lowered))
            }
            Expression::StringTemplate(template) => {
                return self.unwrapped(template.iter().collect()).at(span);
            }
            Expression::HeredocTemplate(heredoc) => {
                return self.template(heredoc.template.iter().collect()).at(span);
            }
            Expression::Parenthesis(inner) => return self.expr(inner.inner()).at(span),
            Expression::Variable(name) => Kind::Name(name.as_str().to_owned(), NameSpan(span)),
            Expression::Conditional(it) => Kind::Conditional(
                self.expr(&it.cond_expr),
                self.expr(&it.true_expr),
                self.expr(&it.false_expr),
            ),
            Expression::FuncCall(call) => {
                let parts: Vec<&str> = call
                    .name
                    .namespace
                    .iter()
                    .chain([&call.name.name])
                    .map(|it| it.as_str())
                    .collect();
                let args = call.args.iter().map(|arg| self.expr(arg)).collect();
                Kind::Call {
                    name: parts.join("::"),
                    args,
                    expand: call.args.expand_final(),
                }
            }
            Expression::Traversal(traversal) => {
                // With more steps, it is refused anyway.
                let operators =
                    &traversal.operators[..traversal.operators.len().min(super::HIGHEST as usize)];
                self.traversal(self.expr(&traversal.expr), operators)
            }
            Expression::UnaryOp(it) => Kind::Unary(*it.operator.value(), self.expr(&it.expr)),
            Expression::BinaryOp(it) => Kind::Binary(
                *it.operator.value(),
                self.expr(&it.lhs_expr),
                self.expr(&it.rhs_expr),
            ),
            Expression::ForExpr(each) => Kind::from(For {
                key_name: each
                    .intro
                    .key_var
                    .as_ref()
                    .map(|name| name.as_str().to_owned()),
                value_name: each.intro.value_var.as_str().to_owned(),
                collection: self.expr(&each.intro.collection_expr),
                key: each.key_expr.as_ref().map(|key| self.expr(key)),
                value: self.expr(&each.value_expr),
                condition: each.cond.as_ref().map(|cond| self.expr(&cond.expr)),
                grouping: each.grouping,
            }),
        };
        Expr::from(kind).at(span)
    }

    fn key(&self, key: &ObjectKey) -> Expr {
        let span = self.span(key);
        match key {
            ObjectKey::Ident(_) if self.corrections.keys.contains(&self.offset(key)) => {
                let source = &self.text[span.start - self.shift..span.end - self.shift];
                match parse_expr(source, span.start) {
                    Some(real) if !super::is_identifier(source) => real,
                    _ => Expr::string(source).at(span),
                }
            }
            ObjectKey::Ident(name) => Expr::string(name.as_str()).at(span),
            ObjectKey::Expression(Expression::Null(_)) => Expr::string("null").at(span),
            ObjectKey::Expression(expr) => {
                let key = self.expr(expr);
                key.scalar_text()
                    .map_or(key, |text| Expr::string(text).at(span))
            }
        }
    }

    fn traversal(&self, mut base: Expr, operators: &[Decorated<TraversalOperator>]) -> Kind {
        if let Some(count) = steps_before_each_element(operators) {
            let span = Span::new(base.span.start, self.span(&operators[count]).start);
            let list = Expr::from(self.traversal(base, &operators[..count])).at(span);
            return For::list(
                ELEMENT,
                list,
                self.traversal(Expr::name(ELEMENT), &operators[count..])
                    .into(),
            )
            .into();
        }
        let mut steps = Vec::with_capacity(operators.len());
        let mut in_attribute_splat = false;
        for operator in operators {
            // `a.*.b[0]` indexes the whole result, unlike `a[*].b[0]`.
            if in_attribute_splat && !is_dotted(operator) {
                let span = Span::new(base.span.start, self.span(operator).start);
                base = Expr::from(Kind::Traversal(base, std::mem::take(&mut steps))).at(span);
                in_attribute_splat = false;
            }
            steps.push(match operator.value() {
                TraversalOperator::GetAttr(name) => {
                    Step::Attr(name.as_str().to_owned(), NameSpan(self.span(name)))
                }
                TraversalOperator::Index(index) => Step::Index(self.expr(index)),
                TraversalOperator::LegacyIndex(index) => Step::Index(
                    Expr::from(Kind::Number((*index.value()).into())).at(self.span(index)),
                ),
                TraversalOperator::FullSplat(_) => Step::Splat,
                TraversalOperator::AttrSplat(_) => {
                    in_attribute_splat = true;
                    Step::Splat
                }
            });
        }
        Kind::Traversal(base, steps)
    }

    /// A template that is one interpolation gives that value, whatever its type.
    pub fn unwrapped(&self, elements: Vec<&Element>) -> Expr {
        match elements[..] {
            [Element::Interpolation(only)] => self.expr(&only.expr),
            _ => self.template(elements),
        }
    }

    /// Directives become the expressions that they stand for.
    fn template(&self, elements: Vec<&Element>) -> Expr {
        let real = |element: &Element| self.corrections.literals.get(&self.offset(element));
        // The masks of a heredoc's markers are no part of it.
        let is_marker = |element: &Element| {
            element.is_literal() && real(element).is_some_and(|(_, at)| at.start == at.end)
        };
        let parts = elements
            .into_iter()
            .filter(|element| !is_marker(element))
            .map(|element| match element {
                Element::Literal(text) => match real(element) {
                    Some((value, span)) => Expr::string(value)
                        .at(Span::new(span.start + self.shift, span.end + self.shift)),
                    None => Expr::string(text.value()).at(self.span(text)),
                },
                Element::Interpolation(interpolation) => self.expr(&interpolation.expr),
                Element::Directive(directive) => match &**directive {
                    Directive::If(it) => {
                        let otherwise = it.else_expr.as_ref();
                        let no = self.template(
                            otherwise
                                .map(|it| it.template.iter().collect())
                                .unwrap_or_default(),
                        );
                        let yes = self.template(it.if_expr.template.iter().collect());
                        Kind::Conditional(self.expr(&it.if_expr.cond_expr), yes, no).into()
                    }
                    Directive::For(it) => {
                        let each = &it.for_expr;
                        let body = self.template(each.template.iter().collect());
                        let key_name = each.key_var.as_ref().map(|name| name.as_str().to_owned());
                        let list = For {
                            key_name,
                            ..For::list(&each.value_var, self.expr(&each.collection_expr), body)
                        };
                        Expr::call("join", vec![Expr::string(""), Kind::from(list).into()])
                    }
                },
            });
        let parts: Vec<Expr> = parts.collect();
        match parts.iter().map(Expr::as_str).collect::<Option<String>>() {
            Some(text) => Expr::string(text),
            None => Kind::Template(parts).into(),
        }
    }
}
