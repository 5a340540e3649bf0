//! Checks that an edited text says just what its edit means.
//!
//! A text is taken as a list of leaves: each value with the names that lead to it. Blocks and
//! objects give the same leaves, so a reshape must leave them as they are. Every other edit says
//! which leaves it takes away, and which it adds.

use std::collections::BTreeMap;

use super::path::Site;
use super::{EditError, EditErrorKind, EditResult, iterator, parse_text};
use crate::syntax::members::{Member, MemberBody, MemberForm};
use crate::syntax::{Body, Expr, ExprKind, Span, comments, print};

/// What a text must hold after one edit.
pub(super) struct Expectation {
    leaves: Vec<Leaf>,
    comments: Vec<(Span, String)>,
}

struct Leaf {
    names: Vec<String>,
    /// Printed, so that layout does not count.
    value: String,
    /// Where it was before the edit. One that the edit adds has no place.
    span: Option<Span>,
}

impl Expectation {
    /// Starts from a text as it is.
    pub fn new(text: &str, top: &MemberBody) -> Self {
        let comments = comments(text).map(|span| (span, comment_words(&text[span.range()])));
        Self {
            leaves: leaves(top, &Site::top(top)),
            comments: comments.collect(),
        }
    }

    /// Expects the values in a span to be gone.
    pub fn remove(&mut self, span: Span) {
        self.leaves.retain(|leaf| !leaf.lies_in(span));
    }

    /// Lets the comments in a span go.
    pub fn release_comments(&mut self, span: Span) {
        self.comments.retain(|(own, _)| !span.contains(*own));
    }

    /// Expects the members that `source` has in the body of a site.
    pub fn add(&mut self, site: &Site, source: &str) -> EditResult {
        let source = format!("{source}\n");
        let body = parse_edited(&source)?;
        for leaf in leaves(&MemberBody::of_text(&source, &body), site) {
            self.leaves.push(Leaf { span: None, ..leaf });
        }
        Ok(())
    }

    /// Expects a value under a name, which as the key of an object need not be an identifier.
    pub fn add_value(&mut self, site: &Site, name: &str, value: &str) -> EditResult {
        let first_new = self.leaves.len();
        self.add(site, &format!("name = {value}"))?;
        for leaf in &mut self.leaves[first_new..] {
            name.clone_into(&mut leaf.names[site.names.len()]);
        }
        Ok(())
    }

    /// Expects a member, to whose body `names` lead, under another name.
    pub fn rename(&mut self, names: &[&str], member: &Member, new_name: &str) {
        for leaf in &mut self.leaves {
            if leaf.lies_in(member.span) {
                new_name.clone_into(&mut leaf.names[names.len()]);
            }
        }
    }

    /// Compares the edited text with what is expected, and returns what it parses to.
    pub fn check(&self, text: &str) -> EditResult<Body> {
        let body = parse_edited(text)?;

        let top = MemberBody::of_text(text, &body);
        let found = leaves(&top, &Site::top(&top));
        if sorted(&found) != sorted(&self.leaves) {
            return Err(unverified("would hold other values than it should"));
        }

        let mut present: BTreeMap<String, usize> = BTreeMap::new();
        for span in comments(text) {
            *present
                .entry(comment_words(&text[span.range()]))
                .or_default() += 1;
        }
        for (_, comment) in &self.comments {
            match present.get_mut(comment) {
                Some(count) if *count > 0 => *count -= 1,
                _ => return Err(unverified("would lose a comment")),
            }
        }
        Ok(body)
    }
}

impl Leaf {
    fn lies_in(&self, span: Span) -> bool {
        self.span.is_some_and(|own| span.contains(own))
    }
}

fn parse_edited(text: &str) -> EditResult<Body> {
    parse_text(text).or(Err(unverified("would not parse")))
}

fn unverified(fault: &str) -> EditError {
    let cause = format!("The edited code {fault}.");
    EditError::new(EditErrorKind::Unverified, cause)
}

/// Leaves out the layout, which a move may change.
fn comment_words(comment: &str) -> String {
    comment.split_whitespace().collect()
}

fn sorted(leaves: &[Leaf]) -> Vec<(&[String], &str)> {
    let mut pairs: Vec<(&[String], &str)> = Vec::new();
    for leaf in leaves {
        pairs.push((&leaf.names, &leaf.value));
    }
    pairs.sort_unstable();
    pairs
}

/// Lists the leaves that a body has when it stands at a site.
fn leaves(body: &MemberBody, site: &Site) -> Vec<Leaf> {
    let mut collector = Collector {
        names: site.names.iter().map(ToString::to_string).collect(),
        iterators: site.iterators.clone(),
        bindings: Vec::new(),
        leaves: Vec::new(),
    };
    collector.visit_body(body);
    collector.leaves
}

struct Collector<'t> {
    names: Vec<String>,
    /// Those of the `dynamic` blocks around the member at hand.
    iterators: Vec<&'t str>,
    /// Each name that a `for` in such a block binds, and where it holds.
    bindings: Vec<(&'t str, Span)>,
    leaves: Vec<Leaf>,
}

impl<'t> Collector<'t> {
    fn visit_body(&mut self, body: &MemberBody<'t>) {
        for member in &body.members {
            self.names.push(member.name.to_owned());
            self.visit_member(member);
            self.names.pop();
        }
    }

    fn visit_member(&mut self, member: &Member<'t>) {
        let outer_iterators = self.iterators.len();
        match member.form {
            MemberForm::Argument(value) => {
                if !self.iterators.is_empty() {
                    self.find_bindings(value);
                }
                for expr in &member.rest {
                    self.add_expression(expr);
                }
            }
            MemberForm::Block(labels) => {
                for label in labels {
                    self.add(label.text.clone(), label.span);
                }
            }
            MemberForm::Dynamic(repetition) => {
                self.add_expression(repetition.collection);
                self.iterators.push(repetition.iterator);
            }
        }

        for body in &member.bodies {
            // An empty block counts too.
            self.add("{}".to_owned(), body.span);
            self.visit_body(body);
        }
        self.iterators.truncate(outer_iterators);
    }

    fn find_bindings(&mut self, expr: &'t Expr) {
        if let ExprKind::For(each) = expr.kind() {
            for part in each.inner() {
                let names = each.names().map(|name| (name.as_str(), part.span));
                self.bindings.extend(names);
            }
        }
        expr.kind()
            .each_child(&mut |child| self.find_bindings(child));
    }

    /// Records a value as a `for` would write it, with `disk` for `disk.value`.
    fn add_expression(&mut self, expr: &Expr) {
        let mut value = expr.clone();
        for name in &self.iterators {
            let mut bindings = self.bindings.iter();
            if !bindings.any(|(bound, scope)| bound == name && scope.contains(expr.span)) {
                value = iterator::in_terms_of_for(&value, name);
            }
        }
        // A heredoc takes the line breaks of its file.
        self.add(print::flat(&value).replace("\\r\\n", "\\n"), expr.span);
    }

    fn add(&mut self, value: String, span: Span) {
        self.leaves.push(Leaf {
            names: self.names.clone(),
            value,
            span: Some(span),
        });
    }
}
