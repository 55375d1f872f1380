"""Compare what a model got of a PDF or a HEIC file with what PDFium or libheif makes of it.

Usage: judge_media.py FILE FOLDER. FOLDER holds N.txt and N.picture for each page N that was sent.
Prints one JSON object for each page.
"""

import io
import json
import re
import sys
import unicodedata
from collections import Counter
from pathlib import Path

import pillow_heif
import pypdfium2
from PIL import Image, ImageChops, ImageCms, ImageStat


def words(text):
    # PDFium marks a hyphen at the end of a line, where we keep it.
    return Counter(re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFKC", text.replace("\ufffe", "-"))))


def difference(ours, theirs, shrink):
    """The mean and the greatest difference of a channel, out of 255, between blocks of `shrink` pixels a side."""
    size = (max(ours.width // shrink, 1), max(ours.height // shrink, 1))
    stat = ImageStat.Stat(ImageChops.difference(*(i.convert("RGB").resize(size, Image.BOX) for i in (ours, theirs))))
    return {"mean": max(stat.mean), "worst": max(high for _, high in stat.extrema)}


def judge_pdf(file, folder):
    pdf = pypdfium2.PdfDocument(file)
    for text in sorted(folder.glob("*.txt")):
        page = pdf[int(text.stem) - 1]
        expected = words(page.get_textpage().get_text_bounded())
        missing = expected - words(text.read_text())
        verdict = {"page": int(text.stem), "words": expected.total(), "missing": list(missing.elements())}
        picture = text.with_suffix(".picture")
        ours = Image.open(picture) if picture.exists() else Image.new("RGB", (800, 800), "white")
        yield verdict | difference(ours, page.render(scale=max(ours.size) / max(page.get_size())).to_pil(), 32)


def judge_heic(file, folder):
    heif = pillow_heif.open_heif(file)
    theirs = heif.to_pillow()
    if icc := heif.info.get("icc_profile"):
        theirs = ImageCms.profileToProfile(theirs, io.BytesIO(icc), ImageCms.createProfile("sRGB"))
    ours = Image.open(folder / "1.picture")
    yield {"aspect": ours.width / ours.height / (theirs.width / theirs.height)} | difference(ours, theirs, 8)


if __name__ == "__main__":
    file, folder = map(Path, sys.argv[1:])
    for verdict in (judge_pdf if file.suffix == ".pdf" else judge_heic)(file, folder):
        print(json.dumps(verdict))
