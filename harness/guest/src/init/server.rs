//! The loopback server. Each request is for the stand-in model, or is an `http` hook's that the
//! scenario answers, or else sets off the tripwire and is refused.

use std::collections::BTreeSet;
use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::fd::{AsFd, BorrowedFd};

use tenterhook_core::client::{ModelApi, RunSpec, Turn, Wire};
use tenterhook_core::format::journal::Entry;
use tenterhook_core::format::layout::{PORT, REGISTRY_PORT};
use tenterhook_core::format::observation::{Connection, TreeNumber};
use tenterhook_core::hook::{Declaration, HookForm};
use tenterhook_core::scenario::Step;
use tenterhook_core::scenario::file::HttpReply;

use super::http::{self, Request, Response};
use super::inbox::Inbox;
use super::journal::Journal;
use super::stand_in::StandIn;
use crate::observer::Observer;

const DEFAULT_HOOK_STATUS: u16 = 200;
const FIRST_UNPRIVILEGED_PORT: u16 = 1024;

pub struct Server<'a> {
    spec: &'a RunSpec<'a>,
    model_api: &'static dyn ModelApi,
    listeners: Vec<TcpListener>,
    /// The ports of `http` hooks that the plugin may take first. The first step takes the rest.
    offered_ports: BTreeSet<u16>,
    connections: Vec<Accepted>,
    stand_in: StandIn<'a>,
    /// What the current step answers to `http` hooks.
    hook_reply: Option<&'a HttpReply>,
}

struct Accepted {
    inbox: Inbox<TcpStream>,
    /// The observed tree at its other end.
    tree: Option<TreeNumber>,
}

impl<'a> Server<'a> {
    pub fn listen(spec: &'a RunSpec<'a>, model_api: &'static dyn ModelApi) -> io::Result<Self> {
        let mut listeners = vec![listen_on(PORT)?];
        let mut offered_ports = hook_ports(spec);
        // `check` answers only in place of a server that the plugin does not start for itself.
        if spec.inputs.check_part().is_none() {
            for port in std::mem::take(&mut offered_ports) {
                listeners.push(listen_on(port)?);
            }
        }
        Ok(Self {
            spec,
            model_api,
            listeners,
            offered_ports,
            connections: Vec::new(),
            stand_in: StandIn::new(spec, model_api),
            hook_reply: None,
        })
    }

    /// `step` is `None` in a phase of the harness's own.
    pub fn begin_step(&mut self, step: Option<&'a Step>) -> io::Result<()> {
        if step.is_some() {
            for port in std::mem::take(&mut self.offered_ports) {
                match listen_on(port) {
                    Err(error) if error.kind() == io::ErrorKind::AddrInUse => {}
                    listener => self.listeners.push(listener?),
                }
            }
        }
        self.hook_reply = step.and_then(|step| step.written.http_reply.as_ref());
        self.stand_in.begin_step(step);
        Ok(())
    }

    pub fn begin_turn(&mut self, turn: &'a Turn, wire: &dyn Wire) {
        self.stand_in.begin_turn(turn, wire);
    }

