"""Send a page's own events over HTTP, as its JavaScript does, without a browser."""

import json
import uuid

import httpx


class PageSession:
    def __init__(self, url):
        self.url = url
        self._client = httpx.Client(base_url=url, timeout=600)
        self._session_hash = uuid.uuid4().hex
        dependencies = self._client.get("config").json()["dependencies"]
        self._handlers = {dependency["api_name"]: dependency for dependency in dependencies}

    def upload_file(self, path):
        with path.open("rb") as file:
            response = self._client.post("gradio_api/upload", files={"files": file})
        return {"path": response.raise_for_status().json()[0], "meta": {"_type": "gradio.FileData"}}

    def call_handler(self, name, *data):
        """Return the final output of the first handler whose function is called `name`, as JSON."""
        session = {"session_hash": self._session_hash}
        body = {"data": data, "fn_index": self._handlers[name]["id"], **session}
        if not self._handlers[name]["queue"]:
            return self._client.post("gradio_api/run/predict", json=body).text
        self._client.post("gradio_api/queue/join", json=body).raise_for_status()
        with self._client.stream("GET", "gradio_api/queue/data", params=session) as response:
            messages = [json.loads(line[5:]) for line in response.iter_lines() if line]
        (output,) = (m["output"] for m in messages if m["msg"] == "process_completed")
        return json.dumps(output)

    def close(self):
        self._client.close()
