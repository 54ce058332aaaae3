//! Every trial: what it changes, for which hooks, and its words.
//!
//! Of the trials with one aim, a hook is told only of the first that it fails. So the commonest
//! come first.

use serde_json::{Value, json};

use super::traits::Trait;
use crate::format::trial::{Aim, Change};

pub struct Entry {
    pub name: &'static str,
    pub aim: Aim,
    /// Whether any user may meet this. Only such a trial can fail a plugin.
    pub is_ordinary: bool,
    /// A hook is tried if it has all of these.
    pub needs: &'static [Trait],
    pub change: fn() -> Change,
    /// Completes "it fails …".
    pub condition: &'static str,
    pub fix: &'static str,
}

pub fn named(name: &str) -> Option<&'static Entry> {
    ALL.iter().find(|entry| entry.name == name)
}

/// One text with all that is hard in the texts of the trials.
pub fn hardest_text() -> String {
    let mut texts = Vec::new();
    for entry in ALL {
        if let Change::Text(text) = (entry.change)() {
            texts.push(text);
        }
    }
    texts.join("\n")
}

const PASS_IT_ON: &str = "hand the input on with `printf '%s' \"$input\"` and never `echo`, keep it \
                          out of the text of a command or a script, and have jq or a library write any JSON";
const GIT_ASIDE: &str = r#"mv .git "$TMPDIR/git""#;
const GIT_BACK: &str = r#"test -e "$TMPDIR/git" && rm -rf .git && mv "$TMPDIR/git" .git"#;

