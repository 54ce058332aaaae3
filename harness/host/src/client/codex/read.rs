//! One process's app-server frames to facts.

use std::collections::BTreeMap;

use serde_json::Value;

use super::planner::APPROVAL_POLICY;
use super::{Codex, TRUST_HONOURED, plugin_id};
use crate::brief::Brief;
use crate::client::Client;
use crate::client::facts::{
    Announced, CallEnd, Controls, Course, Life, Listing, Loaded, Named, Outcome, Reading,
    TurnFacts, identify, unknown_frame,
};
use crate::json::Lenient;
use crate::plan::{Op, Turn, TurnKind};
use crate::rules::{self, Findings};
use crate::scenario::Action;
use crate::subject::Kind;
use crate::text::excerpt;

/// Notifications that carry no claim, by the start of their method.
#[rustfmt::skip]
const INERT: [&str; 13] = [
    "warning", "configWarning", "deprecationNotice", "remoteControl/status/", "thread/started", "thread/status/",
    "thread/settings/", "thread/readState/", "thread/name/", "thread/closed", "serverRequest/resolved",
    "mcpServer/", "skills/changed",
];
/// Those that come only when a model is at work.
const SIGNS: [&str; 6] = [
    "item/",
    "error",
    "account/rateLimits/",
    "thread/tokenUsage/",
    "turn/diff/",
    "thread/compacted",
];

pub fn read(brief: &Brief<'_>, course: &Course<'_>, findings: &mut Findings) -> Reading {
    // Codex's tools go by other names in hooks.
    let mut reading = Reading::default();
    let write = crate::scenario::file::Write {
        path: String::new(),
        text: String::new(),
    };
    let calls = [
        Action::Bash(String::new()),
        Action::Write(write),
        Action::Subagent(String::new()),
    ];
    reading
        .tools
        .extend(calls.iter().flat_map(|call| Codex.tool_names(call)));
    for life in &course.lives {
        Reader {
            brief,
            course,
            life,
            reading: &mut reading,
            findings,
            seen: Seen::default(),
        }
        .read();
    }
    reading
}

struct Reader<'a, 'b> {
    brief: &'a Brief<'a>,
    course: &'a Course<'a>,
    life: &'a Life,
    reading: &'b mut Reading,
    findings: &'b mut Findings,
    seen: Seen<'a>,
}

#[derive(Default)]
struct Seen<'a> {
    thread: &'a str,
    threads: Vec<String>,
    controls: Controls,
    /// The row and hooks of the newest listing.
    listing: (usize, &'a [Value]),
    turn: Option<OpenTurn<'a>>,
    /// A run's id names its handler and repeats, so starts queue by thread, turn and id.
    running: BTreeMap<[&'a str; 3], Vec<usize>>,
}

struct OpenTurn<'a> {
    plan: &'a Turn,
    facts: TurnFacts,
    id: Option<&'a str>,
    order: Vec<&'a str>,
}

fn event_name(camel: &str) -> String {
    let mut letters = camel.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(letters)
        .collect()
}

