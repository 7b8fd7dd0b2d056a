//! A scratch folder to run `pcr` in, drawn images, and outside tools.

use std::collections::BTreeMap;
use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::process::Command;

use image::{DynamicImage, ImageFormat, RgbImage};
use pcr_format::Dataset;
use pcr_pack::source::{Data, Input, Item, Label};
use pcr_pack::{Packer, Summary};
pub use pcr_testkit::{has_tool, real_images, skip};
use serde_json::Value;

pub struct Scratch(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `count` JPEGs in `src/cat` and `src/dog` together.
    pub fn with_pets(count: u32) -> Self {
        let scratch = Self::new();
        for n in 0..count {
            scratch.put(&format!("src/{}/{n}.jpg", ["cat", "dog"][n as usize % 2]), jpeg(n, 48));
        }
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn open(&self, name: &str) -> Dataset {
        Dataset::open(self.path(name)).unwrap()
    }

    /// Runs `pcr` with arguments split at spaces.
    pub fn pcr(&self, args: &str) -> Ran {
        Ran::of(&mut self.command(args))
    }

    pub fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pcr"));
        command.args(args.split(' ')).current_dir(self.0.path());
        command
    }

    /// Runs a line of `sh`, in which `$PCR` is the executable.
    pub fn shell(&self, line: &str) -> Ran {
        let mut shell = Command::new("sh");
        Ran::of(
            shell
                .args(["-c", line])
                .env("PCR", env!("CARGO_BIN_EXE_pcr"))
                .current_dir(self.0.path()),
        )
    }

    /// All that a dataset says of each sample, in the order of their ids.
    pub fn contents(&self, name: &str) -> Vec<Content> {
        let data = self.open(name);
        let content = |sample: pcr_format::Sample<'_>| Content {
            key: sample.key().unwrap().into(),
            label: sample.label(),
            fields: sample
                .fields()
                .unwrap()
                .into_iter()
                .map(|(f, v)| (f.name().into(), v))
                .collect(),
            image: blake3::hash(&sample.jpeg_with_metadata(pcr_format::Level::Full).unwrap()),
        };
        (0..data.len()).map(|id| content(data.sample(id).unwrap())).collect()
    }

    pub fn sample(&self, dataset: &str, key: &str) -> Content {
        self.contents(dataset).into_iter().find(|sample| sample.key == key).expect(key)
    }

    /// Packs one drawn image for each key into `out`.
    pub fn pack_keys(&self, keys: &[&str]) -> Summary {
        let items = (0..).zip(keys).map(|(n, key)| sample(key, Label::None, jpeg(n, 16)));
        Packer::new(self.path("out")).pack(items, &mut ()).unwrap()
    }
}

#[derive(Debug, PartialEq)]
pub struct Content {
    pub key: String,
    pub label: Option<i64>,
    pub fields: BTreeMap<String, pcr_format::Value>,
    pub image: blake3::Hash,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let ran = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: ran.status.code().unwrap(), out: text(ran.stdout), err: text(ran.stderr) }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.status, 0, "{self:?}");
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().out).unwrap()
    }

    #[track_caller]
    pub fn fails_with(self, words: &str) -> Self {
        assert!(self.status == 1 && self.err.contains(words), "wanted {words:?} in {self:?}");
        self
    }
}

pub fn sample(key: &str, label: Label, file: Vec<u8>) -> pcr_pack::Result<Item> {
    Ok(Item::Sample(Input::new(key, label, Data::Bytes(file))))
}

/// The keys and reasons in the JSON of `pcr pack`.
pub fn rejections(summary: &Value) -> BTreeMap<&str, &str> {
    let rows = summary["rejected"].as_array().unwrap().iter();
    rows.map(|row| (row["key"].as_str().unwrap(), row["reason"].as_str().unwrap())).collect()
}

/// Every file under `folder`, by its relative path.
pub fn files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            found.extend(files(&entry.path()).into_iter().map(|(k, v)| (format!("{name}/{k}"), v)));
        } else {
            found.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    found
}

/// Smooth waves, different for each seed.
pub fn picture(seed: u32, side: u32) -> RgbImage {
    RgbImage::from_fn(side, side, |x, y| {
        let phase = (x + seed) as f32 / 5.0 + (y * (seed % 5 + 1)) as f32 / 11.0;
        [0.0, 0.5, 1.0].map(|shift: f32| (128.0 + 90.0 * (phase + shift).sin()) as u8).into()
    })
}

pub fn jpeg(seed: u32, side: u32) -> Vec<u8> {
    let (mut file, pixels) = (Vec::new(), picture(seed, side));
    let encoder = jpeg_encoder::Encoder::new(&mut file, 90);
    encoder.encode(&pixels, side as u16, side as u16, jpeg_encoder::ColorType::Rgb).unwrap();
    file
}

/// A JPEG with an EXIF segment that holds only this orientation.
pub fn oriented(jpeg: &[u8], orientation: u8) -> Vec<u8> {
    let exif = b"\xFF\xE1\0\x22Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0";
    [&jpeg[..20], exif, &[orientation], &[0; 7], &jpeg[20..]].concat()
}

pub fn encoded(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// libjpeg-turbo's pixels as a PNM file, or its complaint. A warning is a complaint too.
pub fn djpeg(file: &Path) -> Result<Vec<u8>, String> {
    let ran = Command::new("djpeg").arg(file).output().unwrap();
    if ran.status.success() && ran.stderr.is_empty() {
        return Ok(ran.stdout);
    }
    Err(String::from_utf8_lossy(&ran.stderr).into())
}
