//! Text to [`Scenario`]: everything that can be refused without looking at a plugin or a client.

use std::collections::BTreeSet;
use std::time::Duration;

use super::file::{self, Happening};
use super::{Act, Action, Expect, Scenario, ScenarioError, Spans, Step, Variation, Via};
use crate::util::text::suggestion;

pub const MAX_BYTES: usize = 4 << 20;
const MAX_STEPS: usize = 5000;
/// What `observed` can be besides a build's name.
pub const OUTCOMES: [&str; 5] = ["absent", "refused", "crashed", "mixed", "unattributed"];
const ACTIONS: &str = "prompt, probe, bash, write, read, tool, subagent, skill, update or do";

type Checked<T = ()> = Result<T, ScenarioError>;

pub fn parse(text: &str) -> Checked<Scenario> {
    if text.len() > MAX_BYTES {
        return Err(ScenarioError {
            span: 0..0,
            cause: "the scenario is over 4 MiB".into(),
            remedy: "split it".into(),
        });
    }
    let file: file::File = toml::from_str(text).map_err(|error| syntax_fault(&error))?;
    Checker { text }.scenario(file)
}

/// serde names the unknown word and then the known ones, each between backticks.
fn syntax_fault(error: &toml::de::Error) -> ScenarioError {
    let (message, span) = (error.message(), error.span().unwrap_or(0..0));
    let words: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let kind = [("unknown field", "key"), ("unknown variant", "value")]
        .into_iter()
        .find(|k| message.starts_with(k.0));
    match (kind, words.split_first()) {
        (Some((_, kind)), Some((word, known))) => ScenarioError {
            span,
            cause: format!("unknown {kind} `{word}`"),
            remedy: suggestion(word, known),
        },
        _ => ScenarioError {
            span,
            cause: message.into(),
            remedy: "correct the TOML here; docs/scenarios.md lists the keys".into(),
        },
    }
}

pub fn is_program_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphanumeric())
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.+".contains(c))
}

struct Checker<'a> {
    text: &'a str,
}

