//! The YAML reader, and edits by key path.

use regraft::syntax::yaml::{self, Change, Edit, Kind, Node, Step};

const VALUES: [&str; 5] = [
    "x",
    "'a: #b'",
    "[p, {q: r}]",
    "{m: {n: []}}",
    "\"a\\n b\\n\"",
];

/// Spans lie in the text. An edit is refused, or its result is one document with the last value in its place.
pub fn edit(data: &[u8]) {
    let Some((text, Ok(documents))) = str::from_utf8(data)
        .ok()
        .map(|text| (text, yaml::parse(text)))
    else {
        return;
    };
    assert!(
        documents
            .iter()
            .flatten()
            .all(|node| text.get(node.span.range()).is_some())
    );
    let [nodes] = &documents[..] else { return };
    let (places, mut random) = (paths(nodes), super::random_for(text));
    let mut edits = Vec::new();
    for _ in 0..random.usize(..3) {
        let [Some((path, _)), Some((other, _))] = [(); 2].map(|()| random.choice(&places)) else {
            return;
        };
        let value = random.choice(VALUES).unwrap().to_owned();
        let change = match random.u8(..6) {
            0 => Change::Append(value),
            1 => Change::Prepend(value),
            2 => Change::Remove,
            3 => Change::MoveTo(
                [&other[..other.len() - 1], &[Step::Key("moved".to_owned())]].concat(),
            ),
            4 => Change::Unwrap,
            _ => Change::Set(value),
        };
        edits.push(Edit {
            path: path.clone(),
            change,
        });
    }
    // Other edits may shift a list, so this path has only keys.
    let by_keys = places
        .iter()
        .filter(|(path, _)| path.iter().all(|step| matches!(step, Step::Key(_))));
    let Some((last, _)) = random.choice(by_keys.collect::<Vec<_>>()) else {
        return;
    };
    edits.push(Edit {
        path: last.clone(),
        change: Change::Set("the-last-value".to_owned()),
    });
    let Ok(edited) = yaml::edit(text, &edits) else {
        return;
    };
    let documents = yaml::parse(&edited).expect(&edited);
    let [nodes] = &documents[..] else {
        panic!("{edited} is not one document")
    };
    assert_eq!(edited.starts_with('\u{feff}'), text.starts_with('\u{feff}'));
    let is_set = |(path, index): &(Vec<Step>, usize)| {
        path == last && nodes[*index].kind == Kind::Scalar("the-last-value".to_owned())
    };
    // Behind an alias, it has another path.
    let has_alias = nodes.iter().any(|node| matches!(node.kind, Kind::Alias(_)));
    assert!(
        has_alias || paths(nodes).iter().any(is_set),
        "{edits:?} gave:\n{edited}"
    );
}

/// The path of each value below the top, and its node.
fn paths(nodes: &[Node]) -> Vec<(Vec<Step>, usize)> {
    let children = yaml::children(nodes);
    let mut all = vec![(Vec::new(), 0)];
    let mut next = 0;
    while let Some((path, parent)) = all.get(next).cloned().filter(|_| !nodes.is_empty()) {
        for (position, child) in children[parent].iter().enumerate() {
            let step = match (
                &nodes[parent].kind,
                &nodes[children[parent][position.saturating_sub(1)]].kind,
            ) {
                (Kind::Sequence, _) => Step::Index(position),
                (_, Kind::Scalar(key)) if position % 2 == 1 && key != "<<" => {
                    Step::Key(key.clone())
                }
                _ => continue,
            };
            all.push(([&path[..], &[step]].concat(), *child));
        }
        next += 1;
    }
    all.split_off(1)
}
