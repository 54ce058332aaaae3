//! The client's replies to the harness's control requests.

use serde_json::Value;

use super::loaded::{read_hook_listing, read_plugins};
use super::settings::WrittenSettings;
use crate::client::{
    Cited, ClientTrouble, FrameBreach, FrameFacts, Identity, RequestPurpose, RunSpec,
    check_identity,
};
use crate::clients::claude_code::staging::{ADD_DIRECTORY, SET_MODE};
use crate::clients::claude_code::versions::{MODE_AT_START, VERSION_AT_START};
use crate::format::journal::RowIndex;
use crate::util::json::Lenient;

/// The replies of one process.
pub struct Replies<'a> {
    spec: &'a RunSpec<'a>,
    settings: &'a WrittenSettings<'a>,
    pid: u32,
    /// The settings that the process was last given at its flag layer, or null.
    flags: &'a Value,
}

impl<'a> Replies<'a> {
    pub fn new(spec: &'a RunSpec<'a>, settings: &'a WrittenSettings<'a>, pid: u32) -> Self {
        Self {
            spec,
            settings,
            pid,
            flags: &Value::Null,
        }
    }

    pub fn read(
        &mut self,
        row: RowIndex,
        request: &'a Value,
        reply: &Value,
        facts: &mut FrameFacts,
    ) {
        let name = request["subtype"].text();
        // If the client refuses one of these, all that follows is that an event does not fire.
        if matches!(name, SET_MODE | ADD_DIRECTORY) {
            return;
        }
        if reply["subtype"] != "success" {
            facts.troubles.push(Cited::new(row, refusal(name, reply)));
            return;
        }
        let body = &reply["response"];
        match name {
            "initialize" => self.read_identity(row, body, facts),
            "apply_flag_settings" => self.flags = &request["settings"],
            "get_settings" => self.settings.check_reply(row, body, self.flags, facts),
            "reload_plugins" => self.read_reload(row, body, facts),
            // The only other request is `get_hooks_listing`.
            _ => read_hook_listing(self.spec, row, body, facts),
        }
    }

    fn read_identity(&self, row: RowIndex, body: &Value, facts: &mut FrameFacts) {
        check_identity(row, Identity::Pid, &body["pid"], self.pid, facts);

        let version = &body["claude_code_version"];
        if VERSION_AT_START.is_in(&self.spec.version) || !version.is_null() {
            let pinned = self.spec.inputs.pin.version.as_str();
            check_identity(row, Identity::Version, version, pinned, facts);
        }
        if MODE_AT_START.is_in(&self.spec.version) && body["current_permission_mode"].is_null() {
            facts.modes.push(Cited::new(row, String::new()));
        }
    }

    fn read_reload(&self, row: RowIndex, body: &Value, facts: &mut FrameFacts) {
        if !matches!(body["held"], Value::Null | Value::Bool(false)) {
            facts
                .troubles
                .push(Cited::new(row, ClientTrouble::ReloadHeld));
        }
        match body["error_count"].as_u64() {
            Some(0) => {}
            Some(errors) => {
                let trouble = ClientTrouble::ReloadErrors(errors as usize);
                facts.troubles.push(Cited::new(row, trouble));
            }
            None => facts.rejections.add(FrameBreach::NoReloadErrorCount, [row]),
        }
        let loaded = read_plugins(self.spec, row, body, facts);
        facts.reloads.push(Cited::new(row, loaded));
    }
}

fn refusal(request: &str, reply: &Value) -> ClientTrouble {
    let purpose = match request {
        "reload_plugins" => RequestPurpose::Reload,
        _ => RequestPurpose::Other,
    };
    ClientTrouble::RequestRefused {
        request: request.into(),
        purpose,
        said: reply["error"].text().into(),
    }
}
