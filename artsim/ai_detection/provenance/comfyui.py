"""Find the model and the prompt in a ComfyUI graph."""

import re

from artsim.ai_detection.provenance.records import JsonObject, get_json_object, sanitize_text

_GENERATIVE_NODE_PATTERN = re.compile(
    "sampler|textencode|vaedecode|checkpointloader|flux|dalle|gptimage|ideogram|gemini",
    re.IGNORECASE,
)
_PROMPT_INPUT_PREFIXES = ("text", "positive", "conditioning", "prompt", "string", "value", "t5xxl")


def parse_comfyui(fields: JsonObject) -> tuple[object, str] | None:
    """`fields` is a graph in the API's format, or holds one as `prompt`."""
    for graph in (get_json_object(fields, "prompt"), fields):
        node_types = [str(get_json_object(graph, id).get("class_type", "")) for id in graph]
        if _has_generative_node(node_types):
            node_inputs = {id: get_json_object(node, "inputs") for id, node in graph.items()}
            model_names = (
                inputs.get(name)
                for inputs in node_inputs.values()
                for name in ("ckpt_name", "unet_name")
            )
            return next(filter(sanitize_text, model_names), ""), _find_positive_prompt(node_inputs)
    return None


def parse_comfyui_workflow(fields: JsonObject) -> tuple[str, str] | None:
    """The editor's own format, whose widgets' values have no names."""
    nodes = fields.get("nodes")
    node_objects = (
        [node for node in nodes if isinstance(node, dict)] if isinstance(nodes, list) else []
    )
    return (
        ("", "") if _has_generative_node([str(node.get("type")) for node in node_objects]) else None
    )


def _has_generative_node(node_types: list[str]) -> bool:
    """False for a graph that only resizes or converts an image."""
    return any(map(_GENERATIVE_NODE_PATTERN.search, node_types))


def _find_positive_prompt(node_inputs: dict[str, JsonObject]) -> str:
    """Search breadth-first from the positive conditioning inputs for the first text value."""
    queue = [
        inputs[name]
        for name in ("positive", "conditioning")
        for inputs in node_inputs.values()
        if name in inputs
    ]
    visited_ids = set()
    for value in queue:
        if sanitize_text(value):
            return str(value)
        if isinstance(value, list) and value and (id := str(value[0])) not in visited_ids:
            visited_ids.add(id)
            links = node_inputs.get(id, {}).items()
            queue += [link for name, link in links if name.startswith(_PROMPT_INPUT_PREFIXES)]
    prompts = (inputs.get("prompt") for inputs in node_inputs.values())
    return str(next(filter(sanitize_text, prompts), ""))
