"""`tvm-repro versions`."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from workers.versions.catalog import Catalog
    from workers.versions.environments import Environments

versions = typer.Typer()


def register(app: typer.Typer) -> None:
    app.add_typer(versions, name="versions")


@versions.callback(invoke_without_command=True)
def list_versions(context: typer.Context) -> None:
    """List the TVM releases that can be run, or install some."""
    if context.invoked_subcommand:
        return
    from rich.console import Console
    from rich.table import Table

    catalog, environments = _open()
    matrix = catalog.default_matrix()
    table = Table("Version", "Build", "Uploaded", "Default matrix", "Installed", box=None)
    for release in catalog.releases():
        table.add_row(
            release.version,
            "operator's" if release.wheel else "community" if release.community else "official",
            f"{release.uploaded:%Y-%m-%d}" if release.uploaded else "",
            "yes" if release in matrix else "",
            "yes" if environments.installed(release) else "",
        )
    Console().print(table)
    for release in catalog.releases():
        if release.label:
            print(release.label)


@versions.command()
def python(
    version: str,
    packages: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="PACKAGE", help="One more package to import. Repeatable."),
    ] = None,
) -> None:
    """Print the path of a release's interpreter, installing it if need be."""
    _, environments = _open()
    print(environments.python_with(environments.ensure(version), packages or ()))


@versions.command()
def install(
    version: Annotated[
        list[str] | None, typer.Argument(help="Default: the default matrix.")
    ] = None,
) -> None:
    """Install releases now, so that the first report need not wait for them."""
    catalog, environments = _open()
    for release in list(map(catalog.get, version or ())) or catalog.default_matrix():
        print(release.version, environments.ensure(release.version).python)


def _open() -> "tuple[Catalog, Environments]":
    from workers.settings import WorkerSettings
    from workers.versions.catalog import Catalog
    from workers.versions.environments import Environments

    settings = WorkerSettings()
    catalog = Catalog(settings)
    return catalog, Environments(settings, catalog, lambda text: typer.echo(text, err=True))
