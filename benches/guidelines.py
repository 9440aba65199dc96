"""Measures guideline search on a folder of public documents: accuracy, HNSW recall and speed.

The queries are model-written findings. A hit is right if its document's name holds the `document` column and its
section or text holds the `clause` column; `;` separates alternatives. Many documents state the same rule, so
`also` lists, as document:heading, the hits of any method that were then judged to state it too (model-labelled).
Odd rows were used to choose the weights.
"""

import argparse
import csv
import json
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

BOOK = "go-webapp-scp"
LARGE_CHUNKS = 50_000
with (Path(__file__).parent / "guideline_queries.tsv").open() as table:
    QUERIES = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


class Cordon:
    """The binary with a data folder of its own."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.binary, self.home = options.cordon, options.home
        if not (self.home / "models" / "embedder").exists():
            self.run("models", "import", options.embedder, "--name=embedder")

    def run(self, *arguments: object) -> Any:
        command = [self.binary, *map(str, arguments), "--format=json"]
        environment = {**os.environ, "CORDON_HOME": str(self.home)}
        return json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)

    def search(self, query: str, method: str, top: int = 5) -> Any:
        return self.run("guidelines", "search", f"--method={method}", f"--top={top}", query)["results"]


def plain(text: str) -> str:
    return re.sub(r"\W+", "", text).lower()


def is_right(row: dict[str, str], hit: Any) -> bool:
    in_document = any(name in hit["document"] for name in row["document"].split(";"))
    return in_document and any(plain(key) in plain(hit["section"] + hit["text"]) for key in row["clause"].split(";"))


def is_also_right(row: dict[str, str], hit: Any) -> bool:
    others = [other.split(":", 1) for other in row["also"].split(";") if ":" in other]
    return any(document in hit["document"] and hit["section"].endswith(heading) for document, heading in others)


def accuracy(cordon: Cordon, options: argparse.Namespace) -> None:
    cordon.run("guidelines", "add", options.corpus)
    for kept, dropped in (("pdf", "docx"), ("docx", "pdf")):
        cordon.run("guidelines", "add", options.corpus)
        cordon.run("guidelines", "remove", next(options.corpus.rglob(f"{BOOK}.{dropped}")))
        for method in ("hybrid", "keywords", "vectors"):
            hits = [(row, cordon.search(row["query"], method)) for row in QUERIES]
            first = [any(is_right(row, hit) for hit in top) for row, top in hits]
            right = [any(is_right(row, hit) or is_also_right(row, hit) for hit in top) for row, top in hits]
            in_book = [found for found, row in zip(right, QUERIES, strict=True) if row["document"] == BOOK]
            parts = {"all": right, "even rows": right[1::2], "book": in_book, "without `also`": first}
            shares = [f"{name} {sum(part)}/{len(part)} ({sum(part) / len(part):.1%})" for name, part in parts.items()]
            print(f"book as {kept}, {method}: {', '.join(shares)}", flush=True)
    recall(cordon)


def book(cordon: Cordon, options: argparse.Namespace) -> None:
    """Each form of the book alone, so that no other document answers for it."""
    rows = [row for row in QUERIES if row["document"] == BOOK]
    for path in sorted(options.corpus.rglob(f"{BOOK}.*")):
        cordon.run("guidelines", "clear")
        cordon.run("guidelines", "add", path)
        right = [any(is_right(row, hit) for hit in cordon.search(row["query"], "hybrid")) for row in rows]
        print(f"{path.name}: {sum(right)}/{len(rows)}")


def recall(cordon: Cordon) -> None:
    def scores(query: str, method: str) -> list[float]:
        return [hit["score"] for hit in cordon.search(query, method, top=10)]

    shares = []
    for row in QUERIES:
        tenth = scores(row["query"], "exact")[-1]
        shares.append(statistics.mean(score >= tenth for score in scores(row["query"], "vectors")))
    print(f"HNSW recall of the exact top 10: {statistics.mean(shares):.4f}")


def indexing(cordon: Cordon, options: argparse.Namespace) -> None:
    cordon.run("guidelines", "clear")
    started = time.perf_counter()
    indexed = cordon.run("guidelines", "add", next(options.corpus.rglob("cheatsheets")))["indexed"]
    chunks = sum(document["chunks"] for document in indexed)
    print(f"{len(indexed)} documents, {chunks} chunks: {time.perf_counter() - started:.1f} s")


def large(cordon: Cordon, options: argparse.Namespace) -> None:
    """Clauses made of the corpus's own sentences, in seeded random pairs."""
    if not cordon.run("guidelines", "list")["documents"]:
        text = " ".join(path.read_text() for path in sorted(options.corpus.rglob("*.md")))
        sentences, chooser = re.findall(r"[A-Z][a-z ,]{20,70}\.", text), random.Random(1)
        with tempfile.TemporaryDirectory() as folder:
            for book in range(100):
                numbers = range(LARGE_CHUNKS // 100)
                clauses = [f"1.{number} {' '.join(chooser.sample(sentences, 2))}" for number in numbers]
                Path(folder, f"{book}.md").write_text("\n\n".join(clauses))
            cordon.run("guidelines", "add", folder)
    seconds = []
    for row in QUERIES:
        started = time.perf_counter()
        cordon.search(row["query"], "hybrid")
        seconds.append(time.perf_counter() - started)
    chunks = sum(document["chunks"] for document in cordon.run("guidelines", "list")["documents"])
    print(f"{chunks} chunks: median {statistics.median(seconds) * 1000:.0f} ms, slowest {max(seconds) * 1000:.0f} ms")
    recall(cordon)


def main() -> None:
    measures = {"accuracy": accuracy, "book": book, "indexing": indexing, "large": large}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("embedder", type=Path, help="a folder with all-MiniLM-L6-v2")
    parser.add_argument("home", type=Path, help="a scratch folder for this measure's index")
    parser.add_argument("--cordon", default="target/release/cordon")
    options = parser.parse_args()
    measures[options.measure](Cordon(options), options)


if __name__ == "__main__":
    main()
