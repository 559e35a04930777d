"""The report's charts. Colours are adapted from Okabe and Ito's, and a dash or a shape repeats what a colour says."""

from typing import Any

import altair as alt
import polars as pl

from ppa_lang.text import printable

Chart = Any
_COLOURS = ["#0a84c9", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c6d31", "#999999"]
_WIDTH = 420
_RULE = {"color": "#888", "strokeDash": [3, 3]}
_POINT = {"filled": True, "size": 70, "opacity": 1, "color": _COLOURS[0]}
ROW_HEIGHT = 38


def _base(frame: pl.DataFrame) -> Chart:
    rows = [
        {name: printable(cell) if isinstance(cell, str) else cell for name, cell in row.items()}
        for row in frame.to_dicts()
    ]
    return alt.Chart({"values": rows})


def _series(field: str, mark: Any, order: Any = alt.Undefined) -> list[Any]:
    legend = alt.Legend(columns=1, orient="bottom", title=None, labelLimit=_WIDTH - 70)
    colour = alt.Color(f"{field}:N", scale=alt.Scale(domain=order, range=_COLOURS), sort=None, legend=legend)
    return [colour, mark(f"{field}:N", scale=alt.Scale(domain=order), sort=None, legend=legend)]


def _rows(field: str) -> Any:
    """A label stands over its row, so that the points have the whole width on any screen."""
    axis = alt.Axis(labelAlign="left", labelBaseline="bottom", labelPadding=-2, labelOffset=-5, labelLimit=_WIDTH)
    axis.domain, axis.ticks, axis.grid = False, False, True
    return alt.Y(f"{field}:N", sort=None, title=None, axis=axis)


def _finished(chart: Chart, title: str, description: str, height: int = 170) -> Chart:
    heading = alt.Title(printable(title), anchor="start", limit=_WIDTH, offset=14)
    return (
        chart.properties(title=heading, description=printable(description), width=_WIDTH, height=height)
        .configure_axis(labelFontSize=12, titleFontSize=12, titleFontWeight="normal", gridOpacity=0.3, gridColor="#999")
        .configure_view(stroke=None)
    )


def _height(frame: pl.DataFrame) -> int:
    return ROW_HEIGHT * frame.height


def _with_intervals(frame: pl.DataFrame, name: str, value: Any, low: str, high: str) -> Chart:
    base = _base(frame).encode(_rows(name))
    ends = base.mark_rule(color=_COLOURS[0], size=2).encode(x=f"{low}:Q", x2=f"{high}:Q")
    return base.mark_point(**_POINT).encode(value) + ends


def ranking(frame: pl.DataFrame, ranked_by: str) -> Chart:
    axis = alt.Axis(format="%", grid=False, tickCount=5)
    score = alt.X("score:Q", title=ranked_by, scale=alt.Scale(domain=[0, 1]), axis=axis)
    description = f"The share of {ranked_by}, the best first. The table of the ranking has the same figures."
    return _finished(_with_intervals(frame, "model", score, "low", "high"), "Ranking", description, _height(frame))


def by_tolerance(frame: pl.DataFrame, kind: str, models: list[str], tolerance: float | None) -> Chart:
    """With no `tolerance`, the frame has multiples of each target's own."""
    ticks = alt.Axis(values=[(tolerance or 1) * each for each in (0.1, 1, 10)], format="~g")
    title = "tolerance" if tolerance else "multiple of each target's own tolerance"
    lines = (
        _base(frame)
        .mark_line(interpolate="step-after")
        .encode(
            alt.X("tolerance:Q", scale=alt.Scale(type="log", nice=False), axis=ticks, title=title),
            alt.Y("score:Q", scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%", tickCount=4), title="passed"),
            *(_series("model", alt.StrokeDash, models) if len(models) > 1 else [alt.ColorValue(_COLOURS[0])]),
        )
    )
    used = _base(pl.DataFrame({"tolerance": [tolerance or 1]})).mark_rule(**_RULE).encode(x="tolerance:Q")
    return _finished(lines + used, f"{kind} checks", f"The share of {kind} checks that would pass at each tolerance")


def levels(frame: pl.DataFrame, of_outcomes: bool) -> Chart:
    """`frame` has `level`, `outcome` and `value`, the direct estimate first."""
    title, description = (
        "The direct estimate and each level's average",
        "One figure for everyone, worked out in each way",
    )
    axis = alt.Axis(format=",~r", tickCount=4, labelSeparation=8, grid=False)
    value = alt.X("value:Q", title=None, scale=alt.Scale(zero=True, padding=8), axis=axis)
    if of_outcomes:
        points = (
            _base(frame).mark_point(size=60, opacity=1).encode(value, _rows("outcome"), *_series("level", alt.Shape))
        )
    else:
        points = _base(frame).mark_point(**_POINT).encode(value, _rows("level"))
    return _finished(points, title, description, _height(frame.unique("outcome" if of_outcomes else "level")))


def gains(frame: pl.DataFrame, target: str) -> Chart:
    axis = alt.Axis(format="+%", tickCount=4, labelSeparation=8, grid=False)
    gain = alt.X("gain:Q", title="error saved", axis=axis)
    zero = _base(pl.DataFrame({"gain": [0]})).mark_rule(**_RULE).encode(x="gain:Q")
    points = _with_intervals(frame, "method", gain, "gain_low", "gain_high")
    description = f"How much nearer to the truth than the direct estimate each way of estimating {target} comes"
    return _finished(points + zero, f"{target}: against the direct estimate", description, _height(frame))


def variances(frame: pl.DataFrame, target: str) -> Chart:
    colours = alt.Scale(range=[_COLOURS[0], "#bbb"])
    bars = (
        _base(frame.unpivot(["between", "within"], index=["name", "method"]))
        .mark_bar(size=10)
        .encode(
            alt.X("value:Q", stack="normalize", title="true variance", axis=alt.Axis(grid=False, tickCount=5)),
            _rows("method"),
            alt.Color(
                "variable:N",
                scale=colours,
                legend=alt.Legend(orient="bottom", title=None, labelExpr="datum.label + ' subgroups'"),
            ),
        )
    )
    description = f"How much of the true variance of {target} lies between the subgroups, and how much within them"
    return _finished(bars, f"{target}: where the variance lies", description, _height(frame))


def moves(frame: pl.DataFrame) -> Chart:
    """`frame` has `figure` and `move`."""
    axis = alt.Axis(format="+~%", tickCount=5, grid=False)
    move = alt.X("move:Q", title="points, or % of the larger mean, sd or count", axis=axis)
    bars = _base(frame).mark_bar(size=10, color=_COLOURS[0]).encode(_rows("figure"), move)
    description = "The largest moves of the repair. The table of figures starts with the same ones."
    return _finished(bars, "The largest moves", description, _height(frame))
