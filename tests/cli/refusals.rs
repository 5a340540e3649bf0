//! A refusal is put together from its cause and its next step, whatever those hold.

use crate::repo::{NAMESPACE, Repo, items, text};

#[test]
fn a_semicolon_in_a_files_name_starts_no_sentence() {
    let repo = Repo::new(&format!("-- main.tf --\n{NAMESPACE}"));
    repo.write("old; new.tf", "locals {\n  a = = 1\n}\n");

    let report = repo.report("");
    let finding = items(&report["findings"])
        .find(|finding| finding["rule"] == "kubernetes/unversioned-type")
        .unwrap();
    assert_eq!(
        text(&finding["fix"]["reason"]),
        "old; new.tf could affect it, but it does not parse (line 2). Mend it."
    );
}
