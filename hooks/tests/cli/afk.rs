//! `afk`: when each client's stop is continued, and what afk.toml changes.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::project::{AFK_FILE, Project, sole_system_message, with_fields};

fn minutes_ago(minutes: i64) -> String {
    (Timestamp::now() - SignedDuration::from_mins(minutes)).to_string()
}

fn prompt(age_in_minutes: i64) -> Value {
    json!({
        "type": "user",
        "timestamp": minutes_ago(age_in_minutes),
        "message": { "role": "user", "content": "a private plan" },
    })
}

fn queued_prompt(age_in_minutes: i64) -> Value {
    json!({
        "type": "attachment",
        "timestamp": minutes_ago(age_in_minutes),
        "attachment": { "type": "queued_command", "commandMode": "prompt" },
    })
}

fn tool_call(name: &str, input: Value) -> Value {
    json!({
        "type": "assistant",
        "message": { "content": [{ "type": "tool_use", "name": name, "input": input }] },
    })
}

fn work() -> Value {
    tool_call("Bash", json!({ "command": "make" }))
}

/// A project whose nudge is the number of hours alone.
pub fn project_that_reports_hours() -> Project {
    let project = Project::new();
    project.write(AFK_FILE, "message = '{hours}'");
    project
}

/// Writes `rows` as the transcript, and returns afk's answer to `event`.
pub fn run_afk(project: &Project, client: &str, rows: &[Value], event: Value) -> Value {
    let lines: String = rows.iter().map(|row| format!("{row}\n")).collect();
    let transcript = project.write("transcript.jsonl", lines);
    let event = with_fields(json!({ "transcript_path": transcript }), event);
    project.run_hook(&format!("afk --client {client}"), event)
}

fn stop_event() -> Value {
    json!({ "hook_event_name": "Stop", "stop_hook_active": false })
}

pub fn cursor_stop_event(conversation_id: &str) -> Value {
    json!({
        "hook_event_name": "stop",
        "status": "completed",
        "loop_count": 0,
        "conversation_id": conversation_id,
    })
}

fn stop_claude(project: &Project, rows: &[Value]) -> Value {
    run_afk(project, "claude-code", rows, stop_event())
}

fn block(reason: &str) -> Value {
    json!({ "decision": "block", "reason": reason })
}

#[test]
fn the_nudge_holds_the_hours_and_nothing_of_the_transcript() {
    let answer = stop_claude(&Project::new(), &[prompt(150), work()]);
    let reason = answer["reason"].as_str().unwrap();
    assert_eq!(answer, block(reason));
    insta::assert_snapshot!(reason);
}

#[test]
fn a_nudge_needs_an_old_prompt_work_and_no_hand_off() {
    let project = Project::new();
    let hand_off = tool_call("Skill", json!({ "skill": "afk:hand-off" }));
    for rows in [
        vec![],
        vec![prompt(59), work()],
        vec![prompt(-120), work()],
        vec![prompt(120)],
        vec![prompt(120), work(), hand_off],
    ] {
        assert_eq!(stop_claude(&project, &rows), json!({}), "{rows:?}");
    }
}

#[test]
fn a_typed_skill_or_a_prompt_during_the_turn_shows_that_the_user_is_back() {
    let project = Project::new();
    let mut typed_skill = prompt(1);
    typed_skill["message"]["content"] = json!("<command-message>review</command-message>");
    typed_skill["turnOrigin"] = json!("human");
    for recent_row in [typed_skill, queued_prompt(1)] {
        let rows = [prompt(120), work(), recent_row, work()];
        assert_eq!(stop_claude(&project, &rows), json!({}), "{rows:?}");
    }
}

#[test]
fn only_a_first_stop_with_a_transcript_is_continued() {
    let project = Project::new();
    for change in [
        json!({ "stop_hook_active": true }),
        json!({ "hook_event_name": "SubagentStop" }),
        json!({ "transcript_path": null }),
        json!({ "transcript_path": project.root }),
    ] {
        let event = with_fields(stop_event(), change.clone());
        let answer = run_afk(&project, "claude-code", &[prompt(120), work()], event);
        assert_eq!(answer, json!({}), "{change}");
    }
}

#[test]
fn a_prompt_queued_before_the_turn_began_is_not_time_going_backwards() {
    let project = project_that_reports_hours();
    let rows = [prompt(120), queued_prompt(150), work()];
    assert_eq!(stop_claude(&project, &rows), block("2.0"));
}