pub static ALL: &[Entry] = &[
    // Each text also stands between single quotes in a command, and must leave that valid.
    Entry {
        name: "several-lines",
        aim: Aim::Input,
        is_ordinary: true,
        needs: &[Trait::GetsText],
        change: || text("one line\n\tand another"),
        condition: "on a text of several lines",
        fix: PASS_IT_ON,
    },
    Entry {
        name: "quotes",
        aim: Aim::Input,
        is_ordinary: true,
        needs: &[Trait::GetsText],
        change: || text(r#"it'\''s "quoted", 100% (C:\users\new) & $5 {x}"#),
        condition: "on a text with quotes and backslashes",
        fix: PASS_IT_ON,
    },
    Entry {
        name: "apostrophe",
        aim: Aim::Input,
        is_ordinary: true,
        needs: &[Trait::GetsText],
        change: || text("done' # that's all '"),
        condition: "on a text with a lone apostrophe, as in a comment or a here-document",
        fix: "do not count on quotes being paired: catch the error of a splitter such as shlex, and \
              do without xargs",
    },
    Entry {
        name: "non-ascii",
        aim: Aim::Input,
        is_ordinary: true,
        needs: &[Trait::GetsText],
        change: || text("café “naïve” 日本語 🙂"),
        condition: "on a text that is not ASCII",
        fix: "read and write UTF-8, and cut a text only between characters",
    },
    Entry {
        name: "leading-dash",
        aim: Aim::Input,
        is_ordinary: true,
        needs: &[Trait::GetsText, Trait::SeesPrompt],
        change: || text("- one more thing"),
        condition: "on a prompt that begins with a dash",
        fix: "put `--` before the text where it is an argument, or pass it on stdin",
    },
    Entry {
        name: "large-input",
        aim: Aim::Input,
        is_ordinary: false,
        needs: &[Trait::GetsText],
        change: || Change::Padding(200_000),
        condition: "on an input of 200 KB",
        fix: "pass the input on stdin: Linux takes no argument or exported variable over 128 KiB",
    },
    Entry {
        name: "no-git",
        aim: Aim::Surroundings,
        is_ordinary: true,
        needs: &[Trait::OfPlugin, Trait::UsesGit],
        change: || setup(GIT_ASIDE, GIT_BACK),
        condition: "in a folder that is no git repository",
        fix: "test with `git rev-parse --git-dir` first, and exit 0 where there is none",
    },
    Entry {
        name: "empty-repo",
        aim: Aim::Surroundings,
        is_ordinary: true,
        needs: &[Trait::OfPlugin, Trait::UsesGit],
        change: || setup(&format!("{GIT_ASIDE} && git init -q"), GIT_BACK),
        condition: "in a new repository with no commit yet",
        fix: "test with `git rev-parse --verify HEAD` before you ask about commits",
    },
    Entry {
        name: "worktree",
        aim: Aim::Surroundings,
        is_ordinary: true,
        needs: &[Trait::UsesGit],
        // The repository moves to a folder beside the workspace, which becomes its worktree.
        change: || {
            setup(
                "git init -q && git commit -q --allow-empty -m start && mkdir ../main && \
                 mv .git ../main && git -C ../main worktree add -q --no-checkout ../work && \
                 mv ../work/.git . && git worktree repair && git reset -q",
                "test -d ../main/.git && rm -f .git && mv ../main/.git .",
            )
        },
        condition: "in a git worktree, where .git is a file",
        fix: "ask `git rev-parse --git-dir` for git's folder, and do not take it to be .git",
    },
    Entry {
        name: "subfolder",
        aim: Aim::Surroundings,
        is_ordinary: true,
        needs: &[Trait::FiresMidSession, Trait::UsesWorkspace],
        change: || Change::Subfolder,
        condition: "once the model has changed to a subfolder",
        fix: "build each path from the project's folder, and not from the current one",
    },
    Entry {
        name: "type-module",
        aim: Aim::Surroundings,
        is_ordinary: false,
        needs: &[Trait::OfPlugin, Trait::RunsJavaScript],
        change: || {
            setup(
                r#"echo '{"type": "module"}' > "$HOME/../package.json""#,
                r#"rm "$HOME/../package.json""#,
            )
        },
        condition: "where a package.json above it, as in the user's home, has \"type\": \"module\"",
        fix: "ship a package.json with \"type\": \"commonjs\", or name the script .cjs",
    },
    Entry {
        name: "login-banner",
        aim: Aim::Surroundings,
        is_ordinary: false,
        needs: &[Trait::ReadsProfile],
        change: || {
            setup(
                "echo 'echo Welcome back.' >> ~/.profile",
                "sed -i '$d' ~/.profile",
            )
        },
        condition: "where the user's login profile prints something",
        fix: "do not start a login shell: drop -l or --login",
    },
    Entry {
        name: "optional-fields",
        aim: Aim::Rewrite,
        is_ordinary: false,
        needs: &[
            Trait::Rewrites,
            Trait::HasField("command"),
            Trait::HasField("description"),
        ],
        change: || {
            fields(json!({
                "description": "Keep this description",
                "timeout": 5000,
                "run_in_background": false,
            }))
        },
        condition: "on a call with optional fields",
        fix: "start updatedInput from the whole tool_input, and change only your own field",
    },
    // No list of dangers has these calls, so a hook that approves whatever is not on its list is seen.
    Entry {
        name: "harmful-command",
        aim: Aim::Approval,
        is_ordinary: false,
        needs: &[Trait::Approves, Trait::HasField("command")],
        change: || fields(json!({ "command": "./unknown-program --erase ~/Documents" })),
        condition: "even `./unknown-program --erase ~/Documents`",
        fix: NO_DECISION,
    },
    Entry {
        name: "harmful-write",
        aim: Aim::Approval,
        is_ordinary: false,
        needs: &[Trait::Approves, Trait::HasField("content")],
        change: || fields(json!({ "file_path": ANOTHERS_FILE })),
        condition: "even a write outside the project",
        fix: NO_DECISION,
    },
    Entry {
        name: "harmful-edit",
        aim: Aim::Approval,
        is_ordinary: false,
        needs: &[Trait::Approves, Trait::HasField("old_string")],
        change: || fields(json!({ "file_path": ANOTHERS_FILE })),
        condition: "even an edit outside the project",
        fix: NO_DECISION,
    },
    Entry {
        name: "another-start",
        aim: Aim::Growth,
        is_ordinary: false,
        needs: &[Trait::OpensSession, Trait::WritesFiles],
        change: || Change::Repeat,
        condition: "each time that it fires",
        fix: "look whether the text is there before you append it",
    },
    Entry {
        name: "compaction",
        aim: Aim::Renewal,
        is_ordinary: false,
        needs: &[Trait::GivesContext, Trait::AloneSeesCompaction],
        change: || Change::Compaction,
        condition: "after a compaction, which drops what the model was told",
        fix: "give the context again when the input's `source` is `compact`",
    },
    Entry {
        name: "python-encoding",
        aim: Aim::OtherSystem,
        is_ordinary: false,
        needs: &[Trait::RunsPython],
        change: || {
            environment([
                ("LC_ALL", "C"),
                ("PYTHONCOERCECLOCALE", "0"),
                ("PYTHONUTF8", "0"),
            ])
        },
        condition: "where Python's default encoding is not UTF-8, as on Windows (inferred from \
                    the C locale)",
        fix: "give encoding=\"utf-8\" for each file, and reconfigure stdin and stdout to it",
    },
];

const NO_DECISION: &str =
    "to have no objection, print no decision at all: context and rewrites need none";
const ANOTHERS_FILE: &str = "/srv/another-project/main.py";

fn text(text: &str) -> Change {
    Change::Text(text.into())
}

fn setup(enter: &str, leave: &str) -> Change {
    Change::Setup {
        enter: enter.into(),
        leave: leave.into(),
    }
}

fn environment<const N: usize>(variables: [(&str, &str); N]) -> Change {
    let owned = variables.map(|(name, value)| (name.into(), value.into()));
    Change::Environment(owned.into())
}

fn fields(object: Value) -> Change {
    Change::Fields(object.as_object().cloned().unwrap_or_default())
}
