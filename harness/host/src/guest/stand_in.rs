//! The scripted model, the stand-in for an `http` hook's server, and the tripwire for everything else.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::net::TcpStream;
use std::path::Path;

use serde_json::value::RawValue;

use super::http::{self, Request};
use super::{Journal, transcript};
use crate::brief::Brief;
use crate::client::{Say, Wire};
use crate::journal::{Class, Entry, ModelRequest, Reply, part_id};
use crate::plan::{Call, Turn, TurnKind};
use crate::scenario::Step;
use crate::scenario::file::Judge;
use crate::subject::declared::Form;

/// How often one conversation may be told to go on in one turn. Claude Code gives up just before this; Codex never does.
const MAX_ENDINGS: usize = 10;
/// Every class together, against a hook that loops some other way.
const MAX_REQUESTS: usize = 200;
const REFUSAL: &str = r#"{"type":"error","error":{"type":"invalid_request_error","message":"refused by tenterhook"}}"#;

pub struct StandIn<'a> {
    brief: &'a Brief<'a>,
    step: Option<&'a Step>,
    script: Option<Script<'a>>,
    serial: usize,
    parts: HashSet<String>,
    conversations: HashMap<String, Vec<String>>,
}

struct Script<'a> {
    turn: &'a Turn,
    calls: std::slice::Iter<'a, Call>,
    last_call: Option<&'a Call>,
    requests: usize,
    endings: HashMap<String, usize>,
    backdated: bool,
    /// How long the transcript was when the turn began.
    transcript_from: u64,
}

impl<'a> StandIn<'a> {
    pub fn new(brief: &'a Brief<'a>) -> Self {
        Self {
            brief,
            step: None,
            script: None,
            serial: 0,
            parts: HashSet::new(),
            conversations: HashMap::new(),
        }
    }

    pub fn begin_step(&mut self, step: Option<&'a Step>) {
        (self.step, self.script) = (step, None);
    }

    pub fn begin_turn(&mut self, turn: &'a Turn, wire: &dyn Wire) {
        let transcript_from = wire
            .transcript()
            .and_then(|(path, _)| std::fs::metadata(path).ok())
            .map_or(0, |file| file.len());
        let (calls, endings) = (turn.calls.iter(), HashMap::new());
        let script = Script {
            turn,
            calls,
            last_call: None,
            requests: 0,
            endings,
            backdated: false,
            transcript_from,
        };
        self.script = matches!(turn.kind, TurnKind::Model | TurnKind::Compact).then_some(script);
    }

