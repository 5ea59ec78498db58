"""The charts' font: matplotlib's own DejaVu Sans, whatever else the machine has."""

import atexit
import shutil
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import matplotlib
from fontTools import subset
from matplotlib.font_manager import fontManager

WHOLE, _LEAN = "DejaVu Sans", "DejaVu Lean"
_USUAL = [*range(0x20, 0x7F), *map(ord, "\u2212\u00d7…")]
# Its family, style, full name and PostScript name, by their numbers in a font's table of names.
_NAMES = {1: _LEAN, 2: "Regular", 4: _LEAN, 6: _LEAN.replace(" ", "")}


@cache
def families() -> list[str]:
    """A lean copy for the usual characters, then the whole font for any other.

    Every PDF embeds the glyphs that it uses. From a copy without hinting, that takes half of
    the bytes and of the time, and the page holds all its PDFs.
    """
    options = subset.Options(hinting=False, layout_features=[], notdef_outline=True)
    options.drop_tables += ["FFTM", "MATH", "GPOS", "GSUB", "GDEF"]
    source = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    with subset.load_font(source, options) as font:
        (subsetter := subset.Subsetter(options)).populate(unicodes=_USUAL)
        subsetter.subset(font)
        for entry in font["name"].names:
            entry.string = _NAMES.get(entry.nameID, entry.string)
        # A TemporaryDirectory would be deleted by any forked process, as that drops its handlers.
        atexit.register(shutil.rmtree, folder := mkdtemp(), ignore_errors=True)
        font.save(path := Path(folder, "lean.ttf"))
    fontManager.addfont(path)
    return [_LEAN, WHOLE]
