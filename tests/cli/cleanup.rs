//! `regraft cleanup` deletes only what regraft wrote.

use serde_json::json;

use crate::repo::{NAMESPACE, Repo};

const GENERATED: &str = "regraft_migrations.tf";
const MOVE: &str = "moved {\n  from = terraform_data.a\n  to   = terraform_data.b\n}\n";
const IMPORT: &str = "import {\n  to = terraform_data.b\n  id = \"b\"\n}\n";
const REMOVAL: &str =
    "removed {\n  from = terraform_data.c\n\n  lifecycle {\n    destroy = false\n  }\n}\n";

fn migrated() -> Repo {
    let repo = Repo::new(&format!(
        "-- main.tf --\n{NAMESPACE}resource \"terraform_data\" \"b\" {{}}\n"
    ));
    repo.regraft("fix");
    repo
}

/// Leaves the file as the first release wrote it, with a mark in its header alone.
fn drop_block_marks(repo: &Repo) {
    let text = repo.read(GENERATED);
    assert!(text.contains("regraft:wrote"));

    repo.write(
        GENERATED,
        text.split_inclusive('\n')
            .filter(|line| !line.contains("regraft:wrote"))
            .collect::<String>(),
    );
}

fn append(repo: &Repo, text: &str) {
    repo.write(GENERATED, format!("{}\n{text}", repo.read(GENERATED)));
}

#[test]
fn what_a_person_added_stays_in_a_file_of_either_release() {
    let added = format!("{MOVE}\n# Ours.\n{IMPORT}\n{REMOVAL}\n# A closing remark.\n");
    let resource = json!({
        "mode": "managed",
        "type": "kubernetes_namespace_v1",
        "name": "apps",
        "instances": [{}],
    });
    let pending =
        json!({"mode": "managed", "type": "terraform_data", "name": "a", "instances": [{}]});
    for is_first_release in [false, true] {
        let repo = migrated();
        if is_first_release {
            drop_block_marks(&repo);
        }
        append(&repo, &added);
        // Their move is not applied yet, which is no reason to keep regraft's blocks.
        repo.write(
            "state.json",
            json!({"version": 4, "serial": 1, "resources": [resource, pending]}).to_string(),
        );
        let output = repo.regraft("cleanup --state .=state.json");
        assert!(
            output.status == 0 && output.stdout.contains("Kept in regraft_migrations.tf"),
            "{}",
            output.stdout
        );
        assert_eq!(repo.read(GENERATED), added);

        repo.regraft("cleanup --applied");
        assert_eq!(repo.read(GENERATED), added);
    }
}

#[test]
fn a_mended_id_is_still_regrafts_and_a_copy_with_another_address_is_not() {
    let repo = migrated();
    let text = repo.read(GENERATED);
    let copy = text[text.rfind("# regraft:wrote").unwrap()..]
        .replace("kubernetes_namespace_v1.apps", "terraform_data.b");
    repo.write(GENERATED, text.replace("id = \"apps\"", "id = \"mended\""));
    append(&repo, &copy);
    repo.regraft("cleanup --applied");
    assert_eq!(repo.read(GENERATED), copy);
}

#[test]
fn a_later_migration_shares_the_file_with_what_was_left() {
    let repo = Repo::new(&format!(
        r#"-- main.tf --
{NAMESPACE}resource "terraform_data" "b" {{}}
-- {GENERATED} --
{MOVE}"#
    ));
    repo.regraft("fix");
    assert!(repo.read(GENERATED).contains("import {"));

    repo.regraft("cleanup --applied");
    assert_eq!(repo.read(GENERATED), MOVE);
}

#[test]
fn the_first_releases_plain_moves_are_told_from_later_ones_by_the_history() {
    let theirs = MOVE.replace(".a", ".x").replace(".b", ".y");
    for has_addition in [false, true] {
        let repo =
            Repo::new("-- main.tf --\nresource \"terraform_data\" \"a\" {\n  input = 1\n}\n");
        repo.commit();
        repo.write("main.tf", repo.read("main.tf").replace("\"a\"", "\"b\""));
        repo.regraft("fix --base main --unsafe");
        drop_block_marks(&repo);
        repo.commit();
        if has_addition {
            repo.write("more.tf", "resource \"terraform_data\" \"y\" {}\n");
            append(&repo, &theirs);
            repo.commit();
        }
        assert_eq!(repo.regraft("cleanup --applied").status, 0);
        assert_eq!(repo.files().get(GENERATED), has_addition.then_some(&theirs));
    }
}

#[test]
fn the_first_releases_file_goes_whole_though_its_rule_is_not_loaded() {
    let repo = migrated();
    drop_block_marks(&repo);
    for file in ["main.tf", GENERATED] {
        repo.write(
            file,
            repo.read(file)
                .replace("kubernetes_namespace", "acme_queue"),
        );
    }

    assert_eq!(repo.regraft("cleanup --applied").status, 0);
    assert!(!repo.path(GENERATED).exists());
}
