//! Small datasets, and a comparable form of their batches.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use pcr_format::Manifest;
use pcr_loader::{Batch, Builder, Dataset, Level, Loader, Order, StorageOptions};
use pcr_pack::Packer;
use pcr_pack::source::{Data, Input, Item, Label};
use tempfile::TempDir;

pub const SAMPLES: u64 = 192;
pub const BATCH: usize = 8;
pub const WINDOW: u64 = 200_000;
/// Every server has the dataset at this path. Object stores take the first part for a bucket.
pub const PATH: &str = "bucket/set.pcr";

/// A folder to serve, with a dataset of about twenty records at [`PATH`].
pub struct Site(TempDir);

impl Site {
    pub fn new() -> Self {
        Self::with_seed(0)
    }

    pub fn with_seed(seed: u32) -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        let sample = |n: u32| {
            let data = Data::Bytes(jpeg(seed + n));
            Ok(Item::Sample(Input::new(format!("{n}.jpg"), Label::Integer((n % 5).into()), data)))
        };
        fs::create_dir(site.root().join("bucket")).unwrap();
        let packer = Packer::new(site.dataset()).record_size(120_000).threads(1);
        packer.pack((0..SAMPLES as u32).map(sample), &mut ()).unwrap();
        site
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn dataset(&self) -> PathBuf {
        self.root().join(PATH)
    }

    pub fn manifest(&self) -> Manifest {
        Dataset::open(self.dataset()).unwrap().manifest().clone()
    }

    pub fn level_bytes(&self, level: Level) -> u64 {
        let manifest = self.manifest();
        manifest.level_bytes(manifest.resolve(level).unwrap())
    }

    pub fn record(&self, position: usize) -> PathBuf {
        self.dataset().join(self.manifest().records()[position].name())
    }

    pub fn local(&self) -> Remote {
        Remote { url: self.dataset().to_str().unwrap().into(), options: vec![] }
    }
}

/// Noise, which gives every level some bytes.
fn jpeg(seed: u32) -> Vec<u8> {
    const SIDE: u16 = 96;
    let (mut pixels, mut file) = (vec![0; usize::from(SIDE).pow(2) * 3], Vec::new());
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut pixels);
    let encoder = jpeg_encoder::Encoder::new(&mut file, 92);
    encoder.encode(&pixels, SIDE, SIDE, jpeg_encoder::ColorType::Rgb).unwrap();
    file
}

/// How to reach a dataset.
#[derive(Clone)]
pub struct Remote {
    pub url: String,
    pub options: Vec<(String, String)>,
}

impl Remote {
    pub fn http(port: u16) -> Self {
        Self { url: format!("http://127.0.0.1:{port}/{PATH}"), options: vec![] }
    }

    /// Always with an endpoint on loopback, and either keys or no signing.
    pub fn cloud(scheme: &str, port: u16, keys: Option<(&str, &str)>) -> Self {
        let remote = Self { url: format!("{scheme}://{PATH}"), options: vec![] };
        let remote = remote.with("endpoint", &format!("http://127.0.0.1:{port}"));
        match keys {
            Some((id, secret)) => {
                remote.with("access_key_id", id).with("secret_access_key", secret)
            }
            None => remote.with("anonymous", "true"),
        }
    }

    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.options.push((key.into(), value.into()));
        self
    }

    pub fn open(&self) -> pcr_loader::Result<Dataset> {
        Dataset::open_with(&self.url, &StorageOptions::from_iter(self.options.clone()))
    }

    pub fn loader(&self) -> Builder {
        let builder = Builder::new(self.open().unwrap()).batch_size(BATCH).size(16).threads(2);
        builder.order(Order::Streaming).window(WINDOW)
    }

    pub fn command(&self, verb: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pcr"));
        command.args([verb, &self.url]);
        for (key, value) in &self.options {
            command.arg(format!("--storage-option={key}={value}"));
        }
        command
    }
}

/// The standard output of a command that must succeed.
#[track_caller]
pub fn output(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

#[track_caller]
pub fn json(command: &mut Command) -> serde_json::Value {
    serde_json::from_str(&output(command.arg("--json"))).unwrap()
}

/// A batch's ids, level and pixels.
pub type Seen = (Vec<u64>, u8, blake3::Hash);

pub fn seen(batches: impl Iterator<Item = pcr_loader::Result<Batch>>) -> Vec<Seen> {
    let see = |b: Batch| (b.ids().to_vec(), b.level(), blake3::hash(b.images().as_bytes()));
    batches.map(|batch| see(batch.unwrap())).collect()
}

pub fn first_epoch(builder: Builder) -> Vec<Seen> {
    seen(builder.build().unwrap().epoch(0))
}

/// The bytes that one more epoch reads from storage.
pub fn epoch_bytes(loader: &mut Loader) -> u64 {
    let before = loader.stats().bytes_read;
    seen(loader.next_epoch());
    loader.stats().bytes_read - before
}

/// Every file under `folder`.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut all: Vec<_> =
        paths.flat_map(|p| if p.is_dir() { files(&p) } else { vec![p] }).collect();
    all.sort();
    all
}
