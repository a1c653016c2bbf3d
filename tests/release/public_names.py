"""Collect the names that users' code and stored files depend on, as one set of strings a section.

At a release, `python tests/release/public_names.py` rewrites `public_names.json`. Never rewrite it
between releases: that would accept a removal.
"""

import ast
import csv
import importlib
import inspect
import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

import httpx
import safetensors
import typer.main
from PIL import Image
from typer.testing import CliRunner

import artsim
from artsim.cli import build_app
from artsim.report.exports import write_csv

SNAPSHOT_PATH = Path(__file__).with_suffix(".json")
PACKAGE_DIRECTORY = Path(artsim.__file__).parent
CHECKOUT_DIRECTORY = PACKAGE_DIRECTORY.parent
STARTER_DIRECTORY = CHECKOUT_DIRECTORY / "assets" / "starter"
SERVER_TIMEOUT = 180  # seconds

# The keys of these dictionaries are training data, which change when a model is refitted.
DATA_KEYED_FIELDS = {"painters", "by_source", "by_generator"}


def run_command(*arguments, exit_code=0) -> str:
    """Run the command line in this process, and return its standard output."""
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.stdout


def run_json_command(*arguments, exit_code=0) -> list:
    output = run_command(*arguments, "--json", exit_code=exit_code)
    return [json.loads(line) for line in output.splitlines()]


def iterate_key_paths(value, path: str) -> Iterator[str]:
    """Yield `path.key` for every nested key of a JSON value; `[]` denotes a list element."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            if key not in DATA_KEYED_FIELDS:
                yield from iterate_key_paths(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from iterate_key_paths(item, f"{path}[]")


def is_package_class(value) -> bool:
    return inspect.isclass(value) and value.__module__.partition(".")[0] == "artsim"


def iterate_signature_names(function, path: str) -> Iterator[str]:
    """One name for each way to pass a parameter, so that a less strict signature is a superset."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for index, parameter in enumerate(parameters):
        prefix = f"{path}({parameter.name})"
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            yield f"{prefix}: position {index}"
        if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            yield f"{prefix}: keyword"
        if parameter.kind is parameter.VAR_KEYWORD:
            yield f"{path}(**)"
        if parameter.default is not parameter.empty:
            default = "a function" if callable(parameter.default) else repr(parameter.default)
            yield f"{prefix}: default {default}"


