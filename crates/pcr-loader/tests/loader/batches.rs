//! What batches hold.

use std::collections::HashSet;

use half::{bf16, f16};
use pcr_jpeg::Ladder;
use pcr_loader::{
    Builder, Dataset, DecodeOptions, Dtype, Isa, Layout, Level, Order, Tail, Task, Transform,
};

use crate::fixture::{Seen, builder, dataset, first_epoch, ids, key, pack, picture, seen, steps};

#[test]
fn threads_prefetch_and_instruction_sets_change_nothing() {
    let data = dataset(37);
    let expected = first_epoch(builder(&data).threads(1).prefetch(1));
    assert_eq!(expected.len(), 9);
    for (threads, prefetch) in [(2, 1), (3, 5), (16, 100)] {
        assert_eq!(first_epoch(builder(&data).threads(threads).prefetch(prefetch)), expected);
    }
    for isa in Isa::available() {
        let options = DecodeOptions::default().isa(isa);
        assert_eq!(first_epoch(builder(&data).decode_options(options)), expected, "{isa}");
    }
}

#[test]
fn each_iteration_is_a_new_epoch_and_each_seed_a_new_run() {
    let data = dataset(20);
    let mut loader = builder(&data).build().unwrap();
    let [first, second] = [(); 2].map(|()| steps(loader.next_epoch()));
    assert_eq!(first.len() as u64, loader.len());
    assert_ne!(ids(&first), ids(&second));
    assert_eq!(steps(loader.epoch(1)), second);
    assert_eq!(steps(loader.epoch(0)), first);
    assert_ne!(ids(&first_epoch(builder(&data).seed(1))), ids(&first));
    let crop_of_7 =
        |steps: &[Vec<_>]| steps.concat().into_iter().find(|s: &Seen| s.id == 7).unwrap().crop;
    assert_ne!(crop_of_7(&first), crop_of_7(&second));
    assert_eq!((loader.stats().batches, loader.stats().images), (20, 80));
}

#[test]
fn ranks_split_the_batches_of_one_process() {
    let data = dataset(30);
    let whole = first_epoch(builder(&data).batch_size(12));
    let ranks = [0, 1, 2].map(|rank| first_epoch(builder(&data).rank(rank, 3)));
    assert!(ranks.iter().all(|steps| steps.len() == 2));
    for (step, batch) in whole.iter().enumerate() {
        assert_eq!(&ranks.each_ref().map(|steps| &steps[step][..]).concat(), batch);
    }
}

#[test]
fn evaluation_sees_each_sample_once() {
    let data = dataset(21);
    for world in [1, 2, 5, 25] {
        let mut all = vec![];
        for rank in 0..world {
            let mut loader = builder(&data).task(Task::Eval).rank(rank, world).build().unwrap();
            let batches: Vec<_> = loader.epoch(0).map(Result::unwrap).collect();
            assert_eq!(batches.len() as u64, loader.len());
            for batch in batches {
                assert!(batch.ids().iter().map(|&id| id as i64 % 5).eq(batch.labels().to_vec()));
                assert_eq!(batch.images().shape(), [batch.len(), 16, 16, 3]);
                all.extend_from_slice(batch.ids());
            }
        }
        all.sort_unstable();
        assert!(all.into_iter().eq(0..21), "{world}");
    }
}

#[test]
fn padding_is_flagged() {
    let data = dataset(6);
    let last = builder(&data).tail(Tail::Pad).build().unwrap().epoch(0).last().unwrap().unwrap();
    assert_eq!(last.padding(), [false, false, true, true]);
}

#[test]
fn a_change_applies_from_the_next_batch_whatever_was_prefetched() {
    let data = dataset(24);
    let at = |level, size| first_epoch(builder(&data).level(level).size(size));
    let (full, low, large) = (at(Level::Full, 16), at(1.into(), 16), at(1.into(), 24));
    assert_ne!(full[0][0].pixels, low[0][0].pixels);

    let mut loader = builder(&data).prefetch(6).build().unwrap();
    let mut epoch = loader.epoch(0);
    let held = epoch.next().unwrap().unwrap();
    loader.set_level(1.into()).unwrap();
    assert_eq!(steps(epoch.by_ref().take(2)), low[1..3]);
    loader.set_sizes(&[24]).unwrap();
    assert!(loader.set_level(11.into()).is_err() && loader.set_sizes(&[0]).is_err());
    drop(loader);
    assert_eq!(std::thread::spawn(|| steps(epoch)).join().unwrap(), large[3..]);
    assert_eq!(seen(&held), full[0]);
}

#[test]
fn subsets_and_weights_choose_the_samples() {
    let folder = dataset(20);
    let data = Dataset::open(&folder).unwrap();
    let chosen = data.ids(&[19, 3, 17, 4].map(key)).unwrap();
    assert_eq!(chosen, [19, 3, 17, 4]);
    assert!(data.ids(&["nowhere.jpg"]).unwrap_err().to_string().contains("nowhere.jpg"));
    let subset = Builder::new(data.clone()).batch_size(4).size(16).subset(chosen.clone());
    assert_eq!(ids(&first_epoch(subset.clone().order(Order::Sequential))), chosen);

    let weights = (0..20).map(|id| [(3, 3.0), (17, 1.0), (5, 9.0)].into_iter().find(|w| w.0 == id));
    let weighted = subset.weights(weights.map(|w| w.map_or(0.0, |w| w.1))).epoch_size(16);
    let samples = first_epoch(weighted).concat();
    let count = |id| samples.iter().filter(|sample| sample.id == id).count();
    assert_eq!((samples.len(), count(3), count(17)), (16, 12, 4));
    assert_eq!(samples.iter().map(|sample| &sample.pixels).collect::<HashSet<_>>().len(), 16);
}

