//! The floor's side of a conversation with one Claude Code process.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::error::Result;

pub struct Client {
    child: Child,
    frames: Lines<BufReader<ChildStdout>>,
    hooks_started: usize,
    hooks_answered: usize,
}

impl Client {
    pub fn start(mut command: Command) -> Result<Self> {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let stdout = child.stdout.take().ok_or("stdout is not piped")?;
        Ok(Self {
            child,
            frames: BufReader::new(stdout).lines(),
            hooks_started: 0,
            hooks_answered: 0,
        })
    }

    /// Sends a frame, and waits for its answer and for every hook that has started.
    pub fn exchange(&mut self, frame: &Value) -> Result<()> {
        self.send(frame)?;
        let answer_type = if frame["type"] == "user" {
            "result"
        } else {
            "control_response"
        };
        let mut is_answered = false;
        while !is_answered || self.hooks_answered < self.hooks_started {
            let received = self.receive()?;
            if received["subtype"] == "hook_started" {
                self.hooks_started += 1;
            } else if received["subtype"] == "hook_response" {
                self.hooks_answered += 1;
            } else if received["type"] == "control_request" {
                self.approve(&received)?;
            } else if received["is_error"] == true {
                return Err(format!("a turn of the floor failed: {received}").into());
            } else if received["type"] == answer_type {
                is_answered = true;
            }
        }
        Ok(())
    }

    /// Hangs up and waits for the process. Returns the number of hooks that answered.
    pub fn finish(mut self) -> Result<usize> {
        drop(self.child.stdin.take());
        // The client cannot exit while its output is unread.
        for _ in self.frames {}
        let status = self.child.wait()?;
        if !status.success() {
            return Err(format!("the floor's client: {status}").into());
        }
        Ok(self.hooks_answered)
    }

    fn send(&mut self, frame: &Value) -> Result<()> {
        let stdin = self.child.stdin.as_mut().ok_or("stdin is closed")?;
        stdin.write_all(format!("{frame}\n").as_bytes())?;
        Ok(())
    }

    fn receive(&mut self) -> Result<Value> {
        let line = self.frames.next().ok_or("the floor's client ended early")?;
        Ok(serde_json::from_str(&line?)?)
    }

    fn approve(&mut self, request: &Value) -> Result<()> {
        self.send(&json!({
            "type": "control_response",
            "response": {
                "subtype": "success",
                "request_id": request["request_id"],
                "response": { "behavior": "allow", "updatedInput": request["request"]["input"] },
            },
        }))
    }
}
