"""Which links hold a reporter's files, and where each host keeps the bytes."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from repro_templates.formats import FORMATS

_RUNNABLE = tuple(format.suffix for format in FORMATS.values())
MODEL_SUFFIXES = (*_RUNNABLE, ".pb", ".pt", ".pth", ".h5", ".keras", ".safetensors")
DATA_SUFFIXES = (".npy", ".npz", ".pkl", ".pickle", ".bin", ".data", ".onnx_data", ".params")
SCRIPT_SUFFIXES = (".py", ".ipynb")
ARCHIVE_SUFFIXES = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar")
_WANTED = MODEL_SUFFIXES + DATA_SUFFIXES + SCRIPT_SUFFIXES + ARCHIVE_SUFFIXES

# Source files of these projects are cited to explain a bug, never to reproduce it.
_CITED = re.compile(
    r"(github\.com|raw\.githubusercontent\.com)/"
    r"([^/]+/(tvm|incubator-tvm|tvm-ffi)/((blob|raw|tree)/.*(python|src|include|tests|docs)/|archive/)"
    r"|(apache|pytorch|tensorflow|numpy|llvm|microsoft|onnx|mlc-ai|tlc-pack)/.*\.(py|ipynb)$)"
    r"|[\w.-]*(tvm\.apache\.org|readthedocs\.io|llvm\.org|python\.org|nvidia\.com)/"
)
_ATTACHMENT = r"github\.com/(user-attachments|[^/]+/[^/]+)/files/\d+/"
# On these a link is a shared file, whatever its name.
_SHARED = re.compile(
    _ATTACHMENT + r"|gist\.github(usercontent)?\.com/."
    r"|(drive|drive\.usercontent|colab\.research)\.google\.com/."
    r"|(www\.)?dropbox\.com/(s|sh|scl)/"
    r"|(1drv\.ms|onedrive\.live\.com|[\w-]+\.sharepoint\.com|pan\.baidu\.com|mega\.nz|we\.tl)/"
    r"|pastebin\.com/."
)
_FIXED = re.compile(
    _ATTACHMENT
    + r"|(raw\.githubusercontent\.com/[^/]+/[^/]+|huggingface\.co/.+/resolve)/[0-9a-f]{40}/"
)
_PICTURE = re.compile(r"\.(png|jpe?g|gif|svg|webp|mp4|mov|pdf|docx?|xlsx?|pptx?)$", re.IGNORECASE)

Rewrite = Callable[[re.Match[str], dict[str, str]], str]

# Host and path, and the address of the bytes given that match and the link's query.
_HOSTS: dict[str, Rewrite] = {
    # A ref may contain slashes, so ref and path stay together.
    r"github\.com/([^/]+/[^/]+)/(?:blob|raw)/(.+)": lambda m, _: (
        f"https://raw.githubusercontent.com/{m[1]}/{m[2]}"
    ),
    r"gist\.github\.com/(?:[^/]+/)?([0-9a-f]+)(/[0-9a-f]{40})?/?": lambda m, _: (
        f"https://api.github.com/gists/{m[1]}{m[2] or ''}"
    ),
    r"(?:huggingface|hf)\.co/(.+?)/(?:blob|resolve|raw)/(.+)": lambda m, _: (
        f"https://huggingface.co/{m[1]}/resolve/{m[2]}"
    ),
    r"(?:drive\.google\.com/file/(?:u/\d+/)?d|colab\.research\.google\.com/drive)/([\w-]+).*": (
        lambda m, _: f"https://drive.google.com/uc?id={m[1]}"
    ),
    r"drive\.google\.com/(?:open|uc)": lambda _, query: (
        f"https://drive.google.com/uc?{urlencode({'id': query.get('id', '')})}"
    ),
    r"colab\.research\.google\.com/github/([^/]+/[^/]+)/blob/(.+)": lambda m, _: (
        f"https://raw.githubusercontent.com/{m[1]}/{m[2]}"
    ),
    r"(?:www\.)?dropbox\.com/(.+)": lambda m, query: (
        f"https://www.dropbox.com/{m[1]}?{urlencode(query | {'dl': '1'})}"
    ),
    r"pastebin\.com/(\w+)": lambda m, _: f"https://pastebin.com/raw/{m[1]}",
}


def holds_files(url: str) -> bool:
    """Whether a link is a model, data or a script, rather than something to read."""
    place = _place(url)
    if _CITED.match(place) or _PICTURE.search(place) or re.search(r"#L\d+", url):
        return False
    return bool(_SHARED.match(place)) or file_name(url).lower().endswith(_WANTED)


def never_changes(url: str) -> bool:
    """An attachment, or a file at a commit."""
    return bool(_FIXED.match(_place(direct_url(url))))


def is_attachment(url: str) -> bool:
    return bool(re.match(_ATTACHMENT, _place(url)))


def is_drive(url: str) -> bool:
    return _place(url).startswith(("drive.google.com/", "drive.usercontent.google.com/"))


def direct_url(url: str) -> str:
    for pattern, rewrite in _HOSTS.items():
        if match := re.fullmatch(pattern, _place(url)):
            return rewrite(match, dict(parse_qsl(urlsplit(url).query)))
    return url


def lfs_url(raw_url: str) -> str | None:
    """Where the content is, when `raw_url` gave a Git LFS pointer."""
    host, _, path = _place(raw_url).partition("/")
    if host != "raw.githubusercontent.com":
        return None
    return f"https://media.githubusercontent.com/media/{path}"


def file_name(url: str) -> str:
    """The name that the link itself gives its file; empty where it gives none."""
    name = PurePosixPath(unquote(_place(url).partition("/")[2])).name
    return name if "." in name.strip(".") else ""


def _place(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return parts.netloc.lower().replace("www.github.com", "github.com") + parts.path