#[test]
fn one_decode_gives_several_views() {
    let data = dataset(4);
    let exact = builder(&data).decode_options(DecodeOptions::default().reduced_idct(false));
    let random = Transform::random_resized_crop;
    let transforms = [random(16), random(16), Transform::center_crop(40)];
    let batch =
        exact.clone().transforms(transforms).build().unwrap().epoch(0).next().unwrap().unwrap();
    assert_eq!(batch.views().iter().map(|view| view.shape()[1]).collect::<Vec<_>>(), [16, 16, 40]);
    assert_ne!(batch.crops()[0], batch.crops()[1]);
    assert_eq!(seen(&batch), first_epoch(exact.clone())[0]);
    let center = first_epoch(exact.transforms([Transform::center_crop(40)])).concat();
    assert!(center.iter().flat_map(|sample| &sample.pixels).eq(batch.views()[2].as_bytes()));
}

#[test]
fn floats_are_the_normalised_bytes() {
    let data = dataset(4);
    let (mean, std) = ([0.5, 0.25, 0.0], [0.5, 1.0, 0.2]);
    let load = |dtype, layout| {
        let builder = builder(&data).size(15).normalize(mean, std).dtype(dtype).layout(layout);
        builder.build().unwrap().epoch(0).next().unwrap().unwrap().take_views().remove(0)
    };
    let bytes = load(Dtype::Uint8, Layout::ChannelsLast);
    let floats = load(Dtype::Float32, Layout::ChannelsFirst);
    assert_eq!(floats.shape(), [4, 3, 15, 15]);
    let floats = floats.as_f32().unwrap();
    for (i, &byte) in bytes.as_bytes().iter().enumerate() {
        let (sample, pixel, channel) = (i / 675, i % 675 / 3, i % 3);
        let expected = (f32::from(byte) / 255.0 - mean[channel]) / std[channel];
        assert!((floats[sample * 675 + channel * 225 + pixel] - expected).abs() < 1e-5);
    }
    let halves = load(Dtype::Float16, Layout::ChannelsFirst);
    assert!(floats.iter().map(|&v| f16::from_f32(v)).eq(halves.as_f16().unwrap().to_vec()));
    let halves = load(Dtype::Bfloat16, Layout::ChannelsFirst);
    assert!(floats.iter().map(|&v| bf16::from_f32(v)).eq(halves.as_bf16().unwrap().to_vec()));
}

#[test]
fn orientation_can_be_left_alone() {
    let source = |orientation| [(key(0), picture(0, (160, 120), orientation))];
    let [turned, plain] = [Some(6), None].map(|exif| pack(&source(exif), &Ladder::libjpeg()));
    let first = |builder: Builder| {
        builder.task(Task::Eval).build().unwrap().epoch(0).next().unwrap().unwrap()
    };
    let applied = first(builder(&turned));
    assert_eq!((applied.source_sizes()[0], applied.orientations()[0].to_exif()), ((120, 160), 6));
    let ignored = first(builder(&turned).apply_orientation(false));
    assert_eq!((ignored.source_sizes()[0], ignored.orientations()[0].to_exif()), ((160, 120), 1));
    assert_eq!(seen(&ignored), seen(&first(builder(&plain))));
    assert_ne!(applied.images().as_bytes(), ignored.images().as_bytes());
}

#[test]
fn jpeg_bytes_equal_the_format_readers() {
    let data = dataset(20);
    let (ours, reader) = (Dataset::open(&data).unwrap(), pcr_format::Dataset::open(&data).unwrap());
    let decoded = first_epoch(builder(&data));
    let mut loader = builder(&data).level(Level::Standard).decode(false).build().unwrap();
    for (batch, decoded) in loader.epoch(0).map(Result::unwrap).zip(decoded) {
        assert_eq!((batch.views().len(), batch.jpegs().len()), (0, 4));
        assert!(batch.crops()[0].iter().eq(decoded.iter().map(|sample| &sample.crop)));
        for (&id, jpeg) in batch.ids().iter().zip(batch.jpegs()) {
            assert_eq!(jpeg, &reader.sample(id).unwrap().jpeg(Level::Standard).unwrap());
            assert_eq!(jpeg, &ours.sample(id).unwrap().jpeg(Level::Standard).unwrap());
            assert_eq!(ours.sample(id).unwrap().key().unwrap(), key(id));
        }
    }
    assert_eq!(ours.source_order().unwrap(), reader.source_order().unwrap());
}

#[test]
fn bad_options_are_refused_by_name() {
    let data = dataset(9);
    let base = || builder(&data);
    for (builder, name) in [
        (base().batch_size(0), "batch size"),
        (base().batch_size(10), "do not fill a global batch of 10"),
        (base().batch_size(1 << 20).tail(Tail::Pad).size(16_000), "64 GiB"),
        (base().threads(0), "threads"),
        (base().prefetch(usize::MAX), "prefetch"),
        (base().rank(2, 2), "rank"),
        (base().rank(0, 0), "world size"),
        (base().rank(0, 2).tail(Tail::Keep), "unequal"),
        (base().level(11.into()), "level 11"),
        (base().subset([]), "no samples"),
        (base().subset([9]), "no sample 9"),
        (base().weights([1.0]), "weights"),
        (base().epoch_size(8), "needs weights"),
        (base().transforms([]), "transforms"),
        (base().normalize([0.0; 3], [1.0, 0.0, 1.0]), "std"),
    ] {
        let error = builder.build().unwrap_err().to_string();
        assert!(error.contains(name), "{error}");
    }
}
