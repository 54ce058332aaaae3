//! Journals model requests. Each repeats nearly all of the one before it, so a request is split
//! into parts, and each part is kept once.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;

use serde_json::value::RawValue;
use tenterhook_core::client::Route;
use tenterhook_core::format::journal::{Entry, ModelRequest, Reply, part_id};

use super::http::Request;
use super::journal::Journal;

pub struct RequestLog {
    /// The field of a request's body that lists the messages.
    messages_field: &'static str,
    known_parts: HashSet<String>,
    /// By conversation, the ids of the messages of its last request.
    last_messages: HashMap<String, Vec<String>>,
}

impl RequestLog {
    pub fn new(messages_field: &'static str) -> Self {
        Self {
            messages_field,
            known_parts: HashSet::new(),
            last_messages: HashMap::new(),
        }
    }

    /// Adds the request's new parts, and then the request.
    pub fn add(
        &mut self,
        request: &Request,
        route: &Route,
        reply: &Reply,
        journal: &mut Journal,
    ) -> io::Result<()> {
        let mut body: BTreeMap<String, &RawValue> = serde_json::from_str(&request.body)?;
        let messages: Vec<&RawValue> = match body.remove(self.messages_field) {
            Some(list) => serde_json::from_str(list.get())?,
            None => Vec::new(),
        };

        let mut fields = BTreeMap::new();
        for (name, value) in body {
            fields.insert(name, self.add_part(value, journal)?);
        }
        let mut message_ids = Vec::new();
        for message in messages {
            message_ids.push(self.add_part(message, journal)?);
        }

        let conversation = route.conversation.clone();
        let previous = self.last_messages.entry(conversation.clone()).or_default();
        let shared = common_prefix_length(previous, &message_ids);
        let messages = message_ids[shared..].to_vec();
        *previous = message_ids;
        journal.add(Entry::ModelRequest(ModelRequest {
            line: request.line(),
            class: route.class,
            conversation,
            fields,
            shared,
            messages,
            reply: reply.clone(),
        }))
    }

    /// Gives the part's id.
    fn add_part(&mut self, part: &RawValue, journal: &mut Journal) -> io::Result<String> {
        let id = part_id(part.get());
        if self.known_parts.insert(id.clone()) {
            journal.add(Entry::Part {
                id: id.clone(),
                raw: part.get().into(),
            })?;
        }
        Ok(id)
    }
}

fn common_prefix_length(one: &[String], other: &[String]) -> usize {
    let pairs = one.iter().zip(other);
    pairs.take_while(|(one, other)| one == other).count()
}
