//! Steps to launch arguments, settings, installer commands and control requests.

use serde_json::{Value, json};

use super::{ClaudeCode, inline_root, is_inline, plugin_id, settings_path, versions};
use crate::brief::{Brief, MARKET, MARKET_NAME};
use crate::client::{Client, Planner};
use crate::json::Lenient;
use crate::plan::{Call, Op, Phase, SUBFOLDER, Turn, TurnKind, model_turn, probe_turn};
use crate::scenario::{Act, Action, Step, Variation, Via};
use crate::subject::Kind;
use crate::text::file_name;

/// Only a git marketplace goes through the versioned cache. git maps this address to the local repository.
const MARKET_URL: &str = "https://shop.invalid/shop.git";

pub struct Steps<'a> {
    brief: &'a Brief<'a>,
    /// An inline plugin is uninstalled by leaving it off the next command line.
    left_out: bool,
}

impl<'a> Steps<'a> {
    pub fn new(brief: &'a Brief<'a>) -> Self {
        Self {
            brief,
            left_out: false,
        }
    }

    fn id(&self) -> String {
        plugin_id(self.brief, &self.brief.plugins[0])
    }

    /// The installer rewrites the settings, so they are read again for the gate to compare replies with.
    fn installer(&self, commands: &[&[&str]]) -> Vec<Op> {
        let executable = self.brief.executable();
        let run = |words: &&[&str]| {
            Op::exec(
                &[&[&*executable, "plugin"], *words].concat(),
                &self.brief.places.workspace,
            )
        };
        commands
            .iter()
            .map(run)
            .chain([Op::Look([(settings_path(self.brief), true)].into())])
            .collect()
    }

    fn commit() -> [Op; 2] {
        [
            Op::exec(&["git", "add", "--all", "--force"], MARKET),
            Op::exec(
                &["git", "commit", "-q", "--allow-empty", "-m", "build"],
                MARKET,
            ),
        ]
    }

    fn listing(&self) -> Option<Op> {
        versions::HOOKS_LISTING
            .on(&self.brief.version)
            .then(|| Op::control("get_hooks_listing", json!({})))
    }

    /// `get_settings` is also a barrier: until it is sent, a reload may use settings cached before the last write.
    fn settings() -> Op {
        Op::control("get_settings", json!({}))
    }

    fn update(&self, build: &str, via: Option<Via>) -> Vec<Op> {
        let (folder, plugin) = (self.brief.build_named(build), &self.brief.plugins[0]);
        if is_inline(self.brief) {
            return vec![Op::Stage {
                folder,
                root: inline_root(self.brief, plugin),
            }];
        }
        let mut ops = [
            vec![Op::Stage {
                folder,
                root: Brief::market_folder(plugin),
            }],
            Self::commit().into(),
        ]
        .concat();
        if via.is_none() {
            ops.extend(self.installer(&[
                &["marketplace", "update", MARKET_NAME],
                &["update", &self.id()],
            ]));
        }
        ops
    }

    fn switch(&self, act: Act, via: Option<Via>) -> Vec<Op> {
        let value = act == Act::Enable;
        if via == Some(Via::Flag) {
            let settings = json!({ "settings": { "enabledPlugins": { self.id(): value } } });
            vec![
                Op::control("apply_flag_settings", settings),
                Self::settings(),
            ]
        } else if is_inline(self.brief) {
            let key = vec!["enabledPlugins".into(), self.id()];
            vec![
                Op::Set {
                    path: settings_path(self.brief),
                    key,
                    value,
                },
                Self::settings(),
            ]
        } else {
            self.installer(&[&[act.word(), &self.id()]])
        }
    }

    fn act(&mut self, act: Act, via: Option<Via>) -> Vec<Op> {
        let command = |kind, prompt: &str| {
            vec![Op::Turn(Turn {
                kind,
                prompt: prompt.into(),
                ..Turn::default()
            })]
        };
        match act {
            Act::Reload => [Self::settings(), Op::control("reload_plugins", json!({}))]
                .into_iter()
                .chain(self.listing())
                .collect(),
            Act::Disable | Act::Enable => self.switch(act, via),
            Act::Install | Act::Uninstall if is_inline(self.brief) => {
                self.left_out = act == Act::Uninstall;
                Vec::new()
            }
            Act::Install | Act::Uninstall => self.installer(&[&[act.word(), &self.id()]]),
            Act::Compact => command(TurnKind::Compact, "/compact"),
            Act::Clear => command(TurnKind::Clear, "/clear"),
            // Installing is all the trust that this client asks for.
            Act::Trust | Act::Restart => Vec::new(),
        }
    }

