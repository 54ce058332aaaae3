//! afk: each client's Stop contract, and afk.toml.

use jiff::{SignedDuration, Timestamp};

use super::*;

fn ago(minutes: i64) -> String {
    (Timestamp::now() - SignedDuration::from_mins(minutes)).to_string()
}

fn prompt(minutes: i64) -> Value {
    json!({ "type": "user", "timestamp": ago(minutes), "message": { "role": "user", "content": "a private plan" } })
}

fn call(name: &str, input: Value) -> Value {
    json!({ "type": "assistant", "message": { "content": [{ "type": "tool_use", "name": name, "input": input }] } })
}

fn work() -> Value {
    call("Bash", json!({ "command": "make" }))
}

fn stop(project: &Project, client: &str, rows: &[Value], changes: Value) -> Value {
    let path = project.write("t.jsonl", rows.iter().map(|row| format!("{row}\n")).collect::<String>());
    let mut event = match client {
        "cursor" => {
            json!({ "hook_event_name": "stop", "status": "completed", "loop_count": 0, "conversation_id": "c" })
        }
        _ => json!({ "hook_event_name": "Stop", "stop_hook_active": false }),
    };
    event["transcript_path"] = json!(path);
    event.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    project.hook(&format!("afk --client {client}"), event)
}

fn claude(project: &Project, rows: &[Value]) -> Value {
    stop(project, "claude-code", rows, json!({}))
}

#[test]
fn the_nudge_holds_the_hours_and_nothing_of_the_transcript() {
    let answer = claude(&Project::new(), &[prompt(150), work()]);
    assert_eq!(answer["decision"], "block");
    assert_holds(answer["reason"].as_str().unwrap(), "2.5 hours");
    assert!(!answer.to_string().contains("private"));
}

#[test]
fn it_is_quiet_unless_every_condition_holds() {
    let project = Project::new();
    let mut typed_skill = prompt(1);
    typed_skill["message"]["content"] = json!("<command-message>review</command-message>");
    typed_skill["turnOrigin"] = json!("human");
    let note = json!({ "type": "queued_command", "commandMode": "prompt", "prompt": "and the docs" });
    let typed_mid_turn = json!({ "type": "attachment", "timestamp": ago(1), "attachment": note });
    for rows in [
        vec![],
        vec![prompt(59), work()],
        vec![prompt(-120), work()],
        vec![prompt(120)],
        vec![prompt(120), work(), call("Skill", json!({ "skill": "afk:hand-off" }))],
        vec![prompt(120), work(), typed_skill, work()],
        vec![prompt(120), work(), typed_mid_turn, work()],
    ] {
        assert_eq!(claude(&project, &rows), json!({}), "{rows:?}");
    }
    for change in [
        json!({ "stop_hook_active": true }),
        json!({ "hook_event_name": "SubagentStop" }),
        json!({ "transcript_path": null }),
        json!({ "transcript_path": project.root }),
    ] {
        assert_eq!(stop(&project, "claude-code", &[prompt(120), work()], change), json!({}));
    }
}

#[test]
fn a_prompt_queued_before_the_turn_began_is_not_time_going_backwards() {
    let note = json!({ "type": "queued_command", "commandMode": "prompt" });
    let queued = json!({ "type": "attachment", "timestamp": ago(121), "attachment": note });
    assert_eq!(claude(&Project::new(), &[prompt(120), queued, work()])["decision"], "block");
}

#[test]
fn the_settings_change_threshold_wording_and_sharing() {
    let project = Project::new();
    let settings =
        "\u{feff}after = \"20m\"\r\nmessage = \"Gone {hours} h\"\r\nshared = '^gh pr comment|notes/\\d+'\r\n";
    project.write(".tenterhook/afk.toml", settings);
    assert_eq!(claude(&project, &[prompt(30), work()]), json!({ "decision": "block", "reason": "Gone 0.5 h" }));
    assert_eq!(claude(&project, &[prompt(30), call("Bash", json!({ "command": "gh pr comment 1" }))]), json!({}));
    let result =
        json!({ "type": "user", "message": { "content": [{ "type": "tool_result", "content": "notes/12" }] } });
    assert_eq!(claude(&project, &[prompt(30), work(), result]), json!({}));
}

#[test]
fn broken_settings_are_reported_with_their_line() {
    let project = Project::new();
    for line in ["after = 60", "after = \"-1h\"", "afer = \"1h\"", "shared = \"(\"", "shared = \"\"", "message = \" \""]
    {
        project.write(".tenterhook/afk.toml", format!("# mine\n{line}\n"));
        let answer = claude(&project, &[prompt(120), work()]);
        assert_holds(answer["systemMessage"].as_str().unwrap(), "afk.toml, line 2");
        assert_eq!(answer.get("decision"), None);
    }
}

#[test]
fn codex_needs_its_anchor() {
    let project = Project::new();
    let rows = [
        json!({ "type": "session_meta", "payload": { "id": "t" } }),
        json!({ "type": "event_msg", "timestamp": ago(120), "payload": { "type": "user_message", "message": "go" } }),
        json!({ "type": "response_item", "payload": { "type": "custom_tool_call", "name": "apply_patch" } }),
    ];
    assert_eq!(stop(&project, "codex", &rows, json!({}))["decision"], "block");
    assert_eq!(stop(&project, "codex", &rows[1..], json!({})), json!({}));
}

#[test]
fn cursor_follows_up_once_on_a_completed_and_orderly_turn() {
    let project = Project::new();
    let user =
        json!({ "event": "user_message", "timestamp": Timestamp::now().as_millisecond() - 7_200_000, "text": "go" });
    let tool = |minutes| json!({ "event": "tool_call", "timestamp": ago(minutes), "name": "shell", "args": {} });
    let rows = [user.clone(), tool(5)];
    assert_holds(stop(&project, "cursor", &rows, json!({}))["followup_message"].as_str().unwrap(), "2.0 hours");
    for change in [json!({ "status": "aborted" }), json!({ "loop_count": 1 }), json!({ "hook_event_name": "Stop" })] {
        assert_eq!(stop(&project, "cursor", &rows, change), json!({}));
    }
    for last in [tool(200), json!({ "event": "unheard_of" })] {
        assert_eq!(stop(&project, "cursor", &[user.clone(), tool(5), last], json!({})), json!({}));
    }
}

#[test]
fn cursors_untimed_transcript_needs_the_prompt_hooks_stamp() {
    let project = Project::new();
    project.write(".tenterhook/afk.toml", "after = \"0s\"");
    let rows = [
        json!({ "role": "user", "message": { "content": [{ "type": "text", "text": "go" }] } }),
        json!({ "role": "assistant", "message": work()["message"] }),
    ];
    assert_eq!(stop(&project, "cursor", &rows, json!({})), json!({}));
    assert_eq!(stop(&project, "cursor", &[], json!({ "hook_event_name": "beforeSubmitPrompt" })), json!({}));
    assert!(stop(&project, "cursor", &rows, json!({}))["followup_message"].is_string());
    assert_eq!(stop(&project, "cursor", &rows, json!({ "conversation_id": "other" })), json!({}));
}