    pub fn last_call(&self) -> &'a str {
        self.stand_in.last_call()
    }

    pub fn sources(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let listeners = self.listeners.iter().map(AsFd::as_fd);
        let connections = self.connections.iter();
        listeners.chain(connections.filter_map(|connection| connection.inbox.source()))
    }

    /// Says whether anything had arrived. `wire` is the running client's.
    pub fn serve(
        &mut self,
        wire: Option<&dyn Wire>,
        observer: Option<&Observer<'_>>,
        journal: &mut Journal,
    ) -> io::Result<bool> {
        let mut connections = std::mem::take(&mut self.connections);
        for listener in &self.listeners {
            while let Ok((socket, _)) = listener.accept() {
                connections.push(Accepted {
                    tree: observer.and_then(|observer| observer.tree_behind(&socket)),
                    inbox: Inbox::new(socket),
                });
            }
        }

        let mut was_busy = false;
        for connection in &mut connections {
            if !connection.inbox.fill()? {
                continue;
            }
            was_busy = true;
            if let Some(request) = Request::parse(connection.inbox.pending()) {
                if self.is_tunnel_for_hook(&request) {
                    let _ = http::open_tunnel(&connection.inbox.socket);
                    connection.inbox.discard_pending();
                    continue;
                }
                let response = self.answer(&request, connection, wire, observer, journal)?;
                // A peer that has gone away is its own business.
                let _ = response.send(&connection.inbox.socket);
                connection.inbox.close();
            }
        }
        connections.retain(|connection| !connection.inbox.is_closed());
        self.connections = connections;
        Ok(was_busy)
    }

    fn answer(
        &mut self,
        request: &Request,
        connection: &Accepted,
        wire: Option<&dyn Wire>,
        observer: Option<&Observer<'_>>,
        journal: &mut Journal,
    ) -> io::Result<Response> {
        let route = self
            .model_api
            .route(&request.target, &request.headers, &request.body);
        if let Some(route) = &route
            && let Some(response) = self.stand_in.answer(request, route, wire, journal)?
        {
            return Ok(response);
        }
        if self.is_for_hook(request, &connection.inbox.socket) {
            return self.answer_hook(request, journal);
        }
        let line = request.line();
        let model = route.is_some();
        if let (Some(observer), Some(tree)) = (observer, connection.tree) {
            observer.note_connection(tree, Connection::of_refused_request(&line, model));
        }
        journal.add(Entry::Tripwire {
            line,
            model,
            tree: connection.tree,
        })?;
        Ok(Response::refusal())
    }

    /// A hook's request comes to its own port or, for another host, to the proxy.
    fn is_for_hook(&self, request: &Request, socket: &TcpStream) -> bool {
        if socket.local_addr().is_ok_and(|local| local.port() != PORT) {
            return true;
        }
        self.hook_reply.is_some() && plain_hooks(self.spec).any(|hook| hook.has_url(&request.url()))
    }

    /// Some versions of a client ask the proxy for a tunnel even for plain HTTP.
    fn is_tunnel_for_hook(&self, request: &Request) -> bool {
        let mut servers = plain_hooks(self.spec).filter_map(Declaration::server);
        request.method == "CONNECT"
            && self.hook_reply.is_some()
            && servers.any(|server| server == request.target)
    }

    fn answer_hook(&self, request: &Request, journal: &mut Journal) -> io::Result<Response> {
        let status = self.hook_reply.and_then(|reply| reply.status);
        let status = status.unwrap_or(DEFAULT_HOOK_STATUS);
        journal.add(Entry::Served {
            target: request.url(),
            raw: request.body.clone(),
            status,
        })?;
        let body = self.hook_reply.map_or("{}", |reply| &reply.body);
        Ok(Response::json(status, body))
    }
}

fn listen_on(port: u16) -> io::Result<TcpListener> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

/// The `http` hooks that need no TLS, which the stand-in does not speak.
fn plain_hooks<'a>(spec: &'a RunSpec<'_>) -> impl Iterator<Item = &'a Declaration> {
    spec.all_hooks()
        .filter(|hook| hook.form == HookForm::Http && hook.command.starts_with("http://"))
}

/// The loopback ports of the `http` hooks, if the scenario answers them. Otherwise the plugin may
/// want those ports for a server of its own.
fn hook_ports(spec: &RunSpec<'_>) -> BTreeSet<u16> {
    let steps = &spec.scenario.steps;
    if steps.iter().all(|step| step.written.http_reply.is_none()) {
        return BTreeSet::new();
    }
    plain_hooks(spec)
        .filter_map(loopback_port)
        .filter(|&port| port >= FIRST_UNPRIVILEGED_PORT && ![PORT, REGISTRY_PORT].contains(&port))
        .collect()
}

fn loopback_port(hook: &Declaration) -> Option<u16> {
    match hook.server()?.split_once(':')? {
        ("localhost" | "127.0.0.1", port) => port.parse().ok(),
        _ => None,
    }
}
