"""The README's chart: loadgate beside the fastest engine on each feed."""

WIDTH, LEFT, ROW, TOP = 760, 120, 34, 34
OURS, THEIRS, INK = "#1f77b4", "#999999", "#777777"


def svg(rows: list[tuple[str, float, str, float]]) -> str:
    """Each row is a feed, loadgate's GB/s, the fastest engine, and its GB/s."""
    scale = (WIDTH - LEFT - 110) / max(ours for _, ours, _, _ in rows)
    size = f'viewBox="0 0 {WIDTH} {TOP + ROW * len(rows)}" width="{WIDTH}"'
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12" fill="{INK}">']
    lines.append(
        f'<text x="{LEFT}" y="18" font-size="14">Checking CSV, in GB/s: loadgate, and the fastest engine</text>'
    )
    for index, (feed, ours, engine, theirs) in enumerate(rows):
        top = TOP + ROW * index
        lines.append(f'<text x="{LEFT - 8}" y="{top + 18}" text-anchor="end">{feed}</text>')
        bars = [
            (top, ours, OURS, f"{ours:.1f} ({ours / theirs:.1f}x)"),
            (top + 14, theirs, THEIRS, f"{theirs:.2f} {engine}"),
        ]
        for y, speed, colour, label in bars:
            lines.append(f'<rect x="{LEFT}" y="{y}" width="{speed * scale:.0f}" height="12" fill="{colour}"/>')
            lines.append(f'<text x="{LEFT + speed * scale + 6:.0f}" y="{y + 10}">{label}</text>')
    return "\n".join([*lines, "</svg>\n"])
