"""Request limits for the owner and for visitors."""

from dataclasses import dataclass

MAX_TEXT_LENGTH = 2000  # characters in an endpoint's parameter, or in a visitor's text box


@dataclass(frozen=True)
class Limits:
    max_upload_megabytes: int  # per file
    max_batch_size: int  # images per batch
    max_queue_size: int  # pending requests; Gradio rejects further ones with "Queue is full"
    max_variant_count: int  # generated images per request
    max_request_kilobytes: int  # for any request but an upload
    max_text_length: int | None  # for a component without its own `max_length`


OWNER_LIMITS = Limits(
    max_upload_megabytes=20_000,
    max_batch_size=5000,
    max_queue_size=200,
    max_variant_count=16,
    max_request_kilobytes=100_000,  # an uploaded directory's file list is one request
    max_text_length=None,
)
VISITOR_LIMITS = Limits(
    max_upload_megabytes=100,
    max_batch_size=200,
    max_queue_size=30,
    max_variant_count=4,
    max_request_kilobytes=500,
    max_text_length=MAX_TEXT_LENGTH,
)


def get_limits(is_owner: bool) -> Limits:
    return OWNER_LIMITS if is_owner else VISITOR_LIMITS
