//! Heredocs whose white space 0.11 cut differently.

use super::change::Change;
use super::module::Module;
use super::source::span;
use super::{changed_value, layout};

pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    for (member, node) in module
        .each_node()
        .filter(|(_, node)| node.string == Some(node.expr.span))
    {
        let (place, at) = (&member.place, node.expr.span);
        let lines: Vec<&str> = place.source.slice(at).lines().collect();
        let [opening, content @ .., closing] = &lines[..] else {
            continue;
        };
        let Some(marker) = opening.strip_prefix("<<") else {
            continue;
        };
        // Only its first line, as the rest may be a secret.
        let at = span(at.start, at.start + opening.len() as u32);
        if closing.trim() != marker.trim_start_matches('-').trim() {
            changes.push(
                place
                    .error(layout::ID, at, "This heredoc's closing marker needs a line of its own")
                    .unmendable("Put it on one. That adds a line break to the text, which `chomp` takes away again."),
            );
        } else if !module.recent && cut_differently(marker.starts_with('-'), content, closing) {
            let message = "0.11 kept white space in this heredoc that is now cut";
            changes.push(place.warning(changed_value::ID, at, message).manual(
                "If its exact text matters, as in `user_data`, see in the plan what changes, and write that out. \
                 Else indent the closing marker as far as the text after `<<-`, or not at all after `<<`.",
            ));
        }
    }
}

/// After `<<-`, 0.11 cut the closing marker's indent if every line had it. Now the smallest indent is cut.
/// After `<<`, 0.11 ended the text with that indent.
fn cut_differently(indented: bool, content: &[&str], closing: &str) -> bool {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let margin = &closing[..indent(closing)];
    let before = if content.iter().all(|line| line.starts_with(margin)) {
        margin.len()
    } else {
        0
    };
    let now = content
        .iter()
        .filter(|line| !line.trim().is_empty())
        .map(|line| indent(line))
        .min();
    if indented {
        now.is_some_and(|now| now != before)
    } else {
        !margin.is_empty()
    }
}
