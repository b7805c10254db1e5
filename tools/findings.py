"""Prints the tables of docs/findings.md from the known-fault files; --write puts them there."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/findings.md"
TABLES = re.compile(
    r"(?<=<!-- tools/findings.py writes from here -->\n).*(?=<!-- to here -->)", re.S
)

# For each project, its folders of known faults, each with the versions that were tried.
PROJECTS = {
    "PyTorch": {
        "libtorch": "1.13.1 and 2.14.1",
        "torch": "2.3.1, 2.10.0 and 2.14.1",
        "dynamo": "2.14.1",
        "aot_eager": "2.14.1",
        "inductor": "2.14.1",
        "inductor-cuda": "2.11.0",
    },
    "xtensor": {"xtensor": "0.24.3 and 0.27.1"},
    "NumPy": {"numpy": "1.24.2 and 2.5.4"},
    "TensorFlow, JAX and XLA": {
        "tensorflow": "2.19.1",
        "tensorflow-xla": "2.19.1",
        "jax": "0.10.2",
        "jax-jit": "0.10.2",
    },
    "MLX": {"mlx": "0.31.1"},
    "ONNX Runtime": {"onnxruntime": "1.26.0"},
    "ggml": {"ggml": "0.12.0"},
}
FOLDERS = {
    "libtorch": "adapters/libtorch/faults",
    "xtensor": "adapters/xtensor/faults",
    "ggml": "examples/ggml/faults",
}
SEVERITIES = {
    "silent": "Silent wrong results",
    "loud": "Crashes and errors",
    "minor": "Minor faults",
    "intended": "Intended by the maintainers",
}
# Within a project, entries with one id have one cause. So have these, by their cases and reports.
SAME_CAUSE = {
    "compiled-shared-gradient": "shared-gradient",
    "threaded-half-sum": "half-sum-stalls",
    "cumprod-of-one": "scan-of-row",
}


class Entry(NamedTuple):
    library: str
    fault: dict[str, Any]


def entries_of(library: str) -> Iterator[Entry]:
    folder = FOLDERS.get(library, f"python/tensorcheck_adapters/faults/{library}")
    for fault in json.loads((ROOT / folder / "known-faults.json").read_bytes())["known_faults"]:
        yield Entry(library, fault)


def causes_of(project: str) -> list[list[Entry]]:
    causes: dict[str, list[Entry]] = {}
    for library in PROJECTS[project]:
        for entry in entries_of(library):
            name = entry.fault["id"]
            causes.setdefault(SAME_CAUSE.get(name, name), []).append(entry)
    return list(causes.values())


def links_of(cause: list[Entry]) -> list[str]:
    return list(dict.fromkeys(fault["link"] for _, fault in cause if "link" in fault))


def place_of(entry: Entry) -> str:
    bounds = (("since", "from"), ("until", "to"))
    words = [f"{word} {entry.fault[key]}" for key, word in bounds if key in entry.fault]
    mark = ["\\*"] if entry.fault.get("by_processor") else []
    return " ".join([entry.library, *words, *mark])


def severity_of(cause: list[Entry]) -> str:
    return min((str(fault["severity"]) for _, fault in cause), key=list(SEVERITIES).index)


def row_of(cause: list[Entry]) -> str:
    summaries: dict[str, str] = {}
    for _, fault in cause:
        summaries.setdefault(fault["id"], re.sub(r"[\\\[\]*|<]", r"\\\g<0>", fault["summary"]))
    reports = [f"[{link.rpartition('/')[2]}]({link})" for link in links_of(cause)]
    cells = [
        ". Also: ".join(summaries.values()),
        ", ".join(dict.fromkeys(map(place_of, cause))),
        ", ".join(f"`{name}`" for name in summaries),
        ", ".join(reports) or "none found",
    ]
    return f"| {' | '.join(cells)} |"


def counts_of(name: str, causes: list[list[Entry]], tried: str) -> str:
    counts = [str(sum(severity_of(cause) == each for cause in causes)) for each in SEVERITIES]
    return f"| {name} | {' | '.join(counts)} | {tried} |"


def lines() -> Iterator[str]:
    projects = {project: causes_of(project) for project in PROJECTS}
    yield from (
        "",
        "| Project | Silent | Loud | Minor | Intended | Versions tried |",
        "|---" * 6 + "|",
    )
    for project, causes in projects.items():
        tried = "; ".join(f"{library} {each}" for library, each in PROJECTS[project].items())
        yield counts_of(project, causes, tried)
    yield counts_of("All", [cause for causes in projects.values() for cause in causes], "")
    for severity, title in SEVERITIES.items():
        yield from ("", f"## {title}")
        for project, causes in projects.items():
            if rows := [row_of(cause) for cause in causes if severity_of(cause) == severity]:
                yield from ("", f"**{project}**", "", "| What is wrong | Where | Id | Upstream |")
                yield from ("|---|---|---|---|", *rows)


if __name__ == "__main__":
    tables = "\n".join(lines()) + "\n\n"
    if sys.argv[1:] == ["--write"]:
        PAGE.write_text(TABLES.sub(lambda _: tables, PAGE.read_text()))
    else:
        print(tables, end="")
