//! Verifies that an HCL edit had exactly the intended effect.
//!
//! The text is flattened into *leaves*: values paired with the path of names that leads to them.
//! Each operation records which leaves it removes and adds in an [`Expectation`], which is then
//! compared with the leaves of the edited text. Blocks and objects produce the same leaves, so
//! converting one to the other must leave them unchanged:
//!
//! ```text
//! disk { size = 1 }      ->    disk: {}, disk.size: 1
//! disk = { size = 1 }    ->    disk: {}, disk.size: 1
//! ```

use std::collections::BTreeMap;

use super::path::Site;
use super::{EditError, EditErrorKind, EditResult, iterator, parse_text};
use crate::syntax::members::{Member, MemberBody, MemberForm};
use crate::syntax::{Body, Expr, ExprKind, Span, comments, print};

/// The values and comments that the text must contain after an edit.
pub(super) struct Expectation {
    leaves: Vec<Leaf>,
    /// The original span of each comment, and its text without whitespace.
    comments: Vec<(Span, String)>,
}

/// A value, and the path of member names that leads to it.
struct Leaf {
    names: Vec<String>,
    /// The value printed on one line, so that formatting does not affect comparisons.
    value: String,
    /// The value's span before the edit, or `None` if the edit adds the value.
    span: Option<Span>,
}

impl Expectation {
    /// Creates an expectation that matches the unedited text.
    pub fn new(text: &str, top: &MemberBody) -> Self {
        let comments = comments(text).map(|span| (span, strip_whitespace(&text[span.range()])));
        Self {
            leaves: collect_leaves(top, &Site::top(top)),
            comments: comments.collect(),
        }
    }

    /// Records that the edit removes the values in `span`.
    pub fn remove(&mut self, span: Span) {
        self.leaves.retain(|leaf| !leaf.is_within(span));
    }

    /// Records that the edit may remove the comments in `span`.
    pub fn allow_dropping_comments(&mut self, span: Span) {
        self.comments
            .retain(|(inner_span, _)| !span.contains(*inner_span));
    }

    /// Records that the edit adds the arguments and blocks in `source` to `site`.
    pub fn add(&mut self, site: &Site, source: &str) -> EditResult {
        let source = format!("{source}\n");
        let body = parse_edited(&source)?;
        for leaf in collect_leaves(&MemberBody::of_text(&source, &body), site) {
            self.leaves.push(Leaf { span: None, ..leaf });
        }
        Ok(())
    }

    /// Records that the edit adds `name = value` to `site`.
    ///
    /// An object key need not be an identifier, so the value is parsed under a placeholder name,
    /// which is then replaced.
    pub fn add_value(&mut self, site: &Site, name: &str, value: &str) -> EditResult {
        let first_new = self.leaves.len();
        self.add(site, &format!("name = {value}"))?;
        for leaf in &mut self.leaves[first_new..] {
            // A leaf's path starts with the site's names, so the placeholder is the next one.
            name.clone_into(&mut leaf.names[site.names.len()]);
        }
        Ok(())
    }

    /// Records that the edit renames `member`. `names` is the path to the body that contains it.
    pub fn rename(&mut self, names: &[&str], member: &Member, new_name: &str) {
        for leaf in &mut self.leaves {
            if leaf.is_within(member.span) {
                // In a leaf's path, the member's own name comes right after `names`.
                new_name.clone_into(&mut leaf.names[names.len()]);
            }
        }
    }

    /// Parses the edited text and returns its syntax tree, or an error if it does not match the
    /// expectation.
    pub fn check(&self, text: &str) -> EditResult<Body> {
        let body = parse_edited(text)?;

        let top = MemberBody::of_text(text, &body);
        let actual_leaves = collect_leaves(&top, &Site::top(&top));
        if sorted_pairs(&actual_leaves) != sorted_pairs(&self.leaves) {
            return Err(unverified("would hold other values than it should"));
        }

        // Every expected comment must still be present, duplicates included.
        let mut comment_counts: BTreeMap<String, usize> = BTreeMap::new();
        for span in comments(text) {
            *comment_counts
                .entry(strip_whitespace(&text[span.range()]))
                .or_default() += 1;
        }
        for (_, comment) in &self.comments {
            match comment_counts.get_mut(comment) {
                Some(count) if *count > 0 => *count -= 1,
                _ => return Err(unverified("would lose a comment")),
            }
        }
        Ok(body)
    }
}

impl Leaf {
    fn is_within(&self, span: Span) -> bool {
        self.span
            .is_some_and(|inner_span| span.contains(inner_span))
    }
}

fn parse_edited(text: &str) -> EditResult<Body> {
    parse_text(text).or(Err(unverified("would not parse")))
}

fn unverified(fault: &str) -> EditError {
    // For example: "The edited code would lose a comment."
    let cause = format!("The edited code {fault}.");
    EditError::new(EditErrorKind::Unverified, cause)
}

/// Removes all whitespace from a comment, since moving a comment may reindent it.
fn strip_whitespace(comment: &str) -> String {
    comment.split_whitespace().collect()
}

fn sorted_pairs(leaves: &[Leaf]) -> Vec<(&[String], &str)> {
    let mut pairs: Vec<(&[String], &str)> = Vec::new();
    for leaf in leaves {
        pairs.push((&leaf.names, &leaf.value));
    }
    pairs.sort_unstable();
    pairs
}

/// Returns the leaves of `body`, treating it as located at `site`.
fn collect_leaves(body: &MemberBody, site: &Site) -> Vec<Leaf> {
    let mut collector = LeafCollector {
        names: site.names.iter().map(ToString::to_string).collect(),
        iterators: site.iterators.clone(),
        bindings: Vec::new(),
        leaves: Vec::new(),
    };
    collector.visit_body(body);
    collector.leaves
}

/// A visitor that flattens a body into leaves.
struct LeafCollector<'t> {
    names: Vec<String>,
    /// The iterator names of the `dynamic` blocks that enclose the current member.
    iterators: Vec<&'t str>,
    /// The variables bound by `for` expressions inside those blocks, each with its scope. Such a
    /// variable can shadow an iterator.
    bindings: Vec<(&'t str, Span)>,
    leaves: Vec<Leaf>,
}

impl<'t> LeafCollector<'t> {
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
            // Add a leaf for the body itself, so that losing an empty block is detected.
            self.add("{}".to_owned(), body.span);
            self.visit_body(body);
        }
        self.iterators.truncate(outer_iterators);
    }

    /// Records the variables that the `for` expressions in `expr` bind.
    fn find_bindings(&mut self, expr: &'t Expr) {
        if let ExprKind::For(for_expr) = expr.kind() {
            for part in for_expr.body_parts() {
                let names = for_expr.names().map(|name| (name.as_str(), part.span));
                self.bindings.extend(names);
            }
        }
        expr.kind()
            .for_each_child(&mut |child| self.find_bindings(child));
    }

    /// Adds a leaf for `expr`, normalizing iterator references such as `disk.value` to `disk`.
    ///
    /// This makes a `dynamic` block compare equal to the `for` expression that replaces it.
    fn add_expression(&mut self, expr: &Expr) {
        let mut value = expr.clone();
        for name in &self.iterators {
            let is_shadowed = self
                .bindings
                .iter()
                .any(|(bound, scope)| bound == name && scope.contains(expr.span));
            if !is_shadowed {
                value = iterator::rewrite_iterator_references(&value, name);
            }
        }
        // Normalize CRLF, since a heredoc's value uses the line endings of its file.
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
