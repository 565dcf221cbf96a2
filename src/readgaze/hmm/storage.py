"""Model files, and the reader model that comes with readgaze."""

from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from readgaze.formats.models import load_model, save_model
from readgaze.hmm.family import Family
from readgaze.hmm.reader import ReaderModel

MODEL_FILE = "model.safetensors"
READER_KIND, TEXT_KIND, VERSION = "hmm reader", "hmm text", 1
BUNDLED = Path(__file__).with_name("readers.safetensors")


def save_reader_model(model: ReaderModel, path: Path) -> None:
    arrays = {"mean": model.mean, "covariance": model.covariance, "ending": model.ending}
    metadata = {
        "family": asdict(model.family),
        "names": model.names,
        "start_rate": model.start_rate,
    }
    save_model(path, READER_KIND, VERSION, arrays, metadata)


def load_reader_model(path: str | Path) -> ReaderModel:
    arrays, metadata = load_model(path, READER_KIND, VERSION)
    family, names = _family(metadata["family"]), tuple(metadata["names"])
    return ReaderModel(family, names, start_rate=metadata["start_rate"], **arrays)


@cache
def bundled_model() -> ReaderModel:
    """Adult readers of English; docs/scanpaths.md has its data and figures."""
    return load_reader_model(BUNDLED)


def _family(saved: dict[str, Any]) -> Family:
    return Family(saved["moves"], saved["step"], tuple(map(tuple, saved["columns"])))