impl Checker<'_> {
    fn require(
        &self,
        holds: bool,
        path: &[&str],
        cause: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Checked {
        if holds {
            Ok(())
        } else {
            Err(self.fault(path, cause, remedy))
        }
    }

    fn fault(
        &self,
        path: &[&str],
        cause: impl Into<String>,
        remedy: impl Into<String>,
    ) -> ScenarioError {
        ScenarioError {
            span: Spans::new(self.text).of(path),
            cause: cause.into(),
            remedy: remedy.into(),
        }
    }

    fn scenario(&self, mut file: file::File) -> Checked<Scenario> {
        let builds = self.builds(&file)?;
        self.surroundings(&file)?;
        let mut variations = Vec::new();
        for word in file.vary.iter() {
            let remedy = || suggestion(word, &["spaces", "cd", "without:TOOL"]);
            let variation = Variation::parse(word).ok_or_else(|| {
                self.fault(&["vary"], format!("unknown variation `{word}`"), remedy())
            })?;
            if !variations.contains(&variation) {
                variations.push(variation);
            }
        }
        let hook_limit = self
            .duration(file.timeout.as_deref(), &["timeout"])?
            .unwrap_or(Duration::from_secs(60));
        self.require(
            !file.step.is_empty(),
            &[],
            "the scenario has no step",
            "add a [[step]]",
        )?;
        self.require(
            file.step.len() <= MAX_STEPS,
            &[],
            format!("the scenario has over {MAX_STEPS} steps"),
            "split it",
        )?;
        let names: Vec<&str> = builds.iter().map(|(name, _)| name.as_str()).collect();
        let written = std::mem::take(&mut file.step).into_iter().enumerate();
        let steps = written
            .map(|(index, step)| self.step(index, step, &names))
            .collect::<Checked<Vec<_>>>()?;
        Ok(Scenario {
            builds,
            variations,
            hook_limit,
            steps,
            file,
        })
    }

    fn builds(&self, file: &file::File) -> Checked<Vec<(String, Option<String>)>> {
        if file.builds.is_empty() {
            return Ok(vec![("plugin".into(), file.plugin.clone())]);
        }
        self.require(
            file.plugin.is_none(),
            &["plugin"],
            "both `plugin` and `builds` are given",
            "keep one of them",
        )?;
        for name in file.builds.keys() {
            let free = !OUTCOMES.contains(&name.as_str()) && name != "blocker" && !name.is_empty();
            self.require(
                free,
                &["builds", name],
                format!("a build cannot be named `{name}`"),
                "choose another name",
            )?;
        }
        let spans = Spans::new(self.text);
        let mut builds: Vec<_> = file
            .builds
            .iter()
            .map(|(name, from)| (name.clone(), Some(from.clone())))
            .collect();
        builds.sort_by_cached_key(|(name, _)| spans.of(&["builds", name]).start);
        Ok(builds)
    }

    fn surroundings(&self, file: &file::File) -> Checked {
        for path in file.files.keys() {
            self.inside_workspace(path, &["files", path])?;
        }
        for (key, name) in file
            .tools
            .iter()
            .map(|n| ("tools", n))
            .chain(file.dependencies.keys().map(|n| ("dependencies", n)))
        {
            self.require(
                is_program_name(name),
                &[key],
                format!("`{name}` is not a plain name"),
                "give a name, not a path",
            )?;
        }
        for (name, value) in &file.env {
            let valid = !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0');
            self.require(
                valid,
                &["env", name],
                format!("`{name}` cannot be a variable"),
                "remove the `=` or NUL",
            )?;
        }
        Ok(())
    }

    fn inside_workspace(&self, path: &str, at: &[&str]) -> Checked {
        let inside =
            !path.is_empty() && !path.starts_with('/') && !path.split('/').any(|part| part == "..");
        let remedy = "give a path relative to the workspace, without `..`";
        self.require(
            inside && !path.contains('\0'),
            at,
            format!("`{path}` is not a path in the workspace"),
            remedy,
        )
    }

    fn duration(&self, text: Option<&str>, at: &[&str]) -> Checked<Option<Duration>> {
        let Some(text) = text else { return Ok(None) };
        let span = text.parse::<jiff::Span>().ok();
        let exact = span.and_then(|span| {
            span.to_duration(jiff::SpanRelativeTo::days_are_24_hours())
                .ok()
        });
        let plausible = |duration: &Duration| (1..=3650 * 86_400).contains(&duration.as_secs());
        let duration = exact
            .and_then(|exact| Duration::try_from(exact).ok())
            .filter(plausible);
        let remedy = "write it like `90s`, `45m`, `2h` or `1d`";
        duration.map(Some).ok_or_else(|| {
            self.fault(
                at,
                format!("`{text}` is not a duration of a second or more"),
                remedy,
            )
        })
    }

    fn step(&self, index: usize, written: file::Step, builds: &[&str]) -> Checked<Step> {
        let number = index.to_string();
        let at = |key: &'static str| ["step", number.as_str(), key];
        let action = self.action(&written, &number)?;
        if let Action::Update(build) = &action {
            let known = builds.contains(&build.as_str());
            self.require(
                known,
                &at("update"),
                format!("no build is named `{build}`"),
                suggestion(build, builds),
            )?;
        }
        let via_fits = matches!(
            (written.via, &action),
            (None, _)
                | (Some(Via::Flag), Action::Do(Act::Disable | Act::Enable))
                | (Some(Via::Source), Action::Update(_))
        );
        let prompts = action.prompts_the_model();
        let fires_hooks = prompts || matches!(action, Action::Probe(_) | Action::Do(_));
        for (key, fits, needs) in [
            (
                "via",
                via_fits,
                "`flag` goes with disable and enable, and `source` with update",
            ),
            (
                "agent",
                written.agent.is_none() || written.subagent.is_some(),
                "it goes with `subagent`",
            ),
            (
                "away",
                written.away.is_none() || prompts,
                "it goes with a prompt or a tool call",
            ),
            (
                "hold",
                !written.hold || action.calls_a_tool(),
                "it goes with a tool call",
            ),
            (
                "judge",
                written.judge.is_none() || prompts,
                "it goes with a prompt or a tool call",
            ),
            (
                "http_reply",
                written.http_reply.is_none() || fires_hooks,
                "it goes with a step that fires hooks",
            ),
            (
                "name",
                written.name.is_none() || written.probe.is_none(),
                "a probe has a name already",
            ),
        ] {
            self.require(
                fits,
                &at(key),
                format!("`{key}` does not fit this step"),
                needs,
            )?;
        }
        for (place, expect) in written.expect.iter().enumerate() {
            self.expectation(
                expect,
                &action,
                builds,
                ["step", &number, "expect", &place.to_string()],
            )?;
        }
        Ok(Step {
            index,
            action,
            away: self.duration(written.away.as_deref(), &at("away"))?,
            written,
        })
    }

    fn action(&self, step: &file::Step, number: &str) -> Checked<Action> {
        let mut given: Vec<(&str, Action)> = [
            ("probe", step.probe.clone().map(Action::Probe)),
            ("bash", step.bash.clone().map(Action::Bash)),
            ("write", step.write.clone().map(Action::Write)),
            ("read", step.read.clone().map(Action::Read)),
            ("tool", step.tool.clone().map(Action::Tool)),
            ("subagent", step.subagent.clone().map(Action::Subagent)),
            ("skill", step.skill.clone().map(Action::Skill)),
            ("update", step.update.clone().map(Action::Update)),
            ("do", step.act.map(Action::Do)),
        ]
        .into_iter()
        .filter_map(|(key, action)| Some((key, action?)))
        .collect();
        if !given
            .first()
            .is_some_and(|(_, action)| action.calls_a_tool())
        {
            given.extend(
                step.prompt
                    .clone()
                    .map(|text| ("prompt", Action::Prompt(text))),
            );
        }
        let texts = [
            ("prompt", &step.prompt),
            ("probe", &step.probe),
            ("bash", &step.bash),
            ("read", &step.read),
        ];
        for (key, text) in texts
            .into_iter()
            .chain([("subagent", &step.subagent), ("skill", &step.skill)])
        {
            let filled = text.as_ref().is_none_or(|text| !text.trim().is_empty());
            self.require(
                filled,
                &["step", number, key],
                format!("`{key}` is empty"),
                "give it a text",
            )?;
        }
        match given.as_slice() {
            [(_, action)] => Ok(action.clone()),
            [] => Err(self.fault(
                &["step", number],
                "this step does nothing",
                format!("give it one of {ACTIONS}"),
            )),
            [(first, _), (second, _), ..] => Err(self.fault(
                &["step", number, second],
                format!("this step has both `{first}` and `{second}`"),
                "give each its own [[step]]",
            )),
        }
    }

    fn expectation(
        &self,
        expect: &Expect,
        action: &Action,
        builds: &[&str],
        base: [&str; 4],
    ) -> Checked {
        let at = |key: &'static str| [base[0], base[1], base[2], base[3], key];
        let stated = *expect
            != Expect {
                client: expect.client.clone(),
                ..Expect::default()
            };
        self.require(
            stated,
            &base,
            "this `expect` is empty",
            "say what must hold, or remove it",
        )?;

        let (calls, prompts) = (action.calls_a_tool(), action.prompts_the_model());
        let compacts = *action == Action::Do(Act::Compact);
        let needs_call = "it needs a step that calls a tool; for a prompt, use `blocked`";
        let needs_model = "it needs a step that can reach the model: a prompt or a tool call";
        for (key, given, fits, needs) in [
            ("denied", expect.denied.is_some(), calls, needs_call),
            ("allowed", expect.allowed.is_some(), calls, needs_call),
            ("asked", expect.asked.is_some(), calls, needs_call),
            ("rewritten", expect.rewritten.is_some(), calls, needs_call),
            ("blocked", expect.blocked.is_some(), prompts, needs_model),
            (
                "continued",
                expect.continued.is_some(),
                prompts,
                needs_model,
            ),
            (
                "compacted",
                expect.compacted.is_some(),
                compacts,
                "it needs `do = \"compact\"`",
            ),
            (
                "model_sees",
                expect.model_sees.is_some(),
                prompts || compacts,
                needs_model,
            ),
            (
                "model_never_sees",
                expect.model_never_sees.is_some(),
                prompts || compacts,
                needs_model,
            ),
            (
                "subagent_sees",
                expect.subagent_sees.is_some(),
                calls,
                "it needs a `subagent` step",
            ),
        ] {
            self.require(
                !given || fits,
                &at(key),
                format!("`{key}` cannot be judged on this step"),
                needs,
            )?;
        }
        let vague = |key| format!("`{key} = false` does not say what must happen");
        self.require(
            expect.allowed != Some(false),
            &at("allowed"),
            vague("allowed"),
            "use `denied` or `asked`",
        )?;
        self.require(
            expect.denied != Some(Happening::Happened(false)),
            &at("denied"),
            vague("denied"),
            "use `allowed = true`",
        )?;
        let both = expect.denied.is_some() && expect.allowed.is_some();
        self.require(
            !both,
            &at("allowed"),
            "a call cannot be both denied and allowed",
            "keep one of them",
        )?;

        fn texts(said: &Option<Happening>) -> Option<&[String]> {
            said.as_ref()
                .filter(|said| matches!(said, Happening::With(_)))
                .map(Happening::texts)
        }
        let contents = expect
            .file_contains
            .iter()
            .flat_map(|files| files.values())
            .map(|t| ("file_contains", Some(&**t)));
        let lists = [
            ("denied", texts(&expect.denied)),
            ("rewritten", texts(&expect.rewritten)),
            ("blocked", texts(&expect.blocked)),
            ("continued", texts(&expect.continued)),
            ("ran", expect.ran.as_deref()),
            ("not_ran", expect.not_ran.as_deref()),
            ("model_sees", expect.model_sees.as_deref()),
            ("model_never_sees", expect.model_never_sees.as_deref()),
            ("subagent_sees", expect.subagent_sees.as_deref()),
            ("file", expect.file.as_deref()),
            ("no_file", expect.no_file.as_deref()),
            (
                "file_contains",
                expect
                    .file_contains
                    .as_ref()
                    .filter(|files| files.is_empty())
                    .map(|_| &[][..]),
            ),
            ("build", expect.build.as_deref()),
        ];
        for (key, list) in lists.into_iter().chain(contents) {
            let filled = list.is_none_or(|list| {
                !list.is_empty() && list.iter().all(|text| !text.trim().is_empty())
            });
            self.require(
                filled,
                &at(key),
                format!("`{key}` is empty, so it would prove nothing"),
                "give it a text",
            )?;
        }
        for path in expect.paths() {
            self.inside_workspace(path, &base)?;
        }
        let known: BTreeSet<&str> = builds.iter().chain(&OUTCOMES[..4]).copied().collect();
        match expect
            .build
            .iter()
            .flat_map(|names| names.iter())
            .find(|name| !known.contains(name.as_str()))
        {
            Some(name) => {
                let remedy = suggestion(name, &Vec::from_iter(known));
                Err(self.fault(&at("build"), format!("no build is named `{name}`"), remedy))
            }
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const GUARD: &str = "plugin = \"p\"\n[[step]]\nbash = \"ls\"\nexpect = { denied = \"no\", no_file = [\"a\"] }\n";

    fn refusal(text: &str) -> (String, String, &str) {
        let fault = parse(text).unwrap_err();
        (fault.cause, fault.remedy, &text[fault.span])
    }

    #[test]
    fn a_misspelt_key_is_underlined_with_a_suggestion() {
        let text = GUARD.replace("denied", "denyed");
        assert_eq!(
            refusal(&text),
            (
                "unknown key `denyed`".into(),
                "did you mean `denied`?".into(),
                "denyed"
            )
        );
        assert_eq!(
            refusal("[[step]]\ndo = \"relaod\"").1,
            "did you mean `reload`?"
        );
    }

    #[test]
    fn builds_keep_the_order_in_which_they_are_written() {
        let scenario =
            parse("builds = { old = \"a\", new = \"b\" }\n[[step]]\nupdate = \"new\"").unwrap();
        assert_eq!(scenario.builds[0].0, "old");
    }

    #[test]
    fn what_could_never_fail_or_never_hold_is_refused() {
        for (step, underlined) in [
            (
                "prompt = \"x\"\nexpect = { model_sees = \"\" }",
                "model_sees = \"\"",
            ),
            ("prompt = \"x\"\nexpect = { not_ran = [] }", "not_ran = []"),
            (
                "prompt = \"x\"\nexpect = { denied = true }",
                "denied = true",
            ),
            (
                "probe = \"x\"\nexpect = { model_never_sees = \"y\" }",
                "model_never_sees = \"y\"",
            ),
            (
                "probe = \"x\"\nexpect = [{ build = \"absent\" }, { build = \"v9\" }]",
                "build = \"v9\"",
            ),
            (
                "bash = \"x\"\nexpect = { file = \"../y\" }",
                "expect = { file = \"../y\" }",
            ),
            ("bash = \"x\"\nread = \"y\"", "read = \"y\""),
            ("bash = \"x\"\naway = \"soon\"", "away = \"soon\""),
        ] {
            assert_eq!(refusal(&format!("[[step]]\n{step}")).2, underlined);
        }
        assert!(
            refusal("builds = { absent = \".\" }\n[[step]]\nprobe = \"x\"")
                .0
                .contains("cannot be named")
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn an_edited_scenario_parses_or_is_refused_at_a_place_in_it(at in 0..GUARD.len(), cut in 0..4usize, new in "\\PC{0,3}") {
            let text = format!("{}{new}{}", &GUARD[..at], &GUARD[(at + cut).min(GUARD.len())..]);
            if let Err(fault) = parse(&text) {
                prop_assert!(fault.span.end <= text.len() && !fault.remedy.is_empty());
            }
        }
    }
}