def find_instance_attributes(cls: type) -> set[str]:
    """The attributes that `cls.__init__` assigns, if it has source code."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(cls.__init__)))
    except (OSError, TypeError):
        return set()
    attributes = (node for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    return {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}


def iterate_type_names(annotation, path: str, ancestors: tuple = ()) -> Iterator[str]:
    """Attributes and literal values by access path, since the names of the classes are internal."""
    if get_origin(annotation) is Literal:
        yield from (f"{path} == {value!r}" for value in get_args(annotation))
    elif get_origin(annotation):
        for argument in get_args(annotation):
            yield from iterate_type_names(argument, path, ancestors)
    elif is_package_class(annotation) and annotation not in ancestors:
        ancestors = (*ancestors, annotation)
        attributes = dict.fromkeys(find_instance_attributes(annotation))
        attributes |= get_type_hints(annotation)
        for base in filter(is_package_class, annotation.__mro__):
            for name, member in vars(base).items():
                if name.startswith("_"):
                    continue
                if inspect.isfunction(member):
                    yield from iterate_callable_names(member, f"{path}.{name}", ancestors)
                elif getter := getattr(member, "fget", None) or getattr(member, "func", None):
                    attributes[name] = get_type_hints(getter).get("return")
        for name, hint in attributes.items():
            if not name.startswith("_"):
                yield f"{path}.{name}"
                yield from iterate_type_names(hint, f"{path}.{name}", ancestors)


def iterate_callable_names(function, path: str, ancestors: tuple = ()) -> Iterator[str]:
    yield path
    yield from iterate_signature_names(function, path)
    for name, hint in get_type_hints(function).items():
        if name == "return":
            yield from iterate_type_names(hint, f"{path}()", ancestors)
        elif get_origin(hint) is Literal:
            yield from iterate_type_names(hint, f"{path}({name})")


def collect_python_names() -> Iterator[str]:
    for name in artsim.__all__:
        value = getattr(artsim, name)
        if not inspect.isclass(value):
            yield from iterate_callable_names(value, name)
        elif issubclass(value, Exception):
            yield from (f"{name}: subclass of {base.__name__}" for base in value.__mro__[1:-2])
        else:
            yield name
            yield from iterate_type_names(value, name)
    yield from iterate_signature_names(artsim.GenerationSettings, "GenerationSettings")


def collect_required_parameters() -> Iterator[str]:
    for name in artsim.__all__:
        value = getattr(artsim, name)
        if inspect.isfunction(value) or value is artsim.GenerationSettings:
            for parameter in inspect.signature(value).parameters.values():
                is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
                if parameter.default is parameter.empty and not is_variadic:
                    yield f"{name}({parameter.name})"


def iterate_command_names(command, path: str) -> Iterator[str]:
    yield path
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    for parameter in command.params:
        if parameter in arguments:  # identified by position: users never type the name
            labels = [f"<argument {arguments.index(parameter)}>"]
        else:
            labels = [*parameter.opts, *parameter.secondary_opts]
        for label in labels:
            value_count = 0 if getattr(parameter, "is_flag", False) else parameter.nargs
            yield f"{path} {label}: nargs {value_count}"
            if parameter.multiple:
                yield f"{path} {label}: repeatable"
            if not parameter.required:
                default = getattr(parameter.default, "value", parameter.default)
                yield f"{path} {label}: default {default!r}"
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from iterate_command_names(subcommand, f"{path} {name}")


def collect_command_names() -> Iterator[str]:
    return iterate_command_names(typer.main.get_command(build_app()), "artsim")


def collect_endpoint_names() -> Iterator[str]:
    """Start `artsim serve` with a password, and read the API description of both pages."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    password = "test password"
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client,
    ):
        server = subprocess.Popen(
            [sys.executable, "-m", "artsim", "serve", "--host", "127.0.0.1", "--port", str(port)],
            cwd=CHECKOUT_DIRECTORY,
            env=os.environ | {"ARTSIM_PASSWORD": password, "GRADIO_TEMP_DIR": directory},
        )
        try:
            deadline = time.monotonic() + SERVER_TIMEOUT
            while True:
                assert server.poll() is None, f"artsim serve exited with {server.returncode}"
                assert time.monotonic() < deadline, f"no response within {SERVER_TIMEOUT} s"
                with suppress(httpx.TransportError):
                    visitor_response = client.get("/gradio_api/info")
                    break
                time.sleep(0.2)
            credentials = {"username": "owner", "password": password}
            client.post("/owner/login", data=credentials).raise_for_status()
            owner_response = client.get("/owner/gradio_api/info")
        finally:
            server.kill()
            server.wait()
    for user, response in {"visitor": visitor_response, "owner": owner_response}.items():
        for name, endpoint in response.raise_for_status().json()["named_endpoints"].items():
            yield f"{user} {name}: {len(endpoint['returns'])} outputs"
            for index, parameter in enumerate(endpoint["parameters"]):
                prefix = f"{user} {name}({parameter['parameter_name']})"
                yield f"{prefix}: position {index}"
                if parameter["parameter_has_default"]:
                    yield f"{prefix}: default {parameter['parameter_default']!r}"


def iterate_database_names(path: Path) -> Iterator[str]:
    with closing(sqlite3.connect(path)) as database:
        query = """
            SELECT m.name, c.name, c.type FROM sqlite_master m, pragma_table_info(m.name) c
            WHERE m.type = 'table' AND m.name NOT LIKE 'sqlite%'
        """
        yield from ("sqlite: {}.{} {}".format(*row) for row in database.execute(query))
        yield from (
            f"sqlite: meta key {key}" for (key,) in database.execute("SELECT key FROM meta")
        )
        for (name,) in database.execute("SELECT name FROM feature_kinds"):
            yield f"sqlite: feature {re.sub('[0-9a-f]{12}', 'DIGEST', name)}"


def iterate_column_names(path: Path, label: str) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from (f"{label}: column {column}" for column in next(csv.reader(file)))


def iterate_json_output_names(**outputs) -> Iterator[str]:
    for label, records in outputs.items():
        assert records, f"the command for {label!r} printed no JSON"
        for record in records:
            yield from iterate_key_paths(record, f"json: {label}")


