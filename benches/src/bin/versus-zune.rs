//! Training batches from a dataset, against the same crops from the source files through
//! zune-jpeg and fast_image_resize.
//!
//! The rival gets every advantage: its files are in memory, its crops are chosen beforehand, its
//! buffers are used again, it checks no checksums, and its threads never wait for a batch to end.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use pcr_benches::{epoch_speed, median, pack};
use pcr_loader::{Builder, Crop, Isa, Level, Loader, Tail};
use pcr_pack::Ladder;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

const SIZE: u32 = 224;
const IMAGE_BYTES: usize = (SIZE * SIZE * 3) as usize;
const BATCH_SIZE: usize = 64;

/// Compare the loader with zune-jpeg and fast_image_resize, an epoch of each in turn
#[derive(Parser)]
struct Args {
    /// A folder of class folders of JPEG files
    images: PathBuf,
    /// Threads on each side
    #[arg(long, default_value_t = pcr_loader::default_threads())]
    threads: usize,
    /// Epochs of each, after one that warms up
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u64).range(1..))]
    rounds: u64,
}

fn main() -> Result<()> {
    let args = Args::parse();
    pcr_benches::warn_if_unoptimised();
    let spectral = pack(&args.images, Ladder::spectral())?;
    let adaptive = pack(&args.images, Ladder::adaptive(SIZE))?;
    let builder = |dataset: &Path| {
        let builder = Loader::builder(dataset).batch_size(BATCH_SIZE).threads(args.threads);
        builder.size(SIZE).tail(Tail::Keep).apply_orientation(false)
    };
    let mut ours = [
        ("spectral, full", builder(spectral.path()).build()?),
        ("adaptive, full", builder(adaptive.path()).build()?),
        ("adaptive, standard", builder(adaptive.path()).level(Level::Standard).build()?),
    ];
    let mut rival = Rival::new(&args, builder(spectral.path()))?;
    rival.check_against(builder(spectral.path()))?;

    let mut rounds = vec![];
    for _ in 0..=args.rounds {
        let theirs = rival.epoch_speed()?;
        let speeds = ours.iter_mut().map(|(_, loader)| epoch_speed(loader));
        rounds.push((theirs, speeds.collect::<Result<Vec<_>>>()?));
    }
    let rounds = &rounds[1..];
    println!("{} images, {} threads, {}", rival.files.len(), args.threads, Isa::best());
    println!("{:<32}{:>9}{:>8}", "medians", "images/s", "ratio");
    println!("{:<32}{:>9.0}", "zune-jpeg + fast_image_resize", median(rounds.iter().map(|r| r.0)));
    for (i, (name, _)) in ours.iter().enumerate() {
        let speed = median(rounds.iter().map(|(_, ours)| ours[i]));
        let ratio = median(rounds.iter().map(|(theirs, ours)| ours[i] / theirs));
        println!("{name:<32}{speed:>9.0}{ratio:>7.2}×");
    }
    Ok(())
}

struct Rival {
    /// The source files, by id.
    files: Vec<Vec<u8>>,
    /// Gives the order and crops of each epoch.
    planner: Loader,
    workers: Vec<Worker>,
}

#[derive(Default)]
struct Worker {
    resizer: Resizer,
    decoded: Vec<u8>,
    /// This thread's share of a batch.
    batch: Vec<u8>,
}

impl Rival {
    fn new(args: &Args, builder: Builder) -> Result<Self> {
        let planner = builder.decode(false).level(1.into()).build()?;
        let mut files = vec![];
        for sample in planner.dataset().samples()? {
            files.push(std::fs::read(args.images.join(sample?.key()?))?);
        }
        let share = BATCH_SIZE.div_ceil(args.threads) * IMAGE_BYTES;
        let worker = |_| Worker { batch: vec![0; share], ..Worker::default() };
        Ok(Self { files, planner, workers: (0..args.threads).map(worker).collect() })
    }

    /// Fails unless both sides make the same pictures.
    fn check_against(&mut self, builder: Builder) -> Result<()> {
        let batch = builder.build()?.epoch(0).next().expect("there is a sample")?;
        let mut errors = vec![];
        for (i, ours) in batch.images().as_bytes().chunks(IMAGE_BYTES).enumerate() {
            let file = &self.files[batch.ids()[i] as usize];
            let theirs = self.workers[0].load(file, batch.crops()[0][i], 0)?;
            let total: u32 = ours.iter().zip(theirs).map(|(a, b)| u32::from(a.abs_diff(*b))).sum();
            errors.push(f64::from(total) / IMAGE_BYTES as f64);
        }
        let error = median(errors);
        ensure!(error < 1.5, "the two sides' pixels differ by {error:.2} on average");
        Ok(())
    }

    fn epoch_speed(&mut self) -> Result<f64> {
        let mut work = vec![];
        for batch in self.planner.next_epoch() {
            let batch = batch?;
            let files = batch.ids().iter().map(|&id| &self.files[id as usize]);
            work.extend(files.zip(batch.crops()[0].clone()));
        }
        let (start, next) = (Instant::now(), AtomicUsize::new(0));
        let run = |worker: &mut Worker| {
            let claims = std::iter::from_fn(|| work.get(next.fetch_add(1, Relaxed)));
            claims
                .enumerate()
                .try_for_each(|(n, (file, crop))| worker.load(file, *crop, n).map(drop))
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = self.workers.iter_mut().map(|w| scope.spawn(|| run(w))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("the rival panicked"))
        })?;
        Ok(work.len() as f64 / start.elapsed().as_secs_f64())
    }
}

impl Worker {
    fn load(&mut self, file: &[u8], crop: Crop, number: usize) -> Result<&[u8]> {
        let options = DecoderOptions::new_fast().jpeg_set_out_colorspace(ColorSpace::RGB);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
        decoder.decode_headers()?;
        let (width, height) = decoder.dimensions().expect("the headers were read");
        let len = width * height * 3;
        self.decoded.resize(len.max(self.decoded.len()), 0);
        decoder.decode_into(&mut self.decoded[..len])?;

        let source =
            ImageRef::new(width as u32, height as u32, &self.decoded[..len], PixelType::U8x3)?;
        let start = number * IMAGE_BYTES % self.batch.len();
        let out = &mut self.batch[start..][..IMAGE_BYTES];
        let Crop { region, flipped, .. } = crop;
        let options = ResizeOptions::new()
            .resize_alg(ResizeAlg::Convolution(FilterType::Bilinear))
            .crop(region.x.into(), region.y.into(), region.width.into(), region.height.into());
        let mut target = Image::from_slice_u8(SIZE, SIZE, out, PixelType::U8x3)?;
        self.resizer.resize(&source, &mut target, &options)?;
        if flipped {
            out.as_chunks_mut::<3>().0.chunks_mut(SIZE as usize).for_each(<[_]>::reverse);
        }
        Ok(out)
    }
}
