"""Writes the device functions into one C string, for NVRTC to compile at run time."""

import sys
from pathlib import Path


def main(output: str, sources: list[str]) -> None:
    text = b"".join(Path(source).read_bytes() for source in sources) + b"\0"
    rows = (",".join(map(str, text[start : start + 24])) for start in range(0, len(text), 24))
    body = ",\n".join(rows)
    Path(output).write_text(f"const char fusion_device_functions[] = {{\n{body}}};\n")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
