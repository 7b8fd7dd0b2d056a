//! A small HTTP proxy that breaks chosen requests, and a small file server to put behind it.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

pub use crate::http::Listener;
use crate::http::Reply;

/// What the proxy does to a request.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// This status, without a body.
    Status(u16),
    /// No answer, for as long as the client waits.
    Silence,
    /// The connection is closed without an answer.
    HangUp,
    /// Half of the body, and then the connection is closed.
    Cut,
    /// Half of the body, and then nothing more.
    Stall,
    /// The whole file, whatever range was asked for.
    IgnoreRange,
    /// The body comes one byte at a time, twenty in a second.
    Trickle,
    /// The server gets the request, but the client gets this status.
    StatusAfter(u16),
    /// The server gets the request, and the client's connection is closed without an answer.
    HangUpAfter,
}

/// The faults that a client must ride out.
pub const TRANSIENT: [Fault; 7] = [
    Fault::Cut,
    Fault::Status(503),
    Fault::Silence,
    Fault::Status(429),
    Fault::HangUp,
    Fault::Status(500),
    Fault::Stall,
];

/// Serves the files under `root`, with ranges.
pub fn serve(root: &Path) -> Listener {
    let root = root.to_owned();
    Listener::replying(move |request| Reply::file(request, &root.join(&request.path()[1..])))
}

/// Forwards to a port on loopback. `plan` gets each request's number; the manifest's is usually 0.
pub fn proxy(
    upstream: u16,
    plan: impl Fn(u64) -> Option<Fault> + Send + Sync + 'static,
) -> Listener {
    let count = AtomicU64::new(0);
    Listener::start(move |mut request, mut client| {
        let fault = plan(count.fetch_add(1, SeqCst));
        match fault {
            Some(Fault::Status(status)) => return Reply::new(status).send(client),
            Some(Fault::Silence) => return wait_for_close(client),
            Some(Fault::HangUp) => return Ok(()),
            Some(Fault::IgnoreRange) => request.head.retain(|line| !line.starts_with("range:")),
            _ => {}
        }
        let (mut server, mut answer) = (TcpStream::connect(("127.0.0.1", upstream))?, Vec::new());
        let head = format!("{}\r\nconnection: close\r\n\r\n", request.head.join("\r\n"));
        server.write_all(&[head.as_bytes(), &request.body].concat())?;
        server.read_to_end(&mut answer)?;
        let body = answer.windows(4).position(|gap| gap == b"\r\n\r\n").map_or(0, |at| at + 4);
        match fault {
            Some(Fault::StatusAfter(status)) => Reply::new(status).send(client),
            Some(Fault::HangUpAfter) => Ok(()),
            Some(Fault::Cut) => client.write_all(&answer[..body.midpoint(answer.len())]),
            Some(Fault::Stall) => {
                client.write_all(&answer[..body.midpoint(answer.len())])?;
                wait_for_close(client)
            }
            Some(Fault::Trickle) => {
                client.write_all(&answer[..body])?;
                answer[body..].iter().try_for_each(|&byte| {
                    thread::sleep(Duration::from_millis(50));
                    client.write_all(&[byte])
                })
            }
            _ => client.write_all(&answer),
        }
    })
}

/// Breaks every tenth request, the first among them, with each transient fault in turn.
pub fn one_in_ten(request: u64) -> Option<Fault> {
    request.is_multiple_of(10).then(|| TRANSIENT[request as usize / 10 % TRANSIENT.len()])
}

/// As [`one_in_ten`], for a client that writes: half of the broken requests do reach the server.
/// None of them waits for a time-out.
pub fn one_in_ten_writes(request: u64) -> Option<Fault> {
    use Fault::{HangUp, HangUpAfter, Status, StatusAfter};
    let faults =
        [StatusAfter(503), Status(503), HangUpAfter, HangUp, StatusAfter(500), Status(429)];
    request.is_multiple_of(10).then(|| faults[request as usize / 10 % faults.len()])
}

fn wait_for_close(mut client: TcpStream) -> io::Result<()> {
    io::copy(&mut client, &mut io::sink()).map(drop)
}
