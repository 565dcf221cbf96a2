"""Eye movements in reading: drift correction, word measures, and models of texts and readers."""

import importlib
from typing import Any

from readgaze.version import __version__ as __version__

# Loaded on first use, so that the command starts at once.
_MODULE_OF = {
    "InputError": "errors",
    "ReadgazeWarning": "errors",
    "workers": "parallel",
    "Study": "study.study",
    "to_pandas": "study.frames",
    "word_properties": "text.properties",
    "read": "formats.read",
    "convert": "workflows.convert",
    "detect_fixations": "events.detection",
    "analyze": "workflows.analyze",
    "demo": "workflows.demo",
    "Cleaning": "events.options",
    "plot_scanpath": "plots.scanpath",
    "plot_shaded_text": "plots.text",
    "describe_skips": "workflows.skips_describe",
    "train_skips": "workflows.skips_train",
    "evaluate_skips": "workflows.skips_evaluate",
    "ablate_skips": "workflows.skips_ablate",
    "explain_skips": "workflows.skips_explain",
    "reading_modes": "workflows.skips_modes",
    "adapt_model": "workflows.skips_adapt",
    "PaperModel": "skips.model",
    "fit_text_hmm": "workflows.hmm_text",
    "fit_reader_hmm": "workflows.hmm_reader",
    "simulate": "workflows.hmm_simulate",
    "scanpaths": "workflows.scanpaths",
    "plan_study": "workflows.hmm_plan",
    "Layout": "text.screen",
    "predict": "workflows.predict",
    "ReadingModel": "prediction.model",
    "evaluate_states": "workflows.states_evaluate",
    "train_states": "workflows.states_train",
    "predict_states": "workflows.states_predict",
    "state_features": "workflows.states_features",
    "GazeFeatures": "workflows.states_transformer",
    "StateModel": "states.model",
}

__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'readgaze' has no attribute {name!r}")
    return getattr(importlib.import_module(f"readgaze.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
