//! A small dataset to serve, and the ways to reach it.

use std::fs;
use std::path::{Path, PathBuf};

use pcr_format::{Dataset, Level, MANIFEST_NAME, Manifest, NewSample, Packing, RecordWriter};
use pcr_jpeg::{Ladder, Transcoder};
use tempfile::TempDir;

/// The number of samples in a site's dataset. A sample's label is its id modulo 5.
pub const SAMPLES: u64 = 192;
const RECORD_BYTES: u64 = 120_000;
/// Every server has the dataset at this path. Object stores take the first part for a bucket.
pub const PATH: &str = "bucket/set.pcr";

/// A folder to serve, with a dataset of about twenty records at [`PATH`].
pub struct Site(TempDir);

impl Default for Site {
    fn default() -> Self {
        Self::new()
    }
}

impl Site {
    /// Writes the dataset into a temporary folder.
    pub fn new() -> Self {
        Self::with_seed(0)
    }

    /// Seeds that are [`SAMPLES`] or more apart give datasets with no image in common.
    pub fn with_seed(seed: u64) -> Self {
        let (site, ladder) = (Self(tempfile::tempdir().unwrap()), Ladder::adaptive(224));
        fs::create_dir_all(site.dataset()).unwrap();
        let (levels, mut transcoder) = (ladder.levels() as u8, Transcoder::default());
        let (mut writer, mut records) = (RecordWriter::new(levels), Vec::new());
        for id in 0..SAMPLES {
            let (key, source) = (format!("{id}.jpg"), jpeg((seed + id) as u32));
            let image = transcoder.transcode(&source, &ladder).unwrap();
            let mut sample = NewSample::new(&key, (image.width, image.height), &image.pieces);
            sample.label = Some(id as i64 % 5);
            sample.source_position = id;
            sample.source_bytes = source.len() as u64;
            writer.push(&sample).unwrap();
            if writer.file_len() >= RECORD_BYTES || id + 1 == SAMPLES {
                let mut file = Vec::new();
                let record = writer.finish(&mut file).unwrap();
                fs::write(site.dataset().join(record.name()), file).unwrap();
                records.push(record);
                writer = RecordWriter::new(levels);
            }
        }
        let packing = Packing::new(ladder.name(), levels, ladder.standard_level() as u8);
        let manifest = Manifest::new(packing, vec![], records).unwrap();
        fs::write(site.dataset().join(MANIFEST_NAME), manifest.to_bytes()).unwrap();
        site
    }

    /// The folder to serve.
    pub fn root(&self) -> &Path {
        self.0.path()
    }

    /// The dataset's folder.
    pub fn dataset(&self) -> PathBuf {
        self.root().join(PATH)
    }

    /// The dataset's manifest.
    pub fn manifest(&self) -> Manifest {
        Dataset::open(self.dataset()).unwrap().manifest().clone()
    }

    /// What an epoch reads at `level`.
    pub fn level_bytes(&self, level: Level) -> u64 {
        let manifest = self.manifest();
        manifest.level_bytes(manifest.resolve(level).unwrap())
    }

    /// The path of a record's file.
    pub fn record(&self, position: usize) -> PathBuf {
        self.dataset().join(self.manifest().records()[position].name())
    }

    /// A record without its last byte, empty, with one bit flipped, and with its neighbour's bytes.
    pub fn damaged_copies(&self, position: usize) -> [Vec<u8>; 4] {
        let original = fs::read(self.record(position)).unwrap();
        let mut flipped = original.clone();
        flipped[original.len() / 2] ^= 1;
        let mut other = fs::read(self.record(position + 1)).unwrap();
        other.resize(original.len(), 0);
        [original[..original.len() - 1].to_vec(), Vec::new(), flipped, other]
    }

    /// Puts a new file in a record's place, which leaves mappings of the old one intact.
    pub fn replace_record(&self, position: usize, bytes: &[u8]) {
        fs::remove_file(self.record(position)).unwrap();
        fs::write(self.record(position), bytes).unwrap();
    }

    /// The dataset as a local folder.
    pub fn local(&self) -> Location {
        Location { url: self.dataset().to_str().unwrap().into(), options: vec![] }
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
pub struct Location {
    /// A URL or a folder.
    pub url: String,
    /// Storage options.
    pub options: Vec<(String, String)>,
}

impl Location {
    /// The dataset on an HTTP server on loopback.
    pub fn http(port: u16) -> Self {
        Self { url: format!("http://127.0.0.1:{port}/{PATH}"), options: vec![] }
    }

    /// Always with an endpoint on loopback, and either keys or no signing.
    pub fn cloud(scheme: &str, port: u16, keys: Option<(&str, &str)>) -> Self {
        let remote = Self { url: format!("{scheme}://{PATH}"), options: vec![] };
        let mut remote = remote.with("endpoint", &format!("http://127.0.0.1:{port}"));
        if scheme == "s3" {
            // With a region too, nothing is looked up in the user's `~/.aws`.
            remote = remote.with("region", "us-east-1");
        }
        match keys {
            Some((id, secret)) => {
                remote.with("access_key_id", id).with("secret_access_key", secret)
            }
            None => remote.with("anonymous", "true"),
        }
    }

    /// Adds a storage option.
    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.options.push((key.into(), value.into()));
        self
    }
}
