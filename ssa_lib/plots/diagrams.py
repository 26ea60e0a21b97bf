"""The course's diagrams.

Each is drawn on a sheet 20 units wide, with the origin at the bottom left.
"""

from itertools import pairwise, product
from typing import NamedTuple

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path

from ssa_lib.errors import require_count
from ssa_lib.plots.style import COLORS, use_style

Point = tuple[float, float]

_WIDTH = 20
_INCHES_A_UNIT = 0.39  # about 700 pixels across, in the course's style
_CIRCLE = (0.9, 0.9)
_POOLED_STEPS = 2
_MOST_CIRCLES = 6  # a larger layer is drawn with dots in its middle


class _Box(NamedTuple):
    """The middle of each side, where arrows start and end."""

    left: Point
    right: Point
    top: Point
    bottom: Point


def _sheet(ax: Axes | None, height: float) -> Axes:
    if ax is None:
        use_style()
        _, ax = plt.subplots(figsize=(_WIDTH * _INCHES_A_UNIT, height * _INCHES_A_UNIT))
    ax.set(xlim=(0, _WIDTH), ylim=(0, height), aspect="equal")
    ax.set_axis_off()
    return ax


def _label(
    ax: Axes, centre: Point, text: str, color: str = "black", size: float = 10
) -> None:
    ax.text(
        *centre,
        text,
        color=COLORS[color],
        fontsize=size,
        ha="center",
        va="center",
        linespacing=1.3,
    )


def _box(
    ax: Axes, centre: Point, size: Point, text: str = "", color: str = "blue"
) -> _Box:
    """A tinted box with round corners. At the size `_CIRCLE` it is a circle."""
    x, y = centre
    width, height = size
    corner = (x - width / 2, y - height / 2)
    style = "circle,pad=0" if size == _CIRCLE else "round,pad=0,rounding_size=0.2"
    tint = to_rgba(COLORS[color], 0.15)
    ax.add_patch(
        FancyBboxPatch(
            corner,
            width,
            height,
            style,
            facecolor=tint,
            edgecolor=COLORS[color],
            linewidth=1.3,
        )
    )
    _label(ax, centre, text)
    return _Box(
        left=(x - width / 2, y),
        right=(x + width / 2, y),
        top=(x, y + height / 2),
        bottom=(x, y - height / 2),
    )


def _arrow(
    ax: Axes,
    *points: Point,
    color: str = "black",
    dashed: bool = False,
    head: bool = True,
) -> None:
    """Straight lines through `points`, with a head at the last."""
    arrow = FancyArrowPatch(
        path=Path(points),
        arrowstyle="-|>" if head else "-",
        mutation_scale=12,
        color=COLORS[color],
        linewidth=1.1 if head else 0.6,
        linestyle="--" if dashed else "-",
    )
    ax.add_patch(arrow)


def tuning_loop(ax: Axes | None = None) -> Axes:
    """How a search tunes a model, and why the test part stays outside the loop."""
    ax = _sheet(ax, height=8.6)
    size = (3.4, 1.9)
    flock = _box(ax, (1.9, 5.6), size, "The flock\nproposes\na position")
    decode = _box(ax, (7.3, 5.6), size, "Decode it\ninto hyper-\nparameters")
    train = _box(ax, (12.7, 5.6), size, "Train a model\non the\ntraining part")
    judge = _box(ax, (18.1, 5.6), size, "Measure it\non the\nvalidation part", "orange")
    for start, end in pairwise([flock, decode, train, judge]):
        _arrow(ax, start.right, end.left)
    _label(ax, (4.6, 6.1), "position", size=9)
    _label(ax, (10, 6.1), "settings", size=9)
    _label(ax, (15.4, 6.1), "model", size=9)
    _arrow(ax, judge.top, (18.1, 7.6), (1.9, 7.6), flock.top)
    _label(ax, (10, 8.1), "the validation error is the position's fitness")

    ax.plot([0, _WIDTH], [3.6, 3.6], color=COLORS["grey"], linestyle=":", linewidth=1)
    _label(ax, (17.2, 4), "the loop: once a trial", "grey")
    _label(ax, (17.2, 3.15), "after the search: once", "grey")
    retrain = _box(ax, (7.3, 1.5), size, "Train the\nfinal model")
    test = _box(ax, (12.7, 1.5), size, "Measure it\non the\ntest part", "green")
    _arrow(ax, flock.bottom, (1.9, 1.5), retrain.left)
    _label(ax, (3.7, 2), "best position", size=9)
    _arrow(ax, retrain.right, test.left)
    _arrow(ax, test.right, (16.2, 1.5))
    _label(ax, (17.8, 1.5), "the score\nto report")
    return ax


