//! Trees, commits, references and comparisons, which git itself carries out.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Call, Reply, State};
use crate::support::{git, try_git};

impl State {
    pub fn tip(&self, branch: &str) -> Option<String> {
        try_git(
            &self.origin,
            &["rev-parse", "--verify", &format!("refs/heads/{branch}")],
        )
        .ok()
    }

    pub(super) fn git_route(&mut self, call: &Call) -> Reply {
        let text = |name: &str| call.body[name].as_str().unwrap();
        let reference =
            |status, commit: &str| Reply::new(status, json!({"object": {"sha": commit}}));
        let parts: Vec<_> = call.route.splitn(4, '/').collect();
        match (call.method.as_str(), &parts[..]) {
            ("GET", ["compare", range]) => {
                let (base, head) = range.split_once("...").unwrap();
                match try_git(&self.origin, &["merge-base", base, head]) {
                    Ok(commit) => Reply::new(200, json!({"merge_base_commit": {"sha": commit}})),
                    Err(_) => Reply::error(404, "Not Found"),
                }
            }
            ("POST", ["git", "blobs"]) if text("encoding") == "base64" => Reply::new(
                201,
                json!({"sha": self.write_blob(&BASE64_STANDARD.decode(text("content")).unwrap())}),
            ),
            ("POST", ["git", "trees"]) => {
                Reply::new(201, json!({"sha": self.write_tree(&call.body)}))
            }
            ("POST", ["git", "commits"]) => {
                let mut arguments = vec!["commit-tree", text("tree"), "-m", text("message")];
                arguments.extend(
                    call.body["parents"]
                        .as_array()
                        .unwrap()
                        .iter()
                        .flat_map(|parent| ["-p", parent.as_str().unwrap()]),
                );
                Reply::new(201, self.commit(&git(&self.origin, &arguments)))
            }
            ("GET", ["git", "commits", id]) => Reply::new(200, self.commit(id)),
            ("GET", ["git", "ref", "heads", branch]) => self
                .tip(branch)
                .map_or(Reply::error(404, "Not Found"), |tip| reference(200, &tip)),
            ("POST", ["git", "refs"]) => {
                match try_git(&self.origin, &["update-ref", text("ref"), text("sha"), ""]) {
                    Ok(_) => reference(201, text("sha")),
                    Err(_) => Reply::error(422, "Reference already exists"),
                }
            }
            ("PATCH", _) if call.body["force"] == true => self.refuse(422, "a branch was forced"),
            ("PATCH", ["git", "refs", "heads", branch]) => {
                let name = format!("refs/heads/{branch}");
                if try_git(
                    &self.origin,
                    &["merge-base", "--is-ancestor", &name, text("sha")],
                )
                .is_err()
                {
                    return Reply::error(422, "Update is not a fast forward");
                }
                git(&self.origin, &["update-ref", &name, text("sha")]);
                reference(200, text("sha"))
            }
            _ => self.refuse(404, &format!("no route for {} {}", call.method, call.route)),
        }
    }

    fn write_blob(&self, bytes: &[u8]) -> String {
        std::fs::write(self.origin.join("upload"), bytes).unwrap();
        git(
            &self.origin,
            &["hash-object", "-w", "--no-filters", "upload"],
        )
    }

    fn write_tree(&self, body: &Value) -> String {
        git(
            &self.origin,
            &["read-tree", body["base_tree"].as_str().unwrap()],
        );
        for entry in body["tree"].as_array().unwrap() {
            let text = |name: &str| entry[name].as_str().unwrap();
            let blob = match entry["content"].as_str() {
                Some(content) => self.write_blob(content.as_bytes()),
                None => text("sha").to_owned(),
            };
            git(
                &self.origin,
                &[
                    "update-index",
                    "--add",
                    "--cacheinfo",
                    text("mode"),
                    &blob,
                    text("path"),
                ],
            );
        }

        git(&self.origin, &["write-tree"])
    }

    fn commit(&self, id: &str) -> Value {
        let show = |format: &str| {
            git(
                &self.origin,
                &["show", "--no-patch", &format!("--format={format}"), id],
            )
        };
        let parents: Vec<_> = show("%P")
            .split_whitespace()
            .map(|parent| json!({"sha": parent}))
            .collect();
        json!({"sha": id, "message": show("%B"), "tree": {"sha": show("%T")}, "parents": parents})
    }
}