    /// A plugin's skills, commands and subagents go by `PLUGIN:NAME`.
    fn qualified(&self, name: &str) -> String {
        let name = name.trim_start_matches('/');
        let bare = name.contains(':') || self.brief.inputs.subject == Kind::Project;
        if bare {
            name.into()
        } else {
            format!("{}:{name}", self.brief.plugins[0])
        }
    }

    /// The client changes a file only after it has read it.
    fn file_calls(&self, name: &str, mut input: Value) -> Vec<Call> {
        let key = ["file_path", "notebook_path"]
            .into_iter()
            .find(|key| input[key].is_string());
        let Some(key) = key.filter(|_| !name.starts_with("mcp__")) else {
            return vec![Call::new(name, input)];
        };
        let path = self.brief.absolute(input[key].as_str().unwrap_or_default());
        input[key] = json!(path);
        let read = Call {
            supporting: true,
            only_if: Some(path.clone()),
            ..Call::new("Read", json!({ "file_path": path }))
        };
        (name != "Read")
            .then_some(read)
            .into_iter()
            .chain([Call::new(name, input)])
            .collect()
    }

    fn subagent(&self, task: &str, agent: Option<&str>) -> Call {
        let own = |name: &&str| {
            self.brief
                .inputs
                .builds
                .iter()
                .any(|b| b.files.contains_key(&format!("agents/{name}.md")))
        };
        let kind = agent
            .filter(own)
            .map_or(agent.unwrap_or("general-purpose").into(), |name| {
                self.qualified(name)
            });
        Call::new(
            "Agent",
            json!({ "description": "A task", "prompt": task, "subagent_type": kind, "run_in_background": false }),
        )
    }
}

