"""The settings that a worker needs. None of them is a GitHub credential or a database."""

import os
import platform
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, SecretStr, field_validator
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from workers.errors import BadInput

PREFIX = "TVM_REPRO_"
DAY = 24 * 3600

ALLOWED_PACKAGES = {
    "torch": "torch",
    "torchvision": "torchvision",
    "onnxscript": "onnxscript",
    "onnx_graphsurgeon": "onnx-graphsurgeon",
    "ml_dtypes": "ml-dtypes",
    "xgboost": "xgboost-cpu",
    "transformers": "transformers",
    "timm": "timm",
    "safetensors": "safetensors",
    "tflite": "tflite",
    # On other machines there is no tensorflow-cpu, and plain tensorflow has no GPU code.
    "tensorflow": "tensorflow-cpu" if platform.machine() == "x86_64" else "tensorflow",
    "ai_edge_litert": "ai-edge-litert",
    "flatbuffers": "flatbuffers",
    "h5py": "h5py",
    "onnxsim": "onnxsim",
    "onnxslim": "onnxslim",
    "onnxoptimizer": "onnxoptimizer",
    "onnx_ir": "onnx-ir",
    "onnxconverter_common": "onnxconverter-common",
    "cv2": "opencv-python-headless",
    "attr": "attrs",
    "attrs": "attrs",
    "decorator": "decorator",
    "hypothesis": "hypothesis",
    "requests": "requests",
    "rich": "rich",
    "einops": "einops",
    "pandas": "pandas",
    "sklearn": "scikit-learn",
    "sympy": "sympy",
    "networkx": "networkx",
    "matplotlib": "matplotlib",
    "PIL": "pillow",
    "yaml": "pyyaml",
    "tornado": "tornado",
    "tabulate": "tabulate",
    "tqdm": "tqdm",
}
"""What is installed when a report imports a module. Nothing else ever is."""


def _split(value: object) -> object:
    if isinstance(value, str):
        return tuple(filter(None, map(str.strip, value.split(","))))
    return value


CommaList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]


class WorkerSettings(BaseSettings):
    """Each is read from `TVM_REPRO_<NAME>`, or from the file that `TVM_REPRO_<NAME>_FILE` names."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX, frozen=True, hide_input_in_errors=True, allow_inf_nan=False
    )

    home: Path = Field(default_factory=lambda: Path.home() / ".local/state/tvm-repro")
    cache: Path = Field(default_factory=lambda: Path.home() / ".cache/tvm-repro")
    cache_mb: int = Field(20_000, ge=1)
    broker_url: str | None = None

    files_url: str | None = None
    files_mb: int = Field(20_000, ge=1)
    s3_endpoint: str | None = None
    s3_key: str | None = None
    s3_secret: SecretStr | None = None

    versions: CommaList = ()
    index_url: str | None = None
    community_builds: bool = True
    wheels: CommaList = ()
    packages: dict[str, str] = ALLOWED_PACKAGES
    find_links: CommaList = Field(
        default_factory=lambda: tuple(os.environ.get("PIP_FIND_LINKS", "").split())
    )
    tvm_git: str = "https://github.com/apache/tvm.git"
    commit_wheels: str | None = None

    sandbox: Literal["bubblewrap", "container"] = "bubblewrap"
    container_url: str | None = None
    container_image: str | None = None
    container_cache: Path | None = None
    container_runtime: str | None = None
    container_cpus: float = Field(2, ge=0)
    devices: CommaList = ()
    memory_mb: int = Field(4096, ge=64)
    disk_mb: int = Field(1024, ge=1)
    processes: int = Field(512, ge=8)

    run_seconds: float = Field(60, gt=0, le=DAY)
    hang_seconds: float = Field(15, gt=0, le=DAY)
    bisect_seconds: float = Field(300, gt=0, le=7 * DAY)
    review_seconds: float = Field(900, gt=0, le=DAY)
    check_seconds: float = Field(600, gt=0, le=7 * DAY)
    minimize_seconds: float = Field(240, gt=0, le=7 * DAY)

    @field_validator("home", "cache")
    @classmethod
    def _can_be_a_folder(cls, folder: Path) -> Path:
        for path in (folder, *folder.parents):
            if os.path.exists(path) and not path.is_dir():  # noqa: PTH110 (it never raises)
                raise ValueError(f"it must be a folder, and {path} is a file")
        return folder

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        assert isinstance(env_settings, EnvSettingsSource)
        env_settings.env_vars = {**env_settings.env_vars, **_from_files(settings_cls)}
        return init_settings, env_settings


def _from_files(settings_cls: type[BaseSettings]) -> dict[str, str]:
    """An empty file sets nothing, so that compose can mount a secret that is not in use."""
    values = {}
    for name in (f"{PREFIX}{field.upper()}" for field in settings_cls.model_fields):
        if path := os.environ.get(f"{name}_FILE"):
            try:
                text = Path(path).read_text("utf-8").strip()
            except (OSError, UnicodeError) as error:
                cause = error.strerror if isinstance(error, OSError) else "it is not text"
                raise BadInput(
                    f"The file that {name}_FILE names cannot be read: {cause}."
                ) from None
            if text:
                values[name.lower()] = text
    return values
