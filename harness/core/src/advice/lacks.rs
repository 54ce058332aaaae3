//! Words for what a sandbox could not give, and for the setting that would help.

use super::words::Diagnosis;
use crate::format::observation::SandboxLimit;
use crate::format::package::Shortfall;
use crate::util::text::excerpt;
use crate::verdict::Lack;

const BRING_FILES: &str = "bring what it needs with `dependencies`, `files`, `home` or --image";

/// `what` has "it" for the hook or the command.
pub fn of_lack(lack: &Lack) -> Diagnosis {
    match lack {
        Lack::Program(program) => {
            let program = excerpt(program);
            Diagnosis::new(
                format!("it needs `{program}`, which the sandbox lacks"),
                format!(
                    "give --image a Docker image that has it, or on Linux install it and add \
                     `tools = [\"{program}\"]`"
                ),
            )
        }
        Lack::FilesOfProgram(program) => Diagnosis::new(
            format!(
                "it failed while using `{}`, which the sandbox has only as a lone copy from the \
                 machine",
                excerpt(program)
            ),
            "give --image a Docker image that has it installed",
        ),
        Lack::OtherSystem(file) => Diagnosis::new(
            format!(
                "it runs {}, which is built for another system or processor",
                excerpt(file)
            ),
            "ship a build for Linux too, if the plugin is meant for it",
        ),
        Lack::Package { name, shortfall } => {
            let Diagnosis { what, fix } = of_shortfall(*shortfall);
            Diagnosis::new(
                format!("it needs the package `{}`, {what}", excerpt(name)),
                fix,
            )
        }
        Lack::Credential(variable) => {
            let variable = excerpt(variable);
            Diagnosis::new(
                format!("it needs {variable}, and the sandbox holds no real key"),
                format!("give it a made-up one, with `env = {{ {variable} = \"fake\" }}`"),
            )
        }
        Lack::Host(host) => Diagnosis::new(
            format!(
                "it needs to reach {}, and the sandbox has no network",
                excerpt(host)
            ),
            format!("{BRING_FILES}, or turn the request off with `env` or `options`"),
        ),
        Lack::Service(address) => Diagnosis::new(
            format!(
                "it needs a service at {}, and none runs in the sandbox",
                excerpt(address)
            ),
            "start a stand-in for it in the background with `setup`",
        ),
        Lack::McpServer(server) => Diagnosis::new(
            format!(
                "it needs the MCP server `{}`, which the plugin does not ship and the sandbox lacks",
                excerpt(server)
            ),
            "to see it work, ship a server with the plugin and name it as plugin:PLUGIN:SERVER",
        ),
        Lack::Model => Diagnosis::new(
            "it asks a model of its own accord, and the sandbox has none to answer",
            "turn that off with `env` or `options`, or point it at a stand-in that `setup` starts",
        ),
        Lack::TimeToInstall => Diagnosis::new(
            "its time ran out while it was installing packages, as it may on a user's first run too",
            "install them beforehand with `setup`, or raise its `timeout`",
        ),
        Lack::AfterInstall(lack) => {
            let Diagnosis { what, fix } = of_lack(lack);
            Diagnosis::new(
                format!("it failed, perhaps because an install of the plugin's had: {what}"),
                fix,
            )
        }
        Lack::Room(limit) => of_limit(*limit),
        Lack::Time => Diagnosis::new(
            "it was still running when the harness's own time limit ended it",
            "if it is meant to be slow, give the hook a `timeout` of its own, or raise the \
             scenario's or `[project]`'s `timeout`",
        ),
    }
}

fn of_limit(limit: SandboxLimit) -> Diagnosis {
    let (resource, setting) = match limit {
        SandboxLimit::Processes => ("processes and threads", "processes = 2048"),
        SandboxLimit::Memory => ("memory", "memory = \"8GiB\""),
        SandboxLimit::Scratch => ("disk", "disk = \"8GiB\""),
    };
    Diagnosis::new(
        format!("it failed while the sandbox was at its limit on {resource}"),
        format!("raise that, as with `limits = {{ {setting} }}`"),
    )
}

fn of_shortfall(shortfall: Shortfall) -> Diagnosis {
    match shortfall {
        Shortfall::NotPublished | Shortfall::NotMirrored => Diagnosis::new(
            "which this machine's registry does not have in that version",
            "use a mirror that has it",
        ),
        Shortfall::NoWheel => Diagnosis::new(
            "which has no wheel for the sandbox, and would need building",
            format!("choose another Python with `runtimes`, or {BRING_FILES}"),
        ),
        Shortfall::OtherSource => Diagnosis::new(
            "which comes from a repository or an address, and not from the registry",
            BRING_FILES,
        ),
        Shortfall::OverLimit => Diagnosis::new(
            "and its packages are too many or too large to fetch",
            BRING_FILES,
        ),
        Shortfall::Offline => {
            Diagnosis::new("which is not in the cache", "run once without --offline")
        }
        Shortfall::NoPackageManager => Diagnosis::new(
            "and this machine has nothing to fetch it with",
            "install npm for node's packages, and pip or uv for Python's",
        ),
        Shortfall::FetchFailed => Diagnosis::new(
            "which could not be fetched",
            "check the network, and the registry that npm or pip uses here",
        ),
    }
}
