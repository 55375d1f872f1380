"""Converts the files that its arguments name with markitdown, and prints the CPU milliseconds that it took."""

import io
import sys
import time
from pathlib import Path

from markitdown import MarkItDown, StreamInfo

RUNS: int = 3
converter: MarkItDown = MarkItDown()


def cost(path: Path) -> float:
    data = io.BytesIO(path.read_bytes())
    start = time.process_time()
    converter.convert_stream(data, stream_info=StreamInfo(extension=path.suffix))
    return (time.process_time() - start) * 1e3


print(sum(min(cost(Path(name)) for _ in range(RUNS)) for name in sys.argv[1:]))
