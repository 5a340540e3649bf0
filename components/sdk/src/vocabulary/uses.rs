//! Finds where a resource's attributes are read: directly, or through `self`, a local, `each`, an iterator, a `for`,
//! a function that passes the resource on, or another module.

use super::flow::Flow;
use super::hcl::{self, Range, Step, StepKind, Wrapping, last_word};
use super::module::Module;
use crate::Block;

/// A chain of locals can loop.
const MOST_ALIASES: usize = 12;

#[derive(Clone)]
pub struct Use {
    pub path: String,
    /// Where the expression starts.
    pub start: usize,
    /// The steps after the name that stands for the resource.
    pub tail: Range,
    /// The attributes that the name stands for already.
    pub through: Vec<String>,
    /// Other uses read on from its value.
    pub is_followed: bool,
    /// The name may stand for something else too.
    pub is_mixed: bool,
    /// Set if the resource is only handed over here.
    pub indirect: Option<Indirect>,
}

/// A reading that no patch reaches: one in another module, or a `lookup` by the attribute's name.
#[derive(Clone)]
pub struct Indirect {
    pub path: String,
    pub expression: String,
    pub tail: String,
}

/// A name, or with `.value` an iterator, and the text in which it stands for something.
struct Alias<'t> {
    name: &'t str,
    is_iterator: bool,
    scope: Range,
}

