"""Draws the benchmark's report: a bar for each program, left of gcc -O2's line for a win and right
of it for a loss, and a line from its best trial to its worst. The scale is logarithmic, so twice as
slow is as long as twice as fast."""

import math
from html import escape
from statistics import geometric_mean

WIDTH, LEFT, RIGHT, TOP, ROW = 820, 230, 760, 76, 16
WIN, LOSS, GRID, INK = "#2a7ab0", "#d1603d", "#dddddd", "#222222"


def text(x, y, words, anchor="start", weight="normal"):
    style = f'text-anchor="{anchor}" font-weight="{weight}"'
    return f'<text x="{x:.1f}" y="{y}" {style}>{escape(words)}</text>'


def bars_of(report, contestant):
    """Each group's programs from best to worst and then its mean, as (label, ratios, weight)."""
    for group, means in report["means"].items():
        if contestant in means:
            programs = {}
            for trial in (trial for trial in report["trials"] if trial["group"] == group):
                ratio = trial["results"][contestant]["ratio"]
                programs.setdefault(trial["name"].split("/")[0], []).append(ratio)
            for name in sorted(programs, key=lambda name: geometric_mean(programs[name])):
                yield name, programs[name], "normal"
            yield f"geometric mean, {group}", [means[contestant]], "bold"


def chart(report, contestant):
    bars = list(bars_of(report, contestant))
    powers = [math.log2(ratio) for _, ratios, _ in bars for ratio in ratios]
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
        text(WIDTH - 12, 40, "bars: geometric means; lines: best to worst trial", "end"),
    ]
    for power in range(low, high + 1):
        x, colour = across(power), GRID if power else INK
        parts.append(f'<path d="M{x:.1f} {TOP - 6}V{bottom - 10}" stroke="{colour}"/>')
        parts.append(text(x, TOP - 12, f"{2**power}" if power >= 0 else f"1/{2**-power}", "middle"))
    y = TOP
    for label, ratios, weight in bars:
        ratio = geometric_mean(ratios)
        start, end = sorted([across(0), across(math.log2(ratio))])
        best, worst = (across(math.log2(pick(ratios))) for pick in (min, max))
        size = f'width="{end - start:.1f}" height="{ROW - 4}"'
        parts.append(f'<rect x="{start:.1f}" y="{y}" {size} fill="{LOSS if ratio > 1 else WIN}"/>')
        parts.append(f'<path d="M{best:.1f} {y + 6}H{worst:.1f}" stroke="{INK}"/>')
        parts.append(text(LEFT - 16, y + 10, label, "end", weight))
        parts.append(text(WIDTH - 12, y + 10, f"{ratio:.2f}", "end", weight))
        y += 2 * ROW if weight == "bold" else ROW
    return "\n".join([*parts, "</svg>\n"])
