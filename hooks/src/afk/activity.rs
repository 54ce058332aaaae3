//! What an agent did in a transcript row, in terms that are the same for every client.

use crate::json::Json;

pub enum Activity<'a> {
    /// The only thing that counts as work.
    ToolCall { name: Json<'a>, input: Json<'a> },
    /// The agent's words or a tool's result, in which a hand-off may show.
    Output(Json<'a>),
}

/// The activities in a message's `content`, as Claude Code and Cursor write it: a list of typed
/// blocks, or else bare text.
pub fn in_content(content: Json) -> Vec<Activity> {
    match content.array() {
        Some(blocks) => blocks.into_iter().filter_map(in_block).collect(),
        None => vec![Activity::Output(content)],
    }
}

fn in_block(block: Json) -> Option<Activity> {
    let block = block.object()?;
    match block.get("type").text()?.as_ref() {
        "tool_use" => Some(Activity::ToolCall {
            name: block.get("name"),
            input: block.get("input"),
        }),
        "tool_result" => Some(Activity::Output(block.get("content"))),
        "text" => Some(Activity::Output(block.get("text"))),
        _ => None,
    }
}
