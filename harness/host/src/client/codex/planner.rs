//! Steps to configuration and app-server requests. Codex has no inline plugins, so every install uses its installer.

use serde_json::{Value, json};

use super::wire::{THREAD, TRUSTED_HASHES};
use super::{CONFIG, MARKETPLACE, plugin_id};
use crate::brief::{Brief, MARKET, MARKET_NAME, PORT};
use crate::client::Planner;
use crate::plan::{Call, Op, SUBFOLDER, Turn, TurnKind, model_turn, probe_turn};
use crate::scenario::file::{Tool, Write};
use crate::scenario::{Act, Action, Step, Variation, Via};
use crate::text::file_name;

pub const KEY: &str = "STAND_IN_API_KEY";
/// `never` would be a bypass mode.
pub const APPROVAL_POLICY: &str = "untrusted";
const OWN_TOOLS: [&str; 4] = [
    "exec_command",
    "write_stdin",
    "view_image",
    "list_agent_models",
];

pub struct Steps<'a> {
    brief: &'a Brief<'a>,
    installed: bool,
    /// The flag layer is the command line, so it applies from the next start.
    flag: Option<bool>,
}

impl<'a> Steps<'a> {
    pub fn new(brief: &'a Brief<'a>) -> Self {
        Self {
            brief,
            installed: false,
            flag: None,
        }
    }

    fn config_path(&self) -> String {
        format!("{}/{CONFIG}", self.brief.places.home)
    }

    fn cwd(&self) -> String {
        let moved = self.brief.variation == Some(Variation::Cd);
        if moved {
            self.brief.absolute(SUBFOLDER)
        } else {
            self.brief.places.workspace.clone()
        }
    }

    fn install_plugin(plugin: &str) -> Op {
        Op::control(
            "plugin/install",
            json!({ "marketplacePath": format!("{MARKET}/{MARKETPLACE}"), "pluginName": plugin }),
        )
    }

    fn write_config(edits: &[Value]) -> Op {
        Op::control(
            "config/batchWrite",
            json!({ "edits": edits, "reloadUserConfig": true }),
        )
    }

    /// Approves every listed hook as it now is, the harness's own among them.
    fn trust(&self) -> Vec<Op> {
        let edit =
            json!({ "keyPath": "hooks.state", "mergeStrategy": "upsert", "value": TRUSTED_HASHES });
        vec![
            Op::control("hooks/list", json!({ "cwds": [self.cwd()] })),
            Self::write_config(&[edit]),
        ]
    }

    fn thread(&self, source: &str) -> Op {
        Op::control(
            "thread/start",
            json!({ "cwd": self.cwd(), "approvalPolicy": APPROVAL_POLICY, "sessionStartSource": source }),
        )
    }

    /// Frames name a hook only by its place in this listing.
    fn turn(turn: Turn) -> Vec<Op> {
        vec![
            Op::control("hooks/list", json!({ "threadId": THREAD })),
            Op::Turn(turn),
        ]
    }

    fn act(&mut self, act: Act, via: Option<Via>) -> Vec<Op> {
        let plugin = &self.brief.plugins[0];
        match act {
            Act::Reload => vec![Self::write_config(&[])],
            Act::Disable | Act::Enable if via == Some(Via::Flag) => {
                self.flag = (act == Act::Disable).then_some(false);
                Vec::new()
            }
            Act::Disable | Act::Enable => {
                let key = vec!["plugins".into(), plugin_id(plugin), "enabled".into()];
                vec![Op::Set {
                    path: self.config_path(),
                    key,
                    value: act == Act::Enable,
                }]
            }
            Act::Install => [vec![Self::install_plugin(plugin)], self.trust()].concat(),
            Act::Uninstall => vec![Op::control(
                "plugin/uninstall",
                json!({ "pluginId": plugin_id(plugin) }),
            )],
            Act::Trust => self.trust(),
            Act::Compact => Self::turn(Turn {
                kind: TurnKind::Compact,
                ..Turn::default()
            }),
            Act::Clear => vec![self.thread("clear")],
            Act::Restart => Vec::new(),
        }
    }

    fn shell(command: &str) -> Call {
        Call::new(
            "exec_command",
            json!({ "cmd": command, "yield_time_ms": 30_000 }),
        )
    }

    fn patch(&self, write: &Write) -> Call {
        let lines: String = write
            .text
            .lines()
            .map(|line| format!("+{line}\n"))
            .collect();
        let path = self.brief.absolute(&write.path);
        Self::shell(&format!(
            "apply_patch <<'PATCH'\n*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\nPATCH"
        ))
    }

    fn tool(&self, tool: &Tool) -> Result<Call, String> {
        let field = |name: &str| tool.input.get(name).and_then(Value::as_str);
        match (
            tool.name.as_str(),
            field("command"),
            field("file_path").zip(field("content")),
        ) {
            ("Bash", Some(command), _) => Ok(Self::shell(command)),
            ("Write", _, Some((path, text))) => Ok(self.patch(&Write {
                path: path.into(),
                text: text.into(),
            })),
            (name, ..) if OWN_TOOLS.contains(&name) || name.starts_with("mcp__") => {
                Ok(Call::new(name, Value::Object(tool.input.clone())))
            }
            (name, ..) => Err(format!("codex has no tool `{name}`")),
        }
    }
}

