//! Reads YAML documents as flat lists of nodes with byte spans. Aliases are not expanded, so they cannot explode.

use std::collections::HashMap;

use saphyr_parser::{Event, Parser};

use super::Span;

#[derive(Debug, PartialEq)]
pub enum Kind {
    Mapping,
    Sequence,
    Scalar(String),
    /// The index of the anchored node.
    Alias(usize),
}

#[derive(Debug)]
pub struct Node {
    pub parent: Option<usize>,
    pub kind: Kind,
    pub span: Span,
}

/// One list for each document, with parents before their children.
pub fn parse(text: &str) -> Result<Vec<Vec<Node>>, String> {
    let body = text.trim_start_matches('\u{feff}');
    let shift = text.len() - body.len();
    // The parser counts characters.
    let offsets: Vec<usize> = body.char_indices().map(|(offset, _)| offset + shift).collect();
    let byte = |index: usize| offsets.get(index).copied().unwrap_or(text.len());
    let mut documents = Vec::new();
    let mut nodes: Vec<Node> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let mut anchors = HashMap::new();
    for event in Parser::new_from_str(body) {
        let (event, marks) = event.map_err(|error| error.to_string())?;
        let span = Span::new(byte(marks.start.index()), byte(marks.end.index()));
        let (kind, anchor) = match event {
            Event::MappingStart(anchor, ..) => (Kind::Mapping, anchor),
            Event::SequenceStart(anchor, ..) => (Kind::Sequence, anchor),
            Event::Scalar(value, _, anchor, _) => (Kind::Scalar(value.into_owned()), anchor),
            Event::Alias(anchor) => (Kind::Alias(*anchors.get(&anchor).ok_or("an alias names no anchor")?), 0),
            Event::MappingEnd | Event::SequenceEnd => {
                let closed = open.pop().ok_or("a collection ends that never began")?;
                // A block collection has no closing token, and ends with its last child.
                let last_child = nodes[closed..].iter().map(|node| node.span.end).max().unwrap_or(span.end);
                let in_brackets = text[span.start..].starts_with([']', '}']) && span.end > span.start;
                nodes[closed].span.end = if in_brackets { span.start + 1 } else { last_child };
                continue;
            }
            Event::DocumentEnd => {
                documents.push(std::mem::take(&mut nodes));
                anchors.clear();
                continue;
            }
            _ => continue,
        };
        anchors.insert(anchor, nodes.len());
        let parent = open.last().copied();
        if matches!(kind, Kind::Mapping | Kind::Sequence) {
            open.push(nodes.len());
        }
        nodes.push(Node { parent, kind, span });
    }
    Ok(documents)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_are_bytes_and_aliases_point_at_anchors() {
        let text = "é: &x [1, 2]\nb: *x\n---\nc: d # end\n";
        let documents = parse(text).unwrap();
        let source = |node: &Node| &text[node.span.range()];
        assert_eq!(source(&documents[0][2]), "&x [1, 2]");
        assert_eq!(documents[0][6].kind, Kind::Alias(2));
        assert_eq!(source(&documents[1][0]), "c: d");
    }
}
