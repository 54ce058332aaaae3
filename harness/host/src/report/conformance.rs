//! A client's measured events and answers as a table, for a terminal and as Markdown.

use std::collections::BTreeSet;
use std::mem;

use tenterhook_core::conformance::{ClientResult, Effect, EventResult};
use tenterhook_core::hook::answer::StockAnswer;

use super::markdown;
use super::style::{self, BOLD, DIM, UNSURE, paint, plain, styled};

const NO_EFFECT: &str = "no effect was seen";

/// The answers that had the same effects on one event.
struct Group {
    answers: Vec<StockAnswer>,
    effects: BTreeSet<Effect>,
}

impl Group {
    fn answer_names(&self) -> Vec<String> {
        self.answers.iter().map(|answer| answer.name()).collect()
    }

    fn effect_names(&self) -> String {
        Vec::from_iter(self.effects.iter().map(|effect| effect.name())).join(", ")
    }
}

/// An answer that had no effect is in none.
fn groups(event: &EventResult) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for (answer, effects) in event.answers.iter().filter(|(_, it)| !it.is_empty()) {
        match groups.iter_mut().find(|group| group.effects == *effects) {
            Some(group) => group.answers.push(*answer),
            None => groups.push(Group {
                answers: vec![*answer],
                effects: effects.clone(),
            }),
        }
    }
    groups
}

/// With the way in which it was fired, as in `EVENT:manual`.
fn title(event: &EventResult) -> String {
    match &event.fired_as {
        Some(value) => format!("{}:{value}", event.event),
        None => event.event.clone(),
    }
}

/// What is to be said of an event beside its groups, if anything.
fn remark(event: &EventResult) -> Option<String> {
    let Some(reason) = &event.unmeasured else {
        return groups(event).is_empty().then(|| NO_EFFECT.into());
    };
    if event.answers.is_empty() {
        return Some(format!("unmeasured: {reason}"));
    }
    let measured = Vec::from_iter(event.answers.keys().map(|answer| answer.name()));
    Some(format!(
        "unmeasured but for {}: {reason}",
        measured.join(", ")
    ))
}

pub fn terminal(result: &ClientResult) -> String {
    let mut rows = vec![style::headings(["event", "effects", "answers"])];
    for event in &result.events {
        // Only its first row names it.
        let mut name = title(event);
        for group in groups(event) {
            let answers = group.answer_names().join(", ");
            rows.push(vec![
                plain(mem::take(&mut name)),
                plain(group.effect_names()),
                plain(answers),
            ]);
        }
        if let Some(remark) = remark(event) {
            let style = event.unmeasured.as_ref().map_or(DIM, |_| UNSURE);
            rows.push(vec![plain(name), styled(style, remark)]);
        }
    }
    format!(
        "{}\n{}\n",
        paint(BOLD, &result.label()),
        style::table(&rows)
    )
}

/// A row an event.
pub fn markdown(result: &ClientResult) -> String {
    let mut page = format!(
        "### {}\n\n| Event | Answers, and their effects | Its own input |\n|---|---|---|\n",
        markdown::text(&format!("{} {}", result.client, result.version))
    );
    let common = common_fields(result);
    for event in &result.events {
        let mut lines = Vec::new();
        for group in groups(event) {
            let answers = group.answer_names().join("`, `");
            lines.push(format!("`{answers}`: {}", group.effect_names()));
        }
        lines.extend(remark(event).map(|remark| markdown::text(&remark)));
        page += &format!(
            "| {} | {} | {} |\n",
            markdown::text(&title(event)),
            lines.join("<br>"),
            listed(event.fields.difference(&common)),
        );
    }
    if !common.is_empty() {
        page += &format!("\nEach input also has {}.\n", listed(common.iter()));
    }
    page
}

/// Those of every input that was seen.
fn common_fields(result: &ClientResult) -> BTreeSet<String> {
    let all = result.events.iter().map(|event| event.fields.clone());
    all.filter(|fields| !fields.is_empty())
        .reduce(|common, fields| &common & &fields)
        .unwrap_or_default()
}

fn listed<'a>(fields: impl Iterator<Item = &'a String>) -> String {
    Vec::from_iter(fields.map(|field| markdown::text(field))).join(", ")
}
