"""Plain crops in tf.data, with its fused crop decoder.

The JPEGs and their sizes are in memory, and libjpeg shrinks each as far as its crop allows. The
IDCT is the fast one, chroma is repeated and not interpolated, and the resize does not antialias.
"""

import math
import os
from functools import partial
from typing import Any

from job import EVAL_FRACTION, Job, Opener, Pass
from PIL import Image

ATTEMPTS = 10
SHRINKS = (1, 2, 4, 8)


def random_boxes(sizes: Any) -> Any:
    """Each image's top, left, height and width, drawn as torchvision draws them.

    TensorFlow's `sample_distorted_bounding_box` has another distribution of areas, so it would
    decode a different amount.
    """
    import tensorflow as tf

    shape = (len(sizes), ATTEMPTS)
    areas = tf.reduce_prod(sizes, 1, keepdims=True) * tf.random.uniform(shape, 0.08, 1.0)
    aspects = tf.exp(tf.random.uniform(shape, math.log(3 / 4), math.log(4 / 3)))
    attempts = tf.round(tf.sqrt(tf.stack([areas / aspects, areas * aspects], 2)))
    fallback = tf.minimum(sizes, tf.round(sizes[:, ::-1] * (4 / 3)))
    attempts = tf.concat([attempts, fallback[:, None]], 1)
    fits = tf.reduce_all((attempts >= 1) & (attempts <= sizes[:, None]), 2)
    first = tf.argmax(tf.cast(fits, tf.int32) * tf.range(ATTEMPTS + 1, 0, -1), 1)
    extents = tf.gather(attempts, first, batch_dims=1)
    corners = tf.floor(tf.random.uniform(sizes.shape) * (sizes - extents + 1))
    return tf.concat([tf.minimum(corners, sizes - extents), extents], 1)


def center_boxes(sizes: Any) -> Any:
    import tensorflow as tf

    sides = tf.floor(tf.reduce_min(sizes, 1, keepdims=True) * EVAL_FRACTION)
    return tf.concat([(sizes - sides) // 2, sides, sides], 1)


def dataset(job: Job, jpegs: Any, sizes: Any) -> Any:
    """Endless batches of images and their indices."""
    import tensorflow as tf

    count, is_training = len(sizes), job.task == "train"

    def plan_epoch(_: Any) -> Any:
        """Draws for the whole epoch at once, which spares each sample a few dozen operations."""
        boxes = tf.cast((random_boxes if is_training else center_boxes)(sizes), tf.int32)
        sides = tf.reduce_min(boxes[:, 2:], 1, keepdims=True)
        halvings = tf.reduce_sum(tf.cast(sides >= job.size * tf.constant(SHRINKS[1:]), tf.int32), 1)
        # With a `ratio`, the window is in the pixels of the shrunken image.
        windows = boxes // tf.gather(SHRINKS, halvings)[:, None]
        flips = tf.random.uniform([count]) < 0.5
        order = tf.random.shuffle(tf.range(count)) if is_training else tf.range(count)
        plans = order, tf.gather(windows, order), tf.gather(halvings, order), flips
        return tf.data.Dataset.from_tensor_slices(plans)

    def load(index: Any, window: Any, halvings: Any, flip: Any) -> tuple[Any, Any]:
        options = {"channels": 3, "dct_method": "INTEGER_FAST", "fancy_upscaling": False}
        decode = partial(tf.io.decode_and_crop_jpeg, tf.gather(jpegs, index), window, **options)
        image = tf.switch_case(halvings, [partial(decode, ratio=ratio) for ratio in SHRINKS])
        image = tf.cast(tf.image.resize(image, (job.size, job.size)), tf.uint8)
        if is_training:
            image = tf.cond(flip, lambda: tf.reverse(image, [1]), lambda: image)
        return image, index

    options = tf.data.Options()
    options.deterministic = False
    options.threading.private_threadpool_size = job.threads
    options.threading.max_intra_op_parallelism = 1
    samples = tf.data.Dataset.counter().flat_map(plan_epoch)
    samples = samples.map(load, num_parallel_calls=2 * job.threads)
    return samples.batch(job.batch_size, drop_remainder=True).prefetch(1).with_options(options)


def prepare(job: Job) -> Opener:
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"
    import tensorflow as tf

    jpegs = tf.constant([path.read_bytes() for path in job.files()])
    sizes = tf.constant([Image.open(path).size[::-1] for path in job.files()], tf.float32)

    def open_loader() -> Pass:
        batches = iter(dataset(job, jpegs, sizes))
        steps = len(sizes) * job.repeats // job.batch_size
        return lambda: (len(next(batches)[0]) for _ in range(steps))

    return open_loader
