"""`artsim info`."""

import typer

from artsim.cli.output import JsonFlag, print_json


def register_commands(app: typer.Typer) -> None:
    @app.command("info")
    def print_info(as_json: JsonFlag = False) -> None:
        """Show the device, its precision, the encoders and the active models."""
        from artsim.pipeline.info import info

        installation = info()
        if as_json:
            print_json(installation)
            return
        rows = {name: value for name, value in installation.items() if name != "models"}
        rows["encoders"] = ", ".join(installation["encoders"])
        rows |= {f"{role} model": model for role, model in installation["models"].items()}
        for name, value in rows.items():
            print(f"{name:14}{value}")
