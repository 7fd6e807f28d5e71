"""Precision and recall of verified-answer matching and of gap grouping, on model-labelled questions.

python -m benchmarks.verified_matching [--mistakes]
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_cache_path

from assistant.answers.gist import SAME_NEED, gist_of
from retrieval.models import DEFAULT_EMBEDDER, load_embedder

Pair = tuple[str, str, bool]


def labelled_pairs() -> dict[str, list[Pair]]:
    parts: dict[str, list[Pair]] = defaultdict(list)
    part = question = ""
    for line in Path(__file__).with_name("verified_questions.txt").read_text("utf-8").splitlines()[1:]:
        if line.startswith("["):
            part = line.strip("[]")
        elif line[0] in "+-":
            parts[part] += [(question, other.strip(), line[0] == "+") for other in line[1:].split("|")]
        else:
            question = line
    return parts


def decisions(pairs: list[Pair]) -> Iterator[tuple[str, list[bool]]]:
    embedder = load_embedder(DEFAULT_EMBEDDER, user_cache_path("footnote") / "models")
    ours, theirs = (embedder.embed_queries([pair[side] for pair in pairs]) for side in (0, 1))
    scores = [embedder.similarity(float(cosine)) for cosine in (ours * theirs).sum(axis=1)]
    rows = [(gist_of(pair[0]), gist_of(pair[1]), score) for pair, score in zip(pairs, scores, strict=True)]
    yield "Verified answers", [score >= one.bar_to_answer(other) for one, other, score in rows]
    yield "Gaps", [score >= one.bar_to_group(other) for one, other, score in rows]
    yield "Vectors alone, at the bar for gaps", [score >= SAME_NEED for score in scores]


def main() -> None:
    print("| Questions | Rule | Paraphrases matched | Near misses matched | Precision |\n|---|---|--:|--:|--:|")
    for part, pairs in labelled_pairs().items():
        same = sum(pair[2] for pair in pairs)
        for rule, matched in decisions(pairs):
            right = sum(pair[2] and match for pair, match in zip(pairs, matched, strict=True))
            print(
                f"| {part} | {rule} | {right} of {same} ({right / same:.0%}) "
                f"| {sum(matched) - right} of {len(pairs) - same} | {right / sum(matched):.0%} |"
            )
            for pair, match in zip(pairs, matched, strict=True):
                if "--mistakes" in sys.argv and match != pair[2]:
                    print("   ", *pair, sep=" | ")


if __name__ == "__main__":
    main()
