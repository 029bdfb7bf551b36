"""Draws the benchmark's report: a bar for each trial, left of gcc -O2's line for a win and right
of it for a loss. The scale is logarithmic, so twice as slow is as long as twice as fast."""

import math
from html import escape

WIDTH, LEFT, RIGHT, TOP, ROW = 820, 230, 760, 76, 16
WIN, LOSS, GRID, INK = "#2a7ab0", "#d1603d", "#dddddd", "#222222"


def text(x, y, words, anchor="start", weight="normal"):
    style = f'text-anchor="{anchor}" font-weight="{weight}"'
    return f'<text x="{x:.1f}" y="{y}" {style}>{escape(words)}</text>'


def bars_of(report, contestant):
    """Each group's trials from best to worst and then its mean, as (label, ratio, weight)."""
    for group, means in report["means"].items():
        if contestant in means:
            trials = [trial for trial in report["trials"] if trial["group"] == group]
            ratios = {trial["name"]: trial["results"][contestant]["ratio"] for trial in trials}
            yield from ((name, ratios[name], "normal") for name in sorted(ratios, key=ratios.get))
            yield f"geometric mean, {group}", means[contestant], "bold"


def chart(report, contestant):
    bars = list(bars_of(report, contestant))
    powers = [math.log2(ratio) for _, ratio, _ in bars]
    low, high = math.floor(min([-1, *powers]) - 0.4), math.ceil(max([1, *powers]))
    bottom = TOP + ROW * (len(bars) + len(report["means"]))

    def across(power):
        return LEFT + (RIGHT - LEFT) * (power - low) / (high - low)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom}" '
        f'font-family="sans-serif" font-size="12" fill="{INK}">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(12, 22, f"Time of {contestant} ÷ time of gcc -O2 (less is better)", weight="bold"),
        text(12, 40, "{cpu}, {level}, gcc {gcc}".format(**report["machine"])),
    ]
    for power in range(low, high + 1):
        x, colour = across(power), GRID if power else INK
        parts.append(f'<path d="M{x:.1f} {TOP - 6}V{bottom - 10}" stroke="{colour}"/>')
        parts.append(text(x, TOP - 12, f"{2**power}" if power >= 0 else f"1/{2**-power}", "middle"))
    y = TOP
    for (label, ratio, weight), power in zip(bars, powers):
        start, end = sorted([across(0), across(power)])
        colour, x, anchor = (LOSS, end + 4, "start") if ratio > 1 else (WIN, start - 4, "end")
        size = f'width="{end - start:.1f}" height="{ROW - 4}"'
        parts.append(f'<rect x="{start:.1f}" y="{y}" {size} fill="{colour}"/>')
        parts.append(text(LEFT - 16, y + 10, label, "end", weight))
        parts.append(text(x, y + 10, f"{ratio:.2f}", anchor, weight))
        y += 2 * ROW if weight == "bold" else ROW
    return "\n".join([*parts, "</svg>\n"])
