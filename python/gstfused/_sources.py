"""What a user may give as a source, and the name that messages use for it."""

import contextlib
import os
import re
import stat
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from ._device import log
from ._native import GST_VERSION_MINOR, Error

URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://")
LIVE_SCHEMES = re.compile(r"rtsp.*|rtmp.*|rtp|srt|rist|udp|v4l2")
# Passwords are typed with "@", "/" and "#" as they are, so a URI's ends at the last "@".
USER_INFO = re.compile(r":/+[^\s:/]*:(\S*)@")
SECRET_FIELD = re.compile(
    r"""(?:pass\w*|pwd?|token|secret|key|auth\w*|sig\w*)\s*=\s*("[^"]*"|'[^']*'|[^\s&;]+)""",
    re.IGNORECASE,
)
PNG_OF_RGB16 = re.compile(rb"\x89PNG.{8}IHDR.{8}\x10\x02", re.DOTALL)
HIDDEN = "***"
# Shorter ones are parts of ordinary words, and are hidden only where they stand as passwords.
LEAST_SECRET = 4


def hide_secrets(text: str, origin: str = "") -> str:
    """Hides what looks like a password in `text`, and wherever it has one of `origin`'s."""
    for pattern in USER_INFO, SECRET_FIELD:
        for match in pattern.finditer(origin):
            secret = match[1].strip("\"'")
            if len(secret) >= LEAST_SECRET:
                text = text.replace(secret, HIDDEN).replace(unquote(secret), HIDDEN)
        text = pattern.sub(
            lambda m: m.string[m.start() : m.start(1)] + HIDDEN + m.string[m.end(1) : m.end()], text
        )
    return text


@dataclass(frozen=True)
class Launch:
    """A source as gst-launch text, which ends in raw or encoded video."""

    text: str

    def __repr__(self) -> str:
        return f"Launch({hide_secrets(self.text)!r})"


SourceLike = str | os.PathLike[str] | Launch


@dataclass(frozen=True)
class Origin:
    """Has a URI or launch text."""

    name: str
    uri: str | None = field(default=None, repr=False)
    launch: str | None = field(default=None, repr=False)
    is_live: bool = False

    def describe(self, reason: str) -> str:
        return f"{self.name}: {hide_secrets(reason, self.uri or self.launch or '')}"


def _warn_of_pngdec(name: str, path: Path) -> None:
    """Caps do not tell a picture that pngdec spoils from one with alpha, but its header does."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        if PNG_OF_RGB16.match(file.read(26)):
            log.warning(
                "%s: the pngdec of GStreamer 1.22 may shift the colours of 16-bit RGB;"
                " save the picture with alpha or with 8 bits, or use GStreamer 1.24",
                name,
            )


def _of_path(name: str) -> Origin:
    path = Path(name)
    if not path.exists():
        path = Path(os.path.expanduser(name))
    if re.match(r"/dev/(video[0-9]|v4l/)", name):  # it may be plugged in later
        return Origin(name, uri=f"v4l2://{name}", is_live=True)
    try:
        mode = os.stat(path if name else name).st_mode
    except (OSError, ValueError) as error:
        raise Error(
            f"{hide_secrets(name) or repr(name)}: {getattr(error, 'strerror', error)}"
        ) from None
    if stat.S_ISDIR(mode):
        raise Error(f"{name}: it is a folder; give the files in it")
    if stat.S_ISCHR(mode):
        return Origin(name, uri=f"v4l2://{path.absolute()}", is_live=True)
    if not stat.S_ISREG(mode):
        raise Error(f"{name}: it is no ordinary file; read a pipe by a Launch with fdsrc")
    if GST_VERSION_MINOR < 24:
        _warn_of_pngdec(name, path)
    return Origin(name, uri=path.resolve().as_uri())


def origin_of(source: SourceLike) -> Origin:
    if isinstance(source, Launch):
        return Origin(repr(source), launch=source.text)
    if isinstance(source, str) and (match := URI.match(source.strip())):
        uri = source.strip()
        is_live = bool(LIVE_SCHEMES.fullmatch(match[1].lower()))
        return Origin(hide_secrets(uri), uri=uri, is_live=is_live)
    if isinstance(source, str | bytes | os.PathLike):
        return _of_path(os.fsdecode(source))
    raise Error(
        f"a source is a path, a URI, a device such as '/dev/video0' or a Launch,"
        f" not {type(source).__name__}"
    )
