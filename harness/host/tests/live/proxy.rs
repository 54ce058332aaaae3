//! A proxy in front of the tests' engine. Like many that people have, it passes no half-close on.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::{env, thread};

use regex::bytes::Regex;

use crate::support::has;

/// Text of a request, and other text of the same length that the engine gets in its place.
#[derive(Clone, Copy)]
pub struct Rewrite {
    pub from: &'static str,
    pub to: &'static str,
}

/// Gives the proxy's address, for `DOCKER_HOST`. None, said aloud, if no engine listens on TCP.
pub fn start(rewrite: Option<Rewrite>) -> Option<String> {
    let engine = env::var("TENTERHOOK_TEST_TCP_HOST").unwrap_or_default();
    let is_loopback = engine.starts_with("tcp://127.0.0.1:");
    if !has("a Docker engine in TENTERHOOK_TEST_TCP_HOST", is_loopback) {
        return None;
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("tcp://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for host in listener.incoming().flatten() {
            let engine = TcpStream::connect(engine.trim_start_matches("tcp://")).unwrap();
            thread::spawn(move || relay(&host, &engine, rewrite));
        }
    });
    Some(address)
}

/// When either direction ends, both do.
fn relay(host: &TcpStream, engine: &TcpStream, rewrite: Option<Rewrite>) {
    thread::scope(|scope| {
        scope.spawn(|| {
            let _ = pass_on(host, engine, rewrite);
            let _ = engine.shutdown(Shutdown::Both);
        });
        let _ = pass_on(engine, host, None);
        let _ = host.shutdown(Shutdown::Both);
    });
}

fn pass_on(mut from: &TcpStream, mut to: &TcpStream, rewrite: Option<Rewrite>) -> io::Result<()> {
    let Some(rewrite) = rewrite else {
        return io::copy(&mut from, &mut to).map(drop);
    };
    let pattern = Regex::new(&regex::escape(rewrite.from)).unwrap();
    // A request that creates a container is small, and arrives in one piece.
    let mut buffer = vec![0; 64 << 10];
    loop {
        match from.read(&mut buffer)? {
            0 => return Ok(()),
            count => to.write_all(&pattern.replace(&buffer[..count], rewrite.to.as_bytes()))?,
        }
    }
}
