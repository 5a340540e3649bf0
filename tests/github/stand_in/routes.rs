//! Comments, reviews and pull requests.

use std::ops::Range;

use serde_json::{Value, json};

use super::{Call, REPOSITORY, Reply, State};
use crate::support::git;

const LONGEST_BODY: usize = 65_536;

impl State {
    pub(super) fn route(&mut self, call: &Call) -> Reply {
        let review_comments = call.body["comments"].as_array().into_iter().flatten();
        let mut bodies = review_comments
            .chain([&call.body])
            .filter_map(|item| item["body"].as_str());
        if bodies.any(|body| body.chars().count() > LONGEST_BODY) {
            return self.refuse(422, "Body is too long (maximum is 65536 characters)");
        }

        let parts: Vec<_> = call.route.split('/').collect();
        match (call.method.as_str(), &parts[..]) {
            (_, ["git" | "compare", ..]) => self.git_route(call),
            ("GET", ["issues", _, "comments"]) => page(call, &self.comments),
            ("POST", ["issues", _, "comments"]) => {
                let comment = self.authored(&call.body);
                self.comments.push(comment.clone());
                Reply::new(201, comment)
            }
            ("PATCH", ["issues", "comments", id]) => edit(&mut self.comments, "id", id, &call.body),
            ("PATCH", ["pulls", "comments", id]) => {
                edit(&mut self.review_comments, "id", id, &call.body)
            }
            ("DELETE", ["pulls", "comments", id]) => {
                self.review_comments
                    .retain(|comment| comment["id"] != id.parse::<u64>().unwrap());
                Reply::new(204, Value::Null)
            }
            ("GET", ["pulls"]) => page(call, &self.matching_pulls(call)),
            ("POST", ["pulls"]) => self.create_pull(&call.body),
            ("GET", ["pulls", number]) => Reply::new(200, self.pull(number.parse().unwrap())),
            ("PATCH", ["pulls", number]) => edit(&mut self.pulls, "number", number, &call.body),
            ("GET", ["pulls", number, "files"]) => {
                page(call, &self.files(&self.pull(number.parse().unwrap())))
            }
            ("GET", ["pulls", _, "comments"]) => page(call, &self.review_comments),
            ("POST", ["pulls", number, "reviews"]) => {
                self.review(&self.pull(number.parse().unwrap()), &call.body)
            }
            _ => self.refuse(404, &format!("no route for {} {}", call.method, call.route)),
        }
    }

    /// Returns a copy of a comment or a review, with a new id and the caller as its author.
    fn authored(&mut self, item: &Value) -> Value {
        self.last_id += 1;
        let mut item = item.clone();
        item["id"] = self.last_id.into();
        item["user"] = json!({"login": self.login});
        item
    }

    /// Opens a pull request, and returns its number.
    pub fn open_pull(&mut self, branch: &str, base: &str) -> usize {
        let number = self.pulls.len() + 1;
        let head = self.describe_branch(branch);
        let base = self.describe_branch(base);
        self.pulls.push(json!({
            "number": number,
            "state": "open",
            "merged_at": null,
            "head": head,
            "base": base,
        }));
        number
    }

    fn describe_branch(&self, name: &str) -> Value {
        json!({"ref": name, "sha": self.tip(name), "repo": {"full_name": REPOSITORY}})
    }

    /// Returns a pull request. Its head follows the branch. Its base stays where it was, as
    /// GitHub's can.
    pub fn pull(&self, number: usize) -> Value {
        let mut pull = self.pulls[number - 1].clone();
        if let Some(tip) = self.tip(pull["head"]["ref"].as_str().unwrap()) {
            pull["head"]["sha"] = tip.into();
        }
        pull
    }

    fn matching_pulls(&self, call: &Call) -> Vec<Value> {
        (1..=self.pulls.len())
            .map(|number| self.pull(number))
            .filter(|pull| matches_query(pull, call))
            .collect()
    }

    fn create_pull(&mut self, body: &Value) -> Reply {
        let head = body["head"].as_str().unwrap();
        let is_open = self
            .pulls
            .iter()
            .any(|pull| pull["head"]["ref"] == head && pull["state"] == "open");
        if self.tip(head).is_none() || is_open {
            return self.refuse(422, "the branch is missing, or has a pull request already");
        }
        let number = self.open_pull(head, body["base"].as_str().unwrap());
        let pull = &mut self.pulls[number - 1];
        pull["title"] = body["title"].clone();
        pull["body"] = body["body"].clone();
        Reply::new(201, pull.clone())
    }