def lstm_cell(ax: Axes | None = None) -> Axes:
    """One step of an LSTM.

    It shows the gates f, i and o, the candidate g, the cell state c and the output h.
    """
    ax = _sheet(ax, height=9.6)
    size = (2.6, 1.9)
    forget = _box(ax, (4.5, 3.4), size, "forget\ngate $f$\n(sigmoid)", "orange")
    admit = _box(ax, (7.5, 3.4), size, "input\ngate $i$\n(sigmoid)", "orange")
    candidate = _box(ax, (10.5, 3.4), size, "candidate\n$g$\n(tanh)")
    output = _box(ax, (13.5, 3.4), size, "output\ngate $o$\n(sigmoid)", "orange")
    _arrow(ax, (2.3, 1.3), (13.5, 1.3), output.bottom)
    for box in forget, admit, candidate:
        _arrow(ax, (box.bottom[0], 1.3), box.bottom)
    _label(ax, (1.2, 1.3), "$x_t,\\ h_{t-1}$", size=12)
    _label(ax, (7.9, 0.7), "this step's inputs, and the previous step's output", "grey")

    kept = _box(ax, (4.5, 8.3), _CIRCLE, "×", "grey")
    written = _box(ax, (10.5, 5.6), _CIRCLE, "×", "grey")
    total = _box(ax, (10.5, 8.3), _CIRCLE, "+", "grey")
    _arrow(ax, forget.top, kept.bottom)
    _arrow(ax, admit.top, (7.5, 5.6), written.left)
    _arrow(ax, candidate.top, written.bottom)
    _arrow(ax, written.top, total.bottom)
    _arrow(ax, (2.3, 8.3), kept.left, color="green")
    _arrow(ax, kept.right, total.left, color="green")
    _arrow(ax, total.right, (18.5, 8.3), color="green")
    _label(ax, (1.4, 8.3), "$c_{t-1}$", size=12)
    _label(ax, (19.1, 8.3), "$c_t$", size=12)
    _label(ax, (14.5, 8.9), "cell state: the memory", "green")
    _label(ax, (7.5, 8.9), "keep $f \\times c_{t-1}$")
    _label(ax, (11.9, 7), "add $i \\times g$")

    squash = _box(ax, (16.2, 7.1), (1.6, 0.9), "tanh")
    shown = _box(ax, (16.2, 5.6), _CIRCLE, "×", "grey")
    _arrow(ax, (16.2, 8.3), squash.top)
    _arrow(ax, squash.bottom, shown.top)
    _arrow(ax, output.top, (13.5, 5.6), shown.left)
    _arrow(ax, shown.right, (18.5, 5.6))
    _label(ax, (19.1, 5.6), "$h_t$", size=12)
    _label(ax, (18.9, 4.8), "output", "grey")
    return ax


