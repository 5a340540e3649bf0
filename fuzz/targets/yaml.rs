//! Checks the YAML reader, and edits by key path.

use fastrand::Rng;
use regraft::syntax::yaml::{self, Node, NodeKind, YamlChange, YamlEdit, YamlStep};

use super::random_from_text;

/// The values that random edits write.
const VALUES: [&str; 5] = [
    "x",
    "'a: #b'",
    "[p, {q: r}]",
    "{m: {n: []}}",
    "\"a\\n b\\n\"",
];

/// The value that the last edit writes, which must then be found in the result.
const LAST_VALUE: &str = "the-last-value";

/// Checks that spans lie in the text, and makes a few random edits.
///
/// Those are either refused, or give one document that has the last value in its place.
pub fn check_editing(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else {
        return;
    };
    let Ok(documents) = yaml::parse(text) else {
        return;
    };
    for node in documents.iter().flatten() {
        assert!(text.get(node.span.range()).is_some());
    }

    let [nodes] = &documents[..] else {
        return;
    };
    let places = find_places(nodes);
    let mut random = random_from_text(text);
    let Some(edits) = generate_edits(&places, &mut random) else {
        return;
    };
    let Ok(edited) = yaml::edit(text, &edits) else {
        return;
    };

    assert_eq!(edited.starts_with('\u{feff}'), text.starts_with('\u{feff}'));
    assert_last_value_is_set(&edited, &edits);
}

/// A value in a document, and the path to it.
struct Place {
    path: Vec<YamlStep>,
    node: usize,
}

/// Generates up to two random edits, and a last one that sets [`LAST_VALUE`].
///
/// Returns `None` if the document has no place for them.
fn generate_edits(places: &[Place], random: &mut Rng) -> Option<Vec<YamlEdit>> {
    let mut edits = Vec::new();
    for _ in 0..random.usize(..3) {
        edits.push(generate_edit(places, random)?);
    }

    // The other edits may shift a list, so the last path has only keys.
    let candidates: Vec<&Place> = places.iter().filter(|place| has_only_keys(place)).collect();
    edits.push(YamlEdit {
        path: random.choice(candidates)?.path.clone(),
        change: YamlChange::Set(LAST_VALUE.to_owned()),
    });
    Some(edits)
}

fn generate_edit(places: &[Place], random: &mut Rng) -> Option<YamlEdit> {
    let path = random.choice(places)?.path.clone();
    let other_place = random.choice(places)?;
    let value = random.choice(VALUES)?.to_owned();

    let change = match random.u8(..6) {
        0 => YamlChange::Append(value),
        1 => YamlChange::Prepend(value),
        2 => YamlChange::Remove,
        3 => {
            let mut destination = other_place.path.clone();
            destination.pop();
            destination.push(YamlStep::Key("moved".to_owned()));
            YamlChange::MoveTo(destination)
        }
        4 => YamlChange::Unwrap,
        _ => YamlChange::Set(value),
    };
    Some(YamlEdit { path, change })
}

fn has_only_keys(place: &Place) -> bool {
    place
        .path
        .iter()
        .all(|step| matches!(step, YamlStep::Key(_)))
}

fn assert_last_value_is_set(edited: &str, edits: &[YamlEdit]) {
    let documents = yaml::parse(edited).expect(edited);
    let [nodes] = &documents[..] else {
        panic!("{edited} is not one document")
    };
    // Behind an alias, the value has another path.
    if nodes
        .iter()
        .any(|node| matches!(node.kind, NodeKind::Alias(_)))
    {
        return;
    }

    let last_path = &edits.last().unwrap().path;
    let expected = NodeKind::Scalar(LAST_VALUE.to_owned());
    let is_set = find_places(nodes)
        .iter()
        .any(|place| place.path == *last_path && nodes[place.node].kind == expected);
    assert!(is_set, "{edits:?} gave:\n{edited}");
}

/// Returns each value below the top of a document, level by level.
fn find_places(nodes: &[Node]) -> Vec<Place> {
    if nodes.is_empty() {
        return Vec::new();
    }

    let children = yaml::children(nodes);
    let mut places = vec![Place {
        path: Vec::new(),
        node: 0,
    }];

    let mut visited = 0;
    while visited < places.len() {
        let parent = places[visited].node;
        for (position, &node) in children[parent].iter().enumerate() {
            let Some(step) = step_to_child(nodes, parent, &children[parent], position) else {
                continue;
            };
            let mut path = places[visited].path.clone();
            path.push(step);
            places.push(Place { path, node });
        }
        visited += 1;
    }
    places.split_off(1)
}

/// Returns the step to the child at `position`, or `None` if it is a key or the value of `<<`.
fn step_to_child(
    nodes: &[Node],
    parent: usize,
    children: &[usize],
    position: usize,
) -> Option<YamlStep> {
    if nodes[parent].kind == NodeKind::Sequence {
        return Some(YamlStep::Index(position));
    }

    let is_key = position.is_multiple_of(2);
    if is_key {
        return None;
    }
    match &nodes[children[position - 1]].kind {
        NodeKind::Scalar(key) if key != "<<" => Some(YamlStep::Key(key.clone())),
        _ => None,
    }
}
