//! Checks edits of HCL by path.

use fastrand::Rng;
use regraft::syntax::edit::{self, EditErrorKind, HclChange, HclEdit, NewShape, PathStep};
use regraft::syntax::members::MemberBody;
use regraft::syntax::parse_body;

use super::random_from_text;

/// The values that random edits write.
const VALUES: [&str; 4] = ["1", "\"é = # {\"", "a.value[0]", "{\n  b = [1]\n}"];

/// A name that no sample has.
const NEW_NAME: &str = "the_new_name";

/// Makes one random edit, which is either refused or gives a text that parses.
///
/// A rename must not fail the editor's own check, and its result must have the new name.
pub fn check_editing(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else {
        return;
    };
    let mut random = random_from_text(text);
    let Some(path) = random.choice(find_paths(text)) else {
        return;
    };

    let change = generate_change(&path, &mut random);
    let is_rename = matches!(change, HclChange::Rename(_));
    let edits = [HclEdit { path, change }];
    let edited = match edit::edit_hcl(text, &edits) {
        Ok(edited) => edited,
        Err(error) => {
            let is_unverified = error.kind == EditErrorKind::Unverified;
            return assert!(!(is_rename && is_unverified), "{edits:?}: {error:?}");
        }
    };

    let mut replayed = text.to_owned();
    for splice in &edited.splices {
        replayed.replace_range(splice.span.range(), &splice.text);
    }
    assert_eq!(replayed, edited.text);
    parse_body(&edited.text).expect(&edited.text);

    if is_rename {
        let paths = find_paths(&edited.text);
        let old_path = &edits[0].path;
        assert!(!paths.contains(old_path), "{}", edited.text);
        assert!(paths.contains(&beside(old_path)), "{}", edited.text);
    }
}

fn generate_change(path: &[PathStep], random: &mut Rng) -> HclChange {
    let value = VALUES[random.usize(..VALUES.len())].to_owned();
    let reshape = |shape| HclChange::Reshape {
        name: NEW_NAME.to_owned(),
        shape,
    };

    match random.u8(..9) {
        0 => HclChange::Set(value),
        1 => HclChange::AppendBlock(format!("{NEW_NAME} {{\n  a = {value}\n}}")),
        2 => HclChange::Remove,
        3 => HclChange::Cut,
        4 => HclChange::MoveTo(beside(&path[..path.len().max(2) - 1])),
        5 => reshape(NewShape::Object),
        6 => reshape(NewShape::List),
        7 => reshape(NewShape::Blocks {
            item: "item".to_owned(),
            position: None,
        }),
        _ => HclChange::Rename(NEW_NAME.to_owned()),
    }
}

/// Returns the path that ends in [`NEW_NAME`] in place of its last name.
fn beside(path: &[PathStep]) -> Vec<PathStep> {
    let mut sibling = path[..path.len() - 1].to_vec();
    sibling.push(PathStep::Name(NEW_NAME.to_owned()));
    sibling
}

/// Lists the path of each member of a text. There are none if it does not parse.
fn find_paths(text: &str) -> Vec<Vec<PathStep>> {
    let mut paths = Vec::new();
    if let Ok(body) = parse_body(text) {
        collect_paths(&MemberBody::of_text(text, &body), &[], &mut paths);
    }
    paths
}

fn collect_paths(body: &MemberBody, above: &[PathStep], paths: &mut Vec<Vec<PathStep>>) {
    for member in &body.members {
        let mut path = above.to_vec();
        path.push(PathStep::Name(member.name.to_owned()));

        for inner in &member.bodies {
            collect_paths(inner, &path, paths);
        }
        paths.push(path);
    }
}
