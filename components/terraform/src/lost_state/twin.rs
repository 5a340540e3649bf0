//! Finds the new block that stands for one which left the code.

use std::collections::HashMap;
use std::rc::Rc;

/// One way to tell that two blocks are the same thing.
pub struct Evidence<'a, T> {
    /// Equal for an old block and its twin. The flag is true for an old one.
    pub mark: &'a dyn Fn(&T, bool) -> Option<String>,
    /// A further test of a pair that it finds.
    pub confirm: &'a dyn Fn(&T, &T) -> bool,
    /// Whether several candidates with this mark still show that there was a rename.
    pub is_strong: bool,
}

#[derive(Clone)]
pub enum Twin<'a, T> {
    None,
    One(&'a T),
    /// Nothing tells these apart.
    Several(Rc<[&'a T]>),
}

/// One answer for each of `gone`. The evidence goes from the strongest to the weakest, and a pair counts only if
/// neither side has a rival.
pub fn pair<'a, T>(gone: &[&T], added: &[&'a T], evidence: &[Evidence<T>]) -> Vec<Twin<'a, T>> {
    let mut paired: Vec<Option<usize>> = vec![None; gone.len()];
    let mut taken = vec![false; added.len()];
    // Each set of rivals: the old blocks, and the new.
    let mut rivals: Vec<(Vec<usize>, Vec<usize>)> = Vec::new();
    for evidence in evidence {
        if !taken.contains(&false) || !paired.contains(&None) {
            break;
        }
        let mut marked: HashMap<String, (Vec<usize>, Vec<usize>)> = HashMap::new();
        for old in (0..gone.len()).filter(|old| paired[*old].is_none()) {
            (evidence.mark)(gone[old], true)
                .into_iter()
                .for_each(|mark| marked.entry(mark).or_default().0.push(old));
        }
        for new in (0..added.len()).filter(|new| !taken[*new]) {
            (evidence.mark)(added[new], false)
                .and_then(|mark| marked.get_mut(&mark).map(|(_, news)| news.push(new)));
        }
        for (olds, news) in marked.into_values() {
            match (&olds[..], &news[..]) {
                (&[old], &[new]) if (evidence.confirm)(gone[old], added[new]) => {
                    (paired[old], taken[new]) = (Some(new), true)
                }
                (&[_], &[_]) | (_, []) => {}
                (&[old, ..], &[new, ..])
                    if evidence.is_strong && (evidence.confirm)(gone[old], added[new]) =>
                {
                    rivals.push((olds, news))
                }
                _ => {}
            }
        }
    }
    let mut twins: Vec<Twin<T>> = paired
        .iter()
        .map(|new| new.map_or(Twin::None, |new| Twin::One(added[new])))
        .collect();
    for (olds, news) in rivals {
        let left: Rc<[&T]> = news
            .into_iter()
            .filter(|new| !taken[*new])
            .map(|new| added[new])
            .collect();
        for old in olds.into_iter().filter(|_| !left.is_empty()) {
            if matches!(twins[old], Twin::None) {
                twins[old] = Twin::Several(left.clone());
            }
        }
    }
    twins
}
