//! Reads socket addresses, name queries, and the kernel's table of TCP sockets.

use std::ffi::OsStr;
use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub const NAME_SERVER_PORT: u16 = 53;
const QUERY_HEADER_BYTES: usize = 12;
/// In a query's header: one question, and no answer.
const QUERY_COUNTS: [u8; 4] = [0, 1, 0, 0];
const MAX_LABEL_BYTES: u8 = 63;
/// The state of a listening socket, as the table gives it.
const LISTENING: &str = "0A";

#[derive(Debug, PartialEq)]
pub enum Peer {
    Internet(SocketAddr),
    File(PathBuf),
}

impl Peer {
    /// From a `sockaddr`. None for any other family, and for a Unix socket that has no file.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (family, rest) = bytes.split_first_chunk()?;
        let address = match i32::from(u16::from_ne_bytes(*family)) {
            libc::AF_INET => IpAddr::from(*rest.get(2..)?.first_chunk::<4>()?),
            libc::AF_INET6 => IpAddr::from(*rest.get(6..)?.first_chunk::<16>()?),
            libc::AF_UNIX => {
                let path = rest.split(|&byte| byte == 0).next()?;
                return (!path.is_empty()).then(|| Self::File(OsStr::from_bytes(path).into()));
            }
            _ => return None,
        };
        let port = u16::from_be_bytes(*rest.first_chunk()?);
        Some(Self::Internet(SocketAddr::new(
            address.to_canonical(),
            port,
        )))
    }
}

/// The name that a DNS query asks about, if these bytes are one.
pub fn queried_name(message: &[u8]) -> Option<String> {
    let (header, mut rest) = message.split_at_checked(QUERY_HEADER_BYTES)?;
    if header[4..8] != QUERY_COUNTS {
        return None;
    }
    let mut labels = Vec::new();
    loop {
        let (&length, after_length) = rest.split_first()?;
        if length == 0 {
            return (!labels.is_empty()).then(|| labels.join("."));
        }
        let (label, after_label) = after_length.split_at_checked(length.into())?;
        if length > MAX_LABEL_BYTES || !label.iter().all(u8::is_ascii_graphic) {
            return None;
        }
        labels.push(String::from_utf8_lossy(label).to_lowercase());
        rest = after_label;
    }
}

/// Whether the name is another machine's. Programs also look up their own, and addresses.
pub fn is_outside_name(name: &str) -> bool {
    let own = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    name != own.trim() && !name.ends_with(".arpa")
}

#[derive(Debug, PartialEq)]
pub struct TcpSocket {
    pub port: u16,
    pub peer_port: u16,
    pub is_listening: bool,
    /// 0 once its owner has closed it.
    pub inode: u64,
}

pub fn tcp_sockets() -> Vec<TcpSocket> {
    let mut sockets = Vec::new();
    for table in ["/proc/net/tcp", "/proc/net/tcp6"] {
        // A kernel may have no IPv6.
        let text = fs::read_to_string(table).unwrap_or_default();
        sockets.extend(text.lines().filter_map(parse_socket));
    }
    sockets
}

pub fn is_listening(port: u16) -> bool {
    tcp_sockets()
        .iter()
        .any(|socket| socket.is_listening && socket.port == port)
}

fn parse_socket(line: &str) -> Option<TcpSocket> {
    let fields: Vec<&str> = line.split_whitespace().collect();
    let [_slot, own, peer, state, _, _, _, _, _, inode, ..] = fields[..] else {
        return None;
    };
    Some(TcpSocket {
        port: port_of(own)?,
        peer_port: port_of(peer)?,
        is_listening: state == LISTENING,
        inode: inode.parse().ok()?,
    })
}

fn port_of(address: &str) -> Option<u16> {
    u16::from_str_radix(address.split_once(':')?.1, 16).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn query(labels: &[String]) -> Vec<u8> {
        let mut message = vec![0xab, 0xcd, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0];
        for label in labels {
            message.push(label.len() as u8);
            message.extend(label.bytes());
        }
        message.push(0);
        message
    }

    #[test]
    fn an_ipv4_address_is_the_same_in_an_ipv6_socket() {
        let mapped: std::net::Ipv6Addr = "::ffff:192.0.2.7".parse().unwrap();
        let family = |family: i32| (family as u16).to_ne_bytes();
        let four = [&family(libc::AF_INET)[..], &[1, 187, 192, 0, 2, 7]].concat();
        let six = [
            &family(libc::AF_INET6)[..],
            &[1, 187, 0, 0, 0, 0],
            &mapped.octets(),
        ]
        .concat();
        let expected = Some(Peer::Internet("192.0.2.7:443".parse().unwrap()));
        assert_eq!(Peer::parse(&four), expected);
        assert_eq!(Peer::parse(&six), expected);
        assert_eq!(Peer::parse(&six[..six.len() - 1]), None);
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn a_query_gives_its_name_only_when_whole(
            labels in prop::collection::vec("[a-zA-Z0-9_-]{1,63}", 1..4),
        ) {
            let message = query(&labels);
            prop_assert_eq!(queried_name(&message), Some(labels.join(".").to_lowercase()));
            for end in 0..message.len() {
                prop_assert_eq!(queried_name(&message[..end]), None);
            }
        }

        #[test]
        fn text_is_no_query(text in "\\PC{0,100}") {
            prop_assert_eq!(queried_name(text.as_bytes()), None);
        }
    }
}
