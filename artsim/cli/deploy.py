"""`artsim deploy`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from artsim.cli.output import show_progress_bar
from artsim.runtime.errors import ArtsimError
from artsim.runtime.formatting import format_count

if TYPE_CHECKING:
    from artsim.deployment.plan import UploadPlan


def register_commands(app: typer.Typer) -> None:
    @app.command("deploy")
    def deploy_space(
        space: Annotated[str, typer.Argument(metavar="OWNER/NAME")],
        collection: Annotated[
            list[str] | None, typer.Option(help="Upload this collection for visitors. Repeatable.")
        ] = None,
        models: Annotated[
            bool, typer.Option("--models", help="Upload the active models that you trained.")
        ] = False,
        remove_collection: Annotated[
            list[str] | None,
            typer.Option(help="Delete this collection from the Space. Repeatable."),
        ] = None,
        remove_models: Annotated[
            bool, typer.Option("--remove-models", help="Delete your models from the Space.")
        ] = False,
        public: Annotated[bool, typer.Option("--public", help="Let anyone open it.")] = False,
        hardware: Annotated[
            str | None, typer.Option(help="For a new Space: cpu-basic, zero-a10g, t4-small, ...")
        ] = None,
        dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the files.")] = False,
        yes: Annotated[bool, typer.Option("--yes", help="Do not ask at a terminal.")] = False,
    ) -> None:
        """Upload the workbench to a Hugging Face Space. A new Space is private.

        The collections and models of earlier uploads stay, unless you replace or remove them.
        """
        from artsim.deployment.plan import plan_upload
        from artsim.deployment.space import stage_space, upload_space, validate_space_name

        validate_space_name(space)
        remote_paths = _list_remote_paths(space, is_optional=dry_run and not remove_collection)
        with TemporaryDirectory() as staging_directory:
            directory = Path(staging_directory)
            with show_progress_bar() as progress:
                stage_space(
                    directory, collections=collection or [], models=models, progress=progress
                )
            plan = plan_upload(directory, remote_paths, remove_collection or [], remove_models)
            _print_plan(plan, space)
            if dry_run:
                return
            if sys.stdin.isatty() and not yes:
                deletions = format_count(len(plan.deleted_paths), "file")
                question = f"Upload these, and delete {deletions} there?"
                typer.confirm(question if plan.deleted_paths else "Upload these?", abort=True)
            url = upload_space(space, directory, plan, public=public, hardware=hardware)
        print(f"Uploaded to {url}. Its secret ARTSIM_PASSWORD, if set, opens /owner to you.")


def _list_remote_paths(space: str, is_optional: bool) -> list[str]:
    from artsim.deployment.space import list_space_files

    try:
        return list_space_files(space)
    except ArtsimError as error:
        if not is_optional:  # a dry run works offline
            raise
        print(
            f"Deletions are not listed, since {space} could not be read. {error}", file=sys.stderr
        )
        return []


def _print_plan(plan: "UploadPlan", space: str) -> None:
    for path, size in plan.sizes.items():
        print(f"{size:>13,}  {path}")
    print(f"{sum(plan.sizes.values()):>13,}  bytes in {len(plan.sizes)} files, for {space}")
    for action, paths in (("keep", plan.kept_paths), ("DELETE", plan.deleted_paths)):
        for path in paths:
            print(f"{action:>13}  {path}")
    sys.stdout.flush()
