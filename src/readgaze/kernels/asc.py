"""Split the bytes of an EyeLink ASC file into samples, events, messages and other lines."""

import numpy as np
from numpy.typing import NDArray

from readgaze.kernels.compile import inline_kernel, kernel

Bytes = NDArray[np.uint8]
PASSED_OVER, MESSAGE, OTHER, FIXATION, BLINK = range(5)
EVENT_FIELDS = 9
"""The eye (0 left, 1 right), start, end and duration; x and y, twice with HREF; the pupil."""

_TAB, _NEWLINE, _RETURN, _SPACE, _PLUS, _COMMA, _MINUS, _DOT, _ZERO, _NINE = b"\t\n\r +,-.09"
_LEFT, _RIGHT, _EXPONENT, _BIG_N, _SMALL_N = b"LReNn"
_MOST_DIGITS = 18
_SPREAD = 0x5851F42D4C957F2D
_MSG, _EFIX, _EBLINK, _SFIX, _SSACC, _ESACC, _SBLINK = (
    int.from_bytes(tag)
    for tag in (b"MSG", b"EFIX", b"EBLINK", b"SFIX", b"SSACC", b"ESACC", b"SBLINK")
)


@inline_kernel
def _past_blanks(text: Bytes, at: int) -> int:
    while text[at] == _SPACE or text[at] == _TAB:
        at += 1
    return at


@inline_kernel
def _number(text: Bytes, at: int) -> tuple[float, int]:
    """The next field, and where reading stopped.

    It is NaN if marked as missing, by a lone dot, NaN or 1e+08, and infinity if it is no number.
    """
    at = _past_blanks(text, at)
    sign = 1.0
    if text[at] == _MINUS:
        sign = -1.0
        at += 1
    mantissa, digits, scale, point = 0, 0, 1.0, False
    while True:
        byte = text[at]
        if _ZERO <= byte <= _NINE:
            mantissa = mantissa * 10 + (np.int64(byte) - _ZERO)  # type: ignore[assignment]
            digits += 1
            if point:
                scale *= 10.0
        elif not point and (byte == _DOT or byte == _COMMA):  # noqa: SIM109
            point = True
        else:
            break
        at += 1
    if byte > _SPACE or digits > _MOST_DIGITS or not (digits or point):
        missing = byte == _EXPONENT if digits else byte in (_BIG_N, _SMALL_N)
        while missing and text[at] > _SPACE:
            at += 1
        return (np.nan if missing else np.inf), at
    return (sign * mantissa / scale if digits else np.nan), at


@kernel
def scan_lines(
    text: Bytes, values: NDArray[np.float64], others: NDArray[np.int64]
) -> tuple[int, int]:
    """Scan `text`, which ends in a line feed, and return the counts of samples and other lines.

    A sample is a line that starts with a digit and with four numbers or lone dots. Its first
    fields go into a column of `values` (fields x samples): NaN for a dot, infinity past its last
    number. Any other line gets a row of `others`: its start, its end, and the samples before it.
    """
    at = samples = count = 0
    while at < len(text):
        start, fields = at, 0
        if _ZERO <= text[at] <= _NINE:
            while fields < values.shape[0]:
                value, at = _number(text, at)
                if value == np.inf:
                    break
                values[fields, samples] = value
                fields += 1
        while text[np.uint64(at)] != _NEWLINE:
            at += 1
        if fields >= 4 and values[0, samples] >= 0:
            for field in range(fields, values.shape[0]):
                values[field, samples] = np.inf
            samples += 1
        else:
            others[count, 0], others[count, 1], others[count, 2] = start, at, samples
            count += 1
        at += 1
    return samples, count


@kernel
def sort_lines(
    text: Bytes,
    lines: NDArray[np.int64],
    kinds: Bytes,
    times: NDArray[np.float64],
    events: NDArray[np.float64],
) -> int:
    """Give each of `lines`, from `scan_lines`, its kind, and return the count of events.

    A message gets its time, less its offset, and its start moves to its text. A fixation or blink
    gets a row of `events`, with numbers as in a sample.
    """
    count = 0
    for line in range(len(lines)):
        start = lines[line, 0]
        at, tag = _past_blanks(text, start), 0
        while text[at] > _SPACE and tag < 1 << 48:
            tag = tag * 256 + np.int64(text[at])  # type: ignore[assignment]
            at += 1
        kind = OTHER
        if tag == _MSG:
            time, at = _number(text, at)
            if np.isfinite(time):
                kind, start = MESSAGE, _past_blanks(text, at)
                first = at = start + (text[start] == _MINUS or text[start] == _PLUS)
                offset = 0
                while _ZERO <= text[at] <= _NINE and at - first < 9:
                    offset = offset * 10 + (np.int64(text[at]) - _ZERO)  # type: ignore[assignment]
                    at += 1
                after = _past_blanks(text, at)
                if first < at < after and text[after] > _SPACE:
                    time += offset if text[start] == _MINUS else -offset
                    start = after
                times[line], lines[line, 0] = time, start
        elif tag in (_EFIX, _EBLINK):
            at = _past_blanks(text, at)
            if (text[at] == _LEFT or text[at] == _RIGHT) and text[at + 1] <= _SPACE:
                events[count, 0] = text[at] == _RIGHT
                value, at = 0.0, at + 1
                for field in range(1, EVENT_FIELDS):
                    if value != np.inf:
                        value, at = _number(text, at)
                    events[count, field] = value
                if np.isfinite(events[count, 1] + events[count, 2] + events[count, 3]):
                    kind = FIXATION if tag == _EFIX else BLINK
                    count += 1
        elif tag in (_SFIX, _SSACC, _ESACC, _SBLINK):
            kind = PASSED_OVER
        kinds[line] = kind
    return count


@kernel
def distinct_texts(
    text: Bytes,
    lines: NDArray[np.int64],
    codes: NDArray[np.int64],
    slots: NDArray[np.int64],
    kept: Bytes,
) -> tuple[int, int]:
    """Copy each distinct text of `lines` to `kept`. Returns the counts of those and their bytes.

    Each line gets the number of its text in `codes`. `slots` is a hash table of the first line with
    each text: all -1 at first, longer than `lines`, and a power of two in length.
    """
    count = copied = 0
    for line in range(len(lines)):
        start, stop = np.uint64(lines[line, 0]), np.uint64(lines[line, 1] + 1)
        mark = np.uint64(0)
        for at in range(start, stop):
            mark = mark * np.uint64(31) + text[at]
        slot = np.int64(mark * np.uint64(_SPREAD) >> np.uint64(32)) & (len(slots) - 1)
        while slots[slot] >= 0:
            # Each ends in its line feed, so a shorter one differs before its end.
            ours, theirs = start, np.uint64(lines[slots[slot], 0])
            while ours < stop and text[ours] == text[theirs]:
                ours, theirs = ours + np.uint64(1), theirs + np.uint64(1)
            if ours == stop:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], codes[line] = line, count
            count += 1
            for at in range(start, stop):
                kept[copied] = text[at]
                copied += text[at] != _RETURN
        codes[line] = codes[slots[slot]]
    return count, copied
