"""Converts the files that its arguments name with markitdown, and prints the CPU milliseconds of each, or null."""

import io
import json
import sys
import time
from pathlib import Path

from markitdown import FileConversionException, MarkItDown, StreamInfo

RUNS: int = 3
converter: MarkItDown = MarkItDown()


def cost(path: Path) -> float:
    data = io.BytesIO(path.read_bytes())
    start = time.process_time()
    converter.convert_stream(data, stream_info=StreamInfo(extension=path.suffix))
    return (time.process_time() - start) * 1e3


def least_cost(path: Path) -> float | None:
    try:
        return min(cost(path) for _ in range(RUNS))
    except FileConversionException:
        return None


print(json.dumps([least_cost(Path(name)) for name in sys.argv[1:]]))
