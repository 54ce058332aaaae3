//! The stand-in model. It answers each request as the turn's script says, and journals it.

use std::{fs, io};

use tenterhook_core::client::{ModelApi, Route, RunSpec, Say, Turn, Wire};
use tenterhook_core::format::journal::{Reply, RequestClass};
use tenterhook_core::hook::{HookForm, Role};
use tenterhook_core::scenario::Step;
use tenterhook_core::scenario::file::Judge;

use super::http::{Request, Response};
use super::journal::Journal;
use super::request_log::RequestLog;
use super::script::Script;
use super::transcript;

/// The answer to a hook that asks a model, unless the step gives another.
static APPROVAL: Judge = Judge {
    ok: true,
    reason: String::new(),
};

pub struct StandIn<'a> {
    spec: &'a RunSpec<'a>,
    api: &'static dyn ModelApi,
    log: RequestLog,
    responses: usize,
    judge: &'a Judge,
    /// None while no model request is due.
    script: Option<Script<'a>>,
    /// The transcript's length in bytes when the turn began.
    transcript_start: u64,
    has_backdated: bool,
}

impl<'a> StandIn<'a> {
    pub fn new(spec: &'a RunSpec<'a>, api: &'static dyn ModelApi) -> Self {
        Self {
            spec,
            api,
            log: RequestLog::new(api.messages_field()),
            responses: 0,
            judge: &APPROVAL,
            script: None,
            transcript_start: 0,
            has_backdated: false,
        }
    }

    pub fn begin_step(&mut self, step: Option<&'a Step>) {
        let judge = step.and_then(|step| step.written.judge.as_ref());
        self.judge = judge.unwrap_or(&APPROVAL);
        self.script = None;
    }

    pub fn begin_turn(&mut self, turn: &'a Turn, wire: &dyn Wire) {
        self.script = Script::for_turn(turn);
        self.transcript_start = fs::metadata(wire.transcript().path).map_or(0, |file| file.len());
        self.has_backdated = false;
    }

    /// The id of the last call that it made in this step, or nothing.
    pub fn last_call(&self) -> &'a str {
        let call = self.script.as_ref().and_then(|script| script.last_call);
        call.map_or("", |call| &call.id)
    }

    /// None if the step does not account for such a request.
    pub fn answer(
        &mut self,
        request: &Request,
        route: &Route,
        wire: Option<&dyn Wire>,
        journal: &mut Journal,
    ) -> io::Result<Option<Response>> {
        let Some(script) = &mut self.script else {
            return Ok(None);
        };
        let route = Route {
            class: script.true_class(route.class),
            conversation: route.conversation.clone(),
        };
        let has_model_hooks = self.spec.has_hook_of_form(HookForm::Model);
        let judge = has_model_hooks.then_some(self.judge);
        let Some(reply) = script.reply(route.class, &route.conversation, judge) else {
            return Ok(None);
        };
        let say = match reply {
            Reply::Call(_) => script.last_call.map(Say::Call),
            Reply::Done if route.class == RequestClass::Compaction => Some(Say::Summary),
            Reply::Done => Some(Say::Done(last_words(script.turn, route.class))),
            Reply::Judgement { .. } => Some(Say::Judgement(self.judge)),
            Reply::CutOff => None,
        };

        self.log.add(request, &route, &reply, journal)?;
        if route.class == RequestClass::Main
            && let Some(wire) = wire
        {
            self.prepare_transcript(wire, &reply, journal)?;
        }
        self.responses += 1;
        Ok(Some(match say {
            Some(say) => {
                let body = self.api.respond(say, self.responses, &request.body);
                Response::success(self.api.content_type(), body)
            }
            None => Response::refusal(),
        }))
    }

    /// Before the turn's first reply, back-dates its prompt if the step asks for that. Before its
    /// last, waits until a hook at the turn's end would find the turn's work in the transcript.
    fn prepare_transcript(
        &mut self,
        wire: &dyn Wire,
        reply: &Reply,
        journal: &mut Journal,
    ) -> io::Result<()> {
        let Some(script) = &self.script else {
            return Ok(());
        };
        let file = wire.transcript();
        let start = self.transcript_start;
        if let Some(away) = script.turn.away
            && !self.has_backdated
        {
            self.has_backdated = true;
            transcript::wait_for_text(&file.path, start, &file.prompt_sign, journal)?;
            journal.add(transcript::backdate(&file.path, away)?)?;
        }

        let is_typed_command = script.turn.prompt.starts_with('/');
        if *reply == Reply::Done
            && self.spec.has_hook_with_role(Role::MayContinueTurn)
            && !is_typed_command
        {
            let newest = match script.last_call {
                Some(call) => format!("{}\":\"{}\"", file.call_field, call.id),
                None => file.prompt_sign,
            };
            transcript::wait_for_text(&file.path, start, &newest, journal)?;
        }
        Ok(())
    }
}

/// A subagent has the usual ones.
fn last_words(turn: &Turn, class: RequestClass) -> &str {
    match &turn.reply {
        Some(words) if class == RequestClass::Main => words,
        _ => "Done.",
    }
}
