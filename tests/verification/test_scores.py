import numpy as np
import pytest
import tensorflow as tf

from sevir_tf.data.episodes import Case
from sevir_tf.data.vil import THRESHOLDS
from sevir_tf.verification import fractions, scores
from sevir_tf.verification.ssim import multiscale_ssim
from sevir_tf.verification.tally import join_tallies, tally_case
from tests.verification.samples import radar_pair, reference_fss, reference_scores, results_of, tallies_of


def pixels(truth, prediction):
    return np.reshape(truth, (1, 1, -1, 1)).astype(np.uint8), {"adapted": np.reshape(prediction, (1, 1, -1, 1))}


@pytest.fixture(scope="module", params=["whole", "with missing radar"])
def scored(request):
    truth, prediction = radar_pair(0, frames=3)
    if request.param != "whole":
        truth[0, :50, 20:90] = truth[1, ::7, ::5] = 255
    events = {"A": (truth[:2], {"adapted": prediction[:2]}), "B": (truth[2:], {"adapted": prediction[2:]})}
    return truth, prediction, scores.pooled(tallies_of(events, spatial=True)).loc["adapted"]


def test_contingency_scores_equal_the_scores_package(scored):
    truth, prediction, ours = scored
    each_csi = []
    for threshold in THRESHOLDS:
        expected = reference_scores(truth, prediction, threshold)
        assert ours[list(expected)].to_dict() == pytest.approx(expected, rel=1e-10)
        each_csi.append(expected[f"csi{threshold}"])
    assert ours.mean_csi == pytest.approx(np.mean(each_csi), rel=1e-10)


def test_fss_equals_the_scores_package(scored):
    truth, prediction, ours = scored
    for threshold in fractions.THRESHOLDS:
        for scale in fractions.SCALES:
            expected = reference_fss(truth, prediction, threshold, scale)
            assert ours[f"fss{threshold}_{scale}km"] == pytest.approx(expected, abs=1e-5)


def test_errors_are_in_vil_codes(scored):
    truth, prediction, ours = scored
    error = (prediction.astype(float) - truth)[truth != 255]
    assert [ours.mae, ours.mse] == pytest.approx([np.abs(error).mean(), np.square(error).mean()], rel=1e-6)


def test_ssim_equals_tensorflows_on_whole_codes():
    truth, prediction = radar_pair(1, frames=1, size=384)
    predictions = np.concatenate([prediction, truth, 0 * truth, 254 - prediction, 0.5 * prediction + 60])
    expected = tf.image.ssim_multiscale(truth, predictions.astype(np.uint8), 255, filter_size=11, filter_sigma=1.5)
    assert multiscale_ssim(truth[0, ..., 0], list(predictions[..., 0])) == pytest.approx(expected.numpy(), abs=5e-5)


def test_ssim_leaves_out_windows_that_touch_missing_radar():
    truth, prediction = (images[0, ..., 0] for images in radar_pair(2, frames=1, size=384))
    expected = multiscale_ssim(truth[:256, :256], [prediction[:256, :256]])
    truth[256:] = truth[:, 256:] = 255
    assert multiscale_ssim(truth, [prediction]) == pytest.approx(expected, abs=1e-5)


def test_an_event_without_radar_changes_no_score():
    truth, prediction = radar_pair(3)
    events = {"A": (truth, {"adapted": prediction}), "B": (np.full_like(truth, 255), {"adapted": prediction})}
    tallies = tallies_of(events, spatial=True)
    for protocol in (scores.pooled, scores.averaged_over_events):
        np.testing.assert_array_equal(protocol(tallies), protocol(tallies[tallies.id == "A"]))
        assert protocol(tallies).notna().all(axis=None)
    assert results_of(tallies).left_out[["id", "reason"]].to_numpy().tolist() == [
        ["B", "no radar in the scored frames"]
    ]


def test_the_threshold_is_an_event_and_255_is_in_no_count():
    row = tallies_of({"A": pixels([73, 74, 75, 255], [74, 74, 73, 200])}).iloc[0]
    assert (row.hits74, row.misses74, row.false_alarms74, row.pixels, row.absolute_error) == (1, 1, 1, 3, 3)


def test_the_thesis_gives_an_empty_event_a_perfect_score():
    tallies = tallies_of({"A": pixels([80, 80], [80, 0]), "B": pixels([0, 0], [0, 0])})
    assert results_of(tallies).summary.csi74[0] == 0.5
    thesis = results_of(tallies, protocol="thesis").summary.iloc[0]
    assert (thesis.csi74, thesis.protocol) == (0.75, "thesis")


def test_a_zero_denominator_gives_nan():
    row = scores.pooled(tallies_of({"A": pixels([0, 0], [80, 0])})).iloc[0]
    assert row[["pod74", "bias74", "csi133", "sucr133", "hss133"]].isna().all()
    assert row.csi74 == row.sucr74 == 0
    assert np.isnan(row.mean_csi)  # Nothing was observed.


def test_mean_csi_is_over_the_observed_thresholds_whatever_was_predicted():
    assert scores.pooled(tallies_of({"A": pixels([80, 20], [250, 0])})).mean_csi.item() == (1 / 2 + 1) / 2


def test_nan_is_never_scored_as_clear_sky():
    truth = np.reshape([0, 80, 80, 80], (1, 2, 2, 1)).astype(np.uint8)
    events = {"A": (truth, {"adapted": np.where(truth, truth, np.nan)}), "B": (truth, {"adapted": truth})}
    assert scores.pooled(tallies_of(events)).isna().all(axis=None)
    assert scores.pooled(tallies_of({"A": pixels([255, 80], [np.nan, 80])})).csi74.item() == 1


def test_pixels_that_lack_satellite_and_prediction_are_left_out_for_every_system():
    truth = np.full((2, 2, 2, 1), 100, np.uint8)
    infrared = np.zeros((2, 1, 1, 1), np.int16)
    query = {"vil": truth, "ir069": infrared, "ir107": infrared + np.reshape([0, -32768], (2, 1, 1, 1))}
    errors = {"adapted": [1, 1, 1, 1, np.nan, 4, 3, 3], "persistence": [2, 2, 2, 2, 50, 2, 2, 2]}
    predictions = {system: truth + np.reshape(each, truth.shape) for system, each in errors.items()}
    results = results_of(join_tallies([[tally_case(Case("A", 10, None, query), predictions)]]))
    assert results.summary.mae.tolist() == [2, 2]
    assert results.by_event.unpredicted_pixels.tolist() == [1, 1]
    assert results.left_out.id.tolist() == ["A"]


def test_hss_holds_at_the_size_of_the_whole_archive():
    truth, prediction = radar_pair(4)
    sums = scores.sum_by(tallies_of({"A": (truth, {"adapted": prediction})}), "system")
    assert scores.scores(sums * 10**7).hss74.item() == pytest.approx(scores.scores(sums).hss74.item())


def test_lead_times_and_event_types_pool_their_own_frames():
    truth = np.full((2, 1, 1, 1), 100, np.uint8)
    errors = {"A": [1, 2], "B": [3, 6], "C": [8, 10]}
    tallies = tallies_of({name: (truth, {"adapted": truth + np.reshape(e, truth.shape)}) for name, e in errors.items()})
    results = results_of(tallies, types=("Hail", ""))
    assert results.by_lead[["minutes", "mae", "events"]].to_numpy().tolist() == [[5, 4, 3], [10, 6, 3]]
    assert results.by_type[["event_type", "mae", "events"]].to_numpy().tolist() == [
        ["Hail", 5.25, 2],
        ["", 4.5, 1],
    ]
