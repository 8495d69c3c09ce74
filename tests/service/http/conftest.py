import asyncio
import json
import shutil
from contextlib import ExitStack
from itertools import count
from types import SimpleNamespace

import pytest

import streamgauge as sg
from streamgauge.service.http.app import Application
from streamgauge.service.http.limits import Limits
from streamgauge.service.http.store import open_store
from streamgauge.service.model_options import ModelOptions


class Client:
    """Calls an application through ASGI."""

    def __init__(self, app, runner):
        self.app, self.store, self._runner = app, app.store, runner

    def send_request(self, method, path, body=b"", **headers):
        return self._runner.get_loop().run_until_complete(self._call(method, path, body, headers))

    def post_concurrently(self, requests, iterations_apart=0):
        """Send each path and body, by default in the same iteration of the event loop."""

        async def post_later(index, path, body):
            for _ in range(index * iterations_apart):
                await asyncio.sleep(0)
            return await self._call("POST", path, body, {})

        loop = self._runner.get_loop()
        tasks = [loop.create_task(post_later(i, *request)) for i, request in enumerate(requests)]
        return loop.run_until_complete(asyncio.gather(*tasks))

    async def _call(self, method, path, body, headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"host": "127.0.0.1:8000"} | headers
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        scope, messages = {"type": "http", "method": method, "path": path, "headers": encoded}, []

        async def receive():
            return {"type": "http.request", "body": body}

        async def send(message):
            messages.append(message)

        await self.app(scope, receive, send)
        text = messages[1]["body"].decode()
        content = json.loads(text) if text[0] in "[{" else text
        return SimpleNamespace(status=messages[0]["status"], content=content)

    def post(self, path, body=b""):
        response = self.send_request("POST", path, body)
        assert response.status == 200, response.content
        return response.content

    def get_status(self):
        return self.send_request("GET", "/status").content


@pytest.fixture
def start_server(tmp_path):
    """Serve ``model``; or resume from a copy of the files of ``crashed``, as after ``kill -9``."""
    numbers = count()

    def start(model=None, *, crashed=None, edit=None, token=None, allow_pickle=False, **limits):
        directory = tmp_path / f"state{next(numbers)}"
        if model is not None:
            sg.save(model, tmp_path / "model.sg", allow_pickle=allow_pickle)
        if crashed is not None:
            shutil.copytree(crashed.store.directory, directory)
        if edit is not None:
            edit(directory)
        arguments = directory, tmp_path / "model.sg", Limits(**limits), ModelOptions(allow_pickle)
        return Client(Application(stack.enter_context(open_store(*arguments)), token), runner)

    with ExitStack() as stack, asyncio.Runner() as runner:
        yield start
