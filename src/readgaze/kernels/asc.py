"""Split the bytes of an EyeLink ASC file into samples and all other lines."""

import numpy as np
from numpy.typing import NDArray

from readgaze.kernels.compile import kernel

_TAB, _NEWLINE, _SPACE, _COMMA, _MINUS, _DOT, _ZERO, _NINE = b"\t\n ,-.09"
_MOST_DIGITS = 18


@kernel
def scan_lines(
    text: NDArray[np.uint8],
    values: NDArray[np.float64],
    other_text: NDArray[np.uint8],
    samples_before: NDArray[np.int64],
) -> tuple[int, int, int]:
    """Scan `text`, which ends in a line feed.

    A sample is a line that starts with a digit and with four numbers or lone dots. Its first
    fields go into a column of `values` (fields x samples): NaN for a dot, infinity past its last
    number. Other lines are copied to `other_text`, and `samples_before` places each among the
    samples. Returns the counts of samples, of other lines and of their bytes.
    """
    at = samples = others = copied = 0
    while at < len(text):
        start, fields = at, 0
        if _ZERO <= text[at] <= _NINE:
            while fields < values.shape[0]:
                while text[at] == _SPACE or text[at] == _TAB:
                    at += 1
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
                ended = byte <= _SPACE
                if not ended or digits > _MOST_DIGITS or not (digits or point):
                    break
                values[fields, samples] = sign * mantissa / scale if digits else np.nan
                fields += 1
        while text[at] != _NEWLINE:
            at += 1
        at += 1
        if fields >= 4:
            for field in range(fields, values.shape[0]):
                values[field, samples] = np.inf
            samples += 1
        else:
            for index in range(start, at):
                other_text[copied] = text[index]
                copied += 1
            samples_before[others] = samples
            others += 1
    return samples, others, copied
