"""One self-contained HTML page. All that it is given is shown as text."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from vtsim_benchmarks.runs import Row

PUBLISHED = "published, on other data"
_STYLE = (
    "body{font:14px/1.45 system-ui,sans-serif;max-width:76em;margin:2em auto;padding:0 1em;color:#222}"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums}img{max-width:100%}"
    "td,th{padding:.2em .7em;border-bottom:1px solid #ddd;text-align:left}td{white-space:nowrap}"
    "h2{font-size:1.15em;margin-top:2em}"
)


def percent(row: Row, name: str = "accuracy") -> str:
    if name not in row:
        return ""
    low, high = row[f"{name}_interval"]
    mark = " †" if name.endswith("accuracy") and row.get("converged") is False else ""
    return f"{100 * row[name]:.1f} [{100 * low:.1f}, {100 * high:.1f}]{mark}"


def png(figure: Figure) -> bytes:
    figure.savefig(picture := io.BytesIO(), format="png", dpi=85)
    return picture.getvalue()


class Page:
    def __init__(self, title: str) -> None:
        self._parts = [
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>',
            f"<style>{_STYLE}</style><h1>{escape(title)}</h1>",
        ]

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def text(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def picture(self, data: bytes, description: str, kind: str = "png") -> None:
        source = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
        self._parts.append(f'<img alt="{escape(description)}" src="{source}">')

    def table(self, title: str, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
        def line(tag: str, cells: Iterable[object]) -> str:
            return (
                "<tr>"
                + "".join(f"<{tag}>{escape('' if cell is None else str(cell))}</{tag}>" for cell in cells)
                + "</tr>"
            )

        self.heading(title)
        self._parts += ["<table>", line("th", columns), *(line("td", row) for row in rows), "</table>"]

    def save(self, path: Path) -> None:
        path.write_text("\n".join(self._parts) + "\n", encoding="utf-8")
