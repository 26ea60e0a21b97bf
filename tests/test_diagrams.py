from functools import partial
from itertools import combinations

import matplotlib.pyplot as plt
import pytest

import ssa_lib as ssa
from ssa_lib.plots import diagrams

DIAGRAMS = {
    "tuning_loop": diagrams.tuning_loop,
    "lstm_cell": diagrams.lstm_cell,
    "cnn_lstm_shapes": partial(diagrams.cnn_lstm_shapes, 168, 12, 128, 256),
    "bp_network": diagrams.bp_network,
    "large_bp_network": partial(diagrams.bp_network, 100, 20, 1),
    "routing": diagrams.routing,
}
every_diagram = pytest.mark.parametrize("draw", DIAGRAMS.values(), ids=DIAGRAMS)


@pytest.fixture(autouse=True)
def leave_no_figure_or_style():
    with plt.rc_context():
        yield
    plt.close("all")


@every_diagram
def test_labels_stay_in_the_figure_and_clear_of_each_other(draw):
    ax = draw()
    ax.figure.canvas.draw()
    extents = {text: text.get_window_extent() for text in ax.texts if text.get_text()}
    for text, extent in extents.items():
        assert ax.figure.bbox.count_contains(extent.corners()) == 4, text
    for one, other in combinations(extents, 2):
        assert not extents[one].overlaps(extents[other]), (one, other)


@every_diagram
def test_draws_on_the_axes_given(draw):
    figure, ax = plt.subplots()
    assert draw(ax=ax) is ax
    assert ax.patches
    assert plt.get_fignums() == [figure.number]


@pytest.mark.parametrize("window", [2, 7, 24])
def test_shapes_are_those_of_keras(window):
    import keras

    values = keras.Input((window, 5))
    shapes = [values.shape[1:]]
    layers = keras.layers
    for layer in (
        layers.Conv1D(16, 3, padding="causal"),
        layers.MaxPooling1D(2),
        layers.LSTM(32),
        layers.Dense(1),
    ):
        values = layer(values)
        shapes.append(values.shape[1:])
    labels = [
        text.get_text() for text in diagrams.cnn_lstm_shapes(window, 5, 16, 32).texts
    ]
    assert [label for label in labels if label.startswith("(")] == [
        str(shape) for shape in shapes
    ]


def test_impossible_counts_are_refused():
    with pytest.raises(ssa.InputError, match="window=1"):
        diagrams.cnn_lstm_shapes(1, 5, 16, 32)
    with pytest.raises(ssa.InputError, match="n_hidden=0"):
        diagrams.bp_network(n_hidden=0)
