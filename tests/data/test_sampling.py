import itertools
import resource
import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import sevir_tf
from sevir_tf.data import last_radar, sampling
from sevir_tf.data.sampling import Sampler
from sevir_tf.data.sevir.archive import open_archive
from sevir_tf.errors import UserError
from sevir_tf.system.parallel import Share, read_ahead
from tests.archives import linked_copy

FRAMES = range(3)


def frame_stream(count, per_step, steps, first_step=0, share=Share(), buffer=32):  # noqa: B008
    """The (event, frame) pairs in some steps' batches."""
    sampler = Sampler(range(count), seed=0, buffer=buffer)

    def read(position):
        return {"pair": np.array([(sampler.event(position), frame) for frame in FRAMES])}

    batches = sampling.shuffled_frames(read, sampler, FRAMES, per_step, first_step, share)
    return [tuple(pair) for batch in itertools.islice(batches, steps) for pair in batch["pair"]]


def test_each_epoch_has_every_event_once_in_a_new_order():
    order = [Sampler(range(20), seed=0).event(position) for position in range(40)]
    assert sorted(order[:20]) == sorted(order[20:]) == list(range(20))
    assert order[:20] != order[20:]
    assert order[:20] != [Sampler(range(20), seed=1).event(position) for position in range(20)]


@pytest.mark.parametrize("workers", [1, 2])
def test_each_epoch_has_every_frame_once_over_all_workers(workers):
    streams = [frame_stream(70, 6, 70, share=Share(worker, workers)) for worker in range(workers)]
    half = len(streams[0]) // 2
    first, second = ([pair for stream in streams for pair in stream[part]] for part in (slice(half), slice(half, None)))
    assert sorted(first) == sorted(second) == list(itertools.product(range(70), FRAMES))
    assert first != second
    assert len({event for event, _ in first[:12]}) > 6


def test_frames_mix_within_the_buffer_and_without_one_they_keep_their_order():
    assert frame_stream(5, 2, 13, first_step=2, buffer=0) == (2 * list(itertools.product(range(5), FRAMES)))[4:]
    assert len({event for event, _ in frame_stream(80, 12, 1, buffer=4)}) == 4
    assert len({event for event, _ in frame_stream(80, 96, 1, buffer=80)}) > 32


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(st.integers(1, 80), st.integers(1, 50), st.integers(0, 30))
def test_resumed_frames_are_those_of_an_unbroken_stream(count, per_step, first_step):
    unbroken = frame_stream(count, per_step, first_step + 3)
    assert frame_stream(count, per_step, 3, first_step) == unbroken[first_step * per_step :]


def test_workers_together_take_the_events_of_a_single_one():
    parts = [itertools.islice(sampling.positions(5, 4, Share(worker, 2)), 2) for worker in (0, 1)]
    assert sorted(itertools.chain(*parts)) == [20, 21, 22, 23]


def test_stormy_events_are_drawn_more_often():
    events = [SimpleNamespace(peak_vil=peak) for peak in (0, 100, 200)]
    sampler = Sampler(range(3), 0, chances=sampling.chances_by_peak(events, 1))
    drawn = Counter(sampler.event(position) for position in range(3160))
    assert [drawn[event] for event in range(3)] == pytest.approx([160, 1000, 2000], rel=0.2)


def test_a_frame_is_never_paired_with_itself_or_a_later_one():
    rng = np.random.default_rng(0)
    joint = np.array([last_radar.any_earlier_frames(rng, 20, oldest=10) for _ in range(200)])
    assert set((np.arange(20) - joint)[joint != last_radar.NONE]) == set(range(1, 11))
    episodes = np.array([last_radar.last_support_frames(rng, 20, n_support=10) for _ in range(200)])
    assert (set(episodes[:, :10].flat), set(episodes[:, 10:].flat)) == ({last_radar.NONE}, {last_radar.NONE, 9})


def test_episodes_hold_the_stored_values_and_can_be_read_again(storms):
    dataset = sevir_tf.episodes(storms, split="test", n_support=2, n_query=3)
    episodes = list(dataset.as_numpy_iterator())
    assert [episode["id"] for episode in episodes] == [episode["id"].numpy() for episode in dataset]
    assert len(episodes) == len(dataset) == 2
    event = next(event for event in open_archive(storms).events if event.id == episodes[0]["id"].decode())
    for name in ("ir069", "ir107", "vil"):
        with h5py.File(storms / "data" / event.entries[name].file_name) as file:
            stored = file[name][event.entries[name].file_index].transpose(2, 0, 1)[..., None]
        np.testing.assert_array_equal(episodes[0]["support"][name], stored[:2])
        np.testing.assert_array_equal(episodes[0]["query"][name], stored[2:5])
    assert episodes[0]["query"]["lght"].shape == (3, 48, 48, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="It concerns glibc.")
def test_a_reading_thread_reuses_its_memory_while_tf_data_runs(storms):
    def fresh_pages():
        before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
        np.ones(3_000_000, np.uint8)
        return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before

    next(iter(sevir_tf.episodes(storms, n_support=1, n_query=1)))
    assert list(read_ahead(lambda _: fresh_pages(), range(3), threads=1))[-1] < 100


@pytest.mark.slow
def test_a_process_exits_with_an_iterator_still_alive(storms):
    script = f"import sevir_tf; episodes = iter(sevir_tf.episodes({str(storms)!r}, 'train')); next(episodes)"
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == 0


def test_a_file_that_is_lost_during_episodes_gives_a_short_error(storms, tmp_path):
    dataset = sevir_tf.episodes(linked_copy(storms, tmp_path), n_support=1, n_query=1)
    assert isinstance(dataset, tf.data.Dataset)
    assert tf.function(lambda episodes: next(episodes)["id"])(iter(dataset)) == next(iter(dataset))["id"]
    next(tmp_path.glob("data/vil/*/*.h5")).unlink()
    for episodes in (dataset, dataset.as_numpy_iterator()):
        with pytest.raises(UserError, match=r"^Cannot read event .* No such file"):
            list(episodes)
    with pytest.raises(tf.errors.InvalidArgumentError, match="No such file") as derived:
        list(dataset.batch(2))
    assert len(str(derived.value)) < 1000
