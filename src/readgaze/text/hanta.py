"""HanTa's tagger, with a quicker search over its model.

HanTa tries every tag after every state and looks each word up afresh. Trying only the word's own
few tags, found once, gives the same path in a fraction of the time.
"""

import math
from functools import cache
from importlib import resources

MODELS = {"de": "ger", "en": "en", "nl": "dutch"}
# HanTa's own settings: the states that stay in the beam, and how far below the best an unknown
# word's tag may lie.
_BEAM = 5
_CUTOFF = 5

State = tuple[int, int]
Path = tuple[int, "Path | None"]


class Hanta:
    def __init__(self, language: str) -> None:
        from HanTa import HanoverTagger as module

        # A full path: given a bare name, HanTa would unpickle a file of the working folder first.
        model = resources.files("HanTa") / f"morphmodel_{MODELS[language]}.pgz"
        self._tagger = module.HanoverTagger(str(model))
        self._tagger.analyze_forward = cache(self._tagger.analyze_forward)
        self._start, self._end = (module.EMPTY, module.START), module.END
        self._any_tag = [(tag, 0.0) for tag in self._tagger.LP_wtag if tag != module.END]
        self._unknown = module.UNKNOWN
        self._emissions = cache(self._look_up)

    def _look_up(self, token: str, cased: bool) -> list[tuple[int, float]]:
        found = self._tagger._tag_word(token, _CUTOFF, casesensitive=cased, conditional=True)
        return [(tag, log) for tag, log in found if tag != self._unknown] or self._any_tag

    def __call__(self, tokens: list[str]) -> list[str]:
        transitions = self._tagger.LP_trans_word
        beam: dict[State, tuple[float, Path | None]] = {self._start: (0.0, None)}
        for position, token in enumerate(tokens):
            floor = -math.inf
            if len(beam) > _BEAM:
                floor = sorted([log for log, _ in beam.values()])[-_BEAM - 1] - 1
            emissions = self._emissions(token, position > 0)
            before, beam = beam, {}
            for state, (so_far, path) in before.items():
                if so_far < floor:
                    continue
                moves = transitions[state]
                for tag, emission in emissions:
                    if tag in moves:
                        log, after = so_far + moves[tag] + emission, (state[1], tag)
                        if after not in beam or log > beam[after][0]:
                            beam[after] = log, (tag, path)
        last = max(beam, key=lambda s: beam[s][0] + transitions[s].get(self._end, -math.inf))
        tags, path = [], beam[last][1]
        while path is not None:
            tags.append(self._tagger.int2tag[path[0]])
            path = path[1]
        return tags[::-1]
