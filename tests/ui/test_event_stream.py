from collections.abc import Callable

import pytest
from playwright.sync_api import Page, expect

from tests.browser import open_tab
from tests.collection.helpers import create_unindexed_collection

pytest_plugins = ["tests.browser"]

# Delivers each `close_stream` message only after the response to the next `queue/join`.
DELAY_CLOSE_STREAM = r"""(() => {
  const originalFetch = window.fetch;
  let releaseMessage = () => {};
  window.fetch = async (resource, options) => {
    const response = await originalFetch(resource, options);
    if (response.url.includes("/queue/join")) setTimeout(() => releaseMessage(), 200);
    if (!response.url.includes("/queue/data")) return response;
    const delay = new TransformStream({
      async transform(text, controller) {
        for (const message of text.split(/(?<=\n\n)/)) {
          if (message.includes('"close_stream"')) {
            await new Promise((resolve) => (releaseMessage = resolve));
          }
          controller.enqueue(new TextEncoder().encode(message));
        }
      },
    });
    const body = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(delay);
    return new Response(body, response);
  };
})()"""


@pytest.mark.usefixtures("home")
def test_event_stream_delivers_event_joined_before_close_stream_arrives(
    page: Page, server_factory: Callable[..., str], monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr("artsim.collection.starter.list_starter_entries", list)
    create_unindexed_collection("starter", [{"title": "Lilies"}])
    page.add_init_script(DELAY_CLOSE_STREAM)
    page.goto(server_factory(tabs=["collections"]))
    tab = open_tab(page, "Collections")

    tab.locator("#gallery .card").click()
    expect(tab.locator("#work")).to_contain_text("Lilies")