def collect_output_names() -> Iterator[str]:
    """JSON keys, CSV columns and the SQLite schema. Requires an empty ARTSIM_HOME."""
    home = Path(os.environ["ARTSIM_HOME"])
    (directory := home / "images").mkdir(parents=True)
    for index, path in enumerate(sorted(STARTER_DIRECTORY.glob("vincent-van-gogh_*"))[:4]):
        with Image.open(path) as image:
            image.save(directory / f"{index}.jpg", quality=90)
    reference, duplicate = directory / "3.jpg", directory / "duplicate.jpg"
    with Image.open(reference) as image:
        image.save(duplicate, quality=60)
    (corrupt := directory / "corrupt.jpg").write_bytes(b"not a JPEG")
    artist = ("--artist", "Vincent van Gogh")
    added = run_json_command("collection", "add", "works", directory, *artist, exit_code=1)
    variants = run_json_command("edit", reference, "--out", home / "edits", "--hue", 20)
    query, collection = variants[0]["file"], ("--collection", "works")
    yield from iterate_json_output_names(
        add=added,
        variant=variants,
        examination=run_json_command("examine", query, *collection, "--neighbours", "ours"),
        unreadable=run_json_command(
            "examine", corrupt, *collection, "--neighbours", "plain", exit_code=1
        ),
        comparison=run_json_command("compare", query, reference, "--model", "paper"),
        duplicate=run_json_command("duplicates", "works"),
        collection=run_json_command("collection", "list"),
        page=[artsim.as_json(artsim.browse_collection("works"))],
        work=run_json_command("collection", "show", "works"),
        artist=run_json_command("collection", "artists", "works"),
        info=run_json_command("info"),
    )
    write_csv([artsim.examine(query, collection="works")], home / "report.csv")
    yield from iterate_column_names(home / "report.csv", "report.csv")
    (database_path,) = home.glob("collections/works-*/collection.sqlite")
    yield f"path: {database_path.relative_to(home).as_posix()}"
    yield from iterate_database_names(database_path)


def collect_recipe_names() -> Iterator[str]:
    for recipe in re.findall(r"^\w+", run_command("recipes"), re.MULTILINE):
        yield recipe
        settings = re.findall(r"^ +(\w+=.*?)(?:  |$)", run_command("recipes", recipe), re.MULTILINE)
        yield from (f"{recipe} --set {setting}" for setting in settings)


def collect_environment_names() -> Iterator[str]:
    """String literals that consist of a variable's name; a mention in a message does not count."""
    for path in PACKAGE_DIRECTORY.rglob("*.py"):
        yield from re.findall(r'"(ARTSIM_[A-Z_]+)"', path.read_text("utf-8"))


def collect_checkpoint_names() -> Iterator[str]:
    """No digest, shape or threshold is collected, so that the models can be refitted."""
    for path in CHECKOUT_DIRECTORY.glob("checkpoints/*/model.json"):
        name, description = path.parent.name, json.loads(path.read_bytes())
        yield from iterate_key_paths(description, f"{name}: model.json")
        yield from (f"{name}: {key} {description[key]}" for key in ("role", "architecture"))
        for classifier, features in description["info"].get("signs", {}).items():
            yield from (f"{name}: {classifier} feature {feature}" for feature in features)
        weights_path = path.with_name(f"weights-{description['digest']}.safetensors")
        with safetensors.safe_open(weights_path, "numpy") as weights:
            tensor_names = weights.keys()
        yield from (f"{name}: tensor {tensor_name}" for tensor_name in tensor_names)


def iterate_transform_names(value) -> Iterator[str]:
    """The `name` of each package object in `value` that pairs a name with a function."""
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if is_package_class(type(value)):
        name, fields = getattr(value, "name", None), getattr(value, "__dict__", {})
        if isinstance(name, str) and any(map(callable, fields.values())) and "@" not in name:
            yield name  # a name with "@" belongs to a stored feature
    elif isinstance(value, list | tuple):
        for item in value:
            yield from iterate_transform_names(item)


def collect_augmentation_names() -> Iterator[str]:
    """The names seed the random draws. Reads the globals of each module that spells one."""
    for path in PACKAGE_DIRECTORY.rglob("*.py"):
        source = path.read_text("utf-8")
        if re.search(r'"(derived|resaved|wall|control)-', source):
            parts = path.relative_to(CHECKOUT_DIRECTORY).with_suffix("").parts
            yield from iterate_transform_names(vars(importlib.import_module(".".join(parts))))
            for template in re.findall(r'f"(derived-[^"]*)"', source):
                yield re.sub(r"\{.*?\}", "{}", template)


COLLECTORS: dict[str, Callable[[], Iterator[str]]] = {
    "python": collect_python_names,
    "commands": collect_command_names,
    "outputs": collect_output_names,
    "endpoints": collect_endpoint_names,
    "recipes": collect_recipe_names,
    "environment": collect_environment_names,
    "checkpoints": collect_checkpoint_names,
    "augmentations": collect_augmentation_names,
}


def write_snapshot() -> None:
    collectors = COLLECTORS | {"required_parameters": collect_required_parameters}
    with tempfile.TemporaryDirectory() as home:
        os.environ["ARTSIM_HOME"] = home
        snapshot = {section: sorted(set(collect())) for section, collect in collectors.items()}
    SNAPSHOT_PATH.write_text(json.dumps(snapshot, indent=1) + "\n")


if __name__ == "__main__":
    write_snapshot()
