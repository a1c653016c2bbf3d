"""C2PA content credentials, verified offline."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import c2pa
from pydantic import JsonValue

from artsim.ai_detection.provenance.iptc import is_ai_source, is_composite, parse_source_type
from artsim.ai_detection.provenance.records import (
    JsonObject,
    Provenance,
    Signature,
    get_json_object,
    sanitize_text,
)
from artsim.ai_detection.provenance.trust import read_trust_list
from artsim.runtime.errors import ArtsimError

# By default, c2pa fetches any remote manifest or OCSP URL that a file contains.
_OFFLINE_SETTINGS = {
    "verify": {"remote_manifest_fetch": False, "ocsp_fetch": False},
    "core": {"allowed_network_hosts": [], "decode_identity_assertions": False},
}
_STANDARDS = ("C2PA content credentials",)
_WHOLE_IMAGE_ACTIONS = ("c2pa.created", "c2pa.opened", "*")  # "*" is a template for all actions


@dataclass(frozen=True)
class _Declaration:
    source_type: str
    is_partial: bool  # it describes an edit or a component, not the image that was edited
    agents: tuple[JsonValue, ...]  # candidates for the generator's name, the best first


def read_credentials(file: BinaryIO) -> Provenance | None:
    """Raises `ArtsimError` if the user's trust list is unusable."""
    trust_list = read_trust_list()
    settings = _OFFLINE_SETTINGS | ({"trust": {"user_anchors": trust_list}} if trust_list else {})
    try:
        context = c2pa.Context.from_dict(settings)
    except c2pa.C2paError as error:
        raise ArtsimError(f"The C2PA trust list cannot be read: {error}") from error
    try:
        with context, c2pa.Reader(stream=file, context=context) as reader:
            return parse_manifest_store(json.loads(reader.json()), bool(trust_list))
    except (c2pa.C2paError, ValueError, RecursionError):  # absent, remote or corrupt manifest
        return None


def parse_manifest_store(store: JsonObject, has_trust_list: bool = False) -> Provenance:
    manifests = get_json_object(store, "manifests")
    active_label = str(store.get("active_manifest", ""))
    signature = _parse_signature(store, get_json_object(manifests, active_label), has_trust_list)
    declarations = list(_iter_declarations(manifests, active_label))
    ai_declarations = [item for item in declarations if is_ai_source(item.source_type)]
    if not ai_declarations:
        source_type = declarations[0].source_type if declarations else ""
        return Provenance(standards=_STANDARDS, source_type=source_type, signature=signature)
    declaration = min(ai_declarations, key=lambda item: item.is_partial)
    return Provenance(
        declared_ai=True,
        edited_with_ai=declaration.is_partial,
        standards=_STANDARDS,
        generator=next(filter(None, map(_get_agent_name, declaration.agents)), ""),
        source_type=declaration.source_type,
        signature=signature,
    )


def _iter_declarations(manifests: JsonObject, active_label: str) -> Iterator[_Declaration]:
    """Follow the ingredients too: an edited generated image is generated."""
    queue = [(active_label, False)]  # a manifest's label, and whether it describes a component
    for label, is_component in queue:
        manifest = get_json_object(manifests, label)
        claim_generators = (manifest.get("claim_generator_info"), manifest.get("claim_generator"))
        for statement in _iter_statements(manifest):
            parameters = get_json_object(statement, "parameters")
            agents = (parameters.get("com.adobe.details"), statement.get("softwareAgent"))
            is_edit = statement.get("action", "*") not in _WHOLE_IMAGE_ACTIONS
            for source_type in _list_source_types(statement) + _list_source_types(parameters):
                is_partial = is_component or is_edit or is_composite(source_type)
                yield _Declaration(source_type, is_partial, agents + claim_generators)
        for ingredient in _list_objects(manifest.get("ingredients")):
            is_part = is_component or ingredient.get("relationship") != "parentOf"
            for source_type in _list_source_types(ingredient):
                yield _Declaration(source_type, is_part or is_composite(source_type), ())
            if (entry := (str(ingredient.get("active_manifest", "")), is_part)) not in queue:
                queue.append(entry)


def _iter_statements(manifest: JsonObject) -> Iterator[JsonObject]:
    """Yield the actions, their templates, and the assertions that hold IPTC metadata."""
    for assertion in _list_objects(manifest.get("assertions")):
        label = str(assertion.get("label"))
        for data in _list_objects(assertion.get("data")):
            if label.startswith("c2pa.actions"):
                yield from _list_objects(data.get("actions")) + _list_objects(data.get("templates"))
            elif label.startswith("stds.iptc") or label.endswith(".metadata"):
                yield data


def _list_source_types(fields: JsonObject) -> list[str]:
    """The key may have a vendor's prefix, and is in snake case in an ingredient."""
    keys = (key for key in fields if key.replace("_", "").lower().endswith("digitalsourcetype"))
    return list(filter(None, (parse_source_type(fields[key]) for key in keys)))


def _parse_signature(store: JsonObject, manifest: JsonObject, has_trust_list: bool) -> Signature:
    signer = sanitize_text(get_json_object(manifest, "signature_info").get("issuer"))
    results = get_json_object(store.get("validation_results"), "activeManifest")
    failure_codes = {str(failure.get("code")) for failure in _list_objects(results.get("failure"))}
    state = store.get("validation_state")
    # An expired certificate makes the credentials invalid, although the file is unmodified.
    is_certificate_failure = all(code.startswith("signingCredential.") for code in failure_codes)
    is_intact = state in ("Valid", "Trusted") or (bool(failure_codes) and is_certificate_failure)
    prefix = f"Signed in the name of {signer}" if signer else "Signed"
    if state == "Trusted":
        status = "The signature is intact and the signer is trusted."
    elif state == "Valid" and has_trust_list:
        status = "The signature is intact, but the signer is not on the trust list."
    elif state == "Valid":
        status = "The signature is intact, but the signer was not checked against a trust list."
    elif is_intact:
        cause = "has expired" if "signingCredential.expired" in failure_codes else "is not valid"
        status = f"The file is unchanged, but the credentials are invalid: the certificate {cause}."
    else:
        status = "The signature is not intact: the file may have changed since it was signed."
    return Signature(is_intact, state == "Trusted", signer, f"{prefix.rstrip('.')}. {status}")


def _list_objects(value: JsonValue) -> list[JsonObject]:
    """Return the JSON objects in `value`, which may be a list or a single value."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, dict)]


def _get_agent_name(agent: JsonValue) -> str:
    names = (sanitize_text(record.get("name")) for record in _list_objects(agent))
    return sanitize_text(agent) or next(names, "")
