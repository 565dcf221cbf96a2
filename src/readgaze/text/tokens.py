"""Words as they are written, between spaces, and how running text and NLP tokens map onto them."""

from collections.abc import Sequence

import polars as pl

from readgaze.text.layout import PARAGRAPH_BREAK

_TREEBANK = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_TREEBANK |= {"``": "“", "''": "”"}
_OPENING = frozenset("([{“„‘¿¡$£#")
_CLOSING_SIGNS = ".,;:!?…)]}”’%"
_JOINING = frozenset("-/")
_CLITICS = frozenset(
    clitic.replace("'", mark)
    for clitic in ("n't", "'s", "'re", "'ve", "'ll", "'d", "'m")
    for mark in "'’"
)


def written_words(pieces: pl.DataFrame) -> pl.DataFrame:
    """Split each `content`, which starts at character `offset` of its `text`, at white space.

    Returns text, word, start, end, and `paragraph`: whether a blank line precedes the word.
    """
    chunk, size = pl.col("chunk"), pl.col("chunk").str.len_chars().cast(pl.Int64)
    opens = pl.col("piece").ne_missing(pl.col("piece").shift())
    passed = size.cum_sum() - pl.when(opens).then(size.cum_sum() - size).forward_fill()
    return (
        pieces.with_row_index("piece")
        .select("piece", "text", "offset", chunk=pl.col("content").str.extract_all(r"\s*\S+"))
        .filter(chunk.list.len() > 0)
        .explode("chunk")
        .with_columns(word=chunk.str.strip_chars_start(), end=pl.col("offset") + passed)
        .select(
            "text",
            "word",
            start=pl.col("end") - pl.col("word").str.len_chars(),
            end="end",
            paragraph=chunk.str.contains(PARAGRAPH_BREAK.pattern),
        )
    )


def as_written(token: str) -> str:
    """The sign that one of the Penn Treebank's escapes stands for; any other token as it is."""
    return _TREEBANK.get(token, token)


def spaces_before(tokens: Sequence[str]) -> list[bool]:
    """Whether a space stands before each token when they are written out, by common conventions."""
    spaces: list[bool] = []
    attach_next = True
    quoted: set[str] = set()
    for token in tokens:
        opening = closing = token in _JOINING
        if token in ('"', "'", "«", "»"):
            # Which way these point differs between languages, so the first of a pair opens.
            kind = "«" if token == "»" else token
            possessive = token == "'" and bool(spaces) and tokens[len(spaces) - 1].endswith("s")
            closing = kind in quoted or possessive
            opening = not closing
            quoted = quoted - {kind} if closing else quoted | {kind}
        elif not opening:
            opening = token in _OPENING or (not token and attach_next)
            closing = not token.strip(_CLOSING_SIGNS) or token.lower() in _CLITICS
        spaces.append(not (attach_next or closing))
        attach_next = opening
    return spaces


class TokenRows:
    """Collects tokens, text by text, each with the written word that it is part of."""

    _SCHEMA = pl.Schema(
        {"text": pl.String(), "word_index": pl.Int64(), "word": pl.String()}
        | {"start": pl.Int64(), "end": pl.Int64()}
        | {"written_index": pl.Int64(), "written_word": pl.String()}
    )

    def __init__(self) -> None:
        self._rows: list[tuple[str, int, str, int, int, int, str]] = []

    def __len__(self) -> int:
        return len(self._rows)

    def add(
        self, text: str, surfaces: Sequence[str], gaps: Sequence[int], tokens: Sequence[list[str]]
    ) -> None:
        """`gaps[i]` characters of space precede `surfaces[i]`, which stands for `tokens[i]`."""
        written: list[str] = []
        numbers = []
        for surface, gap in zip(surfaces, gaps, strict=True):
            if gap or not written:
                written.append(surface)
            else:
                written[-1] += surface
            numbers.append(len(written))
        index = end = 0
        for surface, gap, number, parts in zip(surfaces, gaps, numbers, tokens, strict=True):
            start, end = end + gap, end + gap + len(surface)
            for token in parts:
                index += 1
                self._rows.append((text, index, token, start, end, number, written[number - 1]))

    def add_tokens(self, text: str, tokens: Sequence[str]) -> None:
        """Tokens whose spacing is not known."""
        surfaces = [as_written(token.strip()) for token in tokens]
        self.add(text, surfaces, spaces_before(surfaces), [[token] for token in tokens])

    def take(self) -> pl.DataFrame:
        """The rows so far, which are then forgotten."""
        rows, self._rows = self._rows, []
        return pl.DataFrame(list(zip(*rows, strict=True)), self._SCHEMA, orient="col")