impl<'a> Reader<'a, '_> {
    fn read(mut self) {
        for &row in &self.life.rows {
            if self.seen.turn.as_ref().is_some_and(|turn| {
                self.course.phase_of[turn.facts.sent] != self.course.phase_of[row]
            }) {
                self.close_turn();
            }
            let frame = self.course.rows[row].json();
            if self.course.rows[row].entry.is_from_client() {
                self.frame(row, frame);
                continue;
            }
            if self.course.rows[row]
                .entry
                .raw()
                .is_some_and(|raw| raw.contains("\"bypass_hook_trust\":"))
            {
                self.findings
                    .reject(&TRUST_HONOURED, "a request bypasses hook trust")
                    .at([row]);
            }
            let op = self.course.ops.get(&row);
            if op.is_some() && !frame["id"].is_null() {
                self.seen.controls.send(&frame["id"], row, self.findings);
            }
            if let Some(Op::Turn(plan)) = op {
                let facts = TurnFacts {
                    sent: row,
                    loaded: Some((self.seen.listing.0, self.loaded())),
                    ..TurnFacts::default()
                };
                self.seen.turn = Some(OpenTurn {
                    plan,
                    facts,
                    id: None,
                    order: Vec::new(),
                });
            }
        }
        self.close_turn();
        self.seen.controls.finish(self.findings);
        for index in self.seen.running.values().flatten() {
            self.findings
                .reject(&rules::HOOKS_PAIRED, "a hook has no completion")
                .at([self.reading.announced[*index].started]);
        }
        self.reading.sessions.push(self.seen.threads);
    }

    fn frame(&mut self, row: usize, frame: &'a Value) {
        let params = &frame["params"];
        for policy in [
            &frame["result"]["approvalPolicy"],
            &params["threadSettings"]["approvalPolicy"],
        ] {
            let mode = if policy == APPROVAL_POLICY {
                "default".into()
            } else {
                format!("approvalPolicy {policy}")
            };
            self.reading
                .modes
                .extend((!policy.is_null()).then_some((row, mode)));
        }
        let Some(method) = frame["method"].as_str() else {
            return match frame.get("id") {
                Some(id) => self.reply(row, id, frame),
                None => unknown_frame(row, "a result with no id", frame, self.findings),
            };
        };
        self.check_thread(row, method, params);
        match method {
            "hook/started" => self.hook_started(row, params),
            "hook/completed" => self.hook_completed(row, params),
            "turn/started" | "turn/completed" if params["threadId"] == self.seen.thread => {
                self.turn_frame(row, method, params)
            }
            "turn/started" | "turn/completed" => self
                .reading
                .model_signs
                .push((row, "a subagent's turn".into())),
            _ if SIGNS.iter().any(|sign| method.starts_with(sign)) => {
                self.reading
                    .model_signs
                    .push((row, format!("a `{}` frame", excerpt(method))));
                self.item(row, method, params);
            }
            _ if INERT.iter().any(|inert| method.starts_with(inert)) => {}
            _ => unknown_frame(row, method, frame, self.findings),
        }
    }

    /// A thread that the harness did not start is a subagent's, if the step spawns one.
    fn check_thread(&mut self, row: usize, method: &str, params: &Value) {
        let bears_a_claim = method.starts_with("hook/") || method.starts_with("turn/");
        let thread = params["threadId"].text();
        if (thread.is_empty() && !bears_a_claim)
            || self.seen.threads.iter().any(|known| known == thread)
        {
            return;
        }
        let spawns = |turn: &OpenTurn<'_>| {
            turn.plan
                .calls
                .iter()
                .any(|call| call.name == "spawn_agent")
        };
        if !thread.is_empty() && self.seen.turn.as_ref().is_some_and(spawns) {
            self.seen.threads.push(thread.into());
        } else if bears_a_claim {
            self.findings
                .reject(
                    &rules::ONE_SESSION,
                    format!("a `{}` frame is from another thread", excerpt(method)),
                )
                .at([row]);
        }
    }

    fn reply(&mut self, row: usize, id: &Value, frame: &'a Value) {
        let Some(request) = self
            .seen
            .controls
            .reply(id, row, self.course, self.findings)
        else {
            return;
        };
        let (request, result) = (self.course.rows[request].json(), &frame["result"]);
        let (method, version) = (request["method"].text(), &*self.brief.inputs.pin.version);
        if result.is_null() || (method == "config/batchWrite" && result["status"] != "ok") {
            let rule = match method {
                "config/batchWrite" => &rules::RELOAD_SUCCEEDED,
                "plugin/install" => &rules::PLUGIN_LOADED,
                _ => &rules::CONTROLS_ANSWERED,
            };
            self.findings
                .fail(rule, format!("the client refused `{method}`"))
                .at([row])
                .showing(frame["error"]["message"].text());
            return;
        }
        match method {
            "initialize" => {
                let said = result["userAgent"].text().split(['/', ' ']).nth(1);
                identify("version", &said.into(), version, true, row, self.findings);
            }
            "server/diagnostics" => identify(
                "PID",
                &result["process"]["id"],
                self.life.pid,
                true,
                row,
                self.findings,
            ),
            "thread/start" => {
                identify(
                    "version",
                    &result["thread"]["cliVersion"],
                    version,
                    true,
                    row,
                    self.findings,
                );
                self.seen.thread = result["thread"]["id"].text();
                self.seen.threads.push(self.seen.thread.into());
                self.reading.modes.extend(
                    result["approvalPolicy"]
                        .is_null()
                        .then(|| (row, String::new())),
                );
            }
            "hooks/list" => self.listing(row, &result["data"][0]),
            "turn/start" => self.name_turn(row, result["turn"]["id"].text()),
            _ => {}
        }
    }

    fn is_ours(&self, hook: &Value) -> bool {
        match self.brief.inputs.subject {
            Kind::Plugin => hook["pluginId"] == *plugin_id(&self.brief.plugins[0]),
            Kind::Project => hook["source"] == "project",
        }
    }

    fn listing(&mut self, row: usize, data: &'a Value) {
        self.seen.listing = (row, data["hooks"].items());
        let ours = self.seen.listing.1.iter().filter(|hook| self.is_ours(hook));
        let hooks = ours
            .map(|hook| {
                (
                    event_name(hook["eventName"].text()),
                    hook["command"].text().into(),
                )
            })
            .collect();
        self.reading.listings.push(Listing { row, hooks });
        let failures = data["warnings"]
            .items()
            .iter()
            .map(Value::text)
            .filter(|warning| warning.starts_with("failed to"));
        let errors = data["errors"]
            .items()
            .iter()
            .map(|error| error["message"].text())
            .chain(failures);
        self.reading
            .load_errors
            .extend(errors.map(|error| (row, error.to_owned())));
        let fits = |hook: &Value| match self.is_ours(hook) {
            true => self.is_declared(hook),
            false => hook["command"] == *crate::emitter::command(crate::emitter::BLOCKER),
        };
        if self.brief.synthetic && !self.seen.listing.1.iter().all(fits) {
            self.findings
                .reject(
                    &rules::LOADED_STATE_FITS,
                    "the client lists a hook that it was not given",
                )
                .at([row]);
        }
    }

    /// Whether the build of the version that a listed hook comes from declares that hook.
    fn is_declared(&self, hook: &Value) -> bool {
        let (version, event) = (self.version_of(hook), event_name(hook["eventName"].text()));
        self.brief.hooks().any(|(build, declared)| {
            self.brief
                .declared_version(&self.brief.inputs.builds[build])
                == version
                && declared.event == event
                && hook["command"] == *declared.command
        })
    }

    /// The cache folder in a hook's path is named after the declared version.
    fn version_of(&self, hook: &Value) -> Option<String> {
        let folder = format!("/{}/{}/", crate::brief::MARKET_NAME, self.brief.plugins[0]);
        Some(
            hook["sourcePath"]
                .text()
                .split_once(&folder)?
                .1
                .split('/')
                .next()?
                .to_owned(),
        )
    }

    fn loaded(&self) -> Loaded {
        let active = |hook: &&Value| {
            self.is_ours(hook) && hook["enabled"] == true && hook["trustStatus"] != "untrusted"
        };
        let found = self.seen.listing.1.iter().find(active);
        found.map_or(Loaded::Absent, |hook| Loaded::Present {
            version: self.version_of(hook),
        })
    }

    fn listed(&self, run: &Value) -> Option<&'a Value> {
        let same = |hook: &&Value| {
            ["sourcePath", "displayOrder", "eventName", "source"]
                .iter()
                .all(|key| hook[key] == run[key])
        };
        self.seen.listing.1.iter().find(same)
    }

    fn key(params: &'a Value) -> [&'a str; 3] {
        [
            params["threadId"].text(),
            params["turnId"].text(),
            params["run"]["id"].text(),
        ]
    }

    fn hook_started(&mut self, row: usize, params: &'a Value) {
        let run = &params["run"];
        if params["threadId"] == self.seen.thread && run["eventName"] != "sessionEnd" {
            self.name_turn(row, params["turnId"].text());
        }
        let named = self.listed(run).map(|hook| Named {
            command: hook["command"].text().into(),
            plugin: hook["pluginId"]
                .text()
                .rsplit_once('@')
                .map(|(plugin, _)| plugin.into()),
        });
        if named.is_none() {
            self.findings
                .reject(
                    &rules::LOADED_STATE_FITS,
                    "a hook started that the client did not list",
                )
                .at([row]);
        }
        self.seen
            .running
            .entry(Self::key(params))
            .or_default()
            .push(self.reading.announced.len());
        self.reading.announced.push(Announced {
            event: event_name(run["eventName"].text()),
            started: row,
            named,
            ..Announced::default()
        });
    }

    fn hook_completed(&mut self, row: usize, params: &'a Value) {
        let (run, rows, phase_of) = (&params["run"], self.course.rows, &self.course.phase_of);
        let trusted = self
            .listed(run)
            .is_some_and(|hook| hook["trustStatus"] == "trusted" && hook["enabled"] == true);
        let index = self
            .seen
            .running
            .get_mut(&Self::key(params))
            .filter(|queue| !queue.is_empty())
            .map(|queue| queue.remove(0));
        let fits = |hook: &&mut Announced| {
            let start = &rows[hook.started].json()["params"]["run"];
            phase_of[hook.started] == phase_of[row]
                && ["sourcePath", "displayOrder", "eventName", "source"]
                    .iter()
                    .all(|key| start[key] == run[key])
        };
        let Some(hook) = index
            .map(|index| &mut self.reading.announced[index])
            .filter(fits)
        else {
            self.findings
                .reject(
                    &rules::HOOKS_PAIRED,
                    "a hook's completion fits no start in its step",
                )
                .at([row]);
            return;
        };
        hook.said = run["entries"]
            .items()
            .iter()
            .map(|entry| entry["text"].text())
            .collect::<Vec<_>>()
            .join("\n");
        (hook.answered, hook.duration_ms) = (Some(row), run["durationMs"].as_u64());
        hook.outcome = match run["status"].text() {
            "completed" => Outcome::Success,
            "blocked" | "stopped" => Outcome::Stopped,
            "failed" if hook.said.contains("hook approval required") => Outcome::Refused,
            "failed" if hook.said.contains("timed out") => Outcome::Cancelled,
            "failed" => Outcome::Error,
            _ => {
                self.findings
                    .reject(
                        &rules::HOOKS_PAIRED,
                        "a hook's completion has an unknown status",
                    )
                    .at([row]);
                Outcome::Error
            }
        };
        if !trusted && hook.outcome != Outcome::Refused {
            self.findings
                .reject(
                    &TRUST_HONOURED,
                    "a hook ran while the client listed it as not trusted",
                )
                .at([self.seen.listing.0, row]);
        }
        // A call that a hook blocks leaves no item; the run's id ends in the call's.
        if matches!(hook.event.as_str(), "PreToolUse" | "PermissionRequest")
            && run["status"] == "blocked"
        {
            self.refuse(row, run["id"].text().rsplit(':').next().unwrap_or_default());
        }
    }

    /// A patch in a shell command is a call of its own, and only a hook's input names the call around it.
    fn refuse(&mut self, row: usize, id: &str) {
        let mut inputs = self.course.rows[self.course.rows_of(self.course.phase_of[row])]
            .iter()
            .map(|row| row.json());
        let outer = inputs
            .find(|input| input["tool_use_id"] == id)
            .and_then(|input| input["parent_tool_use_id"].as_str());
        let id = outer.unwrap_or(id);
        if let Some(turn) = self
            .seen
            .turn
            .as_mut()
            .filter(|turn| turn.plan.calls.iter().any(|call| call.id == id))
        {
            let call = turn.facts.calls.entry(id.into()).or_default();
            call.rows.push(row);
            call.end = CallEnd::Refused;
        }
    }

    fn name_turn(&mut self, row: usize, id: &'a str) {
        if self
            .seen
            .turn
            .as_mut()
            .is_none_or(|turn| *turn.id.get_or_insert(id) != id)
        {
            self.findings
                .reject(&rules::TURNS_COMPLETE, "a frame belongs to no open turn")
                .at([row]);
        }
    }

    fn turn_frame(&mut self, row: usize, method: &'a str, params: &'a Value) {
        self.name_turn(row, params["turn"]["id"].text());
        let Some(turn) = &mut self.seen.turn else {
            return;
        };
        turn.order.push(method);
        if method == "turn/completed" {
            turn.facts.ended = Some(row);
            if params["turn"]["status"] != "completed" || !params["turn"]["error"].is_null() {
                self.reading
                    .model_signs
                    .push((row, "the turn did not complete".into()));
            }
            if !params["turn"]["items"].items().is_empty() {
                self.reading
                    .model_signs
                    .push((row, "the turn ends with items".into()));
            }
        }
    }

    fn item(&mut self, row: usize, method: &str, params: &Value) {
        let is_main = method == "item/completed" && params["threadId"] == self.seen.thread;
        let (Some(turn), item) = (self.seen.turn.as_mut().filter(|_| is_main), &params["item"])
        else {
            return;
        };
        match item["type"].text() {
            "agentMessage" if turn.plan.kind != TurnKind::Compact => turn.facts.dones += 1,
            "contextCompaction" => turn.facts.compacted = true,
            _ if turn.plan.calls.iter().any(|call| item["id"] == *call.id) => {
                let call = turn
                    .facts
                    .calls
                    .entry(item["id"].text().into())
                    .or_default();
                call.rows.push(row);
                call.result = item["aggregatedOutput"].text().into();
                call.end = match item["status"].text() {
                    "declined" => CallEnd::Refused,
                    "failed" if item["exitCode"].is_null() && item["result"].is_null() => call.end,
                    _ => CallEnd::Ran,
                };
            }
            _ => {}
        }
    }

    fn close_turn(&mut self) {
        let Some(mut turn) = self.seen.turn.take() else {
            return;
        };
        if turn.order != ["turn/started", "turn/completed"] {
            let message = format!(
                "a turn's frames are [{}], not one start and one end",
                turn.order.join(", ")
            );
            self.findings
                .reject(&rules::TURNS_COMPLETE, message)
                .at([turn.facts.sent]);
        }
        turn.facts.hides_dropped_calls = true;
        self.reading
            .turns
            .insert(self.course.phase_of[turn.facts.sent], turn.facts);
    }
}
