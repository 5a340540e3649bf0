//! The retypes that the loaded components know. They are the same for every directory, so they are asked for once.

use std::collections::HashMap;
use std::sync::LazyLock;

use regraft_sdk::Successor;

pub static TABLE: LazyLock<Vec<Successor>> = LazyLock::new(regraft_sdk::successors);

/// Types that succeed one another, even in several steps, share a name.
pub static FAMILIES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let mut families: HashMap<&str, &str> = HashMap::new();
    for entry in TABLE.iter().filter(|entry| !entry.data) {
        let kinds = [entry.old_type.as_str(), entry.new_type.as_str()];
        let [kept, dropped] = kinds.map(|kind| *families.entry(kind).or_insert(kind));
        families
            .values_mut()
            .filter(|family| **family == dropped)
            .for_each(|family| *family = kept);
    }
    families
});

/// The expression that gives each type's import id.
pub static ID_FORMULAS: LazyLock<HashMap<&str, &String>> = LazyLock::new(|| {
    let known = TABLE
        .iter()
        .filter(|entry| !entry.data)
        .filter_map(|entry| Some((entry, entry.id.as_ref()?)));
    known
        .flat_map(|(entry, id)| [(entry.old_type.as_str(), id), (entry.new_type.as_str(), id)])
        .collect()
});

/// Whether the table joins two types, in either direction.
pub fn are_successive(one: &str, other: &str) -> bool {
    TABLE
        .iter()
        .any(|it| !it.data && [(one, other), (other, one)].contains(&(&it.old_type, &it.new_type)))
}