def cnn_lstm_shapes(
    window: int, n_inputs: int, filters: int, units: int, ax: Axes | None = None
) -> Axes:
    """The shape of one window after each layer of a CNN-LSTM.

    Keras shows the same, behind the batch's axis.
    """
    require_count("window", window, least=_POOLED_STEPS)
    require_count("n_inputs", n_inputs)
    require_count("filters", filters)
    require_count("units", units)
    pooled = window // _POOLED_STEPS
    # The name, the shape, its axes, the colour, and a size that hints at the shape
    layers = [
        ("Input\nwindow", (window, n_inputs), "steps, columns", "grey", (1.2, 3.2)),
        ("Causal\nConv1D", (window, filters), "steps, filters", "blue", (2.4, 3.2)),
        ("Pooling\nby 2", (pooled, filters), "steps, filters", "blue", (2.4, 1.6)),
        ("LSTM\n(last step)", (units,), "units", "orange", (2.4, 0.5)),
        ("Dense(1)", (1,), "forecast", "green", (0.5, 0.5)),
    ]
    ax = _sheet(ax, height=6.8)
    boxes = []
    for place, (name, shape, axes, color, size) in enumerate(layers):
        x = 2 + 4 * place
        boxes.append(_box(ax, (x, 3.5), size, color=color))
        _label(ax, (x, 6), name)
        _label(ax, (x, 1.2), str(shape), size=12)
        _label(ax, (x, 0.45), axes, "grey")
    for start, end in pairwise(boxes):
        _arrow(ax, start.right, end.left)
    return ax


def _layer(ax: Axes, x: float, count: int, name: str, color: str) -> list[_Box]:
    """A column of circles under its name."""
    _label(ax, (x, 9.4), name)
    drawn = min(count, _MOST_CIRCLES)
    circles = []
    for place in range(drawn):
        y = 5.4 + 1.15 * ((drawn - 1) / 2 - place)
        if count > drawn and place == drawn // 2:
            _label(ax, (x, y), "⋮", size=14)
        else:
            circles.append(_box(ax, (x, y), _CIRCLE, color=color))
    return circles


def bp_network(
    n_inputs: int = 4, n_hidden: int = 6, n_outputs: int = 3, ax: Axes | None = None
) -> Axes:
    """A network with one hidden tanh layer and linear outputs.

    Values go forward, and errors go back.
    """
    require_count("n_inputs", n_inputs)
    require_count("n_hidden", n_hidden)
    require_count("n_outputs", n_outputs)
    ax = _sheet(ax, height=10)
    inputs = _layer(ax, 3, n_inputs, f"Inputs: {n_inputs}", "grey")
    hidden = _layer(ax, 10, n_hidden, f"Hidden units (tanh): {n_hidden}", "blue")
    outputs = _layer(ax, 17, n_outputs, f"Outputs (linear): {n_outputs}", "green")
    for start, end in [*product(inputs, hidden), *product(hidden, outputs)]:
        _arrow(ax, start.right, end.left, color="grey", head=False)
    _arrow(ax, (3, 1.3), (12, 1.3), color="blue")
    _label(ax, (15, 1.3), "values go forward", "blue")
    _arrow(ax, (17, 0.5), (8, 0.5), color="red")
    _label(ax, (5, 0.5), "errors go backward", "red")
    return ax


def routing(ax: Axes | None = None) -> Axes:
    """How a new row reaches the SVR of its regime."""
    ax = _sheet(ax, height=6.2)
    row = _box(ax, (1.1, 3.4), (2, 1.9), "New\nrow", "grey")
    scaler = _box(ax, (4.1, 3.4), (2.2, 1.9), "Scaler")
    nearest = _box(ax, (7.8, 3.4), (3.4, 1.9), "Nearest\nK-Means++\ncentre")
    chosen = _box(ax, (13.9, 5.3), (4.2, 1.2), "SVR of regime 1", "orange")
    estimate = _box(ax, (18.5, 3.4), (2.6, 1.9), "Estimate", "green")
    _arrow(ax, row.right, scaler.left)
    _arrow(ax, scaler.right, nearest.left)
    for regime, y in [(2, 3.4), (3, 1.5)]:
        unused = _box(ax, (13.9, y), (4.2, 1.2), f"SVR of regime {regime}", "grey")
        _arrow(ax, nearest.right, unused.left, color="grey", dashed=True)
    _arrow(ax, nearest.right, chosen.left)
    _arrow(ax, chosen.right, (18.5, 5.3), estimate.top)
    _label(ax, (7.4, 5.3), "here, centre 1 is nearest", size=9)
    _label(ax, (13.9, 0.4), "not used for this row", "grey", size=9)
    return ax
