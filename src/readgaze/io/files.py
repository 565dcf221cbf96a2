"""A file's bytes and text, within the limits on size."""

import codecs
import gzip
import json
import os
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from readgaze.core.errors import InputError

MAX_BYTES = 4_000_000_000
# Recordings shrink 5 to 50 times. Only a file made to fill the memory does much better.
MAX_EXPANSION = 300
_ANY_EXPANSION_BELOW = 50_000_000
MAX_FILES = 500_000
_BLOCK = 1 << 20
_HEAD = 1 << 18
GZIP = b"\x1f\x8b"

_USUAL = ("utf_8", "utf_16", "cp1252")
_HIDDEN = (".", "~$", "__MACOSX", "__pycache__", "lost+found", "$RECYCLE", "System Volume Info")


class Blocks:
    """A file's bytes, unzipped, in blocks. Afterwards `cut` tells whether the zip broke off."""

    def __init__(self, path: Path, size: int = _BLOCK) -> None:
        self.path, self.size, self.cut = path, size, False

    def __iter__(self) -> Iterator[bytes]:
        path, total, block = self.path, 0, bytearray()
        try:
            check_size(path, path.stat().st_size)
            with path.open("rb") as file, gzip.GzipFile(fileobj=file) as unzipped:
                if file.peek(2)[:2] != GZIP:
                    yield from iter(lambda: file.read(self.size), b"")
                    return
                # In small reads, so that all that precedes a break is kept.
                while piece := unzipped.read1(self.size):
                    total += len(piece)
                    check_size(path, total, packed=file.tell())
                    block += piece
                    if len(block) >= self.size:
                        yield bytes(block)
                        block.clear()
        except EOFError:
            self.cut = True
        except (gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{path} is a damaged gzip file ({error}). Copy it again.") from None
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        yield bytes(block)


def read_bytes(path: Path) -> tuple[bytes, bool]:
    """The whole content, and whether it is known to be cut short."""
    blocks = Blocks(path, 64 * _BLOCK)
    return b"".join(blocks), blocks.cut


def read_head(path: Path, size: int = _HEAD) -> bytes:
    """Enough of the start to recognise a format."""
    head = next(iter(Blocks(path, size)), b"")
    # End on a line, and on an even byte, so that no character is split.
    end = head.rfind(b"\n", 0, size) + 1 if len(head) >= size else 0
    return head[: end + end % 2 if b"\0" in head[:4] else end] or head


def text_encoding(name: str) -> str:
    """Python's name for the encoding that a user gave."""
    try:
        "".encode(name)
    except (LookupError, UnicodeError):
        raise InputError(f"{name!r} is not an encoding. Give one such as cp1251.") from None
    return codecs.lookup(name).name


def decode(
    content: bytes, path: Path, encoding: str | None = None, usual: Sequence[str] = _USUAL
) -> str:
    """Text with plain line feeds, in the given encoding or else one of the `usual` ones."""
    # The library scores how much a decoding looks like prose, which tables do not. So it only
    # says which encodings fit, and the order here decides.
    encodings = [encoding] if encoding else list(usual)
    matches = from_bytes(content, cp_isolation=encodings, threshold=1e3, preemptive_behaviour=False)
    match = min(matches, key=lambda match: match.encoding == usual[-1], default=None)
    if match is None:
        raise InputError(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16 or cp1252'}. "
            "If it is text, name its encoding with --encoding."
        )
    text = str(match)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_text(path: Path, encoding: str | None = None, usual: Sequence[str] = _USUAL) -> str:
    """The text of a file that is of no use unless whole."""
    content, cut = read_bytes(path)
    if cut:
        raise InputError(f"{path} is cut short. Copy it again from the original.")
    return decode(content, path, encoding, usual)


def read_json(path: Path, encoding: str | None = None) -> Any:
    try:
        return json.loads(read_text(path, encoding))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is cut short, or is not JSON: {error}.") from None


def check_size(path: Path, size: int, packed: int | None = None) -> None:
    """Refuse content of `size` bytes, which takes `packed` bytes on disk, if past a limit."""
    if size > MAX_BYTES:
        raise InputError(
            f"{path} holds more than {MAX_BYTES / 1e9:g} GB, the limit for one file. "
            "Split it, for example by reader."
        )
    if packed is not None and size > max(_ANY_EXPANSION_BELOW, MAX_EXPANSION * packed):
        raise InputError(
            f"{path} unzips to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If it is a real recording, unzip it first."
        )


def files_under(
    root: Path, inside_only: bool = False, passed_over: list[Path] | None = None
) -> list[Path]:
    """The files in a folder and below, except hidden ones, and links that lead out if asked.

    Only a search `inside_only` goes on past a folder that cannot be opened. Links to folders, and
    links that lead nowhere, are added to `passed_over`.
    """
    found: list[Path] = []
    folders = [root]
    while folders:
        folder, below = folders.pop(), []
        try:
            entries = visible(folder)
        except InputError:
            if inside_only:
                continue
            raise
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                below.append(folder / entry.name)
            elif os.path.isfile(entry) if entry.is_symlink() else entry.is_file():  # noqa: PTH113
                found.append(folder / entry.name)
            elif passed_over is not None:
                passed_over.append(folder / entry.name)
        folders += reversed(below)
        if len(found) > MAX_FILES:
            raise InputError(
                f"{root} holds over {MAX_FILES:,} files, the limit. Give the study's own."
            )
    real = root.resolve()
    return [path for path in found if not inside_only or path.resolve().is_relative_to(real)]


def visible(folder: Path) -> list[os.DirEntry[str]]:
    """What a folder holds, by name, but for what systems and programs hide there."""
    try:
        with os.scandir(folder) as entries:
            shown = [entry for entry in entries if not entry.name.startswith(_HIDDEN)]
    except OSError as error:
        raise InputError(
            f"Cannot open the folder {folder}: {error.strerror}. It may hold recordings, so get "
            "access to it, or move it out of the study's folder."
        ) from None
    return sorted(shown, key=lambda entry: entry.name)


def expanded(path: Path) -> list[Path]:
    """The path, or what its wildcards match: neither TOML nor the Windows shell expands them."""
    return [path] if path.exists() else sorted(path.parent.glob(path.name.replace("**", "*")))


def shared_start(*paths: Sequence[str]) -> int:
    """How many leading parts the paths have in common."""
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))


def stem(path: Path) -> str:
    """The name without its extension, and without .gz."""
    name = (path.with_suffix("") if path.suffix.lower() == ".gz" else path).stem
    return unicodedata.normalize("NFC", name)