impl Planner for Steps<'_> {
    /// An unknown model name keeps the tools plain functions.
    fn configure(&mut self) -> Vec<Op> {
        let (brief, address) = (self.brief, format!("http://127.0.0.1:{PORT}"));
        let config = format!(
            "model = \"stand-in\"\nmodel_provider = \"stand-in\"\nchatgpt_base_url = \"{address}/backend/\"\n\
             [model_providers.stand-in]\nname = \"stand-in\"\nbase_url = \"{address}/v1\"\nwire_api = \"responses\"\n\
             env_key = \"{KEY}\"\nrequest_max_retries = 0\nstream_max_retries = 0\n\
             [analytics]\nenabled = false\n\
             [features]\napps = false\nremote_plugin = false\nshell_snapshot = false\nunbounded_connection_retries = false\n\
             [projects.\"{}\"]\ntrust_level = \"trusted\"\n",
            brief.places.workspace
        );
        let hooks = json!({ "hooks": brief.harness_hooks(&[]) });
        let mut ops = vec![
            Op::write(self.config_path(), config),
            Op::write(format!("{}/.codex/hooks.json", brief.places.home), hooks),
        ];
        // From a subfolder, Codex finds a project's hooks only by its repository.
        if brief.variation == Some(Variation::Cd)
            && brief.inputs.subject == crate::subject::Kind::Project
        {
            ops.push(Op::exec(&["git", "init", "-q"], &brief.places.workspace));
        }
        ops.extend((!brief.synthetic).then_some(Op::Schemas));
        ops
    }

    fn install(&mut self) -> Vec<Op> {
        let entry = |(plugin, _)| json!({ "name": plugin, "source": { "source": "local", "path": format!("./{}", file_name(plugin)) } });
        let market = json!({ "name": MARKET_NAME, "plugins": self.brief.installed().map(entry).collect::<Value>() });
        let stages = self.brief.installed().map(|(plugin, folder)| Op::Stage {
            folder,
            root: Brief::market_folder(plugin),
        });
        stages
            .chain([Op::write(format!("{MARKET}/{MARKETPLACE}"), market)])
            .collect()
    }

    fn start(&mut self, process: String) -> Vec<Op> {
        let mut argv = vec![self.brief.executable(), "app-server".into()];
        if let Some(enabled) = self.flag {
            argv.extend([
                "-c".into(),
                format!(
                    "plugins.{}.enabled={enabled}",
                    plugin_id(&self.brief.plugins[0])
                ),
            ]);
        }
        let hello = json!({ "clientInfo": { "name": "tenterhook", "version": "1" }, "capabilities": { "experimentalApi": true } });
        let mut ops = vec![
            Op::Start {
                process,
                argv,
                cwd: self.brief.places.workspace.clone(),
            },
            Op::control("initialize", hello),
            Op::control("initialized", Value::Null),
            Op::control("server/diagnostics", json!({})),
        ];
        if !std::mem::replace(&mut self.installed, true) {
            ops.push(Op::control("marketplace/add", json!({ "source": MARKET })));
            ops.extend(
                self.brief
                    .installed()
                    .map(|(plugin, _)| Self::install_plugin(plugin)),
            );
            ops.extend(self.trust());
        }
        ops.push(self.thread("startup"));
        ops
    }

    fn take(&mut self, step: &Step) -> Result<Vec<Op>, String> {
        let brief = self.brief;
        if step
            .expectations(brief.client.name())
            .any(|(_, expect)| expect.asked == Some(true))
        {
            return Err("on codex a hook cannot send a call to the user".into());
        }
        let calls = match &step.action {
            Action::Update(build) => {
                let stage = Op::Stage {
                    folder: brief.build_named(build),
                    root: Brief::market_folder(&brief.plugins[0]),
                };
                return Ok([stage]
                    .into_iter()
                    .chain(
                        step.written
                            .via
                            .is_none()
                            .then(|| Self::install_plugin(&brief.plugins[0])),
                    )
                    .collect());
            }
            Action::Do(act) => return Ok(self.act(*act, step.written.via)),
            Action::Probe(_) => return Ok(Self::turn(probe_turn(brief, step))),
            Action::Skill(name) => {
                let name = name.rsplit(':').next().unwrap_or(name);
                // The installer turns each command into a skill.
                let is_command = brief
                    .inputs
                    .builds
                    .iter()
                    .any(|build| build.files.contains_key(&format!("commands/{name}.md")));
                let name = if is_command {
                    format!("source-command-{name}")
                } else {
                    name.into()
                };
                return Ok(Self::turn(Turn {
                    prompt: brief
                        .installed()
                        .find(|(_, folder)| *folder == 0)
                        .map_or_else(
                            || format!("${name}"),
                            |(plugin, _)| format!("${plugin}:{name}"),
                        ),
                    ..model_turn(brief, step, Vec::new())
                }));
            }
            Action::Prompt(_) => Vec::new(),
            Action::Bash(command) => vec![Self::shell(command)],
            Action::Write(write) => vec![self.patch(write)],
            Action::Read(path) => vec![Self::shell(&format!(
                "cat '{}'",
                brief.absolute(path).replace('\'', "'\\''")
            ))],
            Action::Tool(tool) => vec![self.tool(tool)?],
            Action::Subagent(_) if step.written.agent.is_some() => {
                return Err("codex takes no subagent definition from a plugin".into());
            }
            Action::Subagent(task) => vec![
                Call::new("spawn_agent", json!({ "message": task })),
                Call {
                    supporting: true,
                    ..Call::new("wait_agent", json!({ "timeout_ms": 600_000 }))
                },
            ],
        };
        Ok(Self::turn(model_turn(brief, step, calls)))
    }
}
