"""A fitted sensor's test scores in plain words."""

from typing import Any

_MARGIN = 0.03  # a smaller difference in RMSE is called no difference


def verdict(sensor: Any) -> str:
    """See `SoftSensor.verdict`."""
    test, grouped = sensor.predictions_, sensor.group is not None
    part = f"{(sensor.parts_ == 'test').sum():,} {'randomly chosen' if sensor.shuffle else 'last'} rows"
    lines = [
        f"Tested on {test['batch'].nunique()} whole batch(es) held out."
        if grouped
        else f"Tested on the {part}."
    ]
    for target, scores in sensor.scores_.set_index("model").groupby(
        "target", sort=False
    ):
        tuned, rival = scores.loc["tuned"], scores["rmse"].drop("tuned").idxmin()
        bar, name = (
            scores["rmse"][rival],
            rival
            if rival == "PLS"
            else f"the {rival if grouped else rival.removesuffix(' trajectory')}",
        )
        gain = 1 - tuned["rmse"] / max(bar, 1e-12)
        if gain > _MARGIN:
            outcome = f"{gain:.0%} below the best simple model, {name} ({bar:.4g})"
        else:
            outcome = (
                f"{'worse' if gain < -_MARGIN else 'no better'} than {name} ({bar:.4g})"
            )
        lines.append(
            f"{target}: the sensor's RMSE is {tuned['rmse']:.4g} (R² {tuned['r2']:.3f}), {outcome}."
        )
        if tuned["r2"] <= 0:
            lines.append(
                "That is no better than a constant at the test rows' mean: do not rely on it."
            )
    if grouped and test["batch"].nunique() < 5:
        lines.append(
            "So few batches make a rough test: another choice of them may give quite different scores."
        )
    if grouped and not sensor.lags:
        lines.append(
            "If the target builds up during a batch, try lags=1, which adds each input's total so far."
        )
    if sensor.shuffle and not grouped:
        lines.append(
            "Rows were shuffled: if neighbouring rows resemble each other, these scores are too good."
        )
    if sensor.inputs is None:
        lines.append(
            f"All {len(sensor.inputs_)} usable columns were inputs: leave out any that is not known online."
        )
    return "\n".join(lines)