impl Module<'_> {
    pub fn uses_of(&self, block: &Block) -> Vec<Use> {
        let mut found = Vec::new();
        self.follow_references(
            &block.address(),
            &Flow::default().repeated_by(block),
            &mut found,
        );
        let text = self.text(&block.path);
        if text
            .get(block.span.range())
            .is_some_and(|own| own.contains("self"))
        {
            let own = Alias {
                name: "self",
                is_iterator: false,
                scope: block.span.range(),
            };
            self.follow_alias(&block.path, &own, "", &Flow::default(), &mut found);
        }
        found
    }

    /// Whether the change since the base revision wrote it, so that it is meant for the new release.
    pub fn is_new(&self, used: &Use) -> bool {
        let Some(base) = self
            .directory
            .changed_from()
            .and_then(|it| it.text(&used.path))
        else {
            return false;
        };
        let text = self.text(&used.path);
        let expression = &text[used.start..used.tail.end];
        let ends_there = |at: usize| hcl::steps(&base[at + expression.len()..]).is_empty();
        used.indirect.is_none() && !base.match_indices(expression).any(|(at, _)| ends_there(at))
    }

    pub fn follow_references(&self, target: &str, flow: &Flow, found: &mut Vec<Use>) {
        for reference in self.references_to(target) {
            let (path, span) = (&reference.location.path, reference.location.span.range());
            let text = self.text(path);
            if let Some(start) = text
                .get(span.clone())
                .and_then(|it| it.find(target))
                .map(|at| span.start + at)
            {
                self.follow(
                    path,
                    start..start + target.len(),
                    &reference.holder,
                    flow,
                    found,
                );
            }
        }
    }

    fn follow_alias(
        &self,
        path: &str,
        alias: &Alias,
        holder: &str,
        flow: &Flow,
        found: &mut Vec<Use>,
    ) {
        let text = self.text(path);
        for at in hcl::variables(&text[alias.scope.clone()], alias.name) {
            let (start, mut end) = (alias.scope.start + at.start, alias.scope.start + at.end);
            if alias.is_iterator {
                let Some(step) = hcl::steps(&text[end..])
                    .into_iter()
                    .next()
                    .filter(|it| it.name() == Some("value"))
                else {
                    continue;
                };
                end += step.span.end;
            }
            self.follow(path, start..end, holder, flow, found);
        }
    }

    /// `head` stands for the resource, and `holder` is the address of the block or the local that it lies in.
    fn follow(&self, path: &str, head: Range, holder: &str, flow: &Flow, found: &mut Vec<Use>) {
        let text = self.text(path);
        let Some((mut flow, keys)) = flow.clone().entered(&hcl::steps(&text[head.end..])) else {
            return;
        };
        let from = head.end + keys;
        let steps = hcl::steps(&text[from..]);
        let end = from + steps.last().map_or(0, |step| step.span.end);
        let own = Use {
            path: path.to_owned(),
            start: head.start,
            tail: from..end,
            through: flow.through.clone(),
            is_followed: false,
            is_mixed: flow.is_mixed,
            indirect: None,
        };
        let index = found.len();
        found.push(own);
        if flow.depth >= MOST_ALIASES {
            return;
        }
        flow.through
            .extend(steps.iter().filter_map(Step::name).map(str::to_owned));
        flow.depth += 1;
        let is_whole = flow.through.is_empty();
        let (before, after) = (
            text[..head.start].trim_end(),
            text[end..].trim_start_matches([' ', '\t']),
        );
        let ends_line = ["\r", "\n", "#", "//", "/*", "}"]
            .iter()
            .any(|it| after.starts_with(it));
        let assigned = before
            .strip_suffix('=')
            .filter(|_| ends_line)
            .map_or("", |it| last_word(it.trim_end()));
        let is_splat = steps
            .last()
            .is_some_and(|step| step.kind == StepKind::Splat);
        let rest_of_block = || end..end + hcl::enclosed_length(&text[end..]);
        let call = before
            .strip_suffix('(')
            .filter(|_| text[end..].starts_with(')'))
            .map_or("", last_word);
        // A function of an attribute may give another type than the attribute has.
        let carrier = || {
            hcl::carrier(&text, &(head.start..end))
                .filter(|it| is_whole || it.wrapping == Wrapping::Choose)
        };
        if call == "one" || (call == "values" && is_splat) {
            return self.follow(
                path,
                before.len() - 1 - call.len()..end + 1,
                holder,
                &flow.element(),
                found,
            );
        } else if let Some(outer) = carrier() {
            let range = outer.range.clone();
            if let (Wrapping::Lookup(name), true) = (&outer.wrapping, flow.is_bare()) {
                let end = range.end
                    + hcl::steps(&text[range.end..])
                        .last()
                        .map_or(0, |step| step.span.end);
                let (expression, tail) = (
                    text[range.start..end].to_owned(),
                    format!(".{name}{}", &text[range.end..end]),
                );
                let indirect = Some(Indirect {
                    path: path.to_owned(),
                    expression,
                    tail,
                });
                found.push(Use {
                    indirect,
                    ..found[index].clone()
                });
            } else if let Some(flow) = flow.carried(outer) {
                self.follow(path, range, holder, &flow, found);
            }
        } else if let Some(name) = bound_by_for(before) {
            let alias = Alias {
                name,
                is_iterator: false,
                scope: rest_of_block(),
            };
            self.follow_alias(path, &alias, holder, &flow.element(), found);
        } else if assigned == "for_each" {
            let scope = rest_of_block();
            let name = iterator(before, &text[scope.clone()]);
            self.follow_alias(
                path,
                &Alias {
                    name,
                    is_iterator: true,
                    scope,
                },
                holder,
                &flow.element(),
                found,
            );
        } else if !assigned.is_empty() && holder.strip_prefix("local.") == Some(assigned) {
            self.follow_references(holder, &flow, found);
        } else if is_whole && !assigned.is_empty() {
            let own = found[index].clone();
            let readers = self.readers_abroad(holder, assigned, &flow);
            found.extend(readers.into_iter().map(|indirect| Use {
                indirect: Some(indirect),
                ..own.clone()
            }));
        }
        found[index].is_followed = found.len() > index + 1;
    }
}

/// The name of the value, if the text ends in `for KEY, VALUE in`.
fn bound_by_for(before: &str) -> Option<&str> {
    let names = before
        .strip_suffix("in")
        .filter(|it| it.ends_with(char::is_whitespace))?
        .trim_end();
    Some(last_word(names)).filter(|name| !name.is_empty())
}

/// `before` ends in `for_each =`, and `after` is the rest of its block.
fn iterator<'t>(before: &'t str, after: &'t str) -> &'t str {
    let named = |line: &'t str| {
        let value = line
            .trim()
            .strip_prefix("iterator")?
            .trim_start()
            .strip_prefix('=')?;
        value.split_whitespace().next()
    };
    let mut above = before.lines().rev();
    let own = above
        .clone()
        .take_while(|line| !line.contains('{'))
        .chain(after.lines().take_while(|it| !it.contains('{')));
    let label = above
        .find(|line| line.contains('{'))
        .and_then(|line| line.trim().strip_prefix("dynamic"));
    match label.and_then(|rest| rest.split(['"', ' ', '{']).find(|word| !word.is_empty())) {
        Some(label) => own.into_iter().find_map(named).unwrap_or(label),
        None => "each",
    }
}
