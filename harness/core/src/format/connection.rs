//! Where an observed process tried to connect.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::layout::PORT;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Connection {
    /// `answered` says whether anything listened there, on any try.
    Loopback { port: u16, answered: bool },
    /// A Unix socket.
    Socket { path: String, answered: bool },
    /// The sandbox has no route to it.
    Outside { address: String, port: u16 },
    /// The proxy was asked for this host, and refused.
    Proxy { host: String },
    /// A name server was asked for this host. There is none.
    Lookup { host: String },
    /// The model's address, with a request that was refused.
    Model,
    /// The sandbox's own package registry.
    Registry,
}

impl Connection {
    /// What a request that set off the tripwire was aimed at. `line` is its method and target.
    pub fn of_refused_request(line: &str, is_for_model: bool) -> Self {
        let (method, target) = line.split_once(' ').unwrap_or_default();
        let authority = match target.split_once("://") {
            _ if method == "CONNECT" => Some(target),
            Some((scheme, rest)) if !scheme.starts_with('/') => rest.split(['/', '?']).next(),
            _ => None,
        };
        match authority {
            Some(authority) => Self::Proxy {
                host: host_of(authority).to_lowercase(),
            },
            None if is_for_model => Self::Model,
            None => Self::Loopback {
                port: PORT,
                answered: true,
            },
        }
    }

    /// The name or address of the machine that it was meant for, unless that is the sandbox.
    pub fn outside_host(&self) -> Option<&str> {
        match self {
            Self::Proxy { host } | Self::Lookup { host } | Self::Outside { address: host, .. } => {
                Some(host)
            }
            Self::Loopback { .. } | Self::Socket { .. } | Self::Model | Self::Registry => None,
        }
    }
}

/// Out of `user@host:port` or `[address]:port`.
fn host_of(authority: &str) -> &str {
    let host_and_port = authority.rsplit('@').next().unwrap_or_default();
    let host = match host_and_port.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next(),
        None => host_and_port.split(':').next(),
    };
    host.unwrap_or_default()
}
