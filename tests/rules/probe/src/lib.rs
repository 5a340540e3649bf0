//! A rule that does whatever the option `probe.script` says, and calls every patch `safe`.
//!
//! Steps are parted by `;`, and their words by `|`. It acts in the top directory, or in the one that `in|DIR` names.

mod survey;

use regraft_sdk::*;

/// Its name and its interest. `describe` can ask for nothing, so a test overwrites these bytes to choose others.
static IDENTITY: [u8; 20] = *b"probe everything    ";

struct Probe;

export!(Probe);

fn identity() -> (&'static str, &'static str) {
    str::from_utf8(std::hint::black_box(&IDENTITY)).unwrap().trim_end().split_once(' ').unwrap()
}

impl Component for Probe {
    fn describe() -> Description {
        let (name, interest) = identity();
        let files = |glob: &str| Interest::Files(FileInterest { glob: glob.to_owned(), marker: None });
        let interests = match interest {
            "markdown" => vec![files("*.md")],
            "repository" => vec![Interest::Repository(RepositoryInterest {
                globs: vec!["**/*.yaml".to_owned()],
                markers: vec!["marked".to_owned()],
                other_globs: vec!["**/*".to_owned()],
            })],
            _ => vec![Interest::Terraform, files("**/*")],
        };
        let script =
            SettingInfo { key: format!("{name}.script"), summary: "What to do".to_owned(), values: Vec::new() };
        let rules = vec![RuleInfo::new(&format!("{name}/act"), "Does as it is told\n\n::add-mask::page \u{1b}[2J\n")];
        let tables = vec![("words".to_owned(), format!("{name}\u{1b}"))];
        Description { settings: vec![script], tables, ..Description::new(name, interests, rules) }
    }

    fn check(directory: &Directory, outcome: &mut Outcome) {
        let script = setting(&format!("{}.script", identity().0)).unwrap_or_default();
        let steps: Vec<Vec<&str>> = script.split(';').map(|step| step.split('|').collect()).collect();
        let home = steps.iter().find(|step| step[0] == "in").map_or(".", |step| step[1]);
        if directory.path() == home {
            steps.split(|step| step[0] == "next").for_each(|steps| act(directory, steps, outcome));
        }
    }
}

fn act(directory: &Directory, steps: &[Vec<&str>], outcome: &mut Outcome) {
    let number = |text: &str| text.parse().unwrap();
    let place = |path: &str, start, end| Location { path: path.to_owned(), span: Span { start, end } };
    let mut at = place(&directory.files()[0].path, 0, 0);
    let (mut edits, mut message, mut copies) = (Vec::new(), None, 1);
    for step in steps {
        match step[..] {
            ["swap", path, old, new] => {
                let text = directory.text(path).filter(|text| new.is_empty() || !text.contains(new));
                let start = text.and_then(|text| text.find(old)).map(|start| start as u32);
                edits.extend(start.map(|start| Edit::replace(place(path, start, start + old.len() as u32), new)));
            }
            ["splice", path, start, end, text] => {
                edits.push(Edit::replace(place(path, number(start), number(end)), text))
            }
            ["create", path, text] if directory.text(path).is_none() => {
                edits.push(Edit::Create(NewFile { path: path.to_owned(), text: text.to_owned() }))
            }
            ["retype", address, new_type, route] => {
                let route = match route {
                    "moved" => Route::Moved,
                    "import" => Route::Import(None),
                    "undeployed" => Route::Undeployed,
                    id => Route::Import(Some(id.to_owned())),
                };
                let declared = directory.find(&["resource", "data"], None).iter().any(|it| it.address() == address);
                edits.extend(declared.then(|| Edit::retype(address, new_type, route)));
            }
            ["raise", version] => {
                let pins = directory
                    .engines()
                    .into_iter()
                    .filter(|it| !it.versions.lowest.is_some_and(|it| it.to_string() == version));
                edits.extend(pins.filter_map(|it| Some(Edit::raise_engine(it.location?, version))));
            }
            ["at", path, start, end] => at = place(path, number(start), number(end)),
            ["say", text] => message = Some(text.to_owned()),
            ["pad", bytes] => message = Some("x".repeat(number(bytes) as usize)),
            ["copies", count] => copies = number(count),
            ["read", ref paths @ ..] => message = Some(paths.iter().filter_map(|path| directory.text(path)).collect()),
            ["read-module", call] => {
                let module = directory.called(call).unwrap();
                message = Some(module.files().iter().filter_map(|file| module.text(&file.path)).collect());
            }
            ["split", address, new_type, id] => edits.push(Edit::Split(Split {
                resource: address.to_owned(),
                new_type: new_type.to_owned(),
                id: id.to_owned(),
            })),
            ["gap", path, reason] => {
                outcome.not_inspected.push(Gap { path: path.to_owned(), reason: reason.to_owned() })
            }
            ["files"] => message = Some(directory.files().into_iter().map(|it| it.path + " ").collect()),
            ["search", text, times] => {
                message = Some(directory.files_with(&[text.repeat(number(times) as usize)]).join(" "))
            }
            ["locals"] => {
                let arguments = directory.find(&["locals"], None).into_iter().flat_map(|it| it.attributes);
                message = Some(arguments.map(|it| it.source).collect());
            }
            // The source is `start`, and then `piece` so many times.
            ["evaluate", start, piece, times, copies] => {
                let source = start.to_owned() + &piece.repeat(number(times) as usize);
                let top = Address { modules: Vec::new(), resource: None };
                let values = directory.evaluate(&top, &vec![source; number(copies) as usize]);
                message = Some(format!("{:?}", values[0][0].kind));
            }
            ["parse-yaml", piece, times] => {
                message = Some(Yaml::parse(&piece.repeat(number(times) as usize)).err().unwrap_or_default())
            }
            // Sets a value at a path of so many steps, so many times.
            ["edit-yaml", value, depth, times] => {
                let path = vec![YamlStep::Key("a".to_owned()); number(depth) as usize];
                let edits = vec![YamlEdit { path, change: YamlChange::Set(value.to_owned()) }; number(times) as usize];
                message = Some(edit_yaml("b: 1\n", &edits).unwrap_or_else(|cause| cause));
            }
            ["tables"] => message = Some(tables("words").concat()),
            ["survey"] => message = Some(survey::of(directory)),
            ["panic"] => panic!("as told"),
            _ => {}
        }
    }
    if edits.is_empty() && message.is_none() {
        return;
    }
    let message = message.unwrap_or_else(|| "an edit".to_owned());
    let fix =
        if edits.is_empty() { Fix::Manual(message.clone()) } else { Patch::new(edits).safety(Safety::Safe).into() };
    let finding = Finding::new(&format!("{}/act", identity().0), Severity::Warning, at, message, fix);
    outcome.findings.extend(std::iter::repeat_n(finding, copies as usize));
}
