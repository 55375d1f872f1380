"""Reads, draws and encodes pages with PDFium, and prints the CPU milliseconds in all and without the encoding.

Its argument is a JSON list of files, each with a `path` and the `pictures` to make of its first pages.
"""

import io
import json
import sys
import time

import pypdfium2
from PIL import Image

RUNS: int = 2


def cost(path: str, pictures: list[tuple[int, int, bool, bool]]) -> tuple[float, float]:
    with open(path, "rb") as file:
        data = file.read()
    start, encoding = time.process_time(), 0.0
    with pypdfium2.PdfDocument(data) as pdf:
        for page, (width, height, is_png, is_grey) in zip(pdf, pictures, strict=False):
            page.get_textpage().get_text_bounded()
            # It rounds up, so a hair less gives the same size.
            scale = (max(width, height) - 0.01) / max(page.get_size())
            bitmap = page.render(scale=scale, rev_byteorder=True, grayscale=is_grey)
            if abs(bitmap.width - width) > 1 or abs(bitmap.height - height) > 1:
                sys.exit(f"the work differs: {path} has {bitmap.width}x{bitmap.height} against {width}x{height}")
            drawn = time.process_time()
            encode(bitmap.to_pil(), is_png)
            encoding += time.process_time() - drawn
    total = time.process_time() - start
    return total * 1e3, (total - encoding) * 1e3


def encode(picture: Image.Image, is_png: bool) -> None:
    # The fastest settings that do the same job.
    if is_png:
        picture.save(io.BytesIO(), "PNG", compress_level=1)
    else:
        picture.save(io.BytesIO(), "JPEG", quality=85)


least = [min(cost(file["path"], file["pictures"]) for _ in range(RUNS)) for file in json.loads(sys.argv[1])]
print(json.dumps([sum(costs) for costs in zip(*least, strict=True)]))