impl Planner for Steps<'_> {
    fn configure(&mut self) -> Vec<Op> {
        let brief = self.brief;
        // The client asks for approval before it announces its PermissionRequest hooks. One of the harness's own
        // makes sure that there is always such an announcement to wait for.
        let hooks = brief.harness_hooks(if brief.declares("PermissionRequest") {
            &["PermissionRequest"]
        } else {
            &[]
        });
        let inline = brief.installed().filter(|_| is_inline(brief));
        let enabled: Value = inline
            .map(|(plugin, _)| (plugin_id(brief, plugin), json!(true)))
            .collect();
        vec![Op::write(
            settings_path(brief),
            json!({ "enabledPlugins": enabled, "hooks": hooks }),
        )]
    }

    fn install(&mut self) -> Vec<Op> {
        let brief = self.brief;
        let root = |plugin| {
            if is_inline(brief) {
                inline_root(brief, plugin)
            } else {
                Brief::market_folder(plugin)
            }
        };
        let mut ops: Vec<Op> = brief
            .installed()
            .map(|(plugin, folder)| Op::Stage {
                folder,
                root: root(plugin),
            })
            .collect();
        if is_inline(brief) || ops.is_empty() {
            return ops;
        }
        let entry =
            |(plugin, _)| json!({ "name": plugin, "source": format!("./{}", file_name(plugin)) });
        let plugins: Value = brief.installed().map(entry).collect();
        let market =
            json!({ "name": MARKET_NAME, "owner": { "name": "tenterhook" }, "plugins": plugins });
        ops.push(Op::write(
            format!("{MARKET}/.claude-plugin/marketplace.json"),
            market,
        ));
        ops.push(Op::exec(&["git", "init", "-q"], MARKET));
        ops.push(Op::exec(
            &[
                "git",
                "config",
                "--global",
                &format!("url.file://{MARKET}.insteadOf"),
                MARKET_URL,
            ],
            MARKET,
        ));
        ops.extend(Self::commit());
        ops.extend(self.installer(&[&["marketplace", "add", MARKET_URL]]));
        ops.extend(
            brief
                .installed()
                .flat_map(|(plugin, _)| self.installer(&[&["install", &plugin_id(brief, plugin)]])),
        );
        if ClaudeCode.manifest(&brief.inputs.builds[0])["defaultEnabled"] == false {
            ops.extend(self.installer(&[&["enable", &self.id()]]));
        }
        ops
    }

    fn unmet(&self) -> Option<String> {
        let manifest = ClaudeCode.manifest(&self.brief.inputs.builds[0]);
        let mut needed = manifest["dependencies"]
            .items()
            .iter()
            .filter_map(|plugin| plugin.as_str().or(plugin["name"].as_str()));
        let missing = needed.find(|id| {
            !self
                .brief
                .plugins
                .iter()
                .any(|plugin| id.split('@').next() == Some(plugin))
        })?;
        Some(format!(
            "the plugin depends on `{missing}`, which only a scenario's `alongside` can install"
        ))
    }

    fn start(&mut self, process: String) -> Vec<Op> {
        let brief = self.brief;
        let sources = if brief.synthetic {
            "user"
        } else {
            "user,project"
        };
        let mut words = vec![
            "--input-format",
            "stream-json",
            "--output-format",
            "stream-json",
            "--verbose",
        ];
        words.extend([
            "--include-hook-events",
            "--setting-sources",
            sources,
            "--permission-mode",
            "default",
        ]);
        if brief.uses_the_model() {
            words.extend(["--permission-prompt-tool", "stdio"]);
        } else {
            words.extend(["--strict-mcp-config", "--tools", ""]);
        }
        words.extend((!brief.synthetic).then_some("--debug-to-stderr"));
        let mut argv: Vec<String> = std::iter::once(brief.executable())
            .chain(words.into_iter().map(String::from))
            .collect();
        for (plugin, _) in brief
            .installed()
            .filter(|(_, folder)| is_inline(brief) && !(self.left_out && *folder == 0))
        {
            argv.extend(["--plugin-dir".into(), inline_root(brief, plugin)]);
        }
        let start = Op::Start {
            process,
            argv,
            cwd: brief.places.workspace.clone(),
        };
        [
            start,
            Op::control("initialize", json!({})),
            Self::settings(),
        ]
        .into_iter()
        .chain(self.listing())
        .collect()
    }

    fn moves(&mut self) -> Option<Phase> {
        let command = format!("cd \"{}/{SUBFOLDER}\"", self.brief.places.workspace);
        let calls = vec![Call::new(
            "Bash",
            json!({ "command": command, "description": "Move to a subfolder" }),
        )];
        let turn = Turn {
            prompt: "Move to the subfolder.".into(),
            calls,
            ..Turn::default()
        };
        let phase = Phase {
            label: format!("cd {SUBFOLDER}"),
            step: None,
            ops: vec![Op::Copies, Op::Turn(turn)],
        };
        (self.brief.variation == Some(Variation::Cd)).then_some(phase)
    }

    fn take(&mut self, step: &Step) -> Result<Vec<Op>, String> {
        let calls = match &step.action {
            Action::Update(build) => return Ok(self.update(build, step.written.via)),
            Action::Do(act) => return Ok(self.act(*act, step.written.via)),
            Action::Probe(_) => return Ok(vec![Op::Turn(probe_turn(self.brief, step))]),
            // Only a command that the user types is expanded.
            Action::Skill(name) if step.expects_event(ClaudeCode.name(), "UserPromptExpansion") => {
                let prompt = format!("/{}", self.qualified(name));
                return Ok(vec![Op::Turn(Turn {
                    prompt,
                    ..model_turn(self.brief, step, Vec::new())
                })]);
            }
            Action::Prompt(typed) if typed.trim() == "/clear" => {
                return Ok(self.act(Act::Clear, None));
            }
            Action::Prompt(typed) if typed.trim() == "/compact" => {
                return Ok(self.act(Act::Compact, None));
            }
            Action::Prompt(_) => Vec::new(),
            Action::Bash(command) => {
                vec![Call::new(
                    "Bash",
                    json!({ "command": command, "description": "Run a command" }),
                )]
            }
            Action::Write(write) => self.file_calls(
                "Write",
                json!({ "file_path": write.path, "content": write.text }),
            ),
            Action::Read(path) => self.file_calls("Read", json!({ "file_path": path })),
            Action::Tool(tool) => self.file_calls(&tool.name, Value::Object(tool.input.clone())),
            Action::Subagent(task) => vec![self.subagent(task, step.written.agent.as_deref())],
            Action::Skill(name) => {
                vec![Call::new("Skill", json!({ "skill": self.qualified(name) }))]
            }
        };
        Ok(vec![Op::Turn(model_turn(self.brief, step, calls))])
    }
}
