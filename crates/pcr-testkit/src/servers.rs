//! Real servers, each started on loopback for one test.
//!
//! A test whose server is not installed is skipped.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::needs::{python, skip};
use crate::site::{PATH, Site};
use crate::support::wait_until;

/// The access key and secret that the S3 servers expect.
pub const KEYS: (&str, &str) = ("dummy-id", "dummy-secret");

/// A server's process, which is killed when this is dropped.
pub struct Server {
    /// The port on 127.0.0.1.
    pub port: u16,
    process: Child,
    work: TempDir,
}

impl Server {
    /// An HTTP server.
    pub fn nginx(site: &Site) -> Option<Self> {
        let program =
            if Path::new("/usr/sbin/nginx").exists() { "/usr/sbin/nginx" } else { "nginx" };
        is_installed("nginx", Command::new(program).arg("-v"))?;
        Some(Self::start(|port, work| {
            let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
            let temporary = temporary.map(|name| format!("{name}_temp_path {name};")).concat();
            let config = format!(
                "daemon off; master_process off; pid pid; events {{}}
                 http {{ {temporary} log_format sent '$body_bytes_sent $uri'; access_log access sent;
                         server {{ listen 127.0.0.1:{port}; root {:?}; }} }}",
                site.root()
            );
            fs::write(work.join("config"), config).unwrap();
            let mut command = Command::new(program);
            command.args(["-e", "stderr", "-c", "config", "-p"]).arg(work);
            command
        }))
    }

    /// An S3 server that checks signatures.
    pub fn rclone(site: &Site) -> Option<Self> {
        Self::rclone_with(site.root(), &["--read-only"])
    }

    /// As [`rclone`](Self::rclone), but writable. Its bucket `bucket` is that folder in `root`.
    pub fn rclone_writable(root: &Path) -> Option<Self> {
        fs::create_dir_all(root.join("bucket")).unwrap();
        Self::rclone_with(root, &[])
    }

    /// An imitation of S3, in which the dataset is also public.
    pub fn moto(site: &Site) -> Option<Self> {
        let server = Self::moto_empty()?;
        for file in fs::read_dir(site.dataset()).unwrap().flatten() {
            let name = file.file_name().into_string().unwrap();
            server.put(&format!("{PATH}/{name}"), &fs::read(file.path()).unwrap());
        }
        Some(server)
    }

    /// An imitation of S3 with one empty bucket, `bucket`. It has conditional writes.
    pub fn moto_empty() -> Option<Self> {
        let mut command = python(&["moto", "flask"])?;
        let server = Self::start(|port, work| {
            command.env("AWS_EC2_METADATA_DISABLED", "true").env("HOME", work);
            command.args(["-m", "moto.server", "-H", "127.0.0.1", "-p", &port.to_string()]);
            command
        });
        server.put("bucket", &[]);
        Some(server)
    }

    fn rclone_with(root: &Path, flags: &[&str]) -> Option<Self> {
        is_installed("rclone", Command::new("rclone").arg("version"))?;
        Some(Self::start(|port, work| {
            let mut command = Command::new("rclone");
            command.args(["serve", "s3"]).args(flags).arg(root);
            command.arg(format!("--addr=127.0.0.1:{port}"));
            command.arg(format!("--auth-key={},{}", KEYS.0, KEYS.1));
            command.arg("--config").arg(work.join("config")).arg("--cache-dir").arg(work);
            command
        }))
    }

    /// Creates a bucket or a public object in moto, which wants a signature but does not check it.
    fn put(&self, path: &str, body: &[u8]) {
        let (port, len, id) = (self.port, body.len(), KEYS.0);
        let acl = if path.contains('/') { "public-read" } else { "private" };
        let head = format!(
            "PUT /{path} HTTP/1.0\r\nHost: 127.0.0.1:{port}\r\nContent-Length: {len}\r\n\
             x-amz-acl: {acl}\r\nAuthorization: AWS4-HMAC-SHA256 \
             Credential={id}/20240101/us-east-1/s3/aws4_request, SignedHeaders=host, Signature=0\r\n\r\n"
        );
        let (mut server, mut answer) =
            (TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new());
        server.write_all(&[head.as_bytes(), body].concat()).unwrap();
        server.read_to_string(&mut answer).unwrap();
        assert_eq!(answer.split(' ').nth(1), Some("200"), "{answer}");
    }

    /// The bytes of records and the requests for them in nginx's log, which is then emptied.
    pub fn take_log(&self) -> (u64, u64) {
        // nginx has one thread, so by the time that it logs this request it has logged the rest.
        let mut marker = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        marker.write_all(b"GET /marker HTTP/1.0\r\n\r\n").unwrap();
        let (path, mut log) = (self.work.path().join("access"), String::new());
        wait_until("nginx to log", || {
            log = fs::read_to_string(&path).unwrap();
            log.ends_with("/marker\n")
        });
        fs::write(path, "").unwrap();
        let records = log.lines().filter(|line| line.ends_with(".rec"));
        let bytes = records.map(|line| line.split(' ').next().unwrap().parse::<u64>().unwrap());
        bytes.fold((0, 0), |(sum, count), bytes| (sum + bytes, count + 1))
    }

    fn start(command: impl FnOnce(u16, &Path) -> Command) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let work = tempfile::tempdir().unwrap();
        let errors = work.path().join("errors");
        let mut command = command(port, work.path());
        command.stdout(Stdio::null()).stderr(fs::File::create(&errors).unwrap());
        let mut server = Self { port, process: command.spawn().unwrap(), work };
        wait_until("a server to listen", || {
            let ended = server.process.try_wait().unwrap();
            assert!(ended.is_none(), "{}", fs::read_to_string(&errors).unwrap());
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn is_installed(name: &str, probe: &mut Command) -> Option<()> {
    if probe.output().is_ok_and(|output| output.status.success()) {
        return Some(());
    }
    skip(&format!("{name} is not installed"));
    None
}
