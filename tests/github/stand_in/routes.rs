//! Comments, reviews and pull requests.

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

    fn authored(&mut self, item: &Value) -> Value {
        self.last_id += 1;
        let mut item = item.clone();
        (item["id"], item["user"]) = (self.last_id.into(), json!({"login": self.login}));
        item
    }

    pub fn open_pull(&mut self, branch: &str, base: &str) -> usize {
        let side = |name: &str| {
            json!({
                "ref": name,
                "sha": self.tip(name),
                "repo": {"full_name": REPOSITORY},
            })
        };
        let number = self.pulls.len() + 1;
        let head = side(branch);
        let base = side(base);
        self.pulls.push(json!({
            "number": number,
            "state": "open",
            "merged_at": null,
            "head": head,
            "base": base,
        }));
        number
    }

    /// Its head follows the branch. Its base stays where it was, as GitHub's can.
    pub fn pull(&self, number: usize) -> Value {
        let mut pull = self.pulls[number - 1].clone();
        if let Some(tip) = self.tip(pull["head"]["ref"].as_str().unwrap()) {
            pull["head"]["sha"] = tip.into();
        }
        pull
    }

    fn matching_pulls(&self, call: &Call) -> Vec<Value> {
        let matches = |pull: &Value| {
            let owner = pull["head"]["repo"]["full_name"]
                .as_str()
                .unwrap()
                .split('/')
                .next()
                .unwrap();
            let head = json!(format!("{owner}:{}", pull["head"]["ref"].as_str().unwrap()));
            let fields = [
                ("state", &pull["state"]),
                ("base", &pull["base"]["ref"]),
                ("head", &head),
            ];
            fields
                .iter()
                .all(|(name, value)| call.query.get(*name).is_none_or(|wanted| *value == wanted))
        };
        (1..=self.pulls.len())
            .map(|number| self.pull(number))
            .filter(matches)
            .collect()
    }

    fn create_pull(&mut self, body: &Value) -> Reply {
        let head = body["head"].as_str().unwrap();
        if self.tip(head).is_none()
            || self
                .pulls
                .iter()
                .any(|pull| pull["head"]["ref"] == head && pull["state"] == "open")
        {
            return self.refuse(422, "the branch is missing, or has a pull request already");
        }
        let number = self.open_pull(head, body["base"].as_str().unwrap());
        let pull = &mut self.pulls[number - 1];
        (pull["title"], pull["body"]) = (body["title"].clone(), body["body"].clone());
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
        let files = names
            .split_terminator('\0')
            .zip(diff.split("\ndiff --git "))
            .map(|(name, diff)| {
                let ids = diff.split_once("\nindex ").unwrap().1;
                let mut file = json!({"filename": name, "sha": ids[42..82]});
                if !self.no_patches
                    && let Some(at) = diff.find("\n@@")
                {
                    file["patch"] = diff[at + 1..].into();
                }
                file
            });
        files.collect()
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
    let mut ranges = patch
        .unwrap_or_default()
        .lines()
        .filter(|line| line.starts_with("@@"))
        .map(|header| {
            let mut numbers = header
                .split(' ')
                .nth(2)
                .unwrap()
                .split(',')
                .map(|number| number.parse::<u64>().unwrap());
            let start = numbers.next().unwrap();
            start..start + numbers.next().unwrap_or(1)
        });
    comment["side"] == "RIGHT"
        && ranges.any(|range| range.contains(&first) && range.contains(&last))
}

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

fn page(call: &Call, items: &[Value]) -> Reply {
    let number = |name: &str, default| {
        call.query
            .get(name)
            .map_or(default, |text| text.parse::<usize>().unwrap())
    };
    let size = number("per_page", 30).min(100);
    let page = number("page", 1);
    let mut reply = Reply::new(
        200,
        items
            .iter()
            .skip((page - 1) * size)
            .take(size)
            .cloned()
            .collect(),
    );
    if page * size < items.len() {
        reply.headers.push((
            "Link",
            format!("<?per_page={size}&page={}>; rel=\"next\"", page + 1),
        ));
    }
    reply
}
