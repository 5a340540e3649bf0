//! Files as they lie on disk: bytes, names, links and permissions.

use std::fs;

use crate::repo::{NAMESPACE, Repo, items, text};

#[test]
fn a_windows_file_differs_by_three_bytes() {
    let lines = [
        "\u{feff}# café menu",
        "resource \"kubernetes_config_map\" \"menu\" { # edited on Windows",
        "  metadata {",
        "    name      = \"menu\"",
    ];
    let more = [
        "    namespace = \"cafe\"",
        "  }",
        "  data = {",
        "    text = <<-EOT",
        "      soup",
        "    EOT",
        "  }",
        "}",
    ];
    let original = [&lines[..], &more].concat().join("\r\n");
    let repo = Repo::new("");
    repo.write("main.tf", &original);
    repo.apply(&repo.regraft("fix --diff").stdout, &[]);
    assert_eq!(
        repo.read("main.tf"),
        original.replace("config_map", "config_map_v1")
    );
    assert!(
        repo.read("regraft_migrations.tf")
            .contains("  id = \"cafe/menu\"\r\n")
    );
}

#[test]
fn the_patch_applies_whatever_the_names() {
    let repo = Repo::new(&format!("-- my prod/größe.tf --\n{NAMESPACE}"));
    repo.apply(&repo.regraft("fix --diff").stdout, &[]);
    assert!(
        repo.read("my prod/größe.tf").contains("_v1")
            && repo
                .read("my prod/regraft_migrations.tf")
                .contains("import")
    );
}

#[test]
fn a_file_in_another_encoding_is_not_inspected_and_holds_only_its_directory() {
    let repo = Repo::new(&format!(
        "-- a/main.tf --\n{NAMESPACE}-- b/main.tf --\n{NAMESPACE}"
    ));
    repo.write("a/wide.tf", b"\xff\xfe#\0\n\0");
    let report = repo.report("");
    assert!(text(&report["not_inspected"][0]["reason"]).contains("UTF-16"));
    assert_eq!(
        items(&report["findings"])
            .map(|finding| text(&finding["fix"]["status"]))
            .collect::<Vec<_>>(),
        ["manual", "blocked", "available"]
    );
}

#[test]
fn caches_are_skipped_and_an_ignored_override_is_read() {
    let override_file = "resource \"kubernetes_namespace\" \"apps\" {}\n";
    let repo = Repo::new(&format!(
        r"-- main.tf --
{NAMESPACE}-- .terraform/modules/x/main.tf --
{NAMESPACE}-- .gitignore --
override.tf
-- override.tf --
{override_file}"
    ));
    let report = repo.report("");
    assert_eq!(items(&report["findings"]).count(), 1);
    assert!(text(&report["findings"][0]["fix"]["reason"]).contains("override.tf"));
}

#[test]
fn a_new_file_that_git_ignores_gets_a_warning() {
    let stdout = Repo::new(&format!(
        "-- main.tf --\n{NAMESPACE}-- .gitignore --\nregraft_*\n"
    ))
    .regraft("fix")
    .stdout;
    assert!(
        stdout.contains("warning: git ignores regraft_migrations.tf"),
        "{stdout}"
    );
}

#[test]
fn one_file_that_cannot_be_written_leaves_all_unchanged() {
    let repo = Repo::new(&format!(
        "-- a/main.tf --\n{NAMESPACE}-- b/main.tf --\n{NAMESPACE}"
    ));
    let mut permissions = fs::metadata(repo.path("b/main.tf")).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(repo.path("b/main.tf"), permissions).unwrap();
    let before = repo.files();
    let output = repo.regraft("fix");
    assert!(
        output.status == 2
            && output.stderr.contains("b/main.tf")
            && output.stderr.contains("read-only"),
        "{}",
        output.stderr
    );
    assert_eq!(repo.files(), before);
}

#[cfg(unix)]
#[test]
fn modes_and_links_stay() {
    use std::os::unix::fs::PermissionsExt;
    let repo = Repo::new(&format!(
        "-- a/main.tf --\n{NAMESPACE}-- b/main.tf -> ../a/main.tf --\n"
    ));
    fs::set_permissions(repo.path("a/main.tf"), fs::Permissions::from_mode(0o750)).unwrap();
    repo.regraft("fix");
    assert!(repo.read("b/main.tf").contains("_v1") && repo.path("b/main.tf").is_symlink());
    assert_eq!(
        fs::metadata(repo.path("a/main.tf"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o750
    );
}

#[cfg(unix)]
#[test]
fn files_stay_their_owners_when_root_fixes_them() {
    use std::os::unix::fs::{MetadataExt, chown};
    let repo = Repo::new(&format!("-- a/main.tf --\n{NAMESPACE}"));
    // Only root can give a file away. For anyone else, this checks their own id.
    for path in ["a", "a/main.tf"] {
        let _ = chown(repo.path(path), Some(1234), None);
    }

    repo.regraft("fix");
    let owners = ["a", "a/main.tf", "a/regraft_migrations.tf"]
        .map(|path| fs::metadata(repo.path(path)).unwrap().uid());
    assert_eq!(owners, [owners[0]; 3]);
}

#[cfg(unix)]
#[test]
fn a_link_out_of_the_repository_is_not_followed() {
    let outside = Repo::new(&format!("-- main.tf --\n{NAMESPACE}"));
    let repo = Repo::new(&format!(
        "-- main.tf -> {} --\n",
        outside.path("main.tf").display()
    ));
    repo.regraft("fix");
    assert_eq!(outside.read("main.tf"), NAMESPACE);
    assert_eq!(repo.report("")["not_inspected"][0]["path"], "main.tf");
}

#[test]
fn compiled_code_is_never_cached_in_the_checkout() {
    let repo = Repo::new(&format!("-- main.tf --\n{NAMESPACE}"));
    let before = repo.files();
    assert_eq!(
        repo.regraft_with(&[("REGRAFT_CACHE_DIR", "cache")], "check")
            .status,
        0
    );
    assert_eq!(repo.files(), before);
}
