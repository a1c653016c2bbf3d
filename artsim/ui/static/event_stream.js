// Works around a race in Gradio 6.34 that leaves a queued event without its result.
//
// The server ends a session's event stream with `close_stream` when no event is pending. The client
// opens a stream after `queue/join` only if it has none open. If a join's response overtakes
// `close_stream`, no stream is opened for that event. This reconnects instead of closing.
(() => {
  const originalFetch = window.fetch.bind(window);
  const joinedEventIds = []; // promises, one for each `queue/join` since the last `close_stream`

  async function* readMessages(response) {
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let buffer = "";
    for (let chunk; !(chunk = await reader.read()).done; ) {
      const messages = (buffer + chunk.value).split("\n\n");
      buffer = messages.pop();
      yield* messages;
    }
  }

  // Waits for the joins in flight too, since their responses could still overtake `close_stream`.
  async function hasUndeliveredEvent(deliveredEventIds) {
    while (joinedEventIds.length) {
      const eventId = await joinedEventIds.shift();
      if (eventId && !deliveredEventIds.has(eventId)) return true;
    }
    return false;
  }

  async function* relayMessages(response, reconnect) {
    const deliveredEventIds = new Set();
    while (response) {
      const messages = readMessages(response);
      response = null;
      for await (const message of messages) {
        const fields = message.startsWith("data:") ? JSON.parse(message.slice("data:".length)) : {};
        deliveredEventIds.add(fields.event_id);
        if (fields.msg === "close_stream" && (await hasUndeliveredEvent(deliveredEventIds))) {
          response = await reconnect();
          if (!response.ok) throw new Error(`queue/data returned status ${response.status}`);
          break;
        }
        yield `${message}\n\n`;
      }
    }
  }

  async function fetchEventStream(resource, options) {
    const connect = () => originalFetch(resource, options);
    const response = await connect();
    if (!response.ok) return response;
    const messages = relayMessages(response, connect);
    const body = new ReadableStream({
      async pull(controller) {
        const { done, value } = await messages.next();
        if (done) controller.close();
        else controller.enqueue(new TextEncoder().encode(value));
      },
    });
    return new Response(body, response);
  }

  window.fetch = (resource, options) => {
    const path = String(resource.url ?? resource).split("?")[0];
    if (path.endsWith("/queue/data")) return fetchEventStream(resource, options);
    const request = originalFetch(resource, options);
    if (path.endsWith("/queue/join")) {
      const result = request.then((response) => response.clone().json());
      joinedEventIds.push(result.then((fields) => fields.event_id).catch(() => null));
    }
    return request;
  };
})();
