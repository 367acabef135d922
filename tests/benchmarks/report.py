"""Rows as Markdown tables and as a chart."""

from html import escape

from targets import TARGETS

TITLES = {
    "kernel": "GPU kernel time",
    "ratios": "GPU kernel time at extreme ratios",
    "pipeline": "GPU pipeline time",
    "host": "System memory in and out, on the GPU",
    "streams": "Pipelines at once (x), time for one frame of one",
    "cameras": "Many cameras and clips, time for a whole buffer",
    "decode": "From a clip, through the decoder",
    "start": "The first frame",
    "memory": "A million frames, while the other cores are busy",
    "cpu": "CPU pipeline time, by threads (x)",
    "python": "The Python package, time for a whole batch",
    "cliffs": "Chains that tempt the planner: fused time over that with fuse=false",
    "fusing": "Random chains, the worst by seed and number: fused time over that with fuse=false",
    "lengths": "The start of long chains, with an empty kernel cache",
    "ab": "GPU pipeline time at wait=never, beside another build of the plugin",
}
LEGEND = (
    "Microseconds a frame: the median, ± half the range of the rounds, and (the ratio to `fused`)."
    " `fused` has the default `wait`. Stock elements and NPP write 8 bits where we write floats."
)
CHARTED = {
    "pipeline": ["convert", "thumbnail-aliased", "thumbnail", "detect-aliased", "detect", "crops"],
    "host": ["host-aliased"],
    "cpu": ["convert x1", "thumbnail-aliased x1", "detect-aliased x1", "detect x1"],
}
OURS = ("fused", "wait=never", "our pool")


def key(row):
    return "{part}/{workload}/{contender}".format(**row)


def medians(rows):
    return {key(row): row["median"] for row in rows if "median" in row and "failed" not in row}


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 or value % 1 == 0 else f"{value:#.3g}"


def cell(row, ours=None):
    if "failed" in row or "absent" in row:
        return "FAILED" if "failed" in row else "absent"
    if row["unit"] != "us":
        return f"{figure(round(row['median'], 2))} {row['unit']}"
    text = figure(row["median"])
    if row["high"] > row["low"]:
        text += f" ±{(row['high'] - row['low']) / 2 / row['median']:.0%}"
    return text + (f" ({row['median'] / ours:.2f})" if ours and row["contender"] != "fused" else "")


def progress(row):
    return f"{key(row):50} {cell(row)} {row.get('failed', row.get('absent', ''))}".rstrip()


def table(header, lines):
    widths = [max(map(len, column)) for column in zip(header, *lines, strict=True)]
    lines = [header, ["-" * width for width in widths], *lines]
    return "".join("| " + " | ".join(map(str.ljust, line, widths)) + " |\n" for line in lines)


def part_table(rows, part):
    known = medians(rows)
    shown = (row for row in rows if row["part"] == part and "is_hidden" not in row)
    cells = {(row["workload"], row["contender"]): row for row in shown}
    names, contenders = (list(dict.fromkeys(axis)) for axis in zip(*cells, strict=True))
    lines = [
        [name]
        + [
            cell(cells[name, who], known.get(f"{part}/{name}/fused"))
            if (name, who) in cells
            else ""
            for who in contenders
        ]
        for name in names
    ]
    return table(["", *contenders], lines)


def targets_table(rows):
    known, parts = medians(rows), {row["part"] for row in rows}
    lines = []
    for target in TARGETS:
        if verdict := target.judge(known):
            lines.append(
                [target.text, figure(round(verdict[0], 2)), "met" if verdict[1] else "MISSED"]
            )
        elif target.rows[0].partition("/")[0] in parts:
            lines.append([target.text, "", "not measured"])
    return table(["Target", "Figure", "Verdict"], lines)


def markdown(data):
    rows = data["rows"]
    sections = ["".join(f"- {machine}\n" for machine in data["machines"]), LEGEND + "\n"]
    for part, title in TITLES.items():
        if any(row["part"] == part for row in rows):
            sections.append(f"### {title}\n\n{part_table(rows, part)}")
    worst = [r for r in rows if r["part"] == "fusing" and "command" in r and "is_hidden" not in r]
    if worst:
        lines = "".join(f"# {row['workload']}: {cell(row)}\n{row['command']}\n" for row in worst)
        sections.append(f"### The worst random chains\n\n```sh\n{lines}```\n")
    if not data["trial"] and any(row["part"] != "ab" for row in rows):
        sections.append(f"### Targets\n\n{targets_table(rows)}")
    checked = sum("check" in row for row in rows)
    failures = [f"- FAILED {key(row)}: {row['failed']}\n" for row in rows if "failed" in row]
    sections.append(f"{checked} outputs agree with the reference.\n" + "".join(failures))
    return "\n".join(sections)


def label(x, y, text, extra=""):
    return f'<text x="{x:.0f}" y="{y}" {extra}>{escape(text)}</text>'


def chart(rows):
    """A group of bars for each workload, on a scale of its own."""
    known, shapes, y = medians(rows), [], 8
    for part, names in CHARTED.items():
        if any(row.startswith(part + "/") for row in known):
            y += 26
            shapes.append(label(12, y, f"{TITLES[part]}, µs a frame", 'font-weight="bold"'))
        for name in names:
            prefix = f"{part}/{name}/"
            bars = {
                row.removeprefix(prefix): t for row, t in known.items() if row.startswith(prefix)
            }
            bars.pop("identity", None)
            if bars:
                y += 8
                shapes.append(label(12, y + 14, name))
            for who, time in bars.items():
                length = max(1, 400 * time / max(bars.values()))
                color = "#1f77b4" if who in OURS else "#b4b4b4"
                shapes += [
                    label(240, y + 14, who, 'text-anchor="end"'),
                    f'<rect x="248" y="{y + 3}" width="{length:.1f}" height="13" fill="{color}"/>',
                    label(254 + length, y + 14, figure(time)),
                ]
                y += 17
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{y + 16}"'
            ' font-family="sans-serif" font-size="12">',
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