#[test]
fn the_settings_change_the_threshold_the_wording_and_what_is_a_hand_off() {
    let project = Project::new();
    let settings = [
        "\u{feff}after = '20m'",
        "message = 'Gone {hours} h'",
        r"shared = '^gh pr comment|notes/\d+'",
    ];
    project.write(AFK_FILE, settings.join("\r\n"));
    assert_eq!(
        stop_claude(&project, &[prompt(30), work()]),
        block("Gone 0.5 h")
    );

    let matching_call = tool_call("Bash", json!({ "command": "gh pr comment 1" }));
    let matching_result = json!({
        "type": "user",
        "message": { "content": [{ "type": "tool_result", "content": "notes/12" }] },
    });
    for hand_off in [matching_call, matching_result] {
        let rows = [prompt(30), work(), hand_off];
        assert_eq!(stop_claude(&project, &rows), json!({}), "{rows:?}");
    }
}

#[test]
fn broken_settings_are_reported_with_their_line() {
    let project = Project::new();
    let mut report = String::new();
    for line in [
        "after = 60",
        "after = '-1h'",
        "afer = '1h'",
        "shared = '('",
        "shared = ''",
        "message = ' '",
    ] {
        project.write(AFK_FILE, format!("# mine\n{line}\n"));
        let answer = stop_claude(&project, &[prompt(120), work()]);
        report += &format!("{line}\n{}\n\n", sole_system_message(&answer));
    }
    insta::assert_snapshot!(project.mask(&report));
}

#[test]
fn a_codex_transcript_counts_only_with_its_session_row() {
    let project = project_that_reports_hours();
    let rows = [
        json!({ "type": "session_meta", "payload": { "id": "t" } }),
        json!({
            "type": "event_msg",
            "timestamp": minutes_ago(120),
            "payload": { "type": "user_message", "message": "go" },
        }),
        json!({
            "type": "response_item",
            "payload": { "type": "custom_tool_call", "name": "apply_patch" },
        }),
    ];
    assert_eq!(
        run_afk(&project, "codex", &rows, stop_event()),
        block("2.0")
    );
    assert_eq!(
        run_afk(&project, "codex", &rows[1..], stop_event()),
        json!({})
    );
}

fn cursor_tool_call(age_in_minutes: i64) -> Value {
    json!({
        "event": "tool_call",
        "timestamp": minutes_ago(age_in_minutes),
        "name": "shell",
        "args": {},
    })
}

/// A prompt two hours ago, dated in epoch milliseconds, and some work since.
fn timed_cursor_rows() -> Vec<Value> {
    let prompted_at = Timestamp::now() - SignedDuration::from_hours(2);
    vec![
        json!({ "event": "user_message", "timestamp": prompted_at.as_millisecond(), "text": "go" }),
        cursor_tool_call(5),
    ]
}

pub fn untimed_cursor_rows() -> Vec<Value> {
    vec![
        json!({ "role": "user", "message": { "content": [{ "type": "text", "text": "go" }] } }),
        json!({ "role": "assistant", "message": work()["message"] }),
    ]
}

#[test]
fn cursor_follows_up_once_on_a_completed_turn() {
    let project = project_that_reports_hours();
    let rows = timed_cursor_rows();
    let answer = run_afk(&project, "cursor", &rows, cursor_stop_event("c"));
    assert_eq!(answer, json!({ "followup_message": "2.0" }));

    for change in [
        json!({ "status": "aborted" }),
        json!({ "loop_count": 1 }),
        json!({ "hook_event_name": "Stop" }),
    ] {
        let event = with_fields(cursor_stop_event("c"), change.clone());
        assert_eq!(
            run_afk(&project, "cursor", &rows, event),
            json!({}),
            "{change}"
        );
    }
}

#[test]
fn an_unknown_or_backdated_row_makes_a_cursor_transcript_unreadable() {
    let project = Project::new();
    for last_row in [cursor_tool_call(200), json!({ "event": "unheard_of" })] {
        let mut rows = timed_cursor_rows();
        rows.push(last_row);
        let answer = run_afk(&project, "cursor", &rows, cursor_stop_event("c"));
        assert_eq!(answer, json!({}), "{rows:?}");
    }
}

#[test]
fn an_untimed_cursor_transcript_needs_its_conversations_stamp() {
    let project = Project::new();
    project.write(AFK_FILE, "after = '0s'\nmessage = '{hours}'");
    let rows = untimed_cursor_rows();
    let without_stamp = run_afk(&project, "cursor", &rows, cursor_stop_event("c"));
    assert_eq!(without_stamp, json!({}));

    let prompt_event = json!({ "hook_event_name": "beforeSubmitPrompt", "conversation_id": "c" });
    assert_eq!(run_afk(&project, "cursor", &[], prompt_event), json!({}));

    let with_stamp = run_afk(&project, "cursor", &rows, cursor_stop_event("c"));
    assert_eq!(with_stamp, json!({ "followup_message": "0.0" }));
    let other_conversation = run_afk(&project, "cursor", &rows, cursor_stop_event("other"));
    assert_eq!(other_conversation, json!({}));
}