    fn hook_urls(&self) -> impl Iterator<Item = &'a str> {
        self.brief
            .all_hooks()
            .filter(|(_, hook)| hook.form == Form::Http)
            .map(|(_, hook)| hook.command.as_str())
    }

    /// The loopback ports of the `http` hooks, if the scenario answers them. Otherwise the plugin may want the ports.
    pub fn ports(&self) -> HashSet<u16> {
        let port = |url: &str| {
            let (host, port) = url
                .strip_prefix("http://")?
                .split('/')
                .next()?
                .split_once(':')?;
            port.parse()
                .ok()
                .filter(|_| matches!(host, "localhost" | "127.0.0.1"))
        };
        let answers = self
            .brief
            .scenario
            .steps
            .iter()
            .any(|step| step.written.http_reply.is_some());
        self.hook_urls()
            .filter(|_| answers)
            .filter_map(port)
            .collect()
    }

    pub fn answer(
        &mut self,
        request: &Request,
        stream: &TcpStream,
        wire: Option<&dyn Wire>,
        journal: &mut Journal,
    ) -> io::Result<()> {
        let model = self.brief.client.model();
        let route = model.route(&request.target, &request.headers, &request.body);
        let scripted = route
            .clone()
            .and_then(|(class, conversation)| self.choose(class, conversation));
        if let Some((class, conversation, reply)) = scripted {
            let judge = self.judge();
            let call = self.script.as_ref().and_then(|script| script.last_call);
            let say = match (&reply, call) {
                (Reply::CutOff, _) => None,
                (Reply::Call(_), Some(call)) => Some(Say::Call(call)),
                (Reply::Judgement { .. }, _) => Some(Say::Judgement(&judge)),
                _ => Some(if class == Class::Compaction {
                    Say::Summary
                } else {
                    Say::Done
                }),
            };
            let ends = reply == Reply::Done;
            self.record(request, class, conversation, reply, journal)?;
            if let Some(wire) = wire.filter(|_| class == Class::Main) {
                self.settle_transcript(wire, ends, journal)?;
            }
            self.serial += 1;
            match say {
                Some(say) => http::respond(
                    stream,
                    200,
                    "text/event-stream",
                    &model.respond(say, self.serial, &request.body),
                ),
                None => http::respond(stream, 400, "application/json", REFUSAL),
            }
            return Ok(());
        }
        let on_hook_port = stream
            .local_addr()
            .is_ok_and(|address| address.port() != crate::brief::PORT);
        let reply = self.step.and_then(|step| step.written.http_reply.as_ref());
        if on_hook_port || (reply.is_some() && self.hook_urls().any(|url| url == request.target)) {
            let status = reply.and_then(|reply| reply.status).unwrap_or(200);
            journal.add(Entry::Served {
                target: request.target.clone(),
                raw: request.body.clone(),
                status,
            })?;
            http::respond(
                stream,
                status,
                "application/json",
                reply.map_or("{}", |reply| &reply.body),
            );
        } else {
            journal.add(Entry::Tripwire {
                line: request.line(),
                model: route.is_some(),
            })?;
            http::respond(stream, 400, "application/json", REFUSAL);
        }
        Ok(())
    }

    fn judge(&self) -> Judge {
        self.step
            .and_then(|step| step.written.judge.clone())
            .unwrap_or(Judge {
                ok: true,
                reason: String::new(),
            })
    }

    /// The reply, if the step accounts for such a request.
    fn choose(&mut self, class: Class, conversation: String) -> Option<(Class, String, Reply)> {
        let (judge, has_model_hooks) = (
            self.judge(),
            self.brief
                .all_hooks()
                .any(|(_, hook)| hook.form == Form::Model),
        );
        let script = self.script.as_mut()?;
        // An older client labels no request, but a compaction's turn has only the one kind.
        let class = if class == Class::Main && script.turn.kind == TurnKind::Compact {
            Class::Compaction
        } else {
            class
        };
        script.requests += 1;
        let due = |call: &&Call| {
            call.only_if
                .as_ref()
                .is_none_or(|path| Path::new(path).exists())
        };
        let call = (class == Class::Main)
            .then(|| script.calls.find(due))
            .flatten();
        let endings = script.endings.entry(conversation.clone()).or_default();
        let reply = match (class, call) {
            _ if script.requests > MAX_REQUESTS => Reply::CutOff,
            (Class::Hook, _) if has_model_hooks => Reply::Judgement {
                ok: judge.ok,
                reason: judge.reason,
            },
            (Class::Hook, _) => return None,
            (_, Some(call)) => Reply::Call(script.last_call.insert(call).id.clone()),
            _ if *endings >= MAX_ENDINGS => Reply::CutOff,
            _ => {
                *endings += 1;
                Reply::Done
            }
        };
        Some((class, conversation, reply))
    }

    fn record(
        &mut self,
        request: &Request,
        class: Class,
        conversation: String,
        reply: Reply,
        journal: &mut Journal,
    ) -> io::Result<()> {
        let mut body: BTreeMap<String, &RawValue> = serde_json::from_str(&request.body)?;
        let messages = body.remove(self.brief.client.model().messages_field());
        let messages: Vec<&RawValue> = messages.map_or(Ok(Vec::new()), |messages| {
            serde_json::from_str(messages.get())
        })?;
        let mut part = |raw: &RawValue| -> io::Result<String> {
            let id = part_id(raw.get());
            if self.parts.insert(id.clone()) {
                journal.add(Entry::Part {
                    id: id.clone(),
                    raw: raw.get().into(),
                })?;
            }
            Ok(id)
        };
        let fields = body
            .into_iter()
            .map(|(name, raw)| Ok((name, part(raw)?)))
            .collect::<io::Result<_>>()?;
        let ids = messages
            .into_iter()
            .map(part)
            .collect::<io::Result<Vec<String>>>()?;
        let before = self
            .conversations
            .insert(conversation.clone(), ids.clone())
            .unwrap_or_default();
        let shared = ids
            .iter()
            .zip(&before)
            .take_while(|(new, old)| new == old)
            .count();
        let messages = ids[shared..].to_vec();
        journal.add(Entry::ModelRequest(ModelRequest {
            line: request.line(),
            class,
            conversation,
            fields,
            shared,
            messages,
            reply,
        }))
    }

    /// Before the turn's first reply, back-dates its prompt. Before its last, lets a Stop hook find the turn's work.
    fn settle_transcript(
        &mut self,
        wire: &dyn Wire,
        ends: bool,
        journal: &mut Journal,
    ) -> io::Result<()> {
        let (Some(script), Some((path, prompt))) = (&mut self.script, wire.transcript()) else {
            return Ok(());
        };
        if let Some(away) = script
            .turn
            .away
            .filter(|_| !std::mem::replace(&mut script.backdated, true))
        {
            transcript::await_text(&path, script.transcript_from, &prompt, journal)?;
            journal.add(transcript::backdate(&path, away)?)?;
        }
        if ends && self.brief.declares("Stop") && !script.turn.prompt.starts_with('/') {
            let newest = script
                .last_call
                .map_or(prompt, |call| format!("_id\":\"{}\"", call.id));
            transcript::await_text(&path, script.transcript_from, &newest, journal)?;
        }
        Ok(())
    }
}
