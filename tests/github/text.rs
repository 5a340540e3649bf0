//! Text from a repository or a rule stays text, and secrets stay out of it.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::support::code::{ROOT, lookup, new, old};
use crate::support::{BINARY, Run, World, assert_has, assert_lacks, isolated};

/// Everything that a run published as Markdown.
fn markdown(world: &World, run: &Run) -> Vec<String> {
    let reviews = world.review_comments();
    let reviews = reviews
        .iter()
        .map(|comment| comment["body"].as_str().unwrap().to_owned());
    reviews
        .chain([world.scorecard(), run.summary.clone()])
        .collect()
}

/// What GitHub would act on: all but the code.
pub fn live_parts(markdown: &str) -> String {
    let mut in_block = false;
    let parts = Parser::new_ext(markdown, Options::all()).filter_map(|event| {
        in_block = matches!(event, Event::Start(Tag::CodeBlock(_)))
            || (in_block && event != Event::End(TagEnd::CodeBlock));
        match event {
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) if !in_block => {
                Some(text.to_string())
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                Some(dest_url.to_string())
            }
            _ => None,
        }
    });
    parts.collect()
}

/// The commands that the runner would obey.
pub fn commands(log: &str) -> Vec<&str> {
    assert_lacks(log, "##[");

    let lines = log
        .split(['\n', '\r'])
        .filter_map(|line| line.trim_start().strip_prefix("::"));
    lines
        .map(|command| command.split([' ', ':']).next().unwrap())
        .collect()
}

#[cfg(unix)]
#[test]
fn a_hostile_directory_name_is_neither_markup_nor_a_command() {
    let folder = "x`|` @octocat #7 <img src=y> ![a](b), ##[error]z\n::add-mask::q";
    let root = format!("{folder}/root.tf");
    let main = format!("{folder}/main.tf");
    let world = World::with_pull(
        &[(&root, ROOT), (&main, &old("apps"))],
        &[(&main, &new("apps"))],
    );
    let run = world.run_pull(&["-vv"]).exits(1);
    assert_eq!(world.review_comments().len(), 1);

    for text in markdown(&world, &run) {
        assert_has(&text, "@octocat");

        for part in ["@octocat", "#7", "<img"] {
            assert_lacks(&live_parts(&text), part);
        }
    }

    let commands = commands(&run.log);
    assert_eq!(
        (commands.len(), commands[0], commands[2]),
        (3, "stop-commands", "error"),
        "{}",
        run.log
    );
    assert_has(&run.log, "![a](b)%2C ## [error]z%0A");
    assert_eq!(run.outputs.len(), 11);
}

#[test]
fn an_error_that_quotes_the_repository_is_one_annotation() {
    let world = World::with_pull(
        &[],
        &[("regraft.toml", "\"\\n::add-mask::q ##[error]\" = 1\n")],
    );
    assert_eq!(commands(&world.run_pull(&[]).exits(2).log), ["error"]);
}

#[test]
fn secrets_are_masked_in_all_that_is_published_and_exact_in_the_patch() {
    let secret = r#"resource "kubernetes_secret" "db" {
  data = { pin = "s3c", url = "pg://u:in-the-data@${kubernetes_namespace.apps.id}" }
  metadata {
    name = "db"
  }
}
"#;
    let variable = "variable \"key\" {\n  sensitive = true\n  default   = \"in-the-default\"\n}\n";
    // The tfvars value is copied where only masking by value finds it.
    let main = format!("{variable}{}# Was in-the-tfvars.\n{secret}", old("apps"));
    let files = [
        ("prod/root.tf", ROOT),
        ("prod/main.tf", &main),
        ("prod/a.auto.tfvars", "key = \"in-the-tfvars\"\n"),
    ];
    let world = World::with_pull(
        &files,
        &[(
            "prod/in.tf",
            &old("x").replace("name = \"x\"", "name = \"in-the-tfvars\""),
        )],
    );
    let run = world.run_pull(&["-vv"]).exits(0);

    let format = |name| {
        isolated(BINARY, &world.checkout)
            .args(["check", "--format", name])
            .output()
            .unwrap()
            .stdout
    };
    let formats = ["markdown", "sarif"].map(|name| String::from_utf8(format(name)).unwrap());
    let published = [
        markdown(&world, &run),
        vec![run.log.clone(), run.file("sarif")],
        formats.into(),
    ]
    .concat()
    .concat();
    for value in ["s3c", "in-the-data", "in-the-default", "in-the-tfvars"] {
        assert_lacks(&published, value);
        assert_has(&run.file("patch"), value);
        assert_has(&run.file("json"), value);
    }

    assert_has(
        &world.scorecard(),
        "+  data = { pin = \"***\", url = \"***${kubernetes_namespace_v1.apps.id}\" }",
    );
}

#[test]
fn a_line_with_a_secret_gets_no_suggestion() {
    let secret = |value: &str| {
        let secret =
            format!("resource \"kubernetes_secret_v1\" \"s\" {{ data = {{ a = {value} }} }}\n");
        let world = World::with_pull(
            &[("prod/root.tf", ROOT)],
            &[("prod/main.tf", &(lookup("a") + &secret))],
        );
        world.run_pull(&[]).exits(0);
        world.review_comments()[0]["body"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert_has(&secret("data.kubernetes_namespace.a.id"), "```suggestion");
    assert_lacks(
        &secret("\"pw${data.kubernetes_namespace.a.id}\""),
        "```suggestion",
    );
}
