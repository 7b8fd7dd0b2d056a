//! Just enough of an HTTP server to imitate others on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

/// A request as it arrived.
#[derive(Clone, Debug)]
pub struct Request {
    /// The request line, and then one line for each header.
    pub head: Vec<String>,
    /// As many bytes as `Content-Length` said.
    pub body: Vec<u8>,
}

impl Request {
    /// Such as `GET`.
    pub fn method(&self) -> &str {
        self.head[0].split(' ').next().unwrap_or_default()
    }

    /// The path and the query, still escaped.
    pub fn target(&self) -> &str {
        self.head[0].split(' ').nth(1).unwrap_or("/")
    }

    /// The path, unescaped.
    pub fn path(&self) -> String {
        let mut parts = self.target().split('?').next().unwrap_or_default().split('%');
        let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
        for part in parts {
            bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
            bytes.extend(part[2..].bytes());
        }
        String::from_utf8(bytes).unwrap()
    }

    /// A header's value, which is empty if the header is absent.
    pub fn header(&self, name: &str) -> &str {
        let mut headers = self.head[1..].iter().filter_map(|line| line.split_once(':'));
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or("", |(_, text)| text.trim())
    }

    /// Whether `text` is anywhere in the request line or the headers.
    pub fn mentions(&self, text: &str) -> bool {
        self.head.iter().any(|line| line.contains(text))
    }

    fn read(client: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(client);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let mut request = (!head.is_empty()).then_some(Self { head, body: Vec::new() })?;
        request.body.resize(request.header("content-length").parse().unwrap_or(0), 0);
        reader.read_exact(&mut request.body).ok().map(|()| request)
    }
}

/// An answer to send.
#[must_use]
pub struct Reply {
    status: u16,
    headers: String,
    body: Vec<u8>,
    is_chunked: bool,
}

impl Reply {
    /// This status, without a body.
    pub fn new(status: u16) -> Self {
        Self { status, headers: String::new(), body: Vec::new(), is_chunked: false }
    }

    /// The file at `path`, or the range of it that `request` asks for.
    pub fn file(request: &Request, path: &Path) -> Self {
        let Ok(file) = fs::read(path) else { return Self::new(404) };
        let range = request.header("range").strip_prefix("bytes=").and_then(|r| r.split_once('-'));
        let reply = match range.map(|(a, b)| (a.parse().unwrap(), b.parse::<usize>().unwrap())) {
            None => Self::new(200).body(file),
            Some((first, _)) if first >= file.len() => return Self::new(416),
            Some((first, last)) => {
                let (last, len) = (last.min(file.len() - 1), file.len());
                let range = format!("bytes {first}-{last}/{len}");
                Self::new(206).header("Content-Range", &range).body(&file[first..=last])
            }
        };
        reply.header("ETag", "\"1\"").header("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT")
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Sends the body in chunks, without saying its length.
    pub fn chunked(self) -> Self {
        Self { is_chunked: true, ..self }
    }

    /// Writes it, and closes the connection.
    pub fn send(self, mut client: TcpStream) -> io::Result<()> {
        let Self { status, headers, mut body, is_chunked } = self;
        let mut length = format!("Content-Length: {}", body.len());
        if is_chunked {
            let frame = |c: &[u8]| [format!("{:x}\r\n", c.len()).as_bytes(), c, b"\r\n"].concat();
            body = body.chunks(1000).chain([&[][..]]).flat_map(frame).collect();
            length = "Transfer-Encoding: chunked".into();
        }
        let head = format!("HTTP/1.1 {status} -\r\n{headers}{length}\r\nConnection: close\r\n\r\n");
        client.write_all(&[head.as_bytes(), &body].concat())
    }
}

/// It listens on loopback until it is dropped.
pub struct Listener {
    /// The port on 127.0.0.1.
    pub port: u16,
    stopped: Arc<AtomicBool>,
    log: Arc<Mutex<Vec<Request>>>,
}

impl Listener {
    /// A server that answers each request with what `reply` makes of it.
    pub fn replying(reply: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::start(move |request, client| reply(&request).send(client))
    }

    /// Such as `http://127.0.0.1:8000`.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// The requests since the last call, without their bodies.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.log.lock().unwrap())
    }

    /// Every connection carries one request, and has a thread of its own.
    pub(crate) fn start(
        answer: impl Fn(Request, TcpStream) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let this = Self { port, stopped: Arc::default(), log: Arc::default() };
        let (answer, stop, log) = (Arc::new(answer), this.stopped.clone(), this.log.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !stop.load(SeqCst)) {
                let (answer, log) = (answer.clone(), log.clone());
                thread::spawn(move || {
                    let Some(request) = Request::read(&client) else { return Ok(()) };
                    log.lock().unwrap().push(Request { head: request.head.clone(), body: vec![] });
                    answer(request, client)
                });
            }
        });
        this
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.stopped.store(true, SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}
