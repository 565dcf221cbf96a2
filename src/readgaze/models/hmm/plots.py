"""Figures of the reader model and the plan."""

import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from readgaze.models.hmm.profiles import LABELS
from readgaze.report.style import INK, MUTED, PALETTE, new_figure, plain

_LABELS = LABELS | {
    "mse": "MSE over the matrix",
    "mse_diagonal": "MSE over the diagonal",
    "dwell_error": "Relative error of dwell time",
}


def plot_profiles(profiles: pl.DataFrame, keys: list[str]) -> Figure:
    """A line for each reader across the values of the last key, and their mean."""
    shown = [name for name in LABELS if name in profiles.columns]
    figure, panels = new_figure(10, 5, rows=2, columns=-(-len(shown) // 2))
    along = keys[-1]
    values = profiles[along]
    place = values if values.dtype.is_numeric() else values.rank("dense")
    profiles = profiles.with_columns(place.alias("place on the axis")).drop_nulls(along).sort(along)
    lines = profiles.partition_by(keys[:-1])
    for axes, name in zip(panels, shown, strict=False):
        for line in lines:
            style = "." if len(line) == 1 else "-"
            axes.plot(line["place on the axis"], line[name], style, c=MUTED, alpha=0.35, lw=0.6)
        mean = profiles.group_by("place on the axis", maintain_order=True).agg(pl.col(name).mean())
        axes.plot(*mean, color=PALETTE[1], marker="o", markersize=3)
        axes.set_title(_LABELS[name], fontsize=9, color=INK)
        axes.set_xlabel(plain(along), fontsize=9)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        if not values.dtype.is_numeric():
            labels = profiles[along].unique(maintain_order=True)
            axes.set_xticks(range(1, len(labels) + 1), list(map(plain, labels)), rotation=30)
    for axes in panels[len(shown) :]:
        axes.set_axis_off()
    return figure


def plot_paper_figures(errors: pl.DataFrame, noise: float) -> Figure:
    """The paper's Figures 1 and 2, for both models at one level of noise."""
    figure, panels = new_figure(9, 3.4, columns=2)
    for axes, name in zip(panels, ("mse", "mse_diagonal"), strict=True):
        for model, label, colour in (
            ("paper", "Plain EM, as in Volkovich (2020)", PALETTE[1]),
            ("default", "Default model", PALETTE[0]),
        ):
            curve = errors.filter(model=model, noise=noise)
            axes.plot(curve["readers"], curve[name], "o-", color=colour, markersize=3, label=label)
            for band, alpha in (("spread", 0.12), ("ci", 0.3)):
                low, high = curve[f"{name}_{band}_low"], curve[f"{name}_{band}_high"]
                axes.fill_between(
                    curve["readers"], low, high, color=colour, alpha=alpha, linewidth=0
                )
        axes.set(xlabel="Readers", ylabel=_LABELS[name], ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    panels[0].legend(frameon=False)
    return figure


def plot_noise(errors: pl.DataFrame, precision: float) -> Figure:
    """The default model's error against the number of readers, at each level of noise."""
    figure, (axes,) = new_figure(6, 3.4)
    for (noise,), curve in errors.filter(model="default").group_by("noise", maintain_order=True):
        readers, error, low, high = curve.select("readers", "^dwell_error.*$")
        bars = error - low, high - error
        axes.errorbar(readers, error, bars, fmt="o-", ms=3, elinewidth=0.6, label=f"{noise:.3g} px")
    axes.axhline(precision, color=MUTED, linestyle="--", linewidth=1)
    axes.set(xlabel="Readers", ylabel=_LABELS["dwell_error"], ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(title="Noise", frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    return figure