    fn files(&self, pull: &Value) -> Vec<Value> {
        let range = format!(
            "{}...{}",
            pull["base"]["ref"].as_str().unwrap(),
            pull["head"]["sha"].as_str().unwrap()
        );
        let names = git(
            &self.origin,
            &["diff", "--no-renames", "--name-only", "-z", &range],
        );
        let diff = git(
            &self.origin,
            &["diff", "--no-renames", "--full-index", &range],
        );

        let mut files = Vec::new();
        for (name, diff) in names
            .split_terminator('\0')
            .zip(diff.split("\ndiff --git "))
        {
            // The line is `index OLD..NEW`, with 40 digits in each id.
            let (_, ids) = diff.split_once("\nindex ").unwrap();
            let mut file = json!({"filename": name, "sha": ids[42..82]});
            if !self.no_patches
                && let Some(first_hunk) = diff.find("\n@@")
            {
                file["patch"] = diff[first_hunk + 1..].into();
            }
            files.push(file);
        }
        files
    }

    /// One comment that is not within one hunk fails the whole review.
    fn review(&mut self, pull: &Value, body: &Value) -> Reply {
        if body["event"] != "COMMENT"
            || !body["body"].is_string()
            || body["commit_id"] != pull["head"]["sha"]
        {
            return self.refuse(
                422,
                "a review needs the event COMMENT, a body and the head's commit_id",
            );
        }
        let files = self.files(pull);
        let comments = body["comments"].as_array().unwrap();
        if let Some(stray) = comments.iter().find(|comment| !is_in_diff(comment, &files)) {
            return self.refuse(422, &format!("Line could not be resolved: {stray}"));
        }
        for comment in comments {
            let comment = self.authored(comment);
            self.review_comments.push(comment);
        }

        Reply::new(200, self.authored(&json!({})))
    }
}

/// Returns whether a pull request has the state, the base and the head that a call asks for.
fn matches_query(pull: &Value, call: &Call) -> bool {
    let repository = pull["head"]["repo"]["full_name"].as_str().unwrap();
    let owner = repository.split('/').next().unwrap();
    let head = json!(format!("{owner}:{}", pull["head"]["ref"].as_str().unwrap()));

    for (name, value) in [
        ("state", &pull["state"]),
        ("base", &pull["base"]["ref"]),
        ("head", &head),
    ] {
        if let Some(wanted) = call.query.get(name)
            && value != wanted
        {
            return false;
        }
    }
    true
}

/// Returns whether all the lines of a comment lie in one hunk, on the new side.
fn is_in_diff(comment: &Value, files: &[Value]) -> bool {
    let last = comment["line"].as_u64().unwrap_or(0);
    let first = match comment["start_line"].as_u64() {
        Some(first) if first < last && comment["start_side"] == "RIGHT" => first,
        Some(_) => return false,
        None => last,
    };
    let patch = files
        .iter()
        .find(|file| file["filename"] == comment["path"])
        .and_then(|file| file["patch"].as_str());

    let headers = patch
        .unwrap_or_default()
        .lines()
        .filter(|line| line.starts_with("@@"));
    let mut hunks = headers.map(new_lines_of_hunk);
    comment["side"] == "RIGHT" && hunks.any(|lines| lines.contains(&first) && lines.contains(&last))
}

/// Reads the new side of a header such as `@@ -1,2 +3,4 @@`.
fn new_lines_of_hunk(header: &str) -> Range<u64> {
    let new_side = header.split(' ').nth(2).unwrap();
    let (start, count) = new_side.split_once(',').unwrap_or((new_side, "1"));
    let start: u64 = start.parse().unwrap();
    start..start + count.parse::<u64>().unwrap()
}

/// Sets fields of the item whose `key` is `id`.
fn edit(items: &mut [Value], key: &str, id: &str, fields: &Value) -> Reply {
    let Some(item) = items
        .iter_mut()
        .find(|item| item[key] == id.parse::<u64>().unwrap())
    else {
        return Reply::error(404, "Not Found");
    };
    item.as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    Reply::new(200, item.clone())
}

/// Replies with the page that a call asks for, and a link to the next one if there is more.
fn page(call: &Call, items: &[Value]) -> Reply {
    let size = query_number(call, "per_page").unwrap_or(30).min(100);
    let page = query_number(call, "page").unwrap_or(1);

    let on_page = items.iter().skip((page - 1) * size).take(size);
    let mut reply = Reply::new(200, on_page.cloned().collect());
    if page * size < items.len() {
        let link = format!("<?per_page={size}&page={}>; rel=\"next\"", page + 1);
        reply.headers.push(("Link", link));
    }
    reply
}

fn query_number(call: &Call, name: &str) -> Option<usize> {
    Some(call.query.get(name)?.parse().unwrap())
}
