//! A small HTTP proxy that breaks chosen requests, and a small file server to put behind it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::{fs, thread};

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

/// It listens on loopback until it is dropped.
pub struct Listener {
    /// The port on 127.0.0.1.
    pub port: u16,
    stopped: Arc<AtomicBool>,
}

impl Listener {
    /// `answer` gets the lines of each request's head. Every connection carries one request.
    fn start(
        answer: impl Fn(Vec<String>, TcpStream) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, stopped) = (listener.local_addr().unwrap().port(), Arc::<AtomicBool>::default());
        let (answer, stop) = (Arc::new(answer), stopped.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !stop.load(SeqCst)) {
                let answer = answer.clone();
                thread::spawn(move || {
                    let lines = BufReader::new(&client).lines().map_while(Result::ok);
                    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                    if head.is_empty() { Ok(()) } else { answer(head, client) }
                });
            }
        });
        Self { port, stopped }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.stopped.store(true, SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

/// Serves the files under `root`, with ranges.
pub fn serve(root: &Path) -> Listener {
    let root = root.to_owned();
    Listener::start(move |head, mut client| {
        let path = head[0].split([' ', '?']).nth(1).unwrap_or_default();
        // Google's client escapes every punctuation mark of a name.
        let path = path.replace("%2F", "/").replace("%2E", ".");
        let Ok(file) = fs::read(root.join(path.trim_start_matches('/'))) else {
            return refuse(client, 404);
        };
        let range =
            head.iter().find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
        let (status, body) =
            match range.map(|(a, b)| (a.parse().unwrap(), b.parse::<usize>().unwrap())) {
                None => ("200 OK".into(), &file[..]),
                Some((first, _)) if first >= file.len() => return refuse(client, 416),
                Some((first, last)) => {
                    let (last, len) = (last.min(file.len() - 1), file.len());
                    (
                        format!("206 Part\r\nContent-Range: bytes {first}-{last}/{len}"),
                        &file[first..=last],
                    )
                }
            };
        let facts =
            "ETag: \"1\"\r\nLast-Modified: Mon, 01 Jan 2024 00:00:00 GMT\r\nConnection: close";
        let head =
            format!("HTTP/1.1 {status}\r\n{facts}\r\nContent-Length: {}\r\n\r\n", body.len());
        client.write_all(&[head.as_bytes(), body].concat())
    })
}

/// Forwards to a port on loopback. `plan` gets each request's number; the manifest's is usually 0.
pub fn proxy(
    upstream: u16,
    plan: impl Fn(u64) -> Option<Fault> + Send + Sync + 'static,
) -> Listener {
    let count = AtomicU64::new(0);
    Listener::start(move |mut head, mut client| {
        let fault = plan(count.fetch_add(1, SeqCst));
        match fault {
            Some(Fault::Status(status)) => return refuse(client, status),
            Some(Fault::Silence) => return wait_for_close(client),
            Some(Fault::HangUp) => return Ok(()),
            Some(Fault::IgnoreRange) => head.retain(|line| !line.starts_with("range:")),
            _ => {}
        }
        let (mut server, mut answer) = (TcpStream::connect(("127.0.0.1", upstream))?, Vec::new());
        server
            .write_all(format!("{}\r\nconnection: close\r\n\r\n", head.join("\r\n")).as_bytes())?;
        server.read_to_end(&mut answer)?;
        if let Some(Fault::Cut | Fault::Stall) = fault {
            let body = answer.windows(4).position(|gap| gap == b"\r\n\r\n").map_or(0, |at| at + 4);
            answer.truncate(body.midpoint(answer.len()));
        }
        client.write_all(&answer)?;
        if let Some(Fault::Stall) = fault { wait_for_close(client) } else { Ok(()) }
    })
}

/// Breaks every tenth request, the first among them, with each transient fault in turn.
pub fn one_in_ten(request: u64) -> Option<Fault> {
    request.is_multiple_of(10).then(|| TRANSIENT[request as usize / 10 % TRANSIENT.len()])
}

fn refuse(mut client: TcpStream, status: u16) -> io::Result<()> {
    write!(client, "HTTP/1.1 {status} No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
}

fn wait_for_close(mut client: TcpStream) -> io::Result<()> {
    io::copy(&mut client, &mut io::sink()).map(drop)
}
