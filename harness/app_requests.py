"""The requests that the app's page makes, without a browser."""

import json


class Requests:
    def __init__(self, client):
        """`client` is httpx's, with the app's address as its base."""
        self.client = client

    @staticmethod
    def _content(response):
        """The JSON of a reply. Its arrays and pictures have been received, and are left packed."""
        data = response.raise_for_status().content
        is_packed = response.headers["content-type"] != "application/json"
        return json.loads(data[4 : 4 + int.from_bytes(data[:4], "little")] if is_packed else data)

    def upload(self, path):
        """The file's key."""
        return self._content(
            self.client.post("/api/files", params={"name": path.name}, content=path.read_bytes())
        )

    def ask(self, route, **body):
        return self._content(self.client.post(f"/api/{route}", json=body))

    def run(self, route, **body):
        """The result of a job."""
        job = self.ask(route, **body)
        while "progress" in (state := self._content(self.client.get(f"/api/jobs/{job}"))):
            pass
        if "error" in state:
            raise RuntimeError(state["error"])
        return state["result"]

    def remesh(self, path, **options):
        """From the upload until the result can be drawn."""
        (opened,) = self.run("mesh/open", keys=[self.upload(path)])["meshes"]
        result = self.run("mesh/remesh", key=opened["key"], **options)
        return self.ask("mesh/scene", key=result["key"], level=result["depth"])

    def predict(self, run, path):
        (opened,) = self.run("mesh/open", keys=[self.upload(path)])["meshes"]
        run = self.run("labels/open-run", key=self.upload(run))["key"]
        found = self.run("labels/predict", run=run, meshes=[{"key": opened["key"], "labels": None}])
        return self.ask("labels/prediction", key=found["predictions"][0]["key"])

    def sketch(self, path):
        """The first sketch of a file, as the page holds it."""
        return self.run("sketch/open", key=self.upload(path))[0]["sketch"]

    def trace(self, path, **choices):
        return self.run("tracing/trace", page=self.run("tracing/open", key=self.upload(path)), **choices)

    def fit(self, *paths):
        photos = self.run("face/open", keys=list(map(self.upload, paths)))["photos"]
        key = self.run("face/fit", photos=photos)["key"]
        return self.ask("face/surface", key=key, view=0, controls={}, shape={}, attributes={}, whole=True)

    def track(self, path):
        return self.run("video/track", key=self.run("video/open", key=self.upload(path))["key"], face=1)
